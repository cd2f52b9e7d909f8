"""The column that names each row's question."""

import pandas as pd

from empdata.corpora.formats.table import Table
from empdata.corpora.ratings.cells import cells_of
from empdata.corpora.ratings.columns import named
from empdata.corpora.ratings.flags import ColumnFlags
from empdata.schemas.errors import quoted

_MOST_QUESTIONS, _FEW_ITEMS = 20, 10


def question_columns(
    table: Table, flags: ColumnFlags, item: pd.Series[str] | None, taken: list[int]
) -> tuple[list[int], list[str]]:
    """Those of --question. Else one called question, unless it holds the items' text; a note then says so."""
    if flags.question:
        return named(table, [name for name in flags.question if name], "--question"), []
    at = table.find("question")
    if at is None or at in taken:
        return [], []
    question = cells_of(table, at)
    pairs = pd.DataFrame({"item": question.index if item is None else item, "question": question}).drop_duplicates()
    distinct = pairs["question"].drop_duplicates()
    is_worded = distinct.str.count(" ").median() >= 3 and len(pairs) < _FEW_ITEMS * len(distinct)
    is_many = len(distinct) > _MOST_QUESTIONS or len(distinct) == len(pairs) > 3
    if len(distinct) < 2 or not pairs["item"].is_unique or not (is_worded or is_many):
        return [at], []
    return [], [
        f"{table.name}: column {quoted(table.header[at])} changes only with the item, so it was taken as the item's "
        "text. If it names the question that raters answered, give --question."
    ]
