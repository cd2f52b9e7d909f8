"""Each group's own variance components, by scoring steps from the model with equal variances.

A step is Rao's (1971) MINQUE, which is unbiased however much the groups differ. There are at most two: REML, which
iterates them, would let a group whose ratings never vary pull the shared variances to zero.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg, optimize

from empdata.reports.inference.mixed_equations import SIMULATION_TOLERANCE, Design, Equations, build_indicators
from empdata.schemas.ratings import Codes, Floats

# A group with fewer levels of an effect shares the variance of the group that has the most.
MIN_OWN_LEVELS = 5
# As a share of the pooled residual variance. It limits the weight of a group whose ratings hardly vary.
_MIN_PRIOR_RESIDUAL = 0.1
# The size of the largest array in the exact calculation, and the array elements that a simulation may solve for.
MAX_EXACT_ELEMENTS, MAX_SIMULATED_ELEMENTS = 20_000_000, 50_000_000


class Components:
    """The variance components: one for each effect of `design`, or one for each group where `is_separate` says so."""

    def __init__(self, design: Design, is_separate: Sequence[bool]) -> None:
        group_count, effect = design.groups, design.effect_of_level
        group = np.zeros(len(effect), np.intp)
        group[design.indicators.indices] = np.repeat(design.group, np.diff(design.indicators.indptr))
        keys = effect * group_count + group * np.array(is_separate)[effect]
        sizes = np.bincount(keys, minlength=len(is_separate) * group_count).reshape(-1, group_count)
        owner = np.where(sizes < MIN_OWN_LEVELS, sizes.argmax(axis=1)[:, None], np.arange(group_count))
        used_keys, index = np.unique(owner + group_count * np.arange(len(sizes))[:, None], return_inverse=True)
        # The component of each effect in each group, and of each level.
        self.by_effect_and_group: Codes = index.reshape(sizes.shape)
        self.of_level: Codes = index.ravel()[keys]
        self.effect, self.group = np.divmod(used_keys, group_count)
        self.is_shared = np.bincount(self.effect)[self.effect] == 1
        self._design = design

    def sum_squares(self, values: Floats) -> Floats:
        """Return for each component the squared sums of `values` over its levels."""
        return np.bincount(self.of_level, (self._design.indicators_t @ values) ** 2).astype(np.float64)


@dataclass(frozen=True, eq=False)
class Variances:
    """Arrays over the components. A group's own variance may be negative."""

    estimates: Floats
    # The variances that the last scoring step started from, and the covariance of `estimates` under those.
    prior: Floats
    covariance: Floats
    # A group's own sum of squares over what `prior` expects. 0 for a shared component.
    growth: Floats

    def combine(self, slopes: Floats) -> tuple[float, float]:
        """Return the sum of the variances weighted by `slopes`, and its degrees of freedom by Satterthwaite."""
        positive = np.maximum(self.estimates, 1e-9 * self.prior.max())
        variance = max(slopes @ self.estimates, slopes @ positive / 4)
        weights, is_own = slopes.copy(), self.growth > 0
        # An estimate's error is in proportion to its sum of squares, as in Welch's test.
        if prior_part := (slopes * self.growth) @ self.prior:
            weights[is_own] *= self.growth[is_own] * (variance - slopes @ (self.estimates * ~is_own)) / prior_part
        return float(variance), max(float(2 * variance**2 / (weights @ self.covariance @ weights)), 1)


def solve_bounded_step(information: Floats, score: Floats, variances: Floats, lower_bounds: Floats) -> Floats:
    """Return Newton's step from `variances`, constrained to end at or above `lower_bounds`."""
    root = linalg.cholesky(information)
    target = root @ (variances - lower_bounds) + linalg.solve_triangular(root, score, trans="T")
    return np.asarray(optimize.nnls(root, target, maxiter=30 * len(target))[0] + lower_bounds - variances)


def estimate_group_variances(
    design: Design, equations: Equations, components: Components, value: Floats, pooled: Floats, totals: Floats
) -> Variances:
    """Return the variances of `components`.

    `pooled` has each effect's variance in the model with equal variances, whose `equations` these are, and `totals`
    has each effect's tr(Z'PZ) there.
    """
    unit, start = pooled[-1], pooled[components.effect] / pooled[-1]
    squares = components.sum_squares(equations.unexplained(value)) / unit
    if is_exact := _is_exact(design, components):
        expected, products = _compute_moments(equations, components)
    else:
        expected, products = _simulate_moments(design, equations, components, pooled / unit)
        expected *= (totals / np.bincount(components.effect, expected))[components.effect]
    result = _solve_scoring_step(components, start, squares, expected, products)
    if is_exact and design.groups > 2:
        # Through shared contexts and raters, a noisy third group blurs the others' variances until it is weighted less.
        prior = np.maximum(result.estimates, _MIN_PRIOR_RESIDUAL * (components.effect == len(pooled) - 1))
        equations = Equations(design, prior[components.of_level])
        squares = components.sum_squares(equations.unexplained(value)) / unit
        result = _solve_scoring_step(components, prior, squares, *_compute_moments(equations, components))
    allowance = _compute_boundary_allowance(design, value, pooled)[components.group] * ~components.is_shared
    ratios = np.maximum(result.estimates, np.minimum(result.estimates + allowance * start, start))
    return Variances(unit * ratios, unit * result.prior, unit**2 * result.covariance, result.growth)


