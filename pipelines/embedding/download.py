"""Fetch an encoder's files from the Hugging Face Hub, once."""

import logging
import mmap
import re
from collections.abc import Iterable
from pathlib import Path, PureWindowsPath

from empdata.pipelines.embedding.model_cache import cache_path
from empdata.pipelines.embedding.model_settings import SETTINGS, pooling_file, setting
from empdata.schemas.config import EmbeddingConfig
from empdata.schemas.errors import EmpdataError, InputError, quoted
from empdata.schemas.hashing import digest

# A tensor's entry "location" in protobuf, up to the length of its value. The onnx package is only an extra.
_LOCATION = re.compile(rb"\x0a\x08location\x12([\x01-\x7f])")
_SAFETENSORS, _SHARDS = "model.safetensors", "model.safetensors.index.json"
log = logging.getLogger("empdata")


def external_weights(weights: Path) -> list[Path]:
    """The files beside an ONNX file that hold its tensors, as they must for a model above 2 GB."""
    if not weights.stat().st_size:
        return []
    with weights.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        names = {data[found.end() : found.end() + found[1][0]].decode() for found in _LOCATION.finditer(data)}
    _check_inside(weights, names)
    return [weights.parent / name for name in sorted(names)]


def safetensors_weights(folder: Path) -> list[Path]:
    """The files that transformers builds the network from. Empty if the folder has no such weights."""
    if (folder / _SAFETENSORS).is_file():
        return [folder / _SAFETENSORS, folder / "config.json"]
    shards = sorted(set(setting(folder, _SHARDS).get("weight_map", {}).values()))
    _check_inside(folder / _SHARDS, shards)
    return [folder / name for name in (_SHARDS, "config.json", *shards)] if shards else []


def _check_inside(weights: Path, names: Iterable[str]) -> None:
    for name in names:
        if PureWindowsPath(name).anchor or ".." in PureWindowsPath(name).parts:
            raise InputError(f"{weights} keeps weights in {quoted(name)}, outside its folder. Export the model again.")


def own_weights(folder: Path, file: str) -> list[Path]:
    """The ONNX file, or else the safetensors files. Nothing stands in for a file that the user named."""
    if (folder / file).is_file():
        return [folder / file]
    return safetensors_weights(folder) if file == EmbeddingConfig().file else []


def from_hub(repository: str, weights: str, *, has_settings: bool) -> Path:
    """The model's folder in the Hub's cache, with all that the repository has of what the encoder reads."""
    folder = hub_folder(repository, "tokenizer.json")
    # Another program may have left some of the files in the cache, so their presence doesn't tell that all are there.
    complete = cache_path(digest(str(folder), weights))
    found = own_weights(folder, weights)
    if found and all(path.is_file() for path in found) and (complete.exists() or not has_settings):
        return folder
    log.info(f"Downloading {repository} (once).")
    fetch(repository, folder, SETTINGS)
    fetch(repository, folder, [pooling_file(folder), weights])
    if (folder / weights).is_file():
        further = external_weights(folder / weights)
    else:
        if weights == EmbeddingConfig().file:
            fetch(repository, folder, [_SAFETENSORS, _SHARDS])
        if not (further := own_weights(folder, weights)):
            raise InputError(
                f"{repository} has no ONNX weights at {weights}.\n"
                "Set embedding.file to where it has them, or leave it at its default for safetensors weights."
            )
    fetch(repository, folder, [path.relative_to(folder).as_posix() for path in further])
    complete.parent.mkdir(parents=True, exist_ok=True)
    complete.touch()
    return folder


def hub_folder(repository: str, file: str) -> Path:
    """The folder of the revision that the cache has, or else of the newest."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        cached = try_to_load_from_cache(repository, file)
        return Path(cached if isinstance(cached, str) else hf_hub_download(repository, file)).parent
    except Exception as error:  # The Hub client raises its own errors, and those of two HTTP libraries.
        raise _not_downloaded(repository, error) from error


def fetch(repository: str, folder: Path, files: Iterable[str]) -> None:
    """Add to a revision's folder those of the files that the repository has."""
    from huggingface_hub import hf_hub_download

    for file in files:
        try:
            hf_hub_download(repository, file, revision=folder.name)
        except Exception as error:
            # A mirror's plain 404 arrives as a failure to connect, caused by the reply.
            reply = getattr(error, "response", None) or getattr(error.__cause__, "response", None)
            if reply is None or reply.status_code != 404:
                raise _not_downloaded(repository, error) from error


def _not_downloaded(repository: str, error: Exception) -> EmpdataError:
    return EmpdataError(
        f"The model {quoted(repository, 200)} could not be downloaded: {quoted(error, 200)}\n"
        "Check embedding.model and the network, or set it to a folder with tokenizer.json and the weights."
    )
