"""Intervals for new raters. Ratings are simulated; expected values come from arithmetic and from brute force."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from empdata.commands.agreement_display import print_agreement
from empdata.pipelines.analysis.agreement import agreement, agreement_options
from empdata.reports.agreement import icc, kappa, percent
from empdata.reports.agreement.alpha import alpha, alpha_left_out
from empdata.reports.agreement.summary import AgreementOptions, agreement_row
from empdata.reports.agreement.token_f1 import f1_left_out, token_f1
from empdata.schemas.errors import InputError
from empdata.schemas.ratings import Ratings
from empdata.schemas.scale import Pieces, Scale

FIVE = Scale("interval", 1, 5, points=5)
NEW, OLD = AgreementOptions(everything=True, new_raters=True), AgreementOptions(everything=True)


def simulated(raters, items, *, gaps=0.0, bias=0.5, seed=0, scale=FIVE):
    rng = np.random.default_rng(seed)
    table = rng.normal(3, 1, (items, 1)) + rng.normal(0, bias, raters) + rng.normal(0, 0.6, (items, raters))
    item, rater = np.nonzero(rng.random(table.shape) >= gaps)
    return Ratings.from_codes(item, rater, table[item, rater].round().clip(1, 5), scale)


def in_pieces(unit):
    """Each of 40 items has 3 to 6 pieces, and is rated by some of 8 raters."""
    rng = np.random.default_rng(0)
    truth = [rng.random(3 + at % 4) < 0.4 for at in range(40)]
    item, rater = np.nonzero(rng.random((40, 8)) < 0.45)
    marks = [(truth[at] ^ (rng.random(len(truth[at])) < 0.15)).astype(int).tolist() for at in item]
    pieces = tuple(Pieces(tuple("abcdef"[: len(one)]), tuple(one)) for one in marks)
    level, words = "nominal" if unit == "token" else "interval", tuple(map(str, range(len(marks))))
    scale = Scale(level, 0, len(marks) - 1, words, unit=unit, pieces=pieces)
    return Ratings.from_codes(item, rater, np.arange(len(marks)), scale)


def intervals(row):
    return {key.removesuffix("_ci"): ends for key, ends in row.items() if key.endswith("_ci") and ends}


def really_left_out(figure, ratings):
    return [
        np.array([figure(ratings.where(unit != one), interval=False).value for one in np.unique(unit)])
        for unit in (ratings.item, ratings.rater, np.arange(len(ratings)))
    ]


GAPS = simulated(8, 40, gaps=0.6)


@pytest.mark.parametrize(
    ("quick", "figure", "ratings"),
    [
        (percent.ppa_left_out, percent.ppa, GAPS),
        (percent.ppa_left_out, percent.exact, GAPS.at_level("nominal")),
        (percent.within_one_left_out, percent.within_one, GAPS),
        (icc.one_way_left_out, lambda ratings, interval: icc.icc(ratings, 1, interval=interval), GAPS),
        (f1_left_out, token_f1, in_pieces("token")),
    ],
)
def test_sums_give_the_figures_of_really_leaving_out_each_item_rater_and_rating(quick, figure, ratings):
    found = quick(ratings.pairable())
    for ours, real in zip(found[1:], really_left_out(figure, ratings.pairable()), strict=True):
        assert ours == pytest.approx(real)


@pytest.mark.parametrize(
    ("quick", "figure", "ratings"),
    [
        *((alpha_left_out, alpha, GAPS.at_level(level).pairable()) for level in ("nominal", "interval", "ratio")),
        *((alpha_left_out, alpha, in_pieces(unit).pairable()) for unit in ("token", "candidate")),
        (lambda ratings: kappa.pooled_left_out(ratings, "fleiss"), kappa.fleiss, GAPS),
        (lambda ratings: kappa.pooled_left_out(ratings, "gwet"), kappa.gwet, GAPS),
        (
            lambda ratings: kappa.pooled_left_out(ratings, "gwet", "quadratic"),
            lambda ratings, interval: kappa.gwet(ratings, "quadratic", interval=interval),
            GAPS,
        ),
    ],
)
def test_chance_to_first_order_comes_close_to_really_leaving_out(quick, figure, ratings):
    found = quick(ratings)
    assert found.value == pytest.approx(figure(ratings, interval=False).value)
    for ours, real in zip(found[1:], really_left_out(figure, ratings), strict=True):
        assert np.std(ours - real) < 0.1 * np.std(real)


def test_the_interval_of_exact_agreement_is_that_of_the_two_way_jackknife_by_hand():
    ratings = simulated(6, 60, bias=0.8)
    table = ratings.value.reshape(60, 6)

    def share(keep):
        rows = (row[kept] for row, kept in zip(table, keep, strict=True) if kept.any())
        return np.mean([np.mean([a == b for a, b in combinations(row, 2)]) for row in rows])

    def squares(unit):
        values = [share(unit.reshape(table.shape) != one) for one in np.unique(unit)]
        return len(values) * np.var(values)

    items, raters, noise = 59 / 60 * squares(ratings.item), 5 / 6 * squares(ratings.rater), 5 / 6 * squares(ratings.row)
    variance = items + raters - noise
    t = stats.t.ppf(0.975, variance**2 / (items**2 / 59 + (raters**2 - noise**2) / 5))
    row = agreement_row(ratings, NEW)
    # Wilson's ends are the shares p that lie t of their own standard errors from the estimate.
    for p in row["exact_ci"]:
        scaled = variance * p * (1 - p) / (row["exact"] * (1 - row["exact"]))
        assert abs(p - row["exact"]) == pytest.approx(t * np.sqrt(scaled))


def test_the_intervals_hold_a_planted_alpha_that_those_over_items_miss():
    rng, (item, rater), held = np.random.default_rng(0), np.nonzero(np.ones((300, 12))), []
    # Variances of 1 for items, and 0.5 each for raters and noise, make alpha 1 / 2.
    for _ in range(100):
        value = rng.normal(size=300)[item] + np.sqrt(0.5) * (rng.normal(size=12)[rater] + rng.normal(size=len(item)))
        ratings = Ratings.from_codes(item, rater, value, Scale("interval", -10, 10))
        ends = (agreement_row(ratings, AgreementOptions(new_raters=new))["alpha_ci"] for new in (True, False))
        held.append([low <= 0.5 <= high for low, high in ends])
    new, old = np.mean(held, axis=0)
    assert new >= 0.88
    assert old <= 0.7


def test_each_interval_of_all_figures_widens_for_biased_raters_or_is_missing_with_the_reason():
    ratings = simulated(12, 300, bias=0.8)
    row, old = agreement_row(ratings, NEW), intervals(agreement_row(ratings, OLD))
    assert set(old) - set(intervals(row)) == {"icc_3_1", "icc_3_k"}
    assert all(np.ptp(ends) > 1.5 * np.ptp(old[name]) for name, ends in intervals(row).items())
    assert "ICC(3) is by definition about these raters only" in row["note"]
    assert "too narrow" not in row["note"]


@pytest.mark.parametrize("unit", ["token", "candidate"])
def test_spans_and_comparisons_keep_their_intervals(unit):
    new, old = (intervals(agreement_row(in_pieces(unit), options)) for options in (NEW, OLD))
    assert new.keys() == old.keys() >= {"alpha", "ppa"}
    assert new["alpha"] != old["alpha"]


def expert_and_crowd():
    crowd = simulated(2, 40)
    return Ratings.from_codes(crowd.item, crowd.rater * (1 + crowd.item % 10), crowd.value, FIVE)


@pytest.mark.parametrize(
    ("ratings", "reason"),
    [
        (simulated(1, 30), "no item has two ratings"),
        (simulated(2, 30), "it takes 3 raters"),
        (replace(simulated(4, 30), has_raters=False), "the ratings have no rater ids"),
        (replace(simulated(12, 30), value=np.arange(360) // 12 % 5 + 1.0), "where agreement is perfect"),
        (replace(simulated(12, 30), value=np.ones(360)), "where agreement is perfect"),
        (simulated(12, 4), "it takes 5 items"),
        (expert_and_crowd(), "without one of the raters, the figure would be undefined"),
        (Ratings.from_codes([], [], [], FIVE), "no item has two ratings"),
    ],
)
def test_ratings_that_say_nothing_of_new_raters_give_no_interval_and_the_reason(ratings, reason):
    row = agreement_row(ratings, NEW)
    assert not intervals(row)
    assert reason in row["note"]


def test_reliability_has_no_interval_when_all_raters_but_one_give_a_constant_answer():
    ratings = simulated(6, 30)
    row = agreement_row(replace(ratings, value=np.where(ratings.rater == 0, ratings.value, 3.0)), NEW)
    assert row["icc_1_1_ci"] is None
    assert "without one of the raters" in row["note"]


def test_a_missing_interval_does_not_make_the_verdict_bolder():
    ratings = simulated(2, 12, bias=0)
    old = agreement_row(ratings, OLD)["verdict"]
    assert "could be anywhere" in old
    assert agreement_row(ratings, NEW)["verdict"] == f"{old} This is about these raters only."


def test_a_note_warns_of_few_raters_and_of_a_few_who_rate_most():
    assert "with fewer than 10 raters" in agreement_row(simulated(9, 30), NEW)["note"]
    many = simulated(12, 100)
    lopsided = many.where((many.rater < 3) | (many.item < 3))
    assert "a few raters gave most of the ratings" in agreement_row(lopsided, NEW)["note"]


@pytest.mark.parametrize(("ci", "with_models", "flag"), [(False, False, "--no-ci"), (True, True, "--with-models")])
def test_flags_that_contradict_new_raters_are_refused(ci, with_models, flag):
    with pytest.raises(InputError, match=f"--new-raters.*{flag}"):
        agreement_options(ci, False, "fast", by=(), with_models=with_models, new_raters=True)


@pytest.mark.parametrize(("new_raters", "said"), [(False, "--new-raters"), (True, "for new items and for new raters")])
def test_the_table_says_which_raters_its_intervals_are_about(capsys, new_raters, said):
    options = agreement_options(True, False, "fast", by=(), with_models=False, new_raters=new_raters)
    print_agreement(agreement(simulated(12, 30), options=options).table, new_raters=new_raters)
    shown = capsys.readouterr().out
    assert said in shown
    assert ("these raters only" in shown) != new_raters


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.dictionaries(st.tuples(st.integers(0, 8), st.integers(0, 5)), st.integers(1, 5), min_size=14, max_size=45),
    st.sampled_from(["nominal", "ordinal", "interval", "ratio", "linear"]),
)
def test_only_intervals_change_and_they_never_narrow_nor_depend_on_order_or_names(cells, level):
    (item, rater), value = np.array(list(cells)).T, np.array(list(cells.values()))
    scale = replace(FIVE, level=level)
    new, old = (agreement_row(Ratings.from_codes(item, rater, value, scale), options) for options in (NEW, OLD))
    assert list(new) == list(old)
    assert all(new[key] == old[key] for key in old if not key.endswith(("_ci", "note", "verdict")))
    for name, (low, high) in intervals(old).items():
        ends = new[f"{name}_ci"]
        assert (-np.inf < ends[0] <= low <= high <= ends[1] <= 1) if ends else "no interval" in new["note"]
    turned = intervals(agreement_row(Ratings.from_codes(8 - item[::-1], 5 - rater[::-1], value[::-1], scale), NEW))
    assert turned == {name: pytest.approx(ends, abs=1e-6) for name, ends in intervals(new).items()}


def test_gwet_lower_bound_allows_for_skew():
    ratings = simulated(10, 200, bias=0.6)
    row = agreement_row(ratings, NEW)
    left = kappa.pooled_left_out(ratings, "gwet", "quadratic")
    items, raters, noise = 199 * np.var(left.item), 9 * np.var(left.rater), 0.9 * 2000 * np.var(left.rating)
    variance = items + raters - noise
    t = stats.t.ppf(0.975, variance**2 / (items**2 / 199 + raters**2 / 9))
    # By the delta method, the bound lies t standard errors from the estimate on the scale (1 - AC2) ** -0.5.
    disagreement, at_bound = 1 - row["gwet_ac2"], 1 - row["gwet_ac2_ci"][0]
    assert disagreement**-0.5 - at_bound**-0.5 == pytest.approx(t * variance**0.5 / 2 * disagreement**-1.5)
