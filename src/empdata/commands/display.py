"""Results on stdout, for people or as JSON. Everything else goes to stderr."""

import json
import math
import sys
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from empdata.schemas.outcome import Row

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Run:
    """A command that has finished."""

    result: "pd.DataFrame"
    arguments: Mapping[str, Any]

    @property
    def counts(self) -> Row:
        return {str(key): value for key, value in self.result.attrs.items()}


def rows(run: Run, most: int | None = None) -> list[Row]:
    frame = run.result[:most]
    cells = frame.astype(object).where(frame.notna(), None)
    return [dict(zip(frame.columns, row, strict=True)) for row in cells.to_numpy().tolist()]


def table(run: Run) -> None:
    print_table(rows(run))


def counts(*tables: str, hide: Collection[str] = ()) -> Callable[[Run], None]:
    """Shows a line for each count, and below them the counts that are lists of rows."""

    def show(run: Run) -> None:
        shown = {key: value for key, value in run.counts.items() if key not in ("notes", *tables, *hide)}
        for key, value in shown.items():
            text = printable(round(value, 6) if isinstance(value, float) else value)
            print(f"{key.replace('_', ' '):<{max(map(len, shown))}}  {text}")
        for found in filter(None, map(run.counts.get, tables)):
            print_figures(found, [name for name in filled_columns(found) if name != "note"])

    return show


def filled_columns(found: Sequence[Row]) -> list[str]:
    return [name for name in found[0] if any(row[name] is not None for row in found)]


def print_figures(found: Sequence[Row], columns: Sequence[str] | None = None, title: str = "") -> None:
    """A table below other output, with its numbers rounded."""
    print(f"\n{title}" if title else "")
    print_table([{name: rounded(row[name]) for name in columns or row} for row in found])


def rounded(value: object) -> object:
    if isinstance(value, list):
        return [rounded(one) for one in value]
    return round(value, 3 if abs(value) >= 0.01 else 6) + 0 if isinstance(value, float) else value


def print_table(found: Sequence[Row]) -> None:
    from empdata.reports.render.tables import rendered

    cells = [{key: "" if cell is None else printable(cell) for key, cell in row.items()} for row in found]
    print(rendered(cells, "plain") if found else "No rows.")


def print_results(
    found: Sequence[Row],
    cells: Sequence[Row],
    sentences: Sequence[str],
    format: str,
    more: Callable[[], None] | None = None,
) -> None:
    """`cells` are the rows as people read them. In a format for a file or a paper, the sentences go to stderr."""
    from empdata.corpora.formats.writing import csv_text
    from empdata.reports.render.tables import rendered

    if format == "json":
        return print_json(found)
    if format == "csv":
        flat = [_with_ends(row) for row in found]
        return print(csv_text(list(flat[0]), flat), end="")
    if format == "table":
        print_table(cells)
        if more:
            more()
    else:
        print(rendered(cells, "markdown" if format == "markdown" else "latex"))
    return print("", *map(printable, sentences), sep="\n", file=sys.stdout if format == "table" else sys.stderr)


def print_json(value: object) -> None:
    def plain(odd: object) -> object:
        return float(odd) if isinstance(odd, Decimal) else str(odd)

    print(json.dumps(_finite(value), indent=2, allow_nan=False, default=plain))


def printable(value: Any) -> str:
    if isinstance(value, dict):
        parts = [
            f"{key} ({printable(one)})" if isinstance(one, dict) else f"{key} {printable(one)}"
            for key, one in value.items()
        ]
        return ", ".join(parts) or "none"
    if isinstance(value, list):
        return ", ".join(map(printable, value)) or "none"
    if value is None or isinstance(value, bool):
        return {None: "none", True: "yes", False: "no"}[value]
    # Control characters in a user's text would act on the terminal.
    return "".join(char if char.isprintable() else " " for char in str(value))


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(one) for key, one in value.items()}
    if isinstance(value, list):
        return [_finite(one) for one in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _with_ends(row: Row) -> Row:
    flat: Row = {}
    for key, value in row.items():
        if key.endswith("_ci"):
            flat[f"{key}_low"], flat[f"{key}_high"] = value or (None, None)
        else:
            flat[key] = value
    return flat
