"""Erase items and raters from the door's inbox."""

import json
from collections.abc import Collection, Sequence

from empdata.corpora.inbox import people, pool
from empdata.corpora.inbox.database import InboxConnection
from empdata.corpora.store.withdrawal import account_key
from empdata.schemas.outcome import Row


def erase(
    box: InboxConnection,
    items: Collection[str],
    texts: Collection[str],
    accounts: Sequence[Row],
    unshown: Collection[str],
) -> None:
    gone, names = set(items), set(map(pool.account_of, accounts))
    for task in box.rows("SELECT task_id, item_id, summaries, elsewhere, owner, text_ids FROM tasks"):
        summaries, elsewhere = json.loads(task["summaries"]), json.loads(task["elsewhere"])
        if (
            task["item_id"] in gone
            or task["owner"] in names
            or any(key in texts for key in json.loads(task["text_ids"]))
        ):
            box.run("DELETE FROM handouts WHERE task_id = ?", task["task_id"])
            box.run("DELETE FROM tasks WHERE task_id = ?", task["task_id"])
        elif (is_shown := any(one in unshown for one in summaries)) or names & set(elsewhere):
            left = json.dumps([one for one in elsewhere if one not in names])
            sql = "UPDATE tasks SET summaries = ?, elsewhere = ? WHERE task_id = ?"
            box.run(sql, "[]" if is_shown else task["summaries"], left, task["task_id"])
    for row in accounts:
        box.remember(f"withdrawn:{account_key(row['platform'], row['account'])}", True)
        rater = people.find(box, row["platform"], row["account"])
        for table in ("handouts", "links", "raters") if rater else ():
            box.run(f"DELETE FROM {table} WHERE rater = ?", rater and rater["rater"])
    box.run("DELETE FROM library WHERE text_id IN (SELECT value FROM json_each(?))", json.dumps(list(texts)))
    pool.recount(box)


def is_withdrawn(box: InboxConnection, platform: str, account: str) -> bool:
    return bool(box.recall(f"withdrawn:{account_key(platform, account)}"))
