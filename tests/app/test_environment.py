"""No dependency writes or sends telemetry, or fails on a mirror's settings."""

import os
import subprocess
import sys

import pytest

from empdata.schemas.environment import disable_telemetry

WORKER = """
import onnxruntime
from huggingface_hub import constants
assert constants.HF_HUB_DISABLE_TELEMETRY
"""


@pytest.mark.parametrize(
    "script",
    [
        f"import empdata.cli{WORKER}",
        f"import empdata, subprocess, sys; subprocess.run([sys.executable, '-c', {WORKER!r}], check=True)",
    ],
    ids=["same process", "worker process"],
)
def test_importing_onnx_runtime_writes_nothing(tmp_path, script):
    home = tmp_path / "fresh-home"
    home.mkdir()
    environment = {name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ}
    subprocess.run([sys.executable, "-c", script], env=environment | {"HOME": str(home)}, check=True)
    assert list(home.rglob("*")) == []


def test_an_explicit_setting_is_kept(monkeypatch):
    monkeypatch.setenv("HF_HUB_DISABLE_TELEMETRY", "0")
    monkeypatch.setenv("ORT_DISABLE_TELEMETRY", "")
    disable_telemetry()
    assert (os.environ["HF_HUB_DISABLE_TELEMETRY"], os.environ["ORT_DISABLE_TELEMETRY"]) == ("0", "1")


@pytest.mark.parametrize("imports", ["empdata, huggingface_hub.constants", "huggingface_hub.constants, empdata"])
def test_a_hub_timeout_fits_a_selector(imports):
    script = f"import {imports}; c = huggingface_hub.constants; print(c.HF_HUB_ETAG_TIMEOUT, c.HF_HUB_DOWNLOAD_TIMEOUT)"
    environment = os.environ | {"HF_HUB_ETAG_TIMEOUT": "1500000000", "HF_HUB_DOWNLOAD_TIMEOUT": "300"}
    output = subprocess.run([sys.executable, "-c", script], env=environment, check=True, capture_output=True).stdout
    etag_timeout, download_timeout = map(int, output.split())
    assert 86_400 < etag_timeout < 2**31 / 1000
    assert download_timeout == 300
