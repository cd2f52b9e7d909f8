"""Pulls and recomputes in a thread of its own, so that no page waits for the store or holds it."""

import logging
import time
from pathlib import Path
from threading import Condition, Thread
from typing import Self

from empdata.commands import rating
from empdata.console.state import State, pullable, state_of
from empdata.corpora.inbox.database import Inbox
from empdata.corpora.store.database import STORE_NAME
from empdata.schemas.config import CONFIG_NAME
from empdata.schemas.errors import EmpdataError
from empdata.study import Study

# In seconds: how often the files are looked at, and how often another server is asked for ratings.
LOOK, REMOTE_PULL = 1.0, 30.0
# Unless a page asks, it rests this many times as long as it worked, which leaves the store to other commands.
REST = 3
Stamp = list[tuple[Path, int, int]]
log = logging.getLogger("empdata")


class Follower:
    def __init__(self, root: Path, protocol: str | Path | None) -> None:
        self._root, self._protocol = root, protocol
        self._changed, self._thread = Condition(), Thread(target=self._follow, daemon=True)
        self._state: State | None = None
        # The files as they were before the state was read, and before the door was last pulled.
        self._read_at: Stamp | None = None
        self._pulled_at: Stamp | None = None
        self._is_wanted = self._has_ended = False
        self._next_remote_pull = 0.0
        self._pull_problems: dict[str, str] = {}

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        with self._changed:
            self._has_ended = True
            self._changed.notify_all()
        self._thread.join()

    def study(self) -> Study:
        """Read anew each time, so that an edit of the settings or the protocol shows."""
        return Study.at(self._root).with_protocol(self._protocol)

    def latest(self, wait: float) -> tuple[State | None, bool]:
        """The state, and whether it is that of the files as they are now."""
        with self._changed:
            if self._stamp() == self._read_at:
                return self._state, True
            asked, self._is_wanted = time.time(), True
            self._changed.notify_all()
            is_fresh = self._changed.wait_for(lambda: self._state is not None and self._state.at >= asked, wait)
            return self._state, is_fresh

    def _follow(self) -> None:
        while not self._has_ended:
            started, was_wanted, self._is_wanted = time.time(), self._is_wanted, False
            try:
                if self._state is not None:
                    self._pull()
                if was_wanted or self._stamp() != self._read_at:
                    self._read()
            except Exception as error:
                # The thread must outlive a fault, or the pages would show old figures as if they were new.
                if not isinstance(error, EmpdataError | OSError):
                    log.exception("The console could not read the study. This is a fault in empdata.")
                self._publish(State(time.time(), problems=[str(error)]), None)
            with self._changed:
                rest = max(LOOK, REST * (time.time() - started))
                self._changed.wait_for(lambda: self._is_wanted or self._has_ended, rest)

    def _pull(self) -> None:
        inbox = Inbox.of(self._root).path
        at_door, is_due = _stamp_of(list(inbox.parent.glob(f"{inbox.name}*"))), time.time() >= self._next_remote_pull
        if at_door == self._pulled_at and not is_due:
            return
        study, before = self.study(), dict(self._pull_problems)
        for target in pullable(study):
            if is_due or (target == "web" and at_door != self._pulled_at):
                try:
                    rating.pull(study, target)
                    self._pull_problems.pop(target, None)
                except EmpdataError as error:
                    self._pull_problems[target] = f"Ratings could not be pulled from {target}: {error}"
        self._pulled_at = at_door
        if is_due:
            self._next_remote_pull = time.time() + REMOTE_PULL
        if self._pull_problems != before:
            self._read_at = None

    def _read(self) -> None:
        at, stamp = time.time(), self._stamp()
        self._publish(state_of(self.study(), at, list(self._pull_problems.values())), stamp)

    def _publish(self, state: State, stamp: Stamp | None) -> None:
        with self._changed:
            self._state, self._read_at = state, stamp
            self._changed.notify_all()

    def _stamp(self) -> Stamp:
        root, inbox = self._root, Inbox.of(self._root).path
        named = [] if self._protocol is None else [Path(self._protocol).expanduser()]
        files = [root / STORE_NAME, root / CONFIG_NAME, inbox, inbox.with_name(f"{inbox.name}-wal"), *named]
        return _stamp_of([*files, *root.glob("*.y*ml"), *root.glob("protocols/*")])


def _stamp_of(paths: list[Path]) -> Stamp:
    """An empty log is as good as none: reading the inbox makes one, and removes it."""
    found = []
    for path in sorted(paths):
        try:
            about = path.stat()
        except OSError:
            continue
        if about.st_size and not path.name.endswith("-shm"):
            found.append((path, about.st_mtime_ns, about.st_size))
    return found
