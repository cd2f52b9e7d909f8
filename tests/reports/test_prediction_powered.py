"""Estimates from a model and a sample, and the drawing of that sample. All values are simulated."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from empdata.reports.inference.prediction_powered import Memberships, SingleRatings, chances, draw, powered_mean

EVERY = np.ones(400, bool)


@given(st.lists(st.floats(0, 1e3), min_size=1, max_size=40), st.data())
def test_a_draw_has_exactly_its_budget_and_every_item_a_chance(doubt, data):
    doubt, budget = np.array(doubt), data.draw(st.integers(1, len(doubt)))
    chance = chances(doubt, budget, EVERY[: len(doubt)])
    assert chance.sum() == pytest.approx(budget)
    assert 0 < chance.max() / 2 <= chance.min() + 1e-9 <= chance.max() + 1e-9 <= 1 + 1e-9
    assert (np.diff(chance[np.argsort(doubt)]) > -1e-9).all()
    is_drawn = draw(chance, data.draw(st.integers(0, 99)))
    assert is_drawn.sum() == budget
    assert is_drawn[chance == 1].all()


def test_items_are_drawn_as_often_as_their_chance_says():
    chance = np.array([0.1, 0.2, 0.3, 0.5, 0.9, 1])
    assert np.mean([draw(chance, seed) for seed in range(4000)], axis=0) == pytest.approx(chance, abs=0.025)


def test_a_model_that_says_nothing_leaves_the_t_interval_of_the_sample():
    rated = np.random.default_rng(0).normal(size=30)
    found = powered_mean(np.r_[rated, np.full(70, np.nan)], np.full(100, 3.0), np.ones(100), np.arange(100))
    assert found.estimate.interval == pytest.approx(stats.ttest_1samp(rated, 0).confidence_interval())


def test_unequal_chances_leave_no_bias_and_the_intervals_hold():
    """Where the model is unsure it is also a point too low, so the unweighted sample would be far off."""
    rng, errors, covered = np.random.default_rng(0), [], []
    for seed in range(1000):
        is_unsure, model = rng.random(400) < 0.25, rng.normal(size=400)
        people, chance = model + is_unsure + rng.normal(0, 0.3, 400), chances(is_unsure * 1.0, 60, EVERY)
        found = powered_mean(np.where(draw(chance, seed), people, np.nan), model, chance, np.arange(400)).estimate
        errors.append(found.value - 0.25)
        covered.append(found.interval[0] <= 0.25 <= found.interval[1])
    assert abs(np.mean(errors)) < 0.012
    assert 0.93 <= np.mean(covered) <= 0.97


def test_groups_that_share_their_prompts_get_the_paired_t_test():
    rng, prompts = np.random.default_rng(0), np.arange(25)
    first = rng.normal(size=25)
    second = first + rng.normal(0, 0.2, 25)
    a, b = (powered_mean(people, np.zeros(25), np.ones(25), prompts) for people in (first, second))
    assert b.minus(a).estimate.interval == pytest.approx(stats.ttest_rel(second, first).confidence_interval())


def test_shared_stories_add_the_covariance_of_their_pairs():
    rng = np.random.default_rng(0)
    pairs = np.array([(story, (story + step) % 50) for story in range(50) for step in (1, 2, 3)])
    people = rng.normal(size=50)[pairs].sum(axis=1)
    stories = Memberships(np.repeat(np.arange(150), 2), pairs.ravel())
    mean = powered_mean(people, np.zeros(150), np.ones(150), np.arange(150), stories=stories)
    # The dyadic variance of Aronow, Samii and Assenova (2015), by brute force. Each story is in 4% of the pairs.
    shares_story = (pairs[:, None, :, None] == pairs[None, :, None, :]).any(axis=(2, 3)) & ~np.eye(150, dtype=bool)
    residual = people - people.mean()
    covariance = residual @ shares_story @ residual / (1 - 50 * 0.04**2)
    assert mean.variance == pytest.approx((residual @ residual + covariance) / (150 * 149))


def test_one_rater_for_each_item_adds_no_variance():
    people, item = np.random.default_rng(0).normal(size=30), np.arange(30)
    mean = powered_mean(people, np.zeros(30), np.ones(30), item, SingleRatings(item, item, people))
    assert mean.estimate.standard_error == pytest.approx(stats.sem(people), rel=0.02)


def test_rare_answers_get_an_interval_that_holds():
    """By enumeration, for 5% yes in 50 audited items, where the t interval covers 92%."""
    coverage = 0
    for yes_count in range(12):
        people = (np.arange(50) < yes_count) * 1.0
        low, high = powered_mean(people, np.zeros(50), np.ones(50), np.arange(50), bounds=(0, 1)).estimate.interval
        coverage += (low <= 0.05 <= high) * stats.binom.pmf(yes_count, 50, 0.05)
    assert 0.95 <= coverage <= 0.99
