"""Erase a text or a rater from the store, and remember just enough to keep them out."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from empdata.corpora.store import imported_items
from empdata.corpora.store.bans import Bans
from empdata.corpora.store.database import AMONG, Db
from empdata.corpora.store.items import text_item_id
from empdata.schemas.hashing import digest
from empdata.schemas.outcome import Row
from empdata.schemas.questions import written_types

_OF_ITEM = (
    *("item_texts", "gold", "top_ups", "judgments", "assignments", "submissions", "labels", "llm_calls", "items"),
    *("imported_items", "item_fields", "item_attributes", "sets", "audits", "round_items", "comments", "decisions"),
)


@dataclass(frozen=True)
class Reach:
    """Everything that goes with some texts and raters."""

    texts: list[str]
    raters: list[str]
    items: list[str]
    # The texts' words, in every form that the store has.
    words: list[str]
    # Written answers, each with its text, since they may have been shown to raters as its summary.
    written: list[Row]
    accounts: list[Row]


def keys(db: Db, kind: str) -> dict[str, str]:
    return db.mapping("SELECT key, value FROM withdrawn WHERE kind = ?", kind)


def is_platform_id(account: str) -> bool:
    """A long id with digits is one person's wherever it turns up, also in an imported file."""
    return len(account) >= 12 and any(char.isdigit() for char in account)


def account_key(platform: str, account: str) -> str:
    return digest("" if is_platform_id(account) else platform, account.casefold())


def reach(db: Db, text_ids: Collection[str], rater_ids: Collection[str], item_ids: Sequence[str] = ()) -> Reach:
    """`item_ids` are of imported items and gold items."""
    raters = sorted(rater_ids)
    texts = db.column(
        f"SELECT text_id FROM texts WHERE text_id {AMONG} OR owner {AMONG} ORDER BY 1", [*text_ids], raters
    )
    # A vignette is made from a text, and an analogy from a vignette.
    for _ in range(2):
        texts = sorted({*texts, *db.column(f"SELECT text_id FROM drafts WHERE original {AMONG}", texts)})
    words = db.column(
        f"SELECT text FROM texts WHERE text_id {AMONG} UNION SELECT text FROM revisions WHERE text_id {AMONG}",
        texts,
        texts,
    )
    sql = f"SELECT item_id FROM item_texts WHERE text_id {AMONG} UNION SELECT item_id FROM items WHERE owner {AMONG}"
    items = db.column(sql, texts, raters)
    items += map(text_item_id, texts)
    items += [*item_ids, *db.column("SELECT item_id FROM sets WHERE list_has_any(members, ?::VARCHAR[])", [*item_ids])]
    items += db.column(f"SELECT answer_to FROM texts WHERE owner IS NOT NULL AND text_id {AMONG}", texts)
    sql = f"""SELECT DISTINCT value, text_id FROM judgments JOIN questions USING (version, question)
              LEFT JOIN item_texts USING (item_id)
              WHERE list_contains(?, type) AND value IS NOT NULL AND (item_id {AMONG} OR rater_id {AMONG})"""
    written = db.rows(sql, written_types(), items, raters)
    accounts = db.rows(f"FROM rater_accounts WHERE rater_id {AMONG}", raters)
    return Reach(texts, raters, sorted(set(items)), words, written, accounts)


def list_gold_copies(db: Db, bans: Bans) -> list[str]:
    """Return the ids of the gold items that show content in `bans`, except for the study's own items."""
    sql = """SELECT item_id, texts, (SELECT body ->> '$.item.fields[*].name' FROM protocols p
                                     WHERE p.protocol = g.protocol LIMIT 1) AS field_names
             FROM gold g JOIN items USING (item_id) WHERE kind = 'gold'"""
    rows = db.rows(sql)
    return [row["item_id"] for row in rows if bans.covers_texts(json.loads(row["texts"]), row["field_names"] or ())]


def list_remarks(db: Db, found: Reach) -> list[str]:
    """Return the comments and the reasons for decisions that are erased with `found`."""
    sql = f"""SELECT comment FROM comments WHERE item_id {AMONG} OR rater_id {AMONG}
              UNION SELECT reason FROM decisions WHERE item_id {AMONG}"""
    return db.column(sql, found.items, found.raters, found.items)


def select_shared_answers(db: Db, found: Reach, answers: Collection[str]) -> set[str]:
    """Return those of `answers` that also occur in an answer or a comment that stays."""
    sql = f"""SELECT DISTINCT value FROM (
                  SELECT value, item_id, rater_id FROM judgments
                  UNION ALL SELECT comment, item_id, rater_id FROM comments
              ) WHERE value {AMONG} AND NOT (item_id {AMONG} OR rater_id {AMONG})"""
    return set(db.column(sql, list(answers), found.items, found.raters))


