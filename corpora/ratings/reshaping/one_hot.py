"""A column of 0 and 1 for each answer to one question."""

import json
from dataclasses import replace

from empdata.corpora.formats.table import Table
from empdata.corpora.ratings.columns import DETAILS, matching, question_of
from empdata.corpora.ratings.flags import ColumnFlags
from empdata.corpora.ratings.respelling import yes_or_no
from empdata.corpora.ratings.values import is_gap
from empdata.schemas.errors import InputError, counted, quoted


def from_one_hot(table: Table, flags: ColumnFlags) -> tuple[Table, ColumnFlags]:
    """The table with one column for each --one-hot, and flags that name it as a --value."""
    for pattern in flags.one_hot:
        if "*" not in pattern:
            raise InputError(f'--one-hot is {quoted(pattern)}, but needs a * where the answer is, as in "warmth.*".')
        others = ["item", "rater", "question", *DETAILS, *flags.columns]
        answers = matching(table, pattern, "--one-hot", {at for name in others if (at := table.find(name)) is not None})
        ticks = [[_is_ticked(table, at, index) for at in answers] for index in range(len(table.rows))]
        chosen = [[answer for answer, tick in zip(answers.values(), row, strict=True) if tick] for row in ticks]
        if any(len(one) > 1 for one in chosen):
            # Where several may be ticked, a row of zeros is an answer: none of them.
            is_blank = [set(row) == {None} for row in ticks]
            cells = ["" if blank else json.dumps(one) for one, blank in zip(chosen, is_blank, strict=True)]
        else:
            cells = ["".join(one) for one in chosen]
        if blanks := cells.count(""):
            table = table.noting(f"{table.name}: no answer is ticked for {pattern} in {counted(blanks, 'row')}.")
        table = table.with_columns({question_of(pattern): cells}, without=answers)
        flags = replace(flags, value=[*flags.value, question_of(pattern)])
    return table, flags


def _is_ticked(table: Table, at: int, index: int) -> bool | None:
    cell = table.columns[at][index].strip()
    if not cell or is_gap(cell):
        return None
    if (found := True if cell.casefold() in ("x", "on", "✓") else yes_or_no(cell)) is None:
        raise InputError(
            f"{table.where(index)}: {table.header[at]} is {quoted(cell)}, but a --one-hot column holds 0 or 1. "
            "Correct the cell, or narrow the pattern."
        )
    return found
