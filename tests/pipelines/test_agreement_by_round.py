"""Agreement in each round, and its change. All ratings are simulated."""

import krippendorff
import numpy as np
import pandas as pd
import pytest
from item_kit import WARMTH, answer, protocol, replies
from kit import cli, configure, edit, refused, run

import empdata
from empdata.reports.agreement.alpha import alpha
from empdata.reports.agreement.change import change
from empdata.schemas.ratings import Ratings
from empdata.schemas.scale import Scale

BEFORE, AFTER = [[1, 2, 3, 1], [2, 1, 3, 3]], [[1, 2, 3, 1, 2], [1, 2, 3, 2, 2]]


def expected(table):
    return krippendorff.alpha(table, level_of_measurement="ordinal")


def rows_of(table, ids):
    return [
        (item, rater, "warmth", value)
        for rater, own in zip("ab", table, strict=True)
        for item, value in zip(ids, own, strict=True)
    ]


@pytest.fixture
def reworded(study):
    configure(study, protocol=protocol("warm", WARMTH))
    study.import_items(replies())
    answer(study, "warm", rows_of(BEFORE, replies()["id"][:4]))
    assert "wording differs" not in cli("agreement").err
    assert "has no rounds" in cli("agreement", "--by", "round").err
    edit("protocols/warm.yaml", "prompt: Warm", "prompt: How warm")
    answer(study, "warm", rows_of(AFTER, replies()["id"][4:]))
    return study


def test_a_rewording_shows_in_a_note_and_as_a_change_even_without_named_rounds(reworded):
    plain = cli("agreement", "--json")
    assert [row["alpha"] for row in plain.json] == pytest.approx([expected(np.c_[BEFORE, AFTER])])
    assert f"Alpha is {expected(BEFORE):.2f} in wording 1, {expected(AFTER):.2f} in wording 2." in plain.err
    rows = run("agreement", "--by", "round")
    assert [row["group"] for row in rows] == ["all", "wording 1", "wording 2"]
    assert [row["change"] for row in rows] == [None, None, pytest.approx(expected(AFTER) - expected(BEFORE))]
    assert "one at a time" in refused("agreement", "--by", "round", "--by", "system")


def test_an_attribute_called_round_wins(reworded):
    reworded.import_items(replies().assign(round=list("xxxxxyyyy")))
    assert [row["group"] for row in run("agreement", "--by", "round")] == ["all", "x", "y"]


def test_a_files_column_of_rounds_gives_the_change_in_their_natural_order():
    parts = {"pilot-9": rows_of(BEFORE, "abcd"), "pilot-10": rows_of(AFTER, "efghi")}
    frame = pd.DataFrame(
        [(*row, name) for name in parts for row in parts[name]], columns=["item", "rater", "question", "value", "round"]
    )
    found = empdata.agreement(frame, by="round")
    assert found["group"].tolist() == ["all", "pilot-9", "pilot-10"]
    assert found["change"][2] == pytest.approx(expected(AFTER) - expected(BEFORE))


@pytest.mark.parametrize("is_repeated", [False, True], ids=["new items", "the same items again"])
def test_the_interval_of_the_change_holds_the_true_one(is_repeated):
    """Alpha is the items' share of the variance: 1 / (1 + 1) and then 1 / (1 + 0.25)."""
    rng, covered = np.random.default_rng(0), []
    item, rater = np.divmod(np.arange(90), 3)
    for _ in range(500):
        truth = rng.normal(size=60)
        own = item if is_repeated else item + 30
        earlier, later = (
            Ratings.from_codes(at, rater, truth[at] + rng.normal(0, noise, 90), Scale("interval", -9, 9))
            for at, noise in ((item, 1), (own, 0.5))
        )
        low, high = change(alpha(earlier), alpha(later), earlier, later).interval
        covered.append(low <= 0.8 - 0.5 <= high)
    assert 0.925 <= np.mean(covered) <= 0.975
