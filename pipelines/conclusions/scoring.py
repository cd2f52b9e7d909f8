"""Ratings and comparisons, from files or the store, as the `Scores` that conclusions rest on."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from empdata.corpora.formats.spelling import spelling_key
from empdata.corpora.ratings.comparisons import FileComparisons
from empdata.corpora.ratings.reading import natural
from empdata.corpora.ratings.stored_comparisons import comparisons_of
from empdata.pipelines.conclusions.small_groups import TOO_FEW_RATERS, suppress_small_groups
from empdata.pipelines.conclusions.vote_design import add_shared_units, build_file_comparisons
from empdata.schemas.comparisons import Comparisons
from empdata.schemas.errors import InputError, counted, listing, quoted, suggestion
from empdata.schemas.ratings import Ratings
from empdata.schemas.scores import ALL, Scores, answers_of

MOST_GROUPS = 200
_USUAL_BASELINES = ("baseline", "control")


@dataclass(frozen=True)
class Grouping:
    """What is known of the design beside the ratings: from the workspace, and from --fixed-raters."""

    # What each item or set shares with others, such as its post.
    within: Mapping[str, str] | None = None
    # The group of each item that sets hold.
    of_candidates: Mapping[str, str] | None = None
    # The ids of each pair's two stories.
    stories: Mapping[str, Sequence[str]] | None = None
    fixed_raters: bool = False


@dataclass(frozen=True)
class Scored:
    questions: list[Scores]
    notes: list[str]
    # Placeholder names of the groups that no output may show.
    hidden_groups: frozenset[str] = frozenset()

    @property
    def groups(self) -> list[str]:
        names = {name for one in self.questions for name in one.rows["group"].unique()}
        return sorted(names - self.hidden_groups, key=natural)

    def drop_hidden_groups(self) -> Scored:
        questions = []
        for scores in self.questions:
            rows = scores.rows[~scores.rows["group"].isin(self.hidden_groups)]
            questions.append(replace(scores, rows=rows.assign(group=rows["group"].cat.remove_unused_categories())))
        return replace(self, questions=questions) if self.hidden_groups else self


def first_pass(ratings: Ratings) -> Ratings:
    """Top-ups went to the items that raters dispute, which would then weigh too much."""
    counting, notes = ratings.counted, list(ratings.notes)
    if later := int(counting.has("round", "top-up").sum()):
        notes.append(f"These figures leave out {counted(later, 'top-up rating')}, which went to the hardest items.")
    if ratings.excluded:
        notes.append(f"Without {counted(len(ratings.excluded), 'excluded rater')}.")
    return replace(counting.first_pass, notes=notes)


def of_ratings(ratings: Ratings, grouping: Grouping | None = None, model_raters: Collection[str] = ()) -> Scored:
    """Small groups of raters are hidden. `model_raters` are no people, and don't count toward a group's size."""
    suppression = suppress_small_groups(ratings, model_raters)
    notes, hidden = ratings.notes + suppression.notes, suppression.hidden_groups
    ratings = suppression.ratings
    if hidden:
        is_shown = ~ratings.has("group", "", *hidden) & ratings.column("group").notna().to_numpy()
        shown = ratings.where(is_shown & ~ratings.by_raters(model_raters))
        if names := [rated.name for rated in shown.by_question]:
            if others := [rated.name for rated in ratings.by_question if rated.name not in names]:
                notes.append(f"Left out, since all their groups are hidden: {listing(others)}.")
            ratings = ratings.of_questions(names)
        else:
            notes.append("No group can be shown, so these figures are of all raters together.")
            ratings = replace(ratings, about=ratings.about.drop(columns=["group", "stratum"]))
    grouping = grouping or Grouping()
    questions = [
        replace(_scores(rated, grouping, notes), fixed_raters=grouping.fixed_raters) for rated in ratings.by_question
    ]
    if usable := [one for one in questions if not one.why_not]:
        for why in dict.fromkeys(one.why_not for one in questions if one.why_not):
            notes.append(
                f"Left out, since {why}: {listing([one.question for one in questions if one.why_not == why])}."
            )
    return replace(_with_plain_groups(usable or questions, notes), hidden_groups=hidden)


def of_comparisons(found: FileComparisons, *, fixed_raters: bool = False) -> Scored:
    """Without --by, the candidates are the groups, as when the columns name two systems."""
    c, groups = found.comparisons, found.grouped or found.comparisons
    # Rows are about one item if they show the same texts. Without their ids, only --within can tell.
    shown = np.sort(c.candidates, axis=1)
    if c.cluster is not None:
        shown = np.c_[shown, c.cluster]
    is_known = found.grouped is not None or c.cluster is not None
    item = np.unique(shown, axis=0, return_inverse=True)[1].ravel() if is_known else np.arange(len(c))
    answers = pd.DataFrame({"item": item, "rater": pd.Categorical(found.rater)})
    answers = answers if c.cluster is None else answers.assign(within=c.cluster)
    notes, is_named = list(found.notes), answers["rater"].notna()
    grouped = build_file_comparisons(found, notes)
    if grouped.cluster is None:
        notes.append(
            "Each row is taken to be about another item, so the intervals are too narrow if several rows judge the "
            "same texts. Name the column that such rows share, such as the prompt, with --within."
        )
    if is_named.any() and not is_named.all():
        raise InputError(
            f"{counted(int((~is_named).sum()), 'comparison')} of {len(c):,} name no rater, and `compare` must know who "
            "gave each. Fill them in, or remove the rows."
        )
    scores = Scores.of_comparisons("preference", c, np.r_[groups.names, [None]][groups.candidates], answers)
    scores = replace(scores, comparisons=grouped)
    return _with_plain_groups([replace(scores, has_raters=bool(is_named.any()), fixed_raters=fixed_raters)], notes)


def baseline_among(scored: Scored, given: str | None, notes: list[str]) -> str:
    names = scored.groups
    if given is not None:
        alike = [name for name in names if spelling_key(name) == spelling_key(str(given))]
        if not alike and scored.hidden_groups:
            raise InputError(
                f"--baseline: {quoted(given)} is not among the groups that are shown: {listing(names, 20)}. "
                f"Groups with {TOO_FEW_RATERS} are hidden, and so is one that would reveal their mean by subtraction."
            )
        if not alike:
            raise InputError(
                f"--baseline: there is no group {quoted(given)}.{suggestion(str(given), names)} "
                + ("Name what makes the groups with --by." if names == [ALL] else f"They are {listing(names, 20)}.")
            )
        return alike[0]
    sizes = pd.concat([one.rows["group"].value_counts() for one in scored.questions]).groupby(level=0).sum()
    sizes = sizes[names]
    usual = [name for name in names if name.casefold() in _USUAL_BASELINES]
    # Not simply the largest, which one more rating could change.
    found = next(iter(usual or (name for name in names if sizes[name] > sizes.max() / 2)))
    if names[1:] and not usual:
        notes.append(f"The baseline is {quoted(found)}. --baseline names another.")
    return found


def in_order(names: Collection[str], baseline: str) -> list[str]:
    return sorted(names, key=lambda name: (name != baseline, natural(name)))


def _scores(rated: Ratings, grouping: Grouping, notes: list[str]) -> Scores:
    within = None
    if grouping.within is not None:
        within = pd.Series([grouping.within.get(item, "") for item in rated.items]).take(rated.item)
    if rated.scale.unit != "candidate":
        stories = None
        if grouping.stories and not grouping.stories.keys().isdisjoint(rated.items):
            stories = np.array([grouping.stories.get(item, ("", "")) for item in rated.items], object)[rated.item]
        scores = Scores.of(rated, within, stories)
        if rated.scale.words and rated.scale.is_ordered:
            points = [f"{word} as {at}" for at, word in enumerate(rated.scale.words)]
            notes.append(f"{rated.name}: the means count {listing(points)}.")
        return scores
    if grouping.of_candidates is None:
        why = "comparisons need --by with one attribute of the items that they show, such as system"
        return replace(Scores.of(rated), why_not=why)
    c = comparisons_of(rated)
    groups = np.array([grouping.of_candidates.get(name) for name in c.names], object)
    if unknown := [name for name in c.names if name not in grouping.of_candidates]:
        notes.append(f"{rated.name}: {counted(len(unknown), 'item')} in no group left out: {listing(unknown, 3)}.")
    scores = Scores.of_comparisons(rated.name, c, groups[c.candidates], answers_of(rated, within))
    if not len(scores.rows):
        return replace(Scores.of(rated), why_not=scores.why_not)
    # An item without a context shares none.
    contexts = pd.factorize(pd.Series([(grouping.within or {}).get(name) or (name,) for name in c.names]))[0]
    grouped = Comparisons.from_cells(groups[c.candidates], c.tiers, c.design)
    return replace(scores, comparisons=add_shared_units(grouped, c.candidates, contexts))


def _rename_candidates(c: Comparisons, new_names: Mapping[str, str]) -> Comparisons:
    codes, names = pd.factorize(np.array([*map(new_names.get, c.names), None], object), sort=True)
    return replace(c, names=np.asarray(names, object), candidates=codes[c.candidates])


def _with_plain_groups(questions: list[Scores], notes: list[str]) -> Scored:
    """Names that differ in case, spacing or a final period are one group, and a rating without one is left out."""
    sizes = pd.Series(dtype=float)
    for one in questions:
        sizes = sizes.add(one.rows["group"].value_counts().rename(index=str), fill_value=0)
    if len(sizes := sizes[sizes > 0]) > MOST_GROUPS:
        raise InputError(
            f"That makes {len(sizes):,} groups, and the most are {MOST_GROUPS}. Give --by something that many items "
            "or raters share. `empdata aggregate` and `empdata rank` give a figure for each item."
        )
    keys = {name: spelling_key(name).removesuffix(".") for name in sizes.index}
    usual = {keys[name]: name for name in sorted(sizes.index, key=lambda name: (sizes[name], name))}
    plain = {name: usual[key] for name, key in keys.items() if key}
    if merged := [f"{quoted(name)} as {quoted(plain[name])}" for name in plain if plain[name] != name]:
        notes.append(f"Groups that differ only in spelling count as one: {listing(merged)}.")
    found = []
    for one in questions:
        named = {key: one.rows[key].map(plain).astype("category") for key in ("group", "against") if key in one.rows}
        is_kept = named["group"].notna()
        if not is_kept.all():
            notes.append(f"{one.question}: {counted(int((~is_kept).sum()), 'rating')} with no group left out.")
        comparisons = one.comparisons and _rename_candidates(one.comparisons, plain)
        found.append(replace(one, rows=one.rows.assign(**named)[is_kept], comparisons=comparisons))
    if not (found := [one for one in found if len(one.rows)]):
        raise InputError("\n".join(["No rating is in a group, so there is nothing to compare. Check --by.", *notes]))
    return Scored(found, notes)
