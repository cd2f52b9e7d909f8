"""The templates of both screens and of MTurk's page. Every value is escaped."""

import base64
import hashlib
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from empdata.annotate.screens.fields import as_html
from empdata.annotate.tasks import Task
from empdata.schemas.placeholders import contains_placeholder
from empdata.schemas.protocol import Protocol, stored
from empdata.schemas.questions import TYPES
from empdata.schemas.questions.base import Question
from empdata.schemas.records import Answers

MASK_NOTICE = (
    "The study replaced personal details here with words in square brackets. Please do not judge the writer for that."
)
_TEMPLATES = Path(__file__).parent / "templates"
_ENVIRONMENT = Environment(
    loader=FileSystemLoader(_TEMPLATES),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)


def render(template: str, **values: object) -> str:
    return _ENVIRONMENT.get_template(template if "." in template else f"{template}.html").render(values)


@lru_cache(maxsize=64)
def part(macro: str, body: str) -> Markup:
    """A macro of parts.html that takes only a protocol. It is the same on every item, and most of a page's cost."""
    return Markup(getattr(_ENVIRONMENT.get_template("parts.html").module, macro)(stored(body)))


def as_form(protocol: Protocol, answers: Answers) -> dict[str, list[str]]:
    """Stored answers as the values of their controls."""
    given = [protocol.by_name[name].as_form(value) for name, value in answers.items() if value is not None]
    return {control: values for one in given for control, values in one.items()}


def has_html(protocol: Protocol) -> bool:
    """Whether its texts are shown by `fields.as_html`, and not as plain text."""
    return bool(protocol.fields or protocol.marking)


def fields_html(protocol: Protocol, texts: Sequence[str]) -> str:
    """All of an item's fields with their headings, as the light page has them."""
    return str(vars(_ENVIRONMENT.get_template("parts.html").module)["fields"](protocol, texts))


def get_mask_notice(task: Task) -> str:
    """Return `MASK_NOTICE` if a text, field or summary of `task` contains a placeholder, and otherwise ""."""
    return MASK_NOTICE if any(map(contains_placeholder, (*task.texts, *task.summaries))) else ""


def render_mask_notice(task: Task) -> str:
    """Return the HTML element for `get_mask_notice(task)`, or "" if `task` needs no notice."""
    return str(vars(_ENVIRONMENT.get_template("parts.html").module)["mask_notice"](get_mask_notice(task))).strip()


def row_width(question: Question) -> float:
    """In rem, what its options need side by side. With less they stand in one column, and so stay in order."""
    labels = question.options.values()
    longest = max(max(len(label) / 2, *map(len, label.split())) for label in labels) if labels else 0
    return round(len(labels) * (2.9 + 0.5 * longest), 1)


def check_controls() -> None:
    """At import, so that a question type without a control fails before a rater meets it."""
    for name, kind in TYPES.items():
        for file in (f"controls/{kind.control}.html", f"controls/{kind.control}.xml"):
            if not (_TEMPLATES / file).is_file():
                raise TypeError(f"The question type {name} needs the template {_TEMPLATES / file}.")


check_controls()
_ENVIRONMENT.globals |= {"row_width": row_width, "part": part, "as_html": as_html, "has_html": has_html}
_ENVIRONMENT.globals["get_mask_notice"] = get_mask_notice
# Lets the pages' own script run, and no other.
SCRIPT_HASH = f"sha256-{base64.b64encode(hashlib.sha256(render('light.js').encode()).digest()).decode()}"
