"""`report`, `status` and `raters check` on items, spans and comparisons. All texts and ratings are invented."""

import json
import re
from pathlib import Path

import krippendorff
import pandas as pd
import pytest
from kit import cli, run

import empdata
from empdata.corpora.store import judgments, raters, sets
from empdata.study import Study

POSTS = 12
REPLIES = pd.DataFrame(
    {"id": f"{post:02}-{system}", "post": f"Post {post}", "reply": f"one two three {system}"}
    | {"system": system, "topic": f"topic {post % 2}"}
    for post in range(POSTS)
    for system in ("good", "poor")
)


def study_for(protocol, monkeypatch):
    workspace = empdata.init("study", protocol=protocol)
    monkeypatch.chdir(workspace.path)
    workspace.import_items(REPLIES)
    return workspace


def store(workspace, rows):
    study = Study.at(workspace.path)
    with study.store.write() as db:
        for name in {row["rater_id"] for row in rows}:
            raters.add(db, name, "human")
        judgments.add(db, study.protocol(), rows, "test")


def report_text():
    run("report")
    return " ".join(re.sub(r"<[^>]+>", " ", Path("report.html").read_text().replace("<wbr>", "")).split())


@pytest.fixture
def compared(monkeypatch):
    """Two raters always choose the good reply. A third takes the first place, where it stands on every other post."""
    workspace = study_for("reply-preference", monkeypatch)
    workspace.sample_sets(within="post", times=1)
    rows = []
    for post in range(POSTS):
        good, poor = f"{post:02}-good", f"{post:02}-poor"
        shown = [good, poor] if post % 2 else [poor, good]
        answer = {"item_id": sets.set_id(shown), "question": "supportive", "shown": shown}
        rows += [answer | {"rater_id": name, "value": good} for name in ("r1", "r2")]
        rows.append(answer | {"rater_id": "hasty", "value": shown[0]})
    store(workspace, rows)
    return workspace


def test_the_report_scores_the_systems_and_no_attribute_that_a_set_shares(compared):
    page = report_text()
    # The good system wins 12 + 12 + 6 of 36 and loses 6: (30 - 6) / 36.
    assert re.search(r"by system .* good 0\.67 .* poor -0\.67 ", page)
    assert "0.67 for good (95% CI" in page
    assert "by topic" not in page
    assert f"{POSTS} sets of 2 items shown side by side" in page
    assert "How often each answer was given" not in page
    assert page.count("alpha counts the place of each item") == 1


def test_the_report_keeps_unconnected_items_in_their_groups(compared):
    assert re.search(r"of which the first 16 are shown.* 1 (\d\d)-good .{,40} \1-poor ", report_text())


def test_the_report_scores_by_the_method_of_the_labels(compared):
    run("rank", "--method", "bradley-terry")
    assert "the Bradley-Terry scores for supportive" in report_text()


def test_a_rater_who_takes_the_first_place_is_flagged_and_has_no_bias_on_a_scale(compared):
    rows = {row["rater"]: row for row in run("raters", "check")}
    assert {name: row["first_place"] for name, row in rows.items()} == {"hasty": 1, "r1": 0.5, "r2": 0.5}
    assert "A won 100% of their 12 choices" in " ".join(rows["hasty"]["reasons"])
    assert rows["hasty"]["alpha_without"] == pytest.approx(1)
    assert {row["bias"] for row in rows.values()} == {None}
    assert "Chose the first" in report_text()


def test_status_asks_for_a_push_between_a_top_up_and_its_ratings(compared):
    run("split")
    run("push", "web")
    run("top-up", "--budget", 3)
    assert run("status")["next"] == "push web"
    run("push", "web")
    assert run("status")["next"] == "pull web"


MARKS = {"r1": [1, 1, 0, 0], "r2": [1, 1, 0, 0], "r3": [1, 0, 0, 0]}


@pytest.fixture
def marked(monkeypatch):
    """In every reply of four words, two raters mark the first two, and a third only the first."""
    workspace = study_for("reply-empathy", monkeypatch)
    quotes = {"r1": "one two", "r2": "one two", "r3": "one"}
    spans = {name: json.dumps([{"start": 0, "end": len(quote), "quote": quote}]) for name, quote in quotes.items()}
    rows = [{"item_id": item, "rater_id": name, "value": spans[name]} for item in REPLIES["id"] for name in spans]
    store(workspace, [row | {"question": "explorations_evidence"} for row in rows])
    return workspace


def test_spans_count_in_a_raters_f1_and_in_alpha_without_them(marked):
    rows = {row["rater"]: row for row in run("raters", "check")}
    # r3 shares 1 word with each of two others, and marks 1 to their 2: 2 * 2 / (2 + 4).
    assert rows["r3"]["token_f1"] == pytest.approx(2 / 3)
    others = [MARKS[name] * len(REPLIES) for name in ("r2", "r3")]
    assert rows["r1"]["alpha_without"] == pytest.approx(krippendorff.alpha(others, level_of_measurement="nominal"))
    assert rows["r3"]["alpha_without"] == pytest.approx(1)


def test_the_report_shows_the_marks_and_their_f1(marked):
    page = report_text()
    # The three pairs of raters share 2 + 1 + 1 words, and mark 4 + 3 + 3: 2 * 4 / 10.
    assert re.search(r"Token F1 explorations_evidence 24 .* 0\.80 .*How often", page)
    assert "r1 “one two” r2 “one two” r3 “one”" in page
    # One rater in three marks 25% of the words, and the others 50%.
    assert "up to 30% 33% up to 50% 67%" in page
    assert "under reply-empathy" in page


def test_the_hints_of_status_lead_to_pairs_of_replies_to_one_post(monkeypatch):
    workspace, steps = study_for("reply-preference", monkeypatch), []
    for _ in range(3):
        steps.append(run("status")["next"])
        assert cli(*steps[-1].split()).code == 0
    assert steps == ["split", "sample-sets --within post", "push web"]
    assert workspace.status().attrs["sent"] == POSTS


def test_status_points_to_the_protocol_that_has_the_items(study):
    study.import_items(REPLIES, protocol="reply-empathy")
    assert cli("status").err.endswith("Next: empdata status --protocol reply-empathy\n")
    assert cli("status", "--protocol", "reply-empathy").err.endswith("Next: empdata split\n")
