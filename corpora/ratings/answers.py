"""One question's cells from files as numbers, with every doubt about them said or refused."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from empdata.corpora.ratings import gap_codes, respelling
from empdata.corpora.ratings.long_table import RatingCells
from empdata.corpora.ratings.reading import Reading
from empdata.corpora.ratings.values import CELL_ERROR, MANY, Coding, number_of_cell
from empdata.schemas.errors import InputError, counted, listing, quoted
from empdata.schemas.scale import number_text


@dataclass
class Answers:
    name: str
    rows: pd.DataFrame
    cells: RatingCells
    reading: Reading
    notes: list[str]

    def coded(self) -> tuple[pd.DataFrame, Coding]:
        """The rows that are no gaps, each with its `number`."""
        code, distinct = pd.factorize(self.rows["value"])
        is_continuous = len(distinct) > MANY and None not in map(number_of_cell, distinct[:MANY])
        if self.reading.missing:
            # Before and after, since a code may come with a label, as in "9 - Don't know".
            self._drop_declared()
            self._respell(self.rows["value"].unique().tolist())
            self._drop_declared()
        if self.reading.missing or (not is_continuous and self._respell(distinct.tolist())):
            code, distinct = pd.factorize(self.rows["value"])
        numbers, coding = self.reading.coded(self.name, code, distinct, self._refusal)
        self.rows = self.rows.assign(number=numbers)
        self._drop(np.isnan(numbers))
        if coding.scale.words:
            self._check_one_vocabulary()
        elif not (self.reading.scale or self.reading.order or self.reading.question_for(self.name)):
            self._check_outliers()
        return self.rows, coding

    def _refusal(self, wrong: Sequence[str], what: str, mend: str) -> InputError:
        rows, where = self.rows, self.cells.where
        others = rows[rows["value"].isin(wrong[1:])]
        more = f"\nThe same goes for {where(others)}." if len(others) else ""
        what = what.replace("the answer is", f"{self.name} is", 1)
        return InputError(f"{where(rows[rows['value'] == wrong[0]])}: {what}.{more}\n{mend}")

    def _drop(self, is_gap: np.ndarray) -> None:
        if not is_gap.any():
            return
        gaps = self.rows[is_gap]
        spellings = gaps["value"].unique().tolist()
        errors = gaps[gaps["value"].isin([one for one in spellings if CELL_ERROR.fullmatch(one)])]
        failed = f" A formula failed in {self.cells.where(errors)}." if len(errors) else ""
        self.notes.append(
            f"{self.name}: {counted(len(gaps), 'cell')} with {listing(list(map(quoted, spellings)))} read as missing."
            f"{failed}"
        )
        self.rows = self.rows[~is_gap]
        if self.rows.empty:
            raise InputError(f"{self.cells.where(gaps)}: every rating of {self.name} is missing.")

    def _drop_declared(self) -> None:
        declared = gap_codes.declared(self.rows["value"].unique().tolist(), self.reading.missing)
        self._drop(self.rows["value"].isin(declared).to_numpy())

    def _respell(self, distinct: list[str]) -> bool:
        reading, separator = self.reading, self.reading.columns.separator
        if question := reading.question_for(self.name):
            found = respelling.for_question(distinct, question, separator)
        elif reading.order:
            return False
        else:
            found = respelling.for_guess(distinct, reading.level, separator, self._refusal)
        if found.note:
            self.notes.append(f"{self.name}: {found.note}.")
        if found.cells:
            value = self.rows["value"].astype(str)
            self.rows = self.rows.assign(value=value.map(found.cells).fillna(value).astype(str))
        return bool(found.cells)

    def _check_one_vocabulary(self) -> None:
        """One rater's 4 may be the others' "Agree", and as two categories they would never agree."""
        if self.reading.level or self.reading.question_for(self.name):
            return
        numbers = [cell for cell in self.rows["value"].unique() if number_of_cell(cell) is not None]
        is_number = self.rows["value"].isin(numbers)
        with_numbers, with_words = (set(self.rows["rater"][side].unique()) for side in (is_number, ~is_number))
        if len(numbers) > 1 and with_numbers.isdisjoint(with_words):
            word = self.rows["value"][~is_number].iloc[0]
            what = f"the answer is {quoted(numbers[0])}, but other raters answer in words, such as {quoted(word)}"
            mend = "Write all answers in one way, or give a --protocol whose options have these numbers and labels."
            raise self._refusal(numbers, what, mend)

    def _check_outliers(self) -> None:
        found = gap_codes.outliers(self.rows["number"].to_numpy())
        if found is None:
            return
        cells = self.rows["value"][self.rows["number"].isin(found.numbers)].unique().tolist()
        low, high = (number_text(end) for end in found.others)
        ends = ",".join(number_text(end([*found.numbers, *found.others])) for end in (min, max))
        what = f"the answer is {quoted(cells[0])}, but the other answers run from {low} to {high}"
        mend = f"If this stands for a missing rating, pass {found.flags}. If it is a rating, pass --scale={ends}."
        if found.are_surely_codes:
            raise self._refusal(cells, what, mend)
        self.notes.append(f"{self._refusal(cells, f'{what}. It was counted as a rating', mend)}".replace("\n", " "))
