"""Pilots and the main study at the door. All ratings are simulated."""

import shutil
import sqlite3
from collections import Counter

import pandas as pd
import pytest
from door_kit import SCORED, Rater, add_scored_texts, seated
from kit import cli, configure, dump, edit, refused, run

from empdata.corpora.inbox import database
from empdata.corpora.inbox.database import Inbox
from empdata.pipelines.rating.tasks import in_hand
from empdata.study import Study


@pytest.fixture
def texts(study):
    """Six, with two ratings wanted for each."""
    add_scored_texts(study, 6)
    return study


def work_through(rater, score):
    shown = []
    while rater.reload().handout:
        shown += rater.texts
        rater.send(score=score)
    return shown


def counting(workspace):
    """How many ratings count, by round and value."""
    rows = workspace.sql("SELECT coalesce(study_round, ''), value FROM current_judgments").to_numpy()
    return Counter((name, int(value)) for name, value in rows)


def progress(workspace):
    study = Study.at(workspace.path)
    with study.store.read() as db:
        rows = in_hand(db, study.protocol(), 2)
    return sum(len(row["rated_by"]) for row in rows), sum(row["quota"] for row in rows)


def test_a_round_is_a_sample_that_a_repeated_push_keeps_and_a_larger_limit_extends(texts):
    before = dump(texts)
    assert run("push", "web", "--round", "a", "--limit", 2, "--dry-run")["would_push"] == 2
    assert dump(texts) == before
    assert run("push", "web", "--round", "a", "--limit", 2)["pushed"] == 2
    (ann,) = seated(texts, "ann")
    assert ann.place == (1, 2)
    first, before = work_through(ann, 1), dump(texts)
    for flags in (["--limit", 2], ["--limit", 1], []):
        assert run("push", "web", "--round", "a", *flags)["pushed"] == 0
    assert dump(texts) == before
    assert run("push", "web", "--round", "a", "--limit", 3)["pushed"] == 1
    assert ann.reload().place == (3, 3)
    first += work_through(ann, 1)

    assert "ends round a" in cli("push", "web", "--round", "b", "--limit", 3).err
    assert ann.reload().place == (1, 3)
    assert not ann.previous
    assert sorted(first + work_through(ann, 2)) == [f"Text {at}" for at in range(6)]
    texts.pull("web")
    listed = [(row["name"], row["items"], row["ratings"], row["open"]) for row in run("rounds")]
    assert listed == [("a", 3, 3, False), ("b", 3, 3, True)]


def test_items_sent_again_keep_both_answers_and_the_later_round_that_counts_gives_the_label(texts):
    texts.push("web", round="a", limit=2)
    ann, bo = seated(texts, "ann", "bo")
    first = work_through(ann, 1)
    bo.reload().send(score=1)
    on_its_way = bo.handout
    edit(SCORED, "How kind", "How warm")
    assert texts.push("web", round="b", again="a").attrs["pushed"] == 2
    assert "have changed" in ann.reload().page.text
    assert "How warm" in ann.press("begin").page.text
    assert sorted(work_through(ann, 3)) == sorted(work_through(bo.reload().press("begin"), 3)) == sorted(first)
    assert "notice" not in str(bo.press("answer", _handout=on_its_way, score=2).page.url)
    assert texts.pull("web").attrs["accepted"] == 8

    assert counting(texts) == {("b", 3): 4}
    own = Study.at(texts.path).ratings_by_round()
    assert {name: sorted(one.value) for name, one in own.items()} == {"a": [1, 1, 1, 2], "b": [3, 3, 3, 3]}
    assert [one.distinct("version") for one in own.values()] == [{row["version"]} for row in run("rounds")]
    assert [row["counts"] for row in run("rounds", "--set-aside", "b")] == [True, False]
    assert counting(texts) == {("a", 1): 3, ("a", 2): 1}
    assert any("b are set aside" in note for note in Study.at(texts.path).ratings().notes)
    assert progress(texts) == (4, 4)
    texts.rounds(count="b", set_aside="a")
    assert counting(texts) == {("b", 3): 4}


def test_the_main_study_asks_only_for_what_the_pilots_that_count_left_open(texts):
    texts.push("web", round="a", limit=2)
    ann, bo = seated(texts, "ann", "bo")
    pilot = work_through(ann, 1)
    bo.reload().send(score=1)
    # Not yet pulled, so only the door knows of these three.
    texts.push("web")
    assert ann.reload().place == (1, 4)
    assert not set(work_through(ann, 2)) & set(pilot)
    assert len(work_through(bo, 2)) == 5
    texts.pull("web")
    assert counting(texts) == {("a", 1): 3, ("", 2): 9}

    texts.rounds(set_aside="a")
    assert progress(texts) == (9, 12)
    texts.push("web")
    assert sorted(work_through(ann, 3)) == sorted(pilot)
    assert len(work_through(bo, 3)) == 1
    texts.pull("web")
    texts.rounds(count="a")
    assert counting(texts) == {("", 2): 9, ("", 3): 3}
    assert {name: len(one) for name, one in Study.at(texts.path).ratings_by_round().items()} == {
        "main study": 12,
        "a": 3,
    }


