import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import duckdb
import numpy as np
import pytest
from kit import cli, dump, rate, refused, run, write

import empdata
from empdata import EmpdataError
from empdata.corpora.store import caches, meta
from empdata.corpora.store import database as store_module
from empdata.corpora.store.database import Db, Store


def hold(path, seconds):
    script = f"import duckdb, time; db = duckdb.connect({str(path)!r}); print(flush=True); time.sleep({seconds})"
    holder = subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE)
    holder.stdout.readline()
    return holder


def test_a_command_waits_for_the_lock(study):
    with hold(study.path / "corpus.duckdb", 1):
        assert run("status")["texts"] == 0


def test_a_lock_that_stays_is_reported_with_its_holder(study):
    with hold(study.path / "corpus.duckdb", 60) as holder:
        try:
            with (
                pytest.raises(EmpdataError, match=rf"PID {holder.pid}\)"),
                Store(study.path / "corpus.duckdb", 0.2).read(),
            ):
                pass
        finally:
            holder.kill()


def is_locked(path):
    script = f"import duckdb; duckdb.connect({str(path)!r})"
    return "lock" in subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr


@pytest.mark.parametrize("read_only", [True, False])
def test_a_notebooks_own_connection_is_named_and_keeps_its_lock(study, read_only):
    path = study.path / "corpus.duckdb"
    with duckdb.connect(path, read_only=read_only):
        with pytest.raises(EmpdataError, match="in use by this program"), Store(path, 0.1).read():
            pass
        assert is_locked(path)


def test_threads_take_turns_and_leave_the_store_unlocked(study):
    store = Store(study.path / "corpus.duckdb")

    def count(_):
        with store.write() as db:
            meta.remember(db, "count", (meta.recall(db, "count") or 0) + 1)
        with store.read() as db:
            return meta.recall(db, "count")

    with ThreadPoolExecutor(4) as pool:
        assert max(pool.map(count, range(20))) == 20
    assert not is_locked(store.path)
    assert not list(study.path.glob("*.wal"))


def test_nothing_carries_over_from_one_use_of_a_store_to_the_next(study, tmp_path):
    other = empdata.init(tmp_path / "Ann's study")
    asked = "SELECT current_setting('memory_limit'), current_setting('enable_external_access')"
    with Store(study.path / "corpus.duckdb").write() as db:
        usual = db.rows(asked)
        meta.remember(db, "key", 1)
        db.limit_memory()
    for _ in range(2):
        with Store(other.path / "corpus.duckdb").read() as db:
            assert (db.rows(asked), meta.recall(db, "key")) == (usual, None)
            assert db.value("SELECT current_setting('temp_directory')") == f"{other.path}/corpus.duckdb.tmp"
        other.sql("SELECT 1")


@pytest.mark.parametrize("grown_by", ["empdata", "another program"])
def test_a_small_write_leaves_most_of_a_large_table_where_it_is(study, grown_by):
    rows = 80_000
    store, vectors = Store(study.path / "corpus.duckdb"), np.random.default_rng(0).normal(size=(rows + 3, 16))

    def add(db, start, end):
        caches.add_embeddings(db, "model", [str(at) for at in range(start, end)], vectors[start:end])

    def segments():
        sql = "SELECT block_id, block_offset, count FROM pragma_storage_info('embeddings') WHERE segment_type = 'BLOB'"
        with store.read() as db:
            return {tuple(row.values()) for row in db.rows(sql)}

    if grown_by == "empdata":
        with store.write() as db:
            add(db, 0, rows)
    else:
        with duckdb.connect(store.path) as connection:
            add(Db(connection), 0, rows)
    for at in range(rows, rows + 3):
        before = segments()
        with store.write() as db:
            add(db, at, at + 1)
        # DuckDB cuts the rows into groups differently each time, and may merge up to four groups of 8,192 as it closes.
        assert sum(count for _, _, count in before & segments()) > rows / 2
    with store.read() as db:
        found, _ = caches.embeddings(db, "model", [str(at) for at in range(len(vectors))])
    assert np.array_equal(found, vectors.astype(np.float32))


