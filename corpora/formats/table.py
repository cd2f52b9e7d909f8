"""A user's file as columns of text, with the row numbers that the user would see."""

import json
import math
import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime, time
from typing import Any, Self

from empdata.schemas.errors import InputError, listing, quoted, suggestion
from empdata.schemas.scale import number_text

# Between the cells of several columns that together name one thing.
JOINT = "/"


def plain_name(name: str) -> str:
    """A column's name without the case, spacing and punctuation that vary between copies of a file."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    return re.sub(r"[\W_]+", "", folded) or folded.strip()


@dataclass(frozen=True)
class Table:
    """Every cell is text, and an empty one is "". Nothing is converted until a caller knows what it means."""

    name: str
    header: list[str]
    columns: list[Sequence[str]]
    rows: Sequence[int | str]
    notes: list[str] = field(default_factory=list)
    # What `rows` counts: rows, lines or records.
    unit: str = "row"
    # Its sheet, or its file in an archive, where several were read.
    part: str | None = None
    # Whether a dot in a column's name joins the keys of nested objects.
    is_flattened: bool = False

    def where(self, *indexes: int) -> str:
        rows = list(dict.fromkeys(self.rows[index] for index in indexes))
        return f"{self.name}, {self.unit}{'s' if rows[1:] else ''} {listing(rows)}"

    def find(self, *names: str) -> int | None:
        """The position of the first of these columns that is here."""
        for name in names:
            found = [at for at, have in enumerate(self.header) if have == name] or [
                at for at, have in enumerate(self.header) if plain_name(have) == plain_name(name)
            ]
            if any(self.columns[at] != self.columns[found[0]] for at in found[1:]):
                raise InputError(
                    f"{self.name}: columns {listing([at + 1 for at in found])} are all called {quoted(name)}.\n"
                    "Rename or remove all but one."
                )
            if found:
                return found[0]
        return None

    def need(self, name: str, flag: str | None = None) -> int:
        found = self.find(name)
        if found is None:
            raise InputError(
                f"{self.name} has no column {quoted(name)}.{suggestion(name, self.header)}\n"
                f"Its columns are {self.listed}.{f' Name one with {flag}.' if flag else ''}"
            )
        return found

    def or_blank(self, name: str) -> Sequence[str]:
        """A column's cells, which are all empty if there is no such column."""
        return [""] * len(self.rows) if (at := self.find(name)) is None else self.columns[at]

    def together(self, columns: Sequence[int]) -> Sequence[str]:
        """One name for each row from these columns, as in d1/3. Different cells never give the same name."""
        if len(columns) == 1:
            return self.columns[columns[0]]
        parts = [
            (cell.strip().replace("\\", "\\\\").replace(JOINT, f"\\{JOINT}") for cell in self.columns[at])
            for at in columns
        ]
        return [JOINT.join(cells) if any(cells) else "" for cells in zip(*parts, strict=True)]

    def taking(self, indexes: Sequence[int]) -> Self:
        """These rows, which may repeat."""
        columns: list[Sequence[str]] = [[column[index] for index in indexes] for column in self.columns]
        return replace(self, columns=columns, rows=[self.rows[index] for index in indexes])

    def head(self, row_count: int) -> Self:
        return replace(self, columns=[column[:row_count] for column in self.columns], rows=self.rows[:row_count])

    def with_columns(self, added: Mapping[str, Sequence[str]], without: Collection[int] = ()) -> Self:
        """An added column replaces one of the same name."""
        kept = [at for at, name in enumerate(self.header) if at not in without and name not in added]
        header, columns = [self.header[at] for at in kept], [self.columns[at] for at in kept]
        return replace(self, header=[*header, *added], columns=[*columns, *added.values()])

    def noting(self, note: str) -> Self:
        return replace(self, notes=[*self.notes, note])

    @property
    def listed(self) -> str:
        return listing([quoted(name, 40) for name in self.header], 30)


def stacked(name: str, tables: Sequence[Table]) -> Table:
    """The sheets of a workbook, or the files of an archive, one under the other."""
    if len(tables) == 1:
        return tables[0]
    header: dict[tuple[str, int], str] = {}
    parts = []
    for table in tables:
        names = [plain_name(title) for title in table.header]
        keys = [(one, names[:at].count(one)) for at, one in enumerate(names)]
        header |= {key: title for key, title in zip(keys, table.header, strict=True) if key not in header}
        parts.append((dict(zip(keys, table.columns, strict=True)), [""] * len(table.rows)))
    columns: list[Sequence[str]] = [[cell for own, blank in parts for cell in own.get(key, blank)] for key in header]
    rows = [f"{row} of {quoted(table.part)}" for table in tables for row in table.rows]
    notes = [note for table in tables for note in table.notes]
    return Table(name, list(header.values()), columns, rows, notes, tables[0].unit)


def cell_text(value: Any) -> str:
    """A typed cell as the user would have typed it."""
    if isinstance(value, str):
        return value
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return number_text(value)
    if isinstance(value, datetime | date | time):
        return value.isoformat().removesuffix("T00:00:00")
    if hasattr(value, "tolist"):  # The lists in a DataFrame from Parquet are NumPy arrays.
        return cell_text(value.tolist())
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return json.dumps(value, ensure_ascii=False, default=_plain) if isinstance(value, list | dict) else str(value)


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)
