"""Vignettes and analogies, which wait for a researcher's verdict."""

from collections.abc import Sequence

from empdata.corpora.store import items, withdrawal
from empdata.corpora.store.database import Db
from empdata.schemas.hashing import content_hash
from empdata.schemas.outcome import Row


def add(db: Db, kind: str, rows: Sequence[Row]) -> int:
    """Each has `text_id`, `text`, `written_by`, `answer_to` and `original`; an analogy also `owner` and `target`."""
    gone = withdrawal.keys(db, "text").keys() | withdrawal.keys(db, "rater").keys()
    rows = [row for row in rows if not gone & {row["text_id"], row["original"], row.get("owner")}]
    texts = [
        {key: row.get(key) for key in ("text_id", "text", "written_by", "answer_to", "owner")}
        | {"source": kind, "content_hash": content_hash(row["text"])}
        for row in rows
    ]
    db.insert("texts", texts, or_ignore=True)
    items.add_text_items(db, [row["text_id"] for row in rows])
    drafts = [
        {key: row.get(key) for key in ("text_id", "original", "target")}
        | {"kind": kind, "concerns": row.get("concerns", "")}
        for row in rows
    ]
    return db.insert("drafts", drafts, or_ignore=True)


def every(db: Db, kind: str | None = None) -> dict[str, Row]:
    sql = """SELECT d.*, owner, written_by, coalesce(r.text, t.text) AS text,
                    'text:' || text_id IN (SELECT item_id FROM judgments) AS is_rated
             FROM drafts d JOIN texts t USING (text_id) LEFT JOIN latest_revisions r USING (text_id)
             WHERE kind = coalesce(?, kind) ORDER BY kind DESC, text_id"""
    rows = db.rows(sql, kind)
    return {row["text_id"]: row for row in rows}


def approved(db: Db, kind: str) -> dict[str, Row]:
    return {key: row for key, row in every(db, kind).items() if row["verdict"] == "approved"}


def decide(db: Db, verdicts: dict[str, str | None]) -> None:
    for text_id, verdict in verdicts.items():
        db.run("UPDATE drafts SET verdict = ? WHERE text_id = ?", verdict, text_id)
