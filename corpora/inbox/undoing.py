"""What `undo` reads and puts back in the inbox."""

from empdata.corpora.inbox import people, pool
from empdata.corpora.inbox.database import InboxConnection
from empdata.schemas.outcome import Row
from empdata.schemas.records import Participant


def item_ids(box: InboxConnection) -> list[str]:
    """Of all that raters were or may be shown."""
    sql = """SELECT item_id FROM tasks UNION SELECT 'text:' || value FROM tasks, json_each(text_ids)
             UNION SELECT 'text:' || text_id FROM library"""
    return [row["item_id"] for row in box.rows(sql)]


def standing(rater: Participant) -> Row:
    """What excluding or resuming them changes."""
    return {"stopped": rater["stopped"], "forgiven": rater["forgiven"], "qualified": rater["qualified"]}


def put_back(box: InboxConnection, rater: Participant, earlier: Row) -> None:
    if earlier["stopped"]:
        people.stop(box, rater, earlier["stopped"])
    people.update(box, rater, **earlier)
    pool.recount_for(box, rater["rater"])
