"""How far alpha moved from one round to the next."""

import numpy as np
import pandas as pd

from empdata.reports.agreement.alpha import alpha_left_out
from empdata.reports.estimate import Estimate
from empdata.schemas.ratings import Ratings


def change(before: Estimate, after: Estimate, earlier: Ratings, later: Ratings) -> Estimate:
    """The interval is Zou's (2007), from the two alphas' own. Items that both rounds had make their errors alike."""
    if before.value is None or after.value is None:
        return Estimate.undefined("one of the rounds has no alpha")
    value = after.value - before.value
    if before.interval is None or after.interval is None:
        return Estimate(value, note="the change has no interval, since one of the rounds has none")
    alike = _correlation(earlier, later)

    def reach(first: float, second: float) -> float:
        return float(np.sqrt(max(first**2 + second**2 - 2 * alike * first * second, 0)))

    down = reach(after.value - after.interval[0], before.interval[1] - before.value)
    up = reach(after.interval[1] - after.value, before.value - before.interval[0])
    return Estimate(value, (value - down, value + up))


def _correlation(earlier: Ratings, later: Ratings) -> float:
    """Between the two alphas, by how each moves when an item is left out."""
    pairable = [one.pairable() for one in (earlier, later)]
    if not set(pairable[0].items) & set(pairable[1].items):
        return 0.0
    moves = [pd.Series(alpha_left_out(one).item, one.items) for one in pairable]
    first, second = (one - one.mean() for one in moves)
    spread = np.sqrt((first**2).sum() * (second**2).sum())
    return float((first * second).sum() / spread) if spread else 0.0
