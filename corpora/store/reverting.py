"""Put back what a run changed, from its lines in the journal."""

import json
from collections import Counter
from collections.abc import Collection

import pyarrow as pa

from empdata.corpora.store import effort, meta
from empdata.corpora.store.database import Db
from empdata.corpora.store.dependents import COUNTERS, tables_with
from empdata.corpora.store.history import Entry
from empdata.corpora.store.journal import DOOR, IS_CHANGE
from empdata.corpora.store.recording import Changes, summed
from empdata.corpora.store.shapes import Shape, names
from empdata.schemas.outcome import Row

_OWED = "owed to the door"
_UNDONE = "run IN (SELECT run FROM history WHERE undone)"


class ChangedSinceError(Exception):
    """A command that keeps no journal has changed rows of this table since."""

    def __init__(self, table: str) -> None:
        self.table = table


def revert(db: Db, entry: Entry, at_door: Collection[str]) -> Changes:
    """Gives what that changed. Ask `dependents` first."""
    db.run("UPDATE history SET undone = true WHERE run = ?", entry.run)
    effort.delete_undone_work(db)
    moved_on = "(after ->> 'value') NOT IN (SELECT value FROM meta m WHERE m.key = (j.key ->> 0))"
    db.run(
        f"DELETE FROM journal j WHERE run = ? AND table_name = 'meta' AND key IN {COUNTERS} AND {moved_on}", entry.run
    )
    changes, shared = [_owe_the_door(db, entry)], _shared(db)
    sql = f"""SELECT DISTINCT table_name, step FROM journal WHERE run = ? AND table_name != ? AND {IS_CHANGE}
              ORDER BY step DESC, 1"""
    for table, step in (row.values() for row in db.rows(sql, entry.run, DOOR)):
        shape, lines = Shape.of(db, table), f"run = {entry.run} AND table_name = '{table}' AND step = {step}"
        removed = 0 if table in shared else _remove(db, shape, lines)
        changed, added = _change_back(db, shape, lines), _add_back(db, shape, lines)
        changes.append({table: Counter(added=added, changed=changed, removed=removed)})
    db.run(f"DELETE FROM journal WHERE run = ? AND NOT (before IS NULL AND table_name IN {tuple(shared)})", entry.run)
    # A shared row that is still needed keeps its line, and goes with the undo that frees it.
    left = db.column(f"SELECT DISTINCT table_name FROM journal WHERE {_UNDONE}")
    with db.reading(door=pa.table({"item_id": pa.array(list(at_door), pa.string())})):
        for table in (table for table in shared if table in left):
            shape, lines = Shape.of(db, table), f"{_UNDONE} AND table_name = '{table}'"
            changes.append({table: Counter(removed=_remove(db, shape, lines, shared[table]))})
            db.run(f"DELETE FROM journal j WHERE {lines} AND NOT EXISTS (FROM {table} t WHERE {shape.is_line})")
    return summed(*changes)


