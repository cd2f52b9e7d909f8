"""Rows that wait on disk as Parquet, so that memory doesn't grow with them and the store isn't held meanwhile."""

import io
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from math import isqrt
from pathlib import Path
from tempfile import TemporaryFile
from threading import Lock
from typing import IO, Any
from weakref import WeakValueDictionary

import numpy as np
import pyarrow as pa

from empdata.schemas.outcome import Row

BATCH_BYTES, _ROWS_AT_ONCE = 2_000_000, 256
# A batch's offset and size in the file.
Extent = tuple[int, int]
# Takes rows, and gives one cell of each.
Pick = Callable[[list[Any]], list[str]]


@contextmanager
def staging_in(folder: Path) -> Iterator[Staging]:
    """The file has no name, so a kill leaves no words behind and two commands never meet."""
    with TemporaryFile(dir=folder) as file:
        yield Staging(file, folder)


@dataclass(frozen=True)
class Staging:
    """Without a file, it keeps the rows in memory."""

    file: IO[bytes] = field(default_factory=io.BytesIO)
    folder: Path | None = None
    # DuckDB's threads read streams.
    lock: Lock = field(default_factory=Lock)

    def add(self, rows: Iterable[Row], schema: pa.Schema) -> Staged:
        starts, extents = [0], []
        for batch in _batches(iter(rows), schema):
            extents.append(self.write(batch))
            starts.append(starts[-1] + len(batch))
        return Staged(self, schema, starts, extents)

    def write(self, batch: pa.Table) -> Extent:
        import pyarrow.parquet as pq

        pq.write_table(batch, sink := pa.BufferOutputStream(), use_dictionary=False, write_statistics=False)
        with self.lock:
            return self.file.seek(0, io.SEEK_END), self.file.write(sink.getvalue())

    def read(self, extent: Extent, columns: Sequence[str] | None = None) -> pa.Table:
        import pyarrow.parquet as pq

        with self.lock:
            self.file.seek(extent[0])
            data = self.file.read(extent[1])
        return pq.ParquetFile(pa.BufferReader(data)).read(columns, use_threads=False)


def _batches(rows: Iterator[Row], schema: pa.Schema) -> Iterator[pa.Table]:
    """By size, since a row may be a sentence or a book."""
    parts, size = [], 0
    while part := list(islice(rows, _ROWS_AT_ONCE)):
        parts.append(pa.Table.from_pylist(part, schema))
        if (size := size + parts[-1].nbytes) >= BATCH_BYTES:
            yield pa.concat_tables(parts)
            parts, size = [], 0
    if parts:
        yield pa.concat_tables(parts)


@dataclass(frozen=True)
class Staged:
    """Each row has a `place`, from 0. DuckDB gets streams, since it holds a table that it has read until it commits."""

    staging: Staging
    schema: pa.Schema
    # Each batch's first place, and then the number of rows.
    starts: list[int]
    extents: list[Extent]

    def __len__(self) -> int:
        return self.starts[-1]

    def batch(self, number: int, columns: Sequence[str]) -> pa.Table:
        return self.staging.read(self.extents[number], columns)

    def stream(self, columns: Sequence[str], chosen: pa.Table | None = None) -> pa.RecordBatchReader:
        """These columns with the `place`. `chosen` has places in rising order, and its other columns come along."""
        rows = pa.table({"place": np.arange(len(self))}) if chosen is None else chosen
        bounds = rows["place"].to_numpy().searchsorted(self.starts)
        schema = pa.schema([*map(self.schema.field, columns), *rows.schema])

        def batches() -> Iterator[pa.RecordBatch]:
            for number in np.flatnonzero(np.diff(bounds)).tolist():
                own = rows[bounds[number] : bounds[number + 1]]
                found = self.batch(number, columns).take(own["place"].to_numpy() - self.starts[number])
                yield from pa.Table.from_arrays([*found.columns, *own.columns], schema=schema).to_batches()

        return pa.RecordBatchReader.from_batches(schema, batches())

    def in_order(self, columns: Sequence[str], chosen: pa.Table) -> pa.RecordBatchReader:
        """The same for places in any order. The rows are dealt onto piles, and one pile at a time is sorted."""
        # So a pile, and the batches that are dealt at once, grow only with the root of the file's size.
        root = isqrt(len(self.extents))
        piles: list[list[Extent]] = [[] for _ in range(2 * root)]
        dealt = self.stream(columns, chosen.append_column("turn", pa.array(np.arange(len(chosen)))).sort_by("place"))
        while batches := list(islice(dealt, root // 2 + 1)):
            hand = pa.Table.from_batches(batches)
            pile_of = hand["turn"].to_numpy() * len(piles) // len(chosen)
            for at in np.unique(pile_of):
                piles[at].append(self.staging.write(hand.filter(pile_of == at)))
        tables = (pa.concat_tables(map(self.staging.read, pile)).sort_by("turn") for pile in piles if pile)
        return pa.RecordBatchReader.from_batches(
            dealt.schema.remove(len(dealt.schema) - 1),
            (batch for table in tables for batch in table.drop_columns("turn").to_batches()),
        )


def held(rows: Iterable[Any], kind: pa.DataType, staging: Staging | None) -> Callable[[Pick], Sequence[str]]:
    """Takes a table's rows, as lists or dicts, and gives what makes its columns: in memory, or else in `staging`."""
    if staging is None:
        found = list(rows)
        return lambda pick: pick(found)
    staged = staging.add(({"cells": row} for row in rows), pa.schema([("cells", kind)]))
    in_use = WeakValueDictionary[int, _Rows]()
    return lambda pick: StagedColumn(staged, pick, in_use)


class _Rows(list[Any]):
    """A plain list takes no weak reference."""


@dataclass(frozen=True, eq=False)
class StagedColumn(Sequence[str]):
    """To be read from top to bottom. Columns that are read side by side share each batch, through `in_use`."""

    staged: Staged
    pick: Pick
    in_use: WeakValueDictionary[int, _Rows]

    def _rows(self, number: int) -> _Rows:
        if (rows := self.in_use.get(number)) is None:
            cells = self.staged.batch(number, ["cells"])["cells"]
            rows = self.in_use[number] = _Rows(cells.to_pylist(maps_as_pydicts="strict"))
        return rows

    def __len__(self) -> int:
        return len(self.staged)

    def __iter__(self) -> Iterator[str]:
        for number in range(len(self.staged.extents)):
            rows = self._rows(number)
            yield from self.pick(rows)

    def __getitem__(self, at: Any) -> Any:
        place = range(len(self))[at]
        number = bisect_right(self.staged.starts, place) - 1
        return self.pick(self._rows(number))[place - self.staged.starts[number]]

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Sequence) and len(self) == len(other) and all(map(str.__eq__, self, other, strict=True))
        )

    __hash__ = None  # type: ignore[assignment]
