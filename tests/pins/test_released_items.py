"""Studies of imported items as 48b11f4 stored them. `item_study_pins` wrote them; never rewrite the archive."""

import json
import tarfile
from pathlib import Path

import duckdb
import pytest
from item_study_pins import CODE_REPLY, PHONE, QUOTE
from kit import decoded, load, refused, run


@pytest.fixture(autouse=True)
def _extract_workspaces():
    with tarfile.open(Path(__file__).with_name("48b11f4-items.tar.xz")) as archive:
        archive.extractall(filter="data")


def test_stored_rows_survive_the_migration(monkeypatch):
    monkeypatch.chdir("items")
    with duckdb.connect("corpus.duckdb", read_only=True) as db:
        tables = db.sql("SELECT table_name FROM duckdb_tables() WHERE table_name != 'meta'").fetchall()
        expected = {name: db.sql(f"FROM {name} ORDER BY ALL").df() for (name,) in tables}
    run("status")
    with duckdb.connect("corpus.duckdb", read_only=True) as db:
        for name, rows in expected.items():
            columns = ", ".join(f'"{column}"' for column in rows)
            assert db.sql(f"SELECT {columns} FROM {name} ORDER BY ALL").df().equals(rows), name


def test_unaffected_release_keeps_its_content_hash(monkeypatch):
    monkeypatch.chdir("items")
    expected = run("verify", "release")["content_hash"]
    assert run("export", "again", "--version", "1", "--rater-attribute", "team")["content_hash"] == expected


@pytest.mark.parametrize("workspace", ["items", "personal"])
def test_stored_release_verifies(workspace):
    assert run("verify", f"{workspace}/release")["version"] == "1"


@pytest.mark.parametrize("workspace", ["items", "personal"])
def test_paid_answers_are_kept(workspace):
    run("filter", "-w", workspace)
    plan = run("annotate", "--dry-run", "-w", workspace)
    assert (plan["calls"], plan["cached"]) == (0, 24)


def test_affected_release_asks_for_a_new_version(monkeypatch):
    monkeypatch.chdir("personal")
    message = refused("export", "again", "--version", "1", "--rater-attribute", "team")
    assert all(part in message for part in ("1 phone", "code and Markdown links", "new --version"))
    run("export", "again", "--version", "2")
    assert PHONE in decoded("release")
    assert PHONE not in decoded("again")
    rows = [row for split in load("again", "ratings").values() for row in split if row["question"].endswith("evidence")]
    assert {span["start"] for row in rows for span in json.loads(row["value"])} == {CODE_REPLY.index(QUOTE)}


def test_masking_again_restores_code_and_moves_spans(monkeypatch):
    monkeypatch.chdir("personal")
    run("filter")
    assert run("sql", "FROM item_fields WHERE masked IS NOT NULL") == []
    stored = run(
        "sql", "SELECT DISTINCT value FROM current_judgments WHERE type = 'span' AND kind = 'human' AND value != '[]'"
    )
    assert [json.loads(row["value"])[0]["start"] for row in stored] == [CODE_REPLY.index(QUOTE)]
