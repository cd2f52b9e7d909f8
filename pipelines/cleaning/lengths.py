"""Count the words and sentences of informal writing."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_ABBREVIATION = re.compile(r"\b(?:mr|mrs|ms|dr|prof|st|jr|sr|vs|e\.g|i\.e|a\.m|p\.m|u\.s|approx)\.", re.IGNORECASE)
_END = re.compile(
    r"""[.!?…]+["'”’)\]]*(?=\s|$)    # a stop before a space
      | (?<=[a-z]{2})[.!?](?=[A-Z])  # or a forgotten space
      | [。！？۔؟।]+                  # Chinese, Japanese, Urdu, Arabic and Hindi stops
      | \n\s*\n""",
    re.VERBOSE,
)
# Scripts without spaces count a character as a word.
_WORD = re.compile(r"[\u3040-\u30ff\u4e00-\u9fff]|[^\s\u3000-\u30ff\u4e00-\u9fff]+")


def count_words(text: str) -> int:
    return len(_WORD.findall(text))


def count_sentences(text: str) -> int:
    plain = _ABBREVIATION.sub(lambda found: found[0].replace(".", ""), text)
    return sum(any(char.isalpha() for char in part) for part in _END.split(plain))


def most_words(texts: pa.Array) -> np.ndarray:
    """Never below `count_words`: a space starts at most one word, and any other odd character two."""
    most: np.ndarray = 1 + np.asarray(pc.count_substring(texts, " ")) + 2 * occurrences(texts, "[^ -~]")
    return most


def fewest_sentences(texts: pa.Array) -> np.ndarray:
    """Never above `count_sentences`: the plainest ends, less all that may be an abbreviation."""
    ends = occurrences(texts, r"[A-Za-z][.!?]+\s")
    fewest: np.ndarray = ends - occurrences(texts, r"(?i)(mr|mrs|ms|dr|prof|st|jr|sr|vs|approx|\.[egms])\.")
    return fewest


def occurrences(texts: pa.Array, pattern: str) -> np.ndarray:
    return np.asarray(pc.count_substring_regex(texts, pattern))
