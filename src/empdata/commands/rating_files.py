"""The flags that say how to read rating files. Every command that takes such files shares them."""

from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypedDict

from empdata.commands.declaration import Argument, Flag, Repeated
from empdata.commands.display import Run
from empdata.commands.flags import Names, ProtocolName, Sheet, Source, WorkspacePath, numbers, several
from empdata.corpora.store.location import locate
from empdata.schemas.errors import InputError, suggestion

if TYPE_CHECKING:
    from empdata.corpora.ratings.reading import Reading
    from empdata.schemas.protocol import Protocol
    from empdata.schemas.ratings import Ratings
    from empdata.study import Study

RatingFile = Annotated[Source, Argument("Rating files. Default: the workspace's ratings.", "[FILE...]")]
RaterFile = Annotated[
    Source | None, Flag("For rating files: a table with a row for each rater, whose columns --by can name.", "FILE")
]


def _ordered(flag: str, given: list[str]) -> list[str]:
    """Answers that hold commas are given by repeating the flag."""
    return given[0].split(",") if len(given) == 1 else given


class RatingFlags(TypedDict, total=False):
    item: Annotated[Names, Repeated("The column that names the item. Repeat it if several do so together.", "COLUMN")]
    rater: Annotated[
        Names, Repeated("The column that names the rater. With a column for each rater, repeat it.", "COLUMN")
    ]
    value: Annotated[
        Names,
        Repeated("The column of answers. Repeat it for several questions. A * matches any part of a name.", "COLUMN"),
    ]
    question: Annotated[Names, Repeated("The column that names each row's question.", "COLUMN")]
    layout: Annotated[
        str | None,
        Flag(
            "long, rater-columns, rater-rows, rater-files (a file or sheet for each rater), anonymous (no rater ids) "
            "or counts (a column for each category)."
        ),
    ]
    no_header: Annotated[bool, Flag("The first row holds ratings. Columns are then called 1, 2, 3 and so on.")]
    one_hot: Annotated[
        Names, Repeated('Columns of 0 and 1 that make one question, as in "warmth.*". The * is the answer.', "PATTERN")
    ]
    missing: Annotated[
        Names | float | Collection[float], Repeated('A value that means "not rated", such as -99 or "N/A*".', "CODE")
    ]
    separator: Annotated[str | None, Flag("What stands between several choices in one cell, such as ;")]
    level: Annotated[str | None, Flag("nominal, ordinal, interval, ratio or linear; masi or jaccard for sets.")]
    scale: Annotated[
        Sequence[float] | None,
        Flag("The scale's ends. Default: the protocol's, or the range seen.", "MIN,MAX", parse=numbers),
    ]
    order: Annotated[Names, Repeated("The order of answers that are words.", "LOW,...,HIGH", _ordered)]
    exclude: Annotated[Names, Repeated("Leave out a rater of the files.", "RATER")]
    protocol: ProtocolName
    sheet: Sheet
    workspace: WorkspacePath


def by_source(of_files: str, of_workspace: str) -> Callable[[Run], str]:
    """A next step that depends on where the ratings came from."""
    return lambda run: of_files if run.arguments["ratings"] else of_workspace


def study_of(flags: RatingFlags, *allowed: str, **for_files: object) -> "Study":
    """The workspace whose ratings a command takes when no file is named."""
    from empdata.study import Study, find

    if not flags.get("workspace"):
        raise InputError("Give the ratings as DataFrames or paths, each as an argument of its own.")
    for name, value in {**flags, **for_files}.items():
        if value is not None and value is not False and name not in ("workspace", "protocol", *allowed):
            raise InputError(f"--{name.replace('_', '-')} is for rating files, but no FILE is named.")
    return Study.at(find(flags["workspace"])).with_protocol(flags.get("protocol"))


def reading_of(
    sources: Sequence[Source],
    flags: RatingFlags,
    by: Sequence[str] = (),
    within: Sequence[str] = (),
    model_rater: Names = None,
) -> "Reading":
    import pandas as pd

    from empdata.corpora.ratings.flags import ColumnFlags
    from empdata.corpora.ratings.reading import Reading

    if not sources or not all(isinstance(source, str | Path | pd.DataFrame) for source in sources):
        raise InputError("Give the ratings as DataFrames or paths, each as an argument of its own.")
    for key in flags.keys() - RatingFlags.__annotations__.keys():
        raise TypeError(f"{key!r} is not an argument.{suggestion(key, RatingFlags.__annotations__)}")
    protocol = _protocol(flags)
    columns = ColumnFlags(
        item=[name for name in several(flags.get("item")) if name],
        rater=several(flags.get("rater")),
        value=several(flags.get("value")),
        question=several(flags.get("question")),
        one_hot=several(flags.get("one_hot")),
        by=by,
        within=within,
        sheet=several(flags.get("sheet")),
        layout=(layout := flags.get("layout")) and layout.strip().lower().replace("_", "-"),
        no_header=bool(flags.get("no_header")),
        separator=flags.get("separator"),
        model_raters=several(model_rater),
        has_scale=flags.get("scale") is not None,
    )
    order, exclude, missing = several(flags.get("order")), several(flags.get("exclude")), several(flags.get("missing"))
    level, scale = flags.get("level"), flags.get("scale")
    return Reading(columns, level, scale, order, exclude, missing, protocol, flags.get("protocol") is not None)


def _protocol(flags: RatingFlags) -> "Protocol | None":
    root, named = locate(flags.get("workspace")), flags.get("protocol")
    if root is None and named is None:
        return None
    # Only now, so that files outside a workspace don't wait for DuckDB and the question types to load.
    from empdata.schemas.protocol import find_protocol, load_protocol
    from empdata.study import Study

    folder = None if named is None or Path(named).is_file() else root
    if root and (named is None or not find_protocol(named, folder)):
        return Study.at(root).with_protocol(named).read_protocol()
    # A protocol that has a file is read whatever state the study's own is in.
    return None if named is None else load_protocol(named, folder)


def read(
    sources: Sequence[Source],
    flags: RatingFlags,
    by: Sequence[str] = (),
    *,
    within: Sequence[str] = (),
    raters: Source | None = None,
    model_rater: Names = None,
    detect_context: bool | None = None,
    with_models: bool = False,
) -> "Ratings":
    """The names in `by` come from the table of `raters` where it has them, and else from the rating files."""
    import pyarrow as pa

    from empdata.corpora.ratings.files import from_files
    from empdata.corpora.ratings.groups import group_file_ratings
    from empdata.corpora.ratings.rater_groups import grouped, mark_rater_attributes, table_for
    from empdata.corpora.ratings.suggestions import suggest_flags

    known = None if raters is None else table_for(raters, by, several(flags.get("rater")))
    columns = [name for name in by if not (known and known.find(name))]
    reading = reading_of(sources, flags, columns, within, model_rater)
    with suggest_flags(sources, reading):
        found = from_files(sources, reading, detect_context=detect_context, with_models=with_models)
    if known:
        found = grouped(found, known, by)
    found = group_file_ratings(found, by)
    found = mark_rater_attributes(found, by, known)
    # Arrow would keep the memory of the files' text.
    pa.default_memory_pool().release_unused()
    return found
