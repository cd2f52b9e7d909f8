"""Weigh the flags of `raters check`. A flag asks for a look; only some are evidence of careless answers."""

from collections.abc import Sequence
from statistics import median

from empdata.schemas.outcome import Row


def list_careless(raters: Sequence[Row]) -> list[Row]:
    """Return the flagged `raters` who fail gold items, or who follow the others far less than is usual."""
    correlations = [row["correlation"] for row in raters if not row["flagged"] and row["correlation"] is not None]
    threshold = median(correlations or [1]) / 2

    def is_careless(row: Row) -> bool:
        kinds = {reason.partition(":")[0] for reason in row["reasons"]}
        if kinds <= {"speed", "pasted"} and (row["correlation"] is None or row["evidence"] == "thin"):
            return False
        return "gold" in kinds or row["correlation"] is None or row["correlation"] < threshold

    return [row for row in raters if row["flagged"] and is_careless(row)]


def sort_by_evidence(raters: Sequence[Row]) -> list[Row]:
    """Return the careless `raters` first, then the other flagged ones by correlation, then the rest in order."""
    careless = {row["rater"] for row in list_careless(raters)}
    flagged = [row for row in raters if row["flagged"]]
    flagged.sort(key=lambda row: (row["rater"] not in careless, row["correlation"] or 0))
    return flagged + [row for row in raters if not row["flagged"]]
