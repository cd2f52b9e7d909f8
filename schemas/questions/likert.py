"""`likert`: one of several labelled whole numbers."""

import re

from empdata.schemas.errors import quoted
from empdata.schemas.questions.base import AnswerError
from empdata.schemas.questions.options import OptionsQuestion
from empdata.schemas.records import Json
from empdata.schemas.scale import Scale, parse_number
from empdata.schemas.yaml_file import mistake


class Likert(OptionsQuestion):
    is_numeric = True
    levels = ("ordinal", "nominal", "interval", "ratio", "linear")
    release_type = "float64"

    def check_keys(self) -> None:
        super().check_keys()
        for value in self.options:
            if not re.fullmatch(r"0|-?[1-9][0-9]*", value):
                raise mistake("give each point a whole number and a label, as in `1: Disagree`.", "options", value)

    def not_an_option(self, answer: object) -> AnswerError:
        number = parse_number(str(answer))
        if number is None or self.scale.holds(number):
            return super().not_an_option(answer)
        return AnswerError(f"{self.name} is {quoted(answer)}, but the scale runs {self.scale.span}")

    @property
    def json_schema(self) -> Json:
        return {"type": "integer", "enum": [int(value) for value in self.options]}

    @property
    def scale(self) -> Scale:
        points = [float(value) for value in self.options]
        return Scale(self.level or self.levels[0], min(points), max(points), points=len(points))

    def released(self, label: str) -> float | None:
        return float(label) if self.scale.holds(round(float(label), 9)) else None
