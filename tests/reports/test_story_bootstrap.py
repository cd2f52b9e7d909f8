import numpy as np
import pandas as pd
import pytest
from scipy import stats

import empdata
from empdata.reports.inference import prediction
from empdata.reports.inference.bootstrap import resampled_by_story


def paired_densely(seed, stories=40, pairs=300):
    """Each pair's two stories, and two values for it that come mostly from those stories."""
    rng = np.random.default_rng(seed)
    a, b = rng.permutation(np.transpose(np.triu_indices(stories, 1)))[:pairs].T
    of_story = rng.normal(size=(stories, 2))
    return a, b, of_story[a] + of_story[b] + rng.normal(size=(pairs, 2))


def spread_of_the_mean(values, a, b):
    return resampled_by_story(lambda at: [values[at].mean()], [list(map(str, a)), list(map(str, b))], 4000, 0).std()


@pytest.mark.parametrize("seed", range(3))
def test_a_means_spread_is_the_dyadic_robust_standard_error(seed):
    # The sum of the residuals' products over all two pairs that share a story, each pair with itself included.
    a, b, values = paired_densely(seed)
    residuals = values[:, 0] - values[:, 0].mean()
    share = (a[:, None] == a) | (a[:, None] == b) | (b[:, None] == a) | (b[:, None] == b)
    expected = np.sqrt(residuals @ share @ residuals) / len(a)
    uses = np.bincount([*a, *b]).astype(float)
    for_few = stats.t.ppf(0.975, (uses**2).sum() ** 2 / (uses**4).sum()) / 1.96
    assert expected > 2 * stats.sem(residuals)
    assert spread_of_the_mean(values[:, 0], a, b) == pytest.approx(expected * for_few, rel=0.05)


def test_pairs_that_share_no_story_get_the_usual_standard_error_even_if_listed_in_both_orders():
    values, a, b = np.random.default_rng(0).normal(size=100), range(100), range(100, 200)
    assert spread_of_the_mean(values, a, b) == pytest.approx(stats.sem(values), rel=0.05)
    assert spread_of_the_mean(np.tile(values, 2), [*a, *b], [*b, *a]) == pytest.approx(stats.sem(values), rel=0.05)


def test_intervals_hold_the_true_mean_where_those_from_pairs_alone_do_not(monkeypatch):
    monkeypatch.setattr(prediction, "RESAMPLES", 200)
    held = []
    for seed in range(60):
        a, b, values = paired_densely(seed)
        score = prediction.of_means({"mean": 0.5 + values[:, 0] / 20})
        found = [prediction.estimates(score, len(a), 0, sides)["mean"].interval for sides in ((), [a, b])]
        held.append([low < 0.5 < high for low, high in found])
    by_pairs, by_stories = np.mean(held, axis=0)
    assert by_pairs < 0.7
    assert by_stories > 0.87


def table(names=("id_a", "id_b")):
    a, b, values = paired_densely(0, stories=12, pairs=60)
    columns = {"gold": values[:, 0], "ours": values.sum(1), "theirs": values[:, 1]}
    return pd.DataFrame(columns | dict(zip(names, (a, b), strict=True)))


def scored(frame, **options):
    return empdata.evaluate(frame, gold="gold", predicted="ours", **options).attrs


@pytest.fixture
def _few_resamples(monkeypatch):
    monkeypatch.setattr(prediction, "RESAMPLES", 100)


@pytest.mark.usefixtures("_few_resamples")
def test_evaluate_widens_its_intervals_and_comparisons_and_leaves_the_figures():
    ours, plain = (scored(table(names), against="theirs") for names in (("id_a", "id_b"), ("x", "y")))
    assert "resampling the 12 stories" in " ".join(ours["notes"])
    assert "resampling" not in " ".join(plain["notes"])
    assert ours["pearson"] == plain["pearson"]
    assert np.ptp(ours["pearson_ci"]) > np.ptp(plain["pearson_ci"])
    assert np.ptp(ours["comparison"][0]["difference_ci"]) > np.ptp(plain["comparison"][0]["difference_ci"])
    assert all(0 <= end <= 1 for name in ("accuracy", "precision", "recall") for end in ours[f"{name}_ci"])


@pytest.mark.usefixtures("_few_resamples")
def test_the_interval_is_the_same_in_any_row_order_and_under_any_name_for_the_stories():
    expected = pytest.approx(scored(table())["pearson_ci"])
    assert scored(table().iloc[::-1])["pearson_ci"] == expected
    assert scored(table(("story_B", "story_A")))["pearson_ci"] == expected
    assert scored(table(("x", "y")), query=["x", "y"])["pearson_ci"] == expected


@pytest.mark.usefixtures("_few_resamples")
def test_a_pair_without_its_story_is_named():
    frame = table().astype({"id_b": str})
    frame.loc[3, "id_b"] = ""
    assert "id_a or id_b is empty, so all rows count as independent" in " ".join(scored(frame)["notes"])


@pytest.mark.usefixtures("_few_resamples")
@pytest.mark.parametrize(("a", "b"), [("aaaa", "bcde"), ("aaaa", "bbbb"), ("abcd", "abcd")])
def test_one_story_in_every_pair_or_a_story_with_itself_is_no_fault(a, b):
    frame = pd.DataFrame({"gold": [1, 2, 3, 4], "ours": [1, 3, 2, 4], "id_a": list(a), "id_b": list(b)})
    assert scored(frame)["pearson"] == pytest.approx(0.8)
