"""The later work that rests on a run, and so stands in the way of undoing it."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa

from empdata.corpora.store import meta
from empdata.corpora.store.connections import CATALOG
from empdata.corpora.store.database import Db
from empdata.corpora.store.history import Entry
from empdata.corpora.store.journal import IS_CHANGE, SAME_ROW
from empdata.corpora.store.recording import LOGS
from empdata.corpora.store.shapes import Shape

# Items that only stand for a text, a survey or an id in a file. Whoever first needs one makes it, and all share it.
_SHARED_KINDS = "('text', 'outside', 'survey')"
# Keys of `meta` that only hand out names and numbers. A later run may have gone on from there.
COUNTERS = "('[\"batches without ids\"]', '[\"items numbered\"]')"
# Columns that hold a text's or an item's id under another name.
_ALSO = {"text_id": {"drafts": "original"}, "item_id": {"texts": "answer_to", "sets": "unnest(members)"}}
_USES = {
    "assignments": "sent its items to raters",
    "submissions": "brought raters' own answers about its items",
    "llm_calls": "paid for a model's answers about its items",
    "judgments": "stored answers about its items",
    "item_texts": "made items of its texts",
    "sets": "made sets of its items",
    "aliases": "brought the same texts again",
}
# What raters are shown, and how often.
_SHOWN = ("texts", "revisions", "imported_items", "item_fields", "gold", "top_ups", "audits", "sets")
# Each of these is worked out from those.
_MADE_FROM = {
    "labels": ("judgments", "raters", "gold", "rounds"),
    "top_ups": ("judgments",),
    "audits": ("judgments",),
    "decisions": ("judgments",),
}
_NEVER_RELEASED = ("top_ups", "audits", "aliases", "rater_accounts")


@dataclass(frozen=True)
class Dependent:
    # None where the history doesn't tell which command it was.
    entry: Entry | None
    did: str


def of(db: Db, entry: Entry, entries: Sequence[Entry], at_door: Collection[str]) -> list[Dependent]:
    """`at_door` are the items in the door's inbox, which may have answers that the store doesn't know of yet."""
    later = _Later(db, entry, {one.run: one for one in entries if one.run > entry.run and not one.undone})
    found = [*later.references(at_door), *later.pushes(), *later.releases()]
    if any(one.undoable for one in later.entries.values()):
        found += [*later.draws(), *later.results(), *later.corrections(), *later.same_rows()]
        found += later.find_unrecorded_imports()
    return found


def tables_with(db: Db, column: str) -> list[str]:
    sql = """SELECT table_name FROM duckdb_columns() SEMI JOIN duckdb_tables() USING (table_oid)
             WHERE database_name = ? AND column_name = ? ORDER BY 1"""
    return [table for table in db.column(sql, CATALOG, column) if table not in LOGS]


@dataclass(frozen=True)
class _Later:
    db: Db
    entry: Entry
    entries: dict[int, Entry]

    def references(self, at_door: Collection[str]) -> Iterator[Dependent]:
        """Rows that name a text or an item that it added."""
        added = f"FROM journal WHERE run = {self.entry.run} AND before IS NULL AND table_name ="
        gone = self.db.arrow(f"""
            SELECT text_id, 'text:' || text_id AS item_id {added} 'texts' UNION ALL
            SELECT NULL, item_id FROM items
            WHERE kind NOT IN {_SHARED_KINDS} AND item_id IN (SELECT item_id {added} 'items')
        """)
        if not len(gone):
            return
        with self.db.reading(gone=gone, door=pa.table({"item_id": pa.array(list(at_door), pa.string())})):
            for subject, also in _ALSO.items():
                for table, column in [*((table, subject) for table in tables_with(self.db, subject)), *also.items()]:
                    yield from self._naming(table, column, subject)
            if self.db.value("SELECT count(*) FROM gone SEMI JOIN door USING (item_id)"):
                pushes = [one for one in self.entries.values() if one.command == "push"]
                yield Dependent(next(iter(pushes), None), _USES["assignments"])

    def _naming(self, table: str, column: str, subject: str) -> Iterator[Dependent]:
        shape = Shape.of(self.db, table)
        rows = f"FROM (SELECT *, {column} AS named FROM {table}) WHERE named IN (SELECT {subject} FROM gone)"
        if not self.db.value(f"SELECT count(*) FROM ({rows} LIMIT 1)"):
            return
        sql = f"""SELECT DISTINCT j.run FROM ({rows}) t
                  LEFT JOIN (FROM journal WHERE table_name = ? AND before IS NULL) j ON {shape.is_line} ORDER BY 1"""
        did = _USES.get(table, f"stored {table.replace('_', ' ')} for its texts or items")
        for run in self.db.column(sql, table):
            if run is None:
                yield Dependent(self._final("judgments" if table == "llm_calls" else table), did)
            elif run in self.entries:
                yield Dependent(self.entries[run], did)

    def pushes(self) -> Iterator[Dependent]:
        if push := self._final("assignments"):
            lines = f"table_name IN {_SHOWN} OR (table_name = 'items' AND before IS NOT NULL)"
            if self.db.value(f"SELECT count(*) FROM assignments WHERE item_id IN ({self._items(lines)})"):
                yield Dependent(push, _USES["assignments"])

    def releases(self) -> Iterator[Dependent]:
        if not (export := self._final("releases")):
            return
        private = () if meta.recall(self.db, "released attributes of raters") else ("rater_attributes",)
        own = f"""FROM journal WHERE run = {self.entry.run} AND {IS_CHANGE}
                  AND table_name NOT IN {(*_NEVER_RELEASED, *private)}"""
        sql = f"""
            WITH own AS ({own}), later AS (
                FROM releases WHERE content_hash IN (
                    SELECT parameters ->> 'content_hash' FROM runs WHERE command = 'export' AND ran_at > ?)
            ), named AS (
                SELECT text_id FROM own UNION SELECT 'item:' || item_id FROM own
                UNION SELECT text_id FROM item_texts SEMI JOIN own USING (item_id)
                UNION SELECT 'item:' || unnest(members) FROM sets SEMI JOIN own USING (item_id)
            )
            SELECT EXISTS (FROM named WHERE text_id IN (SELECT unnest(texts) FROM later))
                OR EXISTS (FROM own WHERE item_id IS NULL AND rater_id IN (SELECT unnest(raters) FROM later))"""
        if self.db.value(sql, self.entry.began):
            yield Dependent(export, "made a release that holds what it changed")

    def draws(self) -> Iterator[Dependent]:
        """Pairs and sets need their members' splits to stay fixed, and each sample of pairs builds on the last."""
        lines = "table_name IN ('texts', 'imported_items', 'items') AND before IS NOT NULL"
        drawn = f"""table_name = 'items' AND before IS NULL AND item_id IN ({self._items(lines)})
                    AND item_id IN (SELECT item_id FROM items WHERE kind IN ('pair', 'set'))"""
        yield from self._runs(drawn, "drew on the texts or items that it changed")
        if self.entry.wrote("samplings"):
            yield from self._runs("table_name = 'samplings'", "added to its pairs")

    def results(self) -> Iterator[Dependent]:
        for table, sources in _MADE_FROM.items():
            if not self.entry.wrote(*sources):
                continue
            own = f"FROM journal WHERE run = {self.entry.run} AND table_name IN ({', '.join(map(repr, sources))})"
            lines = f"""table_name = '{table}' AND item_id IN (
                SELECT item_id {own}
                UNION SELECT item_id FROM judgments WHERE rater_id IN (
                    SELECT rater_id {own} AND item_id IS NULL AND before IS NOT NULL)
                UNION SELECT item_id FROM round_items WHERE (protocol, study_round) IN (
                    SELECT (key ->> 0, key ->> 1) {own} AND table_name = 'rounds'))"""
            yield from self._runs(lines, f"made {table.replace('_', '-')} from the ratings as it left them")

    def corrections(self) -> Iterator[Dependent]:
        """Later edits of its ratings and decisions."""
        for table, noun in (("judgments", "ratings"), ("decisions", "decisions")):
            # Both keys have the question second, and the number of the edit last.
            answer = "(item_id, coalesce(rater_id, ''), key ->> 1)"
            own = f"SELECT {answer} FROM journal WHERE run = {self.entry.run} AND table_name = '{table}'"
            if self.entry.wrote(table):
                lines = f"table_name = '{table}' AND (key ->> '$[#-1]') != '0' AND {answer} IN ({own})"
                yield from self._runs(lines, f"changed some of its {noun}")

    def same_rows(self) -> Iterator[Dependent]:
        sql = f"""SELECT DISTINCT run FROM (FROM journal WHERE {self._is_live} AND {IS_CHANGE}) n
                  SEMI JOIN (FROM journal WHERE run = ? AND NOT (table_name = 'meta' AND key IN {COUNTERS})) o
                  ON o.table_name = n.table_name AND {SAME_ROW}"""
        yield from (
            Dependent(self.entries[run], "changed the same rows") for run in self.db.column(sql, self.entry.run)
        )

    def find_unrecorded_imports(self) -> list[Dependent]:
        """Return the later imports of the same kind that did not record which stored rows they also supplied."""
        sql = f"""SELECT run FROM unrecorded_imports
                  WHERE {self._is_live} AND kind IN (SELECT kind FROM unrecorded_imports WHERE run = ?)"""
        reason = "may have repeated its rows, which the empdata of that time did not record"
        return [Dependent(self.entries[run], reason) for run in self.db.column(sql, self.entry.run)]

    @property
    def _is_live(self) -> str:
        return f"run > {self.entry.run} AND run IN (SELECT run FROM history WHERE NOT undone)"

    def _runs(self, lines: str, did: str) -> list[Dependent]:
        runs = self.db.column(f"SELECT DISTINCT run FROM journal WHERE {self._is_live} AND {lines}")
        return [Dependent(self.entries[run], did) for run in runs]

    def _final(self, table: str) -> Entry | None:
        return next((one for one in self.entries.values() if not one.undoable and one.wrote(table)), None)

    def _items(self, lines: str) -> str:
        """The items in these lines of the run, and those that show their texts or items."""
        return f"""
            WITH own AS (FROM journal WHERE run = {self.entry.run} AND ({lines}))
            SELECT item_id FROM own UNION SELECT 'text:' || text_id FROM own
            UNION SELECT item_id FROM item_texts SEMI JOIN own USING (text_id)
            UNION SELECT item_id FROM (SELECT item_id, unnest(members) AS member FROM sets)
                WHERE member IN (SELECT item_id FROM own)"""
