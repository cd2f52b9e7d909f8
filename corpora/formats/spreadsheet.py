"""Excel workbooks."""

import io
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from xml.etree.ElementTree import ParseError
from zipfile import ZipFile

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum

from empdata.corpora.formats import workbook_xml
from empdata.corpora.formats.grid import Header, Record, from_grid, header_position
from empdata.corpora.formats.table import Table, cell_text
from empdata.schemas.errors import InputError, listing, quoted, suggestion


def read_sheets(
    name: str, data: bytes, archive: ZipFile, header: Header, sheets: Sequence[str], *, every_sheet: bool
) -> list[Table]:
    """The sheets that are named. Else the one that has the expected columns, or with `every_sheet` all that do."""
    try:
        book, package = CalamineWorkbook.from_filelike(io.BytesIO(data)), workbook_xml.Package(archive)
        titles = [sheet.name for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        named = list(dict.fromkeys(_title(name, sheet, titles) for sheet in sheets))
        grids = {title: _grid(name, book, package, title) for title in named or titles}
        grids = {title: grid for title, grid in grids.items() if grid or named}
        chosen = named or _choose(name, grids, header, every_sheet=every_sheet)
        places = {title: f"{name}, sheet {quoted(title)}" if chosen[1:] else name for title in chosen}
        for title, place in places.items():
            workbook_xml.check_formulas(place, package.sheet(title))
    except (CalamineError, KeyError, ParseError, ValueError) as error:
        raise InputError(f"{name} can't be read as an xlsx workbook ({error}). Save it as xlsx or CSV.") from error
    tables = [from_grid(place, grids[title], header, []) for title, place in places.items()]
    if others := [quoted(title) for title in grids if title not in chosen]:
        read = listing([quoted(title) for title in chosen])
        tables[0] = tables[0].noting(
            f"{name}: read sheet {read} and not {listing(others)}. --sheet picks others; repeat it for several."
        )
    return [replace(table, part=title) for table, title in zip(tables, chosen, strict=True)] if chosen[1:] else tables


def _grid(name: str, book: CalamineWorkbook, package: workbook_xml.Package, title: str) -> list[Record]:
    xml = package.sheet(title)
    workbook_xml.check_extent(f"{name}, sheet {quoted(title)},", xml)
    sheet, text = book.get_sheet_by_name(title, load_merged_cells=True), lru_cache(maxsize=None, typed=True)(_text)
    cells = sheet.to_python(skip_empty_area=False)
    blank = [""] * len(cells[0]) if cells else []
    rows = {at: [one if type(one) is str else text(one) for one in row] for at, row in enumerate(cells) if row != blank}
    for (at, column), error in workbook_xml.errors(xml).items():
        rows.setdefault(at, list(blank))[column] = error
    # An id such as 007 is often the number 7 with a format of zeros.
    for style, width in package.padding.items():
        for at, column in workbook_xml.of_style(xml, style):
            if at in rows and "".join(rows[at][column : column + 1]).isdigit():
                rows[at][column] = rows[at][column].zfill(width)
    # A merged cell shows one value for all of its rows.
    for (top, column), (bottom, _) in sheet.merged_cell_ranges or ():
        for at in range(top + 1, min(bottom + 1, len(cells))):
            if top in rows and at in rows and column < len(rows[top]):
                rows[at][column] = rows[top][column]
    return [(at + 1, rows[at]) for at in sorted(rows) if "".join(rows[at]).strip()]


def _text(cell: object) -> str:
    # Excel shows 15 digits; what lies beyond them is the noise of its arithmetic.
    return cell_text(float(f"{cell:.15g}") if isinstance(cell, float) else cell)


def _title(name: str, sheet: str, titles: list[str]) -> str:
    for title in titles:
        if title.strip().casefold() == sheet.strip().casefold():
            return title
    known = listing([quoted(title) for title in titles])
    raise InputError(f"{name} has no sheet {quoted(sheet)}.{suggestion(sheet, titles)} Its sheets are {known}.")


def _choose(name: str, grids: dict[str, list[Record]], header: Header, *, every_sheet: bool) -> list[str]:
    if not grids:
        raise InputError(f"{name} is empty.")
    matches = {title: header_position(grid, header.names)[1] for title, grid in grids.items()}
    best = [title for title in grids if matches[title] == max(matches.values())]
    if len(best) > 1 and not every_sheet:
        raise InputError(
            f"{name}: the data could be on sheet {listing([quoted(title) for title in best])}. Give --sheet, once for "
            "each sheet to read. For a sheet of ratings from each rater, give --layout rater-files."
        )
    return best
