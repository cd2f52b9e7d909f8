"""`compare`: each group's mean, and its difference from a baseline."""

from collections.abc import Mapping

import pandas as pd

from empdata.pipelines.conclusions.preferences import compare_preferences
from empdata.pipelines.conclusions.scoring import Scored, baseline_among, in_order
from empdata.pipelines.conclusions.verdicts import Difference, with_differences
from empdata.reports.estimate import columns_of
from empdata.reports.inference.groups import Group, compare_groups
from empdata.reports.render.tables import figure
from empdata.schemas.design import MIN_SAMPLED_RATERS, StudyDesign
from empdata.schemas.errors import listing, quoted
from empdata.schemas.outcome import Outcome, Row
from empdata.schemas.ratings import NO_RATERS
from empdata.schemas.scores import Scores

FEW_RATERS = 5


def compare(scored: Scored, baseline: str | None) -> Outcome:
    notes = list(scored.notes)
    base, rows, differences = baseline_among(scored, baseline, notes), list[Row](), []
    effects, scopes = set[str](), dict[str, None]()
    for scores in scored.questions:
        if scores.comparisons is None or scores.why_not:
            groups = compare_groups(scores, base)
        else:
            groups = compare_preferences(scores, scores.comparisons, base)
        groups = {name: one for name, one in groups.items() if name not in scored.hidden_groups}
        sizes = _sizes(scores)
        for name in in_order(groups, base):
            one = groups[name]
            rows.append(
                {"question": scores.question, "group": name, "measure": scores.measure, **sizes[name]}
                | columns_of({"mean": one.mean, "adjusted_mean": one.adjusted})
                | {"note": one.mean.note}
            )
            differences.append(Difference(name, base, scores.measure, one.difference, scores.design))
        effects.update(*(one.effects for one in groups.values()))
        notes += [*_own_raters(scores, groups, base), *_uneven(scores, groups, base)]
        if not scores.design.covers_new_raters and any(one.mean.interval for one in groups.values()):
            scopes[scores.design.describe_rater_scope()] = None
            notes.append(f"{scores.question}: {_describe_fixed_raters(scores.design)}")
    named = [name.replace("within", "shared context").replace(":", " by ") for name in sorted(effects)]
    summary = {"effects": named, "rater_scope": " ".join(scopes)}
    return Outcome(summary, notes + ([] if scopes else _few_raters(rows)), with_differences(rows, differences))


def _describe_fixed_raters(design: StudyDesign) -> str:
    reason = f"there are fewer than {MIN_SAMPLED_RATERS} raters" if design.rater_count else NO_RATERS
    return (
        f"the intervals don't cover new raters, since {'--fixed-raters is given' if design.fixed_raters else reason}."
    )


def _sizes(scores: Scores) -> dict[str, Row]:
    by_group = scores.rows.groupby("group", observed=True)
    ratings = by_group["answer"].nunique() if scores.is_compared else by_group.size()
    items, raters = by_group["item"].nunique(), by_group["rater"].nunique()
    return {
        str(name): {"items": int(items[name]), "raters": int(raters[name]) if scores.has_raters else None}
        | {"ratings": int(ratings[name])}
        for name in ratings.index
    }


def _own_raters(scores: Scores, groups: Mapping[str, Group], base: str) -> list[str]:
    """Only for groups of items: groups of raters can't share them."""
    rows = scores.rows
    of_base = rows[rows["group"] == base]
    shares = pd.DataFrame({key: rows[key].isin(of_base[key].unique()) for key in ("item", "rater")})
    is_apart = ~shares.groupby(rows["group"], observed=True).any().any(axis=1)
    apart = [name for name, one in groups.items() if one.difference and one.difference.interval and is_apart[name]]
    if not apart or not scores.design.covers_new_raters or scores.is_compared:
        return []
    share = max(groups[name].from_raters for name in apart)
    return [
        f"{scores.question}: no rater of {listing([quoted(name) for name in apart])} also rated {quoted(base)}, so a "
        f"harsh or lenient rater looks like a difference. Had the same raters rated both, the interval could be up to "
        f"{1 - (1 - share) ** 0.5:.0%} narrower. And it holds only if raters came to their groups by chance."
    ]


def _uneven(scores: Scores, groups: Mapping[str, Group], base: str) -> list[str]:
    """Says why a difference is not that of the two means, where a reader would wonder."""
    if scores.is_compared:
        return [
            f"{scores.question}: a mean is the group's share of wins against the groups that it met, with a tie as "
            "half. Differences are of adjusted means: the shares if all had met equally often, by Bradley-Terry."
        ]
    fitted = {name: one for name, one in groups.items() if one.adjusted.interval}
    shift = {name: (one.adjusted.value or 0) - (one.mean.value or 0) for name, one in fitted.items()}
    errors = {name: one.difference.standard_error for name, one in fitted.items() if one.difference}
    if not any(error and abs(shift[name] - shift[base]) > error / 2 for name, error in errors.items()):
        return []
    means = [f"{figure(one.adjusted.value, 2)} for {quoted(name)}" for name, one in fitted.items()]
    return [
        f"{scores.question}: the groups didn't get the same mix of raters and items. The differences allow for that, "
        f"and are those of the adjusted means: {listing(means)}."
    ]


def _few_raters(rows: list[Row]) -> list[str]:
    few = min((row["raters"] for row in rows if row["mean_ci"]), default=FEW_RATERS)
    note = f"With only {few} raters in a group, how much raters differ is a rough guess, and so are the intervals."
    return [note] if few < FEW_RATERS else []