def list_release_directories(db: Db) -> list[str]:
    return db.column("SELECT DISTINCT parameters ->> 'folder' FROM runs WHERE command = 'export'")


def released_item(item_id: str) -> str:
    """How the table of releases lists an imported item among its texts."""
    return f"item:{item_id}"


def holders(db: Db, found: Reach, versions: Sequence[str]) -> Row:
    """Where it has gone from here. `versions` are the protocols that show it in an example."""
    sql = """
        SELECT content_hash, version,
                list(DISTINCT parameters ->> 'folder' ORDER BY parameters ->> 'folder') AS folders,
                list_sort(list_distinct(list(parameters ->> 'pushed'))) AS pushed
         FROM releases JOIN runs ON command = 'export' AND (parameters ->> 'content_hash') = content_hash
         WHERE list_has_any(texts, ?::VARCHAR[]) OR list_has_any(raters, ?::VARCHAR[]) GROUP BY ALL ORDER BY 2, 1"""
    releases = db.rows(sql, [*found.texts, *map(released_item, found.items)], found.raters)
    sql = f"""SELECT target, address, project FROM remotes WHERE target != 'web' AND remote_id IN (
                  SELECT remote_id FROM assignments WHERE item_id {AMONG}
                  UNION SELECT remote_id FROM submissions WHERE rater_id {AMONG}
                  UNION SELECT remote_id FROM remotes WHERE version {AMONG}) ORDER BY remote_id"""
    remotes = db.rows(sql, found.items, found.raters, list(versions))
    models = db.column(f"SELECT DISTINCT model FROM llm_calls WHERE item_id {AMONG} ORDER BY 1", found.items)
    return {"releases": releases, "remotes": remotes, "models": models}


def erase(db: Db, found: Reach, bans: Bans, hashes: Collection[str], unshown: Collection[str], held: Row) -> int:
    """`hashes` name its cached vectors and scores; `unshown` are summaries to take out of what raters were shown."""
    before = db.value("SELECT count(*) FROM judgments")
    _remember(db, found, bans, json.dumps(held))
    # A label that rests on a withdrawn rating is made anew by `aggregate`.
    rated = f"SELECT item_id FROM judgments WHERE rater_id {AMONG}"
    db.run(f"DELETE FROM labels WHERE imported_from IS NULL AND item_id IN ({rated})", found.raters)
    db.run(f"UPDATE drafts SET target = NULL WHERE target {AMONG}", found.raters)
    for tables, column, values in (
        (_OF_ITEM, "item_id", found.items),
        (("revisions", "aliases", "drafts", "texts"), "text_id", found.texts),
        (("judgments", "submissions", "rater_accounts", "rater_attributes", "raters"), "rater_id", found.raters),
        (("comments",), "rater_id", found.raters),
        (("embeddings", "scores"), "content_hash", list(hashes)),
    ):
        for table in tables:
            db.run(f"DELETE FROM {table} WHERE {column} {AMONG}", values)
    sql = """UPDATE assignments SET shown = json_merge_patch(shown, '{"summaries": []}')
             WHERE list_has_any(shown ->> '$.summaries[*]', ?::VARCHAR[])"""
    db.run(sql, list(unshown))
    return int(before - db.value("SELECT count(*) FROM judgments"))


def _remember(db: Db, found: Reach, bans: Bans, held: str) -> None:
    own = db.rows(f"SELECT source, source_id, content_hash FROM texts WHERE text_id {AMONG}", found.texts)
    named = own + db.rows(f"SELECT source, source_id FROM aliases WHERE text_id {AMONG}", found.texts)
    erased = set(found.items)
    imported = {key: item for key, item in imported_items.every(db).items() if key in erased}
    rows = [
        *(("text", key, held) for key in found.texts),
        *(("rater", key, held) for key in found.raters),
        *(("item", key, held if key in imported else "") for key in found.items),
        *(("content", imported_items.content_key(item["originals"]), "") for item in imported.values()),
        *(("content", row["content_hash"], "") for row in own),
        *(("content", key, "") for key in bans.hashes),
        *(("origin", f"{row['source']}:{row['source_id']}", "") for row in named if row["source_id"]),
        *(("account", account_key(row["platform"], row["account"]), row["rater_id"]) for row in found.accounts),
    ]
    db.insert("withdrawn", [dict(zip(("kind", "key", "value"), row, strict=True)) for row in rows], or_ignore=True)
