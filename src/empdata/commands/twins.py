"""A command's Python twin: the same parameters, and its outcome as a DataFrame."""

import inspect
import logging
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Concatenate, Protocol

from empdata.schemas.outcome import Outcome

if TYPE_CHECKING:
    import pandas as pd

    from empdata.study import Study

log = logging.getLogger("empdata")


class HasPath(Protocol):
    path: Path


def function[**P](step: Callable[P, Outcome]) -> "Callable[P, pd.DataFrame]":
    @wraps(step)
    def twin(*arguments: P.args, **keywords: P.kwargs) -> "pd.DataFrame":
        return to_frame(step(*arguments, **keywords))

    return twin


def method[**P](step: "Callable[Concatenate[Study, P], Outcome]") -> "Callable[Concatenate[HasPath, P], pd.DataFrame]":
    @wraps(step)
    def twin(self: HasPath, /, *arguments: P.args, **keywords: P.kwargs) -> "pd.DataFrame":
        from empdata.study import Study

        # Read anew each time, so that a notebook sees an edit of empdata.yaml.
        return to_frame(step(Study.at(self.path), *arguments, **keywords))

    _sign(twin, list(inspect.signature(step).parameters.values())[1:])
    return twin


def method_on_ratings[**P](step: Callable[P, Outcome]) -> "Callable[Concatenate[HasPath, P], pd.DataFrame]":
    """For a command that takes rating files, or else the ratings of its `workspace`."""

    @wraps(step)
    def twin(self: HasPath, /, *arguments: P.args, **keywords: P.kwargs) -> "pd.DataFrame":
        keywords["workspace"] = self.path
        return to_frame(step(*arguments, **keywords))

    _sign(twin, list(inspect.signature(step).parameters.values()))
    return twin


def _sign(twin: Callable[..., object], parameters: list[inspect.Parameter]) -> None:
    """So that help() and notebooks show the method's own parameters."""
    self = inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY)
    twin.__dict__["__signature__"] = inspect.Signature([self, *parameters], return_annotation="pd.DataFrame")


def to_frame(outcome: Outcome) -> "pd.DataFrame":
    """The step's table, or one row of its counts. `attrs` holds what the command prints with --json."""
    import pandas as pd

    for note in outcome.notes:
        log.warning(note)
    frame = pd.DataFrame([outcome.counts] if outcome.table is None else outcome.table, columns=outcome.columns)
    # pandas turns whole numbers into floats to make room for a missing one.
    for name in frame.select_dtypes("float").columns:
        if frame[name].hasnans and {type(row[name]) for row in outcome.table or ()} == {int, type(None)}:
            frame[name] = pd.Series([row[name] for row in outcome.table or ()], dtype="Int64")
    frame.attrs = outcome.counts | {"notes": outcome.notes}
    return frame
