"""Checks that the columns of --item don't merge different items."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from empdata.corpora.formats.table import Table, plain_name
from empdata.corpora.ratings.cells import cells_of
from empdata.corpora.ratings.columns import DETAILS, TIME
from empdata.schemas.errors import InputError, listing, quoted
from empdata.schemas.ratings import Codes

# These match a column's plain name: what was shown to a rater, and what a rater or a platform added.
STIMULUS = re.compile(
    r"^input|(system|model|condition|variant|method|turn|item|story|text|doc|document|sentence|segment|stimulus|prompt"
    r"|context|response|reply|output|summary|translation|hypothesis|candidate|post|image|clip|comment(?=id|no))"
    r"(id|no|nr|number|name|index|idx)?$"
)
# Ids of a rating, or of a group of them, and not of an item.
BOOKKEEPING = re.compile(
    r"(assignment|annotation|rating|vote|judge?ment|row|record|session|batch|hittype|project|group|team|study)(id|no)"
    r"|(row|index|idx|unnamed0|column1)"
)
_ANNOTATION = re.compile(r"^answer|^comments?$|note|remark|reason|explan|rationale|feedback|justif|confidence")
_TEXT_LENGTH = 20


@dataclass(frozen=True)
class FinerColumn:
    """A column that differs between the rows of one item."""

    name: str
    # Whether it describes what was rated, and several ratings share each value: then it is part of the item.
    is_certain: bool
    item_count: int


def find_finer_columns(
    table: Table, item: Sequence[int], rater: Sequence[int], without: Collection[int]
) -> list[FinerColumn]:
    """Return the columns that may tell apart items that `item` merges, those that give the most items first."""
    if len({*item, *rater, *without}) == len(table.header):
        return []
    items, raters = _encode(table, item), _encode(table, rater) if rater else None
    details = {plain_name(name) for names in DETAILS.values() for name in names}
    found = []
    for index, name in enumerate(table.header):
        plain = plain_name(name)
        is_about_rating = plain in details or TIME.fullmatch(plain) or _ANNOTATION.search(plain)
        if index in (*item, *rater, *without) or is_about_rating:
            continue
        cells = cells_of(table, index)
        is_filled = (cells != "").to_numpy(dtype=bool)
        values = pd.factorize(cells)[0][is_filled]
        sizes, item_count = np.bincount(_combine(items[is_filled], values)), len(pd.unique(items[is_filled]))
        if is_filled.mean() < 0.5 or len(sizes) == item_count:
            continue
        is_named, is_shared = bool(STIMULUS.search(plain)), sizes[sizes > 1].sum() >= 0.8 * len(values)
        is_text = cells[is_filled].str.len().mean() >= _TEXT_LENGTH and values.max() >= item_count
        # A short response may be the rater's own.
        is_named = is_named and (plain not in ("response", "reply") or int(values.max()) >= item_count)
        is_of_rater = raters is not None and _is_attribute(values, raters[is_filled])
        is_balanced = is_shared and np.bincount(sizes).max() >= 0.9 * len(sizes) and len(sizes) >= 1.5 * item_count
        # An id under an unknown name: its values have digits, or each occurs in one item.
        is_id = len(sizes) == values.max() + 1 or cells[is_filled].head(100).str.fullmatch(r"[^\W\d]\S*\d+").all()
        is_shared_id = is_id and len(sizes) < 0.9 * len(values) and not BOOKKEEPING.fullmatch(plain)
        if is_named or (
            not is_of_rater and (is_balanced or is_shared_id or (is_text and (is_shared or raters is None)))
        ):
            is_certain = (is_named or is_text) and is_shared and not is_of_rater
            found.append(FinerColumn(name, bool(is_certain), len(sizes)))
    return sorted(found, key=lambda column: -column.item_count)


def check_unique_items(table: Table, item: Sequence[int], question: Sequence[int]) -> None:
    """Refuse an item in several rows, for layouts in which one row holds all of its ratings."""
    names = cells_of(table, *item, *question) if item else pd.Series([], dtype=str)
    if not len(repeated := names[names.duplicated(keep=False) & (names != "")]):
        return
    rows = repeated.index[repeated == repeated.iloc[0]].tolist()
    differing = [
        quoted(name)
        for name, cells in zip(table.header, table.columns, strict=True)
        if cells[rows[0]] != cells[rows[1]]
    ]
    hint = "Remove the repeated row."
    if differing:
        hint = f"They differ in {listing(differing)}. Repeat --item for each column that is part of the item's name."
    raise InputError(f"{table.where(*rows)}: each holds the ratings of item {quoted(repeated.iloc[0])}.\n{hint}")


def _encode(table: Table, columns: Sequence[int]) -> Codes:
    codes = np.zeros(len(table.rows), np.intp)
    for index in columns:
        codes = _combine(codes, pd.factorize(cells_of(table, index))[0])
    return codes


def _combine(first: Codes, second: Codes) -> Codes:
    return pd.factorize(first * (second.max(initial=0) + 1) + second)[0]


def _is_attribute(values: Codes, raters: Codes) -> bool:
    """Whether each rater has one value, over enough rows for that to be no coincidence."""
    rater_count = len(pd.unique(raters))
    return rater_count <= 0.7 * len(raters) and _combine(raters, values).max() + 1 == rater_count
