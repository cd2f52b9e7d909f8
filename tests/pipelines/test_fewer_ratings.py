"""What lets a study do with fewer ratings, on simulated raters whose truth is known."""

import numpy as np
import pandas as pd
import pytest
from door_kit import Rater, invite, serving
from kit import configure, run
from scipy.stats import norm

import empdata


def labels_of(frame, method="auto"):
    found = empdata.aggregate(frame, method=method, level="interval")
    return found.set_index(found["item"].astype(int)).sort_index()


def crossed(*answers):
    rows = [(item, rater, value) for rater, own in enumerate(answers) for item, value in enumerate(own)]
    return pd.DataFrame(rows, columns=["item", "rater", "value"])


def piled(seed=0, items=600, raters=12, each=3):
    """From 0 to 100 with half of the answers at 0. The truth is the mean of a normal variable cut off at both ends."""
    rng = np.random.default_rng(seed)
    hidden, item = rng.normal(0, 25, items), np.repeat(np.arange(items), each)
    rater = np.concatenate([rng.choice(raters, each, replace=False) for _ in range(items)])
    bias = np.linspace(-30, 30, raters)
    value = np.clip(np.rint(hidden[item] + bias[rater] + rng.normal(0, 12, len(item))), 0, 100)

    def beyond(end):
        gap = (hidden[:, None] + bias - end) / 12
        return 12 * (gap * norm.cdf(gap) + norm.pdf(gap)).mean(axis=1)

    return pd.DataFrame({"item": item, "rater": rater, "value": value}), beyond(0) - beyond(100)


def test_labels_from_answers_piled_at_an_end_are_unbiased_and_know_their_error():
    frame, truth = piled()
    model, plain = labels_of(frame), labels_of(frame, "mean")
    assert np.mean((model["label"] - truth) ** 2) < 0.5 * np.mean((plain["label"] - truth) ** 2)
    assert model["label"].mean() == pytest.approx(truth.mean(), abs=1)
    assert 0.9 < np.mean(np.abs(model["label"] - truth) < 1.96 * model["uncertainty"]) < 0.995


def test_a_zero_from_a_rater_who_nearly_always_says_zero_leaves_more_doubt():
    frame, _ = piled()
    lone = pd.DataFrame({"item": [600, 601], "rater": [0, 11], "value": 0})
    found = labels_of(pd.concat([frame, lone]))
    assert found["uncertainty"][600] > 2 * found["uncertainty"][601]
    assert found["label"][600] > found["label"][601]


def test_turning_the_scale_over_turns_the_labels_over():
    frame, _ = piled(items=100)
    turned = labels_of(frame.assign(value=100 - frame["value"]))
    assert (100 - turned["label"]).tolist() == pytest.approx(labels_of(frame)["label"].tolist())


@pytest.mark.parametrize("answers", [[1, 2, 3, 4, 5] * 4, [0, 0, 0, 1, 2, 40, 99, 100, 100], [0, 1] * 5])
def test_raters_who_agree_exactly_get_their_answers_back(answers):
    found = labels_of(crossed(answers, answers, answers))["label"]
    assert found.tolist() == pytest.approx(answers, abs=0.05 if max(answers) < 100 else 0.3)


def test_top_up_passes_over_items_that_all_put_at_an_end():
    frame, _ = piled()
    at_zero = frame.groupby("item")["value"].max().eq(0) & frame.groupby("item")["rater"].max().ge(9)
    asked = empdata.top_up(frame, budget=200, level="interval")["item"].astype(int)
    assert at_zero.sum() > 30
    assert not at_zero[asked].any()


@pytest.mark.parametrize("level", ["nominal", "interval"])
def test_top_up_names_the_raters_who_guess_once_they_have_ten_ratings(level):
    rng = np.random.default_rng(0)
    truth = rng.integers(1, 6, 200)
    careful = [np.where(rng.random(200) < 0.85, truth, rng.integers(1, 6, 200)) for _ in range(4)]
    wrong = truth[:9] % 5 + 1
    found = empdata.top_up(crossed(*careful, rng.integers(1, 6, 200), [3] * 200, wrong), budget=5, level=level).attrs
    assert found["weak_raters"] == ["4", "5"]
    assert "raters revoke" in found["notes"][-1]
    alike = empdata.top_up(crossed(*careful), budget=5, level=level).attrs
    assert alike["weak_raters"] == []
    assert "raters revoke" not in alike["notes"][-1]


def test_a_first_pass_of_one_can_be_topped_up_without_a_revoked_rater(prepared):
    configure(prepared, ratings__per_item=1)
    run("sample-pairs", "--pairs", 6)
    run("push", "web")
    with serving(prepared):
        first, second = invite(prepared, "ann", "bob")
        assert len(Rater(first).start().finish()) == 6
        run("pull", "web")
        assert run("top-up", "--budget", 2, "--max-ratings", 2)["ratings"] == 2
        run("raters", "revoke", "ann")
        run("push", "web")
        assert len(Rater(second).start().finish()) == 2
    run("pull", "web")
    assert prepared.aggregate(method="auto").groupby("item")["ratings"].max().sum() == 6 + 2
