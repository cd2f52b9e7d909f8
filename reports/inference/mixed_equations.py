"""The linear algebra of a mixed model with a mean for each group and any number of random intercepts.

Ratings have the covariance V = I + Σₖ γₖ ZₖZₖ', in units of the residual variance, where Zₖ marks effect k's levels.
An effect with two columns of codes has multiple membership, as a pair has in its two stories.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, lru_cache

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import LinearOperator, cg, splu

from empdata.schemas.design import is_nested
from empdata.schemas.ratings import Codes, Floats

# Up to this many equations, and products to build them, a dense factor is quick. Beyond, they are solved by iteration.
MOST_EQUATIONS, MOST_PRODUCTS = 1_200, 50_000_000
# The relative residual at which the iteration stops: for data, and for draws, whose sampling error is far larger.
TOLERANCE, SIMULATION_TOLERANCE = 1e-7, 1e-3


class Design:
    """Effects that nest, such as replies within posts, are absorbed in closed form. The others leave equations."""

    def __init__(self, group: Codes, effects: Sequence[Codes]) -> None:
        self.effects, self.size, self.groups = effects, len(group), int(group.max()) + 1
        self.levels = np.array([effect.max() + 1 for effect in effects], np.intp)
        self.group = group
        # The levels of all effects, and last those of the residual, which has one for each rating.
        self.indicators = build_indicators([*effects, np.arange(self.size)])
        self.effect_of_level = np.repeat(np.arange(len(effects) + 1), [*self.levels, self.size])
        by_size = np.argsort(-self.levels, kind="stable").tolist()
        single = [at for at in by_size if effects[at].ndim == 1]
        chains = [self._chain(single[at:]) for at in range(len(single))]
        self.nested = max(chains, key=lambda chain: self.levels[chain].sum(), default=[])
        self.crossed = [at for at in by_size if at not in self.nested]
        self.columns = build_indicators([*(effects[at] for at in self.crossed), group])
        # Transposing takes longer than a product on a small study.
        self.indicators_t, self.columns_t = self.indicators.T, self.columns.T
        self.gram = (self.columns_t @ self.columns).tocsr()
        self.absorbed = lru_cache(1)(lambda ratios: _Absorbed(self, ratios))
        products = np.diff(self.absorbed((1.0,) * len(self.nested)).sums.indptr).astype(np.float64) ** 2
        self.is_small = self.gram.shape[0] <= MOST_EQUATIONS and products.sum() <= MOST_PRODUCTS

    def sum_squares(self, values: Floats) -> Floats:
        """Return for each effect, and last for the residual, the squared sums of `values` over its levels."""
        return np.bincount(self.effect_of_level, (self.indicators_t @ values) ** 2).astype(np.float64)

    def simulate_ratings(self, ratios: Floats) -> Iterator[Floats]:
        """Yield ratings with these variances, from the same draws in each call. Larger data needs fewer."""
        rng, deviations = np.random.default_rng(0), np.sqrt(ratios)[self.effect_of_level]
        for _ in range(int(np.clip(2e6 / self.size, 3, 32))):
            yield self.indicators @ (deviations * rng.choice([-1.0, 1.0], len(deviations)))

    def _chain(self, finest_first: list[int]) -> list[int]:
        chain = finest_first[:1]
        for at in finest_first[1:]:
            if is_nested(self.effects[chain[-1]], self.effects[at]):
                chain.append(at)
        return chain


class _Absorbed:
    """The inverse covariance of the nested effects alone, as W = diag(precision) - U diag(shrink) U'."""

    def __init__(self, design: Design, ratios: Sequence[float | Floats], precision: Floats | None = None) -> None:
        self.precision, self.gram = np.ones(design.size), design.gram
        if precision is not None:
            self.precision, self.gram = precision, design.columns_t @ sparse.diags_array(precision) @ design.columns
        codes, weights, shrinks = [design.effects[at] for at in design.nested], [self.precision], [np.zeros(0)]
        self.log_determinant = 0.0
        for code, ratio in zip(codes, ratios, strict=True):
            spread = 1 + ratio * np.bincount(code, weights[-1])
            weights.append(weights[-1] / spread[code])
            shrinks.append(ratio / spread)
            self.log_determinant += np.log(spread).sum()
        self.shrink = np.concatenate(shrinks)
        self.u = build_indicators(codes, weights[:-1]) if codes else sparse.csr_array((design.size, 0))
        self.u_t = self.u.T
        self.sums = self.u_t.tocsr() @ design.columns

    def times(self, values: Floats) -> Floats:
        found: Floats = self.precision * values - self.u @ (self.shrink * (self.u_t @ values))
        return found

    @cached_property
    def dense_gram(self) -> Floats:
        shrunk = self.sums.copy()
        shrunk.data *= np.repeat(self.shrink, np.diff(shrunk.indptr))
        found: Floats = self.gram.toarray() - (self.sums.T @ shrunk).toarray()
        return found


