"""Flags that several commands share, and the values that they take."""

from collections.abc import Collection, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Union

from empdata.commands.declaration import Argument, Flag, Repeated
from empdata.schemas.errors import InputError, quoted
from empdata.schemas.scale import parse_number

if TYPE_CHECKING:
    import pandas as pd

Location = str | Path
Source = Union[str, Path, "pd.DataFrame"]
Names = str | Collection[str] | None

Folder = Annotated[Location, Argument("", "DIR")]
WorkspacePath = Annotated[
    Location | None, Flag("The workspace. Default: EMPDATA_WORKSPACE, else this folder or the nearest above it.", "DIR")
]
Seed = Annotated[int | None, Flag("The random seed. Default: seed in empdata.yaml.")]
DryRun = Annotated[bool, Flag("Say what would happen, and change nothing.")]
FixedRaters = Annotated[bool, Flag("Narrower intervals, which hold for these raters only and not for new ones.")]
Out = Annotated[Location | None, Flag("Also write the rows to this file.", "CSV")]
Page = Annotated[Location, Flag("The file to write.", "HTML")]
ProtocolName = Annotated[Location | None, Flag("A protocol of the workspace, a built-in one, or a YAML file.", "NAME")]
Engine = Annotated[str | None, Flag("local or ray. Default: compute.engine in empdata.yaml.")]
Sheet = Annotated[Names, Repeated("The sheet of a workbook to read. Repeat it for several.", "NAME")]
Model = Annotated[str | None, Flag("The language model. Default: llm.model in empdata.yaml.")]
MaxCost = Annotated[float | None, Flag("Stop before this run could cost more than this.")]
RetryFailed = Annotated[bool, Flag("Ask the model again about the items where every attempt failed.")]


def numbers(flag: str, text: str) -> list[float]:
    found = [parse_number(part) for part in text.replace("/", ",").split(",")]
    if None in found:
        raise InputError(f"{flag} is {quoted(text)}, but takes numbers with commas between them.")
    return [number for number in found if number is not None]


def assignments(help: str, metavar: str, example: str) -> Repeated:
    """A repeated flag whose values are NAME=VALUE. Python takes them as a dict."""

    def parse(flag: str, given: list[str]) -> dict[str, str]:
        found: dict[str, str] = {}
        for name, _, value in (one.partition("=") for one in given):
            if not value or found.setdefault(name.strip(), value) != value:
                raise InputError(f"{flag} {quoted(name)} needs one value, as in {flag} {example}.")
        return found

    return Repeated(help, metavar, parse=parse)


def format_flag() -> dict[str, tuple[Flag, str]]:
    """--format, for a command that prints a table of results."""
    formats = ("table", "json", "csv", "markdown", "latex")

    def known(flag: str, format: str) -> str:
        if format not in formats:
            raise InputError(f"{flag} is {quoted(format)}, but the formats are {', '.join(formats)}.")
        return format

    return {"format": (Flag(f"How to print the table: {', '.join(formats)}.", parse=known), "table")}


def several(names: Names | float | Collection[float]) -> list[str]:
    """One name may be given bare: as a sequence, a string would be taken letter by letter."""
    if isinstance(names, str) or not isinstance(names, Iterable):
        return [] if names is None else [str(names)]
    return [str(name) for name in names]


def path_of(location: Location) -> Path:
    return Path(location).expanduser()


def output_path(out: Location | None) -> Path | None:
    return None if out is None else path_of(out)


def page_path(out: Location) -> Path:
    if Path(out).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--out {out} should end in .html.")
    return path_of(out)
