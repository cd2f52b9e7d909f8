"""The files of a command: what --out may not overwrite, and the log of what it reads and writes."""

import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from fnmatch import fnmatch
from functools import wraps
from pathlib import Path
from typing import Any

from empdata.corpora.formats.file_log import log_files, record_path
from empdata.corpora.store.location import locate
from empdata.schemas.errors import InputError
from empdata.schemas.outcome import Outcome

_SETTINGS = "empdata.yaml"
_OF_A_WORKSPACE = (
    "corpus.duckdb*", ".corpus.duckdb*", _SETTINGS, ".gitignore", ".*.lock", "protocols", ".door", ".studio",
    ".staging", "rejected", "shards-*",
)  # fmt: skip
# No command writes these through --out, so such a file is a protocol, a survey or a store.
_NEVER_WRITTEN = (".yaml", ".yml", ".duckdb", ".sqlite")


def check_output(out: str | Path, arguments: Iterable[object]) -> None:
    """`arguments` are the command's others, among which are its input files."""
    given = Path(out).expanduser().absolute()
    for path in (given.parent.resolve() / given.name, given.resolve()):
        for part in (path, *path.parents):
            is_reserved = any(fnmatch(part.name.lower(), pattern) for pattern in _OF_A_WORKSPACE)
            if is_reserved and (part.parent / _SETTINGS).is_file():
                raise InputError(
                    f"--out {out} would overwrite or add to {part.name}, which belongs to the workspace in "
                    f"{part.parent}. Give another path."
                )
    if not given.is_file():
        return
    if given.suffix.lower() in _NEVER_WRITTEN:
        raise InputError(f"--out {out} would overwrite a {given.suffix} file with a table. Give another file.")
    for source in _paths(arguments):
        is_in_release = (source / "manifest.json").is_file() and source.resolve() in given.resolve().parents
        if source.samefile(given) or is_in_release:
            raise InputError(f"--out {out} would overwrite an input. Give another file.")


def with_file_log(step: Callable[..., Outcome], *, takes_study: bool) -> Callable[..., Outcome]:
    """Run `step` under its workspace's file log, to which the readers and writers of files add their paths."""

    @wraps(step)
    def run_and_log(*arguments: Any, **keywords: Any) -> Outcome:
        root = arguments[0].root if takes_study else _locate_workspace(keywords)
        with log_files(None if keywords.get("dry_run") else root):
            try:
                return step(*arguments, **keywords)
            finally:
                # Protocols and releases have readers and writers of their own.
                for path in _paths([*arguments, *keywords.values()]):
                    if path.suffix in (".yaml", ".yml") or (path / "manifest.json").is_file():
                        record_path(path)

    return run_and_log


def _locate_workspace(keywords: Mapping[str, Any]) -> Path | None:
    # A command that needs the workspace reports the error itself.
    with suppress(InputError):
        return locate(keywords.get("workspace"))
    return None


def _paths(arguments: Iterable[object]) -> list[Path]:
    named = [one for argument in arguments for one in (argument if isinstance(argument, tuple | list) else [argument])]
    # Path.expanduser() raises for an argument such as "~5 errors", which is no path.
    paths = [Path(os.path.expanduser(one)) for one in named if isinstance(one, str | Path)]  # noqa: PTH111
    return [path for path in paths if path.exists()]
