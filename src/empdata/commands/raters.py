"""Commands on raters, and on the items that test them."""

import shlex
from typing import TYPE_CHECKING, Annotated

from empdata.commands.declaration import Argument, Flag, Repeated, command
from empdata.commands.display import Run, rows, table
from empdata.commands.flags import DryRun, Names, ProtocolName, Sheet, Source, several
from empdata.commands.rating import door_of
from empdata.schemas.outcome import Outcome

if TYPE_CHECKING:
    from empdata.study import Study

RaterName = Annotated[str, Argument("A rater's name or pseudonym.", "NAME...")]


def _after_import_gold(run: Run) -> str:
    """A plain push would end the open round."""
    return f"push {run.counts['target']}" + (
        f" --round {shlex.quote(name)}" if (name := run.counts.get("round")) else ""
    )


@command("import gold", undoable=True, next_step=_after_import_gold)
def import_gold(
    study: "Study",
    *sources: Annotated[Source, Argument("", "FILE...")],
    sheet: Sheet = None,
    protocol: ProtocolName = None,
    dry_run: DryRun = False,
) -> Outcome:
    """Set the gold, attention, qualification and practice items. Example: empdata import gold gold.csv"""
    from empdata.pipelines.rating.gold import import_gold

    return import_gold(study.with_protocol(protocol).job(), sources, several(sheet))


@command("raters invite", show=table, json=rows, next_step="serve")
def raters_invite(
    study: "Study",
    *names: Annotated[str, Argument("Your name for each rater.", "NAME...")],
    protocol: Annotated[Names, Repeated("Give them only this protocol. Default: all that are open.", "NAME")] = (),
) -> Outcome:
    """Make a personal link for each rater. Example: empdata raters invite first second third"""
    from empdata.pipelines.rating import raters

    return raters.invite(door_of(study), names, [study.with_protocol(one).protocol().name for one in several(protocol)])


def _after_raters_import(run: Run) -> str:
    return next((f"agreement --by {shlex.quote(name)}" for name in run.counts["names"]), "status")


@command("raters import", undoable=True, next_step=_after_raters_import)
def raters_import(
    study: "Study",
    source: Annotated[Source, Argument("A row for each rater, and a column for each attribute.", "FILE")],
    *,
    rater: Annotated[
        Names, Repeated("The column of raters' names or pseudonyms. Repeat it if several make the name.", "COLUMN")
    ] = None,
    sheet: Sheet = None,
    dry_run: DryRun = False,
) -> Outcome:
    """Store raters' attributes, such as age group. They stay private. Example: empdata raters import raters.csv"""
    from empdata.pipelines.rating.rater_import import import_raters

    return import_raters(study.store, source, several(rater), several(sheet))


@command("raters revoke", show=table, json=rows, next_step="status")
def raters_revoke(study: "Study", *names: RaterName) -> Outcome:
    """End a rater's links. Their ratings still count. Example: empdata raters revoke rater-003"""
    from empdata.pipelines.rating import raters

    return raters.revoke(door_of(study), names)


@command("raters exclude", undoable=True, show=table, json=rows, next_step="agreement")
def raters_exclude(
    study: "Study",
    *names: RaterName,
    reason: Annotated[str, Flag("Stored with the exclusion.")] = "excluded by the study's team",
    dry_run: DryRun = False,
) -> Outcome:
    """Stop counting a rater's ratings. Example: empdata raters exclude rater-003 --reason "all 4s" """
    from empdata.pipelines.rating import raters

    return raters.exclude(door_of(study), names, reason)


@command("raters resume", undoable=True, show=table, json=rows, next_step="agreement")
def raters_resume(study: "Study", *names: RaterName, dry_run: DryRun = False) -> Outcome:
    """Undo an exclusion or a pause. Example: empdata raters resume rater-003"""
    from empdata.pipelines.rating import raters

    return raters.resume(door_of(study), names)
