"""Staged texts on their way into the store. Their ids and hashes are in memory, and their words pass in streams."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from empdata.corpora.formats.staging import Staged
from empdata.corpora.store import items, judgments, supplied
from empdata.corpora.store.database import Db
from empdata.schemas.outcome import Row
from empdata.schemas.protocol import Protocol

# `file_source` is the source of the text's file, `sign` what shows a withheld one, and `bytes` the row's size.
_KEYS = ("content_hash", "source", "source_id", "file_source", "where", "split", "sign")
SCHEMA = pa.schema(
    [
        *((name, pa.string()) for name in (*_KEYS, "text", "metadata")),
        ("fields", pa.map_(pa.string(), pa.string())),
        ("bytes", pa.int64()),
    ]
)
_ITEMS_AT_ONCE, _IN_A_GROUP = 50_000, 8192
_STORED = "(SELECT content_hash, text_id, source, license, split, frozen FROM texts WHERE answer_to IS NULL)"
_SPLITS = "SELECT content_hash, arg_min(split, rank) AS split FROM given WHERE split IS NOT NULL GROUP BY 1"
_STORED_IDS = """(
    SELECT source, source_id, arg_max(content_hash, (is_alias, row)) AS content_hash FROM (
        SELECT source, source_id, content_hash, false AS is_alias, rowid AS row FROM texts WHERE source_id IS NOT NULL
        UNION ALL SELECT a.source, a.source_id, content_hash, true, 0 FROM aliases a JOIN texts USING (text_id)
    ) SEMI JOIN given USING (source, source_id) GROUP BY ALL)"""


@contextmanager
def in_bounded_memory(db: Db, staged: Staged, fields: int) -> Iterator[None]:
    """DuckDB can't put its indexes on disk, nor the group of rows that it is writing, so those get room."""
    # Arrow would sit on what the reading has freed.
    pa.default_memory_pool().release_unused()
    sizes = staged.stream(["bytes"]).read_all()["bytes"].to_numpy()
    longest = np.sort(sizes)[-_IN_A_GROUP:].sum()
    # A text with fields is in three indexes, and not in one.
    db.limit_memory(len(staged) * (4 if fields else 1), more_bytes=3 * int(longest))
    # The work is Python's or the disk's, and a second thread would only buffer rows.
    db.run("SET threads = 1")
    yield
    # The commit may rewrite stored texts, of any length.
    db.run("RESET memory_limit")


