"""Checks, models and budgets, on simulated raters whose truth is known."""

from pathlib import Path

import krippendorff
import numpy as np
import pandas as pd
import pytest
from door_kit import Rater, invite, serving
from hypothesis import given, settings
from hypothesis import strategies as st
from kit import AWKWARD, QUESTIONS, STORIES, cli, configure, dump, load, long_file, rate, refused, run, write

import empdata
from empdata.reports.aggregation.assist import cross_fitted


def simulated(seed=0, items=400, raters=16, each=4, noise=0.6, bias=0.3):
    rng = np.random.default_rng(seed)
    truth, item = rng.normal(3, 0.9, items), np.repeat(np.arange(items), each)
    rater = np.concatenate([rng.choice(raters, each, replace=False) for _ in range(items)])
    value = np.clip(np.rint(truth[item] + rng.normal(0, bias, raters)[rater] + rng.normal(0, noise, len(item))), 1, 5)
    return pd.DataFrame({"item": item, "rater": rater, "value": value}), truth


def labels_of(frame, **options):
    found = empdata.aggregate(frame, **options)
    return found.set_index(found["item"].astype(int)).sort_index()


def test_each_kind_of_carelessness_is_flagged_with_its_evidence_and_a_strict_rater_is_not():
    frame, _ = simulated()
    frame = frame.assign(
        seconds=np.where(frame["rater"] == 4, 2, 30), explanation=[f"Reason {at}" for at in frame.index]
    )
    of = {rater: frame["rater"] == rater for rater in range(6)}
    frame.loc[of[0], "value"] = np.random.default_rng(1).integers(1, 6, of[0].sum())
    frame.loc[of[1], "value"] = 3
    frame.loc[of[2], "value"] = 6 - frame["value"]
    frame.loc[of[3], "value"] = np.maximum(frame["value"] - 1, 1)
    frame.loc[of[5], "explanation"] = "They are similar."
    rows = empdata.raters_check(frame).set_index("rater")
    kinds = {
        name: [reason.split(":")[0] for reason in reasons] for name, reasons in rows["reasons"][rows["flagged"]].items()
    }
    assert kinds == {
        "0": ["like guessing"],
        "1": ["straight-lining"],
        "2": ["reversed scale"],
        "4": ["speed"],
        "5": ["pasted"],
    }
    assert "2.0 s an item, where 30.0 s is usual" in rows["reasons"]["4"][0]
    assert rows["bias"]["3"] < -0.5
    without = frame[~of[2]].pivot(index="rater", columns="item", values="value")
    assert rows["alpha_without"]["2"] == pytest.approx(krippendorff.alpha(without, level_of_measurement="ordinal"))
    assert empdata.agreement(frame, exclude="2")["alpha"][0] == pytest.approx(rows["alpha_without"]["2"])


def test_weak_but_honest_agreement_is_called_thin_and_flags_hardly_anyone():
    frame, _ = simulated(items=2000, raters=100, each=2, noise=2.2)
    rows = empdata.raters_check(frame)
    assert rows.attrs["alpha"] < 0.2
    assert rows["flagged"].mean() <= 0.05
    assert set(rows["evidence"]) == {"thin"}
    assert any("may still be careless" in note for note in rows.attrs["notes"])


def test_always_giving_the_answer_that_nearly_everyone_gives_is_no_straight_lining():
    assert not any(
        row["flagged"] for row in run("raters", "check", long_file("1" * 40, "1" * 39 + "2", "2" + "1" * 39))
    )


def test_gold_accuracy_comes_from_a_file():
    write("gold.csv", "item,gold\n" + "".join(f'i{at},"1|2,0"\n' for at in range(6)))
    rows = run("raters", "check", long_file("121212", "333331"), "--gold", "gold.csv")
    assert [(row["gold_accuracy"], row["reasons"]) for row in rows] == [
        (1, []),
        (pytest.approx(1 / 6), ["gold: passed 1 of 6 checks"]),
    ]
    assert "flagged" in cli("raters", "check", "ratings.csv", "--gold", "gold.csv").out


def test_the_rater_model_beats_the_mean_on_the_scales_units_and_knows_its_error():
    frame, truth = simulated(each=2, bias=0.6)
    plain, model = labels_of(frame, method="mean"), labels_of(frame, method="auto")
    assert model.attrs["methods"] == {"value": "rater-model"}
    assert np.mean((model["label"] - truth) ** 2) < 0.8 * np.mean((plain["label"] - truth) ** 2)
    assert 0.85 < np.mean(np.abs(model["label"] - truth) < 1.96 * model["uncertainty"]) <= 1


