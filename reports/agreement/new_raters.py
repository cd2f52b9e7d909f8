"""95% intervals that cover another draw of raters as well as of items: a jackknife over both."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np

from empdata.reports.agreement import icc, kappa, percent
from empdata.reports.agreement.alpha import alpha_left_out
from empdata.reports.agreement.jackknife import compute_t_quantile, fisher, wilson
from empdata.reports.agreement.left_out import LeftOut
from empdata.reports.agreement.token_f1 import f1_left_out
from empdata.reports.estimate import Estimate
from empdata.schemas.ratings import NO_RATERS, Ratings

FEWEST_RATERS = 3
ENOUGH_RATERS = 10


def for_new_raters(ratings: Ratings, found: dict[str, Estimate]) -> dict[str, Estimate]:
    """The same figures. Each interval over items becomes at least as wide, or gives way to the reason why it can't."""
    pairable = ratings.pairable()
    methods = _methods(ratings, pairable)

    def widened(name: str, estimate: Estimate) -> Estimate:
        if not estimate.interval:
            return estimate
        if not ratings.has_raters:
            wider = _no_interval(NO_RATERS)
        elif len(pairable.raters) < FEWEST_RATERS:
            wider = _no_interval(f"it takes {FEWEST_RATERS} raters who share items with others")
        else:
            wider = methods[name]()
        if not wider.interval:
            return replace(estimate, interval=None, note=wider.note)
        ends = (*estimate.interval, *wider.interval)
        return replace(estimate, interval=(min(ends), max(ends)))

    return {name: widened(name, estimate) for name, estimate in found.items()}


def few_raters(pairable: Ratings) -> str | None:
    if len(pairable.raters) < ENOUGH_RATERS:
        return f"with fewer than {ENOUGH_RATERS} raters, the intervals may be too narrow for new raters"
    if _effective_raters(pairable) < ENOUGH_RATERS / 2:
        return "a few raters gave most of the ratings, so the intervals may be too narrow for new raters"
    return None


def two_way_variance(left: LeftOut, effective_raters: float, *, discount_noise: bool = True) -> tuple[float, float]:
    """Items + raters - single ratings, and degrees of freedom for it after Satterthwaite.

    The noise of single ratings is in the items' part already, so the raters' part counts only as far as it exceeds
    that noise. A rating that leaves breaks the same pairs as when its rater leaves, so broken pairs cancel too.
    """
    items, raters = len(left.item), len(left.rater)
    of_items, of_raters = (items - 1) * np.var(left.item), (raters - 1) * np.var(left.rater)
    noise = min((raters - 1) / raters * len(left.rating) * np.var(left.rating), of_raters)
    variance = of_items + of_raters - noise
    # With noise² taken off, raters who differ no more than by noise cost no degrees of freedom.
    unsteadiness = of_items**2 / (items - 1) + (of_raters**2 - discount_noise * noise**2) / (effective_raters - 1)
    return float(variance), max(float(variance**2 / unsteadiness), 1)


