"""Expected values come from arithmetic, choix and SciPy. All answers here are invented or simulated."""

from collections import Counter
from functools import partial
from itertools import combinations
from math import comb, log, sqrt

import choix
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special, stats

from empdata.reports.ranking import bradley_terry as module
from empdata.reports.ranking.bradley_terry import PRIOR, bradley_terry
from empdata.reports.ranking.counting import counting
from empdata.reports.ranking.groups import connected_groups
from empdata.reports.ranking.next_sets import next_sets
from empdata.reports.ranking.position import position_bias
from empdata.reports.ranking.reliability import split_half
from empdata.schemas.comparisons import Comparisons

METHODS = pytest.mark.parametrize("method", [counting, bradley_terry])
ROWS = st.lists(
    st.lists(st.tuples(st.sampled_from("abcdef"), st.integers(-1, 2)), min_size=2, max_size=5), min_size=1, max_size=25
)


def ranked(*orders, cluster=None):
    """Each order names its candidates from the best to the worst."""
    return Comparisons.of([[(name, -at) for at, name in enumerate(order)] for order in orders], cluster)


def simulated(rng, truth, count, size=2):
    """Rankings by Luce's rule, as positions in `truth` and as comparisons."""
    sets = rng.random((count, len(truth))).argsort(axis=1)[:, :size]
    orders = np.take_along_axis(sets, (-truth[sets] - rng.gumbel(size=sets.shape)).argsort(axis=1), axis=1)
    return orders.tolist(), ranked(*[[f"{at:03}" for at in order] for order in orders])


def test_counting_is_best_minus_worst_over_shown_and_a_tie_counts_as_shown():
    rows = [
        [("a", 1), ("b", 0), ("c", 0), ("d", -1)],
        [("a", 1), ("b", -1)],
        [("a", 0), ("c", 0)],
        [("d", 1), ("c", 0)],
    ]
    found = counting(Comparisons.of(rows))
    assert found.score == pytest.approx([2 / 3, -1 / 2, -1 / 3, 0])
    assert found.comparisons.tolist() == [3, 2, 3, 2]


def test_countings_interval_for_pairs_is_wilsons():
    found = counting(ranked(*["ab"] * 30, *["ba"] * 10))
    wilson = stats.binomtest(30, 40).proportion_ci(method="wilson")
    assert [found.low[0], found.high[0]] == pytest.approx([2 * wilson.low - 1, 2 * wilson.high - 1])


def test_where_only_the_best_of_three_is_picked_counting_is_a_share_with_wilsons_interval():
    rows = [[("a", 1), ("b", 0), ("c", 0)]] * 3 + [[("a", 0), ("b", 1), ("c", 0)]] * 7
    found = counting(Comparisons.of(rows))
    assert found.score == pytest.approx([0.3, 0.7, 0])
    for at, wins in enumerate((3, 7, 0)):
        wilson = stats.binomtest(wins, 10).proportion_ci(method="wilson")
        assert [found.low[at], found.high[at]] == pytest.approx(list(wilson), abs=1e-12)


def test_bradley_terry_on_two_candidates_is_the_log_odds_with_its_standard_error():
    found = bradley_terry(ranked(*["ab"] * 3000, *["ba"] * 1000))
    assert found.score == pytest.approx([log(3) / 2, -log(3) / 2], abs=1e-3)
    assert found.standard_error == pytest.approx([sqrt(1 / 3000 + 1 / 1000) / 2] * 2, rel=1e-3)


def test_a_tie_is_half_a_win_for_each():
    rows = [[("a", 1), ("b", -1)]] * 2000 + [[("a", 0), ("b", 0)]] * 2000
    assert bradley_terry(Comparisons.of(rows)).score[0] == pytest.approx(log(3) / 2, abs=1e-3)


def test_bradley_terry_on_pairs_is_that_of_choix():
    rng = np.random.default_rng(0)
    orders, c = simulated(rng, rng.normal(0, 2, 20), 300)
    assert bradley_terry(c).score == pytest.approx(choix.opt_pairwise(20, orders, alpha=PRIOR / 2), abs=1e-3)