def test_dawid_skene_sees_through_guessers_and_its_soft_labels_are_calibrated():
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=600)
    answers = {
        f"r{at}": np.where(rng.random(600) < skill, truth, rng.integers(3, size=600))
        for at, skill in enumerate([0.85, 0.8, 0.6, 0, 0, 0])
    }
    frame = pd.DataFrame(answers).rename_axis("item").reset_index()
    vote, model = (
        labels_of(frame, rater=list(answers), level="nominal", method=method) for method in ("majority", "auto")
    )
    assert np.mean(model["label"] == truth) > np.mean(vote["label"] == truth) + vote["tie"].mean() / 2 + 0.03
    assert model["uncertainty"].mean() == pytest.approx(np.mean(model["label"] != truth), abs=0.03)
    assert [sum(soft.values()) for soft in model["distribution"]] == pytest.approx([1] * 600, abs=1e-5)


def test_soft_labels_are_the_shares_of_the_votes():
    run("aggregate", long_file("1", "1", "1", "4"), "--method", "soft", "--out", "soft.csv")
    assert pd.read_csv("soft.csv")["distribution"].tolist() == ['{"1": 0.75, "4": 0.25}']


@settings(max_examples=25)
@given(
    st.lists(st.text("123.", min_size=4, max_size=4), min_size=1, max_size=3), st.sampled_from(["nominal", "ordinal"])
)
def test_every_analysis_copes_with_tiny_files_in_any_row_order(strings, level):
    frame = pd.read_csv(long_file(*strings, "2..."))
    labels, backward = (empdata.aggregate(rows, method="auto", level=level) for rows in (frame, frame[::-1]))
    assert labels.equals(backward)
    assert (labels["label"].between(1, 3) | labels["tie"]).all()
    assert empdata.top_up(frame, budget=3, level=level)["ratings"].sum() == 3
    assert not empdata.raters_check(frame, level=level)["flagged"].any()
    assert len(empdata.plan(frame, level=level)) == empdata.report(frame, level=level).attrs["questions"] == 1


@pytest.mark.parametrize("explained", [0, 10], ids=["no explanations", "a few explanations"])
def test_every_analysis_copes_with_more_raters_and_items_than_a_byte_can_number(study, explained):
    frame, _ = simulated(items=300, raters=300, each=8)
    if explained:
        frame["explanation"] = [f"Reason {at}" if at < explained else "" for at in range(len(frame))]
    twice, raters = pd.concat([frame, frame[-5:]]), frame["rater"].nunique()
    assert raters > 256
    checked = empdata.raters_check(twice).set_index("rater")
    assert checked["ratings"].to_dict() == frame["rater"].astype(str).value_counts().to_dict()
    assert empdata.agreement(twice, all=True)[["items", "raters"]].to_numpy().tolist() == [[300, raters]]
    assert empdata.aggregate(twice)["ratings"].tolist() == [8] * 300
    assert empdata.top_up(twice, budget=3, max_ratings=9)["ratings"].sum() == 3
    assert len(empdata.plan(twice)) == empdata.report(twice).attrs["questions"] == 1
    assert study.import_ratings(twice).attrs["added"] == 2400


def test_a_prior_owes_nothing_to_its_own_items_ratings():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(60, 80))
    noise = rng.normal(size=(60, 1))
    assert np.corrcoef(cross_fitted(features, noise, np.ones(60))[:, 0], noise[:, 0])[0, 1] < 0.4
    signal = features[:, :1] + 0.1 * noise
    assert np.corrcoef(cross_fitted(features[:, :5], signal, np.ones(60))[:, 0], signal[:, 0])[0, 1] > 0.95


@pytest.mark.parametrize("level", ["ordinal", "nominal"])
def test_a_model_rater_as_prior_improves_the_labels_and_is_not_counted_as_a_rater(level):
    frame, truth = simulated(each=2, noise=1.2)
    both = pd.concat(
        [frame, pd.DataFrame({"item": range(400), "rater": "bot", "value": np.clip(np.rint(truth), 1, 5)})]
    )
    alone, helped = (
        labels_of(frame, method="auto", level=level),
        labels_of(both, assist=True, model_rater="bot", level=level),
    )
    assert helped["label"].corr(pd.Series(truth)) > alone["label"].corr(pd.Series(truth)) + 0.05
    assert (set(helped["ratings"]), set(helped["assisted"])) == ({2}, {True})


def test_texts_assist_a_file():
    stories = pd.read_json(STORIES, lines=True)[:80].assign(
        item=lambda rows: rows.index, text=lambda rows: rows["story"].str[:60]
    )
    frame, _ = simulated(items=80)
    assert labels_of(frame, assist=True, texts=stories[["item", "text"]])["assisted"].all()
    with pytest.raises(empdata.InputError, match="no text for 1 item: 79"):
        empdata.aggregate(frame, assist=True, texts=stories[["item", "text"]][:79])


@pytest.fixture
def rated(prepared):
    pairs, rng = prepared.sample_pairs(40), np.random.default_rng(0)
    hidden = 2.5 + (pairs["similarity"] - pairs["similarity"].mean()) / pairs["similarity"].std()
    answers = [
        (item, f"r{rater}", name, int(np.clip(round(hidden[at] + rng.normal(0, 0.7)), 1, 4)))
        for at, item in enumerate(pairs["item_id"])
        for rater in (at % 3, (at + 1) % 3)
        for name in QUESTIONS
    ]
    rate(
        prepared,
        answers
        + [
            (item, rater, "explanation", f"{AWKWARD} {item}{rater}")
            for item, rater, name, _ in answers
            if name == "moral"
        ],
    )
    return pairs


