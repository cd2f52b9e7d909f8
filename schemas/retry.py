"""The one retry policy, for calls that are safe to repeat. A call that creates or pays for something is made once."""

import time
from collections.abc import Callable

from tenacity import RetryCallState, Retrying, retry_if_exception_type, stop_after_attempt

from empdata.schemas.errors import EmpdataError

TRIES = 5


class TransientError(EmpdataError):
    """A failure that may pass. Users see `message` if every try fails; `wait` is the seconds the server asked for."""

    def __init__(self, message: object, wait: float = 0) -> None:
        super().__init__(str(message))
        self.wait = wait


def retried[T](
    call: Callable[[], T], *, tries: int = TRIES, first_wait: float = 0.5, sleep: Callable[[float], None] = time.sleep
) -> T:
    """Waits as long as the server asked, or else twice as long each time. The last TransientError is raised."""

    def seconds(state: RetryCallState) -> float:
        error = state.outcome and state.outcome.exception()
        return getattr(error, "wait", 0) or first_wait * 2.0 ** (state.attempt_number - 1)

    retry = retry_if_exception_type(TransientError)
    return Retrying(sleep, stop_after_attempt(tries), seconds, retry, reraise=True)(call)
