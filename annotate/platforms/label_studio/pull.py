"""Bring a project's annotations back. Only tasks that changed since the last pull are read."""

from collections.abc import Collection
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from empdata.annotate import intake
from empdata.annotate.intake import Submission
from empdata.annotate.platforms.label_studio.client import Client, Project
from empdata.annotate.platforms.label_studio.places import is_placeholder, reopen, reopened_note, user_of
from empdata.annotate.platforms.label_studio.push import tasks_by_item
from empdata.annotate.screens import label_studio as screen
from empdata.annotate.tasks import by_public_id
from empdata.corpora.store import remotes
from empdata.corpora.store.database import Store
from empdata.corpora.store.remotes import Remote
from empdata.schemas.errors import counted, listing
from empdata.schemas.outcome import Outcome
from empdata.schemas.records import Json

# A slow transaction can commit a time that is earlier than one we have already seen.
_OVERLAP = timedelta(seconds=60)


def pull(store: Store, studio: Client, remote: Remote, project: Project, items: Collection[str], quota: int) -> Outcome:
    number, started = project.id, studio.clock
    with store.read() as db:
        assigned = remotes.assignments(db, remote)
    live = {item for item, row in assigned.items() if row["state"] == "sent"}
    # Deleted tasks leave no trace but the count. Doubled ones show there too, and need every copy read.
    even = project.task_number == len(live)
    tasks = studio.annotated_tasks(number, remote.cursor if even else None)
    item_of = by_public_id(remote.protocol, items)
    ours = [(item_of[key], task) for task in tasks if (key := str(task.data.get(screen.ITEM_KEY))) in item_of]
    seen = {item for item, _ in ours}
    accounted_for = even and len(seen & live) == len(tasks)
    deleted = [] if accounted_for else sorted(live - set(tasks_by_item(studio, number, item_of)))
    emails = studio.emails()
    submissions = [
        _submission(annotation, item, emails, remote)
        for item, task in ours
        for annotation in task.annotations
        if not is_placeholder(annotation)
    ]
    with store.write() as db:
        quotas = {item: max(quota, row["quota"]) for item, row in assigned.items()}
        taken = intake.take(db, remote, submissions, lambda key: quotas.get(key, quota), complete_for={*seen, *deleted})
        remotes.save_assignments(db, remote, [assigned[item] | {"state": "deleted"} for item in deleted])
        remote = replace(remote, project=str(number), cursor=f"{started - _OVERLAP:%Y-%m-%dT%H:%M:%S.%fZ}")
        remotes.save(db, remote)
    notes = taken.notes + reopened_note(reopen(store, studio, remote, project.maximum_annotations, is_push=False))
    if deleted:
        numbers = listing([str(assigned[item]["task"]) for item in deleted])
        notes.append(
            f"{counted(len(deleted), 'task')} deleted from project {number} ({numbers}). `push` resends the unrated."
        )
    if strangers := len(tasks) - len(ours):
        notes.append(f"Project {number}: {counted(strangers, 'task')} that this workspace did not send, left unread.")
    return Outcome(taken.counts, notes)


def _submission(annotation: Json, item_id: str, emails: dict[int | None, str], remote: Remote) -> Submission:
    author, editor = user_of(annotation["completed_by"]), user_of(annotation.get("updated_by"))
    created, updated = _time(annotation["created_at"]), _time(annotation["updated_at"])
    # An admin who posts for a rater is its editor too, but both times are then set in one save.
    by_other = editor not in (None, author) and updated - created > timedelta(milliseconds=20)
    return Submission(
        key=str(annotation["id"]),
        item_id=item_id,
        # Every install calls its first user 1, so a number alone names nobody.
        account=emails.get(author) or f"{remote.marker}:{author}",
        answers={name: one for name, one in screen.answers(annotation["result"]).items() if name != intake.PLACES},
        seconds=annotation.get("lead_time"),
        at=updated,
        state="edited_by_other" if by_other else "skipped" if annotation["was_cancelled"] else None,
    )


def _time(text: str) -> datetime:
    return datetime.fromisoformat(text).astimezone(UTC).replace(tzinfo=None)
