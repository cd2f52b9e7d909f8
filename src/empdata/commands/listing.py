"""Commands that give the store's answers and labels as tables."""

from typing import TYPE_CHECKING, Annotated

from empdata.commands.declaration import Flag, command
from empdata.commands.display import Run, counts, print_figures, rows
from empdata.commands.flags import Location, Out, output_path
from empdata.schemas.outcome import Outcome

if TYPE_CHECKING:
    from empdata.study import Study

OnlyProtocol = Annotated[Location | None, Flag("Only this protocol or survey. Default: all.", "NAME")]
_SHOWN, _WIDTH = 20, 60


def _show(run: Run) -> None:
    counts()(run)
    if len(run.result) and not run.arguments["out"]:
        more = f"The first {_SHOWN}; --out or --json gives all." if len(run.result) > _SHOWN else ""
        print_figures([{key: _short(cell) for key, cell in row.items()} for row in rows(run, _SHOWN)], title=more)


def _short(cell: object) -> object:
    """A span's label has a number for each token."""
    return f"{cell[: _WIDTH - 1]}…" if isinstance(cell, str) and len(cell) > _WIDTH else cell


@command("ratings", show=_show, json=rows, next_step="agreement")
def ratings(study: "Study", *, protocol: OnlyProtocol = None, out: Out = None) -> Outcome:
    """List every answer that counts, surveys included. Example: empdata ratings --out ratings.csv"""
    from empdata.pipelines.analysis.listing import list_ratings

    return list_ratings(study.panel(), study.config.protocol, protocol, output_path(out))


@command("labels", show=_show, json=rows, next_step=lambda run: "export release" if len(run.result) else None)
def labels(study: "Study", *, protocol: OnlyProtocol = None, out: Out = None) -> Outcome:
    """List each item's labels. Example: empdata labels --out labels.csv"""
    from empdata.pipelines.analysis.listing import list_labels

    return list_labels(study.panel(), study.config.protocol, protocol, output_path(out), study.build_hints)
