"""Groups of a raters' attribute with under five raters are hidden. The ratings are simulated."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from kit import cli, refused, run


def write_ratings(**group_sizes):
    """Each rater rates eight items of two systems. `joined.csv` has the gender as a column of the ratings."""
    genders = [gender for gender, size in group_sizes.items() for _ in range(size)]
    raters = pd.DataFrame({"rater": [f"p{index:02}" for index in range(len(genders))], "gender": genders})
    items = pd.DataFrame({"item": [f"i{index}" for index in range(8)], "system": ["a", "b"] * 4})
    joined = raters.merge(items, how="cross")
    joined["value"] = np.random.default_rng(0).integers(1, 6, len(joined))
    raters.to_csv("raters.csv", index=False)
    joined.drop(columns="gender").to_csv("ratings.csv", index=False)
    joined.to_csv("joined.csv", index=False)
    return joined


def get_rater_counts(*arguments):
    return {row["group"]: row["raters"] for row in run("compare", *arguments)}


@pytest.mark.parametrize("source", [("ratings.csv", "--raters", "raters.csv"), ("joined.csv",), ()])
def test_no_output_names_a_small_group(study, source):
    write_ratings(Woman=7, Man=7, Agender=1)
    if not source:
        run("import", "ratings", "ratings.csv")
        run("raters", "import", "raters.csv")
    for command in (["compare"], ["compare", "--format", "latex"], ["agreement"], ["plan", "--detect", "1"]):
        result = cli(*command, *source, "--by", "gender")
        assert "1 group with fewer than 5 raters hidden" in " ".join((result.out + result.err).split())
        assert "Agender" not in result.out + result.err
        assert "hidden group" not in result.out + result.err
    run("report", *source, "--by", "gender")
    page = Path("report.html").read_text()
    assert [text in page for text in ("Woman", "fewer than 5 raters", "Agender")] == [True, True, False]


@pytest.mark.parametrize(
    ("sizes", "expected"),
    [
        ({"w": 5, "m": 5}, {"w": 5, "m": 5}),
        ({"w": 6, "m": 5, "x": 4, "y": 1}, {"w": 6, "m": 5}),
        ({"w": 7, "m": 6, "x": 5, "y": 1}, {"w": 7, "m": 6}),
        ({"w": 7, "m": 7, "x": 1}, {"w": 5, "m": 5}),
        ({"w": 6, "m": 5, "x": 1}, {"w": 6}),
        ({"w": 3, "m": 1}, {"all": 4}),
    ],
)
def test_subtraction_leaves_no_rater_or_at_least_five(sizes, expected):
    write_ratings(**sizes)
    assert get_rater_counts("joined.csv", "--by", "gender") == expected


def test_shown_means_are_unchanged():
    means = write_ratings(w=7, m=6, x=5, y=1).groupby("gender")["value"].mean()
    rows = run("compare", "joined.csv", "--by", "gender")
    assert {row["group"]: row["mean"] for row in rows} == pytest.approx(means[["w", "m"]].to_dict())


def test_each_item_group_is_guarded_separately():
    write_ratings(w=7, m=7, x=1)
    counts = get_rater_counts("ratings.csv", "--raters", "raters.csv", "--by", "gender", "--by", "system")
    assert counts == dict.fromkeys(("w/a", "w/b", "m/a", "m/b"), 5)


def test_excluded_raters_do_not_count():
    write_ratings(w=5, m=5, x=5)
    rows = run("agreement", "joined.csv", "--by", "gender", "--exclude", "p00", "--no-ci")
    assert [row["group"] for row in rows] == ["all", "m", "x"]


def test_a_hidden_baseline_is_refused():
    write_ratings(w=7, m=7, x=1)
    assert "fewer than 5 raters" in refused("compare", "joined.csv", "--by", "gender", "--baseline", "x")


def test_item_groups_and_rater_ids_are_not_hidden():
    write_ratings(w=1, m=1)
    assert get_rater_counts("joined.csv", "--by", "system") == {"a": 2, "b": 2}
    assert get_rater_counts("joined.csv", "--by", "rater") == {"p00": 1, "p01": 1}


def test_estimate_does_not_count_a_model_as_a_rater():
    ratings = write_ratings(Woman=5, Man=5, Agender=5)
    ratings.replace({"p14": "judge"}).to_csv("joined.csv", index=False)
    groups = {row["group"] for row in run("estimate", "joined.csv", "--by", "gender", "--model-rater", "judge")}
    assert groups == {"Man"}
