"""Find a sentence encoder's files, in a folder or on the Hugging Face Hub, and read its settings."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from empdata.corpora.formats.writing import file_checksum
from empdata.pipelines.embedding.download import external_weights, from_hub, own_weights
from empdata.pipelines.embedding.model_cache import cache_path
from empdata.pipelines.embedding.model_settings import check_layers, own_pooling, own_prompt, pooling_file, setting
from empdata.schemas.config import EmbeddingConfig, Int8
from empdata.schemas.errors import EmpdataError, InputError
from empdata.schemas.hashing import digest

_MINILM = "Xenova/all-MiniLM-L6-v2"
_ALIASES = {"all-MiniLM-L6-v2": _MINILM, "sentence-transformers/all-MiniLM-L6-v2": _MINILM}
# Xenova's ONNX exports lack the sentence-transformers settings of the originals, which all pool by the mean.
_LIMITS = {_MINILM: 256, "Xenova/all-MiniLM-L12-v2": 128, "Xenova/all-mpnet-base-v2": 384}
# By this checksum, a copy of the default model's weights is known in any folder.
_MINILM_WEIGHTS = "759c3cd2b7fe7e93933ad23c4c9181b7396442a2ed746ec7c1d46192c469c46e"
_SUFFIXES: dict[Int8, str] = {False: "", True: "-int8", "per-token": "-int8-per-token"}


@dataclass(frozen=True)
class EncoderFiles:
    name: str
    # ONNX. For a model that has only safetensors, the place in the cache where `Encoder` puts their conversion.
    weights: Path
    tokenizer: Path
    max_tokens: int
    # The vectors of several poolings are joined.
    pooling: list[str]
    prompt: str
    is_lowercased: bool
    # Names the vectors in the cache: it changes with anything that would change them.
    key: str
    is_converted: bool
    int8: Int8 = False
    # Whether a single 1 can stand for the attention mask. That is known only of the default model.
    broadcasts_mask: bool = False


def find_encoder(settings: EmbeddingConfig, root: Path) -> EncoderFiles:
    name = _ALIASES.get(settings.model, settings.model)
    folder = _folder(settings, name, root)
    check_layers(name, folder)
    weights, tokenizer = folder / settings.file, folder / "tokenizer.json"
    first, *further = own_weights(folder, settings.file) or [weights]
    for path in (first, tokenizer):
        if not path.is_file():
            raise InputError(
                f"{path} is missing. A model needs tokenizer.json, and ONNX weights at embedding.file "
                "or else model.safetensors."
            )
    is_converted = first != weights
    if not is_converted:
        further = _external(weights, _stamp(weights))
    for path in further:
        if not path.is_file():
            raise InputError(f"{path} is missing. It belongs with {first.name}: copy it there too.")
    # Of the model's own files and not their conversion, whose bytes vary with the version of torch.
    checksums = [_checksum(path, _stamp(path)) for path in (first, tokenizer, *further)]
    if is_converted:
        weights = cache_path(f"onnx-{digest(*checksums)[:12]}") / "model.onnx"

    sbert, tokens = setting(folder, "sentence_bert_config.json"), setting(folder, "tokenizer_config.json")
    own = sbert.get("max_seq_length") or _LIMITS.get(name) or min(tokens.get("model_max_length", 512), 512)
    limit = settings.max_tokens or own
    is_default = checksums[0] == _MINILM_WEIGHTS
    pooling = _pooling(settings, folder, is_known=name in _LIMITS or is_default)
    prompt, is_lowercased = own_prompt(name, folder), bool(sbert.get("do_lower_case"))
    if prompt and setting(folder, pooling_file(folder)).get("include_prompt") is False:
        raise InputError(f"{name} leaves its prompt out of the pooling, which empdata can't do. Choose another model.")

    # A model that has neither keeps the key under which workspaces hold its vectors.
    changes_to_text = [prompt, is_lowercased] if prompt or is_lowercased else []
    key = digest(*checksums, limit, "+".join(pooling), *changes_to_text)[:12]
    key = f"{Path(name).name}@{key}{_SUFFIXES[settings.int8]}"
    return EncoderFiles(
        name,
        weights,
        tokenizer,
        int(limit),
        pooling,
        prompt,
        is_lowercased,
        key,
        is_converted,
        settings.int8,
        is_default,
    )


def _folder(settings: EmbeddingConfig, name: str, root: Path) -> Path:
    local = root / Path(settings.model).expanduser()
    if local.is_dir():
        return local
    if not re.fullmatch(r"(\w[\w.-]*/)?\w[\w.-]*", name):
        raise _no_folder(settings.model, root)
    repository = name if "/" in name else f"sentence-transformers/{name}"
    try:
        return from_hub(repository, settings.file, has_settings=name not in _LIMITS)
    except EmpdataError as error:
        if Path(settings.model).is_dir():
            raise _no_folder(settings.model, root) from error
        raise


def _no_folder(model: str, root: Path) -> InputError:
    # `train --out` starts from the current folder, which need not be the workspace.
    if Path(model).is_dir():
        return InputError(f"There is no model folder {model} in {root}. Set embedding.model to {Path(model).resolve()}")
    return InputError(f"There is no model folder {model}. Give a folder, or a name on the Hugging Face Hub.")


def _pooling(settings: EmbeddingConfig, folder: Path, *, is_known: bool) -> list[str]:
    if settings.pooling:
        return [settings.pooling]
    if own := own_pooling(settings.model, folder):
        return own
    if is_known:
        return ["mean"]
    raise InputError(
        f"{settings.model} doesn't say how to pool its tokens, and a guess could give wrong similarities.\n"
        "Set embedding.pooling to mean or cls, as its model card says, "
        f"or use a folder that also has the original's {pooling_file(folder)}."
    )


@cache
def _checksum(path: Path, stamp: tuple[int, ...]) -> str:
    """Once for each state of the file: a step asks several times, and the weights are large."""
    return file_checksum(path)


@cache
def _external(weights: Path, stamp: tuple[int, ...]) -> list[Path]:
    return external_weights(weights)


def _stamp(path: Path) -> tuple[int, ...]:
    found = path.stat()
    return found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns
