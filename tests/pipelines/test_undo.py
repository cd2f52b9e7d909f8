"""What `history` lists, what `undo` refuses, and what it leaves alone. Texts are invented, and ratings simulated."""

import sqlite3
import tarfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pandas as pd
import pytest
from door_kit import Rater, invite, serving
from fake_openai import summary_of
from item_kit import replies
from kit import ROOT, cli, configure, refused, run, write
from loopback import serve
from undo_kit import add_protocols, column, rate_replies, ratings, rows_that_count

import empdata
from empdata.pipelines import undoing


@pytest.fixture
def items(study):
    """Run 1 imported nine replies, which are rated under the study's own protocol."""
    add_protocols()
    configure(study, protocol="warm")
    study.import_items(replies())
    return study


def outside(study, raters, seed=0, items="xyz"):
    return study.import_ratings(ratings(list(items), raters, seed), question="question")


def counting(study):
    return study.sql("SELECT item_id, rater_id, value FROM current_judgments ORDER BY ALL").to_numpy().tolist()


def at_door(study):
    with closing(sqlite3.connect(study.path / ".door/inbox.sqlite")) as box:
        return box.execute("SELECT account, stopped, forgiven FROM raters ORDER BY 1").fetchall()


def test_history_lists_each_command_that_changed_something(study):
    assert "nothing to undo" in refused("undo")
    write("../two.csv", "id,text\na,One story.\nb,Another story.\n")
    for _ in range(2):
        run("ingest", "../two.csv")
        run("split")
    run("push", "web", "--protocol", "story-features")
    run("push", "web", "--protocol", "story-features")
    run("pull", "web")
    first, second, third = run("history")
    assert (first["run"], first["about"], first["changes"]) == (1, "two.csv", {"texts": {"added": 2}})
    assert [(row["command"], row["undoable"]) for row in (second, third)] == [("split", True), ("push", False)]
    assert abs(pd.Timestamp(first["when"]) - pd.Timestamp.now("UTC")) < pd.Timedelta(minutes=10)
    assert "added 2 texts" in cli("history").out
    assert "There is no run 4" in refused("undo", 4)


def test_undo_says_what_it_took_back_and_a_repeat_or_a_dry_run_changes_nothing(items):
    rate_replies(items)
    rows = rows_that_count(items)
    tried = run("undo", "--dry-run")
    assert (tried["run"], tried["changes"]["judgments"], tried["dry_run"]) == (2, {"removed": 9}, True)
    assert rows_that_count(items) == rows
    assert "Undone: run 2, `import ratings`" in cli("undo").out
    again = run("undo", 2)
    assert (again["changes"], again["notes"]) == (
        {},
        ["Run 2 (import ratings) was undone before. Nothing was changed."],
    )
    assert items.history()["undone"].tolist() == [False, True]


def test_undo_of_correction_restores_ratings(study):
    outside(study, ["ann", "bo"])
    earlier = counting(study)
    assert outside(study, ["ann", "bo"], seed=1).attrs["changed"]
    study.undo()
    assert counting(study) == earlier


def test_undo_of_corrected_import_keeps_correction(study):
    empty = rows_that_count(study)
    outside(study, ["ann", "bo"])
    assert outside(study, ["ann", "bo"], seed=1).attrs["changed"]
    corrected = counting(study)
    study.undo(1)
    assert counting(study) == corrected
    study.undo(2)
    assert rows_that_count(study) == empty


def test_an_unrelated_later_import_keeps_the_items_and_raters_that_it_shares(study):
    empty = rows_that_count(study)
    outside(study, ["ann", "bo"], items="xy")
    first = counting(study)
    outside(study, ["bo"], items="z")
    outside(study, ["cy"], items="x")
    later = [row for row in counting(study) if row not in first]
    study.undo(1)
    assert counting(study) == later
    assert column(study, "SELECT item_id FROM items ORDER BY 1") == ["x", "z"]
    assert column(study, "SELECT account FROM rater_accounts ORDER BY 1") == ["bo", "cy"]
    study.undo(2)
    study.undo(3)
    assert rows_that_count(study) == empty


def test_labels_go_before_the_ratings_or_the_exclusion_that_they_rest_on(items):
    rate_replies(items, 0)
    rate_replies(items, 1)
    items.raters_exclude("simulated-6")
    items.aggregate()
    for number in (2, 4):
        assert "run 5 (aggregate) made labels from the ratings as it left them" in refused("undo", number)


def test_a_release_is_final_for_what_it_holds_and_for_nothing_else(items):
    items.split()
    rate_replies(items)
    items.aggregate()
    items.raters_import(pd.DataFrame({"rater": ["simulated-5"], "faith": ["Quokkaism"]}))
    items.export("../release")
    for number in (1, 2, 3, 4):
        assert "and that is final" in refused("undo", number)
    told = refused("undo")
    assert "Run 6 (export release) can't be undone" in told
    assert "The latest that can be undone is run 5 (raters import): `empdata undo 5`" in told
    shown = str(run("history")) + str(run("undo", 5))
    assert not [word for word in ("Quokkaism", "faith", "simulated-5") if word in shown]


def test_a_push_is_final_and_raters_answers_stay(items):
    items.split()
    items.push("web")
    assert "run 3 (push) sent its items to raters, and that is final" in refused("undo", 2)
    rate_replies(items)
    with serving(items):
        Rater(invite(items, "ann")[0]).start().send(warmth=2)
    items.pull("web")
    assert "Run 6 (pull) can't be undone. It brought raters' own answers" in refused("undo")
    assert "final" in refused("undo", 1)
    items.undo(4)
    assert [row[1:] for row in counting(items)] == [["rater-002", "2"]]


