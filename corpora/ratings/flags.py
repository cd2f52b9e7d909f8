"""What the user said about a file's columns."""

from collections.abc import Sequence
from dataclasses import dataclass

from empdata.corpora.formats.table import plain_name
from empdata.schemas.errors import InputError, quoted, suggestion

LAYOUT_NAMES = ("long", "rater-columns", "rater-rows", "rater-files", "anonymous", "counts")


@dataclass(frozen=True)
class ColumnFlags:
    item: Sequence[str] = ()
    rater: Sequence[str] = ()
    value: Sequence[str] = ()
    question: Sequence[str] = ()
    one_hot: Sequence[str] = ()
    by: Sequence[str] = ()
    within: Sequence[str] = ()
    sheet: Sequence[str] = ()
    layout: str | None = None
    no_header: bool = False
    separator: str | None = None
    # The protocol's questions, whose columns are read where no flag names any; and those of them that are spans.
    asked: Sequence[str] = ()
    spans: Sequence[str] = ()
    # Raters that are models. A file without a rater column is that rater's if its stem is among them.
    model_raters: Sequence[str] = ()
    # Whether --scale is given, which says that numbers are ratings even if they add up as counts do.
    has_scale: bool = False
    # Set by reshaping, where the item column that it added holds only row numbers.
    has_numbered_items: bool = False

    def __post_init__(self) -> None:
        if self.layout is not None and self.layout not in LAYOUT_NAMES:
            raise InputError(
                f"--layout is {quoted(self.layout)}, but the layouts are {', '.join(LAYOUT_NAMES)}."
                f"{suggestion(self.layout, LAYOUT_NAMES)}"
            )
        if self.layout == "rater-files" and self.rater:
            raise InputError("With --layout rater-files, a file's or sheet's name is its rater's. Leave out --rater.")
        if self.layout == "counts" and self.rater:
            raise InputError("With --layout counts there are no rater ids. Name the categories with --value.")
        if self.layout == "rater-rows" and self.item:
            raise InputError("With --layout rater-rows, the items are columns. Name them with --value, not --item.")

    @property
    def columns(self) -> list[str]:
        return [name for name in (*self.item, *self.rater, *self.value, *self.question, *self.by, *self.within) if name]

    @property
    def has_rater_column(self) -> bool:
        return self.layout != "rater-files" and not self.is_anonymous

    @property
    def is_anonymous(self) -> bool:
        return self.layout in ("anonymous", "counts")

    def fits_export(self, *rater_columns: str) -> bool:
        """Whether they leave room for a tool's export, which has its raters in one of these columns."""
        is_open = self.layout in (None, "rater-files", "anonymous") and not self.question
        return is_open and {*map(plain_name, self.rater)} <= {*map(plain_name, rater_columns)}