def test_plackett_luce_on_rankings_is_that_of_choix():
    rng = np.random.default_rng(1)
    orders, c = simulated(rng, rng.normal(0, 1, 10), 100, size=4)
    assert bradley_terry(c).score == pytest.approx(choix.opt_rankings(10, orders, alpha=PRIOR / 2), abs=1e-3)


def test_picks_of_the_best_are_scored_as_by_choix():
    rng = np.random.default_rng(2)
    orders, _ = simulated(rng, rng.normal(0, 1, 8), 100, size=3)
    c = Comparisons.of([[(str(name), int(name == order[0])) for name in order] for order in orders])
    expected = choix.opt_top1(8, [(order[0], order[1:]) for order in orders], alpha=PRIOR / 2)
    assert bradley_terry(c).score == pytest.approx(expected, abs=1e-3)


def test_best_worst_answers_are_a_choice_of_the_best_and_then_of_the_worst_of_the_rest():
    rng = np.random.default_rng(3)
    orders = np.array(simulated(rng, rng.normal(0, 1, 7), 60, size=4)[0])

    def loss(score):
        best, worst = special.log_softmax(score[orders], axis=1), special.log_softmax(-score[orders[:, 1:]], axis=1)
        return PRIOR * (score**2).sum() / 2 - best[:, 0].sum() - worst[:, -1].sum()

    c = Comparisons.of([list(zip(map(str, order), (1, 0, 0, -1), strict=True)) for order in orders])
    assert bradley_terry(c).score == pytest.approx(optimize.minimize(loss, np.zeros(7)).x, abs=1e-3)


def test_bradley_terrys_intervals_cover_the_true_scores():
    covered = []
    for rng in map(np.random.default_rng, range(8)):
        truth = rng.normal(0, 2, 200)
        found, truth = bradley_terry(simulated(rng, truth, 4000)[1]), truth - truth.mean()
        covered.append((found.low <= truth) & (truth <= found.high))
    assert 0.93 <= np.mean(covered) <= 0.97


def test_a_large_groups_standard_errors_are_close_to_the_exact_ones(monkeypatch):
    rng = np.random.default_rng(4)
    orders, c = simulated(rng, rng.normal(0, 1, 100), 1500)
    monkeypatch.setattr(module, "MOST_INVERTED", 10)
    found = bradley_terry(c)
    differences = np.eye(100)[np.array(orders)[:, 0]] - np.eye(100)[np.array(orders)[:, 1]]
    chance, centring = special.expit(differences @ found.score), np.eye(100) - 1 / 100
    covariance = np.linalg.inv(differences.T * chance * (1 - chance) @ differences + PRIOR * np.eye(100))
    assert found.standard_error == pytest.approx(np.sqrt(np.diag(centring @ covariance @ centring)), rel=0.03)


@METHODS
def test_copies_of_an_answer_within_its_cluster_add_no_certainty(method):
    orders = ["ab"] * 120 + ["ba"] * 80
    once = method(ranked(*orders)).standard_error
    copied = method(ranked(*orders * 9, cluster=[str(at) for at in range(200)] * 9)).standard_error
    assert copied == pytest.approx(once, rel=0.02)
    assert method(ranked(*orders * 9)).standard_error == pytest.approx(once / 3, rel=0.02)


@METHODS
def test_one_cluster_gives_scores_but_no_intervals(method):
    found = method(ranked("ab", "ab", "ba", cluster=["post"] * 3))
    assert found.score[0] > 0
    assert np.isnan([found.low, found.high]).all()


@METHODS
@given(ROWS, st.randoms(use_true_random=False))
def test_the_order_of_rows_and_places_changes_no_digit(method, rows, random):
    shuffled = [random.sample(row, len(row)) for row in random.sample(rows, len(rows))]
    one, other = method(Comparisons.of(rows)), method(Comparisons.of(shuffled))
    np.testing.assert_array_equal([one.score, one.low, one.high], [other.score, other.low, other.high])


