"""The groups of `--by`. A missing value is in no group, and a number with many values is cut into quartiles."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from empdata.corpora.formats.table import JOINT, Table
from empdata.corpora.ratings.ids import merge_label_spellings
from empdata.corpora.ratings.reading import natural
from empdata.corpora.ratings.values import is_gap, is_gap_among_numbers
from empdata.schemas.errors import counted, listing, quoted
from empdata.schemas.ratings import Ratings
from empdata.schemas.scale import parse_number

MAX_NUMERIC_GROUPS = 12
_QUANTILE_COUNT = 4
# Numbers under these names are identifiers, whose order means nothing.
_IDENTIFIER = re.compile(
    r"(?i:(.*[\W_])?(ids?|rater|annotator|worker|item|system|model|condition|group|prompt|question|batch|bin|round))"
    r"|.*[a-z]I[dD]"
)
# One column's cell in what `Table.together` made of several.
_PART = re.compile(rf"((?:\\.|[^\\{JOINT}])*){JOINT}", re.DOTALL)


def assign_groups(name: str, value_by_key: Mapping[str, str], notes: list[str]) -> dict[str, str]:
    """Return the group of each item or rater in `value_by_key` that has one, by the attribute `name`."""
    values = merge_label_spellings(pd.Series(list(value_by_key.values()), dtype="str"), notes).tolist()
    group_by_value = _group_values(name, Counter(values), notes)
    pairs = zip(value_by_key, values, strict=True)
    return {key: group_by_value[value] for key, value in pairs if value in group_by_value}


def format_missing_notes(name: str, keys: Collection[str], unit: str) -> list[str]:
    """Return a note on the `keys` that have no value of `name`, if there are any."""
    examples = listing(sorted(keys, key=natural), 3)
    return [f"{name} is not known for {counted(len(keys), unit)} ({examples}), left out of the groups."] if keys else []


def group_file_ratings(ratings: Ratings, by: Sequence[str]) -> Ratings:
    """Return `ratings` with groups in the group column, which holds the cells of the columns `by`."""
    if not by or "group" not in ratings.about:
        return ratings
    codes, names = pd.factorize(ratings.column("group").astype("string[pyarrow]").fillna(""))
    notes, columns = list(ratings.notes), list[Sequence[str]]()
    for name, cells in zip(by, zip(*(split_group(one, len(by)) for one in names), strict=True), strict=True):
        cell_codes, values = pd.factorize(np.array(cells, object))
        # Each item or rater counts once, whichever of the two the column describes.
        pairs = min(
            (pd.unique(unit * len(values) + cell_codes[codes]) for unit in (ratings.item, ratings.rater)),
            key=lambda pairs: len(pairs) / len(pd.unique(pairs // len(values))),
        )
        counts = dict(zip(values, np.bincount(pairs % len(values)).tolist(), strict=True))
        group_by_value = _group_values(name, counts, notes)
        columns.append([group_by_value.get(cell, "") for cell in cells])
    joined = Table("", [], columns, []).together(range(len(by)))
    groups = [group if all(cells) else "" for group, *cells in zip(joined, *columns, strict=True)]
    return replace(replace_groups(ratings, groups, codes), notes=notes)


def replace_groups(ratings: Ratings, names: Sequence[str], codes: np.ndarray) -> Ratings:
    """Return `ratings` with each rating in the group that its code indexes in `names`."""
    code_by_row = np.zeros(len(ratings.about), np.intp)
    code_by_row[ratings.row] = codes
    groups = pd.array(list(names), dtype="string[pyarrow]").take(code_by_row)
    return replace(ratings, about=ratings.about.assign(group=groups))


def split_group(name: str, column_count: int) -> list[str]:
    """Return the cells that `Table.together` joined into `name`."""
    cells = [re.sub(r"\\(.)", r"\1", part) for part in _PART.findall(name + JOINT)] if column_count > 1 else [name]
    return (cells + [""] * column_count)[:column_count]


def _group_values(name: str, counts: Mapping[str, int], notes: list[str]) -> dict[str, str]:
    """Map each value in `counts` that is not missing to its group."""
    numbers = _parse_quantities([value for value in counts if value and not is_gap_among_numbers(value)])
    is_cut = len(set(numbers.values())) > MAX_NUMERIC_GROUPS and not _IDENTIFIER.fullmatch(name)
    present = numbers.keys() if is_cut else {value for value in counts if value and not is_gap(value)}
    if gaps := sorted(counts.keys() - present - {""}):
        notes.append(f"{name}: {listing([quoted(gap) for gap in gaps])} read as no value, which is in no group.")
    if not is_cut:
        return {value: value for value in present}
    values = sorted(numbers, key=lambda value: (numbers[value], value))
    _, codes = np.unique([numbers[value] for value in values], return_inverse=True)
    sizes = np.bincount(codes, [counts[value] for value in values])
    # By midrank, so that equal numbers share a range.
    quantiles = ((sizes.cumsum() - sizes / 2) * _QUANTILE_COUNT // sizes.sum())[codes]
    ranges = defaultdict(list)
    for value, quantile in zip(values, quantiles.tolist(), strict=True):
        ranges[quantile].append(value)
    first, *inner, last = ranges.values()
    # The outer ranges are open, since the minimum or maximum of a raters' attribute is one person's value.
    bounds = [
        f"up to {first[-1]}",
        *(" to ".join(dict.fromkeys([one[0], one[-1]])) for one in inner),
        f"from {last[0]}",
    ]
    labels = {
        f"Q{index}: {one}": members for index, (one, members) in enumerate(zip(bounds, ranges.values(), strict=True), 1)
    }
    notes.append(
        f"{name} is a number with {len(sizes):,} values, so the groups are its quartiles: {'; '.join(labels)}. "
        "For other groups, add a column that names them in words."
    )
    return {value: label for label, members in labels.items() for value in members}


def _parse_quantities(values: Collection[str]) -> dict[str, float]:
    """Map each of `values` to its number. Empty unless all are numbers; 007 is an identifier."""
    has_thousands = all(re.fullmatch(r"-?[1-9]\d{0,2}(,\d{3})+(\.\d+)?", value) for value in values if "," in value)
    numbers = {}
    for value in values:
        if (
            re.match(r"0\d", value)
            or (number := parse_number(value.replace(",", "" if has_thousands else "."))) is None
        ):
            return {}
        numbers[value] = number
    return numbers
