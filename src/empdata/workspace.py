"""A study's commands, for notebooks. A line here also puts its command on the command line."""

from pathlib import Path

from empdata.commands import (
    adjudication,
    agreeing,
    analysis,
    cleaning,
    comparisons,
    conclusions,
    corpus,
    emosync,
    items,
    listing,
    models,
    pairs,
    payment,
    raters,
    rating,
    release,
    reporting,
    servers,
    standing,
    surveys,
    undoing,
    whole_study,
)
from empdata.commands.twins import method, method_on_ratings
from empdata.console.command import console as open_console


class Workspace:
    """A folder with empdata.yaml and corpus.duckdb. Get one from `empdata.open` or `empdata.init`.

    Each method is the command of the same name, and returns a DataFrame whose `attrs` hold its counts and notes.
    An argument left at None takes its value from empdata.yaml. No connection stays open between calls.
    """

    def __init__(self, path: Path) -> None:
        self.path = path

    def __repr__(self) -> str:
        return f"Workspace({str(self.path)!r})"

    run = method(whole_study.run)
    status = method(standing.status)
    sql = method(standing.sql)
    history = method(undoing.history)
    undo = method(undoing.undo)
    ingest = method(corpus.ingest)
    scrape_reddit = method(corpus.scrape_reddit)
    import_empathic_stories = method(corpus.import_empathic_stories)
    import_eaf = method(corpus.import_eaf)
    import_items = method(items.import_items)
    filter = method(cleaning.filter)
    curate = method(cleaning.curate)
    themes = method(cleaning.themes)
    split = method(pairs.split)
    embed = method(pairs.embed)
    sample_pairs = method(pairs.sample_pairs)
    sample_sets = method(items.sample_sets)
    summarize = method(models.summarize)
    annotate = method(models.annotate)
    fidelity = method(models.fidelity)
    studio_up = method(rating.studio_up)
    studio_down = method(rating.studio_down)
    studio_status = method(rating.studio_status)
    import_gold = method(raters.import_gold)
    push = method(rating.push)
    rounds = method(rating.rounds)
    comments = method(rating.comments)
    pull = method(rating.pull)
    serve = method(servers.serve)
    console = method(open_console)
    raters_invite = method(raters.raters_invite)
    raters_import = method(raters.raters_import)
    raters_revoke = method(raters.raters_revoke)
    raters_exclude = method(raters.raters_exclude)
    raters_resume = method(raters.raters_resume)
    pay = method(payment.pay)
    import_ratings = method_on_ratings(analysis.import_ratings)
    agreement = method_on_ratings(agreeing.agreement)
    raters_check = method_on_ratings(agreeing.raters_check)
    plan = method_on_ratings(analysis.plan)
    top_up = method_on_ratings(analysis.top_up)
    aggregate = method_on_ratings(analysis.aggregate)
    adjudicate = method(adjudication.adjudicate)
    rank = method_on_ratings(comparisons.rank)
    compare = method_on_ratings(conclusions.compare)
    sample_audit = method_on_ratings(conclusions.sample_audit)
    estimate = method_on_ratings(conclusions.estimate)
    ratings = method(listing.ratings)
    labels = method(listing.labels)
    report = method_on_ratings(reporting.report)
    export = method(release.export)
    withdraw = method(release.withdraw)
    retrieve = method(pairs.retrieve)
    survey_copy = method(surveys.survey_copy)
    survey_status = method(surveys.survey_status)
    survey_import = method(surveys.survey_import)
    survey_score = method(surveys.survey_score)
    survey_analyze = method(surveys.survey_analyze)
    analogy_vignettes = method(emosync.analogy_vignettes)
    analogy_review = method(emosync.analogy_review)
    analogy_predict = method(emosync.analogy_predict)
    analogy_generate = method(emosync.analogy_generate)