def test_assisted_labels_are_marked_and_stay_out_of_dev_and_test(prepared, rated):
    alone, helped = prepared.aggregate(method="auto"), prepared.aggregate(assist=True)
    held_out = helped["item"].isin(rated["item_id"][rated["split"] != "train"])
    assert (helped["assisted"] == ~held_out).all()
    assert helped["label"][held_out].equals(alone["label"][held_out])
    assert not helped["label"].equals(alone["label"])
    prepared.export("release")
    assert {name: set(split["empathy_assisted"]) for name, split in load("release", "pairs").items()} == {
        "train": {True},
        "dev": {False},
        "test": {False},
    }
    assert "Never evaluate on them" in Path("release/README.md").read_text()


def test_plan_is_spearman_and_brown_backward():
    matrix = pd.DataFrame(
        [[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]], columns=list("abcd")
    )
    # ICC(1,1) is 0.165742, and 0.8 (1 - 0.165742) / (0.2 * 0.165742) is 20.1.
    found = empdata.plan(matrix, rater=list("abcd"), items=100, price=0.25).attrs
    assert [found[key] for key in ("ratings_per_item", "ratings", "cost")] == [21, 2100, 525]
    assert "too small" in found["notes"][-1]
    assert run("plan", long_file("1234", "2143", "4321"))["ratings_per_item"] is None


def test_top_up_spends_its_budget_on_the_disputed_items_within_the_cap():
    sure, split = "12" * 10, "12" * 2
    path = long_file(sure + split, sure + split[::-1])
    assert run("top-up", path, "--budget", 4, "--out", "more.csv")["ratings"] == 4
    assert pd.read_csv("more.csv").to_dict("list") == {"item": ["i20", "i21", "i22", "i23"], "ratings": [1] * 4}
    capped = run("top-up", path, "--budget", 100, "--max-ratings", 3)
    assert capped["ratings"] == 24
    assert "Only 24 of 100" in capped["notes"][-1]


def test_a_top_up_reaches_the_door_and_its_ratings_count_for_labels_but_not_agreement(prepared, rated):
    before = run("agreement")
    asked = prepared.top_up(budget=5, max_ratings=3)
    stored = dump(prepared)
    prepared.top_up(budget=5, max_ratings=3)
    assert dump(prepared) == stored
    run("push", "web")
    with serving(prepared):
        assert len(Rater(invite(prepared, "ann")[0]).start().finish()) == 5
    run("pull", "web")
    assert run("agreement") == before
    labels = prepared.aggregate()
    assert set(labels["item"][labels["ratings"] == 3]) == set(asked["item"])


def test_agreement_by_bin_source_and_field(prepared, rated):
    by_bin = {row["group"]: row["items"] for row in run("agreement", "--by", "bin") if row["question"] == "moral"}
    assert by_bin == {"all": 40} | rated["bin"].astype(str).value_counts().to_dict()
    assert {row["group"] for row in run("agreement", "--by", "source")} == {"all", "demo_stories"}
    assert "ingest --field theme" in refused("agreement", "--by", "theme")
    prepared.ingest(
        pd.read_json(STORIES, lines=True).assign(theme=lambda rows: rows.index % 2), fields={"theme": "theme"}
    )
    assert {row["group"] for row in run("agreement", "--by", "theme")} == {"all", "0", "0 + 1", "1"}


def test_an_exclusion_shows_both_figures_and_can_be_undone(prepared, rated):
    before = run("agreement", "--split", "all")
    run("raters", "exclude", "r0")
    after = run("agreement", "--split", "all")
    assert after[0]["alpha_with_excluded"] == before[0]["alpha"] != after[0]["alpha"]
    assert [row["excluded"] for row in run("raters", "check")] == [True, False, False]
    run("report")
    assert "with the 1 excluded" in Path("report.html").read_text()
    run("raters", "resume", "r0")
    assert run("agreement", "--split", "all") == before


def test_the_report_has_every_part_stands_alone_and_keeps_text_as_text(prepared, rated):
    configure(prepared, name="<b>mine</b>")
    run("report")
    page, alpha = Path("report.html").read_text(), run("agreement")[0]["alpha"]
    for part in (
        "Agreement",
        "Ratings",
        "How the questions relate",
        "Labels by similarity bin",
        "Raters",
        "The most disputed items",
    ):
        assert f"<h2>{part}</h2>" in page
    assert f"alpha was {alpha:.2f} for empathy" in page
    assert "&lt;script&gt;alert(1)" in page
    assert not [mark for mark in ("<script", "<b>mine", "://", "src=") if mark in page]
