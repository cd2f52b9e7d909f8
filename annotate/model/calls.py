"""One call to a model: what it may cost, and whether its reply is usable."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from empdata.schemas.config import LlmConfig
from empdata.schemas.hashing import digest
from empdata.schemas.protocol import Protocol
from empdata.schemas.questions.base import AnswerError
from empdata.schemas.records import Json


@dataclass(frozen=True)
class Call:
    item_id: str
    request: Json
    sample: int
    attempt: int
    last_attempt: int

    @cached_property
    def request_hash(self) -> str:
        return digest(self.request, self.sample)

    @property
    def again(self) -> Call:
        return replace(self, attempt=self.attempt + 1)

    @cached_property
    def size(self) -> int:
        """The bytes that the model reads. In English, four make about one token."""
        return len(json.dumps([self.request["messages"], self.request["response_format"]], ensure_ascii=False).encode())

    @property
    def key(self) -> Json:
        return {
            "request_hash": self.request_hash,
            "attempt": self.attempt,
            "item_id": self.item_id,
            "model": self.request["model"],
        }

    def body(self, settings: LlmConfig) -> Json:
        """Neither field is part of `request_hash`, so that raising the limit repeats no good reply."""
        return self.request | {"max_completion_tokens": settings.max_tokens, "store": False}

    def most_cost(self, settings: LlmConfig) -> float:
        return cost(settings, self.size / 2, settings.max_tokens)


def cost(settings: LlmConfig, input_tokens: float, output_tokens: float) -> float:
    return (input_tokens * (settings.input_price or 0) + output_tokens * (settings.output_price or 0)) / 1e6


def answers_in(protocol: Protocol, reply: str, texts: Sequence[str] | None = None) -> dict[str, str | None]:
    """By the same check as a person's. An answer off the scale is refused, never clamped."""
    try:
        answers = json.loads(reply)
    except ValueError, RecursionError:
        answers = None
    if not isinstance(answers, dict):
        raise AnswerError("the reply is not a JSON object")
    return protocol.check(answers, texts)


def judged(protocol: Protocol, key: Json, reply: Json) -> Json:
    """The row for the cache of calls."""
    usage = reply.get("usage") or {}
    tokens = {"input_tokens": usage.get("prompt_tokens"), "output_tokens": usage.get("completion_tokens")}
    row = key | {"reply": None, "problem": None} | tokens
    if not reply.get("choices"):
        error = reply.get("error")
        kind = error.get("code") or error.get("type") if isinstance(error, dict) else None
        return unanswered(key, kind or "error") | tokens
    choice = reply["choices"][0]
    message = choice.get("message") or {}
    row["reply"] = _storable(message.get("content") or message.get("refusal") or "")
    if message.get("refusal") or choice.get("finish_reason") == "content_filter":
        return row | {"problem": "the model refused"}
    if choice.get("finish_reason") == "length":
        return row | {"problem": "the reply was cut off; raise llm.max_tokens"}
    try:
        answers_in(protocol, str(row["reply"]))
    except AnswerError as error:
        row["problem"] = _storable(error)
    return row


def unanswered(key: Json, reason: str) -> Json:
    problem = _storable(f"the server gave no answer ({reason})")
    return key | {"reply": None, "problem": problem, "input_tokens": None, "output_tokens": None}


def _storable(text: object) -> str:
    return str(text).encode(errors="backslashreplace").decode()
