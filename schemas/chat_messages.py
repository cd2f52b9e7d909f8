"""Flatten chat messages to speakers and texts: OpenAI's, Anthropic's, Gemini's and ShareGPT's.

A tool call, its result and a model's reasoning are turns of their own, so that no content can imitate one.
"""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any

EMPTY_MESSAGE = "[empty message]"
NOT_SHOWN = "not shown]"
_ROLE_KEYS = ("role", "speaker", "from", "author")
_CONTENT_KEYS = ("content", "text", "value", "parts")
# These match a part's type in lower case, without underscores.
_CALL = re.compile(r".*(call|tooluse)")
_RESULT = re.compile(r".*(calloutput|toolresult|functionresponse)")
_MEDIA = re.compile(r"image|audio|video|file|document|inlinedata")
_REASONING = re.compile(r"thinking|reasoning")


def flatten_messages(messages: Sequence[object]) -> list[tuple[str, str]]:
    """Return each turn's speaker and text. A ValueError names the message that is invalid."""
    # Calls are numbered, since their ids would tell raters which vendor's model made them.
    call_ids: list[object] = []
    turns = []
    for number, message in enumerate(messages, 1):
        fields = {str(key).lower(): value for key, value in message.items()} if isinstance(message, dict) else {}
        role, parts = _get_first(fields, *_ROLE_KEYS), _list_parts(fields)
        if role is None and any(pattern.fullmatch(_get_type(fields)) for pattern in (_CALL, _RESULT, _REASONING)):
            role, parts = "assistant", [fields]
        if not isinstance(role, str) or not re.fullmatch(r"[^:\n]{1,60}", role := role.strip()):
            raise ValueError(f"turn {number} has no role")
        if not parts and fields.keys().isdisjoint(_CONTENT_KEYS) and fields.keys() - {*_ROLE_KEYS}:
            raise ValueError(f"turn {number} has no content")
        if (call_id := fields.get("tool_call_id")) and call_id in call_ids:
            parts = [{"type": "tool_result", "call_id": call_id, "content": parts}]
        flat = [turn for part in parts for turn in _flatten_part(part, role, call_ids) if turn[1].strip()]
        for speaker, group in groupby(flat or [(role, EMPTY_MESSAGE)], key=lambda turn: turn[0]):
            turns.append((speaker, "\n\n".join(text.strip() for _, text in group)))
    return turns


def _list_parts(message: Mapping[str, Any]) -> list[Any]:
    calls = [*_as_list(message.get("tool_calls")), *_as_list(message.get("function_call"))]
    content = _get_first(message, *_CONTENT_KEYS)
    parts = _as_list(message.get("refusal") if content in (None, "") else content)
    return [*parts, *({"tool_call": call} for call in calls)]


def _flatten_part(part: Any, role: str, call_ids: list[object]) -> Iterator[tuple[str, str]]:
    if not isinstance(part, dict):
        yield role, _format_value(part)
        return
    part = {key: value for key, value in part.items() if value is not None}
    part_type = _get_type(part)
    # Without a `type`, the first key names it and holds the rest.
    body = part if "type" in part or not isinstance(inner := next(iter(part.values()), None), dict) else inner
    call_id = _get_first(body, "call_id", "tool_use_id", "id", "name")
    if _RESULT.fullmatch(part_type):
        number = f" {len(call_ids) - call_ids[::-1].index(call_id)}" if call_id in call_ids else ""
        content = _get_first(body, "content", "output", "response")
        if isinstance(content, list):
            content = "\n".join(text for child in content for _, text in _flatten_part(child, role, []))
        yield f"tool (result{number})", _format_value(content).strip() or EMPTY_MESSAGE
    elif _CALL.fullmatch(part_type):
        call_ids.append(call_id)
        function = body["function"] if isinstance(body.get("function"), dict) else body
        name, arguments = _get_first(function, "name", "function"), _get_first(function, "arguments", "input", "args")
        text = f"{name}({_format_value(arguments)})" if name else _format_value(part)
        yield f"{role[:40]} (tool call {len(call_ids)})", text
    elif _REASONING.search(part_type):
        content = _as_list(_get_first(part, "thinking", "reasoning", "text", "summary"))
        yield from (turn for child in content for turn in _flatten_part(child, f"{role[:40]} (reasoning)", []))
    elif (media := _MEDIA.search(part_type)) and ("type" in part or body is not part):
        address = re.search(r'"(https?://[^"]+)"', _format_value(part))
        yield role, f"[{media[0].replace('inlinedata', 'file')}, {NOT_SHOWN}" + (f" {address[1]}" if address else "")
    else:
        is_text = part_type.endswith(("text", "refusal")) and ("type" in part or len(part) == 1)
        value = _get_first(part, "text", "refusal", "content", "value") if is_text else None
        yield role, _format_value(part if value is None else value)


def _get_type(part: Mapping[str, Any]) -> str:
    return str(part.get("type") or next(iter(part), "")).lower().replace("_", "").replace("-", "")


def _get_first(fields: Mapping[str, Any], *keys: str) -> Any:
    return next((fields[key] for key in keys if fields.get(key) is not None), None)


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _format_value(value: object) -> str:
    return (
        "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
    )
