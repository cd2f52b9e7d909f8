"""Recognize columns that count an item's ratings in each category."""

import re
from collections.abc import Collection, Sequence
from itertools import combinations

import numpy as np

from empdata.corpora.formats.table import Table, plain_name
from empdata.corpora.ratings.columns import SUMMARY, is_id
from empdata.corpora.ratings.values import is_gap_among_numbers, number_of_cell

# Matches the plain name of a column that holds the number of an item's ratings.
_RATING_COUNT = re.compile(
    r"n|count|(n|num|number|total)(of)?(raters|ratings|votes|annotat(ors|ions)|coders|workers|judge?ments|responses)"
)
_SAMPLE_ROWS, _MAX_SEARCH_COLUMNS = 300, 40
# With fewer rows, ratings can have equal sums by chance.
_MIN_ROWS, _MIN_ROWS_FOR_SUBSET, _MIN_ROWS_FOR_UNEQUAL_SUMS = 5, 8, 12


def parse_count(cell: str) -> int | None:
    """Return a non-negative integer, 0 for an empty or missing cell, and None for anything else."""
    if not cell.strip() or is_gap_among_numbers(cell.strip()):
        return 0
    number = number_of_cell(cell.strip())
    return int(number) if number is not None and 0 <= number < 2**31 and number.is_integer() else None


def list_integer_columns(table: Table, without: Collection[int] = ()) -> list[int]:
    """Return the columns that could hold counts, which excludes ids and totals."""
    return [
        index
        for index, name in enumerate(table.header)
        if index not in without
        and not (_RATING_COUNT.fullmatch(plain_name(name)) or SUMMARY.fullmatch(plain_name(name)))
        and None not in map(parse_count, set(cells := table.columns[index][:_SAMPLE_ROWS]))
        # "no" is a category too.
        and not (is_id(name, cells) and (plain_name(name) != "no" or (index == 0 and len(set(cells)) == len(cells))))
    ]


def find_count_columns(table: Table, candidates: Sequence[int]) -> list[int]:
    """Return the longest run of `candidates` whose row sums show that they are counts, or an empty list."""
    sample = table.head(_SAMPLE_ROWS)
    parsed = {index: list(map(parse_count, sample.columns[index])) for index in candidates}
    # A column with the same positive number in each row would fit any constant sum.
    usable = [index for index, counts in parsed.items() if None not in counts and (len({*counts}) > 1 or not counts[0])]
    if len(usable) < 2 or len(sample.rows) < _MIN_ROWS:
        return []
    counts = np.array([parsed[index] for index in usable]).T
    is_blank = np.array([[number_of_cell(cell) is None for cell in sample.columns[index]] for index in usable]).T
    totals = [
        list(map(parse_count, cells))
        for name, cells in zip(sample.header, sample.columns, strict=True)
        if _RATING_COUNT.fullmatch(plain_name(name))
    ]
    runs = [(0, len(usable))]
    if len(sample.rows) >= _MIN_ROWS_FOR_SUBSET and len(usable) <= _MAX_SEARCH_COLUMNS:
        runs = sorted(combinations(range(len(usable) + 1), 2), key=lambda run: run[0] - run[1])
    for start, end in runs:
        run, sums = counts[:, start:end], counts[:, start:end].sum(axis=1)
        if end - start < 2 or sums.min() < 1 or sums.max() < 2 or len(np.unique(run[~is_blank[:, start:end]])) < 2:
            continue
        # Two raters of whom one reversed a scale from 1 up have a constant sum too.
        if sums.tolist() in totals or (np.ptp(sums) == 0 and not run.all()) or _is_constant_sum_of_many(run):
            return usable[start:end]
    return usable if not is_blank.any() and _has_nearly_constant_sums(counts) else []


def _is_constant_sum_of_many(counts: np.ndarray) -> bool:
    """Rankings have constant sums too, but hold the same numbers in every row."""
    is_ranking = not np.ptp(np.sort(counts, axis=1), axis=0).any()
    return counts.shape[1] > 2 and not np.ptp(counts.sum(axis=1)) and not is_ranking


def _has_nearly_constant_sums(counts: np.ndarray) -> bool:
    """The variance of a sum of ratings is at least about the sum of their variances. That of counts is far less."""
    is_large = counts.shape[0] >= _MIN_ROWS_FOR_UNEQUAL_SUMS and counts.shape[1] > 2 and counts.max() > 1
    return bool(is_large and (counts == 0).mean() >= 0.2 and counts.sum(axis=1).var() < 0.2 * counts.var(axis=0).sum())
