"""Weights that empdata derives from a model's own, kept in the user's cache."""

import shutil
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path


def cache_path(name: str) -> Path:
    return user_cache_path("empdata") / "models" / name


def make_once(path: Path, write: Callable[[Path], None]) -> Path:
    """`write` may put further files beside the path that it gets. Their folder appears whole or not at all."""
    folder = path.parent
    if path.exists():
        return path
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not path.exists():
            # A killed command leaves this behind, and the next one clears it.
            partial = Path(f"{folder}.partial")
            for leftover in (partial, folder):
                shutil.rmtree(leftover, ignore_errors=True)
            partial.mkdir()
            try:
                write(partial / path.name)
                partial.rename(folder)
            finally:
                shutil.rmtree(partial, ignore_errors=True)
    return path
