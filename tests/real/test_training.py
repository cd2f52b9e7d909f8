import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from door_kit import free_port
from kit import FIELDS, STORIES, configure, rate, refused, run, write
from vectors import lend_vectors
from warm_torch import kill_after, torchrun, warm

import empdata

SMALL = "sentence-transformers/all-MiniLM-L6-v2"
QUICK = ["--max-tokens", "16", "--batch-size", "4"]
RECIPES = {
    "bi-encoder": ["--model", SMALL, "--learning-rate", "1e-4"],
    "classifier": ["--model", SMALL, "--learning-rate", "2e-4"],
    "reasoner": ["--model", "google-t5/t5-small", "--learning-rate", "1e-3", "--question", "emotion"],
}


@pytest.fixture(scope="module")
def releases(tmp_path_factory, _prepared):
    """The demo, and its stories with a simulated class that their first words decide."""
    root = tmp_path_factory.mktemp("releases")
    # With its name and its vectors in place, the demo has nothing to embed.
    demo = empdata.init(root / "demo")
    configure(demo, name="empdata-demo", sampling__pairs=100, ratings__kinds=["simulated"])
    configure(demo, release__license="apache-2.0", filter__toxicity=None)
    lend_vectors(_prepared, demo.path)
    empdata.demo(demo.path)
    protocol = (
        "{name: p, title: P, item: text, questions: [{name: mood, type: choice, prompt: M, options: [up, down]}]}"
    )
    write(root / "p.yaml", protocol)
    # The reasoner is the slowest at each row that it checks or writes.
    return {"bi-encoder": root / "demo/release", "classifier": moods(root, 80), "reasoner": moods(root, 30)}


