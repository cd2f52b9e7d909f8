"""Read a query's rows a batch at a time, and give back the memory that reading took."""

from contextlib import suppress

import duckdb
import pyarrow as pa

from empdata.corpora.store.database import Db
from empdata.corpora.store.statements import UnrecognizedWriteError, parse_statement


def streamed(db: Db, sql: str, *values: object, rows: int) -> pa.RecordBatchReader:
    """Any other statement on this connection ends the stream."""
    if parse_statement(db.connection, sql)[1]:
        raise UnrecognizedWriteError("a streamed query must not write", sql)
    return db.connection.sql(sql, params=values).to_arrow_reader(rows)


def shed(db: Db) -> None:
    """DuckDB keeps what it has read until it reaches its limit, and Arrow what it has freed."""
    limit = db.value("SELECT current_setting('memory_limit')")
    # On another connection, since a refusal would end the transaction.
    with db.as_committed() as other, suppress(duckdb.OutOfMemoryException):
        other.run("SET memory_limit = '16MB'")
    db.run("SET memory_limit = ?", limit)
    pa.default_memory_pool().release_unused()
