"""Load a YAML file into a model, and report each mistake with its key and line."""

import re
from copy import deepcopy
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic_core import ErrorDetails, PydanticCustomError

from empdata.schemas.errors import InputError, quoted, suggestion

Key = tuple[str | int, ...]
# Both count an alias as all that it stands for.
MAX_VALUES, MAX_CHARACTERS = 50_000, 1_000_000


class Section(BaseModel):
    """A part of a YAML file. An unknown key is a mistake, since ignoring it would ignore a setting."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        if data is None:
            return {}
        for key in data if isinstance(data, dict) else ():
            if key not in cls.model_fields:
                mend = suggestion(str(key), cls.model_fields) or f" The keys here are {', '.join(cls.model_fields)}."
                raise mistake(f"this key is not known.{mend}", str(key))
        return data


def mistake(message: str, *key: str | int) -> PydanticCustomError:
    """An error for a validator to raise, pointing at a key below the section that it checks."""
    return PydanticCustomError("mistake", "{message}", {"message": message, "key": key})


class _Loader(yaml.SafeLoader):
    """Reads yes, no, dates, 1:30 and 007 as the text that was typed, where YAML 1.1 would convert them."""

    yaml_implicit_resolvers: dict[Any, Any] = {}


for _tag, _pattern in {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?(0|[1-9][0-9]*)",
    "float": r"[-+]?[0-9]*\.[0-9]+",
    "merge": r"<<",
}.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"^(?:{_pattern})$"), None)


def load_yaml[S: Section](path: Path, model: type[S]) -> S:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_CHARACTERS + 1)
    except OSError as error:
        raise InputError(f"{path} can't be read: {error.strerror}.") from error
    return parse_yaml(data, path, model)


def parse_yaml[S: Section](data: bytes, path: Path, model: type[S]) -> S:
    """`path` only names the data in messages."""
    try:
        lines, found = _parsed(data, path)
        return model.model_validate(deepcopy(found))
    except yaml.YAMLError as error:
        raise InputError(_syntax_message(path, data, error)) from error
    except RecursionError as error:
        raise InputError(f"{path} is nested hundreds of levels deep. Check its brackets.") from error
    except ValidationError as error:
        raise InputError("\n".join(_message(path, lines, one) for one in error.errors())) from error


@lru_cache(maxsize=64)
def _parsed(data: bytes, path: Path) -> tuple[dict[Key, int], Any]:
    """Each key's line, and the data. A step asks for the same file many times."""
    if len(data) > MAX_CHARACTERS:
        raise InputError(f"{path} is over {MAX_CHARACTERS:,} bytes, too large for settings. Check the path.")
    loader = _Loader(data)
    node = loader.get_single_node()
    _check_size(node, path)
    return _lines(node, (), path), None if node is None else loader.construct_document(node)


def _check_size(root: yaml.Node | None, path: Path) -> None:
    """Ten lines of aliases can stand for a billion values."""
    waiting, values, characters = [root] if root else [], 0, 0
    while waiting:
        node = waiting.pop()
        if isinstance(node, yaml.ScalarNode):
            characters += len(node.value)
        else:
            waiting += node.value if isinstance(node, yaml.SequenceNode) else chain(*node.value)
        values += 1
        if values + len(waiting) > MAX_VALUES or characters > MAX_CHARACTERS:
            raise InputError(
                f"{path} holds over {MAX_VALUES:,} values or {MAX_CHARACTERS:,} characters once its aliases (*name) "
                "are written out, which is the limit. Look for an anchor that holds itself, or many others."
            )


def _lines(node: yaml.Node | None, key: Key, path: Path) -> dict[Key, int]:
    if node is None:
        return {}
    lines = {key: node.start_mark.line + 1}
    if isinstance(node, yaml.SequenceNode):
        for index, child in enumerate(node.value):
            lines |= _lines(child, (*key, index), path)
    elif isinstance(node, yaml.MappingNode):
        for name, child in node.value:
            below, line = (*key, str(name.value)), name.start_mark.line + 1
            if below in lines:
                raise InputError(f"{path}, line {line}: {_dotted(below)} is also set on line {lines[below]}. Keep one.")
            lines |= _lines(child, below, path) | {below: line}
    return lines


def _message(path: Path, lines: dict[Key, int], found: ErrorDetails) -> str:
    key: Key = (*found["loc"], *found.get("ctx", {}).get("key", ()))
    line = next((lines[key[:size]] for size in range(len(key), -1, -1) if key[:size] in lines), 1)
    if found["type"] == "mistake":
        what = found["msg"]
    elif found["type"] == "missing":
        what = "this key is missing. Add it."
    elif found["type"] == "model_type":
        what = f"expected lines of `key: value`, but found {quoted(found['input'])}."
    else:
        rule = found["msg"].removeprefix("Input ").removeprefix("Value error, ")
        what = f"{quoted(found['input'])} is not allowed: {rule[0].lower()}{rule[1:]}."
    return f"{path}, line {line}: {_dotted(key) + ': ' if key else ''}{what}"


def _syntax_message(path: Path, data: bytes, error: yaml.YAMLError) -> str:
    mark = getattr(error, "problem_mark", None)
    line = mark.line + 1 if mark else data.count(b"\n", 0, getattr(error, "position", 0)) + 1
    if isinstance(error.__context__, UnicodeDecodeError):
        return f"{path}, line {line}: this is not UTF-8. Save the file as UTF-8."
    opened = getattr(error, "context_mark", None)
    since = f", in what begins on line {opened.line + 1}" if opened and opened.line + 1 != line else ""
    problem = getattr(error, "problem", None) or getattr(error, "reason", "it can't be parsed")
    return (
        f"{path}, line {line}: this is not valid YAML ({problem}{since}).\n"
        "Indent with spaces, close every quote and bracket, and quote text that holds a colon."
    )


def _dotted(key: Key) -> str:
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in key).lstrip(".")
