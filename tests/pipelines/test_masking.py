"""What the masker replaces and what it leaves. All details are invented."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from empdata.pipelines.cleaning.masking import Masker
from empdata.schemas.revised_text import RevisedText
from empdata.schemas.spans import move_spans, placed

ACCOUNTS = ["first", "Sarah", "Invented Testerson", "qtesterson", "worker77", "Придуманова", "山田太郎"]


@pytest.mark.parametrize(
    "text",
    [
        "```python\n@staticmethod\ndef f(x): return x@self.weight + 2147483647\n```",
        "Assistant: ```js\nfetch('https://api.example.org/users/1')\n```",
        "Cut off:\n```python\n@functools.cache",
        "Use `@property`, or run `git clone git@github.com:a/b.git`.",
        "@dataclass\nclass Point:\n    x: int",
        "@app.route('/')\ndef index(): ...",
        "npm install @angular/core react@18.2.0",
        "See the [guide](https://docs.python.org/3/library/re.html).",
        '{"distance": 2279400000}',
        "At first Sarah was a worker.",
        "Order 550e8400-e29b-41d4-a716-446655440000 cost $1,234,567.89.",
    ],
)
def test_code_links_and_common_words_stay(text):
    assert Masker(ACCOUNTS).mask_text(text) == text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('```\nsend("ann@example.org", "555-010-4477")\n```', '```\nsend("[EMAIL]", "[PHONE]")\n```'),
        ("`phone = 5550104477`", "`phone = [PHONE]`"),
        ("`https://facebook.com/invented`", "`[URL]`"),
        ("`https://example.org/?to=ann%40example.org`", "`[URL]`"),
        ("Read [my blog](https://example.org/a).", "Read my blog [URL]."),
        ("[Profile](https://www.reddit.com/user/invented)", "Profile [URL]"),
        ("[https://example.org/a](https://example.org/a)", "[URL] [URL]"),
        ("I don`t know @invented, it`s fine", "I don`t know [HANDLE], it`s fine"),
        ("@invented\nclass was fun today", "[HANDLE]\nclass was fun today"),
        ("home,555-010-4477/555\u2011010\u20114478", "home,[PHONE]/[PHONE]"),
        ("invented_testerson, QTesterson and worker77", "[NAME], [NAME] and [ID]"),
        ("Это ПРИДУМАНОВА. 私は山田太郎です", "Это [NAME]. 私は[NAME]です"),
    ],
)
def test_personal_details_are_masked_in_prose_and_code(text, expected):
    masker = Masker(ACCOUNTS)
    assert masker.mask_text(text) == expected
    assert masker.mask_text(expected) == expected


@pytest.mark.parametrize(
    ("value", "expected"),
    [("sarah_notes", "[NAME]_notes"), ("call555_010_4477x", "call[PHONE]x"), ("The first time I met her", None)],
)
def test_metadata_is_masked_more_strictly(value, expected):
    assert Masker(ACCOUNTS).mask_metadata(value) == (expected or value)


def test_a_remark_may_name_a_rater_in_part():
    assert Masker(ACCOUNTS).mask_remark("Testerson and sarah told lead.", ["lead"]) == "[NAME] and [NAME] told [NAME]."


@given(
    st.lists(st.sampled_from(["care", "take", "555-010-4477", "ann@example.org", "@invented", "🙂"]), min_size=1),
    st.data(),
)
def test_a_span_stays_on_its_word_through_masking(words, data):
    masked_words = [Masker().mask_text(word) for word in words]
    index = data.draw(st.integers(0, len(words) - 1))

    def get_span(parts):
        start = sum(len(part) + len(" , ") for part in parts[:index])
        return {"start": start, "end": start + len(parts[index]), "quote": parts[index]}

    original, masked = " , ".join(words), " , ".join(masked_words)
    assert move_spans([get_span(words)], original, masked) == [get_span(masked_words)]
    assert move_spans([get_span(masked_words)], masked, original) == [get_span(words)]


def test_a_quote_of_an_earlier_form_is_found_in_the_current_one():
    text = RevisedText("Call [PHONE] now, please.", ["Call 555-010-4477 now, please."])
    assert placed([{"quote": "555-010-4477 now"}], text) == [{"start": 5, "end": 16, "quote": "[PHONE] now"}]
