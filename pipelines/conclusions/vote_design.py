"""What votes share beside their columns, worked out in one way for `rank` and `compare`."""

from dataclasses import replace

import numpy as np

from empdata.corpora.ratings.comparisons import FileComparisons
from empdata.reports.ranking.groups import connected_groups
from empdata.schemas.comparisons import Comparisons
from empdata.schemas.ratings import Codes


def build_file_comparisons(votes: FileComparisons, notes: list[str]) -> Comparisons:
    """Return the comparisons of the groups, or without --by of the candidates, with their whole design."""
    c = votes.grouped or votes.comparisons
    if c.design.context is None and not np.array_equal(c.names, votes.comparisons.names):
        notes.append("Rows that show the same candidate are taken to belong together. --within names a column instead.")
        return add_shared_units(c, votes.comparisons.candidates)
    return c


def add_shared_units(grouped: Comparisons, candidates: Codes, contexts: Codes | None = None) -> Comparisons:
    """Return `grouped` with what its rows share, from the codes of the items that they show, with -1 for none.

    `contexts` has each item's context. Ten answers on the same two replies say less than ten on different replies.
    """
    units = np.sort(candidates if contexts is None else np.where(candidates < 0, -1, contexts[candidates]), axis=1)
    linked = connected_groups(replace(grouped, names=np.arange(units.max() + 1), candidates=units))[units[:, -1]]
    if np.bincount(linked).max() <= len(linked) / 2:
        return replace(grouped, design=replace(grouped.design, context=linked))
    item = np.unique(np.sort(candidates, axis=1), axis=0, return_inverse=True)[1].ravel()
    return replace(grouped, design=replace(grouped.design, item=item, stories=units))
