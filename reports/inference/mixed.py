"""A linear mixed model with crossed random intercepts, fitted by REML, with Satterthwaite's degrees of freedom."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from empdata.reports.estimate import Estimate
from empdata.reports.inference.group_variances import (
    Components,
    Variances,
    estimate_group_variances,
    solve_bounded_step,
)
from empdata.reports.inference.mixed_equations import SIMULATION_TOLERANCE, Design, Equations
from empdata.reports.inference.significance import tested
from empdata.schemas.design import is_nested
from empdata.schemas.ratings import Codes, Floats

RESIDUAL = "residual"
ROUNDS = 60
# A step's squared length, in standard errors of the variances.
_SETTLED = 1e-4
# As a share of the variance within groups, so that raters who never disagree leave something to divide by.
_MIN_RESIDUAL = 1e-6


@dataclass(frozen=True, eq=False)
class Fit:
    # The effects that the data can tell apart, and the residual last.
    names: list[str]
    _value: Floats
    _equations: Equations
    _components: Components
    _variances: Variances

    @property
    def variances(self) -> dict[str, float]:
        """Each effect's variance, as the mean over the groups."""
        means = self._variances.estimates[self._components.by_effect_and_group].mean(axis=1).clip(min=0)
        return dict(zip(self.names, means.tolist(), strict=True))

    def best_weights(self, contrast: Floats) -> Floats:
        """Each rating's weight in the model's estimate of a weighted sum of the groups' means."""
        return self._equations.weights(contrast)

    def estimate(self, weights: Floats, fixed_effects: Collection[str] = ()) -> Estimate:
        """A weighted sum of the ratings. The interval covers new levels of every effect but `fixed_effects`."""
        is_sampled = np.array([name not in fixed_effects for name in self.names])
        slopes = self._components.sum_squares(weights) * is_sampled[self._components.effect]
        variance, degrees_of_freedom = self._variances.combine(slopes)
        return tested(float(weights @ self._value), variance**0.5, degrees_of_freedom)

    def error_of(self, names: Collection[str]) -> float:
        """The standard error of the sum of these effects' `variances`."""
        selected = self._components.by_effect_and_group[[name in names for name in self.names]]
        weights = np.bincount(selected.ravel(), minlength=len(self._components.effect)) / selected.shape[1]
        return float(np.sqrt(weights @ self._variances.covariance @ weights))

    def parts(self, weights: Floats) -> dict[str, float]:
        """What each effect adds to that sum's variance."""
        parts = np.bincount(self._components.effect, self._components.sum_squares(weights) * self._variances.estimates)
        return dict(zip(self.names, parts.clip(min=1e-300).tolist(), strict=True))


