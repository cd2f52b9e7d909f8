"""The DuckDB file: its transactions, and keeping its format current."""

import shutil
from collections.abc import Iterator, Mapping, Sequence, Sized
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import duckdb
import pyarrow as pa

from empdata.corpora.store import connections, journal, recording
from empdata.corpora.store.connections import CATALOG, literal, opened, writers_held_off
from empdata.corpora.store.statements import parse_statement
from empdata.schemas.errors import EmpdataError, InputError
from empdata.schemas.outcome import Row

STORE_NAME = "corpus.duckdb"
MIGRATIONS = sorted((Path(__file__).parent / "migrations").glob("*.sql"))
# Follows a column, and takes a list of strings.
AMONG = "IN (SELECT unnest(?::VARCHAR[]))"


class Db:
    """An open connection. Only this layer passes it SQL."""

    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        self.connection = connection
        # For the journal: what the statements wrote, and how raters stood at the door before the step changed that.
        self.writes: dict[str, recording.Writes] = {}
        self.door_states: dict[str, Row] = {}
        # For the journal: (table, keys) of the stored rows that the step's input also contained.
        self.supplied_rows: list[tuple[str, pa.Table]] = []

    def _execute(self, sql: str, values: Sequence[object]) -> tuple[list[str], list[tuple[Any, ...]]]:
        statement, write = parse_statement(self.connection, sql)
        result = self.connection.execute(statement, values)
        names, found = [column[0] for column in result.description], result.fetchall()
        recording.note(self.writes, write, found[0][0] if found and names == ["Count"] else len(found))
        return names, found

    def run(self, sql: str, *values: object) -> None:
        self._execute(sql, values)

    def arrow(self, sql: str, *values: object) -> pa.Table:
        statement, write = parse_statement(self.connection, sql)
        if not write:
            return self.connection.sql(sql, params=values).to_arrow_table()
        result: pa.Table = self.connection.execute(statement, values).to_arrow_table()
        recording.note(self.writes, write, result[0][0].as_py() if result.column_names == ["Count"] else len(result))
        return result

    def rows(self, sql: str, *values: object) -> list[Row]:
        names, found = self._execute(sql, values)
        return [dict(zip(names, row, strict=True)) for row in found]

    def records[Record: Mapping[str, object]](self, kind: type[Record], sql: str, *values: object) -> list[Record]:
        """Rows whose columns are checked against a TypedDict."""
        found = self.rows(sql, *values)
        assert not found or found[0].keys() >= vars(kind)["__required_keys__"], f"not the columns of {kind.__name__}"
        return cast(list[Record], found)

    def mapping(self, sql: str, *values: object) -> dict[Any, Any]:
        return dict(self._execute(sql, values)[1])

    def column(self, sql: str, *values: object) -> list[Any]:
        return [row[0] for row in self._execute(sql, values)[1]]

    def value(self, sql: str, *values: object) -> Any:
        return next(iter(self.column(sql, *values)), None)

    def run_with(
        self, given: Sequence[Mapping[str, object]] | pa.Table | pa.RecordBatchReader, sql: str, *values: object
    ) -> int:
        """Run a statement that reads `given` as a table, and count the rows that it changed."""
        if isinstance(given, Sized) and not len(given):
            return 0
        self.connection.register("given", pa.Table.from_pylist(given) if isinstance(given, Sequence) else given)
        changed: int = self.value(sql, *values)
        self.connection.unregister("given")
        return changed

    def arrow_with(self, given: pa.Table | pa.RecordBatchReader, sql: str, *values: object) -> pa.Table:
        self.connection.register("given", given)
        found = self.arrow(sql, *values)
        self.connection.unregister("given")
        return found

    @contextmanager
    def reading(self, **tables: pa.Table) -> Iterator[None]:
        """Lets statements read these tables by their names."""
        for name, table in tables.items():
            self.connection.register(name, table)
        yield
        for name in tables:
            self.connection.unregister(name)

    @contextmanager
    def as_committed(self) -> Iterator[Db]:
        """The store without this transaction's changes."""
        with self.connection.cursor() as other:
            other.execute(f"USE {CATALOG}")
            yield Db(other)

    def limit_memory(self, new_rows: int = 0, more_bytes: int = 0) -> None:
        """Left alone, DuckDB keeps all that it touches in memory. Each thread needs room, and so do the ids."""
        rows = new_rows + self.value("SELECT count(*) FROM texts")
        self.run("SET threads = 2")
        self.run(f"SET memory_limit = '{250 + rows // 8000 + more_bytes // 10**6}MB'")

    def insert(self, table: str, rows: Sequence[Mapping[str, object]] | pa.Table, *, or_ignore: bool = False) -> int:
        return self.run_with(rows, f"{'INSERT OR IGNORE' if or_ignore else 'INSERT'} INTO {table} BY NAME FROM given")


