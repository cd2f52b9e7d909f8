"""What the cells of a best or worst column mean: a candidate, a candidate's place, or a tie."""

import re
from dataclasses import dataclass
from math import ceil, floor
from string import ascii_lowercase

import numpy as np
import pandas as pd

from empdata.corpora.formats.table import Table, plain_name
from empdata.corpora.ratings.cells import cells_of
from empdata.corpora.ratings.comparison_columns import ComparisonColumns, ComparisonFlags, place_in
from empdata.corpora.ratings.values import number_of_cell
from empdata.schemas.errors import InputError, counted, listing, quoted
from empdata.schemas.ratings import Floats, Mask, Names

_TIES = ("tie", "tied", "draw", "equal", "both", "neither", "tiebothbad", "bothbad")


@dataclass(frozen=True, eq=False)
class _Choices:
    """One column, read both ways. `named` and `placed` mark the candidates that each row's cell could mean."""

    column: int
    cells: Names
    named: Mask
    placed: Mask
    is_tie: Mask
    # Below 1 where the cell is a number between two places.
    margin: Floats

    def unread(self, reading: str) -> Mask:
        return np.asarray(~self.is_tie & ~self.meant(reading).any(axis=1))

    def meant(self, reading: str) -> Mask:
        return (self.named if reading == "candidate" else self.placed) & ~self.is_tie[:, None]


def chosen(
    table: Table, columns: ComparisonColumns, shown: Names, flags: ComparisonFlags
) -> tuple[Mask, Mask, Floats, str]:
    """The cells of `shown` that the best and the worst column mean, the margins, and a sentence on how they were read.

    A whole table is read in one way. Cell by cell, "2" could be candidate 2 in one row and the second in the next.
    """
    found = {at: _read(table, at, columns, shown, flags) for at in columns.choices}
    unread = {way: sum(int(one.unread(way).sum()) for one in found.values()) for way in ("candidate", "place")}
    reading = flags.winner_is or min(unread, key=lambda way: unread[way])
    for one in found.values():
        _check_read(table, one, shown, reading)
        if not flags.winner_is and not any(unread.values()):
            _check_one_meaning(table, one, shown)
    nobody, margin = np.zeros(shown.shape, bool), np.ones(len(shown))
    verdicts = [found[at].meant(reading) for at in columns.best] or [nobody]
    best, worst = np.all(verdicts, axis=0), nobody if columns.worst is None else found[columns.worst].meant(reading)
    if reading == "place" and columns.worst is None:
        margin = np.mean([one.margin for one in found.values()], axis=0)
    said = f"Each choice is read as {'a candidate' if reading == 'candidate' else 'the place of a candidate'}"
    if ties := [cell for one in found.values() for cell in one.cells[one.is_tie]]:
        said += f", apart from {counted(len(ties), 'tie')} ({listing(sorted(map(quoted, set(ties))))})"
    if soft_count := int((margin < 1).sum()):
        said += f". In {counted(soft_count, 'row')} a number between two places is read as a probability"
    if verdicts[1:]:
        is_split = np.any(verdicts, axis=(0, 2)) & ~best.any(axis=1)
        said += f". In {counted(int(is_split.sum()), 'row')} the verdicts differ, which makes a tie"
        is_positional = all(len(cell) < 2 for one in found.values() for cell in one.cells[~one.is_tie])
        if reading == "place" and is_positional and not flags.winner_is and is_split.mean() > 0.5:
            raise InputError(
                f"{table.name}: the --best columns differ in {counted(int(is_split.sum()), 'row')} of {len(shown):,}, "
                "so one may count places in the swapped order.\nWrite each verdict as the candidate's name, or pass "
                "--winner-is place if all count places in the order of the candidates' columns."
            )
    return best, worst, margin, f"{said}."


def _read(table: Table, column: int, columns: ComparisonColumns, shown: Names, flags: ComparisonFlags) -> _Choices:
    cells, is_shown = cells_of(table, column).to_numpy(object), shown != ""
    named = (shown == cells[:, None]) & is_shown
    rest = ~named.any(axis=1)
    named[rest] = (_keys(shown[rest]) == _keys(cells[rest])[:, None]) & is_shown[rest]

    code, distinct = pd.factorize(cells)
    places = _places(table, columns) if columns.has_places else {}
    place, margin = np.array([_parse_place(cell, places, shown.shape[1]) for cell in distinct]).T[:, code]
    placed = (place[:, None] == np.arange(shown.shape[1])) & is_shown

    if flags.tie:
        ties = {_key(tie) for tie in flags.tie}
        is_tie = np.array([_key(cell) in ties for cell in distinct])[code]
        if (both := np.flatnonzero(is_tie & named.any(axis=1))).size and flags.winner_is != "place":
            raise InputError(
                f"{table.where(both[0])}: {quoted(cells[both[0]])} is both --tie and one of the row's candidates.\n"
                "Write ties in another way, or pass --winner-is place if choices are places."
            )
    else:
        is_tie = np.array([plain_name(cell) in _TIES for cell in distinct])[code] & ~named.any(axis=1)
    return _Choices(column, cells, named, placed, is_tie | ((margin == 0) & ~named.any(axis=1)), margin)


