"""The flags that most likely read a file. `suggestions` checks them before they are shown."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from empdata.corpora.formats.table import plain_name
from empdata.corpora.ratings import columns
from empdata.corpora.ratings.column_roles import (
    ITEM,
    MAX_CATEGORIES,
    QUESTION,
    RATER,
    RATER_ID,
    RATER_NOUN,
    SEPARATORS,
    VALUE,
    ColumnRoles,
    are_probabilities,
)
from empdata.corpora.ratings.count_columns import find_count_columns, list_integer_columns, parse_count
from empdata.corpora.ratings.flags import ColumnFlags
from empdata.corpora.ratings.item_columns import BOOKKEEPING, STIMULUS
from empdata.corpora.ratings.reshaping.rating_lists import has_repeats
from empdata.corpora.ratings.values import number_of_cell
from empdata.schemas.errors import listing, quoted


@dataclass(frozen=True)
class Guess:
    flags: ColumnFlags
    # What must be true for the flags to be right, where the file can't show it.
    assumption: str = ""


def guess_flags(roles: ColumnRoles, given: ColumnFlags, *, has_other_files: bool) -> Guess | None:
    guesser = _Guesser(roles, given, has_other_files)
    return (
        guesser.guess_keyed_ratings()
        or guesser.guess_parallel_lists()
        or guesser.guess_paired_columns()
        or guesser.guess_rating_lists()
        or guesser.guess_counts()
        or guesser.guess_rater_column()
        or guesser.guess_without_raters()
    )


def format_names(names: Sequence[str]) -> str:
    return listing([quoted(name, 40) for name in names])


@dataclass(frozen=True)
class _Guesser:
    roles: ColumnRoles
    given: ColumnFlags
    has_other_files: bool

    def build_guess(self, assumption: str = "", **flags: Any) -> Guess:
        unset: dict[str, Any] = {"item": (), "rater": (), "value": (), "one_hot": (), "layout": None}
        return Guess(replace(self.given, **unset | flags), assumption)

    def resolve_names(self, names: Sequence[str]) -> list[str]:
        """Return the columns among `names`, as the header spells them."""
        table = self.roles.table
        return [table.header[index] for name in names if "*" not in name and (index := table.find(name)) is not None]

    def list_raters(self) -> list[str]:
        given = self.resolve_names(self.given.rater)
        return given if len(given) == 1 else self.roles.raters

    def list_score_patterns(self) -> list[str]:
        roles = self.roles
        found = [pattern for pattern, names in roles.patterns.items() if set(names) <= set(roles.possible_answers)]
        return [pattern for pattern in found if roles.is_numeric(roles.patterns[pattern][0])] or found

    def find_row_key(self, *without: str) -> list[str]:
        """Return the columns that name the item of each row. None are needed where only long texts would."""
        roles = self.roles
        keys = roles.list_keys([name for name in roles.single if name not in without])
        is_needed = self.has_other_files or self.resolve_names(["item", "id"]) or self.given.no_header
        keys = [key for key in keys if is_needed or (set(key) <= set(roles.items) and all(map(roles.is_short, key)))]
        return self.resolve_names(self.given.item) or next(iter(keys), [])

    def select_values(self, names: Sequence[str], *keys: Sequence[str]) -> list[str]:
        """Return the answers among `names`, without those that one of `keys` determines, such as a rater's age."""
        roles = self.roles
        answers = [name for name in names if name in roles.possible_answers]
        keys = tuple(key for key in keys if key and roles.count_distinct(*key) <= 0.7 * len(roles.table.rows))
        varying = [name for name in answers if not any(roles.determines(key, name) for key in keys)]
        answers = roles.prefer_numbers(varying or roles.select(VALUE, answers))
        points = {cell for name in roles.select(VALUE, answers) for cell in roles.cells[name]}
        # Beside a column that is called a score, only those on its scale are questions too.
        answers = [
            name
            for name in answers
            if not points or roles.select(VALUE, [name]) or len(points & {*roles.cells[name]}) > len(points) / 2
        ]
        return list(self.given.value) or answers

    def guess_keyed_ratings(self) -> Guess | None:
        """Nested objects whose keys are raters, as in annotations.A1."""
        roles, groups = self.roles, defaultdict[str, list[str]](list)
        listed = {word for name in roles.raters for cell in roles.cells[name] for word in re.findall(r"[\w@.-]+", cell)}
        for name in roles.table.header:
            parts = name.split(".")
            for index, part in enumerate(parts[1:], 1):
                is_rater = part in listed or RATER_ID.fullmatch(part)
                if is_rater and parts[0] not in ("Input", "Answer") and not re.search("soft|prob|count|dist", name):
                    groups[".".join([*parts[:index], "*", *parts[index + 1 :]])].append(name)
        filled = {one: {name for name in names if any(roles.cells[name])} for one, names in groups.items()}
        patterns = [one for one, names in filled.items() if len(names & {*roles.answers}) >= max(2, len(names) / 2)]
        if not patterns:
            return None
        item = self.find_row_key(*(name for names in groups.values() for name in names))
        if patterns[1:]:
            return self.build_guess(layout="rater-columns", item=item, value=patterns)
        return self.build_guess(item=item, rater=patterns)

    def guess_parallel_lists(self) -> Guess | None:
        """A list of raters beside lists of their ratings, or strings that join them."""
        roles = self.roles
        for rater in self.list_raters():
            separator = next((one for one in SEPARATORS if any(one in cell for cell in roles.cells[rater])), None)
            sizes = list(map(len, roles.parse_entries(rater, separator)))
            if max(sizes) < 2:
                continue
            values = [
                name
                for name in roles.table.header
                if name != rater
                and (name in roles.lists) == (rater in roles.lists)
                and list(map(len, entries := roles.parse_entries(name, separator))) == sizes
                and self.are_ratings(name, entries)
            ]
            if values := list(self.given.value) or roles.select(VALUE, values) or values:
                item = self.find_row_key(rater, *values)
                item = item or next(iter(roles.list_keys(roles.single)), [])
                separator = self.given.separator if rater in roles.lists else separator
                return self.build_guess(item=item, rater=[rater], value=values, separator=separator)
        return None

    def are_ratings(self, name: str, entries: list[list[str]]) -> bool:
        roles, cells = self.roles, [entry for row in entries for entry in row]
        if not cells or not roles.may_be_answer(name) or name in roles.raters or are_probabilities(entries):
            return False
        if any(cell.startswith(("{", "[")) for cell in cells) or re.search(r"(?i)(\b|_)(ids?|counts?|dist)$", name):
            return False
        max_count = 101 if columns.is_numeric(cells) else MAX_CATEGORIES
        return len(set(cells)) <= max_count or (columns.is_numeric(cells) and bool(roles.select(VALUE, [name])))

    def guess_paired_columns(self) -> Guess | None:
        """Numbered columns of raters or items, each beside its score."""
        roles, scores = self.roles, self.list_score_patterns()
        ids = [one for one in roles.select(RATER, list(roles.patterns)) if not VALUE.search(plain_name(one))]
        if ids and (values := [one for one in scores if one not in ids]):
            item = self.find_row_key() or next(iter(roles.list_keys(roles.single)), [])
            is_unclear = ids[0] in scores and not roles.select(VALUE, values)
            assumption = f"{quoted(ids[0])} holds the raters' ids, and no ratings" if is_unclear else ""
            return self.build_guess(assumption, item=item, rater=ids[:1], value=values)
        items = [one for one in roles.select(ITEM, list(roles.patterns)) if one not in scores]
        items = [one for one in items if any(len(roles.patterns[one]) == len(roles.patterns[two]) for two in scores)]
        if (raters := self.list_raters()) and items and scores:
            return self.build_guess(item=items[:1], rater=raters[:1], value=scores)
        return None

    def guess_rating_lists(self) -> Guess | None:
        """Lists of ratings without rater ids, or strings that join them."""
        roles = self.roles
        if any(roles.select(RATER_NOUN, [name]) for name in self.list_raters()):
            return None
        for separator in (None, *SEPARATORS[:3]):
            names = [name for name in roles.table.header if (name in roles.lists) == (separator is None)]
            entries = {name: roles.parse_entries(name, separator) for name in names}
            # A single comma may mark decimals, and words with commas may be sentences.
            names = [name for name in names if not separator or self.joins_numbers(entries[name])]
            names = [name for name in names if self.are_ratings(name, entries[name])]
            repeating = [name for name in names if has_repeats(roles.cells[name], separator)]
            if not repeating and (self.has_other_files or set(roles.answers) - set(names)):
                continue
            if values := roles.select(VALUE, repeating or names) or repeating or names:
                totals = {sum(number_of_cell(one) or 0 for one in row) for row in entries[values[0]]}
                is_clear = repeating and (len(totals) > 1 or totals == {0}) and not self.guess_counts()
                return self.build_guess(
                    ""
                    if is_clear
                    else f"each list in {format_names(values)} holds the ratings, and no choices or counts",
                    layout="anonymous",
                    item=self.find_row_key(*values),
                    value=self.given.value or self.abbreviate_names(values),
                    separator=separator or self.given.separator,
                )
        return None

    def joins_numbers(self, entries: list[list[str]]) -> bool:
        return max(map(len, entries)) > 2 and columns.is_numeric([entry for row in entries for entry in row])

    def abbreviate_names(self, names: list[str]) -> list[str]:
        """Return a pattern in place of nested names that differ in one key, if it matches no other column."""
        table, parts = self.roles.table, [name.split(".") for name in names]
        if len(names) < 2 or len({len(one) for one in parts}) > 1 or len(parts[0]) < 2:
            return names
        pattern = ".".join(keys[0] if len(set(keys)) == 1 else "*" for keys in zip(*parts, strict=True))
        return [pattern] if len(columns.matching(table, pattern, "--value")) == len(names) else names

    def guess_counts(self) -> Guess | None:
        roles, table = self.roles, self.roles.table
        if any(not roles.is_key(name) for name in roles.select(RATER_NOUN, self.list_raters())):
            return None
        if not (found := find_count_columns(table, list_integer_columns(table))):
            return None
        names = [table.header[index] for index in found]
        patterns = [pattern for pattern, matched in roles.patterns.items() if matched == names]
        value = names if len(found) < len(list_integer_columns(table)) or "." in names[0] else []
        return self.build_guess(
            layout="counts", item=self.find_row_key(*names), value=patterns or self.abbreviate_names(value)
        )

    def guess_rater_column(self) -> Guess | None:
        roles, raters = self.roles, self.list_raters()
        if self.given.no_header and roles.single == ["1", "2", "3"]:
            is_long = (
                roles.is_key("1", "2") and not roles.is_key("1") and not {*roles.cells["1"]} <= {*roles.cells["3"]}
            )
            if is_long and roles.count_distinct("1") >= roles.count_distinct("2"):
                return self.build_guess(item=["1"], rater=["2"], value=["3"])
        has_items = any(not roles.is_key(name) for name in roles.items if name not in roles.answers)
        has_one_value = len(roles.select(VALUE, roles.table.header)) == 1
        if raters and (has_items or has_one_value or not roles.is_key(raters[0])):
            guess = self.guess_long_table(raters[0])
            if guess and (guess.flags.item or roles.select(RATER_NOUN, raters)):
                return guess
        if (raters and roles.is_key(raters[0])) or (not raters and self.resolve_names(["timestamp"]) and not has_items):
            scores = self.list_score_patterns()
            is_clear = scores and not any(RATER_ID.fullmatch(name) for name in roles.patterns[scores[0]])
            assumption = "" if is_clear or not roles.items else "each row is a rater, and each other column an item"
            return self.build_guess(assumption, layout="rater-rows", rater=raters[:1], value=scores)
        return None

    def guess_long_table(self, rater: str, assumption: str = "") -> Guess | None:
        roles = self.roles
        names = [name for name in roles.single if name != rater]
        question = self.resolve_names(self.given.question) or self.find_question_column(names)
        item = self.find_repeated_key([name for name in names if name not in question], rater, *question)
        if question and not self.given.question and (not item or roles.determines(item, question[0])):
            question, item = [], self.find_repeated_key(names, rater) or item
        worded = [name for name in item if name not in roles.items and not re.search(r"\d", roles.cells[name][0])]
        if worded and item[1:] and not self.given.item:
            assumption = assumption or f"{format_names(worded)} is part of the item's name, and no --question"
        values, one_hot = list[str](), list[str]()
        for pattern in [] if self.given.value else self.list_score_patterns():
            (one_hot if self.is_one_hot(pattern) else values).append(pattern)
        if not values and not one_hot:
            values = self.select_values([name for name in names if name not in (*item, *question)], item, [rater])
        flags = {"item": item, "rater": [rater], "question": question, "value": values, "one_hot": one_hot}
        return self.build_guess(assumption, **flags) if values or one_hot else None

    def is_one_hot(self, pattern: str) -> bool:
        rows = zip(*(self.roles.cells[name] for name in self.roles.patterns[pattern]), strict=True)
        return all(sorted(row)[-2:] == ["0", "1"] for row in rows)

    def may_be_counts(self, names: Sequence[str]) -> bool:
        """Counts have zeros, and their columns don't rise together as raters' do."""
        counts = np.array([list(map(parse_count, self.roles.cells[name])) for name in names], dtype=float)
        has_zeros = any("0" in self.roles.cells[name] for name in names)
        return bool(has_zeros and counts.sum(axis=0).var() < 1.2 * counts.var(axis=1).sum())

    def find_question_column(self, names: Sequence[str]) -> list[str]:
        roles = self.roles
        named = [name for name in roles.select(QUESTION, names) if name not in roles.select(VALUE, [name])]
        return [name for name in named if 1 < roles.count_distinct(name) <= 2 * MAX_CATEGORIES][:1]

    def find_repeated_key(self, names: Sequence[str], *others: str) -> list[str]:
        """Return the fewest columns that repeat, and that tell the rows apart together with `others`."""
        roles = self.roles
        keys = [key for key in roles.list_keys(names, *others) if not roles.is_key(*key)]
        keys = [key for key in keys if not any(BOOKKEEPING.fullmatch(plain_name(name)) for name in key)]

        def compute_sort_key(key: list[str]) -> tuple[bool, int, bool, int]:
            return set(key) <= set(roles.items), -len(key), all(map(roles.is_short, key)), roles.count_distinct(*key)

        return self.resolve_names(self.given.item) or max(keys, key=compute_sort_key, default=[])

    def guess_without_raters(self) -> Guess | None:
        roles, scores = self.roles, self.list_score_patterns()
        named = [name for name in roles.answers if RATER_ID.fullmatch(name) or roles.select(RATER_NOUN, [name])]
        repeated = [name for name in roles.items if 1 < roles.count_distinct(name) < len(roles.table.rows)]
        key = [key for key in roles.list_keys(roles.single) if set(key) <= set(roles.items)]
        if self.has_other_files and not scores and not named[1:] and (key or not repeated):
            item = self.find_row_key()
            values = self.select_values([name for name in roles.single if name not in item])
            return self.build_guess(layout="rater-files", item=item, value=values) if values else None
        if scores and all(map(self.is_one_hot, scores)):
            item = self.resolve_names(self.given.item) or repeated[:1]
            return self.build_guess("each row is one rating", layout="anonymous", item=item, one_hot=scores)
        if repeated and not scores and not named[1:]:
            return self.guess_anonymous_rows(repeated)
        item = self.find_row_key()
        answers = [name for name in roles.answers if name not in item]
        if self.given.no_header and answers[1:]:
            assumption = "each column is a rater" if len(answers) > len(roles.table.rows) else ""
            return self.build_guess(assumption, layout="rater-columns", item=item)
        if scores:
            return self.guess_numbered_columns(item, scores)
        if named[1:] or (set(item) & set(roles.items) and (named := list(filter(str.isdigit, answers)))[1:]):
            is_unclear = named[0].isdigit() and self.may_be_counts(named)
            assumption = f"{format_names(named)} are raters, and not --layout counts" if is_unclear else ""
            return self.build_guess(assumption, item=item, rater=named)
        if answers[1:]:
            assumption = f"{format_names(answers)} are raters, and not questions or items"
            return self.build_guess(assumption, item=item, rater=self.abbreviate_names(answers))
        return self.build_guess(layout="anonymous", item=item, value=answers) if answers and item else None

    def guess_anonymous_rows(self, repeated: list[str]) -> Guess | None:
        roles = self.roles
        ids = [name for name in repeated if roles.is_short(name) and roles.select(ITEM, [name])] or repeated
        item = self.resolve_names(self.given.item) or [max(ids, key=roles.count_distinct)]
        rest = [name for name in roles.single if name not in item]
        question = self.resolve_names(self.given.question)
        question = question or [name for name in self.find_question_column(rest) if not roles.determines(item, name)]
        values = self.select_values([name for name in rest if name not in question], item)
        others = [name for name in rest if name not in (*values, *question) and roles.may_name_item(name)]
        for name in (name for name in others if not roles.is_key(name) and not roles.select(STIMULUS, [name])):
            if all(RATER_ID.fullmatch(cell) for cell in roles.cells[name]) and not roles.determines(item, name):
                return self.guess_long_table(name)
            if roles.is_key(*item, *question, name):
                return self.guess_long_table(name, f"{quoted(name)} names the rater, and no part of the item")
        row_ids = [one for one in roles.items if roles.is_key(one) and columns.is_id(one, [])]
        is_unclear = row_ids and not plain_name(item[0]).startswith("item")
        assumption = f"{format_names(row_ids)} names a rating, and {format_names(item)} its item" if is_unclear else ""
        flags = {"layout": "anonymous", "item": item, "question": question, "value": values}
        return self.build_guess(assumption, **flags) if values else None

    def guess_numbered_columns(self, item: list[str], scores: list[str]) -> Guess:
        """The number in each name is a rater's, an item's or a question's."""
        roles, names = self.roles, self.roles.patterns[scores[0]]
        stem = plain_name(scores[0].rpartition(".")[2])
        is_raters = RATER_ID.fullmatch(names[0].split()[-1]) or re.search(
            f"{RATER.pattern}|{VALUE.pattern}|human", stem
        )
        is_questions = re.fullmatch(r"q|v|x|col(umn)?", stem) or QUESTION.search(stem)
        has_item = bool(set(item) & set(roles.items))
        if not (is_raters or is_questions or has_item or scores[1:]) and len(names) > len(roles.table.rows):
            return self.build_guess(layout="rater-rows", value=scores)
        is_unclear = not is_raters and (is_questions or not has_item or ITEM.search(stem) or STIMULUS.search(stem))
        assumption = f"{format_names(names)} are raters, and not questions or items" if is_unclear else ""
        if not RATER_ID.fullmatch(names[0]) and not RATER.search(stem) and self.may_be_counts(names):
            assumption = f"{format_names(names)} are raters, and not --layout counts"
        if not item and roles.items and not roles.list_keys(roles.single):
            assumption = assumption or f"each row is an item of its own, although {format_names(roles.items)} repeats"
        if scores[1:]:
            return self.build_guess(assumption, layout="rater-columns", item=item, value=scores)
        matched = columns.matching(roles.table, scores[0], "--rater")
        is_exact = all(roles.table.header[index] in names or columns.is_derived(key) for index, key in matched.items())
        return self.build_guess(assumption, item=item, rater=scores if is_exact else names)
