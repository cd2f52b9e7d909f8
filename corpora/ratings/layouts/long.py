"""A row for each rating, or for each rater's answers to one item."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

from empdata.corpora.formats.table import Table
from empdata.corpora.ratings.cells import cells_of, joined, long_part, names_of, tidied
from empdata.corpora.ratings.columns import check_distinct, is_pattern, named, question_of
from empdata.corpora.ratings.flags import ColumnFlags
from empdata.corpora.ratings.item_columns import find_finer_columns
from empdata.corpora.ratings.layouts.base import EXPLANATION, Layout, LongRows, UnclearColumns
from empdata.corpora.ratings.layouts.questions import question_columns
from empdata.corpora.ratings.summary_rows import without_summary_rows
from empdata.schemas.errors import InputError, counted, listing, quoted

_SAMPLE_ROWS = 2000


class Long(Layout):
    def fits(self, table: Table, flags: ColumnFlags) -> bool:
        return True

    def read(self, table: Table, flags: ColumnFlags) -> LongRows:
        item, rater, values = _columns(table, flags)
        # A row with a rater is that rater's, whatever its item is called.
        if not rater or not all(table.columns[rater[0]][-10:]):
            table = without_summary_rows(table, list(values))
        who: dict[str, object] = {"rater": ""}
        keys = {key: columns for key, columns in (("item", item), ("rater", rater)) if columns}
        # Arrow works outside Python's lock, so the two columns are numbered at once.
        with ThreadPoolExecutor(2) as pool:
            names = dict(zip(keys, pool.map(partial(names_of, table), keys.values()), strict=True))
        # The row's own number, since an empty row is an item that this rater left out.
        who |= names if item else {"item": tidied(list(map(str, table.rows)))}
        taken, parts, notes = [*item, *rater, *values], [], list[str]()
        question: list[int] = []
        if flags.question or len(values) == 1:
            question, notes = question_columns(table, flags, names.get("item"), taken)
        for at, name in values.items():
            asked = cells_of(table, *question) + (f" {name}" if len(values) > 1 else "") if question else name
            parts.append({"question": asked, "value": cells_of(table, at), **who})
        if (explanation := table.find("explanation")) is not None and explanation not in taken:
            parts.append({"question": EXPLANATION, "value": cells_of(table, explanation), **who})
        if not flags.value and table.find("value") is None:
            notes += _not_asked(table, taken)
        notes += _check_merged_items(table, flags, item, rater, [*taken, *question])
        frame = joined([long_part(part, len(table.rows)) for part in parts])
        what = f"a long table of {counted(len(table.rows), 'row')}{'' if item else ', matched by their numbers'}"
        return LongRows(frame, [*table.notes, f"{table.name}: {what}.", *notes])


def _check_merged_items(
    table: Table, flags: ColumnFlags, item: list[int], rater: list[int], taken: list[int]
) -> list[str]:
    """Where no rater has two of the merged items, no conflicting answer shows that the item's id is too coarse."""
    groups = [index for name in (*flags.by, *flags.within) if (index := table.find(name)) is not None]
    finer = find_finer_columns(table.head(_SAMPLE_ROWS), [*item, *groups], rater, taken) if item else []
    if not (names := listing([quoted(column.name) for column in finer if column.is_certain])):
        return []
    if not flags.item:
        raise UnclearColumns(
            f"{table.name}: the rows of one item differ in {names}, so different items may share an id. If they "
            f"don't, give --item {table.header[item[0]]}."
        )
    return [f"{table.name}: rows that differ in {names} count as one item. Another --item keeps them apart."]


def _not_asked(table: Table, taken: list[int]) -> list[str]:
    """Where the protocol chose the columns, the others may be questions too."""
    read = {*taken, *map(table.find, ("explanation", "kind", "split", "seconds", "batch", "round", "confidence"))}
    left = [name for at, name in enumerate(table.header) if at not in read and name.strip()]
    note = (
        f"{table.name}: not read, since the protocol has no such question: {listing(left, 12)}. --value names others."
    )
    return [note] if left else []


def _columns(table: Table, flags: ColumnFlags) -> tuple[list[int], list[int], dict[int, str]]:
    """Of the item, the rater and the values, the last with their questions' names."""
    if len(flags.rater) == 1 and flags.layout == "anonymous":
        raise InputError("With --layout anonymous there are no rater ids. Leave out --rater, or --layout.")
    names = {"item": flags.item or ["item"], "rater": flags.rater or ["rater"], "value": flags.value or ["value"]}
    if not flags.value and table.find("value") is None:
        names["value"] = [name for name in flags.asked if table.find(name) is not None] or ["value"]
    if not flags.has_rater_column:
        names["rater"] = []
        if not flags.item and table.find("item") is None and flags.layout == "rater-files":
            is_only_answers = len(table.header) == len(names["value"])
            names["item"] = [] if is_only_answers else ["id"] if table.find("id") is not None else ["item"]
    if missing := [key for key in names if names[key] == [key] and not getattr(flags, key) and table.find(key) is None]:
        raise UnclearColumns(f"{table.name} has no column called {listing(missing)}. Its columns are {table.listed}.")
    item, rater = named(table, names["item"], "--item"), named(table, names["rater"], "--rater")
    values = [
        (at, table.header[at] if is_pattern(table, name) else question_of(name))
        for name in names["value"]
        for at in named(table, [name], "--value", [*item, *rater])
    ]
    check_distinct(table, [*item, *rater, *(at for at, _ in values)])
    return item, rater, dict(values)
