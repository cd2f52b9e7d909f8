"""Surveys in the inbox. Each page about an item is a task with no quota, which the raters' pool never gives out."""

import json
from collections.abc import Collection, Sequence

from empdata.corpora.inbox.database import InboxConnection
from empdata.corpora.inbox.pool import account_of
from empdata.schemas.outcome import Row
from empdata.schemas.records import Participant

_SHOWS = "EXISTS (SELECT 1 FROM json_each(text_ids) WHERE value IN (SELECT value FROM json_each(?)))"


def put(box: InboxConnection, tasks: Sequence[Row]) -> None:
    """Each has `item_id`, `shape`, `unit`, `owner`, `text_ids` and `texts`."""
    box.run_each(
        """INSERT INTO tasks
               (item_id, shape, unit, owner, text_ids, texts, round, summaries, quota, elsewhere, early, open)
           VALUES (:item_id, :shape, :unit, :owner, :text_ids, :texts, 'survey', '[]', 0, '[]', 0, 1)
           ON CONFLICT DO UPDATE SET open = 1, unit = :unit, text_ids = :text_ids, texts = :texts""",
        (task | {key: json.dumps(task[key]) for key in ("text_ids", "texts")} for task in tasks),
    )


def set_open(box: InboxConnection, shape: str, is_open: bool) -> None:
    box.run("UPDATE tasks SET open = ? WHERE shape = ?", is_open, shape)


def reshape(box: InboxConnection, old: str, new: str) -> None:
    """An edited page takes over the earlier one's tasks, and with them everyone's place and answers."""
    box.run("UPDATE OR IGNORE tasks SET shape = ? WHERE shape = ?", new, old)


def take_out(box: InboxConnection, text_ids: Collection[str]) -> None:
    """No page shows these texts from now on, and nobody retrieves them."""
    given = json.dumps(list(text_ids))
    box.run(f"UPDATE tasks SET open = 0 WHERE round = 'survey' AND {_SHOWS}", given)
    box.run("DELETE FROM library WHERE text_id IN (SELECT value FROM json_each(?))", given)


def was_shown(box: InboxConnection, text_id: str) -> bool:
    sql = f"SELECT 1 FROM handouts JOIN tasks USING (task_id) WHERE round = 'survey' AND {_SHOWS}"
    return box.row(sql, json.dumps([text_id])) is not None


def names(box: InboxConnection) -> list[str]:
    """Of every survey that was ever pushed, the open ones first."""
    known = [row["name"] for row in box.rows("SELECT substr(key, 8) AS name FROM settings WHERE key GLOB 'survey:*'")]
    return list(dict.fromkeys([*(box.recall("surveys") or ()), *known]))


def pages_given(box: InboxConnection) -> list[Row]:
    """Who was given which version of a page, and how many of their answers to it wait for a pull."""
    return box.rows("""
        SELECT version, shape, platform, account, stopped,
               sum((SELECT count(*) FROM answers a WHERE a.handout = h.handout AND NOT pulled)) AS waiting
        FROM handouts h JOIN tasks USING (task_id) JOIN raters USING (rater) WHERE round = 'survey'
        GROUP BY version, shape, rater""")


def finish(box: InboxConnection, rater: Participant, survey: str, title: str, code: str) -> None:
    box.run("INSERT OR IGNORE INTO finishes VALUES (?, ?, ?, ?)", rater["rater"], survey, title, code)


def finished(box: InboxConnection, rater: Participant) -> dict[str, Row]:
    rows = box.rows("SELECT survey, title, code FROM finishes WHERE rater = ? ORDER BY rowid", rater["rater"])
    return {row["survey"]: row for row in rows}


def tasks_of(box: InboxConnection, shape: str, rater: Participant) -> list[Row]:
    """A page's open tasks for this participant, each with their handout of it, if any."""
    sql = """
        SELECT t.task_id, unit, handout, state, version, answers, passed FROM tasks t
        LEFT JOIN handouts h ON h.task_id = t.task_id AND rater = ? WHERE shape = ? AND owner IN ('', ?) AND open"""
    return box.rows(sql, rater["rater"], shape, account_of(rater))


def list_answered_pages(box: InboxConnection, rater: Participant) -> list[Row]:
    """In all surveys, including pages that were removed since."""
    sql = """SELECT version, answers, ended_at FROM handouts JOIN tasks USING (task_id)
             WHERE rater = ? AND round = 'survey' AND state = 'answered'"""
    return box.rows(sql, rater["rater"])


def conditions_given(box: InboxConnection, shape: str) -> list[str]:
    """To those who are still in the study."""
    sql = """SELECT answers FROM handouts JOIN tasks USING (task_id) JOIN raters USING (rater)
             WHERE shape = ? AND state = 'answered' AND stopped IS NULL"""
    rows = box.rows(sql, shape)
    return [json.loads(row["answers"]).get("condition") for row in rows]


def replace_library(box: InboxConnection, survey: str, rows: Sequence[Row]) -> None:
    box.run("DELETE FROM library WHERE survey = ?", survey)
    box.run_each("INSERT INTO library VALUES (:survey, :retriever, :text_id, :text, :vector)", rows)


def library(box: InboxConnection, survey: str, retriever: str) -> list[Row]:
    return box.rows("SELECT * FROM library WHERE survey = ? AND retriever = ? ORDER BY text_id", survey, retriever)
