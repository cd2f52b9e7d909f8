"""What each column of a rating file could be, by its name and a sample of its cells."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, islice

from empdata.corpora.formats.table import Table, plain_name
from empdata.corpora.ratings import columns
from empdata.corpora.ratings.item_columns import BOOKKEEPING, STIMULUS
from empdata.corpora.ratings.reshaping.nested import holds_lists
from empdata.corpora.ratings.reshaping.rating_lists import split_entries
from empdata.corpora.ratings.values import number_of_cell

# These match a column's plain name.
RATER_NOUN = re.compile(r"rater|annotator|coder|worker|judge(?!ment)|participant|reviewer|label+er|respondent|assessor")
RATER = re.compile(
    rf"{RATER_NOUN.pattern}|user|subject|person|expert|turker|evaluator|grader"
    r"|^(your)?(code|name|email(address)?|initials)$|^who$|prolific|by(id|email)?$"
)
RATER_ATTRIBUTE = re.compile(
    r"^(n|num|number|total)(of)?(rat|annot|cod|work|judg|user)"
    r"|(age|gender|sex|race|education|groups?|type|count|country|level|agent|input|prompt|text|comments?|notes?)$"
)
ITEM = re.compile(r"item|id$|^id|stor(y|ie)|text|doc|sentence|pair|stimul|dialog|conversation|turn|post|task|input")
VALUE = re.compile(r"value|score|rating|label|answer|response|choice|judg|vote|grade|class|categor|annotations?$")
QUESTION = re.compile(r"question|aspect|criteri|dimension|attribute|metric|measure|variable|trait")
_NO_ANSWER = re.compile(
    r".*(confidence|probs?|probabilit(y|ies)|softlabels?|logits?|embeddings?)\d*"
    r"|(system|model|condition|prompt|item|turn|batch|trial|page|position|order|age|year|length|words|tokens)(no|number|index)?"
)
# Matches a cell, or a key of nested JSON.
RATER_ID = re.compile(rf"(?i:(r|a|w|p|j|ann|{RATER_NOUN.pattern}|user|expert|turker)[ _-]?\d+)|\S+@\S+")
SEPARATORS = (",", ";", "|", " ")
MAX_CATEGORIES = 12
_MAX_KEY_COLUMNS, _MAX_NAME_LENGTH = 12, 60


@dataclass(frozen=True)
class ColumnRoles:
    table: Table

    @cached_property
    def cells(self) -> dict[str, Sequence[str]]:
        return dict(zip(self.table.header, self.table.columns, strict=True))

    @cached_property
    def lists(self) -> list[str]:
        return [name for index, name in enumerate(self.table.header) if holds_lists(self.table, index)]

    @cached_property
    def answers(self) -> list[str]:
        return self.prefer_numbers(self.possible_answers)

    @cached_property
    def possible_answers(self) -> list[str]:
        """The columns that could hold ratings: numbers or a few words, under a name that suggests nothing else."""
        probabilities = {name for names in self.patterns.values() if self._sum_to_one(names) for name in names}
        is_mturk = any(name.startswith("Answer.") for name in self.table.header)
        found = []
        for index, name in enumerate(self.table.header):
            cells = columns.filled(self.table, index)
            if name in probabilities or (is_mturk and not name.startswith("Answer.")):
                continue
            if not self.may_be_answer(name) or not cells or columns.is_id(name, cells):
                continue
            max_count = len(cells) / 2 if self.select(VALUE, [name]) else 0
            is_few = len(set(cells)) <= max(min(MAX_CATEGORIES, len(cells) * 0.7), 3, max_count)
            if self.is_numeric(name) or (is_few and self.is_short(name)):
                found.append(name)
        return found

    @cached_property
    def patterns(self) -> dict[str, list[str]]:
        """Columns whose names differ only in a number."""
        found = defaultdict[str, list[str]](list)
        for name in self.table.header:
            found[re.sub(r"\d+(?=\D*$)", "*", name)].append(name)
        return {pattern: names for pattern, names in found.items() if len(names) > 1 and "*" in pattern != "*"}

    @cached_property
    def single(self) -> list[str]:
        numbered = {name for names in self.patterns.values() for name in names}
        return [name for name in self.table.header if name not in numbered]

    @cached_property
    def raters(self) -> list[str]:
        """The columns that could name raters, the likeliest first."""
        named = [name for name in self.select(RATER, self.single) if not RATER_ATTRIBUTE.search(plain_name(name))]
        named = [name for name in named if not columns.TIME.fullmatch(plain_name(name)) and any(self.cells[name])]
        named = [name for name in named if not re.search(r"(label|score|rating|vote|answer)s?$", plain_name(name))]
        # A column called coder that is full of ratings is one rater's, and names nobody.
        named = [name for name in named if name not in self.answers] or (named if len(named) == 1 else [])
        return sorted(named, key=lambda name: not self.select(RATER_NOUN, [name]))

    @cached_property
    def items(self) -> list[str]:
        """The columns whose names suggest an item."""
        named = {*self.select(ITEM, self.single), *self.select(STIMULUS, self.single)}
        return [
            name
            for name in self.single
            if (name in named or name.startswith("Input."))
            and not (name in self.answers and self.select(VALUE, [name]))
            and not (name in self.raters or BOOKKEEPING.fullmatch(plain_name(name)))
        ]

    def may_be_answer(self, name: str) -> bool:
        plain, key = plain_name(name), plain_name(name.rpartition(".")[2])
        is_other = columns.is_derived(name) or columns.TIME.fullmatch(plain) or plain in columns.DETAILS
        if RATER_NOUN.search(key) and RATER_ATTRIBUTE.search(key):
            return False
        is_summary = re.match(r"(mean|avg|average|median|std|n|num|number)[\W_]", name.rpartition(".")[2].casefold())
        return not (is_other or is_summary or _NO_ANSWER.fullmatch(key) or columns.SUMMARY.fullmatch(key))

    def prefer_numbers(self, names: Sequence[str]) -> list[str]:
        """Return the `names` that hold numbers or are called answers, or all if there are none."""
        return [name for name in names if self.is_numeric(name) or self.select(VALUE, [name])] or list(names)

    def is_numeric(self, name: str) -> bool:
        return columns.is_numeric(columns.filled(self.table, self.table.header.index(name)))

    def is_short(self, name: str) -> bool:
        return max(map(len, self.cells[name]), default=0) < _MAX_NAME_LENGTH

    def select(self, kind: re.Pattern[str], names: Sequence[str]) -> list[str]:
        """Return the `names` that `kind` matches, by the last part of a dotted name, or for `user.id` the last two."""
        ends = {name: re.sub(r".*\.(?!(id|name|email)$)", "", name) for name in names}
        return [name for name in names if kind.search(plain_name(ends[name]) or plain_name(name))]

    def count_distinct(self, *names: str) -> int:
        return len(set(zip(*(self.cells[name] for name in names), strict=True)))

    def is_key(self, *names: str) -> bool:
        return self.count_distinct(*names) == len(self.table.rows)

    def determines(self, key: Sequence[str], name: str) -> bool:
        return self.count_distinct(*key, name) == self.count_distinct(*key)

    def list_keys(self, names: Sequence[str], *others: str) -> list[list[str]]:
        """Return the sets of up to three `names` that, with `others`, tell all rows apart: the smallest first."""
        unnamed = [name for name in names if name not in self.answers and self.may_name_item(name)]
        names = list(dict.fromkeys([*(name for name in self.items if name in names), *unnamed]))[:_MAX_KEY_COLUMNS]
        return [list(key) for size in (1, 2, 3) for key in combinations(names, size) if self.is_key(*key, *others)]

    def may_name_item(self, name: str) -> bool:
        plain = plain_name(name)
        is_detail = plain in columns.DETAILS or columns.TIME.fullmatch(plain) or columns.is_derived(name)
        return not (is_detail or BOOKKEEPING.fullmatch(plain) or name in self.lists or name in self.raters) and (
            self.may_be_answer(name) or name in self.items
        )

    def parse_entries(self, name: str, separator: str | None) -> list[list[str]]:
        """Return each row's entries, from a list or else from a string that `separator` joins."""
        return [split_entries(cell, None if name in self.lists else separator) for cell in self.cells[name]]

    def _sum_to_one(self, names: Sequence[str]) -> bool:
        return are_probabilities(list(zip(*(self.cells[name] for name in names), strict=True)))


def are_probabilities(rows: Sequence[Sequence[str]]) -> bool:
    """Whether the cells of each row are shares of 1, as soft labels are."""
    numbers = [[number_of_cell(cell) or 0 for cell in row if cell] for row in islice(filter(any, rows), 200)]
    return all(abs(sum(row) - 1) < 0.035 for row in numbers) and any(one % 1 for row in numbers for one in row)
