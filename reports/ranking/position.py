"""Does a rater favour a place on the screen, whatever stands there?"""

from dataclasses import dataclass

import numpy as np
from scipy import special


@dataclass(frozen=True)
class PositionBias:
    """All but `answers` are None if every answer was a tie."""

    # Those that are not all ties.
    answers: int
    # The share of them in which the first place was the best, and that share by chance.
    first: float | None = None
    expected: float | None = None
    # Of the test that all places win alike: exact for pairs, else chi-square.
    p: float | None = None
    # The place that won most, from 0.
    favoured: int | None = None


def position_bias(shown: list[list[int]]) -> PositionBias:
    """`shown` has each answer's tiers, in the order of the places on the rater's screen."""
    decided = [tiers for tiers in shown if len(set(tiers)) > 1]
    if not decided:
        return PositionBias(0)
    wins, chance = np.zeros((2, max(map(len, decided))))
    for tiers in decided:
        is_best = np.array(tiers) == max(tiers)
        wins[: len(tiers)] += is_best / is_best.sum()
        chance[: len(tiers)] += 1 / len(tiers)
    if len(wins) == 2:
        p = min(2 * special.bdtr(wins.min(), len(decided), 0.5), 1)
    else:
        p = special.chdtrc(len(wins) - 1, ((wins - chance) ** 2 / chance).sum())
    first, expected = float(wins[0] / len(decided)), float(chance[0] / len(decided))
    return PositionBias(len(decided), first, expected, float(p), int(wins.argmax()))
