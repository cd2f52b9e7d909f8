"""Whatever was run, undoing it gives back the rows that were there, and a dry run changes nothing."""

import os
import shutil
import signal
from contextlib import chdir, suppress
from itertools import count
from pathlib import Path

import pandas as pd
import pytest
from fake_archive import SCRAPE, Archive
from forked import Command
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from kit import cli, configure, dump, files, run, shared
from loopback import serve
from survey_kit import data_row, with_vignettes
from undo_kit import CALLS, add_protocols, column, ingest, rows_that_count

import empdata
from empdata.commands.declaration import DECLARED
from empdata.corpora.store.recording import LOGS
from empdata.corpora.store.shapes import Shape
from empdata.pipelines.cleaning import themes
from empdata.study import Study

# Rows whose text, item, rater or question is gone, and pairs whose texts could still change their split.
LOOSE_ENDS = """
    SELECT 'text' FROM item_texts ANTI JOIN texts USING (text_id)
    UNION SELECT 'item' FROM (SELECT item_id FROM judgments UNION SELECT item_id FROM labels
        UNION SELECT item_id FROM top_ups UNION SELECT item_id FROM item_texts UNION SELECT unnest(members) FROM sets
    ) ANTI JOIN items USING (item_id)
    UNION SELECT 'rater' FROM (SELECT rater_id FROM judgments UNION SELECT rater_id FROM rater_attributes
        UNION SELECT rater_id FROM rater_accounts) ANTI JOIN raters USING (rater_id)
    UNION SELECT 'question' FROM judgments ANTI JOIN questions USING (version, question)
    UNION SELECT 'label' FROM labels ANTI JOIN judgments USING (item_id)
    UNION SELECT 'split' FROM items i JOIN item_texts USING (item_id) JOIN texts t USING (text_id)
        WHERE kind = 'pair' AND (NOT frozen OR i.split != t.split)"""
_copies = count()


@pytest.fixture(scope="module")
def stages(tmp_path_factory):
    """Folders of one study before each of CALLS, and after the last. Their caches hold the stories' vectors."""
    root = tmp_path_factory.mktemp("undo")
    workspace, found = empdata.init(root / "study"), []
    configure(workspace, filter__toxicity=None, sampling__pairs=8, sampling__bins=2)
    with chdir(workspace.path):
        add_protocols()
        for part in range(3):
            ingest(workspace, part)
        workspace.embed()
        for _ in range(3):
            workspace.undo()
        for call in CALLS.values():
            found.append(shutil.copytree(workspace.path, root / f"stage-{len(found)}"))
            call(workspace, 0)
    return [*found, workspace.path]


def copy_of(folder):
    return empdata.open(shutil.copytree(folder, folder.with_name(f"copy-{next(_copies)}")))


def live_runs(workspace):
    return column(workspace, "SELECT run FROM history WHERE NOT undone ORDER BY 1")


calls = st.tuples(st.sampled_from(list(CALLS)), st.integers(0, 2))
# For a longer search, set UNDO_EXAMPLES. Shrinking a failure would take many minutes.
EXAMPLES = int(os.environ.get("UNDO_EXAMPLES", "4"))


@settings(max_examples=EXAMPLES, phases=[Phase.generate])
@given(st.integers(0, len(CALLS)), st.lists(calls, min_size=6, max_size=6), st.randoms(use_true_random=False))
def test_random_commands_are_undone_last_first_or_in_any_order_that_is_allowed(stages, stage, chosen, rng):
    workspace = copy_of(stages[stage])
    earlier, before = live_runs(workspace), {}
    rows = first = rows_that_count(workspace)
    for name, number in chosen:
        with suppress(empdata.InputError):
            CALLS[name](workspace, number)
        new, now = set(live_runs(workspace)) - {*earlier, *before}, rows_that_count(workspace)
        # An import that only repeats stored rows also gets a run, which changes no row.
        assert len(new) == (now != rows) or (len(new) == 1 and workspace.history()["changes"].iloc[-1] == {})
        before |= dict.fromkeys(new, rows)
        rows = now
    shuffled = copy_of(workspace.path)
    for number in reversed(before):
        assert workspace.undo().attrs["run"] == number
        assert rows_that_count(workspace) == before[number]
    for number in rng.sample(list(before), len(before)):
        with suppress(empdata.InputError):
            shuffled.undo(number)
            assert column(shuffled, LOOSE_ENDS) == []
    while live_runs(shuffled) != earlier:
        shuffled.undo()
    assert rows_that_count(shuffled) == first


