"""`compare`, `plan --detect` and the report's part on them. Ratings that are not from ../shared are simulated."""

import html
import re
from functools import partial
from itertools import combinations, product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from item_kit import WARMTH, answer, protocol, sets_of
from kit import AWKWARD, cli, configure, long_file, rate, refused, run, shared, write
from scipy import stats

import empdata
from empdata.pipelines.conclusions import compare as compare_step
from empdata.reports.inference.groups import compare_groups

NLG = ("--item", "input_id", "--item", "system", "--by", "system")


def simulated(items=40, raters=6, shift=1.0, seed=0):
    """Everyone rates everything. An item's standard deviation is 0.6, a rater's 0.5 and a rating's 0.8."""
    rng = np.random.default_rng(seed)
    item, rater = np.divmod(np.arange(items * raters), raters)
    value = shift * (item % 2) + rng.normal(0, 0.6, items)[item] + rng.normal(0, 0.5, raters)[rater]
    value += rng.normal(0, 0.8, len(item))
    return pd.DataFrame(
        {"item": item, "rater": rater, "system": np.array(["a", "b"])[item % 2], "value": value.round(3)}
    )


@pytest.fixture
def equal_variances(monkeypatch):
    """The model that lme4 fits."""
    monkeypatch.setattr(compare_step, "compare_groups", partial(compare_groups, equal_variances=True))


def by_group(rows):
    return {row["group"]: row for row in rows}


@pytest.mark.parametrize(
    ("question", "group", "difference", "error"),
    [
        ("informativeness", "sheffield_v2", -2.6054, 0.1658),
        ("informativeness", "slug2slug", 0.2406, 0.1662),
        ("quality", "sheffield_v2", -0.0422, 0.0436),
        ("quality", "slug2slug", 0.0085, 0.0439),
    ],
)
def test_systems_differ_as_lme4_has_it(question, group, difference, error, equal_variances):
    row = by_group(run("compare", shared("systems/nlg-ratings.csv"), *NLG, "--value", question))[group]
    assert (row["difference"], row["difference_se"]) == pytest.approx((difference, error), abs=2e-4)
    assert row["baseline"] == "baseline"


def test_the_verdict_on_slug2slug_is_no_difference_with_the_largest_that_is_possible(equal_variances):
    path, flags = shared("systems/nlg-ratings.csv"), ("--value", "informativeness", "--within", "input_id")
    baseline, sheffield, slug = run("compare", path, *NLG, *flags)
    assert [row["mean"] for row in (baseline, sheffield, slug)] == pytest.approx([5.461794, 2.892157, 5.716612])
    # Holm: the larger of two p stays, and the smaller doubles. The end is 0.2406 + 1.98 * 0.1662.
    assert slug["p"] == slug["p_holm"] == pytest.approx(0.15, abs=0.005)
    assert sheffield["p_holm"] == pytest.approx(2 * sheffield["p"], abs=0)
    assert (
        slug["verdict"]
        == 'No difference was found between "slug2slug" and "baseline", but one of up to 0.57 is possible.'
    )
    assert (
        sheffield["verdict"] == 'The mean is 2.61 lower for "sheffield_v2" than for "baseline" (95% CI 2.28 to 2.93).'
    )


@pytest.mark.parametrize(
    ("by", "baseline", "expected"),
    [
        ("gender", "man", {"Woman": (-0.0171, 0.0707), "Non-binary": (-0.2430, 0.2192)}),
        ("race", "White", {"Black or African American": (0.2762, 0.1028), "Asian": (0.0531, 0.1330)}),
    ],
)
def test_popquorns_raters_differ_as_lme4_has_it(by, baseline, expected, equal_variances):
    files = shared("crowd/popquorn.csv"), "--raters", shared("crowd/popquorn-raters.csv")
    rows = by_group(run("compare", *files, "--by", by, "--baseline", baseline))
    for group, figures in expected.items():
        assert (rows[group]["difference"], rows[group]["difference_se"]) == pytest.approx(figures, abs=2e-3)


def test_default_errors_stay_near_lme4s_where_spreads_are_alike():
    files = shared("crowd/popquorn.csv"), "--raters", shared("crowd/popquorn-raters.csv")
    woman = by_group(run("compare", *files, "--by", "gender", "--baseline", "man"))["Woman"]
    assert (woman["difference"], woman["difference_se"]) == pytest.approx((-0.0171, 0.0707), abs=2e-3)


