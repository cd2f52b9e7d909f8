"""`ranking`: all the items in order. It is stored as a JSON list, the best first."""

import json
from collections.abc import Mapping, Sequence

from empdata.schemas.errors import quoted
from empdata.schemas.questions.base import AnswerError, Question
from empdata.schemas.questions.comparing import Comparing, best_first, parsed
from empdata.schemas.records import Json

_PLACES = ("First", "Second", "Third", "Fourth", "Fifth", "Sixth")


class Ranking(Comparing):
    @property
    def controls(self) -> Sequence[Question]:
        prompts = [f"{self.prompt} {_PLACES[0]}:", *(f"{place}:" for place in _PLACES[1 : len(self.letters)])]
        return [self.row(f"{self.name}-{at}", prompt) for at, prompt in enumerate(prompts, 1)]

    def stored(self, answer: object) -> str:
        given = parsed(answer)
        if not isinstance(given, list) or len(given) != len(self.letters):
            raise AnswerError(
                f"{self.name} is {quoted(answer)}, but takes all in order, as in {'>'.join(self.letters)}"
            )
        order = list(map(self.letter, given))
        if twice := [letter for letter in self.letters if order.count(letter) > 1]:
            raise AnswerError(f"{self.name} has {twice[0]} in two places. Give each item one place")
        return json.dumps(order)

    def as_form(self, answer: str) -> dict[str, list[str]]:
        return {f"{self.name}-{at}": [letter] for at, letter in enumerate(json.loads(answer), 1)}

    def tiers(self, answer: str, names: Sequence[str]) -> list[int]:
        order = json.loads(answer)
        return [len(order) - 1 - 2 * order.index(name) for name in names]

    def from_tiers(self, tiers: Mapping[str, float]) -> str:
        return json.dumps(best_first(tiers), ensure_ascii=False)

    @property
    def json_schema(self) -> Json:
        size = len(self.letters)
        return {"type": "array", "items": self.letter_schema, "minItems": size, "maxItems": size}

    @property
    def hint(self) -> str:
        return "Every letter once, starting with the one that comes first."

    @property
    def typical_tokens(self) -> int:
        return 3 * len(self.letters)
