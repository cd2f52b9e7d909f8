"""Run a web application on a socket of ours, for the door and the console."""

import asyncio
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Thread
from typing import Any, NamedTuple

import uvicorn
from starlette.middleware.gzip import GZipMiddleware
from starlette.types import ASGIApp

from empdata.schemas.errors import EmpdataError
from empdata.schemas.outcome import Outcome

# A link is a secret, so no page may pass its address on or leave it in a cache.
HEADERS = {
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "x-robots-tag": "noindex",
    "cache-control": "no-store",
}


class Site(NamedTuple):
    """What is to be served, and what to tell the user of it."""

    application: ASGIApp
    listener: socket.socket
    announcement: Outcome


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        raise EmpdataError(f"Can't listen on {host}:{port}: {error.strerror}. Give another --port.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def run(application: ASGIApp, listener: socket.socket) -> None:
    """Until it is interrupted."""
    with suppress(KeyboardInterrupt):
        try:
            asyncio.get_running_loop()
        except RuntimeError:
            _server(application).run([listener])
        else:
            # In a notebook, this thread has an event loop already.
            with in_background(application, listener) as thread:
                while thread.is_alive():
                    # Not a join, which takes the thread for ended once it is interrupted.
                    time.sleep(0.2)


@contextmanager
def in_background(application: ASGIApp, listener: socket.socket) -> Iterator[Thread]:
    server = _server(application)
    thread = Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    try:
        yield thread
    finally:
        server.should_exit = True
        thread.join()


def _server(application: ASGIApp) -> uvicorn.Server:
    # No access log: it would hold the links.
    app = GZipMiddleware(application, minimum_size=20_000, compresslevel=3)
    quiet: dict[str, Any] = {"access_log": False, "log_level": "warning", "server_header": False}
    return uvicorn.Server(uvicorn.Config(app, lifespan="off", ws="none", timeout_graceful_shutdown=5, **quiet))