def _methods(ratings: Ratings, pairable: Ratings) -> dict[str, Callable[[], Estimate]]:
    """For each figure's name, how to get its interval. Cohen's kappa is for two raters, and so never gets one."""
    wholes = pairable.as_wholes() if ratings.scale.unit else pairable
    alpha = cache(lambda: _coefficient(alpha_left_out(pairable), pairable))
    one_way = cache(lambda: icc.one_way_left_out(pairable))
    icc_1 = cache(lambda: _coefficient(one_way(), pairable))
    # ICC(2) has no value with a rating left out. It differs from ICC(1) by a term in 1 / raters, and takes its error.
    icc_2 = cache(lambda: _coefficient(one_way(), pairable, icc.icc(pairable, 2, interval=False).value))
    icc_3 = _no_interval("ICC(3) is by definition about these raters only")
    single = icc_1 if ratings.scale.is_ordered else alpha
    return {
        "alpha": alpha,
        "ppa": lambda: _share(percent.ppa_left_out(wholes), pairable),
        "exact": lambda: _share(percent.ppa_left_out(wholes.at_level("nominal")), pairable),
        "within_1": lambda: _share(percent.within_one_left_out(pairable), pairable),
        "token_f1": lambda: _share(f1_left_out(pairable), pairable),
        "reliability": lambda: icc.averaged(single(), icc.typical_count(ratings)),
        "fleiss_kappa": lambda: _coefficient(kappa.pooled_left_out(ratings, "fleiss"), pairable),
        "gwet_ac1": lambda: _compute_gwet_interval(kappa.pooled_left_out(ratings, "gwet"), pairable),
        "gwet_ac2": lambda: _compute_gwet_interval(kappa.pooled_left_out(ratings, "gwet", "quadratic"), pairable),
        "icc_1_1": icc_1,
        "icc_1_k": lambda: icc.averaged(icc_1(), icc.typical_count(pairable)),
        "icc_2_1": icc_2,
        "icc_2_k": lambda: icc.averaged(icc_2(), icc.typical_count(pairable)),
        "icc_3_1": lambda: icc_3,
        "icc_3_k": lambda: icc_3,
    }


def _coefficient(left: LeftOut, pairable: Ratings, value: float | None = None) -> Estimate:
    if reason := _unfit(left):
        return _no_interval(reason)
    value, k = left.value if value is None else value, icc.typical_count(pairable)
    # z ends at -1 / (k - 1), and a coefficient can lie below that when items differ in their number of ratings.
    k = k if 1 + (k - 1) * value > 1e-9 else 2
    return Estimate(value, fisher(value, *two_way_variance(left, _effective_raters(pairable)), k))


def _compute_gwet_interval(left: LeftOut, pairable: Ratings) -> Estimate:
    """Return the interval of AC1 or AC2, whose lower bound allows for the skew of the raters' contributions.

    Gwet's chance agreement hardly grows with the raters' variance, so 1 - AC is dominated by their squared biases. A
    sample without an extreme rater underestimates both 1 - AC and its standard error. The lower bound therefore uses
    the scale (1 - AC) ** -0.5, and Satterthwaite's degrees of freedom without the discount for noise.
    """
    estimate = _coefficient(left, pairable)
    if not estimate.interval:
        return estimate
    variance, degrees_of_freedom = two_way_variance(left, _effective_raters(pairable), discount_noise=False)
    disagreement = 1 - left.value
    ratio = 1 - compute_t_quantile(degrees_of_freedom) * variance**0.5 / (2 * disagreement)
    lower_bound = max(1 - disagreement / ratio**2, -1) if ratio > 0 else -1.0
    return replace(estimate, interval=(min(lower_bound, estimate.interval[0]), estimate.interval[1]))


def _share(left: LeftOut, pairable: Ratings) -> Estimate:
    if reason := _unfit(left):
        return _no_interval(reason)
    variance, degrees = two_way_variance(left, _effective_raters(pairable))
    return Estimate(left.value, wilson(left.value, left.value * (1 - left.value) / variance, degrees))


def _effective_raters(pairable: Ratings) -> float:
    """Kish's count: as many as there are if all rate equally much, and fewer if some rate most. It is 2 or more."""
    load = np.bincount(pairable.rater) / len(pairable)
    return float(1 / np.sum(load**2))


def _unfit(left: LeftOut) -> str | None:
    if left.value > 1 - 1e-12:
        return "where agreement is perfect, the ratings can't show how much raters differ"
    if not all(np.isfinite(values).all() for values in (left.item, left.rater, left.rating)):
        return "without one of the raters, the figure would be undefined"
    return "the raters agree equally on every item" if np.ptp(left.item) < 1e-12 else None


def _no_interval(reason: str) -> Estimate:
    return Estimate(None, note=f"no interval for new raters: {reason}")
