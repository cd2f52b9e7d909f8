"""The commands that changed something, and keeping withdrawn data out of their journal."""

import json
from collections import Counter
from dataclasses import dataclass
from datetime import datetime

from empdata.corpora.store.database import AMONG, Db
from empdata.corpora.store.recording import Changes
from empdata.corpora.store.withdrawal import Reach
from empdata.schemas.outcome import Row


@dataclass(frozen=True)
class Entry:
    run: int
    command: str
    # The names of its files, or the pseudonyms of its raters.
    about: str | None
    began: datetime
    # None for a run from before there was a history.
    changes: Changes | None
    undoable: bool
    undone: bool

    def __str__(self) -> str:
        return f"run {self.run} ({' '.join(filter(None, (self.command, self.about)))})"

    def wrote(self, *tables: str) -> bool:
        return any(table in (self.changes or {}) for table in tables)


def every(db: Db) -> list[Entry]:
    sql = """SELECT h.* EXCLUDE (files), coalesce(files, array_to_string(parameters ->> '$.raters[*]', ', ')) AS about
             FROM history h ASOF LEFT JOIN (FROM runs WHERE command IN ('raters exclude', 'raters resume')) r
             ON r.command = h.command AND h.began <= ran_at ORDER BY run"""
    return [Entry(changes=_parsed(row.pop("changes")), **row) for row in db.rows(sql)]


def _parsed(changes: str | None) -> Changes | None:
    return None if changes is None else {table: Counter(rows) for table, rows in json.loads(changes).items()}


def parameters(db: Db, entry: Entry) -> Row:
    """What its step put into the log of runs."""
    sql = "SELECT parameters FROM runs WHERE command = ? AND ran_at >= ? ORDER BY ran_at LIMIT 1"
    found: Row = json.loads(db.value(sql, entry.command, entry.began) or "{}")
    return found


def forget(db: Db, found: Reach) -> None:
    """So that no undo brings back what `withdraw` is about to erase. The rest of each run can still be undone."""
    sql = """SELECT item_id FROM journal WHERE table_name = 'sets'
             AND list_has_any((before ->> '$.members[*]'), ?::VARCHAR[])"""
    item_ids = [*found.items, *db.column(sql, found.items)]
    # Ratings that an import moved to their text stand here under their earlier item, which nothing ties to the text.
    sql = f"""SELECT run FROM journal WHERE table_name = 'judgments' GROUP BY run
              HAVING count(before) > 0 AND bool_or(item_id {AMONG})"""
    for run in db.column(sql, item_ids):
        db.run("UPDATE history SET undoable = false WHERE run = ?", run)
        db.run("DELETE FROM journal WHERE run = ?", run)
    sql = f"DELETE FROM journal WHERE item_id {AMONG} OR text_id {AMONG} OR rater_id {AMONG}"
    db.run(sql, item_ids, found.texts, found.raters)
    # An earlier label may rest on a withdrawn rating.
    sql = f"""DELETE FROM journal WHERE table_name = 'labels' AND before IS NOT NULL
              AND item_id IN (SELECT item_id FROM judgments WHERE rater_id {AMONG})"""
    db.run(sql, found.raters)