@pytest.mark.parametrize("count", [0, 1, 5000])
def test_each_hash_gets_its_own_vector_among_repeats_gaps_and_other_models(study, count):
    store, rng = Store(study.path / "corpus.duckdb"), np.random.default_rng(count)
    vectors, asked = rng.random((3000, 3), np.float32), rng.integers(4000, size=count)
    with store.write() as db:
        caches.add_embeddings(db, "model", [str(at) for at in range(3000)], vectors)
        caches.add_embeddings(db, "other", [str(at) for at in range(4000)], np.ones((4000, 5)))
    with store.read() as db:
        found, is_there = caches.embeddings(db, "model", list(map(str, asked)))
    assert is_there.tolist() == (asked < 3000).tolist()
    assert found[is_there].tolist() == vectors[asked[is_there]].tolist()


def test_a_failed_step_leaves_nothing(study):
    def fail_halfway():
        with Store(study.path / "corpus.duckdb").write() as db:
            meta.remember(db, "key", 1)
            raise KeyboardInterrupt

    before = dump(study)
    with pytest.raises(KeyboardInterrupt):
        fail_halfway()
    assert dump(study) == before


@pytest.mark.parametrize("method", ["run", "rows", "arrow"])
def test_an_error_that_a_notebook_still_holds_does_not_hold_the_store(study, method):
    store = Store(study.path / "corpus.duckdb", 0.1)
    with pytest.raises(duckdb.Error) as held, store.write() as db:
        getattr(db, method)("SELECT error('wrong') FROM meta")
    assert "wrong" in str(held.value)
    assert not is_locked(store.path)
    assert run("status")["texts"] == 0


def test_a_newer_store_is_refused(study):
    with duckdb.connect("corpus.duckdb") as db:
        db.sql("UPDATE meta SET value = '99' WHERE key = 'format'")
    assert "format 99" in refused("status", code=1)


def test_an_older_store_is_backed_up_and_migrated(study, monkeypatch):
    run("ingest", write("a.csv", "text\nhello\n"))
    old = len(store_module.MIGRATIONS)
    later = write("next.sql", "ALTER TABLE texts ADD COLUMN later INTEGER DEFAULT 7;")
    monkeypatch.setattr(store_module, "MIGRATIONS", [*store_module.MIGRATIONS, later])
    assert run("sql", "SELECT text, later FROM texts") == [{"text": "hello", "later": 7}]
    with duckdb.connect(f"corpus.duckdb.format-{old}.backup") as backup:
        assert backup.sql("SELECT text, value FROM texts, meta WHERE key = 'format'").fetchall() == [
            ("hello", str(old))
        ]


def test_the_store_stays_locked_between_its_backup_and_its_migration(study, monkeypatch):
    seen = []

    class Script:
        def read_text(self, encoding):
            seen.append(is_locked(study.path / "corpus.duckdb"))
            return "SELECT 1"

    monkeypatch.setattr(store_module, "MIGRATIONS", [*store_module.MIGRATIONS, Script()])
    run("status")
    assert seen == [True]


def test_a_missing_or_damaged_store_is_not_replaced_by_an_empty_one(study):
    write("corpus.duckdb", b"not a database" * 1000)
    assert "can't be opened" in refused("status", code=1)
    Path("corpus.duckdb").unlink()
    assert "is missing" in refused("status")


def test_an_edit_supersedes_and_the_old_answer_stays(study):
    assert [rate(study, [("i", "r", "empathy", value)]) for value in (1, 1, 3, 1)] == [1, 0, 1, 1]
    assert study.sql("SELECT value FROM judgments ORDER BY edit")["value"].tolist() == ["1", "3", "1"]
    assert run("sql", "SELECT edit FROM current_judgments") == [{"edit": 2}]


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM meta",
        "SELECT 1; DROP TABLE meta",
        "COPY meta TO 'out.csv'",
        "FROM read_text('empdata.yaml')",
        "SELEC",
    ],
)
def test_sql_only_reads_the_store(study, query):
    before = dump(study)
    refused("sql", query)
    assert dump(study) == before
    assert not Path("out.csv").exists()


def test_sql_keeps_types_nulls_and_columns_of_one_name(study):
    rows = run("sql", "SELECT n, n, 'nan'::DOUBLE AS x, [n] AS l FROM (VALUES (9007199254740993), (NULL)) t(n)")
    assert rows[0] == {"n": 9007199254740993, "n_2": 9007199254740993, "x": None, "l": [9007199254740993]}
    assert rows[1]["n"] is None
    assert "judgments" in cli("sql", "SHOW TABLES").out
