"""A file that is read in pieces, with its rows on disk, gives what it gives when it is read in one."""

import json
import tracemalloc
from unittest.mock import patch

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from kit import refused, run, write

from empdata import InputError
from empdata.corpora.formats import encoding, staging
from empdata.corpora.formats.any_file import read_table
from empdata.corpora.formats.staging import Staging, staging_in

CSV = ["a", "é", ",", "\t", '"', " ", "\n", "\r\n", "\r", "1,2\n", "id,text\n", "\n\ufeff", '"q\nr"', "x,y,z\n"]
JSON = [
    '{"id": 1}',
    '{"x": {"y": [1]}}',
    "\n",
    "\n",
    "\r\n",
    '"s"',
    "3",
    '{"t": "é\nb"}',
    '{\n"k":\n[1,\n2]\n}',
    "{",
    '"',
]


def small_batches():
    return patch.multiple(staging, BATCH_BYTES=1, _ROWS_AT_ONCE=2)


def read(path, *staged):
    try:
        table = read_table(path, ["id", "text"], (), *staged)
    except InputError as error:
        return str(error)
    return table.header, [list(column) for column in table.columns], list(table.rows), table.notes


@settings(max_examples=300)
@given(
    st.tuples(st.just("f.csv"), st.lists(st.sampled_from(CSV), max_size=12).map(["id,text\n"].__add__))
    | st.tuples(st.just("f.jsonl"), st.lists(st.sampled_from(JSON), max_size=12)),
    st.sampled_from(["utf-8", "utf-16"]),
    st.integers(1, 9),
)
def test_no_cut_between_blocks_or_batches_changes_a_table_or_an_error(file, codec, block):
    path = write(file[0], "".join(file[1]).encode(codec))
    whole = read(path)
    with small_batches(), patch.object(encoding, "BLOCK", block):
        assert read(path, Staging()) == whole


@pytest.mark.parametrize(("codec", "notes"), [("utf-8", 0), ("cp1252", 1)])
def test_the_first_letter_that_tells_the_encoding_may_come_late(codec, notes):
    table = read_table(write("a.csv", ("text\n" + ("a" * 999 + "\n") * 1100 + "café\n").encode(codec)), ["text"])
    assert (table.columns[0][-1], len(table.notes)) == ("café", notes)


@given(st.permutations(range(40)), st.integers(0, 40))
def test_chosen_rows_come_in_the_order_that_is_asked_for(order, count):
    with small_batches():
        staged = Staging().add(({"name": f"row {at}"} for at in range(40)), pa.schema([("name", pa.string())]))
    chosen = pa.table({"place": pa.array(order[:count], pa.int64())})
    assert staged.in_order(["name"], chosen).read_all()["name"].to_pylist() == [f"row {at}" for at in order[:count]]


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.parquet"])
def test_reading_holds_a_small_part_of_the_texts(name, tmp_path):
    frame = pd.DataFrame({"id": range(10_000), "text": [f"{at} " + "word " * 800 for at in range(10_000)]})
    saves = {
        "a.jsonl": lambda: frame.to_json(name, orient="records", lines=True),
        "a.parquet": lambda: frame.to_parquet(name),
    }
    saves.get(name, lambda: frame.to_csv(name, index=False))()
    read_table(write("warm.csv", "text\né\n"))
    tracemalloc.start()
    with staging_in(tmp_path) as on_disk:
        letters = sum(map(len, read_table(name, ["text"], (), on_disk).columns[1]))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (letters, peak < letters * 0.75) == (frame["text"].str.len().sum(), True), peak


def test_duplicates_ids_and_columns_are_found_across_batches(study):
    rows = [{"id": at, "text": f"story {at}"} for at in range(9)]
    rows += [{"id": 9, "text": "story 0", "event": "late"}, {"id": 10, "text": ""}]
    with small_batches():
        result = run("ingest", write("a.jsonl", "\n".join(map(json.dumps, rows))), "--field", "event=event")
        clash = refused("ingest", write("b.csv", "id,text\n" + "".join(f"{at % 7},b{at}\n" for at in range(8))))
    assert [result[key] for key in ("read", "added", "duplicates", "rejected", "fields")] == [11, 9, 1, 1, 1]
    assert "a.jsonl, line 1 = a.jsonl, line 10" in result["notes"][-1]
    assert run("sql", "SELECT item_id, value FROM judgments") == [{"item_id": "text:0", "value": "late"}]
    assert "b.csv, row 2 and b.csv, row 9: two different texts" in clash


def test_of_two_copies_under_one_id_the_same_is_kept_in_either_order(study):
    for rows in (["1,b ,x", "1,b,z", "1,b,y"], ["1,b,y", "1,b,z", "1,b ,x"]):
        run("ingest", write("a.csv", "\n".join(["id,text,event", *rows])), "--field", "event=event")
        assert run("sql", "SELECT text, value FROM texts, judgments") == [{"text": "b", "value": "y"}]
        run("undo")
