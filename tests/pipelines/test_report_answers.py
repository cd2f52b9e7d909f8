"""The report's verdict, troubles and steps, and a study in rounds. All texts and ratings are invented."""

import re
import shlex
from pathlib import Path

import pandas as pd
import pytest
from door_kit import Rater, invite, serving
from item_kit import WARMTH, protocol
from kit import AWKWARD, cli, configure, edit, long_file, run

from empdata.pipelines.analysis.assessment import Findings, assess


def row(reliability, interval, name="warmth", items=100, **more):
    figures = {"reliability": reliability, "reliability_ci": interval, "alpha": 0.3, "note": None}
    return {"question": name, "items": items, "pairable": items, "ratings": 2 * items} | figures | more


def rater(name, correlation, *reasons):
    flags = {"flagged": bool(reasons), "reasons": reasons, "excluded": False, "evidence": "enough"}
    return {"rater": name, "correlation": correlation} | flags


def words(path="report.html"):
    page = Path(path).read_text().partition("</style>")[2]
    return " ".join(re.sub(r"<[^>]+>", " ", page.replace("<wbr>", "")).split())


@pytest.mark.parametrize(
    ("rows", "headline"),
    [
        ([row(0.85, [0.78, 0.9])], "Yes."),
        ([row(1, None)], "Yes."),
        ([row(0.9, None)], "Too early to tell."),
        ([row(0.68, [0.45, 0.79])], "Too early to tell."),
        ([row(0.82, [0.6, 0.9])], "Yes, for tentative conclusions."),
        ([row(0.7, [0.6, 0.78]), row(0.9, [0.85, 0.95], "tact")], "Yes, for tentative conclusions."),
        ([row(0.5, [0.3, 0.65])], "Not yet."),
        ([row(None, None, alpha=-1)], "Not yet."),
        ([row(0.5, [0.3, 0.65]), row(0.9, [0.85, 0.95], "tact")], "For 1 of 2 questions."),
        ([row(0.99, [0.9, 1], items=19)], "Too early to tell."),
        ([row(0.75, [0.2, 0.92])], "Too early to tell."),
        ([row(None, None, alpha=None)], "Too early to tell."),
        ([], "Too early to tell."),
    ],
)
def test_the_verdict_follows_the_stated_bounds(rows, headline):
    assert assess(rows).headline == headline


def test_comparisons_are_judged_by_both_halves_of_their_answers():
    found = assess([row(None, None)], Findings(split_half={"warmth": 0.25}, split_half_by={"system": 0.9}))
    assert found.questions[0].reliability == pytest.approx(2 * 0.25 / 1.25)
    assert found.headline == "For scores by system, but not for single items."


def test_more_ratings_are_advised_only_where_a_study_could_collect_them():
    def advice(needed, **more):
        return " ".join(
            one.text for one in assess([row(0.5, [0.3, 0.65], **more)], Findings(needed={"warmth": needed})).steps
        )

    assert "about 8 ratings an item" in advice(8)
    assert "962" not in advice(962)
    assert "mend the wording of warmth" in advice(962)
    assert "Add items that differ" in advice(962, note="the ratings are skewed: 90% are 6")


def test_a_raters_name_stays_one_word_in_a_command():
    raters = [rater("a; rm b", 0.0, "like guessing: on warmth")]
    step = assess([row(0.9, [0.85, 0.95])], Findings(raters=raters, files=["my ratings.csv"])).steps[0]
    assert shlex.split(step.command) == ["empdata", "report", "my ratings.csv", "--exclude", "a; rm b"]


@pytest.mark.parametrize(
    ("others", "command"),
    [
        ([rater("careless", 0.02, "like guessing: on warmth")], "empdata raters exclude careless"),
        ([rater("constant", None, "straight-lining: 100%")], "empdata raters exclude constant"),
        ([], "empdata raters check"),
    ],
)
def test_only_careless_raters_are_suggested_for_exclusion(others, command):
    raters = [rater("fast", 0.91, "speed: 1.0 s an item"), rater("usual", 0.85), *others]
    assert assess([row(0.9, [0.85, 0.95])], Findings(raters=raters)).steps[0].command == command


