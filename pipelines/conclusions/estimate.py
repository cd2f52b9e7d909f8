"""`estimate`: the mean that people would give, from a model's ratings of everything and theirs of a sample."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from empdata.corpora.formats.spelling import spelling_key
from empdata.corpora.ratings.ids import loose_key
from empdata.pipelines.conclusions.model_raters import Models, drop_mixing_notes, select_unanswered
from empdata.pipelines.conclusions.scoring import Grouping, baseline_among, in_order, of_ratings
from empdata.pipelines.conclusions.verdicts import Difference, with_differences
from empdata.reports.estimate import Estimate, columns_of
from empdata.reports.inference.groups import ONE_GROUP, unrated
from empdata.reports.inference.prediction_powered import (
    FEWEST_AUDITED,
    Mean,
    Memberships,
    SingleRatings,
    powered_mean,
)
from empdata.schemas.design import MIN_SAMPLED_RATERS, StudyDesign
from empdata.schemas.errors import InputError, counted, listing, quoted
from empdata.schemas.outcome import Outcome, Row
from empdata.schemas.ratings import Codes, Ratings
from empdata.schemas.records import Chance
from empdata.schemas.scores import ALL, Scores

# How far, in standard errors, the model's mean on a random sample lies from its mean on all in one study of a thousand.
_UNLIKELY = 3.29
_FEW_AUDITED = 30
# The probabilities of an audit's items sum to the number drawn, or nearly so after a second draw.
_MIN_PROBABILITY_SUM = 0.9


def estimate(
    ratings: Ratings,
    models: Models,
    baseline: str | None,
    audit: Mapping[str, Chance],
    grouping: Grouping | None = None,
) -> Outcome:
    notes = drop_mixing_notes(ratings.notes)
    scored = of_ratings(replace(_unbiased(ratings.counted, models, audit, notes), notes=notes), grouping, models.every)
    scored, notes = scored.drop_hidden_groups(), scored.notes
    base, rows, differences = baseline_among(scored, baseline, notes), list[Row](), []
    # For each row, the sentence that says whose result it is, if it doesn't hold for new raters.
    scopes: list[str] = []
    for scores in scored.questions:
        unanswered = select_unanswered(ratings, models, scores.question, scores.rows["item"].unique())
        items, item_index = _items(scores, models, audit, unanswered, notes)
        own = {str(name): some for name, some in items.groupby("group", observed=True)}
        reasons = {name: _why_not(scores, some, name if len(own) > 1 else None) for name, some in own.items()}
        usable = {name: some for name, some in own.items() if not reasons[name]}
        means, scope_by_group = _estimate_groups(scores, models, usable, item_index, notes)
        measure = f"mean {scores.measure}" if scores.is_compared else scores.measure
        for name in in_order(own, base):
            figures = _figures(scores, own[name], means.get(name), reasons[name])
            rows.append({"question": scores.question, "group": name} | figures)
            why = reasons[name] or reasons.get(base) or (None if base in own else unrated(base))
            if name == base:
                found = None if len(own) > 1 else Estimate.undefined(why or ONE_GROUP)
            else:
                found = Estimate.undefined(why) if why else means[name][0].minus(means[base][0]).estimate
            differences.append(Difference(name, base, measure, found))
            scopes.append(scope_by_group.get(name) or scope_by_group.get(base, "") if name in means else "")
        notes += _doubts(scores.question, usable, is_drawn=bool(audit))
    table = [
        row | {"verdict": f"{row['verdict']} {scope}".strip()}
        for row, scope in zip(with_differences(rows, differences), scopes, strict=True)
    ]
    summary = {"models": sorted(models.chosen), "is_drawn": bool(audit)}
    return Outcome(summary | {"rater_scope": " ".join(dict.fromkeys(filter(None, scopes)))}, notes, table)


def _unbiased(ratings: Ratings, models: Models, audit: Mapping[str, Chance], notes: list[str]) -> Ratings:
    """The chosen models' ratings, and those of people that were not asked for because of what the item is like."""
    is_person, is_later = ~ratings.by_raters(models.every), ratings.has("round", "top-up")
    if not is_person.any():
        raise InputError(
            "No person has rated any of these items, so the model's bias is unknown.\n"
            "`empdata sample-audit --budget 100` draws the items that people should rate."
        )
    is_first = np.bincount(ratings.item, is_person & ~is_later, len(ratings.items)) > 0
    # Within an audit, an item's chance is known however it got its ratings.
    is_left = is_person & is_later & (is_first[ratings.item] | (not audit))
    if not (is_person & ~is_left).any():
        raise InputError(
            "People rated only top-ups, which went to the hardest items, so their mean would be biased.\n"
            "`empdata sample-audit --budget 100` draws a sample that can stand for all items."
        )
    if is_left.any():
        notes.append(f"{counted(int(is_left.sum()), 'top-up rating')} left out: they went to the hardest items.")
    if not audit:
        notes.append(
            "The items that people rated are taken as a simple random sample. If they were picked in another way, "
            "the estimate is biased; `empdata sample-audit` draws a sample whose chances are known."
        )
    if len(unknown := ratings.where(is_person & ~ratings.has("kind", *ratings.distinct("kind"))).raters):
        notes.append(f"Counted as people: {listing([quoted(name) for name in unknown])}.")
    if ratings.has("kind", "simulated").any():
        notes.append("The people's ratings are simulated, in whole or in part.")
    if len(models.chosen) > 1:
        notes.append(f"The model's answer is the mean of {listing(sorted(models.chosen))}. --model-rater picks one.")
    return ratings.where((is_person & ~is_left) | ratings.by_raters(models.chosen))


