"""The two sorts that find near-duplicates, in a DuckDB of their own, which spills to disk."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa

from empdata.corpora.store.database import Db
from empdata.schemas.errors import EmpdataError

MEMORY = "96MB"
AT_A_TIME = 50_000


@contextmanager
def opened(folder: Path) -> Iterator[Db]:
    settings = {"memory_limit": MEMORY, "threads": "2", "temp_directory": str(folder)}
    try:
        with duckdb.connect(":memory:", config={**settings}) as connection:
            connection.execute("CREATE TABLE hashes (hash UBIGINT, text INTEGER); CREATE TABLE pairs (a INT, b INT)")
            yield Db(connection)
    except (duckdb.IOException, duckdb.OutOfMemoryException) as error:
        raise EmpdataError(
            f"The search for near-duplicates has no room in {folder.parent}: {error}\n"
            "Free some space, or set TMPDIR to another folder."
        ) from error


def add_hashes(db: Db, hashes: np.ndarray, texts: np.ndarray) -> None:
    db.insert("hashes", pa.table({"hash": hashes, "text": texts}))


def sorted_hashes(db: Db) -> Iterator[list[np.ndarray]]:
    return _streamed(db, "FROM hashes ORDER BY hash, text")


def add_pairs(db: Db, a: np.ndarray, b: np.ndarray) -> None:
    db.insert("pairs", pa.table({"a": a, "b": b}))


def counted_pairs(db: Db) -> Iterator[list[np.ndarray]]:
    return _streamed(db, "SELECT a, b, count(*) FROM pairs GROUP BY ALL ORDER BY ALL")


def _streamed(db: Db, sql: str) -> Iterator[list[np.ndarray]]:
    """On a connection of its own, since any other statement would end the stream."""
    with db.connection.cursor() as other:
        for batch in other.sql(sql).to_arrow_reader(AT_A_TIME):
            yield [column.to_numpy() for column in batch.columns]
