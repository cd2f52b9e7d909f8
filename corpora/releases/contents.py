"""A release's files, made one at a time: the same rows always give the same bytes."""

import hashlib
import io
import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import yaml

from empdata.corpora.formats.writing import csv_text
from empdata.corpora.releases.cells import Cells
from empdata.schemas.config import SPLITS
from empdata.schemas.hashing import digest
from empdata.schemas.outcome import Row
from empdata.schemas.records import Json

MANIFEST = "manifest.json"
FORMAT = 1
EXTRA_FORMATS = ("csv", "jsonl")
# The types of columns that hold lists, with the type of their entries.
LISTS = {"list": "string", "float_list": "float64"}
# Released hashes rest on this number.
_AT_A_TIME = 1000
# A file's name, and its bytes in pieces.
File = tuple[str, Iterable[bytes]]


@dataclass(frozen=True)
class Column:
    name: str
    # string, bool, float64, int32, int64, class_label, list (of strings) or float_list
    type: str
    about: str
    classes: tuple[str, ...] = ()

    @property
    def arrow_type(self) -> pa.DataType:
        if self.type in LISTS:
            return pa.list_(pa.type_for_alias(LISTS[self.type]))
        return pa.int64() if self.type == "class_label" else pa.type_for_alias(self.type)

    @property
    def feature(self) -> Row:
        if self.type == "class_label":
            return {
                "name": self.name,
                "dtype": {"class_label": {"names": {str(at): name for at, name in enumerate(self.classes)}}},
            }
        return {"name": self.name, **({"list": LISTS[self.type]} if self.type in LISTS else {"dtype": self.type})}

    def plain(self, value: object) -> object:
        """For formats that carry no names of classes."""
        return self.classes[value] if self.type == "class_label" and isinstance(value, int) else value


@dataclass(frozen=True)
class Subset:
    """What `datasets` calls a config. `cells` has the rows' `split` beside each of the columns."""

    name: str
    columns: list[Column]
    cells: dict[str, Cells]

    def __len__(self) -> int:
        return len(self.cells["split"])

    def add(self, column: Column, cells: Cells) -> None:
        self.columns.append(column)
        self.cells[column.name] = cells

    def add_inferred(self, name: str, about: str, values: Sequence[object]) -> None:
        """Add a column of strings, integers or floats, as `values` are."""
        value_type = type(next((value for value in values if value is not None), ""))
        self.add(Column(name, {int: "int64", float: "float64"}.get(value_type, "string"), about), Cells.of(values))

    def where(self, name: str, keep: np.ndarray) -> Subset:
        return Subset(name, self.columns, {key: cells[keep] for key, cells in self.cells.items()})

    @cached_property
    def splits(self) -> dict[str, np.ndarray]:
        """The numbers of their rows. Only those that have some: one empty file would break the whole config."""
        found = {split: np.flatnonzero(self.cells["split"].holds(split)).astype(np.int32) for split in SPLITS}
        return {split: rows for split, rows in found.items() if len(rows)}

    def batches(self, names: Sequence[str]) -> Iterator[list[tuple[Any, ...]]]:
        for start in range(0, len(self), _AT_A_TIME):
            yield list(zip(*(self.cells[name][start : start + _AT_A_TIME].to_list() for name in names), strict=True))


class _HeaderDumper(yaml.SafeDumper):
    """Also quotes texts such as 08 and 1e3, which are numbers in YAML 1.2 though not for PyYAML."""


_HeaderDumper.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?[\d.]+([eE][-+]?\d+)?$|0o[0-7]+$"), list("-+.0123456789")
)


def content_hash(subsets: Sequence[Subset], license: str | None) -> str:
    """Of the rows and the licence, so that neither an upgrade of a library nor a fuller card makes other content."""
    running = hashlib.sha256(digest(license).encode())
    for subset in subsets:
        running.update(digest(subset.name, [column.feature for column in subset.columns]).encode())
        for rows in subset.batches(["split", *(column.name for column in subset.columns)]):
            running.update(digest(rows).encode())
    return running.hexdigest()


