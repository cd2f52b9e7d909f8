"""Number a million ids in the order of their text, working on Arrow's bytes."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

_WORD = 8
_FIRST_BYTES = np.array([2**64 - 2 ** (64 - 8 * count) for count in range(_WORD + 1)], np.uint64)


def numbered(cells: pa.ChunkedArray) -> tuple[NDArray[np.int32], pa.Array]:
    """Each cell's place among the distinct ones, and those in order."""
    # Short ids, as many are, fit in a number, which is hashed and sorted in half the time that text takes.
    is_short = is_plain(cells) and all(np.diff(starts).max() <= _WORD for _, starts in _chunks(cells))
    coded = (_as_numbers(cells) if is_short else cells).dictionary_encode().combine_chunks()
    if is_short:
        order = np.argsort(numbers := coded.dictionary.to_numpy())
        names = pc.ascii_rtrim(pa.array(numbers[order].astype(">u8").view(f"S{_WORD}"), pa.string()), "\0")
    else:
        order = pc.sort_indices(coded.dictionary).to_numpy()
        names = coded.dictionary.take(order)
    rank = np.empty(len(order), np.int32)
    rank[order] = np.arange(len(order))
    return rank[coded.indices.to_numpy()], names


def is_plain(cells: pa.ChunkedArray) -> bool:
    """Whether all characters are ASCII, and none is a space or comes before it, as NUL and line breaks do."""
    # As signed numbers, the bytes beyond ASCII are negative.
    return all(data[starts[0] : starts[-1]].min(initial=127) > ord(" ") for data, starts in _chunks(cells))


def _as_numbers(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """With the first character in the highest byte, and NUL after the last, so that they sort as the text does."""
    parts = []
    for data, starts in _chunks(cells):
        padded = np.append(data, np.zeros(_WORD, np.int8))
        from_each_byte = np.ndarray(len(data) + 1, ">u8", padded, strides=(1,))
        parts.append(from_each_byte[starts[:-1]].astype(np.uint64) & _FIRST_BYTES.take(np.diff(starts)))
    return pa.chunked_array(parts, pa.uint64())


def _chunks(cells: pa.ChunkedArray) -> Iterator[tuple[NDArray[np.int8], NDArray[np.int32]]]:
    """Each one's bytes, and where in them each text starts and the last ends."""
    for chunk in filter(len, cells.cast(pa.string()).chunks):
        _, starts, data = chunk.buffers()
        yield np.frombuffer(data, np.int8), np.frombuffer(starts, np.int32, len(chunk) + 1, 4 * chunk.offset)
