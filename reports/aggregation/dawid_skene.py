"""Dawid and Skene's (1979) model for categories: each rater has a table of how they confuse them."""

from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise, repeat

import numpy as np

from empdata.reports.aggregation.labels import Labels, most_likely
from empdata.schemas.cores import usable_cores
from empdata.schemas.ratings import Codes, Floats, Ratings

# Both count ratings. A rater's skill starts as that many typical ones, and each column of their table as that many
# given with their skill and habits. So a few answers can't make an expert or a spammer.
SKILL_SHRINKAGE, TABLE_SHRINKAGE = 4.0, 16.0
ROUNDS, SETTLED = 100, 1e-5
_CHUNK = 16_384


def dawid_skene(ratings: Ratings, prior: Floats | None = None) -> Labels:
    """The likeliest category; the uncertainty is the chance that it is another. `prior` has a row for each item.

    Each rating is judged by its rater's *other* ratings. Plain EM lets it vouch for itself, and then does worse than a
    majority vote when raters have few ratings each.
    """
    (distinct, code), item, rater, counts = ratings.categories(), ratings.item, ratings.rater, ratings.counts()
    size = len(distinct)
    if size == 1:
        ones = np.ones(len(counts))
        return Labels(distinct[0] * ones, 0 * ones, ones[:, None], 0 * ones, ones)
    shares = counts.sum(axis=0) / counts.sum()
    usual, order = _usual_skill(counts, shares), np.argsort(rater * size + code, kind="stable")
    item, rater, code = item[order], rater[order], code[order]
    # Whole raters, and few enough ratings at a time to stay in the processor's cache.
    cuts = np.unique(np.r_[np.searchsorted(rater, rater[::_CHUNK]), len(rater)])
    parts = [_Raters(slice(a, b), item[a:b], rater[a:b], code[a:b], shares, usual) for a, b in pairwise(cuts)]
    evidence = np.empty((size, len(item)))
    belief = np.ascontiguousarray(((counts + 0.1 * shares) / (ratings.sizes[:, None] + 0.1)).T)
    with ThreadPoolExecutor(min(len(parts), usable_cores())) as pool:
        # Handing one small part to a thread takes longer than the work.
        run = pool.map if len(parts) > 1 else map
        for _ in range(ROUNDS):
            list(run(_Raters.weigh, parts, repeat(belief), repeat(evidence)))
            base = ((belief.sum(axis=1) + 10 * shares) / (len(counts) + 10))[:, None] if prior is None else prior.T
            odds = np.stack(list(run(np.bincount, repeat(item), evidence))) + np.log(base)
            odds = np.exp(odds - odds.max(axis=0))
            # Half steps, since full ones can swing back and forth.
            step = (odds / odds.sum(axis=0) - belief) / 2
            belief += step
            if np.abs(step).max() < SETTLED:
                break
    belief = belief.T
    typical = usual * np.eye(size) + (1 - usual) * shares[:, None]
    risk, after = 1 - (belief**2).sum(axis=1), 1 - (belief**2 @ typical.T**2 / (belief @ typical.T)).sum(axis=1)
    remaining = np.maximum(after, 0) / np.maximum(risk, 1e-300)
    skill = np.bincount(rater, np.concatenate([part.skill for part in parts])) / np.bincount(rater)
    # What a rating tells grows with the square of the chance that its rater knows.
    return Labels(most_likely(belief, distinct), 1 - belief.max(axis=1), belief, risk, remaining, skill**2)


class _Raters:
    """Some raters' ratings, sorted by rater and answer. Each has its own estimate of its rater's skill and habit."""

    def __init__(self, span: slice, item: Codes, rater: Codes, code: Codes, shares: Floats, usual: float) -> None:
        self._span, self._item, self._usual = span, item, usual
        self._given = code * len(item) + np.arange(len(item))
        self._raters, self._cells = (
            np.unique(key, return_index=True, return_counts=True)[1:] for key in (rater, rater * len(shares) + code)
        )
        self._weight = 1 / (_others(np.ones(len(item)), *self._raters) + SKILL_SHRINKAGE)
        # The habit is how often the rater gives this answer when they don't know.
        self.skill, self._habit, self._start = np.full(len(item), usual), shares[code], len(shares) * shares[code]

    def weigh(self, belief: Floats, evidence: Floats) -> None:
        """Write each rating's log likelihood under each category. Both arrays have a row for each category."""
        mine, skill = belief.take(self._item, axis=1), self.skill
        knew = mine.take(self._given) * skill / (skill + (1 - skill) * self._habit)
        self.skill = skill = (_others(knew, *self._raters) + SKILL_SHRINKAGE * self._usual) * self._weight
        guessed = 1 - knew
        self._habit = (_others(guessed, *self._cells) + self._start) / (_others(guessed, *self._raters) + len(belief))
        likelihood = _others(mine, *self._cells)
        likelihood += TABLE_SHRINKAGE * (1 - skill) * self._habit
        likelihood.ravel()[self._given] += TABLE_SHRINKAGE * skill
        likelihood /= _others(mine, *self._raters, plus=TABLE_SHRINKAGE)
        np.log(likelihood, out=evidence[:, self._span])


def _others(values: Floats, starts: Codes, sizes: Codes, *, plus: float = 0) -> Floats:
    """For each rating, the sum over the rest of its run."""
    found: Floats = np.repeat(np.add.reduceat(values, starts, axis=-1) + plus, sizes, axis=-1)
    found -= values
    return found


def _usual_skill(counts: Floats, shares: Floats) -> float:
    """The chance that a rater knows and doesn't guess. Two raters agree beyond chance when both know."""
    size = counts.sum(axis=1)
    pairs, chance = (size * (size - 1)).sum(), (shares**2).sum()
    beyond = ((counts * (counts - 1)).sum() / pairs - chance) / (1 - chance) if pairs else 0.5
    return float(np.sqrt(np.clip(beyond, 0.04, 0.95)))
