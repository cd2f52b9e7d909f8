"""Rows of sums or means under a table, which would pass for further items or raters."""

import re
from collections.abc import Sequence

import numpy as np

from empdata.corpora.formats.table import Table, plain_name
from empdata.corpora.ratings.columns import SUMMARY
from empdata.corpora.ratings.values import MOST_ORDINAL_POINTS, number_of_cell
from empdata.schemas.errors import InputError, quoted

_MOST_ROWS = 10
# These may be items too, so they count only beside a row that is surely a summary.
_ALSO = re.compile(r"n|m|se|var|count|mode|range|min(imum)?|max(imum)?|.*(kappa|alpha|agreement|correlation).*")


def without_summary_rows(table: Table, values: Sequence[int]) -> Table:
    """They are left out where they can't be ratings. A lone row called "Total" that could be is refused."""
    first = max(len(table.rows) - _MOST_ROWS, 1)
    tail = list(zip(*(column[first:] for column in table.columns), strict=True))
    if not any(_label(cells) or _has_fraction(cells, values) for cells in tail) and len(table.rows) > 10_000:
        return table
    numbers = np.array([_numbers(table.columns[at]) for at in values]).T
    for start in range(first, len(table.rows)):
        label, above = _label(tail[start - first]), numbers[:start]
        if label and any(label in column[:start] for column in table.columns):
            continue
        is_odd = _is_no_rating(numbers[start], above)
        # Means can be whole numbers, and then only the standard deviations under them give them away.
        is_odd = is_odd or (not label and any(_is_spread(row, above) for row in numbers[start + 1 : start + 2]))
        if not label and not (is_odd and _sums_up(numbers[start], above)):
            continue
        below = [
            _label(cells, _ALSO) or _label(cells) or _is_no_rating(row, above) or np.isnan(row).all()
            for cells, row in zip(tail[start - first + 1 :], numbers[start + 1 :], strict=True)
        ]
        what = quoted(label) if label else "this row"
        if all(below) and (is_odd or below):
            rows = table.where(*range(start, len(table.rows)))
            return table.taking(range(start)).noting(f"{rows}: left out, since {what} sums up the rows above.")
        if label and (is_odd or len(below) < 3):
            raise InputError(f"{table.where(start)}: {what} looks like a row of totals. Remove or rename it.")
    return table


def _numbers(column: Sequence[str]) -> list[float]:
    number = {cell: np.nan if (found := number_of_cell(cell)) is None else found for cell in set(column)}
    return [number[cell] for cell in column]


def _label(cells: Sequence[str], names: re.Pattern[str] = SUMMARY) -> str | None:
    return next((cell for cell in cells if 0 < len(cell) < 40 and names.fullmatch(plain_name(cell))), None)


def _has_fraction(cells: Sequence[str], values: Sequence[int]) -> bool:
    return any((number_of_cell(cells[at]) or 0) % 1 for at in values)


def _is_no_rating(row: np.ndarray, above: np.ndarray) -> bool:
    """A fraction under whole numbers, or a number far above them and above any short scale."""
    given, row = above[~np.isnan(above)], row[~np.isnan(row)]
    if not len(given) or not len(row):
        return bool(len(row))
    return bool(
        ((row % 1).any() and not (given % 1).any()) or (row > max(2 * abs(given).max(), MOST_ORDINAL_POINTS)).any()
    )


def _is_spread(row: np.ndarray, above: np.ndarray) -> bool:
    if not _is_no_rating(row, above) or np.isnan(row).any() or ((~np.isnan(above)).sum(axis=0) < 2).any():
        return False
    return any(bool((abs(row - np.nanstd(above, axis=0, ddof=less)) <= 0.0051).all()) for less in (0, 1))


def _sums_up(row: np.ndarray, above: np.ndarray) -> bool:
    """Whether it is each column's mean or sum, as far as rounding to one decimal allows."""
    total, count, has = np.nansum(above, axis=0), (~np.isnan(above)).sum(axis=0), ~np.isnan(row)
    return any(bool((abs(row - figure)[has] <= 0.051).all()) for figure in (total, total / np.maximum(count, 1)))
