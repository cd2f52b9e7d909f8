"""Option labels that move to other values make a new scale. All ratings are invented."""

import duckdb
import pytest
from item_kit import WARMTH, answer, protocol, replies
from kit import configure, edit, refused, run, write

from empdata.corpora.store import scales
from empdata.corpora.store.scale_migration import separate_scales
from empdata.pipelines.analysis.rater_check import gold_results
from empdata.pipelines.rating.tasks import find_work
from empdata.schemas.option_labels import has_moved_labels
from empdata.schemas.protocol import load_protocol
from empdata.study import Study

ORIGINAL, REVERSED = "1: Cold, 2: Mild, 3: Warm", "1: Warm, 2: Mild, 3: Cold"
PATH = "protocols/study.yaml"


@pytest.fixture
def rated(study):
    configure(study, protocol=protocol("study", WARMTH), ratings__per_item=1)
    study.import_items(replies())
    answer(study, "study", [("kind0", "ann", "warmth", 3), ("curt0", "ann", "warmth", 1)])
    return study


def list_ratings():
    return {row["item"]: row["value"] for row in run("ratings")}


@pytest.mark.parametrize(
    ("labels", "is_moved"),
    [
        (["Warm", "Mild", "Cold"], True),
        (["1 - warm!", "Neither", "Icy"], True),
        (["Icy", "Cold", "Warm"], True),
        (["COLD.", "Mild (2)", "Very warm"], False),
        (["Kalt", "Lau", "Heiß"], False),
    ],
)
def test_moved_labels(labels, is_moved):
    assert has_moved_labels({"1": "Cold", "2": "Mild", "3": "Warm"}, dict(zip("123", labels, strict=True))) == is_moved


def test_rewording_pools(rated):
    edit(PATH, "3: Warm}", "3: Very warm}")
    assert list_ratings() == {"kind0": "3", "curt0": "1"}


def test_reversal_starts_new_scale(rated):
    run("aggregate")
    shape = Study.at(rated.path).protocol().shape
    edit(PATH, ORIGINAL, REVERSED)
    current_study = Study.at(rated.path)
    assert current_study.protocol().shape != shape
    assert current_study.protocol().version == load_protocol(PATH).version
    assert (run("ratings"), run("labels"), run("status")["done"]) == ([], [], 0)
    assert len(find_work(current_study.job()).wanted) == len(replies())
    answer(rated, "study", [("kind0", "ann", "warmth", 3)])
    assert list_ratings() == {"kind0": "3"}
    edit(PATH, REVERSED, "1: Cold, 2: Neither, 3: Warm")
    assert list_ratings() == {"kind0": "3", "curt0": "1"}


def test_reversal_outdates_decision(rated):
    run("adjudicate", write("sheet.csv", "item,question,decision\nkind0,warmth,1\n"))
    assert [row["label_source"] for row in run("labels")] == ["adjudicated"]
    edit(PATH, ORIGINAL, REVERSED)
    assert run("labels") == []


def test_gold_follows_label(rated):
    run("import", "gold", write("gold.csv", "item,warmth\nkind0,3\n"))
    edit(PATH, ORIGINAL, REVERSED)
    answer(rated, "study", [("kind0", "bob", "warmth", 1)])
    current_study = Study.at(rated.path)
    current = current_study.protocol()
    with current_study.store.read() as db:
        assert [item["answers"] for item in scales.list_active_gold(db, current)] == [{"warmth": ["1"]}]
        assert list(gold_results(db, current).values()) == [[True], [True]]
    edit(PATH, REVERSED, "1: Hot, 2: Cold, 3: Icy")
    assert "import gold" in refused("push", "web")


def test_migration_separates_scales(rated):
    run("import", "gold", write("gold.csv", "item,warmth\nkind0,3\n"))
    run("adjudicate", write("first.csv", "item,question,decision\ncurt0,warmth,1\n"))
    edit(PATH, ORIGINAL, REVERSED)
    answer(rated, "study", [("long0", "ann", "warmth", 1)])
    run("adjudicate", write("second.csv", "item,question,decision\nlong0,warmth,3\n"))
    unresolved = load_protocol(PATH)
    with duckdb.connect(rated.path / "corpus.duckdb") as connection:
        for table in ("questions", "decisions"):
            connection.execute(f"UPDATE {table} SET signature = ?", [unresolved.questions[0].signature])
        connection.execute("UPDATE protocols SET body = ? WHERE version = ?", [unresolved.body, unresolved.version])
        connection.execute("UPDATE gold SET options = NULL")
    with Study.at(rated.path).store.write() as db:
        separate_scales(db)
        # Nothing shows whether the gold item was written before the reversal or after it.
        assert scales.load_gold(db, scales.resolve_scales(db, unresolved)) == ({}, ["kind0"])
    assert list_ratings() == {"long0": "1"}
    assert [(row["item"], row["label"]) for row in run("labels")] == [("long0", "3")]