def test_popquorns_mean_is_lme4s():
    (row,) = run("compare", shared("crowd/popquorn.csv"))
    assert row["adjusted_mean"] == pytest.approx(1.8697, abs=1e-4)
    assert np.ptp(row["adjusted_mean_ci"]) == pytest.approx(2 * 1.966 * 0.0388, abs=1e-3)
    assert (row["difference"], row["note"]) == (None, "there is only one group")


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda rows: rows[rows["rater"] == rows["item"] % 2], '"b" has only one rater'),
        (lambda rows: rows[(rows["system"] == "a") | (rows["rater"] == 0)], '"b" has only one rater'),
        (lambda rows: rows[(rows["system"] == "a") | (rows["item"] == 1)], '"b" has only one item'),
        (lambda rows: rows[(rows["system"] == "b") | (rows["item"] == 0)], '"a" has only one item'),
        (lambda rows: rows[rows["system"] == "a"], "there is only one group"),
        (lambda rows: rows.assign(value=4), "every answer is the same"),
        (lambda rows: rows.assign(value=rows["item"] % 2 + 3), "every answer within each group is the same"),
        (lambda rows: rows.assign(value=np.array(["x", "y", "z"])[rows["rater"] % 3]), "categories with no order"),
    ],
)
def test_what_cannot_be_compared_is_null_with_the_reason(change, reason):
    change(simulated()).to_csv("ratings.csv", index=False)
    row = run("compare", "ratings.csv", "--by", "system", "--baseline", "a")[-1]
    assert [row[key] for key in ("difference", "difference_se", "difference_ci", "p", "p_holm")] == [None] * 5
    assert reason in row["note"]
    assert reason in cli("compare", "ratings.csv", "--by", "system", "--baseline", "a").out


def test_ratings_without_rater_ids_have_intervals_for_those_raters():
    found = empdata.compare(simulated().drop(columns="rater"), by="system", layout="anonymous")
    assert found["mean"].tolist() == pytest.approx(simulated().groupby("system")["value"].mean().tolist())
    assert found["difference_ci"][1][0] < 1 < found["difference_ci"][1][1]
    assert found["verdict"][1].endswith("This holds for these raters alone.")


@pytest.mark.parametrize(("yes", "no"), [("Yes", "no"), ("TRUE", "FALSE"), (1, 0), ("applicable", "not applicable")])
def test_yes_or_no_is_compared_as_the_share_of_yes(yes, no):
    rows = simulated()
    found = empdata.compare(rows.assign(value=np.where(rows["value"] > 0.5, yes, no)), by="system")
    shares = (rows["value"] > 0.5).groupby(rows["system"]).mean()
    assert found["mean"].tolist() == pytest.approx(shares.tolist())
    assert found["difference"][1] == pytest.approx(shares["b"] - shares["a"])
    assert f'share of "{yes}"'.casefold() in found["verdict"][1].casefold()


def test_a_lenient_rater_who_mostly_rated_one_group_makes_no_difference():
    rows = simulated(items=100, shift=0)
    rows["value"] += 6 * (rows["rater"] == 0)
    found = empdata.compare(
        rows[(rows["rater"] > 0) | (rows["system"] == "b") | (rows["item"] < 10)], by="system", baseline="a"
    )
    assert found["mean"][1] - found["mean"][0] > 0.7
    assert abs(found["difference"][1]) < 0.3
    assert "didn't get the same mix of raters" in " ".join(found.attrs["notes"])


def test_groups_with_their_own_raters_are_told_what_that_costs():
    rows = simulated(items=200, raters=12)
    own, shared_by_all = rows[rows["rater"] % 2 == rows["item"] % 2], rows[rows["rater"] < 6]
    found, other = (empdata.compare(one, by="system") for one in (own, shared_by_all))
    said = re.search(r'no rater of "b" also rated "a".* up to (\d+)% narrower', " ".join(found.attrs["notes"]))
    assert int(said[1]) == pytest.approx(100 * (1 - other["difference_se"][1] / found["difference_se"][1]), abs=8)
    assert "no rater of" not in " ".join(other.attrs["notes"])


def test_a_difference_that_holms_correction_takes_away_is_said_so():
    rows, rng = simulated(), np.random.default_rng(0)
    # Moved so that the difference is 2.4 standard errors.
    first = empdata.compare(rows, by="system").iloc[1]
    rows["value"] += (2.4 * first["difference_se"] - first["difference"]) * (rows["system"] == "b")
    alone = empdata.compare(rows, by="system")["p"][1]
    noise = {f"q{at}": rng.normal(size=len(rows)) for at in range(int(0.05 / alone) + 1)}
    assert 0.003 < alone < 0.05
    found = empdata.compare(rows.assign(**noise), by="system", value=["value", *noise])
    assert f"after Holm's correction for {len(noise) + 1} tests" in found["verdict"][1]