@dataclass(frozen=True)
class Incoming:
    """`keys` has each row's `place` as it was read, and its `rank` in an order that is the same for any such order."""

    db: Db
    staged: Staged
    keys: pa.Table

    @classmethod
    def of(cls, db: Db, staged: Staged) -> Self:
        """Of several copies of a text, the one of the lowest rank is kept."""
        keys = staged.stream(_KEYS).read_all()
        sql = "SELECT place FROM given QUALIFY count(*) OVER (PARTITION BY content_hash, source, source_id) > 1"
        tied = db.arrow_with(keys, f"{sql} ORDER BY place")
        sql = "SELECT place, row_number() OVER (ORDER BY text, map_entries(fields), place) AS tie FROM given"
        with db.reading(ties=db.arrow_with(staged.stream(["text", "fields"], tied), sql)):
            ranks = db.arrow_with(
                keys,
                """SELECT row_number() OVER (ORDER BY content_hash, source_id IS NULL, source, source_id, tie) AS rank
                   FROM given LEFT JOIN ties USING (place) ORDER BY place""",
            )
        return cls(db, staged, keys.append_column("rank", ranks["rank"]))

    def _ask(self, sql: str, *values: object) -> pa.Table:
        return self.db.arrow_with(self.keys, sql, *values)

    def _first(self, sql: str) -> Row | None:
        return next(iter(self._ask(f"{sql} LIMIT 1").to_pylist()), None)

    def sources(self) -> list[str]:
        return sorted(self.keys["source"].unique().to_pylist())

    def source_ids(self) -> set[str]:
        return set(self.keys["source_id"].drop_null().to_pylist())

    def move_sources(self) -> int:
        """Give texts that are stored under their file's source the one in their row, and count them."""
        moves = self._ask(f"""
            SELECT text_id, arg_min(g.source, rank) AS new
            FROM given g JOIN {_STORED} t ON t.content_hash = g.content_hash AND t.source = file_source
            WHERE g.source != file_source GROUP BY text_id""")
        return self.db.run_with(moves, "UPDATE texts SET source = new FROM given g WHERE texts.text_id = g.text_id")

    def without_withdrawn(self) -> tuple[Self, list[str]]:
        """The others, and where the withdrawn ones are."""
        gone = self._ask("""
            SELECT place, "where" FROM given WHERE content_hash IN (
                SELECT key FROM withdrawn WHERE kind = 'content'
                UNION ALL SELECT content_hash FROM given
                WHERE source || ':' || source_id IN (SELECT key FROM withdrawn WHERE kind = 'origin')
            ) ORDER BY place""")
        if not len(gone):
            return self, []
        keys = self.keys.filter(pc.invert(pc.is_in(self.keys["place"], gone["place"].combine_chunks())))
        return type(self)(self.db, self.staged, keys), gone["where"].to_pylist()

    def id_conflict(self) -> Row | None:
        """The first row whose id belongs to another text: a stored one, or else the one at `earlier`."""
        return self._first(f"""
            WITH firsts AS (
                SELECT source, source_id, arg_min(content_hash, place) AS content_hash, arg_min("where", place) AS at_
                FROM given WHERE source_id IS NOT NULL GROUP BY ALL HAVING count(*) > 1
            )
            SELECT "where", source, source_id, CASE WHEN s.content_hash != g.content_hash THEN NULL ELSE at_ END earlier
            FROM given g LEFT JOIN {_STORED_IDS} s USING (source, source_id)
            LEFT JOIN firsts f USING (source, source_id)
            WHERE s.content_hash != g.content_hash OR f.content_hash != g.content_hash ORDER BY place""")

    def split_conflict(self) -> Row | None:
        """The first row that gives its text another `split` than the `fixed` one."""
        return self._first(f"""
            SELECT "where", g.split, CASE WHEN frozen THEN t.split ELSE f.split END AS fixed
            FROM given g LEFT JOIN {_STORED} t USING (content_hash) JOIN ({_SPLITS}) f USING (content_hash)
            WHERE g.split IS NOT NULL AND g.split IS DISTINCT FROM fixed ORDER BY rank""")

    def fresh(self) -> pa.Table:
        """The copy to keep of each text that is not stored, by rank."""
        return self._ask(f"""
            SELECT place, source, source_id, s.split FROM given LEFT JOIN ({_SPLITS}) s USING (content_hash)
            WHERE rank IN (SELECT min(rank) FROM given ANTI JOIN {_STORED} t USING (content_hash) GROUP BY content_hash)
            ORDER BY rank""")

    def ids_in_use(self) -> set[str]:
        """Those of stored and withdrawn texts."""
        sql = "SELECT text_id FROM texts UNION ALL SELECT key FROM withdrawn WHERE kind = 'text'"
        return set(self.db.arrow(sql)["text_id"].to_pylist())

    def add(self, fresh: pa.Table, text_ids: pa.Array, written_by: str, license: str | None) -> None:
        """Store the `fresh` texts under these ids, the other rows' ids as aliases, and the rows' splits."""
        db = self.db
        stored_ids = self._ask(f"SELECT text_id FROM {_STORED} SEMI JOIN given USING (content_hash)")
        supplied.record_rows(db, "texts", stored_ids)
        supplied.record_rows(db, "aliases", self.keys.select(["source", "source_id"]))
        chosen = fresh.select(["place", "split"]).append_column("text_id", text_ids)
        db.run_with(
            self.staged.in_order(["source", "source_id", "content_hash", "text", "metadata"], chosen),
            """INSERT INTO texts BY NAME
               SELECT * EXCLUDE (place), split IS NOT NULL AS frozen, ? AS written_by, ? AS license FROM given""",
            written_by,
            license,
        )
        aliases = self._ask(f"""
            SELECT g.source, source_id, text_id
            FROM (FROM given ANTI JOIN texts USING (source, source_id) WHERE source_id IS NOT NULL) g
            JOIN {_STORED} t USING (content_hash) GROUP BY ALL ORDER BY min(rank)""")
        db.insert("aliases", aliases, or_ignore=True)
        sql = """UPDATE texts SET split = g.split, frozen = true FROM given g
                 WHERE texts.content_hash = g.content_hash AND answer_to IS NULL AND NOT frozen"""
        db.run_with(self._ask(_SPLITS), sql)

    def repeated(self) -> list[str]:
        """For each text that came more than once, its first two places."""
        found = self._ask("""
            SELECT array_to_string(arg_min("where", rank, 2), ' = ') AS places FROM given
            WHERE content_hash IN (SELECT content_hash FROM given GROUP BY 1 HAVING count(*) > 1)
            GROUP BY content_hash ORDER BY content_hash""")
        return list(found["places"].to_pylist())

    def with_signs(self) -> pa.Table:
        """The stored texts of which a row has a `sign`, with their `source` and `license`."""
        return self._ask(f"""
            SELECT text_id, source, license, sign FROM {_STORED} JOIN (
                SELECT content_hash, arg_max(sign, place) AS sign FROM given WHERE sign IS NOT NULL GROUP BY 1
            ) USING (content_hash)""")

    def field_names(self) -> list[str]:
        sql = "SELECT DISTINCT unnest(map_keys(fields)) AS name FROM given ORDER BY 1"
        return list(self.db.arrow_with(self._fields(), sql)["name"].to_pylist())

    def add_field(self, protocol: Protocol, rater_id: str) -> int:
        """The protocol's question names the field. A text's value is from the first of its copies that has one."""
        name = protocol.questions[0].name
        sql = f"""SELECT place, text_id, text_id IN (SELECT item_id[6:] FROM items WHERE kind = 'text') AS is_item
                  FROM (
                      SELECT content_hash, arg_min(place, rank) AS place FROM given
                      WHERE map_contains(fields, ?) GROUP BY 1
                  ) JOIN {_STORED} USING (content_hash) ORDER BY place"""
        chosen = self.db.arrow_with(self._fields(), sql, name)
        sql = """SELECT 'text:' || text_id AS item_id, ? AS question, ? AS rater_id, '' AS occasion
                 FROM given WHERE is_item"""
        supplied.record_judgments(self.db, protocol.version, self.db.arrow_with(chosen, sql, name, rater_id))
        no_items = chosen["text_id"].filter(pc.invert(chosen["is_item"]))
        for start in range(0, len(no_items), _ITEMS_AT_ONCE):
            items.add_text_items(self.db, no_items[start : start + _ITEMS_AT_ONCE].to_pylist())
        batches = (
            zip(batch["text_id"].to_pylist(), pc.map_lookup(batch["fields"], name, "first").to_pylist(), strict=True)
            for batch in self.staged.stream(["fields"], chosen)
        )
        return judgments.add_streamed(self.db, protocol, rater_id, batches, judgments.IMPORTED)

    def _fields(self) -> pa.RecordBatchReader:
        return self.staged.stream(["fields"], self.keys.select(["place", "content_hash", "rank"]))
