"""Items with named fields, and their attributes."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import cast

from empdata.corpora.store.database import Db
from empdata.schemas.attributes import find_name_aliases, normalize_name
from empdata.schemas.errors import InputError, listing, quoted, suggestion
from empdata.schemas.hashing import content_hash, digest
from empdata.schemas.outcome import Row
from empdata.schemas.protocol import Protocol
from empdata.schemas.records import Item
from empdata.schemas.revised_text import RevisedText

KIND = "fields"


def every(db: Db) -> dict[str, Item]:
    sql = "SELECT m.*, split FROM imported_items m JOIN items USING (item_id) ORDER BY item_id"
    found = {
        row["item_id"]: cast(Item, row | {"fields": {}, "originals": {}, "revision": 0, "attributes": {}})
        for row in db.rows(sql)
    }
    for row in db.rows("SELECT * EXCLUDE (raw_text) FROM item_fields ORDER BY place"):
        item = found[row["item_id"]]
        item["fields"][row["field"]], item["originals"][row["field"]] = _get_shown_text(row), row["text"]
        item["revision"] += row["revision"]
    for row in db.rows("FROM item_attributes ORDER BY attribute"):
        found[row["item_id"]]["attributes"][row["attribute"]] = row["value"]
    if aliases := find_name_aliases([item["attributes"] for item in found.values()]):
        for item in found.values():
            item["attributes"] = {aliases.get(name, name): value for name, value in item["attributes"].items()}
    return found


def list_attribute_names(db: Db) -> list[str]:
    """Return the names as they are stored. `every` merges the spellings of one name."""
    return db.column("SELECT DISTINCT attribute FROM item_attributes ORDER BY attribute")


def load_raw_texts(db: Db, field: str) -> dict[str, str]:
    """Return `field` as it was imported, for the items whose stored text differs from that."""
    return db.mapping("SELECT item_id, raw_text FROM item_fields WHERE field = ? AND raw_text IS NOT NULL", field)


def _get_shown_text(row: Row) -> str:
    if not row["masked"] and not row["earlier_forms"]:
        return str(row["text"])
    return RevisedText(row["masked"] or row["text"], [*json.loads(row["earlier_forms"] or "[]"), row["text"]])


def list_fields(db: Db) -> list[Row]:
    """Return every field's `item_id`, `field`, original `text` and `masked` form."""
    return db.rows("SELECT item_id, field, text, masked FROM item_fields")


def count(db: Db) -> int:
    return int(db.value("SELECT count(*) FROM imported_items"))


def serving(db: Db, protocol: Protocol) -> dict[str, Item]:
    """Those that have all of the protocol's fields."""
    wanted = set(protocol.fields)
    return {key: item for key, item in every(db).items() if wanted <= item["fields"].keys()} if wanted else {}


def states(db: Db, protocol: Protocol) -> dict[str, Row]:
    """The `split`, `reason` and `revision` of those that `serving` gives, without the cost of their words."""
    sql = """SELECT item_id, split, reason, sum(revision) AS revision
             FROM imported_items JOIN items USING (item_id) JOIN item_fields USING (item_id)
             GROUP BY item_id, split, reason HAVING count(*) FILTER (list_contains($1, field)) = len($1)
             ORDER BY item_id"""
    return {row["item_id"]: row for row in db.rows(sql, list(protocol.fields))}


def content_key(fields: Mapping[str, str]) -> str:
    return digest({name: content_hash(text) for name, text in fields.items()})


def group_of(items: Collection[Item], name: str, flag: str) -> dict[str, str]:
    """Each item's value of an attribute or a field, where it has one. The name may be in any letter case."""
    values = {one["item_id"]: {"source": one["source"]} | one["attributes"] | one["originals"] for one in items}
    known = sorted({key for own in values.values() for key in own})
    found = name if name in known else next((key for key in known if normalize_name(key) == normalize_name(name)), None)
    if found is None:
        raise InputError(
            f"{flag}: the items have no {quoted(name)}.{suggestion(name, known)} They have {listing(known, 20)}."
        )
    return {key: own[found] for key, own in values.items() if found in own}


