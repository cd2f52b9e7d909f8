"""How to read ratings: their columns, and their scale."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from empdata.corpora.formats.table import plain_name
from empdata.corpora.ratings.flags import ColumnFlags
from empdata.corpora.ratings.values import Coding, Refusal, by_guess, by_order, by_question, of_many_numbers
from empdata.schemas.errors import InputError, listing, quoted
from empdata.schemas.ratings import Codes, Floats
from empdata.schemas.scale import LEVELS, Level

if TYPE_CHECKING:
    from empdata.schemas.protocol import Protocol
    from empdata.schemas.questions.base import RatedQuestion


@dataclass(frozen=True)
class Reading:
    columns: ColumnFlags = field(default_factory=ColumnFlags)
    level: str | None = None
    scale: Sequence[float] | None = None
    order: Sequence[str] = ()
    exclude: Sequence[str] = ()
    missing: Sequence[str] = ()
    protocol: Protocol | None = None
    # A workspace's protocol applies only to questions that have its names; one that the user names applies to all.
    protocol_is_named: bool = False

    def __post_init__(self) -> None:
        if self.scale is not None and (len(self.scale) != 2 or not self.scale[0] < self.scale[1]):
            raise InputError("--scale takes the lowest and the highest point, as in --scale 1,4.")

    def question_for(self, name: str) -> RatedQuestion | None:
        if self.protocol is None or self.scale or self.order:
            return None
        rated = self.protocol.rated
        named = next((question for question in rated if plain_name(question.name) == plain_name(name)), None)
        if named or not self.protocol_is_named:
            return named
        if len({(question.signature, question.scale) for question in rated}) == 1:
            return rated[0].model_copy(update={"name": name})
        raise InputError(
            f"The protocol has no rated question called {quoted(name)}. Name the column after one of: "
            f"{listing([q.name for q in rated])}."
        )

    def coded(self, name: str, code: Codes, distinct: pd.Index[str], refuse: Refusal) -> tuple[Floats, Coding]:
        """From answers as `pd.factorize` gives them: each one's number, which is NaN for a gap."""
        level, bounds = check_level(self.level), (float(self.scale[0]), float(self.scale[1])) if self.scale else None
        is_guessed = not self.question_for(name) and not self.order
        if is_guessed and (found := of_many_numbers(distinct, level, bounds, refuse)):
            return found[0][code], found[1]
        values = distinct.tolist()
        if question := self.question_for(name):
            coding = by_question(values, question, level, refuse)
        elif self.order:
            coding = by_order(values, self.order, level, refuse)
        else:
            coding = by_guess(values, np.bincount(code).tolist(), level, bounds, refuse)
        return np.array([coding.number_of.get(value, np.nan) for value in values])[code], coding


def natural(name: str) -> list[tuple[int, str]]:
    """A sort key that puts rating_2 before rating_10."""
    return [
        (int(part), "") if part.isascii() and part.isdigit() and len(part) < 20 else (-1, part)
        for part in re.split(r"([0-9]+)", name)
    ]


def check_level(level: str | None) -> Level | None:
    for known in (None, *LEVELS):
        if level == known:
            return known
    raise InputError(f"--level is {quoted(level)}, but the levels are {', '.join(LEVELS)}.")
