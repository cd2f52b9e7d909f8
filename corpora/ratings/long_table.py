"""Rating files of any layout, as one long frame of text cells."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatch
from pathlib import Path, PurePath
from typing import Any

import numpy as np
import pandas as pd

from empdata.corpora.formats.any_file import FRAME, Source, read_tables
from empdata.corpora.formats.grid import Header
from empdata.corpora.formats.table import Table, plain_name
from empdata.corpora.ratings.attributes import fill_item_attribute, parse_confidence
from empdata.corpora.ratings.cells import cells_of, joined
from empdata.corpora.ratings.columns import DETAILS, is_pattern
from empdata.corpora.ratings.flags import ColumnFlags
from empdata.corpora.ratings.ids import merge_label_spellings, with_plain_ids
from empdata.corpora.ratings.layouts import LAYOUTS
from empdata.corpora.ratings.layouts.base import EXPLANATION, Layout, LongRows, UnclearColumns
from empdata.corpora.ratings.reshaping import reshaped
from empdata.corpora.sources.audit_file import read_audit_columns, strip_audit_columns
from empdata.schemas.errors import InputError, listing
from empdata.schemas.records import Chance

# Names a table whose rows have only numbers, so that they aren't taken for another table's.
NameOfTable = Callable[[Source, Table], str]


@dataclass(frozen=True)
class RatingCells:
    """`frame` has question, item, rater and value as text, and the table and index that each came from."""

    frame: pd.DataFrame
    written: pd.DataFrame
    tables: list[Table]
    notes: list[str]
    audit: dict[str, Chance] = field(default_factory=dict)

    def where(self, rows: pd.DataFrame) -> str:
        return "; ".join(
            table.where(*sorted(set(found)))
            for number, table in enumerate(self.tables)
            if (found := rows["index"][rows["table"] == number].tolist())
        )


def read_ratings(sources: Sequence[Source], flags: ColumnFlags, name_of: NameOfTable | None = None) -> RatingCells:
    return convert_tables(*load_tables(sources, flags), flags, name_of)


def convert_tables(
    origins: list[Source], originals: list[Table], flags: ColumnFlags, name_of: NameOfTable | None = None
) -> RatingCells:
    """Return the long rows of `originals`, each of which was read from the source at its index in `origins`."""
    raters, tables, notes, written = _rater_names(origins, originals), [], list[str](), set[str]()
    frames: dict[Layout, list[pd.DataFrame]] = {}
    model_layout = "rater-rows" if flags.layout == "rater-rows" else "rater-files"
    for number, original in enumerate(originals):
        model = find_model_rater(origins[number], original, flags)
        own = replace(flags, rater=(), layout=model_layout) if model else flags
        table, own = reshaped(strip_audit_columns(original), own)
        layout = next(layout for layout in LAYOUTS if layout.fits(table, own))
        try:
            found = layout.read(table, own) if table.rows else _no_rows(table, is_alone=len(originals) == 1)
        except UnclearColumns as error:
            error.origins, error.tables, error.table_index = origins, originals, number
            raise
        frame = found.frame.assign(table=number, **_details(table, found.frame["index"].to_numpy(), flags))
        if (numbered := "item" if own.has_numbered_items else found.numbered) and (name_of or originals[1:]):
            prefix = name_of(origins[number], original) if name_of else f"{table.name}:"
            frame[numbered] = prefix + frame[numbered].astype(str)
        if flags.is_anonymous:
            frame["rater"] = ""
        elif model:
            frame["rater"] = model
        elif found.is_one_raters or flags.layout == "rater-files":
            # Two accounts in one export are still two people.
            frame["rater"] = raters[number] + (":" + frame["rater"] if frame["rater"].nunique() > 1 else "")
        frames.setdefault(layout, []).append(frame)
        tables.append(table)
        notes, written = notes + found.notes, written | found.written
    _check_grouping_columns(tables, flags)
    finished = [layout.across_files(joined(parts), flags) for layout, parts in frames.items()]
    notes += [note for _, said in finished for note in said]
    if written:
        notes.append(f"Written answers, not ratings: {listing(sorted(written))}.")
    frame = joined([frame for frame, _ in finished])
    if flags.spans:
        # A rater who marked nothing has answered too.
        is_unmarked = frame["question"].astype(str).map(plain_name).isin(map(plain_name, flags.spans)) & (
            frame["value"] == ""
        )
        frame["value"] = frame["value"].mask(is_unmarked & (frame["item"] != "") & (frame["rater"] != ""), "[]")
    cells = RatingCells(
        frame[frame["value"] != ""], frame[:0], tables, notes, read_audit_columns(originals, flags.item)
    )
    return _parted(cells, written, flags)


def _parted(cells: RatingCells, written: set[str], flags: ColumnFlags) -> RatingCells:
    """With plain ids, and the written answers apart from the ratings."""
    given = cells.frame
    for column in ("item", "rater") if flags.has_rater_column else ("item",):
        given = with_plain_ids(given, column, cells.where, cells.notes)
    for column in ("group", "within"):
        if column in given:
            labels = fill_item_attribute(given, column)
            if len(unknown := given[given[column].isna() & (labels == "")]):
                flag, names = ("--by", flags.by) if column == "group" else ("--within", flags.within)
                raise InputError(
                    f"{cells.where(unknown)}: {flag} needs {listing(names)}, which is no column of this file, and no "
                    "other file gives one value for each of these items. Add the column."
                )
            given = given.assign(**{column: merge_label_spellings(labels, cells.notes)})
    if "confidence" in given:
        given = given.assign(confidence=parse_confidence(given, flags.model_raters, cells.where, cells.notes))
    is_written = given["question"].isin([*written, EXPLANATION])
    if is_written.all():
        said = [f"{listing([table.name for table in cells.tables])}: every rating is empty. Check the columns."]
        raise InputError("\n".join(said + cells.notes))
    # Without categories: pandas overflows when it looks one up in an empty grouping of over 127.
    prose = given[is_written].astype(object) if is_written.any() else pd.DataFrame(columns=given.columns)
    return replace(cells, frame=given[~is_written], written=prose)


def find_model_rater(origin: Source, table: Table, flags: ColumnFlags) -> str | None:
    """Return the name in --model-rater that is the stem of this file, if the file has no rater column."""
    stem = _get_stem(table.part or str(origin)) if isinstance(origin, str | Path) else None
    if stem not in flags.model_raters or flags.layout in ("rater-files", "anonymous", "counts"):
        return None
    paths = [name for name in flags.rater if any(name.startswith(f"{column}.") for column in table.header)]
    if paths or any(table.find(name) is not None for name in flags.rater or ["rater"]):
        return None
    patterns = [name for name in flags.rater if is_pattern(table, name)]
    return None if any(fnmatch(column, pattern) for pattern in patterns for column in table.header) else stem


def _get_stem(name: str) -> str:
    return PurePath(name.removesuffix(".gz").removesuffix(".zst")).stem


def load_tables(sources: Sequence[Source], flags: ColumnFlags) -> tuple[list[Source], list[Table]]:
    """Each table, and the source that it is from."""
    expected = [*(flags.item or ["item"]), *(flags.rater or ["rater"]), *(flags.value or ["value"]), *flags.question]
    header = Header(expected + [name for layout in LAYOUTS for name in layout.header_names], flags.no_header)
    origins, tables, first = [], [], dict[Path, str | Path]()
    for number, source in enumerate(sources, 1):
        # A file that is named twice, by whichever path, must not agree with itself.
        same = first.setdefault(Path(source).resolve(), source) if isinstance(source, str | Path) else source
        for table in read_tables(same, header, flags.sheet, every_sheet=flags.layout == "rater-files"):
            origins.append(same)
            tables.append(replace(table, name=f"DataFrame {number}") if table.name == FRAME and sources[1:] else table)
    return origins, tables


def _rater_names(origins: Sequence[Source], tables: Sequence[Table]) -> list[str]:
    """What tells each table from the others: its file's name, its sheet's, or else its folder's."""
    paths = [
        Path(one if isinstance(one, str | Path) else table.name) for one, table in zip(origins, tables, strict=True)
    ]
    is_member = [table.name == f"{origin}/{table.part}" for origin, table in zip(paths, tables, strict=True)]
    tried = [
        [
            _get_stem(table.part or "") if member else table.part or _get_stem(path.name)
            for path, table, member in zip(paths, tables, is_member, strict=True)
        ],
        [path.resolve().parent.name for path in paths],
    ]
    count = len({table.name for table in tables})
    return next((names for names in tried if len(set(names)) == count), [table.name for table in tables])