def shared_context(protocol: Protocol, served: Collection[Item]) -> str | None:
    """The first field, if several items share each of its values, as replies share a post."""
    if len(protocol.fields) < 2:
        return None
    context = protocol.fields[0]
    return context if 1 < len({item["fields"][context] for item in served}) <= len(served) / 2 else None


def add(db: Db, items: Sequence[Row]) -> None:
    """An item whose ratings came first, without its texts, keeps them."""
    rows = [{"item_id": one["item_id"], "kind": KIND, "origin": "imported", "split": one["split"]} for one in items]
    db.run_with(rows, "INSERT OR REPLACE INTO items BY NAME FROM given")
    keys = ("item_id", "source", "license", "written_by")
    db.insert("imported_items", [{key: one[key] for key in keys} | {"frozen": bool(one["split"])} for one in items])


def add_fields(db: Db, rows: Sequence[Row]) -> None:
    """What becomes a field is an attribute no more."""
    db.insert("item_fields", rows)
    db.run_with(rows, "DELETE FROM item_attributes a USING given g WHERE (a.item_id, attribute) = (g.item_id, field)")


def add_attributes(db: Db, rows: Sequence[Row]) -> None:
    db.insert("item_attributes", rows)


def set_masked(db: Db, rows: Sequence[Row]) -> None:
    sql = """UPDATE item_fields f SET masked = nullif(g.masked, text), revision = revision + 1,
                 earlier_forms = to_json([coalesce(f.masked, text)] || coalesce(earlier_forms, '[]')::JSON::VARCHAR[])
             FROM given g
             WHERE (f.item_id, f.field) = (g.item_id, g.field) AND g.masked != coalesce(f.masked, text)"""
    db.run_with(rows, sql)


def set_origins(db: Db, rows: Sequence[Row]) -> None:
    """Set each item's `source`, `license` and `written_by`."""
    sql = """UPDATE imported_items m SET source = g.source, license = g.license, written_by = g.written_by
             FROM given g WHERE m.item_id = g.item_id"""
    db.run_with([{key: row[key] for key in ("item_id", "source", "license", "written_by")} for row in rows], sql)


def set_linked_sources(db: Db, source_by_item: Mapping[str, str]) -> None:
    """Record the withheld source that each item's row shows."""
    rows = [{"item_id": key, "source": source} for key, source in source_by_item.items()]
    db.run_with(rows, "UPDATE imported_items m SET linked_source = g.source FROM given g WHERE m.item_id = g.item_id")


def set_reasons(db: Db, reasons: Mapping[str, str]) -> None:
    db.run("UPDATE imported_items SET reason = NULL")
    rows = [{"item_id": key, "reason": reason} for key, reason in reasons.items()]
    db.run_with(rows, "UPDATE imported_items m SET reason = g.reason FROM given g WHERE m.item_id = g.item_id")


def set_splits(db: Db, splits: Mapping[str, str]) -> None:
    rows = [{"item_id": key, "split": split} for key, split in splits.items()]
    db.run_with(rows, "UPDATE items i SET split = g.split FROM given g WHERE i.item_id = g.item_id")
    pass_splits_to_sets(db)


def pass_splits_to_sets(db: Db) -> None:
    db.run("""UPDATE items i SET split = first.split FROM sets s JOIN items first ON first.item_id = s.members[1]
              WHERE i.item_id = s.item_id""")


def freeze(db: Db, item_ids: Iterable[str]) -> None:
    sql = """UPDATE imported_items SET frozen = true
             WHERE item_id IN (SELECT item_id FROM given JOIN items USING (item_id) WHERE split IS NOT NULL)"""
    db.run_with([{"item_id": key} for key in item_ids], sql)
