"""Turn a question's cells into numbers on a scale: by its protocol, or by the flags and what the cells hold."""

import json
import re
from ast import literal_eval
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from empdata.schemas.errors import InputError, listing, quoted
from empdata.schemas.scale import SET_LEVELS, Level, Scale, number_text, parse_number

if TYPE_CHECKING:
    from empdata.schemas.questions.base import RatedQuestion

# Among words, "None" or "N/A" can be an answer, so only what programs write for a gap is one.
_GAPS = frozenset({"NA", "NaN", "nan", "<NA>", "NULL", "null", "\\N"})
_GAPS_AMONG_NUMBERS = {gap.casefold() for gap in _GAPS} | {"#n/a", "n/a", "n.a.", "none", ".", "-", "--", "–", "—", "?"}
# What a spreadsheet shows for a formula that failed, in any language: #REF!, #DIV/0!, #NAME?, #BEZUG!
CELL_ERROR = re.compile(r"#[¡¿]?[A-ZÀ-Þ][A-ZÀ-Þ/_0]{1,14}[!?]|#N/[ABD]|#NV|Err:[0-9]{3}")
MOST_ORDINAL_POINTS = 11
MANY = 1000
_IF_A_GAP = "Pass a code for a missing rating with --missing."

# Makes the error for the rows that hold these cells, from what is wrong and how to mend it.
Refusal = Callable[[Sequence[str], str, str], InputError]


@dataclass(frozen=True)
class Coding:
    """A cell that `number_of` lacks is a gap."""

    number_of: dict[str, float]
    scale: Scale
    how: str


def is_gap(cell: str) -> bool:
    return cell in _GAPS or (cell.startswith(("#", "Err")) and bool(CELL_ERROR.fullmatch(cell)))


def is_gap_among_numbers(cell: str) -> bool:
    return cell.casefold() in _GAPS_AMONG_NUMBERS or is_gap(cell)


def number_of_cell(cell: str) -> float | None:
    return parse_number(_with_decimal_point(cell))


def by_question(cells: Sequence[str], question: RatedQuestion, level: Level | None, refuse: Refusal) -> Coding:
    from empdata.schemas.questions.base import AnswerError

    if question.needs_item:
        raise InputError(
            f"{question.name} is a {question.type} question, whose answers can be read only beside their items.\n"
            "Store them with `empdata import ratings`, and run this without a file. `empdata rank` reads comparisons."
        )
    stored, wrong = {}, {}
    for cell in cells:
        try:
            stored[cell] = question.check(cell if cell in question.options else _with_decimal_point(cell)) or ""
        except AnswerError as error:
            if not is_gap_among_numbers(cell):
                wrong[cell] = str(error)
    if wrong:
        mend = f"Correct the rows, or pass --scale MIN,MAX if the file has a scale of its own. {_IF_A_GAP}"
        raise refuse(list(wrong), next(iter(wrong.values())), mend)
    scale = question.scale_for(stored.values())
    if level and level not in question.levels:
        raise InputError(f"{question.name} is a {question.type}, which has no {level} level. Leave out --level.")
    number_of = {cell: float(scale.words.index(value) if scale.words else value) for cell, value in stored.items()}
    return _checked(Coding(number_of, replace(scale, level=level or scale.level), "from the protocol"), refuse)


