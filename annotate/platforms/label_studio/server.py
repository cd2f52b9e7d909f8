"""A workspace's own Label Studio server, on loopback."""

import json
import logging
import os
import secrets
import socket
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil
from filelock import FileLock

from empdata.annotate.platforms.label_studio.install import executable
from empdata.annotate.screens.pages import render
from empdata.corpora.formats.writing import write_text
from empdata.corpora.sources.studio_token import studio_token
from empdata.schemas.errors import EmpdataError

ADMIN = "empdata@localhost"
START_SECONDS = 600
_SETTINGS = "empdata_settings"
# Label Studio reads many bare names (DEBUG, HOST, PORT…), and has no business with the user's keys.
_INHERITED = ("PATH", "HOME", "LANG", "LC_ALL", "TMPDIR", "TEMP", "TMP", "SYSTEMROOT", "USERPROFILE", "LD_LIBRARY_PATH")
# Windows has no sessions. There, these keep the server running after Ctrl-C or the end of the terminal.
if sys.platform == "win32":
    _DETACHED = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW
else:
    _DETACHED = 0
log = logging.getLogger("empdata")


@dataclass(frozen=True)
class Running:
    process: psutil.Process
    url: str

    def processes(self) -> list[psutil.Process]:
        """On Windows, what we start is a launcher, and the server is its child or grandchild."""
        return [*self.process.children(recursive=True), self.process]


@dataclass(frozen=True)
class Server:
    folder: Path

    def running(self) -> Running | None:
        try:
            state = json.loads((self.folder / "server.json").read_text())
            process = psutil.Process(state["pid"])
            ours = self._owns_process(process)
        except FileNotFoundError, psutil.Error:
            return None
        return Running(process, state["url"]) if ours else None

    def token(self) -> str:
        return studio_token(self.folder / "label_studio.sqlite3", ADMIN)

    def start(self, port: int) -> Running:
        self.folder.mkdir(mode=0o700, exist_ok=True)
        with FileLock(self.folder / "start.lock"):
            running = self.running() or self._launch(_free_port(port))
        deadline = time.monotonic() + START_SECONDS
        while not self.is_healthy(running):
            if self.running() is None or time.monotonic() > deadline:
                self.stop()
                last = "\n".join((self.folder / "server.log").read_text(errors="replace").splitlines()[-12:])
                raise EmpdataError(f"Label Studio did not start. {self.folder / 'server.log'} ends:\n{last}")
            time.sleep(0.3)
        return running

    def stop(self) -> bool:
        running = self.running()
        if running is None:
            return False
        with suppress(psutil.NoSuchProcess):
            for process in running.processes():
                _end(process)
        (self.folder / "server.json").unlink(missing_ok=True)
        return True

    def is_healthy(self, running: Running) -> bool:
        """It must be our process that listens: when a port is taken, Label Studio moves on without a word."""
        try:
            sockets = [one for process in running.processes() for one in process.net_connections()]
            ports = {one.laddr.port for one in sockets if one.status == psutil.CONN_LISTEN}
            if ports and httpx.URL(running.url).port not in ports:
                self.stop()
                raise EmpdataError(f"Another program took {running.url} while Label Studio started. Try again.")
            return bool(ports) and httpx.get(f"{running.url}/health", trust_env=False).is_success
        except httpx.HTTPError, psutil.Error:
            return False

    def _owns_process(self, process: psutil.Process) -> bool:
        """Return whether `process` is this server: a pid is reused, and a copied workspace holds another server's."""
        if process.status() == psutil.STATUS_ZOMBIE:
            return False
        if arguments := process.cmdline():
            return str(self.folder) in arguments
        # Popen returns before exec has finished, and until then Linux reports an empty command line.
        return Path(process.cwd()) == self.folder.resolve()

    def _launch(self, port: int) -> Running:
        program = executable()
        # Label Studio can't read a key of its own making back when it starts with $, and a restart then logs all out.
        if not (keys := self.folder / ".env").exists():
            write_text(keys, f"SECRET_KEY={secrets.token_hex(32)}\n")
        settings = {
            "BASE_DATA_DIR": str(self.folder),
            "USERNAME": ADMIN,
            # Nobody logs in with this account: empdata uses its token, and people sign up by the invite link.
            "PASSWORD": secrets.token_urlsafe(24),
            "ENABLE_LEGACY_API_TOKEN": "true",
            "DISABLE_SIGNUP_WITHOUT_LINK": "true",
            "COLLECT_ANALYTICS": "false",
            "LATEST_VERSION_CHECK": "false",
            "SENTRY_DSN": "",
            "FRONTEND_SENTRY_DSN": "",
            "TASK_LOCK_TTL": "1800",
        }
        environment = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        environment |= {f"LABEL_STUDIO_{name}": value for name, value in settings.items()}
        # Label Studio Community lets no project hold a script, so ours comes in through the server's settings.
        write_text(
            self.folder / f"{_SETTINGS}.py", Path(__file__).with_name("settings.py.txt").read_text(encoding="utf-8")
        )
        write_text(self.folder / f"{_SETTINGS}.html", render("accounts"))
        environment |= {"DJANGO_SETTINGS_MODULE": _SETTINGS, "PYTHONPATH": str(self.folder)}
        address = ["--internal-host", "127.0.0.1", "--port", str(port)]
        arguments = ["start", "--no-browser", *address, "--data-dir", str(self.folder)]
        log.info("Starting Label Studio. The first start takes about a minute.")
        with (self.folder / "server.log").open("wb") as output:
            process = psutil.Popen(
                [program, *arguments],
                env=environment,
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
                creationflags=_DETACHED,
            )
        running = Running(process, f"http://127.0.0.1:{port}")
        write_text(self.folder / "server.json", json.dumps({"pid": process.pid, "url": running.url}))
        return running


def _end(process: psutil.Process) -> None:
    with suppress(psutil.NoSuchProcess):
        process.terminate()
        if psutil.wait_procs([process], timeout=10)[1]:
            process.kill()


def _free_port(wanted: int) -> int:
    for port in range(wanted, min(wanted + 100, 65536)):
        with socket.socket() as probe, suppress(OSError):
            if os.name != "nt":
                probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            probe.bind(("127.0.0.1", port))
            return port
    raise EmpdataError(f"No port from {wanted} upward is free. Give another with --port.")
