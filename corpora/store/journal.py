"""Record what a transaction changed, as its last act.

A second connection still sees the store as it was, so nothing is copied beforehand. Only the tables that were written
are compared, and only in the columns that were set.
"""

import json
from collections import Counter
from collections.abc import Mapping
from typing import TYPE_CHECKING

from empdata.corpora.store.recording import Changes, Progress, Recording, Writes, now, summed
from empdata.corpora.store.shapes import SUBJECTS, Shape, names

if TYPE_CHECKING:
    from empdata.corpora.store.database import Db

# In place of a table's name: a rater's state at the door.
DOOR = "door"
# Prefix of the table name in a marker line, which names a stored row that the run's input also contained.
SUPPLIED = "supplied:"
IS_CHANGE = f"NOT starts_with(table_name, '{SUPPLIED}')"
SAME_ROW = " AND ".join(f"o.{name} IS NOT DISTINCT FROM n.{name}" for name in (*SUBJECTS, "key"))
VERB = "CASE WHEN before IS NULL THEN 'added' WHEN after IS NULL THEN 'removed' ELSE 'changed' END"


def record(db: Db, writes: Mapping[str, Writes], recording: Recording) -> Progress:
    """Gives how far the command has come once the transaction has committed."""
    # Commands that can't be undone keep cursors and the like in `meta`, which are no news.
    writes = {table: own for table, own in writes.items() if recording.undoable or table != "meta"}
    if not writes and not db.door_states and not db.supplied_rows:
        return recording.progress
    so_far = recording.progress if _may_go_on(db, recording) else Progress()
    run = so_far.run or db.value("SELECT coalesce(max(run), 0) + 1 FROM history")
    # Rows that were only added can be taken back together, however many transactions added them.
    steps = so_far.steps + Counter(table for table, own in writes.items() if not own.only_added)
    if not recording.undoable and (so_far.run or any(own.only_added for own in writes.values())):
        # It surely changed something, and a batch of a pull or a push shouldn't wait for exact counts.
        changes = {table: own.rows for table, own in writes.items()}
    else:
        is_kept = recording.undoable and not recording.dry_run
        with db.as_committed() as earlier:
            changes = {
                table: _changes(db, earlier, table, own, (run, steps[table]) if is_kept else None)
                for table, own in writes.items()
            }
        changes |= _door_states(db, run)
    for table, lines in db.supplied_rows:
        db.run_with(lines, "INSERT INTO journal SELECT ?, 0, ?, *, NULL, NULL FROM given", run, SUPPLIED + table)
    if not any(changes.values()):
        if so_far.run or not db.supplied_rows:
            return so_far
        if _is_repeat(db, run, recording):
            db.run("DELETE FROM journal WHERE run = ?", run)
            return so_far
    total = summed(so_far.changes, changes)
    if so_far.run:
        db.run("UPDATE history SET changes = ? WHERE run = ?", json.dumps(total), run)
    else:
        # `pull --watch` may have begun days ago.
        began = recording.began if recording.undoable else now()
        about = recording.command, recording.files, began, json.dumps(total), recording.undoable
        db.run("INSERT INTO history VALUES (?, ?, ?, ?, ?, ?, false)", run, *about)
    return Progress(None if recording.dry_run else run, total, steps)


def _is_repeat(db: Db, run: int, recording: Recording) -> bool:
    """Return whether a run that is not undone has the same command and file names, and supplied the same rows."""
    sql = f"""
        WITH lines AS (
            SELECT DISTINCT run, replace(table_name, '{SUPPLIED}', '') AS table_name, {", ".join(SUBJECTS)}, key
            FROM journal WHERE before IS NULL AND (run = $1 OR run IN (
                SELECT run FROM history WHERE NOT undone AND command = $2 AND files IS NOT DISTINCT FROM $3))
        ), checksums AS (
            SELECT run, sum(hash(table_name, {", ".join(SUBJECTS)}, key)) AS checksum FROM lines
            WHERE table_name IN (SELECT table_name FROM lines WHERE run = $1) GROUP BY run
        )
        SELECT count(*) > 1 FROM checksums WHERE checksum = (SELECT checksum FROM checksums WHERE run = $1)"""
    return bool(db.value(sql, run, recording.command, recording.files))


def _may_go_on(db: Db, recording: Recording) -> bool:
    """A scrape may be undone while it runs, and `pull --watch` outlasts other commands."""
    sql = "SELECT NOT undone AND (undoable OR run = (SELECT max(run) FROM history)) FROM history WHERE run = ?"
    return not recording.progress.run or bool(db.value(sql, recording.progress.run))


def _changes(db: Db, earlier: Db, table: str, writes: Writes, place: tuple[int, int] | None) -> Counter[str]:
    """With the `place` of a run and a step, the rows also go into the journal."""
    if writes.only_added and not place:
        return writes.rows
    shape = Shape.of(db, table)
    if writes.only_added:
        sql = f"INSERT INTO journal SELECT ?, ?, ?, {shape.as_line}, NULL, NULL FROM {table} WHERE rowid > ?"
        db.run(sql, *place or (), table, earlier.value(f"SELECT coalesce(max(rowid), -1) FROM {table}"))
        return writes.rows
    assigned = [name for name in shape.types if name in writes.assigned]
    is_whole = bool(writes.rows.keys() & {"removed", "written"} or {*assigned} & {*shape.identity})
    compared = list(shape.types) if "written" in writes.rows else assigned
    marks = f"SELECT rowid AS place, hash({names(compared) or 0}) AS mark FROM {table}"
    sql = f"""SELECT o.place AS was, n.place AS now FROM given o FULL JOIN ({marks}) n
              ON o.place = n.place AND o.mark = n.mark WHERE o.place IS NULL OR n.place IS NULL"""
    if not len(differing := db.arrow_with(earlier.arrow(marks), sql)):
        return Counter()
    cells = ", ".join(f"'{name}', \"{name}\"" for name in (shape.others if is_whole else assigned))
    rows = f"SELECT {shape.as_line}, json_object({cells})::VARCHAR AS cells FROM {table} WHERE rowid IN"
    old = earlier.arrow_with(differing, f"{rows} (SELECT was FROM given)")
    named = ", ".join(f"coalesce(o.{name}, n.{name})" for name in (*SUBJECTS, "key"))
    lines = f"""SELECT {named}, o.cells AS before, CASE WHEN o.cells IS NOT NULL THEN n.cells END AS after
                FROM old o FULL JOIN ({rows} (SELECT now FROM differing)) n ON {SAME_ROW}
                WHERE o.cells IS DISTINCT FROM n.cells"""
    with db.reading(old=old, differing=differing):
        if place:
            db.run(f"INSERT INTO journal SELECT ?, ?, ?, * FROM ({lines})", *place, table)
            lines = f"FROM journal WHERE run = {place[0]} AND step = {place[1]} AND table_name = '{table}'"
        return Counter(db.mapping(f"SELECT {VERB}, count(*) FROM ({lines}) GROUP BY 1 ORDER BY 1"))


def _door_states(db: Db, run: int) -> Changes:
    line = {"run": run, "step": 0, "table_name": DOOR, "key": "[]", "after": "{}"}
    rows = [line | {"rater_id": rater, "before": json.dumps(state)} for rater, state in db.door_states.items()]
    return {DOOR: Counter(changed=len(rows))} if db.insert("journal", rows) else {}
