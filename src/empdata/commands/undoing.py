"""What commands changed, and taking it back."""

from typing import TYPE_CHECKING, Annotated

from empdata.commands.declaration import Argument, command
from empdata.commands.display import Run, print_table, printable, rows
from empdata.commands.flags import DryRun
from empdata.commands.journalling import in_words
from empdata.schemas.outcome import Outcome, Row

if TYPE_CHECKING:
    from empdata.study import Study


def _typed(row: Row) -> str:
    return printable(f"{row['command']} {row['about'] or ''}").strip()


def _time(row: Row) -> str:
    return str(row["when"][:16].replace("T", " "))


def _show_history(run: Run) -> None:
    if not rows(run):
        return print("No command has changed anything yet.")
    return print_table(
        [
            {
                "run": row["run"],
                "when (UTC)": _time(row),
                "command": _typed(row),
                "undo": "undone" if row["undone"] else "possible" if row["undoable"] else "final",
                "changes": "not recorded" if row["changes"] is None else in_words(row["changes"]),
            }
            for row in rows(run)
        ]
    )


@command("history", show=_show_history, json=rows)
def history(study: "Study") -> Outcome:
    """List the commands that changed something. Example: empdata history"""
    from empdata.pipelines.undoing import history

    return history(study.store)


def _show_undone(run: Run) -> None:
    found = run.counts
    what = f"run {found['run']}, `{_typed(found)}`, of {_time(found)} UTC"
    if "dry_run" in found:
        print(f"Undoing {what}, would have {in_words(found['changes'])}.")
    else:
        print(f"Undone: {what}." + (f" That {in_words(found['changes'])}." if found["changes"] else ""))


@command(
    "undo",
    show=_show_undone,
    next_step=lambda run: f"undo {run.counts['run']}" if "dry_run" in run.counts else "history",
)
def undo(
    study: "Study",
    run: Annotated[int | None, Argument("Its number in `empdata history`. Default: the latest.", "[RUN]")] = None,
    *,
    dry_run: DryRun = False,
) -> Outcome:
    """Take back what a command changed. Example: empdata undo --dry-run"""
    from empdata.pipelines.undoing import undo

    return undo(study.store, run, dry_run=dry_run)
