"""Comparisons from files and DataFrames. Every row that `select_votes` keeps is one, or as many as its count."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from empdata.corpora.formats.any_file import Source, read_tables
from empdata.corpora.formats.grid import Header
from empdata.corpora.formats.table import Table, plain_name
from empdata.corpora.ratings.cells import cells_of
from empdata.corpora.ratings.comparison_columns import ComparisonFlags, comparison_columns, place_in, reshape_votes
from empdata.corpora.ratings.design_columns import add_context_column
from empdata.corpora.ratings.ids import loose_key, with_plain_ids
from empdata.corpora.ratings.values import CELL_ERROR, is_gap, number_of_cell
from empdata.corpora.ratings.vote_rows import VoteTable, select_votes
from empdata.corpora.ratings.winners import chosen
from empdata.schemas.comparisons import Comparisons
from empdata.schemas.design import StudyDesign
from empdata.schemas.errors import InputError, counted, listing, quoted
from empdata.schemas.ratings import Codes, Floats, Mask, Names

# What people type into a place that had no candidate.
_DASHES = ("-", "--", "–", "—", "n/a")
# Matches the plain name of a column that describes a vote, and is no sample of contexts.
_ATTRIBUTE = re.compile(r".*(language|lang|locale|country|category|difficulty|confidence|tstamp|reason|explanation)")
_MAX_VOTES = 20_000_000


@dataclass(frozen=True, eq=False)
class FileComparisons:
    comparisons: Comparisons
    # With --by, the same rows with each candidate's group in its place.
    grouped: Comparisons | None
    # Who gave each row, also where the order that they saw is unknown. None for a row without a name.
    rater: Names
    notes: list[str]


@dataclass(frozen=True, eq=False)
class _Rows:
    """One table's comparisons as text, with "" for an empty cell."""

    candidates: Names
    groups: Names
    tiers: NDArray[np.int8]
    rater: Names
    within: Names
    item: Names
    margin: Floats
    counts: Codes
    has_places: bool


def read_comparisons(sources: Sequence[Source], flags: ComparisonFlags) -> FileComparisons:
    _check_each_once(sources)
    tables = [table for source in sources for table in read_tables(source, Header(flags.header_names), flags.sheet)]
    notes = [note for table in tables for note in table.notes]
    files = [
        VoteTable(table, comparison_columns(table, flags)) for table in (reshape_votes(one, flags) for one in tables)
    ]
    if not any(table.rows for table in tables):
        raise InputError(f"{tables[0].name} has a header, but no comparisons.")
    files = select_votes(files, flags, notes)
    tables, parts = [file.table for file in files], [_rows(file, flags, notes) for file in files]

    def names(cells: list[Names], what: str) -> Names:
        return _with_one_spelling(_stacked(cells, ""), what, tables, notes)

    tiers, rater = _stacked([part.tiers for part in parts], 0), names([part.rater for part in parts], "rater")[:, 0]
    candidates = names([part.candidates for part in parts], "candidate")
    placed = rater.copy()
    placed[np.repeat([not part.has_places for part in parts], [len(part.tiers) for part in parts])] = None
    margin = np.concatenate([part.margin for part in parts])
    found = Comparisons.from_cells(candidates, tiers, StudyDesign(), placed if placed.any() else None)
    grouped = None
    if flags.by:
        grouped = Comparisons.from_cells(
            names([part.groups for part in parts], "candidate"), tiers, found.design, found.rater
        )
    item = _encode(names([part.item for part in parts], "item")[:, 0]) if flags.item else None
    design = StudyDesign(item, _encode(rater) if rater.any() else None)
    if flags.within:
        design = replace(design, context=_encode(names([part.within for part in parts], "context")[:, 0]))
    elif flags.within is None:
        design = replace(design, context=_detect_context(files, design, grouped or found, notes))
    rows = np.repeat(np.arange(len(found)), np.concatenate([part.counts for part in parts]))

    def expand(c: Comparisons) -> Comparisons:
        return replace(c, design=design, margin=margin if (margin < 1).any() else None).where(rows)

    return FileComparisons(expand(found), grouped and expand(grouped), rater[rows], notes)


def _encode(cells: Names) -> Codes:
    """Return codes in sorted order. Each row with a missing value has a code of its own."""
    codes = pd.factorize(cells, sort=True)[0]
    return np.where(codes < 0, codes.max() + np.cumsum(codes < 0), codes)


