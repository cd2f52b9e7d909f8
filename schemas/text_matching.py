"""Recognize a text or a name in any script, whatever escaping, markup or line wrapping a file format added."""

import html
import re
import string
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np
from numpy.typing import NDArray

# A text with fewer letters than this may be a stock phrase, such as "It happens."
_MIN_DISTINCTIVE_WIDTH = 20
_FRAGMENT_WIDTH, _MAX_FRAGMENT_COUNT = 32, 8
_MIN_INDEXED_COUNT = 100
_SEPARATORS = (string.punctuation + string.whitespace + "\0").encode()
# Thai, Chinese, Japanese and Korean put no space after a name.
_UNSPACED = r"\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_LETTER = rf"[^\W_{_UNSPACED}]"
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|U(000[0-9a-fA-F]{5})|x([0-9a-fA-F]{2})|[nrt])|_x(000[9AD])_")
_TAG = re.compile(r"</?[A-Za-z][^<>]{0,500}>")
# A text, its compacted form, and the pattern that a short one must match too.
type _Needle = tuple[str, bytes, re.Pattern[str] | None]


def fold_text(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def compact_text(text: str) -> bytes:
    """Return `text` case-folded, without white space and ASCII punctuation, in UTF-8."""
    return fold_text(text).encode(errors="replace").translate(None, _SEPARATORS)


def measure_width(text: str) -> int:
    """Count the letters of `text`. An East Asian character counts as two, since it carries more."""
    letters = compact_text(text).decode()
    return len(letters) + sum(unicodedata.east_asian_width(letter) == "W" for letter in letters)


def is_distinctive(text: str) -> bool:
    """Return whether `text` is too long for two people to write it independently."""
    return measure_width(text[:1000]) >= _MIN_DISTINCTIVE_WIDTH


def compile_phrases(phrases: Iterable[str]) -> re.Pattern[str]:
    """Return a pattern that matches any of `phrases` as whole words, in any case and with any word separators."""
    alternatives = []
    for phrase in sorted(set(phrases), key=lambda phrase: (-len(phrase), phrase)):
        if words := re.findall(r"[^\s!-/:-@\[-`{-~]+", phrase):
            before = f"(?<!{_LETTER})" if re.match(_LETTER, words[0][0]) else ""
            after = f"(?!{_LETTER})" if re.match(_LETTER, words[-1][-1]) else ""
            alternatives.append(before + r"[\W_]{1,40}".join(map(re.escape, words)) + after)
    return re.compile("|".join(alternatives) or "(?!)", re.IGNORECASE)


def select_fragments(texts: Collection[str], other_texts: Iterable[str]) -> set[bytes]:
    """Return compacted excerpts of `texts` that none of `other_texts` has, by which a truncated copy is recognized."""
    fragments = set[bytes]()
    for text in filter(is_distinctive, texts):
        letters = compact_text(text).decode()
        size = _FRAGMENT_WIDTH * len(letters) // measure_width(text)
        step = max(size, len(letters) // _MAX_FRAGMENT_COUNT)
        fragments |= {letters[start : start + size].encode() for start in range(0, len(letters) - size + 1, step)}
    for other in map(compact_text, other_texts if fragments else ()):
        fragments -= {fragment for fragment in fragments if fragment in other}
    return fragments


@dataclass(frozen=True)
class TextMatcher:
    """What to search a document for."""

    # A document matches if it has all the texts of any one group.
    groups: Sequence[Collection[str]]
    # Or any of these, from `select_fragments`.
    fragments: Collection[bytes] = ()

    def matches(self, blocks: Iterable[str]) -> bool:
        """Return whether the document that consists of `blocks` matches."""
        found = set[str]()
        for block in blocks:
            for view in _decode_views(block):
                compacted, folded = compact_text(view), fold_text(view)
                if any(fragment in compacted for fragment in self.fragments):
                    return True
                for text, needle, pattern in self._select_needles(compacted):
                    if needle in compacted and (pattern is None or pattern.search(folded)):
                        found.add(text)
            if found and any(found.issuperset(group) for group in self.groups):
                return True
        return False

    def _select_needles(self, compacted: bytes) -> Iterable[_Needle]:
        """Skip the needles whose last 8 bytes are not in `compacted`, since a rater may have thousands of answers."""
        if len(self._needles) < _MIN_INDEXED_COUNT or len(compacted) < 8:
            return self._needles
        windows = np.ndarray((len(compacted) - 7,), "<u8", compacted, strides=(1,))
        return compress(self._needles, np.isin(self._suffixes, windows) | (self._suffixes == 0))

    @cached_property
    def _needles(self) -> list[_Needle]:
        texts = {text for group in self.groups for text in group}
        return [(text, compact_text(text), _compile_boundaries(text)) for text in texts]

    @cached_property
    def _suffixes(self) -> NDArray[np.uint64]:
        """0 for a needle of fewer than 8 bytes."""
        suffixes = [int.from_bytes(needle[-8:], "little") if len(needle) >= 8 else 0 for _, needle, _ in self._needles]
        return np.array(suffixes, np.uint64)


def _compile_boundaries(text: str) -> re.Pattern[str] | None:
    """A short text must match as whole words, and a number or one or two letters as a whole cell."""
    if is_distinctive(text):
        return None
    if measure_width(text) < 3 or (text.isdigit() and len(text) < 6):
        return re.compile(rf'(?:^|[,;\t">]){re.escape(fold_text(text).strip())}(?:$|[,;\t"<\r])', re.MULTILINE)
    return compile_phrases([fold_text(text)])


def _decode_views(block: str) -> set[str]:
    """Return `block` as it is, without the escapes of JSON, YAML and HTML, and also without tags."""
    unescaped = block
    # Twice, for JSON inside JSON.
    for _ in range(2):
        unescaped = _ESCAPE.sub(
            lambda match: chr(int(match[match.lastindex or 0], 16)) if match.lastindex else "\n", unescaped
        )
    unescaped = unescaped.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return {block, html.unescape(block), html.unescape(unescaped), html.unescape(_TAG.sub("", unescaped))}
