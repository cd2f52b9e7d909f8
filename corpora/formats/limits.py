"""How large a file may be. A small file can unpack to more than any machine holds, so that is checked first."""

from empdata.schemas.errors import InputError

MAX_BYTES = 2_000_000_000
MAX_CELL, MAX_DEPTH = 10_000_000, 50
# Tables of ratings or texts pack by a factor of 3 to 50. Below ANY_BYTES, a file may pack as well as it likes.
MAX_SWELLING, ANY_BYTES = 200, 50_000_000
# A table takes memory for its empty cells too. Above ANY_CELLS, one in MAX_SPARSENESS must be filled.
MAX_SPARSENESS, ANY_CELLS = 50, 10_000_000


def check_size(name: object, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{name} holds over {MAX_BYTES // 10**9} GB, too much to read. Cut it into several files.")


def check_swelling(name: object, packed: int, unpacked: int) -> None:
    if unpacked > max(ANY_BYTES, MAX_SWELLING * packed):
        raise InputError(
            f"{name} unpacks to over {MAX_SWELLING} times its size and over {ANY_BYTES // 10**6} MB, which is the "
            "limit. If the file is sound, give its content as plain CSV or JSON."
        )


def is_too_sparse(cells: int, filled: int) -> bool:
    return cells > max(ANY_CELLS, MAX_SPARSENESS * filled)
