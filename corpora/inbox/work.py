"""The work in the server database that has not been pulled."""

from empdata.corpora.inbox.database import InboxConnection
from empdata.schemas.outcome import Row


def list_unpulled_work(connection: InboxConnection) -> list[Row]:
    """Return a row for each assignment that has an unpulled answer or skip, with the first answer's time."""
    sql = """SELECT ? || '-' || handout AS submission, item_id, platform, account, version,
                    min(a.state = 'skipped') AS is_skipped,
                    coalesce(max(seconds) FILTER (WHERE a.state != 'skipped'), max(seconds)) AS seconds,
                    coalesce(min(sent_at) FILTER (WHERE a.state != 'skipped'), min(sent_at)) AS sent_at
             FROM answers a JOIN handouts USING (handout) JOIN tasks USING (task_id) JOIN raters USING (rater)
             GROUP BY handout HAVING NOT min(pulled)"""
    return connection.rows(sql, connection.recall("id"))