def by_guess(
    cells: Sequence[str],
    counts: Sequence[int],
    level: Level | None,
    bounds: tuple[float, float] | None,
    refuse: Refusal,
) -> Coding:
    if level in SET_LEVELS or all(_is_list(cell) or is_gap(cell) for cell in cells):
        repeating = [cell for cell in cells if len(set(choices := choices_in(cell))) < len(choices)]
        if repeating and level not in SET_LEVELS:
            mend = (
                "If each list holds all ratings of an item, give --layout anonymous without --rater. If the lists are "
                "sets, give --level masi."
            )
            raise refuse(repeating, f"the answer is {quoted(repeating[0])}, but a set of choices has no repeats", mend)
        return _sets([cell for cell in cells if not is_gap(cell)], level)
    numbers = {cell: number for cell in cells if (number := number_of_cell(cell)) is not None}
    words = [cell for cell in cells if cell not in numbers and not is_gap_among_numbers(cell)]
    count_of = dict(zip(cells, counts, strict=True))
    mostly_numbers = sum(count_of[cell] for cell in numbers) >= sum(count_of[cell] for cell in words)
    if words and (level == "nominal" or not mostly_numbers):
        if bounds or level not in (None, "nominal"):
            mend = (
                "Words have no order of their own: give it with --order LOWEST,…,HIGHEST, "
                "or in a protocol (--protocol)."
            )
            raise refuse(words, f"the answer is {quoted(words[0])}, which is not a number", mend)
        return _words([cell for cell in cells if not is_gap(cell)], numbers)
    if words:
        mend = (
            "Correct the rows. If this stands for a missing rating, pass it with --missing, where * matches any text. "
            "If the answers are categories, pass --level nominal, and for several choices in a cell --separator."
        )
        raise refuse(words, f"the answer is {quoted(words[0])}, but most answers are numbers", mend)
    commas = [cell for cell in numbers if "," in cell]
    if commas and all(re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", cell) for cell in commas):
        mend = "Write the numbers with a decimal point and no thousands separator."
        raise refuse(commas, f"the comma in {quoted(commas[0])} could mark decimals or thousands", mend)
    distinct = set(numbers.values())
    low, high = bounds or (min(distinct, default=0.0), max(distinct, default=0.0))
    if off := [cell for cell, number in numbers.items() if not low <= number <= high]:
        what = f"the answer is {quoted(off[0])}, but the scale runs from {number_text(low)} to {number_text(high)}"
        raise refuse(off, what, f"Correct the rows, or --scale. {_IF_A_GAP}")
    # Two values on a wider scale are two points of it, not a yes and a no.
    two_valued = len(distinct | {low, high}) <= 2 and not (bounds and high - low > 1)
    guess: Level = "nominal" if two_valued else "ordinal" if len(distinct) <= MOST_ORDINAL_POINTS else "interval"
    how = "as given" if bounds else "the range seen; --scale sets it"
    if commas:
        how += f"; {commas[0]} is read as {number_text(numbers[commas[0]])}, unless --separator makes it two choices"
    points = int(high - low) + 1 if bounds and all(float(one).is_integer() for one in (*distinct, low, high)) else None
    return _checked(Coding(numbers, Scale(level or guess, low, high, points=points), how), refuse)


def of_many_numbers(
    cells: pd.Index[str], level: Level | None, bounds: tuple[float, float] | None, refuse: Refusal
) -> tuple[np.ndarray, Coding] | None:
    """Continuous scores, without a Python object for each. A few of them settle the scale as all would."""
    if len(cells) < MANY or level in SET_LEVELS:
        return None
    texts = pa.array(cells.array)
    if not pc.all(pc.match_substring_regex(texts, r"^-?[0-9]{1,20}(\.[0-9]+)?([eE][-+]?[0-9]{1,2})?$")).as_py():
        return None
    numbers = pc.cast(texts, pa.float64()).to_numpy()
    low, high = bounds or (0 if level == "ratio" else -np.inf, np.inf)
    if numbers.min() < (max(low, 0) if level == "ratio" else low) or numbers.max() > high:
        return None
    telling = np.unique([*range(MANY), numbers.argmin(), numbers.argmax(), (numbers % 1).argmax()])
    if len(set(numbers[telling].tolist())) <= MOST_ORDINAL_POINTS:
        return None
    return numbers, by_guess(cells[telling].tolist(), [1] * len(telling), level, bounds, refuse)


def by_order(cells: Sequence[str], order: Sequence[str], level: Level | None, refuse: Refusal) -> Coding:
    """Words as the points 1, 2, 3… of a scale, so that they have a mean."""
    point = {" ".join(word.casefold().split()): float(at) for at, word in enumerate(order, 1)}
    if len(point) != len(order) or len(order) < 2 or "" in point or level in SET_LEVELS:
        raise InputError("--order takes two or more different answers, from the lowest to the highest.")
    number_of = {cell: point[key] for cell in cells if (key := " ".join(cell.casefold().split())) in point}
    if unknown := [cell for cell in cells if cell not in number_of and not is_gap(cell)]:
        raise refuse(
            unknown,
            f"the answer is {quoted(unknown[0])}, which is not in --order",
            f"Correct the rows, or the flag. {_IF_A_GAP}",
        )
    how = ", ".join(f"{at} {word}" for at, word in enumerate(order, 1))
    return Coding(number_of, Scale(level or "ordinal", 1, len(order), points=len(order)), how)


def _is_list(cell: str) -> bool:
    return cell.startswith("[") and cell.endswith("]")


def choices_in(cell: str) -> list[str]:
    """From a list as JSON or Python writes it, or from choices with | or ; between them."""
    try:
        chosen = [str(one) for one in literal_eval(cell)] if _is_list(cell) else re.split("[|;]", cell)
    except ValueError, SyntaxError, TypeError, RecursionError, MemoryError:
        chosen = cell[1:-1].split(",")
    return [one.strip() for one in chosen if one.strip()]


def _sets(cells: Sequence[str], level: Level | None) -> Coding:
    if level not in (None, "nominal", *SET_LEVELS):
        raise InputError(f"The answers are sets of choices, which have no {level} level. Leave out --level.")

    chosen = {cell: choices_in(cell) for cell in cells}
    # Spellings that differ in case are one choice.
    spelling = {one.casefold(): one for one in sorted(chain(*chosen.values()), reverse=True)}

    def spelled(cell: str) -> str:
        return json.dumps(sorted({spelling[one.casefold()] for one in chosen[cell]}), ensure_ascii=False)

    code = {word: float(at) for at, word in enumerate(sorted({spelled(cell) for cell in cells}))}
    scale = Scale(level or "masi", 0, len(code) - 1, tuple(code))
    return Coding({cell: code[spelled(cell)] for cell in cells}, scale, "sets of choices")


def _words(cells: Sequence[str], numbers: dict[str, float]) -> Coding:
    """Spellings that differ in case or spacing are one category."""
    key_of = {
        cell: number_text(numbers[cell]) if cell in numbers else " ".join(cell.casefold().split()) for cell in cells
    }
    spelling = {key_of[cell]: cell for cell in sorted(cells, reverse=True)}
    code = {key: float(at) for at, key in enumerate(sorted(spelling))}
    merged = [quoted(cell) for cell in cells if spelling[key_of[cell]] != cell]
    how = f"other spellings counted with them: {listing(sorted(merged))}" if merged else "as seen"
    words = tuple(spelling[key] for key in code)
    return Coding({cell: code[key_of[cell]] for cell in cells}, Scale("nominal", 0, len(words) - 1, words), how)


def _with_decimal_point(cell: str) -> str:
    return cell.replace(",", ".") if re.fullmatch(r"-?\d+,\d+", cell) else cell


def _checked(coding: Coding, refuse: Refusal) -> Coding:
    if coding.scale.level == "ratio" and (
        negative := [cell for cell, number in coding.number_of.items() if number < 0]
    ):
        raise refuse(
            negative,
            f"the answer is {quoted(negative[0])}, but the ratio level has no negatives",
            "Use --level interval.",
        )
    return coding
