"""The agreement table, with its verdicts and notes."""

from collections.abc import Sequence

from empdata.commands.display import print_figures, print_results, printable
from empdata.schemas.outcome import Row

_MOST_ANSWERS_SHOWN = 11
_FOR_THESE_RATERS = (
    "The intervals hold for these raters only: other raters may agree more, or less. "
    "`agreement --new-raters` allows for that."
)
_FOR_NEW_RATERS = "The intervals allow for new items and for new raters, recruited as these were."


def print_agreement(rows: Sequence[Row], format: str = "table", *, new_raters: bool = False) -> None:
    from empdata.reports.render.tables import agreement_cells

    def confusions() -> None:
        for row in rows:
            _print_confusion(row)

    print_results(rows, agreement_cells(rows), _sentences(rows, new_raters), format, confusions)


def _sentences(rows: Sequence[Row], new_raters: bool) -> list[str]:
    if "model" in rows[0]:
        lines = [f"{row['question']}, {row['model']}: {row['model_verdict']}" for row in rows]
    else:
        first = [row for row in rows if (row["split"], row.get("group")) == (rows[0]["split"], rows[0].get("group"))]
        lines = [f"{row['question']} ({row['level']}): {row['verdict']}" for row in first]
    where: dict[str, list[str]] = {}
    for row in rows:
        if row["note"]:
            where.setdefault(row["note"], []).append(f"{row['question']} ({row.get('group', row['split'])})")
    lines += [f"{', '.join(places)}: {note}." for note, places in where.items()]
    if any(row["alpha_ci"] for row in rows):
        lines.append(_FOR_NEW_RATERS if new_raters else _FOR_THESE_RATERS)
    return lines


def _print_confusion(row: Row) -> None:
    count_of = {(cell["people"], cell["model"]): cell["items"] for cell in row.get("confusion", ())}
    answers = sorted({answer for pair in count_of for answer in pair})
    if 0 < len(answers) <= _MOST_ANSWERS_SHOWN:
        cells = [{"": theirs} | {its: count_of.get((theirs, its), 0) for its in answers} for theirs in answers]
        print_figures(cells, title=printable(f"{row['question']}: people's consensus (rows) against {row['model']}"))
