"""What embedding and sampling need of the kept texts, without reading the words of them all."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from empdata.corpora.store.database import Db
from empdata.corpora.store.judgments import BEST_FIELD
from empdata.corpora.store.texts import KEPT
from empdata.schemas.errors import EmpdataError
from empdata.schemas.hashing import content_hash

_CHOSEN = f"{KEPT} AND (split IS NOT NULL OR NOT ?)"


def kept(db: Db, *, with_split: bool) -> pa.Table:
    """In the order of their content, so that a draw doesn't depend on ids or on the order of ingestion."""
    return db.arrow(f"SELECT text_id, split FROM texts WHERE {_CHOSEN} ORDER BY content_hash", with_split)


def state(db: Db) -> object:
    """Changes when the candidates do."""
    return db.rows(
        f"SELECT bit_xor(hash(text_id, split, frozen)), (SELECT count(*) FROM revisions) FROM texts WHERE {KEPT}"
    )


def lacking(db: Db, fields: Sequence[str], *, with_split: bool) -> dict[str, tuple[int, list[str]]]:
    """For each field, how many lack it, and the first few."""
    has = ", ".join(f"bool_or(question = ?) AS has{at}" for at in range(len(fields)))
    lack = [f"FILTER (has{at} IS NOT TRUE)" for at in range(len(fields))]
    sql = f"""WITH answered AS (SELECT item_id, {has} FROM current_judgments WHERE feature GROUP BY item_id)
              SELECT [{", ".join(f"count(*) {one}" for one in lack)}] AS counts,
                     [{", ".join(f"coalesce(min(text_id, 5) {one}, [])" for one in lack)}] AS first
              FROM texts LEFT JOIN answered ON item_id = 'text:' || text_id WHERE {_CHOSEN}"""
    (found,) = db.rows(sql, *fields, with_split)
    return dict(zip(fields, zip(found["counts"], found["first"], strict=True), strict=True))


def words(db: Db, text_ids: pa.Array, fields: Sequence[str], model: str | None) -> list[list[str]]:
    """The texts as others see them, and then a list for each field."""
    shown = _of_texts(db, text_ids, "coalesce(r.text, t.text)")
    return [shown[0].to_pylist(), *_fields(db, text_ids, fields, model)]


def hashes(db: Db, text_ids: pa.Array, fields: Sequence[str], model: str | None) -> list[list[str]]:
    """The content hashes of their `words`. A text that was never revised isn't read, since its hash is stored."""
    stored, revised = (column.to_pylist() for column in _of_texts(db, text_ids, "content_hash, r.text").columns)
    shown = [key if text is None else content_hash(text) for key, text in zip(stored, revised, strict=True)]
    return [shown, *(list(map(content_hash, column)) for column in _fields(db, text_ids, fields, model))]


def _of_texts(db: Db, text_ids: pa.Array, columns: str) -> pa.Table:
    sql = f"""SELECT {columns} FROM given JOIN texts t USING (text_id)
              LEFT JOIN latest_revisions r USING (text_id) ORDER BY place"""
    return _in_order(db, text_ids, len(text_ids), sql)


def _fields(db: Db, text_ids: pa.Array, fields: Sequence[str], model: str | None) -> list[list[str]]:
    if not fields:
        return []
    sql = f"""SELECT value FROM current_judgments j JOIN given ON item_id = 'text:' || text_id
              JOIN raters r USING (rater_id) WHERE feature AND list_contains(?::VARCHAR[], question)
              {BEST_FIELD} ORDER BY list_position(?::VARCHAR[], question), place"""
    size = len(text_ids)
    cells = _in_order(db, text_ids, size * len(fields), sql, list(fields), model, list(fields))[0].to_pylist()
    return [cells[start : start + size] for start in range(0, len(cells), size)]


def _in_order(db: Db, text_ids: pa.Array, expected: int, sql: str, *values: object) -> pa.Table:
    found = db.arrow_with(pa.table({"text_id": text_ids, "place": np.arange(len(text_ids))}), sql, *values)
    if len(found) != expected:
        raise EmpdataError("Another command changed the texts meanwhile. Run this again.")
    return found
