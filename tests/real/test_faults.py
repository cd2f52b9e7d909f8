"""Every command that writes is disturbed and run again. The end must be that of an undisturbed run."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
from door_kit import Rater, invite, serving
from fake_archive import SCRAPE, Archive
from faults import copy_of, disturb, finish, state
from forked import Command
from kit import FIELDS, STORIES, configure, shared, write
from loopback import serve
from survey_kit import VIGNETTES, Model, data_row

import empdata

STEPS = {
    "ingest": ["ingest", "../stories.jsonl", *(f"--field={name}={name}" for name in FIELDS), "--model-written", "text"],
    "ingest a dump": ["ingest", "../posts.ndjson"],
    "scrape": SCRAPE,
    "filter": ["filter"],
    "curate": ["curate", "../verdicts.csv"],
    "split": ["split"],
    "summarize": ["summarize"],
    "embed": ["embed"],
    "sample-pairs": ["sample-pairs", "--pairs", "30"],
    "import gold": ["import", "gold", "../gold.csv"],
    "push": ["push", "web"],
    "pull": ["pull", "web"],
    "annotate": ["annotate"],
    "import ratings": ["import", "ratings", "../ratings.csv"],
    "raters exclude": ["raters", "exclude", "z"],
    "raters resume": ["raters", "resume", "z"],
    "raters revoke": ["raters", "revoke", "second"],
    "top-up": ["top-up", "--budget", "5"],
    "aggregate": ["aggregate"],
    "export": ["export", "release", "--version", "1"],
    "withdraw": ["withdraw", "--text", "demo-01", "--rater", "first"],
    "analogy vignettes": ["analogy", "vignettes", "--count", "2"],
    "analogy review": ["analogy", "review", "--approve", "VIGNETTES"],
    "survey import": ["survey", "import", "emosync-data", "../responses.csv"],
    "analogy predict": ["analogy", "predict"],
    "analogy generate": ["analogy", "generate"],
}


def before(name, workspace):
    """What a step needs besides the steps before it. Gives its arguments."""
    folder = workspace.path.parent
    if name == "pull":
        with serving(workspace):
            for value, link in enumerate(invite(workspace, "first", "second"), 3):
                Rater(link).start().finish(value)
    elif name == "import ratings":
        rows = [
            {"item": item, "rater": "z", "question": "empathy", "value": 1}
            for item in workspace.sample_pairs(30)["item_id"]
        ]
        pd.DataFrame(rows).to_csv(folder / "ratings.csv", index=False)
    elif name == "analogy vignettes":
        workspace.ingest(VIGNETTES, fields={"theme": "theme"}, model_written=["text"])
    elif name == "analogy review":
        ids = workspace.analogy_review()["id"].tolist()
        rows = [data_row(who, dict.fromkeys(ids, level)) for who, level in (("calm", 2), ("hurt", 7))]
        pd.DataFrame(rows).to_csv(folder / "responses.csv", index=False)
        return [*STEPS[name][:-1], ",".join(ids)]
    return STEPS[name]


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    """For each step: the workspace before it, its arguments, how long it works, and the state after it."""
    root = tmp_path_factory.mktemp("history")
    # Enough for two batches of vectors, so that a kill can fall between them.
    write(root / "stories.jsonl", "".join(STORIES.read_text().splitlines(keepends=True)[:40]))
    post = {"subreddit": "invented", "created_utc": 1, "is_self": True, "title": "t"}
    told = "I walked to the lake {0}. I sat down. I fed {0} ducks. I felt calm at last. I went home on day {0}."
    pd.DataFrame([post | {"id": f"d{at}", "selftext": told.format(at)} for at in range(3)]).to_json(
        root / "posts.ndjson", orient="records", lines=True
    )
    write(root / "gold.csv", "kind,text_a,text_b,empathy\ngold,One,Other,3|4\n")
    write(root / "verdicts.csv", "id,verdict\nd0,drop\nd1,keep\n")
    workspace, found = empdata.init(root / "study"), {}
    with serve(Model()) as url, serve(Archive()) as archive:
        configure(workspace, reddit__api=archive, reddit__requests_per_minute=60_000)
        configure(workspace, llm__model="m", llm__base_url=url, filter__toxicity=None)
        for number, name in enumerate(STEPS):
            arguments = before(name, workspace)
            copy = shutil.copytree(workspace.path, root / f"before-{number}")
            seconds = finish(workspace.path, arguments)
            found[name] = copy, arguments, seconds, state(workspace.path)
        yield found


@pytest.mark.parametrize("name", STEPS)
def test_a_command_that_is_killed_or_interrupted_ends_as_an_undisturbed_one(history, name):
    first, arguments, seconds, wanted = history[name]
    folder = copy_of(first, "killed")
    disturb(folder, arguments, seconds, name, is_local=True)
    assert state(folder) == wanted


@pytest.mark.parametrize(
    "name", ["ingest", "ingest a dump", "filter", "split", "summarize", "embed", "pull", "export", "withdraw"]
)
def test_a_full_disk_gives_an_error_and_the_next_run_ends_as_an_undisturbed_one(history, name):
    """A limit on the size of files stands in for it: writes then fail in the same places."""
    first, arguments, _, wanted = history[name]
    folder = copy_of(first, "full")
    code, printed = Command(folder, arguments, most_bytes=500).end()
    assert (code, "Error: " in printed, "fault in empdata" in printed) == (1, True, False), printed
    finish(folder, arguments)
    assert state(folder) == wanted


@pytest.mark.parametrize(
    "name", ["ingest", "filter", "split", "summarize", "sample-pairs", "push", "pull", "export", "withdraw"]
)
def test_a_command_that_runs_twice_at_once_ends_as_one_run(history, name):
    first, arguments, _, wanted = history[name]
    folder = copy_of(first, "twice")
    with ThreadPoolExecutor() as pool:
        ends = list(pool.map(lambda _: Command(folder, arguments).end(), range(2)))
    assert all(code == 0 or "Another command" in printed for code, printed in ends), ends
    assert state(folder) == wanted


@pytest.mark.parametrize("name", ["empathic-stories", "eaf"])
def test_a_disturbed_import_of_a_published_dataset_ends_as_an_undisturbed_one(study, name):
    arguments, folder = ["import", name, shared(name)], copy_of(study.path, "killed")
    disturb(folder, arguments, finish(study.path, arguments), name, is_local=True)
    assert state(folder) == state(study.path)
