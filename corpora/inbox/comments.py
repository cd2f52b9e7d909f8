"""Raters' flags and comments in the inbox."""

from empdata.corpora.inbox.database import InboxConnection
from empdata.schemas.outcome import Row
from empdata.schemas.records import Comment


def save(box: InboxConnection, handout: int, comment: Comment, now: float) -> None:
    if comment != of_handout(box, handout):
        box.run("INSERT OR REPLACE INTO comments VALUES (?, ?, ?, ?)", handout, comment.flagged, comment.text, now)


def of_handout(box: InboxConnection, handout: int) -> Comment:
    row = box.row("SELECT flagged, comment FROM comments WHERE handout = ?", handout)
    return Comment(bool(row["flagged"]), row["comment"]) if row else Comment()


def every(box: InboxConnection) -> list[Row]:
    """They are few, so each pull reads them all and none needs acknowledging."""
    return box.rows("""
        SELECT handout, item_id, platform, account, version, given_in, flagged, comment, sent_at
        FROM comments JOIN handouts USING (handout) JOIN tasks USING (task_id) JOIN raters USING (rater)""")
