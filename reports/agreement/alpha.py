"""Krippendorff's alpha."""

from dataclasses import replace

import numpy as np

from empdata.reports.agreement.distances import distance_sums, mid_ranks
from empdata.reports.agreement.jackknife import with_interval
from empdata.reports.agreement.left_out import LeftOut, if_pairable, left_out, per_rating
from empdata.reports.estimate import Estimate
from empdata.schemas.errors import InputError
from empdata.schemas.ratings import Ratings, sums

_REFERENCE_CELLS = 200_000_000


def alpha(ratings: Ratings, *, interval: bool = True) -> Estimate:
    """1 is perfect agreement, 0 is chance, and below 0 is systematic disagreement.

    alpha = 1 - (n - 1) Σᵤ (Wᵤ / (mᵤ - 1)) / T, where Wᵤ sums the distances among item u's mᵤ ratings,
    and T those among all n pairable ratings. For spans and comparisons, each u is a token or a set's candidate.
    """
    pairable, whole = ratings.pairable(), None
    if ratings.scale.unit:
        pairable, whole = pairable.in_pieces()
    if reason := pairable.why_undefined():
        return Estimate.undefined(reason)
    item, value, scale, size = pairable.item, pairable.value, pairable.scale, pairable.sizes
    if scale.level == "ordinal":
        # Ranked once, for all the sums.
        value, scale = mid_ranks(value), replace(scale, level="interval")
    within = sums(item, distance_sums(value, item, scale))
    to_all = sums(item, distance_sums(value, np.zeros_like(item), scale))
    observed, total = within / (size - 1), to_all.sum()
    estimate = float(1 - (len(value) - 1) * observed.sum() / total)
    if not interval:
        return Estimate(estimate)
    if whole is not None:
        # The tokens of one text are no independent draws, so the interval leaves out whole items.
        observed, to_all, size = sums(whole, observed), sums(whole, to_all), np.bincount(whole[item])
        within = sums(whole[item], distance_sums(value, whole[item], scale))
    total_without = total - 2 * to_all + within
    total_without[total_without < total * 1e-12] = np.nan
    return with_interval(estimate, 1 - (len(value) - size - 1) * (observed.sum() - observed) / total_without)


def alpha_left_out(pairable: Ratings) -> LeftOut:
    """1 - observed / expected distance. The expected one is a mean over all pairs, and is followed to first order."""
    pieces = pairable.in_pieces()[0] if pairable.scale.unit else pairable
    within = distance_sums(pieces.value, pieces.item, pieces.scale)
    to_all = distance_sums(pieces.value, np.zeros_like(pieces.item), pieces.scale) / (len(pieces) - 1)
    return left_out(
        pairable,
        lambda size, expected, observed: if_pairable(size, expected, observed / (size - 1)),
        lambda expected, observed: 1 - observed / expected,
        own=(per_rating(pairable, 2 * to_all - to_all.mean()),),
        paired=(per_rating(pairable, within),),
    )


def reference_alpha(ratings: Ratings) -> float:
    """The same figure from the `krippendorff` package, for those who must cite it. It must be defined."""
    import krippendorff

    pairable, level = ratings.pairable(), ratings.scale.level
    pairable = pairable.in_pieces()[0] if ratings.scale.unit else pairable
    if level not in ("nominal", "ordinal", "interval", "ratio"):
        raise InputError(f"The krippendorff package has no {level} level. Leave out --engine, or give another --level.")
    distinct, code = np.unique(pairable.value, return_inverse=True)
    if (cells := len(pairable.items) * len(distinct) ** 2) > _REFERENCE_CELLS:
        raise InputError(f"The krippendorff package would need over {cells * 8 / 1e9:.0f} GB. Leave out --engine.")
    counts = np.zeros((len(pairable.items), len(distinct)), dtype=np.int64)
    np.add.at(counts, (pairable.item, code), 1)
    return float(krippendorff.alpha(value_counts=counts, value_domain=distinct, level_of_measurement=level))
