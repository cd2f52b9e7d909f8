"""Adjudication through a sheet. The posts, replies and ratings are invented."""

import csv
import getpass
from pathlib import Path

import pandas as pd
import pytest
from door_kit import seated
from item_kit import EVIDENCE, WARMTH, answer, protocol, replies, sets_of
from kit import AWKWARD, cli, configure, dump, edit, rate, refused, run, workbook, write

from empdata.schemas.errors import InputError
from empdata.schemas.protocol import load_protocol

WHY = "{name: why, type: text, prompt: Why, required: false}"
# The standard deviations are 1.15 (curt0), 1 (long0), 0.58 (kind0) and 0 (kind1).
GIVEN = {"kind0": "332", "curt0": "131", "long0": "123", "kind1": "333"}


def items_rated(study, *questions, given=GIVEN, name="warmth"):
    configure(study, protocol=protocol("warm", *questions))
    study.import_items(replies().assign(split=["train", "test", "train"] * 3))
    rate(study, [(item, f"r{at}", name, value) for item, values in given.items() for at, value in enumerate(values)])
    return study


@pytest.fixture
def warm(study):
    items_rated(study, WARMTH, WHY)
    rate(study, [("curt0", "r1", "why", f"={AWKWARD}")])
    return study


def sheet(name="disputes.csv"):
    run("adjudicate", "--out", name)
    with Path(name).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def decide(study, item, decision, reason="", use="", question="warmth", **flags):
    row = {"item": item, "question": question, "decision": decision, "reason": reason, "use": use}
    return study.adjudicate(pd.DataFrame([row]), **flags).attrs


def decided(question="warmth"):
    rows = [row for row in run("labels") if (row["method"], row["question"]) == ("adjudicated", question)]
    return {row["item"]: row["label"] for row in rows}


def test_the_sheet_has_the_most_disputed_first_with_each_answer_and_explanation(warm):
    rows = sheet()
    assert [row["item"] for row in rows] == ["curt0", "long0", "kind0"]
    first = rows[0]
    assert (first["post"], first["reply"], first["question"]) == ("I failed my exam.", "It happens.", "warmth")
    assert [first[f"answer_r{at}"] for at in range(3)] == ["1 (Cold)", "3 (Warm)", "1 (Cold)"]
    assert first["explanation_r1"] == f"'={AWKWARD}"
    assert (first["decision"], first["reason"], first["use"]) == ("", "", "")
    assert "2 said 1 (Cold); 1 said 3 (Warm)" in cli("adjudicate").out
    assert run("adjudicate", "disputes.csv")["decided"] == 0


def test_a_decision_is_the_label_at_once_and_after_aggregate_and_changes_no_rating_or_alpha(warm):
    before = run("ratings"), run("agreement")
    found = decide(warm, "curt0", "3", "It is honest.")
    assert (found["disputed"], found["settled"]) == (3, 1)
    assert decided() == {"curt0": "3"}
    run("aggregate")
    assert {row["item"]: row["label"] for row in run("labels") if row["item"] != "kind0"} == {
        "curt0": "3",
        "long0": "2",
        "kind1": "3",
    }
    assert (run("ratings"), run("agreement")) == before
    assert run("sql", "SELECT author FROM decisions") == [{"author": getpass.getuser()}]
    last = sheet()[-1]
    assert (last["item"], last["decided"], last["decided_because"]) == ("curt0", "3 (Warm)", "It is honest.")


@pytest.mark.parametrize("form", ["semicolons", "xlsx"])
def test_a_sheet_is_read_as_spreadsheets_save_it_and_a_repeat_changes_nothing(warm, form):
    rows = [
        ["Reason", "decision", "question", "item"],
        ["'- so; it’s fine", "warm ", "warmth", "long0"],
        ["", "", "warmth", "kind0"],
        ["", "2,0" if form == "semicolons" else 2.0, "warmth", "curt0"],
        ["", "1 (Cold)", "warmth", "kind1"],
    ]
    text = "".join(";".join(f'"{cell}"' for cell in row) + "\r\n" for row in rows)
    name = workbook(disputes=rows) if form == "xlsx" else write("filled.csv", text.encode("utf-8-sig"))
    found = run("adjudicate", name, "--author", "ann")
    assert (found["decided"], found["settled"]) == (3, 2)
    assert "2 decisions without a reason" in found["notes"][0]
    assert decided() == {"long0": "3", "curt0": "2", "kind1": "1"}
    assert run("sql", "SELECT reason FROM decisions WHERE item_id = 'long0'") == [{"reason": "- so; it’s fine"}]
    before = dump(warm)
    assert run("adjudicate", name, "--author", "bo")["unchanged"] == 3
    assert dump(warm) == before


