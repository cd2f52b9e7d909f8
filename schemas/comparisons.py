"""The table of comparisons: what files and the store are read into, and what every ranking takes."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from empdata.schemas.design import StudyDesign
from empdata.schemas.ratings import Codes, Floats, Mask, Names

if TYPE_CHECKING:
    from scipy import sparse


@dataclass(frozen=True, eq=False)
class Comparisons:
    """A row for each answer, and a column for each candidate that it showed."""

    names: Names
    # Positions in `names`, and -1 where a row has fewer candidates than the widest. A row may hold one twice.
    candidates: Codes
    # Higher is better, and equal is a tie or not said: a preference is 1, -1, and best-worst 1, 0, 0, -1.
    tiers: NDArray[np.int8]
    # What rows share: their rater, their context, and the items or posts of a set, with -1 for none, as `stories`.
    design: StudyDesign = field(default_factory=StudyDesign)
    # Who saw the row's candidates in the order of its columns. None where the rater or that order is unknown.
    rater: Names | None = None
    # For a soft preference in a pair, the winner's probability minus the loser's. None if every margin is 1.
    margin: Floats | None = None

    @classmethod
    def of(
        cls,
        rows: Sequence[Sequence[tuple[str, int]]],
        cluster: Sequence[str] | None = None,
        rater: Sequence[str | None] | None = None,
    ) -> Self:
        """From each answer's (candidate, tier) pairs."""
        sizes = np.array([len(row) for row in rows], np.intp)
        is_shown = np.arange(sizes.max(initial=2)) < sizes[:, None]
        cells, tiers = np.full(is_shown.shape, None), np.zeros(is_shown.shape, np.int8)
        cells[is_shown] = np.array([name for row in rows for name, _ in row], object)
        tiers[is_shown] = [tier for row in rows for _, tier in row]
        clusters = None if cluster is None else _numbered(np.array(cluster, object))[1]
        design = StudyDesign(context=clusters)
        return cls.from_cells(cells, tiers, design, None if rater is None else np.array(rater, object))

    @classmethod
    def from_cells(cls, cells: Names, tiers: NDArray[np.int8], design: StudyDesign, rater: Names | None = None) -> Self:
        """From a table of names, with None where a row has no more."""
        names, codes = _numbered(cells.ravel())
        return cls(names, codes.reshape(cells.shape), tiers, design, rater)

    def __len__(self) -> int:
        return len(self.candidates)

    def where(self, mask: Mask | Codes) -> Self:
        """These rows. All names stay, so that the scores of two parts line up."""
        rater = None if self.rater is None else self.rater[mask]
        margin = None if self.margin is None else self.margin[mask]
        return type(self)(
            self.names, self.candidates[mask], self.tiers[mask], self.design.select_rows(mask), rater, margin
        )

    def in_order(self) -> Self:
        """Sorted within and between rows, so that no sum or random draw depends on how the answers came."""
        keys = np.where(self.is_shown, self.candidates * 256 + self.tiers + 128, -256)
        keys = np.sort(keys, axis=1)[:, ::-1]
        tiers = np.where(keys < 0, 0, keys % 256 - 128).astype(np.int8)
        others = [values for values in (self.margin, *self.crossed_units, self.cluster) if values is not None]
        order = np.lexsort(np.column_stack([*others, keys]).T)
        return replace(self, candidates=keys // 256, tiers=tiers, rater=None).where(order)

    def sum_by_name(self, values: Floats) -> sparse.csr_array:
        """Return a matrix with a row for each answer and a column for each name, from a value for each position."""
        from scipy import sparse

        indexes = np.nonzero(self.is_shown)[0], self.candidates[self.is_shown]
        return sparse.csr_array((values[self.is_shown], indexes), (len(self), len(self.names)))

    @property
    def cluster(self) -> Codes | None:
        """Rows with one code are no independent draws, as when they compare replies to one post. None if all are."""
        return self.design.item if self.design.context is None else self.design.context

    @property
    def crossed_units(self) -> list[Codes]:
        """The sampled units that rows of different clusters share."""
        rater = self.design.rater if self.design.covers_new_raters else None
        return [codes for codes in (rater, self.design.stories) if codes is not None]

    @property
    def is_shown(self) -> Mask:
        return self.candidates >= 0

    @property
    def appearances(self) -> Codes:
        """For each name, the rows that hold it."""
        ordered = np.sort(self.candidates, axis=1)
        return np.bincount(ordered[np.diff(ordered, axis=1, prepend=-1) > 0], minlength=len(self.names))


def _numbered(cells: Names) -> tuple[Names, Codes]:
    codes, names = pd.factorize(cells, sort=True)
    return np.asarray(names, object), codes
