"""What a layout of rating files provides. It only turns its file into long rows of text; others check the values."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import pandas as pd

from empdata.corpora.formats.any_file import Source
from empdata.corpora.formats.table import Table
from empdata.corpora.ratings.flags import ColumnFlags
from empdata.schemas.errors import InputError

# The question under which a layout gives the raters' written reasons.
EXPLANATION = "(explanation)"


class UnclearColumns(InputError):
    """The flags don't say how to read a file. `suggest_flags` adds a command that does, or the candidates."""

    # Set by the reader: every table with its source, and the index of the one that failed.
    origins: Sequence[Source] = ()
    tables: Sequence[Table] = ()
    table_index = 0


@dataclass(frozen=True)
class LongRows:
    # question, item, rater and value as text, and the `index` of the file's row; perhaps seconds.
    frame: pd.DataFrame
    notes: list[str]
    # Questions whose answers are prose, not ratings.
    written: set[str] = field(default_factory=set)
    # The column that has only the rows' numbers for names, which mean something else in another file.
    numbered: Literal["item", "rater"] | None = None
    is_one_raters: bool = False


class Layout(ABC):
    # Names by which its header is found below a title.
    header_names: tuple[str, ...] = ()

    @abstractmethod
    def fits(self, table: Table, flags: ColumnFlags) -> bool: ...

    @abstractmethod
    def read(self, table: Table, flags: ColumnFlags) -> LongRows: ...

    def across_files(self, frame: pd.DataFrame, flags: ColumnFlags) -> tuple[pd.DataFrame, list[str]]:
        """A last look at the rows of all its files, which `table` numbers. Gives the rows that count, and notes."""
        return frame, []
