"""The texts table."""

from collections.abc import Iterable, Iterator, Sequence
from operator import itemgetter

import numpy as np
import pyarrow as pa

from empdata.corpora.store.database import Db, Store
from empdata.schemas.errors import EmpdataError
from empdata.schemas.outcome import Row
from empdata.schemas.records import Text
from empdata.schemas.revised_text import RevisedText

AT_A_TIME = 20_000
# A text that was never filtered is in the study too.
KEPT = "verdict IS DISTINCT FROM 'dropped' AND answer_to IS NULL"
# `text` is what others may see, and `original` what came.
_SHOWN = """
    SELECT t.* EXCLUDE (metadata, text), t.text AS original, r.text, coalesce(revision, 0) AS revision
    FROM texts t LEFT JOIN latest_revisions r USING (text_id)
"""


def ids_by_hash(db: Db) -> dict[str, str]:
    return db.mapping("SELECT content_hash, text_id FROM texts WHERE answer_to IS NULL")


def by_source_id(db: Db) -> dict[str, list[str]]:
    """The texts that came under each of the user's own ids, duplicates' ids among them."""
    return db.mapping("""
        SELECT source_id, list(DISTINCT text_id)
        FROM (SELECT source_id, text_id FROM texts UNION ALL SELECT source_id, text_id FROM aliases)
        WHERE source_id IS NOT NULL GROUP BY 1
    """)


def count(db: Db) -> int:
    return int(db.value("SELECT count(*) FROM texts"))


def every(db: Db) -> list[Text]:
    return _shown(db, "answer_to IS NULL")


def kept(db: Db) -> list[Text]:
    return _shown(db, KEPT)


def listed(db: Db, *, only_kept: bool = False) -> list[Row]:
    """Without their words."""
    return db.rows(
        f"""SELECT text_id, content_hash, split, frozen, verdict FROM texts
            WHERE {KEPT if only_kept else "answer_to IS NULL"} ORDER BY text_id"""
    )


def sources(db: Db) -> dict[str, str]:
    return db.mapping("SELECT text_id, source FROM texts WHERE answer_to IS NULL")


def by_standing(db: Db) -> pa.Table:
    """Those in a pair or a release come first, and then the kept: of two copies, they are the ones to stay."""
    return db.arrow("""SELECT text_id, frozen FROM texts WHERE answer_to IS NULL
                       ORDER BY NOT frozen, verdict IS DISTINCT FROM 'kept', text_id""")


def by_content(db: Db) -> pa.Table:
    """The kept texts, each with the split in which it is `frozen`, if any."""
    return db.arrow(f"""SELECT text_id, content_hash, CASE WHEN frozen THEN split END AS frozen FROM texts
                        WHERE {KEPT} ORDER BY content_hash, text_id""")


def stored_order(store: Store, text_ids: Sequence[str]) -> pa.Table:
    """Each text's `place` among these, and its `row` in the table, in the order of the rows."""
    given = pa.table({"text_id": pa.array(text_ids, pa.string()), "place": np.arange(len(text_ids))})
    with store.read() as db:
        db.limit_memory()
        sql = "SELECT given.*, coalesce(t.rowid, 0) AS row FROM given LEFT JOIN texts t USING (text_id) ORDER BY row"
        return db.arrow_with(given, sql)


def in_batches(store: Store, order: pa.Table, *, whole: bool = False) -> Iterator[pa.Table]:
    """The texts of a `stored_order`: their `place` and `original`, and if `whole` all that a `Text` has to judge by.

    Each batch reads one stretch of the table, and the store is free between batches.
    """
    shown = """, text_id, content_hash, metadata, coalesce(
        (SELECT arg_max(r.text, revision) FROM revisions r WHERE r.text_id = given.text_id), t.text) AS text"""
    sql = f"SELECT place, t.text AS original {shown if whole else ''} FROM given JOIN texts t USING (text_id)"
    for start in range(0, len(order), AT_A_TIME):
        part = order[start : start + AT_A_TIME]
        with store.read() as db:
            db.limit_memory()
            first, last = part["row"][0].as_py(), part["row"][-1].as_py()
            found = db.arrow_with(part, f"{sql} WHERE t.rowid BETWEEN {first} AND {last} ORDER BY row")
            if len(found) != len(part):
                # Rows move when another command erases some.
                found = db.arrow_with(part, f"{sql} ORDER BY row")
        if len(found) != len(part):
            raise EmpdataError("Another command withdrew a text meanwhile. Nothing was stored: run this again.")
        yield found


def _shown(db: Db, condition: str) -> list[Text]:
    """Most texts have no revision, and their words are then held once. DuckDB would copy them all to sort them."""
    rows = sorted(db.records(Text, f"{_SHOWN} WHERE {condition}"), key=itemgetter("text_id"))
    forms = db.mapping("SELECT text_id, list(text ORDER BY revision DESC) FROM revisions GROUP BY 1")
    for row in rows:
        is_revised = row["text"] is not None
        row["text"] = (
            RevisedText(row["text"], [*forms[row["text_id"]], row["original"]]) if is_revised else row["original"]
        )
    return rows


def set_verdicts(db: Db, verdicts: Sequence[Row]) -> None:
    sql = """UPDATE texts SET verdict = g.verdict, rule = g.rule, reason = g.reason, borderline = g.borderline
             FROM given g WHERE texts.text_id = g.text_id"""
    db.run_with(verdicts, sql)
    db.run(f"UPDATE texts SET split = NULL WHERE NOT frozen AND NOT ({KEPT})")


def set_splits(db: Db, splits: dict[str, str]) -> None:
    rows = pa.table({"text_id": list(splits), "split": list(splits.values())})
    db.run_with(rows, "UPDATE texts SET split = g.split FROM given g WHERE texts.text_id = g.text_id AND NOT frozen")


def freeze(db: Db, text_ids: Iterable[str]) -> None:
    rows = [{"text_id": text_id} for text_id in text_ids]
    db.run_with(rows, "UPDATE texts SET frozen = true WHERE text_id IN (SELECT text_id FROM given)")


def stages(db: Db) -> Row:
    return db.rows(f"""
        SELECT count(*) FILTER (verdict IS NULL AND answer_to IS NULL) AS unfiltered,
               count(*) FILTER ({KEPT}) AS kept,
               count(*) FILTER ({KEPT} AND split IS NULL) AS unsplit,
               count(*) FILTER ({KEPT} AND text_id IN (
                   SELECT text_id FROM latest_revisions r JOIN texts t USING (text_id) WHERE r.text != t.text
               )) AS masked
        FROM texts
    """)[0]


def revise(db: Db, rows: Sequence[Row]) -> None:
    sql = """INSERT INTO revisions SELECT text_id, coalesce(revision, 0) + 1, g.text, g.names
             FROM given g LEFT JOIN latest_revisions USING (text_id)"""
    db.run_with(rows, sql)


def revised(db: Db) -> set[str]:
    return set(db.column("SELECT text_id FROM revisions"))


def masked_names(db: Db) -> dict[str, list[str]]:
    return db.mapping("SELECT text_id, names FROM latest_revisions")


def called(db: Db, name: str) -> list[str]:
    """The texts that came under this id."""
    sql = (
        "SELECT text_id FROM texts WHERE ? IN (source_id, text_id) UNION SELECT text_id FROM aliases WHERE source_id "
        "= ? ORDER BY 1"
    )
    return db.column(sql, name, name)
