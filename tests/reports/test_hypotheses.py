import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from empdata.reports.inference.hypotheses import TESTS, mann_whitney, paired_t, spearman, wilcoxon
from empdata.reports.inference.scales import cronbach, scale_means
from empdata.reports.inference.significance import holm


def test_a_t_of_2_43_on_149_degrees_gives_the_papers_p():
    noise = stats.zscore(np.arange(150.0), ddof=1)
    a, b = noise + 2.43 / 150**0.5, np.zeros(150)
    both, one = paired_t(a, b, "two-sided"), paired_t(a, b, "greater")
    assert [both.statistic, both.p, one.p] == pytest.approx([2.43, 0.0163, 0.0081], abs=5e-5)
    assert both.effect.value == pytest.approx(2.43 / 150**0.5)
    assert stats.nct.cdf(2.43, 149, np.array(both.effect.interval) * 150**0.5) == pytest.approx([0.975, 0.025])


def test_rank_effects_by_arithmetic():
    # Ranks 1, 2, 3 and 4, of which 2 is negative; the zero has none.
    assert wilcoxon(np.array([1, -2, 3, 4, 0.0]), np.zeros(5), "two-sided").effect.value == pytest.approx((8 - 2) / 10)
    # Of six pairs the first group wins four, ties one and loses one.
    assert mann_whitney(np.array([2, 3, 5.0]), np.array([1, 3.0]), "two-sided").effect.value == pytest.approx(
        (4 - 1) / 6
    )
    assert spearman(np.arange(5.0), np.array([1, 0, 2, 3, 4.0]), "two-sided").effect.value == pytest.approx(
        1 - 6 * 2 / 120
    )


@pytest.mark.parametrize("name", TESTS)
def test_each_test_finds_a_planted_effect_and_rejects_one_time_in_twenty_without(name, monkeypatch):
    monkeypatch.setattr("empdata.reports.inference.hypotheses._RESAMPLES", 100)
    rng = np.random.default_rng(0)

    def share(effect, runs):
        found = []
        for _ in range(runs):
            # Means of four Likert answers, with their ties.
            a, b = rng.integers(1, 8, (2, 60, 4)).mean(axis=2)
            found.append(TESTS[name](a + effect * (b if name == "spearman" else 1), b, "two-sided"))
        return np.mean([one.p < 0.05 for one in found]), np.mean([one.effect.interval[0] > 0 for one in found])

    # Three standard errors of 600 runs are 0.027.
    assert share(0, 600)[0] == pytest.approx(0.05, abs=0.027)
    assert min(share(0.75, 50)) > 0.9


def test_too_little_is_undefined_and_says_so():
    for test in TESTS.values():
        found = test(np.ones(6), np.ones(6), "two-sided")
        assert (found.p, found.effect.value, found.effect.note[:9]) == (None, None, "undefined")


def test_holm_by_arithmetic():
    assert holm([0.04, 0.01, None, 0.03]) == pytest.approx([0.09, 0.04, None, 0.09])


@given(st.lists(st.floats(0, 1), min_size=1, max_size=8))
def test_holm_lies_between_no_correction_and_bonferroni(ps):
    assert all(p <= adjusted <= min(len(ps) * p, 1) for p, adjusted in zip(ps, holm(ps), strict=True))


def test_cronbachs_alpha_is_shrout_and_fleiss_icc_3_4_and_ignores_incomplete_responses():
    rows = [[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7], [1, 9, np.nan, 1]]
    assert cronbach(np.array(rows)).value == pytest.approx(0.909316, abs=1e-6)
    assert cronbach(np.ones((5, 3))).value is None


def test_a_scale_needs_four_fifths_of_its_items():
    means = scale_means(np.array([[1, 2, 3, 6, np.nan], [1, 2, 3, np.nan, np.nan]]))
    assert (means[0], np.isnan(means[1])) == (3, True)
