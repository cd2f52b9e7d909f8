import subprocess
import sys
from pathlib import Path

import krippendorff
import numpy as np
import pandas as pd
import pytest
from kit import AWKWARD, QUESTIONS, cli, configure, dump, edit, files, load, rate, refused, run, write

import empdata

PROTOCOL = "protocols/empathic-similarity.yaml"


def test_agreement_is_given_overall_and_per_split(rated):
    pairs, values = rated
    rows = run("agreement")
    assert [(row["split"], row["question"]) for row in rows] == [
        (s, q) for s in ("all", "train", "dev", "test") for q in QUESTIONS
    ]
    for row in rows:
        matrix = values[(pairs["split"] == row["split"]) | (row["split"] == "all"), QUESTIONS.index(row["question"])].T
        assert row["alpha"] == pytest.approx(krippendorff.alpha(matrix, level_of_measurement="ordinal"), abs=1e-9)
        assert row["ppa"] == pytest.approx(1 - np.abs(matrix[0] - matrix[1]).mean() / 3)
    assert run("agreement", "--split", "test") == rows[-4:]


def test_other_kinds_of_rater_count_only_when_asked_for_and_then_it_is_said(prepared, rated):
    rate(prepared, [(rated[0]["item_id"][0], "bot", "empathy", 1)], "simulated")
    alone = cli("agreement", "--json")
    configure(prepared, ratings__kinds=["human", "simulated"])
    mixed = cli("agreement", "--json")
    assert (alone.json[0]["ratings"], mixed.json[0]["ratings"]) == (80, 81)
    assert "1 simulated rating left out" in alone.err
    assert "mix human and simulated" in mixed.err


def test_answers_pool_across_wording_and_not_across_scales(prepared, rated):
    edit(PROTOCOL, "Each narrator would", "Both would")
    rate(prepared, [(rated[0]["item_id"][0], "late", "empathy", 1)])
    pooled = cli("agreement", "--json")
    assert pooled.json[0]["ratings"] == 81
    assert "empathy: pooled over 2 versions" in pooled.err
    edit(PROTOCOL, "4: Strongly agree", "4: Strongly agree\n      5: Entirely")
    rescaled = cli("agreement", "--json")
    assert rescaled.json[0]["ratings"] == 0
    assert "81 ratings given with another type or scale" in rescaled.err


def test_the_card_shows_each_wording_with_its_count_of_released_ratings(prepared, rated):
    pairs = rated[0]["item_id"]
    edit(PROTOCOL, "Each narrator would", "Both would")
    edit(PROTOCOL, "4: Strongly agree", "4: Entirely")
    rate(
        prepared,
        [(item, "late", "empathy", 1) for item in pairs[:3]] + [(pairs[0], "r0", "empathy", 5 - rated[1][0, 0, 0])],
    )
    rate(prepared, [(pairs[0], "bot", "empathy", 1)], "simulated")
    edit(PROTOCOL, "Both would", "The two would")
    run("aggregate")
    run("export", "release")
    card = Path("release/README.md").read_text()
    rows = [line.split(" | ") for line in card.split("## Labels")[1].split("## Raters")[0].splitlines()]
    shown = [(row[3][:10], "Entirely" in row[4], row[2]) for row in rows if row[0] == "| empathy"]
    # Of 40 x 2 first ratings, one was changed under the second wording, which got three more.
    assert shown == [("Each narra", False, "79"), ("Both would", True, "4"), ("The two wo", True, "0")]
    assert len({row[1] for row in rows if row[0] == "| empathy"}) == 3
    assert "given under 2 versions" in card


