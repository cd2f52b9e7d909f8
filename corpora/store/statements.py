"""Find the table and columns that a SQL statement writes, with DuckDB's parser and tokenizer."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import duckdb

from empdata.corpora.store.connections import CATALOG

# Statement types that change no row of an attached table.
_READ_TYPES = ("SELECT", "EXPLAIN", "SET", "CALL", "ATTACH", "DETACH")
_VERB_BY_TYPE = {"INSERT": "added", "UPDATE": "changed", "DELETE": "removed", "MERGE_INTO": "written"}
_WRITE_KEYWORDS = ("INSERT", "UPDATE", "DELETE", "MERGE", "TRUNCATE")
# Keywords between a write keyword and its table.
_MODIFIERS = ("OR", "REPLACE", "IGNORE", "INTO", "FROM", "TABLE")


class UnrecognizedWriteError(duckdb.ProgrammingError):
    """A statement may change rows in a way that the journal cannot record."""

    def __init__(self, reason: str, sql: str) -> None:
        super().__init__(f"The statement was not run, because {reason}: {' '.join(sql.split())[:200]}")


@dataclass(frozen=True)
class Write:
    table: str
    # added, changed, removed, or "written" if it may do several of these.
    verb: str
    # For "changed": a superset of the columns that it assigns.
    columns: tuple[str, ...] = ()


def parse_statement(connection: duckdb.DuckDBPyConnection, sql: str) -> tuple[duckdb.Statement, Write | None]:
    """Return the one statement in `sql` and its write, or None for a read. Raise `UnrecognizedWriteError` otherwise."""
    statements = connection.extract_statements(sql)
    if len(statements) != 1:
        raise UnrecognizedWriteError(f"expected 1 statement, got {len(statements)}", sql)
    return statements[0], _find_write(statements[0].type.name, sql)


@lru_cache(maxsize=1024)
def _find_write(statement_type: str, sql: str) -> Write | None:
    tokens = _split_tokens(sql)
    # DuckDB gives these the type of the outer statement.
    if any(
        first in ("(", "ANALYZE", "ANALYSE") and second in _WRITE_KEYWORDS for first, second in pairwise(tokens)
    ) or (statement_type == "EXPLAIN" and any(token in _WRITE_KEYWORDS for token in tokens)):
        raise UnrecognizedWriteError("a write is nested in another statement", sql)
    # `COPY FROM DATABASE`, which makes backups, has the type PRAGMA, like `IMPORT DATABASE`.
    if statement_type in _READ_TYPES or tokens[:4] == ["COPY", "FROM", "DATABASE", CATALOG.upper()]:
        return None
    outer_tokens = _drop_nested_tokens(tokens)
    start = next((index for index, token in enumerate(outer_tokens) if token in _WRITE_KEYWORDS), None)
    if statement_type not in _VERB_BY_TYPE or start is None:
        raise UnrecognizedWriteError(f"the journal cannot record a {statement_type} statement", sql)
    end = next(index for index in range(start + 1, len(outer_tokens)) if outer_tokens[index] not in _MODIFIERS)
    modifiers, remainder = outer_tokens[start:end], outer_tokens[end:]
    while remainder[1:2] == ["."]:
        if _normalize_name(remainder[0]) not in (CATALOG, "main"):
            raise UnrecognizedWriteError("its table is outside the store", sql)
        remainder = remainder[2:]
    table, verb = _normalize_name(remainder[0]), _VERB_BY_TYPE[statement_type]
    if not table.isidentifier():
        raise UnrecognizedWriteError("its table name is not an identifier", sql)
    if "REPLACE" in modifiers or ("DO", "UPDATE") in pairwise(remainder):
        return Write(table, "written")
    if verb != "changed":
        return Write(table, verb)
    targets = [second for first, second in pairwise(remainder) if first in ("SET", ",")]
    # `SET (a, b) = ...` names its columns in parentheses, so all columns are compared.
    return Write(table, "written") if "(" in targets else Write(table, verb, tuple(map(_normalize_name, targets)))


def _split_tokens(sql: str) -> list[str]:
    """Return the tokens in upper case, without comments. Quoted names and strings keep their quotes."""
    data, tokens = sql.encode(), duckdb.tokenize(sql)
    ends = [*(offset for offset, _ in tokens[1:]), len(data)]
    return [
        data[offset:end].decode().strip().upper()
        for (offset, token_type), end in zip(tokens, ends, strict=True)
        if token_type != duckdb.token_type.comment
    ]


def _drop_nested_tokens(tokens: list[str]) -> list[str]:
    """Return the tokens outside all brackets, and each outermost opening bracket."""
    outer_tokens, depth = [], 0
    for token in tokens:
        if not depth:
            outer_tokens.append(token)
        depth += (token in ("(", "[", "{")) - (token in (")", "]", "}"))
    return outer_tokens


def _normalize_name(token: str) -> str:
    return token.strip('"').lower()