def moods(root, count):
    workspace = empdata.init(root / f"moods-{count}", protocol=root / "p.yaml")
    configure(workspace, ratings__kinds=["simulated"])
    stories = pd.read_json(STORIES, lines=True).head(count).assign(mood=["up", "down"] * (count // 2))
    stories["story"] = stories["mood"].map({"up": "What a happy day! ", "down": "It was awful. "}) + stories["story"]
    workspace.ingest(stories, fields=FIELDS, model_written=["text", *FIELDS])
    workspace.split(ratios=[60, 20, 20])
    rate(workspace, [(f"text:{row.id}", "simulated", "mood", row.mood) for row in stories.itertuples()], "simulated")
    workspace.aggregate()
    workspace.export(workspace.path / "release")
    return workspace.path / "release"


@pytest.fixture(scope="module")
def forks():
    with warm() as process:
        yield lambda work, *arguments: process.submit(work, Path.cwd(), *arguments).result()


def command(releases, recipe, steps):
    return ["train", str(releases[recipe]), "--recipe", recipe, *RECIPES[recipe], *QUICK, "--steps", str(steps)]


def falls(result):
    third = len(result["losses"]) // 3
    return np.mean(result["losses"][-third:]) < np.mean(result["losses"][:third])


def test_the_bi_encoder_learns_and_serves_sentence_transformers_retrieve_and_sample_pairs(releases, study):
    from sentence_transformers import SentenceTransformer

    study.ingest(pd.DataFrame({"text": pd.read_json(STORIES, lines=True)["story"].str[:100]}), split="train")
    assert falls(run(*command(releases, "bi-encoder", 57)))
    rows = run("retrieve", "I lost my dog.", "--model", "model", "--top", 80)
    # Ours reads a long text in chunks where theirs cuts it off, so a short one is compared.
    study.ingest(pd.DataFrame({"id": ["short"], "text": ["My cat ran away."]}), split="train")
    (ours,) = [
        row for row in run("retrieve", "I lost my dog.", "--model", "model", "--top", 81) if row["id"] == "short"
    ]
    a, b = SentenceTransformer("model", device="cpu").encode(["I lost my dog.", "My cat ran away."])
    assert ours["similarity"] == pytest.approx(float(a @ b), abs=1e-5)
    assert rows != run("retrieve", "I lost my dog.", "--top", 80)
    configure(study, embedding__model="model")
    assert run("sample-pairs", "--pairs", 20)["pairs"] == 20
    found = run("evaluate", releases["bi-encoder"], "--model", "model", "--against", "all-MiniLM-L6-v2")
    assert (found["n"], found["comparison"][0]["metric"]) == (20, "pearson")
    assert "the best on dev" in " ".join(found["notes"])


def test_the_classifier_learns_a_planted_class_and_is_shown_beside_its_baselines(releases):
    from sklearn.metrics import f1_score

    assert falls(run(*command(releases, "classifier", 36)))
    found = run("evaluate", releases["classifier"], "--model", "model", "--out", "rows.csv")
    rows = pd.read_csv("rows.csv")
    assert found["macro_f1"] == pytest.approx(f1_score(rows["gold"], rows["predicted"], average="macro"))
    assert found["macro_f1"] > 0.9
    baselines = {row["baseline"]: row["accuracy"] for row in found["baselines"]}
    assert list(baselines) == ["random", "always up", "always down", "tf-idf and logistic regression"]
    assert baselines["always up"] == (rows["gold"] == "up").mean()
    assert "another steps" in refused(*command(releases, "classifier", 37))


def test_the_reasoner_learns_and_its_texts_are_scored_as_the_usual_libraries_do(releases):
    import sacrebleu
    from rouge_score.rouge_scorer import RougeScorer

    result = run(*command(releases, "reasoner", 12))
    assert falls(result)
    assert result["loss_after"] < result["loss_before"]
    found = run("evaluate", releases["reasoner"], "--model", "model", "--bertscore-model", SMALL, "--out", "rows.csv")
    rows = pd.read_csv("rows.csv", keep_default_na=False)
    gold, written = rows["gold"].tolist(), rows["predicted"].tolist()
    assert found["bleu"] == pytest.approx(sacrebleu.corpus_bleu(written, [gold]).score / 100)
    rouge = RougeScorer(["rougeL"], use_stemmer=True)
    assert found["rougeL"] == pytest.approx(
        np.mean([rouge.score(*pair)["rougeL"].fmeasure for pair in zip(gold, written, strict=True)])
    )
    same = empdata.evaluate(
        rows.assign(copy=gold), gold="gold", predicted="copy", kind="text", bertscore_model=SMALL
    ).attrs
    assert [same[key] for key in ("bleu", "rouge1", "meteor", "bertscore")] == pytest.approx([1] * 4, abs=0.01)
    assert 0 < found["bertscore"] < 0.99


@pytest.mark.parametrize("recipe", RECIPES)
def test_each_recipe_runs_under_torchrun_with_two_processes(releases, forks, recipe, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    options = ["--nproc-per-node", "2", "--master-addr", "127.0.0.1", "--master-port", str(free_port())]
    asked = [*command(releases, recipe, 4), "--json", *(["--layers", "1"] if recipe == "bi-encoder" else [])]
    # One is started as the docs say. For the others torchrun forks, which saves three imports of torch.
    if recipe == "classifier":
        launch = [sys.executable, "-m", "torch.distributed.run", *options, "-m", "empdata"]
        result = json.loads(subprocess.check_output([*launch, *asked]))
    else:
        result = json.loads(forks(torchrun, options, asked))
    assert (result["processes"], result["steps"]) == (2, 4)
    assert Path("model/model.safetensors").is_file()


def test_a_killed_run_resumes_from_its_checkpoint_and_ends_as_an_undisturbed_one(releases, forks):
    asked = command(releases, "classifier", 24)
    forks(kill_after, asked, "model/checkpoints/checkpoint-12/trainer_state.json")
    assert "did not finish" in refused("evaluate", releases["classifier"], "--model", "model")
    resumed, whole = run(*asked), run(*asked, "--out", "whole")
    assert (resumed["resumed_at"], whole["resumed_at"]) == (12, None)
    assert resumed["losses"] == pytest.approx(whole["losses"], abs=1e-3)


def test_mlcroissant_validates_the_metadata_and_reads_the_rows_through_it(releases):
    import mlcroissant

    for folder, config, rows in ((releases["bi-encoder"], "pairs", 100), (releases["classifier"], "stories", 80)):
        dataset = mlcroissant.Dataset(folder / "croissant.json")
        assert not dataset.metadata.issues.errors
        assert len(list(dataset.records(config))) == rows
