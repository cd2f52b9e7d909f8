"""Hide the groups of a raters' attribute that have too few raters, under the same limit as releases."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from empdata.corpora.formats.spelling import spelling_key
from empdata.reports.inference.anonymity import SMALLEST_GROUP, without_small_groups
from empdata.schemas.errors import counted
from empdata.schemas.ratings import Mask, Ratings

TOO_FEW_RATERS = f"fewer than {SMALLEST_GROUP} raters"


@dataclass(frozen=True)
class Suppression:
    # Ratings in hidden groups are kept under placeholder names, so that a model is still fitted on all of them.
    ratings: Ratings
    hidden_groups: frozenset[str]
    notes: list[str]


def is_grouped_by_raters(ratings: Ratings) -> bool:
    return "stratum" in ratings.about


def find_small_groups(ratings: Ratings) -> set[str]:
    """For one question's ratings, where no group's statistic follows from the total."""
    if not is_grouped_by_raters(ratings):
        return set()
    is_person = ~ratings.has("kind", "model")
    members = pd.DataFrame({"group": ratings.column("group"), "rater": ratings.rater})[is_person]
    is_counted = ~ratings.by_raters(ratings.excluded)[is_person]
    sizes = members[is_counted].groupby("group", observed=True)["rater"].nunique()
    return {group for group in members["group"].dropna().unique() if group and sizes.get(group, 0) < SMALLEST_GROUP}


def describe_small_groups(group_count: int) -> str:
    return f"{counted(group_count, 'group')} with {TOO_FEW_RATERS} hidden, so that no rater can be identified."


def suppress_small_groups(ratings: Ratings, model_raters: Collection[str] = ()) -> Suppression:
    """For means. Each question and stratum hides no rater, or so many that the total minus the rest reveals none."""
    if not is_grouped_by_raters(ratings) or not ratings:
        return Suppression(ratings, frozenset(), [])
    names = ratings.column("group").astype("string").fillna("")
    keys = names.map({name: spelling_key(name) for name in names.unique()})
    strata = ratings.column("stratum").astype("string").fillna("")
    strata = strata.map({name: spelling_key(name) for name in strata.unique()})
    rows = pd.DataFrame({"question": ratings.question, "stratum": strata, "group": keys, "rater": ratings.rater})
    is_person = ~(ratings.has("kind", "model") | ratings.by_raters(model_raters))
    is_hidden: Mask = np.zeros(len(ratings), bool)
    small_groups, cover_groups, cover_raters = set[str](), set[str](), set[str]()
    for _, cell in rows.groupby(["question", "stratum"]):
        members = cell[is_person[cell.index]].drop_duplicates("rater").sort_values("rater")
        group_of = dict(zip(map(str, members["rater"]), members["group"], strict=True))
        hidden = _choose_hidden_raters(group_of)
        sizes, hidden_sizes = Counter(group_of.values()), Counter(group_of[rater] for rater in hidden)
        whole_groups = {group for group, size in hidden_sizes.items() if group and size == sizes[group]}
        is_hidden[cell.index] = cell["rater"].isin(list(map(int, hidden))) | cell["group"].isin(whole_groups)
        small_groups |= {group for group in whole_groups if sizes[group] < SMALLEST_GROUP}
        cover_groups |= {group for group in whole_groups if sizes[group] >= SMALLEST_GROUP}
        cover_raters |= {rater for rater in hidden if hidden_sizes[group_of[rater]] < sizes[group_of[rater]]}
    # A rating with no group stays without one.
    is_hidden &= (keys != "").to_numpy(bool)
    if not is_hidden.any():
        return Suppression(ratings, frozenset(), [])
    codes, distinct = pd.factorize(keys[is_hidden], sort=True)
    placeholders = np.array([f"hidden group {index}" for index in range(len(distinct))], object)
    groups = ratings.about["group"].to_numpy(object, copy=True)
    groups[ratings.row[is_hidden]] = placeholders[codes]
    about = ratings.about.assign(group=pd.array(groups, dtype="string"))
    notes = [describe_small_groups(len(small_groups))] if small_groups else []
    reason = f"since the total minus the groups shown would give the mean of {TOO_FEW_RATERS}"
    if cover_groups:
        notes.append(f"{counted(len(cover_groups), 'larger group')} hidden, {reason}.")
    if cover_raters:
        notes.append(f"The groups shown leave out {len(cover_raters):,} of their raters, {reason}.")
    return Suppression(replace(ratings, about=about), frozenset(placeholders), notes)


def _choose_hidden_raters(group_of: Mapping[str, str]) -> set[str]:
    """`group_of` has each rater's group, which is empty for a rater in none."""
    sizes = Counter(group_of.values())
    large = {group for group, size in sizes.items() if group and size >= SMALLEST_GROUP}
    hidden = {rater for rater, group in group_of.items() if group not in large}
    if 0 < len(hidden) < SMALLEST_GROUP and len(large) > 2:
        # Hiding a whole group keeps the others' statistics exact, and leaves two to compare.
        smallest = min(sorted(large, reverse=True), key=sizes.__getitem__)
        return hidden | {rater for rater, group in group_of.items() if group == smallest}
    shown = without_small_groups({rater: (group or None,) for rater, group in group_of.items()})
    return {rater for rater, (group,) in shown.items() if group is None}
