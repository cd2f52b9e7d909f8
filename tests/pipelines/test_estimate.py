"""`estimate` and `sample-audit`. Ratings that are not from ../shared are simulated."""

from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from fake_openai import completion, material
from item_kit import WARMTH, protocol
from kit import configure, dump, rate, refused, run, shared, write
from loopback import serve
from scipy import stats

import empdata


def audited(name, seed):
    """The published ratings, with people's kept for a random sample of the items."""
    rows = pd.read_csv(shared(f"alt-test/{name}.csv"))
    sample = np.random.default_rng(seed).choice(rows["item"].unique(), 100, replace=False)
    return rows[(rows["kind"] != "human") | rows["item"].isin(sample)]


def simulated(items=400, sample=80, seed=0):
    """The model is a point too high, and for system b two."""
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame({"item": range(items), "system": np.resize(["a", "b"], items), "truth": rng.normal(size=items)})
    model = rows.assign(rater="m", value=rows["truth"] + 1 + (rows["system"] == "b") + rng.normal(0, 0.3, items))
    return pd.concat([model, rows.assign(rater="ann", value=rows["truth"])[:sample]]).round(3)


@pytest.mark.real
@pytest.mark.parametrize("name", ["cebab_stars", "10k_prompts"])
def test_the_estimate_is_ppi_pys(name):
    from ppi_py import ppi_mean_ci, ppi_mean_pointestimate

    rows = audited(name, 0)
    people = rows[rows["kind"] == "human"].groupby("item")["value"].mean()
    model = rows[rows["rater"] == "gpt-4o"].set_index("item")["value"].astype(float)
    arrays = people.to_numpy(), model[people.index].to_numpy(), model.drop(people.index).to_numpy()
    (found,) = empdata.estimate(rows, model_rater="gpt-4o", fixed_raters=True).to_dict("records")
    assert found["estimate"] == pytest.approx(ppi_mean_pointestimate(*arrays).item(), abs=1e-9)
    # Ours has Student's t and allows for the two figures that the sample gave.
    wider = stats.t.ppf(0.975, 98) / stats.norm.ppf(0.975) * (100 / 98) ** 0.5
    assert np.ptp(found["estimate_ci"]) == pytest.approx(wider * np.ptp(ppi_mean_ci(*arrays, alpha=0.05)), rel=0.01)


@pytest.mark.parametrize(("name", "least", "limit"), [("cebab_stars", 3, 5.4), ("10k_prompts", 1.2, 1.36)])
def test_gpt_4o_makes_a_hundred_audited_items_worth_more(name, least, limit):
    found = pd.concat([empdata.estimate(audited(name, seed), model_rater="gpt-4o") for seed in range(12)])
    assert least < found["gain"].mean() < 1.05 * limit
    assert set(found["audited"]) == {100}


def test_the_models_bias_is_shown_and_taken_out_of_each_group_and_their_difference():
    rows = simulated()
    found, truth = empdata.estimate(rows, model_rater="m", by="system"), rows[:400].groupby("system")["truth"].mean()
    assert found["model_only"].tolist() == pytest.approx(rows[:400].groupby("system")["value"].mean().tolist())
    assert found["people_only"].tolist() == pytest.approx(rows[400:].groupby("system")["value"].mean().tolist())
    assert found["estimate"].tolist() == pytest.approx(truth.tolist(), abs=0.12)
    assert found["difference"][1] == pytest.approx(found["estimate"][1] - found["estimate"][0])
    assert found["verdict"][1].startswith("No difference was found")
    assert found["gain"].min() > 2
    assert "taken as a simple random sample" in " ".join(found.attrs["notes"])


def test_a_useless_model_costs_at_most_five_percent():
    for seed in range(8):
        rows = simulated(seed=seed)
        rows.loc[rows["rater"] == "m", "value"] = np.random.default_rng(seed + 99).normal(size=400)
        (found,) = empdata.estimate(rows, model_rater="m").to_dict("records")
        assert np.ptp(found["estimate_ci"]) < 1.05 * np.ptp(found["people_only_ci"])


@pytest.mark.parametrize(
    ("rows", "reason"),
    [
        (simulated(sample=4), "people have rated 4 items, and it takes 5"),
        (simulated().assign(value=2), "people gave every item the same answer"),
        (simulated().assign(value=lambda rows: rows["item"].mod(3).map(dict(enumerate("xyz")))), "have no mean"),
    ],
)
def test_too_little_gives_null_with_the_reason(rows, reason):
    rows.to_csv("ratings.csv", index=False)
    (row,) = run("estimate", "ratings.csv", "--model-rater", "m")
    assert [row["estimate"], row["estimate_ci"], row["gain"]] == [None] * 3
    assert reason in row["note"]


