"""Add Reddit posts in bulk. The work stays in DuckDB, so that memory doesn't grow with the texts."""

from collections.abc import Sequence

import pyarrow as pa

from empdata.corpora.formats.staging import Staged
from empdata.corpora.store import supplied
from empdata.corpora.store.database import Db
from empdata.schemas.outcome import Row

SCHEMA = pa.schema([(name, pa.string()) for name in ("source", "source_id", "text", "content_hash", "metadata")])


def add_staged(db: Db, staged: Staged, *, license: str | None, split: str | None) -> int:
    """A post that is already stored under its id stays as it is, even if its author has edited it since."""
    chosen = _select_new_posts(db, staged.stream(["source", "source_id", "content_hash"]).read_all())
    sql = """INSERT INTO texts BY NAME
             SELECT * EXCLUDE (place), 'human' AS written_by, ? AS license, ? AS split, ? AS frozen FROM given"""
    return db.run_with(staged.stream(SCHEMA.names, chosen), sql, license, split, split is not None)


def add(db: Db, rows: Sequence[Row]) -> int:
    if not rows:
        return 0
    keys = pa.Table.from_pylist([row | {"place": at} for at, row in enumerate(rows)])
    chosen = _select_new_posts(db, keys).to_pylist()
    return db.insert(
        "texts", [rows[one["place"]] | {"text_id": one["text_id"], "written_by": "human"} for one in chosen]
    )


def _select_new_posts(db: Db, keys: pa.Table) -> pa.Table:
    """Return the `place` and `text_id` of the posts to insert, and record the stored ones as supplied."""
    sql = """SELECT text_id FROM texts SEMI JOIN given USING (source, source_id)
             UNION SELECT text_id FROM texts SEMI JOIN given USING (content_hash)"""
    supplied.record_rows(db, "texts", db.arrow_with(keys, sql))
    return db.arrow_with(keys, _NEW)


_NEW = """
    WITH posts AS MATERIALIZED (
        FROM given WHERE content_hash NOT IN (SELECT key FROM withdrawn WHERE kind = 'content')
            AND source || ':' || source_id NOT IN (SELECT key FROM withdrawn WHERE kind = 'origin')
    ), once AS (
        SELECT source_id, min(place) AS place FROM posts
        ANTI JOIN (SELECT source, source_id FROM texts) t USING (source, source_id) GROUP BY source_id
    ), fresh AS (
        SELECT arg_min(g.place, g.source_id) AS place FROM posts g SEMI JOIN once USING (place)
        ANTI JOIN (SELECT content_hash FROM texts) t USING (content_hash) GROUP BY content_hash
    )
    SELECT place, CASE WHEN t.text_id IS NULL THEN g.source_id ELSE g.source || ':' || g.source_id END AS text_id
    FROM posts g SEMI JOIN fresh USING (place)
    LEFT JOIN (SELECT text_id FROM texts UNION ALL SELECT key FROM withdrawn WHERE kind = 'text') t
        ON t.text_id = g.source_id
    ORDER BY place
"""
