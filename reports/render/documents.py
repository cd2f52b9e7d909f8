"""The dataset card and the HTML report, written from facts about the data."""

from collections.abc import Callable
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined, select_autoescape

from empdata.reports.render.tables import (
    agreement_cells,
    as_text,
    change_text,
    coefficient,
    figure,
    interval_of,
    remarks,
    rendered,
)
from empdata.schemas.outcome import Row

FILTERS: dict[str, Callable[..., object]] = {
    "figure": figure,
    "coefficient": coefficient,
    "interval_of": interval_of,
    "change_text": change_text,
    "remarks": remarks,
    "agreement_table": lambda rows: rendered(agreement_cells(rows), "markdown"),
}


def document(template: str, facts: Row, clean: Callable[[str], str] = str) -> str:
    """`clean` is applied to users' words in Markdown."""
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=select_autoescape(["html"]),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= FILTERS | {"verbatim": as_text, "text": lambda value: as_text(clean(str(value)))}
    return environment.get_template(template).render(facts)
