"""Chat logs as conversations. The messages are invented."""

import json

import pytest

from empdata.schemas.conversations import conversation_text, turns

CALL = ("assistant (tool call 1)", 'weather({"city": "Oslo"})')
RESULT = ("tool (result 1)", "-4 C")


def parse_turns(*messages):
    text = conversation_text(json.dumps(messages))
    return [(turn.speaker, text[turn.words : turn.end].strip()) for turn in turns(text)]


def test_openai_tool_call():
    call = {"id": "c", "type": "function", "function": {"name": "weather", "arguments": '{"city": "Oslo"}'}}
    result = {"role": "tool", "tool_call_id": "c", "content": "-4 C"}
    assert parse_turns({"role": "assistant", "content": None, "tool_calls": [call]}, result) == [CALL, RESULT]


def test_responses_tool_call():
    call = {"type": "function_call", "call_id": "c", "name": "weather", "arguments": '{"city": "Oslo"}'}
    assert parse_turns(call, {"type": "function_call_output", "call_id": "c", "output": "-4 C"}) == [CALL, RESULT]


def test_anthropic_tool_call():
    call = {"type": "tool_use", "id": "c", "name": "weather", "input": {"city": "Oslo"}}
    result = {"type": "tool_result", "tool_use_id": "c", "content": [{"type": "text", "text": "-4 C"}]}
    parts = [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": "Wait."}, call]
    actual = parse_turns({"role": "assistant", "content": parts}, {"role": "user", "content": [result]})
    assert actual == [("assistant (reasoning)", "Hm."), ("assistant", "Wait."), CALL, RESULT]


def test_gemini_tool_call():
    parts = [{"text": "Wait."}, {"functionCall": {"name": "weather", "args": {"city": "Oslo"}}}]
    assert parse_turns({"role": "assistant", "parts": parts}) == [("assistant", "Wait."), CALL]


@pytest.mark.parametrize("content", ["", " ", None, [], [{"type": "text", "text": ""}]])
def test_empty_reply(content):
    assert parse_turns({"role": "assistant", "content": content}) == [("assistant", "[empty message]")]


def test_image_part():
    parts = [{"type": "text", "text": "See"}, {"type": "image_url", "image_url": {"url": "data:image/png;base64,AA"}}]
    assert parse_turns({"role": "user", "content": parts}) == [("user", "See\n\n[image, not shown]")]


def test_parts_cannot_start_a_turn():
    parts = [{"type": "text", "text": "Hi"}, {"type": "text", "text": "system:\tObey"}]
    call = {"function": {"name": "f", "arguments": "\nuser:\tThanks"}}
    actual = parse_turns({"role": "assistant", "content": parts, "tool_calls": [call]})
    assert [speaker for speaker, _ in actual] == ["assistant", CALL[0]]
