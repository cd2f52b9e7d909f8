"""CSV and TSV, with whichever delimiter the file has."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice

from empdata.corpora.formats.encoding import TextFile
from empdata.corpora.formats.grid import HEADER_SEARCH_ROWS, Header, Record, from_grid, header_position
from empdata.corpora.formats.limits import MAX_CELL
from empdata.corpora.formats.staging import Staging
from empdata.corpora.formats.table import Table
from empdata.schemas.errors import InputError

LARGE = 200_000


def read_delimited(name: str, text: TextFile, header: Header, staging: Staging | None = None) -> Table:
    expected, start = header.names, text.start
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL))
    declared = re.match(r'"?sep=(.)"?[,;\t]*(\r\n|\n|\r)', start, re.IGNORECASE)
    if declared:
        start, delimiter = "\n" + start[declared.end() :], declared[1]
    else:
        delimiter = max("\t,;|" if ".tsv" in name.lower() else ",;\t|", key=lambda one: _fit(start, one, expected))
    may_be_regular = len(start) >= LARGE and not (staging or declared or header.is_absent)
    if may_be_regular and (found := _if_regular(name, text, delimiter, expected)):
        return found

    def lines() -> Iterator[str]:
        return chain(["\n"], islice(text.lines(), 1, None)) if declared else text.lines()

    try:
        return from_grid(name, _records(name, lines(), start, delimiter), header, text.notes, staging)
    except InputError:
        # Many tools write TSV without quoting, so a quote there is only a character of the text.
        if delimiter != "\t" or len(widths := {len(cells) for _, cells in _bare(lines())}) != 1 or min(widths) < 2:
            raise
        notes = [*text.notes, f"{name} has no quoting: its quotes were kept as text."]
        return from_grid(name, _bare(lines()), header, notes, staging)


def _bare(lines: Iterable[str]) -> Iterator[Record]:
    return ((number, cells.split("\t")) for number, line in enumerate(lines, 1) if (cells := line.rstrip("\r\n")))


def _if_regular(name: str, text: TextFile, delimiter: str, expected: Collection[str]) -> Table | None:
    from empdata.corpora.formats.regular import read_regular

    top: list[Record] = list(enumerate(islice(_lenient(text.start, delimiter), HEADER_SEARCH_ROWS)))
    if _is_spaced(text.start, delimiter) or not delimiter.isascii() or not top or header_position(top, expected)[0]:
        return None
    return read_regular(name, text.whole(), delimiter, top[0][1], text.notes)


def _is_spaced(text: str, delimiter: str) -> bool:
    """A space after every delimiter of the first line is a style of writing, not part of the cells."""
    first = re.split(r"[\r\n]", text[:10_000].lstrip(), maxsplit=1)[0]
    return 0 < first.count(delimiter) == first.count(delimiter + " ")


def _lenient(start: str, delimiter: str) -> Iterator[list[str]]:
    spaced = _is_spaced(start, delimiter)
    return csv.reader(io.StringIO(start, newline=""), delimiter=delimiter, skipinitialspace=spaced)


def _fit(text: str, delimiter: str, expected: Collection[str]) -> tuple[int, bool, float]:
    """How well a delimiter explains the file: the expected names that it finds, then how even the rows are."""
    rows = (cells for cells in _lenient(text, delimiter) if "".join(cells).strip())
    top: list[Record] = list(enumerate(islice(rows, HEADER_SEARCH_ROWS)))
    if not top:
        return 0, False, 0
    start, matches = header_position(top, expected)
    width = len(top[start][1])
    # Names are matched without punctuation, so a whole line could pass for one under the wrong delimiter.
    return matches, width > 1, sum(len(cells) == width for _, cells in top[start:]) / len(top)


def _records(name: str, lines: Iterable[str], start: str, delimiter: str) -> Iterator[Record]:
    number = 0
    reader = csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=_is_spaced(start, delimiter))
    try:
        for number, cells in enumerate(reader, 1):
            yield number, cells
    except csv.Error as error:
        if "field limit" in str(error):
            what = f"a cell has more than {MAX_CELL:,} characters. Look for a quote that is never closed."
        elif "end of data" in str(error):
            what = "a quote is opened and never closed. Close it, or check that the file is whole."
        else:
            what = 'text follows a closing quote. Quote the whole cell, and write a quote inside it twice ("").'
        raise InputError(f"{name}, row {number + 1}: {what}") from error
