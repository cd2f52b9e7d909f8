"""`serve`, and how a command keeps a server running."""

from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

from empdata.commands.declaration import Flag, command
from empdata.commands.rating import label_studio_of
from empdata.commands.twins import to_frame
from empdata.schemas.outcome import Outcome

if TYPE_CHECKING:
    import pandas as pd

    from empdata.annotate.serving import Site
    from empdata.study import Study

Ready = Callable[["pd.DataFrame"], object]


@command("serve", next_step="console, or status, in another shell")
def serve(
    study: "Study",
    *,
    host: Annotated[str, Flag("The address to listen on.")] = "127.0.0.1",
    port: Annotated[int | None, Flag("Default: door.port in empdata.yaml.")] = None,
    ready: Ready = print,
    background: bool = False,
) -> Outcome:
    """Serve the raters' pages (the door) until Ctrl-C. Example: empdata serve --port 8000

    `ready` gets the address once the server listens. With `background`, as in a notebook, the call returns the
    address at once, and the result's `attrs["stop"]()` ends the server.
    """
    from empdata.pipelines.rating.serve import door, mask_pushed_tasks
    from empdata.schemas.config import overridden

    rules = overridden(study.config.door, port=port)
    mask_pushed_tasks(study.store, study.config.fields)
    return served(door(study.root, rules, host, label_studio_of(study).access), ready, background=background)


def served(opening: "AbstractContextManager[Site]", ready: Ready, *, background: bool) -> Outcome:
    from empdata.annotate import serving

    with ExitStack() as stack:
        application, listener, announcement = stack.enter_context(opening)
        if background:
            stack.enter_context(serving.in_background(application, listener))
            running = stack.pop_all()
            # pandas copies attrs, and would copy a method's object with them.
            return replace(announcement, counts=announcement.counts | {"stop": lambda: running.close()})
        ready(to_frame(announcement))
        serving.run(application, listener)
    return Outcome({})
