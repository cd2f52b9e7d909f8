"""Find the stories that are most like a given one."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from empdata.corpora.store import texts
from empdata.pipelines.embedding.embed import Embedder
from empdata.pipelines.embedding.encoder import Encoder
from empdata.schemas.config import overridden
from empdata.schemas.errors import InputError
from empdata.schemas.outcome import Outcome
from empdata.schemas.training import RECORD

_UNTRAINED = (
    "This model was not trained here, so it may find alike wording more than alike experience. See `empdata train`."
)


def retrieve(embedder: Embedder, story: str, top: int, model: str | None) -> Outcome:
    """Ties go by id. The story itself is not stored."""
    if not story.strip() or top < 1:
        raise InputError("Give a story to search with, and a --top of at least 1.")
    with embedder.store.read() as db:
        kept = texts.kept(db)
    if not kept:
        raise InputError("There are no stories to search. Run `empdata ingest FILE` first.")
    if model and Path(model).expanduser().is_dir():
        model = str(Path(model).expanduser().resolve())
    embedder = replace(embedder, settings=overridden(embedder.settings, model=model))
    files, vector_of = embedder.files, embedder.vectors(text["text"] for text in kept)
    similarity = np.stack([vector_of[text["text"]] for text in kept]) @ Encoder(files).encode([story])[0]
    rows = [
        {"rank": rank, "id": kept[at]["text_id"], "similarity": float(similarity[at]), "text": kept[at]["text"]}
        for rank, at in enumerate(np.argsort(-similarity, kind="stable")[:top], 1)
    ]
    return Outcome({"model": files.key}, [] if (files.tokenizer.parent / RECORD).is_file() else [_UNTRAINED], rows)
