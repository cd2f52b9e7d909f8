"""A toy question type: all that it takes is this class and the line that registers it."""

from empdata.schemas.errors import quoted
from empdata.schemas.questions import register
from empdata.schemas.questions.base import AnswerError, RatedQuestion
from empdata.schemas.scale import Scale, parse_number


class Stars(RatedQuestion):
    control = "number"
    is_numeric = True
    levels = ("interval", "ordinal")
    release_type = "float64"

    stars: int = 5

    def stored(self, answer):
        number = parse_number(str(answer))
        if number not in range(self.stars + 1):
            raise AnswerError(f"{self.name} is {quoted(answer)}, but takes 0 to {self.stars} whole stars")
        return str(int(number))

    @property
    def json_schema(self):
        return {"type": "integer", "minimum": 0, "maximum": self.stars}

    @property
    def hint(self):
        return f"From 0 to {self.stars} stars."

    @property
    def bounds(self):
        return 0, self.stars

    @property
    def scale(self):
        return Scale(self.level or self.levels[0], 0, self.stars, points=self.stars + 1)

    def released(self, label):
        return float(label)


def install():
    register("stars", Stars)
