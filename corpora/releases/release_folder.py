"""A release on disk. The folder appears whole or not at all."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow.parquet as pq

from empdata.corpora.formats.writing import file_checksum
from empdata.corpora.releases.contents import FORMAT, MANIFEST, File, manifest_bytes
from empdata.schemas.errors import EmpdataError, InputError, listing
from empdata.schemas.outcome import Row
from empdata.schemas.records import Json


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """A hidden folder to write to, which takes the place of `folder` at the end. The next run clears a killed one's."""
    partial, retired = (folder.with_name(f".{folder.name}.{step}") for step in ("partial", "replaced"))
    try:
        for leftover in (partial, retired):
            shutil.rmtree(leftover, ignore_errors=True)
        yield partial
        if folder.exists():
            folder.rename(retired)
        partial.rename(folder)
        shutil.rmtree(retired, ignore_errors=True)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def write(files: Iterable[File], folder: Path | None) -> dict[str, str]:
    """Gives each file's checksum. Without a folder, that is all that it does."""
    checksums = {}
    for name, pieces in files:
        path, running = folder / name if folder else Path(os.devnull), hashlib.sha256()
        if folder:
            path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file:
            for piece in pieces:
                file.write(piece)
                running.update(piece)
        checksums[name] = running.hexdigest()
    return checksums


def read_version(directory: Path) -> str | None:
    """Return the version of the release in `directory`, or None if it holds no versioned release."""
    try:
        version: str | None = manifest_of(directory)["version"]
    except EmpdataError:
        return None
    return version


def check_replaceable(content_hash: str, version: str | None, folder: Path) -> None:
    """Raise `InputError` unless a release with this `content_hash` and `version` may replace `folder`."""
    for parent in folder.parents:
        if parent_version := read_version(parent):
            raise InputError(
                f"{parent} holds version {parent_version}, which must not change. Give a folder outside it."
            )
    if folder.is_file():
        raise InputError(f"{folder} is a file. Give a new folder for the release.")
    if folder == Path.cwd():
        raise InputError("A release replaces its whole folder, so it can't be the current one. Give a folder below it.")
    try:
        old = manifest_of(folder)
    except EmpdataError:
        old = {"files": {}, "version": None}
    present = {name for name in _present(folder) if not name.endswith(".DS_Store")}
    if foreign := sorted(present - set(old["files"]) - ({MANIFEST} if old["files"] else set())):
        raise InputError(f"{folder} holds files that are not part of a release: {listing(foreign, 3)}. Use another.")
    if edited := sorted(name for name in present - {MANIFEST} if file_checksum(folder / name) != old["files"][name]):
        raise InputError(f"{folder}: {listing(edited)} changed since the export, and would be lost. Give a new folder.")
    if old["version"] and old["content_hash"] != content_hash:
        raise InputError(f"{folder} holds version {old['version']}, which has other content. Give a new folder.")
    if old["version"] and not version:
        raise InputError(
            f"{folder} holds version {old['version']}, which a release without a version must not replace.\n"
            f"Give a new folder, or --version {old['version']} to update its card."
        )


def manifest_of(folder: Path) -> Json:
    if not (folder / MANIFEST).is_file():
        raise InputError(f"{folder} is not a release: it has no {MANIFEST}. `empdata export DIR` writes one.")
    data = (folder / MANIFEST).read_bytes()
    try:
        manifest: Json = json.loads(data)
        is_whole = manifest_bytes(manifest) == data
    except ValueError, AttributeError, RecursionError:
        is_whole = False
    if not is_whole:
        raise EmpdataError(f"{folder / MANIFEST} has changed since the export. Fetch or export the release again.")
    if manifest["empdata_release"] > FORMAT:
        raise EmpdataError(f"{folder} has format {manifest['empdata_release']}, newer than this empdata. Upgrade it.")
    return manifest


def verified(folder: Path) -> Json:
    """The manifest, if every file is as it says. Hidden files, which git and the Hub add, are no part of a release."""
    manifest = manifest_of(folder)
    present, listed = {name for name in _present(folder) if "/." not in f"/{name}"} - {MANIFEST}, manifest["files"]
    problems = {
        "changed": [name for name in listed if name in present and file_checksum(folder / name) != listed[name]],
        "missing": [name for name in listed if name not in present],
        "not in the manifest": sorted(present - set(listed)),
    }
    if found := [f"{what}: {listing(names)}" for what, names in problems.items() if names]:
        raise EmpdataError("\n".join([f"{folder} does not match its manifest.", *found, "Fetch or export it again."]))
    return manifest


def load(folder: Path, config: str) -> dict[str, list[Row]]:
    """Through `datasets`, as anyone else reads it."""
    import datasets

    datasets.disable_progress_bars()
    return {split: rows.to_list() for split, rows in datasets.load_dataset(str(folder.resolve()), config).items()}


def rows(folder: Path, manifest: Json, config: str) -> list[Row]:
    return [
        row | {"split": Path(name).name.split("-")[0]}
        for name in manifest["files"]
        if name.startswith(f"{config}/")
        for row in pq.ParquetFile(folder / name).read().to_pylist()
    ]


def _present(folder: Path) -> set[str]:
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if not path.is_dir()}
