"""What the bi-encoder is given. Nothing here needs torch."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from kit import load, rate, refused, run, write
from planted_pairs import planted_release

from empdata.pipelines.evaluation import of_models
from empdata.pipelines.training.cross_validation import planned
from empdata.pipelines.training.examples import examples
from empdata.pipelines.training.folds import divided, folds, stories_of
from empdata.pipelines.training.pairs import MODEL_LABELLED, for_training
from empdata.reports.inference import prediction
from empdata.schemas.training import Training

GRAPHS = st.sets(st.tuples(st.integers(0, 25), st.integers(0, 25)).filter(lambda pair: pair[0] < pair[1]), min_size=1)


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    return planted_release(tmp_path_factory.mktemp("planted"))


def rows_of(pairs):
    return [{"id": f"{a}-{b}", "id_a": str(a), "id_b": str(b)} for a, b in sorted(pairs)]


def stories(rows):
    return {story for row in rows for story in stories_of(row)}


def prepared_for(release, **settings):
    return for_training(release, examples(release, "bi-encoder"), Training(config="pairs", **settings))


@given(GRAPHS, st.integers(2, 5), st.integers(0, 3))
def test_no_story_is_in_two_folds_in_any_row_order(pairs, count, seed):
    parts = folds(rows := rows_of(pairs), count, seed)
    assert sum(len(stories(part)) for part in parts) == len(stories(row for part in parts for row in part))
    assert [part[::-1] for part in folds(rows[::-1], count, seed)] == parts
    # Only pairs that straddle folds are dropped.
    assert all([row for row in rows if stories([row]) <= stories(part)] == part for part in parts)


@pytest.mark.parametrize("seed", range(3))
def test_a_ring_of_pairs_loses_one_at_each_cut_and_no_fold_learns_from_its_own_stories(seed):
    rows = rows_of((at, (at + 1) % 60) for at in range(60))
    plan = planned(rows, [], rows_of((at, (at + 7) % 60) for at in range(60)), 3, seed)
    assert sum(len(part) for part, _ in plan) >= 60 - 4
    for part, division in plan:
        assert division.model_labelled
        assert not stories(part) & stories(division.rows + division.held_out + division.model_labelled)


def test_the_first_stage_has_no_test_pair_and_none_that_chooses_the_checkpoint(release):
    found = prepared_for(release, train_split="dev", model_label_epochs=1)
    assert set(found.by_split) == {"dev", MODEL_LABELLED}
    by_people, by_model = ({row["id"]: row["targets"][0] for row in found.of(key)} for key in ("dev", MODEL_LABELLED))
    assert by_model == {key: 1 - target for key, target in by_people.items()}
    division = divided(found.of("dev"), [], found.of(MODEL_LABELLED), 0)
    assert [row["id"] for row in division.model_labelled] == [row["id"] for row in division.rows]
    assert len(division.held_out) == 10


def test_each_question_is_a_target_from_0_to_1(release):
    rows = prepared_for(release, train_split="dev", also=["emotion", "moral"]).of("dev")
    assert {tuple(row["targets"]) for row in rows} == {(0, 1, 0.5), (1, 0, 0.5)}


def test_a_pair_weighs_less_the_more_its_raters_differ(prepared):
    pairs = prepared.sample_pairs(8).query("split == 'train'")["item_id"]
    given = [(1, 1), (4, 4), (1, 4), (2,)]
    rate(
        prepared,
        [
            (item, f"r{at}", "empathy", value)
            for item, own in zip(pairs, given, strict=False)
            for at, value in enumerate(own)
        ],
    )
    run("aggregate")
    run("export", "release", "--private")
    rows = prepared_for(Path("release"), weighted=True).of("train")
    # Squared standard errors: 0, 0 and 2.25. A single rating gets the mean variance of one, (0 + 0 + 4.5) / 3.
    weights = 1 / (np.var([1, 4, 2.5, 2]) + np.array([0, 0, 2.25, 1.5]))
    expected = dict(zip((1, 4, 2.5, 2), weights / weights.mean(), strict=True))
    assert {row["label"]: row["weights"][0] for row in rows} == pytest.approx(expected)
    assert "Run `empdata annotate`" in refused("train", "release", "--model-label-epochs", 1)
    assert "the pairs have labels of empathy" in refused("train", "release", "--also", "moral")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--weighted"], "they are imported means, a model's labels, or rest on one rating each. Leave --weighted out"),
        (["--also", "mood"], '--also is "mood"'),
        (["--read", "titles"], "'stories', 'summaries' or 'both'"),
        (["--loss", "ranking", "--batch-size", 1], "Give a --batch-size of at least 2"),
        (["--folds", 20], "Give fewer folds"),
        (["--recipe", "reasoner", "--layers", 1], "--layers is only for the bi-encoder"),
    ],
)
def test_settings_that_cannot_work_are_refused_before_anything_is_written(release, flags, message):
    assert message in refused("train", release, "--train-split", "dev", *flags)
    assert not Path("model").exists()


def test_pairs_without_summaries_are_counted_and_a_release_with_none_is_refused(tmp_path_factory):
    some = planted_release(tmp_path_factory.mktemp("some"), without_summary=8)
    found = prepared_for(some, train_split="dev", read="both")
    assert (len(found.of("dev")), found.notes) == (36, ["12 dev pairs left out: a story has no summary."])
    none = planted_release(tmp_path_factory.mktemp("none"), without_summary=32)
    assert "run `empdata summarize`" in refused("evaluate", none, "--model", "all-MiniLM-L6-v2", "--read", "summaries")


def test_evaluate_reads_stories_summaries_or_the_mean_of_both(release, monkeypatch):
    from empdata.pipelines.embedding import encoder, encoder_files

    def vector(text):
        return np.array([np.cos(len(text)), np.sin(len(text))])

    monkeypatch.setattr(prediction, "RESAMPLES", 20)
    monkeypatch.setattr(encoder_files, "find_encoder", lambda *_: None)
    monkeypatch.setattr(encoder.Encoder, "__init__", lambda *_: None)
    monkeypatch.setattr(encoder.Encoder, "encode", lambda _, texts, _advance: list(map(vector, texts)))
    released, said = load(release, "stories")["test"].to_pandas().set_index("id"), {}
    for read in ("stories", "summaries", "both"):
        found = run("evaluate", release, "--model", "any", "--read", read, "--out", "rows.csv")
        said[read] = (rows := pd.read_csv("rows.csv"))["predicted"].to_numpy()
        assert (found["read"], found["n"]) == (read, 48)
        assert "resampling the 32 stories" in " ".join(found["notes"])
    for read, column in (("stories", "text"), ("summaries", "summary")):
        a, b = (released.loc[rows[side], column].str.len().to_numpy() for side in ("id_a", "id_b"))
        assert said[read] == pytest.approx(np.cos(a - b))
    assert said["both"] == pytest.approx((said["stories"] + said["summaries"]) / 2)


def test_a_model_from_before_these_settings_is_still_found_and_reads_stories(release):
    settings = {"recipe": "bi-encoder", "model": "sentence-transformers/all-MiniLM-L6-v2", "config": "pairs"}
    settings |= {"question": "empathy", "train_split": "dev", "epochs": 3, "steps": None, "batch_size": 8}
    settings |= {"learning_rate": 2e-5, "max_tokens": 256, "seed": 0}
    record = {"settings": settings, "release": run("verify", release)["content_hash"], "result": {"steps": 15}}
    Path("model").mkdir()
    write("model/training.json", json.dumps(record))
    assert run("train", release, "--train-split", "dev")["steps"] == 15
    assert of_models._settings("model").read == "stories"
    assert "another read" in refused("train", release, "--train-split", "dev", "--read", "both")
