"""Find reposts: texts of which most runs of four words are also in another."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import BinaryIO

import numpy as np

from empdata.corpora.store import sketches, texts
from empdata.corpora.store.database import Db, Store
from empdata.pipelines.cleaning.word_runs import Hashes, word_runs
from empdata.pipelines.engines import on_all_cores

DEFAULT_SHARE = 0.7
_SKETCH, _NEIGHBOURS, _BATCH_LETTERS, _BITS = 16, 8, 1_000_000, 1024


def groups(texts: Iterable[str], share: float = DEFAULT_SHARE, places: Sequence[int] | None = None) -> list[int]:
    """For each text, the position of the first one that it is a near-duplicate of, directly or through others.

    With `places`, the texts may come in any order, and these are their positions. Only texts that share some of their
    smallest hashes are compared, so time grows with the texts and not their pairs.
    """
    with (
        TemporaryDirectory(prefix="empdata-") as folder,
        TemporaryFile(dir=folder) as file,
        sketches.opened(Path(folder) / "sorting") as db,
    ):
        runs = _Runs(file, db, texts, places)
        for batch in _shared_hashes(sketches.sorted_hashes(db)):
            sketches.add_pairs(db, *_may_match(*batch, runs, share))
        return _joined(_candidates(db, runs.sizes), runs, share)


def stored_groups(store: Store, text_ids: Sequence[str], share: float) -> list[int]:
    order = texts.stored_order(store, text_ids)
    words = (text for batch in texts.in_batches(store, order) for text in batch["original"].to_pylist())
    return groups(words, share, order["place"].to_numpy())


class _Runs:
    """Every text's hashes. They outweigh the texts and wait on disk, while the smallest go to DuckDB to be sorted."""

    def __init__(self, file: BinaryIO, db: Db, texts: Iterable[str], places: Sequence[int] | None) -> None:
        self._file, sizes, bitmaps = file, list[int](), bytearray()
        for hashes, own_sizes, smallest, bitmap in on_all_cores(_hashed, _batches(texts)):
            file.write(hashes)
            start, end = len(sizes), len(sizes) + len(own_sizes)
            owners = np.arange(start, end) if places is None else np.asarray(places[start:end])
            sketches.add_hashes(db, smallest, owners.repeat(np.minimum(own_sizes, _SKETCH)))
            sizes += own_sizes
            bitmaps += bitmap
        self._arrival = np.arange(len(sizes)) if places is None else np.argsort(places)
        self.sizes = np.array(sizes, np.int64)[self._arrival]
        self._ends = np.cumsum(sizes, dtype=np.int64)[self._arrival]
        self._bitmaps = np.frombuffer(bitmaps, np.uint64).reshape(-1, _BITS // 64)

    def of(self, at: int) -> Hashes:
        self._file.seek(8 * (self._ends[at] - self.sizes[at]))
        return np.frombuffer(self._file.read(8 * self.sizes[at]), np.uint64)

    def bitmaps(self, at: np.ndarray) -> np.ndarray:
        found: np.ndarray = self._bitmaps.take(self._arrival[at], axis=0)
        return found


def _batches(texts: Iterable[str]) -> Iterator[list[str]]:
    batch, letters = [], 0
    for text in texts:
        batch.append(text)
        letters += len(text) + 100
        if letters >= _BATCH_LETTERS:
            yield batch
            batch, letters = [], 0
    if batch:
        yield batch


def _hashed(texts: list[str]) -> tuple[bytes, list[int], Hashes, bytes]:
    """All hashes; how many each text has; each text's smallest; and a bitmap of each text's hashes."""
    runs = word_runs(texts)
    hashes, sizes = np.concatenate(runs), [len(own) for own in runs]
    bits = np.zeros((len(runs), _BITS), bool)
    bits[np.arange(len(runs)).repeat(sizes), hashes // np.uint64(2**64 // _BITS)] = True
    return hashes.tobytes(), sizes, np.concatenate([own[:_SKETCH] for own in runs]), np.packbits(bits).tobytes()


def _shared_hashes(in_order: Iterable[list[np.ndarray]]) -> Iterator[tuple[Hashes, np.ndarray, np.ndarray]]:
    """Those that several texts have, their texts, and which rows are new: a batch starts with the end of the last."""
    hashes, owners = np.empty(0, np.uint64), np.empty(0, np.int32)
    for more_hashes, more_owners in in_order:
        hashes, owners = np.r_[hashes[-_NEIGHBOURS:], more_hashes], np.r_[owners[-_NEIGHBOURS:], more_owners]
        repeats = hashes[1:] == hashes[:-1]
        rows = np.flatnonzero(np.r_[repeats, False] | np.r_[False, repeats])
        yield hashes[rows], owners[rows], rows >= len(hashes) - len(more_hashes)


def _may_match(hashes: Hashes, owners: np.ndarray, is_new: np.ndarray, runs: _Runs, share: float) -> np.ndarray:
    """Pairs of texts, in two rows. A stock phrase is in thousands of texts: each is compared with only a few."""
    # Fetched once, since the bitmaps of a large corpus lie far apart in memory.
    bitmaps, sizes, pairs = runs.bitmaps(owners), runs.sizes[owners], []
    for step in range(1, _NEIGHBOURS + 1):
        a, b = slice(-step), slice(step, None)
        # Each bit in which two bitmaps differ stands for a run that one of the texts lacks.
        lacking = np.einsum("ij->i", np.bitwise_count(bitmaps[a] ^ bitmaps[b]), dtype=np.int64)
        is_alike = _is_enough((sizes[a] + sizes[b] - lacking) // 2, sizes[a], sizes[b], share)
        rows = np.flatnonzero(is_alike & (hashes[a] == hashes[b]) & is_new[b])
        pairs.append(owners[[rows, rows + step]])
    return np.hstack(pairs)


def _candidates(db: Db, sizes: np.ndarray) -> Iterator[tuple[int, int]]:
    """Pairs that share two of their smallest hashes, or the only one."""
    for a, b, counts in sketches.counted_pairs(db):
        is_close = counts >= np.minimum(np.minimum(sizes[a], sizes[b]), 2)
        yield from zip(a[is_close].tolist(), b[is_close].tolist(), strict=True)


def _is_enough(shared: np.ndarray | int, a: np.ndarray | int, b: np.ndarray | int, share: float) -> np.ndarray:
    """Of the shorter text, so that an added footer changes nothing; but a quoted line doesn't make a repost."""
    enough: np.ndarray = (shared >= share * np.minimum(a, b)) & (shared >= np.maximum(a, b) / 3)
    return enough


def _joined(pairs: Iterable[tuple[int, int]], runs: _Runs, share: float) -> list[int]:
    first, runs_of = list(range(len(runs.sizes))), lru_cache(maxsize=1000)(runs.of)

    def root(at: int) -> int:
        while first[at] != at:
            first[at] = first[first[at]]
            at = first[at]
        return at

    for a, b in pairs:
        if root(a) != root(b):
            fewer, more = sorted((runs_of(a), runs_of(b)), key=len)
            shared = int(np.count_nonzero(more.take(more.searchsorted(fewer), mode="clip") == fewer))
            if _is_enough(shared, len(fewer), len(more), share):
                first[max(root(a), root(b))] = min(root(a), root(b))
    return [root(at) for at in range(len(first))]
