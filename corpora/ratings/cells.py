"""A table's columns as pandas text, without a Python string for each cell."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from empdata.corpora.formats.regular import ArrowColumn
from empdata.corpora.formats.table import Table
from empdata.corpora.ratings.numbering import is_plain, numbered
from empdata.schemas.ratings import Codes


def long_part(columns: dict[str, object], size: int) -> pd.DataFrame:
    same = {key: _categories(np.zeros(size, np.int8), [one]) for key, one in columns.items() if isinstance(one, str)}
    return pd.DataFrame(columns | same | {"index": np.arange(size, dtype=np.int32)}, copy=False)


def joined(frames: list[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(frames, ignore_index=True) if frames[1:] else frames[0]


def column_by_column(
    table: Table, columns: Mapping[int, Mapping[str, str]], of_rows: Mapping[str, pd.Series[str]]
) -> pd.DataFrame:
    """A long row for each filled cell of these columns, with what its column and its row say about it."""
    value = tidied(*(table.columns[at] for at in columns))
    filled = np.flatnonzero(value != "")
    column, index = np.divmod(filled, len(table.rows))
    about = list(columns.values())
    found: dict[str, Any] = {key: pd.Categorical([one[key] for one in about])[column] for key in about[0]}
    found |= {key: cells.array[index] for key, cells in of_rows.items()}
    return pd.DataFrame(found | {"value": value.array[filled], "index": index})


def row_numbers(table: Table) -> pd.Series[str]:
    return tidied([str(number + 1) for number in range(len(table.rows))])


def cells_of(table: Table, *columns: int) -> pd.Series[str]:
    return tidied(table.together(columns))


def tidied(*columns: Sequence[str]) -> pd.Series[str]:
    """The columns' cells, one column after the other."""
    return pd.Series(_tidy(*columns), dtype="string[pyarrow]")


def _tidy(*columns: Sequence[str]) -> pa.ChunkedArray:
    parts = [one.cells.chunks if isinstance(one, ArrowColumn) else [pa.array(one, pa.string())] for one in columns]
    if is_plain(given := pa.chunked_array(chain(*parts), pa.string())):
        return given
    cells = pd.Series(given, dtype="string[pyarrow]")
    if not pc.all(pc.string_is_ascii(given)).as_py():
        # macOS writes é as two characters, and a web page's space may be a no-break one.
        cells = cells.str.normalize("NFC").str.replace("\xa0", " ")
    return pa.table({"cells": cells.str.strip()})["cells"]


def names_of(table: Table, columns: Sequence[int]) -> pd.Series[str]:
    """Of items or raters, as sorted categories, so that all later work is on their numbers."""
    codes, names = numbered(_tidy(table.together(columns)))
    return pd.Series(_categories(codes, pd.array(names, dtype="string")))


def blanks(cells: pd.Series[str]) -> Codes:
    """The positions of the empty ones."""
    # To compare categories with a text, pandas would hash them all.
    if cells.dtype == "category":
        return np.flatnonzero(np.isin(cells.cat.codes, np.flatnonzero(cells.cat.categories == "")))
    return np.flatnonzero((cells == "").to_numpy(dtype=bool, na_value=False))


def _categories(codes: np.ndarray, names: Any) -> Any:
    return pd.Categorical.from_codes(codes, names, validate=False)
