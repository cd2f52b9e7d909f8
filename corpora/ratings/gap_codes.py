"""Numbers that stand for a missing rating, as 9 and -99 do in files from SPSS or Stata."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from empdata.corpora.ratings.values import number_of_cell
from empdata.schemas.ratings import Floats
from empdata.schemas.scale import number_text

_CODE = re.compile(r"-[1-9]|[89]|-?(9+[6-9]|88+|77+|66+|55+)|-100")
# With fewer ratings, a point far from the others may be chance.
_FEWEST, _ENOUGH = 8, 30


@dataclass(frozen=True)
class Outliers:
    numbers: list[float]
    # The lowest and highest of the other answers.
    others: tuple[float, float]
    are_surely_codes: bool

    @property
    def flags(self) -> str:
        return " ".join(f"--missing={number_text(number)}" for number in self.numbers)


def declared(cells: Sequence[str], codes: Sequence[str]) -> set[str]:
    """The cells that --missing names, however they spell the number or the word. A * matches any text."""
    given = [code.strip() for code in codes]
    given += [part for code in given if re.fullmatch(r"-?\d+(, ?-?\d+)+", code) for part in code.split(",")]
    words, numbers = {code.casefold() for code in given}, set(map(number_of_cell, given)) - {None}
    # A code of stars alone is literal, since some programs write that for a missing value.
    patterns = [".*".join(map(re.escape, word.split("*"))) for word in words if "*" in word and word.strip("*")]
    matches = re.compile("|".join(patterns) or "(?!)", re.DOTALL).fullmatch
    return {
        cell
        for cell in cells
        if cell.casefold() in words or number_of_cell(cell) in numbers or matches(cell.casefold())
    }


def outliers(numbers: Floats) -> Outliers | None:
    """The lowest or highest answers, if they stand apart from a scale that holds the rest."""
    if not len(numbers) or (numbers.min() % 1 and numbers.max() % 1):
        return None
    distinct = np.sort(pd.unique(numbers)).tolist()
    found = [
        one
        for below in range(4)
        for above in range(4)
        if 0 < below + above < len(distinct) - 1
        and (one := _apart(distinct, below, len(distinct) - 1 - above, numbers)) is not None
    ]
    return max(found, key=lambda one: (one.are_surely_codes, len(one.numbers)), default=None)


def _apart(distinct: list[float], low: int, high: int, numbers: Floats) -> Outliers | None:
    outside, ends = distinct[:low] + distinct[high + 1 :], (distinct[low], distinct[high])
    gaps = [ends[0] - distinct[low - 1]] if low else []
    gaps += [distinct[high + 1] - ends[1]] if high + 1 < len(distinct) else []
    span, is_every_point = ends[1] - ends[0], ends[1] - ends[0] == high - low
    are_codes = all(_CODE.fullmatch(number_text(one)) for one in outside) and (8 not in outside or 9 in outside)
    is_far = min(gaps) >= max(3, 0.75 * span)
    if min(gaps) < 2 or not (is_far or (is_every_point and are_codes and span >= 2)):
        return None
    inside = int(((numbers >= ends[0]) & (numbers <= ends[1])).sum())
    if are_codes and is_far and (inside >= _FEWEST or min(map(abs, outside)) > 9):
        return Outliers(outside, ends, are_surely_codes=True)
    is_rare = are_codes or len(numbers) - inside <= 0.05 * len(numbers)
    return Outliers(outside, ends, are_surely_codes=False) if inside >= _ENOUGH and is_rare else None
