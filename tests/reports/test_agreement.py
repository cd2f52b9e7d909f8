"""Expected values are from Krippendorff (2011), the `krippendorff` package, or pair-by-pair arithmetic."""

import tracemalloc
from itertools import combinations

import krippendorff
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from empdata.reports.agreement.alpha import alpha
from empdata.reports.agreement.percent import exact, ppa, within_one
from empdata.schemas.ratings import Ratings
from empdata.schemas.scale import Scale

TEXTBOOK = ("123321412...", "1233224125.3", ".3332342251.", "12332441251.")


def ratings_of(matrix, level, low=0, high=10):
    matrix = np.array(matrix, dtype=float)
    rater, item = np.nonzero(~np.isnan(matrix))
    return Ratings.from_codes(item, rater, matrix[rater, item], Scale(level, low, high))


def matrix_of(*strings):
    return [[np.nan if char == "." else int(char) for char in string] for string in strings]


@st.composite
def matrices(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    shape = draw(st.integers(2, 6)), draw(st.integers(1, 25))
    points = draw(st.sampled_from([[0, 1], [1, 2, 3, 4], [1, 1.5, 2, 7], np.arange(0, 10, 0.1).round(1)]))
    matrix = rng.choice(points, shape).astype(float)
    matrix[rng.random(shape) < draw(st.sampled_from([0, 0.2, 0.6]))] = np.nan
    pairable = matrix[:, (~np.isnan(matrix)).sum(axis=0) >= 2]
    assume(len(np.unique(pairable[~np.isnan(pairable)])) > 1)
    return matrix


@pytest.mark.parametrize(
    ("level", "expected"), [("nominal", 0.743421), ("ordinal", 0.815388), ("interval", 0.849107), ("ratio", 0.797403)]
)
def test_alpha_of_krippendorffs_own_example(level, expected):
    assert alpha(ratings_of(matrix_of(*TEXTBOOK), level)).value == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("level", ["nominal", "ordinal", "interval", "ratio", "linear"])
@given(matrices())
def test_alpha_equals_the_krippendorff_package(level, matrix):
    metric = (lambda v1, v2, dtype, **_: np.abs(v1 - v2).astype(dtype)) if level == "linear" else level
    expected = krippendorff.alpha(matrix, level_of_measurement=metric)
    assert alpha(ratings_of(matrix, level)).value == pytest.approx(expected, abs=1e-9)


@given(matrices())
def test_percent_agreement_equals_a_count_of_every_pair(matrix):
    pairs = [found for column in matrix.T if (found := list(combinations(column[~np.isnan(column)], 2)))]
    scores = {
        ppa: lambda a, b: 1 - abs(a - b) / 10,
        exact: lambda a, b: a == b,
        within_one: lambda a, b: round(abs(a - b), 6) <= 1,
    }
    for statistic, score in scores.items():
        expected = np.mean([np.mean([score(*pair) for pair in of_item]) for of_item in pairs])
        assert statistic(ratings_of(matrix, "interval")).value == pytest.approx(expected)


@given(matrices(), st.sampled_from(["nominal", "ordinal", "interval", "ratio", "linear"]))
def test_the_interval_holds_alpha_or_is_missing_with_a_reason(matrix, level):
    estimate = alpha(ratings_of(matrix, level))
    assert (
        estimate.note if estimate.interval is None else estimate.interval[0] <= estimate.value <= estimate.interval[1]
    )


def test_values_far_from_zero_lose_no_precision():
    shifted = np.array(matrix_of(*TEXTBOOK)) + 1e12
    assert alpha(ratings_of(shifted, "interval")).value == pytest.approx(0.849107, abs=1e-6)


def test_continuous_scores_take_memory_that_grows_with_the_rows():
    assert alpha(ratings_of([np.arange(200), np.arange(200) + 0.5], "interval")).value == pytest.approx(
        0.999963, abs=1e-6
    )
    many = ratings_of([np.arange(20_000), np.arange(20_000) + 0.5], "ordinal")
    tracemalloc.start()
    for statistic in (alpha, ppa, exact, within_one):
        statistic(many)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40_000 * 500