def test_a_models_answers_outlast_the_run_that_asked_for_them(study):
    story = "I walked to the lake. I sat down. I fed the ducks. I felt calm at last. I went home."
    study.ingest(pd.DataFrame({"text": [story]}))
    with serve(summary_of) as url:
        configure(study, llm__model="m", llm__base_url=url, filter__toxicity=None, protocol="story-features")
        study.run()
    answers = counting(study)
    assert study.undo().attrs["command"] == "run"
    assert (column(study, "SELECT count(split) + count(verdict) FROM texts"), counting(study)) == ([0], answers)
    assert len(answers) == 4
    assert "final" in refused("undo", 1)


def test_sets_go_before_the_items_and_the_split_that_they_fixed(items):
    items.split()
    items.sample_sets(protocol="better", within="post", times=1)
    assert "run 3 (sample-sets) made sets of its items" in refused("undo", 1)
    assert "run 3 (sample-sets) drew on the texts or items that it changed" in refused("undo", 2)


def test_setting_a_round_aside_is_undone(items):
    items.push("web", round="pilot", limit=3)
    before = rows_that_count(items)
    flag = "set_aside" if column(items, "SELECT counts FROM rounds")[0] else "count"
    assert items.rounds(**{flag: "pilot"}, dry_run=True)["dry_run"].all()
    assert rows_that_count(items) == before
    items.rounds(**{flag: "pilot"})
    assert items.undo().attrs["changes"] == {"rounds": {"changed": 1}}
    assert rows_that_count(items) == before


def test_the_door_hears_of_an_undone_exclusion_or_resume(items):
    items.push("web")
    invite(items, "ann", "bo")
    free = at_door(items)
    assert run("raters", "exclude", "ann", "--dry-run")[0]["dry_run"] is True
    assert at_door(items) == free
    items.raters_exclude("ann", reason="careless")
    stopped = at_door(items)
    assert run("history")[-1]["about"] == "rater-001"
    items.raters_resume("ann")
    for door, reasons in ((stopped, ["careless"]), (free, [])):
        items.undo()
        items.pull("web")
        assert (at_door(items), column(items, "SELECT excluded FROM raters WHERE excluded NOT NULL")) == (door, reasons)


@pytest.mark.parametrize("next_command", [("pull", "web"), ("undo",), ("raters", "exclude", "bo")])
def test_an_undo_that_ends_between_the_store_and_the_door_heals(items, monkeypatch, next_command):
    items.push("web")
    invite(items, "ann", "bo")
    items.raters_exclude("ann")
    with monkeypatch.context() as patched:
        patched.setattr(undoing, "tell_the_door", lambda *_: None)
        items.undo()
    assert at_door(items)[0][1]
    run(*next_command)
    assert not at_door(items)[0][1]
    assert column(items, "SELECT count(excluded) FROM raters WHERE rater_id = 'rater-001'") == [0]
    assert items.history()["undone"].sum() == 1


def test_no_undo_brings_back_what_was_withdrawn(items):
    empty = rows_that_count(items)
    rate_replies(items, 0)
    for faith in ("Quokkaism", "None"):
        items.raters_import(pd.DataFrame({"rater": ["simulated-5"], "faith": [faith]}))
    items.aggregate()
    rate_replies(items, 1)
    items.aggregate()
    assert "Quokkaism" in str(run("sql", "FROM journal"))
    items.withdraw(rater="simulated-5", item="kind0")
    kept = str(run("sql", "FROM journal"))
    assert not [word for word in ("Quokkaism", "simulated-5", "rater-001", "kind0") if word in kept]
    assert "erased for good" in refused("undo")
    items.undo(7)
    assert column(items, "SELECT count(*) FROM labels") == [0]
    for number in (6, 5, 4, 3, 2):
        items.undo(number)
    left = [row for row in rows_that_count(items) if not row.startswith("withdrawn")]
    assert left == [row for row in empty if "kind0" not in row]


def test_ratings_that_moved_to_a_withdrawn_text_do_not_come_back_under_their_old_id(study):
    outside(study, ["ann"], items="ab")
    study.ingest(pd.DataFrame({"id": ["a", "b"], "text": ["One story.", "Another story."]}))
    before = rows_that_count(study)
    outside(study, ["bo"], items="ab")
    study.undo()
    assert rows_that_count(study) == before
    outside(study, ["bo"], items="ab")
    study.withdraw(text="a")
    assert "withdrawn" in refused("undo", 4)
    assert column(study, "SELECT count(*) FROM journal WHERE before IS NOT NULL") == [0]


def test_commands_in_threads_each_get_their_own_run(study):
    with ThreadPoolExecutor(3) as pool:
        list(
            pool.map(
                lambda count: study.ingest(pd.DataFrame({"text": [f"{count} {at}" for at in range(count)]})), (1, 2, 3)
            )
        )
    assert sorted(changes["texts"]["added"] for changes in study.history()["changes"]) == [1, 2, 3]


def test_runs_from_before_there_was_a_history_are_listed_and_final(tmp_path):
    with tarfile.open(ROOT / "tests/pins/007c9c4-emosync.tar.xz") as packed:
        packed.extractall(tmp_path / "old", filter="data")
    old = empdata.open(tmp_path / "old")
    listed = old.history()
    assert listed["command"].tolist() == column(
        old, "SELECT command FROM runs WHERE command != 'embed' ORDER BY ran_at"
    )
    assert len(listed)
    assert not listed["undoable"].any()
    assert "earlier empdata" in refused("undo", "-w", old.path)
