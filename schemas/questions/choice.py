"""`choice`: one of several options, which an earlier answer may narrow down."""

import json
from collections.abc import Mapping, Sequence
from typing import ClassVar

from empdata.schemas.errors import quoted
from empdata.schemas.questions.base import AnswerError, Question
from empdata.schemas.questions.options import OptionsQuestion
from empdata.schemas.records import Json
from empdata.schemas.scale import Level, Scale
from empdata.schemas.yaml_file import mistake


class Choice(OptionsQuestion):
    levels: ClassVar[tuple[Level, ...]] = ("nominal", "ordinal")
    release_type = "class_label"

    # An earlier question, and for each of its answers the options that may go with it.
    depends_on: str | None = None
    allowed: dict[str, list[str]] = {}

    @property
    def parent(self) -> str | None:
        return self.depends_on

    def check_against_questions(self, earlier: Sequence[Question], index: int) -> None:
        if self.depends_on is None and not self.allowed:
            return
        parent = next((one for one in earlier if one.name == self.depends_on), None)
        if parent is None or not parent.is_single_choice:
            raise mistake("name an earlier choice or likert question here.", "questions", index, "depends_on")
        if set(self.allowed) != set(parent.options):
            raise mistake(f"give a list of options for each answer to {parent.name}.", "questions", index, "allowed")
        for answer, options in self.allowed.items():
            if not options or not set(options) <= set(self.options):
                raise mistake("list one or more of this question's options.", "questions", index, "allowed", answer)

    def check_against_answers(self, answers: Mapping[str, str | None]) -> None:
        own, parents = answers.get(self.name), answers.get(self.depends_on or "")
        if not own or not parents:
            return
        for option in json.loads(own) if self.is_multiple else [own]:
            if option not in self.allowed[parents]:
                raise AnswerError(
                    f"{self.name} has {quoted(self.options[option], 120)}, "
                    f"which doesn't go with the answer to {self.parent}"
                )

    def goes_with(self, option: str) -> list[str]:
        return [answer for answer, options in self.allowed.items() if option in options]

    @property
    def json_schema(self) -> Json:
        return {"type": "string", "enum": list(self.options)}

    @property
    def hint(self) -> str:
        narrowed = f" Only those that go with the answer to {self.depends_on}." if self.depends_on else ""
        return super().hint + narrowed

    @property
    def scale(self) -> Scale:
        return Scale(self.level or self.levels[0], 0, len(self.options) - 1, tuple(self.options), len(self.options))

    def released(self, label: str) -> object | None:
        return list(self.options).index(label) if label in self.options else None
