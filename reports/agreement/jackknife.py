"""95% intervals, from a coefficient's values with one item left out at a time."""

from collections.abc import Callable

import numpy as np

from empdata.reports.estimate import Estimate
from empdata.schemas.ratings import Floats

FEWEST_ITEMS = 5
_TOO_FEW = f"no interval: it takes {FEWEST_ITEMS} items with two ratings"


def with_interval(value: float, left_out: Floats) -> Estimate:
    """The jackknife on Fisher's z scale, which keeps the interval between -1 and 1 and around the value."""
    items = len(left_out)
    if items < FEWEST_ITEMS:
        return Estimate(value, note=_TOO_FEW)
    if value > 1 - 1e-12:
        return Estimate(value, note="no interval: the raters never disagree")
    if abs(value) >= 1 or not np.all(np.isfinite(left_out)) or np.ptp(left_out) < 1e-12:
        return Estimate(value, note="no interval: the figure hangs on a single item, or all items are alike")
    if np.all(np.abs(left_out) < 1 - 1e-9):
        error = np.sqrt((items - 1) * np.var(np.arctanh(left_out)))
    else:
        # Without its one disputed item the figure is 1, where z is infinite: z's slope stands in.
        error = np.sqrt((items - 1) * np.var(left_out)) / (1 - value**2)
    low, high = np.tanh(np.arctanh(value) + np.array([-1, 1]) * compute_t_quantile(items - 1) * error)
    return Estimate(value, (float(low), float(high)))


def from_sums(per_item: Floats, coefficient: Callable[[Floats], Floats], *, interval: bool) -> Estimate:
    """For a coefficient that is a function of sums over items. It gets a row of sums for each value wanted."""
    total = per_item.sum(axis=0, keepdims=True)
    with np.errstate(divide="ignore", invalid="ignore"):
        value = float(coefficient(total)[0])
        if not np.isfinite(value):
            return Estimate.undefined("the ratings vary too little")
        return with_interval(value, coefficient(total - per_item)) if interval else Estimate(value)


def mean_share(per_item: Floats, *, interval: bool) -> Estimate:
    """A mean of values from 0 to 1. Its interval is Wilson's, at the sample size that their variance amounts to."""
    items, share = len(per_item), float(np.mean(per_item))
    if not interval or items < FEWEST_ITEMS:
        return Estimate(share, note=_TOO_FEW if interval else None)
    variance = np.var(per_item, ddof=1) / items
    return Estimate(share, wilson(share, share * (1 - share) / variance if variance > 1e-20 else items, items - 1))


def wilson(share: float, size: float, degrees: float) -> tuple[float, float]:
    pull = compute_t_quantile(degrees) ** 2 / size
    spread = np.sqrt(max(pull * share * (1 - share), 0) + pull**2 / 4)
    low, high = (share + pull / 2 + np.array([-spread, spread])) / (1 + pull)
    return float(np.clip(low, 0, share)), float(np.clip(high, share, 1))


def fisher(value: float, variance: float, degrees: float, k: float) -> tuple[float, float]:
    """On Fisher's z for k ratings an item, ½ log((1 + (k - 1) r) / (1 - r)). At k = 2 that is arctanh."""
    above, below = 1 + (k - 1) * value, 1 - value
    # Beyond 50 the ends no longer move, and exp would overflow.
    reach = min(compute_t_quantile(degrees) * np.sqrt(variance) * k / (above * below), 50)
    low, high = 1 - k / (above / below * np.exp([-reach, reach]) + k - 1)
    return float(low), float(high)


def compute_t_quantile(degrees: float) -> float:
    if degrees > 10_000:
        # Fisher's expansion is good to 1e-11 here, and spares the import of SciPy.
        z = 1.959963984540054
        return z + (z**3 + z) / (4 * degrees) + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * degrees**2)
    from scipy.special import stdtrit

    return float(stdtrit(degrees, 0.975))
