"""Figures as people read them."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Literal

from empdata.schemas.outcome import Row

_SHORT = ("alpha", "ppa", "exact", "within_1", "reliability")
# Only spans have an F1, and only a later round a change.
_OF_SOME = ("token_f1", "change")
_MODELS = {
    "alpha": "people's alpha",
    "model_alpha": "its alpha",
    "human_kappa": "people's kappa",
    "model_kappa": "its kappa",
    "model_accuracy": "accuracy",
    "model_spearman": "rho",
    "winning_rate": "wins",
    "advantage_probability": "advantage",
    "constant_winning_rate": "a constant wins",
}
_PLACE = ("question", "split", "group")
_LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}


def figure(value: float | None, digits: int = 3) -> str:
    # Adding zero turns -0.0 into 0.0.
    return "undefined" if value is None else f"{round(value, digits) + 0:.{digits}f}"


def coefficient(row: Row, name: str, digits: int = 3) -> str:
    value = row[name]
    return "below 0" if _is_averaged(name) and value is not None and value < -1 else figure(value, digits)


def interval_of(row: Row, name: str) -> str:
    """A reliability is a share of variance, so its interval is not followed below zero."""
    interval = row[f"{name}_ci"]
    if interval and _is_averaged(name) and interval[0] < 0:
        return f"≤0 to {figure(interval[1], 2)}" if interval[1] > 0 else "all below 0"
    return ends(interval)


def _is_averaged(name: str) -> bool:
    """Spearman and Brown's step turns a slightly negative figure into one such as -35."""
    return name == "reliability" or name.endswith("_k")


def digits_for(interval: Sequence[float] | None) -> int:
    """Two decimals, or as many as show a narrow interval's width, and that an end is not quite zero."""
    if not interval or interval[0] >= interval[1]:
        return 2
    digits = min(max(2, 1 - math.floor(math.log10(2.5 * (interval[1] - interval[0])))), 8)
    return digits + any(end and not round(end, digits) for end in interval)


def agreement_cells(rows: Sequence[Row]) -> list[Row]:
    """The agreement table as text, without its notes. With further coefficients, each gets a row."""
    cells = []
    for row in rows:
        place = {key: row[key] for key in _PLACE if key in row}
        if "model" in row:
            cells.append(
                place
                | {"model": row["model"], "consensus": row["consensus_items"]}
                | {
                    title: figure(row[key])
                    for key, title in _MODELS.items()
                    if any(other[key] is not None for other in rows)
                }
            )
            continue
        names = [key.removesuffix("_ci") for key in row if key.endswith("_ci")]
        if set(names) - {*_SHORT, *_OF_SOME}:
            cells += [
                place | {"coefficient": name, "value": coefficient(row, name), "95% CI": interval_of(row, name)}
                for name in names
                if name not in _OF_SOME or row[name] is not None
            ]
            continue
        shown = place | {"items": row["items"]}
        if any(other["pairable"] != other["items"] for other in rows):
            shown["rated twice or more"] = row["pairable"]
        shown |= {"ratings": row["ratings"], "raters": "unknown" if row["raters"] is None else row["raters"]}
        for name in _SHORT:
            shown[name] = coefficient(row, name)
            if name == "alpha" and any(other["alpha_ci"] for other in rows):
                shown["95% CI"] = ends(row["alpha_ci"])
            if name == "alpha" and any(other.get("change") is not None for other in rows):
                shown["change (95% CI)"] = change_text(row)
        if "token_f1" in row:
            shown["token F1"] = "" if row["token_f1"] is None else figure(row["token_f1"])
        cells.append(
            shown
            | ({"alpha with excluded": figure(row["alpha_with_excluded"])} if "alpha_with_excluded" in row else {})
        )
    return cells


def change_text(row: Row) -> str:
    if row.get("change") is None:
        return ""
    return f"{round(row['change'], 2) + 0:+.2f}" + (f" ({ends(row['change_ci'])})" if row["change_ci"] else "")


def remarks(rows: Sequence[Row]) -> list[Row]:
    """Each of the agreement table's notes once, with the questions and splits to which it applies."""
    where = defaultdict(list)
    for row in rows:
        for note in row["note"].split("; ") if row["note"] else ():
            where[note].append((row["question"], row["split"]))
    splits, found = len({row["split"] for row in rows}), []
    for note, places in where.items():
        own = {name: [split for question, split in places if question == name] for name, _ in places}
        named = [name if len(some) == splits else f"{name} ({', '.join(some)})" for name, some in own.items()]
        found.append({"where": ", ".join(named), "note": note})
    return found


def ends(interval: Sequence[float] | None) -> str:
    return " to ".join(figure(end, 2) for end in interval) if interval else "none"


def rendered(rows: Sequence[Row], form: Literal["plain", "markdown", "latex"]) -> str:
    """Cells stay as they are: no number is parsed or rounded, and nothing is cut to fit a terminal."""
    from tabulate import tabulate

    if form == "latex":
        # After a row's end, LaTeX would take a leading [ or * as an option of the line break.
        cells = [[re.sub(r"^([\[*])", r"{}\1", latex_text(cell)) for cell in row.values()] for row in rows]
        align = ["left" if key in (*_PLACE, "coefficient") else "right" for key in rows[0]]
        plain = tabulate(cells, list(map(latex_text, rows[0])), "latex_raw", disable_numparse=True, colalign=align)
        # tabulate's own booktabs format would escape the cells a second time.
        for rule in ("toprule", "midrule", "bottomrule"):
            plain = plain.replace("\n\\hline\n", f"\n\\{rule}\n", 1)
        return plain
    text, style = (as_text, "github") if form == "markdown" else (str, "simple")
    cells = [[text(cell) for cell in row.values()] for row in rows]
    return tabulate(cells, list(rows[0]), style, disable_numparse=True)


def latex_text(value: object) -> str:
    return re.sub(r"[\\~^<>|&%$#_{}]", lambda char: _LATEX.get(char[0], f"\\{char[0]}"), " ".join(str(value).split()))


def as_text(value: object) -> str:
    """A user's words inside Markdown, where they must not become markup."""
    text = " ".join(str(value).split())
    return "".join(f"\\{char}" if char in "\\`*[]<>|&$~#" else char for char in text)


def histogram(counts: Sequence[int], width: int = 30) -> list[str]:
    """A line for each bin, the top bin first."""
    bars = ["█" * max(round(width * count / max(counts)), 1) if count else "" for count in counts]
    return [f"{at + 1:>4} {counts[at]:>6,} {bars[at]}".rstrip() for at in reversed(range(len(counts)))]
