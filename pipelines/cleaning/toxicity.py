"""Each text's severe toxicity: from a column that came with it, or from Detoxify."""

import json
from ast import literal_eval
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from empdata.corpora.formats.table import plain_name
from empdata.corpora.formats.writing import file_checksum
from empdata.pipelines.cleaning.cached import cached_scores
from empdata.pipelines.engines import Engine
from empdata.schemas.config import ToxicityConfig
from empdata.schemas.errors import EmpdataError, InputError, counted, listing, quoted
from empdata.schemas.extras import format_install_command
from empdata.schemas.records import Text
from empdata.schemas.scale import parse_number

CLASS = "severe_toxicity"
_BATCH = 16
_SKIP = "or run `empdata filter --skip toxicity`, which the release's card will say"


def scores(engine: Engine, settings: ToxicityConfig, candidates: Sequence[Text]) -> dict[str, float]:
    """By text id, for every candidate: a text that can't be scored never passes as clean."""
    found = {
        text["text_id"]: _imported(text["text_id"], text["metadata"], settings.column) if settings.column else None
        for text in candidates
    }
    unscored = [text for text in candidates if found[text["text_id"]] is None]
    checkpoint = engine.store.folder / Path(settings.checkpoint).expanduser() if settings.checkpoint else None
    if checkpoint and not checkpoint.is_file():
        raise InputError(f"toxicity.checkpoint: {checkpoint} is not a file. Correct it, {_SKIP}.")

    which = f"{counted(len(unscored), 'text')} ({listing([text['text_id'] for text in unscored], 3)})"

    def load() -> _Scorer:
        if find_spec("detoxify") is None:
            raise EmpdataError(
                f"The toxicity rule is on, but nothing can score {which}. No verdict was changed.\n"
                f"Install the extra `toxicity`, {_SKIP}. To install it:\n{format_install_command('toxicity')}"
            )
        return _Scorer(settings.model, checkpoint)

    scorer = f"detoxify:{file_checksum(checkpoint)[:12] if checkpoint and unscored else settings.model}"
    return {key: score for key, score in found.items() if score is not None} | cached_scores(
        engine, scorer, unscored, load
    )


def _imported(text_id: str, metadata: str | None, column: str) -> float | None:
    """A number, or Detoxify's whole result as Python prints it."""
    cells = {plain_name(name): cell for name, cell in json.loads(metadata or "{}").items()}
    cell = cells.get(plain_name(column)) or cells.get(plain_name(column + CLASS))
    if cell is None or cell.strip().lower() in ("", "na", "nan", "n/a", "null", "none"):
        return None
    try:
        score = float(literal_eval(cell.strip())[CLASS]) if "{" in cell else parse_number(cell.replace(",", "."))
    except ValueError, SyntaxError, KeyError, TypeError:
        score = None
    if score is None or not 0 <= score <= 1:
        raise InputError(
            f"Text {quoted(text_id)} came with {column} {quoted(cell)}, which is no score from 0 to 1. "
            "Set toxicity.column to null."
        )
    return score


class _Scorer:
    def __init__(self, model: str, checkpoint: Path | None) -> None:
        import torch
        from detoxify import Detoxify

        try:
            self._model: Any = Detoxify(
                model, checkpoint and str(checkpoint), "cuda" if torch.cuda.is_available() else "cpu"
            )
            saved = torch.load(checkpoint, map_location="cpu", weights_only=False)["state_dict"] if checkpoint else None
        except Exception as error:  # A download, a pickle and a model can each fail in their own ways.
            raise EmpdataError(
                f"Detoxify could not be loaded: {quoted(error, 300)}\nSet toxicity.checkpoint to a local file, {_SKIP}."
            ) from error
        # Detoxify would fill in missing weights at random, and say nothing.
        lacking = [name for name, _ in self._model.model.named_parameters() if saved is not None and name not in saved]
        if lacking or CLASS not in self._model.class_names:
            raise InputError(
                f"{checkpoint or model} lacks {listing(lacking or [CLASS], 3)}, so its scores would be random. "
                f"Give another, {_SKIP}."
            )
        self._room = (
            min(self._model.tokenizer.model_max_length, self._model.model.config.max_position_embeddings, 512) - 8
        )

    def __call__(self, batch: Sequence[str]) -> list[float]:
        """The worst chunk of each: Detoxify alone reads only the start of a long text."""
        chunks = sorted(
            ((chunk, at) for at, text in enumerate(batch) for chunk in self._chunks(text)), key=lambda one: len(one[0])
        )
        worst = [0.0] * len(batch)
        for start in range(0, len(chunks), _BATCH):
            part = chunks[start : start + _BATCH]
            found = self._model.predict([chunk for chunk, _ in part])[CLASS]
            for (_, at), score in zip(part, found if isinstance(found, list) else [found], strict=True):
                worst[at] = max(worst[at], score)
        return worst

    def _chunks(self, text: str) -> list[str]:
        """Full windows that overlap by half, so that a sentence is diluted alike wherever it stands."""
        spans = self._model.tokenizer(text, add_special_tokens=False, return_offsets_mapping=True, verbose=False)[
            "offset_mapping"
        ]
        if len(spans) <= self._room:
            return [text]
        starts = [*range(0, len(spans) - self._room, self._room // 2), len(spans) - self._room]
        return [text[spans[start][0] : spans[start + self._room - 1][1]] for start in starts]
