"""`import ratings` for the answers that mean something only beside their item: spans, quotes and comparisons."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import pandas as pd

from empdata.corpora.formats.table import plain_name
from empdata.corpora.ratings.long_table import RatingCells
from empdata.corpora.ratings.values import is_gap_among_numbers
from empdata.corpora.store import imported_items, sets, withdrawal
from empdata.corpora.store.database import Db
from empdata.corpora.store.shown import texts_of
from empdata.schemas.errors import InputError, counted, quoted
from empdata.schemas.protocol import Protocol
from empdata.schemas.questions.base import AnswerError, Question
from empdata.schemas.questions.comparing import Comparing, parsed
from empdata.schemas.questions.span import Spans
from empdata.schemas.records import Judgment
from empdata.schemas.revised_text import get_original
from empdata.schemas.scale import parse_number
from empdata.schemas.span_offsets import MarkedText, OffsetBasis, convert_span, score_bases
from empdata.schemas.spans import Span


def parted(cells: RatingCells, protocol: Protocol | None) -> tuple[RatingCells, pd.DataFrame]:
    """The ordinary ratings, and these answers under their questions' names."""
    names = {plain_name(one.name): one.name for one in (protocol.questions if protocol else ()) if one.needs_item}
    if not names:
        return cells, cells.frame[:0]
    question = cells.frame["question"].astype(str).map(plain_name).map(names)
    return replace(cells, frame=cells.frame[question.isna()]), cells.frame.assign(question=question)[question.notna()]


def judgments_of(
    db: Db,
    protocol: Protocol,
    cells: RatingCells,
    rows: pd.DataFrame,
    item_of: Mapping[str, str],
    pseudonym: Mapping[str, str],
    notes: list[str],
) -> list[Judgment]:
    texts, members, gone = texts_of(db, protocol), sets.members(db), withdrawal.keys(db, "item")
    found, tallies = dict[tuple[str, str, str], Judgment](), dict[str, Counter[str]]()
    records, marked = rows.to_dict("records"), _load_marked_texts(db, protocol, texts)
    spans = []
    for row in records:
        question = protocol.by_name[row["question"]]
        if isinstance(question, Spans) and (text := marked.get((item_of[row["item"]], question.name))):
            # The next loop reports the error, with its row.
            with suppress(AnswerError):
                spans += [(span, text) for span in question.parse_spans(row["value"], text.shown)]
    scores = score_bases(spans)
    if (basis := scores.most_common(1)[0][0]) != OffsetBasis(0, is_utf16=False):
        notes.append(f"The spans' offsets were read as {basis}, which fits the most of them.")
    for at, row in enumerate(records):
        question, item = protocol.by_name[row["question"]], item_of[row["item"]]
        if item in gone:
            continue
        try:
            if item not in texts:
                raise AnswerError(
                    f"the study has no {protocol.unit} {quoted(row['item'])}, which {question.name} needs"
                )
            if isinstance(question, Spans):
                answer = _check_spans(question, row["value"], texts[item], marked[item, question.name], scores)
            else:
                answer = _checked(question, row["value"], members.get(item, protocol.letters))
            judgment = Judgment(item_id=item, question=question.name, rater_id=pseudonym[row["rater"]], value=answer)
            judgment["seconds"] = parse_number(str(row.get("seconds")))
            if found.setdefault((item, question.name, row["rater"]), judgment)["value"] != answer:
                raise AnswerError(
                    f"rater {quoted(row['rater'])} has another answer to {question.name} in an earlier row"
                )
        except AnswerError as error:
            where = cells.where(rows.iloc[[at]])
            raise InputError(
                f"{where}: {error}.\nCorrect the row, or import its item first. Nothing was stored."
            ) from error
        if not isinstance(question, Comparing):
            tallies.setdefault(question.name, Counter())[_outcome(row["value"], answer, texts[item])] += 1
    for name, tally in tallies.items():
        parts = [f"{count:,} {what}" for what, count in sorted(tally.items())]
        notes.append(f"{name}: {counted(tally.total(), 'answer')}: {', '.join(parts)}.")
    return list(found.values())


def _load_marked_texts(
    db: Db, protocol: Protocol, texts: Mapping[str, Sequence[str]]
) -> dict[tuple[str, str], MarkedText]:
    """Return the text that each span question marks, by item and question."""
    marked = {}
    for question in protocol.marking:
        raw = imported_items.load_raw_texts(db, protocol.fields[question.at]) if protocol.fields else {}
        for item, shown in texts.items():
            text = shown[question.at]
            marked[item, question.name] = MarkedText(raw.get(item) or get_original(text), text)
    return marked


def _check_spans(
    question: Spans, cell: str, texts: Sequence[str], text: MarkedText, scores: Counter[OffsetBasis]
) -> str | None:
    spans: list[Span] = [] if is_gap_among_numbers(cell) else question.parse_spans(cell, text.shown)
    if not spans and question.required:
        return None
    try:
        converted = [convert_span(span, text, scores) for span in spans]
    except AnswerError as error:
        raise AnswerError(f"{question.name} {error}") from error
    return question.check_for(converted, texts)


def _checked(question: Question, cell: str, members: Sequence[str]) -> str | None:
    assert isinstance(question, Comparing)
    if cell in members:
        given: object = question.letters[members.index(cell)]
    else:
        given = _with_letters(parsed(cell), dict(zip(members, question.letters, strict=True))) or cell
    return question.renamed(question.stored(given), question.letters, members)


def _with_letters(answer: object, letter_of: Mapping[str, str]) -> object:
    """A file names the items as `empdata ratings` does. None for an answer that is one word."""
    if isinstance(answer, dict):
        return {key: value if key == "by" else letter_of.get(str(value), value) for key, value in answer.items()}
    return [letter_of.get(str(one), one) for one in answer] if isinstance(answer, list) and answer[1:] else None


def _outcome(cell: str, answer: str | None, texts: Sequence[str]) -> str:
    is_found = {"start" in span for span in json.loads(answer or "[]")}
    if not is_found:
        return "marked nothing"
    if is_found != {True}:
        return "found in part" if True in is_found else "not found in their text"
    is_exact = cell.startswith(("[", "{")) or any(cell in text for text in texts)
    return "found as they stand" if is_exact else "found apart from case, spacing, punctuation or gaps"
