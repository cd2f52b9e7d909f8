"""Draw pairs from one split, by bins of similarity. Texts are row numbers here; nothing touches the store."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from empdata.corpora.store.caches import Vectors
from empdata.pipelines.sampling.shares import top_up

Pair = tuple[int, int]
Rows = NDArray[np.intp]
# Gives these texts' vectors.
Reader = Callable[[Rows], Vectors]
# Up to this many pairs are all scored. Beyond it, pairs within small random groups of texts stand in for
# them: each is a random pair, and few vectors have to be read.
ALL_PAIRS = 2_000_000
_PAPER_EXPONENT = -2.7


@dataclass(frozen=True)
class Draw:
    pairs: list[Pair]
    similarities: list[float]
    # Bins are numbered from 0 here. `edges` has one more entry than there are bins.
    bins: list[int]
    edges: list[float]
    sizes: list[int]
    wanted: list[int]


class Graph:
    """The pairs so far. `counted` ones use up their texts; `barred` ones only may not be drawn."""

    def __init__(
        self, texts: int, max_uses: int, counted: Collection[Pair] = (), barred: Collection[Pair] = ()
    ) -> None:
        self.counted = list(counted)
        self.spare = [max_uses] * texts
        self.taken = {_ordered(*pair) for pair in barred}
        self.new: dict[Pair, None] = {}
        for pair in counted:
            self.add(*pair)
        self.new.clear()

    def is_free(self, a: int, b: int) -> bool:
        return a != b and _ordered(a, b) not in self.taken

    def add(self, a: int, b: int) -> None:
        self.taken.add(_ordered(a, b))
        self.new[_ordered(a, b)] = None
        self.spare[a] -= 1
        self.spare[b] -= 1

    def remove(self, a: int, b: int) -> None:
        self.taken.remove(_ordered(a, b))
        del self.new[_ordered(a, b)]
        self.spare[a] += 1
        self.spare[b] += 1

    def room(self) -> int:
        """How many more pairs there can be: each text is limited by its spare uses and its possible partners."""
        spare = np.maximum(self.spare, 0)
        partners = np.full(len(spare), max(np.count_nonzero(spare) - 1, 0))
        for pair in self.taken:
            partners[list(pair)] -= bool(spare[pair[0]] and spare[pair[1]])
        return int(np.minimum(spare, partners).sum()) // 2


def bin_weights(name: str, bins: int) -> list[float]:
    return [1.0 if name == "uniform" else float(bins - at) ** _PAPER_EXPONENT for at in range(bins)]


def groups_for(graph: Graph, count: int, rng: np.random.Generator) -> Rows:
    """The texts among which pairs are scored, with a row for each group."""
    texts, pairs = len(graph.spare), count + len(graph.counted)
    if texts * (texts - 1) // 2 <= ALL_PAIRS:
        return np.arange(texts)[None]
    # Twice the texts that the pairs can hold, and enough pairs for the top bin alone to give three times them all.
    chosen = min(max(4 * pairs, 2000), texts)
    size = min(2 * max(100_000, 60 * pairs) // chosen + 2, chosen)
    groups = chosen // size
    return rng.choice(texts, (groups, chosen // groups), replace=False)


def draw(read: Reader, groups: Rows, graph: Graph, count: int, weights: list[float], rng: np.random.Generator) -> Draw:
    """Add `count` pairs to the graph, or as many as fit. Its old pairs count toward their bins' shares."""
    pool = _Pool(groups)
    similarity = pool.similarities(read)
    # NumPy sorts far faster than it finds many quantiles of unsorted values.
    edges = np.quantile(np.sort(similarity), np.linspace(0, 1, len(weights) + 1), overwrite_input=True)

    def bin_of(values: NDArray[np.float64]) -> NDArray[np.intp]:
        return np.searchsorted(edges[1:-1], values, side="right")

    have = np.bincount(bin_of(_similarities(read, graph.counted)), minlength=len(weights))
    wanted = top_up(len(graph.counted) + count, weights, have.tolist())
    members = list(_by_bin(similarity, edges))
    candidates = [pool.each(rng.permutation(places)) for places in members]
    owed = 0
    for at in reversed(range(len(weights))):
        owed += wanted[at]
        owed -= _take(graph, candidates[at], owed)
    # What the lowest bin could not give comes from wherever pairs are left.
    for leftovers in reversed(candidates):
        owed -= _take(graph, leftovers, owed)
    while owed and _make_room(graph):
        owed -= 1

    pairs = [(b, a) if rng.random() < 0.5 else (a, b) for a, b in graph.new]
    drawn = _similarities(read, pairs)
    stands_for = len(graph.spare) * (len(graph.spare) - 1) / 2 / len(similarity)
    sizes = [round(len(places) * stands_for) for places in members]
    return Draw(pairs, drawn.tolist(), bin_of(drawn).tolist(), edges.tolist(), sizes, wanted)


