"""Before an undo, pass the run's journal lines to the later imports that also supplied those rows."""

import json
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from empdata.corpora.store import dependents
from empdata.corpora.store.database import Db
from empdata.corpora.store.dependents import Dependent
from empdata.corpora.store.history import Entry
from empdata.corpora.store.journal import SAME_ROW, SUPPLIED, VERB
from empdata.corpora.store.recording import Changes, summed

# An import sets the values of these tables' rows, so updates of them are passed on as well as insertions.
_VALUE_TABLES = ("gold", "rater_attributes", "labels", "raters")
# (table, dependent table, shared column): the lines of dependent rows are passed on with the row's insertion.
_DEPENDENT_TABLES = (
    ("texts", "revisions", "text_id"),
    ("imported_items", "items", "item_id"),
    ("gold", "items", "item_id"),
    ("items", "item_texts", "item_id"),
    ("raters", "rater_accounts", "rater_id"),
)


@dataclass
class Handover:
    # The runs that took over rows, each with its row counts.
    recipients: list[tuple[Entry, Changes]] = field(default_factory=list)
    # If there are any, the caller must roll the transaction back.
    dependents: list[Dependent] = field(default_factory=list)


def hand_over_rows(db: Db, entry: Entry, entries: Sequence[Entry], server_item_ids: Collection[str]) -> Handover:
    """Pass each of the lines of `entry` to the earliest later run that supplied its row, and find what blocks the rest.

    Work between the two runs blocks the undo, since the recipient's own undo checks only the runs after it.
    """
    handover = Handover()
    later_entries = [one for one in entries if one.run > entry.run and not one.undone]
    supplier_runs = db.column("SELECT DISTINCT run FROM journal WHERE run > ? AND table_name ^@ ?", entry.run, SUPPLIED)
    for recipient in (one for one in later_entries if one.run in supplier_runs):
        if not db.value(f"SELECT count(*) FROM ({_select_supplied_lines(entry, recipient)})"):
            continue
        if recipient != later_entries[0]:
            blockers = dependents.of(db, entry, entries, server_item_ids)
            handover.dependents += [one for one in blockers if one.entry and one.entry.run < recipient.run]
        changes = _move_lines(db, entry, recipient)
        handover.recipients.append((recipient, changes))
        # A moved rating has a line under each item id. Reverting only one of them would duplicate it.
        if "judgments" in changes and (entry.changes or {}).get("judgments", Counter())["removed"]:
            handover.dependents.append(Dependent(recipient, "repeated ratings that it moved to their texts"))
    handover.dependents += dependents.of(db, entry, entries, server_item_ids)
    return handover


def has_unlisted_repeats(db: Db, entry: Entry) -> bool:
    """Return whether `entry` predates marker lines, and its command ran again without getting a history entry."""
    sql = """SELECT EXISTS (FROM unrecorded_imports WHERE run = $1)
                 AND (SELECT count(*) FROM runs WHERE command = $2 AND ran_at >= $3)
                   > (SELECT count(*) FROM history WHERE command = $2 AND run >= $1)"""
    return bool(db.value(sql, entry.run, entry.command, entry.began))


def _select_supplied_lines(entry: Entry, recipient: Entry) -> str:
    return f"""
        SELECT o.* FROM (SELECT rowid AS line_id, * FROM journal WHERE run = {entry.run}) o
        SEMI JOIN (FROM journal WHERE run = {recipient.run}) n
            ON n.table_name = '{SUPPLIED}' || o.table_name AND {SAME_ROW}
        WHERE o.before IS NULL OR o.table_name IN {_VALUE_TABLES}"""


def _move_lines(db: Db, entry: Entry, recipient: Entry) -> Changes:
    dependent_lines = [
        f"""SELECT rowid FROM journal WHERE run = {entry.run} AND table_name = '{dependent_table}'
            AND {column} IN (SELECT {column} FROM supplied WHERE table_name = '{table}' AND before IS NULL)"""
        for table, dependent_table, column in _DEPENDENT_TABLES
    ]
    line_ids = db.arrow(f"""
        WITH supplied AS MATERIALIZED ({_select_supplied_lines(entry, recipient)})
        SELECT line_id FROM supplied UNION ALL {" UNION ALL ".join(dependent_lines)}""")
    is_moved, changes = "rowid IN (FROM moved_lines)", Changes()
    with db.reading(moved_lines=line_ids):
        sql = f"SELECT table_name, {VERB} AS verb, count(*) AS row_count FROM journal WHERE {is_moved} GROUP BY ALL"
        for row in db.rows(f"{sql} ORDER BY ALL"):
            changes.setdefault(row["table_name"], Counter())[row["verb"]] = row["row_count"]
        # Steps are reverted in descending order, so the moved lines get steps below the recipient's own.
        sql = "SELECT max(step) FILTER (run = ?) - min(step) FILTER (run = ?) + 1 FROM journal"
        step_offset = db.value(sql, entry.run, recipient.run)
        db.run(f"UPDATE journal SET run = ?, step = step - ? WHERE {is_moved}", recipient.run, step_offset)
    total = summed(recipient.changes or {}, changes)
    db.run("UPDATE history SET changes = ? WHERE run = ?", json.dumps(total), recipient.run)
    return changes
