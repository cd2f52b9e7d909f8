"""What the store knows about itself: settings in force, runs, releases and counts."""

import json
from collections.abc import Iterable, Sequence
from importlib.metadata import version
from typing import Any

import duckdb
import pyarrow as pa

from empdata.corpora.store.database import Db
from empdata.corpora.store.recording import now as now
from empdata.schemas.errors import InputError
from empdata.schemas.outcome import Row
from empdata.schemas.questions import written_types
from empdata.schemas.records import Json


def recall(db: Db, key: str) -> Any:
    found = db.value("SELECT value FROM meta WHERE key = ?", key)
    return None if found is None else json.loads(found)


def remember(db: Db, key: str, value: object) -> None:
    db.run("INSERT OR REPLACE INTO meta VALUES (?, ?)", key, json.dumps(value))


def add_run(db: Db, command: str, **parameters: object) -> None:
    versions = json.dumps({"empdata": version("empdata"), "duckdb": duckdb.__version__})
    db.run("INSERT INTO runs VALUES (?, ?, ?, ?)", command, json.dumps(parameters, default=str), versions, now())


def released_as(db: Db, release_version: str, private: bool) -> str | None:
    """The content hash that was released under this version. Its private twin has another."""
    sql = "SELECT content_hash FROM releases WHERE version = ? AND private = ?"
    found: str | None = db.value(sql, release_version, private)
    return found


def add_release(db: Db, manifest: Json, text_ids: Iterable[str], rater_ids: Iterable[str]) -> None:
    key = manifest["content_hash"], manifest["version"], manifest["private"]
    db.run("DELETE FROM releases WHERE content_hash = ? AND version IS NOT DISTINCT FROM ? AND private = ?", *key)
    held = {"manifest": json.dumps(manifest), "texts": sorted(text_ids), "raters": sorted(rater_ids)}
    db.insert("releases", [dict(zip(("content_hash", "version", "private"), key, strict=True)) | held])


def excluded_raters(db: Db) -> set[str]:
    return set(db.column("SELECT rater_id FROM raters WHERE excluded IS NOT NULL"))


def platforms(db: Db, protocols: Sequence[str]) -> dict[str, int]:
    """How many people's ratings count, by where they came from."""
    sql = """SELECT CASE WHEN platform IS NULL OR platform ^@ 'imported' THEN 'imported' ELSE platform END,
                    count(DISTINCT rater_id)
             FROM current_judgments LEFT JOIN rater_accounts USING (rater_id)
             WHERE list_contains(?, protocol) AND kind = 'human' GROUP BY 1 ORDER BY 1"""
    return db.mapping(sql, protocols)


def counts(db: Db) -> Row:
    sql = """SELECT (SELECT count(*) FROM texts) AS texts,
                    (SELECT count(*) FROM items) AS items,
                    (SELECT count(*) FROM judgments) AS judgments,
                    (SELECT count(*) FROM raters) AS raters,
                    (SELECT count(*) FROM labels) AS labels,
                    (SELECT count(*) FROM items WHERE kind = 'pair') AS pairs,
                    (SELECT count(*) FROM current_judgments WHERE NOT list_contains(?, type)) AS ratings"""
    return db.rows(sql, written_types())[0]


def funnel(db: Db) -> list[Row]:
    """Each rule that ran, in order, with how many texts it dropped and how many were then left."""
    dropped = db.mapping("SELECT rule, count(*) FROM texts WHERE rule IS NOT NULL GROUP BY 1")
    left, rows = db.value("SELECT count(verdict) FROM texts"), []
    for rule, limit in (recall(db, "filter") or {}).items():
        left -= dropped.get(rule, 0)
        rows.append(
            {"rule": rule, "limit": None if limit is True else limit, "dropped": dropped.get(rule, 0), "left": left}
        )
    return rows


def query(db: Db, sql: str) -> pa.Table:
    """A user's own query, on a read-only connection that can't reach other files."""
    try:
        statements = db.connection.extract_statements(sql)
        if len(statements) != 1 or statements[0].type.name not in ("SELECT", "EXPLAIN"):
            raise InputError("Give one SELECT statement: `sql` only reads. SHOW TABLES lists the tables.")
        db.run("SET enable_external_access = false")
        return db.arrow(sql)
    except duckdb.Error as error:
        raise InputError(f"The query failed: {error}") from error
