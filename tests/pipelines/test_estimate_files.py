"""`estimate` on files: the design, the audit's probabilities, unnamed models and ties. All ratings are simulated."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from kit import refused, run
from scipy import stats

import empdata

ITEMS = [f"i{index:03}" for index in range(200)]


def rate_items(rater, values, items=ITEMS):
    return pd.DataFrame({"item": items, "rater": rater, "value": values})


def simulate_leaning_raters(leans):
    """Each rater rates the first 40 items, and adds a lean to those of system b."""
    rng, is_b = np.random.default_rng(0), np.arange(200) % 2
    quality = rng.normal(size=200)
    people = [
        rate_items(f"p{index}", quality + lean * is_b + rng.normal(0, 0.01, 200))[:40]
        for index, lean in enumerate(leans)
    ]
    rows = pd.concat([rate_items("m", 0.0), *people])
    return rows.assign(system=np.array(["a", "b"])[is_b[rows.index]])


def test_difference_covers_new_raters():
    leans = [-10, 0, 20, 50]
    result = empdata.estimate(simulate_leaning_raters(leans), model_rater="m", by="system")
    # The items' noise is negligible, which leaves the t interval of the four leans.
    expected = stats.ttest_1samp(leans, 0).confidence_interval()
    assert result["difference_ci"][1] == pytest.approx(expected, abs=1)
    assert result["people_only_ci"][1] == pytest.approx(expected, abs=1)
    assert "alone" not in result["verdict"][1]


def test_fixed_raters_narrows_only_the_interval():
    rows = simulate_leaning_raters([-10, 0, 20, 50])
    new, fixed = (empdata.estimate(rows, model_rater="m", by="system", fixed_raters=flag) for flag in (False, True))
    assert fixed["estimate"].tolist() == new["estimate"].tolist()
    assert np.ptp(fixed["difference_ci"][1]) < 2
    assert "these 4 raters alone" in fixed["verdict"][1]


def test_interval_allows_for_shared_stories():
    """Each pair's value is the sum of its stories', so ten uses of a story give about ten times the variance."""
    first, second = np.arange(200) % 40, (np.arange(200) + np.arange(200) // 40 + 1) % 40
    effect = np.random.default_rng(0).normal(size=40)
    rows = pd.concat([rate_items("m", 0.0), rate_items("ann", effect[first] + effect[second])])
    rows = rows.assign(story_a=first[rows.index], story_b=second[rows.index])
    interval = empdata.estimate(rows, model_rater="m")["estimate_ci"][0]
    assert interval == pytest.approx(stats.ttest_1samp(2 * effect, 0).confidence_interval(), abs=0.1)


def test_verdict_names_two_raters():
    result = empdata.estimate(simulate_leaning_raters([1, 2]), model_rater="m", by="system")
    assert "these 2 raters alone" in result["verdict"][1]


def test_verdict_names_a_group_with_one_rater():
    rows = simulate_leaning_raters([0, 1, 2])
    rows = rows[(rows["system"] == "a") | rows["rater"].isin(["m", "p0"])]
    assert 'For "b", this holds for its one rater' in empdata.estimate(rows, model_rater="m", by="system")["verdict"][1]


@pytest.mark.parametrize(("no", "yes"), [("no", "yes"), (0, 1)])
def test_all_no_gets_wilsons_interval(no, yes):
    rows = pd.concat([rate_items("m", [no] * 190 + [yes] * 10), rate_items("ann", no)[:50]])
    (row,) = empdata.estimate(rows, model_rater="m").to_dict("records")
    expected = stats.binomtest(0, 50).proportion_ci(method="wilson")
    assert (row["estimate"], *row["estimate_ci"]) == pytest.approx((0, *expected))


@pytest.fixture
def audit():
    """Two models differ on the first 50 items, which people rate higher. 40 items are drawn."""
    values = np.arange(200) % 3 + 1
    pd.concat([rate_items("m", values), rate_items("n", values + (np.arange(200) < 50))]).assign(kind="model").to_csv(
        "models.csv", index=False
    )
    run("sample-audit", "models.csv", "--budget", 40, "--seed", 7, "--out", "audit.csv")
    table = pd.read_csv("audit.csv")
    table = table.assign(rater="ann", value=np.where(table["item"] < "i050", 4, 1) + table.index % 2)
    table.loc[table["drawn"], ["item", "rater", "value"]].to_csv("people.csv", index=False)
    return table


@pytest.mark.parametrize("way", ["extra file", "ratings added", "undrawn rows deleted", "deleted, and --audit"])
def test_probabilities_travel_with_the_sample(audit, way):
    (expected,) = run("estimate", "models.csv", "people.csv", "--audit", "audit.csv")
    drawn = audit[audit["drawn"]]
    assert expected["people_only"] == pytest.approx(np.average(drawn["value"], weights=1 / drawn["chance"]))
    (audit.assign(value=drawn["value"]) if way == "ratings added" else drawn).to_csv("edited.csv", index=False)
    files = {"extra file": ["people.csv", "audit.csv"], "deleted, and --audit": ["people.csv", "--audit", "edited.csv"]}
    assert run("estimate", "models.csv", *files.get(way, ["edited.csv"])) == [expected]


@pytest.mark.parametrize("flags", [(), ("--model-rater", "m")])
def test_unequal_sample_without_probabilities_is_refused(audit, flags):
    assert "--audit CSV" in refused("estimate", "models.csv", "people.csv", *flags)


def test_unfinished_unequal_sample_is_refused(audit):
    drawn = [row["item"] for row in run("sample-audit", "models.csv", "--budget", 40, "--out", "audit.csv")["sample"]]
    rate_items("ann", np.arange(30) % 3 + 1, drawn[10:]).to_csv("people.csv", index=False)
    assert "--audit CSV" in refused("estimate", "models.csv", "people.csv", "--model-rater", "m")


def test_report_needs_the_probabilities_too(audit):
    assert "--audit CSV" in refused("report", "models.csv", "people.csv", "--model-rater", "m")
    run("report", "models.csv", "people.csv", "audit.csv")
    assert "drawn with known chances" in Path("report.html").read_text()


@pytest.mark.parametrize("flags", [("--audit", "random"), ("--model-rater", "m")])
def test_random_sample_stays_usable(audit, flags):
    sample = audit.sample(40, random_state=0)
    sample[["item", "rater", "value"]].to_csv("people.csv", index=False)
    (row,) = run("estimate", "models.csv", "people.csv", *flags)
    assert row["people_only"] == pytest.approx(sample["value"].mean())


def test_audit_ids_match_in_another_spelling(audit):
    expected = run("estimate", "models.csv", "people.csv", "--audit", "audit.csv")
    audit.assign(item=audit["item"].str.replace("i0", "'I")).to_csv("audit.csv", index=False)
    assert run("estimate", "models.csv", "people.csv", "--audit", "audit.csv") == expected


def test_random_contradicts_unequal_probabilities(audit):
    assert "unequal" in refused("estimate", "models.csv", "people.csv", "audit.csv", "--audit", "random")


def write_raters(**files):
    """Each file maps its raters to how many items they rated."""
    for name, item_counts in files.items():
        parts = [rate_items(rater, np.arange(200) % 5 + 1)[:count] for rater, count in item_counts.items()]
        pd.concat(parts).to_csv(f"{name}.csv", index=False)
    return [f"{name}.csv" for name in files]


@pytest.mark.parametrize(
    ("files", "suspect"),
    [
        ({"all": {"judge_a": 200, "Meta-Llama-3-8B": 30, "ann": 200}}, "Meta-Llama-3-8B"),
        ({"all": {"judge_a": 200, "claude": 200, "ann": 30}}, "claude"),
        ({"all": {"judge_a": 200, "judge_b": 200, "ann": 30}}, "judge_b"),
        ({"all": {"judge_a": 200, "nova": 200, "ann": 30, "bo": 30}}, "nova"),
        ({"models": {"judge_a": 200, "nova": 200}, "people": {"ann": 200}}, "nova"),
    ],
)
def test_unnamed_model_is_refused(files, suspect):
    arguments = ("estimate", *write_raters(**files), "--model-rater", "judge_a")
    assert f"give --exclude {suspect}." in refused(*arguments)
    assert run(*arguments, "--exclude", suspect)[0]["people_only"] == pytest.approx(3)


@pytest.mark.parametrize(
    "people",
    [{"Claude": 30, "Gemma": 30}, {"Claude": 200, "ann": 200}, {"ann": 200, "bo": 30}, {"A2GPT7XK": 30, "judge_1": 30}],
)
def test_people_are_not_taken_for_models(people):
    (row,) = run("estimate", *write_raters(all={"judge_a": 200, **people}), "--model-rater", "judge_a")
    assert row["audited"] == max(people.values())


def test_named_models_kind_marks_other_models():
    rows = pd.concat([rate_items("m", 1), rate_items("n", 5), rate_items("ann", np.arange(200) % 3)[:30]])
    result = empdata.estimate(rows.assign(kind=np.where(rows["rater"] == "ann", "expert", "judge")), model_rater="m")
    assert (result["audited"][0], result["people_only"][0]) == pytest.approx((30, 1))


@pytest.mark.parametrize(("gap", "is_wide"), [("", False), ("NA", False), ("", True)])
def test_items_without_a_models_answer_stay_in_the_study(gap, is_wide):
    values = [gap if index >= 150 else str(index % 3) for index in range(200)]
    rows = pd.concat([rate_items("m", values), rate_items("ann", values)[:30]])
    rows = rows.pivot(index="item", columns="rater", values="value").reset_index() if is_wide else rows
    rows.assign(system=rows["item"].str[-1].astype(int) % 2).to_csv("ratings.csv", index=False)
    arguments = ("ratings.csv", "--model-rater", "m", *(("--rater", "m", "--rater", "ann") if is_wide else ()))
    assert [row["items"] for row in run("estimate", *arguments, "--by", "system")] == [100, 100]
    assert run("sample-audit", *arguments, "--budget", 10, "--out", "audit.csv")["out_of"] == 200
