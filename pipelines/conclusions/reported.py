"""What the HTML report says of `compare`, `estimate` and `plan --detect`."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np

from empdata.reports.inference.significance import LEVEL
from empdata.reports.render.conclusions import conclusion_cells, findings, p_text, with_interval
from empdata.reports.render.tables import rendered
from empdata.schemas.outcome import Outcome, Row
from empdata.schemas.scores import ALL, WINS


@dataclass(frozen=True)
class Conclusions:
    # The outcome of `compare` or `estimate`, by what made its groups.
    results: dict[str, Outcome] = field(default_factory=dict)
    plan: Outcome | None = None


def conclusion_facts(found: Conclusions, said: Collection[str]) -> Row:
    """Notes in `said` stand elsewhere on the page."""
    sections = [_section(by, outcome, said) for by, outcome in found.results.items()]
    said = {*said, *(note for outcome in found.results.values() for note in outcome.notes)}
    plan = found.plan and {"rows": found.plan.table, "notes": [one for one in found.plan.notes if one not in said]}
    return {"conclusions": sections, "detect": plan}


def _section(by: str, outcome: Outcome, said: Collection[str]) -> Row:
    rows = outcome.table or []
    cells, sentences, is_estimated = conclusion_cells(rows), findings(rows), "estimate" in rows[0]
    questions = [
        {"question": name, "chart": _chart([row for row in rows if row["question"] == name])}
        | {"sentences": [one["sentence"] for one in sentences if one["question"] == name]}
        for name in dict.fromkeys(row["question"] for row in rows)
    ]
    if is_estimated:
        title = f"What people would say{f', by {by}' if by else ''}"
        lead = "The model's mean, corrected by its error on the items that people rated. Intervals cover new items"
    else:
        title, lead = f"Differences by {by}", "Intervals cover new items"
    lead += f". {scope}" if (scope := outcome.counts["rater_scope"]) else " and new raters."
    if any(one["chart"] for one in questions):
        lead += " A filled dot marks a difference that holds after Holm's correction."
    return {
        "title": title,
        "lead": lead,
        "questions": questions,
        "cells": cells,
        "latex": rendered(cells, "latex"),
        "notes": [note for note in outcome.notes if note not in said],
        "methods": " ".join((_of_estimate if is_estimated else _of_compare)(by, rows, outcome.counts)),
    }


def _chart(rows: Sequence[Row]) -> str:
    if not (shown := [row for row in rows if row["difference_ci"]]):
        return ""
    from empdata.reports.render.charts import differences

    found = np.array([[row["difference"], *row["difference_ci"]] for row in shown])
    is_clear = [row["p_holm"] < LEVEL for row in shown]
    return differences([row["group"] for row in shown], found, is_clear, f"Difference from {rows[0]['baseline']}")


def _of_compare(by: str, rows: Sequence[Row], how: Row) -> list[str]:
    measures, sentences = {row["measure"] for row in rows if row["mean_ci"]}, []
    if measures - {WINS}:
        intercepts = f"random intercepts for {_joined(how['effects'])}, and " if how["effects"] else ""
        sentences.append(
            f"We compared the groups of {by} with linear mixed models, fitted by REML, with {intercepts}"
            "Satterthwaite's degrees of freedom. Each group had its own variances, estimated by MINQUE (Rao 1971)."
        )
    if WINS in measures:
        sentences.append(
            f"We fitted a Bradley-Terry model to all preferences, and compared the groups of {by} by their expected "
            "share of wins against the other groups."
        )
    return [*sentences, *_differences(rows), *filter(None, [how["rater_scope"]])]


def _of_estimate(by: str, rows: Sequence[Row], how: Row) -> list[str]:
    if not (given := [row for row in rows if row["estimate_ci"]]):
        return []
    sample = "drawn with known chances" if how["is_drawn"] else "taken as a simple random sample"
    means = [
        f"{with_interval(row, 'estimate', '95% CI ')} for {row['question']}"
        + ("" if row["group"] == ALL else f" in {row['group']}")
        + f" ({row['audited']:,} of {row['items']:,} items audited)"
        for row in given
    ]
    return [
        f"A model ({_joined(how['models'])}) rated the items, and people audited some of them, {sample}. We estimated "
        "the people's mean by prediction-powered inference with power tuning (Angelopoulos, Duchi and Zrnic 2023).",
        f"It was {_joined(means)}.",
        *_differences(rows),
        how["rater_scope"] or "Standard errors were clustered by item or shared context, and by rater.",
    ]


def _differences(rows: Sequence[Row]) -> list[str]:
    if not (tested := [row for row in rows if row["p"] is not None]):
        return []
    parts = []
    for row in tested:
        p = p_text(row["p_holm"])
        ends = with_interval(row, "difference", "95% CI ").removesuffix(")")
        parts.append(f"{ends}, p {p if p.startswith('<') else f'= {p}'}) in {row['question']} for {row['group']}")
    holm = f" The p values are corrected for {len(tested)} tests by Holm's method." if tested[1:] else ""
    return [f"The difference from {tested[0]['baseline']} was {_joined(parts)}.{holm}"]


def _joined(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))
