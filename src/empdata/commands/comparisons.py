"""Commands on comparisons: answers that choose among candidates shown side by side."""

from pathlib import Path
from typing import Annotated

from empdata.commands.declaration import Argument, Flag, Repeated, command
from empdata.commands.display import Run, counts, print_figures, rows
from empdata.commands.flags import (
    DryRun,
    FixedRaters,
    Names,
    Out,
    ProtocolName,
    Sheet,
    Source,
    WorkspacePath,
    output_path,
    several,
)
from empdata.commands.rating_files import study_of
from empdata.schemas.errors import InputError
from empdata.schemas.outcome import Outcome

Candidates = Annotated[Names, Repeated("The column of one candidate. Repeat it for each.", "COLUMN")]
Best = Annotated[Names, Repeated("The column that names the winner. Repeat it for a verdict in each order.", "COLUMN")]
Worst = Annotated[str | None, Flag("The column that names the worst candidate.", "COLUMN")]
Tie = Annotated[Names | float, Repeated("What stands in place of a winner for a tie.", "VALUE")]
WinnerIs = Annotated[
    str | None, Flag("candidate or place: how to read a winner such as A or 2, where it could be either.")
]
Count = Annotated[str | None, Flag("The column that says how many votes a row stands for.", "COLUMN")]
_SHOWN = 20


def _show(run: Run) -> None:
    found = run.counts
    counts(hide=["position_bias"])(run)
    columns = ["rank", "candidate", "score", "95% CI", "comparisons"]
    if found["connected_groups"] > 1:
        columns.insert(0, "connected_group")
    scores = [
        row | {"95% CI": row["score_ci"] and " to ".join(f"{end:.2f}" for end in row["score_ci"])}
        for row in rows(run, _SHOWN)
    ]
    print_figures(
        scores, columns, f"The first {_SHOWN}; --out or --json gives all." if run.result[_SHOWN:].size else ""
    )
    if biases := sorted(found["position_bias"], key=lambda row: 1 if row["p"] is None else row["p"]):
        more = f" (the clearest {_SHOWN} raters; --json gives all)" if biases[_SHOWN:] else ""
        print_figures(biases[:_SHOWN], title=f"Position bias{more}")


@command(
    "rank",
    undoable=True,
    show=_show,
    json=lambda run: run.counts | {"scores": rows(run)},
    next_step=lambda run: None if run.arguments["files"] else "top-up --budget N, or export release",
)
def rank(
    *files: Annotated[Source, Argument("Files with a row for each comparison. Default: the workspace's.", "[FILE...]")],
    candidate: Candidates = None,
    best: Best = None,
    worst: Worst = None,
    rater: Annotated[str | None, Flag("The column that names the rater.", "COLUMN")] = None,
    tie: Tie = None,
    winner_is: WinnerIs = None,
    by: Annotated[
        str | None, Flag("Score the groups of an attribute. In files, system reads system_a and system_b.", "NAME")
    ] = None,
    within: Annotated[
        str | None, Flag("The column of what rows share, such as the prompt. Intervals allow for it.", "COLUMN")
    ] = None,
    item: Annotated[str | None, Flag("The column that is the same for all votes on one comparison.", "COLUMN")] = None,
    count: Count = None,
    exclude: Annotated[Names, Repeated("Leave out a rater of the files.", "RATER")] = None,
    fixed_raters: FixedRaters = False,
    method: Annotated[
        str | None, Flag("counting or bradley-terry. Default: counting only for a balanced design.")
    ] = None,
    seed: Annotated[int, Flag("The random seed for the two halves of the reliability.")] = 0,
    protocol: ProtocolName = None,
    question: Annotated[
        str | None, Flag("Which question to score. Default: the protocol's first comparison.", "NAME")
    ] = None,
    sheet: Sheet = None,
    out: Out = None,
    workspace: WorkspacePath = None,
    dry_run: DryRun = False,
) -> Outcome:
    """Score candidates from comparisons. Example: empdata rank votes.csv --method bradley-terry"""
    import pandas as pd

    from empdata.corpora.ratings.comparison_columns import ComparisonFlags
    from empdata.pipelines.analysis.rank import RankOptions
    from empdata.pipelines.analysis.rank_files import rank_files

    options = RankOptions(method, seed, output_path(out), fixed_raters)
    if not files:
        from empdata.pipelines.analysis.rank_stored import rank_stored

        for_files = {"candidate": candidate, "best": best, "worst": worst, "rater": rater, "tie": tie}
        for_files |= {"winner_is": winner_is, "sheet": sheet, "item": item, "count": count, "exclude": exclude}
        study = study_of({"workspace": workspace, "protocol": protocol}, **for_files)
        return rank_stored(study.store, study.protocol(), study.ratings(), options, question, by, within)
    if protocol:
        raise InputError("--protocol is for a workspace's ratings. Leave it out, or name no FILE.")
    if not all(isinstance(file, str | Path | pd.DataFrame) for file in files):
        raise InputError("Give the comparisons as DataFrames or paths, each as an argument of its own.")
    flags = ComparisonFlags(
        several(candidate),
        several(best),
        worst,
        rater,
        several(tie),
        winner_is,
        by,
        within,
        several(sheet),
        item,
        question,
        count,
        several(exclude),
    )
    return rank_files(files, flags, options)
