"""The rows of rating files that name an item and have no answer, as after a tied vote of a model's samples."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from empdata.corpora.formats.table import Table
from empdata.corpora.ratings.cells import cells_of
from empdata.corpora.ratings.flags import ColumnFlags
from empdata.schemas.ratings import Mask


def list_unanswered(
    tables: Sequence[Table], rows_by_question: Mapping[str, pd.DataFrame], flags: ColumnFlags
) -> dict[str, list[pd.DataFrame]]:
    """Return, by question, a frame for each table with such rows: `item`, and `rater` and `group` if it has them.

    `rows_by_question` has the `table` and `index` of each rating's source row.
    """
    unanswered: dict[str, list[pd.DataFrame]] = {}
    for number, table in enumerate(tables):
        is_empty: dict[str, Mask] = {}
        for question, rows in rows_by_question.items():
            if len(indexes := rows["index"].to_numpy()[rows["table"].to_numpy() == number]):
                is_empty[question] = np.bincount(indexes, minlength=len(table.rows)) == 0
        if not any(mask.any() for mask in is_empty.values()) or "item" not in (keys := _read_keys(table, flags)):
            continue
        # Where no row answers two questions, each row is about the one that its question column names.
        is_long = "question" in keys and sum((~mask).sum() for mask in is_empty.values()) <= len(keys)
        for question, mask in is_empty.items():
            is_asked = keys["question"] == question if is_long and len(is_empty) > 1 else True
            unanswered.setdefault(question, []).append(keys[(keys["item"] != "") & mask & is_asked])
    return unanswered


def _read_keys(table: Table, flags: ColumnFlags) -> pd.DataFrame:
    names = {"item": flags.item or ["item"], "question": flags.question or ["question"], "group": flags.by}
    names["rater"] = () if flags.rater[1:] else flags.rater or ["rater"]
    columns = {key: [index for name in names[key] if (index := table.find(name)) is not None] for key in names}
    return pd.DataFrame(
        {key: cells_of(table, *columns[key]) for key in names if 0 < len(columns[key]) == len(names[key])}
    )
