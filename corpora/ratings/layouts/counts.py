"""A row for each item, a column for each category, and the number of ratings in each cell."""

import re

import numpy as np

from empdata.corpora.formats.table import Table, plain_name
from empdata.corpora.ratings import columns
from empdata.corpora.ratings.cells import cells_of, column_by_column, row_numbers
from empdata.corpora.ratings.count_columns import find_count_columns, list_integer_columns, parse_count
from empdata.corpora.ratings.flags import ColumnFlags
from empdata.corpora.ratings.item_columns import check_unique_items
from empdata.corpora.ratings.layouts.base import Layout, LongRows
from empdata.corpora.ratings.layouts.questions import question_columns
from empdata.corpora.ratings.layouts.rater_columns import find_item_columns
from empdata.corpora.ratings.summary_rows import without_summary_rows
from empdata.schemas.errors import InputError, counted, listing, quoted

MAX_RATINGS = 50_000_000
_NO_CATEGORY = re.compile(r".*(majority|consensus|gold|label|class|length|year).*")


class Counts(Layout):
    def fits(self, table: Table, flags: ColumnFlags) -> bool:
        return flags.layout == "counts"

    def read(self, table: Table, flags: ColumnFlags) -> LongRows:
        item = find_item_columns(table, flags)
        question, notes = question_columns(table, flags, None, item)
        taken = [*item, *question, *columns.grouping(table, flags)]
        table = without_summary_rows(table, list_integer_columns(table, taken) or [0])
        categories = _find_categories(table, flags, taken)
        columns.check_distinct(table, [*item, *categories])
        check_unique_items(table, item, question)
        row_columns = {"item": cells_of(table, *item) if item else row_numbers(table)}
        row_columns |= {"question": cells_of(table, *question)} if question else {}
        cells = column_by_column(table, categories, row_columns)
        counts = cells["value"].map({cell: parse_count(cell) for cell in cells["value"].unique()}).astype(float)
        if len(invalid := cells[counts.isna()]):
            raise InputError(
                f"{table.where(invalid['index'].iloc[0])}: the count of {invalid['category'].iloc[0]} is "
                f"{quoted(invalid['value'].iloc[0])}, but a count is a whole number from 0 up. Correct the cell."
            )
        if counts.sum() > MAX_RATINGS:
            raise InputError(
                f"{table.name}: the counts add up to {counts.sum():,.0f} ratings, over the limit of {MAX_RATINGS:,}. "
                "Name the categories' columns with --value."
            )
        cells = cells.assign(value=cells.pop("category").astype("string[pyarrow]"), rater="")
        frame = cells.iloc[np.repeat(np.arange(len(cells)), counts.astype(int))].reset_index(drop=True)
        names = listing([quoted(table.header[index]) for index in categories], 20)
        summary = f"{table.name}: a table of counts with {counted(len(table.rows), 'row')}, in columns {names}."
        return LongRows(frame, [*table.notes, summary, *notes], numbered=None if item else "item")


def _find_categories(table: Table, flags: ColumnFlags, taken: list[int]) -> dict[int, dict[str, str]]:
    """Return each column's category and question. A pattern is a question, and its * the category."""
    patterns = [name for name in flags.value if columns.is_pattern(table, name)]
    named = [table.need(name, "--value") for name in flags.value if name not in patterns]
    categories = {
        index: {"category": table.header[index], "question": "value"}
        for index in (named if flags.value else _infer_categories(table, taken))
    }
    for pattern in patterns:
        for index, key in columns.matching(table, pattern, "--value", taken).items():
            if not columns.SUMMARY.fullmatch(plain_name(key)):
                categories[index] = {"category": key, "question": columns.question_of(pattern)}
    return categories


def _infer_categories(table: Table, taken: list[int]) -> list[int]:
    samples = {index: columns.filled(table, index) for index in range(len(table.header)) if index not in taken}
    integers = list_integer_columns(table, taken)
    if found := find_count_columns(table, integers):
        return found
    # One invalid cell must not turn a category into a column that is skipped.
    doubtful = [
        table.header[index]
        for index, cells in samples.items()
        if (
            len(set(cells)) == len(cells) > 10 or _NO_CATEGORY.fullmatch(plain_name(table.header[index]))
            if index in integers
            else columns.is_numeric(cells) and 0 < sum(parse_count(cell) is None for cell in cells) < len(cells) / 2
        )
    ]
    if doubtful or len(integers) < 2:
        reason = f"{listing(list(map(quoted, doubtful)))} may not hold counts" if doubtful else "too few hold counts"
        raise InputError(
            f"{table.name}: of its columns, {reason}. Name each category's column with --value. It has {table.listed}."
        )
    return integers