def test_spellings_of_a_group_are_one_and_a_rating_without_one_is_counted():
    rows = simulated()
    untidy = rows.assign(system=rows["system"].mask(rows["item"] == 1, "B.").mask(rows["item"] == 2, ""))
    found, clean = empdata.compare(untidy, by="system"), empdata.compare(rows[rows["item"] != 2], by="system")
    assert found.equals(clean)
    assert '"B." as "b"' in " ".join(found.attrs["notes"])
    assert "value: 6 ratings with no group left out." in found.attrs["notes"]


def test_slips_are_named():
    simulated(items=300, raters=2).to_csv("ratings.csv", index=False)
    assert 'Did you mean "system"' in refused("compare", "ratings.csv", "--by", "sytem")
    assert "They are a, b" in refused("compare", "ratings.csv", "--by", "system", "--baseline", "c")
    assert "with --by" in refused("compare", "ratings.csv", "--baseline", "a")
    assert "300 groups" in refused("compare", "ratings.csv", "--by", "item")
    assert "--detect is a difference above 0" in refused("plan", "ratings.csv", "--detect", 0)
    assert "are for --detect" in refused("plan", "ratings.csv", "--by", "system")
    assert "Leave out --items" in refused("plan", "ratings.csv", "--detect", 1, "--items", 9)


def votes(prompts=30, raters=5):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(product(range(prompts), range(raters)), columns=["prompt", "judge"])
    lead = 0.5 + rng.normal(0, 1, prompts)[rows["prompt"]] + rng.normal(0, 0.7, raters)[rows["judge"]]
    return rows.assign(won=np.sign((lead + rng.normal(size=len(rows))).round()))


def test_preferences_are_compared_as_wins_minus_losses_wherever_the_winner_stood():
    rows = votes()
    is_first = rows.index % 3 == 0
    rows["model_a"], rows["model_b"] = np.where(is_first, "new", "old"), np.where(is_first, "old", "new")
    rows["winner"] = rows["won"].map({1: "new", 0: "tie", -1: "old"})
    old, new = empdata.compare(rows, best="winner", within="prompt", baseline="old").to_dict("records")
    (plain,) = empdata.compare(rows, item="prompt", rater="judge", value="won").to_dict("records")
    assert (new["mean"], old["mean"]) == pytest.approx(((1 + rows["won"].mean()) / 2, (1 - rows["won"].mean()) / 2))
    assert new["difference"] == pytest.approx(rows["won"].mean())
    assert np.ptp(new["difference_ci"]) == pytest.approx(np.ptp(plain["mean_ci"]), rel=0.1)
    assert new["difference_se"] > 1.5 * stats.sem(rows["won"])
    assert (new["items"], new["raters"], new["ratings"]) == (30, 5, 150)


def test_columns_of_winners_and_losers_keep_their_raters():
    rows = votes().query("won != 0")
    rows = rows.assign(winner=np.where(rows["won"] > 0, "new", "old"), loser=np.where(rows["won"] > 0, "old", "new"))
    assert empdata.compare(rows, best="winner", within="prompt")["raters"].tolist() == [5, 5]
    assert "these raters alone" in empdata.compare(rows.drop(columns="judge"), best="winner")["verdict"][1]


@pytest.fixture
def replies(study):
    """Twelve invented posts, each with a reply by three systems."""
    rows = [
        {"id": f"{system}{at}", "post": f"Post {at}", "reply": f"Reply {at} of {system}", "system": system}
        for at, system in product(range(12), "abc")
    ]
    configure(study, protocol=protocol("warm", WARMTH))
    study.import_items(pd.DataFrame(rows))
    return pd.DataFrame(rows)


def test_a_workspace_gives_what_its_file_gives_and_finds_the_post_by_itself(study, replies):
    rows = replies.merge(pd.DataFrame({"rater": list("qrstuvwxyz")}), how="cross")
    rows["value"] = np.random.default_rng(0).integers(1, 3, len(rows)) + (rows["system"] == "c")
    answer(study, "warm", rows.assign(question="warmth")[["id", "rater", "question", "value"]].to_numpy())
    found, of_file = study.compare(by="system"), empdata.compare(rows, item="id", by="system", within="post")
    assert found["difference_se"][1:].tolist() == pytest.approx(of_file["difference_se"][1:].tolist(), rel=1e-3)
    assert "Items with the same post are taken to belong together." in " ".join(found.attrs["notes"])
    study.raters_import(pd.DataFrame({"rater": list("qrstuvwxyz"), "team": ["red"] * 5 + ["blue"] * 5}))
    means = rows.groupby(rows["rater"].isin(list("qrstu")))["value"].mean()
    assert study.compare(by="team", baseline="blue")["difference"][1] == pytest.approx(means[True] - means[False])
    study.report()
    assert "Differences by system" in Path("report.html").read_text()
    assert "blue" not in Path("report.html").read_text()


