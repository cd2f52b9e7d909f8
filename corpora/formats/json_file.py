"""JSON and JSON Lines."""

import json
import re
from collections.abc import Collection, Iterator
from itertools import chain, islice
from typing import Any

from empdata.corpora.formats.encoding import TextFile
from empdata.corpora.formats.objects import from_objects
from empdata.corpora.formats.staging import Staging
from empdata.corpora.formats.table import Table, plain_name
from empdata.schemas.errors import InputError, listing, quoted

_SPACE = re.compile(r"[\s\x1e]*")


class SeveralRecordLists(InputError):
    """A JSON object has a list of records under each of `keys`, and the expected columns select none."""

    def __init__(self, name: str, keys: list[str]) -> None:
        super().__init__(f"{name} holds several lists of records ({listing(keys)}).")
        self.keys = keys

    def __str__(self) -> str:
        return f"{self.args[0]} Name the columns of one, as in {self.keys[-1]}.id, or save it as a file of its own."


def read_json(name: str, text: TextFile, expected: Collection[str], staging: Staging | None = None) -> Table:
    notes, values = text.notes, _values(name, text.pieces())
    try:
        if len(top := list(islice(values, 2))) != 1:
            return from_objects(name, chain(top, values), notes, "line", staging)
        line, value = top[0]
        is_line = bool(re.search(r"\.(jsonl|ndjson)(\.\w+)?$", name.lower())) and "\n" not in text.whole().strip()
        if key := _find_addressed_list(value, expected):
            return from_objects(name, enumerate(({key: one} for one in value[key]), 1), notes, "record", staging)
        if _is_one_record(value, expected, is_line=is_line):
            return from_objects(name, [(line, value)], notes, "line")
        records = _records(name, value, expected)
        if is_line:
            notes = [*notes, f"{name} is one line with a list, whose entries were read as the records."]
        elif isinstance(value, dict) and len(value) > 1 and (keys := [key for key in value if value[key] == records]):
            notes = [*notes, f"{name}: the records are the entries of {quoted(keys[0])}; other keys were not read."]
        return from_objects(name, enumerate(records, 1), notes, "record", staging)
    except RecursionError as error:
        raise InputError(f"{name} is nested hundreds of levels deep, too deep for a table. Check the file.") from error


def _values(name: str, pieces: Iterator[str]) -> Iterator[tuple[int, Any]]:
    """Each top-level value with the line on which it starts: one for JSON, many for JSON Lines."""
    decoder = json.JSONDecoder(object_pairs_hook=_without_repeats, strict=False)
    # `text` always begins with a whole line, so that an error's column is right.
    text, line, end, is_first = "", 1, 0, True
    for piece in pieces:
        text += piece
        start = end
        while (space := _SPACE.match(text, end)) and space.end() < len(text):
            line += text.count("\n", start, space.end())
            start = space.end()
            try:
                value, end = decoder.raw_decode(text, start)
            except json.JSONDecodeError as error:
                is_cut = error.pos == len(text) or error.msg.startswith("Unterminated")
                # A long value must not be parsed once for each piece, and a long first one is usually the whole file.
                if is_cut and (more := "".join(pieces) if is_first else _at_least(len(text) - start, pieces)):
                    dropped = text.rfind("\n", 0, start) + 1
                    text, start, end = text[dropped:] + more, start - dropped, start - dropped
                    continue
                line += text.count("\n", start, error.pos)
                if text.startswith("```", error.pos):
                    raise InputError(f"{name}, line {line}: ``` is Markdown, not JSON. Remove those lines.") from error
                raise InputError(
                    f"{name}, line {line}, column {error.colno}: this is not valid JSON ({error.msg}).\n"
                    "Correct it there, or check that the file is whole. JSON has no comments or trailing commas."
                ) from error
            except ValueError as error:
                raise InputError(f"{name}, in the value that starts on line {line}: {error}") from error
            yield line, value
            is_first = False
        line += text.count("\n", start)
        text = text[text.rfind("\n") + 1 :]
        end = len(text)


def _at_least(size: int, pieces: Iterator[str]) -> str:
    taken = []
    while size > 0 and (piece := next(pieces, None)) is not None:
        taken.append(piece)
        size -= len(piece)
    return "".join(taken)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    for key, value in pairs if len(found) < len(pairs) else ():
        if found[key] != value:
            raise ValueError(f"one object gives the key {quoted(key)} two different values. Keep one.")
    return found


def _is_one_record(value: Any, expected: Collection[str], *, is_line: bool) -> bool:
    """A lone value that holds a list is either one record, or a wrapper around the records."""
    if is_line:
        # A JSON array is often saved under the wrong ending, but a conversation's turns belong together.
        return not _are_objects(value) or not {"role", "speaker", "from"}.isdisjoint(value[0])
    inner = [one[0] for one in value.values() if _are_objects(one)] if isinstance(value, dict) else []
    if not inner:
        return False
    own, *others = (len(_normalize_names(expected) & set(map(plain_name, one))) for one in (value, *inner))
    return own >= max(*others, 1)


def _normalize_names(expected: Collection[str]) -> set[str]:
    return {plain_name(part) for name in expected for part in (name, name.partition(".")[0])} - {"data"}


def _find_addressed_list(value: Any, expected: Collection[str]) -> str | None:
    """Return the key of the one list, among several, that dotted names such as `instances.id` lead into."""
    if not isinstance(value, dict) or sum(map(_are_objects, value.values())) < 2:
        return None
    named = [key for key in value if plain_name(key) in _normalize_names(expected)]
    if len(named) != 1 or not _are_objects(value[key := named[0]]):
        return None
    # The records may have a key of the same name, which the names then refer to.
    is_inner = any(key in one[0] for one in value.values() if _are_objects(one))
    return key if not is_inner and any(name.startswith(f"{key}.") for name in expected) else None


def _are_objects(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def _records(name: str, value: Any, expected: Collection[str]) -> list[Any]:
    """The records in a list, under a wrapping key, or in one of the shapes that pandas writes."""
    if isinstance(value, list):
        is_grid = len(value) > 1 and all(isinstance(row, list) for row in value)
        return _under_header(name, value[0], value[1:]) if is_grid else value
    if not isinstance(value, dict) or not value:
        return [value]
    if isinstance(value.get("columns"), list) and isinstance(value.get("data"), list):
        return _under_header(name, value["columns"], value["data"])
    lists = [key for key, one in value.items() if _are_objects(one)]
    if len(lists) > 1:
        matches = {key: len(_normalize_names(expected) & set(map(plain_name, value[key][0]))) for key in lists}
        if (best := [key for key in lists if matches[key] == max(matches.values())])[1:]:
            raise SeveralRecordLists(name, lists)
        lists = best
    if lists:
        return list(value[lists[0]])
    parts = list(value.values())
    if all(isinstance(part, list) and len(part) == len(parts[0]) for part in parts):
        return [dict(zip(value, row, strict=True)) for row in zip(*parts, strict=True)]
    if all(isinstance(part, dict) for part in parts):
        if all(key.isdigit() for part in parts for key in part):
            rows = dict.fromkeys(key for part in parts for key in part)
            return [{column: value[column].get(row) for column in value} for row in rows]
        return [{"id": key} | part for key, part in value.items()]
    return [value]


def _under_header(name: str, header: list[Any], rows: list[Any]) -> list[Any]:
    for number, row in enumerate(rows, 1):
        if not isinstance(row, list) or len(row) != len(header):
            raise InputError(f"{name}, record {number}: expected a list of {len(header)} values, one for each column.")
    return [dict(zip(map(str, header), row, strict=True)) for row in rows]
