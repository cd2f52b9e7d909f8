"""Labels say who made them, and follow the ratings that count. All ratings are invented."""

import re
import shlex
from pathlib import Path

import pandas as pd
import pytest
from item_kit import EVIDENCE, WARMTH, answer, protocol, replies, sets_of
from kit import cli, configure, load, run, write

TONE = "{name: tone, type: choice, prompt: Tone, options: [soft, hard]}"
TAGS = "{name: tags, type: multi_choice, prompt: Tags, options: [advice, question]}"
BETTER = "{name: better, type: preference, prompt: Better}"
JUDGE = "gpt-4o-2024-08-06"


def create_study(study, *questions, compare=None, kinds=("human", "model")):
    name = protocol("study", *questions, compare=compare)
    configure(study, protocol=name, ratings__kinds=list(kinds))
    study.import_items(replies())


def rate_items(study, rater, question, values, **flags):
    answer(study, "study", [(item, rater, question, value) for item, value in values.items()], **flags)


def list_labels(column):
    return {row["item"]: row[column] for row in run("labels")}


def export_rows():
    run("export", "release")
    return {row["id"]: row for row in load("release", "study")["train"]}


@pytest.mark.parametrize(
    ("question", "name", "value"),
    [(WARMTH, "warmth", 2), (TONE, "tone", "soft"), (TAGS, "tags", "advice"), (EVIDENCE, "evidence", "happens")],
)
def test_sources(study, question, name, value):
    create_study(study, question)
    for rater in ("ann", "bob"):
        rate_items(study, rater, name, {"curt0": value, "curt1": value})
    rows = [(item, rater, name, value) for item in ("curt1", "curt2") for rater in (JUDGE, "other-judge")]
    answer(study, "study", rows, kind="model")
    run("aggregate", "--out", "labels.csv")
    expected = {"curt0": "human", "curt1": "combined", "curt2": "model"}
    assert list_labels("label_source") == expected
    assert dict(pd.read_csv("labels.csv")[["item", "label_source"]].to_numpy()) == expected
    rows = export_rows()
    assert [rows[item]["label_source"] for item in expected] == ["ratings", "combined", "model"]
    assert [rows[item][f"{name}_uncertainty"] for item in expected] == [0, 0, None]


def test_card_names_only_models(study):
    create_study(study, WARMTH)
    for rater in ("ann", "bob"):
        rate_items(study, rater, "warmth", {"kind0": 3, "curt0": 1, "long0": 2})
    frame = pd.DataFrame({"item": "kind0", "warmth": 1, "rater": [JUDGE, "Ann", "eve@example.org", "carla"]})
    study.import_ratings(frame.assign(kind=["model", "model", "model", "human"]), value="warmth", kind="model")
    run("raters", "exclude", "carla", "--reason", "test")
    run("aggregate")
    run("export", "release")
    card = Path("release/README.md").read_text()
    assert re.search(rf"\| rater-\d+ \| {JUDGE} \|", card)
    assert not re.search(r"\bann\b|\bbob\b|eve@|carla", card, re.IGNORECASE)
    assert "| combined | 1 |\n| human | 2 |" in card
    human_table, pooled_table = card.split("Among people alone")[1].split("Among all raters")
    assert "1.00" in human_table
    assert "1.00" not in pooled_table.split("Alpha is")[0]


def test_import_model_rater(study):
    create_study(study, WARMTH)
    answer(study, "study", [("kind0", "ann", "warmth", 3), ("curt0", JUDGE, "warmth", 1)], model_rater=JUDGE)
    run("aggregate")
    assert list_labels("label_source") == {"kind0": "human", "curt0": "model"}


@pytest.mark.parametrize(
    ("human_rows", "expected"), [("a,ann,human,1\na,bo,human,2\n", ["a", "human", False]), ("", ["b", "model", True])]
)
def test_file_sources(study, human_rows, expected):
    """A file's models give labels only where it has no people."""
    write("r.csv", f"item,rater,kind,value\n{human_rows}b,j1,Model,2\nb,j2,Model,2\n")
    run("aggregate", "r.csv", "--out", "labels.csv")
    labels = pd.read_csv("labels.csv")
    assert [[row.item, row.label_source, pd.isna(row.uncertainty)] for row in labels.itertuples()] == [expected]


def test_comparison_sources_and_advice(study):
    create_study(study, BETTER, compare=2, kinds=["human"])
    run("sample-sets", "--within", "post")
    sets = sets_of("study")
    answer(study, "study", [(key, JUDGE, "better", ids[0]) for key, ids in sets.items()], kind="model")
    assert "sample-audit --protocol study" in cli("rank").err
    run("sample-audit", "--protocol", "study", "--budget", "100")
    first_post = {key: ids for key, ids in sets.items() if ids[0].endswith("0")}
    answer(study, "study", [(key, "ann", "better", ids[1]) for key, ids in first_post.items()])
    output = cli("rank").err
    assert "ratings.kinds" not in output
    run(*shlex.split(re.search(r"`empdata (estimate[^`]*)`", " ".join(output.split()))[1]))
    configure(study, ratings__kinds=["human", "model"])
    assert list_labels("label_source") == {item: "combined" if "0" in item else "model" for item in replies()["id"]}
    assert list_labels("uncertainty")["kind1"] is None


def test_labels_follow_exclusion(study):
    create_study(study, WARMTH)
    for rater, value in (("ann", 1), ("bob", 1), ("cy", 3), ("di", 2)):
        rate_items(study, rater, "warmth", {"kind0": value})
    rate_items(study, "di", "warmth", {"curt0": 2})
    run("aggregate", "--method", "median")
    run("raters", "exclude", "di", "--reason", "test")
    assert list_labels("label") == {"kind0": "1"}
    run("raters", "resume", "di")
    assert list_labels("label") == {"kind0": "1.5", "curt0": "2"}
