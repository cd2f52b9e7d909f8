"""The mixed model and the plans from it, on simulated ratings."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, stats

from empdata.reports.inference import mixed_equations
from empdata.reports.inference.groups import compare_groups, fit_groups
from empdata.reports.inference.mixed import fit
from empdata.reports.inference.power import Noise
from empdata.schemas.scores import Scores


def simulated(items, raters, each, seed):
    rng = np.random.default_rng(seed)
    item, rater = np.repeat(np.arange(items), each), rng.random((items, raters)).argsort(axis=1)[:, :each].ravel()
    value = rng.normal(0, 1, items)[item] + rng.normal(0, 1, raters)[rater] + rng.normal(0, 0.7, len(item))
    value += rng.normal(0, 0.7, (raters, 2))[rater, item % 2] + rng.normal(0, 0.7, items)[item // 4]
    return pd.DataFrame({"value": value, "group": np.array(["a", "b"])[item % 2], "item": item, "rater": rater})


def difference(rows, **options):
    return compare_groups(Scores("", rows), "a", **options)["b"].difference


def test_a_balanced_study_gives_the_quasi_f_test_of_its_anova():
    """Clark (1973): the error term is MS(items) + MS(raters by group) - MS(residual)."""
    rows, items, raters = simulated(24, 6, 6, 1), 12, 6
    # The two agree where no variance is estimated at zero, so raters are set well apart.
    rows["value"] += rows["rater"]
    mean = lambda *keys: rows.groupby(list(keys))["value"].transform("mean")  # noqa: E731
    parts = [
        (mean("item") - mean("group"), 2 * (items - 1)),
        (mean("rater", "group") - mean("rater") - mean("group") + rows["value"].mean(), raters - 1),
        (rows["value"] - mean("item") - mean("rater", "group") + mean("group"), 2 * (items - 1) * (raters - 1)),
    ]
    squares, degrees = np.array([((left**2).sum() / count, count) for left, count in parts]).T
    error_term = squares @ [1, 1, -1]
    error, freedom = (2 * error_term / (items * raters)) ** 0.5, error_term**2 / (squares**2 / degrees).sum()
    plain, found = rows.groupby("group")["value"].mean().diff()["b"], difference(rows, equal_variances=True)
    assert (found.value, found.standard_error) == pytest.approx((plain, error), rel=1e-3)
    assert found.interval == pytest.approx(stats.t.interval(0.95, freedom, plain, error), rel=1e-3)


@settings(max_examples=12)
@given(st.integers(3, 7), st.integers(3, 6), st.integers(0, 1000))
def test_no_variances_have_a_higher_restricted_likelihood_than_the_fitted_ones(prompts, raters, seed):
    rows = simulated(4 * prompts, raters, 2, seed)
    y, group, item = rows["value"].to_numpy(), rows["item"].to_numpy() % 2, rows["item"].to_numpy()
    effects = {"item": item, "rater": pd.factorize(rows["rater"])[0], "prompt": item // 4}
    effects["liking"] = pd.factorize(rows["rater"] * 2 + group)[0]
    x, shared = np.eye(2)[group], [*(one[:, None] == one for one in effects.values()), np.eye(len(y))]

    def deviance(variances):
        inverse = np.linalg.inv(np.tensordot(variances, shared, 1))
        information = x.T @ inverse @ x
        left = y - x @ np.linalg.solve(information, x.T @ inverse @ y)
        return np.linalg.slogdet(information)[1] - np.linalg.slogdet(inverse)[1] + left @ inverse @ left

    found = fit(y, group, effects).variances
    best = optimize.minimize(deviance, np.ones(5), bounds=[(0, None)] * 4 + [(1e-4, None)]).fun
    assert deviance([found.get(name, 0) for name in (*effects, "residual")]) < best + 0.01


@settings(max_examples=10)
@given(st.integers(0, 1000), st.floats(-1e4, 1e4), st.sampled_from([-1e3, -1, 1e-3, 50]))
def test_a_difference_follows_the_scale_and_ignores_the_order_of_rows(seed, shift, factor):
    rows = simulated(20, 5, 3, seed)
    moved = rows.assign(value=shift + factor * rows["value"], rater=9 - rows["rater"]).sample(frac=1, random_state=seed)
    first, second = difference(rows), difference(moved)
    assert second.value == pytest.approx(factor * first.value, abs=abs(factor) * 1e-3)
    assert second.p == pytest.approx(first.p, abs=1e-3)


def test_large_designs_are_solved_by_iteration_to_the_same_result(monkeypatch):
    rows = simulated(400, 60, 3, 0).assign(within=lambda rows: rows["item"] // 4)
    exact = difference(rows)
    monkeypatch.setattr(mixed_equations, "MOST_EQUATIONS", 0)
    iterated = difference(rows)
    assert iterated.value != exact.value
    assert iterated.value == pytest.approx(exact.value, abs=0.05 * exact.standard_error)
    assert iterated.standard_error == pytest.approx(exact.standard_error, rel=0.05)


def test_raters_who_never_disagree_leave_welchs_test_on_items():
    rows = simulated(20, 4, 3, 0)
    rows["value"] = rows.groupby("item")["value"].transform("first")
    items = rows.drop_duplicates("item")
    expected = stats.ttest_ind(*(items["value"][items["group"] == name] for name in "ba"), equal_var=False)
    assert difference(rows).p == pytest.approx(expected.pvalue, abs=1e-3)


def test_an_effect_that_the_residual_hides_is_left_out():
    assert list(fit_groups(Scores("", simulated(40, 5, 1, 0)))[0].fit.variances) == ["rater", "rater:group", "residual"]


def test_without_raters_noise_a_plan_is_that_of_the_t_test():
    """Cohen (1988), table 2.4.1: 64 in each group find d = 0.5 at a power of 0.8, and 26 find d = 0.8."""
    noise = Noise(item=1, rater=0, rating=1, each=1)
    # Ours has the degrees of freedom of one group, which cost one more item.
    assert [noise.items_needed(d, 0.8, 2) for d in (0.5, 0.8)] == [64 + 1, 26 + 1]


def test_no_number_of_items_makes_up_for_too_few_raters():
    """Westfall, Kenny and Judd (2014). With five, the error stays above √(0.2 / 5) = 0.2."""
    noise = Noise(item=1, rater=0.2, rating=1, each=3)
    assert noise.items_needed(0.3, 0.8, 5) is None
    assert noise.cheapest_raters(0.3, 0.8) > 0.2 * (2.8 / 0.3) ** 2
