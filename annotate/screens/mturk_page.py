"""The page of a HIT: a template with ${…} places, and a row of cells for each task."""

import re
from html import escape

from empdata.annotate.screens.pages import fields_html, render, render_mask_notice
from empdata.annotate.tasks import Task, public_id
from empdata.schemas.protocol import Protocol

_PLACE = "\0"


def template(protocol: Protocol, consent: str, *, summaries: bool) -> str:
    def place(name: str) -> str:
        return f"{_PLACE}{{{name}}}"

    texts, leads = (tuple(place(f"{kind}_{role}") for role in protocol.roles) for kind in ("text", "shown"))
    task = Task("", (), texts, leads if summaries else ())
    places = {name: place(name) for name in ("item", "batch", "notice")}
    places["fields"] = place("fields") if protocol.fields else ""
    html = render("mturk", protocol=protocol, consent=consent, task=task, **places)
    return _ascii(html.replace("$", "&#36;")).replace(_PLACE, "$")


def cells(protocol: Protocol, task: Task, batch: str, *, summaries: bool) -> dict[str, str]:
    row = {"item": public_id(protocol, task.item_id), "batch": batch}
    notice = {"notice": _cell(render_mask_notice(task))}
    if protocol.fields:
        return row | {"fields": _cell(fields_html(protocol, task.texts))} | notice
    for role, lead, text in zip(protocol.roles, task.leads, task.texts, strict=True):
        row |= {f"text_{role}": text} | ({f"shown_{role}": lead} if summaries else {})
    return {name: _cell(escape(value)) for name, value in row.items()} | notice


def filled(html: str, row: dict[str, str]) -> str:
    return re.sub(r"\$\{(\w+)\}", lambda found: row[found[1]], html)


def _cell(html: str) -> str:
    """MTurk pastes a cell into the page as it is, refuses emoji, and would fill in a ${…} inside it.

    A first character that starts a formula is an entity too, in case the file is opened in a spreadsheet.
    """
    return _ascii(re.sub(r"^[=+@-]|[$\\\x00-\x1f]", lambda found: f"&#{ord(found[0])};", str(html)))


def _ascii(text: str) -> str:
    return text.encode("ascii", "xmlcharrefreplace").decode()
