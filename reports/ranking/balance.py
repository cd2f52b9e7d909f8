"""Whether a design gives every candidate comparable opponents, which counting assumes. It ignores who won."""

import numpy as np
import pandas as pd
from scipy import sparse

from empdata.reports.ranking.groups import connected_groups
from empdata.schemas.comparisons import Comparisons
from empdata.schemas.ratings import Codes, Floats, Mask

_TOLERANCE = 0.1
# A design with this many answers for each possible pair could have compared every pair.
_DENSE_ANSWERS_PER_PAIR = 5
_WALK_STEPS = 40


def is_balanced(c: Comparisons) -> bool:
    """Return whether, in each connected group, sets and candidates are shown about equally often and well mixed."""
    group, appearances = connected_groups(c), c.appearances
    sets, answer_counts = np.unique(np.sort(c.candidates, axis=1), axis=0, return_counts=True)
    is_regular = _is_near_median(appearances, group)
    # A gold item may be in many more sets than the others; a baseline that is in every set may not.
    if (
        _is_near_median(answer_counts, group[sets[:, -1]]).mean() < 1 - _TOLERANCE
        or is_regular.mean() < 1 - _TOLERANCE
        or appearances[is_regular].sum() < (1 - 1.5 * _TOLERANCE) * appearances.sum()
    ):
        return False
    shown = c.sum_by_name(c.is_shown.astype(float)).minimum(1)
    meetings = sparse.csr_array(shown.T @ shown)
    meetings = sparse.csr_array(meetings - sparse.diags_array(meetings.diagonal()))
    sizes = np.bincount(group)
    pair_count, met_count = sizes * (sizes - 1), np.bincount(group, (meetings > 0).sum(axis=1))
    is_dense = np.bincount(group, meetings.sum(axis=1)) >= _DENSE_ANSWERS_PER_PAIR * pair_count
    # A random design's second eigenvalue is near this bound (Feng and Li 1996). A ladder's or a league's is near 1.
    set_count = np.maximum(np.median(np.bincount(sets[sets >= 0])), 2)
    partner_count = max(c.is_shown.sum(axis=1).mean() - 1, 1)
    bound = (partner_count - 1 + 2 * np.sqrt((set_count - 1) * partner_count)) / (set_count * partner_count)
    is_mixed = ~is_dense & (_estimate_second_eigenvalues(meetings, group) <= (1 + 2 * bound) / 3)
    is_complete = met_count >= (1 - _TOLERANCE) * pair_count
    return bool((is_complete | is_mixed)[group].mean() >= 1 - _TOLERANCE)


def _is_near_median(counts: Codes, group: Codes) -> Mask:
    median = pd.Series(counts).groupby(group).transform("median").to_numpy()
    return np.asarray(abs(counts - median) <= np.maximum(1, _TOLERANCE * median))


def _estimate_second_eigenvalues(meetings: sparse.csr_array, group: Codes) -> Floats:
    """Return that of each connected group's random walk, by power iteration on all groups at once."""
    degree = np.maximum(meetings.sum(axis=1), 1)
    vector = np.random.default_rng(0).normal(size=len(group))
    for _ in range(_WALK_STEPS):
        vector = vector + meetings @ vector / degree
        vector -= (np.bincount(group, degree * vector) / np.bincount(group, degree))[group]
    norms = np.maximum(np.bincount(group, degree * vector**2), np.finfo(float).tiny)
    return np.asarray(np.bincount(group, vector * (meetings @ vector)) / norms)
