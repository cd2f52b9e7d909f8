"""An export of many shards is cut short. The release that was there must stay whole, and the next run must finish."""

import random
import signal
import time

import pandas as pd
import pytest
from faults import copy_of, disturb, finish, state
from forked import Command
from kit import configure

import empdata

EXPORT = ["export", "release", "--format", "jsonl"]


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """A workspace with an earlier release, how long the next export takes, and the state after it.

    Its 1,500 texts have 12 words of 30 letters. So their runs of words take 0.1 MB, their copy 1.1 MB, and their JSON,
    with six bytes to a letter, 3.3 MB.
    """
    rng, workspace = random.Random(0), empdata.init(tmp_path_factory.mktemp("shards") / "study")
    words = ["".join(rng.choices("бвгджзклмнпрстфхцчшщ", k=30)) for _ in range(12 * 1500)]
    workspace.ingest(pd.DataFrame({"text": [" ".join(words[at::1500]) for at in range(1500)]}))
    workspace.split()
    workspace.export(workspace.path / "release")
    configure(workspace, release__shard_rows=10)
    after = copy_of(workspace.path, "after")
    return workspace.path, finish(after, EXPORT), state(after)


def test_a_kill_between_shards_leaves_the_earlier_release(exported):
    first, _, wanted = exported
    folder = copy_of(first, "killed")
    command = Command(folder, EXPORT)
    while command.is_running and not any(folder.glob(".release.partial/stories/*")):
        time.sleep(0.001)
    command.send(signal.SIGKILL)
    assert command.end()[0] == -signal.SIGKILL
    assert state(folder) == state(first) | {"hidden files": [".gitignore", ".release.partial"]}
    finish(folder, EXPORT)
    assert state(folder) == wanted


def test_an_export_that_is_disturbed_at_random_ends_as_an_undisturbed_one(exported):
    first, seconds, wanted = exported
    folder = copy_of(first, "disturbed")
    disturb(folder, EXPORT, seconds, "shards", is_local=True)
    assert state(folder) == wanted


@pytest.mark.parametrize("most_bytes", [50_000, 500_000, 2_000_000], ids=["runs of words", "copy of texts", "release"])
def test_a_full_disk_leaves_the_earlier_release_and_says_where_room_is_needed(exported, most_bytes):
    first, _, wanted = exported
    folder = copy_of(first, f"full-{most_bytes}")
    code, printed = Command(folder, EXPORT, most_bytes=most_bytes).end()
    assert (code, "release was not written" in printed, "Free some" in printed) == (1, True, True), printed
    assert state(folder) == state(first)
    finish(folder, EXPORT)
    assert state(folder) == wanted