@pytest.mark.parametrize(
    ("ratings", "flags", "expected"),
    [
        (("1232", "2123"), [], "no verdict without an interval"),
        (("1234512345", "1234512344"), [], "takes 20 items"),
        (("1234512345",) * 2, [], "takes 20 items"),
        (("12345" * 8,) * 2, [], "are reliable"),
        (("1" * 39 + "2",) * 2, [], "can't be told from chance"),
        (("12345" * 8,) * 2, ["--no-ci"], "no verdict without an interval"),
    ],
)
def test_agreement_verdict_needs_evidence(ratings, flags, expected):
    assert expected in run("agreement", long_file(*ratings), *flags)[0]["verdict"]


def test_a_tiny_study_gets_no_verdict_and_no_reliability_far_below_zero():
    path = long_file("12453", "32415")
    low, high = run("agreement", path)[0]["reliability_ci"]
    assert low < -10
    assert run("report", path)["verdict"] == "Too early to tell."
    for shown in (words(), cli("agreement", path, "--all").out):
        assert f"≤0 to {high:.2f}" in shown
        assert f"{low:.2f}" not in shown


def rate_all(raters, answer):
    for at, rater in enumerate(raters):
        if not rater.reload().handout:
            rater.start()
        while rater.handout:
            number = int(re.search(r"Reply (\d+)", rater.page.text)[1])
            flag = {"_flag": "1", "_comment": AWKWARD} if (at, number) == (0, 0) else {}
            rater.send(warmth=answer(at, number), **flag)


def test_status_pay_and_the_report_follow_a_study_through_two_pilots(study):
    items = pd.DataFrame({"id": f"r{at}", "post": "A post.", "reply": f"Reply {at}"} for at in range(6))
    study.import_items(items, protocol=protocol("warm", WARMTH))
    configure(study, protocol="warm")
    with serving(study):
        run("push", "web", "--round", "pilot-1", "--limit", 6)
        raters = [Rater(link) for link in invite(study, "ann", "bo")]
        rate_all(raters, lambda rater, item: (item + rater * (item > 2)) % 3 + 1)
        assert "12 answers at the door" in cli("pay", "--per-item", 1).err
        run("pull", "web")
        assert (run("status")["done"], run("status")["next"]) == (12, "agreement --by round")
        run("rounds", "--set-aside", "pilot-1")
        run("report")
        assert "These figures are of pilot-1, which is set aside" in words()
        edit("protocols/warm.yaml", "prompt: Warm", "prompt: How warm")
        run("push", "web", "--round", "pilot-2", "--again", "pilot-1")
        rate_all(raters[:1], lambda _, item: item % 3 + 1)
        run("pull", "web")
        status = run("status")
        assert [status[key] for key in ("done", "wanted", "open_round", "flagged_items")] == [6, 12, "pilot-2", 1]
        assert status["not_counted"] == {"other_rounds": 12}
        assert [(one["items"], one["done"]) for one in status["by_rater"]] == [(12, 6), (6, 0)]
        rate_all(raters[1:], lambda _, item: item % 3 + 1)
        run("pull", "web")
    assert [one["owed"] for one in run("pay", "--per-item", 0.5)] == [6, 6]
    run("report")
    page = Path("report.html").read_text()
    assert re.search(r"Rounds .* pilot-1 6 .* set aside pilot-2 \(open\) 6 1\.00 \+0\.\d\d", words())
    assert "Items that raters flagged: r0" in words()
    assert "&lt;script&gt;alert(1)" in page
    assert "<script" not in page
    assert set(re.findall(r'href="#([^"]+)"', page)) <= set(re.findall(r' id="([^"]+)"', page))


@pytest.mark.parametrize(("yes_count", "expected"), [(20, "Yes."), (1, "Too early to tell.")])
def test_perfect_agreement_on_a_rare_answer_has_no_verdict(yes_count, expected):
    """Of 40 items, chance gives 20 disagreements or 1.95, so the bound is 1 - 3 / 20 or below 0."""
    lines = [f"i{index},{name},{int(index < yes_count)}\n" for index in range(40) for name in ("ann", "bo")]
    Path("ratings.csv").write_text("item,rater,value\n" + "".join(lines))
    assert run("report", "ratings.csv")["verdict"] == expected
