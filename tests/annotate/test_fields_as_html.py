"""Both screens count offsets in the page's text, so it must have each stored character in its place."""

from html.parser import HTMLParser

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from empdata.annotate.screens.fields import as_html
from empdata.schemas.items import Part

PIECES = [
    *("a", "word", "1", "😀", "é", " ", "  ", "    ", "\t", "\n", "\n\n", "\r\n", "\r", "\0", "\xa0", "\u2028", "\x0c"),
    *(
        "*",
        "**",
        "_",
        "~~",
        "`",
        "```",
        "~~~",
        "\\",
        "\\|",
        "# ",
        "> ",
        "- ",
        "1. ",
        "2) ",
        "---",
        "===",
        "|",
        "\n|-|-|\n",
    ),
    *("<b>", "<script>", "&amp;", "&", "[a](b)", "![a](b)", "\nSeeker:", "\nSupporter: ", "\nuser:\t", "·"),
]
SAFE = {"div", "span", "p", "em", "strong", "s", "code", "pre", "blockquote", "ul", "ol", "li", "hr"}
SAFE |= {"table", "thead", "tbody", "tr", "th", "td"}


class Page(HTMLParser):
    """Its characters, with None for each hidden one."""

    def __init__(self, kind, text):
        super().__init__()
        self.characters, self.open, self.is_hidden = [], [], False
        self.feed(as_html(Part("field", "Field", kind, text)))
        self.close()

    def handle_starttag(self, tag, attributes):
        assert tag in SAFE
        assert {name for name, _ in attributes} <= {"class", "dir", "start"}
        self.is_hidden = ("class", "markup") in attributes
        # A browser would move it out in front of the table.
        assert not (self.is_hidden and self.open[-1:] and self.open[-1] in ("table", "thead", "tbody", "tr"))
        self.open += [] if tag == "hr" else [tag]

    def handle_endtag(self, tag):
        assert self.open.pop() == tag
        self.is_hidden = False

    def handle_data(self, data):
        assert not {"\r", "\0"} & set(data)
        self.characters += [None] * len(data) if self.is_hidden else data


@pytest.mark.parametrize("kind", ["text", "markdown", "conversation"])
@settings(max_examples=400)
@given(st.lists(st.sampled_from(PIECES), max_size=24).map("".join))
@example("-\ta\n\n\tb\n```\n\tc")
@example("- ```\n\t a\n  ```\nb")
@example("`a\r\nb` c  \r\nd\\\ne")
def test_each_character_keeps_its_offset(kind, text):
    text = f"Seeker: {text}" if kind == "conversation" else text
    page = Page(kind, text)
    assert (len(page.characters), page.open) == (len(text), [])
    for shown, stored in zip(page.characters, text.replace("\0", "\ufffd"), strict=True):
        assert shown in (None, stored) or (shown.isspace() and stored.isspace())
        assert shown or stored.isspace() or kind == "markdown"


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("**Bold** and `code`", "Bold and code"),
        ("1. 1 apple\n2. 2 pears", "1 apple2 pears"),
        ("```python\npython\n```", "python\n"),
        ("| a | b |\n|---|---|\n| c | d |", "abcd"),
        ("- ```\n\t a\n  ```\n**b** c", "  a\nb c"),
    ],
)
def test_markdown_hides_its_marks_and_no_word(text, shown):
    assert "".join(filter(None, Page("markdown", text).characters)) == shown
