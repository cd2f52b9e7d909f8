"""Convert imported span offsets to code points in the text that raters get.

A file doesn't say what its offsets count, so each `OffsetBasis` is scored on all of its spans.
"""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import product
from typing import NamedTuple

from empdata.schemas.questions.base import AnswerError
from empdata.schemas.revised_text import get_original
from empdata.schemas.spans import WORD, Span, move_spans

FORMS = ("as it was imported", "as it is stored", "as it is masked")


class OffsetBasis(NamedTuple):
    # An index into `FORMS`.
    form: int
    is_utf16: bool

    def __str__(self) -> str:
        return f"{'UTF-16 units' if self.is_utf16 else 'code points'} in the text {FORMS[self.form]}"


class MarkedText(NamedTuple):
    raw: str
    shown: str

    @property
    def forms(self) -> tuple[str, str, str]:
        return self.raw, get_original(self.shown), self.shown


def score_bases(spans: Iterable[tuple[Span, MarkedText]]) -> Counter[OffsetBasis]:
    """Count the `spans` that match under each basis. `most_common` breaks ties toward the imported text."""
    scores = Counter({OffsetBasis(*key): 0 for key in product(range(len(FORMS)), (False, True))})
    for span, text in spans:
        scores.update(
            basis
            for basis, decoded in _decode_span(span, text, list(scores))
            if _is_match(decoded, text.forms[basis.form])
        )
    return scores


def convert_span(span: Span, text: MarkedText, scores: Counter[OffsetBasis]) -> Span:
    """Return `span` with offsets into `text.shown`, by the best basis under which it matches its quote.

    An `AnswerError` has a message that follows the question's name.
    """
    if "start" not in span:
        return span
    candidates = dict(_decode_span(span, text, [basis for basis, _ in scores.most_common()]))
    if not candidates:
        raise AnswerError(
            f"has a span from {span['start']} to {span['end']}, but its text has only {len(text.raw):,} characters"
        )
    has_quote = bool(span["quote"].strip())
    matching = [basis for basis in candidates if has_quote and _is_match(candidates[basis], text.forms[basis.form])]
    basis = next(iter(matching or candidates))
    decoded, other = candidates[basis], basis._replace(is_utf16=not basis.is_utf16)
    if not has_quote and scores[other] == scores[basis] and candidates.get(other, decoded) != decoded:
        raise AnswerError(
            f"has a span from {span['start']} to {span['end']}, which could count code points or UTF-16 units. "
            'They differ after an emoji: add the marked words as "quote"'
        )
    moved = decoded | _move_to_shown(decoded, text.forms[basis.form], text.shown)
    # An unmatched quote is kept, so that it is searched for near these offsets.
    return moved | {"quote": span["quote"]} if has_quote and not matching else moved


def _decode_span(span: Span, text: MarkedText, bases: Iterable[OffsetBasis]) -> Iterator[tuple[OffsetBasis, Span]]:
    """Yield `span` in code points, for each basis under which its offsets are valid."""
    for basis in bases if "start" in span else ():
        form, start, end = text.forms[basis.form], span["start"], span["end"]
        if basis.is_utf16 and len(encoded := form.encode("utf-16-le")) > 2 * len(form):
            if 2 * end > len(encoded):
                continue
            try:
                start, end = (len(encoded[: 2 * offset].decode("utf-16-le")) for offset in (start, end))
            except UnicodeDecodeError:
                continue
        if end <= len(form):
            yield basis, span | {"start": start, "end": end}


def _is_match(span: Span, text: str) -> bool:
    """Return whether `span` covers its quote or, without a quote, whole words."""
    start, end = span["start"], span["end"]
    covered = text[start:end]
    if span["quote"].strip():
        return unicodedata.normalize("NFC", covered).split() == unicodedata.normalize("NFC", span["quote"]).split()
    splits_word = any(0 < index < len(text) and WORD.fullmatch(text[index - 1 : index + 1]) for index in (start, end))
    return covered == covered.strip() and not splits_word


def _move_to_shown(span: Span, form: str, shown: str) -> Span:
    if form != shown and form != (original := get_original(shown)) and form.strip() == original:
        indent = len(form) - len(form.lstrip())
        start, end = max(span["start"] - indent, 0), min(span["end"] - indent, len(original))
        if start >= end:
            raise AnswerError(f"has a span from {span['start']} to {span['end']}, which covers only white space")
        span, form = span | {"start": start, "end": end}, original
    (moved,) = move_spans([span], form, shown)
    if "start" not in moved:
        raise AnswerError(f"has a span from {span['start']} to {span['end']}, which covers none of its text's words")
    return moved
