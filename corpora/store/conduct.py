"""How a study was run, in the counts that its card gives."""

from collections.abc import Collection, Sequence

from empdata.corpora.store.database import Db
from empdata.schemas.outcome import Row


def exclusions(db: Db, rater_ids: Collection[str]) -> dict[str, int]:
    """How many of these raters were excluded for each reason, the most frequent first."""
    sql = """SELECT excluded, count(*) FROM raters WHERE excluded IS NOT NULL AND list_contains(?::VARCHAR[], rater_id)
             GROUP BY 1 ORDER BY 2 DESC, 1"""
    return db.mapping(sql, sorted(rater_ids))


def practice(db: Db, protocols: Sequence[str]) -> Row | None:
    """How many practice `items` were answered, and by how many `raters`."""
    sql = """SELECT count(DISTINCT item_id) AS items, count(DISTINCT rater_id) AS raters
             FROM submissions JOIN remotes USING (remote_id) JOIN protocols USING (version)
             WHERE state = 'practice' AND list_contains(?::VARCHAR[], protocol)"""
    (row,) = db.rows(sql, list(protocols))
    return row if row["items"] else None
