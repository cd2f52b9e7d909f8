"""Settling the items on which raters differ."""

from typing import TYPE_CHECKING, Annotated

from empdata.commands.declaration import Argument, Flag, command
from empdata.commands.display import Run, counts, print_figures, rows
from empdata.commands.flags import DryRun, Location, ProtocolName, Sheet, Source, output_path, several
from empdata.schemas.outcome import Outcome

if TYPE_CHECKING:
    from empdata.study import Study

_SHOWN, _WIDTH = 10, 70


def _show(run: Run) -> None:
    counts()(run)
    if len(run.result) and not run.arguments["decisions"] and not run.arguments["out"]:
        columns = [name for name in ("item", "question", "tally", "decided") if name in run.result]
        shown = [{name: row[name][:_WIDTH] for name in columns} for row in rows(run, _SHOWN)]
        print_figures(shown, title="The most disputed; --out gives all, with their texts and explanations.")


def _next_step(run: Run) -> str | None:
    if run.arguments["dry_run"]:
        return None
    own = f" --protocol {run.arguments['protocol']}" if run.arguments["protocol"] else ""
    if run.counts["disputed"] > run.counts["settled"]:
        if run.arguments["out"]:
            return f"adjudicate {run.arguments['out']}{own}"
        if not run.arguments["decisions"]:
            return f"adjudicate --out disputes.csv{own}"
    return f"aggregate{own}"


@command("adjudicate", undoable=True, show=_show, next_step=_next_step)
def adjudicate(
    study: "Study",
    *decisions: Annotated[Source, Argument("What --out wrote, with decisions filled in.", "[FILE...]")],
    out: Annotated[Location | None, Flag("Write all disputes to this sheet, to fill in and hand back.", "CSV")] = None,
    author: Annotated[str | None, Flag("Who decided. Default: your login name.", "NAME")] = None,
    protocol: ProtocolName = None,
    sheet: Sheet = None,
    dry_run: DryRun = False,
) -> Outcome:
    """List the most disputed items, or store decisions on them. Example: empdata adjudicate --out disputes.csv"""
    from empdata.pipelines.analysis.adjudicate import Adjudication, decide, list_disputes
    from empdata.schemas.errors import InputError
    from empdata.schemas.protocol import find_protocol

    if not decisions and (author is not None or sheet):
        raise InputError("--author and --sheet go with a FILE of decisions. Name it, or leave them out.")
    if decisions and out is not None:
        raise InputError("--out writes a new sheet. Hand back the FILE first, then run `adjudicate --out` by itself.")
    study = study.with_protocol(protocol)
    path = None if study.stored else find_protocol(study.config.protocol, study.root)
    case = Adjudication(study.store, study.protocol(), study.ratings(), path, study.config.fields)
    if decisions:
        return decide(case, decisions, several(sheet), author)
    return list_disputes(case, output_path(out))
