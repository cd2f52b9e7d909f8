"""An audit's inclusion probabilities: in the table that `sample-audit --out` wrote, or as columns beside ratings."""

from collections.abc import Sequence

from empdata.corpora.formats.any_file import Source, read_table
from empdata.corpora.formats.table import Table
from empdata.schemas.errors import InputError, quoted
from empdata.schemas.records import Chance
from empdata.schemas.scale import parse_number

COLUMNS = ("item", "chance", "drawn")
# The value of --audit which declares that the items that people rated are a simple random sample.
RANDOM_SAMPLE = "random"
_DRAWN = dict.fromkeys(("true", "yes", "1", "1.0"), True) | dict.fromkeys(("false", "no", "0", "0.0"), False)
_HINT = "Give `chance` and `drawn` as `empdata sample-audit --out` wrote them."
# A spreadsheet may round one copy of a probability to the digits that it shows.
_TOLERANCE = 0.005


def read_audit(source: Source) -> dict[str, Chance]:
    table = read_table(source, COLUMNS)
    audit = _parse_audit(table, [table.need("item")], {})
    if not any(row["drawn"] for row in audit.values()):
        raise InputError(f"{table.name} has no item that was drawn. {_HINT}")
    return audit


def read_audit_columns(tables: Sequence[Table], item_columns: Sequence[str]) -> dict[str, Chance]:
    """Return the audit in those of `tables` that have its columns. `item_columns` are the names in --item."""
    audit: dict[str, Chance] = {}
    for table in filter(_find_audit_columns, tables):
        names = item_columns if item_columns and None not in map(table.find, item_columns) else ["item"]
        _parse_audit(table, [table.need(name, "--item") for name in names], audit)
    return audit


def strip_audit_columns(table: Table) -> Table:
    """Return `table` without the audit's columns, and without rows if it has nothing else but the items."""
    if not (columns := _find_audit_columns(table)):
        return table
    stripped = table.with_columns({}, without=columns)
    return stripped if sum(map(any, stripped.columns)) > 1 else stripped.taking([])


def _find_audit_columns(table: Table) -> list[int]:
    columns = [index for name in COLUMNS[1:] if (index := table.find(name)) is not None]
    return columns if columns[1:] else []


def _parse_audit(table: Table, item_columns: Sequence[int], audit: dict[str, Chance]) -> dict[str, Chance]:
    """Add the rows of `table` to `audit`. A row with neither `chance` nor `drawn` says nothing about its item."""
    columns = [table.together(item_columns), *(table.columns[table.need(name)] for name in COLUMNS[1:])]
    for index, cells in enumerate(zip(*columns, strict=True)):
        item, chance, drawn = (cell.strip() for cell in cells)
        if not chance and not drawn:
            continue
        number = parse_number(chance.replace(",", "."))
        if number is None or not 0 < number <= 1:
            raise InputError(f"{table.where(index)}: chance is {quoted(chance)}, not above 0 and up to 1. {_HINT}")
        if drawn.casefold() not in _DRAWN:
            raise InputError(f"{table.where(index)}: drawn is {quoted(drawn)}, not true or false. {_HINT}")
        is_drawn = _DRAWN[drawn.casefold()]
        first = audit.setdefault(item, Chance(item=item, chance=number, drawn=is_drawn))
        if not item or first["drawn"] != is_drawn or abs(first["chance"] - number) > _TOLERANCE:
            raise InputError(
                f"{table.where(index)}: the item {quoted(item)} is empty, or has two rows that differ in `chance` or "
                f"`drawn`. {_HINT}"
            )
    return audit
