"""What every method of ranking returns."""

from dataclasses import dataclass

from empdata.schemas.ratings import Codes, Floats


@dataclass(frozen=True, eq=False)
class Scores:
    """By position in `names`. A candidate in no row has NaN throughout, and one in a single cluster no interval."""

    score: Floats
    standard_error: Floats
    # The ends of the 95% interval.
    low: Floats
    high: Floats
    # The rows that hold the candidate.
    comparisons: Codes
