"""Commands on items with named fields."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

from empdata.commands.declaration import Argument, Flag, Repeated, command
from empdata.commands.display import counts
from empdata.commands.flags import (
    DryRun,
    Names,
    Out,
    ProtocolName,
    Seed,
    Sheet,
    Source,
    assignments,
    output_path,
    several,
)
from empdata.schemas.outcome import Outcome

if TYPE_CHECKING:
    from empdata.study import Study


def beside(of_texts: Outcome | None, of_items: Outcome | None) -> Outcome:
    """The result of a step that ran on the texts, on the imported items, or on both."""
    if of_texts is None or of_items is None:
        return of_texts or of_items or Outcome({})
    counts = of_texts.counts | {"imported_items": of_items.counts}
    return replace(of_texts, counts=counts, notes=list(dict.fromkeys(of_texts.notes + of_items.notes)))


@command("import items", undoable=True, show=counts(hide=["next"]), next_step=lambda run: run.counts["next"])
def import_items(
    study: "Study",
    *files: Annotated[Source, Argument("Tables with a row for each item, and a column for each field.", "FILE...")],
    protocol: ProtocolName = None,
    id_column: Annotated[
        Names, Repeated('The column of ids. Default: id. Repeat it if several make the id; "" makes new ids.', "COLUMN")
    ] = None,
    field: Annotated[
        Mapping[str, str] | None,
        assignments("A field whose column has another name. Repeat it for several.", "NAME=COLUMN", "reply=response"),
    ] = None,
    source: Annotated[str | None, Flag("Where the items are from. Default: the file's name.")] = None,
    license: Annotated[str | None, Flag("The items' licence, for the release.")] = None,
    model_written: Annotated[bool, Flag("Mark the items as written by a model, in whole or in part.")] = False,
    sheet: Sheet = None,
    dry_run: DryRun = False,
) -> Outcome:
    """Add items with named fields. Example: empdata import items replies.csv --protocol reply-empathy"""
    from empdata.pipelines.items.importing import ItemFlags, import_items

    flags = ItemFlags(several(id_column), field or {}, source, license, model_written, several(sheet))
    chosen = study.with_protocol(protocol).protocol()
    done = import_items(study.store, chosen, study.config, files, flags)
    done.counts["next"] = None if dry_run else f"split, then {'sample-sets' if chosen.letters else 'push web'}"
    return done


@command("sample-sets", undoable=True, next_step="push web")
def sample_sets(
    study: "Study",
    *,
    protocol: ProtocolName = None,
    within: Annotated[
        str | None,
        Flag('Compare only items that share this; "" for any. Default: as the last time, or their context.', "NAME"),
    ] = None,
    times: Annotated[int, Flag("In about how many sets each item appears, earlier ones included.")] = 6,
    seed: Seed = None,
    out: Out = None,
    dry_run: DryRun = False,
) -> Outcome:
    """Draw the items that are shown side by side. Example: empdata sample-sets --within post --times 4"""
    from empdata.pipelines.items.sample_sets import sample_sets

    chosen, seed = study.with_protocol(protocol).protocol(), study.overridden(seed=seed).seed
    return sample_sets(study.store, chosen, within, times, seed, output_path(out))
