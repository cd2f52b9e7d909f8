"""The means of groups and their differences, with items and raters as two crossed samples."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from empdata.reports.estimate import Estimate
from empdata.reports.inference.mixed import RESIDUAL, Fit, fit
from empdata.schemas.errors import quoted
from empdata.schemas.ratings import Codes
from empdata.schemas.scores import ALL, Scores

# The columns that comparisons add to the units of the design. Each unit is an effect, and interacts with the group.
_COMPARISON_UNITS = ("answer", "candidate", "opponent")
# With fewer levels in a group, as of raters, a separate variance of an interaction would cost too much power.
_MIN_INTERACTION_LEVELS = 30
ONE_GROUP = "there is only one group"


@dataclass(frozen=True)
class Group:
    mean: Estimate
    # The model's mean, which allows for who happened to rate what.
    adjusted: Estimate
    # None for the baseline.
    difference: Estimate | None
    # The share of the difference's variance that comes from harsh and lenient raters.
    from_raters: float = 0
    # The random effects of the model behind these figures.
    effects: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class GroupModel:
    fit: Fit
    # The groups in it, and each of its ratings' place among them.
    names: list[str]
    group: Codes


def compare_groups(scores: Scores, baseline: str, *, equal_variances: bool = False) -> dict[str, Group]:
    """Return each group's figures. `equal_variances` gives the model of lme4, for tests and benchmarks."""
    model, reasons = fit_groups(scores, equal_variances=equal_variances)
    fixed_effects = () if scores.design.covers_new_raters else ("rater", "rater:group")
    means = {str(name): mean for name, mean in scores.rows.groupby("group", observed=True)["value"].mean().items()}
    found = {}
    for name, mean in means.items():
        why = reasons.get(name) or reasons.get(baseline) or (None if baseline in means else unrated(baseline))
        difference = None if name == baseline and len(means) > 1 else Estimate.undefined(why or ONE_GROUP)
        if model is None or name in reasons:
            plain = Estimate.undefined(reasons[name]) if scores.why_not else Estimate(mean, note=reasons[name])
            found[name] = Group(plain, Estimate.undefined(reasons[name]), difference)
            continue
        own = np.array(model.names) == name
        is_own = own[model.group]
        weights = [is_own / is_own.sum(), model.fit.best_weights(own * 1.0)]
        plain, adjusted = (model.fit.estimate(one, fixed_effects).between(*scores.ends) for one in weights)
        found[name] = Group(replace(plain, value=mean), adjusted, difference, effects=tuple(model.fit.names[:-1]))
        if name != baseline and not why:
            contrast = model.fit.best_weights(own * 1.0 - (np.array(model.names) == baseline))
            parts = model.fit.parts(contrast)
            found[name] = replace(
                found[name],
                difference=model.fit.estimate(contrast, fixed_effects),
                from_raters=parts.get("rater", 0) / sum(parts.values()),
            )
    return found


def fit_groups(scores: Scores, *, equal_variances: bool = False) -> tuple[GroupModel | None, dict[str, str]]:
    """The model of the groups that can be in one, and why each of the others can't."""
    rows = scores.rows
    if scores.why_not:
        return None, dict.fromkeys(rows["group"].unique(), scores.why_not)
    names, reasons = list(rows["group"].unique()), _find_unsampled_groups(scores)
    rows = rows[~rows["group"].isin(reasons)] if reasons else rows
    if (rows.groupby("group", observed=True)["value"].nunique() < 2).all():
        within = "" if rows["value"].nunique() == 1 else " within each group"
        return None, dict.fromkeys(names, f"every answer{within} is the same") | reasons
    group, fitted_names = pd.factorize(rows["group"], sort=True)
    design, group_count = (replace(scores, rows=rows) if reasons else scores).design, len(fitted_names)
    units = {"item": design.item, "rater": design.rater, "within": design.context, "story": design.stories}
    units |= {key: rows[key].to_numpy() for key in _COMPARISON_UNITS if key in rows}
    effects = {key: _renumber_levels(codes) for key, codes in units.items() if codes is not None}
    effects |= {f"{key}:group": _renumber_levels((codes.T * group_count + group).T) for key, codes in effects.items()}
    separate_effects = [RESIDUAL, "item:group", *units]
    separate_effects += [key for key, codes in effects.items() if codes.max() >= _MIN_INTERACTION_LEVELS * group_count]
    fitted = fit(rows["value"].to_numpy(), group, effects, () if equal_variances else separate_effects)
    return GroupModel(fitted, list(fitted_names), group), reasons


def _find_unsampled_groups(scores: Scores) -> dict[str, str]:
    """Return the reason for each group whose mean can't be told from that of its one item or rater."""
    rows, reasons = scores.rows, {}
    units = ["item"]
    if scores.has_raters and not scores.fixed_raters:
        # Two raters are taken as fixed, but must not pass for two groups.
        design = scores.design
        if design.covers_new_raters or design.rater_count == len(rows[["rater", "group"]].drop_duplicates()) == 2:
            units.append("rater")
    for unit in units:
        sizes = rows.groupby("group", observed=True)[unit].nunique()
        for name in sizes.index[sizes < 2]:
            subject = "there is" if len(sizes) == 1 or rows[unit].nunique() == 1 else f"{quoted(name)} has"
            reasons[name] = f"{subject} only one {unit}, which can't show how much {unit}s differ"
    return reasons


def _renumber_levels(codes: Codes) -> Codes:
    return pd.factorize(codes.ravel(), sort=True)[0].reshape(codes.shape)


def head_to_head(scores: Scores, name: str, baseline: str) -> Scores:
    """A group's comparisons with the baseline: 1 for a win and -1 for a loss."""
    rows = scores.rows[(scores.rows["group"] == name) & (scores.rows["against"] == baseline)]
    return isolate_group(replace(scores, rows=rows.assign(value=2 * rows["value"] - 1), ends=(-1, 1)))


def isolate_group(scores: Scores) -> Scores:
    """Return `scores` as the plain ratings of one group."""
    return replace(scores, rows=scores.rows.assign(group=ALL), measure="mean")


def unrated(baseline: str) -> str:
    return f"{quoted(baseline)} has no answers to this question"
