"""One spelling for each answer, where a file has several: 4 - Agree beside 4, True beside 1, a;b beside b;a."""

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from empdata.corpora.ratings.values import Refusal, choices_in, is_gap, is_gap_among_numbers, number_of_cell
from empdata.schemas.errors import listing, quoted
from empdata.schemas.scale import number_text

if TYPE_CHECKING:
    from empdata.schemas.questions.base import RatedQuestion

_YES_AND_NO = (
    ("1", "0"), ("true", "false"), ("yes", "no"), ("y", "n"), ("t", "f"), ("wahr", "falsch"), ("vrai", "faux"),
    ("verdadero", "falso"),
)  # fmt: skip
_SEPARATORS = (";", "|", "#", ",", "+", "/", "&", "\n")
_NUMBER, _LABEL = r"(?P<number>[-+−]?[0-9]{1,3})", r"(?P<label>[^\W\d_].*?)"
_POINTS = [
    re.compile(pattern, re.DOTALL)
    for pattern in (
        rf"[(\[]?{_NUMBER}\s*[-–—:.=)\](,\n]+\s*{_LABEL}\)?",
        rf"{_LABEL}\s*(?:[(\[=:]|\s[-–—]\s)\s*{_NUMBER}[)\]]?",
        # "30 minutes" and "2 hours" are no points, so a bare space serves only for a scale's small numbers.
        rf"(?P<number>[-+−]?(?:[0-9]|10))\s+{_LABEL}",
    )
]


@dataclass(frozen=True)
class Respelling:
    # The cells that change, each with its new spelling.
    cells: dict[str, str] = field(default_factory=dict)
    note: str | None = None


def yes_or_no(cell: str) -> bool | None:
    spelled = _plain(cell)
    return next((spelled == pair[0] for pair in _YES_AND_NO if spelled in pair), None)


def for_question(cells: Sequence[str], question: RatedQuestion, separator: str | None) -> Respelling:
    """The first spelling of each cell that the question accepts."""
    from empdata.schemas.questions.base import AnswerError

    def is_accepted(spelling: str) -> bool:
        try:
            question.check(spelling)
        except AnswerError:
            return False
        return True

    found = {}
    for cell in (cell for cell in cells if not is_accepted(cell)):
        spellings = [point[0]] if (point := labelled_point(cell)) else []
        if (is_yes := yes_or_no(cell)) is not None and len(question.options) == 2:
            pairs = [pair for pair in _YES_AND_NO if all(map(is_accepted, pair))]
            spellings += [pair[not is_yes] for pair in pairs]
        if question.is_multiple:
            spellings += [_as_list(cell, one) for one in ([separator] if separator else _SEPARATORS)]
        if accepted := next(filter(is_accepted, spellings), None):
            found[cell] = accepted
    return Respelling(found, _example(found))


def for_guess(cells: Sequence[str], level: str | None, separator: str | None, refuse: Refusal) -> Respelling:
    cells = [cell for cell in cells if not is_gap(cell)]
    if separator and any(separator in cell for cell in cells):
        return Respelling({cell: _as_list(cell, separator) for cell in cells})
    if all(number_of_cell(cell) is not None for cell in cells):
        return Respelling()
    found = _yes_and_no(cells) or _labelled_points(cells, level, refuse) or _lists(cells)
    return found or (_joined_choices(cells) if separator is None else None) or Respelling()


def _yes_and_no(cells: Sequence[str]) -> Respelling | None:
    given = {cell: yes_or_no(cell) for cell in cells if not is_gap_among_numbers(cell)}
    pairs = [pair for pair in _YES_AND_NO if any(_plain(cell) in pair for cell in given)]
    if None in given.values() or len(pairs) < 2:
        return None
    found = {cell: pairs[0][not is_yes] for cell, is_yes in given.items() if _plain(cell) not in pairs[0]}
    return Respelling(found, listing([f"{quoted(cell)} read as {one}" for cell, one in sorted(found.items())]))


