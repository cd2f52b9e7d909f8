"""A row for each rater, and a column for each item, as forms save their responses."""

from empdata.corpora.formats.table import Table
from empdata.corpora.ratings import columns
from empdata.corpora.ratings.cells import cells_of, column_by_column, row_numbers
from empdata.corpora.ratings.flags import ColumnFlags
from empdata.corpora.ratings.layouts.base import Layout, LongRows
from empdata.corpora.ratings.layouts.header import check_header
from empdata.corpora.ratings.summary_rows import without_summary_rows
from empdata.schemas.errors import InputError, counted, listing, quoted


class RaterRows(Layout):
    def fits(self, table: Table, flags: ColumnFlags) -> bool:
        return flags.layout == "rater-rows"

    def read(self, table: Table, flags: ColumnFlags) -> LongRows:
        rater = columns.named(table, flags.rater or ([] if table.find("rater") is None else ["rater"]), "--rater")
        question = columns.named(table, [name for name in flags.question if name], "--question")
        items, notes = _item_columns(table, flags, [*rater, *question, *columns.grouping(table, flags)])
        table = without_summary_rows(table, list(items))
        of_rows = {"rater": cells_of(table, *rater) if rater else row_numbers(table)}
        if question:
            of_rows["question"] = cells_of(table, *question)
        who = f"raters in {listing([quoted(table.header[at]) for at in rater])}" if rater else "each row a rater"
        count = counted(len({one["item"] for one in items.values()}), "item")
        notes = [*table.notes, f"{table.name}: {counted(len(table.rows), 'row')} and {count}, {who}.", *notes]
        return LongRows(column_by_column(table, items, of_rows), notes, numbered=None if rater else "rater")


def _item_columns(table: Table, flags: ColumnFlags, taken: list[int]) -> tuple[dict[int, dict[str, str]], list[str]]:
    """Each with its item and its question."""
    patterns = [name for name in flags.value if columns.is_pattern(table, name)]
    plain, notes = list[int](), list[str]()
    for name in (name for name in flags.value if name not in patterns):
        # A form may give every item's column the same title.
        plain += [at for at, title in enumerate(table.header) if title == name] or [table.need(name, "--value")]
    if not flags.value:
        doubts = check_header(table, flags)
        plain, notes = columns.other_ratings(table, taken)
        notes += doubts
    groups = [("value", {at: table.header[at] for at in plain})]
    groups += [(columns.question_of(one), columns.matching(table, one, "--value", taken)) for one in patterns]
    columns.check_distinct(table, [*taken, *(at for _, keys in groups for at in keys)])
    found = {
        at: {"item": item, "question": question}
        for question, keys in groups
        for at, item in zip(keys, columns.distinct_names(list(keys.values())), strict=True)
    }
    if derived := [at for _, keys in groups[1:] for at, key in keys.items() if columns.is_derived(key)]:
        notes.append(f"{table.name}: not read as items: {listing([quoted(table.header[at]) for at in derived])}.")
    if len(found) == len(derived):
        raise InputError(f'{table.name}: name the items\' columns, as in --value "Story *". It has {table.listed}.')
    return {at: one for at, one in found.items() if at not in derived}, notes
