"""A study's named rounds, such as its pilots, and the items of each."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from datetime import datetime

from empdata.corpora.store.database import Db
from empdata.schemas.outcome import Row

# What results call the ratings that were given outside any named round.
NO_ROUND = "main study"


@dataclass(frozen=True)
class Round:
    name: str
    # Of the protocol at the round's latest push.
    version: str
    # Toward labels.
    counts: bool
    is_open: bool
    # The round whose items it sends out again.
    again: str | None
    # The most items that it takes, or None for all that need ratings.
    size: int | None
    opened_at: datetime


def every(db: Db, protocol: str) -> list[Round]:
    """In the order in which they were opened."""
    sql = "SELECT * EXCLUDE (protocol) FROM rounds WHERE protocol = ? ORDER BY opened_at, name"
    return [Round(**row) for row in db.rows(sql, protocol)]


def current(db: Db, protocol: str) -> Round | None:
    """The one whose items raters get."""
    return next((one for one in every(db, protocol) if one.is_open), None)


def items(db: Db, protocol: str) -> dict[str, set[str]]:
    """By round."""
    sql = "SELECT study_round, list(item_id) FROM round_items WHERE protocol = ? GROUP BY 1"
    return {name: set(ids) for name, ids in db.mapping(sql, protocol).items()}


def tallies(db: Db, protocol: str) -> dict[str | None, Row]:
    """By round: its `raters`, its `ratings` (one for each rater and item), and the `versions` that they saw."""
    sql = """SELECT study_round, count(DISTINCT rater_id) AS raters, count(DISTINCT (item_id, rater_id)) AS ratings,
                    list(DISTINCT version ORDER BY version) AS versions
             FROM round_judgments ANTI JOIN gold USING (item_id, protocol)
             WHERE protocol = ? AND kind != 'model' AND value IS NOT NULL
                 AND excluded IS NULL AND rater_excluded IS NULL
             GROUP BY 1"""
    return {row.pop("study_round"): row for row in db.rows(sql, protocol)}


def time_outside(db: Db, protocol: str) -> datetime:
    """The median time of the ratings outside named rounds. Imported ones have none, and count as early."""
    sql = """SELECT median(rated_at) FROM judgments JOIN protocols USING (version)
             WHERE protocol = ? AND study_round IS NULL
                 AND rater_id NOT IN (SELECT rater_id FROM raters WHERE kind = 'model')"""
    return db.value(sql, protocol) or datetime.min


def save(db: Db, protocol: str, one: Round, item_ids: Iterable[str]) -> None:
    """Open it, with these items beside any that it has. Whether it counts is left as it is."""
    db.insert("rounds", [asdict(one) | {"protocol": protocol}], or_ignore=True)
    db.run("UPDATE rounds SET is_open = (name = ?) WHERE protocol = ?", one.name, protocol)
    sql = "UPDATE rounds SET version = ?, size = ? WHERE protocol = ? AND name = ?"
    db.run(sql, one.version, one.size, protocol, one.name)
    rows = [{"protocol": protocol, "study_round": one.name, "item_id": key} for key in item_ids]
    db.insert("round_items", rows, or_ignore=True)


def close(db: Db, protocol: str) -> None:
    db.run("UPDATE rounds SET is_open = false WHERE protocol = ? AND is_open", protocol)


def set_counting(db: Db, protocol: str, name: str, *, counts: bool) -> None:
    db.run("UPDATE rounds SET counts = ? WHERE protocol = ? AND name = ?", counts, protocol, name)
