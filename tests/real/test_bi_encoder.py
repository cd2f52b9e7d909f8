from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from kit import refused, run
from planted_pairs import planted_release

from empdata.reports.inference import prediction
from empdata.schemas.errors import EmpdataError

SMALL = "sentence-transformers/all-MiniLM-L6-v2"
QUICK = ["--model", SMALL, "--train-split", "dev", "--read", "summaries", "--layers", 1, "--learning-rate", 2e-3]


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    return planted_release(tmp_path_factory.mktemp("planted"))


@pytest.fixture(autouse=True)
def _few_resamples(monkeypatch):
    monkeypatch.setattr(prediction, "RESAMPLES", 50)


def test_the_losses_are_the_weighted_means_over_the_labels_that_there_are():
    import torch

    from empdata.pipelines.training.losses import ranking, squared_error

    cosines, weights = torch.tensor([0.2, 0.6, 0.5]), torch.tensor([[1.0, 1], [2, 1], [3, 1]])
    targets = torch.tensor([[0, 1], [1, torch.nan], [1, 0]])
    assert float(squared_error(cosines, targets, weights)) == pytest.approx(
        (0.04 + 0.64 + 2 * 0.16 + 3 * 0.25 + 0.25) / 5
    )
    # The second and third pairs tie on the first question, and the second has no label for the other.
    expected = np.log1p(np.exp(-5 * np.array([0.4, 0.3, -0.3]))) @ [2, 3, 1] / 3
    assert float(ranking(cosines, targets, weights)) == pytest.approx(expected)
    assert float(ranking(cosines, torch.ones(3, 1), torch.ones(3, 1))) == 0


@pytest.mark.parametrize("architecture", ["mpnet", "bert"])
def test_top_layers_get_the_gradients_of_the_whole_encoder_and_the_rest_runs_once(architecture):
    import torch
    from transformers import AutoConfig, AutoModel

    from empdata.pipelines.training.top_layers import TopLayers

    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2, "num_hidden_layers": 3}
    encoder = AutoModel.from_config(AutoConfig.for_model(architecture, vocab_size=20, **sizes)).eval()
    ids = torch.tensor([[5, 6, 7, 8], [9, 4, 1, 1]])
    batch, runs = {"input_ids": ids, "attention_mask": (ids != 1).long()}, []

    def gradient(states):
        return torch.autograd.grad(states[ids != 1][:, 0].sum(), encoder.encoder.layer[1].output.dense.weight)[0]

    expected, top = gradient(encoder(**batch).last_hidden_state), TopLayers(encoder, 2, batch)
    encoder.encoder.layer[0].register_forward_hook(lambda *_: runs.append(1))
    for _ in range(2):
        torch.testing.assert_close(gradient(top.states(**batch)), expected)
    assert len(runs) == 2
    assert {name.split(".")[2] for name, one in encoder.named_parameters() if one.requires_grad} == {"1", "2"}


def test_a_model_learns_from_summaries_and_is_scored_on_them(release):
    run("train", release, *QUICK, "--loss", "ranking", "--also", "event", "--epochs", 4)
    found = run("evaluate", release, "--model", "model", "--against", "all-MiniLM-L6-v2")
    assert found["read"] == "summaries"
    assert found["pearson"] > 0.8 > found["comparison"][0]["against"]


def test_the_first_stage_learns_the_models_ratings_and_the_second_peoples(release, monkeypatch):
    from empdata.pipelines.training.bi_encoder import BiEncoder

    # The planted model's ratings are the reverse of the labels.
    monkeypatch.setattr(BiEncoder, "save", lambda *_: None)
    plain = run("train", release, *QUICK, "--steps", 4)
    staged = run("train", release, *QUICK, "--steps", 4, "--model-label-epochs", 3, "--out", "staged")
    assert (staged["model_labelled"], staged["steps"], staged["loss_before"]) == (38, 4, plain["loss_before"])
    assert staged["losses"][0] > 1.5 * plain["losses"][0]


def test_cross_validation_starts_each_fold_afresh_and_resumes_at_the_fold_where_it_stopped(release, monkeypatch):
    from empdata.pipelines.training import loop

    asked, learn, begun = ["train", release, *QUICK, "--folds", 2, "--epochs", 5], loop.learn, []

    def stop_once(recipe, division, folder, title):
        begun.append(title)
        if len(begun) == 2:
            raise EmpdataError("Stopped.")
        return learn(recipe, division, folder, title)

    whole = run(*asked, "--out", "whole")
    assert (whole["n"], whole["straddling"], whole["model"]) == (48, 0, None)
    assert whole["pearson"] > 0.7 > whole["comparison"][0]["against"]
    rows = pd.read_csv("whole/folds.csv")
    assert whole["pearson"] == pytest.approx(rows["gold"].corr(rows["predicted"]))
    monkeypatch.setattr(loop, "learn", stop_once)
    refused(*asked, code=1)
    run(*asked)
    assert begun == ["Fold 1 of 2", "Fold 2 of 2", "Fold 2 of 2"]
    # The resumed second fold had a new network, where the other run's had been trained on the first.
    pd.testing.assert_frame_equal(pd.read_csv("model/folds.csv"), rows, atol=1e-4)
    assert "holds a cross-validation, and no model" in refused("evaluate", release, "--model", "model")


def test_too_many_layers_are_refused_and_leave_the_folder_free(release):
    assert "--layers is 6, and the model has 6" in refused("train", release, *QUICK, "--layers", 6)
    assert not Path("model").exists()
