"""What the exports of rating tools share: their answers are gathered one by one, and some are no ratings."""

import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from empdata.corpora.formats.table import Table, cell_text, plain_name
from empdata.corpora.ratings.cells import tidied
from empdata.corpora.ratings.columns import question_of
from empdata.corpora.ratings.layouts.base import LongRows
from empdata.schemas.errors import InputError, counted, listing, quoted
from empdata.schemas.outcome import Row
from empdata.schemas.scale import parse_number

_SPANS = "`import ratings` reads spans for a protocol that has a span question of that name."
_COLUMNS = ["question", "item", "rater", "value", "index"]


@dataclass
class Export:
    table: Table
    what: str
    notes: list[str]
    written: set[str] = field(default_factory=set)
    # How many answers don't count, by what they are: a skip, a draft.
    left_out: Counter[str] = field(default_factory=Counter)
    # The span questions of the study that it is imported into. Other spans have no text to point into.
    marking: Sequence[str] = ()
    _spans: Counter[str] = field(default_factory=Counter)
    _rows: list[Row] = field(default_factory=list)
    _marks: list[Row] = field(default_factory=list)

    def add(self, index: int, item: str, rater: str, answers: Mapping[str, Any], **more: object) -> None:
        """An answer is a value or a list of them. An empty list is a blank, or else a choice of none."""
        for name in self.marking:
            marks = json.dumps(answers.get(name, [])) if answers else ""
            self._marks.append(dict(zip(_COLUMNS, (name, item, rater, marks, index), strict=True)) | more)
        for name, answer in (one for one in answers.items() if one[0] not in self.marking):
            given = answer if isinstance(answer, list) else [answer]
            self._spans[name] += (spans := sum(isinstance(one, list | dict) for one in given))
            if not spans:
                values = [text for one in given if (text := cell_text(one)).strip()]
                self._rows.append(dict(zip(_COLUMNS, (name, item, rater, values, index), strict=True)) | more)

    def long_rows(self, questions: Sequence[str], *, blank_is_none: bool = False) -> LongRows:
        """Of these questions, or else of all. With `blank_is_none`, a blank among sets is the empty set."""
        answers: dict[str, list[list[str]]] = {}
        for row in self._rows:
            answers.setdefault(row["question"], []).extend([row["value"]] if row["value"] else [])
        prose = {
            name for name in answers if name in self.written or _is_prose(name, list(map("|".join, answers[name])))
        }
        marked = {row["question"] for row in self._marks if row["value"] not in ("", "[]")}
        named = self._named(questions, [*answers, *marked])
        rated, marked = (named - marked, named & marked) if named else (set(answers) - prose, marked)
        sets = {name for name in rated if any(len(one) > 1 for one in answers[name]) and not _ranks(answers[name])}

        def spelled(name: str, values: list[str]) -> str:
            if name in sets and (values or blank_is_none):
                return json.dumps(sorted(values), ensure_ascii=False)
            return ("|" if name in prose else " > ").join(values)

        kept = [
            row | {"question": question_of(row["question"]), "value": spelled(row["question"], row["value"])}
            for row in self._rows
            if row["question"] in rated or row["question"] in prose
        ]
        kept += [row for row in self._marks if row["question"] in marked]
        frame = pd.DataFrame(kept, columns=None if kept else _COLUMNS).astype({"index": int})
        frame = frame.assign(**{column: tidied(frame[column].tolist()) for column in ("item", "rater", "value")})
        return LongRows(frame, self._notes(has_ratings=bool((frame["value"] != "").any())), prose - rated)

    def _named(self, questions: Sequence[str], known: list[str]) -> set[str]:
        found = set()
        for name in questions if known else ():
            spelled = plain_name(name).removeprefix("answer").removesuffix("responses")
            matches = [one for one in known if plain_name(name) == plain_name(one)]
            matches = matches or [one for one in known if spelled == plain_name(one)]
            if "*" in name and not matches:
                pattern = ".+".join(map(re.escape, name.removeprefix("Answer.").split("*")))
                matches = [one for one in known if re.fullmatch(pattern, one, re.IGNORECASE)]
            if not matches:
                kind = " It holds spans, which are not read." if self._spans[name] else ""
                raise InputError(
                    f"{self.table.name} has no answers to {quoted(name)}.{kind} Its questions are {listing(known, 30)}."
                )
            found |= set(matches)
        return found

    def _notes(self, *, has_ratings: bool) -> list[str]:
        name = self.table.name
        notes = [f"{name}: {self.what}{'' if has_ratings else ', with no rating'}.", *self.notes]
        notes += [f"{name}: {counted(count, what)} left out." for what, count in (+self.left_out).items()]
        if spans := +self._spans:
            count = counted(spans.total(), "span or region", "spans or regions")
            notes.append(f"{name}: {count} not read, of {listing(sorted(spans))}. {_SPANS}")
        return notes


def item_column(table: Table, items: Sequence[str], prefix: str, otherwise: str) -> Sequence[str]:
    if not items:
        # What empdata itself sends has the item's own id.
        at = table.find(f"{prefix}item")
        return table.columns[table.need(otherwise, "--item") if at is None else at]
    found = [table.find(item, f"{prefix}{item}") for item in items]
    return table.together(
        [table.need(item, "--item") if at is None else at for item, at in zip(items, found, strict=True)]
    )


def _ranks(answers: list[list[str]]) -> bool:
    """Whether every answer has the same choices, so that only their order can matter."""
    return len(set(map(frozenset, answers))) == 1 < len(set(map(tuple, answers)))


def _is_prose(name: str, answers: list[str]) -> bool:
    """Long or mostly unique words, or words under a name such as `comments`."""
    words = [answer for answer in answers if parse_number(answer) is None]
    if len(words) <= len(answers) / 2:
        return False
    is_varied = len(set(words)) > max(len(words) / 2, 20) or (
        len(set(words)) > len(words) / 2 and max(map(len, words)) > 60
    )
    return is_varied or bool(re.search("comment|feedback|explanation|reasoning|rationale", name.lower()))
