"""The mean that people would give, from a model's answers on all items and theirs on a sample.

It is prediction-powered inference with power tuning (Angelopoulos, Duchi and Zrnic 2023), for unequal chances too.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from empdata.reports.estimate import Estimate
from empdata.reports.inference.cluster_variance import Effect, build_rater_effect, build_story_effect, compute_variance
from empdata.reports.inference.significance import tested
from empdata.schemas.ratings import Codes, Floats, Mask

FEWEST_AUDITED = 5
_NORMAL_QUANTILE = 1.959964


class SingleRatings(NamedTuple):
    """The ratings behind people's means, by two or more raters. `item` is an index into the items."""

    item: Codes
    rater: Codes
    value: Floats


class Memberships(NamedTuple):
    """An entry for each story of each item. `item` is an index into the items."""

    item: Codes
    story: Codes


@dataclass(frozen=True, eq=False)
class Mean:
    """A mean, or a difference of two, with the effects that its error consists of."""

    value: float
    clusters: list[Effect]
    raters: list[Effect]
    stories: list[Effect]
    # The ends of the scale. A difference has none.
    bounds: tuple[float, float] = (-np.inf, np.inf)
    # How far below and above `value` the mean can lie through answers that are too rare to be in the audit.
    min_margins: tuple[float, float] = (0, 0)
    # The effective number of audited items.
    sample_size: float = 0
    # For a difference: the variance that the two means lack for their `min_margins`.
    added_variance: float = 0

    @property
    def variance(self) -> float:
        """For these raters."""
        return compute_variance(self.clusters, [self.stories])[0]

    @property
    def estimate(self) -> Estimate:
        variance, degrees_of_freedom = compute_variance(self.clusters, [self.raters, self.stories])
        variance += self.added_variance
        if variance < 1e-24 and not any(self.min_margins):
            return Estimate(self.value, note="no interval: the audited items don't vary")
        estimate = tested(self.value, max(variance, 1e-24) ** 0.5, degrees_of_freedom)
        return self._adjust_for_bounds(estimate) if any(self.min_margins) else estimate

    def minus(self, other: Mean) -> Mean:
        return Mean(
            self.value - other.value,
            [*self.clusters, *map(Effect.negate, other.clusters)],
            [*self.raters, *map(Effect.negate, other.raters)],
            [*self.stories, *map(Effect.negate, other.stories)],
            added_variance=self._compute_variance_shortfall() + other._compute_variance_shortfall(),
        )

    def _compute_variance_shortfall(self) -> float:
        """A mean counts with at least the variance of about two unexpected answers, even if the audit had none."""
        return max((max(self.min_margins) / _NORMAL_QUANTILE) ** 2 / 2 - self.variance, 0)

    def _adjust_for_bounds(self, estimate: Estimate) -> Estimate:
        """Return a score interval, like Wilson's: the variance at a mean p is taken to grow as p (1 - p), linearly."""
        assert estimate.interval is not None
        (low, high), margin = self.bounds, estimate.interval[1] - self.value
        edge = min(1 / self.sample_size, 0.5)
        share = float(np.clip((self.value - low) / (high - low), edge, 1 - edge))
        shift = margin**2 / (high - low) * (0.5 - share) / (share * (1 - share))
        below, above = np.maximum(np.hypot(margin, shift) + np.array([-shift, shift]), self.min_margins).tolist()
        return replace(estimate, interval=(self.value - below, self.value + above)).between(low, high)


