"""The sources under which texts are stored."""

from collections.abc import Mapping, Sequence

import pyarrow as pa

from empdata.corpora.store.database import Db
from empdata.schemas.outcome import Row


def of_duplicates(db: Db) -> dict[str, list[str]]:
    """By text id, the sources from which the text came again."""
    return db.mapping("SELECT text_id, list(DISTINCT source ORDER BY source) FROM aliases GROUP BY 1")


def get_origins(db: Db, keys: pa.Table) -> pa.Table:
    """Return the stored origin of each text that `keys` has again, beside its `new_source` and `has_same_id`."""
    sql = """SELECT text_id, t.source, license, written_by, min(g.source) AS new_source,
                    coalesce(bool_or(g.source_id = t.source_id), false) AS has_same_id
             FROM given g JOIN texts t USING (content_hash) WHERE answer_to IS NULL
             GROUP BY text_id, t.source, license, written_by"""
    return db.arrow_with(keys, sql)


def set_origins(db: Db, rows: Sequence[Row]) -> None:
    """Set each text's `source`, `license` and `written_by`."""
    sql = """UPDATE texts SET source = g.source, license = g.license, written_by = g.written_by
             FROM given g WHERE texts.text_id = g.text_id"""
    db.run_with(rows, sql)


def add_duplicate_sources(db: Db, source_by_text: Mapping[str, str]) -> None:
    """Record that each text also came from this source, in a row that had no id of its own there."""
    rows = [{"source": source, "source_id": f"text:{key}", "text_id": key} for key, source in source_by_text.items()]
    db.insert("aliases", rows, or_ignore=True)


def retract_human_field(db: Db, name: str) -> None:
    """Supersede the values of field `name` that were imported as a person's, and then again as a model's."""
    sql = """INSERT INTO judgments BY NAME
             SELECT item_id, version, question, rater_id, edit + 1 AS edit, origin, batch, rated_at
             FROM current_judgments SEMI JOIN (FROM current_judgments WHERE rater_id = 'imported-model')
                 USING (item_id, question, value)
             WHERE rater_id = 'imported-human' AND question = ?"""
    db.run(sql, name)