@pytest.mark.parametrize(
    ("row", "said"),
    [
        ("curt0,warmth,5,,", 'decision is "5", but the answers to warmth are 1 (Cold), 2 (Mild), 3 (Warm)'),
        ("curt0,warmth,2.5,,", 'decision is "2.5"'),
        ("crut0,warmth,2,,", 'Did you mean "curt0"?'),
        ("curt0,wamth,2,,", "with ratings are warmth"),
        ("curt0,warmth,,because,", "no decision. Fill it in"),
        ("curt0,warmth,2,,golden", "Write gold, example or none"),
        ("curt0,warmth,2,,example", "an example needs a reason"),
        ("long0,warmth,1,,", "two decisions on one question"),
    ],
)
def test_a_wrong_row_is_named_and_nothing_is_stored(warm, row, said):
    before = dump(warm)
    error = refused("adjudicate", write("f.csv", f"item,question,decision,reason,use\nlong0,warmth,2,,\n{row}\n"))
    assert "f.csv, row 3: " in error
    assert said in error
    assert dump(warm) == before


def test_a_changed_decision_supersedes_and_one_can_be_taken_back(warm):
    run("aggregate")
    decide(warm, "long0", "1", "first")
    decide(warm, "long0", "3", "second")
    decide(warm, "long0", "", "third")
    assert decided() == {"long0": "3"}
    assert decide(warm, "long0", "Take back")["settled"] == 0
    assert [row["label"] for row in run("labels") if row["item"] == "long0"] == ["2"]
    kept = warm.sql("SELECT coalesce(value, '-') || reason AS said FROM decisions ORDER BY edit")
    assert list(kept["said"]) == ["1first", "3second", "3third", "-"]


def test_aggregate_gives_the_decisions_and_counts_a_tie_that_is_decided_as_a_label(warm):
    assert run("aggregate", "--method", "majority")["ties"] == 1
    decide(warm, "long0", "2")
    found = run("aggregate", "--method", "majority", "--out", "labels.csv")
    assert (found["labels"], found["ties"], found["adjudicated"], found["notes"]) == (4, 0, 1, [])
    table = pd.read_csv("labels.csv").set_index("item")
    assert table["label"].to_dict() == {"curt0": 1, "kind0": 3, "kind1": 3, "long0": 2}
    assert list(table.index[table["adjudicated"]]) == ["long0"]
    decide(warm, "long0", "take back")
    assert [row["label"] for row in run("labels") if row["item"] == "long0"] == [None]


def test_undo_takes_back_a_decision_with_its_gold_copy(warm):
    before = dump(warm)
    decide(warm, "long0", "1", use="gold")
    run("undo")
    assert dump(warm) == before


def test_a_sheet_with_decisions_that_are_not_stored_is_not_overwritten(warm):
    write("disputes.csv", "item,question,decision\nlong0,warmth,2\n")
    assert "empdata adjudicate disputes.csv" in refused("adjudicate", "--out", "disputes.csv")
    run("adjudicate", "disputes.csv")
    assert len(sheet()) == 3


def test_a_decision_on_a_scale_that_is_gone_is_told_and_not_used(warm):
    decide(warm, "long0", "3")
    edit("protocols/warm.yaml", ", 3: Warm", "")
    assert decided() == {}
    for command in ("labels", "adjudicate"):
        assert "warmth: 1 decision not used" in cli(command).err
    assert decide(warm, "long0", "take back")["taken_back"] == 1


def test_many_raters_share_one_cell_that_a_spreadsheet_can_hold(study):
    items_rated(study, WARMTH, WHY, given={"kind0": "12" * 10})
    rate(study, [("kind0", f"r{at}", "why", "word " * 400) for at in range(20)])
    (row,) = sheet()
    assert len(row) == 12
    assert row["tally"] == "10 said 1 (Cold); 10 said 2 (Mild)"
    assert row["answers"].startswith("r0: 1 (Cold) - word")
    assert len(row["answers"]) < 32_767


