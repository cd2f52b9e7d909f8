"""Write files whole or not at all."""

import csv
import hashlib
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from types import SimpleNamespace

from empdata.corpora.formats.file_log import record_path
from empdata.schemas.errors import InputError
from empdata.schemas.outcome import Row
from empdata.schemas.scale import parse_number


def write_text(path: Path, text: str) -> None:
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.write_text(text, encoding="utf-8", newline="")
        partial.replace(path)
    except PermissionError as error:
        # Windows replaces no file that is open, such as a sheet in Excel.
        raise InputError(
            f"{path} can't be written: {error.strerror}. Close it if a program has it open, or give another path."
        ) from error
    except (IsADirectoryError, NotADirectoryError, FileExistsError) as error:
        raise InputError(f"{path} can't be written: {error.strerror}. Give the path of a file.") from error
    finally:
        if partial.exists():
            partial.unlink()
    record_path(path)


def write_csv(path: Path, columns: Sequence[str], rows: Iterable[Row]) -> None:
    write_text(path, csv_text(columns, rows))


def csv_text(columns: Sequence[str], rows: Iterable[Row]) -> str:
    lines: list[str] = []
    # The writer quotes a carriage return only while its own rows end in one.
    writer = csv.writer(SimpleNamespace(write=lines.append), lineterminator="\r\n")
    writer.writerow(columns)
    writer.writerows([_not_a_formula(row[column]) for column in columns] for row in rows)
    return "".join(f"{line[:-2]}\n" for line in lines)


def _not_a_formula(cell: object) -> object:
    """A spreadsheet would run a cell that starts like a formula; after an apostrophe it stays text."""
    runs = isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r")) and parse_number(cell) is None
    return f"'{cell}" if runs else cell


def file_checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
