"""Remove withdrawn raters' names from the rows that remain in the server database."""

from collections.abc import Callable
from functools import partial

from empdata.corpora.inbox.database import InboxConnection
from empdata.schemas.redaction import NameRedactor


def redact_names(connection: InboxConnection, redactor: NameRedactor) -> None:
    for table, column in (("raters", "stopped"), ("comments", "comment"), ("tasks", "reason")):
        _update_column(connection, table, column, partial(redactor.redact, column))
    _update_column(connection, "answers", "answers", redactor.redact_json)
    _update_column(connection, "handouts", "draft", redactor.redact_json)
    for answers in _update_column(connection, "handouts", "answers", redactor.redact_json):
        # The trigger keep_answer logged this update as an edit by the rater.
        sql = """DELETE FROM answers WHERE (handout, edit) IN (
                     SELECT handout, max(edit) FROM answers JOIN handouts h USING (handout) WHERE h.answers = ?
                     GROUP BY handout HAVING max(edit) > 0)"""
        connection.run(sql, answers)


def _update_column(connection: InboxConnection, table: str, column: str, transform: Callable[[str], str]) -> set[str]:
    """Return the new values."""
    values = [row[column] for row in connection.rows(f"SELECT DISTINCT {column} FROM {table} WHERE {column} NOT NULL")]
    rows = [{"old": value, "new": new} for value in values if (new := transform(value)) != value]
    connection.run_each(f"UPDATE {table} SET {column} = :new WHERE {column} = :old", rows)
    return {row["new"] for row in rows}