def test_ids_of_outside_items_survive_a_spreadsheet(study):
    ids = ["007", "1.1", "1.10", "3-4", "=x"]
    rows = [(key, rater, "mood", word) for key in ids for rater, word in (("a", "sad"), ("b", "glad"))]
    study.import_ratings(pd.DataFrame(rows, columns=["item", "rater", "question", "value"]), question="question")
    assert [row["item"] for row in sheet()] == ["007", "1.1", "'1.10", "'3-4", "'=x"]
    for cell, word in (("7", "SAD"), ("1.1", "glad"), ("'1.10", "sad"), ("'=x", "glad")):
        decide(study, cell, word, question="mood")
    assert decided("mood") == {"007": "sad", "1.1": "glad", "1.10": "sad", "=x": "glad"}
    assert "has no texts" in refused("adjudicate", write("f.csv", "item,question,decision,use\n3-4,mood,sad,gold\n"))


def test_numbers_several_choices_and_dependent_choices_are_decided_as_raters_could_answer(study):
    questions = (
        "{name: score, type: number, prompt: Score, min: 0, max: 10}",
        "{name: kind, type: choice, prompt: Kind, options: [good, bad]}",
        "{name: tags, type: multi_choice, prompt: Tags, options: [x, y, z], depends_on: kind,"
        " allowed: {good: [x, y], bad: [z]}}",
    )
    items_rated(study, *questions, given={"kind0": "19"}, name="score")
    rate(study, [("kind0", f"r{at}", "kind", "good") for at in range(2)])
    rate(study, [("kind0", "r0", "tags", '["x"]'), ("kind0", "r1", "tags", '["x", "y"]')])
    assert decide(study, "kind0", "7,5", question="score")["settled"] == 0
    assert "doesn't go with" in refused("adjudicate", write("f.csv", "item,question,decision\nkind0,tags,z\n"))
    assert decide(study, "kind0", "Y | x", question="tags")["settled"] == 1
    assert decided("score") | {"tags": decided("tags")} == {"kind0": "7.5", "tags": {"kind0": '["x", "y"]'}}


def test_spans_and_preferences_are_refused_with_the_reason(study):
    items_rated(study, WARMTH, EVIDENCE)
    answer(study, "warm", [("curt0", "a", "evidence", "happens"), ("curt0", "b", "evidence", "It")])
    assert "evidence is left out" in run("adjudicate")["notes"][-1]
    assert "marked each word" in refused("adjudicate", write("f.csv", "item,question,decision\ncurt0,evidence,It\n"))
    name = protocol("better", "{name: better, type: preference, prompt: Better}", compare=2)
    run("sample-sets", "--protocol", name, "--within", "post")
    key, members = next(iter(sets_of(name).items()))
    rate(study, [(key, f"r{at}", "better", member) for at, member in enumerate(members)], protocol=name)
    write("f.csv", f"item,question,decision\n{key},better,A\n")
    assert "scores from all comparisons" in refused("adjudicate", "f.csv", "--protocol", name)


def test_gold_is_a_copy_that_follows_its_decision_and_leaves_alpha_alone(warm):
    def gold():
        return run("sql", "SELECT texts, answers FROM gold WHERE NOT retired")

    before = run("agreement")
    decide(warm, "curt0", "1", use="gold")
    assert gold() == [{"texts": '["I failed my exam.", "It happens."]', "answers": '{"warmth": ["1"]}'}]
    assert run("agreement") == before
    decide(warm, "curt0", "2")
    assert gold()[0]["answers"] == '{"warmth": ["2"]}'
    decide(warm, "curt0", "", use="none")
    assert (gold(), decided()) == ([], {"curt0": "2"})


def test_an_example_enters_the_protocol_and_follows_its_decision(warm):
    path = Path("protocols/warm.yaml")
    edit(path, "questions:", "# Agreed on Monday.\nquestions:")
    before = path.read_text()
    assert decide(warm, "long0", "2", AWKWARD, "example", dry_run=True)["decided"] == 1
    assert (path.read_text(), decided()) == (before, {})
    decide(warm, "long0", "2", AWKWARD, "example")
    decide(warm, "curt0", "1", "Curt.", "example")
    assert run("annotate", "--model", "scripted", "--dry-run")["skipped"] == 2
    decide(warm, "curt0", "2", "Not so curt.")
    examples = [(one.texts[1], one.answers, one.why) for one in load_protocol(path).examples]
    assert examples == [
        ("Try to sleep well, and go outside.", {"warmth": 2}, AWKWARD),
        ("It happens.", {"warmth": 2}, "Not so curt."),
    ]
    for item in ("long0", "curt0"):
        decide(warm, item, "take back")
    assert path.read_text().replace("examples: []\n\n", "") == before


