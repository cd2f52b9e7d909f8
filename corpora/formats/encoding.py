"""Bytes to text, in the encodings that editors and spreadsheets save. A file is never held whole for that."""

import codecs
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count, dropwhile, islice, takewhile
from typing import IO

import chardet

from empdata.schemas.errors import InputError

# The encoding is told from about SAMPLE bytes. Blocks of that size would leave the heap full of holes.
SAMPLE, BLOCK = 1 << 20, 1 << 15
_START = 1_000_000
_NOT_TEXT = "This is not a text file, or it is damaged. Save it again as UTF-8."
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")


@dataclass(frozen=True)
class TextFile:
    """One that is known to decode. It can be read any number of times."""

    file: IO[bytes]
    encoding: str
    # Its first _START characters.
    start: str
    notes: list[str]

    def pieces(self) -> Iterator[str]:
        """The text, cut at the ends of lines."""
        return _pieces(self.file, self.encoding)

    def lines(self) -> Iterator[str]:
        for piece in self.pieces():
            yield from io.StringIO(piece, newline="")

    def whole(self) -> str:
        return "".join(self.pieces())


def decode(name: str, file: IO[bytes]) -> TextFile:
    """With a note if it is read as Windows-1252."""
    encoding = _encoding(name, file)
    if line := _line_that_fails(file, encoding):
        raise InputError(
            f"{name}, line {line}: these bytes are not text in UTF-8, UTF-16, UTF-32 or Windows-1252.\n"
            "The file is cut short, or has another encoding. Save it again as UTF-8."
        )
    start, line, is_ascii = "", 1, True
    for piece in _pieces(file, encoding):
        if "\0" in piece:
            line += piece.count("\n", 0, piece.index("\0"))
            raise InputError(f"{name}, line {line}: a NUL byte. {_NOT_TEXT}")
        if len(start) < _START:
            start = (start + piece)[:_START]
        line, is_ascii = line + piece.count("\n"), is_ascii and piece.isascii()
    notes = []
    if "1252" in encoding and not is_ascii:
        notes.append(f"{name} is not UTF-8 and was read as Windows-1252. If letters look wrong, save it as UTF-8.")
    return TextFile(file, encoding, start, notes)


def _encoding(name: str, file: IO[bytes]) -> str:
    blocks = _blocks(file)
    # Past the file's start, ASCII tells chardet nothing, and the first other letter may come much later.
    sample = b"".join([next(blocks, b""), *islice(dropwhile(bytes.isascii, blocks), SAMPLE // BLOCK)])
    # Old tools end a file with Ctrl-Z.
    found = chardet.detect(sample.removesuffix(b"\x1a"), max_bytes=len(sample) or 1, include_encodings=_ENCODINGS)
    if (encoding := found["encoding"]) is None:
        file.seek(0)
        line = next((at for at, data in enumerate(file, 1) if re.search(rb"[\0-\x08\x0e-\x1f]", data)), 1)
        raise InputError(f"{name}, line {line}: a NUL byte or other control characters. {_NOT_TEXT}")
    return encoding


def _blocks(file: IO[bytes]) -> Iterator[bytes]:
    def block(offset: int) -> bytes:
        file.seek(offset)
        return file.read(BLOCK)

    return takewhile(bool, map(block, count(0, BLOCK)))


def _line_that_fails(file: IO[bytes], encoding: str) -> int | None:
    decoder, line = codecs.getincrementaldecoder(encoding)(), 1
    try:
        for block in _blocks(file):
            decoder.decode(block)
            line += block.count(b"\n")
        decoder.decode(b"", final=True)
    except UnicodeDecodeError as error:
        return line + error.object.count(b"\n", 0, error.start)
    return None


def _pieces(file: IO[bytes], encoding: str) -> Iterator[str]:
    before = ""
    for piece in _at_line_ends(codecs.iterdecode(_blocks(file), encoding)):
        # Files that were joined keep a byte-order mark at each seam.
        text = before + piece if before else piece.lstrip("\ufeff")
        yield text.replace("\n\ufeff", "\n")[len(before) :].removesuffix("\x1a")
        before = piece[-1:]


def _at_line_ends(texts: Iterator[str]) -> Iterator[str]:
    rest: list[str] = []
    for text in texts:
        # A carriage return at the very end may be half of a line's end.
        if end := max(text.rfind("\n"), text.rfind("\r", 0, -1)) + 1:
            yield "".join([*rest, text[:end]])
            rest = []
        rest.append(text[end:])
    yield "".join(rest)
