"""Decode a file of any supported format to blocks of text, in order to search it."""

import codecs
import io
import zlib
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from zipfile import BadZipFile, ZipFile

import chardet
import pyarrow as pa
import pyarrow.parquet as pq

from empdata.corpora.formats.compressed import chunks
from empdata.corpora.formats.limits import check_size, check_swelling
from empdata.corpora.formats.table import cell_text
from empdata.schemas.errors import InputError

# Consecutive blocks overlap by this many characters, so that no match is lost at a boundary.
_OVERLAP = 2000
_BLOCK_SIZE, _MAX_ARCHIVE_DEPTH = 1 << 18, 3
_ZIP, _PARQUET, _OLE = b"PK\x03\x04", b"PAR1", b"\xd0\xcf\x11\xe0"
_OPAQUE_FORMATS = (b"%PDF", b"\xfd7zXZ", b"7z\xbc\xaf", b"Rar!", b"BZh9")


def read_text_blocks(path: Path) -> Iterator[str]:
    """Yield the text in `path`. Raises InputError if the file is damaged, too large, or has an unsupported format."""
    try:
        yield from _decode(str(path), chunks(path), 0)
    except (BadZipFile, EOFError, OSError, RuntimeError, ValueError, zlib.error, pa.ArrowException) as error:
        raise InputError(f"{path} can't be decoded: {error}.") from error


def format_cells(batch: pa.RecordBatch) -> str:
    """Return the cells of `batch` as text, one on each line."""
    return "\n".join(cell_text(cell) for column in batch.columns for cell in column.to_pylist())


def _decode(name: str, data: Iterator[bytes], depth: int) -> Iterator[str]:
    head = b"".join(islice(data, 4))
    data = chain([head], data)
    if head.startswith(_OPAQUE_FORMATS) or depth > _MAX_ARCHIVE_DEPTH:
        raise InputError(f"{name} has a format that can't be searched.")
    if head.startswith(_ZIP):
        yield from _decode_archive(name, b"".join(data), depth)
    elif head.startswith(_PARQUET):
        yield from map(format_cells, pq.ParquetFile(pa.BufferReader(b"".join(data))).iter_batches(batch_size=256))
    elif head.startswith(_OLE):
        # An .xls workbook stores each string in Latin-1 or in UTF-16, at any offset.
        content = b"".join(data)
        yield content.decode("latin-1")
        yield from (content[offset:].decode("utf-16-le", "replace") for offset in (0, 1))
    else:
        previous, byte_count = "", 0
        for text in _decode_characters(data):
            check_size(name, byte_count := byte_count + len(text))
            yield (previous := previous[-_OVERLAP:] + text)


def _decode_archive(name: str, content: bytes, depth: int) -> Iterator[str]:
    """Also decodes workbooks and word processor documents, whose members are XML."""
    with ZipFile(io.BytesIO(content)) as archive:
        check_swelling(name, len(content), sum(member.file_size for member in archive.infolist()))
        for member in archive.infolist():
            with archive.open(member) as file:
                yield from _decode(f"{name}/{member.filename}", iter(lambda: file.read(_BLOCK_SIZE), b""), depth + 1)


def _decode_characters(data: Iterator[bytes]) -> Iterator[str]:
    """Decode as UTF-8 while that is valid, and then in the encoding that chardet detects. Binary data stays UTF-8."""
    decoder: codecs.IncrementalDecoder = codecs.getincrementaldecoder("utf-8")()
    for block in data:
        if decoder.errors == "strict" and b"\0" in block:
            encoding = chardet.detect(block)["encoding"] or ""
            decoder = codecs.getincrementaldecoder(encoding if encoding.lower().startswith("utf") else "utf-8")(
                "replace"
            )
        try:
            yield decoder.decode(block)
        except UnicodeDecodeError:
            decoder = codecs.getincrementaldecoder(chardet.detect(block)["encoding"] or "utf-8")("replace")
            yield decoder.decode(block)
