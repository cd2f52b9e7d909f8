"""Optional dependencies: a command that lacks one prints the command that installs it."""

import sys
from importlib.util import find_spec

from empdata.schemas.errors import EmpdataError


def require_extra(extra: str, feature: str, *modules: str) -> None:
    """Raise `EmpdataError` unless all `modules`, which `extra` provides for `feature`, can be imported."""
    if any(find_spec(module) is None for module in modules):
        raise EmpdataError(f"{feature} needs the extra `{extra}`. Install it with:\n{format_install_command(extra)}")


def format_install_command(extra: str) -> str:
    """Return a shell command that adds the requirements of `extra` to the running interpreter's environment.

    It lists the requirements, because empdata is not on PyPI. It uses uv, a dependency, because pip may be absent.
    """
    from importlib.metadata import requires

    entries = (entry.partition(";") for entry in requires("empdata") or ())
    requirements = [f'"{name.strip()}"' for name, _, marker in entries if marker.strip() == f"extra == '{extra}'"]
    interpreter = f'"{sys.executable}"' if " " in sys.executable else sys.executable
    return " ".join([interpreter, "-m uv pip install", *requirements])
