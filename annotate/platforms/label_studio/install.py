"""Label Studio pins its own dependencies, so it gets an environment of its own, shared by all workspaces."""

import logging
import os
import re
import subprocess
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from empdata.schemas.errors import EmpdataError

VERSION = "1.23.2"
# Its metadata allows later Pythons, but its django-environ imports a function that 3.14 removed.
NEWEST_PYTHON = (3, 13)
log = logging.getLogger("empdata")


def executable() -> Path:
    """The `label-studio` program, installed first if need be."""
    home = user_cache_path("empdata", ensure_exists=True) / f"label-studio-{VERSION}"
    program = home / ("Scripts/label-studio.exe" if os.name == "nt" else "bin/label-studio")
    with FileLock(f"{home}.lock"):
        if _is_usable(home, program.parent):
            return program
        log.info(f"Installing Label Studio {VERSION} in {home} (about 800 MB, once).")
        newest = ".".join(map(str, NEWEST_PYTHON))
        # Given a range, uv takes such a Python from this machine, or else downloads one.
        python = f">=3.11,<3.{NEWEST_PYTHON[1] + 1}"
        mend = f"It needs a Python from 3.11 to {newest}. Put one on the PATH"
        _uv(["venv", "--clear", "--no-project", "--python", python, str(home)], home.parent, mend)
        mend = "Check the network (UV_DEFAULT_INDEX names a mirror)"
        _uv(["pip", "install", "--python", str(home), f"label-studio=={VERSION}"], home.parent, mend)
        (home / "installed").touch()
    return program


def _is_usable(home: Path, programs: Path) -> bool:
    """Its Python may be gone, or be one on which Label Studio installs but doesn't start."""
    if not (home / "installed").exists() or not any(path.exists() for path in programs.glob("python*")):
        return False
    version = re.search(rb"version_info = (\d+)\.(\d+)", (home / "pyvenv.cfg").read_bytes())
    return version is not None and (int(version[1]), int(version[2])) <= NEWEST_PYTHON


def _uv(arguments: list[str], folder: Path, mend: str) -> None:
    from uv import find_uv_bin

    done = subprocess.run([find_uv_bin(), *arguments], capture_output=True, encoding="utf-8", cwd=folder)
    if done.returncode:
        raise EmpdataError(
            f"Label Studio could not be installed:\n{done.stderr[-1500:].strip()}\n"
            f"{mend}, or set label_studio.url to a server of yours."
        )
