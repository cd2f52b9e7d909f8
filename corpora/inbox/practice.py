"""Practice items in the inbox. Their handouts are never 'answered', which keeps them out of every tally."""

from empdata.corpora.inbox.database import InboxConnection
from empdata.schemas.outcome import Row
from empdata.schemas.records import Participant


def of_rater(box: InboxConnection, rater: Participant) -> list[Row]:
    """Their protocol's practice items in order, each with the `handout` and `state` that it has for them."""
    sql = """SELECT t.task_id, handout, coalesce(state, 'expired') AS state
             FROM tasks t INDEXED BY checks LEFT JOIN handouts h ON h.task_id = t.task_id AND rater = ?
             WHERE open AND gold IS NOT NULL AND round = 'practice' AND shape = coalesce(?, shape) ORDER BY t.task_id"""
    return box.rows(sql, rater["rater"], rater.get("shape"))


def next_task(box: InboxConnection, rater: Participant) -> int | None:
    return next((row["task_id"] for row in of_rater(box, rater) if row["state"] == "expired"), None)


def to_review(box: InboxConnection, rater: Participant) -> int | None:
    """The handout whose expected answer they have yet to read."""
    return next((row["handout"] for row in of_rater(box, rater) if row["state"] == "practice"), None)


def place(box: InboxConnection, rater: Participant) -> tuple[int, int]:
    """How many are behind them, and how many there are."""
    states = [row["state"] for row in of_rater(box, rater)]
    return sum(state not in ("open", "expired", "practice") for state in states), len(states)


def set_reviewed(box: InboxConnection, handout: int) -> None:
    box.run("UPDATE handouts SET state = 'reviewed' WHERE handout = ? AND state = 'practice'", handout)
