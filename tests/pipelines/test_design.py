"""What `compare` allows for by default: spreads, raters, contexts and stories. All ratings are simulated."""

from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from item_kit import WARMTH, answer, protocol
from kit import QUESTIONS, cli, configure, rate, refused, run
from scipy import stats

import empdata
from empdata.reports.inference import group_variances
from empdata.reports.inference.groups import compare_groups
from empdata.schemas.scores import Scores


def simulate_groups(sizes=(300, 30), deviations=(0.5, 1.5), rater_count=1):
    rng, group = np.random.default_rng(0), np.repeat(np.arange(len(sizes)), sizes)
    item, rater = np.divmod(np.arange(len(group) * rater_count), rater_count)
    value = rng.normal(0, np.take(deviations, group))[item] + rng.normal(0, 0.5, len(item))
    return pd.DataFrame(
        {"item": item, "rater": rater, "group": np.array(list("abcdefghijkl"))[group[item]], "value": value}
    )


def simulate_replies(*, is_nested=False):
    """Return three raters' ratings of four replies for each of 12 prompts and two systems."""
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(product(range(12), "ab", range(4), "xyz"), columns=["prompt", "system", "sample", "rater"])
    cell = rows.index // 12
    value = rng.normal(size=24)[cell] + rng.normal(0, 0.5, len(rows))
    return rows.assign(item=rows.index // 3, prompt=cell if is_nested else rows["prompt"], value=value.round(3))


def simulate_pairs():
    """Return three raters' ratings of all pairs among each group's own eight stories."""
    rng = np.random.default_rng(0)
    pairs = [(a, b) for a, b in product(range(16), repeat=2) if a < b and a // 8 == b // 8]
    rows = pd.DataFrame([(*pair, rater) for pair in pairs for rater in "xyz"], columns=["id_a", "id_b", "rater"])
    story_effect = rng.normal(size=16)
    value = story_effect[rows["id_a"]] + story_effect[rows["id_b"]] + rng.normal(0, 0.05, len(rows))
    return rows.assign(item=rows.index // 3, system=np.where(rows["id_a"] < 8, "a", "b"), value=value), story_effect


def compute_difference(rows):
    return compare_groups(Scores("", rows), "a")["b"].difference


def compute_error(rows, **flags):
    return empdata.compare(rows, by="system", **flags)["difference_se"][1]


@pytest.mark.parametrize("deviations", [(0.5, 1.5), (1.5, 0.5)])
def test_unequal_spreads_give_welchs_interval(deviations):
    rows = simulate_groups(deviations=deviations)
    expected = stats.ttest_ind(*(rows["value"][rows["group"] == name] for name in "ba"), equal_var=False)
    assert compute_difference(rows).interval == pytest.approx(tuple(expected.confidence_interval()), abs=0.005)


def test_own_raters_get_their_own_spread():
    items = simulate_groups((40, 8), (0.3, 1.5))
    rows = (
        items.rename(columns={"item": "rater", "rater": "item"})
        .drop(columns="item")
        .merge(pd.DataFrame({"item": range(10)}), how="cross")
    )
    rows["value"] += np.random.default_rng(1).normal(0, 0.05, len(rows))
    expected = stats.ttest_ind(*(items["value"][items["group"] == name] for name in "ba"), equal_var=False)
    assert compute_difference(rows).interval == pytest.approx(tuple(expected.confidence_interval()), abs=0.03)


def test_a_noisy_third_group_does_not_widen_a_paired_difference():
    rows = simulate_groups((60, 60, 60), (0.2, 0.2, 3)).assign(within=lambda rows: rows["item"] % 60)
    rows["value"] += np.random.default_rng(1).normal(size=60)[rows["within"]]
    differences = np.subtract(*(rows["value"][rows["group"] == name].to_numpy() for name in "ba"))
    assert compute_difference(rows).interval == pytest.approx(
        tuple(stats.ttest_1samp(differences, 0).confidence_interval()), abs=0.01
    )


@pytest.mark.parametrize("max_elements", [10**9, 0])
def test_simulated_moments_match_exact_ones(monkeypatch, max_elements):
    rows = simulate_groups((200, 40, *[30] * 10), (0.5, 1.5, *[1] * 10), rater_count=3)
    exact = compute_difference(rows)
    monkeypatch.setattr(group_variances, "MAX_EXACT_ELEMENTS", 0)
    monkeypatch.setattr(group_variances, "MAX_SIMULATED_ELEMENTS", max_elements)
    assert compute_difference(rows).interval == pytest.approx(exact.interval, abs=0.1 * exact.standard_error)


def test_a_small_group_without_a_yes_is_no_finding():
    """Fisher's exact test gives p = 0.38 for 0 of 30 against 15 of 300, and Welch's less than 0.001."""
    rows = simulate_groups().assign(value=lambda rows: (rows["item"] < 15).astype(float))
    assert compute_difference(rows).p > 0.1


def test_fixed_raters_leave_the_error_of_item_means():
    rows = simulate_groups((40, 40), (1, 1), rater_count=4)
    rows["value"] += np.array([-1, -0.5, 0.5, 1])[rows["rater"]] * (rows["group"] == "b")
    default, fixed = (empdata.compare(rows, by="group", fixed_raters=flag).iloc[1] for flag in (False, True))
    means = rows.groupby(["group", "item"])["value"].mean()
    assert fixed["difference_se"] == pytest.approx(np.hypot(stats.sem(means["a"]), stats.sem(means["b"])), rel=0.01)
    assert default["difference_se"] > 2 * fixed["difference_se"]
    assert "these 4 raters alone" in fixed["verdict"]
    assert "alone" not in default["verdict"]


@pytest.mark.parametrize(("rater_count", "scope"), [(1, "this one rater alone"), (2, "these 2 raters alone")])
def test_few_raters_get_a_figure_for_themselves(rater_count, scope):
    rows = simulate_groups(rater_count=rater_count)
    row = empdata.compare(rows, by="group").iloc[1]
    assert row["difference"] == pytest.approx(rows.groupby("group")["value"].mean().diff()["b"])
    assert scope in row["verdict"]


def test_report_follows_fixed_raters():
    simulate_replies().to_csv("ratings.csv", index=False)
    run("report", "ratings.csv", "--by", "system", "--fixed-raters")
    page = Path("report.html").read_text()
    assert "these 3 raters alone" in page
    assert "new items and new raters" not in page


@pytest.mark.parametrize("is_nested", [False, True])
def test_prompt_column_gives_the_error_of_prompt_means(is_nested):
    rows = simulate_replies(is_nested=is_nested)
    means = rows.groupby(["system", "prompt"])["value"].mean()
    expected = (
        np.hypot(stats.sem(means["a"]), stats.sem(means["b"])) if is_nested else stats.sem(means["b"] - means["a"])
    )
    result = empdata.compare(rows, by="system", fixed_raters=True)
    assert result["difference_se"][1] == pytest.approx(expected, rel=0.01)
    assert "Items with the same prompt" in " ".join(result.attrs["notes"])
    assert compute_error(rows, within="", fixed_raters=True) == compute_error(
        rows.drop(columns=["prompt"]), fixed_raters=True
    )


@pytest.mark.parametrize(
    "columns",
    [
        {"split": lambda rows: rows["item"] % 5, "batch": lambda rows: rows["item"] % 7},
        {"text": lambda rows: "Reply " + (rows["item"] // 2).astype(str)},
        {"prompt_text": lambda rows: "Prompt " + rows["prompt"].astype(str)},
        {
            "topic": lambda rows: "t" + (rows["prompt"] // 2).astype(str),
            "area": lambda rows: "a" + (rows["prompt"] % 6).astype(str),
        },
        {"n_chars": lambda rows: rows["item"] % 9, "language": lambda rows: np.where(rows["item"] % 2, "en", "de")},
        {"mean_rating": lambda rows: rows["item"] % 6, "model": lambda rows: "m" + (rows["item"] % 6).astype(str)},
    ],
)
def test_ordinary_columns_are_not_ambiguous(columns):
    rows = simulate_replies()
    assert compute_error(rows.assign(**columns)) == pytest.approx(compute_error(rows, within="prompt"))


def test_context_with_an_unusual_name_is_used():
    rows = simulate_replies()
    assert compute_error(rows.rename(columns={"prompt": "vraag"})) == pytest.approx(
        compute_error(rows, within="prompt")
    )


def test_sample_index_among_item_columns_is_no_context():
    rows = simulate_replies()
    error = compute_error(rows.drop(columns="item"), item=["prompt", "system", "sample"])
    assert error == pytest.approx(compute_error(rows, within="prompt"))


def test_context_is_found_across_files():
    rows = simulate_replies().query("sample == 0")
    for name, part in rows.groupby("system"):
        part.to_csv(f"{name}.csv", index=False)
    assert run("compare", "a.csv", "b.csv", "--by", "system")[1]["difference_se"] == pytest.approx(
        compute_error(rows, within="prompt")
    )


@pytest.mark.parametrize("command", [["compare"], ["estimate", "--model-rater", "x"]])
def test_crossing_contexts_are_refused(command):
    simulate_replies().assign(author=lambda rows: "w" + (rows["item"] % 7).astype(str)).to_csv("r.csv", index=False)
    message = refused(*command, "r.csv", "--by", "system")
    assert all(part in message for part in ("--within", '"prompt"', '"author"'))
    assert len(run(*command, "r.csv", "--by", "system", "--within", "prompt")) == 2


def test_shared_stories_give_the_error_of_story_means():
    """A group's mean is twice the mean of its stories' effects."""
    rows, story_effect = simulate_pairs()
    expected = 2 * np.hypot(stats.sem(story_effect[:8]), stats.sem(story_effect[8:]))
    assert compute_error(rows) == pytest.approx(expected, rel=0.05)
    assert compute_error(rows.drop(columns=["id_a", "id_b"])) < 0.5 * expected


def test_plan_allows_for_shared_stories():
    rows, _ = simulate_pairs()
    shared, independent = (
        empdata.plan(one, by="system", detect=1).attrs["items"] for one in (rows, rows.drop(columns=["id_a", "id_b"]))
    )
    assert shared > 5 * independent


def test_workspace_pairs_share_their_stories(prepared):
    pairs = prepared.sample_pairs(60)
    rows = (
        pairs[["item_id", "a", "b"]]
        .set_axis(["item", "id_a", "id_b"], axis=1)
        .merge(pd.DataFrame({"rater": list("xyz")}), how="cross")
    )
    is_high = rows[["id_a", "id_b"]].map(lambda story: sum(story.encode()) % 2)
    rows["value"] = 1 + is_high.sum(axis=1) + np.random.default_rng(0).integers(2, size=len(rows))
    rate(prepared, rows.assign(question=QUESTIONS[0])[["item", "rater", "question", "value"]].to_numpy())
    result = prepared.compare()
    assert "story" in result.attrs["effects"]
    assert result["mean_ci"][0] == pytest.approx(empdata.compare(rows)["mean_ci"][0], abs=1e-3)


def test_workspace_uses_an_attribute_that_nests_the_items(study):
    rows = simulate_replies().assign(item=lambda rows: "i" + rows["item"].astype(str))
    rows["value"] = 1 + np.searchsorted([-0.5, 0.5], rows["value"])
    items = rows.drop_duplicates("item").rename(columns={"item": "id"})[["id", "prompt", "system"]]
    configure(study, protocol=protocol("warm", WARMTH))
    study.import_items(items.assign(post="Post " + items["id"], reply="Reply " + items["id"]))
    answer(study, "warm", rows.assign(question="warmth")[["item", "rater", "question", "value"]].to_numpy())
    assert study.compare(by="system")["difference_se"][1] == pytest.approx(compute_error(rows), rel=1e-3)


def test_table_shows_the_means_that_the_difference_is_of():
    rows = simulate_groups((40, 40), (1, 1), rater_count=4)
    rows["value"] += 5 * (rows["rater"] == 0)
    rows.query("rater > 0 or item > 30").to_csv("ratings.csv", index=False)
    first, second = run("compare", "ratings.csv", "--by", "group")
    assert second["difference"] == pytest.approx(second["adjusted_mean"] - first["adjusted_mean"])
    assert "adjusted mean" in cli("compare", "ratings.csv", "--by", "group").out
