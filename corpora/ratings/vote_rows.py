"""Which rows of vote files count: no rejected work, no model beside people, one question, and each download once."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from empdata.corpora.formats.spelling import spelling_key
from empdata.corpora.formats.table import Table, plain_name
from empdata.corpora.ratings.cells import cells_of
from empdata.corpora.ratings.columns import SUMMARY, TIME, is_id
from empdata.corpora.ratings.comparison_columns import ComparisonColumns, ComparisonFlags
from empdata.corpora.ratings.flags import ColumnFlags
from empdata.corpora.ratings.layouts.questions import question_columns
from empdata.corpora.ratings.rater_kinds import MODEL, SIMULATED, describes_items, find_uncounted_kinds, normalize_kinds
from empdata.corpora.ratings.values import is_gap_among_numbers
from empdata.corpora.sources.mturk import is_rejected
from empdata.schemas.errors import InputError, counted, listing, quoted, suggestion
from empdata.schemas.ratings import Mask, Names

_QUESTION_NAMES = ("criterion", "criteria", "aspect", "dimension", "metric")
_VOTE_ID_NAMES = ("vote id", "annotation id", "judgment id", "judgement id", "rating id", "battle id")
# What MT-Bench writes where a judge's reply could not be parsed.
_FAILURES = ("", "error")
# Files that have no ids, and start with this many equal rows, are downloads of one study.
_MIN_EQUAL_PREFIX = 20
_MIN_EQUAL_SHARE = 0.9


@dataclass(frozen=True, eq=False)
class VoteTable:
    table: Table
    columns: ComparisonColumns

    def read_column(self, *names: str) -> Names:
        """Return the first of these columns that exists, or else empty cells."""
        return self.read_cells(self.table.find(*names))

    def read_cells(self, column: int | None) -> Names:
        return (
            np.full(len(self.table.rows), "", object)
            if column is None
            else cells_of(self.table, column).to_numpy(object)
        )

    def drop_rows(self, is_dropped: Mask, reason: str, notes: list[str]) -> VoteTable:
        if not is_dropped.any():
            return self
        rows = np.flatnonzero(is_dropped)
        notes.append(f"{self.table.where(*rows)}: {counted(len(rows), 'row')} left out: {reason}")
        return VoteTable(self.table.taking(np.flatnonzero(~is_dropped).tolist()), self.columns)


def select_votes(files: list[VoteTable], flags: ComparisonFlags, notes: list[str]) -> list[VoteTable]:
    """Return the tables that still have rows. A note counts each kind of row that was left out."""
    for step in (_drop_totals, _drop_rejected, _drop_raters, _select_question, _drop_missing_verdicts, _drop_repeats):
        if not (files := [file for file in step(files, flags, notes) if file.table.rows]):
            raise InputError("\n".join(["No comparison is left to score.", *notes]))
    return files


def _drop_totals(files: list[VoteTable], flags: ComparisonFlags, notes: list[str]) -> list[VoteTable]:
    kept = []
    for file in files:
        cells = [plain_name(file.table.columns[index][-1]) for index in file.columns.candidates if file.table.rows]
        is_total = any(map(SUMMARY.fullmatch, cells)) and sum(map(bool, cells)) == 1
        is_last = np.arange(len(file.table.rows))[::-1] == 0
        kept.append(file.drop_rows(is_last & is_total, "it is a row of totals.", notes))
    return kept


def _drop_rejected(files: list[VoteTable], flags: ComparisonFlags, notes: list[str]) -> list[VoteTable]:
    """An earlier download may still have a rejected assignment as submitted."""
    statuses = [(file.read_column("AssignmentStatus", "status"), file.read_column("Reject")) for file in files]
    masks = [np.fromiter(map(is_rejected, *cells, strict=True), bool) for cells in statuses]
    ids = [pd.Index(file.read_column("AssignmentId")) for file in files]
    rejected = {key for keys, mask in zip(ids, masks, strict=True) for key in keys[mask]} - {""}
    return [
        file.drop_rows(mask | keys.isin(rejected), "the assignment was rejected.", notes)
        for file, mask, keys in zip(files, masks, ids, strict=True)
    ]


def _drop_raters(files: list[VoteTable], flags: ComparisonFlags, notes: list[str]) -> list[VoteTable]:
    unnamed = [file.table.name for file in files if file.columns.rater is None]
    if 0 < len(unnamed) < len(files):
        raise InputError(
            f"{listing(unnamed)} has no rater column, but the other files have one, so it may hold a model's votes.\n"
            'Add the column, score the files separately, or pass --rater "" to pool all votes.'
        )
    if flags.exclude:
        raters = [pd.Index(file.read_cells(file.columns.rater)).map(spelling_key) for file in files]
        excluded = {spelling_key(name): name for name in flags.exclude}
        if unknown := [name for key, name in excluded.items() if not any(key in keys for keys in raters)]:
            raise InputError(f"--exclude: the files have no rater {listing(list(map(quoted, unknown)))}.")
        files = [
            file.drop_rows(keys.isin(excluded), "--exclude names the rater.", notes)
            for file, keys in zip(files, raters, strict=True)
        ]
    kinds = [normalize_kinds(pd.Series(file.read_column("kind", "rater kind"))) for file in files]
    present = {kind for cells in kinds for kind in cells.unique()}
    if present and present <= {MODEL, SIMULATED}:
        notes.append("By the column kind, none of these votes is a person's.")
    masks = [cells.isin(find_uncounted_kinds(present)).to_numpy() for cells in kinds]
    rater_names = np.concatenate([file.read_cells(file.columns.rater) for file in files])
    if describes_items(pd.Series(rater_names), pd.Series(np.concatenate(masks)).astype(bool)):
        return files
    reason = "by the column kind, they are not people's votes."
    return [file.drop_rows(mask, reason, notes) for file, mask in zip(files, masks, strict=True)]


def _select_question(files: list[VoteTable], flags: ComparisonFlags, notes: list[str]) -> list[VoteTable]:
    if flags.question == "":
        return files
    column_name, _, name = (flags.question or "").rpartition("=")
    if name and not column_name and files[0].table.find(name) is not None:
        column_name, name = name, ""
    columns = [_find_question_column(file, column_name, notes) for file in files]
    cells = [pd.Index(file.read_cells(column)) for file, column in zip(files, columns, strict=True)]
    names = {spelling_key(cell): cell for column in cells for cell in column.unique() if cell}
    listed = listing(sorted(map(quoted, names.values())))
    if name and spelling_key(name) not in names:
        raise InputError(
            f"--question: the files have no question {quoted(name)}.{suggestion(name, names.values())} "
            + (f"They have {listed}." if names else "Name its column too, as in --question COLUMN=NAME.")
        )
    if not name and len(names) > 1:
        table, title = next(
            (f.table, f.table.header[at]) for f, at in zip(files, columns, strict=True) if at is not None
        )
        raise InputError(
            f"{table.name}: column {quoted(title)} has {len(names):,} questions ({listed}).\n"
            f"Choose one with --question {f'{column_name}=' if column_name else ''}NAME. If these are prompts, pass "
            f'--within {quoted(title)}; to pool the votes, pass --question "".'
        )
    if not name:
        return files
    return [
        file.drop_rows(column.map(spelling_key) != spelling_key(name), "they answer another question.", notes)
        for file, column in zip(files, cells, strict=True)
    ]


def _find_question_column(file: VoteTable, name: str, notes: list[str]) -> int | None:
    table, used = file.table, file.columns.used
    if name:
        return table.need(name)
    if (column := table.find(*_QUESTION_NAMES)) is not None and column not in used:
        return column
    columns, _ = question_columns(table, ColumnFlags(), None, used)
    return next(iter(columns), None)


def _drop_missing_verdicts(files: list[VoteTable], flags: ComparisonFlags, notes: list[str]) -> list[VoteTable]:
    ties, kept = set(map(spelling_key, flags.tie)), []
    for file in files:
        candidates = [
            file.read_cells(column) for column in file.columns.candidates if column not in file.columns.choices
        ]
        masks = []
        for column in file.columns.choices:
            cells = pd.Index(file.read_cells(column))
            gaps = [cell for cell in cells.unique() if cell.casefold() in _FAILURES or is_gap_among_numbers(cell)]
            mask = cells.isin([cell for cell in gaps if spelling_key(cell) not in ties])
            masks.append(mask & ~np.any([(names == cells) & (names != "") for names in candidates], axis=0))
        # Without one of a best and a worst, the answer is damaged, and the row is refused later.
        is_missing = np.any(masks, axis=0) if file.columns.worst is None else np.all(masks, axis=0)
        kept.append(file.drop_rows(is_missing, "there is no verdict. If that means a tie, name it with --tie.", notes))
    return kept


def _drop_repeats(files: list[VoteTable], flags: ComparisonFlags, notes: list[str]) -> list[VoteTable]:
    """Equal rows without any id are separate votes, unless one file starts with the whole of another."""
    has_vote_ids = all(file.table.find(*_VOTE_ID_NAMES) is not None for file in files)
    if len(files) == 1 and not has_vote_ids:
        return files
    titles = _list_key_columns(files)
    keys = _hash_rows(files, [[file.table.need(title) for title in titles] + file.columns.candidates for file in files])
    verdicts = _hash_rows(files, [file.columns.choices for file in files])
    id_titles = [title for title in titles if is_id(title, ()) or _is_time(title)]
    has_ids = any(files[0].table.find(title) != files[0].columns.rater for title in id_titles)
    has_ids = has_ids or all(file.columns.item is not None for file in files)
    has_ids = has_ids or (files[0].columns.rater is not None and len(titles) > 1)
    is_certain = has_vote_ids or any(plain_name(title) == "assignmentid" for title in titles)
    kept: list[VoteTable] = []
    earlier: list[pd.Series[int]] = []
    for file, key, verdict in zip(files, keys, verdicts, strict=True):
        occurrence = pd.Series(key).groupby(key).cumcount().to_numpy(np.uint64)
        is_repeat = np.zeros(len(key), bool)
        if has_vote_ids:
            is_repeat = pd.DataFrame({"key": key, "verdict": verdict}).duplicated().to_numpy()
            is_repeat = is_repeat & (file.read_column(*_VOTE_ID_NAMES) != "")
        rows = pd.Series(verdict, key + occurrence)
        for other in earlier:
            positions = other.index.get_indexer(rows.index)
            is_shared = positions >= 0
            is_changed = is_shared & (other.to_numpy()[positions] != verdict)
            length = min(len(rows), len(other))
            is_copy = length >= _MIN_EQUAL_PREFIX and rows.iloc[:length].equals(other.iloc[:length])
            # Two judges' files share their ids too, but differ in many verdicts.
            if is_certain or is_copy or (has_ids and is_changed.sum() <= (1 - _MIN_EQUAL_SHARE) * is_shared.sum()):
                if is_changed.any():
                    raise InputError(
                        f"{file.table.where(*np.flatnonzero(is_changed))}: an earlier file has this vote with the "
                        f"same {listing(id_titles or titles)}, but another verdict.\nKeep the row that counts. If the "
                        "files are different raters', add a rater column."
                    )
                is_repeat = is_repeat | is_shared
        earlier.append(rows)
        same = f"the same {listing(id_titles or titles)}" if has_ids else "the same rows in the same order"
        kept.append(file.drop_rows(is_repeat, f"they repeat earlier votes, with {same}.", notes))
    return kept


def _is_time(title: str) -> bool:
    return bool(TIME.fullmatch(plain_name(title))) or plain_name(title) == "tstamp"


def _list_key_columns(files: Sequence[VoteTable]) -> list[str]:
    """Return the columns of all files, without the verdicts, row numbers, and what changes between downloads."""
    table, columns = files[0].table, files[0].columns
    volatile = re.compile(r".*(status|approv|reject|feedback|updated|expir|download|export).*|index|unnamed0|column1")
    return [
        title
        for index, title in enumerate(table.header)
        if index not in (*columns.choices, *columns.candidates)
        and not volatile.fullmatch(plain_name(title))
        and all(file.table.find(title) is not None for file in files)
    ]


def _hash_rows(files: Sequence[VoteTable], columns: Sequence[Sequence[int]]) -> list[np.ndarray]:
    frames = [
        pd.DataFrame(dict(enumerate(map(file.read_cells, own)))) for file, own in zip(files, columns, strict=True)
    ]
    return [pd.util.hash_pandas_object(frame, index=False).to_numpy() for frame in frames]
