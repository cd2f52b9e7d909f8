"""`survey analyze`: a survey's tests. The participant is the unit, so their items are averaged first."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

import pandas as pd

from empdata.corpora.formats.writing import write_text
from empdata.pipelines.surveys.responses import Panel, Responses, responses
from empdata.reports.inference.hypotheses import TESTS, Sample
from empdata.reports.inference.significance import holm
from empdata.reports.render import charts
from empdata.reports.render.documents import document
from empdata.schemas.errors import InputError, listing, quoted, suggestion
from empdata.schemas.outcome import Outcome, Row
from empdata.schemas.survey import Hypothesis

# Where the report goes without --out. It is overwritten, so each survey also gets a file of its own.
LATEST = "survey.html"
# A score that no survey defines, such as EmoSync's gaps. It may add to the notes.
Scorer = Callable[[Panel, Responses, str, list[str]], pd.DataFrame]


def analyze(
    panel: Panel, name: str | Path, out: Path, scorers: Mapping[str, Scorer], *, alternative: str | None = None
) -> Outcome:
    if alternative not in (None, "two-sided", "greater", "less"):
        raise InputError(f"--alternative is {quoted(alternative)}, but may be two-sided, greater or less.")
    found = responses(panel, name)
    notes, rows, plots = list(found.notes), list[Row](), []
    for one in found.survey.tests:
        side = alternative or one.alternative
        a, b = _samples(found, one, partial(_scores, panel, scorers, found, notes))
        means = [float(sample.mean()) if len(sample) else None for sample in (a, b)]
        rows.append(one.model_dump() | {"alternative": side, "means": means} | TESTS[one.test](a, b, side).columns)
        plots.append(_plot(one, a, b))
    for row, adjusted in zip(rows, holm([row["p"] for row in rows]), strict=True):
        row["p_holm"] = adjusted
    notes = list(dict.fromkeys(notes))
    if not rows:
        notes.append("The survey lists no `tests`, so there are only its scales.")
    counts = {"participants": len(found.raters), "scales": found.scales(), "tests": rows}
    page = document("survey.html", counts | {"title": found.survey.name, "notes": notes, "plots": plots})
    if out == Path(LATEST):
        write_text(out, page)
        out = out.with_stem(f"survey-{found.survey.name}")
    write_text(out, page)
    return Outcome({"report": str(out)} | counts, notes, rows)


def _samples(found: Responses, one: Hypothesis, scores: Callable[[str], pd.DataFrame]) -> tuple[Sample, Sample]:
    frame = scores(one.score)
    if one.test == "spearman":
        sides = [frame, scores(one.compare[0])]
    else:
        by = "condition" if one.test == "mann-whitney" else "occasion"
        occasions = {form.occasion for page in found.survey.compiled.values() for form in page} | set(frame["occasion"])
        known = found.survey.conditions if by == "condition" else sorted(occasions - {""})
        if odd := [name for name in one.compare if name not in known]:
            raise InputError(
                f"{found.survey.name}: {one.test} compares two {by}s, but {quoted(odd[0])} is not one. "
                f"They are: {listing(known) or 'none'}."
            )
        sides = [frame[frame[by] == name] for name in one.compare]
        if by == "occasion" and not found.survey.retrievers:
            # An item that was answered on one occasion only would shift that side's mean.
            both = sides[0].merge(sides[1], on=["rater", "item"])[["rater", "item"]]
            sides = [side.merge(both) for side in sides]
    a, b = (side.groupby("rater")["value"].mean() for side in sides)
    if one.test != "mann-whitney":
        a, b = a.align(b, join="inner")
    return a.to_numpy(float), b.to_numpy(float)


def _scores(panel: Panel, scorers: Mapping[str, Scorer], found: Responses, notes: list[str], name: str) -> pd.DataFrame:
    """SURVEY/SCORE is another survey's."""
    if "/" in name:
        other, name = name.rsplit("/", 1)
        found = responses(panel, other)
        notes += found.notes
    known = [*found.survey.scores, *(key for key, question in found.survey.by_name.items() if question.is_numeric)]
    if name in known:
        return found.scored(name)
    if name in scorers:
        return scorers[name](panel, found, name, notes)
    raise InputError(
        f"{found.survey.name}: a test names {quoted(name)}, which is not a score.{suggestion(name, known)}"
    )


def _plot(one: Hypothesis, a: Sample, b: Sample) -> str:
    if one.test == "mann-whitney":
        return charts.strips(dict(zip(one.compare, (a, b), strict=True)), one.score)
    y_label, x_label = [one.score, *one.compare][-2:]
    return charts.scatter(b, a, x_label, y_label, diagonal=one.test != "spearman")
