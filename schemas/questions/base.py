"""What a question type provides. Screens, prompts, statistics and releases know a type only through these classes."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, ClassVar, Self

from pydantic import AfterValidator, Field, PrivateAttr, model_validator

from empdata.schemas.errors import quoted
from empdata.schemas.hashing import digest
from empdata.schemas.records import Json
from empdata.schemas.scale import Level, Scale
from empdata.schemas.yaml_file import Section, mistake

# Columns that releases and task data already have.
_TAKEN = re.compile(r"id|item|split|bin|similarity|text|source|license|written_by|label_source|.*_[ab]")


def check_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,59}", name):
        raise mistake(f"{quoted(name)} can't be a name. Use letters, digits and _, starting with a letter.")
    if _TAKEN.fullmatch(name.lower()):
        raise mistake(f"{quoted(name)} is taken by a column of the release. Choose another name.")
    return name


Name = Annotated[str, AfterValidator(check_name)]


class AnswerError(ValueError):
    """An answer that its question doesn't allow. The message starts with the question's name."""


@dataclass(frozen=True)
class _StoreState:
    """What a store adds to a question. Two questions with the same YAML keys are equal whatever it holds."""

    scale_id: str = field(default="", compare=False)


class Question(Section, ABC):
    """A type's fields are its YAML keys. Their order is part of a protocol's version hash."""

    # Its template in annotate/screens/templates/controls: NAME.html for our pages, NAME.xml for Label Studio.
    control: ClassVar[str]
    has_options: ClassVar[bool] = False
    # Whether an answer is a list.
    is_multiple: ClassVar[bool] = False
    is_rated: ClassVar[bool] = False
    is_numeric: ClassVar[bool] = False
    # Whether an answer means something only beside its item, as offsets and places do.
    needs_item: ClassVar[bool] = False

    name: Name
    type: str
    prompt: str = Field(min_length=1)
    required: bool = True
    # The stored value, and the label that raters see.
    options: dict[str, str] = {}
    _store_state: _StoreState = PrivateAttr(_StoreState())

    @abstractmethod
    def stored(self, answer: object) -> str:
        """An answer that is not blank, in its one stored spelling. Raises AnswerError if it is not allowed."""

    @property
    @abstractmethod
    def json_schema(self) -> Json:
        """Of a model's answer. Like `hint`, it is part of the cache key: a change makes users pay for calls again."""

    @property
    @abstractmethod
    def hint(self) -> str:
        """Tells a model, after the prompt, which answers are allowed."""

    def check(self, answer: object) -> str | None:
        """The one check that every answer passes, whoever gave it. None is a blank answer that may be blank."""
        if answer is None or answer == [] or (isinstance(answer, str) and not answer.strip()):
            if self.required:
                raise AnswerError(f"{self.name} needs an answer")
            return None
        return self.stored(answer)

    def check_for(self, answer: object, texts: Sequence[str] | None, *, can_mend: bool = False) -> str | None:
        """`check`, given the item's texts where they are known. `can_mend` is for a rater still at the screen."""
        return self.check(answer)

    @property
    def controls(self) -> Sequence[Question]:
        """What a screen shows for it. Where that is several controls, each is called NAME-PART."""
        return [self]

    def gathered(self, form: Mapping[str, object]) -> object:
        """Its answer, from all that a rater sent."""
        return form.get(self.name)

    def as_form(self, answer: str) -> dict[str, list[str]]:
        """A stored answer as the values of its controls."""
        return {self.name: json.loads(answer) if self.is_multiple else [answer]}

    def is_right(self, answer: str | None, accepted: Collection[str]) -> bool:
        """Whether an answer to a gold item passes."""
        return answer in accepted

    def fit_to_item(self, roles: Sequence[str], letters: str, index: int) -> None:
        """Raise a `mistake` if it can't be asked of the protocol's item. `letters` name the items of a comparison."""

    def check_against_questions(self, earlier: Sequence[Question], index: int) -> None:
        """Raise a `mistake` if the question doesn't fit those before it in the protocol."""

    def check_against_answers(self, answers: Mapping[str, str | None]) -> None:
        """Raise AnswerError if its stored answer doesn't fit the rater's other answers to the item."""

    @property
    def bounds(self) -> tuple[float | None, float | None]:
        return None, None

    @property
    def scale_id(self) -> str:
        """Distinguishes versions with the same values whose labels moved. It is "" for the first such version."""
        return self._store_state.scale_id

    def with_scale_id(self, scale_id: str) -> Self:
        question = self.model_copy()
        question._store_state = _StoreState(scale_id)
        return question

    @property
    def signature(self) -> str:
        """Answers pool across a protocol's versions while this stays the same."""
        return digest(self.type, sorted(self.options), *self.bounds, *filter(None, [self.scale_id]))[:12]

    @property
    def is_single_choice(self) -> bool:
        return self.has_options and not self.is_multiple

    @property
    def parent(self) -> str | None:
        """The question whose answer limits this one's."""
        return None

    def goes_with(self, option: str) -> list[str]:
        """The answers to `parent` that allow this option."""
        return []

    @property
    def limits(self) -> str:
        """Tells a rater, under the prompt, what the control itself doesn't show."""
        return ""

    @property
    def is_feature(self) -> bool:
        """Whether the answer becomes a field of the text, like its summary."""
        return False

    @property
    def typical_tokens(self) -> int:
        """Of a model's answer, to estimate the cost."""
        return 4


class RatedQuestion(Question):
    """A question whose answers get agreement figures and labels."""

    is_rated = True
    # The levels of measurement that fit, the default first.
    levels: ClassVar[tuple[Level, ...]]
    # Of its label's column in a release: float64, class_label, list, float_list or string.
    release_type: ClassVar[str]

    level: Level | None = None

    @property
    @abstractmethod
    def scale(self) -> Scale:
        """Its level sets the distance between answers. By default, ordered numbers are averaged and words voted on."""

    @abstractmethod
    def released(self, label: str) -> object | None:
        """A label as its release column holds it, or None if the question no longer allows that label."""

    def scale_for(self, answers: Collection[str]) -> Scale:
        """The scale on which these stored answers are compared."""
        return self.scale

    def check_keys(self) -> None:
        """Raise a `mistake` if the type's own keys contradict each other."""

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        self.check_keys()
        if self.level and self.level not in self.levels:
            raise mistake(f"the levels of a {self.type} question are {', '.join(self.levels)}.", "level")
        if self.level == "ratio" and self.scale.low < 0:
            raise mistake("the ratio level needs a scale without negative numbers.", "level")
        return self