def _no_rows(table: Table, *, is_alone: bool) -> LongRows:
    if is_alone:
        raise InputError(f"{table.name} has a header and no ratings.")
    frame = pd.DataFrame(columns=["question", "item", "rater", "value"], dtype=str).assign(index=np.zeros(0, int))
    return LongRows(frame, [f"{table.name} has a header and no ratings."])


def _details(table: Table, index: np.ndarray, flags: ColumnFlags) -> dict[str, Any]:
    found = {key: at for key, names in DETAILS.items() if (at := table.find(*names)) is not None}
    details: dict[str, Any] = {key: cells_of(table, at).array[index] for key, at in found.items()}
    if flags.by and table.find("batch", "data.batch", "Input.batch") is None:
        table = table.with_columns({"batch": [table.name] * len(table.rows)})
    for key, given in (("group", flags.by), ("within", flags.within)):
        columns = [column for name in given if (column := _find_attribute(table, name)) is not None]
        if given and len(columns) == len(given):
            details[key] = cells_of(table, *columns).array[index]
    return details


def _find_attribute(table: Table, name: str) -> int | None:
    return table.find(name, f"data.{name}", f"Input.{name}")


def _check_grouping_columns(tables: Sequence[Table], flags: ColumnFlags) -> None:
    """One table must have them all. The others' rows get them from their items."""
    for flag, given in (("--by", flags.by), ("--within", flags.within)):
        names = [name for name in given if not (flags.by and plain_name(name) == "batch")]
        missing = [[name for name in names if _find_attribute(table, name) is None] for table in tables]
        if all(missing):
            tables[0].need(missing[0][0], flag)
