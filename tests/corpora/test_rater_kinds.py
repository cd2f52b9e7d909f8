"""A rating file's models are not pooled with its people. All ratings are invented."""

import krippendorff
import numpy as np
import pandas as pd
import pytest
from kit import cli, run

VALUES = {"ann": [1, 2, 3, 4, 5, 3], "bo": [1, 3, 3, 4, 4, 2], "judge": [5, 5, 1, 1, 1, 5]}
PEOPLE_MEANS = np.mean([VALUES["ann"], VALUES["bo"]], axis=0)


def write_ratings(kinds):
    rows = [
        {"item": f"i{index}", "rater": rater, "value": value, "kind": kind}
        for (rater, values), kind in zip(VALUES.items(), kinds, strict=True)
        for index, value in enumerate(values)
    ]
    pd.DataFrame(rows).to_csv("ratings.csv", index=False)


def compute_alpha(*raters):
    return krippendorff.alpha([VALUES[rater] for rater in raters], level_of_measurement="ordinal")


@pytest.mark.parametrize(
    "kinds",
    [("human", "human", "model"), ("", "", "LLM"), ("human", "", "simulated"), ("simulated", "simulated", "model")],
)
def test_figures_are_those_of_the_counted_kind(kinds):
    write_ratings(kinds)
    assert run("agreement", "ratings.csv")[0]["alpha"] == pytest.approx(compute_alpha("ann", "bo"))
    assert run("compare", "ratings.csv")[0]["mean"] == pytest.approx(PEOPLE_MEANS.mean())
    run("aggregate", "ratings.csv", "--method", "mean", "--out", "labels.csv")
    assert pd.read_csv("labels.csv")["label"].tolist() == pytest.approx(PEOPLE_MEANS)
    assert '6 ratings by "judge" left out' in cli("report", "ratings.csv", "--out", "report.html").err


def test_a_model_may_still_be_excluded_or_compared():
    write_ratings(("human", "human", "Model"))
    expected = pytest.approx(compute_alpha("ann", "bo"))
    assert run("agreement", "ratings.csv", "--exclude", "judge")[0]["alpha"] == expected
    assert [(row["model"], row["alpha"]) for row in run("agreement", "ratings.csv", "--with-models")] == [
        ("judge", expected)
    ]


def test_models_alone_all_count():
    write_ratings(("model",) * 3)
    assert run("agreement", "ratings.csv")[0]["alpha"] == pytest.approx(compute_alpha(*VALUES))


def test_a_kind_of_the_items_drops_nothing():
    write_ratings(("",) * 3)
    rows = pd.read_csv("ratings.csv")
    rows.assign(kind=np.where(rows["item"] < "i3", "human", "model")).to_csv("ratings.csv", index=False)
    assert run("agreement", "ratings.csv")[0]["alpha"] == pytest.approx(compute_alpha(*VALUES))


def test_a_kind_of_the_items_drops_no_vote():
    rows = [["x", "y", winner, "ann", kind] for winner, kind in [("x", "human"), ("y", "model"), ("y", "model")]]
    pd.DataFrame(rows, columns=["model_a", "model_b", "winner", "rater", "kind"]).to_csv("votes.csv", index=False)
    scores = {row["candidate"]: row["score"] for row in run("rank", "votes.csv")["scores"]}
    assert scores == pytest.approx({"x": -1 / 3, "y": 1 / 3})