@METHODS
@given(ROWS)
def test_every_candidate_gets_a_score_that_lies_in_its_interval(method, rows):
    c = Comparisons.of(rows)
    found, group = method(c), connected_groups(c)
    assert np.isfinite(found.score).all()
    assert ((found.low <= found.score) & (found.score <= found.high))[np.bincount(group)[group] > 1].all()
    assert found.comparisons.tolist() == [sum(name in dict(row) for row in rows) for name in c.names]


@METHODS
@given(st.lists(st.permutations("abcde").map(lambda order: order[:2]), min_size=1, max_size=20))
def test_reversing_every_pair_negates_the_scores(method, pairs):
    reverse = method(ranked(*[pair[::-1] for pair in pairs])).score
    assert method(ranked(*pairs)).score == pytest.approx(-reverse, abs=1e-4)


def test_a_chain_of_comparisons_links_a_group_and_each_groups_mean_is_zero():
    c = ranked("ab", "bc", "xy", "xy")
    a, b, third, x, y = connected_groups(c)
    assert a == b == third != x == y
    score = bradley_terry(c).score
    assert [score[:3].sum(), score[3:].sum()] == pytest.approx([0, 0], abs=1e-9)


def test_reliability_is_the_share_of_true_variance_in_half_of_the_answers():
    rng = np.random.default_rng(5)
    truth = rng.normal(0, 0.5, 300)
    limit = (2 * special.expit(truth[:, None] - truth) - 1).mean(axis=1)
    # A half has 20 answers on a candidate, each of which is 1 or -1.
    expected = limit.var() / (limit.var() + (1 - limit**2).mean() / 20)
    found = split_half(simulated(rng, truth, 6000)[1], partial(counting, intervals=False))
    assert found.value == pytest.approx(expected, abs=0.05)


def test_reliability_is_undefined_for_two_candidates_and_for_ties():
    ties = Comparisons.of([[(a, 0), (b, 0)] for a, b in combinations("abcd", 2)] * 5)
    for c in (ranked(*["ab", "ab", "ba"] * 10), ties, ranked("abc")):
        found = split_half(c, counting)
        assert found.value is None
        assert "three candidates" in found.note


def test_position_bias_in_pairs_is_the_exact_binomial_test_without_ties():
    found = position_bias([[1, -1]] * 3 + [[-1, 1]] * 12 + [[0, 0]] * 4)
    assert (found.answers, found.first, found.expected, found.favoured) == (15, 0.2, 0.5, 1)
    assert found.p == pytest.approx(stats.binomtest(3, 15).pvalue)
    assert position_bias([[0, 0]]).p is None


def test_position_bias_among_three_is_the_chi_square_test():
    found = position_bias([[1, 0, -1]] * 20 + [[0, 1, -1]] * 6 + [[-1, 0, 1]] * 4)
    assert (found.first, found.expected) == pytest.approx((2 / 3, 1 / 3))
    assert found.p == pytest.approx(stats.chisquare([20, 6, 4]).pvalue)


def test_top_ups_first_link_what_is_unconnected():
    (found,) = next_sets(ranked("ab", "ba", "xy", "yx"), [list("abxy")], 2, 1, 0, {}, 10)
    assert [name in "ab" for name in found] == [True, False]


def test_top_ups_go_to_the_close_pair_and_not_to_the_settled_ones():
    c = ranked(*["ab", "ac", "ad", "bd", "cd"] * 30, "bc", "cb")
    assert next_sets(c, [list("abcd")], 2, 1, 0, {}, 100) == [("b", "c")]


@given(st.integers(2, 4), st.integers(1, 40), st.integers(1, 3), st.integers(0, 99))
def test_top_ups_spend_the_budget_within_groups_until_every_set_has_its_most(size, budget, most, seed):
    groups, answered = [list("abcde"), list("xyz")], {frozenset("abcd"[:size]): 1}
    found = next_sets(ranked("abcd"[:size]), groups, size, budget, seed, answered, most)
    assert len(found) == min(budget, (comb(5, size) + comb(3, size)) * most - 1)
    assert all(len(set(one)) == size and any(set(one) <= set(group) for group in groups) for one in found)
    assert max((Counter(map(frozenset, found)) + Counter(answered)).values()) <= most