def test_a_share_counts_the_pilot_and_an_excluded_raters_pilot_items_go_out_at_once(texts):
    configure(texts, door__max_share=0.5, ratings__per_item=1)
    texts.push("web", round="a", limit=4)
    (ann,) = seated(texts, "ann")
    rated = work_through(ann, 1)
    assert len(rated) == 2
    texts.pull("web")
    configure(texts, door__max_share=0.6)
    assert texts.push("web").attrs["pushed"] == 4
    # 60% of six items is four.
    rated += work_through(ann, 1)
    assert len(rated) == 4
    texts.raters_exclude("ann")
    bo, cy = seated(texts, "bo", "cy")
    assert len({*work_through(bo, 1), *work_through(cy, 1)}) == 6


def test_each_round_has_its_own_checks_and_nobody_gets_one_twice_or_a_copy_of_an_item_they_rated(texts):
    configure(texts, door__gold_rate=0.3)
    texts.import_gold(pd.DataFrame({"text": ["Check 0", "Check 1"], "score": 1}))
    texts.push("web", round="a", limit=2)
    (ann,) = seated(texts, "ann")
    assert ann.place == (1, 3)
    first = sorted(work_through(ann, 1))
    copies = pd.DataFrame({"text": ["Check 0", "Check 1", *first[1:]], "score": 1})
    assert "--round a" in "".join(texts.import_gold(copies).attrs["notes"])
    texts.push("web", round="b", limit=4)
    assert ann.reload().place == (1, 5)
    assert sorted(first + work_through(ann, 1)) == ["Check 0", "Check 1", *(f"Text {at}" for at in range(6))]


def test_a_round_finishes_what_a_pilot_left_and_takes_a_top_up(texts):
    texts.push("web", round="a", limit=2)
    ann, bo, cy = seated(texts, "ann", "bo", "cy")
    pilot = work_through(ann, 1)
    texts.push("web", round="main")
    work_through(ann, 1)
    while bo.reload().handout:
        bo.send(score=3 if bo.texts[0] == pilot[0] else 1)
    texts.pull("web")
    assert progress(texts) == (12, 12)
    texts.top_up(budget=1, max_ratings=3)
    raised = texts.sql("SELECT text FROM top_ups JOIN item_texts USING (item_id) JOIN texts USING (text_id)")
    texts.push("web", round="main")
    assert progress(texts) == (12, 13)
    assert work_through(cy, 2) == raised["text"].tolist()


def test_a_limit_without_a_round_sends_one_sample_however_often_it_is_pushed(texts):
    configure(texts, ratings__per_item=1)
    texts.push("web", limit=2)
    assert len(work_through(seated(texts, "ann")[0], 1)) == 2
    texts.pull("web")
    assert [texts.push("web", limit=limit).attrs["pushed"] for limit in (2, 3)] == [0, 1]
    assert run("rounds") == []


def test_slips_are_refused_and_change_nothing(texts):
    texts.push("web", round="pilot-1", limit=2)
    before = dump(texts)
    for command, words in {
        "push web --round a/b": "as in pilot-1",
        "push web --round Pilot-1": "there is a round pilot-1",
        "push web --round b --limit 0": "from 1 up",
        "push web --again pilot-1": "with --round",
        "push web --round b --again pilot1": "pilot-1",
        "push mturk --out batch --round b": "--round is for",
        "rounds --set-aside pilot-1 --count b": "has no round",
        "rounds --set-aside pilot-1 --count pilot-1": "Choose one",
    }.items():
        assert words in refused(*command.split())
    assert run("rounds", "--set-aside", "pilot-1", "--dry-run")[0]["counts"] is False
    assert dump(texts) == before


def test_an_inbox_from_before_rounds_keeps_its_links_held_items_and_waiting_answers(texts, monkeypatch, tmp_path):
    texts.push("web")
    (ann,) = seated(texts, "ann")
    held, inbox, old = ann.send(score=2).handout, Inbox.of(texts.path), Inbox(tmp_path / "old" / "inbox.sqlite")
    with monkeypatch.context() as patch:
        patch.setattr(database, "MIGRATIONS", database.MIGRATIONS[:3])
        with old.transaction():
            pass
    copier = sqlite3.connect(old.path)
    copier.execute("ATTACH ? AS new", [str(inbox.path)])
    for table in ("settings", "tasks", "raters", "links", "handouts", "answers"):
        columns = ", ".join(row[1] for row in copier.execute(f"PRAGMA main.table_info({table})"))
        copier.execute(f"INSERT OR REPLACE INTO main.{table} SELECT {columns} FROM new.{table}")
    copier.commit()
    copier.close()
    shutil.copy(old.path, inbox.path)

    assert Rater(ann.link, ann.http).handout == held
    assert texts.pull("web").attrs["accepted"] == 1
    texts.push("web", round="a", limit=6)
    # The wording is the one that she read, and her earlier answer still fills its place.
    assert ann.reload().place == (1, 5)
    with inbox.transaction() as box:
        assert box.rows("PRAGMA foreign_key_check") == []
