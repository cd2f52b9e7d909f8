"""The environment variables that configure the dependencies."""

import os
import sys

# Each library reads its variable when it is imported. Child processes inherit them.
_OPT_OUTS = {
    # ONNX Runtime writes a device id on import, before `disable_telemetry_events()` can be called.
    "ORT_DISABLE_TELEMETRY": "1",
    # Also honoured by transformers, sentence-transformers and datasets.
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_XET_TELEMETRY_ENABLED": "0",
    # `datasets.load_dataset` sends a request that counts the use of each loader, even for local files.
    "HF_UPDATE_DOWNLOAD_COUNTS": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
}
# A socket's selector overflows at 2**31 ms. Some mirrors of the Hub are configured with a longer timeout.
_MAX_TIMEOUT_SECONDS = 2_000_000


def disable_telemetry() -> None:
    """Set each opt-out variable, unless the user has given it a value."""
    os.environ.update({name: value for name, value in _OPT_OUTS.items() if not os.environ.get(name)})


def limit_hub_timeouts() -> None:
    """Reduce a Hub timeout above `_MAX_TIMEOUT_SECONDS`, with which every request would fail."""
    for name in ("HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT"):
        if (seconds := os.environ.get(name, "")).isdecimal():
            os.environ[name] = str(min(int(seconds), _MAX_TIMEOUT_SECONDS))
        # A program that imported the Hub's client first has read the variable already.
        if constants := sys.modules.get("huggingface_hub.constants"):
            setattr(constants, name, min(getattr(constants, name), _MAX_TIMEOUT_SECONDS))