@dataclass(frozen=True)
class Store:
    path: Path
    lock_wait: float = 30

    @property
    def folder(self) -> Path:
        return self.path.parent

    @contextmanager
    def lock(self, work: str) -> Iterator[None]:
        """Keeps two commands from doing the same remote or paid work at once."""
        from filelock import FileLock, Timeout

        try:
            with FileLock(self.folder / f".{work}.lock", timeout=self.lock_wait):
                yield
        except Timeout as error:
            raise EmpdataError(f"Another empdata command is busy with {work} here. Let it finish.") from error

    @contextmanager
    def scratch(self, work: str, folder: Path) -> Iterator[Path]:
        """An empty folder for one command at a time. The next run clears what a kill left in it."""
        with self.lock(work):
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            try:
                yield folder
            finally:
                shutil.rmtree(folder, ignore_errors=True)

    def create(self) -> None:
        with self._connect(read_only=False) as db:
            self._migrate(db)

    @contextmanager
    def read(self) -> Iterator[Db]:
        with self._open(read_only=True) as db:
            yield db

    @contextmanager
    def write(self, *, dry_run: bool = False) -> Iterator[Db]:
        """One transaction, which a dry run undoes. Never hold it across a network wait: it shuts out all others."""
        command = None if dry_run else recording.current()
        with self._open(read_only=False) as db:
            with _transaction(db, dry_run=dry_run or recording.is_dry_run()):
                yield db
                progress = command and journal.record(db, db.writes, command)
            if command and progress:
                command.progress = progress

    def rewrite(self) -> None:
        """Copy the rows to a new file and swap it in: DELETE leaves their bytes in the old one."""
        fresh = self.path.with_name(f".{self.path.name}.rewritten")
        with self._open(read_only=False) as db:
            self._copy(db, fresh)
            if connections.REPLACES_OPEN_FILES:
                # Locked until the old file is closed, which would delete the log of anyone who had opened the new one.
                with opened(fresh, read_only=False, wait=self.lock_wait):
                    fresh.replace(self.path)
                    db.connection.close()
            else:
                with writers_held_off(self.path):
                    db.connection.close()
                    self._replace_closed(fresh)

    def _replace_closed(self, fresh: Path) -> None:
        """A reader or a virus scanner may have either file open for a moment."""
        from empdata.schemas.retry import TransientError, retried

        def replace() -> None:
            try:
                fresh.replace(self.path)
            except PermissionError as error:
                raise TransientError(
                    f"{self.path} is open in another program, so the file may still hold what was erased.\n"
                    "Close that program, then run the command again."
                ) from error

        try:
            retried(replace, first_wait=0.1)
        finally:
            with suppress(PermissionError):
                fresh.unlink(missing_ok=True)

    @contextmanager
    def _open(self, *, read_only: bool) -> Iterator[Db]:
        if not self.path.exists():
            raise InputError(f"{self.path} is missing. Restore it, or run `empdata init` there to start an empty one.")
        with self._connect(read_only=read_only) as db:
            if self._format(db) == len(MIGRATIONS):
                yield db
                return
        self.create()
        with self._connect(read_only=read_only) as db:
            yield db

    @contextmanager
    def _connect(self, *, read_only: bool) -> Iterator[Db]:
        try:
            with opened(self.path, read_only=read_only, wait=self.lock_wait) as connection:
                yield Db(connection)
        except (duckdb.IOException, duckdb.OutOfMemoryException, duckdb.TransactionException) as error:
            raise EmpdataError(f"{self.path}: {error}\nThe unfinished step was undone. Run it again.") from error

    def _copy(self, db: Db, target: Path) -> None:
        """Through DuckDB, since reading the file beside it would release its lock."""
        for leftover in (target, target.with_name(f"{target.name}.wal")):
            leftover.unlink(missing_ok=True)
        db.run("CHECKPOINT")
        db.run(f"ATTACH {literal(target)} AS other")
        db.run(f"COPY FROM DATABASE {CATALOG} TO other")
        db.run("DETACH other")
        shutil.copymode(self.path, target)

    def _format(self, db: Db) -> int:
        try:
            found = db.value("SELECT value FROM meta WHERE key = 'format'")
        except duckdb.CatalogException, duckdb.BinderException:
            found = None
        if found is None and not db.value("SELECT count(*) FROM duckdb_tables()"):
            return 0
        if found is None:
            raise InputError(f"{self.path} is a DuckDB file, but not an empdata store. Move it out of the workspace.")
        if int(found) > len(MIGRATIONS):
            raise EmpdataError(
                f"{self.path} has format {found}, and this empdata reads up to format {len(MIGRATIONS)}.\n"
                "Upgrade empdata. The store was not changed."
            )
        return int(found)

    def _migrate(self, db: Db) -> None:
        found = self._format(db)
        if found == len(MIGRATIONS):
            return
        if found:
            self._copy(db, self.path.with_name(f"{self.path.name}.format-{found}.backup"))
        with _transaction(db):
            for script in MIGRATIONS[found:]:
                db.connection.execute(script.read_text(encoding="utf-8"))
            if 0 < found < 5:
                from empdata.corpora.store.scale_migration import separate_scales

                separate_scales(db)
            db.run("INSERT OR REPLACE INTO meta VALUES ('format', ?)", str(len(MIGRATIONS)))


@contextmanager
def _transaction(db: Db, *, dry_run: bool = False) -> Iterator[None]:
    db.connection.begin()
    yield
    if dry_run:
        db.connection.rollback()
    else:
        db.connection.commit()
