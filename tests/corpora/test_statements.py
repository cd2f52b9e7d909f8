"""Every write through `Db` is recorded or raises."""

import duckdb
import pytest

from empdata.corpora.store.database import Db
from empdata.corpora.store.statements import UnrecognizedWriteError
from empdata.corpora.store.streams import streamed


@pytest.fixture
def db():
    with duckdb.connect() as connection:
        connection.execute("CREATE TABLE texts (id INTEGER PRIMARY KEY, source VARCHAR, split VARCHAR)")
        connection.execute("INSERT INTO texts VALUES (1, 'a', 'dev'), (2, 'b', 'dev')")
        yield Db(connection)


@pytest.mark.parametrize("method", ["run", "arrow"])
@pytest.mark.parametrize(
    ("sql", "row_counts", "columns"),
    [
        ("update texts set split = 'test'", {"changed": 2}, {"split"}),
        ("""UPDATE "texts" SET "split" = 'é', Source = 'x' WHERE id = 1""", {"changed": 1}, {"split", "source"}),
        ("/* DELETE FROM a */ UPDATE/**/main.TEXTS t SET split=NULL -- b\n", {"changed": 2}, {"split"}),
        ("UPDATE texts SET split = 1 IS DISTINCT FROM 2, source = 'x'", {"changed": 2}, {"split", "source"}),
        ("UPDATE texts SET source = 'x', split = 'DO UPDATE' RETURNING id", {"changed": 2}, {"split", "source"}),
        ("UPDATE texts SET (source, split) = ('x', 'y')", {"written": 2}, set()),
        ("WITH a AS (SELECT 'UPDATE é' AS b) delete from texts USING a", {"removed": 2}, set()),
        ("truncate table texts", {"removed": 2}, set()),
        ("insert or ignore into texts(id) values (2), (3)", {"added": 1}, set()),
        ("insert or replace into texts values (2, 'x', 'y')", {"written": 1}, set()),
        ("insert into texts(id) values (2) on conflict do update set split = 'x'", {"written": 1}, set()),
        ("merge into texts using (select 1 as id) using (id) when matched then delete", {"written": 1}, set()),
    ],
)
def test_write_is_recorded(db, method, sql, row_counts, columns):
    getattr(db, method)(sql)
    assert {table: (writes.rows, writes.assigned) for table, writes in db.writes.items()} == {
        "texts": (row_counts, columns)
    }


def test_read_is_not_recorded(db):
    assert db.value("SELECT 'DELETE FROM texts' -- UPDATE texts") == "DELETE FROM texts"
    assert db.writes == {}


@pytest.mark.parametrize("method", ["run", "arrow"])
@pytest.mark.parametrize(
    "sql",
    [
        "DROP TABLE texts",
        "ALTER TABLE texts DROP split",
        "CREATE OR REPLACE TABLE texts AS SELECT 1",
        "DELETE FROM texts; SELECT 1",
        "WITH deleted AS (DELETE FROM texts RETURNING *) FROM deleted",
        "EXPLAIN ANALYZE DELETE FROM texts",
        "DELETE FROM other.texts",
    ],
)
def test_unrecognized_write_raises(db, method, sql):
    with pytest.raises(UnrecognizedWriteError):
        getattr(db, method)(sql)
    assert db.column("SELECT split FROM texts") == ["dev", "dev"]


def test_streamed_write_raises(db):
    with pytest.raises(UnrecognizedWriteError):
        streamed(db, "DELETE FROM texts RETURNING *", rows=1)
