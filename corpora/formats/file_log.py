"""The log of files that commands read or wrote outside the workspace, from which `withdraw` finds them again.

Files inside the workspace need no entry, since `withdraw` searches all of them. The log is not in the store, so that a
read-only command takes no write lock. It holds hashes of file names, since a file may be named after a rater.
"""

import json
import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from empdata.schemas.hashing import digest

# Begins with the store's name, so that a workspace's .gitignore and the check of --out cover it.
LOG_NAME = "corpus.duckdb-files.jsonl"


@dataclass
class _FileLog:
    root: Path

    @cached_property
    def lines(self) -> set[str]:
        path = self.root / LOG_NAME
        return set(path.read_text(encoding="ascii", errors="replace").splitlines()) if path.exists() else set()

    def add(self, path: Path) -> None:
        if path.is_relative_to(self.root) or not (path.is_file() or path.is_dir()):
            return
        directory, stem_hash = (path, None) if path.is_dir() else (path.parent, _hash_stem(path))
        # The relative path stays valid when the workspace moves together with its parent directory.
        relative = os.path.relpath(directory, self.root) if directory.drive == self.root.drive else directory
        line = json.dumps([str(directory), str(relative), stem_hash])
        if line not in self.lines:
            self.lines.add(line)
            with (self.root / LOG_NAME).open("a", encoding="ascii") as file:
                file.write(f"{line}\n")


_current_log = ContextVar[_FileLog | None]("file_log", default=None)


@contextmanager
def log_files(root: Path | None) -> Iterator[None]:
    """Send `record_path` calls to the log of the workspace at `root`, or nowhere if `root` is None."""
    token = _current_log.set(_FileLog(root.resolve()) if root else None)
    try:
        yield
    finally:
        _current_log.reset(token)


def record_path(path: Path) -> None:
    """Add a file, or a directory with all of its files, to the running command's log."""
    if log := _current_log.get():
        # Commands that only read the store also work in a read-only workspace.
        with suppress(OSError):
            log.add(path.resolve())


def list_logged_paths(root: Path) -> set[Path]:
    """Return the logged paths that exist, and files that differ only in suffix, as a sheet saved as a workbook does."""
    stem_hashes = defaultdict[Path, set[str | None]](set)
    for line in _FileLog(root).lines:
        # A full disk can truncate a line.
        with suppress(ValueError):
            absolute, relative, stem_hash = json.loads(line)
            for directory in (Path(absolute), Path(os.path.normpath(root.resolve() / relative))):
                stem_hashes[directory].add(stem_hash)
    paths = set[Path]()
    for directory, hashes in stem_hashes.items():
        with suppress(FileNotFoundError, NotADirectoryError, PermissionError):
            paths |= {path for path in directory.iterdir() if _hash_stem(path) in hashes and path.is_file()}
            paths |= {directory} if None in hashes else set()
    return paths


def _hash_stem(path: Path) -> str:
    return digest(path.name.partition(".")[0])[:16]
