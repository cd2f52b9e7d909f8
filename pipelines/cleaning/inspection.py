"""All that `filter` asks of each text alone, a batch at a time. Finished batches are kept until the run has ended."""

import hashlib
import json
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import astuple
from functools import partial
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from empdata.corpora.formats.writing import write_text
from empdata.pipelines.cleaning import wording
from empdata.pipelines.cleaning.masking import Masker
from empdata.pipelines.engines import Engine, mapped
from empdata.schemas.config import FilterConfig
from empdata.schemas.hashing import digest

# A text's place; a hash that its copies share; whether it has personal details; and its findings, each with its rule.
Report = tuple[int, str, bool, list[tuple[str, str, bool, bool]]]
# In the workspace. `shards-*` is kept out of git.
UNFINISHED = "shards-filtered"
# The language rule needs about fifty times a batch's size.
BATCH_BYTES = 500_000


def reports(
    engine: Engine, settings: FilterConfig, rules: Sequence[str], texts: Iterable[pa.Table], folder: Path | None
) -> Iterator[Sequence[Report]]:
    """For tables of `place` and `original`, in any order. What an earlier run left in `folder` is used."""
    asked, finished = digest(dict(settings), rules, version("empdata")), list[Sequence[Report]]()

    def unfinished() -> Iterator[pa.Table]:
        for batch in (part for table in texts for part in _parts(table)):
            if folder and (earlier := _saved(folder / _name(asked, batch))):
                finished.append(earlier)
            else:
                yield batch

    for name, found in mapped(engine, partial(_inspect, settings, rules, asked), unfinished()):
        if folder:
            write_text(folder / name, json.dumps(found))
        yield found
        while finished:
            yield finished.pop()
    yield from finished


def forget(workspace: Path) -> None:
    shutil.rmtree(workspace / UNFINISHED, ignore_errors=True)


def _inspect(settings: FilterConfig, rules: Sequence[str], asked: str, batch: pa.Table) -> tuple[str, list[Report]]:
    texts = batch["original"].combine_chunks()
    findings, left = [list[tuple[str, str, bool, bool]]() for _ in range(len(texts))], np.arange(len(texts))
    for rule in rules:
        found = wording.RULES[rule](texts.take(left), settings)
        for at, finding in found.items():
            findings[left[at]].append((rule, *astuple(finding)))
        left = np.delete(left, [at for at, finding in found.items() if finding.drops])
    copies = [_hash(" ".join(text.casefold().split())) for text in texts.to_pylist()]
    places = batch["place"].to_pylist()
    return _name(asked, batch), list(zip(places, copies, _find_details(texts), findings, strict=True))


def _find_details(texts: pa.Array) -> list[bool]:
    """Return whether each text has a personal detail other than a name."""
    return [masked != text for masked, text in zip(Masker().mask_batch(texts), texts.to_pylist(), strict=True)]


def _parts(table: pa.Table) -> Iterator[pa.Table]:
    part = np.cumsum(pc.binary_length(table["original"]), dtype=np.int64) // BATCH_BYTES
    for start, count in zip(*np.unique(part, return_index=True, return_counts=True)[1:], strict=True):
        yield table.slice(start, count)


def _name(asked: str, batch: pa.Table) -> str:
    """Changes with the settings and with the texts, so that no stale report is used."""
    lengths = pc.binary_length(batch["original"]).to_pylist()
    return f"{_hash(str([asked, batch['place'].to_pylist(), lengths]) + ''.join(batch['original'].to_pylist()))}.json"


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def _saved(path: Path) -> list[Report] | None:
    # A power cut may have left it empty.
    with suppress(FileNotFoundError, ValueError):
        found: list[Report] = json.loads(path.read_bytes())
        return found
    return None