def test_a_release_holds_the_means_with_typed_features_and_loads_without_empdata(prepared, rated):
    pairs, values = rated
    assert run("aggregate")["labels"] == 160
    assert run("export", "release")["configs"]["pairs"] == {"train": 30, "dev": 2, "test": 8}
    released = load("release", "pairs")
    assert [released["test"].features[name].dtype for name in ("id", "empathy", "empathy_ratings")] == [
        "string",
        "float64",
        "int32",
    ]
    found = {row["id"]: (split, row["id_a"], row["moral"]) for split in released for row in released[split]}
    assert found == {pair.item_id: (pair.split, pair.a, values[pair.Index, 3].mean()) for pair in pairs.itertuples()}
    script = (
        "import sys; sys.modules['empdata'] = None; import datasets as d; print(d.load_dataset('release', 'stories', "
        "cache_dir='c').num_rows)"
    )
    assert (
        subprocess.check_output([sys.executable, "-c", script], text=True).strip()
        == "{'train': 60, 'dev': 4, 'test': 16}"
    )


def test_an_export_repeats_byte_for_byte(prepared, rated):
    run("aggregate")
    run("export", "one", "--version", "1")
    before = dump(prepared)
    run("aggregate")
    for folder in ("one", "two"):
        run("export", folder, "--version", "1")
    assert files("one") == files("two")
    assert dump(prepared) == before


def test_stale_labels_are_refused_and_a_rewritten_folder_loads_its_new_rows(prepared, rated):
    assert "empdata aggregate" in refused("export", "release")
    run("aggregate")
    run("export", "release")
    run("export", "cited", "--version", "1")
    assert max(load("release", "pairs")["test"]["empathy_ratings"]) == 2
    rate(prepared, [(item, "late", "empathy", 4) for item in rated[0]["item_id"]])
    assert "empdata aggregate" in refused("export", "release")
    run("aggregate")
    run("export", "release")
    assert max(load("release", "pairs")["test"]["empathy_ratings"]) == 3
    assert "holds version 1" in refused("export", "cited")
    assert "already released" in refused("export", "elsewhere", "--version", "1")


def test_an_export_never_destroys_other_work(prepared):
    write("mine/notes.txt", "keep me")
    assert "notes.txt" in refused("export", "mine")
    assert "current one" in refused("export", ".")
    run("export", "release")
    edit("release/README.md", "## Texts", "## My own words")
    assert "README.md changed" in refused("export", "release")
    assert Path("mine/notes.txt").read_text() == "keep me"


def test_odd_ids_and_texts_come_back_unchanged_and_private_columns_stay_out(study):
    run("ingest", write("a.csv", "id,text,email\n007,None,a@example.org\n1e5,NA,\n"), "--split", "train")
    study.ingest(
        pd.DataFrame({"id": ["x"], "text": [AWKWARD], "moral": ["kept"]}),
        fields={"moral": "moral"},
        split="test",
        source="<b>|",
    )
    run("export", "release")
    stories = load("release", "stories")
    assert [(row["id"], row["text"], row["moral"]) for split in stories.values() for row in split] == [
        ("007", "None", None),
        ("1e5", "NA", None),
        ("x", AWKWARD, "kept"),
    ]
    assert "example.org" not in str([split.to_list() for split in stories.values()])
    assert "| \\<b\\>\\| |" in Path("release/README.md").read_text()


def test_a_study_of_single_texts_releases_every_type_of_label(tmp_path):
    write(
        "mine.yaml",
        """{name: mine, title: Mine, item: text, questions: [
          {name: kind, type: choice, prompt: "?", options: [yes, no]},
          {name: tags, type: multi_choice, prompt: "?", options: [a, b]},
          {name: heat, type: number, prompt: "?", min: 0, max: 100}]}""",
    )
    workspace = empdata.init(tmp_path / "mine", protocol="mine.yaml")
    workspace.ingest(pd.DataFrame({"id": ["t"], "text": ["x"]}), fields={"note": "text"}, split="test")
    rate(
        workspace,
        [
            ("text:t", r, *answer)
            for r, heat in (("x", 10), ("y", 15))
            for answer in (("kind", "no"), ("tags", '["a", "b"]'), ("heat", heat))
        ],
    )
    workspace.aggregate()
    workspace.export("release")
    released = load("release", "stories")["test"]
    assert released.features["kind"].names == ["yes", "no"]
    assert [released[0][name] for name in ("kind", "tags", "heat")] == [1, ["a", "b"], 12.5]
