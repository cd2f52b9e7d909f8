"""A row for each item, and a column for each rater."""

import re
from collections.abc import Sequence

from empdata.corpora.formats.table import Table
from empdata.corpora.ratings import columns
from empdata.corpora.ratings.cells import cells_of, column_by_column, row_numbers
from empdata.corpora.ratings.count_columns import find_count_columns, list_integer_columns
from empdata.corpora.ratings.flags import ColumnFlags
from empdata.corpora.ratings.layouts.base import Layout, LongRows, UnclearColumns
from empdata.corpora.ratings.layouts.header import check_header
from empdata.corpora.ratings.layouts.questions import question_columns
from empdata.corpora.ratings.summary_rows import without_summary_rows
from empdata.schemas.errors import counted, listing, quoted


class RaterColumns(Layout):
    def fits(self, table: Table, flags: ColumnFlags) -> bool:
        if flags.layout not in (None, "anonymous"):
            return flags.layout == "rater-columns"
        patterns = [*flags.rater, *(flags.value if flags.layout == "anonymous" else ())]
        is_several = len(flags.rater) > 1 and not flags.value
        return is_several or any(columns.is_pattern(table, name) for name in patterns)

    def read(self, table: Table, flags: ColumnFlags) -> LongRows:
        if flags.value and (flags.rater or not all(columns.is_pattern(table, name) for name in flags.value)):
            raise UnclearColumns("With a column for each rater, --rater names those columns, and --value is left out.")
        item = find_item_columns(table, flags)
        raters, notes = _rater_columns(table, flags, item)
        columns.check_distinct(table, [*item, *raters])
        table = without_summary_rows(table, list(raters))
        if not flags.has_scale:
            _check_not_counts(table, flags, item, list(raters))
        of_rows = {"item": cells_of(table, *item) if item else row_numbers(table)}
        question, said = question_columns(table, flags, of_rows["item"], [*item, *raters])
        if question and not flags.value:
            of_rows["question"] = cells_of(table, *question)
        items = f"items in {listing([quoted(table.header[at]) for at in item])}" if item else "each row an item"
        silent = [quoted(table.header[at]) for at in raters if not any(table.columns[at])]
        count = len({one["rater"] for one in raters.values()})
        what = f"a wide table of {counted(len(table.rows), 'row')} and {count} raters, {items}"
        what += f"; {listing(silent)} rated nothing" if silent else ""
        notes = [*table.notes, f"{table.name}: {what}.", *notes, *said]
        return LongRows(column_by_column(table, raters, of_rows), notes, numbered=None if item else "item")


def _check_not_counts(table: Table, flags: ColumnFlags, item: list[int], raters: list[int]) -> None:
    # Where no flag names the raters, a category such as "agree" or "no" may be among the columns that were left out.
    candidates = raters if flags.rater or flags.value else list_integer_columns(table, item)
    if len({*raters} & {*(counts := find_count_columns(table, candidates))}) > 1:
        raise UnclearColumns(
            f"{table.name}: columns {listing([quoted(table.header[index]) for index in counts])} add up in each row as "
            "counts of ratings do, which --layout counts reads. If they are raters' ratings, give --scale MIN,MAX."
        )


def find_item_columns(table: Table, flags: ColumnFlags) -> list[int]:
    if flags.item:
        return columns.named(table, flags.item, "--item")
    if (at := table.find("item")) is not None:
        return [at]
    # Where the raters are not named, a first column of distinct names can only be the items.
    cells = columns.filled(table, 0)
    is_id = columns.is_id(table.header[0], cells) or not columns.is_numeric(cells)
    is_apart = len(table.header) > 2 and set(cells).isdisjoint(columns.filled(table, 1))
    is_named = is_id and (is_apart or columns.is_numeric(cells)) and len(set(cells)) == len(cells) > 0
    return [0] if is_named and not flags.rater and not flags.value else []


def _rater_columns(table: Table, flags: ColumnFlags, item: list[int]) -> tuple[dict[int, dict[str, str]], list[str]]:
    """Each with its rater and its question."""
    if flags.value:
        found = {
            at: {"rater": key, "question": columns.question_of(pattern)}
            for pattern in flags.value
            for at, key in columns.matching(table, pattern, "--value", item).items()
        }
        keys = {at: one["rater"] for at, one in found.items()}
        return _without_derived(table, found, keys)
    if not flags.rater:
        doubts = check_header(table, flags)
        taken = [*item, *question_columns(table, flags, None, item)[0], *columns.grouping(table, flags)]
        chosen, notes = columns.other_ratings(table, taken)
        if len(chosen) < 2:
            raise UnclearColumns(f"{table.name}: name each rater's column with --rater. It has {table.listed}.")
        return _called(chosen, [table.header[at] for at in chosen]), doubts + notes
    chosen, names, keys = [], [], {}
    for name in flags.rater:
        own = columns.matching(table, name, "--rater", item) if columns.is_pattern(table, name) else {}
        chosen += own or [table.need(name, "--rater")]
        names += [table.header[at] for at in own] or [name]
        keys |= own
    columns.check_distinct(table, chosen)
    return _without_derived(table, _called(chosen, names), keys)


def _called(chosen: list[int], names: list[str]) -> dict[int, dict[str, str]]:
    question, names = _shared_name(names), columns.distinct_names(names)
    return {at: {"rater": name, "question": question} for at, name in zip(chosen, names, strict=True)}


def _without_derived(
    table: Table, found: dict[int, dict[str, str]], keys: dict[int, str]
) -> tuple[dict[int, dict[str, str]], list[str]]:
    """rating_* also matches rating_mean, which is no rater."""
    derived = [at for at, key in keys.items() if columns.is_derived(key)]
    if not derived or len(derived) == len(found):
        return found, []
    note = f"{table.name}: not read as raters: {listing([quoted(table.header[at]) for at in derived])}."
    return {at: one for at, one in found.items() if at not in derived}, [note]


def _shared_name(columns: Sequence[str]) -> str:
    """'empathy' for Person_1_empathy_score and Person_2_empathy_score."""
    words = [re.findall(r"[^\W\d_]+", column) for column in columns]
    generic = {"person", "rater", "annotator", "coder", "judge", "human", "worker", "score", "rating", "r"}
    shared = [word for word in words[0] if word.lower() not in generic and all(word in other for other in words)]
    return "_".join(shared) or "value"
