"""Installing and watching the local server, with small programs in Label Studio's place."""

import os
import subprocess
import sys

import psutil
import pytest
from uv import find_uv_bin

from empdata.annotate.platforms.label_studio import install
from empdata.annotate.platforms.label_studio.server import Server
from empdata.schemas.errors import EmpdataError

# As label-studio.exe does on Windows, it starts the server as a child and waits for it.
LAUNCHER = f"""#!{sys.executable}
import pathlib, subprocess, sys
pathlib.Path("health").touch()
port = sys.argv[sys.argv.index("--port") + 1]
subprocess.run([sys.executable, "-m", "http.server", "--bind", "127.0.0.1", port])
"""


@pytest.fixture
def environment(tmp_path, monkeypatch):
    """Its folder. The real uv makes it, and only the download of Label Studio is left out."""
    monkeypatch.setattr(install, "user_cache_path", lambda *_, **__: tmp_path)
    monkeypatch.setenv("UV_PYTHON_DOWNLOADS", "never")
    monkeypatch.setenv("UV_PYTHON_INSTALL_DIR", str(tmp_path / "none"))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    uv = install._uv
    monkeypatch.setattr(install, "_uv", lambda arguments, *rest: arguments[0] == "pip" or uv(arguments, *rest))
    return tmp_path / f"label-studio-{install.VERSION}"


def version_in(environment):
    command = [environment / "bin/python", "-c", "import sys; print(*sys.version_info[:2])"]
    return tuple(map(int, subprocess.check_output(command).split()))


@pytest.fixture(scope="module")
def supported_python():
    """The path of an installed Python that Label Studio runs on."""
    command = [find_uv_bin(), "python", "find", "--system", "--no-project", ">=3.11,<3.14"]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode:
        pytest.skip("needs a Python from 3.11 to 3.13")
    return os.path.realpath(result.stdout.strip())


def add_to_path(python, tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/python3").symlink_to(python)


def test_install_needs_supported_python(supported_python, environment, tmp_path):
    with pytest.raises(EmpdataError, match=r"needs a Python from 3\.11 to 3\.13"):
        install.executable()
    add_to_path(supported_python, tmp_path)
    install.executable()
    assert (3, 11) <= version_in(environment) <= (3, 13)


def test_an_environment_on_python_3_14_is_made_anew_and_a_good_one_is_kept(supported_python, environment, tmp_path):
    add_to_path(supported_python, tmp_path)
    install.executable()
    (environment / "earlier").touch()
    install.executable()
    assert (environment / "earlier").exists()
    (environment / "pyvenv.cfg").write_text("implementation = CPython\nversion_info = 3.14.0\n")
    install.executable()
    assert not (environment / "earlier").exists()
    assert (3, 11) <= version_in(environment) <= (3, 13)


def test_a_server_that_is_a_launchers_child_is_found_healthy_and_is_stopped(tmp_path, monkeypatch):
    launcher = tmp_path / "label-studio"
    launcher.write_text(LAUNCHER)
    launcher.chmod(0o755)
    monkeypatch.setattr("empdata.annotate.platforms.label_studio.server.executable", lambda: launcher)
    monkeypatch.setattr("empdata.annotate.platforms.label_studio.server.START_SECONDS", 30)
    server = Server(tmp_path / ".studio")
    running = server.start(18600)
    (child,) = running.process.children()
    try:
        assert not running.process.net_connections()
        assert server.is_healthy(running)
    finally:
        assert server.stop()
    assert not child.is_running() or child.status() == psutil.STATUS_ZOMBIE


def test_start_waits_while_command_line_is_empty(tmp_path, monkeypatch):
    """Linux reports an empty command line until exec has finished, which takes longer on a busy machine."""
    launcher = tmp_path / "label-studio"
    launcher.write_text(LAUNCHER)
    launcher.chmod(0o755)
    monkeypatch.setattr("empdata.annotate.platforms.label_studio.server.executable", lambda: launcher)
    monkeypatch.setattr(psutil.Process, "cmdline", lambda _: [])
    server = Server(tmp_path / ".studio")
    try:
        assert server.is_healthy(server.start(18600))
        copied_server = Server(tmp_path / "copy")
        copied_server.folder.mkdir()
        (copied_server.folder / "server.json").write_bytes((server.folder / "server.json").read_bytes())
        assert copied_server.running() is None
    finally:
        monkeypatch.undo()
        assert server.stop()
