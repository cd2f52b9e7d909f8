"""Embed texts and their fields, each once, and join them into composite vectors."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from empdata.corpora.store import caches, candidates, meta
from empdata.corpora.store.caches import Vectors
from empdata.corpora.store.database import Db, Store
from empdata.pipelines.embedding.encoder_files import EncoderFiles, find_encoder
from empdata.pipelines.engines import Batch, Engine, computed
from empdata.schemas.config import EmbeddingConfig
from empdata.schemas.errors import EmpdataError, InputError, counted
from empdata.schemas.hashing import content_hash
from empdata.schemas.outcome import Outcome

if TYPE_CHECKING:
    from empdata.pipelines.embedding.encoder import Encoder

COMPOSITE_FIELDS = ("event", "emotion", "moral")
_AT_A_TIME = 50_000


@dataclass(frozen=True)
class Embedder:
    """An encoder whose vectors are kept in the store, so that no text is embedded twice."""

    engine: Engine
    settings: EmbeddingConfig

    @property
    def store(self) -> Store:
        return self.engine.store

    @cached_property
    def files(self) -> EncoderFiles:
        return find_encoder(self.settings, self.store.folder)

    def vectors(self, texts: Iterable[str]) -> dict[str, Vectors]:
        """By text."""
        key_of = {text: content_hash(text) for text in texts}
        text_of = {key: text for text, key in key_of.items()}
        with self.store.read() as db:
            db.limit_memory()
            stored, is_there = caches.embeddings(db, self.files.key, list(text_of))
        vector_of = {key: vector for key, vector, there in zip(text_of, stored, is_there, strict=True) if there}
        for keys, vectors in self.add({key: text for key, text in text_of.items() if key not in vector_of}):
            vector_of.update(zip(keys, vectors, strict=True))
        return {text: vector_of[key] for text, key in key_of.items()}

    def add(self, texts: dict[str, str]) -> Iterator[Batch]:
        """Embed and store texts, given by their content hash."""
        load = partial(load_encoder, self.settings, self.store.folder, self.files.key)
        for keys, vectors in computed(self.engine, "Embedding", texts, lambda: load().encode):
            with self.store.write() as db:
                caches.add_embeddings(db, self.files.key, keys, vectors)
            yield keys, vectors

    def composite(self, text_ids: pa.Array, fields: list[str], summarizer: str | None) -> Vectors:
        """The dot product of two rows is the mean of the cosines of the `fields`."""
        model = self.files.key
        with self.store.read() as db:
            db.limit_memory()
            columns = candidates.hashes(db, text_ids, fields[1:], summarizer)
            vectors, is_there = caches.embeddings(db, model, _row_by_row(columns))
            # The words are read only where a vector is missing.
            rest = np.flatnonzero(~is_there.reshape(len(text_ids), -1).all(axis=1))
            words = _row_by_row(candidates.words(db, text_ids.take(rest), fields[1:], summarizer)) if len(rest) else []
        vectors = vectors.reshape(len(text_ids), -1)
        if words:
            vector_of = self.vectors(words)
            added = np.concatenate([vector_of[text] for text in words]).reshape(len(rest), -1)
            if len(rest) == len(text_ids):
                vectors = added
            else:
                vectors[rest] = added
        vectors /= np.float32(np.sqrt(len(fields)))
        return vectors


def _row_by_row(columns: list[list[str]]) -> list[str]:
    return [cell for row in zip(*columns, strict=True) for cell in row]


def embed(embedder: Embedder, summarizer: str | None) -> Outcome:
    with embedder.store.read() as db:
        db.limit_memory()
        ids = candidates.kept(db, with_split=False)["text_id"]
        fields, notes = composite_fields(db, len(ids), with_split=False)
    if not len(ids):
        raise InputError("There are no texts to embed. Run `empdata ingest FILE` first.")
    files, embedded = embedder.files, 0
    for start in range(0, len(ids), _AT_A_TIME):
        with embedder.store.read() as db:
            db.limit_memory()
            columns = candidates.words(db, ids[start : start + _AT_A_TIME], fields[1:], summarizer)
            wanted = {content_hash(text): text for column in columns for text in column}
            known = caches.embedded(db, files.key, wanted)
        missing = {key: text for key, text in wanted.items() if key not in known}
        embedded += sum(len(keys) for keys, _ in embedder.add(missing))
    with embedder.store.write() as db:
        meta.add_run(db, "embed", model=files.key, fields=fields)
    return Outcome({"texts": len(ids), "embedded": embedded, "fields": fields, "model": files.key}, notes)


def composite_fields(db: Db, total: int, *, with_split: bool) -> tuple[list[str], list[str]]:
    """The text and those fields that every candidate has, so that all similarities are comparable; and notes."""
    fields, notes = ["text"], []
    for name, (count, first) in candidates.lacking(db, COMPOSITE_FIELDS, with_split=with_split).items():
        if not count:
            fields.append(name)
        elif count < total:
            notes.append(
                f"The {name} field is not used, because it is missing for {counted(count, 'text')} of {total:,} "
                f"({', '.join(first)}{' and others' if count > len(first) else ''}). `empdata summarize` fills it in."
            )
    return fields, notes


def load_encoder(settings: EmbeddingConfig, root: Path, key: str) -> Encoder:
    """For another process or machine, which finds the model's files for itself."""
    from empdata.pipelines.embedding.encoder import Encoder

    files = find_encoder(settings, root)
    if files.key != key:
        raise EmpdataError(
            f"The work was begun with {key}, but the model here is {files.key}. Restore that one.\n"
            "For a survey, pushing it again embeds its stories with the model that is here."
        )
    return Encoder(files)
