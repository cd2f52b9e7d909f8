"""Raters in the inbox, and their links. Only a link's hash is kept, so the file can't let anyone in."""

import hashlib
import json
import secrets
from typing import cast

from empdata.corpora.inbox import pool
from empdata.corpora.inbox.database import InboxConnection
from empdata.schemas.outcome import Row
from empdata.schemas.records import Participant


def new_secret() -> str:
    return secrets.token_hex(16)


def _hash(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def find(box: InboxConnection, platform: str, account: str) -> Participant | None:
    return box.record(Participant, "SELECT * FROM raters WHERE platform = ? AND account = ?", platform, account)


def by_link(box: InboxConnection, secret: str) -> Participant | None:
    return box.record(
        Participant, "SELECT raters.* FROM links JOIN raters USING (rater) WHERE link_hash = ?", _hash(secret)
    )


def every(box: InboxConnection) -> list[Participant]:
    return box.records(
        Participant, "SELECT *, rater IN (SELECT rater FROM links) AS has_link FROM raters ORDER BY rater"
    )


def add(box: InboxConnection, platform: str, account: str) -> Participant:
    box.run("INSERT OR IGNORE INTO raters (platform, account) VALUES (?, ?)", platform, account)
    return box.records(Participant, "SELECT * FROM raters WHERE platform = ? AND account = ?", platform, account)[0]


def new_link(box: InboxConnection, rater: Participant) -> str:
    secret = new_secret()
    box.run("INSERT INTO links VALUES (?, ?)", _hash(secret), rater["rater"])
    return secret


def has_link(box: InboxConnection, rater: Participant) -> bool:
    return box.row("SELECT 1 FROM links WHERE rater = ?", rater["rater"]) is not None


def revoke(box: InboxConnection, rater: Participant) -> None:
    box.run("DELETE FROM links WHERE rater = ?", rater["rater"])
    pool.release(box, rater=rater["rater"])


def update(box: InboxConnection, rater: Participant, **values: object) -> None:
    columns = ", ".join(f"{key} = ?" for key in values)
    box.run(f"UPDATE raters SET {columns} WHERE rater = ?", *values.values(), rater["rater"])
    cast("Row", rater).update(values)


def stop(box: InboxConnection, rater: Participant, reason: str) -> None:
    """Their items go out again."""
    update(box, rater, stopped=reason)
    pool.release(box, rater=rater["rater"])
    pool.recount_for(box, rater["rater"])


def resume(box: InboxConnection, rater: Participant) -> None:
    last = box.value("SELECT coalesce(max(handout), 0) FROM handouts WHERE rater = ?", rater["rater"])
    update(box, rater, stopped=None, forgiven=last, qualified=rater["qualified"] or rater["instructed"] is not None)
    pool.recount_for(box, rater["rater"])


def put_entrance(box: InboxConnection, study: str, secret: str, places: int, items: int, codes: dict[str, str]) -> None:
    sql = "INSERT OR REPLACE INTO entrances VALUES (?, ?, ?, ?, ?)"
    box.run(sql, study, _hash(secret), places, items, json.dumps(codes))


def entrance(box: InboxConnection, *, secret: str = "", study: str = "") -> Row | None:
    row = box.row("SELECT * FROM entrances WHERE link_hash = ? OR study = ?", _hash(secret), study)
    return row and row | {"codes": json.loads(row["codes"])}


def places_taken(box: InboxConnection, study: str, idle_before: float) -> int:
    """Someone who came, answered nothing and left holds no place."""
    sql = """
        SELECT count(*) FROM raters r WHERE study = ? AND has_place AND NOT declined
        AND (entered_at >= ? OR EXISTS (SELECT 1 FROM handouts h WHERE h.rater = r.rater AND state = 'answered'))"""
    taken: int = box.value(sql, study, idle_before)
    return taken


def places_left(box: InboxConnection, idle_before: float) -> int:
    rows = box.rows("SELECT study, places FROM entrances")
    return sum(max(row["places"] - places_taken(box, row["study"], idle_before), 0) for row in rows)
