"""A protocol's pages as raters will see them, before anything is pushed."""

from dataclasses import replace

from empdata.annotate.door import light_page
from empdata.annotate.door.desk import CONSENT
from empdata.annotate.door.view import View
from empdata.annotate.tasks import Task
from empdata.pipelines.rating.tasks import Job, find_work
from empdata.schemas.config import DoorConfig
from empdata.schemas.errors import InputError

ITEMS = 3
POLICY = "content-security-policy"


def preview(job: Job, rules: DoorConfig) -> dict[str, tuple[bytes, str]]:
    """Each page's HTML and its content policy, by title. Without items, made-up words stand in their place."""
    protocol = job.protocol
    try:
        tasks = find_work(job, for_model=True, dry_run=True).tasks[:ITEMS]
    except InputError:
        tasks = [Task("", (), tuple(f"The item's text for “{role}” will stand here." for role in protocol.roles))]
    view = View("consent", protocol, "NAME", rules.contact or "the person who invited you", rules.consent or CONSENT)
    views = {"Consent": view, "Instructions": replace(view, step="instructions")}
    for at, task in enumerate(tasks):
        views[f"Item {at + 1}"] = replace(view, step="rate", task=task, answered=at, total=len(tasks))
    pages = {title: light_page.page(one) for title, one in views.items()}
    return {title: (bytes(page.body), page.headers[POLICY]) for title, page in pages.items()}