def _items(
    scores: Scores, models: Models, audit: Mapping[str, Chance], unanswered: pd.DataFrame, notes: list[str]
) -> tuple[pd.DataFrame, Codes]:
    """Return a row for each item in each group, and for each of `scores.rows` the index label of its item's row.

    The columns are the `people`'s mean, the `model`'s, the item's `chance` and its `cluster`.
    """
    rows, design, is_model = scores.rows, scores.design, scores.rows["rater"].isin(models.chosen)
    grouped = rows.assign(
        people=rows["value"].mask(is_model), cluster=design.item if design.context is None else design.context
    ).groupby(["group", "item"], observed=True)
    items, item_index = grouped.agg({"people": "mean", "cluster": "first"}).reset_index(), grouped.ngroup()
    # Each model counts once, also where its tied samples stand in for its vote.
    by_model = rows["value"][is_model].groupby([item_index[is_model], rows["rater"][is_model]], observed=True).mean()
    items = _append_unanswered(items.assign(model=by_model.groupby(level=0).mean()), unanswered).assign(chance=1.0)
    if audit:
        items = _within_audit(scores.question, items, audit, notes)
    if not scores.why_not and 0 < (unrated := int(items["model"].isna().sum())) < len(items):
        notes.append(f"{scores.question}: the model has no answer for {counted(unrated, 'item')}; its mean stands in.")
    return items, np.asarray(item_index, np.intp)


def _append_unanswered(items: pd.DataFrame, unanswered: pd.DataFrame) -> pd.DataFrame:
    """Return `items` with a row for each of `unanswered` that is in one of their groups."""
    if unanswered.empty:
        return items
    groups = {spelling_key(name): name for name in items["group"].unique()}
    names = unanswered["group"].fillna("") if "group" in unanswered else [ALL] * len(unanswered)
    added = unanswered[["item"]].assign(
        group=np.array([groups.get(spelling_key(name)) for name in names], object),
        cluster=items["cluster"].max() + 1 + np.arange(len(unanswered)),
    )
    return pd.concat([items, added.dropna()], ignore_index=True)


