"""Releases of imported items and of several protocols. The ratings are simulated."""

import json

import pandas as pd
import pytest
from item_kit import EVIDENCE, WARMTH, answer, protocol, replies, sets_of
from kit import configure, decoded, files, load, rate, refused, run

PREFER = "{name: better, type: preference, prompt: Which}"


@pytest.fixture
def both(study):
    """Two protocols on the same nine items."""
    configure(study, protocol=protocol("rate", WARMTH, EVIDENCE))
    protocol("pick", PREFER, compare=2)
    study.import_items(replies(), model_written=True)
    study.sample_sets(protocol="pick", within="post")
    rows = [("kind0", "a", "warmth", 3), ("kind0", "b", "warmth", 2)]
    answer(study, "rate", [*rows, ("kind0", "a", "evidence", "must hurt"), ("kind0", "b", "evidence", "hurt")])
    answer(study, "pick", [(key, "a", "better", min(ids)) for key, ids in sets_of("pick").items()])
    study.aggregate()
    return study


def rows_of(config, key="id"):
    return {row[key]: row for rows in load("release", config).values() for row in rows}


def test_each_protocol_has_a_config_with_fields_attributes_and_labels(both):
    assert "aggregate --protocol pick" in refused("export", "release")
    both.rank(protocol="pick")
    manifest = run("export", "release", "--format", "csv")
    assert manifest["configs"] == {"rate": {"train": 9}, "pick": {"train": 9}, "ratings": {"train": 4 + 9}}
    row = rows_of("rate")["kind0"]
    assert {key: row[key] for key in ("post", "system", "warmth", "written_by")} == {
        "post": "I failed my exam.",
        "system": "kind",
        "warmth": 2.5,
        "written_by": "model",
    }
    assert list(zip(row["evidence_tokens"], row["evidence"], strict=True)) == [
        ("That", 0), ("must", 0.5), ("hurt.", 1), ("What", 0), ("happened?", 0),
    ]  # fmt: skip
    # The id that sorts first won each pair.
    assert {row["system"]: row["better"] for row in rows_of("pick").values()} == {"curt": 1, "kind": 0, "long": -1}
    chosen = [row for row in load("release", "ratings")["train"] if row["protocol"] == "pick"]
    assert all(row["value"] == min(row["candidates"]) for row in chosen)
    card = (both.path / "release/README.md").read_text()
    assert all(words in card for words in ("### rate", "### pick", "A score by counting", "are model-written"))


def test_a_release_repeats_byte_for_byte_and_diff_keeps_protocols_apart(both):
    both.aggregate(protocol="pick")
    run("export", "release")
    run("export", "again")
    assert files("release") == files("again")
    answer(both, "rate", [("kind0", "a", "warmth", 1)])
    both.aggregate()
    run("export", "again")
    changes = run("diff", "release", "again")["changes"]
    assert [(row["config"], row["id"]) for row in changes] == [
        ("rate", "kind0"),
        ("ratings", "rate kind0 warmth rater-001"),
    ]


def test_a_release_fixes_the_splits_and_is_listed_by_a_withdrawal(study):
    configure(study, protocol=protocol("rate", WARMTH))
    study.import_items(replies())
    before = study.split(ratios=[1, 1, 1])
    run("export", "release")
    assert study.split(ratios=[1, 0, 0]).equals(before)
    assert len(run("withdraw", "--item", "kind0")["releases"]) == 1
    study.import_items(pd.DataFrame({"post": ["New"], "reply": ["One"]}))
    assert "No split is assigned to 1 item" in refused("export", "release")


def test_a_context_in_two_splits_is_warned_of(study):
    study.import_items(replies().assign(split=["train", "test", "test"] * 3), protocol="reply-empathy")
    assert any("share a context are in different splits" in note for note in run("export", "release")["notes"])


def test_no_word_of_a_withheld_item_is_released(study):
    configure(study, protocol=protocol("rate", EVIDENCE))
    study.import_items(replies().assign(title="A title of more than five words"), source="reddit")
    answer(study, "rate", [("kind0", "a", "evidence", "must hurt")])
    study.aggregate()
    run("export", "release", "--format", "jsonl")
    assert not any(words in decoded("release") for words in ("hurt", "my exam", "five words"))
    row = rows_of("rate")["kind0"]
    assert (row["system"], row["evidence"]) == ("kind", [0, 1, 1, 0, 0])
    run("export", "private", "--private")
    assert "must hurt" in decoded("private")


def test_spans_point_into_the_scrubbed_text_and_unsafe_ids_are_renamed_everywhere(study):
    configure(study, protocol=protocol("rate", EVIDENCE), personal__action="off")
    protocol("pick", PREFER, compare=2)
    unsafe = "ann@example.org"
    items = {"id": [unsafe, "b"], "post": "P", "reply": [f"Ask {unsafe} for help", "No"], "owner": unsafe}
    study.import_items(pd.DataFrame(items))
    (key,) = study.sample_sets(protocol="pick")["item"]
    answer(study, "rate", [(unsafe, "a", "evidence", "for help")])
    answer(study, "pick", [(key, "a", "better", unsafe)])
    for name in ("rate", "pick"):
        study.aggregate(protocol=name)
    run("export", "release")
    assert unsafe not in decoded("release")
    assert key not in decoded("release")
    given = rows_of("ratings", "question")
    (span,) = json.loads(given["evidence"]["value"])
    assert rows_of("rate")["renamed-000001"]["reply"][span["start"] : span["end"]] == "for help"
    assert given["better"]["value"] == "renamed-000001"


def test_an_attribute_never_takes_the_place_of_a_label(study):
    configure(study, protocol=protocol("rate", WARMTH))
    study.import_items(replies().assign(**{"warmth": "high", "model name": "x"}))
    run("export", "release")
    row = rows_of("rate")["kind0"]
    assert (row["warmth"], row["warmth_attribute"], row["model_name"]) == (None, "high", "x")


def test_a_second_protocol_on_the_texts_is_released_only_when_named(prepared, rated):
    prepared.aggregate()
    before = run("export", "release")
    text = run("sql", "SELECT min(text_id) AS id FROM texts")[0]["id"]
    rate(prepared, [(f"text:{text}", "r0", "warmth", 3)], protocol=protocol("second", WARMTH, item="item: text\n"))
    assert run("aggregate", "--protocol", "second")["labels"] == 1
    assert run("export", "release")["content_hash"] == before["content_hash"]
    assert list(run("export", "release", "--protocol", "second")["configs"]) == [
        "pairs",
        "stories",
        "second",
        "ratings",
    ]
    assert rows_of("second")[text]["warmth"] == 3
    assert {row["protocol"] for row in rows_of("ratings", "question").values()} == {"empathic-similarity", "second"}
