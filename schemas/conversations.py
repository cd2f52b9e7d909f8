"""A conversation is stored as one text, in which each turn starts a line with its speaker and a colon."""

import json
import re
from ast import literal_eval
from collections import Counter
from contextlib import suppress
from itertools import starmap
from typing import NamedTuple

from empdata.schemas.characters import SURROGATE
from empdata.schemas.chat_messages import flatten_messages
from empdata.schemas.errors import quoted

_SPEAKER = re.compile(r"^(\[[A-Z]+\]|[^\W_][\w.'’-]{0,29}(?: [\w.'’-]{1,30}){0,2}) ?[:：](?!//|\d)", re.MULTILINE)
# A turn that came in a list. The tab leaves no doubt about which lines start one.
_LISTED = re.compile(r"^(\S[^:\n]{0,59}):\t", re.MULTILINE)
_ROLES = {"system", "user", "assistant", "human", "ai", "seeker", "supporter", "client", "therapist", "patient"}
# The keys and columns under which logs keep their turns.
MESSAGE_KEYS = ("messages", "conversations", "conversation", "dialogue")


class Turn(NamedTuple):
    speaker: str
    # Offsets of the turn's start, of its words, and of the next turn.
    start: int
    words: int
    end: int


def turns(text: str) -> list[Turn]:
    """None unless the text starts with a speaker. A "Note:" that starts only one line is no speaker."""
    found = list(_LISTED.finditer(text))
    if not found or found[0].start():
        found = list(_SPEAKER.finditer(text))
        lines = Counter(one[1].casefold() for one in found)
        speakers = {name for at, name in enumerate(lines) if not at or name in _ROLES or lines[name] > 1}
        speakers |= set(list(lines)[:2]) if len(speakers) < 2 else set()
        found = [one for one in found if one[1].casefold() in speakers]
    if not found or found[0].start():
        return []
    ends = [*(one.start() for one in found[1:]), len(text)]
    return [Turn(one[1], one.start(), one.end(), end) for one, end in zip(found, ends, strict=True)]


def conversation_text(cell: str) -> str:
    """From lines, or from a list of turns as JSON or Python writes it. A ValueError says what is wrong."""
    text = "\n".join(starmap(_format_turn, flatten_messages(_list(cell)))) if cell[0] in "[{" else cell
    if not (found := turns(text)):
        raise ValueError(f"it starts with {quoted(text, 30)}, and not with a speaker")
    if SURROGATE.search(text):
        raise ValueError("it has half of a character, such as a cut emoji")
    if not any(text[turn.words : turn.end].strip() for turn in found):
        raise ValueError("every turn is empty")
    return text


def extract_prompts(text: str) -> tuple[str, ...]:
    """Return the turns that the last speaker responds to, without system prompts and tool use."""
    found = turns(text)
    ignored = {"system", "tool", "function", "function_call", "observation", "assistant", "gpt"}
    ignored |= {turn.speaker.casefold() for turn in found[-1:]}
    prompts = (turn for turn in found if turn.speaker.partition(" (")[0].casefold() not in ignored)
    return tuple(text[turn.words : turn.end].strip() for turn in prompts)


def _list(cell: str) -> list[object]:
    for parse in (json.loads, literal_eval):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            if isinstance(found := parse(cell), dict):
                found = next((found[key] for key in MESSAGE_KEYS if key in found), None)
            if isinstance(found, list) and found:
                return found
    raise ValueError(f"it starts with {quoted(cell, 30)}, but is no complete list of turns")


def _format_turn(speaker: str, content: str) -> str:
    """Indent each line of `content` that would otherwise start a turn."""
    return f"{speaker}:\t" + _LISTED.sub(r" \g<0>", content).lstrip()
