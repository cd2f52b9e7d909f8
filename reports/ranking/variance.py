"""The variance of scores whose comparisons share a context, a rater or an item."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse, special

from empdata.reports.ranking.groups import connected_groups
from empdata.schemas.comparisons import Comparisons
from empdata.schemas.ratings import Codes, Floats

# Takes residual sums, with a row for each independent unit and a column for each name. Returns each score's variance.
type Sandwich = Callable[[sparse.csr_array], Floats]
NORMAL_QUANTILE = float(special.ndtri(0.975))


@dataclass(frozen=True, eq=False)
class Spread:
    """For each name: a variance, the degrees of freedom of that estimate, and the mean size of its units."""

    variance: Floats
    degrees_of_freedom: Floats
    unit_size: Floats


class DesignVariance:
    """Multiway cluster-robust variances (Cameron, Gelbach and Miller 2011), with Satterthwaite's degrees of freedom."""

    def __init__(self, c: Comparisons, residuals: sparse.csr_array, sandwich: Sandwich) -> None:
        """`residuals` has a row for each comparison, and a column for each name."""
        self.c, self.residuals, self.sandwich = c, residuals, sandwich
        self.is_shown = c.sum_by_name(c.is_shown.astype(float)).minimum(1)
        self.component = connected_groups(c)[c.candidates.max(axis=1)]

    def compute_spread(self, units: Codes) -> Spread:
        """`units` has one code or several for each comparison, with -1 for none."""
        units = units.reshape(len(self.c), -1)
        row, column = np.nonzero(units >= 0)
        # A unit is split by connected group, which changes no sum and keeps the scatter matrix block-diagonal.
        unit = pd.factorize(units[row, column] * len(self.c.names) + self.component[row])[0]
        membership = sparse.csr_array((np.ones(len(row)), (unit, row)), (unit.max() + 1, len(self.c))).minimum(1)
        counts, row_count = membership @ self.is_shown, np.maximum(self.is_shown.sum(axis=0), 1)
        shares = sparse.csr_array(counts / row_count)
        share_sum, square_sum = np.maximum(shares.sum(axis=0), 1), np.maximum(shares.power(2).sum(axis=0), 1e-30)
        # A unit pulls the score toward itself. This is the share of a random effect's variance left in its residual.
        remainder = 1 - 2 * shares.data + (square_sum / share_sum)[shares.indices]
        remainder[shares.data > 1 - 1e-9] = 0
        scaling = shares.copy()
        scaling.data = np.where(remainder > 0, remainder, np.inf) ** -0.5
        has_spread = np.bincount(shares.indices[remainder > 0], minlength=len(row_count)) > 0
        return Spread(
            self.sandwich(sparse.csr_array((membership @ self.residuals).multiply(scaling))),
            np.where(has_spread, np.maximum(share_sum**2 / square_sum - 1, 1), 0),
            square_sum * row_count,
        )

    def compute_total(self, model_variance: Floats) -> tuple[Floats, Floats]:
        """Return the variance and critical value under the design, from `model_variance` for independent rows."""
        if self.c.cluster is None:
            return self.add_crossed_units(model_variance, np.full(len(model_variance), np.inf), model_variance)
        clusters = self.compute_spread(self.c.cluster)
        # The sandwich alone is far too small for a candidate that nearly always wins.
        variance = np.maximum(model_variance, clusters.variance)
        return self.add_crossed_units(variance, clusters.degrees_of_freedom, model_variance)

    def add_crossed_units(
        self, variance: Floats, degrees_of_freedom: Floats, independent_variance: Floats
    ) -> tuple[Floats, Floats]:
        """Add what raters and shared items contribute to `variance`, which allows for the clusters alone.

        Returns the total variance and the critical value of the 95% interval, which is never narrower than before.
        """
        degrees_of_freedom = np.where(degrees_of_freedom > 0, degrees_of_freedom, np.nan)
        total, uncertainty = variance, variance**2 / degrees_of_freedom
        cluster = np.arange(len(self.c)) if self.c.cluster is None else self.c.cluster
        for codes in self.c.crossed_units:
            units = codes.reshape(len(self.c), -1)
            cells = pd.factorize((units * (cluster.max() + 1) + cluster[:, None]).ravel())[0].reshape(units.shape)
            excess, excess_uncertainty = _estimate_excess(
                self.compute_spread(units), self.compute_spread(np.where(units < 0, -1, cells)), independent_variance
            )
            total, uncertainty = total + excess, uncertainty + excess_uncertainty
        with np.errstate(divide="ignore", invalid="ignore"):
            lower_bound = special.stdtrit(degrees_of_freedom, 0.975) * np.sqrt(variance / total)
            return total, np.maximum(special.stdtrit(total**2 / uncertainty, 0.975), lower_bound)


def _estimate_excess(units: Spread, cells: Spread, independent_variance: Floats) -> tuple[Floats, Floats]:
    """Return the variance that the units add to that of their cells, and its square over its degrees of freedom.

    Few raters give a noisy estimate for one candidate. It is shrunk toward that of a common intraclass correlation,
    as far as the candidates are alike (Smyth 2004).
    """
    exposure, excess = units.unit_size - cells.unit_size, units.variance - cells.variance
    is_exposed = (exposure > 1e-9) & (independent_variance > 0)
    own_degrees = np.where(is_exposed, units.degrees_of_freedom, 0)
    if not (is_informative := own_degrees > 0).any():
        return np.zeros(len(exposure)), np.zeros(len(exposure))
    degrees = own_degrees[is_informative]
    correlation = degrees @ (excess / independent_variance)[is_informative] / (degrees @ exposure[is_informative])
    pooled = correlation * exposure * independent_variance
    expected = (cells.variance + np.maximum(pooled, 0))[is_informative]
    ratios = np.divide(units.variance[is_informative], expected, np.ones(len(degrees)), where=expected > 0)
    heterogeneity = max(degrees @ ((ratios - 1) ** 2 - 2 / degrees) / (degrees + 2).sum(), 0)
    # Scores are relative, so the other candidates have one degree of freedom fewer than their number.
    other_degrees = max(len(degrees) - 2, 0) * degrees.mean() + 1e-9
    prior_degrees = 1 / (heterogeneity / 2 + 1 / other_degrees)
    total_degrees = own_degrees + prior_degrees
    shrunk = np.where(is_exposed, np.maximum(own_degrees * excess + prior_degrees * pooled, 0) / total_degrees, 0)
    return shrunk, shrunk * (shrunk + cells.variance) / np.maximum(total_degrees, 1)
