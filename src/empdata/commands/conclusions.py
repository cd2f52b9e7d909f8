"""Commands that draw conclusions from ratings: differences between groups, and means with a model's help."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Unpack

from empdata.commands.comparisons import Best, Candidates, Count, Tie, WinnerIs, Worst
from empdata.commands.conclusion_display import print_conclusions
from empdata.commands.declaration import Flag, Repeated, command
from empdata.commands.display import Run, counts, rows
from empdata.commands.flags import DryRun, FixedRaters, Names, Out, Seed, Source, format_flag, output_path, several
from empdata.commands.rating_files import RaterFile, RatingFile, RatingFlags, read, study_of
from empdata.schemas.errors import InputError
from empdata.schemas.outcome import Outcome

if TYPE_CHECKING:
    from empdata.pipelines.conclusions.model_raters import Models
    from empdata.pipelines.conclusions.scoring import Grouping, Scored
    from empdata.schemas.ratings import Ratings
    from empdata.study import Study

By = Annotated[Names, Repeated("What makes the groups: an attribute of items or raters; in files, a column.", "NAME")]
Within = Annotated[str | None, Flag("What several items share, such as the prompt. Default: detected.", "NAME")]
Baseline = Annotated[str | None, Flag("The group that the others are set against.", "GROUP")]
ModelRaters = Annotated[
    Names, Repeated("The rater that is a model. Several are averaged. Default: every model.", "NAME")
]
Detect = Annotated[float | None, Flag("Plan to find a difference of this size between two groups.", "D")]
AuditFile = Annotated[
    Source | None,
    Flag("For rating files: what `sample-audit --out` wrote, or `random`.", "FILE"),
]
POWER = 0.8
_VOTE_FLAGS = ("rater", "sheet", "workspace", "item", "question", "exclude")


def _show(run: Run) -> None:
    print_conclusions(rows(run), run.arguments["format"])


def _after_compare(run: Run) -> str:
    files = " FILE" if run.arguments["ratings"] else ""
    if not run.arguments["by"] and len(set(run.result["group"])) == 1:
        return f"compare{files} --by NAME, to set groups against each other"
    return f"plan{files} --detect D, with the same flags, to size the next study" if not run.arguments["best"] else ""


@command("compare", show=_show, json=rows, flags=format_flag(), next_step=_after_compare)
def compare(
    *ratings: RatingFile,
    by: By = None,
    within: Within = None,
    baseline: Baseline = None,
    raters: RaterFile = None,
    candidate: Candidates = None,
    best: Best = None,
    worst: Worst = None,
    tie: Tie = None,
    winner_is: WinnerIs = None,
    count: Count = None,
    fixed_raters: FixedRaters = False,
    **flags: Unpack[RatingFlags],
) -> Outcome:
    """Test whether groups of items or raters differ. Example: empdata compare --by system --within prompt

    The intervals cover new items and new raters. A figure that is undefined is missing, and `note` says why.
    """
    from empdata.pipelines.conclusions.compare import compare

    of_sets = {"candidate": candidate, "best": best, "worst": worst, "tie": tie, "winner_is": winner_is, "count": count}
    if not ratings:
        study = study_of(flags, "level", raters=raters, **of_sets)
        return compare(stored_scores(study, flags, by, within, fixed_raters=fixed_raters), baseline)
    if all(value is None for value in of_sets.values()):
        return compare(file_scores(ratings, flags, by, within, raters, fixed_raters=fixed_raters), baseline)
    from empdata.corpora.ratings.comparison_columns import ComparisonFlags
    from empdata.corpora.ratings.comparisons import read_comparisons
    from empdata.pipelines.conclusions.scoring import of_comparisons

    others = {**flags, "raters": raters}
    for name in (name for name, value in others.items() if value and name not in _VOTE_FLAGS):
        raise InputError(f"--{name.replace('_', '-')} is not for files of comparisons. Leave it out.")
    single_flags = [several(names) for names in (by, flags.get("rater"), flags.get("item"), flags.get("question"))]
    if any(names[1:] for names in single_flags):
        raise InputError("For files of comparisons, give --by, --rater, --item and --question once each.")
    group, rater, item, question = (next(iter(names), None) for names in single_flags)
    columns = ComparisonFlags(
        several(candidate), several(best), worst, rater, several(tie), winner_is, group, within,
        several(flags.get("sheet")), item, question, count, several(flags.get("exclude")),
    )  # fmt: skip
    return compare(of_comparisons(read_comparisons(ratings, columns), fixed_raters=fixed_raters), baseline)


@command("estimate", show=_show, json=rows, flags=format_flag())
def estimate(
    *ratings: RatingFile,
    model_rater: ModelRaters = None,
    by: By = None,
    within: Within = None,
    baseline: Baseline = None,
    audit: AuditFile = None,
    fixed_raters: FixedRaters = False,
    **flags: Unpack[RatingFlags],
) -> Outcome:
    """Estimate people's mean from a model's ratings and a sample of theirs. Example: empdata estimate --by system"""
    if not ratings:
        study = study_of(flags, "level", audit=audit)
        return stored_estimate(study, flags, model_rater, by, within, baseline, fixed_raters=fixed_raters)
    return file_estimate(
        read_grouped(ratings, flags, by, within, model_rater=model_rater, with_models=True),
        model_rater,
        baseline,
        audit,
        fixed_raters=fixed_raters,
    )


def _after_audit(run: Run) -> str | None:
    if run.arguments["ratings"]:
        return f"estimate FILE --audit {run.arguments['out']}, once people have rated the drawn items"
    return f"push {run.counts['target']}, then estimate" if run.counts.get("target") else None


@command(
    "sample-audit",
    undoable=True,
    show=counts(hide=["target"]),
    json=lambda run: run.counts | {"sample": rows(run)},
    next_step=_after_audit,
)
def sample_audit(
    *ratings: RatingFile,
    budget: Annotated[int, Flag("How many items people should rate, in all.")],
    model_rater: ModelRaters = None,
    seed: Seed = None,
    out: Out = None,
    dry_run: DryRun = False,
    **flags: Unpack[RatingFlags],
) -> Outcome:
    """Draw the model's items that people should rate. Example: empdata sample-audit --budget 100"""
    from empdata.pipelines.conclusions.audit import audit_files, audit_stored
    from empdata.pipelines.conclusions.model_raters import models_among

    if ratings:
        found = read(ratings, flags, model_rater=model_rater, with_models=True)
        return audit_files(found, models_among(found, several(model_rater)), budget, seed or 0, output_path(out))
    study = study_of(flags)
    found, models = _with_models(study, None, model_rater, ())
    seed = study.overridden(seed=seed).seed
    return audit_stored(study.store, study.protocol(), found, models, budget, seed, output_path(out))