def test_top_ups_are_refused_as_a_sample_and_left_out_beside_one():
    rows = simulated().assign(round="first")
    later = rows[:400].nlargest(50, "truth").assign(rater="bo", value=lambda rows: rows["truth"], round="top-up")
    pd.concat([rows[:400], later]).to_csv("ratings.csv", index=False)
    assert "only top-ups" in refused("estimate", "ratings.csv", "--model-rater", "m")
    found = empdata.estimate(pd.concat([rows, later]), model_rater="m")
    assert found.equals(empdata.estimate(rows, model_rater="m"))
    assert "50 top-up ratings left out" in " ".join(found.attrs["notes"])
    picked = empdata.estimate(pd.concat([rows[:400], later.assign(round="first")]), model_rater="m")
    assert "don't look like a random sample" in " ".join(picked.attrs["notes"])


def test_slips_are_named():
    simulated().to_csv("ratings.csv", index=False)
    assert "name a rater with --model-rater" in refused("estimate", "ratings.csv")
    assert 'there is no rater "gpt"' in refused("estimate", "ratings.csv", "--model-rater", "gpt")
    assert "No person has rated" in refused("estimate", "ratings.csv", "--model-rater", "m", "--model-rater", "ann")
    assert "Give --out" in refused("sample-audit", "ratings.csv", "--model-rater", "m", "--budget", 5)
    write("audit.csv", "item,chance,drawn\n0,0.5,yes\n1,50%,no\n")
    assert "audit.csv, row 3: chance" in refused(
        "estimate", "ratings.csv", "--model-rater", "m", "--audit", "audit.csv"
    )


def test_an_audit_of_files_goes_where_two_models_differ_and_its_chances_weigh_the_answers():
    first = simulated(sample=0).assign(kind="model")
    second = first.assign(rater="n", value=first["value"] + (first["item"] < 100))
    pd.concat([first, second]).to_csv("models.csv", index=False)
    drawn = run("sample-audit", "models.csv", "--budget", 60, "--out", "audit.csv")
    table = pd.read_csv("audit.csv").sort_values("item", ignore_index=True)
    # A quarter of the items have four times the mean doubt: √(1 + 4/2) times the chance.
    assert table["chance"][0] / table["chance"][399] == pytest.approx(3**0.5)
    assert (drawn["items"], table["drawn"].sum(), table["chance"].sum()) == pytest.approx((60, 60, 60))
    people = first.assign(rater="ann", kind="human", value=first["truth"])[table["drawn"] | (first["item"] > 389)]
    people.to_csv("people.csv", index=False)
    (found,) = run("estimate", "models.csv", "people.csv", "--audit", "audit.csv")
    kept = table[table["drawn"]]
    assert found["audited"] == 60
    assert found["people_only"] == pytest.approx(np.average(first["truth"][kept["item"]], weights=1 / kept["chance"]))


IDS = [f"i{at:02}" for at in range(60)]


@pytest.fixture
def replies(study):
    """Sixty invented replies."""
    configure(study, protocol=protocol("warm", WARMTH), ratings__per_item=1)
    study.import_items(pd.DataFrame({"id": IDS, "post": [f"Post {key}" for key in IDS], "reply": IDS}))
    return study


@pytest.fixture
def judged(replies):
    rate(replies, [(key, "m", "warmth", 1 + at % 3) for at, key in enumerate(IDS)], kind="model")
    return replies


@pytest.fixture
def sampled(replies):
    """A model has given the same answers as in `judged`, but on the first twenty one of its three is a point off."""
    asked = [count() for _ in IDS]

    def reply(request):
        at = int([*material(request).values()][-1][1:])
        usual = 1 + at % 3
        return completion({"warmth": str((1 if usual == 2 else 2) if at < 20 and not next(asked[at]) else usual)})

    with serve(reply) as url:
        configure(replies, llm__model="m", llm__base_url=f"{url}/v1")
        assert run("annotate", "--samples", 3)["answered"] == 60
    return replies


def audit():
    return {row["item_id"]: row for row in run("sql", "FROM audits")}


def rate_as_people(study, ids):
    rate(study, [(key, "ann", "warmth", min(2 + int(key[1:]) % 3, 3)) for key in ids])


