"""Expected values are Gwet's and Shrout and Fleiss's (1979) published ones, or arithmetic."""

from itertools import permutations

import krippendorff
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from kit import cli, long_file, refused, run, shared, write
from scipy import stats

import empdata
from empdata.reports.agreement import icc, kappa
from empdata.reports.agreement.alpha import alpha
from empdata.reports.agreement.jackknife import mean_share
from empdata.schemas.ratings import Ratings
from empdata.schemas.scale import Scale

TEXTBOOK = ("123321412...", "1233224125.3", ".3332342251.", "12332441251.")
SHROUT_FLEISS = [[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]]


def wide(rows, **options):
    frame = pd.DataFrame([dict(enumerate(row)) for row in rows]).add_prefix("r")
    return empdata.agreement(frame, rater=list(frame), all=True, **options).iloc[0]


def test_gwets_coefficients_and_their_standard_errors():
    (row,) = run("agreement", long_file(*TEXTBOOK), "--all")
    expected = {
        "gwet_ac1": 0.77544,
        "gwet_ac1_se": 0.14295,
        "gwet_ac2": 0.914,
        "gwet_ac2_se": 0.10396,
        "fleiss_kappa": 0.76117,
    }
    assert {key: row[key] for key in expected} == pytest.approx(expected, abs=1e-5)
    assert row["cohen_kappa"] is row["icc_2_1"] is None
    assert "it is for two raters, and there are 4" in row["note"]


def test_the_six_iccs():
    row = wide(SHROUT_FLEISS)
    names = [f"icc_{model}_{count}" for count in "1k" for model in "123"]
    assert row[names].tolist() == pytest.approx([0.165742, 0.289764, 0.714841, 0.442797, 0.620051, 0.909316], abs=1e-6)
    assert row["reliability"] == pytest.approx(0.442797, abs=1e-6)


@pytest.mark.parametrize(
    ("question", "people", "model", "accuracy"),
    [("EA", 0.520933, 0.565048, 0.785933), ("IA", 0.404402, 0.645320, 0.824053)],
)
def test_cohens_kappa_on_eaf(question, people, model, accuracy):
    both = pd.read_csv(shared("eaf/Humans_annotations_benchmark.csv"))[
        [f"{question}_Human_1", f"{question}_Human_2"]
    ].to_numpy()
    published = pd.read_csv(shared("eaf/GPT_annotations_benchmark.csv"))
    (gpt,) = [published[name] for name in published if name.startswith(question) and published[name].nunique() == 2]
    assert wide(both)["cohen_kappa"] == pytest.approx(people, abs=1e-6)
    against = wide(np.c_[both[:, 0], gpt][both[:, 0] == both[:, 1]])
    assert against[["cohen_kappa", "exact"]].tolist() == pytest.approx([model, accuracy], abs=1e-6)


@given(st.integers(0, 999))
def test_weighted_kappa_is_one_minus_observed_over_expected_distance(seed):
    pairs = np.random.default_rng(seed).choice([1, 2, 3, 5], (25, 2))
    row = wide(pairs)
    for name, power in (("cohen_kappa_linear", 1), ("cohen_kappa_quadratic", 2)):
        expected = 1 - np.mean(np.abs(pairs[:, 0] - pairs[:, 1]) ** power) / np.mean(
            np.abs(pairs[:, :1] - pairs[:, 1]) ** power
        )
        assert row[name] == pytest.approx(expected)


@given(st.integers(0, 999), st.integers(1, 12), st.integers(2, 4), st.sampled_from([0, 0.3]))
def test_every_figure_has_an_interval_around_it_or_a_note(seed, items, raters, gaps):
    rng = np.random.default_rng(seed)
    matrix = np.where(
        rng.random((items, raters)) < gaps, np.nan, rng.integers(1, 4, (items, 1)) + rng.integers(0, 2, (items, raters))
    )
    matrix[0, 0] = 1
    row = wide(matrix, level="ordinal")
    for name in [key.removesuffix("_ci") for key in row.index if key.endswith("_ci")]:
        ends = row[f"{name}_ci"]
        assert row["note"] if ends is None else ends[0] - 1e-12 <= row[name] <= ends[1] + 1e-12


