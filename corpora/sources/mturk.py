"""MTurk batch results, which Turkle writes too."""

import ast
import json
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from empdata.corpora.formats.table import Table, cell_text, plain_name
from empdata.schemas.errors import InputError, counted, quoted
from empdata.schemas.hashing import digest
from empdata.schemas.scale import parse_number

COLUMNS = ("HITId", "AssignmentId", "WorkerId")
_TURKLE_NAME = "Turkle.Username"
# An empty cell, as it comes back from R or pandas.
_EMPTY = ("", "na", "nan", "none", "null")
_UNMARKED = (*_EMPTY, "false", "0")
_QUOTED = r"""('([^'\\]|\\[\\'nrtxuU])*'|"([^"\\]|\\[\\nrtxuU])*")"""
_HOURS_BEHIND = {"PST": 8, "PDT": 7, "MST": 7, "MDT": 6, "CST": 6, "CDT": 5, "EST": 5, "EDT": 4, "UTC": 0, "GMT": 0}


@dataclass(frozen=True)
class Assignment:
    index: int
    hit: str
    key: str
    worker: str
    status: str
    seconds: float | None
    # As written: see `submitted_at`.
    time: str
    inputs: dict[str, str]
    # A cell may hold several values: see `values_of`.
    answers: dict[str, str]


def is_batch(table: Table) -> bool:
    return all(table.find(name) is not None for name in COLUMNS) and bool(_named(table, "answer"))


def is_answer(column: str) -> bool:
    return bool(re.match(r"answer[._ ].", column, re.IGNORECASE))


def is_rejected(status: str, reject: str) -> bool:
    """The requester fills in the Reject column and uploads the file; the status changes only in later downloads."""
    return status.casefold() == "rejected" or reject.casefold() not in _UNMARKED


def assignments(table: Table) -> list[Assignment]:
    if not is_batch(table):
        raise InputError(
            f"{table.name} is not a batch's results: it needs {', '.join(COLUMNS)} and Answer "
            f"columns.\nIts columns are {table.listed}."
        )
    names = (*COLUMNS, "AssignmentStatus", "WorkTimeInSeconds", "SubmitTime", "Reject")
    columns = [table.or_blank(name) for name in names]
    inputs, answers = _named(table, "input"), _named(table, "answer")
    found, hidden = [], {"assignmentId", *(name for name in answers if plain_name(name) == "assignmentid")}
    anonymous = _anonymous_rows(table)
    for index, cells in enumerate(zip(*columns, strict=True)):
        hit, key, worker, status, seconds, time, reject = (cell.strip() for cell in cells)
        shown = {name.lower(): table.columns[at][index].strip() for name, at in inputs.items()}
        if index in anonymous:
            # Each Turkle server counts its assignments from 1, so the number alone could join two people.
            worker = f"anonymous-{key}-{digest(hit, sorted(shown.items()))[:6]}"
        if not (hit and key and worker):
            raise InputError(f"{table.where(index)}: {', '.join(COLUMNS)} must be filled in. Download the file again.")
        status = "rejected" if is_rejected(status, reject) else status
        given = {name: table.columns[at][index] for name, at in answers.items()}
        given |= _task_answers(given.pop("taskAnswers", ""), table.where(index))
        # MTurk takes this hidden field out of the answers, and Turkle leaves it in.
        given = _without_one_hot({name: cell for name, cell in given.items() if name not in hidden})
        found.append(Assignment(index, hit, key, worker, status.lower(), parse_number(seconds), time, shown, given))
    return found


def notes(table: Table) -> list[str]:
    # MTurk leaves out the empty Approve and Reject cells, so short rows are normal here.
    found = [note for note in table.notes if "ends early" not in note]
    if anonymous := _anonymous_rows(table):
        found.append(
            f"{table.name}: {counted(len(anonymous), 'assignment')} by workers who were not logged in to Turkle. "
            "Each counts as a rater of its own, though one person may have done several. "
            "To tell workers apart, set the batch to require a login."
        )
    return found


def values_of(cell: str) -> list[str]:
    """MTurk joins the values of one answer by |, and Turkle writes them as a Python list."""
    return turkle_list(cell) or cell.split("|")


def turkle_list(cell: str) -> list[str] | None:
    """Only what Turkle could have written: two or more texts, spelled as Python spells them."""
    if re.fullmatch(rf"\[{_QUOTED}(, {_QUOTED})+\]", cell):
        with suppress(SyntaxError, ValueError):
            values: list[str] = ast.literal_eval(cell)
            return values if repr(values) == cell else None
    return None


def submitted_at(text: str) -> datetime | None:
    """In UTC, from 'Sun May 02 15:56:18 PDT 2021' or an ISO time."""
    text = " ".join(text.split())
    try:
        if (found := re.fullmatch(r"\w+ (\w+ +\d+ [\d:]+) ([A-Z]+) (\d{4})", text)) and found[2] in _HOURS_BEHIND:
            return datetime.strptime(f"{found[1]} {found[3]}", "%b %d %H:%M:%S %Y") + timedelta(
                hours=_HOURS_BEHIND[found[2]]
            )
        time = datetime.fromisoformat(text)
    except ValueError:
        return None
    return time.astimezone(UTC).replace(tzinfo=None) if time.tzinfo else time


def _anonymous_rows(table: Table) -> set[int]:
    """In MTurk's own files, a row without a worker is damaged."""
    if table.find(_TURKLE_NAME) is None:
        return set()
    rows = zip(table.or_blank("WorkerId"), table.or_blank(_TURKLE_NAME), strict=True)
    return {index for index, cells in enumerate(rows) if all(cell.strip().casefold() in _EMPTY for cell in cells)}


def _named(table: Table, prefix: str) -> dict[str, int]:
    return {
        found[1]: at
        for at, name in enumerate(table.header)
        if (found := re.fullmatch(rf"{prefix}[._ ](.+)", name, re.IGNORECASE))
    }


def _task_answers(cell: str, where: str) -> dict[str, str]:
    """Crowd elements put all answers in one cell, as JSON."""
    try:
        parts = json.loads(cell or "[]")
        parts = parts if isinstance(parts, list) else [parts]
        return {name: value for part in parts for name, value in _flat(part).items()}
    except (ValueError, AttributeError) as error:
        raise InputError(
            f"{where}: Answer.taskAnswers is not whole JSON: {quoted(cell)}. Download it again."
        ) from error


def _flat(part: dict[str, object], prefix: str = "") -> dict[str, str]:
    found: dict[str, str] = {}
    for name, value in part.items():
        found |= _flat(value, f"{prefix}{name}.") if isinstance(value, dict) else {prefix + name: cell_text(value)}
    return found


def _without_one_hot(answers: dict[str, str]) -> dict[str, str]:
    """`rating.Yes = true` and `rating.No = false` are the one answer `rating = Yes`."""
    groups: dict[str, dict[str, str]] = {}
    for name, value in answers.items():
        groups.setdefault(name.partition(".")[0], {})[name] = value
    found = {}
    for question, cells in groups.items():
        if question not in cells and all(value.strip().lower() in ("true", "false", "") for value in cells.values()):
            found[question] = "|".join(
                sorted(name.partition(".")[2] for name in cells if cells[name].strip().lower() == "true")
            )
        else:
            found |= cells
    return found
