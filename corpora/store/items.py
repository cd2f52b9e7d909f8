"""Items, the texts in them, and how the pairs were sampled."""

import json
from collections.abc import Iterable, Sequence

import pyarrow as pa

from empdata.corpora.store import texts
from empdata.corpora.store.database import Db
from empdata.schemas.hashing import digest
from empdata.schemas.outcome import Row
from empdata.schemas.records import Pair

_PAIRS = f"""SELECT item_id, max(text_id) FILTER (role = 'a') AS a, max(text_id) FILTER (role = 'b') AS b,
                    i.split, bin, similarity, origin, bool_and({texts.KEPT}) AS kept,
                    item_id IN (SELECT item_id FROM gold) AS gold
             FROM items i JOIN item_texts USING (item_id) JOIN texts USING (text_id)
             WHERE kind = 'pair' GROUP BY item_id, i.split, bin, similarity, origin ORDER BY item_id"""


def pair_id(a: str, b: str) -> str:
    """The same for a pair and its mirror image, and silent about the pair's split and similarity."""
    return f"pair-{digest(sorted([a, b]))[:16]}"


def text_item_id(text_id: str) -> str:
    return f"text:{text_id}"


def add_text_items(db: Db, text_ids: Iterable[str]) -> None:
    ids = {text_item_id(text_id): text_id for text_id in text_ids}
    db.insert("items", [{"item_id": item, "kind": "text", "origin": "corpus"} for item in ids], or_ignore=True)
    db.insert("item_texts", [{"item_id": item, "role": "a", "text_id": ids[item]} for item in ids], or_ignore=True)


def add_pairs(db: Db, pairs: Sequence[Row], origin: str, sampling: int | None = None) -> None:
    """Each pair has `a`, `b` and `split`, and perhaps `bin` and `similarity`. Its texts' splits freeze."""
    items, members = [], []
    for pair in pairs:
        item_id = pair_id(pair["a"], pair["b"])
        placed = {key: pair.get(key) for key in ("split", "bin", "similarity")}
        items.append({"item_id": item_id, "kind": "pair", "origin": origin, "sampling": sampling, **placed})
        members += [{"item_id": item_id, "role": role, "text_id": pair[role]} for role in "ab"]
    db.insert("items", items, or_ignore=True)
    db.insert("item_texts", members, or_ignore=True)
    texts.freeze(db, {member["text_id"] for member in members})


def pairs(db: Db) -> list[Pair]:
    return db.records(Pair, _PAIRS)


def pairs_table(db: Db) -> pa.Table:
    return db.arrow(_PAIRS)


def add_sampling(db: Db, settings: Row, bins: Sequence[Row]) -> int:
    sampling: int = db.value("SELECT count(*) + 1 FROM samplings")
    db.run("INSERT INTO samplings VALUES (?, ?)", sampling, json.dumps(settings))
    db.insert("bins", [{"sampling": sampling, **row} for row in bins])
    return sampling


def samplings(db: Db) -> list[Row]:
    return [json.loads(settings) for settings in db.column("SELECT settings FROM samplings ORDER BY sampling")]


def ids(db: Db) -> set[str]:
    return set(db.column("SELECT item_id FROM items"))


def kinds(db: Db) -> dict[str, str]:
    return db.mapping("SELECT item_id, kind FROM items")


def outside(db: Db) -> set[str]:
    """Those that came with imported ratings, and are no text or pair of the study."""
    return set(db.column("SELECT item_id FROM items WHERE kind = 'outside'"))


def top_ups(db: Db, protocol: str) -> dict[str, Row]:
    return {row["item_id"]: row for row in db.rows("FROM top_ups WHERE protocol = ?", protocol)}


def replace_top_ups(db: Db, protocol: str, rows: Sequence[Row]) -> None:
    db.run("DELETE FROM top_ups WHERE protocol = ?", protocol)
    db.insert("top_ups", [{"protocol": protocol} | row for row in rows])


def add_outside(db: Db, splits: dict[str, str | None]) -> None:
    rows = [
        {"item_id": item, "kind": "outside", "origin": "imported", "split": split} for item, split in splits.items()
    ]
    db.insert("items", rows, or_ignore=True)


def text_ids(db: Db) -> dict[str, list[str]]:
    return db.mapping("SELECT item_id, list(text_id ORDER BY role) FROM item_texts GROUP BY item_id")


def add_survey(db: Db, item_id: str) -> None:
    db.insert("items", [{"item_id": item_id, "kind": "survey", "origin": "corpus"}], or_ignore=True)


def add_cases(db: Db, cases: Sequence[Row]) -> None:
    """A model's tasks about a participant: `item_id`, `owner` and `text_id`. `withdraw` finds them by either."""
    rows = [{"item_id": one["item_id"], "kind": "case", "origin": "corpus", "owner": one["owner"]} for one in cases]
    db.insert("items", rows, or_ignore=True)
    members = [{"item_id": one["item_id"], "role": "a", "text_id": one["text_id"]} for one in cases if one["text_id"]]
    db.insert("item_texts", members, or_ignore=True)
