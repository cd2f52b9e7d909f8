"""What a release tells of rounds, decisions, exclusions, practice and pay. Texts and raters are invented."""

import getpass
import json
from pathlib import Path

import krippendorff
import pandas as pd
import pytest
from door_kit import seated
from item_kit import WARMTH, protocol, replies
from kit import cli, configure, decoded, edit, load, rate, run

from empdata.corpora.releases import release_folder
from empdata.pipelines.training.examples import examples


def decide(study, author, *rows):
    study.adjudicate(pd.DataFrame(rows, columns=["item", "question", "decision", "reason"]), author=author)


def rows_of(folder, config):
    return [row for rows in release_folder.load(Path(folder), config).values() for row in rows]


def test_a_decided_label_is_marked_with_a_scrubbed_reason_and_a_pseudonym(prepared, rated, monkeypatch):
    monkeypatch.setenv("LOGNAME", "marisol")
    first, second = rated[0]["item_id"][:2]
    run("aggregate")
    run("export", "before")
    decide(prepared, None, (first, "empathy", 4, "Marisol asked lead@example.org."))
    decide(prepared, "kenji", (second, "empathy", 1, ""))
    run("export", "after")
    assert run("verify", "after")["verified"]
    rows = {row["id"]: row for split in load("after", "pairs").values() for row in split}
    columns = (
        "empathy",
        "empathy_uncertainty",
        "empathy_ratings",
        "empathy_adjudication_reason",
        "empathy_adjudicator",
    )
    assert [rows[first][name] for name in columns] == [4, None, 2, "[NAME] asked [EMAIL].", "adjudicator-1"]
    assert [rows[second][name] for name in columns] == [1, None, 2, None, "adjudicator-2"]
    assert {key for key, row in rows.items() if row["empathy_adjudicated"]} == {first, second}
    assert getpass.getuser() not in decoded("after").lower()
    assert "2 of 160 labels were adjudicated,** by 2 people" in Path("after/README.md").read_text()
    assert "adjudicat" not in decoded("before")
    changes = {one["config"]: one for one in run("diff", "before", "after")["configs"]}
    assert changes["pairs"]["columns_added"] == ["empathy_adjudicated", *columns[3:]]
    assert (changes["pairs"]["changed"], changes["ratings"]["changed"]) == (2, 0)
    fields = json.loads(Path("after/croissant.json").read_text())["recordSet"][0]["field"]
    assert {one["name"]: one["dataType"] for one in fields}["pairs/empathy_adjudicated"] == "sc:Boolean"
    taught = examples(Path("after"), "bi-encoder").by_split
    assert [row["label"] for rows in taught.values() for row in rows if row["id"] == first] == [4]


@pytest.fixture
def warm(study):
    configure(study, protocol=protocol("warm", WARMTH))
    study.import_items(replies().assign(split="train"), source="forum")
    return study


def test_a_reason_is_withheld_with_its_text_and_an_outdated_decision_is_told(warm):
    rate(warm, [("curt0", "r0", "warmth", 1), ("curt0", "r1", "warmth", 3)])
    decide(warm, "kenji", ("curt0", "warmth", 1, "It says: it happens."))
    configure(warm, release__withhold=["forum"])
    run("aggregate")
    run("export", "release")
    (row,) = [row for row in rows_of("release", "warm") if row["warmth_adjudicated"]]
    assert (row["warmth"], row["warmth_adjudication_reason"]) == (1, None)
    edit("protocols/warm.yaml", "1: Cold, ", "")
    rate(warm, [("curt0", "r0", "warmth", 2)])
    run("aggregate")
    assert "warmth: 1 decision not used" in cli("export", "release").err
    assert "adjudicat" not in decoded("release")


def test_the_card_tells_a_whole_study(warm):
    practice = {"kind": "practice", "post": "A post.", "reply": "A reply.", "warmth": "2", "reason": "Mild."}
    warm.import_gold(pd.DataFrame([practice]))
    value_of = {"That must hurt. What happened?": 3, "It happens.": 1, "Try to sleep well, and go outside.": 2}
    given = {}

    def rate_round(name, people, mistakes):
        run("push", "web", "--round", name, "--limit", 4)
        for who, rater in people.items():
            rater.reload()
            for _ in range(9):
                if not rater.handout or 'value="go-on"' in rater.page.text:
                    rater.press("go-on" if rater.handout else "begin", _handout=rater.handout)
                    continue
                post, reply = rater.fields
                value = mistakes.get(who) or value_of.get(reply, 2)
                if reply in value_of:
                    given.setdefault(name, {}).setdefault(who, {})[post, reply] = value
                rater.send(warmth=value, **({"_comment": "A private remark."} if reply in value_of else {}))
        run("pull", "web")

    configure(warm, ratings__per_item=3)
    run("push", "web", "--round", "pilot-1", "--limit", 4)
    names = ("annika", "bogdan", "chidi")
    people = dict(zip(names, seated(warm, *names), strict=True))
    rate_round("pilot-1", people, {"bogdan": 1, "chidi": 3})
    edit("protocols/warm.yaml", "prompt: Warm", "prompt: How warm is it")
    rate_round("pilot-2", people, {"chidi": 3})
    run("rounds", "--set-aside", "pilot-1")
    run("raters", "exclude", "chidi", "--reason", "Chidi gave | only 3s")
    run("pay", "--per-item", 0.25, "--record")
    run("aggregate")
    run("export", "release")
    card = Path("release/README.md").read_text()
    first, second = (line for line in card.splitlines() if "| 4 | 2 |" in line)
    assert first.startswith("| pilot-1 | no |")
    assert second.startswith("| pilot-2 | yes |")
    assert second.endswith("| changed: the wording of warmth |")
    for name, answers in given.items():
        table = pd.DataFrame(answers)[["annika", "bogdan"]].T
        alpha = krippendorff.alpha(table, value_domain=[1, 2, 3], level_of_measurement="ordinal")
        assert f"| {name} | warmth | {alpha:.3f} |" in card
    assert r"| 1 | \[NAME\] gave \| only 3s |" in card
    assert "3 raters answered practice items (1 in all)" in card
    assert "worked out at 0.25 for each item, which came to a median of" in card
    assert [(row["round"], row["study_round"]) for row in rows_of("release", "ratings")] == [("first", "pilot-2")] * 8
    assert "private remark" not in decoded("release")


def test_the_median_time_leaves_out_excluded_raters_and_unknown_times(warm):
    rows = [("curt0", "r0", 10), ("curt0", "r1", 20), ("curt1", "r0", 40), ("curt1", "r1", 90), ("curt2", "r0", None)]
    rows += [("curt0", "hasty", 1), ("curt1", "hasty", 1)]
    warm.import_ratings(pd.DataFrame(rows, columns=["item", "rater", "seconds"]).assign(question="warmth", value=2))
    run("raters", "exclude", "hasty", "--reason", "Too quick.")
    run("aggregate")
    run("export", "release")
    said = "The ratings of 1 more were excluded. The median time for an item was 30 s."
    assert said in Path("release/README.md").read_text()
