"""Workspaces as each format version wrote them, with model-written stories and simulated raters. Never rewrite one."""

import json
import tarfile
from pathlib import Path

import duckdb
import pytest
from kit import edit, load, run

from empdata.corpora.store import database as store

ARCHIVES = sorted((Path(__file__).parent / "formats").glob("*.tar.xz"))


def test_each_format_has_its_workspace():
    assert len(ARCHIVES) == len(store.MIGRATIONS)


@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda path: path.name)
def test_an_old_workspace_opens_whole_and_work_goes_on(archive):
    with tarfile.open(archive) as packed:
        packed.extractall(filter="data")
    with duckdb.connect("corpus.duckdb", read_only=True) as db:
        tables = db.sql("SELECT table_name FROM duckdb_tables() WHERE table_name != 'meta'").fetchall()
        before = {name: db.sql(f"FROM {name} ORDER BY ALL").df() for (name,) in tables}
    assert run("status")["waiting"] == 1
    with duckdb.connect("corpus.duckdb", read_only=True) as db:
        for name, rows in before.items():
            columns = ", ".join(f'"{column}"' for column in rows)
            assert db.sql(f"SELECT {columns} FROM {name} ORDER BY ALL").df().equals(rows), name
    assert run("verify", "release")["version"] == "1"
    # One rater gave every pair a 3 and the other a 4. A third one's 2, or a change to its explanation,
    # waits at the door.
    assert list(load("release", "pairs")["train"]["empathy"]) == [3.5] * 4
    pulled = run("pull", "web")
    assert pulled["accepted"] + pulled["edited"] == 1
    run("aggregate")
    assert sorted(row["label"] for row in run("sql", "FROM labels WHERE question = 'empathy'")) == [
        "3",
        "3.5",
        "3.5",
        "3.5",
    ]
    assert len(run("analogy", "review")["texts"]) == 1


@pytest.mark.parametrize("archive", ARCHIVES[2:], ids=lambda path: path.name)
def test_an_old_workspace_keeps_its_items_sets_and_spans(archive):
    with tarfile.open(archive) as packed:
        packed.extractall(filter="data")
    edit("empdata.yaml", "kinds: [human]", "kinds: [simulated]")
    # Both raters preferred r1, whose system is called one.
    scores = run("rank", "--protocol", "reply-preference", "--by", "system")["scores"]
    assert [(row["candidate"], row["score"]) for row in scores] == [("one", 1), ("two", -1)]
    run("aggregate", "--protocol", "reply-empathy")
    labels = {(row["item"], row["question"]): row["label"] for row in run("labels", "--protocol", "reply-empathy")}
    # Of "That must hurt. What happened?" the question was marked.
    assert json.loads(labels["r1", "explorations_evidence"]) == [0, 0, 0, 1, 1]


@pytest.mark.parametrize("archive", ARCHIVES[3:], ids=lambda path: path.name)
def test_an_old_workspace_keeps_its_rounds_comments_decisions_and_what_can_be_undone(archive):
    with tarfile.open(archive) as packed:
        packed.extractall(filter="data")
    own = ("--protocol", "reply-empathy")
    assert [(row["name"], row["ratings"], row["counts"]) for row in run("rounds", *own)] == [("pilot", 1, False)]
    assert [(row["flagged"], row["comment"]) for row in run("comments")] == [(True, "Simulated comment.")]
    assert [row["label"] for row in run("labels", *own) if row["method"] == "adjudicated"] == ["1"]
    assert [row["value"] for row in run("sql", "FROM rater_attributes ORDER BY rater_id")] == ["red", "red", "blue"]
    assert run("sql", "SELECT sum(chance) AS drawn FROM audits") == [{"drawn": 1}]
    assert run("undo")["command"] == "raters import"
    assert run("sql", "FROM rater_attributes") == []
