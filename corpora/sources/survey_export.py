"""Responses as Qualtrics and Google Forms export them: a row for each participant, and a column for each question."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from empdata.corpora.formats.table import Table, plain_name
from empdata.schemas.errors import InputError, listing, quoted

QUALTRICS_COLUMNS = re.compile(
    r"startdate|enddate|status|ipaddress|progress|durationinseconds|finished|recordeddate|responseid|recipient.*"
    r"|externalreference|location(lat|long)itude|distributionchannel|userlanguage|.*(firstclick|lastclick|pagesubmit|clickcount)"
)
UNREAL_STATUS = re.compile(r"^(1|2|8|9|17)$|preview|test|spam")
PARTICIPANT_COLUMNS = ("participant_id", "PROLIFIC_PID", "workerId", "rater", "participant")
RATER_COLUMNS = (*PARTICIPANT_COLUMNS, "Email Address", "Username", "ResponseId", "Timestamp")


@dataclass(frozen=True)
class SurveyExport:
    # Each participant's row.
    rows: dict[str, int]
    # The columns that may hold answers, each with its name and then its wording.
    titles: dict[int, list[str]]
    notes: list[str]


def read_responses(table: Table, rater: Sequence[str]) -> SurveyExport:
    """An unfinished response keeps its answers. Of a participant's several, the first finished one counts."""
    known = [] if rater or (at := table.find(*RATER_COLUMNS)) is None else [at]
    if not (rater_at := [table.need(name, "--rater") for name in rater] or known):
        raise InputError(f"{table.name}: name the participants' column with --rater. The columns are {table.listed}.")
    names, title = table.together(rater_at), listing([quoted(table.header[at]) for at in rater_at])
    ids = table.find("ResponseId")
    start = 0 if ids is None else first_response(table.columns[ids])
    status, finished = (
        [""] * len(table.rows) if ids is None else table.or_blank(name) for name in ("Status", "Finished")
    )
    rows, left_out = dict[str, int](), Counter[str]()
    for index in sorted(range(start, len(table.rows)), key=lambda at: finished[at].strip().lower() in ("0", "false")):
        name = " ".join(names[index].split())
        if UNREAL_STATUS.search(status[index].strip().lower()):
            left_out["previews, tests or spam"] += 1
        elif not name:
            raise InputError(f"{table.where(index)}: {title} is empty. Fill it in.")
        elif rows.setdefault(name, index) != index:
            if title == quoted("Timestamp"):
                raise InputError(
                    f"{table.where(rows[name], index)}: two responses share a time. Add a column of ids for --rater."
                )
            left_out["repeated responses"] += 1
    if not rows:
        raise InputError(f"{table.name} holds no responses.")
    titles = {
        at: [name, *table.columns[at][: min(start, 1)]]
        for at, name in enumerate(table.header)
        if at not in rater_at
        and name not in RATER_COLUMNS
        and (ids is None or not QUALTRICS_COLUMNS.fullmatch(plain_name(name)))
    }
    notes = [f"{table.name}: participants are told apart by {title}."]
    notes += [f"{table.name}: left out: {count} {why}." for why, count in left_out.items()]
    return SurveyExport(dict(sorted(rows.items())), titles, table.notes + notes)


def first_response(ids: Sequence[str]) -> int:
    """The row after Qualtrics' further headers."""
    return next(
        (at for at, cell in enumerate(ids) if not cell.startswith("{") and plain_name(cell) != "responseid"), len(ids)
    )


def wordings(title: str) -> list[str]:
    """A grid's row stands in brackets at the end for Google Forms, and after a dash for Qualtrics."""
    parts = [found[1]] if (found := re.search(r"\[(.*)\]\s*$", title, re.DOTALL)) else []
    return [title, *parts, *(title[dash.end() :] for dash in re.finditer(" - ", title))]