def test_undo_reverts_examples(warm):
    path = Path("protocols/warm.yaml")
    original_version = load_protocol(path).version
    decide(warm, "long0", "2", "First.", "example")
    decide(warm, "long0", "3", "Second.")
    decide(warm, "long0", "take back")
    run("undo", "--dry-run")
    assert load_protocol(path).examples == []
    for expected in (["Second."], ["First."], []):
        run("undo")
        assert [example.why for example in load_protocol(path).examples] == expected
    assert load_protocol(path).version == original_version


def fill_sheet(study, decision, reason):
    rows = study.adjudicate().drop(columns="explanation_r1")
    rows.loc[rows["item"] == "long0", ["decision", "reason"]] = decision, reason
    return rows


def save_variants(rows):
    """Return the sheet as a DataFrame, as a workbook, as format 4 wrote it, and with only the required columns."""
    required = rows[["decision", "question", "item"]]
    return [
        rows,
        required,
        workbook(disputes=[list(rows.columns), *rows.to_numpy().tolist()]),
        write("format-4.csv", rows.drop(columns="revision").to_csv(index=False)),
        write("required.csv", required.to_csv(index=False)),
    ]


@pytest.mark.parametrize("was_handed_back", [False, True])
def test_stale_sheet_is_refused(warm, was_handed_back):
    rows = fill_sheet(warm, "1", "")
    if was_handed_back:
        warm.adjudicate(rows, author="ann")
    warm.adjudicate(fill_sheet(warm, "3", "Later."), author="bo")
    variants = save_variants(rows)
    for source in variants:
        with pytest.raises(InputError, match='bo decided "3"'):
            warm.adjudicate(source, author="ann")
    # With a shared login, only a new row without any of the sheet's own columns cannot be dated.
    for source in variants if was_handed_back else [variants[0], *variants[2:4]]:
        with pytest.raises(InputError, match='bo decided "3"'):
            warm.adjudicate(source, author="bo")
    assert decided() == {"long0": "3"}


def test_stale_sheet_does_not_revert_take_back(warm):
    rows = fill_sheet(warm, "1", "")
    warm.adjudicate(rows, author="ann")
    warm.adjudicate(fill_sheet(warm, "take back", ""), author="bo")
    for source in save_variants(rows):
        with pytest.raises(InputError, match="bo took back"):
            warm.adjudicate(source, author="ann")


def test_current_sheet_replaces_decision(warm):
    warm.adjudicate(fill_sheet(warm, "1", "First."), author="ann")
    warm.adjudicate(fill_sheet(warm, "3", "Second."), author="bo")
    warm.adjudicate(fill_sheet(warm, "1", "First.").drop(columns="revision"), author="ann")
    assert decided() == {"long0": "1"}


def test_sheet_corrects_its_own_decision(warm):
    rows = fill_sheet(warm, "1", "")
    for decision in ("1", "2"):
        run("adjudicate", write("own.csv", rows.replace({"decision": {"1": decision}}).to_csv(index=False)))
    assert decided() == {"long0": "2"}


def test_withdrawing_an_item_erases_its_decision_and_its_gold_copy(warm):
    decide(warm, "curt0", "1", "A private remark.", "gold")
    run("withdraw", "--item", "curt0")
    assert run("sql", "SELECT item_id FROM decisions UNION SELECT item_id FROM gold") == []
    assert b"A private remark." not in Path("corpus.duckdb").read_bytes()


def test_withdrawing_an_item_erases_its_example_and_a_waiting_answer_keeps_its_version(study):
    items_rated(study, WARMTH)
    decide(study, "curt0", "1", "A private remark.", "example")
    version = load_protocol("protocols/warm.yaml").version
    run("push", "web")
    (rater,) = seated(study, "ann")
    assert "A private remark." in rater.page.text
    rater.send(warmth=2)
    assert run("withdraw", "--item", "curt0")["edited_protocols"] == [str(study.path / "protocols" / "warm.yaml")]
    assert "A private remark." not in rater.reload().page.text
    for name in ("corpus.duckdb", ".door/inbox.sqlite"):
        assert b"A private remark." not in Path(name).read_bytes()
    run("pull", "web")
    assert run("sql", "SELECT version FROM judgments WHERE origin = 'web'") == [{"version": version}]
