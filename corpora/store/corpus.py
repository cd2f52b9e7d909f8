"""The kept texts and all that belongs to them, in columns and batches, for a step that can't hold their words."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from empdata.corpora.store.database import Db
from empdata.corpora.store.judgments import BEST_FIELD
from empdata.corpora.store.streams import shed, streamed
from empdata.corpora.store.texts import KEPT

AT_A_TIME = 4096


def listed(db: Db) -> pa.Table:
    """In the order of their ids. Each has its `row` in `texts`, and if it was masked, that of its latest `revision`."""
    return db.arrow(f"""
        SELECT text_id, split, source, license, written_by, t.rowid AS row, r.revision
        FROM texts t LEFT JOIN (
            SELECT text_id, arg_max(CASE WHEN text != '' THEN rowid ELSE -1 END, revision) AS revision
            FROM revisions GROUP BY 1
        ) r USING (text_id)
        WHERE {KEPT} ORDER BY text_id""")


def reading_order(texts: pa.Table) -> np.ndarray:
    """The places of `listed` texts in the order in which `words` gives them."""
    return np.lexsort([texts["row"].to_numpy(), texts["revision"].fill_null(-1).to_numpy()])


def words(db: Db, texts: pa.Table) -> Iterator[pa.ChunkedArray]:
    """As others may see them. They come in the order in which they are stored, so each stretch is read once."""
    revisions = texts["revision"].fill_null(-1).to_numpy()
    for table, rows in (("texts", texts["row"].to_numpy()[revisions < 0]), ("revisions", revisions[revisions >= 0])):
        for batch in _at_rows(db, table, "text", np.sort(rows)):
            yield batch["text"]


def origins(db: Db, texts: pa.Table) -> Iterator[pa.Table]:
    """The `text_id`, `source`, `source_id` and `metadata` of `listed` texts."""
    return _at_rows(db, "texts", "text_id, source, source_id, metadata", np.sort(texts["row"].to_numpy()))


def permalinks(db: Db, texts: pa.Table) -> Iterator[pa.RecordBatch]:
    """The `value` for each of these texts that has one, and its `place` among them."""
    return _placed(db, texts, "SELECT text_id, metadata ->> 'permalink' AS value FROM texts WHERE value IS NOT NULL")


def field_names(db: Db) -> list[str]:
    sql = "SELECT DISTINCT question FROM current_judgments JOIN item_texts USING (item_id) WHERE feature ORDER BY 1"
    return db.column(sql)


def field(db: Db, texts: pa.Table, name: str, model: str | None) -> Iterator[pa.RecordBatch]:
    """As `judgments.fields` chooses them: each `value` and `kind`, with its text's `place` and `content_hash`."""
    sql = f"""SELECT text_id, value, j.kind, content_hash
              FROM current_judgments j JOIN item_texts USING (item_id) JOIN raters r USING (rater_id)
              JOIN (SELECT text_id, content_hash FROM texts) USING (text_id)
              WHERE feature AND question = ? {BEST_FIELD}"""
    return _placed(db, texts, sql, name, model)


def _placed(db: Db, texts: pa.Table, sql: str, *values: object) -> Iterator[pa.RecordBatch]:
    with db.reading(wanted=pa.table({"text_id": texts["text_id"], "place": np.arange(len(texts))})):
        yield from streamed(db, f"FROM ({sql}) JOIN wanted USING (text_id)", *values, rows=AT_A_TIME)


def _at_rows(db: Db, table: str, columns: str, rows: np.ndarray) -> Iterator[pa.Table]:
    """`rows` are in order. Few may be wanted of a long stretch, so a batch is a stretch and not a number of them."""
    for part in np.split(rows, np.flatnonzero(np.diff(rows // AT_A_TIME)) + 1) if len(rows) else ():
        found = db.arrow(f"SELECT rowid, {columns} FROM {table} WHERE rowid BETWEEN {part[0]} AND {part[-1]}")
        yield found.filter(np.isin(found["rowid"].to_numpy(), part))
        shed(db)
