"""`compare` and `rank` agree on the same votes. Votes that are not from ../shared are simulated."""

import numpy as np
import pandas as pd
import pytest
from kit import shared
from scipy import special

import empdata

STRENGTHS = {"a": 0.0, "b": 1.0, "c": 2.0, "x": 0.0, "y": 0.0}


def simulate_votes(vote_counts):
    """`vote_counts` maps two systems, as in "ab", to the number of their comparisons."""
    rng, pairs = np.random.default_rng(0), [tuple(pair) for pair, count in vote_counts.items() for _ in range(count)]
    rows = pd.DataFrame(pairs, columns=["model_a", "model_b"])
    is_first = rng.random(len(rows)) < special.expit(rows["model_a"].map(STRENGTHS) - rows["model_b"].map(STRENGTHS))
    return rows.assign(winner=rows["model_a"].where(is_first, rows["model_b"]), judge=rows.index % 10)


def compare_votes(rows, **flags):
    return empdata.compare(rows, best="winner", **flags).set_index("group")


@pytest.mark.parametrize("direct_count", [0, 2])
def test_systems_that_rarely_met_differ_through_a_third(direct_count):
    result = compare_votes(simulate_votes({"ab": 400, "bc": 400, "ac": direct_count}), baseline="a")
    # By the true strengths, c wins expit(1) and expit(2) against the others, and a the remainder.
    expected = special.expit([1, 2]).sum() - 1
    assert result["difference_ci"]["c"][0] < expected < result["difference_ci"]["c"][1]
    assert result["p_holm"]["c"] < 0.001


def test_unlinked_systems_have_no_difference():
    result = compare_votes(simulate_votes({"ab": 40, "xy": 40}), baseline="a")
    assert result["difference"].isna().to_dict() == {"a": True, "b": False, "x": True, "y": True}
    assert "no chain of comparisons" in result["note"]["x"]


def test_balanced_design_gives_the_observed_shares():
    result = compare_votes(simulate_votes({"ab": 30, "bc": 30, "ac": 30}))
    assert result["adjusted_mean"].tolist() == pytest.approx(result["mean"].tolist(), abs=1e-5)
    assert result["mean_ci"].tolist() == result["adjusted_mean_ci"].tolist()


def test_llmfao_gives_the_order_and_separations_of_rank():
    votes = shared("llmfao/crowd.csv")
    ranking = empdata.rank(votes, best="winner", method="bradley-terry")
    first = ranking.iloc[0]
    result = compare_votes(votes, baseline=first["candidate"]).loc[ranking["candidate"]]
    assert result["adjusted_mean"].is_monotonic_decreasing
    assert result["difference"][1:].tolist() == pytest.approx(
        (result["adjusted_mean"] - result["adjusted_mean"].iloc[0])[1:].tolist()
    )
    is_separated = np.array([high < first["score_ci"][0] for _, high in ranking["score_ci"]])
    assert is_separated.any()
    assert (result["p"][is_separated] < 0.05).all()
    assert not result["verdict"][is_separated].str.contains("No difference").any()
