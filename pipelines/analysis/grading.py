"""Whether one question's labels can be used. A label pools an item's ratings, so it is more reliable than any one."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

from empdata.reports.agreement.summary import MIN_VERDICT_ITEMS
from empdata.reports.render.tables import interval_of
from empdata.schemas.errors import counted
from empdata.schemas.outcome import Row

# Krippendorff's bounds.
RELIABLE, TENTATIVE = 0.8, 0.667
# An interval from below this to above RELIABLE holds every verdict.
_USELESS = 0.5
BOUNDS = (
    f"The verdict is on the labels, each of which pools an item's ratings. They are reliable from {RELIABLE}, with the "
    f"95% interval above {TENTATIVE}, and allow tentative conclusions from {TENTATIVE}. There is no verdict on fewer "
    f"than {MIN_VERDICT_ITEMS} items with two ratings, or where the interval runs from below {_USELESS} to above "
    f"{RELIABLE}. A favourable verdict takes an interval that starts at {_USELESS} or above."
)


class Grade(StrEnum):
    GOOD = "good"
    TENTATIVE = "tentative"
    POOR = "poor"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Graded:
    question: str
    grade: Grade
    # Of the labels. Less than none is given as 0.
    reliability: float | None
    reason: str


def graded(row: Row, split_half: Mapping[str, float | None], perfect_bounds: Mapping[str, float]) -> Graded:
    """`row` is one of `agreement`. `split_half` has the questions that compare items."""
    name, value, interval = row["question"], row["reliability"], row["reliability_ci"]
    source = f" (95% interval {interval_of(row, 'reliability')})" if interval else ""
    if (half := split_half.get(name)) is not None:
        value, source = of_both_halves(half), f" ({half:.2f} between two halves of the answers)"
    elif value is None and row["alpha"] is not None and row["alpha"] <= 0:
        value = 0
    if row["pairable"] < MIN_VERDICT_ITEMS and half is None:
        have = f"Only {counted(row['pairable'], 'item has', 'items have')}" if row["pairable"] else "No item has"
        return Graded(
            name, Grade.UNKNOWN, None, f"{have} two or more ratings, and a verdict takes {MIN_VERDICT_ITEMS}."
        )
    if half is not None and row["items"] < MIN_VERDICT_ITEMS:
        reason = f"Only {counted(row['items'], 'set')} compared, and a verdict takes {MIN_VERDICT_ITEMS}."
        return Graded(name, Grade.UNKNOWN, None, reason)
    if value is None:
        why = "The answers don't vary" if row["alpha"] is None else "These answers give no figure for the labels"
        return Graded(name, Grade.UNKNOWN, None, f"{why}, so their reliability is unknown.")
    value = max(value, 0)
    low, high = interval or (0, value)
    if half is not None:
        # Fisher's z, with an observation for each set.
        margin = 1.96 / math.sqrt(row["items"] - 3)
        low, high = of_both_halves(math.tanh(math.atanh(min(max(half, 0), 0.999)) - margin)), value
    elif not interval and value > 1 - 1e-9:
        # The rule of three at 50% chance disagreement, or alpha's bound where skewed answers make that lower.
        low = min(1 - 6 / row["pairable"], perfect_bounds.get(name, 1))
    found = f"The labels' reliability is {value:.2f}{source}"
    if low < _USELESS and (high >= RELIABLE or round(value, 2) >= TENTATIVE):
        return Graded(name, Grade.UNKNOWN, value, f"{found}: too uncertain for a verdict.")
    # By the figure as it is shown, so that 0.80 never stands beside "below 0.8".
    if round(value, 2) >= RELIABLE and low >= TENTATIVE:
        return Graded(name, Grade.GOOD, value, f"{found}: reliable.")
    if round(value, 2) >= TENTATIVE:
        return Graded(name, Grade.TENTATIVE, value, f"{found}: enough for tentative conclusions.")
    return Graded(name, Grade.POOR, value, f"{found}: below the {TENTATIVE} that tentative conclusions take.")


def of_both_halves(split_half: float) -> float:
    """Spearman and Brown's step, since scores come from all the answers."""
    return 2 * split_half / (1 + split_half) if split_half > 0 else 0
