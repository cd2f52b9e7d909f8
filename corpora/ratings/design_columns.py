"""Detect the columns of a file that say what its items share: a context, such as a prompt, or a pair's stories."""

import re
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from empdata.corpora.formats.table import Table, plain_name
from empdata.corpora.ratings.cells import cells_of
from empdata.corpora.ratings.columns import TIME, is_derived, is_numeric
from empdata.corpora.ratings.values import is_gap
from empdata.schemas.design import STORY_COLUMNS, is_nested
from empdata.schemas.errors import InputError, listing, quoted
from empdata.schemas.ratings import Codes

_STORY_STEMS = ("id", "story_id", "text_id", "text", "story")
# These patterns match a column's plain name.
_PREFIX, _SUFFIX = "(data|input|meta|metadata)?", "(id|no|nr|num|number|idx|index|key|name|text|title)?"
_CONTEXT_NAME = re.compile(
    rf"{_PREFIX}(seeker|user|writing)?(prompt|post|context|question|input|instruction|query|article|doc|document"
    rf"|passage|conversation|conv|dialog|dialogue|thread|story|scenario|src){_SUFFIX}"
)
# Conditions of the experiment, its administration, and an item's own text and measurements.
_OTHER_NAME = re.compile(
    rf"{_PREFIX}.*(system|model|generator|method|condition|group|variant|split|fold|batch|round|bin|kind|version|status"
    rf"|hit|hittype|assignment|project|file|reply|response|output|answer|completion|summary|generation|hypothesis"
    rf"|sample|replicate|repetition|rep|run|seed|turn|order|position|rank|temperature|length|count|words|tokens"
    rf"|label|rating|score|comments?|notes?){_SUFFIX}|{_PREFIX}(text|item|rater|value)"
)
_ID_NAME = re.compile(r".*(id|topic|author|template|source)")
# A column with fewer values is an attribute, such as a language, and no sample, unless it is named as a context.
_MIN_LEVELS = 5
# Below this mean, values repeat by accident, as when two systems write the same sentence.
_MIN_ITEMS_PER_LEVEL = 1.5
# A column that is named as a context may deviate from its item's value in a few rows, as by a typing error.
_MIN_CONSISTENT_SHARE = 0.95
CONTEXT_NOTE = "Items with the same {} are taken to belong together. --within names something else."


def find_story_columns(table: Table) -> list[str]:
    """Return the names of the two columns that identify each pair's stories, or an empty list."""
    pairs = ([f"{prefix}{stem}_a", f"{prefix}{stem}_b"] for stem in _STORY_STEMS for prefix in ("", "data.", "Input."))
    return next((names for names in pairs if all(table.find(name) is not None for name in names)), [])


def find_implied_context(item_columns: Sequence[str], group_columns: Sequence[str]) -> list[str]:
    """Return the columns that the groups share, if an item is identified by its group's column and others."""
    others = [name for name in item_columns if plain_name(name) not in map(plain_name, group_columns)]
    # The index of a repeated sample identifies an item, but no context.
    contexts = [name for name in others if not _is_other_name(plain_name(name))] or others
    return contexts if len(others) < len(item_columns) else []


