"""Large, regular CSV files through Arrow. Any doubt leaves a file to the general reader, which says what is wrong."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from empdata.corpora.formats.table import Table


class ArrowColumn(Sequence[str]):
    """Becomes Python strings only if a caller goes through them."""

    def __init__(self, cells: pa.ChunkedArray) -> None:
        self.cells = cells

    @cached_property
    def _strings(self) -> list[str]:
        return list(self.cells.to_pylist())

    def __len__(self) -> int:
        return len(self.cells)

    def __getitem__(self, at: Any) -> Any:
        return self.cells[at].to_pylist() if isinstance(at, slice) else self._strings[at]

    def __iter__(self) -> Iterator[str]:
        return iter(self._strings)

    def __eq__(self, other: object) -> bool:
        return other is self or (isinstance(other, Sequence) and self._strings == list(other))

    __hash__ = None  # type: ignore[assignment]


def read_regular(name: str, text: str, delimiter: str, header: Sequence[str], notes: list[str]) -> Table | None:
    """For a file whose first line is `header`."""
    data, end = text.encode(), text[-100:]
    # To strip the line breaks at its end would copy the text once more.
    size = len(data) - len(end) + len(end.rstrip("\r\n"))
    if len(header) < 2 or not all(title.strip() for title in header) or not _quotes_are_right(data, delimiter):
        return None
    names = [str(at) for at in range(len(header))]
    try:
        found = csv.read_csv(
            pa.BufferReader(memoryview(data)[:size]),
            csv.ReadOptions(column_names=names),
            csv.ParseOptions(delimiter=delimiter, newlines_in_values=b'"' in data, ignore_empty_lines=False),
            csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    top, first = [column[0].as_py() for column in found.columns], found.column(0)[1:]
    # An empty row or a repeated header shows in the first column.
    is_odd = pc.equal(first, header[0]), pc.equal(pc.binary_length(first), 0), pc.utf8_is_space(first)
    if top != list(header) or any(pc.any(one).as_py() for one in is_odd):
        return None
    columns: list[Sequence[str]] = [ArrowColumn(column[1:]) for column in found.columns]
    return Table(name, [title.strip() for title in header], columns, range(2, len(found) + 1), notes)


def _quotes_are_right(data: bytes, delimiter: str) -> bool:
    """Arrow would read a stray or unclosed quote without a word."""
    mark = re.escape(delimiter).replace("\\\t", "\\t")
    cell = rf'(?:[^"{mark}\r\n]*|"(?:[^"]|"")*")'
    whole = rf"\A{cell}(?:[{mark}\r\n]{cell})*\z"
    return b'"' not in data or pc.match_substring_regex(pa.array([data], pa.large_binary()), whole)[0].as_py()
