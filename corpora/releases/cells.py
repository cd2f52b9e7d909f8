"""The cells of a release's column. Each distinct value is held once, and long texts wait on disk."""

from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from io import BufferedRandom
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray

NULL = -1
# Arrow's strings hold under 2 GB in one piece.
_MOST_BYTES = 2**30


class Spool:
    """Texts in a file. All are added before any is read."""

    def __init__(self, file: BufferedRandom) -> None:
        self._file, self._bounds = file, array("q", [0])

    def add(self, text: str) -> int:
        """Gives its number."""
        self._bounds.append(self._bounds[-1] + self._file.write(text.encode()))
        return len(self._bounds) - 2

    def read(self, numbers: np.ndarray) -> pa.ChunkedArray:
        self._file.flush()
        bounds = np.frombuffer(self._bounds, np.int64)
        starts, sizes = bounds[numbers], np.where(numbers == NULL, 0, bounds[numbers + 1] - bounds[numbers])
        cuts = np.flatnonzero(np.diff(np.cumsum(sizes) // _MOST_BYTES)) + 1
        parts = zip(*(np.split(one, cuts) for one in (starts, sizes, numbers != NULL)), strict=True)
        return pa.chunked_array([self._strings(*part) for part in parts])

    def _strings(self, starts: np.ndarray, sizes: np.ndarray, is_there: np.ndarray) -> pa.Array:
        """Straight into Arrow's layout, so that a shard's texts are in memory once."""
        offsets, raw = np.r_[0, np.cumsum(sizes)].astype(np.int32), self._file.raw
        data, ends = memoryview(bytearray(int(offsets[-1]))), offsets.tolist()
        for start, begin, end in zip(starts.tolist(), ends, ends[1:], strict=False):
            raw.seek(start)
            raw.readinto(data[begin:end])
        buffers = [np.packbits(is_there, bitorder="little"), offsets, data]
        return pa.Array.from_buffers(pa.string(), len(sizes), [pa.py_buffer(one) for one in buffers])


@contextmanager
def spooled(folder: Path) -> Iterator[Spool]:
    """The file has no name, so that not even a kill leaves it behind."""
    with TemporaryFile(dir=folder) as file:
        yield Spool(file)


@dataclass(frozen=True)
class Cells:
    """Each row has a place in `values`, or `NULL`. In an array of values, the last is None for that."""

    values: NDArray[Any] | Spool
    at: NDArray[np.signedinteger[Any]]

    @classmethod
    def of(cls, values: Iterable[object], at: ArrayLike | None = None) -> Self:
        """Without `at`, a row for each value."""
        return cls._placed(np.fromiter([*values, None], object), at)

    @classmethod
    def of_ids(cls, ids: Iterable[str], at: ArrayLike | None = None) -> Self:
        """Many distinct strings take a quarter of the room when they are no Python objects."""
        return cls._placed(np.array([*ids, None], np.dtypes.StringDType(na_object=None)), at)

    @classmethod
    def _placed(cls, values: NDArray[Any], at: ArrayLike | None) -> Self:
        places = np.arange(len(values) - 1) if at is None else at
        return cls(values, np.asarray(places, np.min_scalar_type(-len(values))))

    @classmethod
    def coded(cls, column: pa.Array | pa.ChunkedArray) -> Self:
        whole = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
        if pa.types.is_list(whole.type):
            return cls.of(whole.to_pylist())
        found = whole.dictionary_encode()
        return cls.of(found.dictionary.to_pylist(), found.indices.fill_null(NULL))

    @classmethod
    def repeated(cls, value: object, rows: int) -> Self:
        return cls.of([value], np.broadcast_to(np.int8(0), rows))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        starts = np.cumsum([0, *(len(part._held) for part in parts)]).tolist()
        kind = np.min_scalar_type(-starts[-1])
        at = [np.where(one.at == NULL, NULL, one.at.astype(kind) + at) for one, at in zip(parts, starts, strict=False)]
        return cls(np.concatenate([part._held for part in parts]), np.concatenate(at))

    @property
    def _held(self) -> NDArray[Any]:
        assert not isinstance(self.values, Spool)
        return self.values

    def __len__(self) -> int:
        return len(self.at)

    def __getitem__(self, rows: slice | np.ndarray) -> Self:
        return type(self)(self.values, self.at[rows])

    def mapped(self, function: Callable[[Any], object]) -> Self:
        """Null stays null."""
        return self.of((None if value is None else function(value) for value in self._held[:-1]), self.at)

    def holds(self, value: str | None) -> NDArray[np.bool_]:
        """Which rows have this value."""
        if not isinstance(self.values, Spool):
            found = np.array([one == value for one in self.values])[self.at]
        else:
            found = self.at == NULL if value is None else [one == value for one in self.to_list()]
        return np.asarray(found, bool)

    def distinct(self) -> set[Any]:
        is_used = np.zeros(len(self._held), bool)
        is_used[self.at] = True
        return set(self._held[is_used])

    def to_list(self) -> list[Any]:
        found: list[Any] = (
            self.to_arrow(pa.string()).to_pylist() if isinstance(self.values, Spool) else self.values[self.at].tolist()
        )
        return found

    def to_arrow(self, kind: pa.DataType) -> pa.Array | pa.ChunkedArray:
        return self.values.read(self.at) if isinstance(self.values, Spool) else pa.array(self.to_list(), kind)
