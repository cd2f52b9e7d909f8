"""Imported span offsets. The texts are invented."""

import json

import pandas as pd
import pytest
from item_kit import EVIDENCE, answer, protocol
from kit import run

import empdata

ADDRESS = "Write to someone.invented.here@example.org"
TURNS = json.dumps([{"role": "user", "content": "so sad"}, {"role": "assistant", "content": "so sad"}])


def import_span(study, text, span, field_type="text"):
    name = protocol("marks", EVIDENCE, item=f"item:\n  fields: [{{name: reply, type: {field_type}}}]\n")
    study.import_items(pd.DataFrame({"id": ["a"], "reply": [text]}), protocol=name)
    answer(study, name, [("a", "ann", "evidence", json.dumps([span]))])
    (stored,) = json.loads(run("sql", "SELECT value FROM judgments")[0]["value"])
    return stored["start"], stored["quote"]


@pytest.mark.parametrize(
    ("text", "span", "expected"),
    [
        ("😢😢😢😢 no no no", {"start": 9, "end": 11, "text": "no"}, (5, "no")),
        ("😢 I am here", {"start": 8, "end": 12}, (7, "here")),
        ("😢 I am here", {"start": 4, "end": 6}, (4, "am")),
        ("\n  no no no", {"start": 3, "end": 5, "text": "no"}, (0, "no")),
        ("  take care \n", {"start": 7, "end": 12}, (5, "care")),
        (f"{ADDRESS} and take care", {"start": 52, "end": 56}, (26, "care")),
        (f"{ADDRESS} sorry for that, I am very sorry ok", {"start": 43, "end": 48, "text": "sorry"}, (17, "sorry")),
        (f"{ADDRESS} and take care", {"start": 26, "end": 30, "quote": "care"}, (26, "care")),
        ("Oh, take care", {"start": 0, "end": 4, "text": "care"}, (9, "care")),
    ],
)
def test_offsets_reach_their_words(study, text, span, expected):
    assert import_span(study, text, span) == expected


def test_offsets_in_a_turn(study):
    span = {"start": "1", "end": "1", "startOffset": 3, "endOffset": 6, "text": "sad"}
    assert import_span(study, TURNS, span, "conversation") == (len("user:\tso sad\nassistant:\tso "), "sad")


def test_offsets_in_a_list_of_turns(study):
    span = {"start": TURNS.rindex("sad"), "end": TURNS.rindex("sad") + 3}
    assert import_span(study, TURNS, span, "conversation") == (len("user:\tso sad\nassistant:\tso "), "sad")


def test_ambiguous_unit_is_refused(study):
    with pytest.raises(empdata.InputError, match="code points or UTF-16"):
        import_span(study, "😢😢😢 no no no", {"start": 7, "end": 9})
