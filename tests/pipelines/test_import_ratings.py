"""An import adds to the store, and says what it changed. The ratings are invented."""

import csv
import json
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from kit import cli, configure, dump, refused, run, shared, write

import empdata

RATERS = ["--rater", "r1", "--rater", "r2", "--rater", "r3"]
WARMTH = (
    "name: warm\ntitle: Warm\nitem: text\nquestions:\n  - {name: warmth, type: number, prompt: Warm, min: 1, max: 5}\n"
)


@pytest.fixture
def stories(study):
    rows = [f"{at:03},Invented story {word}." for at, word in enumerate(("one", "two", "three", "four", "four"), 1)]
    study.ingest(write("stories.csv", "\n".join(["id,text", *rows])))
    study.split()
    return study


def ratings(*rows, name="r.csv", question="warmth"):
    return write(name, "\n".join([f"item,rater,{question}", *rows])), "--value", question


def released(config):
    return [
        row for path in sorted(Path("release", config).glob("*.parquet")) for row in pq.read_table(path).to_pylist()
    ]


def test_two_batches_without_ids_add_up(study):
    first, second = shared("layouts/batch-1.csv"), shared("layouts/batch-2.csv")
    assert [run("import", "ratings", path, *RATERS)["added"] for path in (first, second, first)] == [18, 18, 0]
    (row,) = run("agreement")
    assert (row["ratings"], row["alpha"]) == (36, pytest.approx(0.795882, abs=1e-6))


def test_a_file_without_ids_is_known_by_its_place_or_its_rows_and_not_by_its_name(study):
    def imported(name, *rows):
        counts = run("import", "ratings", write(name, "\n".join(["r1,r2,r3", *rows])), *RATERS)
        return counts["added"], counts["changed"]

    assert imported("week1/r.csv", "1,1,1", "2,2,2") == (6, 0)
    assert imported("week2/r.csv", "3,3,3", "4,4,4") == (6, 0)
    assert imported("copy.csv", "3,3,3", "4,4,4") == (0, 0)
    assert imported("week1/r.csv", "1,1,2", "2,2,2", "5,5,5") == (3, 1)
    before = dump(study)
    assert "may now be other items" in refused(
        "import", "ratings", write("week1/r.csv", "r1,r2,r3\n4,4,4\n5,5,5"), *RATERS
    )
    assert dump(study) == before


def test_a_later_file_says_how_many_ratings_it_changes_and_the_earlier_ones_stay(stories):
    run("import", "ratings", *ratings("001,x,1", "001,y,2"))
    later = ratings("001,x,3", "001,y,2", "002,x,4", "other,x,1")
    before = dump(stories)
    planned = run("import", "ratings", *later, "--dry-run")
    assert dump(stories) == before
    done = run("import", "ratings", *later)
    for counts in (planned, done):
        assert [counts[key] for key in ("added", "changed", "matched", "unmatched")] == [2, 1, 2, 1]
        assert any(note.startswith("1 stored rating changed") for note in counts["notes"])
        assert any(note.startswith("1 of 3 ids match nothing") for note in counts["notes"])
    sql = "SELECT value FROM judgments WHERE item_id = 'text:001' AND rater_id = 'rater-001' ORDER BY edit"
    assert stories.sql(sql)["value"].tolist() == ["1", "3"]


@pytest.mark.parametrize("name", ["1", "1.0", "001.txt"])
def test_ids_that_nearly_match_are_refused(stories, name):
    before = dump(stories)
    message = refused("import", "ratings", *ratings("002,x,1", f"{name},x,2"))
    assert f'r.csv, row 3: the study has no item "{name}", but it has "001"' in message
    assert dump(stories) == before


@pytest.mark.parametrize(
    ("protocol", "question"),
    [(None, "warmth"), (None, "empathy"), (None, "source"), ("warm", "warmth"), ("warm", "value")],
)
def test_ratings_of_single_texts_reach_the_release(stories, protocol, question):
    if protocol:
        write("protocols/warm.yaml", WARMTH)
        configure(stories, protocol=protocol)
    run("import", "ratings", *ratings("001,x,5", "001,y,4", "005,x,1", "004,y,2", question=question))
    run("aggregate")
    run("export", "release", "--format", "csv")
    column = next(name for name in (f"{question}_imported", question) if name in released("stories")[0])
    assert {row["id"]: row[column] for row in released("stories")} == {"001": 4.5, "002": None, "003": None, "004": 1.5}
    assert sorted((row["item"], row["number"]) for row in released("ratings")) == [
        ("001", 4),
        ("001", 5),
        ("004", 1),
        ("004", 2),
    ]


def test_ratings_that_came_before_their_texts_join_them_at_the_next_import(study):
    arguments = *ratings("a,x,1", "a,y,2"), "--scale", "1,5"
    run("import", "ratings", *arguments)
    study.ingest(write("stories.csv", "id,text\na,An invented story."))
    study.split()
    study.aggregate()
    assert "import the ratings again" in cli("export", "release").err
    assert run("import", "ratings", *arguments)["added"] == 0
    study.aggregate()
    study.export("release")
    assert [(row["warmth"], row["warmth_ratings"]) for row in released("stories")] == [(1.5, 2)]


def test_one_raters_two_ratings_of_a_duplicated_text_are_both_kept(stories):
    counts = run("import", "ratings", *ratings("004,x,1", "005,x,2"))
    assert (counts["ratings"], counts["judgments"]) == (1, 2)
    assert any("duplicate's id" in note for note in counts["notes"])


@pytest.mark.parametrize("is_invited_first", [True, False])
def test_an_invited_rater_and_their_imported_ratings_are_one_rater(stories, is_invited_first):
    steps = [("raters", "invite", "Ann"), ("import", "ratings", *ratings("001,ann,1", "001,bo,2"))]
    for step in steps if is_invited_first else reversed(steps):
        run(*step)
    assert run("import", "ratings", *steps[1][2:])["raters"] == 2
    run("raters", "exclude", "Ann", "--reason", "a test")
    assert run("agreement")[0]["ratings"] == 1


def test_a_rater_who_withdrew_stays_out_of_a_later_import(stories):
    run("raters", "invite", "Ann")
    run("withdraw", "--rater", "Ann")
    assert run("import", "ratings", *ratings("001,ann,1", "001,bo,2"))["added"] == 1


@pytest.mark.parametrize("name", ["one.jsonl", "one.json"])
def test_one_record_with_a_list_of_turns_is_one_text(study, name):
    turns = [{"role": "user", "text": "Hello."}, {"role": "assistant", "text": "Hi."}]
    assert run("ingest", write(name, json.dumps({"id": "c1", "text": "Hello. Hi.", "turns": turns})))["read"] == 1


def test_a_line_that_is_only_turns_is_not_split_into_texts(study):
    turns = [{"role": "user", "content": "Hello."}, {"role": "assistant", "content": "Hi."}]
    assert "one.jsonl, line 1" in refused("ingest", write("one.jsonl", json.dumps(turns)))
    assert "--text-column" in refused("ingest", write("one.jsonl", json.dumps({"messages": turns})))
    assert empdata.open().ingest("one.jsonl", text_column="messages")["added"][0] == 1


def test_a_bare_carriage_return_stays_inside_its_row_of_a_releases_csv(study):
    study.ingest(write("s.jsonl", json.dumps({"id": "a", "text": "One\rtwo"})))
    study.split()
    study.export("release", format=["csv"])
    with Path("release/csv/stories.csv").open(newline="", encoding="utf-8-sig") as file:
        assert [row["text"] for row in csv.DictReader(file)] == ["One\rtwo"]
