"""Read the decisions from a sheet that was filled in, as a spreadsheet saves it."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from empdata.corpora.formats.any_file import FRAME
from empdata.corpora.formats.table import Table
from empdata.corpora.ratings.values import choices_in
from empdata.corpora.store.decisions import signature
from empdata.pipelines.analysis.dispute_sheet import CONTEXT_COLUMNS
from empdata.pipelines.analysis.disputes import Key, in_words, is_set, options_of
from empdata.schemas.decisions import NO_USE, TAKE_BACK, USES, Decision
from empdata.schemas.errors import InputError, listing, quoted, suggestion
from empdata.schemas.protocol import Protocol
from empdata.schemas.questions.base import AnswerError, Question
from empdata.schemas.ratings import Ratings
from empdata.schemas.scale import Scale, number_text, parse_number

_PROBLEMS_SHOWN = 10


@dataclass(frozen=True)
class Filled:
    """A row's decision, the one that it replaces, and its place in the file."""

    decision: Decision
    earlier: Decision | None
    where: str
    table_index: int = 0
    # The row's cells in those of CONTEXT_COLUMNS that its table has.
    context: Mapping[str, str] = field(default_factory=dict)

    @property
    def is_new(self) -> bool:
        return self.decision != self.earlier if self.earlier else self.decision.value is not None


class RowError(ValueError):
    """What is wrong with a row, and its mend."""


@dataclass(frozen=True)
class Deciding:
    """All that a row is checked against."""

    protocol: Protocol
    # Without the excluded raters.
    ratings: Ratings
    earlier: Mapping[Key, Decision]
    author: str

    @cached_property
    def rated(self) -> dict[str, Ratings]:
        return {rated.name: rated for rated in self.ratings.by_question}

    @cached_property
    def items_of(self) -> dict[str, set[str]]:
        return {name: set(rated.items) for name, rated in self.rated.items()}

    @cached_property
    def ids(self) -> set[str]:
        return {*self.ratings.items, *(item for item, _ in self.earlier)}

    @cached_property
    def ids_by_number(self) -> dict[float, list[str]]:
        found: dict[float, list[str]] = {}
        for key in self.ids:
            if (number := parse_number(key)) is not None:
                found.setdefault(number, []).append(key)
        return found


def filled_rows(tables: Sequence[Table], known: Deciding) -> list[Filled]:
    """Raises one error that names the wrong rows."""
    found, problems = dict[Key, Filled](), list[str]()
    for table_index, table in enumerate(tables):
        context_columns = {name: table.or_blank(name) for name in CONTEXT_COLUMNS if table.find(name) is not None}
        needed = [table.columns[table.need(name)] for name in ("item", "question", "decision")]
        for index, cells in enumerate(zip(*needed, table.or_blank("reason"), table.or_blank("use"), strict=True)):
            if len(problems) > _PROBLEMS_SHOWN or not any(cell.strip() for cell in cells[2:]):
                continue
            # A single decision from Python or the console has no place to name.
            where = "" if (table.name, len(table.rows), len(tables)) == (FRAME, 1, 1) else table.where(index)
            try:
                decision = _decision(known, *(cell.strip() for cell in cells))
            except RowError as error:
                problems.append(at_row(where, str(error)))
                continue
            context = {name: column[index].strip() for name, column in context_columns.items()}
            row = Filled(decision, known.earlier.get(decision.key), where, table_index, context)
            if (first := found.setdefault(decision.key, row)).decision != decision:
                problems.append(f"{first.where} and {row.where}: two decisions on one question of an item. Keep one.")
    refuse(problems or _misfits(known, found))
    return list(found.values())


def shows_decision(row: Filled, decision: Decision, known: Deciding) -> bool:
    """Return whether the row's column `decided`, and those that go with it, show `decision`."""
    name, cells = decision.question, {column: _unguarded(cell) for column, cell in row.context.items()}
    if not cells.get("decided") or name not in known.rated:
        return False
    try:
        value = _value(cells["decided"], name, known.rated[name].scale, known.protocol.by_name.get(name))
    except RowError:
        return False
    expected = {"decided_by": decision.author, "decided_because": decision.reason, "used_as": decision.use}
    return value == decision.value and all(cells.get(column, cell) == cell for column, cell in expected.items())


def at_row(where: str, words: str) -> str:
    return f"{where}: {words}" if where else words[0].upper() + words[1:]


def refuse(problems: Sequence[str]) -> None:
    if problems:
        rest = ["More rows are wrong."] if len(problems) > _PROBLEMS_SHOWN else []
        raise InputError("\n".join([*problems[:_PROBLEMS_SHOWN], *rest, "No decision was stored."]))


