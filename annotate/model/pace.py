"""When the next call may start: under our own limit, and slower for as long as the server says so."""

import logging
import math
import threading
import time
from concurrent.futures import CancelledError

_FIRST_GAP, _LONGEST_GAP, _SAY_EVERY = 0.25, 30.0, 30.0
log = logging.getLogger("empdata")


class Pace:
    """One for all threads, since a rate limit is the account's."""

    def __init__(self, per_minute: float | None) -> None:
        self._least_gap = 60 / per_minute if per_minute else 0.0
        self._gap = 0.0
        self._started = self._slowed = self._held_until = self._said = -math.inf
        self._is_stopped = False
        self._changed = threading.Condition()

    def turn(self) -> float:
        """Wait until a call may start, and give that time."""
        with self._changed:
            while not self._is_stopped:
                now = time.monotonic()
                left = max(self._started + max(self._least_gap, self._gap), self._held_until) - now
                if left <= 0:
                    self._started = now
                    return now
                self._changed.wait(left)
        raise CancelledError

    def slow_down(self, started: float, told_to_wait: float, reason: str) -> None:
        with self._changed:
            now = time.monotonic()
            # The calls that were in flight together met the same limit, and count once.
            if started > self._slowed:
                self._gap, self._slowed = min(max(2 * self._gap, _FIRST_GAP), _LONGEST_GAP), now
            self._held_until = max(self._held_until, now + max(told_to_wait, self._gap))
            if now - self._said >= _SAY_EVERY:
                self._said = now
                log.warning(
                    f"Waiting {math.ceil(self._held_until - now)} s for the server's rate limit, then going on more "
                    f"slowly. {reason}"
                )

    def speed_up(self) -> None:
        with self._changed:
            self._gap = min(0.8 * self._gap, 1.0)
            self._changed.notify_all()

    def stop(self) -> None:
        """The calls that still wait for their turn are not made."""
        with self._changed:
            self._is_stopped = True
            self._changed.notify_all()
