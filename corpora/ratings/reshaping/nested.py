"""Lists inside a record. Each entry becomes a row."""

import json
from ast import literal_eval
from collections.abc import Sequence
from contextlib import suppress
from itertools import zip_longest
from typing import Any

from empdata.corpora.formats.objects import columns_of, flat
from empdata.corpora.formats.table import Table
from empdata.corpora.ratings.flags import ColumnFlags
from empdata.corpora.ratings.values import is_gap
from empdata.schemas.errors import InputError, listing, quoted


def list_in(cell: str) -> list[Any] | None:
    """A list as JSON writes it, or as pandas writes one to a CSV."""
    if cell.startswith("[") and cell.endswith("]"):
        for parse in (json.loads, literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                return list(parse(cell))
    return None


def holds_lists(table: Table, at: int) -> bool:
    return list_in(next((cell for cell in table.columns[at][:1000] if cell), "")) is not None


def unnested(table: Table, flags: ColumnFlags) -> Table:
    """Opens the lists that dotted names lead into, and lists of raters or items with the lists beside them."""
    while lists := _on_paths(table, [*flags.columns, *flags.one_hot]):
        table = with_entries(table, lists)
    if flags.layout in ("rater-rows", "rater-columns"):
        return table
    raters, items, values = (_found(table, names) for names in (flags.rater, flags.item, flags.value))
    if len(flags.rater) == 1 and raters and values:
        if flags.separator and any(flags.separator in cell for cell in table.columns[raters[0]]):
            return with_entries(table, [*raters, *values], flags.separator)
        if lists := [at for at in (*raters, *items) if holds_lists(table, at)]:
            return with_entries(table, [*lists, *values])
    return table


def with_entries(table: Table, lists: Sequence[int], separator: str | None = None, *, is_aligned: bool = True) -> Table:
    """Several lists go side by side: their first entries make the first row. `is_aligned` requires equal lengths."""
    indexes, rows, names = [], [], _names(table, lists)
    for index, cells in enumerate(zip(*(table.columns[at] for at in lists), strict=True)):
        entries = [_entries(table, index, *one, separator) for one in zip(names, cells, strict=True)]
        if is_aligned and len({len(one) for one in entries} - {0}) > 1:
            sizes = listing([f"{quoted(name)} has {len(one)}" for name, one in zip(names, entries, strict=True)])
            raise InputError(f"{table.where(index)}: the lists differ in length: {sizes}. Give each rater one answer.")
        for together in zip_longest(*entries):
            indexes.append(index)
            rows.append(flat({name: one for name, one in zip(names, together, strict=True) if one is not None}))
    return table.with_columns({}, without=lists).taking(indexes).with_columns(columns_of(table.name, rows))


def _entries(table: Table, index: int, name: str, cell: str, separator: str | None) -> list[Any]:
    is_empty = not cell.strip() or is_gap(cell.strip())
    found = [] if is_empty else cell.split(separator) if separator else list_in(cell.strip())
    if found is None:
        raise InputError(f"{table.where(index)}: {name} is {quoted(cell)}, but other rows have a list. Correct it.")
    return found


def _on_paths(table: Table, names: Sequence[str]) -> list[int]:
    """The columns of lists whose names are the start of a dotted name that is no column."""
    paths = [name.casefold() for name in names if "." in name and ("*" in name or table.find(name) is None)]
    return [
        at
        for at, column in enumerate(table.header)
        if any(path.startswith(f"{column.casefold()}.") for path in paths) and holds_lists(table, at)
    ]


def _found(table: Table, names: Sequence[str]) -> list[int]:
    return [at for name in names if "*" not in name and (at := table.find(name)) is not None]


def _names(table: Table, columns: Sequence[int]) -> list[str]:
    return [table.header[at] for at in columns]
