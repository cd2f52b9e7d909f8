"""Cells that hold all ratings of an item, without rater ids."""

from collections.abc import Sequence
from dataclasses import replace

from empdata.corpora.formats.table import Table
from empdata.corpora.ratings.columns import is_pattern, matching, named
from empdata.corpora.ratings.flags import ColumnFlags
from empdata.corpora.ratings.item_columns import check_unique_items
from empdata.corpora.ratings.reshaping.nested import holds_lists, list_in, with_entries
from empdata.schemas.errors import listing, quoted


def expand_rating_lists(table: Table, flags: ColumnFlags) -> tuple[Table, ColumnFlags]:
    """Return a row for each rating, and flags for that table. A * in --value matches the question."""
    if flags.layout != "anonymous":
        return table, flags
    columns: dict[int, str] = {}
    for name in flags.value or ["value"]:
        if is_pattern(table, name):
            columns |= matching(table, name, "--value")
        elif (index := table.find(name)) is not None:
            columns[index] = name
    lists = [index for index in columns if holds_lists(table, index)]
    separator = None if lists else flags.separator
    if separator:
        lists = [index for index in columns if any(separator in cell for cell in table.columns[index])]
    if not lists:
        return table, flags
    item = named(table, flags.item, "--item") or [index for index in [table.find("item")] if index is not None]
    item = item or [index for index in [table.find("id")] if index is not None]
    question = named(table, [name for name in flags.question if name], "--question")
    if not flags.question and (index := table.find("question")) is not None and index not in (*item, *columns):
        question = [index]
    is_unique = not item or len(set(table.together([*item, *question]))) == len(table.rows)
    # With an item in several rows, a list without repeats is one rater's set of choices.
    if not is_unique and not any(has_repeats(table.columns[index], separator) for index in lists):
        return table, flags
    check_unique_items(table, item, question)
    if skipped := [quoted(table.header[index]) for index in columns if index not in lists]:
        table = table.noting(f"{table.name}: not read, since they hold no lists of ratings: {listing(skipped)}.")
    item_names, questions = [table.header[index] for index in item], [columns[index] for index in lists]
    added = {columns[index]: table.columns[index] for index in lists}
    if not item:
        added["item"] = [str(number) for number in range(1, len(table.rows) + 1)]
    table = table.with_columns(added, without=lists)
    table = with_entries(table, list(map(table.header.index, questions)), separator, is_aligned=False)
    questions = [name for name in questions if name in table.header] or questions
    return table, replace(flags, item=item_names or ["item"], value=questions, has_numbered_items=not item)


def split_entries(cell: str, separator: str | None) -> list[str]:
    entries = cell.split(separator) if separator else list_in(cell.strip()) or []
    return [text for entry in entries if entry is not None and (text := str(entry).strip())]


def has_repeats(cells: Sequence[str], separator: str | None) -> bool:
    """Whether any cell holds an entry twice, which a set of choices can't."""
    return any(len(set(entries := split_entries(cell, separator))) < len(entries) for cell in cells)
