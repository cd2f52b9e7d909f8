"""py3langid's scores, for many texts at once. It walks one text's bytes in Python, which is twenty times slower."""

import threading
import unicodedata
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

# The bytes are cut into lanes that are walked side by side. A feature is a few bytes long, so a lane that starts a
# little early is in the right state when its own bytes begin.
_LANE, _EARLY = 96, 12
# It is in no UTF-8 text, and so in no feature.
_BETWEEN = b"\xff"
_loading = threading.Lock()


class _Model(NamedTuple):
    """An automaton that finds features in bytes, and naive Bayes over their counts."""

    moves: NDArray[np.uint32]
    first_move: NDArray[np.int32]
    # The feature that ends in each state, or -1.
    feature: NDArray[np.int32]
    weights: NDArray[np.float32]
    priors: NDArray[np.float32]
    # A language has a column for each of its scripts.
    codes: list[str]


def scores(texts: Sequence[str]) -> tuple[list[str], NDArray[np.float32]]:
    """The languages' codes, and a row of log-likelihoods for each text. A text with no feature has only zeros."""
    from scipy.sparse import csr_array

    with _loading:
        model = _model()
    encoded = [unicodedata.normalize("NFC", text).encode() + _BETWEEN for text in texts]
    feature = _features(model, b"".join(encoded))
    owner, known = np.repeat(np.arange(len(texts)), [len(one) for one in encoded]), len(model.weights)
    cells, counts = np.unique((owner * known + feature)[feature >= 0], return_counts=True)
    starts = cells.searchsorted(np.arange(len(texts) + 1) * known)
    found = csr_array((np.log1p(counts, dtype=np.float32), cells % known, starts), (len(texts), known))
    return model.codes, (found @ model.weights + model.priors) * (np.diff(starts) > 0)[:, None]


def _features(model: _Model, data: bytes) -> NDArray[np.int32]:
    padded = np.frombuffer(_BETWEEN * _EARLY + data + _BETWEEN * _LANE, np.uint8)
    steps = np.lib.stride_tricks.sliding_window_view(padded, _EARLY + _LANE)[::_LANE].T
    states = np.zeros((len(steps) + 1, steps.shape[1]), model.moves.dtype)
    for at, byte in enumerate(steps):
        states[at + 1] = model.moves.take(model.first_move.take(states[at]) + byte)
    return model.feature.take(states[-_LANE:].T.ravel()[: len(data)])


@cache
def _model() -> _Model:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    own = LanguageIdentifier.from_model_file(MODEL_FILE)
    automaton = np.asarray(own.tk_nextmove), np.array(own.tk_row, np.int32) << 8, np.array(own.tk_output, np.int32)
    return _Model(*automaton, own.nb_ptc.astype(np.float32), own.nb_pc, own.nb_classes)
