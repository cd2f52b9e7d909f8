"""The errors that users are meant to see. Each message says where, what, and how to go on."""

import shlex
from collections.abc import Iterable, Sequence
from difflib import get_close_matches


class EmpdataError(Exception):
    """A step could not be done: a server is down, the store is locked, a disk is full."""


class InputError(EmpdataError):
    """A file, a setting or an argument is wrong. Nothing was changed."""


class SuggestedCommand(InputError):
    """An input error whose last line is `command` with `arguments`, which take the place of `replaced_flags`."""

    def __init__(
        self, reason: str, command: Sequence[str], arguments: Sequence[str], replaced_flags: Sequence[str]
    ) -> None:
        super().__init__(reason, command, arguments, replaced_flags)

    def __str__(self) -> str:
        return self.format_message(self.args[1])

    def format_message(self, command: Sequence[str]) -> str:
        """Return the message for `command`, such as the one that the user typed. Each replaced flag takes a value."""
        reason, _, arguments, replaced_flags = self.args
        kept = [
            word
            for previous, word in zip(["", *command], command, strict=False)
            if previous not in replaced_flags and word.partition("=")[0] not in replaced_flags
        ]
        return f"{reason}\n  {shlex.join(['empdata', *kept, *arguments])}"


def listing(things: Sequence[object], most: int = 8) -> str:
    """'a, b, c and 4 more', so that a message about a huge file stays readable."""
    shown = ", ".join(str(thing) for thing in things[:most])
    return shown if len(things) <= most else f"{shown} and {len(things) - most:,} more"


def counted(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def quoted(value: object, most: int = 60) -> str:
    text = " ".join(str(value).split())
    return f'"{text}"' if len(text) <= most else f'"{text[:most]}…"'


def suggestion(word: str, known: Iterable[str]) -> str:
    close = get_close_matches(word, list(known), n=1)
    return f' Did you mean "{close[0]}"?' if close else ""
