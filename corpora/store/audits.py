"""The sample of a model's items that people rate, with every item's chance of being drawn."""

from collections.abc import Sequence

from empdata.corpora.store.database import Db
from empdata.schemas.records import Chance


def of_protocol(db: Db, protocol: str) -> dict[str, Chance]:
    sql = "SELECT item_id AS item, chance, drawn FROM audits WHERE protocol = ? ORDER BY item_id"
    return {row["item"]: row for row in db.records(Chance, sql, protocol)}


def replace(db: Db, protocol: str, rows: Sequence[Chance]) -> None:
    db.run("DELETE FROM audits WHERE protocol = ?", protocol)
    db.insert(
        "audits",
        [
            {"item_id": row["item"], "protocol": protocol, "chance": row["chance"], "drawn": row["drawn"]}
            for row in rows
        ],
    )


def drawn(db: Db, protocol: str) -> set[str]:
    return set(db.column("SELECT item_id FROM audits WHERE protocol = ? AND drawn", protocol))
