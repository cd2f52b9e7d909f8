"""Adds a command to the error for a rating file that the flags don't fit, after reading the file with it."""

import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from empdata.corpora.formats.any_file import Source
from empdata.corpora.formats.json_file import SeveralRecordLists
from empdata.corpora.formats.table import Table, plain_name, stacked
from empdata.corpora.ratings import columns
from empdata.corpora.ratings.cells import cells_of
from empdata.corpora.ratings.column_roles import RATER, VALUE, ColumnRoles
from empdata.corpora.ratings.files import from_cells
from empdata.corpora.ratings.flags import ColumnFlags
from empdata.corpora.ratings.item_columns import find_finer_columns
from empdata.corpora.ratings.layouts.base import UnclearColumns
from empdata.corpora.ratings.likely_flags import Guess, format_names, guess_flags
from empdata.corpora.ratings.long_table import convert_tables, load_tables
from empdata.corpora.ratings.reading import Reading
from empdata.corpora.ratings.reshaping import reshaped
from empdata.corpora.ratings.reshaping.nested import holds_lists, list_in, with_entries
from empdata.schemas.errors import InputError, SuggestedCommand, counted, quoted

_SAMPLE_ROWS, _MANY_COLUMNS, _MAX_RECORD_LISTS = 2000, 200, 5
_COLUMN_FLAGS = ("layout", "item", "rater", "question", "value", "one_hot", "separator")


@dataclass(frozen=True)
class Suggestion:
    """`arguments` is empty unless the flags passed the check. `text` says what they read, or what is ambiguous."""

    text: str
    arguments: Sequence[str] = ()


@contextmanager
def suggest_flags(sources: Sequence[Source], reading: Reading) -> Iterator[None]:
    """Re-raise an error about unclear columns with a checked command, or else with the ambiguity."""
    try:
        yield
    except UnclearColumns as error:
        suggestion = _build_suggestion(error.origins, error.tables, error.table_index, reading)
        raise _build_error(str(error), suggestion, sources) from error
    except SeveralRecordLists as error:
        suggestions = [_suggest_for_list(sources, reading, key) for key in error.keys[:_MAX_RECORD_LISTS]]
        if len(checked := [one for one in suggestions if one.arguments]) == 1:
            raise _build_error(error.args[0], checked[0], sources) from error
        lines = [
            f"For {quoted(key)}: {f'give {shlex.join(one.arguments)}' if one.arguments else one.text}"
            for key, one in zip(error.keys, suggestions, strict=False)
        ]
        raise InputError("\n".join([str(error), *lines])) from error


def _build_error(reason: str, suggestion: Suggestion, sources: Sequence[Source]) -> InputError:
    message = f"{reason}\n{suggestion.text}"
    if not suggestion.arguments:
        return InputError(message)
    paths = [str(one) if isinstance(one, str | Path) else "FILE" for one in sources]
    replaced = [f"--{name.replace('_', '-')}" for name in _COLUMN_FLAGS]
    return SuggestedCommand(message, ["agreement", *paths], suggestion.arguments, replaced)


def _suggest_for_list(sources: Sequence[Source], reading: Reading, key: str) -> Suggestion:
    try:
        origins, tables = load_tables(sources, ColumnFlags(value=[f"{key}.*"], sheet=reading.columns.sheet))
    except InputError as error:
        return Suggestion(str(error))
    if not all(name.startswith(f"{key}.") for name in tables[0].header):
        return Suggestion("The records of another list have a key of that name.")
    return _build_suggestion(origins, tables, 0, reading)


def _build_suggestion(origins: Sequence[Source], tables: Sequence[Table], index: int, reading: Reading) -> Suggestion:
    given, table, header_assumption = reading.columns, tables[index], ""
    if not given.no_header and columns.header_is_data(table):
        numbers = [int(name) for name in table.header if name.isdecimal()]
        if numbers[1:] and numbers == list(range(numbers[0], numbers[0] + len(numbers))):
            header_assumption = "the first row holds ratings, and no names of categories or raters"
        origins, tables = load_tables(_list_sources(origins), given := replace(given, no_header=True))
        table = tables[index]
    has_rater = [one.find(*given.rater or ["rater"]) is not None for one in tables]
    if any(has_rater) and not has_rater[index] and isinstance(path := origins[index], str | Path):
        flag = shlex.join(["--model-rater", Path(path).stem])
        return Suggestion(f"Add the column. For a model's ratings, {flag} names the rater after the file.")
    try:
        sample, assumption = _expand_object_lists(_sample_rows(table))
        roles = ColumnRoles(sample)
        guess = guess_flags(roles, given, has_other_files=len(tables) > 1)
    except InputError as error:
        return Suggestion(str(error))
    candidates = _list_candidates(roles)
    if guess is None:
        return Suggestion(f"No column was recognized as ratings of items.{candidates}")
    has_reasons = any(re.search(r"(?i)(^|[\"',;|] ?)n/a[ :(-]", cell) for cells in sample.columns for cell in {*cells})
    missing = ["N/A*"] if has_reasons and not reading.missing else []
    try:
        guess = _refine_item(tables, replace(guess, assumption=guess.assumption or assumption or header_assumption))
        checked = replace(reading, columns=guess.flags, missing=[*reading.missing, *missing])
        summary, fault = _check_reading(origins, tables, checked)
    except InputError as error:
        summary, fault = "", f"they fail: {error}"
    arguments = _format_flags(guess.flags) + [f"--missing={one}" for one in missing]
    arguments += ["--no-header"] if given.no_header and not reading.columns.no_header else []
    if fault:
        return Suggestion(f"The closest flags are {shlex.join(arguments)}, but {fault}{candidates}")
    if guess.assumption:
        return Suggestion(f"The file is ambiguous. If {guess.assumption}, give {shlex.join(arguments)}{candidates}")
    return Suggestion(f"This command reads {summary}:", arguments)