def _parse_place(cell: str, places: dict[str, int], width: int) -> tuple[int, float]:
    """Return the position, or -1, and the margin. In a pair, 1.8 gives the second place a probability of 0.8."""
    number = number_of_cell(cell) if width == 2 and _label(cell) not in places else None
    if number is not None and number % 1 and all(str(end) in places for end in (floor(number), ceil(number))):
        return places[str(round(number))], abs(2 * (number % 1) - 1)
    return places.get(_label(cell), -1), 1


def _places(table: Table, columns: ComparisonColumns) -> dict[str, int]:
    """The ways to write each place. A column's own letter or number comes before its position."""
    own = [place_in(table.header[at]) or "" for at in columns.candidates]
    ways = [own] if len(set(own) - {""}) == len(own) else []
    if not (ways and any(mark.isdigit() for mark in own)):
        ways.append([str(place + 1) for place in range(len(own))])
    if not (own in ways and any(mark in list(ascii_lowercase) for mark in own)):
        ways.append(list(ascii_lowercase[: len(own)]))
    ways += [[table.header[at] for at in family] for family in (columns.groups, columns.candidates)]
    return {_label(word): place for way in ways for place, word in enumerate(way)}


def _key(cell: str) -> str:
    """Without what a spreadsheet or a hand changes: case, spacing, leading zeros and the .0 of a whole number."""
    return re.sub(r"^0*([0-9]+?)([.,]0+)?$", r"\1", " ".join(cell.casefold().split()))


def _label(cell: str) -> str:
    # A sign or a decimal point makes another number, which is no place.
    return _key(cell) if re.fullmatch(r"[\W0-9]*", cell) else plain_name(cell)


def _keys(cells: Names) -> Names:
    code, distinct = pd.factorize(cells.ravel())
    return np.array([_key(cell) for cell in distinct], object)[code].reshape(cells.shape)


def _check_read(table: Table, choices: _Choices, shown: Names, reading: str) -> None:
    if not (rows := np.flatnonzero(choices.unread(reading))).size:
        return
    row, title = rows[0], quoted(table.header[choices.column])
    more = f" The same goes for {counted(len(rows) - 1, 'more row')}." if len(rows) > 1 else ""
    if not (cell := choices.cells[row]):
        raise InputError(
            f"{table.where(row)}: {title} is empty.{more}\n"
            'Fill it in, remove the row, or pass --tie "" if an empty cell means a tie.'
        )
    candidates = listing([quoted(name, 30) for name in shown[row] if name])
    if reading == "candidate":
        what = f"which is none of the row's candidates ({candidates})"
    else:
        what = f"but choices are read as places (a column's name, letter or number), and the row shows {candidates}"
    if (choices.named | choices.placed)[row].any():
        mend = "Write all choices of a file in one way: as candidates, or as places."
    elif (
        all((shown == name).sum() == 1 for name in shown[row] if name) and len(rows) < len(shown) / 2 and len(shown) > 2
    ):
        mend = "If the row is a second header, remove it, or save what follows as another file. Else correct the row."
    elif (shown == cell).any():
        mend = "Correct the choice or the candidates, or remove the row."
    else:
        mend = f"Correct the row, or pass --tie {quoted(cell)} if it means a tie."
    raise InputError(f"{table.where(row)}: {title} is {quoted(cell)}, {what}.{more}\n{mend}")


def _check_one_meaning(table: Table, choices: _Choices, shown: Names) -> None:
    if (rows := np.flatnonzero((choices.meant("place") & ~choices.named).any(axis=1))).size:
        row, cell = rows[0], quoted(choices.cells[rows[0]])
        raise InputError(
            f"{table.where(row)}: {quoted(table.header[choices.column])} is {cell}, which could be the candidate "
            f"{cell} or the place {cell}, where {quoted(shown[row][choices.placed[row]][0])} stands.\n"
            "Pass --winner-is candidate or --winner-is place."
        )
