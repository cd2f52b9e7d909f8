"""Queries on how surveys changed while they collected answers."""

from empdata.corpora.store.database import Db
from empdata.schemas.outcome import Row
from empdata.schemas.survey import CONDITION


def list_definitions(db: Db, survey_name: str) -> list[Row]:
    """The survey's JSON `body` at each push and import, with its Unix `timestamp`, oldest first."""
    sql = """SELECT parameters ->> if(command = 'push', 'survey', 'definition') AS body, epoch(ran_at) AS timestamp
             FROM runs WHERE command IN ('push', 'survey import') AND (body ->> 'name') = ? ORDER BY ran_at"""
    return db.rows(sql, survey_name)


def list_questions_with_changed_options(db: Db) -> list[str]:
    """Those whose answers, on pages that show no text, were given with more than one set of options."""
    sql = """SELECT question FROM latest_judgments WHERE item_id IN (SELECT item_id FROM items WHERE kind = 'survey')
                 AND question != ? GROUP BY protocol, question HAVING count(DISTINCT signature) > 1"""
    return db.column(sql, CONDITION)
