"""How far a long step has come, on stderr: a bar in a terminal, and a line now and then in a log or a notebook."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from time import monotonic
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

SECONDS_BETWEEN_LINES = 10.0
Advance = Callable[[int], None]
# A terminal has one live display, which the steps within a step share.
_displays: list[Progress] = []


@contextmanager
def progress(description: str, total: int | None = None) -> Iterator[Advance]:
    """Without a total it only says that the step is still at work. It may then decorate a function."""
    shown = _bar if sys.stderr and sys.stderr.isatty() else _lines
    with shown(description, total) as advance:
        yield advance


def line(description: str, done: int, total: int | None, seconds: float) -> str:
    if not total:
        return f"{description}: still at work after {_duration(seconds)}."
    share = f"{description}: {done:,} of {total:,} ({100 * done // total}%)"
    if not 0 < done < total:
        return f"{share} after {_duration(seconds)}."
    return f"{share}, about {_duration(seconds * (total - done) / done)} left."


@contextmanager
def _lines(description: str, total: int | None) -> Iterator[Advance]:
    """From a thread, so that one long call into a library is not silent either."""
    done, start, ended = 0, monotonic(), threading.Event()

    def advance(steps: int) -> None:
        nonlocal done
        done += steps

    def tell() -> None:
        while not ended.wait(SECONDS_BETWEEN_LINES):
            print(line(description, done, total, monotonic() - start), file=sys.stderr, flush=True)

    teller = threading.Thread(target=tell, daemon=True)
    teller.start()
    try:
        yield advance
    finally:
        ended.set()
        teller.join()


@contextmanager
def _bar(description: str, total: int | None) -> Iterator[Advance]:
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    with ExitStack() as stack:
        if not _displays:
            columns = (*Progress.get_default_columns(), *([MofNCompleteColumn()] if total else []))
            _displays.append(stack.enter_context(Progress(*columns, console=Console(stderr=True), transient=True)))
            stack.callback(_displays.clear)
        display = _displays[0]
        task = display.add_task(description, total=total)
        stack.callback(display.remove_task, task)
        yield lambda steps: display.advance(task, steps)


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
