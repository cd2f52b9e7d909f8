"""Decisions on disputed items."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from empdata.corpora.store import meta
from empdata.corpora.store.database import Db
from empdata.corpora.store.judgments import IMPORTED
from empdata.schemas.decisions import Decision
from empdata.schemas.hashing import digest
from empdata.schemas.protocol import Protocol


@dataclass(frozen=True)
class StoredDecision:
    decision: Decision
    decided_at: datetime
    # Digests of the paths of the sheets that its run read.
    sheet_digests: list[str]


def add(db: Db, protocol: str, decisions: Sequence[Decision]) -> None:
    """Each supersedes the earlier one on its item and question, which is kept."""
    sql = """INSERT INTO decisions BY NAME
             SELECT g.* EXCLUDE (use), g.use AS used_as, coalesce(last + 1, 0) AS edit, ? AS decided_at FROM given g
             LEFT JOIN (SELECT item_id, protocol, question, max(edit) AS last FROM decisions GROUP BY ALL)
             USING (item_id, protocol, question)"""
    db.run_with([vars(one) | {"protocol": protocol} for one in decisions], sql, meta.now())


def current(db: Db, protocol: str) -> list[Decision]:
    """Like its ratings, a decision counts no more once the item itself has been made gold."""
    sql = """SELECT item_id, question, signature, value, reason, author, used_as AS use
             FROM current_decisions ANTI JOIN gold USING (item_id, protocol) WHERE protocol = ? ORDER BY ALL"""
    return [Decision(**row) for row in db.rows(sql, protocol)]


def load_histories(db: Db, protocol: str) -> dict[tuple[str, str], list[StoredDecision]]:
    """Return all decisions by item and question, oldest first, including those that take one back."""
    sql = """SELECT item_id, question, signature, value, reason, author, used_as AS use, decided_at,
                    coalesce(parameters ->> '$.sheets[*]', []) AS sheet_digests
             FROM decisions ASOF LEFT JOIN (FROM runs WHERE command = 'adjudicate') ON decided_at <= ran_at
             WHERE protocol = ? ORDER BY edit"""
    histories: dict[tuple[str, str], list[StoredDecision]] = {}
    for row in db.rows(sql, protocol):
        decided_at, sheet_digests = row.pop("decided_at"), row.pop("sheet_digests")
        decision = Decision(**row)
        histories.setdefault(decision.key, []).append(StoredDecision(decision, decided_at, sheet_digests))
    return histories


def compute_revision(history: Sequence[StoredDecision]) -> str:
    """Return a token that changes with each decision in `history`. The count alone would repeat after an undo."""
    return f"r{len(history)}-{digest(vars(history[-1].decision))[:6]}" if history else "r0"


def signature(protocol: Protocol, question: str) -> str:
    """A question that the protocol lacks is one that came with imported ratings."""
    return protocol.by_name[question].signature if question in protocol.by_name else IMPORTED


def in_force(db: Db, protocol: Protocol) -> tuple[list[Decision], list[Decision]]:
    """Those made on the questions as they now stand, and those made on a scale that is gone."""
    fitting, outdated = list[Decision](), list[Decision]()
    for one in current(db, protocol.name):
        (fitting if one.signature == signature(protocol, one.question) else outdated).append(one)
    return fitting, outdated


def authors(db: Db) -> list[str]:
    """In the order of their first decisions, so that a pseudonym stays the same from release to release."""
    return db.column("SELECT author FROM decisions GROUP BY 1 ORDER BY min(decided_at), 1")


def texts_of(db: Db, item_ids: Sequence[str]) -> dict[str, dict[str, str]]:
    """Of these items alone, by role or field, as raters get them."""
    sql = """WITH wanted AS (SELECT unnest(?::VARCHAR[]) AS item_id)
             SELECT item_id, role, coalesce(r.text, t.text) AS text, 0 AS place
             FROM item_texts JOIN wanted USING (item_id) JOIN texts t USING (text_id)
             LEFT JOIN latest_revisions r USING (text_id)
             UNION ALL
             SELECT item_id, field, coalesce(masked, text), place FROM item_fields JOIN wanted USING (item_id)
             ORDER BY place, role"""
    found: dict[str, dict[str, str]] = {}
    for row in db.rows(sql, list(item_ids)):
        found.setdefault(row["item_id"], {})[row["role"]] = row["text"]
    return found