def test_an_audit_goes_from_the_models_doubt_through_push_to_the_estimate_and_the_report(sampled):
    assert "sample-audit" in refused("estimate")
    drawn = [row["item"] for row in run("sample-audit", "--budget", 24, "--model-rater", "m")["sample"]]
    chance = {key: row["chance"] for key, row in audit().items()}
    assert chance["i00"] / chance["i59"] == pytest.approx((1 + 3 / 2) ** 0.5)
    assert (len(drawn), sum(chance.values())) == pytest.approx((24, 24))
    before = dump(sampled)
    run("sample-audit", "--budget", 24)
    assert dump(sampled) == before
    run("push", "web")
    assert sorted(row["item_id"] for row in run("sql", "FROM assignments")) == drawn
    assert run("annotate", "--samples", 3, "--dry-run")["items"] == 60
    rate_as_people(sampled, drawn[:12])
    assert "people have rated 12 of the audit's 24 items" in " ".join(sampled.estimate().attrs["notes"])
    rate_as_people(sampled, drawn)
    assert run("status")["next"] == "estimate"
    (found,) = run("estimate", "--model-rater", "m")
    weighted = np.average([min(2 + int(key[1:]) % 3, 3) for key in drawn], weights=[1 / chance[key] for key in drawn])
    assert (found["items"], found["audited"], found["model_only"], found["people_only"]) == pytest.approx(
        (60, 24, 2, weighted)
    )
    assert found["estimate_ci"][0] < 8 / 3 < found["estimate_ci"][1]
    assert "unequal chances" in " ".join(sampled.compare().attrs["notes"])
    run("report")
    assert "audited some of them, drawn with known chances" in Path("report.html").read_text()


def test_an_audit_is_drawn_anew_until_people_begin_and_then_only_grows(judged):
    first, second = (judged.sample_audit(budget=10, seed=seed)["item"].tolist() for seed in (1, 2))
    assert first != second
    run("sample-audit", "--budget", 0)
    assert audit() == {}
    judged.sample_audit(budget=10, seed=2)
    rate_as_people(judged, second[:1])
    assert "It can only grow" in refused("sample-audit", "--budget", 0)
    assert judged.sample_audit(budget=10, seed=3)["item"].tolist() == second
    assert set(judged.sample_audit(budget=30)["item"]) > set(second)
    assert sum(row["chance"] for row in audit().values()) == pytest.approx(30, abs=1)
    assert judged.sample_audit(budget=99)["chance"].tolist() == [1] * 60


def test_items_that_people_had_rated_count_for_themselves_alone(judged):
    """They are all of one kind, and would pull a plain mean down to 2."""
    pilot = [f"i{at:02}" for at in range(0, 60, 3)]
    rate_as_people(judged, pilot)
    drawn = judged.sample_audit(budget=10)["item"].tolist()
    assert not set(drawn) & set(pilot)
    assert judged.estimate()["estimate"].isna().all()
    rate_as_people(judged, drawn)
    assert judged.estimate()["people_only"][0] == pytest.approx(8 / 3, abs=0.06)
    run("withdraw", "--item", drawn[0])
    assert drawn[0] not in audit()


def test_a_top_up_on_a_models_labels_is_no_sample(judged):
    configure(judged, ratings__kinds=["model"])
    rate_as_people(judged, judged.top_up(budget=20)["item"])
    assert "only top-ups" in refused("estimate")


def test_tied_samples_count_as_their_mean(replies):
    """On the first 20 items the model's two samples are 1 and 2, and on the others both are 3."""
    asked = [count(1) for _ in IDS]

    def reply(request):
        index = int([*material(request).values()][-1][1:])
        return completion({"warmth": str(next(asked[index]) if index < 20 else 3)})

    with serve(reply) as url:
        configure(replies, llm__model="m", llm__base_url=f"{url}/v1")
        run("annotate", "--samples", 2)
    rate_as_people(replies, IDS[::5])
    (row,) = run("estimate")
    assert (row["items"], row["model_only"]) == pytest.approx((60, (20 * 1.5 + 40 * 3) / 60))


def test_exported_ratings_keep_the_audits_probabilities(sampled):
    rate_as_people(sampled, sampled.sample_audit(budget=24)["item"])
    (expected,) = run("estimate")
    configure(sampled, ratings__kinds=["human", "model"])
    run("ratings", "--out", "ratings.csv")
    model = pd.read_csv("ratings.csv")["rater"].mode()[0]
    (row,) = run("estimate", "ratings.csv", "--model-rater", model)
    assert [row["estimate"], *row["estimate_ci"]] == pytest.approx([expected["estimate"], *expected["estimate_ci"]])
