"""`pay` and `status` on a study half-way through. All texts, answers and times are invented."""

import csv
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pandas as pd
import pytest
from door_kit import seated
from item_kit import WARMTH, answer, protocol, replies
from kit import cli, configure, refused, run

from empdata.annotate import intake
from empdata.corpora.store import gold, meta, raters, remotes
from empdata.study import Study

MONDAY = datetime(2025, 3, 10, 9)


@pytest.fixture
def nine(study):
    """Nine items, each of which wants two ratings."""
    study.import_items(replies(), protocol=protocol("warm", WARMTH))
    configure(study, protocol="warm")
    return study


def submit(workspace, account, item, seconds=60, at=MONDAY, *, value=2, name=None, quota=2, **more):
    """As a pull would store it."""
    study = Study.at(workspace.path).with_protocol(name)
    with study.store.write() as db:
        known = [one for one in remotes.of_target(db, "web") if one.protocol.name == study.protocol().name]
        remote = known[0] if known else remotes.add(db, "web", "door", study.protocol())
        given = {} if more.get("state") == "skipped" else {"warmth": value}
        one = intake.Submission(f"{account}-{item}", item, account, given, seconds, at, **more)
        intake.take(db, remote, [one], lambda _: quota)


def add_check(workspace):
    check = {"item_id": "check", "round": "gold", "texts": ["a", "b"], "summaries": [], "answers": {"warmth": ["2"]}}
    with Study.at(workspace.path).store.write() as db:
        gold.replace(db, "warm", [check])


def exclude(workspace, rater):
    with Study.at(workspace.path).store.write() as db:
        raters.set_excluded(db, rater, "careless")


def recorded(workspace):
    with Study.at(workspace.path).store.read() as db:
        return meta.recall(db, "pay")


def paid(*flags, keys=("items", "minutes", "owed")):
    return {row["name"]: tuple(row[key] for key in keys) for row in run("pay", *flags)}


def test_all_work_is_paid_once_and_idle_time_is_capped(nine):
    add_check(nine)
    submit(nine, "ann", "kind0")
    submit(nine, "ann", "kind0", 500, value=3)
    submit(nine, "ann", "check")
    submit(nine, "ann", "kind1", 8 * 3600)
    submit(nine, "ann", "kind2", 30, state="skipped")
    submit(nine, "ann", "kind0", 90, name=protocol("other", WARMTH))
    submit(nine, "bo", "kind0", quota=1)
    submit(nine, "bo", "kind1", state="late")
    submit(nine, "bo", "kind2", value=9)
    exclude(nine, "rater-002")
    # Ann: 1 + 1 + 10 + 0.5 + 1.5 minutes. Bo: a surplus, a late and an invalid answer.
    assert paid("--hourly", 15) == {"ann": (4, 14, 3.5), "bo": (3, 3, 0.75)}
    assert paid("--hourly", 15, "--cap", 2)["ann"] == (4, 6, 1.5)
    assert paid("--per-item", 0.35, "--record", keys=("owed", "hourly", "skipped", "excluded")) == {
        "ann": (1.4, 6, 1, False),
        "bo": (1.05, 21, 0, True),
    }
    assert recorded(nine) == {"basis": "per_item", "rate": 0.35, "hourly": 13.5}
    shown = cli("pay", "--hourly", 15, "--record", "--dry-run", "--out", "pay.csv")
    assert "You owe 4.25 in all." in shown.out
    assert "leaves out 470.0 minutes" in shown.err
    assert (recorded(nine)["rate"], Path("pay.csv").exists()) == (0.35, False)


def test_trial_rate_is_not_recorded(nine):
    submit(nine, "ann", "kind0")
    run("pay", "--hourly", 1)
    assert recorded(nine) is None


def test_default_cap_follows_each_protocols_median(nine):
    for item in replies()["id"][:8]:
        submit(nine, "ann", item, 15 * 60)
    submit(nine, "bo", "kind0", 8 * 3600)
    for item, seconds in (("kind0", 60), ("kind1", 60), ("kind2", 3600)):
        submit(nine, "cy", item, seconds, name=protocol("quick", WARMTH))
    # The caps are 3 x 15 minutes, and 10 for the protocol whose median is 1.
    assert paid("--hourly", 60) == {"ann": (8, 120, 120), "bo": (1, 45, 45), "cy": (3, 12, 12)}


def test_single_idle_item_is_capped(nine):
    submit(nine, "ann", "kind0", 8 * 3600)
    assert paid("--hourly", 60) == {"ann": (1, 60, 60)}


def test_work_on_withdrawn_item_is_paid_once(nine):
    submit(nine, "ann", "kind0", 120)
    submit(nine, "ann", "kind1")
    answer(nine, "warm", [("kind0", "cy", "warmth", 2)])
    before = run("pay", "--per-item", 1)
    run("withdraw", "--item", "kind0")
    submit(nine, "ann", "kind0", 120)
    assert run("pay", "--per-item", 1) == before
    submit(nine, "bo", "kind0", 180)
    assert paid("--per-item", 1)["bo"] == (1, 3, 1)


