"""`pull --watch`."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress

from empdata.annotate.intake import TALLIES, summed
from empdata.schemas.errors import EmpdataError, InputError
from empdata.schemas.outcome import Outcome

WATCH_SECONDS = 10.0
log = logging.getLogger("empdata")


def watch(once: Callable[[], Outcome]) -> Outcome:
    """Pull until Ctrl-C, and give the sums. A server that is down for a while is waited for."""
    total, last, said = summed([]), summed([]), set[str]()
    log.info(f"Pulling every {WATCH_SECONDS:g} s. Ctrl-C stops.")
    with suppress(KeyboardInterrupt):
        while True:
            try:
                last = once()
                total, messages = summed([total, Outcome(last.counts)]), last.notes
                if news := [f"{last.counts[key]} {key.replace('_', ' ')}" for key in TALLIES if last.counts[key]]:
                    log.info(f"{time.strftime('%H:%M:%S')} {', '.join(news)}")
            except InputError:
                raise
            except EmpdataError as error:
                messages = [f"{error}\nTrying again."]
            for message in messages:
                if message not in said:
                    log.warning(message)
            said = set(messages)
            time.sleep(WATCH_SECONDS)
    return Outcome(last.counts | total.counts, [], last.table, last.columns)
