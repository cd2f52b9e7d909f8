"""Two ratings of one item by one rater."""

import shlex

import pandas as pd

from empdata.corpora.formats.table import plain_name
from empdata.corpora.ratings.cells import cells_of
from empdata.corpora.ratings.columns import TIME
from empdata.corpora.ratings.flags import ColumnFlags
from empdata.corpora.ratings.long_table import RatingCells
from empdata.schemas.errors import InputError, counted, listing, quoted


def without_repeats(name: str, rows: pd.DataFrame, cells: RatingCells, flags: ColumnFlags) -> pd.DataFrame:
    """The same answer counts once, and different answers are refused."""
    repeated = rows[rows.duplicated(["item", "rater"], keep=False)]
    if repeated.empty:
        return rows
    answers = repeated.groupby(["item", "rater"], sort=False, observed=True)["number"].nunique()
    if len(conflicts := answers[answers > 1]):
        item, rater = conflicts.index[0]
        both = repeated[(repeated["item"] == item) & (repeated["rater"] == rater)]
        more = f" {counted(len(conflicts) - 1, 'more case')} like this." if len(conflicts) > 1 else ""
        raise InputError(
            f"{cells.where(both)}: rater {quoted(rater)} gives item {quoted(item)} different answers "
            f"for {name} ({listing([quoted(value) for value in both['value'].unique()])}).{more}\n"
            f"{_other_reading(rows, repeated, cells, flags) or 'Keep the row that counts.'}"
        )
    once = rows.drop_duplicates(["item", "rater"])
    said = f"{name}: {counted(len(rows) - len(once), 'repeated rating')} counted once."
    cells.notes.append(f"{said} {_other_reading(rows, repeated, cells, flags) or ''}".strip())
    return once


def _other_reading(ratings: pd.DataFrame, repeated: pd.DataFrame, cells: RatingCells, flags: ColumnFlags) -> str | None:
    """Flags under which these would be no repeats."""
    within = repeated[repeated.duplicated(["table", "item", "rater"], keep=False)]
    if within.empty:
        if flags.layout is None and repeated["rater"].nunique() == 1:
            return "If each file is another rater's, give --layout rater-files."
        return "If the files number their items each in its own way, name a column of real ids or texts with --item."
    rows = ratings[ratings["table"] == within["table"].iloc[0]]
    table = cells.tables[rows["table"].iloc[0]]
    given = {plain_name(name) for name in (*flags.columns, "value", "confidence")}
    candidates = []
    is_shared = rows.groupby("item", observed=True)["rater"].transform("nunique") > 1
    for index, name in enumerate(table.header):
        if plain_name(name) in given or TIME.fullmatch(plain_name(name)):
            continue
        column = cells_of(table, index)
        split = rows[["item", "rater"]].assign(more=column.array[rows["index"].to_numpy()])
        # A column that differs in nearly every row tells any rows apart.
        if column.nunique() > len(column) / 2 or split.duplicated().any():
            continue
        # So may another answer, by chance, but it also parts the raters of an item.
        if split.duplicated(["item", "more"], keep=False).sum() >= 0.8 * is_shared.sum():
            candidates.append(name)
    if not candidates:
        return None
    name, *others = candidates
    items = [part for one in (*(flags.item or ["item"]), name) for part in ("--item", one)]
    return (
        f"Column {quoted(name)} tells these rows apart. If it names the question, give "
        f"{shlex.join(['--question', name])}. If it is part of the item's name, give {shlex.join(items)}."
        + (f" The other candidates are {listing(list(map(quoted, others)))}." if others else "")
    )