def parquet_files(subsets: Sequence[Subset], shard_rows: int) -> Iterator[File]:
    for subset in subsets:
        for split, rows in subset.splits.items():
            # Of even size, since a short shard starves the rank that gets it.
            shards = -(-len(rows) // shard_rows)
            for shard, (start, end) in enumerate(pairwise(len(rows) * at // shards for at in range(shards + 1))):
                data = _parquet(subset, rows[start:end])
                # `datasets` caches by file name: without the hash, a rewritten release would load as the old one.
                yield f"{subset.name}/{split}-{shard:05}-{hashlib.sha256(data).hexdigest()[:12]}.parquet", [data]


def _parquet(subset: Subset, rows: np.ndarray) -> bytes:
    columns = {column.name: subset.cells[column.name][rows].to_arrow(column.arrow_type) for column in subset.columns}
    sink = io.BytesIO()
    pq.write_table(pa.table(columns), sink, compression="zstd")
    return sink.getvalue()


def plain_files(subsets: Sequence[Subset], formats: Collection[str]) -> Iterator[File]:
    for subset in subsets:
        if "jsonl" in formats:
            lines = ("".join(json.dumps(row) + "\n" for row in rows).encode() for rows in _plain_rows(subset))
            yield f"jsonl/{subset.name}.jsonl", lines
        if "csv" in formats:
            yield f"csv/{subset.name}.csv", _csv(subset)


def _plain_rows(subset: Subset) -> Iterator[list[Row]]:
    columns = [*subset.columns, Column("split", "string", "")]
    for rows in subset.batches([column.name for column in columns]):
        yield [{column.name: column.plain(cell) for column, cell in zip(columns, row, strict=True)} for row in rows]


def _csv(subset: Subset) -> Iterator[bytes]:
    names = list(dict.fromkeys([*(column.name for column in subset.columns), "split"]))
    header = csv_text(names, [])
    # With the mark by which a spreadsheet knows UTF-8.
    yield header.encode("utf-8-sig")
    for rows in _plain_rows(subset):
        flat = [{key: _flat(cell) for key, cell in row.items()} for row in rows]
        yield csv_text(names, flat).removeprefix(header).encode()


def readme(subsets: Sequence[Subset], parquet: Collection[str], about: Row, card: str) -> bytes:
    configs: list[Json] = []
    for subset in subsets:
        paths = {
            split: [one for one in parquet if one.startswith(f"{subset.name}/{split}-")] for split in subset.splits
        }
        files = [{"split": split, "path": names} for split, names in paths.items()]
        configs.append({"config_name": subset.name, "data_files": files} | ({} if configs else {"default": True}))
    infos = [{"config_name": one.name, "features": [column.feature for column in one.columns]} for one in subsets]
    keys = about | {"configs": configs, "dataset_info": infos}
    header = yaml.dump(keys, Dumper=_HeaderDumper, sort_keys=False, allow_unicode=True)
    return f"---\n{header}---\n\n{card}".encode()


def sealed(checksums: Mapping[str, str], subsets: Sequence[Subset], about: Row) -> bytes:
    """The manifest."""
    manifest = {"empdata_release": FORMAT, **about}
    manifest["configs"] = {one.name: {split: len(rows) for split, rows in one.splits.items()} for one in subsets}
    return manifest_bytes(manifest | {"files": checksums})


def manifest_bytes(manifest: Json) -> bytes:
    """With a checksum of its own, so that a change to the manifest shows too."""
    body = {key: value for key, value in manifest.items() if key != "checksum"}
    return (json.dumps(body | {"checksum": digest(body)}, indent=2) + "\n").encode()


def _flat(cell: object) -> object:
    return json.dumps(cell, ensure_ascii=False) if isinstance(cell, list) else cell