class Equations:
    """Henderson's equations at these ratios of each effect's variance to the residual's.

    For a small design, `ratios` may instead have a variance for each level, those of the residual included.
    """

    def __init__(self, design: Design, ratios: Floats) -> None:
        self._design = design
        if len(ratios) == len(design.effects):
            self._w = design.absorbed(tuple(ratios[design.nested]))
            roots = np.repeat(np.sqrt(ratios[design.crossed]), design.levels[design.crossed])
        else:
            by_effect = np.split(ratios, np.cumsum(design.levels))
            self._w = _Absorbed(design, [by_effect[at] for at in design.nested], 1 / by_effect[-1])
            roots = np.sqrt(np.concatenate([np.zeros(0), *(by_effect[at] for at in design.crossed)]))
        self._scale = np.r_[roots, np.ones(design.groups)]
        self._prior = np.r_[np.ones(len(roots)), np.zeros(design.groups)]

    @cached_property
    def _factor(self) -> Floats:
        matrix = self._scale * self._w.dense_gram * self._scale[:, None] + np.diag(self._prior)
        found: Floats = linalg.cholesky(matrix, overwrite_a=True, check_finite=False)
        return found

    @property
    def log_determinant(self) -> float:
        """log|V| + log|X'V⁻¹X|, for a small design."""
        return float(self._w.log_determinant + 2 * np.log(np.diag(self._factor)).sum())

    @cached_property
    def _solve(self) -> Callable[[Floats, float], Floats]:
        if self._design.is_small:
            return lambda right, _: linalg.cho_solve((self._factor, False), right, check_finite=False)
        design, w, scale, prior = self._design, self._w, self._scale, self._prior

        def times(values: Floats) -> Floats:
            scaled = scale * values
            found: Floats = scale * (design.gram @ scaled - w.sums.T @ (w.shrink * (w.sums @ scaled))) + prior * values
            return found

        # With only W's diagonal the equations stay sparse, and are near enough to guide the iteration.
        weighted = sparse.diags_array(np.sqrt(1 - w.u.power(2) @ w.shrink)) @ design.columns @ sparse.diags_array(scale)
        gram = weighted.T @ weighted
        # Stories link at random, which would fill the factor in, so only their diagonal is kept.
        is_single = [design.effects[at].ndim == 1 for at in design.crossed]
        kept = sparse.diags_array(np.repeat([*is_single, 1.0], [*design.levels[design.crossed], design.groups]))
        diagonal = prior + gram.diagonal() * (1 - kept.diagonal())
        near = splu((kept @ gram @ kept + sparse.diags_array(diagonal)).tocsc(), diag_pivot_thresh=0)
        whole, guide = (LinearOperator(design.gram.shape, one, dtype=np.float64) for one in (times, near.solve))
        return lambda right, tolerance: cg(whole, right, rtol=tolerance, M=guide)[0]

    def unexplained(self, values: Floats, tolerance: float = TOLERANCE) -> Floats:
        """P·values, where P is V⁻¹ with the groups' means taken out."""
        design, scale = self._design, self._scale
        solved = self._solve(scale * (design.columns_t @ self._w.times(values)), tolerance)
        return self._w.times(values - design.columns @ (scale * solved))

    def factor_level_covariance(self) -> tuple[sparse.csr_array, Floats]:
        """Return a sparse B and a dense F with Z'PZ = B - FF', over the levels of all effects of a small design."""
        levels, w = self._design.indicators_t.tocsr(), self._w
        sums = levels @ w.u
        weighted, shrunk = levels @ sparse.diags_array(w.precision), sums @ sparse.diags_array(w.shrink)
        columns = (weighted @ self._design.columns - shrunk @ w.sums).toarray() * self._scale
        factor = linalg.solve_triangular(self._factor, columns.T, trans="T", check_finite=False).T
        return (weighted @ levels.T - shrunk @ sums.T).tocsr(), np.ascontiguousarray(factor)

    def weights(self, contrast: Floats) -> Floats:
        """Each rating's weight in the best estimate of a weighted sum of the groups' means."""
        right = np.r_[np.zeros(len(self._scale) - len(contrast)), contrast]
        return self._w.times(self._design.columns @ (self._scale * self._solve(right, TOLERANCE)))


def build_indicators(effects: Sequence[Codes], values: Sequence[Floats] | None = None) -> sparse.csr_array:
    """Return a row for each rating and a column for each level of each effect, with 1 or the effect's `values`."""
    size, offsets = len(effects[0]), np.cumsum([0, *(codes.max() + 1 for codes in effects)])
    columns = np.column_stack([codes + offset for codes, offset in zip(effects, offsets, strict=False)])
    cells = np.ones(columns.shape) if values is None else np.column_stack(values)
    row_starts = np.arange(size + 1, dtype=np.int32) * columns.shape[1]
    return sparse.csr_array((cells.ravel(), columns.astype(np.int32).ravel(), row_starts), shape=(size, offsets[-1]))
