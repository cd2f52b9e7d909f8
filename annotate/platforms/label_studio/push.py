"""Send tasks to a project. What is already there is found by our own key, so a push can be repeated."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from empdata.annotate.platforms.label_studio.client import Client, Project
from empdata.annotate.platforms.label_studio.places import reopen, reopened_note
from empdata.annotate.screens import label_studio as screen
from empdata.annotate.screens.pages import get_mask_notice
from empdata.annotate.tasks import Task, by_public_id
from empdata.corpora.store import remotes
from empdata.corpora.store.database import Store
from empdata.corpora.store.remotes import Remote
from empdata.schemas.errors import EmpdataError, counted
from empdata.schemas.outcome import Outcome
from empdata.schemas.records import Json


def find_project(studio: Client, remote: Remote) -> Project | None:
    """The remote's project. Its marker must match: after a reinstall, its number may belong to someone else's."""
    number = remote.project or next((p.id for p in studio.projects() if _is_ours(p, remote)), None)
    project = studio.project(int(number)) if number else None
    return project if project and _is_ours(project, remote) else None


def _is_ours(project: Project, remote: Remote) -> bool:
    return any(remote.marker in (getattr(project, key, None) or "") for key in ("description", "label_config"))


def tasks_by_item(studio: Client, project: int, item_of: Mapping[str, str]) -> dict[str, list[int]]:
    """`item_of` has our items by the ids that the server has for them."""
    found = defaultdict(list)
    for task in studio.tasks(project):
        key = str(task.data.get(screen.ITEM_KEY))
        found[item_of.get(key, key)].append(task.id)
    return dict(found)


def push(store: Store, studio: Client, remote: Remote, tasks: Sequence[Task], title: str, quota: int) -> Outcome:
    project = find_project(studio, remote)
    summaries = any(task.summaries for task in tasks) or bool(project and screen.shows_summaries(project.label_config))
    settings = screen.project_settings(remote.protocol, quota, summaries=summaries)
    predates_notices = project is not None and screen.MASK_NOTICE_KEY not in project.label_config
    # The marker stands twice, so that the project is still known after someone rewrites its description.
    marked = f'<View className="empdata-{remote.marker}">'
    settings["label_config"] = settings["label_config"].replace("<View>", marked, 1)
    if project is None:
        about: Json = {"title": title[:50].ljust(3, "_"), "description": f"Made by empdata ({remote.marker})."}
        project = studio.sdk.projects.create(**settings | about)
    elif changed := {key: value for key, value in settings.items() if getattr(project, key, None) != value}:
        studio.sdk.projects.update(project.id, **changed)
    number = int(project.id or 0)
    with store.write() as db:
        remotes.save(db, remote := replace(remote, project=str(number)))
        assigned = remotes.assignments(db, remote)

    item_of = by_public_id(remote.protocol, [*assigned, *(task.item_id for task in tasks)])
    there = tasks_by_item(studio, number, item_of)
    missing = [task for task in tasks if task.item_id not in there]
    if missing:
        studio.import_tasks(number, [screen.task_data(remote.protocol, task) for task in missing])
        there = tasks_by_item(studio, number, item_of)
    if absent := [task for task in missing if task.item_id not in there]:
        raise EmpdataError(
            f"Label Studio took the import, but project {number} lacks {counted(len(absent), 'task')} of it.\n"
            "Push again: only the tasks that the project lacks are sent."
        )
    removed = _remove_doubles(studio, there, {task.item_id for task in tasks} | set(assigned))

    shown = {item: row["shown"] for item, row in assigned.items()} | {task.item_id: task.shown for task in missing}
    for task in tasks:
        # A text that was masked after it was sent must not stay on the server as it was.
        key, before = str(there[task.item_id][0]), assigned.get(task.item_id)
        is_revised = before and json.loads(before["shown"])["revisions"] != list(task.revisions)
        if is_revised or (before and predates_notices and get_mask_notice(task)):
            studio.sdk.tasks.update(key, data=screen.task_data(remote.protocol, task))
            shown[task.item_id] = task.shown
    rows = [
        row | {"shown": shown.get(item, row["shown"]), "task": str(there[item][0]), "state": "sent"}
        for item, row in (assigned | {task.item_id: task.sent_as() for task in tasks}).items()
        if item in there
    ]
    with store.write() as db:
        remotes.save_assignments(db, remote, rows)
    notes = [f"Removed {counted(removed, 'unrated task')} that an interrupted push had doubled."] if removed else []
    again, url = reopen(store, studio, remote, quota, is_push=True), f"{studio.url}/projects/{number}/data"
    counts = {"pushed": len(missing) + again, "tasks": len(rows), "project": number, "url": url}
    return Outcome(counts, notes + reopened_note(again))


def _remove_doubles(studio: Client, there: dict[str, list[int]], ours: set[str]) -> int:
    """The server may commit a request after its client has gone, and so after the next push has looked."""
    removed = 0
    for item, copies in there.items():
        if len(copies) < 2 or item not in ours:
            continue
        unrated = [task for task in copies if not studio.sdk.annotations.list(task)]
        for task in unrated[1:] if unrated == copies else unrated:
            studio.sdk.tasks.delete(str(task))
            copies.remove(task)
            removed += 1
    return removed
