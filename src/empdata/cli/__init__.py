"""The `empdata` command: a thin layer over the Python API."""

import atexit
import gc
import json
import logging
import sys
from collections.abc import Collection, Sequence
from typing import Annotated, NoReturn

import typer

import empdata
from empdata.cli.building import add_commands
from empdata.schemas.errors import SuggestedCommand


def _print_version(asked: bool) -> None:
    if asked:
        print(f"empdata {empdata.__version__}")
        raise typer.Exit


def options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
    debug: Annotated[
        bool, typer.Option("--debug", help="Show an error's traceback. It works after any command.")
    ] = False,
) -> None:
    """Build datasets of subjective human judgments. To see a whole study: empdata demo"""


def built(typed: Collection[str] | None = None) -> typer.Typer:
    """With `typed`, only the commands among those words get their flags. Building all would double the start."""
    root = typer.Typer(
        no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
    )
    root.callback()(options)
    add_commands(root, typed)
    return root


def app(arguments: list[str]) -> None:
    built(arguments)(arguments, prog_name="empdata")


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    given = list(sys.argv[1:] if arguments is None else arguments)
    if arguments is None:
        # The process is ours. Imports and rows make many objects and little garbage, and at the end none matters.
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        # A console that lacks a character should show a stand-in, not stop the command.
        getattr(stream, "reconfigure", lambda **_: None)(errors="replace")
    log, handler = logging.getLogger("empdata"), logging.StreamHandler()
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    # Some libraries give the root logger a handler, which would print each note a second time.
    log.propagate = False
    try:
        app([argument for argument in given if argument != "--debug"])
    except (Exception, KeyboardInterrupt) as error:
        if _is_interrupt(error):
            sys.exit(130)
        if "--debug" in given:
            raise
        message = error.format_message(given) if isinstance(error, SuggestedCommand) else _message(error)
        print(f"Error: {message}", file=sys.stderr)
        if "--json" in given:
            print(json.dumps({"error": message}))
        sys.exit(2 if isinstance(error, empdata.InputError) else 1)
    finally:
        log.removeHandler(handler)
        log.propagate = True
    sys.exit(0)


def _is_interrupt(error: BaseException | None) -> bool:
    """DuckDB and other libraries turn Ctrl-C into errors of their own."""
    if error is None:
        return False
    is_said = (
        isinstance(error, KeyboardInterrupt) or "KeyboardInterrupt" in str(error) or str(error) == "Query interrupted"
    )
    return is_said or _is_interrupt(error.__cause__ or error.__context__)


def _message(error: BaseException) -> str:
    if isinstance(error, empdata.EmpdataError | OSError):
        return str(error)
    return (
        f"{type(error).__name__}: {error}\nThis is a fault in empdata. Run again with --debug, "
        "and report the traceback."
    )
