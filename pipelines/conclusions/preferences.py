"""`compare` on comparisons: adjusted shares of wins and their differences come from the model of `rank`."""

from dataclasses import replace

from scipy.special import stdtridf

from empdata.reports.estimate import Estimate
from empdata.reports.inference.groups import Group, compare_groups, isolate_group, unrated
from empdata.reports.inference.significance import LEVEL, tested
from empdata.reports.ranking.win_shares import Contrasts, WinShares
from empdata.schemas.comparisons import Comparisons
from empdata.schemas.errors import quoted
from empdata.schemas.scores import ALL, Scores

_SHARE_TOLERANCE = 1e-4


def compare_preferences(scores: Scores, comparisons: Comparisons, baseline: str) -> dict[str, Group]:
    """Return each group's figures. `comparisons` are those behind `scores`, with the groups as their candidates."""
    model = WinShares(replace(comparisons, design=replace(comparisons.design, fixed_raters=scores.fixed_raters)))
    names, groups = list(comparisons.names), {}
    baseline_index = names.index(baseline) if baseline in set(scores.rows["group"].unique()) else None
    differences = model.compute_differences(baseline_index or 0)
    for name in scores.rows["group"].unique():
        index, difference = names.index(name), None
        if baseline_index is None:
            difference = Estimate.undefined(unrated(baseline))
        elif model.component[index] != model.component[baseline_index]:
            difference = Estimate.undefined(f"no chain of comparisons links {quoted(name)} and {quoted(baseline)}")
        elif name != baseline:
            difference = _build_estimate(differences, index).between(-1, 1)
        adjusted = _build_estimate(model.shares, index).between(0, 1)
        own_scores = scores.where(scores.rows["group"] == name)
        groups[name] = Group(_estimate_observed_share(own_scores, adjusted), adjusted, difference)
    return groups


def _estimate_observed_share(scores: Scores, adjusted: Estimate) -> Estimate:
    """Return one group's share of wins. In a balanced design it is the `adjusted` share, and has that interval."""
    share = float(scores.rows["value"].mean())
    if adjusted.value is not None and abs(adjusted.value - share) < _SHARE_TOLERANCE:
        return replace(adjusted, value=share)
    return compare_groups(isolate_group(scores), ALL)[ALL].mean


def _build_estimate(contrasts: Contrasts, index: int) -> Estimate:
    value, variance, critical_value = (float(values[index]) for values in contrasts)
    if not variance > 0 or not critical_value > 0:
        return Estimate(value, note="a group has only one item or context, which can't show how much they differ")
    return tested(value, variance**0.5, float(stdtridf(1 - LEVEL / 2, max(critical_value, 1.96))))
