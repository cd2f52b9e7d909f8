"""Items with known answers."""

import json
from collections.abc import Sequence
from typing import cast

from empdata.corpora.store import supplied
from empdata.corpora.store.database import Db
from empdata.schemas.records import GoldItem

_AS_JSON = ("texts", "summaries", "answers")


def replace(db: Db, protocol: str, rows: Sequence[GoldItem]) -> None:
    """Earlier ones are retired and not forgotten, so that answers to them still stay out of agreement."""
    retired_ids = db.column("SELECT item_id FROM gold WHERE protocol = ? AND retired", protocol)
    item_ids = {*retired_ids, *(row["item_id"] for row in rows)}
    supplied.record_rows(db, "gold", [{"item_id": item_id, "protocol": protocol} for item_id in item_ids])
    db.run("UPDATE gold SET retired = true WHERE protocol = ?", protocol)
    add(db, protocol, rows)


def add(db: Db, protocol: str, rows: Sequence[GoldItem]) -> None:
    """Beside those that are there. An item that is gold already gets these answers."""
    db.insert("items", [{"item_id": row["item_id"], "kind": "gold", "origin": "gold"} for row in rows], or_ignore=True)
    encoded = [
        {**row, "protocol": protocol, "retired": False, "reason": row.get("reason"), "options": row.get("options")}
        | {key: json.dumps(row.get(key), ensure_ascii=False) for key in _AS_JSON}
        for row in rows
    ]
    columns = "item_id, protocol, round, texts, summaries, answers, retired, reason, options"
    db.run_with(encoded, f"INSERT OR REPLACE INTO gold BY NAME SELECT {columns} FROM given")


def retire(db: Db, protocol: str, item_ids: Sequence[str]) -> None:
    db.run(
        "UPDATE gold SET retired = true WHERE protocol = ? AND list_contains(?::VARCHAR[], item_id)",
        protocol,
        list(item_ids),
    )


def every(db: Db, protocol: str) -> dict[str, GoldItem]:
    rows = db.rows("FROM gold WHERE protocol = ? ORDER BY item_id", protocol)
    return {row["item_id"]: cast(GoldItem, row | {key: json.loads(row[key]) for key in _AS_JSON}) for row in rows}