def read_grouped(
    sources: Sequence[Source],
    flags: RatingFlags,
    by: Names,
    within: str | None,
    raters: Source | None = None,
    model_rater: Names = None,
    *,
    with_models: bool = False,
) -> "Ratings":
    from empdata.corpora.ratings.design_columns import find_implied_context

    columns = find_implied_context(_names(flags.get("item")), _names(by)) if within is None else _names(within)
    return read(
        sources,
        flags,
        _names(by),
        within=columns,
        raters=raters,
        model_rater=model_rater,
        detect_context=within is None,
        with_models=with_models,
    )


def file_scores(
    sources: Sequence[Source],
    flags: RatingFlags,
    by: Names,
    within: str | None,
    raters: Source | None,
    *,
    fixed_raters: bool = False,
) -> "Scored":
    from empdata.pipelines.conclusions.scoring import Grouping, first_pass, of_ratings

    return of_ratings(first_pass(read_grouped(sources, flags, by, within, raters)), Grouping(fixed_raters=fixed_raters))


def stored_scores(
    study: "Study", flags: RatingFlags, by: Names, within: str | None, *, fixed_raters: bool = False
) -> "Scored":
    from empdata.pipelines.conclusions.scoring import first_pass, of_ratings
    from empdata.pipelines.conclusions.stored import audit_of

    found = first_pass(study.ratings(level=flags.get("level"), by=_names(by), needed=True))
    if len({row["chance"] for row in audit_of(study.store, study.protocol()).values()}) > 1:
        found.notes.append(
            "People rated an audit, whose items had unequal chances, so these means need not hold for all items. "
            "`empdata estimate` allows for that."
        )
    return of_ratings(found, replace(_grouping(study, by, within, found.notes), fixed_raters=fixed_raters))


def file_estimate(
    found: "Ratings", model_rater: Names, baseline: str | None, audit: Source | None, *, fixed_raters: bool = False
) -> Outcome:
    from empdata.pipelines.conclusions.audit import select_file_audit
    from empdata.pipelines.conclusions.estimate import estimate
    from empdata.pipelines.conclusions.model_raters import models_among
    from empdata.pipelines.conclusions.scoring import Grouping

    models = models_among(found, several(model_rater))
    chances = select_file_audit(found, models, audit)
    return estimate(found, models, baseline, chances, Grouping(fixed_raters=fixed_raters))


def stored_estimate(
    study: "Study",
    flags: RatingFlags,
    model_rater: Names,
    by: Names,
    within: str | None,
    baseline: str | None,
    *,
    fixed_raters: bool = False,
) -> Outcome:
    from empdata.pipelines.conclusions.estimate import estimate
    from empdata.pipelines.conclusions.stored import audit_of

    found, models = _with_models(study, flags.get("level"), model_rater, by)
    grouping = replace(_grouping(study, by, within, found.notes), fixed_raters=fixed_raters)
    return estimate(found, models, baseline, audit_of(study.store, study.protocol()), grouping)


def _with_models(study: "Study", level: str | None, named: Names, by: Names) -> "tuple[Ratings, Models]":
    from empdata.pipelines.conclusions.model_raters import models_among
    from empdata.pipelines.conclusions.stored import model_names

    people = [kind for kind in study.config.ratings.kinds if kind != "model"] or ["human"]
    found = study.ratings(*people, "model", level=level, by=_names(by), needed=True, tied_samples=True)
    return found, models_among(found, several(named), model_names(study.store))


def _grouping(study: "Study", by: Names, within: str | None, notes: list[str]) -> "Grouping":
    from empdata.pipelines.conclusions.stored import grouping_of

    return grouping_of(study.store, study.protocol(), _names(by), within, study.config.llm.model, notes)


def _names(given: Names) -> list[str]:
    return [name for name in several(given) if name]
