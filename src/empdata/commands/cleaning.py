"""Commands that clean and describe a corpus."""

from functools import partial
from typing import TYPE_CHECKING, Annotated

from empdata.commands.declaration import Argument, Flag, Repeated, command
from empdata.commands.display import Run, counts
from empdata.commands.flags import DryRun, Engine, Location, Names, Out, Seed, Source, output_path, page_path, several
from empdata.commands.items import beside
from empdata.schemas.errors import InputError
from empdata.schemas.outcome import Outcome

if TYPE_CHECKING:
    from empdata.study import Study


def _after_filter(run: Run) -> str:
    return "curate, or split" if run.counts.get("borderline") else "split"


@command("filter", undoable=True, show=counts("funnel"), next_step=_after_filter)
def filter(
    study: "Study",
    *,
    skip: Annotated[Names, Repeated("Leave out a rule of empdata.yaml, or duplicate, or personal.", "RULE")] = (),
    items: Annotated[Names, Repeated("Apply the rules to this field of imported items too.", "FIELD")] = (),
    engine: Engine = None,
    dry_run: DryRun = False,
) -> Outcome:
    """Keep or drop each text, and mask personal details. Example: empdata filter --skip toxicity"""
    from empdata.pipelines.cleaning.remasking import update_server_masks
    from empdata.pipelines.items.cleaning import filter_items

    has_texts, has_items = study.holds()
    if several(items) and not has_items:
        raise InputError("--items is for the items that `empdata import items` brings, and there are none.")
    of_items = filter_items(study.engine(engine), study.config, several(items), several(skip)) if has_items else None
    outcome = beside(_filter_texts(study, skip, engine) if has_texts else None, of_items)
    if not dry_run and "personal" not in several(skip):
        update_server_masks(study.store, study.config.fields)
    return outcome


def _filter_texts(study: "Study", skip: Names, engine: str | None = None) -> Outcome:
    from empdata.pipelines.cleaning.filter import filter_texts

    return filter_texts(
        study.engine(engine), study.config.filter, study.config.toxicity, study.config.personal, several(skip)
    )


@command(
    "themes", undoable=True, show=counts("themes"), next_step=lambda run: f"split --stratify {run.counts['field']}"
)
def themes(
    study: "Study",
    *,
    field: Annotated[str, Flag("What to find themes in: text, or a field such as event.")] = "text",
    themes: Annotated[int | None, Flag("How many themes. Default: depends on the size of the corpus.")] = None,
    seed: Seed = None,
    out: Annotated[Location | None, Flag("The page to write. Default: themes.html in the workspace.", "HTML")] = None,
    dry_run: DryRun = False,
) -> Outcome:
    """Find and store the texts' themes, and draw them. Example: empdata themes --field event"""
    from empdata.pipelines.cleaning.themes import themes as find_themes

    config, path = study.overridden(seed=seed), None if out is None else page_path(out)
    return find_themes(study.embedder(), config.fields, field, themes, config.seed, config.name, path)


def _after_curate(run: Run) -> str:
    if not run.counts["waiting"]:
        return "split"
    return f"curate {run.arguments['out']}" if run.arguments["out"] else "serve, then curate"


@command("curate", next_step=_after_curate)
def curate(
    study: "Study",
    *sheets: Annotated[Source, Argument("A sheet from --out, with verdicts filled in.", "[FILE...]")],
    target: Annotated[str, Flag("Where curators work: web or label-studio.")] = "web",
    out: Out = None,
    all: Annotated[bool, Flag("Ask about every kept text, and not only the borderline ones.")] = False,
    dry_run: DryRun = False,
) -> Outcome:
    """Have people keep or drop borderline stories. Example: empdata curate --out borderline.csv"""
    from empdata.pipelines.rating.curate import curate
    from empdata.schemas.protocol import CURATION

    job, refilter = study.with_protocol(CURATION).job(), partial(_filter_texts, study)
    return curate(job, study.platform(target), refilter, sheets, out=output_path(out), everything=all, dry_run=dry_run)
