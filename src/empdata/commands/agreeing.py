"""Commands on how far raters agree, and on who is careless."""

from typing import TYPE_CHECKING, Annotated, Unpack

from empdata.commands.agreement_display import print_agreement
from empdata.commands.declaration import Flag, Repeated, command
from empdata.commands.display import Run, filled_columns, print_figures, print_table, rounded, rows
from empdata.commands.flags import (
    Names,
    Source,
    format_flag,
    several,
)
from empdata.commands.rating_files import RaterFile, RatingFile, RatingFlags, by_source, read, study_of
from empdata.schemas.errors import InputError
from empdata.schemas.outcome import Outcome

if TYPE_CHECKING:
    from empdata.reports.agreement.summary import AgreementOptions
    from empdata.schemas.ratings import Ratings
    from empdata.study import Study

NewRaters = Annotated[bool, Flag("Give agreement's intervals for another draw of raters too.")]
ModelRater = Annotated[Names, Repeated("For rating files: a rater that is a model, or the stem of its file.", "NAME")]


@command(
    "agreement",
    show=lambda run: print_agreement(rows(run), run.arguments["format"], new_raters=run.arguments["new_raters"]),
    json=rows,
    flags=format_flag(),
    next_step=by_source("raters check FILE", "raters check, or aggregate"),
)
def agreement(
    *ratings: RatingFile,
    split: Annotated[str | None, Flag("Only this split; `all` is the overall figure.")] = None,
    by: Annotated[
        Names,
        Repeated("Group by round, source, bin, batch, or an attribute of items or raters; in files, a column.", "NAME"),
    ] = None,
    raters: RaterFile = None,
    new_raters: NewRaters = False,
    all: Annotated[bool, Flag("Add the kappas, Gwet's AC1 and AC2, and the ICCs.")] = False,
    no_ci: Annotated[bool, Flag("Leave out the confidence intervals.")] = False,
    ci: bool = True,
    engine: Annotated[str, Flag("fast, or reference for alpha from the krippendorff package.")] = "fast",
    with_models: Annotated[bool, Flag("Compare each model with the people, and test if it can replace one.")] = False,
    model_rater: ModelRater = None,
    epsilon: Annotated[
        float, Flag("With models: how much better a person may be while the model still counts as good enough.")
    ] = 0.1,
    **flags: Unpack[RatingFlags],
) -> Outcome:
    """Alpha, PPA and other coefficients, with intervals. Example: empdata agreement --split test

    A figure that is undefined is missing, and `note` says why. `ci=False` is the same as `no_ci=True`.
    """
    from empdata.pipelines.analysis import rounds
    from empdata.pipelines.analysis.agreement import agreement, agreement_options, agreement_so_far

    with_models, by = with_models or bool(model_rater), [name for name in several(by) if name]
    options = agreement_options(ci and not no_ci, all, engine, by=by, with_models=with_models, new_raters=new_raters)
    study = None if ratings else study_of(flags, "level", model_rater=model_rater, raters=raters)
    names_round, level = any(name.casefold() in rounds.NAMES for name in by), flags.get("level")
    if study:
        try:
            found = study.ratings(*({*study.config.ratings.kinds, "model"} if with_models else ()), level=level, by=by)
        except InputError as error:
            # Only now, since a field or attribute of the user's own that is called round wins.
            if not names_round:
                raise
            if by[1:]:
                raise InputError("--by round goes with no other --by. Give one at a time.") from error
            return agreement_by_round(study, split, options, level)
    else:
        found = read(ratings, flags, by, raters=raters, model_rater=model_rater, with_models=with_models)
    if with_models:
        from empdata.pipelines.analysis.with_models import compare

        return compare(found, several(model_rater), split, options, epsilon)
    if study:
        outcome = agreement_so_far(study.store, study.protocol(), found, split, options, by)
        outcome.notes.extend(rounds.rewording_notes(_rounds(study, found, level)))
        return outcome
    # In files, first and top-up are no rounds of a study.
    if names_round and not by[1:] and not found.distinct("group") <= {"first", "top-up"}:
        return rounds.with_rounds(agreement(found, split, options), rounds.of_groups(found), options, split)
    return agreement(found, split, options, by=by)


def agreement_by_round(
    study: "Study", split: str | None, options: "AgreementOptions", level: str | None = None
) -> Outcome:
    from empdata.pipelines.analysis.agreement import OVERALL, agreement_so_far
    from empdata.pipelines.analysis.rounds import with_rounds

    found = study.ratings(level=level)
    whole = agreement_so_far(study.store, study.protocol(), found, split or OVERALL, options, ())
    if not (each := _rounds(study, found, level)):
        whole.notes.append("The study has no rounds. `empdata push web --round pilot-1 --limit 30` sends one.")
    return with_rounds(whole, each, options, split)


def _rounds(study: "Study", found: "Ratings", level: str | None) -> "dict[str, Ratings]":
    from empdata.pipelines.analysis.rounds import of_wordings

    return study.ratings_by_round(level=level) or of_wordings(study.store, found)


def _show_raters(run: Run) -> None:
    raters = rows(run)
    columns = [key for key in filled_columns(raters) if key not in ("reasons", "flagged", "excluded")]
    marks = ["excluded" if row["excluded"] else "flagged" if row["flagged"] else "" for row in raters]
    print_table(
        [{key: rounded(row[key]) for key in columns} | {"flag": mark} for row, mark in zip(raters, marks, strict=True)]
    )
    if flagged := [{"rater": row["rater"], "reason": reason} for row in raters for reason in row["reasons"]]:
        print_figures(flagged)


@command("raters check", show=_show_raters, json=rows, next_step=by_source("agreement FILE --exclude RATER", "report"))
def raters_check(
    *ratings: RatingFile,
    gold: Annotated[Source | None, Flag("For rating files: a table with columns item and gold.", "FILE")] = None,
    **flags: Unpack[RatingFlags],
) -> Outcome:
    """Show each rater's bias and noise, and flag those who look careless. Example: empdata raters check ratings.csv"""
    from empdata.pipelines.analysis.rater_check import check, check_stored, gold_of_file

    if not ratings:
        study = study_of(flags, gold=gold)
        return check_stored(study.store, study.protocol(), study.ratings(needed=True), study.config.door.min_accuracy)
    found = read(ratings, flags)
    return check(found, None if gold is None else gold_of_file(found, gold))
