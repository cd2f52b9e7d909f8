"""Where the workspace is."""

import os
from pathlib import Path

from empdata.schemas.errors import InputError
from empdata.schemas.names import CONFIG_NAME


def locate(path: str | Path | None) -> Path | None:
    """The folder given, else EMPDATA_WORKSPACE, else the nearest one upward that has empdata.yaml."""
    named = path or os.environ.get("EMPDATA_WORKSPACE")
    if not named:
        return next((folder for folder in (Path.cwd(), *Path.cwd().parents) if (folder / CONFIG_NAME).is_file()), None)
    root = Path(named).expanduser().resolve()
    if not (root / CONFIG_NAME).is_file():
        raise InputError(f"{named} is not a workspace: it has no {CONFIG_NAME}. Make one with `empdata init {named}`.")
    return root
