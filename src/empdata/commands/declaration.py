"""How a command is declared. Its signature gives both the command line's flags and the Python twin's keywords."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import wraps
from inspect import Parameter, signature
from typing import Any, TypedDict, Unpack, cast

from empdata.commands.display import Run, counts, rows
from empdata.commands.journalling import under_recording
from empdata.commands.outputs import check_output, with_file_log
from empdata.schemas.outcome import Outcome


@dataclass(frozen=True)
class Flag:
    """Marks a parameter as a flag. One with no mark is for Python only."""

    help: str
    metavar: str | None = None
    # Turns what was typed into the value that Python takes. It also gets the flag's name, for its errors.
    parse: Callable[[str, Any], object] | None = None
    # For a flag whose value Python may also take by position.
    required: bool = False


class Repeated(Flag):
    """Marks a parameter as a flag that may be given several times."""


class Argument(Flag):
    """Marks a parameter as a positional argument."""


class Display(TypedDict, total=False):
    # Prints the result for people. Default: its counts.
    show: Callable[[Run], None]
    # What --json prints. Default: its counts and notes.
    json: Callable[[Run], object]
    # The likely next command. In a string, {name} is that argument.
    next_step: str | Callable[[Run], str | None]
    # Flags that only change how the result is shown.
    flags: Mapping[str, tuple[Flag, str]]
    has_failed: Callable[[Run], bool]
    is_silent: Callable[[], bool]


@dataclass(frozen=True)
class Command:
    name: str
    step: Callable[..., Outcome]
    display: Display
    undoable: bool = False


DECLARED: dict[Callable[..., Outcome], Command] = {}


def command[Step: Callable[..., Outcome]](
    name: str, *, undoable: bool = False, **display: Unpack[Display]
) -> Callable[[Step], Step]:
    """The docstring's first paragraph is the help. A first parameter called `study` gets the workspace.

    An `undoable` command has a `dry_run` parameter, and its step needs no code for that or for `undo`.
    """

    def declare(step: Step) -> Step:
        parameters = signature(step).parameters
        assert not undoable or parameters["dry_run"].kind == Parameter.KEYWORD_ONLY
        files = next((key for key, one in parameters.items() if _takes_files(one)), None)
        checked = cast(
            Step, under_recording(name, step, files, undoable=undoable, is_table=display.get("json") is rows)
        )
        checked = cast(Step, with_file_log(checked, takes_study=next(iter(parameters), None) == "study"))
        checked = _with_output_check(checked) if "out" in parameters else checked
        shown: Display = {"show": counts(), "json": lambda run: run.counts, **display}
        DECLARED[step] = Command(name, checked, shown, undoable)
        return checked

    return declare


def _takes_files(one: Parameter) -> bool:
    marks = getattr(one.annotation, "__metadata__", ())
    return any(isinstance(mark, Argument) and re.search("FILE|DIR", mark.metavar or "") for mark in marks)


def _with_output_check[Step: Callable[..., Outcome]](step: Step) -> Step:
    @wraps(step)
    def checked(*arguments: Any, **keywords: Any) -> Outcome:
        bound = signature(step).bind(*arguments, **keywords)
        bound.apply_defaults()
        given = {**bound.arguments, **bound.kwargs}
        if (out := given.pop("out")) is not None:
            check_output(out, given.values())
        return step(*arguments, **keywords)

    return cast(Step, checked)