def _list_sources(origins: Sequence[Source]) -> list[Source]:
    """Each source once, since a workbook or an archive is the origin of several tables."""
    return list({id(origin): origin for origin in origins}.values())


def _sample_rows(table: Table) -> Table:
    """Return all rows of some items, since the first rows of a sorted file may be one rater's."""
    if len(table.rows) <= _SAMPLE_ROWS:
        return table
    if len(table.header) > _MANY_COLUMNS:
        return table.head(_SAMPLE_ROWS // 5)
    codes = [pd.factorize(cells_of(table, table.header.index(name)))[0] for name in ColumnRoles(table.head(200)).items]
    # The coarsest id whose groups still fit in the sample several times.
    if not (codes := [one for one in codes if one.max() >= 10 * len(table.rows) / _SAMPLE_ROWS]):
        return table.head(_SAMPLE_ROWS)
    coarsest = min(codes, key=np.max)
    last_code = np.searchsorted(np.bincount(coarsest).cumsum(), _SAMPLE_ROWS)
    return table.taking(np.flatnonzero(coarsest <= last_code)[: 2 * _SAMPLE_ROWS].tolist())


def _expand_object_lists(table: Table) -> tuple[Table, str]:
    """Return a row for each entry of the list of objects that holds ratings, and an assumption if several could."""
    assumption = ""
    while names := [name for index, name in enumerate(table.header) if _holds_rating_objects(table, index)]:
        if names[1:]:
            assumption = f"the ratings are in {quoted(names[0])}, and not in {format_names(names[1:])}"
        table = table.with_columns({}, without=list(map(table.header.index, names[1:])))
        table = with_entries(table, [table.header.index(names[0])])
    return table, assumption


def _holds_rating_objects(table: Table, index: int) -> bool:
    """The turns of a conversation are objects too, but have only a speaker and a text."""
    lists = [list_in(cell) for cell in table.columns[index] if cell] if holds_lists(table, index) else []
    entry = next((one[0] for one in lists if one), None)
    if None in lists or not isinstance(entry, dict) or not {"role", "speaker", "from"}.isdisjoint(entry):
        return False
    is_named = any(kind.search(plain_name(str(key))) for key in entry for kind in (RATER, VALUE))
    return is_named or not all(isinstance(value, str) for value in entry.values())


def _refine_item(tables: Sequence[Table], guess: Guess) -> Guess:
    """Add to --item each column that is certainly part of the item. One that only may be becomes an assumption."""
    flags = guess.flags
    if not flags.item or flags.layout not in (None, "anonymous", "rater-files"):
        return guess
    parts = [reshaped(table, flags) for table in tables if table.rows]
    table, own = stacked("", [part for part, _ in parts]), parts[0][1]
    item, rater = columns.named(table, own.item, "--item"), columns.named(table, own.rater, "--rater")
    if len(rater) > 1 or any("*" in name for name in flags.item):
        return guess
    taken = columns.named(table, [name for name in (*own.value, *own.question) if name], "--value")
    roles = ColumnRoles(table.head(_SAMPLE_ROWS))
    taken += [table.header.index(name) for name in (*roles.answers, *roles.raters) if name not in roles.items]
    while finer := find_finer_columns(table, item, rater, taken):
        if not (certain := [column.name for column in finer if column.is_certain]):
            assumption = f"rows that differ in {format_names([column.name for column in finer])} rate the same item"
            return Guess(flags, " and ".join(filter(None, [guess.assumption, assumption])))
        name = max(certain, key=roles.is_short)
        item, flags = [*item, table.header.index(name)], replace(flags, item=[*flags.item, name])
    return replace(guess, flags=flags)


def _check_reading(origins: Sequence[Source], tables: Sequence[Table], reading: Reading) -> tuple[str, str]:
    """Read all rows. Return what was read, and what is wrong with it or an empty string."""
    ratings = from_cells(convert_tables(list(origins), list(tables), reading.columns), reading)
    summary = f"{counted(len(ratings), 'rating')} of {counted(len(ratings.items), 'item')}"
    summary += f" by {counted(len(ratings.raters), 'rater')}" if ratings.has_raters else ", with no rater ids"
    if not any((rated.sizes > 1).any() for rated in ratings.by_question):
        return summary, "with them no item has two ratings."
    if unknown := [name for name in reading.columns.model_raters if name not in ratings.raters]:
        return summary, f"with them no rater is called {format_names(unknown)}, as --model-rater says."
    if len(ratings.items) < 2:
        return summary, "with them all ratings are of one item."
    for rated in ratings.by_question:
        if len(rated.scale.words) > max(len(rated) / 2, 20):
            return summary, f"with them most answers to {rated.name} are unique, as texts are."
    return summary, ""


def _format_flags(flags: ColumnFlags) -> list[str]:
    values = {f"--{name.replace('_', '-')}": getattr(flags, name) for name in _COLUMN_FLAGS}
    return [
        part
        for flag, given in values.items()
        for value in ([given] if isinstance(given, str) else given or [])
        for part in (flag, value)
    ]


def _list_candidates(roles: ColumnRoles) -> str:
    names = {"--item": roles.items, "--rater": roles.raters, "--value": [*roles.answers, *roles.lists]}
    parts = [f"for {flag} {format_names(list(dict.fromkeys(found)))}" for flag, found in names.items() if found]
    return f"\nThe candidates are, {'; '.join(parts)}." if parts else ""
