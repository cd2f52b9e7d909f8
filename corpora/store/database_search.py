"""Decode a copy of the store to blocks of text, since DuckDB compresses strings."""

from collections.abc import Iterator
from pathlib import Path

import duckdb

from empdata.corpora.formats.search import format_cells
from empdata.schemas.errors import InputError


def is_database(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(12)[8:] == b"DUCK"


def read_database_blocks(path: Path) -> Iterator[str]:
    """Yield the strings in all tables of the DuckDB file `path`, which must not be the open store."""
    sql = """SELECT schema_name, table_name FROM duckdb_columns() SEMI JOIN duckdb_tables() USING (table_oid)
             WHERE data_type ^@ 'VARCHAR' GROUP BY ALL"""
    try:
        with duckdb.connect(path, read_only=True) as connection:
            for names in connection.sql(sql).fetchall():
                table = connection.table(".".join('"' + name.replace('"', '""') + '"' for name in names))
                yield from map(format_cells, table.select_types(["VARCHAR", "VARCHAR[]"]).to_arrow_reader(1024))
    except duckdb.Error as error:
        raise InputError(f"{path} can't be read: {error}.") from error
