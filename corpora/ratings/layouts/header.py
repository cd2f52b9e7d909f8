"""A first row of ratings that could pass for a header, where every column is read."""

from empdata.corpora.formats.table import Table
from empdata.corpora.ratings.columns import filled, header_is_data
from empdata.corpora.ratings.flags import ColumnFlags
from empdata.corpora.ratings.layouts.base import UnclearColumns


def check_header(table: Table, flags: ColumnFlags) -> list[str]:
    """A first row of 1, 2, 3 may be either, and gets a note."""
    if flags.no_header:
        return []
    if header_is_data(table):
        raise UnclearColumns(f"{table.name}: the first row, {table.listed}, looks like ratings, not like names.")
    held = {cell for at in range(len(table.header)) for cell in filled(table, at)}
    if not held.issuperset(table.header):
        return []
    return [f"{table.name}: the first row, {table.listed}, was read as names. If it is ratings, give --no-header."]
