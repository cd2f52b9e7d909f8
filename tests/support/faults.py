"""Disturb a command, and compare what it leaves."""

import random
import shutil
import signal
import sqlite3
import time
from contextlib import closing

import duckdb
from forked import Command
from kit import files

from empdata.corpora.store.recording import LOGS


def finish(folder, arguments):
    """Gives how long it worked."""
    command, start = Command(folder, arguments), time.monotonic()
    code, printed = command.end()
    assert code == 0, printed
    return time.monotonic() - start


def disturb(folder, arguments, seconds, seed, *, is_local=False):
    """Ctrl-C and two kills, at random moments of a run that takes this long. Then a run to the end.

    Each must hit a command that is still at work. If it comes too late, it is tried again sooner: on the workspace as
    it was, if all that the command changes is local.
    """
    rng = random.Random(seed)
    for how, earliest in ((signal.SIGINT, 0), (signal.SIGKILL, 0.2), (signal.SIGKILL, 0.6)):
        delay, saved = seconds * rng.uniform(earliest, earliest + 0.4), is_local and copy_of(folder, "saved")
        for attempt in range(20):
            if has_landed := _lands(folder, arguments, how, delay * 0.6**attempt):
                break
            if saved:
                shutil.rmtree(folder)
                shutil.copytree(saved, folder)
        assert has_landed, f"{arguments} always ended before {how.name}"
        if saved:
            shutil.rmtree(saved)
    finish(folder, arguments)


def _lands(folder, arguments, how, delay):
    command = Command(folder, arguments)
    time.sleep(delay)
    command.send(how)
    code, printed = command.end()
    assert code in (0, 130 if how == signal.SIGINT else -signal.SIGKILL), printed
    return code == 130 or command.was_cut_short


def state(folder):
    """All but the logs of runs, clock times and the random marker of a remote."""
    with duckdb.connect(folder / "corpus.duckdb", read_only=True) as db:
        tables = [name for (name,) in db.sql("SELECT table_name FROM duckdb_tables()").fetchall() if name not in LOGS]
        columns = "COLUMNS(lambda c: c NOT IN ('rated_at', 'marker'))"
        found = {name: db.sql(f"SELECT {columns} FROM {name} ORDER BY ALL").fetchall() for name in tables}
    if (inbox := folder / ".door/inbox.sqlite").exists():
        with closing(sqlite3.connect(inbox)) as box:
            found |= {
                f"inbox {name}": box.execute(f"SELECT * FROM {name}").fetchall() for name in ("tasks", "handouts")
            }
    hidden = sorted(path.name for path in folder.glob(".*") if path.suffix != ".lock")
    return found | {"release": files(folder / "release"), "hidden files": hidden}


def copy_of(folder, name):
    return shutil.copytree(folder, folder.with_name(f"{folder.name}-{name}"))
