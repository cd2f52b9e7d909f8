"""Sums of distances between ratings, without a table of all pairs."""

import json
from collections.abc import Callable

import numpy as np

from empdata.schemas.ratings import Codes, Floats, sums
from empdata.schemas.scale import Scale

Distance = Callable[[Floats, Floats], Floats]


def coded(values: Floats) -> tuple[Floats, Codes]:
    """The distinct values in order, and each value's place among them. Whole numbers need no sorting."""
    whole = values.astype(np.intp) if len(values) and -1000 < values.min() <= values.max() < 1000 else None
    if whole is None or not np.array_equal(whole, values):
        return np.unique(values, return_inverse=True)
    whole -= (lowest := whole.min())
    is_there = np.bincount(whole) > 0
    return (np.flatnonzero(is_there) + lowest).astype(np.float64), (np.cumsum(is_there) - 1)[whole]


def mid_ranks(values: Floats) -> Floats:
    """Krippendorff's ordinal distance is the interval distance between these."""
    which = coded(values)[1]
    counts = np.bincount(which)
    ranks: Floats = (np.cumsum(counts) - counts / 2)[which]
    return ranks


def distance_sums(values: Floats, groups: Codes, scale: Scale) -> Floats:
    """For each rating, the sum of its distances to all ratings in its group."""
    level = scale.level
    if level in ("interval", "ordinal"):
        return _squared(mid_ranks(values) if level == "ordinal" else values, groups)
    distinct, code = coded(values)
    if level in ("nominal", "linear") and _fits_a_table(groups, distinct):
        apart = np.abs(distinct[:, None] - distinct)
        return _by_table(groups, code, apart if level == "linear" else apart > 0)
    # A cell is one value within one group. Cells come sorted by group, then value.
    cells, cell_of, count = np.unique(groups * len(distinct) + code, return_inverse=True, return_counts=True)
    group, value, weight = cells // len(distinct), distinct[cells % len(distinct)], count.astype(np.float64)
    if level == "nominal":
        per_cell = sums(group, weight)[group] - weight
    elif level == "linear":
        per_cell = _absolute(value, group, weight)
    else:
        per_cell = _pair_by_pair(value, group, weight, _ratio if level == "ratio" else _between_sets(scale))
    per_rating: Floats = per_cell[cell_of]
    return per_rating


def neighbours(values: Floats, groups: Codes, reach: float) -> Floats:
    """For each rating, how many other ratings in its group are at most `reach` away."""
    distinct, code = coded(values)
    reach += 1e-9  # In floating point, 2.2 - 1.2 is just above 1.
    if _fits_a_table(groups, distinct):
        return _by_table(groups, code, np.abs(distinct[:, None] - distinct) <= reach) - 1
    low, high = np.searchsorted(distinct, distinct - reach), np.searchsorted(distinct, distinct + reach, "right")
    base = groups * len(distinct)
    keys = np.sort(base + code)
    return np.searchsorted(keys, base + high[code]) - np.searchsorted(keys, base + low[code]) - 1.0


def _fits_a_table(groups: Codes, distinct: Floats) -> bool:
    return len(distinct) <= 32 and (int(groups.max()) + 1) * len(distinct) <= 4 * len(groups)


def _by_table(groups: Codes, code: Codes, between: np.ndarray) -> Floats:
    """From each group's count of each value."""
    cell, size = groups * len(between) + code, len(between)
    counts = np.bincount(cell, minlength=(groups.max() + 1) * size).reshape(-1, size)
    found: Floats = (counts.astype(np.float64) @ between.astype(np.float64)).ravel()[cell]
    return found


def _squared(values: Floats, groups: Codes) -> Floats:
    """Σⱼ (x - xⱼ)² = m (x - mean)² + Σⱼ (xⱼ - mean)², which stays exact for values far from zero."""
    size, shifted = np.bincount(groups), values - values[0]
    squares = (shifted - (sums(groups, shifted) / np.maximum(size, 1))[groups]) ** 2
    total: Floats = size[groups] * squares + sums(groups, squares)[groups]
    return total


def _absolute(value: Floats, group: Codes, weight: Floats) -> Floats:
    """Σⱼ |x - xⱼ|, from running sums over the sorted cells."""
    first = np.searchsorted(group, group)
    value = value - value[first]

    def above_minus_below(amount: Floats) -> Floats:
        before = np.cumsum(amount) - amount
        return sums(group, amount)[group] - amount - 2 * (before - before[first])

    return above_minus_below(weight * value) - value * above_minus_below(weight)


def _pair_by_pair(value: Floats, group: Codes, weight: Floats, between: Distance) -> Floats:
    """For distances with no closed form. Time grows with the square of the distinct values."""
    total = np.zeros(len(value))
    left = np.arange(len(value))
    for step in range(1, len(value)):
        left = left[left + step < len(value)]
        left = left[group[left] == group[left + step]]
        if not len(left):
            break
        right = left + step
        distance = between(value[left], value[right])
        total[left] += distance * weight[right]
        total[right] += distance * weight[left]
    return total


def _ratio(a: Floats, b: Floats) -> Floats:
    return ((a - b) / (a + b)) ** 2


def _between_sets(scale: Scale) -> Distance:
    """Jaccard: 1 - shared / all choices. MASI (Passonneau 2006) scales the share by 2/3 for a subset, else 1/3."""
    sets = [json.loads(word) for word in scale.words]
    choices = sorted({choice for chosen in sets for choice in chosen})
    has = np.array([[choice in chosen for choice in choices] for chosen in sets], dtype=bool)

    def between(a: Floats, b: Floats) -> Floats:
        first, second = has[a.astype(np.intp)], has[b.astype(np.intp)]
        shared = (first & second).sum(axis=1)
        is_subset = shared == np.minimum(first.sum(axis=1), second.sum(axis=1))
        factor = np.where(is_subset, 2 / 3, 1 / 3) if scale.level == "masi" else 1
        distance: Floats = 1 - factor * shared / (first | second).sum(axis=1)
        return distance

    return between
