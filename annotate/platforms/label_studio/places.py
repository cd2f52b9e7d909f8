"""Keep a project's tasks open until they have their ratings. The server counts every answer, and we only sound ones."""

from collections.abc import Collection

from empdata.annotate.platforms.label_studio.client import Client
from empdata.annotate.screens.label_studio import ITEM_KEY
from empdata.annotate.tasks import by_public_id
from empdata.corpora.store import meta, raters, remotes
from empdata.corpora.store.database import Db, Store
from empdata.corpora.store.remotes import Remote
from empdata.schemas.errors import counted, listing
from empdata.schemas.records import Json

TARGET = "label-studio"


def reopen(store: Store, studio: Client, remote: Remote, quota: int, *, is_push: bool) -> int:
    """Give each task as many places as it needs, and count those that got more. `quota` is the project's own number.

    Changing the project's number resets each task's, so a push sets them all again.
    """
    with store.read() as db:
        before, uses = _places_set(db, remote), remotes.uses(db, remote)
        tasks = {item: row for item, row in remotes.assignments(db, remote).items() if row["state"] == "sent"}
    places, missing = dict(before), {}
    for item, row in tasks.items():
        use = uses.get(item, remotes.UNUSED)
        missing[item] = max(max(quota, row["quota"]) - use["counting"], 0)
        if item in before or (missing[item] and use["taken"] + missing[item] > quota):
            places[item] = max(use["taken"] + missing[item], 1)
    changed = [
        item for item in places if item in tasks and (places[item] != before.get(item) or (is_push and missing[item]))
    ]
    if changed or is_push:
        _shut_out(store, studio, remote, {item for item in missing if missing[item]})
    for item in changed:
        # The server goes on taking a filled task as done, unless it is told otherwise.
        studio.sdk.tasks.update(str(tasks[item]["task"]), overlap=places[item], is_labeled=not missing[item])
    if places != before:
        with store.write() as db:
            meta.remember(db, f"places:{remote.remote_id}", places)
    return sum(places[item] > before.get(item, quota) for item in changed)


def reopened_note(count: int) -> list[str]:
    return [f"{counted(count, 'task')} opened again, for ratings that are still missing."] if count else []


def is_placeholder(annotation: Json) -> bool:
    """A skip that we made. A person's skip always takes some time."""
    return bool(annotation["was_cancelled"]) and annotation.get("lead_time") == 0


def stuck(db: Db) -> dict[str, str]:
    """Items that hold an answer which doesn't count, and that nobody will be offered as things stand."""
    accounts = {
        row["rater_id"]: row["account"] for row in raters.every(db) if row["platform"] == TARGET and not row["excluded"]
    }
    found = {}
    for remote in remotes.of_target(db, TARGET):
        places, assigned = _places_set(db, remote), remotes.assignments(db, remote)
        for item, use in remotes.uses(db, remote).items():
            if item not in assigned or len(use["raters"]) == use["counting"] == use["taken"]:
                continue
            if use["taken"] >= places.get(item, assigned[item]["quota"]):
                found[item] = "answers that don't count fill its places; `empdata push label-studio` opens it again"
            elif accounts.keys() <= set(use["raters"]):
                found[item] = "everyone who has rated in Label Studio has had it; ask another person"
                if able := [accounts[one] for one in use["invalid"] if one in accounts]:
                    found[item] += f", or ask {listing(able)} to correct task {assigned[item]['task']}"
    return found


def _places_set(db: Db, remote: Remote) -> dict[str, int]:
    return dict(meta.recall(db, f"places:{remote.remote_id}") or {})


def _shut_out(store: Store, studio: Client, remote: Remote, unfinished: Collection[str]) -> None:
    """Community can't bar an account from a project. It never offers a skipped task again, so skip in their name."""
    with store.read() as db:
        accounts = {row["account"] for row in raters.every(db) if row["platform"] == TARGET and row["excluded"]}
        had_any = meta.recall(db, key := f"shut out:{remote.remote_id}")
    if not accounts and not had_any:
        return
    with store.write() as db:
        meta.remember(db, key, True)
    users = {user for user, email in studio.emails().items() if email in accounts}
    unfinished = by_public_id(remote.protocol, unfinished)
    for task in studio.annotated_tasks(int(remote.project or 0)):
        for annotation in task.annotations:
            if is_placeholder(annotation) and user_of(annotation["completed_by"]) not in users:
                studio.sdk.annotations.delete(annotation["id"])
        if task.data.get(ITEM_KEY) in unfinished:
            for user in users - {user_of(annotation["completed_by"]) for annotation in task.annotations}:
                studio.sdk.annotations.create(task.id, completed_by=user, was_cancelled=True, lead_time=0, result=[])
    with store.write() as db:
        meta.remember(db, key, bool(users))


def user_of(user: int | Json | None) -> int | None:
    return int(user["id"]) if isinstance(user, dict) else user
