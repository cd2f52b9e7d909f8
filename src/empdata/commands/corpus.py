"""Commands that bring texts in."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated

from empdata.commands.declaration import Argument, Flag, Repeated, command
from empdata.commands.flags import DryRun, Folder, Names, Sheet, Source, assignments, path_of, several
from empdata.schemas.outcome import Outcome

if TYPE_CHECKING:
    from empdata.study import Study


@command("ingest", undoable=True, next_step="filter")
def ingest(
    study: "Study",
    *sources: Annotated[
        Source, Argument("CSV, TSV, JSON, JSONL, Parquet, xlsx, a folder, a Reddit dump or hf:DATASET.", "FILE...")
    ],
    text_column: Annotated[
        Names, Repeated("The column of texts. Default: text or story. Repeat it to join a title and a body.", "COLUMN")
    ] = None,
    id_column: Annotated[
        Names, Repeated('The column of ids. Default: id. Repeat it if several make the id; "" makes new ids.', "COLUMN")
    ] = None,
    field: Annotated[
        Mapping[str, str] | None,
        assignments(
            "A summary or feature, and its column. Repeat it for several.", "NAME=COLUMN", 'event="Main Event"'
        ),
    ] = None,
    fields: Mapping[str, str] | None = None,
    source: Annotated[str | None, Flag("Where the texts are from. Default: the file's name.")] = None,
    source_column: Annotated[
        str | None, Flag("The column of each text's source or link, for a file that mixes sources.", "COLUMN")
    ] = None,
    split: Annotated[str | None, Flag("Put all these texts in train, dev or test, for good.")] = None,
    license: Annotated[str | None, Flag("The texts' licence, for the release.")] = None,
    model_written: Annotated[Names, Repeated("Mark a field, or `text`, as written by a model.", "NAME")] = (),
    sheet: Sheet = None,
    subreddit: Annotated[Names, Repeated("From a Reddit dump, read only this subreddit.", "NAME")] = (),
    dry_run: DryRun = False,
) -> Outcome:
    """Add texts. Example: empdata ingest stories.csv --field event="Main Event"

    A source may be a DataFrame. `fields` is another name for `field`.
    """
    from empdata.pipelines.ingest.texts import ingest

    return ingest(
        study.store,
        sources,
        text_columns=[name for name in several(text_column) if name],
        id_columns=several(id_column),
        fields={**(fields or {}), **(field or {})},
        source=source,
        source_column=source_column,
        split=split,
        license=license,
        model_written=several(model_written),
        sheets=several(sheet),
        subreddits=several(subreddit),
        withhold=study.config.release.withhold,
    )


@command("scrape reddit", undoable=True, next_step="filter")
def scrape_reddit(
    study: "Study",
    *subreddits: str,
    subreddit: Annotated[Names, Repeated("Repeat it for several.", "NAME", required=True)] = (),
    after: Annotated[str | None, Flag("Only posts from this time on, in UTC.", "DATE")] = None,
    before: Annotated[str | None, Flag("Only posts up to this time.", "DATE")] = None,
    limit: Annotated[int | None, Flag("The most posts to store from each subreddit.")] = None,
    dry_run: DryRun = False,
) -> Outcome:
    """Fetch posts from Arctic Shift. Example: empdata scrape reddit --subreddit offmychest --limit 500

    Oldest first. A second call goes on where the first stopped.
    """
    from empdata.pipelines.ingest.scrape import scrape

    return scrape(study.store, study.config.reddit, [*subreddits, *several(subreddit)], after, before, limit)


@command("import empathic-stories", undoable=True, next_step="export release")
def import_empathic_stories(study: "Study", folder: Folder, *, dry_run: DryRun = False) -> Outcome:
    """Read the published EmpathicStories files. Example: empdata import empathic-stories data/"""
    from empdata.pipelines.ingest.empathic_stories import import_empathic_stories

    return import_empathic_stories(study.store, path_of(folder))


@command("import eaf", undoable=True, next_step="agreement --with-models")
def import_eaf(study: "Study", folder: Folder, *, dry_run: DryRun = False) -> Outcome:
    """Read the published Empathy Applicability files. Example: empdata import eaf data/"""
    from empdata.pipelines.ingest.eaf import import_eaf

    return import_eaf(study.store, study.protocol(), path_of(folder))
