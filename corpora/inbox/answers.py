"""Answers on their way from the inbox to the store."""

from collections.abc import Sequence

from empdata.corpora.inbox.database import InboxConnection
from empdata.schemas.outcome import Row


def to_pull(box: InboxConnection, *, pulled_too: bool) -> list[Row]:
    sql = """SELECT handout, edit, item_id, platform, account, version, a.state, a.answers, seconds, sent_at, places,
                    given_in
             FROM answers a JOIN handouts USING (handout) JOIN tasks USING (task_id) JOIN raters USING (rater)
             WHERE ? OR NOT pulled ORDER BY edit, version, given_in"""
    return box.rows(sql, pulled_too)


def acknowledge(box: InboxConnection, answers: Sequence[Row]) -> None:
    box.run_each("UPDATE answers SET pulled = 1 WHERE handout = :handout AND edit = :edit", answers)


def ratings_not_pulled(box: InboxConnection, shape: str, study_round: str, *, afresh: bool) -> dict[str, int]:
    """For each item, the ratings that fill its quota in this round and that the store does not have yet."""
    sql = """SELECT item_id, count(*) AS ratings
             FROM answers a JOIN handouts h USING (handout) JOIN tasks USING (task_id) JOIN raters USING (rater)
             WHERE shape = ? AND edit = 0 AND NOT pulled AND h.state = 'answered' AND stopped IS NULL
                 AND (study_round = ? OR (counts AND NOT ?))
             GROUP BY item_id"""
    return {row["item_id"]: row["ratings"] for row in box.rows(sql, shape, study_round, afresh)}


def count(box: InboxConnection, *, pulled: bool) -> int:
    return int(box.value("SELECT count(*) FROM answers WHERE pulled = ?", pulled))
