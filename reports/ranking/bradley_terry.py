"""Bradley-Terry scores for pairs, Plackett-Luce for rankings, and best-then-worst for best-worst answers."""

from itertools import pairwise

import numpy as np
import pandas as pd
from scipy import optimize, sparse
from scipy.sparse.linalg import LinearOperator, cg

from empdata.reports.ranking.choices import Choices
from empdata.reports.ranking.groups import connected_groups
from empdata.reports.ranking.scores import Scores
from empdata.reports.ranking.variance import NORMAL_QUANTILE, DesignVariance
from empdata.schemas.comparisons import Comparisons
from empdata.schemas.ratings import Codes, Floats

# The precision of a normal prior on each score. Without one, a candidate that always wins would score infinity.
PRIOR = 1 / 3**2
# Inverting the matrix of a larger group takes seconds, and memory that grows with the square of its size.
MOST_INVERTED = 2000
_DRAWS = 100


def bradley_terry(c: Comparisons, *, intervals: bool = True) -> Scores:
    """Logits, with a mean of 0 in each connected group. A lead of 1 wins 73% of pairs, and one of 2 wins 88%."""
    c = c.in_order()
    choices, group, appearances = Choices.of(c), connected_groups(c), c.appearances
    score = _fitted(choices, len(c.names)) if len(c) else np.zeros(len(c.names))
    score -= (np.bincount(group, score) / np.bincount(group))[group]
    variance, critical_value = np.full(len(score), np.nan), np.full(len(score), NORMAL_QUANTILE)
    if intervals:
        covariance = _Covariance(choices.information(score), group)
        variance = covariance.variance
    if intervals and (c.cluster is not None or c.crossed_units):
        residuals = choices.summed(choices.sign * (choices.chosen - choices.chances(score)), choices.row, len(score))
        variance, critical_value = DesignVariance(c, residuals, covariance.sandwich).compute_total(variance)
    score[appearances == 0] = np.nan
    error = np.where(np.isnan(critical_value), np.nan, np.sqrt(variance))
    reach = critical_value * error
    return Scores(score, error, score - reach, score + reach, appearances)


def _fitted(choices: Choices, names: int) -> Floats:
    """The scores at which likelihood times prior is highest."""
    wins = np.bincount(choices.candidate.ravel(), (choices.sign * choices.chosen).ravel(), names)
    # Positions in a table of exp(-score), zeros and exp(score), which saves an exp for each place of each choice.
    at = (choices.sign + 1) * names + choices.candidate
    # Choices from one set need only be worked out once.
    kind = np.zeros(at.shape[1], np.intp)
    for place in at:
        kind = pd.factorize(kind * 3 * names + place)[0]
    _, first, repeats = np.unique(kind, return_index=True, return_counts=True)
    at = at.take(first, axis=1)
    # The search is much shorter in units of about one standard error.
    unit = (np.bincount(choices.candidate[choices.sign != 0], minlength=names) / 6 + PRIOR) ** -0.5

    def loss(scaled: Floats) -> tuple[float, Floats]:
        score = scaled * unit
        strength = np.concatenate([np.exp(-score), np.zeros(names), np.exp(score)])[at]
        total = strength.sum(axis=0)
        worst, _, best = np.bincount(at.ravel(), (strength * (repeats / total)).ravel(), 3 * names).reshape(3, names)
        value = (repeats * np.log(total)).sum() + (score * (PRIOR * score / 2 - wins)).sum()
        return value, (best - worst - wins + PRIOR * score) * unit

    found = optimize.minimize(loss, np.zeros(names), jac=True, method="L-BFGS-B", options={"ftol": 0, "gtol": 1e-5})
    return np.asarray(found.x * unit)


class _Covariance:
    """The posterior covariance of each score's distance from its group's mean, one connected group at a time."""

    def __init__(self, information: sparse.csr_array, group: Codes) -> None:
        self.order, self.precision = np.argsort(group, kind="stable"), information.diagonal() + PRIOR
        # NaN for a candidate that met no other.
        self.variance = np.full(len(group), np.nan)
        self.blocks: list[tuple[slice, Floats]] = []
        self.is_inverted = np.bincount(group)[group] <= MOST_INVERTED
        information = information[self.order][:, self.order]
        for start, end in pairwise([0, *np.cumsum(np.bincount(group))]):
            block, size = slice(start, end), end - start
            if size > MOST_INVERTED:
                self.variance[self.order[block]] = _drawn_variances(information[block, block])
            elif size > 1:
                inverse = np.linalg.inv(information[block, block].toarray() + PRIOR * np.eye(size)) - 1 / (PRIOR * size)
                self.variance[self.order[block]] = inverse.diagonal()
                self.blocks.append((block, inverse))

    def sandwich(self, sums: sparse.csr_array) -> Floats:
        """A group that is too large to invert gets the design effect of each candidate's own residuals."""
        variance = np.asarray(self.variance * sums.power(2).sum(axis=0) / self.precision)
        sums = sparse.csr_array(sums @ sparse.diags_array(self.is_inverted.astype(float)))[:, self.order]
        scatter = sparse.csr_array(sums.T @ sums)
        for block, inverse in self.blocks:
            variance[self.order[block]] = ((scatter[block, block].toarray() @ inverse) * inverse).sum(axis=0)
        return variance


def _drawn_variances(information: sparse.csr_array) -> Floats:
    """A score's variance given all others is exact. What the others add to it comes from draws of the posterior."""
    rng, size = np.random.default_rng(0), information.shape[0]
    precision = (information + PRIOR * sparse.eye_array(size)).tocsr()
    links, own = sparse.triu(information, 1).tocoo(), precision.diagonal()[:, None]
    # The information is a sum over linked pairs, so opposite noise at each link's ends has it as its covariance.
    ends = np.r_[links.row, links.col], np.tile(np.arange(links.nnz), 2)
    root = sparse.csc_array((np.outer([1, -1], np.sqrt(-links.data)).ravel(), ends), shape=(size, links.nnz))
    noise = np.column_stack([root @ (rng.integers(2, size=links.nnz) * 2.0 - 1) for _ in range(_DRAWS)])
    noise += np.sqrt(PRIOR) * rng.normal(size=noise.shape)
    # All draws are solved as one system, which is several times faster than one by one.
    shape = noise.size, noise.size
    times = LinearOperator(shape, lambda x: (precision @ x.reshape(size, -1)).ravel(), dtype=float)
    scaling = sparse.diags_array(np.repeat(1 / own, _DRAWS))
    draws = cg(times, (noise - noise.mean(axis=0)).ravel(), rtol=1e-4, M=scaling)[0].reshape(size, -1)
    draws -= draws.mean(axis=0)
    return np.asarray(1 / own[:, 0] + ((draws - precision @ draws / own) ** 2).mean(axis=1))
