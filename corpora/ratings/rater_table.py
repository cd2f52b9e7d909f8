"""A user's table of raters: a row for each rater, and a column for each attribute."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from empdata.corpora.formats.any_file import Source, read_table
from empdata.corpora.formats.spelling import spelling_key, unpadded_key
from empdata.corpora.formats.table import Table, plain_name
from empdata.corpora.ratings.cells import cells_of
from empdata.corpora.ratings.ids import with_plain_ids
from empdata.corpora.ratings.values import is_gap
from empdata.corpora.sources.survey_export import PARTICIPANT_COLUMNS, QUALTRICS_COLUMNS, first_response
from empdata.schemas.errors import InputError, counted, listing, quoted

RATER_COLUMNS = ("rater", "rater_id", *PARTICIPANT_COLUMNS, "annotator", "annotator_id", "worker", "pseudonym")
# Prolific's export has these beside the demographics. They describe a submission, not a person.
_OF_SUBMISSIONS = re.compile(
    r"(submission|session)id|status|.*tncsacceptedat|(started|completed|reviewed|archived)(at)?(datetime)?|timetaken"
    r"|(completion|entered)code"
)
# What Prolific writes where it has no value.
_NO_VALUE = frozenset({"CONSENT_REVOKED", "CONSENT REVOKED", "DATA_EXPIRED", "DATA EXPIRED"})
_PERSONAL_LINK = re.compile(r"/r/[0-9a-f]{32}$")


@dataclass(frozen=True)
class RaterTable:
    table: Table
    # Each row's rater, as the file spells them.
    names: list[str]
    # The position of each attribute's column.
    attributes: dict[str, int]
    notes: list[str]

    def find(self, name: str) -> str | None:
        at = self.table.find(name)
        return next((title for title, own in self.attributes.items() if own == at), None)

    def matched(self, known: Collection[str]) -> dict[str, list[str]]:
        """For each of the file's names, the known ones that it may be: itself, else those that only look different."""
        alike, padded = defaultdict(list), {unpadded_key(name): name for name in known}
        for name in sorted(known):
            alike[spelling_key(name)].append(name)
        found = {name: [name] if name in known else alike.get(spelling_key(name), []) for name in self.names}
        taken = {one for names in found.values() for one in names}
        for index, name in enumerate(self.names):
            if not found[name] and (near := padded.get(unpadded_key(name))) and near not in taken:
                raise InputError(
                    f"{self.table.where(index)}: there is no rater {quoted(name)}, but there is {quoted(near)}. "
                    "A spreadsheet drops leading zeros, so these may be one rater.\n"
                    "Write the ids as the ratings have them. If this is another rater, give them another id."
                )
        return found

    def values(self, attribute: str, raters: Sequence[str | None], notes: list[str]) -> dict[str, str]:
        """Of those who have one. `raters` says whose each row is; None leaves the row out."""
        cells = cells_of(self.table, self.attributes[attribute]).tolist()
        rows, gaps = dict[str, int](), Counter[str]()
        for index, (rater, cell) in enumerate(zip(raters, cells, strict=True)):
            if rater is None or not cell:
                continue
            if cell in _NO_VALUE or is_gap(cell):
                gaps[cell] += 1
            elif spelling_key(cells[first := rows.setdefault(rater, index)]) != spelling_key(cell):
                raise InputError(
                    f"{self.table.where(first, index)}: the rater {quoted(self.names[index])} has two values of "
                    f"{attribute}, {quoted(cells[first])} and {quoted(cell)}.\nKeep one row for each rater."
                )
        if gaps:
            said = listing([quoted(gap) for gap in sorted(gaps)])
            notes.append(f"{attribute}: {said} read as no value, in {counted(gaps.total(), 'row')}.")
        return in_one_spelling(attribute, {rater: cells[index] for rater, index in rows.items()}, notes)


def read_raters(source: Source, rater: Sequence[str] = (), sheets: Sequence[str] = ()) -> RaterTable:
    """`rater` names the columns that together hold a rater's id."""
    table = read_table(source, rater or RATER_COLUMNS, sheets)
    return raters_of(table, [table.need(name, "--rater") for name in rater], "Name it with --rater.")


def raters_of(table: Table, rater_at: Sequence[int], mend: str) -> RaterTable:
    """Without `rater_at`, the raters are in a column with one of the usual names."""
    if not rater_at:
        if (usual := table.find(*RATER_COLUMNS)) is None:
            raise InputError(
                f'{table.name} has no column "rater". Its columns are {table.listed}.\n'
                f"One column must hold the raters' names or pseudonyms. {mend}"
            )
        rater_at = [usual]
    if (ids := table.find("ResponseId")) is not None:
        table = table.taking(range(first_response(table.columns[ids]), len(table.rows)))
    if not table.rows:
        raise InputError(f"{table.name} has a header and no raters.")
    names, notes = [" ".join(name.split()) for name in cells_of(table, *rater_at)], list(table.notes)
    if blank := [index for index, name in enumerate(names) if not name]:
        title = listing([quoted(table.header[at]) for at in rater_at])
        raise InputError(f"{table.where(*blank)}: {title} is empty. Fill it in, or remove the row.")
    rows = pd.DataFrame({"rater": names, "item": list(map(str, table.rows)), "question": "", "table": 0})
    names = with_plain_ids(rows, "rater", lambda found: table.where(*found.index), notes)["rater"].tolist()
    if unread := _bookkeeping(table) - {*rater_at}:
        titles = listing([quoted(table.header[at]) for at in sorted(unread)], 20)
        notes.append(f"{table.name}: not read, since they don't describe a rater: {titles}.")
    # `need` refuses two different columns under one name.
    places = {table.need(title) for at, title in enumerate(table.header) if at not in unread} - {*rater_at}
    if not places:
        raise InputError(f"{table.name} has only the raters' ids. Add a column for each attribute, such as gender.")
    return RaterTable(table, names, {" ".join(table.header[at].split()): at for at in sorted(places)}, notes)


def in_one_spelling(attribute: str, values: Mapping[str, str], notes: list[str]) -> dict[str, str]:
    """Woman and woman are one group, under the spelling that most raters have."""
    uses, spellings = Counter(" ".join(value.split()) for value in values.values()), defaultdict(list)
    for value in sorted(uses, key=lambda one: (-uses[one], len(one), one)):
        spellings[spelling_key(value)].append(value)
    if several := [" and ".join(map(quoted, group)) for group in spellings.values() if group[1:]]:
        more = f", and so do {listing(several[1:], 3)}" if several[1:] else ""
        notes.append(f"{attribute}: {several[0]} count as one group{more}.")
    return {rater: spellings[spelling_key(value)][0] for rater, value in values.items()}


def _bookkeeping(table: Table) -> set[int]:
    """The columns that a platform or a program added, and raters' links, which are passwords."""
    patterns = [re.compile("unnamed0")]
    if table.find("Submission id", "session_id") is not None:
        patterns.append(_OF_SUBMISSIONS)
    if table.find("ResponseId") is not None:
        patterns.append(QUALTRICS_COLUMNS)
    return {
        at
        for at, title in enumerate(table.header)
        if any(one.fullmatch(plain_name(title)) for one in patterns) or _PERSONAL_LINK.search(table.columns[at][0])
    }
