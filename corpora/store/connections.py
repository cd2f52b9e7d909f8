"""Open a DuckDB file briefly, waiting for its lock.

Starting DuckDB takes five times as long as attaching a file to it, so an engine is kept for the next use.
"""

import os
import re
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from threading import get_ident
from typing import Any

import duckdb
from duckdb import DuckDBPyConnection

from empdata.schemas.errors import EmpdataError

CATALOG = "corpus"
# Windows replaces no file that is open.
REPLACES_OPEN_FILES = os.name != "nt"
_SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "python_enable_replacements": False,
    # So that users' older DuckDB can open the file too.
    "storage_compatibility_version": "v1.0.0",
}
# Closing the file rewrites each changed table's last group of rows. At DuckDB's own 122,880 rows, that can take longer
# than the model did to make a batch of vectors.
_ROW_GROUP = 8192
_idle: list[DuckDBPyConnection] = []
_attaching = threading.Lock()
if hasattr(os, "register_at_fork"):
    # A child would get an engine without its threads.
    os.register_at_fork(before=_idle.clear)


# By thread id and path.
_open_connections: dict[tuple[int, Path], DuckDBPyConnection] = {}


def get_open_connection(path: Path) -> DuckDBPyConnection | None:
    """The connection that the calling thread holds to `path`. Opening a second one would wait for it to close."""
    return _open_connections.get((get_ident(), path))


@contextmanager
def opened(path: Path, *, read_only: bool, wait: float) -> Iterator[DuckDBPyConnection]:
    """After an error the engine is closed, which undoes all that was not committed."""
    try:
        engine = _idle.pop()
    except IndexError:
        engine = duckdb.connect(":memory:", config=_SETTINGS)
    try:
        deadline = time.monotonic() + wait
        while holder := _attach(engine, path, read_only):
            if time.monotonic() >= deadline:
                raise EmpdataError(
                    f"{path} is in use by {holder}, and still was after {wait:g} s.\n"
                    "Let it finish, or close its DuckDB connection, then run the command again."
                )
            time.sleep(0.05)
        engine.execute(f"USE {CATALOG}; SET temp_directory = {literal(f'{path}.tmp')}")
        _open_connections[key := (get_ident(), path)] = engine
        try:
            yield engine
        finally:
            _open_connections.pop(key, None)
        _put_back(engine)
    except BaseException:
        engine.close()
        raise


def writers_held_off(path: Path) -> AbstractContextManager[object]:
    """Where the file must be closed to be replaced, a writer that opened it just then would lose its work."""
    if REPLACES_OPEN_FILES:
        return nullcontext()
    from filelock import FileLock

    return FileLock(path.with_name(f".{path.name}.lock"))


def literal(path: Path | str) -> str:
    """For the statements that take no parameters."""
    return "'" + str(path).replace("'", "''") + "'"


def _attach(engine: DuckDBPyConnection, path: Path, read_only: bool) -> str | None:
    """Gives who is in the way, if anyone is."""
    with nullcontext() if read_only else writers_held_off(path), _attaching:
        file = _inode(path)
        if _is_open_here(path):
            return "this program"
        try:
            mode = "READ_ONLY" if read_only else f"ROW_GROUP_SIZE {_ROW_GROUP}"
            engine.execute(f"ATTACH {literal(path)} AS {CATALOG} (TYPE duckdb, {mode})")
        except duckdb.Error as error:
            if not re.search(r"set lock|another process|already (open|attached)", str(error)):
                raise EmpdataError(f"{path} can't be opened: {error}") from error
            holder = re.search(r"(?:held|open) in\s+(.+?\(PID \d+\))", str(error))
            return holder[1] if holder else "another program"
    # `Store.rewrite` may have swapped the file between its opening and its locking.
    if file in (None, _inode(path)):
        return None
    engine.execute(f"DETACH {CATALOG}")
    return "another program"


def _put_back(engine: DuckDBPyConnection) -> None:
    try:
        engine.execute(f"USE memory; DETACH {CATALOG}; RESET threads; RESET memory_limit; RESET temp_directory")
    except duckdb.InterruptException:
        raise
    except duckdb.Error:
        # One that has spilled to disk, or was shut off from other files, can't be reset. What it committed is safe.
        engine.close()
    else:
        _idle.append(engine)


def _inode(path: Path) -> int | None:
    return path.stat().st_ino if path.exists() else None


def _is_open_here(path: Path) -> bool:
    """A process loses its lock on a file when it closes any copy of it, so two readers in one must take turns."""
    with suppress(OSError):
        file = path.stat()
        for descriptor in Path("/dev/fd").iterdir():
            with suppress(OSError):
                if os.path.samestat(os.fstat(int(descriptor.name)), file):
                    return True
    return False
