"""The long table of ratings: what files and the store are read into, and what every statistic takes."""

import hashlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from empdata.schemas.errors import InputError, quoted, suggestion
from empdata.schemas.hashing import encoded
from empdata.schemas.records import Chance
from empdata.schemas.scale import Level, Scale

Floats = NDArray[np.float64]
Codes = NDArray[np.intp]
Mask = NDArray[np.bool_]
Names = NDArray[np.object_]

NO_PAIRS = "no item has two ratings"
NO_RATERS = "the ratings have no rater ids"
# What may be known of a rating besides its value. `stratum` is present only if `group` involves an attribute of the
# raters, and holds the part of `group` that is about the items.
ABOUT = (
    *("split", "round", "group", "stratum", "within", "story_a", "story_b"),
    *("seconds", "batch", "bin", "kind", "version", "study_round", "confidence", "table"),
)


@dataclass(frozen=True, eq=False)
class Ratings:
    """A row for each rating. A rater answers a question about an item at most once.

    `item` and `rater` are positions in `items` and `raters`, without gaps, and `question` a position in `scales`.
    A statistic takes the table of one question, from `by_question`.
    """

    question: Codes
    item: Codes
    rater: Codes
    value: Floats
    scales: dict[str, Scale]
    items: Names
    raters: Names
    # Each rating's row in `about`, which holds the ABOUT columns and is never copied.
    row: Codes
    about: pd.DataFrame
    excluded: frozenset[str] = frozenset()
    # Answers in words, such as explanations.
    written: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=["question", "item", "rater", "value"]))
    # What the reader has to say about the ratings.
    notes: list[str] = field(default_factory=list)
    # Without ids, `rater` only numbers the ratings of an item.
    has_raters: bool = True
    # From files: the audit in their columns `chance` and `drawn`, and by question the rows that have no answer.
    audit: Mapping[str, Chance] = field(default_factory=dict)
    unanswered: Mapping[str, list[pd.DataFrame]] = field(default_factory=dict)

    @classmethod
    def of(cls, questions: Mapping[str, tuple[pd.DataFrame, Scale]]) -> Self:
        """From each question's item, rater and number. Sorted, so that sums don't depend on the order of the rows."""
        parts = [rows for rows, _ in questions.values()] or [pd.DataFrame(columns=["item", "rater", "number"])]
        rows = pd.concat(parts) if len(parts) > 1 else parts[0]
        question = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
        (items, item), (raters, rater) = _numbered(rows["item"]), _numbered(rows["rater"])
        keys, order = _sorted((question * len(items) + item) * len(raters) + rater)
        # Quicker than to fetch them from their old rows.
        place = keys // max(len(raters), 1)
        item, rater = place - question * len(items), keys - place * len(raters)
        value = rows["number"].to_numpy(dtype=np.float64)[order]
        scales = {name: scale for name, (_, scale) in questions.items()}
        about = rows[[name for name in ABOUT if name in rows]]
        return cls(question, item, rater, value, scales, items, raters, order, about)

    @classmethod
    def from_codes(cls, item: ArrayLike, rater: ArrayLike, value: ArrayLike, scale: Scale) -> Self:
        """One question's ratings, where items and raters have whole numbers for names."""
        (items, item), (raters, rater) = _used(np.asarray(item, np.intp)), _used(np.asarray(rater, np.intp))
        value, row = np.asarray(value, np.float64), np.arange(len(item))
        return cls(row * 0, item, rater, value, {"": scale}, items, raters, row, pd.DataFrame())

    def __len__(self) -> int:
        return len(self.value)

    @property
    def name(self) -> str:
        (name,) = self.scales
        return name

    @property
    def scale(self) -> Scale:
        return self.scales[self.name]

    @cached_property
    def by_question(self) -> list[Self]:
        if len(self.scales) == 1:
            return [self] if self else []
        return [
            replace(self.where(self.question == at), question=np.zeros(size, np.intp), scales={name: scale})
            for at, (name, scale) in enumerate(self.scales.items())
            if (size := np.count_nonzero(self.question == at))
        ]

    @cached_property
    def counted(self) -> Self:
        """Without the excluded raters."""
        return self.where(~self.by_raters(self.excluded)) if self.excluded else self

    @property
    def first_pass(self) -> Self:
        return self.where(~self.has("round", "top-up"))

    def where(self, keep: Mask) -> Self:
        """The ratings where `keep` is true, with items and raters numbered anew."""
        if keep.all():
            return self
        (items, item), (raters, rater) = _used(self.item[keep]), _used(self.rater[keep])
        kept = replace(self, question=self.question[keep], value=self.value[keep], row=self.row[keep])
        return replace(kept, item=item, rater=rater, items=self.items[items], raters=self.raters[raters])

    def of_questions(self, names: Collection[str]) -> Ratings:
        return self.where(np.array([name in names for name in self.scales], dtype=bool)[self.question])

    def of_items(self, names: Collection[str]) -> Self:
        return self.where(np.array([name in names for name in self.items], dtype=bool)[self.item])

    def by_raters(self, names: Collection[str]) -> Mask:
        return np.array([name in names for name in self.raters], dtype=bool)[self.rater]

    def need_raters(self, what: str) -> None:
        if not self.has_raters:
            raise InputError(f"{what} needs to know who gave each rating, but {NO_RATERS}.")

    def check_raters(self, flag: str, names: Collection[str]) -> None:
        for name in sorted(set(names) - set(self.raters)):
            raise InputError(f"{flag}: there is no rater {quoted(name)}.{suggestion(name, self.raters)}")

    def column(self, name: str) -> pd.Series[Any]:
        """One of the ABOUT columns, empty where it is not known."""
        if name not in self.about:
            return pd.Series(np.full(len(self), np.nan))
        return self.about[name].iloc[self.row].reset_index(drop=True)

    def has(self, column: str, *values: str) -> Mask:
        return self.column(column).isin(values).to_numpy() if column in self.about else np.zeros(len(self), bool)

    def distinct(self, column: str) -> set[str]:
        return set(self.column(column).dropna().unique()) - {""} if column in self.about else set()

    def at_level(self, level: Level) -> Self:
        return replace(self, scales={self.name: replace(self.scale, level=level)})

    @cached_property
    def sizes(self) -> Codes:
        """How many ratings each item has."""
        return np.bincount(self.item)

    def raters_by_item(self) -> dict[str, set[str]]:
        given: dict[str, set[str]] = {}
        for item, rater in zip(self.items[self.item], self.raters[self.rater], strict=True):
            given.setdefault(item, set()).add(rater)
        return given

    def in_pieces(self, *, free: bool = False) -> tuple[Self, Codes]:
        """For spans and comparisons: ratings whose items are the tokens or candidates, and each of those's own item.

        The new items have their numbers for names. `free` leaves out a set's last, which follows from the others.
        """
        pieces = [np.array(one.values[: -1 if free else None], np.float64) for one in self.scale.pieces]
        word = self.value.astype(np.intp)
        lengths, widths = np.array(list(map(len, pieces)), np.intp)[word], np.zeros(len(self.items), np.intp)
        widths[self.item] = lengths
        of = np.repeat(np.arange(len(self)), lengths)
        item = (np.cumsum(widths) - widths)[self.item[of]] + np.arange(len(of)) - (np.cumsum(lengths) - lengths)[of]
        value = np.concatenate([np.zeros(0), *(pieces[at] for at in word)])
        scale = Scale(self.scale.level, value.min(initial=0), value.max(initial=1))
        found = replace(self, question=self.question[of], rater=self.rater[of], row=self.row[of], value=value)
        found = replace(found, item=item, items=np.arange(widths.sum()).astype(object), scales={self.name: scale})
        return found, np.repeat(np.arange(len(widths)), widths)

    def as_wholes(self) -> Self:
        """For spans and comparisons: answers that say the same of each piece are one category, whatever their item."""
        words, code = np.unique([" ".join(map(str, one.values)) for one in self.scale.pieces], return_inverse=True)
        scale = Scale("nominal", 0, len(words) - 1, tuple(map(str, words)))
        return replace(self, value=code[self.value.astype(np.intp)].astype(np.float64), scales={self.name: scale})

    def pairable(self) -> Self:
        """The ratings of items that have two or more."""
        return self if (self.sizes >= 2).all() else self.where((self.sizes >= 2)[self.item])

    def why_undefined(self) -> str | None:
        """For pairable ratings: why no coefficient that corrects for chance exists."""
        if not len(self):
            return NO_PAIRS
        return None if np.ptp(self.value) else f"no variance: every pairable rating is {self.scale.name(self.value[0])}"

    def categories(self) -> tuple[Floats, Codes]:
        return np.unique(self.value, return_inverse=True)

    def counts(self) -> Floats:
        """A row for each item, and a column for each category."""
        distinct, code = self.categories()
        cells = np.bincount(self.item * len(distinct) + code, minlength=len(self.items) * len(distinct))
        return cells.reshape(-1, len(distinct)).astype(np.float64)

    @cached_property
    def tally(self) -> Floats | None:
        """For a short scale of whole numbers: a row for each item, and a column for each point from the lowest seen."""
        if not len(self) or not -1000 < (low := self.value.min()) <= (high := self.value.max()) < 1000:
            return None
        whole, points = self.value.astype(np.intp), int(high - low) + 1
        if points > 32 or len(self.items) * points > 4 * len(self) or not np.array_equal(whole, self.value):
            return None
        cells = np.bincount(self.item * points + (whole - int(low)), minlength=len(self.items) * points)
        return cells.reshape(-1, points).astype(np.float64)

    @property
    def fingerprint(self) -> str:
        """Changes whenever the labels might. Stores keep it, so its recipe is fixed."""
        # The `digest` of a list with each question's name, items, item, value and words, a stretch at a time.
        running, step = hashlib.sha256(b"[["), 50_000
        for at, rated in enumerate(self.counted.by_question):
            running.update((b",[" if at else b"[") + encoded(rated.name))
            for column in (rated.items, rated.item, rated.value):
                running.update(b",[")
                for start in range(0, len(column), step):
                    running.update((b"," if start else b"") + encoded(column[start : start + step].tolist())[1:-1])
                running.update(b"]")
            running.update(b"," + encoded(rated.scale.words) + b"]")
        running.update(b"]]")
        return running.hexdigest()


def sums(groups: Codes, weights: Floats) -> Floats:
    return np.bincount(groups, weights).astype(np.float64, copy=False)


def _used(codes: NDArray[Any]) -> tuple[NDArray[Any], Codes]:
    """What `np.unique` gives with its inverse, without the sort."""
    is_used = np.bincount(codes) > 0
    if is_used.all():
        return np.arange(len(is_used)), codes.astype(np.intp, copy=False)
    return np.flatnonzero(is_used), (np.cumsum(is_used) - 1)[codes]


def _sorted(keys: Codes) -> tuple[Codes, Codes]:
    """The keys in order, and their rows. `sort` is four times as quick as `argsort`, so a key carries its row along."""
    bits = len(keys).bit_length()
    if int(keys.max(initial=0)).bit_length() + bits > 63:
        order = np.argsort(keys)
        return keys[order], order
    packed = keys << bits | np.arange(len(keys))
    packed.sort()
    return packed >> bits, packed & (1 << bits) - 1


def _numbered(names: pd.Series[str]) -> tuple[Names, Codes]:
    # The readers' categories are sorted already.
    coded = names.astype("category").cat
    used, codes = _used(coded.codes.to_numpy())
    return coded.categories[used].to_numpy(dtype=object), codes
