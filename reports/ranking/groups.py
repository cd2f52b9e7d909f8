"""Which candidates can be set against each other at all."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from empdata.schemas.comparisons import Comparisons
from empdata.schemas.ratings import Codes


def connected_groups(c: Comparisons) -> Codes:
    """A number from 0 for each name. Two share one if a chain of comparisons links them; one in no row is alone."""
    row, place = np.nonzero(c.is_shown)
    ends = c.candidates.max(axis=1)[row], c.candidates[row, place]
    links = sparse.coo_array((np.ones(len(row)), ends), shape=(len(c.names), len(c.names)))
    return np.asarray(connected_components(links, directed=False)[1], np.intp)
