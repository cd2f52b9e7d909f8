"""Marked words: finding a quote in its text, and which tokens a span covers. Offsets count code points."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import accumulate
from typing import NotRequired, TypedDict

from empdata.schemas.revised_text import get_earlier_forms

# Chinese, Japanese and Thai have no spaces between words, so each character is a token.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_TOKEN = re.compile(rf"[{_UNSPACED}]|[^\s{_UNSPACED}]+")
WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")
_BETWEEN_QUOTES = re.compile(r"(?<=[.!?…])\s+|\.{3}|…|[\n\"“”|]")
# A shorter quote must be whole words, or "no" would be found in "know".
_SURE = 10
# A placeholder, a word, or any other character.
_DIFF_UNIT = re.compile(rf"\[[A-Z]+\]|{WORD.pattern}|.", re.DOTALL)
_MAX_EXACT_DIFF_WORDS = 2000


class Span(TypedDict):
    """A quote that was not found in the text has no offsets."""

    start: NotRequired[int]
    end: NotRequired[int]
    quote: str
    label: NotRequired[str]


def tokens(text: str) -> list[tuple[int, int]]:
    return [found.span() for found in _TOKEN.finditer(text)]


def marks(spans: Sequence[Span], bounds: Sequence[tuple[int, int]], labels: Sequence[str]) -> tuple[int, ...]:
    """For each token, a bit for each label of the spans that touch it. Without labels, 1 or 0."""
    found, starts, ends = [0] * len(bounds), [start for start, _ in bounds], [end for _, end in bounds]
    for span in (span for span in spans if "start" in span):
        for at in range(bisect_right(ends, span["start"]), bisect_left(starts, span["end"])):
            found[at] |= 1 << (labels.index(span["label"]) if labels else 0)
    return tuple(found)


def placed(spans: Sequence[Span], text: str) -> list[Span]:
    """Offsets that fit their quote stay, and other quotes are looked for, in earlier forms of `text` too."""
    found: list[Span] = []
    for span in spans:
        form, parts = _find_in_forms(span, [text, *get_earlier_forms(text)])
        parts = move_spans(parts, form, text)
        found += [part | {"label": span["label"]} if "label" in span else part for part in parts]
    return in_order(found)


def _find_in_forms(span: Span, forms: Sequence[str]) -> tuple[str, list[Span]]:
    """Return the first of `forms` that has `span`, and the span's parts in it."""
    for form in forms if "start" in span else ():
        if span["end"] <= len(form) and _fits(span["quote"], form[span["start"] : span["end"]]):
            return form, [_at(form, span["start"], span["end"])]
    located = ((form, _located(span["quote"], form, span.get("start", 0))) for form in forms)
    return min(located, key=lambda found: (sum("start" not in part for part in found[1]), len(found[1])))


def move_spans(spans: Sequence[Span], old_text: str, new_text: str) -> list[Span]:
    """Move `spans` from `old_text` to `new_text`. One that touches a replaced part covers all of it."""
    if old_text == new_text:
        return list(spans)
    blocks, moved = _align_texts(old_text, new_text), []
    for span in spans:
        if "start" in span:
            old_start, _, new_start, _, is_equal = next(block for block in blocks if span["start"] < block[1])
            start = new_start + (span["start"] - old_start) * is_equal
            _, old_end, _, new_end, is_equal = next(block for block in blocks if span["end"] <= block[1])
            end = new_end - (old_end - span["end"]) * is_equal
            span = span | _at(new_text, start, end) if new_text[start:end].strip() else {"quote": span["quote"]}
        moved.append(span)
    return moved


@lru_cache(maxsize=64)
def _align_texts(old_text: str, new_text: str) -> list[tuple[int, int, int, int, bool]]:
    """Return blocks that cover both texts: the start and end in each, and whether the two parts are equal."""
    old_words, new_words = (_DIFF_UNIT.findall(text) for text in (old_text, new_text))
    old_offsets, new_offsets = ([0, *accumulate(map(len, words))] for words in (old_words, new_words))
    # Its heuristic for frequent words bounds the time on long texts, and misaligns short ones.
    matcher = SequenceMatcher(None, old_words, new_words, autojunk=len(new_words) > _MAX_EXACT_DIFF_WORDS)
    return [
        (old_offsets[old_start], old_offsets[old_end], new_offsets[new_start], new_offsets[new_end], tag == "equal")
        for tag, old_start, old_end, new_start, new_end in matcher.get_opcodes()
    ]


def in_order(spans: Sequence[Span]) -> list[Span]:
    """Each once, and those not found last."""
    keyed = {("start" not in one, one.get("start", 0), one["quote"], one.get("label", "")): one for one in spans}
    return [keyed[key] for key in sorted(keyed)]


def _fits(quote: str, held: str) -> bool:
    """A screen's quote lacks the markup that the screen hides."""
    letters = iter(held)
    return bool(held.strip()) and all(letter in letters for letter in "".join(quote.split()))


def _at(text: str, start: int, end: int) -> Span:
    words = text[start:end]
    start += len(words) - len(words.lstrip())
    return {"start": start, "end": start + len(words.strip()), "quote": words.strip()}


def _located(quote: str, text: str, near: int) -> list[Span]:
    """Raters also join sentences from several places, so a quote that isn't there whole is tried in pieces."""
    if whole := _nearest(quote.strip(), text, near):
        return [whole]
    pieces = [piece.strip() for piece in _BETWEEN_QUOTES.split(quote) if WORD.search(piece)]
    found = [_nearest(piece, text, near) if len(pieces) > 1 else None for piece in pieces]
    if not any(one and len(one["quote"]) >= _SURE for one in found):
        return [{"quote": quote}]
    return [one or {"quote": piece} for one, piece in zip(found, pieces, strict=True)]


def _nearest(quote: str, text: str, near: int) -> Span | None:
    """As it stands, or else with other letter case, spacing and punctuation."""
    if not quote or len(quote) > 2 * len(text):
        return None
    if len(quote) >= _SURE and text.count(quote) == 1:
        # The usual case, which needs no pattern compiled.
        return _at(text, text.index(quote), text.index(quote) + len(quote))
    words = WORD.findall(quote)
    is_whole = len(quote) < _SURE and not re.search(f"[{_UNSPACED}]", quote)
    for pattern in (re.escape(quote), *(["(?i:" + r"[\W_]*".join(words) + ")"] if words else [])):
        if hits := list(re.finditer(rf"(?<!\w){pattern}(?!\w)" if is_whole else pattern, text)):
            return _at(text, *min(hits, key=lambda hit: abs(hit.start() - near)).span())
    return None
