"""The console's templates. Every value is escaped, and the one script is the console's own."""

import base64
import hashlib
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from empdata.console.actions import Done
from empdata.console.state import MOST, State
from empdata.reports.render.documents import FILTERS
from empdata.schemas.decisions import NO_USE, TAKE_BACK
from empdata.schemas.errors import counted

TITLES = {
    "": "Overview",
    "rounds": "Rounds",
    "raters": "Raters",
    "flagged": "Flagged items",
    "disputes": "Disputes",
    "preview": "Preview",
    "finish": "Pay and release",
}
_ENVIRONMENT = Environment(
    loader=FileSystemLoader([Path(__file__).parent / "templates", str(files("empdata.reports.render") / "templates")]),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_SCRIPT = base64.b64encode(hashlib.sha256(_ENVIRONMENT.get_template("console.js").render().encode()).digest()).decode()
POLICY = (
    f"default-src 'none'; script-src 'sha256-{_SCRIPT}'; connect-src 'self'; style-src 'unsafe-inline'; img-src data:; "
    "frame-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
)


def render(name: str, state: State | None, query: Mapping[str, str], done: Done | None, *, is_fresh: bool) -> str:
    template = f"{name or 'overview'}.html" if state and state.protocol else "layout.html"
    skipped = query.get("from", "")
    start = int(skipped) if skipped.isdecimal() and len(skipped) < 10 else 0
    values = {"page": name, "state": state, "query": query, "start": start, "done": done, "is_fresh": is_fresh}
    values["page_query"] = f"?from={start}" if start else ""
    return _ENVIRONMENT.get_template(template).render(values | {"typed": done.form if done else {}})


def _local(moment: datetime | str | float, form: str = "%a %d %b, %H:%M") -> str:
    """On this machine's clock. The store's times are in UTC, and have no zone."""
    if isinstance(moment, float):
        moment = datetime.fromtimestamp(moment, UTC)
    given = datetime.fromisoformat(moment) if isinstance(moment, str) else moment
    return given.replace(tzinfo=given.tzinfo or UTC).astimezone().strftime(form)


def _with_code(message: str) -> Markup:
    """Messages put commands between backticks."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(message))))


_ENVIRONMENT.filters |= FILTERS | {"local": _local, "with_code": _with_code, "counted": counted, "n": "{:,}".format}
_ENVIRONMENT.globals |= {"titles": TITLES, "most": MOST, "take_back": TAKE_BACK, "no_use": NO_USE}