def test_withdrawn_raters_work_is_printed_and_paid(nine):
    submit(nine, "ann", "kind0", 120)
    submit(nine, "ann", "kind1", 30, state="skipped")
    work = {"rater": "rater-001", "name": "ann", "items": 1, "skipped": 1, "untimed": 0, "minutes": 2.5}
    assert run("withdraw", "--rater", "ann", "--dry-run")["work"] == [work]
    shown = cli("withdraw", "--rater", "ann").out
    assert shown.index("2.5") < shown.index("judgments")
    assert paid("--hourly", 12, keys=("rater", "minutes", "owed")) == {None: ("rater-001", 2.5, 0.5)}


def test_undone_import_takes_its_withdrawn_work(nine):
    nine.import_ratings(pd.DataFrame({"item": ["kind0", "kind1"], "rater": "cy", "warmth": [1, 2]}))
    import_run = int(nine.history()["run"].max())
    run("withdraw", "--item", "kind0")
    assert paid("--per-item", 1, keys=("items",)) == {"cy": (2,)}
    run("undo", import_run)
    assert paid("--per-item", 1) == {}


def test_unpulled_work_survives_withdrawal(nine):
    run("push", "web")
    (rater,) = seated(nine, "ann")
    rater.send(warmth=2)
    run("pull", "web")
    rater.send(warmth=2)
    assert run("withdraw", "--rater", "ann")["work"][0]["items"] == 2
    assert paid("--per-item", 1, keys=("owed",)) == {None: (2,)}


def test_half_a_cent_goes_to_the_rater_and_a_name_is_no_formula(nine):
    submit(nine, "=ann", "kind0")
    run("pay", "--per-item", 1.005, "--out", "pay.csv")
    (row,) = csv.DictReader(Path("pay.csv").read_text().splitlines())
    assert (row["name"], row["owed"]) == ("'=ann", "1.01")


def test_work_without_a_time_is_unknown_and_a_crowd_pays_its_own(nine):
    answer(nine, "warm", [(item, "cy", "warmth", 2) for item in ("kind0", "kind1")])
    submit(nine, "worker", "kind0", platform="prolific")
    submit(nine, "ann", "kind1", 120)
    assert paid("--hourly", 12, keys=("minutes", "owed", "untimed", "paid_by")) == {
        "cy": (None, None, 2, None),
        "worker": (1, 0.2, 0, "Prolific"),
        "ann": (2, 0.4, 0, None),
    }
    shown = cli("pay", "--hourly", 12)
    assert "You owe 0.40 in all." in shown.out
    assert "No time is known for 2 items" in shown.err
    assert paid("--per-item", 1)["cy"] == (2, None, 2)


def test_two_weeks_share_no_item_even_if_it_was_edited_in_the_second(nine):
    submit(nine, "ann", "kind0")
    submit(nine, "ann", "kind0", at=MONDAY + timedelta(8), value=3)
    submit(nine, "ann", "kind1", 120, datetime(2025, 3, 17))
    assert paid("--per-item", 1, "--before", "2025-03-17") == {"ann": (1, 1, 1)}
    assert paid("--per-item", 1, "--since", "2025-03-17") == {"ann": (1, 2, 1)}


def test_pay_refuses_terms_that_make_no_sense(study):
    assert "either --hourly or --per-item" in refused("pay")
    assert "either --hourly or --per-item" in refused("pay", "--hourly", 1, "--per-item", 1)
    assert "--hourly is nan" in refused("pay", "--hourly", "nan")
    assert "--per-item is -1" in refused("pay", "--per-item=-1")
    assert "year-month-day" in refused("pay", "--hourly", 1, "--since", "10/03/25")
    assert (run("pay", "--hourly", 1), recorded(study)) == ([], None)


def test_the_sums_of_status_agree_and_surplus_finishes_nothing(nine):
    add_check(nine)
    for name in ("ann", "bo", "cy"):
        submit(nine, name, "kind0", quota=3, at=MONDAY + timedelta(minutes=ord(name[0])))
    for name, item in [("ann", "check"), ("ann", "kind1"), ("dee", "kind2")]:
        submit(nine, name, item)
    submit(nine, "ann", "kind2", name=protocol("other", WARMTH))
    exclude(nine, "rater-004")
    nine.import_ratings(pd.DataFrame({"item": ["elsewhere"], "rater": "ed", "warmth": 1}), value="warmth")
    status = run("status")
    assert (status["done"], status["wanted"]) == (3, 18)
    assert status["not_counted"] == {"beyond_quota": 1, "excluded": 1, "other_items": 1}
    assert [(row["items"], row["done"], row["checks"]) for row in status["by_rater"]] == [
        (2, 2, 1),
        (1, 1, 0),
        *[(1, 0, 0)] * 3,
    ]
    assert (status["per_day"], status["expected_finish"]) == (None, None)
    assert cli("status").out.startswith("3 of 18 ratings done (16%) for warm. 1 of 9 items complete")


def test_the_expected_finish_follows_the_pace_since_the_first_rating(nine):
    now = meta.now()
    for item in ("kind0", "kind1", "kind2"):
        for name in ("ann", "bo"):
            submit(nine, name, item, at=now - timedelta(days=2))
    status = run("status")
    # Six in two days leaves twelve for four more.
    assert status["per_day"] == 3
    finish = datetime.fromisoformat(status["expected_finish"])
    assert abs(finish - now.replace(tzinfo=UTC) - timedelta(days=4)) < timedelta(minutes=5)
