"""Replace the texts that the annotation server shows, after their masking has changed."""

import json
from collections.abc import Callable

from empdata.corpora.inbox.database import InboxConnection


def replace_texts(connection: InboxConnection, get_text: Callable[[str], str], mask: Callable[[str], str]) -> None:
    """Pass each task's and story's text through `get_text`, and summaries and reasons through `mask`."""
    updates = []
    for task in connection.rows("SELECT task_id, texts, summaries, reason FROM tasks"):
        updated = task | {
            "texts": json.dumps([get_text(text) for text in json.loads(task["texts"])]),
            "summaries": json.dumps([mask(summary) for summary in json.loads(task["summaries"])]),
            "reason": task["reason"] and mask(task["reason"]),
        }
        if updated != task:
            updates.append(updated)
    sql = "UPDATE tasks SET texts = :texts, summaries = :summaries, reason = :reason WHERE task_id = :task_id"
    connection.run_each(sql, updates)
    stories = connection.rows("SELECT rowid AS row_id, text FROM library")
    changed = [story | {"text": text} for story in stories if (text := get_text(story["text"])) != story["text"]]
    connection.run_each("UPDATE library SET text = :text WHERE rowid = :row_id", changed)