def test_a_workspaces_preferences_are_compared_by_their_items_system(study, replies):
    name = protocol("better", "{name: better, type: preference, prompt: Which}", compare=2)
    study.sample_sets(protocol=name, within="post", times=2)
    sets = sets_of(name)
    assert sorted(map(sorted, sets.values())) == sorted(
        [f"{a}{at}", f"{b}{at}"] for at in range(12) for a, b in combinations("abc", 2)
    )
    # The later letter wins, but on the first three posts the earlier one does.
    rate(
        study,
        [
            (key, who, "better", (min if int(own[0][1:]) < 3 else max)(own))
            for key, own in sets.items()
            for who in "uvw"
        ],
        protocol=name,
    )
    found = study.compare(by="system", protocol=name)
    assert found["mean"].tolist() == pytest.approx([0.25, 0.5, 0.75])
    assert found["difference"][1:].tolist() == pytest.approx([0.25, 0.5])
    assert found["difference_se"][2] == pytest.approx(stats.sem([1] * 9 + [-1] * 3), rel=1e-3)
    assert "--by" in study.compare(protocol=name)["note"][0]


def test_top_ups_are_left_out():
    rows = simulated().assign(round="first")
    more = rows[rows["item"] < 5].assign(rater=lambda rows: rows["rater"] + 10, value=9, round="top-up")
    found = empdata.compare(pd.concat([rows, more]), by="system")
    assert found.equals(empdata.compare(rows, by="system"))
    assert "leave out 30 top-up ratings" in " ".join(found.attrs["notes"])


def test_a_plan_follows_the_textbook_where_no_rater_favours_a_group():
    plan = empdata.plan(simulated(items=1000, raters=6), by="system", detect=0.3, price=0.1).attrs
    per_group = 2 * (0.6**2 + 0.8**2 / 6) * ((1.96 + 0.8416) / 0.3) ** 2
    assert plan["items"] == pytest.approx(2 * per_group, rel=0.15)
    assert (plan["ratings"], plan["cost"]) == pytest.approx((6 * plan["items"], 0.6 * plan["items"]))
    assert plan["helps_most"] == "items"
    stronger = empdata.plan(simulated(items=1000, raters=6), by="system", detect=0.3, power=0.95).attrs
    assert stronger["items"] / plan["items"] == pytest.approx(((1.96 + 1.645) / (1.96 + 0.8416)) ** 2, rel=0.1)


def test_a_plan_for_groups_of_raters_asks_for_raters():
    rows = simulated(items=100, raters=100, shift=0)
    (row,) = empdata.plan(rows.assign(team=rows["rater"] % 2), by="team", detect=0.1).to_dict("records")
    assert row["helps_most"] == "raters"
    assert row["raters"] > 0.8 * 2 * 2 * 0.5**2 * (2.8 / 0.1) ** 2
    assert "no number of items is sure to be enough" in row["verdict"]


def test_a_pilot_with_one_rater_gives_no_plan():
    found = run("plan", long_file("12341234"), "--detect", 0.5)
    assert (found["items"], found["raters"], found["ratings"]) == (None, None, None)
    assert found["questions"][0]["verdict"].startswith("No plan: there is only one rater")


def test_a_pilot_without_groups_says_what_it_assumes():
    found = run("plan", long_file("1234123412", "2234133422", "1244223411"), "--detect", 0.5)
    assert found["items"] == 2 * found["items_per_group"] > 0
    assert "assumes that no rater favours a group" in " ".join(found["notes"])


def test_the_report_has_the_plot_the_table_and_the_sentences_and_names_stay_text():
    rows = simulated()
    rows.assign(system=rows["system"].replace("b", AWKWARD)).to_csv("ratings.csv", index=False)
    run("report", "ratings.csv", "--by", "system", "--baseline", "a", "--detect", 0.5, "--new-raters")
    page, means = Path("report.html").read_text(), rows.groupby("system")["value"].mean()
    assert page.count('class="dot"') == 1
    assert "<script" not in page
    latex = html.unescape(re.search(r'<pre class="card latex">(.*?)</pre>', page, re.DOTALL)[1])
    assert r"A\&E \textless{}3" in latex
    assert f"{means['b'] - means['a']:.2f} (" in latex
    methods = " ".join(html.unescape(page.partition("card paste")[2]).split())
    assert f"The difference from a was {means['b'] - means['a']:.2f} (95% CI" in methods
    assert "random intercepts for item, rater and rater by group" in methods
    assert "jackknife over items and raters" in methods
    assert "To find a difference of 0.5 in 80% of studies" in page


def test_the_table_comes_as_csv_with_the_ends_of_each_interval():
    simulated().to_csv("ratings.csv", index=False)
    table = pd.read_csv(write("out.csv", cli("compare", "ratings.csv", "--by", "system", "--format", "csv").out))
    assert table["difference_ci_low"][1] < table["difference"][1] < table["difference_ci_high"][1]
