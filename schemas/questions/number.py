"""`number`: any number between two ends."""

from empdata.schemas.errors import quoted
from empdata.schemas.questions.base import AnswerError, RatedQuestion
from empdata.schemas.records import Json
from empdata.schemas.scale import Scale, number_text, parse_number
from empdata.schemas.yaml_file import mistake


class Number(RatedQuestion):
    control = "number"
    is_numeric = True
    levels = ("interval", "nominal", "ordinal", "ratio", "linear")
    release_type = "float64"

    min: float | None = None
    max: float | None = None

    def check_keys(self) -> None:
        if self.min is None or self.max is None or self.min >= self.max:
            raise mistake("a number question needs a min, and a max above it.", "max")

    def stored(self, answer: object) -> str:
        number = parse_number(str(answer))
        if number is None or not self.scale.holds(number):
            raise AnswerError(f"{self.name} is {quoted(answer)}, but the scale runs {self.scale.span}")
        return number_text(number)

    @property
    def json_schema(self) -> Json:
        return {"type": "number", "minimum": self.min, "maximum": self.max}

    @property
    def hint(self) -> str:
        return f"A number from {self.min:g} to {self.max:g}."

    @property
    def limits(self) -> str:
        return f"A number {self.scale.span}."

    @property
    def bounds(self) -> tuple[float | None, float | None]:
        return self.min, self.max

    @property
    def scale(self) -> Scale:
        return Scale(self.level or self.levels[0], self.min or 0.0, self.max or 0.0)

    def released(self, label: str) -> float | None:
        return float(label) if self.scale.holds(round(float(label), 9)) else None
