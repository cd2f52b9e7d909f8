"""Training commands in forks of one process that has imported torch and transformers, which takes ten seconds."""

import gc
import importlib
import multiprocessing
import os
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import empdata.cli


def warm():
    """Not the tests' own process: torch is not safe to fork once it has computed."""
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _import)


def _import():
    # torchrun sets the number of threads, but torch reads it on import.
    os.environ |= {"OMP_NUM_THREADS": "1", "GLOO_SOCKET_IFNAME": "lo"}
    gc.disable()
    for name in ("torch.distributed.run", "sentence_transformers", "empdata.pipelines.training.loop"):
        importlib.import_module(name)
    gc.freeze()


def _forked(target, *arguments):
    process = multiprocessing.get_context("fork").Process(target=target, args=arguments)
    process.start()
    return process


def torchrun(folder, options, arguments):
    """What it printed."""
    from torch.distributed.run import main

    os.chdir(folder)
    script, printed = Path(empdata.__file__).with_name("__main__.py"), Path("printed")

    def launch():
        with printed.open("w") as file:
            os.dup2(file.fileno(), 1)
        main([*options, "--start-method", "fork", "--run-path", str(script), *arguments])

    (process := _forked(launch)).join()
    assert process.exitcode == 0
    return printed.read_text()


def kill_after(folder, arguments, written):
    os.chdir(folder)
    process = _forked(empdata.cli.main, arguments)
    while not Path(written).exists():
        assert process.is_alive()
        time.sleep(0.05)
    time.sleep(0.1)
    process.kill()
    process.join()
