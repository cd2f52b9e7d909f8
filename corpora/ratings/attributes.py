"""What a rating file says beside the ratings: attributes of items, and a model's confidence."""

from collections.abc import Collection

import pandas as pd

from empdata.corpora.ratings.ids import Where
from empdata.corpora.ratings.rater_kinds import MODEL, normalize_kinds
from empdata.corpora.ratings.values import is_gap_among_numbers, number_of_cell
from empdata.schemas.errors import quoted


def fill_item_attribute(frame: pd.DataFrame, column: str) -> pd.Series[str]:
    """Return `column` with its blanks filled from the item's other rows, if it is constant within every item."""
    cells = frame[column].fillna("")
    if not (is_blank := cells == "").any():
        return cells
    known = frame.loc[~is_blank, ["item", column]].astype(str).drop_duplicates().set_index("item")[column]
    if not known.index.is_unique:
        return cells
    return cells.mask(is_blank, frame["item"].astype(str).map(known).fillna(""))


def parse_confidence(
    frame: pd.DataFrame, model_raters: Collection[str], where: Where, notes: list[str]
) -> pd.Series[float]:
    """Return each model rating's probability of being right. It is NaN for people, and outside 0 to 1."""
    is_model = frame["rater"].isin(model_raters)
    if "kind" in frame:
        is_model |= normalize_kinds(frame["kind"]) == MODEL
    cells = frame["confidence"].fillna("").where(is_model, "")
    numbers = cells.map({cell: number_of_cell(cell) for cell in cells.unique()}).astype(float)
    gaps = [cell for cell in cells[numbers.isna()].unique() if not cell or is_gap_among_numbers(cell)]
    if len(invalid := frame[~numbers.between(0, 1) & ~cells.isin(gaps)]):
        notes.append(
            f"{where(invalid)}: confidence is {quoted(invalid['confidence'].iloc[0])}, but a model's confidence is a "
            "probability from 0 to 1. The column was not read."
        )
        return numbers * float("nan")
    return numbers
