"""`console`. It is declared here, above `commands`, since its pages call those."""

from typing import TYPE_CHECKING, Annotated

from empdata.commands.declaration import Flag, command
from empdata.commands.flags import ProtocolName
from empdata.commands.servers import Ready, served
from empdata.schemas.outcome import Outcome

if TYPE_CHECKING:
    from empdata.study import Study


@command("console")
def console(
    study: "Study",
    *,
    port: Annotated[int, Flag("The port on this machine. Default: any free one.")] = 0,
    protocol: ProtocolName = None,
    ready: Ready = print,
    background: bool = False,
) -> Outcome:
    """Follow and steer the study in your browser, until Ctrl-C. Example: empdata console

    `ready` and `background` are as for `serve`.
    """
    from empdata.console.site import opened

    return served(opened(study, protocol, port), ready, background=background)
