"""What a model says of a text is stored, so that a changed threshold or a kill costs no second run."""

from collections.abc import Sequence
from typing import Any

from empdata.corpora.store import caches
from empdata.pipelines.engines import Engine, Loader, computed
from empdata.schemas.records import Text


def cached_scores(engine: Engine, scorer: str, candidates: Sequence[Text], load: Loader) -> dict[str, Any]:
    """By text id. The model is loaded only if a text is new to it."""
    with engine.store.read() as db:
        known = caches.scores(db, scorer, {text["content_hash"] for text in candidates})
    missing = {text["content_hash"]: text["original"] for text in candidates if text["content_hash"] not in known}
    for keys, scores in computed(engine, scorer.split(":")[0], missing, load):
        known |= (found := dict(zip(keys, scores, strict=True)))
        with engine.store.write() as db:
            caches.add_scores(db, scorer, found)
    return {text["text_id"]: known[text["content_hash"]] for text in candidates}
