"""Commands that prepare, follow and analyse surveys."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated

from empdata.commands.declaration import Argument, Flag, Repeated, command
from empdata.commands.display import Run, counts, print_figures, rows, table
from empdata.commands.flags import (
    DryRun,
    Location,
    Names,
    Out,
    Page,
    Sheet,
    Source,
    assignments,
    output_path,
    page_path,
    several,
)
from empdata.schemas.outcome import Outcome

if TYPE_CHECKING:
    from empdata.study import Study


SurveyName = Annotated[Location, Argument("A built-in survey, one in protocols/, or a YAML file.", "SURVEY")]
_TABLES = {
    "scales": None,
    "errors": ("predictor", "parts", "examples", "n", "item_error", "negativity_error", "negativity_shift"),
    "tests": ("score", "compare", "test", "n", "means", "effect", "effect_ci", "p", "p_holm"),
}


def show_results(run: Run) -> None:
    counts(hide=_TABLES)(run)
    for key, columns in _TABLES.items():
        if run.counts.get(key):
            print_figures(run.counts[key], columns)


@command("survey copy", next_step="push web --protocol {names[0]}")
def survey_copy(study: "Study", *names: Annotated[str, Argument("", "SURVEY...")]) -> Outcome:
    """Copy built-in surveys into protocols/, to edit them. Example: empdata survey copy emosync-data"""
    from empdata.pipelines.surveys.sending import copy

    return copy(study.store, names)


@command("survey status", show=table, json=rows, next_step="pull web")
def survey_status(study: "Study") -> Outcome:
    """Show each participant's progress and code, and if they count. Example: empdata survey status"""
    from empdata.pipelines.surveys.progress import progress

    return progress(study.panel())


@command("survey import", undoable=True, next_step="survey score {survey}")
def survey_import(
    study: "Study",
    survey: SurveyName,
    source: Annotated[Source, Argument("The exported responses.", "FILE")],
    *,
    rater: Annotated[
        Names, Repeated("The column of participants' ids. Repeat it if several make the id.", "COLUMN")
    ] = None,
    map: Annotated[
        Mapping[str, str] | None,
        assignments("The question that a column holds, or the text that a loop showed.", "COLUMN=QUESTION", "Q3=age"),
    ] = None,
    sheet: Sheet = None,
    dry_run: DryRun = False,
) -> Outcome:
    """Read a Qualtrics or Google Forms export. Example: empdata survey import emosync-data responses.csv"""
    from empdata.pipelines.surveys.importing import import_survey

    return import_survey(study.store, study.survey(survey), source, several(rater), map or {}, several(sheet))


@command("survey score", show=show_results, next_step="survey analyze {survey}")
def survey_score(study: "Study", survey: SurveyName, *, out: Out = None) -> Outcome:
    """Score the scales, with Cronbach's alpha. Example: empdata survey score emosync-data --out scores.csv"""
    from empdata.pipelines.surveys.responses import score

    return score(study.panel(), survey, output_path(out))


@command("survey analyze", show=show_results, next_step="survey score {survey} --out scores.csv")
def survey_analyze(
    study: "Study",
    survey: SurveyName,
    *,
    alternative: Annotated[str | None, Flag("two-sided, greater or less. Default: as the survey says.")] = None,
    out: Page = "survey.html",
) -> Outcome:
    """Run the survey's statistical tests, and plot them. Example: empdata survey analyze empathic-retrieval"""
    from empdata.pipelines.emosync.gaps import SCORERS
    from empdata.pipelines.surveys.analyze import analyze

    return analyze(study.panel(), survey, page_path(out), SCORERS, alternative=alternative)
