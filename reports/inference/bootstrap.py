"""The one bootstrap: SciPy's, with percentile intervals."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import stats

Array = NDArray[Any]


def resampled(statistic: Callable[..., Any], samples: Sequence[Array], resamples: int, seed: int) -> Array:
    """The statistic on each resample, along the last axis. One that has an `axis` parameter gets many at once."""
    # SciPy warns where a resample's figure is undefined, which `interval` allows for.
    with warnings.catch_warnings(action="ignore"):
        found = stats.bootstrap(samples, statistic, n_resamples=resamples, batch=100, method="percentile", rng=seed)
    return np.asarray(found.bootstrap_distribution)


def resampled_by_story(
    statistic: Callable[..., Any], sides: Sequence[Sequence[str]], resamples: int, seed: int
) -> Array:
    """For several figures of the pairs at given positions, where `sides` names each pair's two stories.

    Stories are drawn, and each brings all its pairs. A pair can come through either story, so four times the variance
    of those draws holds each covariance of pairs that share a story once, and each pair's own variance twice. Less the
    variance from drawing pairs, that is the dyadic-robust variance. The draws of pairs are widened to it, and
    never narrowed.
    """
    size, number = len(sides[0]), {story: at for at, story in enumerate(sorted({*sides[0], *sides[1]}))}
    stories = np.sort([[number[story] for story in side] for side in sides], axis=0)
    distinct, pair = np.unique(stories, axis=1, return_inverse=True)
    by_pair, uses = _by_group(statistic, pair.reshape(1, size), resamples, seed), np.bincount(distinct.ravel())
    if uses.max() == 1:
        return by_pair
    with warnings.catch_warnings(action="ignore"):
        ratio = 4 * np.nanvar(_by_group(statistic, stories, resamples, seed), axis=1) / np.nanvar(by_pair, axis=1) - 1
    # Satterthwaite's degrees of freedom: a variance that rests on a few much-used stories is itself uncertain.
    freedom = np.sum(uses**2.0) ** 2 / np.sum(uses**4.0)
    for_few = stats.t.ppf(0.975, freedom) / stats.norm.ppf(0.975)
    widening = np.sqrt(np.nan_to_num(ratio, nan=1, posinf=1).clip(1)) * for_few
    centre = np.array(statistic(np.arange(size)))[:, None]
    return np.asarray(centre + widening[:, None] * (by_pair - centre))


def _by_group(statistic: Callable[..., Any], groups: Array, resamples: int, seed: int) -> Array:
    """A row counts once for each draw of each group in its column of `groups`."""
    count, rows = groups.max() + 1, np.arange(groups.shape[1])
    if count < 2:
        return np.full((len(statistic(rows)), 1), np.nan)

    def of_groups(drawn: Array) -> Any:
        return statistic(rows.repeat(np.bincount(drawn, minlength=count)[groups].sum(0)))

    return resampled(of_groups, [np.arange(count)], resamples, seed)


def interval(drawn: Array) -> tuple[float, float] | None:
    """The middle 95%, if the figure is defined in most resamples."""
    defined = drawn[np.isfinite(drawn)]
    if len(defined) <= len(drawn) / 2:
        return None
    low, high = np.quantile(defined, [0.025, 0.975]).tolist()
    return low, high
