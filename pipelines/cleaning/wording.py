"""The rules that read one text alone. Each gives a finding, or None for a text that is plainly fine.

Most texts are. So over a batch, Arrow first picks those that may not be, and Python reads only them.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from empdata.pipelines.cleaning import language as detection
from empdata.pipelines.cleaning.lengths import count_sentences, count_words, fewest_sentences, most_words, occurrences
from empdata.schemas.config import FilterConfig
from empdata.schemas.errors import InputError, counted, listing, quoted


@dataclass(frozen=True)
class Finding:
    reason: str
    drops: bool
    # Near enough to the limit for a person to decide.
    is_borderline: bool = False


# From a batch of texts to its findings, by their positions.
Rule = Callable[[pa.Array, FilterConfig], dict[int, Finding]]

# Coarse words only. Words for who someone is or what they believe are never here, nor ones that are mostly innocent.
_PROFANITY = re.compile(
    r"\b(\w*fuck\w*|f[*#@]+c?k\w*|(bull|horse|dip|ape|bat)?shit(s|ty|tier|tiest|ting|head|hole|show)?"
    r"|sh[*#@]t|bitch(es|y|ing|ed)?"
    r"|(ass|arse)holes?|(dumb|jack)ass(es)?|cunts?|bastards?|dickheads?|twats?|wankers?|sluts?|whores?|cocksuckers?)\b",
    re.IGNORECASE,
)
_SEXUAL = re.compile(
    r"\b(blow ?jobs?|hand ?jobs?|orgasm\w*|masturbat\w+|ejaculat\w+|dildos?|horny|erections?|penis|vagina|clit(oris)?"
    r"|cumming|(oral|anal) sex|jerk(ed|ing)? off|threesomes?|porno?|tits|boners?)\b",
    re.IGNORECASE,
)
_PLATFORM = re.compile(
    r"^\W*(edit|update|eta) ?\d* ?[:-]|\bedit ?\d*:|\btl[;:]? ?dr\b|\b(up|down)vot\w+|\b(sub)?reddit(ors?|s)?\b"
    r"|(?<![\w/])/?r/\w{3,}"
    r"|\bthrow ?away account\b|\bthis sub\b|\bcross-?post\w*|\bthanks for the (gold|awards?)\b|\b(aita|tifu)\b",
    re.IGNORECASE | re.MULTILINE,
)
_FIRST_PERSON = re.compile(r"\b(i|im|ive|me|my|mine|myself|we|us|our|ours|ourselves)\b", re.IGNORECASE)
_IN_QUOTES = '["“][^"“”]*["”]'


def min_sentences(text: str, settings: FilterConfig) -> Finding | None:
    found, least = count_sentences(text), settings.min_sentences
    return Finding(f"{counted(found, 'sentence')}, fewer than {least}", True) if found < least else None


def max_words(text: str, settings: FilterConfig) -> Finding | None:
    found, most = count_words(text), settings.max_words
    return Finding(f"{counted(found, 'word')}, more than {most}", True) if found > most else None


def language(texts: pa.Array, settings: FilterConfig) -> dict[int, Finding]:
    codes, scores = detection.scores([text.lower() for text in texts.to_pylist()])
    if settings.language not in codes:
        raise InputError(f"filter.language is {quoted(settings.language)}. Give a code such as en, de or ur, or null.")
    # The scores are log-likelihoods. A short text can lose narrowly to a neighbouring language.
    leads = scores.max(axis=1) - scores[:, np.array(codes) == settings.language].max(axis=1)
    return {
        at: Finding(f"it looks like language {codes[scores[at].argmax()]}, not {settings.language}", by > 20, by < 40)
        for at, by in enumerate(leads.tolist())
        if by
    }


def first_person(text: str, settings: FilterConfig) -> Finding | None:
    """What stands in quotes is someone else's I."""
    own = re.sub(_IN_QUOTES, " ", text)
    rate, least = 100 * len(_FIRST_PERSON.findall(own)) / max(count_words(own), 1), settings.first_person or 0
    if rate >= 2 * least:
        return None
    return Finding(f"{rate:.1f} first-person words in 100, where {least:g} is the least", rate < least, rate > 0)


def profanity(text: str, settings: FilterConfig) -> Finding | None:
    return _counted(_PROFANITY, text, settings.profanity or 0, "coarse word")


def sexual(text: str, settings: FilterConfig) -> Finding | None:
    return _counted(_SEXUAL, text, settings.sexual or 0, "explicit word")


def platform(text: str, settings: FilterConfig) -> Finding | None:
    return _counted(_PLATFORM, text, settings.platform or 0, "reference to the platform", "references to the platform")


def _among(
    suspects: Callable[[pa.Array, FilterConfig], np.ndarray], rule: Callable[[str, FilterConfig], Finding | None]
) -> Rule:
    def over_batch(texts: pa.Array, settings: FilterConfig) -> dict[int, Finding]:
        places = np.flatnonzero(suspects(texts, settings)).tolist()
        return {at: found for at in places if (found := rule(texts[at].as_py(), settings))}

    return over_batch


def _may_lack_first_person(texts: pa.Array, settings: FilterConfig) -> np.ndarray:
    own = pc.replace_substring_regex(texts, _IN_QUOTES, " ")
    fewest = occurrences(own, r"(?i)\s(i|me|my|we|us|our)[\s'’.,]")
    return np.asarray(100 * fewest / most_words(own) < 2 * (settings.first_person or 0))


def _may_hold(pattern: re.Pattern[str]) -> Callable[[pa.Array, FilterConfig], np.ndarray]:
    """Arrow looks at nothing behind a match, and knows only ASCII letters and digits, so it gets a looser pattern."""
    loose = re.sub(r"\\[wd]", ".", re.sub(r"\\b|\\w\*|\(\?<!.*?\)", "", pattern.pattern))
    # Python also takes the Turkish letters for an i.
    return lambda texts, _: np.asarray(pc.match_substring_regex(texts, f"(?im){loose}|(?-i:[İı])"))


RULES: dict[str, Rule] = {
    "min_sentences": _among(lambda texts, settings: fewest_sentences(texts) < settings.min_sentences, min_sentences),
    "max_words": _among(lambda texts, settings: most_words(texts) > settings.max_words, max_words),
    "language": language,
    "first_person": _among(_may_lack_first_person, first_person),
    "profanity": _among(_may_hold(_PROFANITY), profanity),
    "sexual": _among(_may_hold(_SEXUAL), sexual),
    "platform": _among(_may_hold(_PLATFORM), platform),
}
ENGLISH_ONLY = ("first_person", "profanity", "sexual", "platform")


def _counted(pattern: re.Pattern[str], text: str, most: int, noun: str, plural: str | None = None) -> Finding | None:
    found = [match[0].strip() for match in pattern.finditer(text)]
    if not found:
        return None
    words = listing([quoted(word) for word in dict.fromkeys(found)], 3)
    return Finding(
        f"{counted(len(found), noun, plural)} ({words}), where {most} may be", len(found) > most, len(found) <= most + 1
    )