@pytest.mark.parametrize(
    "figure",
    [
        alpha,
        kappa.cohen,
        kappa.fleiss,
        kappa.gwet,
        *(lambda ratings, model=model: icc.icc(ratings, model) for model in (1, 2, 3)),
    ],
)
def test_an_interval_is_the_jackknife_of_really_leaving_each_item_out(figure):
    rng = np.random.default_rng(1)
    values = np.clip(rng.integers(1, 5, (30, 1)) + rng.integers(-1, 2, (30, 2)), 1, 4).astype(float)
    ratings = Ratings.from_codes(
        np.repeat(np.arange(30), 2), np.tile([0, 1], 30), values.ravel(), Scale("interval", 1, 4)
    )
    z = np.arctanh([figure(ratings.where(ratings.item != item)).value for item in range(30)])
    half = stats.t.ppf(0.975, 29) * np.sqrt(29 * z.var())
    found = figure(ratings)
    assert found.interval == pytest.approx(np.tanh(np.arctanh(found.value) + np.array([-half, half])))


def test_a_shares_interval_is_wilsons():
    expected = stats.binomtest(1800, 2000).proportion_ci(method="wilson")
    assert mean_share(np.r_[np.ones(1800), np.zeros(200)], interval=True).interval == pytest.approx(expected, abs=2e-5)


@pytest.mark.parametrize("level", ["masi", "jaccard"])
def test_sets_of_choices_get_a_set_distance(level):
    def distance(a, b):
        weight = 1 if a == b or level == "jaccard" else 2 / 3 if a < b or b < a else 1 / 3
        return 1 - weight * len(a & b) / len(a | b)

    items = [["a", "ab", "ab"], ["bc", "ab"], ["c", "c"], ["abc", "a"]]
    everything = [set(one) for item in items for one in item]
    observed = sum(distance(set(a), set(b)) / (len(item) - 1) for item in items for a, b in permutations(item, 2))
    expected = sum(distance(a, b) for a, b in permutations(everything, 2)) / (len(everything) - 1)
    assert wide([["|".join(one) for one in item] for item in items], level=level)["alpha"] == pytest.approx(
        1 - observed / expected
    )
    assert wide([[str(list(one)) for one in item] for item in items])["level"] == "masi"


def test_the_reference_engine_calls_the_package(monkeypatch):
    assert run("agreement", long_file(*TEXTBOOK), "--engine", "reference")[0]["alpha"] == pytest.approx(
        0.815388, abs=1e-6
    )
    assert "no linear level" in refused("agreement", "ratings.csv", "--engine", "reference", "--level", "linear")
    monkeypatch.setattr(krippendorff, "alpha", lambda **_: 0.123)
    assert run("agreement", "ratings.csv", "--engine", "reference")[0]["alpha"] == 0.123


def test_each_format_keeps_a_users_words_as_text():
    path = write(
        "r.csv",
        "item,rater,value,team\n"
        + "".join(
            f"{item},{rater},{(item + (rater == 'x' and item > 3)) % 3},=a_b&c|d\n"
            for item in range(6)
            for rater in "xy"
        ),
    )
    shown = {
        form: cli("agreement", path, "--by", "team", "--format", form) for form in ("table", "csv", "markdown", "latex")
    }
    assert "for these raters" in shown["table"].out
    assert pd.read_csv(write("out.csv", shown["csv"].out))[["group", "ratings"]].to_numpy().tolist() == [
        ["all", 12],
        ["'=a_b&c|d", 12],
    ]
    assert r"| =a_b\&c\|d |" in shown["markdown"].out
    assert r"& =a\_b\&c\textbar{}d &" in shown["latex"].out
    assert shown["latex"].out.strip().endswith(r"\end{tabular}")
