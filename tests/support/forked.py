"""Commands in processes whose imports are already done, so they start at once and a fault hits their work."""

import gc
import importlib
import io
import multiprocessing
import os
import pkgutil
import resource
import signal
import sys
from contextlib import suppress

import empdata.cli
import empdata.pipelines

_CONTEXT = multiprocessing.get_context("forkserver")
_STEPS = pkgutil.walk_packages(empdata.pipelines.__path__, "empdata.pipelines.")
_CONTEXT.set_forkserver_preload(
    [
        "pytest",
        "openai",
        "label_studio_sdk.client",
        "empdata.cli",
        "empdata.annotate.door.server",
        *(one.name for one in _STEPS if "training" not in one.name),
    ]
)


class Command:
    def __init__(self, folder, arguments, most_bytes=None):
        self._pipe, theirs = _CONTEXT.Pipe(duplex=False)
        self._process = _CONTEXT.Process(
            target=_run, args=(folder, list(map(str, arguments)), dict(os.environ), most_bytes, theirs)
        )
        self._process.start()
        self.pid = self._process.pid
        theirs.close()
        assert self._pipe.recv() == "ready"

    @property
    def is_running(self):
        return self._process.is_alive()

    def send(self, number):
        if self.is_running:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def end(self):
        """Its exit code, and what it printed."""
        printed, self.was_cut_short = "", True
        with suppress(EOFError):
            printed, self.was_cut_short = self._pipe.recv(), False
        self._process.join()
        return self._process.exitcode, printed


def _run(folder, arguments, environment, most_bytes, pipe):
    # A collection would write to every inherited object, and so copy its page.
    gc.freeze()
    gc.set_threshold(100_000)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    if extension := environment.get("TEST_EXTENSION"):
        importlib.import_module(extension).install()
    app, sys.stdout, sys.stderr = empdata.cli.app, io.StringIO(), io.StringIO()

    def announced(*given, **named):
        try:
            signal.signal(signal.SIGINT, signal.default_int_handler)
            pipe.send("ready")
            app(*given, **named)
        finally:
            signal.signal(signal.SIGINT, signal.SIG_IGN)

    empdata.cli.app = announced
    if most_bytes:
        resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes))
    try:
        empdata.cli.main(arguments)
    finally:
        pipe.send(sys.stderr.getvalue())
