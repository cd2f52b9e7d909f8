"""Which comparisons would teach the most: those of candidates whose scores are close, and unsure."""

import heapq
from collections import Counter, deque
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, combinations, islice
from math import cosh
from random import Random

from empdata.reports.ranking.bradley_terry import PRIOR, bradley_terry
from empdata.reports.ranking.choices import Choices
from empdata.reports.ranking.groups import connected_groups
from empdata.schemas.comparisons import Comparisons

# A partner is the best of this many drawn at random. Always taking the closest would link only neighbours.
_POOL = 8


def next_sets(
    c: Comparisons,
    groups: Sequence[Sequence[str]],
    size: int,
    budget: int,
    seed: int,
    answered: Mapping[frozenset[str], int],
    most: int,
) -> list[tuple[str, ...]]:
    """Up to `budget` sets, each within one group. One may come several times, but with `answered` at most `most`.

    The first sets link what no comparison links yet. There are fewer than `budget` only if every set has its `most`.
    """
    usable = sorted(members for group in groups if len(members := sorted(set(group))) >= size)
    plan = _Plan(c.in_order(), size, Random(seed), Counter(answered), most)
    return list(islice(chain(*map(plan.linking, usable), plan.informative(usable)), budget))


class _Plan:
    """What is known of each candidate, counting the sets that are planned but not yet answered."""

    def __init__(self, c: Comparisons, size: int, rng: Random, asked: Counter[frozenset[str]], most: int) -> None:
        self.size, self.rng, self.asked, self.most = size, rng, asked, most
        score, is_seen = bradley_terry(c, intervals=False).score, c.appearances > 0
        score[~is_seen] = 0
        information = Choices.of(c).information(score).diagonal() if len(c) else score
        self.score: dict[str, float] = dict(zip(c.names, score.tolist(), strict=True))
        self.information: dict[str, float] = dict(zip(c.names, information.tolist(), strict=True))
        self.linked: dict[str, int] = dict(zip(c.names, connected_groups(c).tolist(), strict=True))

    def linking(self, group: list[str]) -> Iterator[tuple[str, ...]]:
        parts: dict[int | str, list[str]] = {}
        for name in self.rng.sample(group, len(group)):
            parts.setdefault(self.linked.get(name, name), []).append(name)
        waiting = deque(parts.values())
        while len(waiting) > 1:
            joined = [waiting.popleft() for _ in range(min(self.size, len(waiting)))]
            if found := self._completed([max(part, key=self._variance) for part in joined], group):
                yield self._planned(found)
            waiting.append(list(chain(*joined)))

    def informative(self, groups: list[list[str]]) -> Iterator[tuple[str, ...]]:
        """Each candidate proposes a set. The best proposal is taken, unless its gain has shrunk since it was made."""
        proposals: list[tuple[float, tuple[str, ...], int]] = []

        def propose(name: str, group: int) -> None:
            if found := self._completed([name], groups[group]):
                heapq.heappush(proposals, (-self._gain(found), found, group))

        for group, members in enumerate(groups):
            for name in members:
                propose(name, group)
        while proposals:
            loss, found, group = heapq.heappop(proposals)
            if self._gain(found) == -loss and self.asked[frozenset(found)] < self.most:
                yield self._planned(found)
            propose(found[0], group)

    def _completed(self, start: list[str], group: list[str]) -> tuple[str, ...] | None:
        """With the best partners that make a set which may still be asked."""
        missing = self.size - len(start)
        for pool in (self.rng.sample(group, min(_POOL * missing, len(group))), group):
            others = sorted((name for name in pool if name not in start), key=lambda one: -self._gain((start[0], one)))
            for partners in combinations(others, missing):
                if self.asked[frozenset(found := (*start, *partners))] < self.most:
                    return found
        return None

    def _planned(self, found: tuple[str, ...]) -> tuple[str, ...]:
        self.asked[frozenset(found)] += 1
        for pair in combinations(found, 2):
            for name in pair:
                # The pairs within one answer overlap in what they tell.
                self.information[name] = self.information.get(name, 0) + self._closeness(*pair) * 2 / self.size
        return tuple(sorted(found))

    def _gain(self, found: tuple[str, ...]) -> float:
        """To first order, how far an answer would lower the entropy of the scores."""
        return sum(self._closeness(a, b) * (self._variance(a) + self._variance(b)) for a, b in combinations(found, 2))

    def _closeness(self, a: str, b: str) -> float:
        """p(1 - p) for the chance p that a beats b, which is the information in their comparison."""
        return 1 / (2 + 2 * cosh(self.score.get(a, 0) - self.score.get(b, 0)))

    def _variance(self, name: str) -> float:
        return 1 / (self.information.get(name, 0) + PRIOR)
