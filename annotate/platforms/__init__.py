"""Where people rate. A new platform is one file with a `Platform`, and one line here."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

from empdata.schemas.errors import InputError, quoted, suggestion

if TYPE_CHECKING:
    from empdata.annotate.platforms.base import Platform

# Named and not imported, so that a command loads only the client that it needs.
PLATFORMS = {
    "label-studio": "empdata.annotate.platforms.label_studio.platform:LabelStudio",
    "web": "empdata.annotate.platforms.web:Web",
    "mturk": "empdata.annotate.platforms.mturk:Mturk",
    "prolific": "empdata.annotate.platforms.prolific:Prolific",
}


def platform_named(name: str) -> type[Platform]:
    if name not in PLATFORMS:
        raise InputError(f"{quoted(name)} is not a target.{suggestion(name, PLATFORMS)} Use {', '.join(PLATFORMS)}.")
    found: type[Platform] = resolve_name(PLATFORMS[name])
    return found
