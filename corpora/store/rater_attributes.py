"""What is known of raters, from `raters import` and from their answers to surveys. It is private."""

from collections.abc import Collection, Mapping

from empdata.corpora.store import supplied
from empdata.corpora.store.database import Db
from empdata.schemas.outcome import Row
from empdata.schemas.questions import TYPES
from empdata.schemas.survey import CONSENT


def imported(db: Db) -> dict[str, dict[str, str]]:
    """Each attribute's values by rater."""
    found: dict[str, dict[str, str]] = {}
    for row in db.rows("FROM rater_attributes ORDER BY attribute, rater_id"):
        found.setdefault(row["attribute"], {})[row["rater_id"]] = row["value"]
    return found


def replace(db: Db, attribute: str, rater_ids: Collection[str], values: Mapping[str, str]) -> None:
    """Those of these raters who are not in `values` have no value afterwards."""
    supplied.record_rows(db, "rater_attributes", [{"rater_id": key, "attribute": attribute} for key in values])
    sql = "DELETE FROM rater_attributes WHERE attribute = ? AND rater_id IN (SELECT rater_id FROM given)"
    db.run_with([{"rater_id": key} for key in rater_ids if key not in values], sql, attribute)
    rows = [{"rater_id": key, "attribute": attribute, "value": value} for key, value in values.items()]
    db.run_with(rows, "INSERT OR REPLACE INTO rater_attributes BY NAME FROM given")


def answered(db: Db) -> list[Row]:
    """The single answers on surveys' pages that show no text, oldest first. Imported ones have no time."""
    sql = """SELECT question, occasion, rater_id, value FROM latest_judgments
             WHERE item_id IN (SELECT item_id FROM items WHERE kind = 'survey') AND list_contains(?, type)
                 AND question != ? AND value IS NOT NULL AND excluded IS NULL
             ORDER BY rated_at NULLS FIRST, protocol, question, occasion, rater_id, value"""
    return db.rows(sql, [name for name, kind in TYPES.items() if kind.is_rated and not kind.is_multiple], CONSENT)
