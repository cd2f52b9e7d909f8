"""The masked forms of texts and fields, and the stored span offsets that refer to them."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import cast

from empdata.corpora.store import judgments, model_raters
from empdata.corpora.store.database import AMONG, Db
from empdata.corpora.store.shown import texts_of
from empdata.corpora.store.texts import KEPT
from empdata.schemas import spans
from empdata.schemas.hashing import content_hash
from empdata.schemas.records import Text

NAMES_SCORER = "names:"
# Curators also see the borderline texts that a rule dropped.
_VISIBLE = f"(({KEPT}) OR borderline IS NOT NULL)"
_TEXT_COLUMNS = (
    *(("texts", "text"), ("item_fields", "text"), ("gold", "texts")),
    ("(FROM judgments JOIN questions USING (version, question) WHERE feature OR type = 'imported')", "value"),
)
_METADATA_COLUMNS = (
    *(("texts", "text_id"), ("texts", "source"), ("imported_items", "item_id"), ("imported_items", "source")),
    *(("item_attributes", "value"), ("rounds", "name")),
)


def list_accounts(db: Db) -> list[str]:
    """Return the raters' account names. A model's name is no personal detail, and may name a system under study."""
    return sorted({*model_raters.list_private_accounts(db), *list_retained_names(db)})


def list_retained_names(db: Db) -> list[str]:
    """Return the account names of withdrawn raters that are still masked. They are linked to no pseudonym."""
    return db.column("SELECT key FROM withdrawn WHERE kind = 'mention'")


def set_retained_names(db: Db, names: Sequence[str]) -> None:
    db.run(f"DELETE FROM withdrawn WHERE kind = 'mention' AND NOT key {AMONG}", list(names))
    db.insert("withdrawn", [{"kind": "mention", "key": name, "value": ""} for name in names], or_ignore=True)


def search_released_values(db: Db, pattern: str, *, is_metadata: bool) -> list[str]:
    """Return the ids, sources and attributes, or else the texts and fields, that match the regular expression."""
    columns = _METADATA_COLUMNS if is_metadata else _TEXT_COLUMNS
    queries = (f"SELECT {column} FROM {table} WHERE regexp_matches({column}, $1)" for table, column in columns)
    return db.column(" UNION ".join(queries), pattern)


def list_originals(db: Db) -> list[Text]:
    """Return each distinct text and field that others may see, unmasked, with its content hash as its `text_id`."""
    originals = db.column(f"SELECT text FROM texts WHERE {_VISIBLE} UNION SELECT text FROM item_fields")
    by_hash = {content_hash(original): original for original in originals}
    return [cast(Text, {"text_id": key, "content_hash": key, "original": text}) for key, text in by_hash.items()]


def get_masked_names(db: Db) -> dict[str, list[str]]:
    """Return the names that are masked in the stored texts and fields, by the content hash of the original."""
    names = db.mapping("SELECT content_hash, names FROM latest_revisions JOIN texts USING (text_id) WHERE len(names)")
    hashes = [content_hash(text) for text in db.column("SELECT text FROM item_fields WHERE contains(masked, '[NAME]')")]
    sql = "SELECT content_hash, value FROM scores WHERE starts_with(scorer, ?) AND content_hash IN (SELECT unnest(?))"
    cached = db.mapping(sql, NAMES_SCORER, hashes) if hashes else {}
    return {key: json.loads(value) for key, value in cached.items()} | names


@contextmanager
def move_stored_spans(db: Db) -> Iterator[None]:
    """Keep the stored spans on their words, while the block changes how texts are masked."""
    rows = db.rows("""SELECT j.rowid AS row_id, item_id, version, question, value
                      FROM judgments j JOIN questions USING (version, question)
                      WHERE type = 'span' AND value IS NOT NULL""")
    protocols = {version: judgments.stored_protocol(db, version) for version in {row["version"] for row in rows}}
    old_texts = {version: texts_of(db, protocol) for version, protocol in protocols.items()}
    yield
    new_texts = {version: texts_of(db, protocol) for version, protocol in protocols.items()}
    updates = []
    for row in rows:
        version, item_id = row["version"], row["item_id"]
        if (old := old_texts[version].get(item_id)) and old != (new := new_texts[version][item_id]):
            index = next(asked.at for asked in protocols[version].marking if asked.name == row["question"])
            moved = spans.move_spans(spans.placed(json.loads(row["value"]), old[index]), old[index], new[index])
            updates.append({"row_id": row["row_id"], "moved": json.dumps(moved, ensure_ascii=False)})
    db.run_with(updates, "UPDATE judgments SET value = g.moved FROM given g WHERE judgments.rowid = g.row_id")
