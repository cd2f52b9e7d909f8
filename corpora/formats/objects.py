"""A table from JSON-like objects."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import pyarrow as pa

from empdata.corpora.formats.limits import MAX_CELL, MAX_DEPTH, MAX_SPARSENESS, is_too_sparse
from empdata.corpora.formats.staging import Staging, held
from empdata.corpora.formats.table import Table, cell_text
from empdata.schemas.characters import SURROGATE
from empdata.schemas.errors import InputError, quoted


def from_objects(
    name: str, objects: Iterable[tuple[int, Any]], notes: list[str], unit: str, staging: Staging | None = None
) -> Table:
    """A table from numbered JSON-like objects. Nested keys become columns such as `data.text`."""
    numbers, waiting = [], iter(objects)

    def rows() -> Iterator[dict[str, str]]:
        for number, found in waiting:
            numbers.append(number)
            yield _row(f"{name}, {unit} {number}", found)

    try:
        columns = columns_of(name, rows(), staging)
    except InputError:
        # That the file is damaged further on matters more.
        deque(waiting, maxlen=0)
        raise
    if not numbers:
        raise InputError(f"{name} is empty.")
    return Table(name, list(columns), list(columns.values()), numbers, notes, unit, is_flattened=True)


def _row(where: str, found: Any) -> dict[str, str]:
    if not isinstance(found, dict | str):
        raise InputError(
            f"{where}: expected an object, but found {quoted(cell_text(found))}. "
            'Save each record as an object, as in {"id": 1, "text": "…"}.'
        )
    if _depth(found) > MAX_DEPTH:
        raise InputError(f"{where}: nested over {MAX_DEPTH} levels deep, too deep for a table.")
    row = flat(found if isinstance(found, dict) else {"text": found})
    for key, cell in row.items():
        if len(cell) > MAX_CELL:
            raise InputError(f"{where}: {quoted(key)} has more than {MAX_CELL:,} characters. Shorten it.")
        if not (key + cell).isascii() and SURROGATE.search(key + cell):
            raise InputError(
                f"{where}: {key!a} holds half of an emoji (a lone surrogate), "
                "probably from a text that was cut short. Remove or complete it."
            )
    return row


def columns_of(name: str, rows: Iterable[dict[str, str]], staging: Staging | None = None) -> dict[str, Sequence[str]]:
    header, sizes = dict[str, str](), Counter[str]()

    def noted(row: dict[str, str]) -> dict[str, str]:
        header.update(row)
        sizes["rows"] += 1
        sizes["cells"] += len(row)
        return row

    column = held(map(noted, rows), pa.map_(pa.string(), pa.string()), staging)
    if is_too_sparse(len(header) * sizes["rows"], sizes["cells"]):
        raise InputError(
            f"{name} has {len(header):,} different keys in {sizes['rows']:,} records, and a record has under one in "
            f"{MAX_SPARSENESS} of them: too sparse for a table. Save it with the same keys in each record."
        )
    return {key: column(partial(_cells, key)) for key in header}


def _cells(key: str, rows: list[dict[str, str]]) -> list[str]:
    return [row.get(key, "") for row in rows]


def _depth(value: Any) -> int:
    depth, level = 0, [value]
    while depth <= MAX_DEPTH and (
        level := [
            part
            for one in level
            if isinstance(one, dict | list)
            for part in (one.values() if isinstance(one, dict) else one)
        ]
    ):
        depth += 1
    return depth


def flat(found: dict[Any, Any], prefix: str = "") -> dict[str, str]:
    row: dict[str, str] = {}
    for key, value in found.items():
        row |= flat(value, f"{prefix}{key}.") if isinstance(value, dict) else {f"{prefix}{key}": cell_text(value)}
    return row
