"""Divide a whole number in given proportions."""

from collections.abc import Sequence
from fractions import Fraction


def apportion(total: int, weights: Sequence[float | Fraction]) -> list[int]:
    """By largest remainder, in exact arithmetic. A tie goes to the earlier share."""
    if not total:
        return [0] * len(weights)
    whole = sum(Fraction(weight) for weight in weights)
    exact = [total * Fraction(weight) / whole for weight in weights]
    shares = [int(share) for share in exact]
    for at in sorted(range(len(exact)), key=lambda at: shares[at] - exact[at])[: total - sum(shares)]:
        shares[at] += 1
    return shares


def top_up(total: int, weights: Sequence[float | Fraction], have: Sequence[int]) -> list[int]:
    """What to add to each share, so that they sum to `total` and come close to the proportions."""
    lacking = [max(share - held, 0) for share, held in zip(apportion(total, weights), have, strict=True)]
    return apportion(max(total - sum(have), 0), lacking)
