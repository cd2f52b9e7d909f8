"""The one reader that every command shares. It tells the format by the content, since names are often wrong."""

import io
import re
import zlib
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO, Any
from zipfile import BadZipFile, ZipFile

import pandas as pd

from empdata.corpora.formats.compressed import unpacked
from empdata.corpora.formats.delimited import read_delimited
from empdata.corpora.formats.encoding import decode
from empdata.corpora.formats.grid import Header
from empdata.corpora.formats.hugging_face import is_dataset, read_dataset
from empdata.corpora.formats.json_file import read_json
from empdata.corpora.formats.limits import check_size, check_swelling
from empdata.corpora.formats.objects import from_objects
from empdata.corpora.formats.staging import Staging
from empdata.corpora.formats.table import Table, cell_text, stacked
from empdata.schemas.errors import InputError, counted, listing

Source = str | Path | pd.DataFrame
FRAME = "the DataFrame"
TEXT_SUFFIXES = (".txt", ".md")
_ZIP = b"PK\x03\x04"
_IN_ARCHIVES = (".csv", ".tsv", ".json", ".jsonl")


def read_table(
    source: Source, expected: Collection[str] = (), sheet: str | Sequence[str] = (), staging: Staging | None = None
) -> Table:
    """`expected` holds names that the header may have. Several sheets, or an archive's files, are read as one table.

    With `staging`, the cells of a CSV, JSON or Parquet file stay on disk.
    """
    tables = read_tables(source, Header(expected), [sheet] if isinstance(sheet, str) else sheet, staging=staging)
    return stacked(str(source), tables) if tables[1:] else tables[0]


def read_tables(
    source: Source, header: Header, sheets: Sequence[str], *, every_sheet: bool = False, staging: Staging | None = None
) -> list[Table]:
    if isinstance(source, pd.DataFrame):
        return [_read_frame(source, header)]
    if is_dataset(source):
        return [read_dataset(source)]
    path = Path(source).expanduser()
    if path.is_dir():
        return [_read_folder(path)]
    name = str(source)
    with unpacked(path, staging.folder if staging else None) as file:
        if not _starts_with(file, _ZIP):
            table = _read_plain(name, file, header, staging)
            return [table.noting(f"{name} has no sheets, so --sheet doesn't apply to it.") if sheets else table]
        data = file.read()
    try:
        archive = ZipFile(io.BytesIO(data))
        size = sum(member.file_size for member in archive.infolist())
        check_swelling(name, len(data), size)
        check_size(name, size)
        # This also proves the sizes that the archive states.
        if damaged := archive.testzip():
            raise BadZipFile(f"{damaged} is not whole")
    except (BadZipFile, EOFError, OSError, RuntimeError, ValueError, zlib.error) as error:
        raise InputError(f"{name} can't be read as an xlsx workbook or zip file ({error}). Save it again.") from error
    if {"[Content_Types].xml", "mimetype"}.isdisjoint(archive.namelist()):
        return _read_archive(name, archive, header)
    from empdata.corpora.formats.spreadsheet import read_sheets

    return read_sheets(name, data, archive, header, sheets, every_sheet=every_sheet)


def _starts_with(file: IO[bytes], mark: bytes) -> bool:
    file.seek(0)
    start = file.read(len(mark))
    file.seek(0)
    return start == mark


def _read_plain(name: str, file: IO[bytes], header: Header, staging: Staging | None = None) -> Table:
    if _starts_with(file, b"PAR1"):
        return from_objects(name, enumerate(_parquet_rows(name, file), 1), [], "row", staging)
    if _starts_with(file, b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{name} is an old .xls workbook, or has a password. Save it as plain xlsx or CSV.")
    text, suffixes = decode(name, file), Path(name.lower()).suffixes[-2:]
    if {".json", ".jsonl", ".ndjson"} & set(suffixes) or re.match(r'\s*(\[\s*)?\{\s*"', text.start):
        return read_json(name, text, header.names, staging)
    return read_delimited(name, text, header, staging)


def _read_archive(name: str, archive: ZipFile, header: Header) -> list[Table]:
    members = sorted(one for one in archive.namelist() if not re.search(r"(^|/)(\.|__MACOSX)|/$", one))
    if odd := [one for one in members if not one.lower().endswith(_IN_ARCHIVES)]:
        raise InputError(f"{name} holds {listing(odd, 3)}. Only CSV and JSON files are read from a zip: unpack it.")
    filled = {one: data for one in members if (data := archive.read(one)).strip()}
    if not filled:
        raise InputError(f"{name} is empty.")
    tables = [replace(_read_plain(f"{name}/{one}", io.BytesIO(data), header), part=one) for one, data in filled.items()]
    if empty := [one for one in members if one not in filled]:
        tables[0] = tables[0].noting(f"{name}: there is nothing in {listing(empty)}.")
    return tables


def _parquet_rows(name: str, file: IO[bytes]) -> Iterator[dict[str, Any]]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    packed, size = file.seek(0, io.SEEK_END), 0
    try:
        # With a buffer it reads page by page: a row group may be the whole file.
        parquet = pq.ParquetFile(file, buffer_size=1 << 16, pre_buffer=False)
        check_swelling(name, packed, parquet.metadata.num_rows * parquet.metadata.num_columns)
        # Its own figures say nothing of one long text that is repeated in every row.
        for batch in parquet.iter_batches(batch_size=64, use_threads=False):
            size += batch.nbytes
            check_swelling(name, packed, size)
            check_size(name, size)
        for batch in parquet.iter_batches(batch_size=256, use_threads=False):
            yield from batch.to_pylist()
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{name} is a damaged or unfinished Parquet file ({error}). Fetch it again.") from error


def _read_frame(frame: pd.DataFrame, header: Header) -> Table:
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index()
    cells = frame.astype(object).where(frame.notna(), None)
    columns = [[cell_text(cell) for cell in cells.iloc[:, at].tolist()] for at in range(frame.shape[1])]
    names = [str(at + 1 if header.is_absent else name) for at, name in enumerate(frame.columns)]
    return Table(FRAME, names, list(columns), range(len(frame)), [], "position")


def _read_folder(folder: Path) -> Table:
    """A text for each file, with its path below the folder as its id."""
    below = sorted(path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    visible = [path for path in below if not any(part.startswith(".") for part in path.parts)]
    paths = [path for path in visible if path.suffix.lower() in TEXT_SUFFIXES]
    if not paths:
        raise InputError(
            f"{folder} holds no .txt or .md files. To read tables, name the files themselves; for a dataset, "
            "give hf:FOLDER."
        )
    notes, objects = [], []
    for number, path in enumerate(paths, 1):
        with unpacked(folder / path) as file:
            text = decode(str(folder / path), file)
            objects.append((number, {"id": path.with_suffix("").as_posix(), "text": text.whole()}))
        notes += text.notes
    if others := [path for path in visible if path.suffix.lower() not in TEXT_SUFFIXES]:
        notes.append(f"{folder}: {counted(len(others), 'file')} not ending in .txt or .md not read: {listing(others)}.")
    return replace(from_objects(str(folder), objects, notes, "file"), rows=[path.as_posix() for path in paths])