def _within_audit(question: str, items: pd.DataFrame, audit: Mapping[str, Chance], notes: list[str]) -> pd.DataFrame:
    table = pd.DataFrame(list(audit.values())).set_index("item")
    known = table.reindex(_match_audit_ids(items["item"].tolist(), audit)).set_axis(items.index)
    if known["chance"].isna().all():
        raise InputError(f"{question}: none of the rated items is in the audit, which has {listing(list(audit), 3)}.")
    uncertain = table[table["chance"] < 1]
    if len(uncertain) and (
        uncertain["drawn"].all() or uncertain["chance"].sum() < _MIN_PROBABILITY_SUM * uncertain["drawn"].sum() - 1
    ):
        known = _restore_undrawn(question, items, known, notes)
    if outside := int(known["chance"].isna().sum()):
        notes.append(f"{question}: {counted(outside, 'item')} left out, which the audit could not have drawn.")
    is_drawn, is_rated = known["drawn"].eq(True), items["people"].notna()
    is_sampled = is_drawn | (known["chance"] == 1)
    if extra := int((is_rated & ~is_sampled & known["chance"].notna()).sum()):
        notes.append(
            f"{question}: people's ratings of {counted(extra, 'item')} left out, since the audit didn't draw them."
        )
    drawn, done = (items["item"][rows].nunique() for rows in (is_drawn, is_drawn & is_rated))
    if done < drawn:
        notes.append(
            f"{question}: people have rated {done:,} of the audit's {counted(drawn, 'item')}. The estimate holds if "
            "the others are missing by chance, and not if raters skipped them for what they are."
        )
    chance = known["chance"].mask(is_drawn, known["chance"] * done / max(drawn, 1))
    # With none of the drawn items rated, those rated before can't stand for the rest.
    people = items["people"].where(is_sampled & (done > 0 or not drawn))
    return items.assign(people=people, chance=chance)[known["chance"].notna()]


def _match_audit_ids(ids: list[str], audit: Collection[str]) -> list[str]:
    """Return `ids` as the audit spells them: a spreadsheet may have dropped zeros, and a CSV quotes a leading `-`."""
    spellings = {loose_key(item): item for item in sorted(set(audit) - set(ids))}
    return [item if item in audit else spellings.get(loose_key(item), item) for item in ids] if spellings else ids


