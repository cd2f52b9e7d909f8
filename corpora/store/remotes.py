"""Where items were sent, and everything that came back."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypedDict

from empdata.corpora.store import judgments, meta
from empdata.corpora.store.database import Db
from empdata.schemas.protocol import Protocol
from empdata.schemas.records import SentItem, StoredSubmission

_OF_REMOTE = "BY NAME SELECT *, ? AS remote_id FROM given"
_LATEST = "(FROM submissions QUALIFY revision = max(revision) OVER (PARTITION BY remote_id, submission))"


@dataclass(frozen=True)
class Remote:
    remote_id: int
    target: str
    address: str
    protocol: Protocol
    marker: str
    project: str | None
    cursor: str | None
    # The named round whose items it has.
    study_round: str | None = None


class Use(TypedDict):
    """What came back for one item."""

    item_id: str
    # Places that the platform holds to be filled, and ratings that count for us.
    taken: int
    counting: int
    # All who answered or skipped it, and those whose answer the protocol doesn't allow.
    raters: list[str]
    invalid: list[str]


UNUSED = Use(item_id="", taken=0, counting=0, raters=[], invalid=[])


def of_target(db: Db, target: str) -> list[Remote]:
    rows = db.rows("SELECT * EXCLUDE (closed) FROM remotes WHERE target = ? AND NOT closed ORDER BY remote_id", target)
    return [Remote(protocol=judgments.stored_protocol(db, row.pop("version")), **row) for row in rows]


def add(db: Db, target: str, address: str, protocol: Protocol, study_round: str | None = None) -> Remote:
    judgments.add_protocol(db, protocol)
    number = db.value("SELECT count(*) + 1 FROM remotes")
    remote = Remote(number, target, address, protocol, secrets.token_hex(8), None, None, study_round)
    sql = "INSERT INTO remotes (remote_id, target, address, version, marker, study_round) VALUES (?, ?, ?, ?, ?, ?)"
    db.run(sql, remote.remote_id, target, address, protocol.version, remote.marker, study_round)
    return remote


def save(db: Db, remote: Remote) -> None:
    judgments.add_protocol(db, remote.protocol)
    sql = "UPDATE remotes SET address = ?, version = ?, project = ?, cursor = ? WHERE remote_id = ?"
    db.run(sql, remote.address, remote.protocol.version, remote.project, remote.cursor, remote.remote_id)


def close(db: Db, remote: Remote) -> None:
    db.run("UPDATE remotes SET closed = true WHERE remote_id = ?", remote.remote_id)


def assignments(db: Db, remote: Remote) -> dict[str, SentItem]:
    sql = "SELECT * EXCLUDE (remote_id) FROM assignments WHERE remote_id = ? ORDER BY item_id"
    return {row["item_id"]: row for row in db.records(SentItem, sql, remote.remote_id)}


def save_assignments(db: Db, remote: Remote, rows: Sequence[SentItem]) -> None:
    db.run_with(rows, f"INSERT OR REPLACE INTO assignments {_OF_REMOTE}", remote.remote_id)


def assigned_items(db: Db, protocol: str | None = None) -> set[str]:
    sql = """SELECT item_id FROM assignments JOIN remotes USING (remote_id) JOIN protocols USING (version)
             WHERE protocol = coalesce(?, protocol) AND item_id NOT IN (SELECT item_id FROM gold)"""
    return set(db.column(sql, protocol))


def sent_outside_rounds(db: Db, protocol: str) -> set[str]:
    sql = """SELECT item_id FROM assignments JOIN remotes USING (remote_id) JOIN protocols USING (version)
             WHERE protocol = ? AND study_round IS NULL"""
    return set(db.column(sql, protocol))


def last_target(db: Db) -> str | None:
    """Where items were last sent. Label Studio's screen and Prolific send them through the door as well."""
    found: str | None = db.value("SELECT target FROM remotes ORDER BY target != 'web' DESC, remote_id DESC")
    return meta.recall(db, "last target") or found


def set_last_target(db: Db, target: str) -> None:
    meta.remember(db, "last target", target)


def submission_count(db: Db, target: str) -> int:
    count: int = db.value("SELECT count(*) FROM submissions JOIN remotes USING (remote_id) WHERE target = ?", target)
    return count


def set_aside(db: Db) -> dict[str, int]:
    """How many submissions don't count as they now stand, by state."""
    unused = "state NOT IN ('accepted', 'practice')"
    return db.mapping(f"SELECT state, count(*) FROM {_LATEST} WHERE {unused} GROUP BY 1 ORDER BY 1")


def uses(db: Db, remote: Remote) -> dict[str, Use]:
    sql = f"""
        SELECT item_id, count(*) FILTER (NOT deleted AND state != 'skipped') AS taken,
               count(DISTINCT rater_id) FILTER (excluded IS NULL AND submission IN (
                   SELECT submission FROM submissions WHERE remote_id = $1 AND state = 'accepted')) AS counting,
               coalesce(list(DISTINCT rater_id) FILTER (NOT deleted), []) AS raters,
               coalesce(list(DISTINCT rater_id) FILTER (NOT deleted AND state = 'invalid'), []) AS invalid
        FROM {_LATEST} JOIN raters USING (rater_id) WHERE remote_id = $1 GROUP BY item_id"""
    return {row["item_id"]: row for row in db.records(Use, sql, remote.remote_id)}


def submissions(db: Db, remote: Remote) -> list[StoredSubmission]:
    """Every revision, oldest first."""
    sql = "SELECT * EXCLUDE (remote_id) FROM submissions WHERE remote_id = ?"
    return db.records(StoredSubmission, f"{sql} ORDER BY revision, submitted_at, submission", remote.remote_id)


def save_submissions(db: Db, remote: Remote, rows: Sequence[StoredSubmission]) -> None:
    db.run_with(rows, f"INSERT OR REPLACE INTO submissions {_OF_REMOTE}", remote.remote_id)
