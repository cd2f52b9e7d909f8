"""Find the texts whose words a release must leave out."""

import json
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from empdata.corpora.sources import origins
from empdata.corpora.store import corpus, text_sources
from empdata.corpora.store.database import Db


def find_withheld_texts(db: Db, texts: pa.Table, patterns: Sequence[str]) -> tuple[np.ndarray, dict[str, str]]:
    """Return whether each of `texts` is withheld, and by text id what shows it where its source and licence don't."""
    names = {*texts["source"].unique().to_pylist(), *texts["license"].unique().to_pylist()}
    withheld_names = pa.array([name for name in names if origins.is_withheld([name], patterns)], pa.string())
    is_withheld = pc.or_(pc.is_in(texts["source"], withheld_names), pc.is_in(texts["license"], withheld_names))
    signs = _find_signs(db, texts.filter(pc.invert(is_withheld)), patterns) if patterns else {}
    has_sign = pc.is_in(texts["text_id"], pa.array(list(signs), pa.string()))
    return pc.or_(is_withheld, has_sign).to_numpy(), signs


def _find_signs(db: Db, texts: pa.Table, patterns: Sequence[str]) -> dict[str, str]:
    """A text's first sign is named: of its columns, then of its fields, then of its sources."""
    in_fields: dict[str, origins.Sign] = {}
    for name in corpus.field_names(db) if len(texts) else ():
        for batch in corpus.field(db, texts, name, None):
            for key, value in zip(batch["text_id"].to_pylist(), batch["value"].to_pylist(), strict=True):
                if sign := origins.find_sign_in_cells([(name, value)], patterns):
                    in_fields.setdefault(key, sign)
    duplicate_sources, signs = text_sources.of_duplicates(db), {}
    for batch in corpus.origins(db, texts):
        for text in batch.to_pylist():
            key, cells = text["text_id"], [*json.loads(text["metadata"] or "{}").items(), ("id", text["source_id"])]
            sign = origins.find_sign_in_cells(cells, patterns) or in_fields.get(key)
            sources = [text["source"], *duplicate_sources.get(key, [])]
            if sign := sign or origins.find_sign_in_sources(sources, patterns):
                signs[key] = sign.description
    return signs
