"""The rows of `compare` and `estimate` as people read them."""

from collections import Counter
from collections.abc import Sequence

from empdata.reports.render.tables import digits_for, figure
from empdata.schemas.outcome import Row
from empdata.schemas.scores import ALL


def conclusion_cells(rows: Sequence[Row]) -> list[Row]:
    has_groups = any(row["group"] != ALL for row in rows)
    has_adjustment, cells = _needs_adjusted_means(rows), []
    for row in rows:
        shown = (
            {"question": row["question"]} | ({"group": row["group"]} if has_groups else {}) | {"items": row["items"]}
        )
        if "estimate" in row:
            shown |= {"audited": row["audited"], "estimate (95% CI)": with_interval(row, "estimate")}
            shown |= {"people only": with_interval(row, "people_only"), "model only": _plain(row["model_only"], 2)}
            shown |= {"gain": _plain(row["gain"], 1)}
        else:
            shown |= {"raters": "unknown" if row["raters"] is None else row["raters"], "ratings": row["ratings"]}
            shown |= {"mean (95% CI)": with_interval(row, "mean")}
            if has_adjustment:
                shown["adjusted mean"] = _plain(row["adjusted_mean"], digits_for(row["adjusted_mean_ci"]))
        if any(one["difference"] is not None for one in rows):
            difference = "baseline" if row["group"] == row["baseline"] else with_interval(row, "difference")
            shown |= {"difference (95% CI)": difference, "p": p_text(row["p"]), "p (Holm)": p_text(row["p_holm"])}
        cells.append(shown)
    return cells


def findings(rows: Sequence[Row]) -> list[Row]:
    """Each sentence that a table needs, once for its question."""
    found, sizes = dict[tuple[str, str], None](), Counter(row["question"] for row in rows)
    for row in rows:
        if row["measure"].startswith('share of "'):
            found[row["question"], f"The means are the {row['measure']}."] = None
        if row["group"] == row["baseline"] == ALL and sizes[row["question"]] == 1:
            found[row["question"], _alone(row)] = None
        elif row["group"] != row["baseline"] or sizes[row["question"]] == 1:
            found[row["question"], row["verdict"]] = None
    return [{"question": question, "sentence": sentence} for question, sentence in found]


def with_interval(row: Row, name: str, label: str = "") -> str:
    ends = row[f"{name}_ci"]
    digits = digits_for(ends)
    return figure(row[name], digits) + (
        f" ({label}{figure(ends[0], digits)} to {figure(ends[1], digits)})" if ends else ""
    )


def p_text(p: float | None) -> str:
    return "" if p is None else "< 0.001" if p < 0.001 else f"{p:.3f}"


def _needs_adjusted_means(rows: Sequence[Row]) -> bool:
    """Return whether some difference is visibly not that of the plain means."""
    means = {(row["question"], row["group"]): row.get("mean") for row in rows}
    return any(
        abs(row["mean"] - means[row["question"], row["baseline"]] - row["difference"])
        > 10 ** -digits_for(row["difference_ci"]) / 10
        for row in rows
        if "mean" in row and row["difference"] is not None
    )


def _alone(row: Row) -> str:
    name = "estimate" if "estimate" in row else "mean"
    if not row[f"{name}_ci"]:
        return f"No {'interval' if row[name] is not None else name}: {row['note'].removeprefix('no interval: ')}."
    found = f"{row['measure']} is {with_interval(row, name, '95% CI ')}"
    if name == "mean":
        return f"The {found}."
    worth = f"{row['audited']:,} audited items are worth {row['gain'] * row['audited']:,.0f}"
    return f"People's {found}, where the model's own is {row['model_only']:.2f}. With the model, {worth}."


def _plain(value: float | None, digits: int) -> str:
    return "" if value is None else figure(value, digits)