def _detect_context(files: list[VoteTable], design: StudyDesign, c: Comparisons, notes: list[str]) -> Codes | None:
    """Return the codes of the column that nests the rows, unless it nests the candidates too, as a post its replies."""
    sizes = [len(file.table.rows) for file in files]
    rows = pd.DataFrame(
        {"table": np.repeat(range(len(files)), sizes), "index": np.concatenate(list(map(np.arange, sizes)))}
    )
    rows["item"] = np.arange(len(c)) if design.item is None else design.item
    if design.rater is not None:
        rows["rater"] = design.rater
    used = [
        name
        for file in files
        for index, name in enumerate(file.table.header)
        if index in file.columns.used or place_in(name) or _ATTRIBUTE.fullmatch(plain_name(name))
    ]
    context_notes: list[str] = []
    rows = add_context_column([file.table for file in files], rows, used, context_notes)
    if "within" not in rows:
        return None
    context = _encode(rows["within"].mask(rows["within"] == "").to_numpy(object))
    row, position = np.nonzero(c.is_shown)
    if pd.Series(context[row]).groupby(c.candidates[row, position]).nunique().median() < 2:
        return None
    notes += context_notes
    return context


def _read_counts(table: Table, column: int | None) -> Codes:
    if column is None:
        return np.ones(len(table.rows), np.intp)
    cells = cells_of(table, column)
    counts = cells.map({cell: number_of_cell(cell) for cell in cells.unique()}).to_numpy(float, na_value=np.nan)
    # 1.000 and 1,000 are a thousand in some countries and 1 in others.
    is_valid = (counts >= 0) & (counts % 1 == 0) & ~cells.str.fullmatch(r"[0-9]{1,3}[.,][0-9]{3}").to_numpy(bool)
    title = quoted(table.header[column])
    if (invalid := np.flatnonzero(~is_valid)).size:
        raise InputError(
            f"{table.where(*invalid)}: {title} is {quoted(cells.iloc[invalid[0]])}, but a count of votes is a whole "
            'number from 0, in digits alone.\nCorrect the row, or pass --count "" if each row is one vote.'
        )
    if not 0 < counts.sum() <= _MAX_VOTES:
        raise InputError(
            f"{table.name}: {title} sums to {counts.sum():,.0f}, but the total must be from 1 to {_MAX_VOTES:,}.\n"
            'Pass --count "" if each row is one vote.'
        )
    return counts.astype(np.intp)


def _check_each_once(sources: Sequence[Source]) -> None:
    paths = [Path(source).expanduser().resolve() for source in sources if isinstance(source, str | Path)]
    if twice := [path.name for at, path in enumerate(paths) if path in paths[:at]]:
        raise InputError(f"{twice[0]} is named twice, so its comparisons would count twice. Name it once.")


def _rows(file: VoteTable, flags: ComparisonFlags, notes: list[str]) -> _Rows:
    table, columns = file.table, file.columns
    gaps: set[str] = set()
    shown = _cells(table, columns.candidates, gaps)
    if (few := np.flatnonzero((shown != "").sum(axis=1) < 2)).size:
        raise InputError(
            f"{table.where(*few)}: a comparison needs two candidates in "
            f"{listing([quoted(table.header[at]) for at in columns.candidates])}.\nFill them in, or remove the row."
        )
    best, worst, margin, how = chosen(table, columns, shown, flags)
    counts = _read_counts(table, columns.count)
    notes.append(f"{table.name}: {counted(int(counts.sum()), 'comparison')}; {columns.described(table)}. {how}")
    tiers = _tiers(best, worst)
    if (both := np.flatnonzero((best & worst).any(axis=1))).size:
        notes.append(
            f"{table.name}: in {counted(len(both), 'row')} one candidate is both best and worst "
            f"({_examples(table, both)}). Such rows are kept, and the two choices cancel out."
        )
    ordered = np.sort(np.where(shown == "", -1, pd.factorize(shown.ravel())[0].reshape(shown.shape)), axis=1)
    if (twice := np.flatnonzero(((np.diff(ordered, axis=1) == 0) & (ordered[:, 1:] >= 0)).any(axis=1))).size:
        notes.append(
            f"{table.name}: in {counted(len(twice), 'row')} one candidate fills several places "
            f"({_examples(table, twice)}). Such rows are kept, and each place counts as shown."
        )

    groups = _filled(table, columns.groups, shown != "", "--by") if columns.groups else shown
    blank = np.full((len(shown), 1), "", object)
    within = blank if columns.within is None else _filled(table, [columns.within], blank == "", "--within")
    item = blank if columns.item is None else _filled(table, [columns.item], blank == "", "--item")
    rater = blank if columns.rater is None else _cells(table, [columns.rater], gaps)
    if rater is not blank and columns.has_places and (nameless := np.flatnonzero(rater == "")).size:
        notes.append(f"{table.where(*nameless)}: no rater is named. That counts for scores, but not for position bias.")
    if gaps:
        notes.append(f"{table.name}: {listing(sorted(map(quoted, gaps)))} was read as an empty cell.")
    # A candidate in two places can be in two groups, and its name doesn't say which of them was chosen.
    for marked in (best, worst) if columns.groups else ():
        first = groups[np.arange(len(groups)), marked.argmax(axis=1)]
        if (unclear := np.flatnonzero((marked & (groups != first[:, None])).any(axis=1))).size:
            raise InputError(
                f"{table.where(*unclear)}: the chosen candidate stands in two places, with different groups.\n"
                "Give the two different names, or write the choices as places."
            )
    return _Rows(shown, groups, tiers, rater, within, item, margin, counts, columns.has_places and not columns.best[1:])