class _Pool:
    """All pairs within each group, numbered group by group. Few are ever looked at, so they aren't listed."""

    def __init__(self, groups: Rows) -> None:
        self.groups = groups
        self.first, self.second = np.triu_indices(groups.shape[1], 1)

    def similarities(self, read: Reader) -> NDArray[np.float64]:
        scores, cells = [], self.first * self.groups.shape[1] + self.second
        for group in self.groups:
            vectors = read(group).astype(np.float64)
            scores.append((vectors @ vectors.T).take(cells))
        return np.concatenate(scores).round(6)

    def each(self, order: Rows) -> Iterator[Pair]:
        for start in range(0, len(order), 512):
            group, at = np.divmod(order[start : start + 512], len(self.first))
            a, b = self.groups[group, self.first[at]], self.groups[group, self.second[at]]
            yield from zip(a.tolist(), b.tolist(), strict=True)


def _by_bin(similarity: NDArray[np.float64], edges: NDArray[np.float64]) -> Iterator[Rows]:
    """The places of each bin's members. One that lies on an edge is in the bin above it."""
    reaches = np.ones(len(similarity), bool)
    for edge in (*edges[1:-1], np.inf):
        passes = similarity >= edge
        yield np.flatnonzero(reaches ^ passes)
        reaches = passes


def _similarities(read: Reader, pairs: list[Pair]) -> NDArray[np.float64]:
    """Rounded, so that the order in which threads add up can't move a pair to another bin."""
    parts = [np.zeros(0)]
    for start in range(0, len(pairs), 1024):
        a, b = np.split(read(np.array(pairs[start : start + 1024]).T.ravel()), 2)
        parts.append(np.einsum("ij,ij->i", a, b, dtype=np.float64))
    return np.concatenate(parts).round(6)


def _take(graph: Graph, candidates: Iterator[Pair], most: int) -> int:
    taken = 0
    for a, b in candidates if most else ():
        if graph.spare[a] > 0 and graph.spare[b] > 0 and graph.is_free(a, b):
            graph.add(a, b)
            taken += 1
            if taken == most:
                break
    return taken


def _make_room(graph: Graph) -> bool:
    """Gain one pair near the limit: join two texts with uses to spare, or trade x-y for a-x and b-y."""
    spare = [text for text, left in enumerate(graph.spare) if left > 0]
    for at, a in enumerate(spare):
        for b in spare[at + (graph.spare[a] < 2) :]:
            if graph.is_free(a, b):
                graph.add(a, b)
                return True
            for pair in reversed(graph.new):
                for x, y in (pair, pair[::-1]):
                    if graph.is_free(a, x) and graph.is_free(b, y) and _ordered(a, x) != _ordered(b, y):
                        graph.remove(x, y)
                        graph.add(a, x)
                        graph.add(b, y)
                        return True
    return False


def _ordered(a: int, b: int) -> Pair:
    return (a, b) if a < b else (b, a)