@pytest.mark.parametrize("name", CALLS)
def test_a_command_is_tried_run_undone_and_run_again_with_the_same_result(stages, name):
    stage = list(CALLS).index(name)
    workspace = copy_of(stages[stage + 1])
    after = rows_that_count(workspace)
    assert workspace.undo().attrs["command"] == name.partition(" of ")[0]
    assert rows_that_count(workspace) == rows_that_count(empdata.open(stages[stage])) != after

    before = _everything(workspace)
    tried = CALLS[name](workspace, 0, dry_run=True)
    assert tried.attrs["dry_run"] is True
    assert _everything(workspace) == before

    again = CALLS[name](workspace, 0)
    assert rows_that_count(workspace) == after
    if name != "run":
        same = again.attrs.keys() - {"notes", "next"}
        assert {key: tried.attrs[key] for key in same} == {key: again.attrs[key] for key in same}


def _everything(workspace):
    beside = {path: data for path, data in files(workspace.path).items() if path.suffix not in (".duckdb", ".lock")}
    return (
        rows_that_count(workspace, but=()),
        [column(workspace, f"SELECT count(*) FROM {log}") for log in LOGS],
        beside,
    )


def _tried_and_undone(workspace, *arguments):
    before, rows = _everything(workspace), rows_that_count(workspace)
    tried = run(*arguments, "--dry-run")
    assert (tried["dry_run"], _everything(workspace)) == (True, before)
    done = run(*arguments)
    assert rows_that_count(workspace) != rows
    run("undo")
    assert rows_that_count(workspace) == rows
    return tried, done


def test_a_scrape_of_many_transactions_is_one_run(study):
    with serve(Archive()) as url:
        configure(study, reddit__api=url, reddit__requests_per_minute=60_000)
        tried, done = _tried_and_undone(study, *SCRAPE)
    assert tried["added"] == done["added"] > 100


@pytest.mark.parametrize("name", ["eaf", "empathic-stories"])
def test_a_published_dataset_is_tried_and_undone(study, name):
    _tried_and_undone(study, "import", name, shared(name))


def test_themes_are_tried_and_undone(stages, monkeypatch):
    """The topic model takes a minute to start, so two themes are dealt in turn."""
    monkeypatch.setattr(themes, "require_extra", lambda *_: None)
    monkeypatch.setattr(themes, "_fit", lambda _, texts, vectors, *rest: ([0, 1] * 18, ["a", "b"], vectors[:, :2]))
    with chdir((workspace := copy_of(stages[1])).path):
        for part in (1, 2):
            ingest(workspace, part)
        tried, _ = _tried_and_undone(workspace, "themes")
    assert tried["texts"] == 36


def test_a_survey_import_is_tried_and_undone(study):
    ids = with_vignettes(study, 2)
    pd.DataFrame([data_row("calm", dict.fromkeys(ids, 2))]).to_csv("../responses.csv", index=False)
    tried, _ = _tried_and_undone(study, "survey", "import", "emosync-data", "../responses.csv")
    assert tried["participants"] == 1


def test_a_dry_run_writes_no_file_and_names_the_rows_that_it_would_reject(stages):
    with chdir(copy_of(stages[-1]).path):
        told = cli("aggregate", "--out", "labels.csv", "--dry-run")
        pd.DataFrame({"id": ["a", "b"], "text": ["An invented text.", ""]}).to_csv("../new.csv", index=False)
        tried = run("ingest", "../new.csv", "--dry-run")
        assert not Path("labels.csv").exists()
        assert not Path("rejected").exists()
    assert "dry run" in told.out
    assert "Next:" not in told.err
    assert tried["notes"][-3:] == [
        "Rejected: ../new.csv, row 3: no text.",
        "This was a dry run: nothing was stored.",
        "It would have added 1 text.",
    ]


def test_every_undoable_command_is_tested_and_every_table_has_a_key(study):
    elsewhere = {"scrape reddit", "import eaf", "import empathic-stories", "survey import", "rounds", "themes"}
    undoable = {one.name for one in DECLARED.values() if one.undoable}
    assert undoable == {name.partition(" of ")[0] for name in CALLS} | elsewhere
    with Study.at(study.path).store.read() as db:
        assert all(Shape.of(db, table).identity for table in dump(study) if table not in LOGS)


@pytest.mark.parametrize("statements", [2, 7, 1000])
def test_a_killed_undo_leaves_the_state_before_or_after(stages, monkeypatch, statements):
    """The last is killed just after its commit."""
    workspace = copy_of(stages[list(CALLS).index("import ratings") + 1])
    before, after = dump(workspace), dump(empdata.open(stages[list(CALLS).index("import ratings")]))
    monkeypatch.setenv("TEST_EXTENSION", "killing")
    monkeypatch.setenv("TEST_KILL_AFTER", str(statements))
    assert Command(workspace.path, ["undo"]).end()[0] == -signal.SIGKILL
    is_undone = workspace.history()["undone"].iloc[-1]
    assert (is_undone, dump(workspace)) == ((True, after) if statements == 1000 else (False, before))
    workspace.undo(int(workspace.history()["run"].iloc[-1]))
    assert dump(workspace) == after
