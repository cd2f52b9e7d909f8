"""A file's bytes, uncompressed as they are read."""

import gzip
import io
import zlib
from collections.abc import Iterator
from compression import zstd
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

from empdata.corpora.formats.file_log import record_path
from empdata.corpora.formats.limits import check_size, check_swelling
from empdata.schemas.errors import InputError

_GZIP, _ZSTD = b"\x1f\x8b", b"\x28\xb5\x2f\xfd"
_HELD_AT_ONCE = 100_000_000
_CHUNK_SIZE = 1 << 18


@contextmanager
def unpacked(path: Path, folder: Path | None = None) -> Iterator[IO[bytes]]:
    """A copy that can be read again, which a pipe can't: in a nameless file in this folder, or else in memory."""
    with TemporaryFile(dir=folder) if folder else io.BytesIO(_whole(path)) as file:
        for chunk in chunks(path) if folder else ():
            check_size(path, file.tell() + len(chunk))
            file.write(chunk)
        yield file


def _whole(path: Path) -> bytes:
    """A file that passes a limit is refused before it is held."""
    data, size = [], 0
    for chunk in chunks(path):
        size += len(chunk)
        check_size(path, size)
        if size <= _HELD_AT_ONCE or not path.is_file():
            data.append(chunk)
    return b"".join(data if size == sum(map(len, data)) else chunks(path))


def chunks(path: Path) -> Iterator[bytes]:
    record_path(path)
    try:
        with path.open("rb") as file:
            start = file.peek(4)[:4]
            kind = "gzip" if start.startswith(_GZIP) else "zstd" if start == _ZSTD else None
            yield from _decompress(path, file, kind) if kind else iter(lambda: file.read(_CHUNK_SIZE), b"")
    except OSError as error:
        raise InputError(f"{path} can't be read: {error.strerror}. Check the path.") from error


class _CountingReader:
    """Counts the compressed bytes that were read, since a pipe has no size."""

    def __init__(self, file: IO[bytes]) -> None:
        self.file, self.byte_count = file, 0

    def read(self, size: int = -1, /) -> bytes:
        data = self.file.read(size)
        self.byte_count += len(data)
        return data


def _decompress(path: Path, file: IO[bytes], kind: str) -> Iterator[bytes]:
    source: Any = _CountingReader(file)
    file_size, total = path.stat().st_size, 0
    # Reddit's dumps need the largest window.
    options: dict[int, int] = {zstd.DecompressionParameter.window_log_max: 31}
    try:
        with gzip.open(source) if kind == "gzip" else zstd.open(source, options=options) as stream:
            while chunk := stream.read(_CHUNK_SIZE):
                total += len(chunk)
                check_swelling(path, max(file_size, source.byte_count), total)
                yield chunk
    except (EOFError, gzip.BadGzipFile, zlib.error, zstd.ZstdError) as error:
        problem = "it ends too early" if isinstance(error, EOFError) else error
        raise InputError(f"{path} is a damaged or unfinished {kind} file ({problem}). Fetch it again.") from error
