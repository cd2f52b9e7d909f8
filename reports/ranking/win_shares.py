"""Groups' shares of wins and their differences, from the Bradley-Terry model of `rank` on all comparisons."""

from typing import NamedTuple

import numpy as np
from scipy import special

from empdata.reports.ranking.bradley_terry import PRIOR, bradley_terry
from empdata.reports.ranking.choices import Choices
from empdata.reports.ranking.groups import connected_groups
from empdata.reports.ranking.variance import DesignVariance
from empdata.schemas.comparisons import Comparisons
from empdata.schemas.ratings import Floats


class Contrasts(NamedTuple):
    """Arrays over the names. The critical value is that of the 95% interval, and NaN where there is none."""

    value: Floats
    variance: Floats
    critical_value: Floats


class WinShares:
    """Each name's expected share of wins if it met every name that a chain of comparisons links it to equally often."""

    def __init__(self, c: Comparisons) -> None:
        is_mixed = c.candidates.max(axis=1) > np.where(c.is_shown, c.candidates, len(c.names)).min(axis=1)
        self._c = c = c.where(is_mixed).in_order()
        scores, choices = np.nan_to_num(bradley_terry(c, intervals=False).score), Choices.of(c)
        self.component = connected_groups(c)
        opponents = (self.component[:, None] == self.component) & ~np.eye(len(scores), dtype=bool)
        weights = opponents / np.maximum(opponents.sum(axis=1, keepdims=True), 1)
        probabilities = special.expit(scores[:, None] - scores)
        slopes = weights * probabilities * (1 - probabilities)
        self._information = choices.information(scores).toarray()
        # Each share's change for a unit of each name's residual, by the delta method.
        inverse = np.linalg.pinv(self._information, rtol=1e-10, hermitian=True)
        self._influence = (np.diag(slopes.sum(axis=1)) - slopes) @ inverse
        self._residuals = choices.summed(
            choices.sign * (choices.chosen - choices.chances(scores)), choices.row, len(scores)
        )
        # One Newton step removes the prior's shrinkage, so a balanced design gives the observed shares.
        values = np.clip((weights * probabilities).sum(axis=1) + self._influence @ (PRIOR * scores), 0, 1)
        self.shares = Contrasts(values, *self._compute_variances(self._influence))

    @np.errstate(invalid="ignore")
    def compute_differences(self, baseline: int) -> Contrasts:
        """Return each name's share minus that of name number `baseline`."""
        influence = self._influence - self._influence[baseline]
        # The baseline's row is not reported, but counts where the names' rater variances are pooled.
        influence[baseline] = self._influence[baseline]
        variances, critical_values = self._compute_variances(influence)
        # Those count each name's own units. Cochran and Cox's mean adds a baseline that has few.
        values, own_variances, own_critical_values = self.shares
        weighted = own_variances * own_critical_values
        combined = (weighted + weighted[baseline]) / (own_variances + own_variances[baseline])
        return Contrasts(values - values[baseline], variances, np.maximum(critical_values, combined))

    @np.errstate(invalid="ignore")
    def _compute_variances(self, influence: Floats) -> tuple[Floats, Floats]:
        """Return the variance and the critical value for each row of `influence`, as `rank` does for scores."""

        def compute_sandwich(scatter: Floats) -> Floats:
            return np.asarray(((influence @ scatter) * influence).sum(axis=1))

        design = DesignVariance(self._c, self._residuals, lambda sums: compute_sandwich((sums.T @ sums).toarray()))
        return design.compute_total(compute_sandwich(self._information))
