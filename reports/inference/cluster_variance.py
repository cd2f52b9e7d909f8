"""The cluster-robust variance of a sum of means, with further effects that cross the clusters: raters and stories.

It is multiway clustering (Cameron, Gelbach and Miller 2011), with each crossed effect's excess variance cut at zero.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from empdata.schemas.ratings import Codes, Floats, sums


@dataclass(frozen=True, eq=False)
class Effect:
    """One mean's error, split into observations. Codes must be numbered alike in all means of a sum."""

    contribution: Floats
    cluster: Codes
    # The rater, story or cluster that each observation belongs to.
    level: Codes
    # Proportional to the variance that each observation adds to its level, for the degrees of freedom.
    expected_variance: Floats
    # The degrees of freedom, as a share of the effective number of levels.
    free_share: float
    # Each observation's weight in the mean, where every observation has one level and the weights sum to 1.
    weight: Floats | None = None

    def negate(self) -> Self:
        return replace(self, contribution=-self.contribution)


def build_rater_effect(contribution: Floats, cluster: Codes, rater: Codes, weight: Floats) -> Effect:
    """Return the effect of two or more raters, scaled up by what centring the residuals takes from its variance."""
    share, count = sums(rater, weight), np.bincount(rater)
    centred = share**2 * (1 - 2 * share + share @ share)
    scale = share @ share / centred.sum()
    free_share = float(1 - centred @ centred / centred.sum() ** 2)
    return Effect(contribution * scale**0.5, cluster, rater, scale * centred[rater] / count[rater], free_share, weight)


def build_story_effect(contribution: Floats, cluster: Codes, story: Codes, weight: Floats) -> Effect:
    """Return the effect of shared stories. An item is an observation for each of its stories, at its full `weight`."""
    share = sums(story, weight)
    # A story that is in most items can't be told from the mean.
    free_share = max(1 - float(share @ share), 0.5)
    return Effect(contribution / free_share**0.5, cluster, story, weight * share[story], free_share)


def compute_variance(clusters: Sequence[Effect], crossed: Sequence[Sequence[Effect]]) -> tuple[float, float]:
    """Return the variance and its degrees of freedom. Each sequence of effects has one for each mean.

    The noise of single observations is in the clusters' variance already, so a crossed effect adds only its excess
    over that noise, and costs no degrees of freedom without one. Satterthwaite's formula is too liberal for three or
    four raters, so an excess counts by its share of the variance, after Cochran and Cox, and for more under noise.
    """
    cluster_variance, cluster_degrees = _sum_squared_totals(clusters), _count_degrees_of_freedom(clusters)
    terms = [
        (excess, noise, _count_degrees_of_freedom(effects))
        for effects in filter(None, crossed)
        if (excess := _sum_squared_totals(effects) - (noise := _compute_noise(effects))) > 1e-24
    ]
    if not terms:
        return cluster_variance, cluster_degrees
    variance = cluster_variance + sum(excess for excess, _, _ in terms)
    inverse_degrees = (cluster_variance / variance) ** 2 / cluster_degrees + sum(
        min(excess * (variance + 2 * noise) / variance**2, 1) / degrees for excess, noise, degrees in terms
    )
    return variance, float(np.clip(1 / inverse_degrees, 1, cluster_degrees))


def _sum_squared_totals(effects: Sequence[Effect]) -> float:
    totals = sums(np.concatenate([one.level for one in effects]), np.concatenate([one.contribution for one in effects]))
    return float(totals @ totals)


def _count_degrees_of_freedom(effects: Sequence[Effect]) -> float:
    """Return n - 1 for means that share n equal levels, and Welch's number for means that share none."""
    level = np.concatenate([one.level for one in effects])
    scaled = sums(level, np.concatenate([one.expected_variance / one.free_share**0.5 for one in effects]))
    total = sum(one.expected_variance.sum() for one in effects)
    return max(float(total**2 / (scaled @ scaled)), 1) if total else 1


def _compute_noise(effects: Sequence[Effect]) -> float:
    """Return what `_sum_squared_totals` is expected to be if the levels have no effect.

    That is the sum of squares of the table of clusters by levels, after each cluster's total is spread over the levels
    by their weights and subtracted. The table is sparse and the correction has low rank, so neither is built.
    """
    cluster, level, contribution = (
        np.concatenate([getattr(one, name) for one in effects]) for name in ("cluster", "level", "contribution")
    )
    cells = sums(np.unique(cluster * (level.max() + 1) + level, return_inverse=True)[1], contribution)
    noise = cells @ cells
    if weighted := [one for one in effects if one.weight is not None]:
        totals = np.array([np.bincount(one.cluster, one.contribution, cluster.max() + 1) for one in weighted])
        shares = np.array([np.bincount(one.level, one.weight, level.max() + 1) for one in weighted])
        noise += ((totals @ totals.T) * (shares @ shares.T)).sum()
        noise -= 2 * (totals[:, cluster] * shares[:, level] * contribution).sum()
    return max(float(noise), 0)
