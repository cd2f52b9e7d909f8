"""Hash the runs of four words in texts. Case, punctuation and apostrophes don't count."""

import re
import zlib
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Hashes = NDArray[np.uint64]
_MIXERS = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9, 0xD6E8FEB86659FD93], dtype=np.uint64)
_RUN = len(_MIXERS)
_WORD = re.compile(r"[\u3040-\u30ff\u4e00-\u9fff]|\w+")


def word_runs(texts: Sequence[str]) -> list[Hashes]:
    """Each text's distinct hashes, in order. A shorter text is one run."""
    # What stands between spaces repeats a lot, so Python reads each such piece once.
    split = pc.ascii_split_whitespace(pa.array(texts, pa.large_string()))
    pieces = split.flatten().dictionary_encode()
    coded = pa.array(map(_codes, pieces.dictionary.to_pylist()), pa.list_(pa.uint64())).take(pieces.indices)
    codes, bounds = coded.flatten().to_numpy(), coded.offsets.to_numpy()[split.offsets.to_numpy()].tolist()
    hashes, found = _mixed(np.lib.stride_tricks.sliding_window_view(np.pad(codes, (0, _RUN)), _RUN)), []
    for text, start, end in zip(texts, bounds, bounds[1:], strict=False):
        if end - start < _RUN:
            few = codes[start:end].tolist() or [zlib.crc32(text.encode())]
            found.append(_mixed(np.array([few], np.uint64)))
        else:
            own = np.sort(hashes[start : end - _RUN + 1])
            found.append(own[np.concatenate(([True], own[1:] != own[:-1]))])
    return found


def _codes(piece: str) -> list[int]:
    return [zlib.crc32(word.encode()) for word in _WORD.findall(piece.casefold().replace("'", "").replace("’", ""))]


def _mixed(runs: Hashes) -> Hashes:
    """A hash for each row of words' codes."""
    mixed = runs @ _MIXERS[: runs.shape[1]]
    found: Hashes = (mixed ^ (mixed >> np.uint64(31))) * _MIXERS[0]
    return found