def _solve_scoring_step(
    components: Components, prior: Floats, squares: Floats, expected: Floats, products: Floats
) -> Variances:
    """Return the variances at which the sums of `squares` are as expected, from their moments under `prior`."""
    expected = np.maximum(expected, 1e-9)
    # In these units the matrix is near a correlation matrix, and is made positive definite like one.
    scale = np.sqrt(np.maximum(np.diag(products), expected**2 / np.bincount(components.of_level)))
    eigenvalues, eigenvectors = np.linalg.eigh(products / scale / scale[:, None])
    products = (eigenvectors * np.maximum(eigenvalues, 1e-6)) @ eigenvectors.T
    # Only the sum of a group's own variances need be positive, and bounding each at 0 would bias that sum.
    lower_bounds = np.where(components.is_shared, 0, -prior.max())
    step = solve_bounded_step(products, (squares - expected) / scale, prior * scale, lower_bounds * scale)
    growth = np.maximum(1 + scale * (products @ step) / expected, 1e-6) * ~components.is_shared
    return Variances(prior + step / scale, prior, 2 * np.linalg.inv(products) / scale / scale[:, None], growth)


def _compute_boundary_allowance(design: Design, value: Floats, pooled: Floats) -> Floats:
    """Return the share of the pooled variance that each group gains if its mean is a standard error nearer the rest.

    Near an end of the scale the variance falls with the mean, so a small group that by chance has no "yes" would seem
    precise. As in Wilson's interval, the variance is taken as proportional to (mean - min)(max - mean).
    """
    sizes = np.bincount(design.group)
    means, overall = np.bincount(design.group, value) / sizes, value.mean()
    counts = build_indicators([design.group]).T @ design.indicators
    errors = np.sqrt(counts.power(2) @ pooled[design.effect_of_level]) / sizes
    shifted = means + np.clip(overall - means, -errors, errors)
    before, after, reference = ((mean - value.min()) * (value.max() - mean) for mean in (means, shifted, overall))
    return np.asarray(np.maximum(after - before, 0) / reference)


def _is_exact(design: Design, components: Components) -> bool:
    """Return whether the arrays of `_compute_moments` are small enough."""
    count, width = len(components.effect), design.gram.shape[0]
    cluster_sizes = np.bincount(design.effects[design.nested[-1]]) if design.nested else np.ones(1)
    elements = max(len(components.of_level) * width, count * width**2, 8 * (cluster_sizes**2).sum())
    return bool(design.is_small and elements <= MAX_EXACT_ELEMENTS)


def _compute_moments(equations: Equations, components: Components) -> tuple[Floats, Floats]:
    """Return tr(Zᵢ'PZᵢ) and ‖Zᵢ'PZⱼ‖² for components i and j."""
    absorbed, factor = equations.factor_level_covariance()
    members = build_indicators([components.of_level]).T.tocsr()
    grams, mixed = [], []
    for levels in np.split(members.indices, members.indptr[1:-1]):
        grams.append((factor[levels].T @ factor[levels]).ravel())
        mixed.append(members @ np.einsum("ij,ij->i", absorbed[levels].T @ factor[levels], factor))
    products = (members @ absorbed.power(2) @ members.T).toarray() - 2 * np.array(mixed) + np.inner(grams, grams)
    return members @ (absorbed.diagonal() - (factor**2).sum(axis=1)), products


def _simulate_moments(
    design: Design, equations: Equations, components: Components, ratios: Floats
) -> tuple[Floats, Floats]:
    """Return what `_compute_moments` would, from ratings simulated under the model.

    Where there are too many groups to solve for each, they form blocks, and one solve serves a group of each block.
    """
    draws = [equations.unexplained(value, SIMULATION_TOLERANCE) for value in design.simulate_ratings(ratios)]
    squares = np.array([components.sum_squares(residuals) for residuals in draws])
    used_count, count = int(np.clip(2e5 / design.size, 1, 8)), len(components.effect)
    block, position = np.divmod(components.group, max(MAX_SIMULATED_ELEMENTS // design.size // used_count // 4, 8))
    probe = np.unique(components.effect * design.groups + position, return_inverse=True)[1]
    products = np.zeros((count, probe.max() + 1))
    for residuals in draws[:used_count]:
        sums = design.indicators_t @ residuals
        for index in range(probe.max() + 1):
            probed = design.indicators @ (sums * (probe == index)[components.of_level])
            solved = equations.unexplained(probed, SIMULATION_TOLERANCE)
            products[:, index] += np.bincount(components.of_level, sums * (design.indicators_t @ solved))
    is_known = (block[:, None] == block) & ~(components.is_shared[:, None] & ~components.is_shared)
    is_known |= components.is_shared
    products = products[:, probe] * is_known
    products = (products + products.T) / np.maximum(is_known.astype(int) + is_known.T, 1)
    scale = np.sqrt(squares.mean(axis=0) / np.maximum(squares[:used_count].sum(axis=0), 1e-12))
    return squares.mean(axis=0), scale * products * scale[:, None]
