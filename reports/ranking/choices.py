"""Answers as a series of choices, each by Luce's rule: a candidate's chance goes with exp(score)."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from empdata.schemas.comparisons import Comparisons
from empdata.schemas.ratings import Codes, Floats


@dataclass(frozen=True, eq=False)
class Choices:
    """A column for each choice, and a row for each place."""

    # The answer that each is part of.
    row: Codes
    # 1 for a choice of the best, -1 for one of the worst, and 0 where the place was not on offer.
    sign: Codes
    candidate: Codes
    # Sums to 1 in each column. Tied candidates share it.
    chosen: Floats

    @classmethod
    def of(cls, c: Comparisons) -> Self:
        """The best is picked from all, then the next from the rest. If the rest has a worst but no best, that is."""
        row, tiers = np.arange(len(c)), np.ascontiguousarray(np.where(c.is_shown, c.tiers, np.nan).T)
        steps: list[tuple[Codes, Codes, Floats]] = []
        while not steps or len(row):
            top, bottom = tiers == np.fmax.reduce(tiers), tiers == np.fmin.reduce(tiers)
            is_worst = (top.sum(axis=0) > 1) & (bottom.sum(axis=0) == 1)
            picked = np.where(is_worst, bottom, top)
            steps.append((row, np.where(is_worst, -1, 1) * ~np.isnan(tiers), picked / picked.sum(axis=0)))
            tiers = np.where(picked, np.nan, tiers)
            goes_on = np.fmax.reduce(tiers) > np.fmin.reduce(tiers)
            row, tiers = row[goes_on], tiers.compress(goes_on, axis=1)
        row, sign, chosen = (np.concatenate(parts, axis=-1) for parts in zip(*steps, strict=True))
        if c.margin is not None:
            chosen = c.margin[row] * chosen + (1 - c.margin[row]) * (sign != 0) / 2
        return cls(row, sign, np.ascontiguousarray(np.maximum(c.candidates[row].T, 0)), chosen)

    def chances(self, score: Floats) -> Floats:
        strength = np.exp(self.sign * score[self.candidate]) * (self.sign != 0)
        return np.asarray(strength / strength.sum(axis=0))

    def summed(self, values: Floats, by: Codes, names: int) -> sparse.csr_array:
        """A row for each value of `by`, which numbers the choices, and a column for each name."""
        at = np.broadcast_to(by, values.shape).ravel(), self.candidate.ravel()
        return sparse.csr_array((values.ravel(), at), shape=(by.max(initial=0) + 1, names))

    def information(self, score: Floats) -> sparse.csr_array:
        """Fisher's: the sum over choices of diag(p) - p p'."""
        chances = self.summed(self.chances(score), np.arange(len(self.row)), len(score))
        return (sparse.diags_array(chances.sum(axis=0)) - chances.T @ chances).tocsr()
