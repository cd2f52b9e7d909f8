"""The command that is at work in this thread, and what its statements write."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    # It imports DuckDB, which `--help` must not load.
    from empdata.corpora.store.statements import Write

# For each table, how many rows were added, changed or removed.
Changes = dict[str, Counter[str]]

CACHES = ("embeddings", "scores", "llm_calls")
LOGS = ("runs", "history", "journal")


def now() -> datetime:
    return datetime.now(UTC).replace(tzinfo=None)


@dataclass(frozen=True)
class Progress:
    # Its number in the history, once it has changed something.
    run: int | None = None
    changes: Changes = field(default_factory=dict)
    # The latest step in the journal, by table.
    steps: Counter[str] = field(default_factory=Counter)


@dataclass
class Recording:
    command: str
    undoable: bool = False
    dry_run: bool = False
    files: str | None = None
    began: datetime = field(default_factory=now)
    progress: Progress = field(default_factory=Progress)


@dataclass
class Writes:
    """What one transaction's statements did to one table. They may have set the values that were there."""

    rows: Counter[str] = field(default_factory=Counter)
    assigned: set[str] = field(default_factory=set)

    @property
    def only_added(self) -> bool:
        return self.rows.keys() == {"added"}


_current = ContextVar[Recording | None]("recording", default=None)


def current() -> Recording | None:
    return _current.get()


def is_dry_run() -> bool:
    """For a step that writes beside the store, whose own transactions need not ask."""
    return (found := current()) is not None and found.dry_run


@contextmanager
def recorded(recording: Recording | None) -> Iterator[None]:
    token = _current.set(recording)
    try:
        yield
    finally:
        _current.reset(token)


def note(writes: dict[str, Writes], write: Write | None, row_count: int) -> None:
    if write and row_count and write.table not in (*CACHES, *LOGS):
        table_writes = writes.setdefault(write.table, Writes())
        table_writes.rows[write.verb] += row_count
        table_writes.assigned.update(write.columns)


def summed(*changes: Changes) -> Changes:
    total: Changes = {}
    for one in changes:
        for table, rows in one.items():
            total[table] = total.get(table, Counter()) + rows
    return {table: rows for table, rows in total.items() if rows}
