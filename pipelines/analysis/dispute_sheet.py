"""The sheet of disputes: a row for each question about an item, with empty cells for the decision."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

from empdata.corpora.formats.table import plain_name
from empdata.pipelines.analysis.disputes import DisputedItem, DisputedQuestion
from empdata.schemas.outcome import Row
from empdata.schemas.scale import number_text, parse_number

TO_FILL = ("decision", "reason", "use")
REVISION = "revision"
# With more raters, each would have a column that is mostly empty.
_MOST_RATER_COLUMNS = 12
# Excel cuts a cell at 32,767 characters, and spills the rest into new rows.
_LONGEST_CELL = 32_000
_DECIDED = ("decided", "decided_by", "decided_because", "used_as")
# The columns that tell that a row comes from a sheet, and which decision that sheet showed.
CONTEXT_COLUMNS = (REVISION, "prompt", "options", "tally", "answers", *_DECIDED)
_OWN = ("item", "question", *CONTEXT_COLUMNS, *TO_FILL)


def sheet(items: Sequence[DisputedItem]) -> tuple[tuple[str, ...], list[Row]]:
    """Its columns and rows."""
    asked = [(item, question) for item in items for question in item.questions]
    answers = [answer for _, question in asked for answer in question.answers]
    raters, is_explained = sorted({one.rater for one in answers}), any(one.explanation for one in answers)
    is_wide = len(raters) <= _MOST_RATER_COLUMNS
    kinds = ("answer", "explanation") if is_explained else ("answer",)
    texts = {part.role: _text_column(part.role) for item in items for part in item.parts}
    columns = (
        *("item", "question", REVISION, *texts.values(), "prompt", "options", "tally"),
        *([f"{kind}_{rater}" for rater in raters for kind in kinds] if is_wide else ["answers"]),
        *(_DECIDED if any(question.decision for _, question in asked) else ()),
        *TO_FILL,
    )
    blank, rows = dict.fromkeys(columns, ""), []
    for item, question in asked:
        row = {"item": item.id, "question": question.name} | {texts[part.role]: part.text for part in item.parts}
        row |= {"prompt": question.prompt, "options": _options(question), "tally": question.tally}
        row[REVISION] = question.revision
        row |= _by_rater(question) if is_wide else _in_one_cell(question)
        if decision := question.decision:
            row |= zip(_DECIDED, (question.decided, decision.author, decision.reason, decision.use), strict=True)
        rows.append({name: row.get(name, "") for name in blank})
    return columns, rows


def for_spreadsheets(rows: Sequence[Row], every_id: Collection[str]) -> list[Row]:
    """An id that a spreadsheet would turn into a date, or into another item's number, gets an apostrophe."""
    numbers = Counter(map(parse_number, every_id))

    def guarded(key: str) -> str:
        if (number := parse_number(key)) is None:
            is_safe = not re.fullmatch(r"[\d\s.,:/%-]+", key) or key.startswith("-")
        else:
            is_safe = len(key) <= 11 and (numbers[number] == 1 or number_text(number) == key)
        return key if is_safe else f"'{key}"

    return [{name: _cut(cell) for name, cell in row.items()} | {"item": guarded(row["item"])} for row in rows]


def _cut(cell: str) -> str:
    return cell if len(cell) <= _LONGEST_CELL else f"{cell[:_LONGEST_CELL]} [cut here: too long for a cell]"


def _text_column(role: str) -> str:
    """A field may be called `question` or `reason`."""
    return f"text_{role}" if len(role) == 1 or plain_name(role) in map(plain_name, _OWN) else role


def _options(question: DisputedQuestion) -> str:
    return "; ".join(key if key == words else f"{key} ({words})" for key, words in question.options.items())


def _by_rater(question: DisputedQuestion) -> dict[str, str]:
    return {f"answer_{one.rater}": one.words for one in question.answers} | {
        f"explanation_{one.rater}": one.explanation for one in question.answers
    }


def _in_one_cell(question: DisputedQuestion) -> dict[str, str]:
    """Equal answers stand together."""
    answers = sorted(question.answers, key=lambda one: (one.words, one.rater))
    lines = [f"{one.rater}: {one.words}" + (f" - {one.explanation}" if one.explanation else "") for one in answers]
    return {"answers": "\n".join(lines)}
