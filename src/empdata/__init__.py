"""Build datasets of subjective human judgments. The names here are the public API; all else may change."""

from empdata.api import (
    aggregate,
    agreement,
    compare,
    demo,
    diff,
    estimate,
    evaluate,
    init,
    open,
    plan,
    rank,
    raters_check,
    report,
    sample_audit,
    top_up,
    train,
    verify,
)
from empdata.schemas.environment import disable_telemetry, limit_hub_timeouts
from empdata.schemas.errors import EmpdataError, InputError
from empdata.workspace import Workspace

# The imports above load no library with telemetry. The CLI and every worker process import this module too.
disable_telemetry()
limit_hub_timeouts()

__all__ = [
    "EmpdataError",
    "InputError",
    "Workspace",
    "aggregate",
    "agreement",
    "compare",
    "demo",
    "diff",
    "estimate",
    "evaluate",
    "init",
    "open",
    "plan",
    "rank",
    "raters_check",
    "report",
    "sample_audit",
    "top_up",
    "train",
    "verify",
]


def __getattr__(name: str) -> str:
    if name == "__version__":
        from importlib.metadata import version

        return version("empdata")
    raise AttributeError(f"module 'empdata' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