def fit(value: Floats, group: Codes, effects: Mapping[str, Codes], separate_effects: Collection[str] = ()) -> Fit:
    """Groups and levels are numbered without gaps, and the values vary within some group.

    Each of `separate_effects` gets a variance for each group, if its levels lie in one group each.
    """
    kept = _distinct(effects, group)
    design, names = Design(group, list(kept.values())), [*kept, RESIDUAL]
    centred = value - (np.bincount(group, value) / np.bincount(group))[group]
    unit = centred.var()
    centred /= unit**0.5
    lower_bounds = np.r_[np.zeros(len(kept)), _MIN_RESIDUAL]
    variances = np.r_[np.full(len(kept), 0.5 / max(len(kept), 1)), 0.5]
    for number in range(ROUNDS):
        score, information = _slope_and_curvature(design, centred, variances)
        step = solve_bounded_step(information, score, variances, lower_bounds)
        # Shorter steps later, since on few ratings full ones can swing back and forth.
        variances = variances + step / (1 + number // 8)
        if step @ information @ step < _SETTLED:
            break
    pooled, ratios = unit * variances, variances[:-1] / variances[-1]
    equations = Equations(design, ratios)
    is_separate = [name in separate_effects and _lies_within(codes, group) for name, codes in kept.items()]
    components = Components(design, [*is_separate, RESIDUAL in separate_effects])
    if components.is_shared.all():
        # A variance of 0 keeps its uncertainty, unlike in lmerTest. Otherwise five raters give too narrow intervals.
        estimates = Variances(pooled, pooled, unit**2 * np.linalg.inv(information), np.zeros(len(pooled)))
    else:
        totals = _expected_squares(design, equations, ratios)
        estimates = estimate_group_variances(design, equations, components, value, pooled, totals)
    return Fit(names, value, equations, components, estimates)


def _distinct(effects: Mapping[str, Codes], group: Codes) -> dict[str, Codes]:
    """Without those that the groups, the residual or an earlier effect can't be told from."""
    kept: dict[str, Codes] = {}
    for name, codes in effects.items():
        # Two stories that each occur in one pair are that pair's effect.
        is_repeat = any(
            (codes.max() + 1) * other.size == (other.max() + 1) * codes.size and _lies_within(codes, other)
            for other in kept.values()
        )
        is_fixed = all(is_nested(group, column) for column in codes.reshape(len(group), -1).T)
        if not is_repeat and codes.max() + 1 < codes.size and not is_fixed:
            kept[name] = codes
    return kept


def _lies_within(inner: Codes, outer: Codes) -> bool:
    """Return `is_nested` for effects that may have two columns."""
    inner, outer = np.broadcast_arrays(inner.reshape(len(inner), -1), outer.reshape(len(outer), -1))
    return is_nested(inner.ravel(), outer.ravel())


def _slope_and_curvature(design: Design, value: Floats, variances: Floats) -> tuple[Floats, Floats]:
    """The score of the restricted likelihood, and its average information (Gilmour, Thompson and Cullis 1995)."""
    residual, ratios = variances[-1], variances[:-1] / variances[-1]
    equations = Equations(design, ratios)
    left = equations.unexplained(value)
    seen, expected = design.sum_squares(left) / residual, _expected_squares(design, equations, ratios)
    working = np.array([*(_sum_over_levels(effect, left) for effect in design.effects), left])
    information = np.array([working @ equations.unexplained(one) for one in working]) / residual
    # Scaled toward its expected value, so that an effect with few levels doesn't overshoot.
    scale = np.sqrt(expected / np.maximum(seen, 1e-6 * expected))
    information = scale * (information + information.T) / 2 * scale[:, None]
    lowest = expected**2 / np.r_[design.levels, design.size]
    np.fill_diagonal(information, np.maximum(np.diag(information), lowest) * (1 + 1e-6))
    return (seen - expected) / (2 * residual), information / (2 * residual**2)


def _sum_over_levels(effect: Codes, values: Floats) -> Floats:
    """Return ZZ'·values: for each rating, the sum of `values` over the ratings that share a level with it."""
    codes = effect.reshape(len(values), -1)
    return np.asarray(np.bincount(codes.ravel(), np.repeat(values, codes.shape[1]))[codes].sum(axis=1))


def _expected_squares(design: Design, equations: Equations, ratios: Floats) -> Floats:
    """tr(Zₖ'PZₖ) for each effect, and tr(P) last."""
    if design.is_small:
        steps, traces = 1e-6 * (ratios + design.levels / design.size), np.zeros(len(ratios))
        # The crossed ones first, since they leave what was absorbed as it is.
        for at in (*design.crossed, *design.nested):
            moved = Equations(design, ratios + steps * (np.arange(len(ratios)) == at))
            traces[at] = (moved.log_determinant - equations.log_determinant) / steps[at]
        return np.append(traces, design.size - design.groups - ratios @ traces).clip(min=1e-9)
    draws = (
        equations.unexplained(value, SIMULATION_TOLERANCE) for value in design.simulate_ratings(np.append(ratios, 1))
    )
    return np.asarray(np.mean([design.sum_squares(residuals) for residuals in draws], axis=0))
