"""Reddit's markdown as plain text."""

import html
import re
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_MARKUP = re.compile(r"[*_`~\[\\&<]|^[ \t]*[#>=+|-]|^[ \t]", re.MULTILINE)


def plain_text(markdown: str) -> str:
    # Reddit escapes &, < and > once more than the author typed.
    text = re.sub(r">!(.+?)!<", r"\1", html.unescape(markdown)).replace("\r\n", "\n")
    if _MARKUP.search(text):
        text = _rendered(re.sub(r"^(#+)(?=[A-Za-z])", r"\1 ", text, flags=re.MULTILINE))
    return re.sub(r"\n{3,}", "\n\n", re.sub(r"[ \t\xa0]+\n", "\n", text.replace("\u200b", ""))).strip()


@cache
def _parser() -> MarkdownIt:
    from markdown_it import MarkdownIt

    # People indent paragraphs, and don't mean code by it.
    return MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"]).disable("code")


def _rendered(markdown: str) -> str:
    parts = []
    for token in _parser().parse(markdown):
        if token.type == "inline":
            parts += ["\n" if child.type.endswith("break") else child.content for child in token.children or []]
        elif token.type == "fence":
            parts.append(f"{token.content}\n")
        elif token.type == "list_item_open":
            parts.append(f"{token.info}{token.markup} " if token.info else "- ")
        elif token.type in ("th_close", "td_close"):
            parts.append(" ")
        elif token.nesting < 0 and token.type != "list_item_close":
            parts.append("\n" if token.hidden or token.type == "tr_close" else "\n\n")
    return "".join(parts)
