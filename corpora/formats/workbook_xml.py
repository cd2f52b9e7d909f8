"""What a workbook's XML says that calamine leaves out, or must not be given."""

import html
import posixpath
import re
from collections.abc import Iterator
from functools import cached_property
from xml.etree import ElementTree
from zipfile import ZipFile

from empdata.corpora.formats.limits import is_too_sparse
from empdata.schemas.errors import InputError, quoted

# A cell's row and column, from 0.
Place = tuple[int, int]
# Up to column Z and row 399,999, any sheet fits in memory.
_FAR = re.compile(rb' r="[A-Z](?:[A-Z]|[0-9]{7}|[4-9][0-9]{5})')
_FILLED = re.compile(rb' r="([A-Z]{1,3})([0-9]{1,8})"[^>]*(?<!/)>(?!</)')


class Package:
    def __init__(self, archive: ZipFile) -> None:
        self.archive = archive
        self._sheets: dict[str, bytes] = {}

    def _part(self, path: str) -> ElementTree.Element:
        return ElementTree.fromstring(self.archive.read(path))

    @cached_property
    def _paths(self) -> dict[str, str]:
        """Each sheet's file, by its title."""
        targets = {one.get("Id"): one.get("Target", "") for one in self._part("xl/_rels/workbook.xml.rels")}
        return {
            sheet.get("name", ""): posixpath.join("xl", targets[key]).lstrip("/")
            for sheet in self._part("xl/workbook.xml").iterfind("{*}sheets/{*}sheet")
            for name, key in sheet.items()
            if name.endswith("}id")
        }

    @cached_property
    def padding(self) -> dict[int, int]:
        """The styles that show a number with leading zeros, each with its width."""
        if "xl/styles.xml" not in self.archive.namelist():
            return {}
        styles = self._part("xl/styles.xml")
        codes = {one.get("numFmtId"): one.get("formatCode", "") for one in styles.iterfind("{*}numFmts/*")}
        used = [codes.get(one.get("numFmtId"), "") for one in styles.iterfind("{*}cellXfs/*")]
        return {style: len(code) for style, code in enumerate(used) if re.fullmatch("00+", code)}

    def sheet(self, title: str) -> bytes:
        if title not in self._sheets:
            self._sheets = {title: self.archive.read(self._paths[title])}
        return self._sheets[title]


def check_extent(name: str, xml: bytes) -> None:
    """calamine holds every cell up to the last filled row and column, and ends the process if it can't."""
    cells = _FILLED.findall(xml) if _FAR.search(xml) else []
    if not cells:
        return
    letters = max({column for column, _ in cells}, key=_column)
    rows = max(map(int, {row for _, row in cells}))
    if is_too_sparse(rows * (_column(letters) + 1), len(cells)):
        raise InputError(
            f"{name} has {len(cells):,} filled cells, but they reach to row {rows:,} and column {letters.decode()}. "
            "Delete the stray cells far from the table."
        )


def errors(xml: bytes) -> dict[Place, str]:
    """Such as #REF!, which calamine reads as empty."""
    return {_place(cell): _inside(cell, "v") for cell in _cells(xml, rb' t="e"')}


def of_style(xml: bytes, style: int) -> list[Place]:
    return [_place(cell) for cell in _cells(xml, rb' s="%d"' % style) if cell.endswith(b"c>")]


def check_formulas(name: str, xml: bytes) -> None:
    for cell in _cells(xml, rb"f>(?<=[/:]f>)(?!\s*<(?:\w+:)?v>[^<])"):
        if b' t="str"' not in cell:
            raise InputError(
                f"{name}, cell {_address(cell)[0].decode()}: the formula {quoted('=' + _inside(cell, 'f'))} has no "
                "saved result.\nOpen the workbook in a spreadsheet program and save it, or make the cell text."
            )


def _cells(xml: bytes, mark: bytes) -> Iterator[bytes]:
    """The cells whose XML holds this pattern. To parse every cell would take five times as long as calamine does."""
    root = re.search(rb"<(\w+:)?worksheet", xml)
    opening = b"<%sc " % ((root and root[1]) or b"")
    cell = re.compile(rb"[^>]*/>|.*?</(?:\w+:)?c>", re.DOTALL)
    for found in re.finditer(mark, xml):
        start = xml.rfind(opening, 0, found.end())
        if start >= 0 and (whole := cell.match(xml, start)) and whole.end() > found.start():
            yield whole[0]


def _inside(cell: bytes, tag: str) -> str:
    found = re.search(rf"<(?:\w+:)?{tag}\b[^>]*>([^<]*)", cell.decode())
    return html.unescape(found[1]) if found else ""


def _address(cell: bytes) -> re.Match[bytes]:
    found = re.search(rb'(?<= r=")([A-Z]+)([0-9]+)', cell)
    if found is None:
        raise ValueError("a cell has no address")
    return found


def _place(cell: bytes) -> Place:
    found = _address(cell)
    return int(found[2]) - 1, _column(found[1])


def _column(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters))) - 1
