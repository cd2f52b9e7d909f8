"""How many items and raters it takes to find a difference between two groups."""

import math
from bisect import bisect_left
from dataclasses import dataclass

from scipy.special import nctdtr, stdtrit

from empdata.reports.inference.significance import LEVEL

MOST = 10_000_000
FEWEST_RATERS, RATER_COST = 5, 10


@dataclass(frozen=True)
class Noise:
    """The variance of a difference is item / items + rater / raters + rating / ratings, each counted for one group."""

    item: float
    rater: float
    rating: float
    # Ratings of an item in each group.
    each: int

    def error(self, items: int, raters: int) -> float:
        return math.sqrt(self._of_items / items + self.rater / raters)

    def power(self, difference: float, items: int, raters: int) -> float:
        """The chance that a two-sided test at 5% finds it, by the noncentral t with Satterthwaite's degrees."""
        error = self.error(items, raters)
        degrees = error**4 / ((self._of_items / items) ** 2 / (items - 1) + (self.rater / raters) ** 2 / (raters - 1))
        missed = float(nctdtr(degrees, difference / error, stdtrit(degrees, 1 - LEVEL / 2)))
        # Far out, SciPy gives NaN for what is 0.
        return 1.0 if math.isnan(missed) else 1 - missed

    def items_needed(self, difference: float, power: float, raters: int) -> int | None:
        """None if these raters are too few, however much they rate. Each rater gets an item."""
        sizes = range(max(2, math.ceil(raters / self.each)), MOST)
        at = bisect_left(sizes, power, key=lambda items: self.power(difference, items, raters))
        return sizes[at] if at < len(sizes) else None

    def cheapest_raters(self, difference: float, power: float) -> int | None:
        """The number that takes the least work in all, where instructing a rater counts as RATER_COST ratings."""
        tried = {math.ceil(max(FEWEST_RATERS, self.each) * 1.1**step) for step in range(130)}
        work = {
            raters: items * self.each + RATER_COST * raters
            for raters in sorted(tried)
            if (items := self.items_needed(difference, power, raters))
        }
        return min(work, key=work.__getitem__, default=None)

    @property
    def _of_items(self) -> float:
        return self.item + self.rating / self.each
