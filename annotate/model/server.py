"""An OpenAI-compatible server: what is sent to it, what is waited out or tried again, and what stops a run."""

import json
import os
import re
from collections.abc import Callable
from typing import Any

import openai

from empdata.annotate.model.pace import Pace
from empdata.schemas.config import LlmConfig
from empdata.schemas.errors import EmpdataError, InputError, quoted
from empdata.schemas.records import Json
from empdata.schemas.retry import TRIES, TransientError, retried
from empdata.schemas.scale import parse_number

GOES_ON = "The replies so far are stored; running again continues from there."
# Many builds of llama.cpp can't make a grammar for a string of this length, nor some for a longer one.
_GRAMMAR_LIMIT = 2000
# Sent to other servers than OpenAI's until they refuse them. Ollama reads only `max_tokens`, which OpenAI's models
# behind a proxy refuse. Such a proxy needs `store`, which Gemini and Mistral refuse.
_OPTIONAL_FIELD_REFUSALS = {
    "max_tokens": re.compile("max_tokens"),
    # The word alone is not enough, since a refusal may quote the prompt.
    "store": re.compile(
        r"(?is)^(?=.*\bstore\b).*(unknown|unrecogni|unexpected|support|extra|additional|allowed|permit)"
    ),
}


class RefusalError(EmpdataError):
    """The server did nothing with a request. The fault may lie in this request, or in all of them."""

    def __init__(self, message: str, status: int, reason: str) -> None:
        super().__init__(message)
        self.status, self.reason = status, reason


class FailureError(TransientError):
    """The server broke down on a request, or took too long."""

    def __init__(self, message: str, wait: float, reason: str) -> None:
        super().__init__(message, wait)
        self.reason = reason


class Server:
    def __init__(self, settings: LlmConfig) -> None:
        base_url = settings.base_url or os.environ.get("OPENAI_BASE_URL") or None
        key = os.environ.get("OPENAI_API_KEY", "").strip()
        if not key and not base_url:
            raise InputError("OPENAI_API_KEY is not set. Set it, or point llm.base_url at a server that needs no key.")
        # The client's own retries would also repeat a call that met an exhausted quota.
        self.client = openai.OpenAI(
            api_key=key or "not-needed", base_url=base_url, timeout=settings.timeout, max_retries=0
        )
        self.host, self.pace = self.client.base_url.host, Pace(settings.requests_per_minute)
        self._is_openai = self.host.endswith("api.openai.com")
        self._unsupported_fields: set[str] = set()

    def complete(self, request: Json) -> Json:
        """The reply as plain JSON, as a batch gives it too."""
        if self._is_openai:
            return self._post(request)
        request = request | {
            "response_format": _within_grammar_limit(request["response_format"]),
            "max_tokens": request["max_completion_tokens"],
        }
        omitted = set(self._unsupported_fields)
        while True:
            try:
                reply = self._post({name: value for name, value in request.items() if name not in omitted})
            except RefusalError as refusal:
                named = {name for name, pattern in _OPTIONAL_FIELD_REFUSALS.items() if pattern.search(refusal.reason)}
                if named <= omitted:
                    raise
                omitted |= named
            else:
                # Only after a success, since a refusal for another reason may contain a field's name.
                self._unsupported_fields |= omitted
                return reply

    def _post(self, body: Json) -> Json:
        reply: object = self.call(lambda: self.client.post("/chat/completions", body=body, cast_to=object))
        if not isinstance(reply, dict) or not (reply.get("choices") or "error" in reply):
            raise EmpdataError(f"{self.host} gave no chat completion. Does llm.base_url end in /v1?")
        return reply

    def call[T](self, action: Callable[[], T], tries: int = TRIES) -> T:
        """A rate limit uses up none of the tries, since the server did nothing."""

        def attempt() -> T:
            while True:
                started = self.pace.turn()
                try:
                    found = action()
                except json.JSONDecodeError:
                    raise EmpdataError(
                        f"{self.host} answered with a page, and not with data. Check llm.base_url."
                    ) from None
                except openai.APIError as error:
                    if not _is_passing_limit(error):
                        raise self._explained(error) from None
                    self.pace.slow_down(started, _told_to_wait(error), f"{self.host} answered {self._reason(error)}")
                else:
                    self.pace.speed_up()
                    return found

        return retried(attempt, tries=tries)

    def find[T](self, action: Callable[[], T]) -> T | None:
        """None for what the server doesn't have."""
        try:
            return self.call(action)
        except RefusalError as refusal:
            if refusal.status != 404:
                raise
            return None

    def _explained(self, error: openai.APIError) -> EmpdataError:
        if not isinstance(error, openai.APIStatusError):
            what = f"{self.host} did not answer ({error.message}) Check the server, llm.base_url and llm.timeout."
            if isinstance(error, openai.APITimeoutError):
                return FailureError(f"{what}\n{GOES_ON}", 0, "no reply within llm.timeout")
            return TransientError(f"{what}\n{GOES_ON}")
        status, reason = error.status_code, self._reason(error)
        what = f"{self.host} answered {reason}"
        if status >= 500 or status in (408, 409):
            return FailureError(f"{what}\n{GOES_ON}", _told_to_wait(error), reason)
        if status == 401:
            # The server's own message quotes a part of the key.
            what = f"{self.host} refused the key. Check OPENAI_API_KEY."
        elif _has_no_quota(error):
            status, what = 402, f"The account at {self.host} has no quota left. Add credit."
        return RefusalError(f"{what}\n{GOES_ON}", status, reason)

    def _reason(self, error: openai.APIError) -> str:
        body = error.body
        if isinstance(body, list) and body and isinstance(body[0], dict):
            # Gemini wraps its error object in a list.
            body = body[0].get("error")
        said = (body.get("message") or body.get("detail")) if isinstance(body, dict) else None
        code = f" {error.code}" if error.code and not str(error.code).isdigit() else ""
        message = str(said or error.message).replace(self.client.api_key, "[key]")
        return f"{getattr(error, 'status_code', '')}{code}: {quoted(message, 300)}"


def _has_no_quota(error: openai.APIError) -> bool:
    return "insufficient_quota" in (error.type, error.code)


def _is_passing_limit(error: openai.APIError) -> bool:
    """A request for more tokens than a whole minute allows gets a 429 too, and no wait helps it."""
    if not isinstance(error, openai.RateLimitError) or _has_no_quota(error):
        return False
    sizes = re.search(r"Limit:? (\d+).*?Requested:? (\d+)", error.message)
    return not sizes or int(sizes[2]) <= int(sizes[1])


def _told_to_wait(error: openai.APIError) -> float:
    headers = error.response.headers if isinstance(error, openai.APIStatusError) else {}
    milliseconds = parse_number(headers.get("retry-after-ms", ""))
    return min(milliseconds / 1000 if milliseconds else parse_number(headers.get("retry-after", "")) or 0, 120)


def _within_grammar_limit(schema: Any) -> Any:
    """A longer limit is left to the prompt and to our check of the reply: a lower one would cut answers short."""
    if isinstance(schema, list):
        return [_within_grammar_limit(part) for part in schema]
    if not isinstance(schema, dict):
        return schema
    adapted = {key: _within_grammar_limit(part) for key, part in schema.items()}
    if schema.get("type") == "string" and schema.get("maxLength", 0) >= _GRAMMAR_LIMIT:
        del adapted["maxLength"]
        if schema["maxLength"] == _GRAMMAR_LIMIT:
            adapted["maxLength"] = _GRAMMAR_LIMIT - 1
    return adapted
