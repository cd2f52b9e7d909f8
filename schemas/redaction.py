"""Replace withdrawn raters' names in free text and in JSON."""

import json
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import cached_property, partial

from empdata.schemas.text_matching import compile_phrases, measure_width

# The columns and JSON keys that hold a remark about raters or items, or its author.
NOTE_KEYS = ("excluded", "stopped", "reason", "why", "author", "comment")
_JSON_STRING = re.compile(r'("(?:[^"\\]|\\.)*")(\s*:)?')


@dataclass(frozen=True)
class NameRedactor:
    # The pseudonym for each withdrawn account name.
    pseudonyms: Mapping[str, str]
    # The account names of the raters who remain.
    other_names: Collection[str] = ()

    def redact(self, key: str, text: str) -> str:
        """Return the `text` of the column or JSON key `key` with pseudonyms in place of the names.

        A note loses each word of a name too. Other text loses only names that can't be ordinary words, unlike "Mark".
        """
        for pattern, pseudonym in self._note_patterns if key in NOTE_KEYS else self._unambiguous_patterns:
            text = pattern.sub(partial(self._replace, pseudonym), text)
        return text

    def redact_json(self, text: str) -> str:
        # Without escapes, a name reads the same in JSON, and one search rules out most rows.
        is_candidate = "\\" in text or any(pattern.search(text) for pattern, _ in self._note_patterns)
        return map_json_strings(text, self.redact) if is_candidate else text

    def _replace(self, pseudonym: str, match: re.Match[str]) -> str:
        """Return `pseudonym`, unless `match` lies inside the longer name of a remaining rater."""
        others = (other for other in self._other_pattern.finditer(match.string) if other[0] != match[0])
        is_other = any(other.start() <= match.start() and match.end() <= other.end() for other in others)
        return match[0] if is_other else pseudonym

    @cached_property
    def _other_pattern(self) -> re.Pattern[str]:
        return compile_phrases(self.other_names)

    @cached_property
    def _note_patterns(self) -> list[tuple[re.Pattern[str], str]]:
        return [
            (compile_phrases(filter(_is_name, [name, *name.split()])), pseudonym)
            for name, pseudonym in self.pseudonyms.items()
        ]

    @cached_property
    def _unambiguous_patterns(self) -> list[tuple[re.Pattern[str], str]]:
        return [
            (compile_phrases([name]), pseudonym)
            for name, pseudonym in self.pseudonyms.items()
            if _is_name(name) and measure_width(name) >= 4 and not (name.isascii() and name.isalpha() and len(name) < 9)
        ]


def _is_name(word: str) -> bool:
    """One letter or a small number identifies nobody, and would match all kinds of text."""
    return measure_width(word) >= (6 if word.isdigit() else 2)


def map_json_strings(text: str, transform: Callable[[str, str], str]) -> str:
    """Apply `transform(key, string)` to each string in the JSON `text`, and keep the formatting of all the rest."""
    key = ""

    def replace(match: re.Match[str]) -> str:
        nonlocal key
        string = json.loads(match[1])
        result = map_json_strings(string, transform) if _is_json(string) else transform("" if match[2] else key, string)
        key = string if match[2] else key
        return match[0] if result == string else json.dumps(result, ensure_ascii=text.isascii()) + (match[2] or "")

    return _JSON_STRING.sub(replace, text)


def _is_json(string: str) -> bool:
    try:
        return string.startswith(("{", "[")) and bool(json.loads(string))
    except ValueError:
        return False
