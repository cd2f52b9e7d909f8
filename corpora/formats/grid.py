"""A table from rows of cells, as CSV files and spreadsheets hold them."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice

import pyarrow as pa

from empdata.corpora.formats.limits import is_too_sparse
from empdata.corpora.formats.staging import Staging, held
from empdata.corpora.formats.table import Table, plain_name
from empdata.schemas.errors import InputError, counted, listing
from empdata.schemas.scale import parse_number

Record = tuple[int, Sequence[str]]
HEADER_SEARCH_ROWS = 50


@dataclass(frozen=True)
class Header:
    """What is known of a file's header. Names that it may hold help to find it, the delimiter and the sheet."""

    names: Collection[str] = ()
    is_absent: bool = False


def header_position(records: Sequence[Record], expected: Collection[str]) -> tuple[int, int]:
    """Which record is the header, and how many expected names it holds. Titles and notes may come before it."""
    top = [cells for _, cells in records[:HEADER_SEARCH_ROWS]]
    wanted = {plain_name(name) for name in expected} - {""}
    matches = [len(wanted & {plain_name(cell) for cell in cells if len(cell) < 200}) for cells in top]
    filled = [sum(bool(cell.strip()) for cell in cells) for cells in top]
    usual = Counter(filled).most_common(1)[0][0]
    # A title has few cells; a row that is as full as the data ends the search.
    full = next(at for at, count in enumerate(filled) if count >= usual)
    reach = len(top) if usual <= 2 else full + 3
    best = max(matches[:reach])
    if best:
        first = matches.index(best)
        return (full if first < full and matches[full] == best else first), best
    # The corner above a column of names is often empty.
    return next(at for at, count in enumerate(filled) if count >= max(min(usual, 2), usual - 1)), 0


def from_grid(
    name: str, records: Iterable[Record], header: Header, notes: list[str], staging: Staging | None = None
) -> Table:
    filled = (record for record in records if "".join(record[1]).strip())
    # Without a header, the longest row says how many columns there are.
    top = list(islice(filled, None if header.is_absent else HEADER_SEARCH_ROWS))
    if not top:
        raise InputError(f"{name} is empty.")
    if header.is_absent:
        start, first = _titles(top), "the data start in"
        names = [str(at + 1) for at in range(max(len(cells) for _, cells in top[start:]))]
        body = _Body(names, set(range(len(names))))
    else:
        start, first = header_position(top, header.names)[0], "the header is"
        names = list(top[start][1])
        body = _Body(names, {at for at, title in enumerate(names) if not title.strip()})
    below = chain(top[start if header.is_absent else start + 1 :], filled)
    column = held(body.rows(below), pa.list_(pa.string()), staging)
    body.check(name)
    notes = list(notes)
    if body.repeats:
        notes.append(f"{name}: the header is repeated in {counted(body.repeats, 'row')}, which hold no data.")
    if start:
        above = listing([number for number, _ in top[:start]])
        notes.append(f"{name}: {first} row {top[start][0]}; what stands above it (row {above}) was not read.")
    if body.short:
        notes.append(f"{name}: row {listing(body.short)} ends early; the missing cells were read as empty.")
    used = [at for at in range(len(names)) if at not in body.unused]
    titles = [names[at].strip() or f"column {at + 1}" for at in used]
    return Table(name, titles, [column(partial(_cells, at)) for at in used], body.numbers, notes)


def _cells(at: int, rows: list[Sequence[str]]) -> list[str]:
    return [row[at] if at < len(row) else "" for row in rows]


def _titles(records: Sequence[Record]) -> int:
    """How many rows stand above data without a header: each is one cell of words that the data don't have."""
    top = [[cell.strip() for cell in cells if cell.strip()] for _, cells in records[:HEADER_SEARCH_ROWS]]
    start = next((at for at, cells in enumerate(top) if len(cells) > 1), 0)
    below = {cell for cells in top[start:] for cell in cells}
    return next((at for at in range(start) if top[at][0] in below or parse_number(top[at][0]) is not None), start)


@dataclass
class _Body:
    """What the rows under a header show as they pass."""

    names: list[str]
    # The columns that have no title, and no cell so far.
    unused: set[int]
    numbers: list[int] = field(default_factory=list)
    short: list[int] = field(default_factory=list)
    repeats: int = 0
    cells: int = 0
    # The first row with a cell beyond the header.
    too_long: Record | None = None

    def rows(self, records: Iterable[Record]) -> Iterator[Sequence[str]]:
        width = len(self.names)
        # Under raters called 1, 2 and 3, a row of 1, 2 and 3 is data.
        has_words = any(title.strip() and parse_number(title) is None for title in self.names)
        for number, cells in records:
            if has_words and cells == self.names:
                self.repeats += 1
                continue
            self.numbers.append(number)
            self.cells += len(cells)
            if len(cells) < width:
                self.short.append(number)
            elif len(cells) > width and not self.too_long and "".join(cells[width:]).strip():
                self.too_long = number, cells
            if self.unused:
                self.unused.difference_update(at for at, cell in enumerate(cells) if cell)
            yield cells

    def check(self, name: str) -> None:
        width = len(self.names)
        if is_too_sparse(width * len(self.numbers), self.cells):
            raise InputError(f"{name}: one row has {width:,} cells, and most have far fewer. Check its first rows.")
        if self.too_long:
            number, cells = self.too_long
            raise InputError(
                f"{name}, row {number}: there are {len(cells)} cells, but the header has {width}.\n"
                "Put double quotes around a cell that holds the delimiter, or name the extra column."
            )