def powered_mean(
    people: Floats,
    model: Floats,
    chance: Floats,
    cluster: Codes,
    ratings: SingleRatings | None = None,
    stories: Memberships | None = None,
    bounds: tuple[float, float] = (-np.inf, np.inf),
) -> Mean:
    """slope * (the model's mean) + the weighted mean of (people - slope * model) on the sample.

    `people` is NaN outside the sample. With a model that never varies, this is the people's own mean. With `ratings`,
    the interval covers new raters.
    """
    is_audited = ~np.isnan(people)
    rated, guessed, weight = people[is_audited], model[is_audited], 1 / chance[is_audited]
    weight *= len(people) / weight.sum()
    slope = _slope(rated, guessed, weight, model)
    correction = float(np.average(rated - slope * guessed, weights=weight))
    value = slope * float(model.mean()) + correction
    item_weight = np.zeros(len(people))
    item_weight[is_audited] = weight / len(people)
    # Unequal weights, and items that belong together, make a sample count for fewer.
    shares = np.bincount(cluster, item_weight**2)
    size = shares.sum() ** 2 / (shares**2).sum()
    # The slope is fitted to items, so it costs an item's degree of freedom and not a cluster's.
    slope_share = (slope > 0) * (item_weight**4).sum() / shares.sum() ** 2
    free_share = max(1 - 1 / size - slope_share, 1 / size)
    residual = np.nan_to_num(people - slope * model - correction)
    contribution = (slope * (model - model.mean()) / len(people) + item_weight * residual) / free_share**0.5
    variance = (np.bincount(cluster, contribution) ** 2).sum() + 1e-24
    mean = Mean(
        value, [Effect(contribution, cluster, cluster, variance * item_weight**2 / shares.sum(), free_share)], [], []
    )
    if ratings is not None:
        item = ratings.item
        rating_weight = item_weight[item] / np.bincount(item)[item]
        residual = (ratings.value - slope * model[item] - correction) / free_share**0.5
        mean.raters.append(build_rater_effect(rating_weight * residual, cluster[item], ratings.rater, rating_weight))
    if stories is not None:
        item = stories.item
        mean.stories.append(build_story_effect(contribution[item], cluster[item], stories.story, item_weight[item]))
    if not np.isfinite(bounds).all():
        return mean
    sample_size = float(1 / shares.sum())
    # Wilson's upper bound for the share of an answer that never occurred. Where the answers vary, their spread shows
    # the larger deviations, and only a deviation of one scale point is allowed for.
    unseen_share = _NORMAL_QUANTILE**2 / (sample_size + _NORMAL_QUANTILE**2)
    distances = np.clip([value - bounds[0], bounds[1] - value], 0, 1 if np.ptp(rated) else None)
    below, above = (unseen_share * distances).tolist()
    return replace(mean, bounds=bounds, min_margins=(below, above), sample_size=sample_size)


def _slope(rated: Floats, guessed: Floats, weight: Floats, model: Floats) -> float:
    """The one that leaves the least variance. The paper's λ is this times the share of items outside the sample."""
    outside = 1 - len(rated) / len(model)
    if not outside or not np.ptp(model):
        return 0.0
    # How much an item's error counts: not at all, if it was sure to be drawn.
    counts = np.maximum(weight * (weight - 1), 0)
    centred = [one - np.average(one, weights=weight) for one in (rated, guessed)]
    return float(np.clip(np.average(centred[0] * centred[1], weights=counts) / model.var(ddof=1), 0, 1 / outside))


def chances(doubt: Floats, budget: int, is_free: Mask) -> Floats:
    """By the root of the error to expect. The chances of the free items sum to `budget`.

    The model's doubt is taken to be a third of that error, and no chance is over twice another, so that a doubt that
    says nothing costs little.
    """
    size = np.sqrt(1 + doubt / (2 * doubt.mean() or 1)).clip(max=2)
    is_sure = np.zeros(len(size), bool)
    while (is_free & ~is_sure).any():
        found = size * (budget - (is_free & is_sure).sum()) / size[is_free & ~is_sure].sum()
        if (is_sure | (found < 1 - 1e-9)).all():
            return np.where(is_sure, 1, found)
        is_sure |= found >= 1 - 1e-9
    return np.ones(len(size))


def draw(chance: Floats, seed: int) -> Mask:
    """Systematic sampling in a random order, which keeps both each item's chance and the sample's size exact."""
    rng = np.random.default_rng(seed)
    order, is_drawn = rng.permutation(len(chance)), np.zeros(len(chance), bool)
    ends = np.cumsum(chance[order])
    is_drawn[order[np.searchsorted(ends[:-1], rng.random() + np.arange(round(ends[-1])), side="right")]] = True
    return is_drawn
