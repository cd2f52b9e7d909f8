"""Find raters' account names in text, in any letter case and with any usual separator between their parts."""

import re
from collections.abc import Collection, Iterator
from functools import cache
from itertools import pairwise

from empdata.schemas.spans import WORD

_SEPARATORS = ("", " ", ".", "_", "-", "@", "+", "'")
_PSEUDONYM = re.compile(r"rater-\d+")
# The dictionary gives this frequency to every word that its corpus lacks.
_RARE_FREQUENCY = 50
_ROLES = ("rater", "annotator", "labeler", "labeller", "coder", "tester")
_MIN_ID_LENGTH = 6
# One pattern for more accounts would pass the memory limit of Arrow's regular expressions.
_ACCOUNTS_PER_PATTERN = 500


class AccountNames:
    """The accounts that a text is searched for.

    With `distinctive_only`, names that any text may contain by chance, such as "first" or "Sarah", are left out.
    """

    def __init__(self, accounts: Collection[str], *, distinctive_only: bool) -> None:
        # Shorter names, and numbers, are ordinary words and answers.
        names = [name for name in accounts if len(name.encode()) > 2 and not name.isdigit()]
        names = [name for name in names if not _PSEUDONYM.fullmatch(name)]
        self._names = [name for name in names if _split_name(name) and (not distinctive_only or _is_distinctive(name))]
        self._by_first_part: dict[str, list[tuple[str, ...]]] = {}
        for parts in sorted(set(map(_split_name, self._names)), key=len, reverse=True):
            self._by_first_part.setdefault(parts[0], []).append(parts)

    def find_spans(self, text: str) -> Iterator[tuple[int, int, str]]:
        """Yield the start and end of each account in `text`, and its kind: ID or NAME."""
        if not self._names or self._by_first_part.keys().isdisjoint(_split_name(text)):
            return
        words, end = list(WORD.finditer(text)), 0
        for index, first in enumerate(words):
            for parts in self._by_first_part.get(first[0].casefold(), ()) if first.start() >= end else ():
                run = words[index : index + len(parts)]
                gaps = (text[left.end() : right.start()] for left, right in pairwise(run))
                if tuple(word[0].casefold() for word in run) == parts and all(gap in _SEPARATORS for gap in gaps):
                    end = run[-1].end()
                    yield first.start(), end, "ID" if _is_id(text[first.start() : end]) else "NAME"
                    break

    def build_candidate_patterns(self) -> list[str]:
        """Return patterns for Arrow, one of which matches wherever `find_spans` finds an account."""
        spellings = {spelling for name in self._names for spelling in (name, name.casefold())}
        patterns = sorted({".?".join(WORD.findall(spelling)) for spelling in spellings})
        return [
            f"(?i){'|'.join(patterns[start : start + _ACCOUNTS_PER_PATTERN])}"
            for start in range(0, len(patterns), _ACCOUNTS_PER_PATTERN)
        ]


def _split_name(name: str) -> tuple[str, ...]:
    return tuple(map(str.casefold, WORD.findall(name)))


def _is_id(name: str) -> bool:
    return len(name) >= _MIN_ID_LENGTH and any(map(str.isdigit, name))


def _is_distinctive(name: str) -> bool:
    if name.isalpha() and len(_split_name(name)) == 1:
        return len(name.encode()) > 3 and name.casefold() not in _load_common_words()
    return len(name.encode()) >= _MIN_ID_LENGTH


@cache
def _load_common_words() -> frozenset[str]:
    from spellchecker import SpellChecker

    frequencies = SpellChecker().word_frequency.dictionary
    return frozenset([*_ROLES, *(word for word, count in frequencies.items() if count > _RARE_FREQUENCY)])