def add_story_columns(tables: Sequence[Table], rows: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Return `rows` with the STORY_COLUMNS, if the tables name each pair's two stories."""
    if not (names := next(filter(None, map(find_story_columns, tables)), [])):
        return rows
    notes.append(f"Pairs that share a story in {' or '.join(names)} are taken to belong together.")
    columns = (_read_column(tables, rows, name) for name in names)
    return rows.assign(**{key: cells[codes] for key, (codes, cells) in zip(STORY_COLUMNS, columns, strict=True)})


def add_context_column(
    tables: Sequence[Table],
    rows: pd.DataFrame,
    used_columns: Collection[str],
    notes: list[str],
    implied_columns: Sequence[str] = (),
) -> pd.DataFrame:
    """Return `rows` with the text column `within`, if a column of `tables` nests the items. An empty cell is "".

    `rows` has an observation's `item`, and the `table` and `index` of its source row. It may have `group`, `rater`,
    `value` and the STORY_COLUMNS. `used_columns` are no candidates. Raises InputError if candidates cross.

    If `rows` has `within` from `implied_columns`, only a coarser column that is named as a context replaces it.
    """
    used = set(map(plain_name, used_columns))
    names = {plain_name(name): name for table in tables for name in table.header if plain_name(name) not in used}
    names = {key: name for key, name in names.items() if _CONTEXT_NAME.fullmatch(key) or not _is_other_name(key)}
    item = pd.factorize(rows["item"])[0]
    candidates = {
        name: column for name in names.values() if (column := _read_candidate(tables, rows, item, name)) is not None
    }
    # Numbers that are not named as ids may be a measurement, so they count only where nothing else does.
    candidates = {name: column for name, column in candidates.items() if not _is_number(name, column[1])} or candidates
    sizes = {name: len(np.unique(codes)) for name, (codes, _) in candidates.items()}
    named_contexts = [name for name in sizes if _CONTEXT_NAME.fullmatch(plain_name(name))]
    if implied_columns:
        implied_size = rows["within"].nunique()
        named_contexts = [name for name in named_contexts if sizes[name] < implied_size]
        sizes = {name: sizes[name] for name in named_contexts}
    if not sizes:
        notes += [CONTEXT_NOTE.format(" and ".join(implied_columns))] if implied_columns else []
        return rows
    finest = max(sizes, key=sizes.__getitem__)
    if crossing := [name for name in sizes if not is_nested(candidates[finest][0], candidates[name][0])]:
        raise InputError(
            f"{listing([table.name for table in tables])}: items share their values in several columns that cross: "
            f"{listing([f'{quoted(name)} ({sizes[name]:,} values)' for name in (finest, *crossing)])}.\n"
            f'Name the one to allow for, as in --within {quoted(finest)}, or none with --within "".'
        )
    name = min(named_contexts, key=sizes.__getitem__, default=finest)
    notes.append(CONTEXT_NOTE.format(name))
    codes, cells = candidates[name]
    return rows.assign(within=cells[codes[item]])


def _is_other_name(name: str) -> bool:
    return bool(_OTHER_NAME.fullmatch(name) or TIME.fullmatch(name) or is_derived(name))


def _is_number(name: str, cells: pd.Index[str]) -> bool:
    is_identifier = _CONTEXT_NAME.fullmatch(plain_name(name)) or _ID_NAME.fullmatch(plain_name(name))
    return not is_identifier and is_numeric(list(cells[1:100]))


def _read_column(tables: Sequence[Table], rows: pd.DataFrame, name: str) -> tuple[Codes, pd.Index[str]]:
    """Return each row's code and the distinct cells. Code 0 is "": a missing value, or a table without the column."""
    parts = [
        cells_of(table, [plain_name(title) for title in table.header].index(plain_name(name)))
        if plain_name(name) in map(plain_name, table.header)
        else pd.Series("", range(len(table.rows)), "string[pyarrow]")
        for table in tables
    ]
    codes, cells = pd.factorize(pd.concat([pd.Series([""], dtype="string[pyarrow]"), *parts]))
    is_missing = np.zeros(len(cells), bool)
    is_short = np.asarray(cells.str.len() <= 5) & ~np.asarray(cells.str.isdigit())
    is_missing[is_short] = [is_gap(cell) for cell in cells[is_short]]
    offsets = np.cumsum([1, *map(len, parts)])
    return np.where(is_missing[codes], 0, codes)[offsets[rows["table"]] + rows["index"].to_numpy()], cells


def _read_candidate(
    tables: Sequence[Table], rows: pd.DataFrame, item: Codes, name: str
) -> tuple[Codes, pd.Index[str]] | None:
    """Return each item's code in column `name` and the distinct cells, or None if the column is no context."""
    codes, cells = _read_column(tables, rows, name)
    is_filled, by_item = codes > 0, np.zeros(item.max() + 1, np.intp)
    by_item[item[is_filled]] = codes[is_filled]
    sizes = np.bincount(by_item, minlength=2)[1:]
    sizes = sizes[sizes > 0]
    if len(sizes) < 2 or sizes.max() < 2 or sizes.sum() < len(by_item) / 2:
        return None
    consistent_share = (by_item[item] == codes)[is_filled].mean()

    def is_attribute_of(*keys: str) -> bool:
        return any(is_nested(pd.factorize(rows[key], use_na_sentinel=False)[0], codes) for key in keys if key in rows)

    if is_attribute_of("group", *STORY_COLUMNS):
        return None
    if _CONTEXT_NAME.fullmatch(plain_name(name)):
        return (by_item, cells) if consistent_share >= _MIN_CONSISTENT_SHARE else None
    if consistent_share < 1 or len(sizes) < _MIN_LEVELS or sizes.mean() < _MIN_ITEMS_PER_LEVEL:
        return None
    # A sample of contexts gives each about as many items, whereas some values of a measurement are rare.
    holds_answers = "value" in rows and cells[1:].isin(rows["value"].unique()).mean() > 0.5
    is_measurement = _is_number(name, cells) and sizes.std() > sizes.mean() / 4
    return None if holds_answers or is_measurement or is_attribute_of("rater") else (by_item, cells)
