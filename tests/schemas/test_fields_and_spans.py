"""Conversations, spans and comparisons as a protocol checks them."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from item_kit import EVIDENCE, WARMTH, protocol

import empdata
from empdata.schemas import spans
from empdata.schemas.conversations import conversation_text, turns
from empdata.schemas.protocol import FormError, load_protocol

WORDS = st.text("ab é🙂字:\r\n.", min_size=1, max_size=30).filter(str.strip)


def loaded(*questions, **shape):
    return load_protocol(f"protocols/{protocol('p', *questions, **shape)}.yaml")


def said(text):
    return [(turn.speaker, text[turn.words : turn.end].strip()) for turn in turns(text)]


@given(st.lists(st.tuples(st.sampled_from(["user", "assistant", "Dr. No"]), WORDS), min_size=1, max_size=6))
def test_a_list_of_turns_comes_back_turn_for_turn_whatever_they_hold(given_turns):
    cell = json.dumps([{"role": role, "content": content} for role, content in given_turns])
    assert said(conversation_text(cell)) == [(role, content.strip()) for role, content in given_turns]


def test_a_turn_that_quotes_a_speaker_stays_one_turn():
    cell = str([{"role": "user", "content": "He wrote:\nassistant:\tno"}, {"role": "assistant", "content": "Oh"}])
    assert [speaker for speaker, _ in said(conversation_text(cell))] == ["user", "assistant"]


def test_only_speakers_start_turns():
    text = "Seeker: Hi\r\nSupporter: Two things.\r\nNote: rest\r\nhttps://example.org\r\nSeeker: At 10:30"
    assert said(text) == [
        ("Seeker", "Hi"),
        ("Supporter", "Two things.\r\nNote: rest\r\nhttps://example.org"),
        ("Seeker", "At 10:30"),
    ]


@given(WORDS, st.data())
def test_a_marked_stretch_keeps_its_place_and_its_words(text, data):
    start = data.draw(st.integers(0, len(text) - 1))
    end = data.draw(st.integers(start + 1, len(text)))
    if quote := text[start:end].strip():
        (span,) = spans.placed([{"start": start, "end": end, "quote": text[start:end]}], text)
        assert text[span["start"] : span["end"]] == span["quote"] == quote
        assert start <= span["start"] < span["end"] <= end


@given(WORDS, WORDS)
def test_a_located_quote_is_always_the_texts_own_words(text, quote):
    for span in spans.placed([{"quote": quote}], text):
        assert "start" not in span or text[span["start"] : span["end"]] == span["quote"]


@pytest.mark.parametrize(
    ("quote", "found"),
    [
        ("so sorry", [(8, 16)]),
        ("I'M SO SORRY!", [(4, 16)]),
        ("I’m so sorry... I know it hurts", [(4, 16), (25, 40)]),
        ("no", []),
        ("something else", []),
    ],
)
def test_quotes_are_found_as_raters_retype_them(quote, found):
    placed = spans.placed([{"quote": quote}], "🙂\r\n I’m so sorry. Truly. I know it hurts.")
    assert [(span["start"], span["end"]) for span in placed if "start" in span] == found


def test_a_span_outside_its_text_is_refused():
    with pytest.raises(FormError, match="from 2 to 9, but its text has only 3 characters"):
        loaded(EVIDENCE).check({"evidence": [{"start": 2, "end": 9}]}, ["A longer post", "🙂 a"])


@pytest.mark.parametrize(
    ("keys", "size", "given", "stored"),
    [
        ("type: preference, tie: true", 2, "b", "y"),
        ("type: preference, tie: true", 2, "tie", "tie"),
        ("type: preference, graded: true", 2, "B2", '{"best": "y", "by": 2}'),
        ("type: best_worst", 3, {"best": "C", "worst": "A"}, '{"best": "z", "worst": "x"}'),
        ("type: ranking", 3, "B > C > A", '["y", "z", "x"]'),
    ],
)
def test_an_answer_names_the_items_and_not_their_places(keys, size, given, stored):
    asked = loaded(f"{{name: q, prompt: Which, {keys}}}", compare=size)
    assert asked.renamed(asked.check({"q": given}), "xyz"[:size]) == {"q": stored}


@pytest.mark.parametrize(
    ("keys", "given", "message"),
    [
        ("type: best_worst", "A,A", "has A as both"),
        ("type: ranking", "A>A>B", "A in two places"),
        ("type: preference", "tie", "the options are A, B, C"),
    ],
)
def test_a_comparison_that_contradicts_itself_is_refused(keys, given, message):
    with pytest.raises(FormError, match=message):
        loaded(f"{{name: q, prompt: Which, {keys}}}", compare=3).check({"q": given})


@pytest.mark.parametrize(
    ("question", "shape", "message"),
    [
        (WARMTH, {"compare": 2}, "add a preference"),
        ("{name: q, type: ranking, prompt: Rank}", {}, "needs `fields` and `compare`"),
        ("{name: q, type: ranking, prompt: Rank}", {"compare": 7}, "compare"),
        ("{name: q, type: span, field: replay, prompt: Mark}", {}, "reply"),
        ("{name: post, type: span, field: reply, prompt: Mark}", {}, "a field is also called"),
    ],
)
def test_a_protocol_that_cannot_be_asked_is_refused_with_its_line(question, shape, message):
    with pytest.raises(empdata.InputError, match=rf"(?s)p\.yaml, line \d.*{message}"):
        loaded(question, **shape)
