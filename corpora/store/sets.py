"""Items that are shown side by side."""

from collections.abc import Sequence

from empdata.corpora.store import imported_items
from empdata.corpora.store.database import Db
from empdata.schemas.hashing import digest
from empdata.schemas.outcome import Row

TOP_UP = "top-up"


def set_id(members: Sequence[str]) -> str:
    return f"set-{digest(sorted(members))[:16]}"


def add(db: Db, protocol: str, sets: Sequence[Sequence[str]], origin: str) -> int:
    """Counts the new ones. A set's order is a fixed shuffle, so that no system always comes first."""
    ordered = {set_id(one): sorted(one, key=lambda name: digest(sorted(one), name, "place")) for one in sets}
    rows = [{"item_id": key, "protocol": protocol, "members": one, "origin": origin} for key, one in ordered.items()]
    db.insert("items", [{"item_id": key, "kind": "set", "origin": "sampled"} for key in ordered], or_ignore=True)
    added = db.insert("sets", rows, or_ignore=True)
    imported_items.pass_splits_to_sets(db)
    imported_items.freeze(db, {name for one in sets for name in one})
    return added


def of_protocol(db: Db, protocol: str, size: int) -> list[Row]:
    """Each with `item_id`, `members`, `origin` and `split`."""
    sql = """SELECT item_id, members, s.origin, split FROM sets s JOIN items USING (item_id)
             WHERE protocol = ? AND len(members) = ? ORDER BY item_id"""
    return db.rows(sql, protocol, size)


def members(db: Db) -> dict[str, list[str]]:
    return db.mapping("SELECT DISTINCT item_id, members FROM sets")


def remove_unsent(db: Db, protocol: str, origin: str) -> int:
    unused = "item_id NOT IN (SELECT item_id FROM assignments UNION SELECT item_id FROM judgments)"
    removed: int = db.value(f"DELETE FROM sets WHERE protocol = ? AND origin = ? AND {unused}", protocol, origin)
    db.run("DELETE FROM items WHERE kind = 'set' AND item_id NOT IN (SELECT item_id FROM sets)")
    return removed
