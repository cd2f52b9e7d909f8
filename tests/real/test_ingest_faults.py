"""A table of several batches is ingested whole or not at all, and none of its words stay outside the store."""

import random

import pandas as pd
import pytest
from faults import copy_of, disturb, finish, state
from forked import Command

import empdata
from empdata.corpora.formats.staging import BATCH_BYTES

ROWS = 2000


def table(seed, rows=ROWS):
    """Random letters, so that each file on the way is about as large as the texts."""
    rng = random.Random(seed)
    texts = [rng.randbytes(BATCH_BYTES * 3 // 2 // ROWS).hex() for _ in range(rows)]
    return pd.DataFrame({"id": [f"{seed}-{at}" for at in range(rows)], "text": texts, "event": "a move"})


def ingest(name):
    return ["ingest", f"../{name}", "--field", "event=event", "--source", "mine"]


def left(folder):
    logs = ("corpus.duckdb.wal", "corpus.duckdb-files.jsonl")
    return state(folder), sorted(path.name for path in folder.iterdir() if path.name not in logs)


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    """The workspace before, how long the ingest takes, and what it leaves."""
    root, frame = tmp_path_factory.mktemp("ingest"), table(1)
    frame.to_csv(root / "t.csv", index=False)
    frame.to_json(root / "t.jsonl", orient="records", lines=True)
    frame.to_parquet(root / "t.parquet")
    (workspace := empdata.init(root / "study")).ingest(table(0, 10))
    seconds = finish(after := copy_of(workspace.path, "after"), ingest("t.csv"))
    assert len(state(after)["texts"]) == ROWS + 10
    return workspace.path, seconds, left(after)


@pytest.mark.parametrize("name", ["t.csv", "t.jsonl", "t.parquet"])
def test_an_ingest_that_is_killed_or_interrupted_ends_as_an_undisturbed_one(undisturbed, name):
    before, seconds, wanted = undisturbed
    disturb(folder := copy_of(before, name), ingest(name), seconds, name, is_local=True)
    assert left(folder) == wanted


def test_a_kill_between_the_texts_and_their_fields_leaves_nothing(undisturbed, monkeypatch):
    folder = copy_of(undisturbed[0], "between")
    monkeypatch.setenv("TEST_EXTENSION", "killing")
    monkeypatch.setenv("TEST_KILL_AFTER", "1")
    assert Command(folder, ingest("t.csv")).end()[0] == -9
    assert left(folder) == left(undisturbed[0])


@pytest.mark.parametrize("times_the_file", [0.5, 1.5, 2.5], ids=["reading", "staging", "sorting"])
def test_a_full_disk_stores_nothing_and_the_next_run_ends_as_an_undisturbed_one(undisturbed, times_the_file):
    """The staging file takes the rows, then the texts, then the sorted texts. A limit on a file's size stops each."""
    before, _, wanted = undisturbed
    folder = copy_of(before, f"full-{times_the_file}")
    most = int(times_the_file * (before.parent / "t.csv").stat().st_size)
    code, printed = Command(folder, ingest("t.csv"), most_bytes=most).end()
    assert (code, "File too large" in printed, "fault in empdata" in printed) == (1, True, False), printed
    assert left(folder) == left(before)
    finish(folder, ingest("t.csv"))
    assert left(folder) == wanted


def test_a_disk_that_fills_during_the_commit_stores_nothing(undisturbed):
    """Short texts take less room in the staging file than in the store's log."""
    before = undisturbed[0]
    table(2).assign(text=range(ROWS)).to_csv(before.parent / "short.csv", index=False)
    code, printed = Command(folder := copy_of(before, "commit"), ingest("short.csv"), most_bytes=600_000).end()
    assert (code, "The unfinished step was undone" in printed) == (1, True), printed
    assert left(folder) == left(before)
    finish(folder, ingest("short.csv"))
    assert len(state(folder)["judgments"]) == ROWS
