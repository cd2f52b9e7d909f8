"""Run a model or a rule over many texts: here, or on a Ray cluster. Only the caller writes the store."""

import logging
import os
import pickle
import re
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import redirect_stdout
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from time import monotonic
from typing import Any

import pyarrow as pa

from empdata.corpora.store.database import Store
from empdata.pipelines.progress import progress
from empdata.schemas.config import ComputeConfig
from empdata.schemas.cores import usable_cores
from empdata.schemas.errors import EmpdataError, InputError, quoted
from empdata.schemas.extras import require_extra
from empdata.schemas.hashing import digest

# Loads a model, and gives its function from texts to results. It may be sent to other machines.
Loader = Callable[[], Callable[[Sequence[str]], Any]]
Batch = tuple[list[str], Sequence[Any]]
BATCH = 128
# Each thread holds a batch, and more of them would only wait for Python's lock.
_MOST_THREADS = 8
# A commit takes about 0.06 s, so one for each batch would hold a GPU or a cluster to 2,000 texts a second.
_SECONDS_BETWEEN_COMMITS = 2


@dataclass(frozen=True)
class Engine:
    store: Store
    settings: ComputeConfig


def computed(engine: Engine, title: str, texts: Mapping[str, str], load: Loader) -> Iterator[Batch]:
    """Keys with their results, a few seconds' work at a time and in any order."""
    if not texts:
        return
    keys = sorted(texts)
    parts = (keys[start : start + BATCH] for start in range(0, len(keys), BATCH))
    tables = (pa.table({"key": part, "text": [texts[key] for key in part]}) for part in parts)
    if engine.settings.engine == "ray":
        batches = _on_ray(engine, tables, lambda: partial(_with_keys, load()), may_use_gpus=True)
    else:
        batches = map(partial(_with_keys, load()), tables)
    with progress(title, len(keys)) as advance:
        for batch in _gathered(batches):
            yield batch
            advance(len(batch[0]))


def mapped[Result](
    engine: Engine, function: Callable[[pa.Table], Result], batches: Iterable[pa.Table]
) -> Iterator[Result]:
    """For a function that has no threads of its own. The results come in any order."""
    if engine.settings.engine == "ray":
        return _on_ray(engine, batches, lambda: function)
    return on_all_cores(function, batches)


def on_all_cores[Given, Result](function: Callable[[Given], Result], batches: Iterable[Given]) -> Iterator[Result]:
    """In order, and reading only a few batches ahead. Arrow and NumPy free Python's lock, so threads will do."""
    threads, running = min(usable_cores(), _MOST_THREADS), deque[Future[Result]]()
    with ThreadPoolExecutor(threads) as pool:
        for batch in batches:
            running.append(pool.submit(function, batch))
            if len(running) > threads + 1:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


def _with_keys(model: Callable[[Sequence[str]], Any], batch: pa.Table) -> Batch:
    return batch["key"].to_pylist(), model(batch["text"].to_pylist())


def _gathered(batches: Iterator[Batch]) -> Iterator[Batch]:
    """Joins batches that come quickly. What was finished before a failure or Ctrl-C is still handed over."""
    held: dict[str, Any] = {}
    failure, since = None, monotonic()
    try:
        for keys, results in batches:
            held.update(zip(keys, results, strict=True))
            if monotonic() - since >= _SECONDS_BETWEEN_COMMITS:
                yield list(held), list(held.values())
                held, since = {}, monotonic()
    except (Exception, KeyboardInterrupt) as error:
        failure = error
    if held:
        yield list(held), list(held.values())
    if failure:
        raise failure


class _Worker:
    def __init__(self, load: Callable[[], Callable[[pa.Table], object]]) -> None:
        # Loaded in the first call: Ray would start a worker that fails here again and again.
        self._load = load
        self._function: Callable[[pa.Table], object] | None = None

    def __call__(self, shards: pa.Table) -> pa.Table:
        import pyarrow.parquet as pq

        self._function = self._function or self._load()
        results = [self._function(pq.ParquetFile(path).read()) for path in shards["item"].to_pylist()]
        return pa.table({"result": [pickle.dumps(one) for one in results]})


def _on_ray[Result](
    engine: Engine,
    batches: Iterable[pa.Table],
    load: Callable[[], Callable[[pa.Table], Result]],
    *,
    may_use_gpus: bool = False,
) -> Iterator[Result]:
    require_extra("ray", "--engine ray", "ray")
    settings, root = engine.settings, engine.store.folder
    # Without an address Ray would start a cluster of its own, which asks cloud services about this machine.
    if not (address := settings.ray_address or os.environ.get("RAY_ADDRESS")):
        raise InputError("--engine ray needs a running cluster. Set RAY_ADDRESS or compute.ray_address.")
    import pyarrow.parquet as pq
    import ray

    was_connected = ray.is_initialized()
    place = root / Path(settings.shards).expanduser() / f"shards-{digest(str(root))[:8]}"
    # Ray prints its notices where the command's JSON belongs.
    with engine.store.scratch("ray", place) as folder, redirect_stdout(sys.stderr):
        shards = list[str]()
        for batch in batches:
            shards.append(f"{folder}/{len(shards)}.parquet")
            pq.write_table(batch, shards[-1])
        if not shards:
            return
        try:
            ray.init(address, ignore_reinit_error=True, log_to_driver=False, logging_level="ERROR")
            ray.data.DataContext.get_current().enable_progress_bars = False
            resources = ray.cluster_resources()
            gpus, cpus = int(resources.get("GPU", 0)) if may_use_gpus else 0, int(resources.get("CPU", 0))
            logging.getLogger("ray.data").setLevel(logging.ERROR)
            results = ray.data.from_items(shards, override_num_blocks=len(shards)).map_batches(
                _Worker,
                fn_constructor_args=(load,),
                batch_size=1,
                batch_format="pyarrow",
                compute=ray.data.ActorPoolStrategy(size=min(gpus or cpus, len(shards))),
                num_cpus=1,
                num_gpus=int(gpus > 0),
            )
            for batch in results.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0):
                yield from map(pickle.loads, batch["result"].to_pylist())
        except (ray.exceptions.RayError, ConnectionError, ValueError) as error:
            ours = re.search(r"(?:Empdata|Input)Error: (.+)", str(error))
            last = ours[1] if ours else str(error).strip().rpartition("\n")[2]
            raise EmpdataError(f"Ray failed: {quoted(last, 400)}\nWhat was finished is stored.") from error
        finally:
            if not was_connected:
                ray.shutdown()
