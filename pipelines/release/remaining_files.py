"""Find the files that still hold withdrawn data."""

import json
import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from empdata.corpora.formats.file_log import list_logged_paths
from empdata.corpora.formats.search import read_text_blocks
from empdata.corpora.formats.writing import file_checksum
from empdata.corpora.inbox.database import Inbox
from empdata.corpora.releases.contents import MANIFEST
from empdata.corpora.store.database import STORE_NAME, Store
from empdata.corpora.store.database_search import is_database, read_database_blocks
from empdata.schemas.config import CONFIG_TEMPLATE
from empdata.schemas.errors import InputError
from empdata.schemas.protocol import BUILT_IN
from empdata.schemas.text_matching import TextMatcher

# A larger file is listed without a search.
_MAX_FILE_SIZE = 1_000_000_000
_SKIPPED_DIRECTORIES = (".git", "__pycache__", "node_modules")
# Model weights, tokenizers' vocabularies and images.
_SKIPPED_FILES = re.compile(r".*\.(safetensors|onnx|gguf|pt|npy|png|jpe?g)|tokenizer\.json|vocab\.\w+|merges\.txt")
_MIGRATION_BACKUP = re.compile(rf"{re.escape(STORE_NAME)}\.format-\d+\.backup(\.wal)?")


def list_candidate_files(store: Store, other_paths: Iterable[Path]) -> list[Path]:
    """Return the files in the workspace, in the file log and under `other_paths`, except for the live databases."""
    # Closing any descriptor of an open database would release this process's lock on it.
    inbox = Inbox.of(store.folder).path
    live = [store.path, Path(f"{store.path}.wal"), *(Path(f"{inbox}{suffix}") for suffix in ("", "-wal", "-shm"))]
    live_ids = {_get_file_id(path) for path in live if path.exists()}
    roots = {store.folder, *list_logged_paths(store.folder), *other_paths}
    paths = {path.resolve() for root in roots for path in _walk(root) if path.is_file()}
    return sorted(
        path
        for path in paths
        if _get_file_id(path) not in live_ids and path.stat().st_size and not _SKIPPED_FILES.fullmatch(path.name)
    )


def _get_file_id(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


def _walk(root: Path) -> Iterator[Path]:
    yield root
    for directory, subdirectories, names in root.walk():
        is_environment = "pyvenv.cfg" in names or "conda-meta" in subdirectories
        subdirectories[:] = [] if is_environment else [one for one in subdirectories if one not in _SKIPPED_DIRECTORIES]
        yield from () if is_environment else (directory / name for name in names)


def locate_releases(paths: Iterable[Path]) -> dict[Path, str]:
    """Return the content hash of each release directory that has its manifest among `paths`."""
    hashes = {}
    for path in paths:
        if path.name == MANIFEST:
            with suppress(OSError, ValueError, KeyError, TypeError):
                hashes[path.parent] = json.loads(path.read_bytes())["content_hash"]
    return hashes


def may_hold(path: Path, matcher: TextMatcher) -> bool:
    """Return whether `path` matches `matcher`, or can't be searched."""
    if not matcher.groups:
        return False
    try:
        if path.stat().st_size > _MAX_FILE_SIZE:
            return True
        if path.suffix == ".yaml":
            return matcher.matches(map(_remove_built_in_lines, read_text_blocks(path)))
        return matcher.matches(read_database_blocks(path) if is_database(path) else read_text_blocks(path))
    except InputError, OSError:
        return True


def _remove_built_in_lines(text: str) -> str:
    """The prose of the settings template and the built-in protocols would match a name that is an ordinary word."""
    built_in = {
        part.strip()
        for path in (CONFIG_TEMPLATE, *BUILT_IN.glob("*.yaml"))
        for part in re.split("[#\n]", path.read_text(encoding="utf-8"))
    }
    return "\n".join(part for part in re.split("[#\n]", text) if part.strip() not in built_in)


def compute_fingerprint(path: Path) -> str:
    """Identify the content of `path`, so that a repeated withdrawal, which has no text to search for, finds it."""
    size = path.stat().st_size
    return f"{size}:{file_checksum(path) if size <= _MAX_FILE_SIZE and os.access(path, os.R_OK) else ''}"


def select_by_fingerprint(paths: Iterable[Path], fingerprints: Collection[str]) -> set[Path]:
    sizes = {int(fingerprint.partition(":")[0]) for fingerprint in fingerprints}
    return {path for path in paths if path.stat().st_size in sizes and compute_fingerprint(path) in fingerprints}


def is_migration_backup(store: Store, path: Path) -> bool:
    return path.parent == store.folder.resolve() and bool(_MIGRATION_BACKUP.fullmatch(path.name))
