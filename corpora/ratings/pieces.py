"""Stored spans and comparisons as ratings, with what each says of every token or candidate."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace

import pandas as pd

from empdata.schemas import spans
from empdata.schemas.errors import counted
from empdata.schemas.questions.comparing import Comparing
from empdata.schemas.questions.span import Spans
from empdata.schemas.scale import Pieces, Scale

Coded = tuple[pd.DataFrame, Scale]


def of_comparisons(question: Comparing, rows: pd.DataFrame, members: Mapping[str, Sequence[str]]) -> Coded:
    answers = [
        (answer, Pieces(tuple(members[item]), tuple(question.tiers(answer, members[item]))))
        for item, answer in zip(rows["item"], rows["value"], strict=True)
    ]
    return _coded(rows, answers, question.scale)


def of_spans(question: Spans, rows: pd.DataFrame, texts: Mapping[str, Sequence[str]], notes: list[str]) -> Coded:
    """On the texts as they are now, which masking may have changed. An answer that lost every quote is none."""
    text_of = {item: texts[item][question.at] for item in rows["item"].unique() if item in texts}
    bounds = {item: spans.tokens(text) for item, text in text_of.items()}
    words = {item: tuple(text[start:end] for start, end in bounds[item]) for item, text in text_of.items()}
    answers, is_kept, lost = [], [], 0
    for item, answer in zip(rows["item"], rows["value"], strict=True):
        given = spans.placed(json.loads(answer), text_of.get(item, ""))
        found = [span for span in given if "start" in span]
        lost += len(given) - len(found)
        is_kept.append(item in text_of and bool(found or not given))
        if is_kept[-1]:
            marks = spans.marks(found, bounds[item], question.labels)
            answers.append((json.dumps(found, ensure_ascii=False), Pieces(words[item], marks)))
    if lost:
        notes.append(
            f"{question.name}: {counted(lost, 'quote')} not found in their texts. "
            f"{counted(is_kept.count(False), 'answer')} had no other, and are left out."
        )
    return _coded(rows[is_kept], answers, question.scale)


def _coded(rows: pd.DataFrame, answers: list[tuple[str, Pieces]], scale: Scale) -> Coded:
    """A word may stand twice, since "tie" or "nothing marked" has other pieces in each item."""
    code = {answer: float(at) for at, answer in enumerate(sorted(set(answers)))}
    scale = replace(scale, words=tuple(word for word, _ in code), pieces=tuple(pieces for _, pieces in code))
    return rows.assign(number=[code[answer] for answer in answers]), scale
