"""`multi_choice`: any number of options. An answer is stored as a sorted JSON list."""

import json
from collections.abc import Collection
from contextlib import suppress

from empdata.schemas.questions.choice import Choice
from empdata.schemas.records import Json
from empdata.schemas.scale import Scale


class MultiChoice(Choice):
    is_multiple = True
    levels = ("masi", "jaccard", "nominal")
    release_type = "list"

    def stored(self, answer: object) -> str:
        if isinstance(answer, str) and answer.lstrip().startswith("["):
            with suppress(ValueError):
                answer = json.loads(answer)
        chosen = set(map(super().stored, answer if isinstance(answer, list) else [answer]))
        return json.dumps(sorted(chosen), ensure_ascii=False)

    @property
    def limits(self) -> str:
        return "Choose all that apply."

    @property
    def json_schema(self) -> Json:
        return {"type": "array", "items": super().json_schema}

    def scale_for(self, answers: Collection[str]) -> Scale:
        """Each combination that occurs is one of the scale's words."""
        words = tuple(sorted(set(answers)))
        return Scale(self.scale.level, 0, len(words) - 1, words)

    def released(self, label: str) -> object:
        return json.loads(label)
