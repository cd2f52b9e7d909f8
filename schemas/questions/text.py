"""`text`: a written answer. It gets no agreement figure and no label."""

from typing import Self

from pydantic import Field, model_validator

from empdata.schemas.characters import SURROGATE
from empdata.schemas.questions.base import AnswerError, Question
from empdata.schemas.records import Json
from empdata.schemas.yaml_file import mistake


class Written(Question):
    control = "text"

    min_length: int | None = Field(default=None, ge=0)
    max_length: int | None = Field(default=None, ge=1)
    feature: bool = False

    @model_validator(mode="after")
    def _has_room_for_an_answer(self) -> Self:
        if self.max_length is not None and (self.min_length or 0) > self.max_length:
            raise mistake("min_length is above max_length, so no answer would fit.", "min_length")
        return self

    def stored(self, answer: object) -> str:
        # Half of a surrogate pair can't be written as UTF-8.
        if not isinstance(answer, str) or SURROGATE.search(answer):
            raise AnswerError(f"{self.name} must be text")
        size = len(answer.strip())
        if size < (self.min_length or 0):
            raise AnswerError(f"{self.name} has {size} characters, but needs at least {self.min_length}")
        if size > (self.max_length or size):
            raise AnswerError(f"{self.name} has {size} characters, but may have at most {self.max_length}")
        return answer

    @property
    def json_schema(self) -> Json:
        # Small local models run on until they are cut off, unless the schema bounds them.
        return {"type": "string", "maxLength": self.max_length} if self.max_length else {"type": "string"}

    @property
    def hint(self) -> str:
        limits = {"least": self.min_length, "most": self.max_length}
        return " ".join(f"At {end} {limit} characters." for end, limit in limits.items() if limit)

    @property
    def limits(self) -> str:
        if self.min_length and self.max_length:
            return f"{self.min_length} to {self.max_length} characters."
        return self.hint

    @property
    def is_feature(self) -> bool:
        return self.feature

    @property
    def typical_tokens(self) -> int:
        """Half of its limit, at four characters to a token."""
        return min(self.max_length or 400, 800) // 8