def _labelled_points(cells: Sequence[str], level: str | None, refuse: Refusal) -> Respelling | None:
    words = [cell for cell in cells if number_of_cell(cell) is None and not is_gap_among_numbers(cell)]
    points = {cell: point for cell in words if (point := labelled_point(cell))}
    has_numbers = any(number_of_cell(cell) is not None for cell in cells)
    # One word among points, such as "Don't know", is then refused as any word among numbers is.
    if len(points) <= len(words) / 2 and not (points and has_numbers):
        return None
    if level == "nominal" and not has_numbers:
        return None
    labels = defaultdict[str, dict[str, str]](dict)
    for cell, (number, label) in points.items():
        labels[number][re.sub(r"[\W_]+", "", label.casefold())] = cell
    if twice := next((list(one.values()) for one in labels.values() if len(one) > 1), None):
        if not has_numbers and level is None and all(_POINTS[2].fullmatch(cell) for cell in points):
            return None
        what = f"the answer is {quoted(twice[0])}, but other rows have {quoted(twice[1])}"
        raise refuse(twice, what, "Give each point one label, or pass --level nominal if the answers are categories.")
    found = {cell: number for cell, (number, _) in points.items()}
    return Respelling(found, _example(found))


def labelled_point(cell: str) -> tuple[str, str] | None:
    """A scale's point and its label."""
    found = next(filter(None, (one.fullmatch(cell) for one in _POINTS)), None) if len(cell) < 300 else None
    return (_plain(found["number"]), found["label"]) if found else None


def _lists(cells: Sequence[str]) -> Respelling | None:
    """Tools write a single choice with or without its brackets."""
    listed = {cell: choices_in(cell) for cell in cells if re.fullmatch(r"\[(\s*[-\"'0-9].*)?\]", cell, re.DOTALL)}
    if not listed:
        return None
    if all(len(one) == 1 and number_of_cell(one[0]) is not None for one in listed.values()):
        return Respelling({cell: one[0] for cell, one in listed.items()})
    return Respelling({cell: json.dumps([cell]) for cell in cells if not cell.startswith("[")})


def _joined_choices(cells: Sequence[str]) -> Respelling | None:
    """Only the same choices in two orders prove that cells are sets."""
    for separator in _SEPARATORS:
        orders = defaultdict[frozenset[str], dict[tuple[str, ...], str]](dict)
        for cell in cells:
            parts = tuple(part.strip().casefold() for part in cell.split(separator) if part.strip())
            orders[frozenset(parts)][parts] = cell
        # Where every answer has the same choices, it is a ranking.
        if len(orders) > 1 and (both := next((list(one.values()) for one in orders.values() if len(one) > 1), None)):
            note = (
                f"{quoted(both[0])} and {quoted(both[1])} were read as the same choices in another order. "
                'If the order matters, pass --separator ""'
            )
            return Respelling({cell: _as_list(cell, separator) for cell in cells}, note)
        alone = {choice for choices in orders if len(choices) == 1 for choice in choices}
        if joined := [one for choices, one in orders.items() if len(choices) > 1 and choices & alone]:
            example = quoted(next(iter(joined[0].values())))
            return Respelling(
                note=f"{example} counts as a category of its own. If it is several choices, pass --separator "
                f"{json.dumps(separator)}"
            )
    return None


def _as_list(cell: str, separator: str) -> str:
    if cell.startswith("[") and cell.endswith("]"):
        return cell
    parts = [part.strip() for part in cell.split(separator) if part.strip()]
    return json.dumps(parts, ensure_ascii=False)


def _plain(cell: str) -> str:
    return cell.casefold() if (number := number_of_cell(cell)) is None else number_text(number)


def _example(found: dict[str, str]) -> str | None:
    return f"answers such as {quoted(min(found))} read as {found[min(found)]}" if found else None
