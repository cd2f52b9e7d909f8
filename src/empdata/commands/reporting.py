"""`report`: the ratings' quality and the conclusions from them, on one page."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Unpack

from empdata.commands import conclusions
from empdata.commands.agreeing import NewRaters
from empdata.commands.analysis import Texts
from empdata.commands.conclusions import POWER, AuditFile, Baseline, By, Detect, Within
from empdata.commands.declaration import Repeated, command
from empdata.commands.display import Run
from empdata.commands.flags import FixedRaters, Names, Page, page_path, several
from empdata.commands.rating_files import RaterFile, RatingFile, RatingFlags, study_of
from empdata.schemas.errors import InputError
from empdata.schemas.outcome import Outcome

# How many of the items' attributes a workspace's report compares unasked.
_MOST_GROUPINGS = 3


def _next_step(run: Run) -> str | None:
    """After any other verdict, the page says what to do."""
    return "aggregate" if run.counts["verdict"].startswith("Yes") else None if run.counts["questions"] else "status"


@command("report", next_step=_next_step)
def report(
    *ratings: RatingFile,
    out: Page = "report.html",
    texts: Texts = None,
    by: By = None,
    within: Within = None,
    baseline: Baseline = None,
    raters: RaterFile = None,
    model_rater: Annotated[Names, Repeated("Give the results of `estimate` with this model.", "NAME")] = None,
    audit: AuditFile = None,
    detect: Detect = None,
    new_raters: NewRaters = False,
    fixed_raters: FixedRaters = False,
    **flags: Unpack[RatingFlags],
) -> Outcome:
    """Write one HTML page on the ratings' quality and results. Example: empdata report --by system"""
    from empdata.pipelines.analysis.assessment import Findings
    from empdata.pipelines.analysis.assist import read_texts, stored_texts
    from empdata.pipelines.analysis.course import Course, course
    from empdata.pipelines.analysis.rater_check import check_stored
    from empdata.pipelines.analysis.report import describe, report, unrated_report
    from empdata.pipelines.conclusions.compare import compare
    from empdata.pipelines.conclusions.detect import plan_to_detect
    from empdata.pipelines.conclusions.model_raters import models_among, of_people
    from empdata.pipelines.conclusions.reported import Conclusions
    from empdata.pipelines.conclusions.scoring import Grouping, first_pass, of_ratings
    from empdata.pipelines.conclusions.stored import audit_of

    name, path, results = " and ".join(several(by)), page_path(out), dict[str, Outcome]()
    if baseline is not None and not name:
        raise InputError("--baseline names one of the groups of --by. Add --by, or leave it out.")
    if ratings:
        found = conclusions.read_grouped(ratings, flags, by, within, raters, model_rater, with_models=True)
        has_models = "model" in found.distinct("kind")
        has_audit = bool(model_rater or audit is not None or (found.audit and has_models))
        if has_models and not has_audit:
            found = conclusions.read_grouped(ratings, flags, by, within, raters)
        if has_audit:
            results[name] = conclusions.file_estimate(found, model_rater, baseline, audit, fixed_raters=fixed_raters)
            found = of_people(found, models_among(found, several(model_rater)))
        elif name:
            results[name] = compare(of_ratings(first_pass(found), Grouping(fixed_raters=fixed_raters)), baseline)
        plan = None if detect is None else plan_to_detect(of_ratings(first_pass(found)), detect, POWER, None)
        files = [Path(one).name if isinstance(one, str | Path) else "Ratings" for one in ratings]
        texts_of = {} if texts is None else read_texts(texts)
        shown, so_far = Conclusions(results, plan), Course(Findings(files=files))
        return report(found, path, ", ".join(files), texts_of, conclusions=shown, new_raters=new_raters, course=so_far)
    study = study_of(flags, texts=texts, raters=raters, audit=audit)
    store, protocol, config = study.store, study.protocol(), study.config
    about = describe(store, protocol, config.ratings.kinds, config.llm.model)
    found, of_rounds, caveat = study.ratings(), study.ratings_by_round(), ""
    if not found.counted and (rated := [one for one in of_rounds if of_rounds[one].counted]):
        found = of_rounds[rated[-1]]
        caveat = f"No rating counts toward labels yet. These figures are of {rated[-1]}, which is set aside."
    if not found.counted:
        study.ratings(needed=not about["texts"])
        return unrated_report(path, config.name, about, found.notes)
    groupings = {name: by} if name else {one: one for one in list(about["groupings"])[:_MOST_GROUPINGS]}
    is_estimated = model_rater or (audit_of(store, protocol) and found.counted.distinct("kind") - {"model"})
    for title, one in (groupings or ({"": None} if is_estimated else {})).items():
        try:
            if is_estimated:
                results[title] = conclusions.stored_estimate(
                    study, flags, model_rater, one, within, baseline, fixed_raters=fixed_raters
                )
            else:
                compared = compare(
                    conclusions.stored_scores(study, flags, one, within, fixed_raters=fixed_raters), baseline
                )
                # An attribute that all items of a set share compares nothing.
                if name or any(row["mean"] is not None for row in compared.table or []):
                    results[title] = compared
        except InputError as error:
            if name or model_rater or within:
                raise
            found.notes.append(f"The report has no results{f' by {title}' if title else ''}. {error}")
    shown = Conclusions(results)
    if detect is not None:
        pilot = conclusions.stored_scores(study, flags, next(iter(groupings.values()), None), within)
        shown = replace(shown, plan=plan_to_detect(pilot, detect, POWER, None))
    checked = check_stored(store, protocol, found, config.door.min_accuracy) if found.has_raters else None
    is_default = flags.get("protocol") is None
    so_far = course(store, protocol, config.ratings, found, of_rounds, new_raters=new_raters, is_default=is_default)
    texts_of, so_far = stored_texts(store, found), replace(so_far, caveat=caveat)
    return report(found, path, config.name, texts_of, checked, about, shown, new_raters=new_raters, course=so_far)
