"""A field as HTML. The page's text has each character of the stored one in its place, so marks need no translation.

Markdown's markup is there too, but hidden. Links, images and HTML are shown as they were typed.
"""

import re
from collections.abc import Callable
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING

from markupsafe import Markup, escape

from empdata.schemas.conversations import turns
from empdata.schemas.items import FieldType, Part

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token


def as_html(part: Part) -> Markup:
    return Markup(_RENDERERS[part.type](part.text))


def _shown(text: str) -> str:
    """A browser would drop NUL, and the CR of a Windows line ending."""
    html = re.sub(r"\r(?!\n)", "\n", str(escape(text.replace("\0", "\ufffd"))))
    return html.replace("\r", _hidden(1))


def _hidden(size: int) -> str:
    return f'<span class="markup">{"·" * size}</span>' if size else ""


def _conversation(text: str) -> str:
    found, html = turns(text), []
    sides = list(dict.fromkeys(turn.speaker.casefold() for turn in found))
    for turn in found:
        words = text[turn.words : turn.end]
        before, after = len(words) - len(words.lstrip()), len(words) - len(words.rstrip())
        html.append(
            f'<div class="turn side-{sides.index(turn.speaker.casefold()) % 2}">'
            f'<div class="speaker">{_shown(text[turn.start : turn.words])}{_hidden(before)}</div>'
            f'<div dir="auto">{_shown(words.strip())}{_hidden(after if words.strip() else 0)}</div></div>'
        )
    return "".join(html) or _shown(text)


@cache
def _parser() -> MarkdownIt:
    from markdown_it import MarkdownIt

    as_typed = ["link", "image", "autolink", "reference", "entity", "code", "text_join"]
    return MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"]).disable(as_typed)


class _Markdown:
    """The parser gives no offsets, so each piece of text is looked for after the one before."""

    def __init__(self, text: str) -> None:
        self.text, self.at, self.skipped, self.html = text.replace("\0", "\ufffd"), 0, 0, list[str]()
        self.lines = [0, *(found.end() for found in re.finditer(r"\r\n?|\n", text))]
        self.is_aligned = True

    def rendered(self) -> str:
        for token in _parser().parse(self.text):
            self._add(token)
        # Better without formatting than with a word missing, or with marks in the wrong place.
        return "".join(self.html) + _hidden(len(self.text) - self.at) if self.is_aligned else _shown(self.text)

    def _add(self, token: Token) -> None:
        if token.map and token.type in ("list_item_open", "fence"):
            line = self.lines[min(token.map[0] + (token.type == "fence"), len(self.lines) - 1)]
            marker = self.text.find(token.info + token.markup, max(line, self.skipped))
            self.skipped = line if token.type == "fence" else marker + len(token.info + token.markup)
        # A text's own headings must not outrank the page's.
        tag = "p" if re.fullmatch("h[1-6]", token.tag) else "pre" if token.type == "fence" else token.tag
        if token.type == "inline":
            for child in token.children or []:
                self._add(child)
        elif token.type == "hr":
            self.html.append("<hr>")
        elif token.nesting and not token.hidden:
            more = ' class="title"' if tag == "p" != token.tag else ""
            more += f' start="{int(token.attrs["start"])}"' if "start" in token.attrs else ""
            self.html.append(f"<{tag}{more}>" if token.nesting > 0 else f"</{tag}>")
        elif token.type.endswith("break"):
            self._words("\n")
        elif not token.nesting:
            self.html.append(f"<{tag}><span>" if tag else "")
            self._words(token.content)
            self.html.append(f"</span></{tag}>" if tag else "")

    def _words(self, content: str) -> None:
        for before, piece in pairwise(["", *re.findall(r"\s|\S+", content)]):
            # In code, the parser turns one tab into several spaces.
            if before == piece == " " and not re.match(r"[^\S\n\r]", self.text[self.at : self.at + 1]):
                continue
            pattern = r"\n|\r(?!\n)" if piece == "\n" else r"[^\S\r]" if piece.isspace() else re.escape(piece)
            if found := re.compile(pattern).search(self.text, max(self.at, self.skipped)):
                self.html.append(_hidden(found.start() - self.at) + _shown(piece))
                self.at = found.end()
            else:
                self.is_aligned = False


_RENDERERS: dict[FieldType, Callable[[str], str]] = {
    "text": _shown,
    "conversation": _conversation,
    "markdown": lambda text: _Markdown(text).rendered(),
}