def _restore_undrawn(question: str, items: pd.DataFrame, known: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Return `known` with the items that are missing from an audit whose undrawn rows were deleted."""
    is_missing = known["chance"].isna()
    if len(unexplained := items["item"][is_missing & items["people"].notna()]):
        raise InputError(
            f"{question}: people rated {counted(len(unexplained), 'item')} without a `chance`, such as "
            f"{quoted(unexplained.iloc[0])}, and the audit lacks the items that were not drawn.\n"
            "Give the whole file that `empdata sample-audit --out` wrote, with --audit."
        )
    notes.append(f"{question}: the audit lacks items that were not drawn, so it is taken as drawn from all items.")
    # The probability of an item that was not drawn is never used, unless it is 1.
    return known.assign(chance=known["chance"].fillna(0))


def _why_not(scores: Scores, items: pd.DataFrame, group: str | None) -> str | None:
    where, rated = "" if group is None else f" of {quoted(group)}", items["people"].dropna()
    if scores.why_not:
        return scores.why_not
    if items["model"].isna().all():
        return f"the model has rated no item{where}"
    if len(rated) < FEWEST_AUDITED:
        return f"people have rated {counted(len(rated), 'item')}{where}, and it takes {FEWEST_AUDITED}"
    if items["cluster"][rated.index].nunique() < FEWEST_AUDITED:
        return f"the items{where} that people rated have fewer than {FEWEST_AUDITED} different values of --within"
    if np.ptp(rated) or 0 < np.ptp(scores.ends) < np.inf:
        return None
    return f"people gave every item{where} the same answer, which shows nothing of the spread"


def _estimate_groups(
    scores: Scores, models: Models, groups: Mapping[str, pd.DataFrame], item_index: Codes, notes: list[str]
) -> tuple[dict[str, tuple[Mean, Mean]], dict[str, str]]:
    """Return each group's means with the model and without, and the raters' scope where it is not new raters."""
    if not groups:
        return {}, {}
    design, value = scores.design, scores.rows["value"].to_numpy()
    assert design.rater is not None
    audited = np.concatenate([items.index[items["people"].notna()] for items in groups.values()])
    is_audited = np.isin(item_index, audited) & ~scores.rows["rater"].isin(models.chosen).to_numpy()
    audit_design = design.select_rows(is_audited)
    # A candidate in several sets ties them together, as a story does its pairs.
    members = scores.rows[["candidate", "opponent"]].to_numpy(np.intp) if scores.is_compared else design.stories
    means, scopes = {}, {}
    for name, indexes in scores.rows.groupby("group", observed=True).indices.items():
        if (items := groups.get(str(name))) is None:
            continue
        position = items.index.get_indexer(pd.Index(item_index[indexes]))
        rows, position = np.asarray(indexes)[position >= 0], position[position >= 0]
        rated = rows[is_audited[rows]]
        ratings, group_design = None, design.select_rows(rated)
        if not audit_design.covers_new_raters:
            scopes[str(name)] = audit_design.describe_rater_scope()
        elif group_design.rater_count == 1:
            scopes[str(name)] = f"For {quoted(name)}, this holds for its one rater alone."
        else:
            ratings = SingleRatings(position[is_audited[rows]], design.rater[rated], value[rated])
        stories = None if members is None else _list_memberships(position, members[rows])
        means[str(name)] = _compute_means(items, ratings, stories, scores.ends)
    if scopes:
        notes.append(f"{scores.question}: {_explain_fixed_raters(audit_design)} {next(iter(scopes.values()))}")
    return means, scopes


def _explain_fixed_raters(design: StudyDesign) -> str:
    if design.fixed_raters:
        return "--fixed-raters is given."
    return f"an interval for new raters takes {MIN_SAMPLED_RATERS} raters, and two in each group."


def _list_memberships(item: Codes, stories: Codes) -> Memberships:
    """Return the distinct pairs of an item and one of its stories. `stories` has a row for each of `item`."""
    story_count = stories.max() + 1
    return Memberships(*np.divmod(np.unique(item[:, None] * story_count + stories), story_count))


def _compute_means(
    items: pd.DataFrame, ratings: SingleRatings | None, stories: Memberships | None, bounds: tuple[float, float]
) -> tuple[Mean, Mean]:
    """With the model, and without."""
    people, model = items["people"].to_numpy(), items["model"].fillna(items["model"].mean()).to_numpy()
    design = items["chance"].to_numpy(), items["cluster"].to_numpy(np.intp), ratings, stories, bounds
    return powered_mean(people, model, *design), powered_mean(people, 0 * model, *design)


def _figures(scores: Scores, items: pd.DataFrame, means: tuple[Mean, Mean] | None, reason: str | None) -> Row:
    both = [one.estimate for one in means] if means else [Estimate.undefined(str(reason))] * 2
    model, gain = items["model"].mean(), None
    if means and both[0].interval:
        gain = means[1].variance / means[0].variance if means[0].variance > 1e-24 else 1.0
    return (
        {"measure": scores.measure, "items": len(items), "audited": int(items["people"].count())}
        | columns_of(dict(zip(("estimate", "people_only"), both, strict=True)))
        | {"model_only": None if scores.why_not or np.isnan(model) else float(model)}
        | {"gain": gain, "note": both[0].note}
    )


def _doubts(question: str, groups: Mapping[str, pd.DataFrame], *, is_drawn: bool) -> list[str]:
    notes = []
    if (fewest := min((items["people"].count() for items in groups.values()), default=_FEW_AUDITED)) < _FEW_AUDITED:
        notes.append(f"{question}: with only {fewest} audited items in a group, its interval may be too narrow.")
    for name, items in () if is_drawn else groups.items():
        model, sample = items["model"], items["model"][items["people"].notna()]
        error = model.std() * max(1 / max(sample.count(), 1) - 1 / model.count(), 0) ** 0.5
        if error and abs(sample.mean() - model.mean()) > _UNLIKELY * error:
            notes.append(
                f"{question}{f' ({name})' if len(groups) > 1 else ''}: the items that people rated don't look like a "
                f"random sample: the model's mean is {sample.mean():.2f} on them, and {model.mean():.2f} on all. "
                "Don't rely on this estimate."
            )
    return notes
