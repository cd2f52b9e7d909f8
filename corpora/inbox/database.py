"""The door's SQLite file. Unlike DuckDB, it lets the door and the commands write side by side."""

import json
import secrets
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Self, cast

from empdata.schemas.errors import EmpdataError
from empdata.schemas.outcome import Row

MIGRATIONS = sorted(Path(__file__).parent.glob("*.sql"))


class InboxConnection:
    """An open transaction. Only this layer passes it SQL."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def rows(self, sql: str, *values: object) -> list[Row]:
        return [dict(row) for row in self._connection.execute(sql, values)]

    def row(self, sql: str, *values: object) -> Row | None:
        return next(iter(self.rows(sql, *values)), None)

    def records[Record: Mapping[str, object]](self, kind: type[Record], sql: str, *values: object) -> list[Record]:
        return cast("list[Record]", self.rows(sql, *values))

    def record[Record: Mapping[str, object]](self, kind: type[Record], sql: str, *values: object) -> Record | None:
        return next(iter(self.records(kind, sql, *values)), None)

    def value(self, sql: str, *values: object) -> Any:
        return next(iter((self.row(sql, *values) or {}).values()), None)

    def run(self, sql: str, *values: object) -> int:
        return self._connection.execute(sql, values).rowcount

    def run_each(self, sql: str, rows: Iterable[Mapping[str, object]]) -> None:
        self._connection.executemany(sql, rows)

    def recall(self, key: str) -> Any:
        return json.loads(self.value("SELECT value FROM settings WHERE key = ?", key) or "null")

    def remember(self, key: str, value: object) -> None:
        self.run("INSERT OR REPLACE INTO settings VALUES (?, ?)", key, json.dumps(value))


class Inbox:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = threading.Lock()
        self._kept: sqlite3.Connection | None = None

    @classmethod
    def of(cls, workspace: Path) -> Self:
        return cls(workspace / ".door" / "inbox.sqlite")

    def exists(self) -> bool:
        return self.path.exists()

    @contextmanager
    def kept_open(self) -> Iterator[None]:
        """For the door, which would otherwise connect on every request."""
        self._kept = self._connect()
        try:
            yield
        finally:
            self._kept.close()
            self._kept = None

    @contextmanager
    def transaction(self) -> Iterator[InboxConnection]:
        """One writer at a time, across threads and processes. When it ends, what it wrote is on disk."""
        with self._lock:
            connection = self._kept or self._connect()
            try:
                with connection:
                    connection.execute("BEGIN IMMEDIATE")
                    yield InboxConnection(connection)
            except sqlite3.OperationalError as error:
                raise EmpdataError(f"{self.path}: {error}. Nothing was changed; try again.") from error
            finally:
                if connection is not self._kept:
                    connection.close()

    def rewrite(self) -> None:
        """Leave nothing of deleted rows in the file or its log."""
        if not self.exists():
            return
        with closing(self._connect()) as connection:
            connection.execute("VACUUM")
            if connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                raise EmpdataError(f"{self.path} is busy, so its log may still hold what was erased. Run this again.")

    def _connect(self) -> sqlite3.Connection:
        self.path.parent.mkdir(mode=0o700, exist_ok=True)
        try:
            connection = sqlite3.connect(self.path, timeout=30, isolation_level=None, check_same_thread=False)
            connection.row_factory = sqlite3.Row
            for setting in ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON", "secure_delete = ON"):
                connection.execute(f"PRAGMA {setting}")
            if connection.execute("PRAGMA user_version").fetchone()[0] != len(MIGRATIONS):
                self._migrate(connection)
        except sqlite3.Error as error:
            raise EmpdataError(f"{self.path} can't be opened: {error}.") from error
        return connection

    def _migrate(self, connection: sqlite3.Connection) -> None:
        with connection:
            connection.execute("BEGIN IMMEDIATE")
            found = connection.execute("PRAGMA user_version").fetchone()[0]
            if found > len(MIGRATIONS):
                raise EmpdataError(f"{self.path} has format {found}, newer than this empdata. Upgrade empdata.")
            for script in MIGRATIONS[found:]:
                # executescript() would commit first.
                for statement in script.read_text(encoding="utf-8").split(";\n"):
                    connection.execute(statement)
            # Keeps handout numbers apart in the store, should an inbox ever be lost and made anew.
            connection.execute("INSERT OR IGNORE INTO settings VALUES ('id', ?)", [json.dumps(secrets.token_hex(4))])
            connection.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")
