"""`best_worst`: the best and the worst of the items. It is stored as {"best", "worst"}."""

import json
from collections.abc import Mapping, Sequence

from pydantic import Field

from empdata.schemas.errors import quoted
from empdata.schemas.questions.base import AnswerError, Question
from empdata.schemas.questions.comparing import Comparing, best_first, parsed
from empdata.schemas.records import Json

_ENDS = ("best", "worst")


class BestWorst(Comparing):
    # What raters see for the two ends.
    best: str = Field(default="Most", min_length=1)
    worst: str = Field(default="Least", min_length=1)

    @property
    def controls(self) -> Sequence[Question]:
        return [
            self.row(f"{self.name}-best", f"{self.prompt} {self.best}:"),
            self.row(f"{self.name}-worst", f"{self.worst}:"),
        ]

    def stored(self, answer: object) -> str:
        given = parsed(answer)
        given = [given.get(end) for end in _ENDS] if isinstance(given, dict) else given
        if not isinstance(given, list) or len(given) != 2:
            raise AnswerError(f"{self.name} is {quoted(answer)}, but takes the best and the worst, as in A,C")
        best, worst = map(self.letter, given)
        if best == worst:
            raise AnswerError(
                f"{self.name} has {best} as both {quoted(self.best)} and {quoted(self.worst)}. Choose two"
            )
        return json.dumps({"best": best, "worst": worst})

    def as_form(self, answer: str) -> dict[str, list[str]]:
        return {f"{self.name}-{end}": [letter] for end, letter in json.loads(answer).items()}

    def tiers(self, answer: str, names: Sequence[str]) -> list[int]:
        given = json.loads(answer)
        return [(name == given["best"]) - (name == given["worst"]) for name in names]

    def from_tiers(self, tiers: Mapping[str, float]) -> str:
        order = best_first(tiers)
        return json.dumps({"best": order[0], "worst": order[-1]}, ensure_ascii=False)

    @property
    def json_schema(self) -> Json:
        ends = dict.fromkeys(_ENDS, self.letter_schema)
        return {"type": "object", "properties": ends, "required": list(ends), "additionalProperties": False}

    @property
    def hint(self) -> str:
        return f'Two different letters: best for "{self.best}", and worst for "{self.worst}".'

    @property
    def typical_tokens(self) -> int:
        return 12
