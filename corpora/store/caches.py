"""Work that is slow or paid for, kept so that it is done once: embeddings, scores and model calls."""

import json
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from empdata.corpora.store.database import Db
from empdata.schemas.outcome import Row

Vectors = NDArray[np.float32]
# As a join, DuckDB may copy every stored vector into a hash table. IS TRUE keeps it to the given hashes.
_AMONG_GIVEN = "FROM embeddings WHERE model = ? AND (content_hash IN (FROM given)) IS TRUE"
_AT_A_TIME = 1024


def embeddings(db: Db, model: str, hashes: Sequence[str]) -> tuple[Vectors, NDArray[np.bool_]]:
    """A row for each hash, and whether it was there. With none there, the rows have no columns."""
    row_of = {key: row for row, key in enumerate(hashes)}
    vectors, is_there = np.zeros((len(hashes), 0), np.float32), np.zeros(len(hashes), bool)
    with db.reading(given=_keys(row_of)):
        found = db.connection.sql(f"SELECT content_hash, vector {_AMONG_GIVEN}", params=[model])
        # In small batches, so that the vectors are held only once.
        for batch in filter(len, found.to_arrow_reader(_AT_A_TIME)):
            data, rows = batch["vector"], [row_of[key] for key in batch["content_hash"].to_pylist()]
            data = data.cast(pa.binary(size := len(data[0].as_py())))
            if not vectors.size:
                vectors = np.zeros((len(hashes), size // 4), np.float32)
            vectors[rows] = np.frombuffer(data.buffers()[1], np.float32, len(rows) * size // 4).reshape(len(rows), -1)
            is_there[rows] = True
    if len(row_of) < len(hashes):
        filled = np.array([row_of[key] for key in hashes])
        repeats = np.flatnonzero(filled != np.arange(len(hashes)))
        vectors[repeats], is_there = vectors[filled[repeats]], is_there[filled]
    return vectors, is_there


def embedded(db: Db, model: str, hashes: Collection[str]) -> set[str]:
    return set(db.arrow_with(_keys(hashes), f"SELECT content_hash {_AMONG_GIVEN}", model)[0].to_pylist())


def add_embeddings(db: Db, model: str, hashes: Sequence[str], vectors: Iterable[Vectors]) -> None:
    data = [vector.astype(np.float32).tobytes() for vector in vectors]
    db.insert(
        "embeddings", pa.table({"model": [model] * len(data), "content_hash": hashes, "vector": data}), or_ignore=True
    )


def _keys(hashes: Collection[str]) -> pa.Table:
    return pa.table({"content_hash": pa.array(list(hashes), pa.string())})


def last_llm_calls(db: Db, model: str) -> dict[str, Row]:
    """The latest attempt at each request."""
    sql = "FROM llm_calls WHERE model = ? QUALIFY attempt = max(attempt) OVER (PARTITION BY request_hash)"
    return {row["request_hash"]: row for row in db.rows(sql, model)}


def add_llm_calls(db: Db, calls: Sequence[Row]) -> None:
    """A reply may arrive after its text was withdrawn."""
    withdrawn = "SELECT key FROM withdrawn WHERE kind = 'item'"
    db.run_with(calls, f"INSERT OR IGNORE INTO llm_calls BY NAME FROM given WHERE item_id NOT IN ({withdrawn})")


def scores(db: Db, scorer: str, hashes: Collection[str]) -> dict[str, Any]:
    sql = "SELECT content_hash, value FROM scores SEMI JOIN given USING (content_hash) WHERE scorer = ?"
    found = db.arrow_with(_keys(hashes), sql, scorer)
    return {row["content_hash"]: json.loads(row["value"]) for row in found.to_pylist()}


def add_scores(db: Db, scorer: str, found: dict[str, Any]) -> None:
    rows = [{"scorer": scorer, "content_hash": key, "value": json.dumps(found[key])} for key in found]
    db.insert("scores", rows, or_ignore=True)
