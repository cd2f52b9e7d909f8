"""The tables of `compare`, `estimate` and `plan --detect`, with their verdicts."""

from collections.abc import Sequence

from empdata.commands.display import Run, counts, filled_columns, print_figures, print_results, printable
from empdata.schemas.outcome import Row


def print_conclusions(rows: Sequence[Row], format: str) -> None:
    from empdata.reports.render.conclusions import conclusion_cells, findings

    lines = [f"{row['question']}: {row['sentence']}" for row in findings(rows)]
    print_results(rows, conclusion_cells(rows), lines, format)


def show_plan(run: Run) -> None:
    if run.arguments["detect"] is None:
        return counts("questions")(run)
    for row in run.counts["questions"]:
        print(printable(f"{row['question']}: {row['verdict']}"))
        if row["options"]:
            print_figures(row["options"], filled_columns(row["options"]), "Each of these is enough:")
            print()
    return None
