"""SBERT on ONNX Runtime."""

import logging
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime
from tokenizers import Encoding, Tokenizer

from empdata.corpora.store.caches import Vectors
from empdata.pipelines.embedding.convert import convert
from empdata.pipelines.embedding.encoder_files import EncoderFiles
from empdata.pipelines.embedding.model_cache import cache_path, make_once
from empdata.pipelines.embedding.model_settings import PROMPTS, offered_prompts
from empdata.pipelines.embedding.quantize import quantize
from empdata.pipelines.progress import Advance, progress
from empdata.schemas.cores import usable_cores
from empdata.schemas.errors import InputError, listing, quoted

_POOL: dict[str, Callable[[Vectors], Vectors]] = {
    "cls": lambda states: states[0],
    "lasttoken": lambda states: states[-1],
    "max": lambda states: states.max(axis=0),
    "mean": lambda states: states.mean(axis=0),
    "mean_sqrt_len_tokens": lambda states: states.sum(axis=0) / len(states) ** 0.5,
    "weightedmean": lambda states: np.average(states, axis=0, weights=np.arange(1, len(states) + 1)),
}
# What int8 is tried on. A model that stays at 0.99 over many stories can fall to 0.98 on one.
_SAMPLE = (
    "When I was nineteen I moved to a city where I knew nobody. For months I ate alone, and called my sister every "
    "night. Then a neighbor knocked, asked whether I could feed her cat, and stayed for three hours. She died last "
    "spring. I still have her key, and I have never told anyone how much that evening meant to me."
)
_LEAST_COSINE = 0.98
log = logging.getLogger("empdata")


class Encoder:
    """Each text runs alone on one thread, so no time goes to padding and no vector depends on its batch."""

    def __init__(self, files: EncoderFiles) -> None:
        self._files = files
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        onnxruntime.disable_telemetry_events()
        weights, providers = files.weights, list[object](["CPUExecutionProvider"])
        if files.is_converted:
            make_once(weights, partial(convert, files.name, files.tokenizer.parent))
        if files.int8:
            write = partial(quantize, weights, per_token=files.int8 == "per-token", drop_mask=files.broadcasts_mask)
            weights = make_once(cache_path(files.key) / "int8.onnx", write)
            options.add_session_config_entry("optimization.enable_gelu_approximation", "1")
        elif "CUDAExecutionProvider" in onnxruntime.get_available_providers():
            providers.insert(0, ("CUDAExecutionProvider", {"use_tf32": 0}))
        try:
            self._tokenizer = Tokenizer.from_file(str(files.tokenizer))
            self._session = onnxruntime.InferenceSession(weights, options, providers=providers)
        except Exception as error:  # Both libraries raise bare exceptions.
            raise InputError(f"The model in {files.tokenizer.parent} can't be loaded: {quoted(error, 300)}") from error
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._inputs = [one.name for one in self._session.get_inputs()]
        self._prompt_tokens = len(self._tokens(files.prompt.rstrip(), add_special_tokens=False))
        if self._prompt_tokens + self._tokenizer.num_special_tokens_to_add(False) >= files.max_tokens:
            raise InputError(
                f"The prompt {quoted(files.prompt)} leaves no room for a text. Raise embedding.max_tokens."
            )
        if not files.prompt and (offered := offered_prompts(files.tokenizer.parent)):
            log.warning(
                f"The model has prompts ({listing(offered)}) but no default one, so texts are embedded without any. "
                f"To use one, set default_prompt_name in {PROMPTS}, in a copy of the model's folder."
            )
        if files.int8:
            self._warn_if_far_from_exact()

    def encode(self, texts: Sequence[str], advance: Advance = lambda _: None) -> Vectors:
        """A unit vector for each text."""
        vectors = []
        with ThreadPoolExecutor(usable_cores()) as pool:
            for vector in pool.map(self._encode, texts):
                vectors.append(vector)
                advance(1)
        return np.stack(vectors)

    def by_text(self, texts: Iterable[str]) -> dict[str, Vectors]:
        """For texts outside the store. Each is embedded once, and the progress is shown."""
        distinct = sorted(set(texts))
        with progress("Embedding", len(distinct)) as advance:
            return dict(zip(distinct, self.encode(distinct, advance), strict=True))

    def _warn_if_far_from_exact(self) -> None:
        def measure(path: Path) -> None:
            exact = Encoder(replace(self._files, int8=False))
            path.write_text(str(exact._encode(_SAMPLE) @ self._encode(_SAMPLE)))

        cosine = float(make_once(cache_path(f"{self._files.key}-check") / "cosine", measure).read_text())
        if not cosine >= _LEAST_COSINE:
            log.warning(
                f"With int8, a sample story's vector from {self._files.name} has a cosine of only {cosine:.3f} with "
                f"the exact one. Set embedding.int8 to {'per-token or ' if self._files.int8 is True else ''}false."
            )

    def _encode(self, text: str) -> Vectors:
        """A text beyond the model's limit is cut into near-equal chunks, each after the prompt, and averaged."""
        encoding = self._tokens(self._files.prompt + text.strip())
        inner = [at for at, sequence in enumerate(encoding.sequence_ids) if sequence is not None]
        ids = np.array(encoding.ids, dtype=np.int64)
        if len(ids) <= self._files.max_tokens:
            return _unit(self._pooled(ids))
        opening, body, closing = np.split(ids, [inner[self._prompt_tokens], inner[-1] + 1])
        room = self._files.max_tokens - len(opening) - len(closing)
        chunks = np.array_split(body, -(-len(body) // room))
        return _unit(
            np.sum([len(chunk) * _unit(self._pooled(np.r_[opening, chunk, closing])) for chunk in chunks], axis=0)
        )

    def _tokens(self, text: str, *, add_special_tokens: bool = True) -> Encoding:
        text = text.lower() if self._files.is_lowercased else text
        return self._tokenizer.encode(text, add_special_tokens=add_special_tokens)

    def _pooled(self, ids: np.ndarray) -> Vectors:
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        try:
            states: Vectors = self._session.run(None, {name: feed[name][None] for name in self._inputs})[0][0]
        except Exception as error:
            raise InputError(
                f"{self._files.weights} failed on {len(ids)} tokens: "
                f"{quoted(error, 300)}\nTry a lower embedding.max_tokens."
            ) from error
        if states.ndim == 1:
            return states
        return np.concatenate([_POOL[mode](states) for mode in self._files.pooling])


def _unit(vector: Vectors) -> Vectors:
    return (vector / np.linalg.norm(vector)).astype(np.float32)
