"""Groups of ratings by an attribute of their raters."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from empdata.corpora.formats.any_file import Source, read_table
from empdata.corpora.formats.table import JOINT, Table, plain_name
from empdata.corpora.ratings.groups import format_missing_notes, replace_groups, split_group
from empdata.corpora.ratings.rater_table import RATER_COLUMNS, RaterTable, raters_of
from empdata.schemas.errors import InputError, counted, listing, quoted, suggestion
from empdata.schemas.ratings import Ratings

# These describe how the study was run, even where each rater has only one value.
_STUDY_COLUMNS = frozenset(map(plain_name, ("round", "study_round", "batch", "split", "kind")))


def table_for(source: Source, by: Sequence[str], rater: Sequence[str]) -> RaterTable:
    """The table of --raters. Its raters may be in columns with the same names as in the rating files, `rater`."""
    if not by:
        raise InputError("--raters gives attributes to group by. Name one with --by, or leave --raters out.")
    table = read_table(source, [*rater, *RATER_COLUMNS, *by])
    same = [at for name in rater if (at := table.find(name)) is not None]
    found = raters_of(table, same if len(same) == len(rater) else [], "Call it rater.")
    if not any(map(found.find, by)):
        raise InputError(
            f"--raters: {table.name} has no attribute {' or '.join(map(quoted, by))}."
            f"{suggestion(by[0], found.attributes)} It has {listing(list(found.attributes), 20)}.\n"
            "Name one of those with --by, or leave --raters out."
        )
    return found


def grouped(ratings: Ratings, known: RaterTable, by: Sequence[str]) -> Ratings:
    """With the group column filled. So far it holds the names in `by` that `known` lacks."""
    ratings.need_raters("--raters")
    notes, owners = list(known.notes), _owners(ratings, known)
    attributes, value_of = [known.find(name) for name in by], dict[str, dict[str, str]]()
    for attribute in filter(None, attributes):
        value_of[attribute] = known.values(attribute, owners, notes)
        notes += format_missing_notes(attribute, {*ratings.raters} - value_of[attribute].keys(), "rater")
    if strangers := [name for name, owner in zip(known.names, owners, strict=True) if owner is None]:
        notes.append(f"{known.table.name}: no ratings by {counted(len(strangers), 'rater')}: {listing(strangers, 3)}.")
    # Names are made for each kind of rater and each group of the file's own, not for each rating.
    own, texts = pd.factorize(ratings.column("group").astype("string[pyarrow]").fillna(""))
    profiles = [tuple(values.get(rater, "") for values in value_of.values()) for rater in ratings.raters]
    profile, distinct = pd.factorize(pd.Series(profiles, dtype=object))
    code, pairs = pd.factorize(own * len(distinct) + profile[ratings.rater])
    names = [
        _name(attributes, dict(zip(value_of, distinct[at], strict=True)), texts[text])
        for text, at in zip(*np.divmod(pairs, len(distinct)), strict=True)
    ]
    return replace(replace_groups(ratings, names, code), notes=ratings.notes + notes)


def assign_strata(
    frame: pd.DataFrame, parts: Sequence[pd.Series[Any]], is_rater_attribute: Sequence[bool]
) -> pd.DataFrame:
    """Add the `stratum` column, if any of `parts`, the columns that make the groups, is an attribute of the raters."""
    if not any(is_rater_attribute):
        return frame
    strata = pd.Series("", frame.index, "string")
    for part, is_of_raters in zip(parts, is_rater_attribute, strict=True):
        if not is_of_raters:
            strata = strata + JOINT + part.astype("string").fillna("").set_axis(frame.index)
    return frame.assign(stratum=strata)


def mark_rater_attributes(ratings: Ratings, by: Sequence[str], known: RaterTable | None) -> Ratings:
    """Add strata to ratings from files, if a name in `by` is in `known` or its column is an attribute of raters."""
    if not by or not ratings.has_raters or "group" not in ratings.about:
        return ratings
    codes, names = pd.factorize(ratings.about["group"].astype("string").fillna(""))
    cells = [split_group(name, len(by)) for name in names]
    parts = [pd.Series([row[index] for row in cells], dtype="category").take(codes) for index in range(len(by))]
    is_rater_attribute = [
        bool(known and known.find(name))
        or (plain_name(name) not in _STUDY_COLUMNS and _is_rater_attribute(ratings, part.iloc[ratings.row]))
        for name, part in zip(by, parts, strict=True)
    ]
    return replace(ratings, about=assign_strata(ratings.about, parts, is_rater_attribute))


def _is_rater_attribute(ratings: Ratings, values: pd.Series[Any]) -> bool:
    """Whether `values`, one for each rating, is constant for each rater but not for each item, and is not their id."""
    rows = pd.DataFrame({"rater": ratings.rater, "item": ratings.item, "value": values.array})
    rows = rows[rows["value"] != ""]
    by_rater = rows.drop_duplicates(["rater", "value"])
    if not by_rater["rater"].is_unique or rows.drop_duplicates(["item", "value"])["item"].is_unique:
        return False
    return list(by_rater["value"]) != list(ratings.raters[by_rater["rater"].to_numpy()])


def _owners(ratings: Ratings, known: RaterTable) -> list[str | None]:
    """The rater of each of the table's rows, if they have ratings."""
    matched, table = known.matched(set(ratings.raters)), known.table
    for index, name in enumerate(known.names):
        if matched[name][1:]:
            raise InputError(
                f"{table.where(index)}: {quoted(name)} could be {' or '.join(map(quoted, matched[name]))}. "
                "Write it as the ratings do."
            )
    if not any(matched.values()):
        raise InputError(
            f"{table.name} has none of the raters who gave these ratings. It has {listing(known.names, 3)}, and the "
            f"ratings have {listing(list(ratings.raters), 3)}.\nName the raters in the same way in both."
        )
    return [next(iter(matched[name]), None) for name in known.names]


def _name(attributes: Sequence[str | None], values: Mapping[str, str], own: str) -> str:
    """As if all were columns of the rating file. None stands for one that is, and `own` holds those."""
    cells = iter(split_group(own, attributes.count(None)))
    row = [[next(cells) if attribute is None else values[attribute]] for attribute in attributes]
    return Table("", [], list(row), [0]).together(range(len(row)))[0]
