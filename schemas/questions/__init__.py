"""The question types by name. A new one is a file in this folder and a line below."""

from inspect import isabstract
from typing import Annotated, Any

from pydantic import BeforeValidator, SerializeAsAny

from empdata.schemas.errors import quoted, suggestion
from empdata.schemas.questions.base import Question, RatedQuestion
from empdata.schemas.questions.best_worst import BestWorst
from empdata.schemas.questions.choice import Choice
from empdata.schemas.questions.likert import Likert
from empdata.schemas.questions.multi_choice import MultiChoice
from empdata.schemas.questions.number import Number
from empdata.schemas.questions.preference import Preference
from empdata.schemas.questions.ranking import Ranking
from empdata.schemas.questions.span import Spans
from empdata.schemas.questions.text import Written
from empdata.schemas.yaml_file import mistake

TYPES: dict[str, type[Question]] = {}


def register(name: str, kind: type[Question]) -> None:
    constants = ["control", "levels", "release_type"] if issubclass(kind, RatedQuestion) else ["control"]
    missing = [constant for constant in constants if not hasattr(kind, constant)]
    if missing or isabstract(kind):
        raise TypeError(f"The question type {name} lacks {', '.join([*missing, *sorted(kind.__abstractmethods__)])}.")
    TYPES[name] = kind


register("likert", Likert)
register("choice", Choice)
register("multi_choice", MultiChoice)
register("number", Number)
register("text", Written)
register("span", Spans)
register("preference", Preference)
register("best_worst", BestWorst)
register("ranking", Ranking)


def written_types() -> list[str]:
    return [name for name, kind in TYPES.items() if not kind.is_rated]


def question_of(keys: Any) -> Any:
    """The question that these YAML keys describe. Anything but a mapping is left for pydantic to judge."""
    if not isinstance(keys, dict):
        return keys
    name = str(keys.get("type"))
    if name not in TYPES:
        what = f"{quoted(name)} is not a type.{suggestion(name, TYPES)}" if "type" in keys else "this key is missing."
        raise mistake(f"{what} The types are {', '.join(TYPES)}.", "type")
    kind = TYPES[name]
    foreign = {key: field.default for other in TYPES.values() for key, field in other.model_fields.items()}
    foreign = {key: foreign[key] for key in foreign if key not in kind.model_fields}
    if not kind.has_options:
        foreign["options"] = {}
    for key in sorted(foreign.keys() & keys.keys()):
        # Another type's key may stand at its default, as `feature: false` does.
        if keys[key] != foreign[key] and (key, keys[key]) != ("options", []):
            raise mistake(f"a {name} question has no {key}. Remove it, or change the type.", key)
    return kind.model_validate({key: keys[key] for key in keys if key not in foreign})


AnyQuestion = Annotated[SerializeAsAny[Question], BeforeValidator(question_of)]