def _decision(known: Deciding, item: str, name: str, answer: str, reason: str, use: str) -> Decision:
    """An empty cell leaves that part of an earlier decision as it is, but a new answer needs its own reason."""
    item = _item(item, known)
    names = {*known.rated, *(question for _, question in known.earlier)}
    name = next((one for one in (name, _unguarded(name)) if one in names), None) or _question(name, known)
    earlier, question = known.earlier.get((item, name)), known.protocol.by_name.get(name)
    if (use := use.casefold()) not in ("", NO_USE, *USES):
        raise RowError(f"use is {quoted(use)}. Write {', '.join(USES)} or {NO_USE}, or leave it empty.")
    options = options_of(known.rated[name].scale, question) if name in known.rated else {}
    if answer.casefold() == TAKE_BACK and _option(answer, options) is None:
        if use in USES:
            raise RowError(f"a decision that is taken back can't be used as {use}. Empty the use.")
        return Decision(item, name, earlier.signature if earlier else "", None, reason, known.author, "")
    if item not in known.items_of.get(name, ()):
        raise RowError(f"{quoted(item)} has no rating of {name} that counts. Correct the row, or empty it.")
    if (scale := known.rated[name].scale).unit:
        raise RowError(
            f"{name} can't be adjudicated: its labels are "
            f"{'the shares of raters who marked each word' if scale.unit == 'token' else 'scores from all comparisons'}"
            ", not one answer. Empty the row. `empdata top-up` gets more ratings where they help most."
        )
    asked = signature(known.protocol, name)
    standing = earlier if earlier and earlier.signature == asked else None
    if not answer and not standing:
        raise RowError("there is a reason or a use, but no decision. Fill it in, or empty them.")
    value = standing.value if standing and not answer else _value(_unguarded(answer), name, scale, question)
    reason, use = _unguarded(reason), "" if use == NO_USE else use or (standing.use if standing else "")
    if standing and value == standing.value and reason in ("", standing.reason):
        return replace(standing, use=use)
    return Decision(item, name, asked, value, reason, known.author, use)


def _unguarded(cell: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from running a cell."""
    return re.sub(r"^'(?=[=+@-])", "", cell).replace("\r\n", "\n")


def _item(cell: str, known: Deciding) -> str:
    if found := next((one for one in (cell, cell.removeprefix("'")) if one in known.ids), None):
        return found
    # A spreadsheet drops the zeros of 007.
    number = _number(cell)
    if number is not None and len(alike := known.ids_by_number.get(number, [])) == 1:
        return alike[0]
    if not cell:
        raise RowError("item is empty. Copy its id from the sheet that `adjudicate --out` writes.")
    raise RowError(
        f"no item {quoted(cell)} has ratings that count.{suggestion(cell, known.ids)} "
        "Copy the id from the sheet that `adjudicate --out` writes, and give the same --protocol."
    )


def _question(cell: str, known: Deciding) -> str:
    if found := next((name for name in known.rated if name.casefold() == cell.casefold()), None):
        return found
    raise RowError(
        f"question is {quoted(cell)}, but those of {known.protocol.name} with ratings are "
        f"{listing(list(known.rated))}. Correct it, or give the --protocol for which the sheet was written."
    )


def _value(cell: str, name: str, scale: Scale, question: Question | None) -> str:
    """The decision as an answer is stored."""
    options, mend = options_of(scale, question), f'Correct it; "{TAKE_BACK}" removes an earlier decision.'
    if options:
        is_multiple = question.is_multiple if question else is_set(scale)
        parts = choices_in(cell) if is_multiple and _option(cell, options) is None else [cell]
        chosen = {_option(part, options) for part in parts}
        if None in chosen or not chosen:
            allowed = listing([in_words(value, options, is_multiple=False) for value in options], 12)
            several = ", with a bar between several" if is_multiple else ""
            raise RowError(f"decision is {quoted(cell)}, but the answers to {name} are {allowed}{several}. {mend}")
        values = sorted(map(str, chosen))
        return json.dumps(values, ensure_ascii=False) if is_multiple else values[0]
    number = _number(cell)
    if question:
        try:
            return question.stored(cell if number is None else number_text(number))
        except AnswerError as error:
            raise RowError(f"the decision on {error}. {mend}") from error
    if number is None or not scale.holds(number):
        raise RowError(f"decision is {quoted(cell)}, but {name} takes a number {scale.span}. {mend}")
    return number_text(number)


def _option(cell: str, options: Mapping[str, str]) -> str | None:
    """By its value, its wording, or both as the sheet has them."""
    number = _number(cell)
    if found := next((one for one in (cell, number is not None and number_text(number)) if one in options), None):
        return str(found)
    for value, wording in options.items():
        if _folded(cell) in map(_folded, (value, wording, f"{value} ({wording})")):
            return value
    return None


def _folded(words: str) -> str:
    """Spreadsheets curl the apostrophes that are typed into them."""
    return " ".join(words.replace("\u2019", "'").casefold().split())


def _number(cell: str) -> float | None:
    """A comma marks decimals, unless it could mark thousands."""
    is_decimal = re.fullmatch(r"-?\d+,\d+", cell) and not re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", cell)
    return parse_number(cell.replace(",", ".") if is_decimal else cell)


def _misfits(known: Deciding, found: Mapping[Key, Filled]) -> list[str]:
    """Decisions that no rater could have given together, since one answer narrows down the other."""
    problems = []
    for question in (one for one in known.protocol.rated if one.parent):
        names = (question.name, str(question.parent))
        for item, row in {item: row for (item, name), row in found.items() if name in names}.items():
            try:
                question.check_against_answers({name: _answer(known, found, (item, name)) for name in names})
            except AnswerError as error:
                problems.append(at_row(row.where, f"{error}. Decide both questions, so that they fit."))
    return problems


def _answer(known: Deciding, found: Mapping[Key, Filled], key: Key) -> str | None:
    """The decision, or else the answer on which all raters agree."""
    decision = found[key].decision if key in found else known.earlier.get(key)
    if decision and decision.value and decision.signature == signature(known.protocol, key[1]):
        return decision.value
    if key[1] not in known.rated:
        return None
    rated = known.rated[key[1]]
    given = set(rated.value[(rated.items == key[0])[rated.item]].tolist())
    return rated.scale.name(given.pop()) if len(given) == 1 else None
