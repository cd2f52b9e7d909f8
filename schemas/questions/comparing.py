"""What the questions about items side by side share.

On a screen and in a prompt, an answer names letters. `renamed` puts the items' ids in their place before it is stored.
"""

import json
import re
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from pydantic import PrivateAttr

from empdata.schemas.errors import listing, quoted
from empdata.schemas.hashing import digest
from empdata.schemas.questions.base import AnswerError, Question, RatedQuestion
from empdata.schemas.questions.choice import Choice
from empdata.schemas.records import Json
from empdata.schemas.scale import Scale
from empdata.schemas.yaml_file import mistake

TIE = "tie"


class Comparing(RatedQuestion):
    control = "options"
    needs_item = True
    levels = ("interval",)
    release_type = "float64"

    _letters: str = PrivateAttr("AB")

    @abstractmethod
    def tiers(self, answer: str, names: Sequence[str]) -> list[int]:
        """For each name, how high a stored answer puts it. Equal numbers are a tie, or not said."""

    @abstractmethod
    def from_tiers(self, tiers: Mapping[str, float]) -> str:
        """The stored answer that comes closest to these."""

    def renamed(self, answer: str, old: Sequence[str], new: Sequence[str]) -> str:
        return self.from_tiers(dict(zip(new, self.tiers(answer, old), strict=True)))

    def fit_to_item(self, roles: Sequence[str], letters: str, index: int) -> None:
        if not letters:
            raise mistake(
                f"a {self.type} question needs `fields` and `compare` under `item`.", "questions", index, "type"
            )
        self._letters = letters

    @property
    def letters(self) -> list[str]:
        return list(self._letters)

    def letter(self, given: object) -> str:
        if (letter := str(given).strip().upper()) not in self.letters:
            what = f"has {quoted(given)}, but the items are {listing(self.letters)}" if given else "is not complete"
            raise AnswerError(f"{self.name} {what}")
        return letter

    def row(self, name: str, prompt: str, options: dict[str, str] | None = None) -> Question:
        options = options or {letter: letter for letter in self.letters}
        return Choice.model_construct(name=name, type="choice", prompt=prompt, required=self.required, options=options)

    def gathered(self, form: Mapping[str, object]) -> object:
        rows = [form.get(control.name) for control in self.controls]
        return rows if len(rows) > 1 and any(rows) else form.get(self.name)

    @property
    def letter_schema(self) -> Json:
        return {"type": "string", "enum": self.letters}

    @property
    def signature(self) -> str:
        return digest(self.type, len(self._letters))[:12]

    @property
    def scale(self) -> Scale:
        return Scale("interval", -1, 1, unit="candidate")

    def released(self, label: str) -> float:
        return float(label)


def parsed(answer: object) -> Any:
    """From JSON, or from letters as people type them: A > C > B."""
    if not isinstance(answer, str):
        return answer
    with suppress(ValueError, RecursionError):
        return json.loads(answer)
    return re.split(r"[\s,;>]+", answer.strip())


def best_first(tiers: Mapping[str, float]) -> list[str]:
    """Equal ones in an order that owes nothing to their places."""
    return sorted(tiers, key=lambda name: (-tiers[name], digest(sorted(tiers), name)))
