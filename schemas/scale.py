"""Levels of measurement, and numbers as they are written in answers."""

import math
import re
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

Level = Literal["nominal", "ordinal", "interval", "ratio", "linear", "masi", "jaccard"]
LEVELS: tuple[Level, ...] = get_args(Level)

# For answers that are sets of choices. Each word is then a JSON list.
SET_LEVELS = ("masi", "jaccard")

_PLAIN_DIGITS = str.maketrans("−－．０１２３４５６７８９", "--.0123456789")
_NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")


class Pieces(NamedTuple):
    """An answer that says something of each token of a text, or of each item of a set."""

    names: tuple[str, ...]
    values: tuple[int, ...]


@dataclass(frozen=True)
class Scale:
    """How one question's answers are measured. Words are coded 0, 1, 2… in the order of `words`."""

    level: Level
    low: float
    high: float
    words: tuple[str, ...] = ()
    # How many answers there are to choose from, where a protocol or a flag says so.
    points: int | None = None
    # For spans and comparisons: what a piece is, and each word's pieces. The level is then that of the pieces.
    unit: Literal["token", "candidate"] | None = None
    pieces: tuple[Pieces, ...] = ()
    # The labels of spans, in the order of their bits in a piece's value.
    labels: tuple[str, ...] = ()

    @property
    def is_ordered(self) -> bool:
        return not self.unit and self.level not in ("nominal", *SET_LEVELS)

    @property
    def span(self) -> str:
        return f"from {number_text(self.low)} to {number_text(self.high)}"

    def holds(self, value: float) -> bool:
        return self.low <= value <= self.high

    def name(self, value: float) -> str:
        return self.words[int(value)] if self.words else number_text(value)


def parse_number(text: str) -> float | None:
    """None for anything but a plain finite number: float() would also take 'nan' and '1_0'."""
    text = text.strip().translate(_PLAIN_DIGITS)
    return float(text) if _NUMBER.fullmatch(text) and math.isfinite(float(text)) else None


def number_text(value: float) -> str:
    """One spelling for each number, so that 3 and 3.0 are the same answer."""
    return str(int(value)) if float(value).is_integer() and abs(value) < 1e15 else repr(float(value))
