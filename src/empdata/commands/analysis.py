"""Commands on ratings, from files or from the workspace."""

from typing import TYPE_CHECKING, Annotated, Unpack

from empdata.commands.agreeing import ModelRater
from empdata.commands.conclusion_display import show_plan
from empdata.commands.conclusions import POWER, By, Detect, Within, file_scores, stored_scores
from empdata.commands.declaration import Argument, Flag, command
from empdata.commands.display import Run, counts, print_figures, rows
from empdata.commands.flags import (
    DryRun,
    Out,
    Source,
    output_path,
    several,
)
from empdata.commands.rating_files import RaterFile, RatingFile, RatingFlags, read, reading_of, study_of
from empdata.schemas.errors import InputError
from empdata.schemas.outcome import Outcome

if TYPE_CHECKING:
    pass


Texts = Annotated[Source | None, Flag("For rating files: a table with columns item and text.", "FILE")]
TARGET = 0.8
_LABELS_SHOWN = 10


@command("import ratings", undoable=True, next_step="agreement")
def import_ratings(
    *ratings: Annotated[Source, Argument("Rating files.", "[FILE...]")],
    kind: Annotated[str, Flag("Who rated: human, model or simulated.")] = "human",
    model_rater: ModelRater = None,
    dry_run: DryRun = False,
    **flags: Unpack[RatingFlags],
) -> Outcome:
    """Store ratings that were collected elsewhere. Example: empdata import ratings batch.csv"""
    from empdata.corpora.ratings.suggestions import suggest_flags
    from empdata.pipelines.ingest.ratings import import_ratings
    from empdata.study import Study, find

    if not ratings:
        raise InputError("Name the rating files to import.")
    study = Study.at(find(flags.get("workspace")))
    reading = reading_of(ratings, flags, model_rater=model_rater)
    with suggest_flags(ratings, reading):
        return import_ratings(study.store, study.protocol(), ratings, reading, kind, several(model_rater))


@command("plan", show=show_plan, next_step=lambda run: None if run.arguments["detect"] else "top-up --budget N")
def plan(
    *ratings: RatingFile,
    target: Annotated[float, Flag("The reliability that the averaged label should reach.")] = TARGET,
    items: Annotated[int | None, Flag("Items in the whole study. Default: sampling.pairs, or the items rated.")] = None,
    price: Annotated[float | None, Flag("What one rater's answers to one item cost.")] = None,
    detect: Detect = None,
    power: Annotated[float, Flag("With --detect: the chance of finding the difference.")] = POWER,
    by: By = None,
    within: Within = None,
    raters: RaterFile = None,
    **flags: Unpack[RatingFlags],
) -> Outcome:
    """From a pilot, say what a reliable label or a finding takes. Example: empdata plan --detect 0.3"""
    from empdata.pipelines.analysis.budget import plan

    if detect is not None:
        from empdata.pipelines.conclusions.detect import plan_to_detect

        if items is not None or target != TARGET:
            raise InputError(
                "--detect works out the items itself, and aims at no reliability. Leave out --items and --target."
            )
        if ratings:
            return plan_to_detect(file_scores(ratings, flags, by, within, raters), detect, power, price)
        return plan_to_detect(stored_scores(study_of(flags, raters=raters), flags, by, within), detect, power, price)
    if by or within or raters is not None or power != POWER:
        raise InputError("--by, --within, --raters and --power are for --detect. Add it, or leave them out.")
    if ratings:
        return plan(read(ratings, flags), target, items, price)
    study = study_of(flags)
    if items is None and study.protocol().item == "pair":
        items = study.config.sampling.pairs
    return plan(study.ratings(needed=True), target, items, price)


def _after_top_up(run: Run) -> str:
    if not run.arguments["ratings"]:
        return f"push {run.counts['target']}"
    return "aggregate FILE --method auto" if run.arguments["out"] else "top-up FILE --out more.csv"


@command("top-up", undoable=True, next_step=_after_top_up)
def top_up(
    *ratings: RatingFile,
    budget: Annotated[int, Flag("How many further ratings to ask for.")],
    max_ratings: Annotated[int | None, Flag("The most ratings that an item may have in all. Default: 10.")] = None,
    out: Out = None,
    dry_run: DryRun = False,
    **flags: Unpack[RatingFlags],
) -> Outcome:
    """Ask for more ratings where labels are least sure. Example: empdata top-up --budget 500"""
    from empdata.pipelines.analysis.budget import raise_quotas, raise_quotas_of_sets, top_up

    if ratings:
        return top_up(read(ratings, flags), budget, max_ratings, output_path(out))
    study = study_of(flags)
    found, per_item = study.ratings(needed=True), study.config.ratings.per_item
    if study.protocol().comparing:
        seed = study.config.seed
        return raise_quotas_of_sets(study.store, study.protocol(), found, budget, max_ratings, seed, output_path(out))
    return raise_quotas(study.store, study.protocol(), found, per_item, budget, max_ratings, output_path(out))


def _show_labels(run: Run) -> None:
    counts()(run)
    if run.arguments["ratings"] and not run.arguments["out"]:
        print_figures(rows(run, _LABELS_SHOWN), list(run.result.columns[:5]))


def _after_aggregate(run: Run) -> str:
    if not run.arguments["ratings"]:
        return "export release"
    return "report FILE" if run.arguments["out"] else "aggregate FILE --out labels.csv"


@command("aggregate", undoable=True, show=_show_labels, next_step=_after_aggregate)
def aggregate(
    *ratings: RatingFile,
    method: Annotated[
        str | None, Flag("mean, median, majority, consensus, soft, dawid-skene, rater-model or auto.")
    ] = None,
    assist: Annotated[bool, Flag("Let embeddings or a model rater inform the labels, except in dev and test.")] = False,
    texts: Texts = None,
    model_rater: ModelRater = None,
    out: Out = None,
    dry_run: DryRun = False,
    **flags: Unpack[RatingFlags],
) -> Outcome:
    """Turn ratings into labels. Example: empdata aggregate --method auto --out labels.csv"""
    from empdata.pipelines.analysis.aggregate import aggregate, store_labels
    from empdata.pipelines.analysis.assist import of_files

    if not ratings:
        from empdata.pipelines.analysis.disputes import standing_decisions
        from empdata.pipelines.analysis.rank_stored import ranking_method

        study, path = study_of(flags, texts=texts, model_rater=model_rater), output_path(out)
        found, kinds, hints = study.ratings(), study.config.ratings.kinds, None
        if assist:
            hints = study.build_hints(study.protocol(), found)
        method = method or (None if assist else study.config.aggregate.method)
        decided = standing_decisions(study.store, study.protocol(), found.notes)
        outcome = aggregate(found, method, path, hints, ranking_method(study.store, study.protocol()), decided)
        return store_labels(study.store, study.protocol(), found, outcome, kinds=kinds, assist=assist)
    if not assist and (texts is not None or model_rater):
        raise InputError("--texts and --model-rater are for --assist. Add it, or leave them out.")
    path, found = output_path(out), read(ratings, flags, model_rater=model_rater)
    found, hints = of_files(found, texts, several(model_rater)) if assist else (found, None)
    return aggregate(found, method, path, hints)
