"""Limits on how much, and how often, anyone may send."""

import time
from collections import OrderedDict

from starlette.requests import Request

from empdata.annotate.door.view import RefusedError

MAX_BODY = 256 * 1024
_MOST_TRACKED = 50_000


class RateLimit:
    """A bucket of tokens for each key, which refills over a minute."""

    def __init__(self, per_minute: int) -> None:
        self._size = per_minute
        self._buckets: OrderedDict[object, tuple[float, float]] = OrderedDict()

    def spend(self, key: object, cost: float = 1) -> None:
        now = time.monotonic()
        tokens, then = self._buckets.pop(key, (self._size, now))
        tokens = min(self._size, tokens + (now - then) * self._size / 60)
        self._buckets[key] = (tokens - cost if tokens >= cost else tokens), now
        if len(self._buckets) > _MOST_TRACKED:
            self._buckets.popitem(last=False)
        if tokens < cost:
            raise RefusedError(429, "That was too many requests. Wait a minute, then try again.")


async def body_of(request: Request) -> bytes:
    """Counted as it arrives, since a sender can leave out or misstate the length."""
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY:
            raise RefusedError(413, "That is more text than can be accepted. Please shorten it.")
    return bytes(body)
