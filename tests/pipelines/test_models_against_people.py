"""Expected values are the published ones in ../shared/data/README.md."""

import pandas as pd
import pytest
from kit import cli, dump, load, long_file, refused, run, shared

from empdata.schemas.protocol import load_protocol
from empdata.schemas.questions.base import AnswerError


@pytest.mark.parametrize(
    ("name", "epsilon", "published"),
    [
        ("10k_prompts", 0.15, [0.69, 0.76, 0.15, 0.67]),
        ("cebab_stars", 0.1, [0.9, 0.9, 0.6, 0.85]),
        ("mtbench", 0.2, [0, 0.77, 0, 0.69]),
    ],
)
def test_the_alternative_annotator_test_gives_the_published_results(name, epsilon, published):
    rows = run("agreement", shared(f"alt-test/{name}.csv"), "--with-models", "--epsilon", epsilon)
    assert [row["model"] for row in rows] == ["gpt-4o", "llama-31"]
    assert [round(row[key], 2) for row in rows for key in ("winning_rate", "advantage_probability")] == published
    assert ("Warning: always answering 4 passes too, ahead of the model" in rows[0]["model_verdict"]) == (
        name == "10k_prompts"
    )


def test_too_few_items_give_figures_and_no_verdict():
    shown = cli("agreement", long_file("1212", "1211", "1112"), "--model-rater", "r2")
    assert "No verdict" in shown.out
    (row,) = run("agreement", "ratings.csv", "--model-rater", "r2")
    assert row["confusion"] == [{"people": "1", "model": "1", "items": 2}, {"people": "2", "model": "1", "items": 1}]
    assert "--model-rater" in refused("agreement", "ratings.csv", "--with-models")


def test_a_subcategory_must_go_with_its_answer():
    protocol = load_protocol("empathy-applicability")
    answers = {
        "EA": "Applicable",
        "EA_subcategories": ["Seriousness of Symptoms"],
        "IA": "Applicable",
        "IA_subcategories": ["Expression of Feelings (Explicit or Implicit)"],
    }
    assert protocol.check(answers)["EA_subcategories"] == '["Seriousness of Symptoms"]'
    with pytest.raises(AnswerError, match="doesn't go with"):
        protocol.check(answers | {"EA": "Not Applicable"})


def test_eaf_in_a_workspace_gives_the_reference_figures_and_two_separate_sets(study):
    folder = shared("eaf")
    imported = run("import", "eaf", folder)
    assert imported["texts"] == 1296 + 8000
    assert "nearest published name" in imported["notes"][0]
    before = dump(study)
    run("import", "eaf", folder)
    assert dump(study) == before

    rows = {row["question"]: row for row in run("agreement", "--with-models")}
    keys = ("alpha", "human_kappa", "consensus_items", "model_kappa", "model_accuracy")
    assert [rows["EA"][key] for key in keys] == pytest.approx([0.513722, 0.520933, 981, 0.565048, 0.785933], abs=1e-6)
    assert [rows["IA"][key] for key in keys] == pytest.approx([0.385196, 0.404402, 898, 0.645320, 0.824053], abs=1e-6)
    assert "people's consensus (rows)" in cli("agreement", "--with-models", "--split", "test").out
    inferred = "SELECT count(*) AS n FROM judgments WHERE rater_id LIKE 'gpt%' AND value LIKE '%Underlying Negative%'"
    assert (
        run("sql", inferred)[0]["n"]
        == pd.read_csv(folder / "GPT_annotations_benchmark.csv")["EA_subcategories"]
        .str.contains("State Inferred")
        .sum()
    )

    labelled = run("aggregate", "--method", "consensus")["per_question"]
    assert (labelled["EA"], labelled["IA"]) == (981, 898)
    run("export", "release")
    human, by_model = load("release", "human"), load("release", "model_labelled")
    names = human["test"].features["EA"].names
    published = pd.read_csv(folder / "EA_test.csv")
    assert {row["text"]: names[row["EA"]] for row in human["test"] if row["EA"] is not None} == dict(
        zip(published["pat_query"].str.replace("5550100000", "[PHONE]"), published["EA"], strict=True)
    )
    assert (list(by_model), len(by_model["train"]) >= 8000) == (["train"], True)
    assert not set(by_model["train"]["text"]) & {*human["test"]["text"], *human["dev"]["text"]}