def _shared(db: Db) -> dict[str, str]:
    """The tables whose rows later commands take as they find them, each with when its row `t` is still needed."""

    def used(column: str, *but: str) -> str:
        ids = [f"SELECT {column} FROM {table}" for table in tables_with(db, column) if table not in but]
        return f"EXISTS (FROM ({' UNION ALL '.join(ids)}) u WHERE u.{column} = t.{column})"

    def named_later(column: str) -> str:
        return f"EXISTS (FROM journal n WHERE n.{column} = j.{column} AND n.run > j.run AND NOT n.{_UNDONE})"

    def left(table: str, column: str) -> str:
        return f"t.{column} IN (SELECT {column} FROM journal WHERE {_UNDONE} AND table_name = '{table}')"

    has_moved = f"""t.rater_id IN (
        SELECT rater_id FROM rater_accounts t
        ANTI JOIN (FROM journal WHERE {_UNDONE} AND table_name = 'rater_accounts') j
        ON {Shape.of(db, "rater_accounts").is_line})"""
    return {
        "items": f"{used('item_id', 'items', 'item_texts')} OR {named_later('item_id')} OR t.item_id IN (FROM door)",
        "item_texts": left("items", "item_id"),
        "raters": f"""{used("rater_id", "raters", "rater_accounts")} OR {named_later("rater_id")}
                      OR t.consent IS NOT NULL OR {has_moved}""",
        "rater_accounts": left("raters", "rater_id"),
        "protocols": f"""{used("version", "protocols", "questions", "releases")}
                         OR j.run < (SELECT coalesce(max(run), 0) FROM history WHERE NOT undone)""",
        "questions": """t.version IN (SELECT version FROM protocols)
                        OR (t.version, t.question) IN (SELECT (version, question) FROM judgments)""",
        "meta": f"""t.key IN (SELECT 'imported:' || question FROM questions WHERE signature = 'imported')
                    OR (j.key IN {COUNTERS} AND {named_later("key")})""",
    }


def _remove(db: Db, shape: Shape, lines: str, is_needed: str = "false") -> int:
    sql = f"""DELETE FROM {shape.name} WHERE rowid IN (
                  SELECT t.rowid FROM {shape.name} t JOIN (FROM journal WHERE {lines} AND before IS NULL) j
                  ON {shape.is_line} WHERE NOT ({is_needed}))"""
    return int(db.value(sql))


def _change_back(db: Db, shape: Shape, lines: str) -> int:
    lines = f"FROM journal j WHERE {lines} AND after IS NOT NULL"
    if not (held := db.value(f"SELECT json_keys(before) {lines} LIMIT 1")):
        return 0
    decoded = f"(SELECT *, {shape.decoded('before', held)} AS was, {shape.decoded('after', held)} AS became {lines}) j"
    is_as_left = " AND ".join(
        f'(t."{name}" IS NOT DISTINCT FROM j.became."{name}" OR t."{name}" IS NOT DISTINCT FROM j.was."{name}")'
        for name in held
    )
    values = ", ".join(f'"{name}" = j.was."{name}"' for name in held)
    changed: int = db.value(f"UPDATE {shape.name} t SET {values} FROM {decoded} WHERE {shape.is_line} AND {is_as_left}")
    if changed != db.value(f"SELECT count(*) {lines}"):
        raise ChangedSinceError(shape.name)
    return changed


def _add_back(db: Db, shape: Shape, lines: str) -> int:
    lines = f"FROM journal WHERE {lines} AND before IS NOT NULL AND after IS NULL"
    if (held := db.value(f"SELECT json_keys(before) {lines} LIMIT 1")) is None:
        return 0
    if db.value(f"SELECT count(*) FROM {shape.name} t SEMI JOIN ({lines}) j ON {shape.is_line}"):
        raise ChangedSinceError(shape.name)
    values = [*shape.of_line, *([f"unnest({shape.decoded('before', held)})"] if held else [])]
    sql = f"INSERT INTO {shape.name} ({names([*shape.identity, *held])}) SELECT {', '.join(values)} FROM ({lines}) j"
    return int(db.value(sql))


def _owe_the_door(db: Db, entry: Entry) -> Changes:
    """The inbox is another file, so what it must be told commits here first."""
    states = db.mapping("SELECT rater_id, before FROM journal WHERE run = ? AND table_name = ?", entry.run, DOOR)
    if states:
        meta.remember(db, _OWED, {"run": entry.run, "states": {key: json.loads(one) for key, one in states.items()}})
    return {DOOR: Counter(changed=len(states))}


def owed_to_door(db: Db) -> Row | None:
    """The `run` that was undone, and the `states` that raters had at the door before it."""
    found: Row | None = meta.recall(db, _OWED)
    return found


def door_was_told(db: Db) -> None:
    db.run("DELETE FROM meta WHERE key = ?", _OWED)
