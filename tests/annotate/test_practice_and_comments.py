"""Practice items, flags and comments at the door. All texts are invented, and all ratings simulated."""

import re
from pathlib import Path

import pandas as pd
import pytest
from door_kit import add_scored_texts, add_sets, comparing, seated
from kit import cli, configure, decoded, refused, run, write

REMARK = '=1+1 <script>alert("é")</script>\'; DROP TABLE comments; --\nsecond line'
GOLD = """kind,text,score,reason
practice,To practise on,2|3,Because it <b>listens</b>.
qualification,To qualify,1,
"""


@pytest.fixture
def texts(study):
    add_scored_texts(study, 3)
    return study


def words(rater):
    return " ".join(re.sub(r"(?s)<(script|style)>.*?</\1>|<[^>]+>", " ", rater.page.text).split())


def test_practice_comes_first_shows_the_expected_answer_only_afterwards_and_counts_for_nothing(texts):
    configure(texts, door__pause_after=1, door__max_share=0.5)
    assert run("import", "gold", write("gold.csv", GOLD))["practice"] == 1
    assert {"gold": 1, "practice": 1}.items() <= run("push", "web").items()
    (ann,) = seated(texts, "ann")
    assert "Practice 1 of 1" in words(ann)
    assert not any("listens" in page for page in ann.seen)
    number = ann.handout
    assert "You answered Low ✗ Not as expected Expected Middle or High" in words(ann.send(score=1))
    assert "Because it &lt;b&gt;listens&lt;/b&gt;." in ann.reload().page.text
    assert ann.press("answer", _handout=number, score=2).page.status_code == 409
    assert ann.press("go-on", _handout=number).texts == ("To qualify",)
    assert not ann.previous
    # Half of three items is two.
    assert ann.send(score=1).place == (1, 2)
    assert "2 saved" in words(ann.send(score=1).send(score=1))
    assert {"accepted": 3, "set_aside": 0}.items() <= run("pull", "web").items()
    assert texts.sql("SELECT count(DISTINCT item_id) FROM judgments").iloc[0, 0] == 3
    assert run("status")["set_aside"] == {}
    assert "shown only after" in cli("push", "mturk", "--out", "batch").err


def test_a_practice_item_without_a_reason_is_refused(texts):
    error = refused("import", "gold", write("gold.csv", GOLD.replace("Because it <b>listens</b>.", "")))
    assert re.search("gold.csv, (row|line) 2: a practice item needs a reason", error)


def test_a_practice_comparison_keeps_the_letters_of_its_file(study):
    name = add_sets(study, comparing("kinder", 3, "name: pick, type: best_worst"))
    row = {
        "post": "P",
        "reply_a": "First",
        "reply_b": "Second",
        "reply_c": "Third",
        "kind": "practice",
        "reason": "So.",
    }
    study.import_gold(pd.DataFrame([row | {"pick": '{"best": "A", "worst": "C"}'}]), protocol=name)
    study.push("web", protocol=name)
    for rater in seated(study, "ann", "bo"):
        assert [text.strip() for text in rater.fields] == ["P", "First", "Second", "Third"]
        assert "Most: A; Least: C ✓ As expected" in words(rater.send(pick__best="A", pick__worst="C"))


def test_a_comment_comes_with_an_answer_or_a_skip_stays_text_and_can_be_taken_back(texts):
    texts.push("web", round="pilot")
    (ann,) = seated(texts, "ann")
    first, number = ann.texts[0], ann.handout
    too_long = ann.press("answer", _handout=number, score=1, _comment="é" * 1001).page
    assert (too_long.status_code, "It has 1,001" in too_long.text, "é" * 1001 in too_long.text) == (422, True, True)
    assert ann.press("answer", _handout=number, _comment="Without an answer").page.status_code == 422
    assert {"accepted": 0, "comments": 0}.items() <= run("pull", "web").items()

    ann.press("answer", _handout=number, score=1, _comment=REMARK)
    # A second tab, whose box is empty.
    ann.press("answer", _handout=number, score=1)
    assert "&lt;script&gt;" in ann.go_back().page.text
    second, skipped = ann.reload().texts[0], ann.handout
    ann.press("skip", _handout=skipped, _flag="1")
    assert [run("pull", "web")["comments"] for _ in range(2)] == [2, 0]
    found = [(row["text"], row["name"], row["study_round"], row["flagged"], row["comment"]) for row in run("comments")]
    assert found == [(second, "ann", "pilot", True, ""), (first, "ann", "pilot", False, REMARK)]
    assert "FLAGGED" in cli("comments", "--out", "said.csv").out
    assert pd.read_csv("said.csv")["comment"][1] == f"'{REMARK}"

    ann.press("answer", _handout=skipped, score=2, _shown="1")
    texts.pull("web")
    assert [row["comment"] for row in run("comments")] == [REMARK]


def test_no_release_holds_a_comment_and_withdraw_erases_it_from_store_and_inbox(texts):
    texts.push("web", round="pilot")
    ann, bo = seated(texts, "ann", "bo")
    gone = ann.texts[0].split()[1]
    ann.send(score=1, _comment="quokka on a text").send(score=1, _comment="stays")
    bo.send(score=1, _comment="quokka by a rater")
    texts.pull("web")
    texts.aggregate()
    texts.export("release", private=True)
    assert "quokka" not in str(decoded(Path("release")))
    run("withdraw", "--text", gone)
    run("withdraw", "--rater", "bo")
    texts.pull("web")
    assert [row["comment"] for row in run("comments")] == ["stays"]
    assert [path for path in texts.path.rglob("*") if path.is_file() and b"quokka" in path.read_bytes()] == []
    assert run("rounds")[0]["items"] == 2