def _examples(table: Table, rows: NDArray[np.intp]) -> str:
    return f"{table.unit} {listing([table.rows[row] for row in rows], 3)}"


def _cells(table: Table, columns: Sequence[int], gaps: set[str]) -> Names:
    """What stands for a gap, such as NA, is emptied and added to `gaps`."""
    found = []
    for at in columns:
        code, distinct = pd.factorize(cells_of(table, at))
        names = distinct.to_numpy(object)
        for number in np.flatnonzero([is_gap(name) or name.casefold() in _DASHES for name in names]):
            if CELL_ERROR.fullmatch(names[number]):
                raise InputError(
                    f"{table.where(*np.flatnonzero(code == number))}: {quoted(table.header[at])} is "
                    f"{quoted(names[number])}, a spreadsheet's error. Correct the cell, or remove the row."
                )
            gaps.add(names[number])
            names[number] = ""
        found.append(names[code])
    return np.column_stack(found)


def _filled(table: Table, columns: Sequence[int], is_needed: Mask, flag: str) -> Names:
    cells = _cells(table, columns, set())
    for at, is_empty in zip(columns, (is_needed & (cells == "")).T, strict=True):
        if is_empty.any():
            raise InputError(
                f"{table.where(*np.flatnonzero(is_empty))}: {quoted(table.header[at])} has no value, but {flag} "
                "needs one. Fill it in, or remove the row."
            )
    return np.where(is_needed, cells, "")


def _tiers(best: Mask, worst: Mask) -> NDArray[np.int8]:
    """Of a candidate's several places, the first is the best and the last the worst. On one place, the two cancel."""
    is_first = best.cumsum(axis=1) == 1
    is_last = worst[:, ::-1].cumsum(axis=1)[:, ::-1] == 1
    return np.asarray((best & is_first).astype(np.int8) - (worst & is_last), np.int8)


def _stacked(parts: Sequence[np.ndarray], empty: object) -> np.ndarray:
    width = max(part.shape[1] for part in parts)
    return np.vstack([np.c_[part, np.full((len(part), width - part.shape[1]), empty, part.dtype)] for part in parts])


def _with_one_spelling(cells: Names, what: str, tables: Sequence[Table], notes: list[str]) -> Names:
    """With None for an empty cell. Two spellings in one row are two candidates, as two by one rater are two items."""
    starts = np.cumsum([0, *(len(table.rows) for table in tables)])
    row, place = np.nonzero(cells != "")
    number = np.searchsorted(starts, row, side="right") - 1

    def where(rows: pd.DataFrame) -> str:
        found = rows.groupby("table")["index"].unique()
        return "; ".join(tables[at].where(*sorted(found[at])) for at in found.index)

    columns = {"table": number, "index": row - starts[number], "item": row, "question": 0, "rater": 0}
    frame = pd.DataFrame(columns | {what: pd.Categorical(cells[row, place])})
    names, plain = with_plain_ids(frame, what, where, notes)[what], np.full(cells.shape, None)
    plain[row, place] = names.to_numpy(object)
    notes += _look_alikes(sorted(names.unique()), what)
    return plain


def _look_alikes(names: Sequence[str], what: str) -> list[str]:
    """Such as gpt-4 and gpt4, which may well be two."""
    alike: dict[str, list[str]] = {}
    for name in names:
        alike.setdefault(loose_key(unicodedata.normalize("NFKC", name)), []).append(name)
    if not (found := [" and ".join(map(quoted, group[:2])) for group in alike.values() if group[1:]]):
        return []
    return [
        f"These look alike, but count as different {what}s: {listing(found, 3)}. If they are one, write it one way."
    ]
