"""From a standard error to an interval and a p, and from several p to corrected ones."""

from collections.abc import Sequence

from scipy.special import stdtr, stdtrit

from empdata.reports.estimate import Estimate

LEVEL = 0.05


def tested(value: float, error: float, degrees: float) -> Estimate:
    """By Student's t, two-sided, against zero."""
    reach, p = float(stdtrit(degrees, 1 - LEVEL / 2)) * error, float(2 * stdtr(degrees, -abs(value) / error))
    return Estimate(value, (value - reach, value + reach), standard_error=error, p=p)


def holm(ps: Sequence[float | None]) -> list[float | None]:
    """A test that could not be run still counts toward the family."""
    adjusted, worst = list(ps), 0.0
    for rank, (p, at) in enumerate(sorted((p, at) for at, p in enumerate(ps) if p is not None)):
        adjusted[at] = worst = max(worst, min((len(ps) - rank) * p, 1.0))
    return adjusted
