"""Argilla's records: flattened for Hugging Face, nested as in its JSON, or as version 1 wrote them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from empdata.corpora.formats.table import Table, plain_name
from empdata.corpora.ratings.cells import row_numbers
from empdata.corpora.ratings.flags import ColumnFlags
from empdata.corpora.ratings.layouts.base import Layout, LongRows
from empdata.corpora.ratings.layouts.export import Export, item_column
from empdata.corpora.ratings.reshaping.nested import list_in
from empdata.schemas.errors import InputError, counted, quoted

# The endings of a question's lists of values, users and statuses.
_PARALLEL = ((".responses", ".responses.users", ".responses.status"), (".value", ".user_id", ".status"))
_STATUSES = ("", "submitted", "draft", "discarded")


class Argilla(Layout):
    def fits(self, table: Table, flags: ColumnFlags) -> bool:
        return flags.fits_export() and bool(_questions(table))

    def read(self, table: Table, flags: ColumnFlags) -> LongRows:
        ids = next((name for name in ("id", "external_id") if any(table.or_blank(name))), None)
        is_named = bool(flags.item or ids)
        items = item_column(table, flags.item, "fields.", ids or "id") if is_named else row_numbers(table).tolist()
        export = Export(table, f"an Argilla export of {counted(len(table.rows), 'record')}", list(table.notes))
        for name, columns in _questions(table).items():
            for index, item in enumerate(items):
                for value, user, given in _responses(table, index, columns):
                    status = plain_name(str(given or ""))
                    if status not in _STATUSES:
                        raise InputError(
                            f"{table.where(index)}: a response's status is {quoted(status)}, but Argilla's are "
                            "submitted, draft and discarded. Correct it."
                        )
                    if status in ("", "submitted"):
                        export.add(index, item, str(user or ""), {name: value})
                    else:
                        export.left_out[f"{status} response"] += 1
        return replace(export.long_rows(flags.value), numbered=None if is_named else "item")


def _questions(table: Table) -> dict[str, list[int]]:
    """Each question's columns: three lists side by side, or one list of objects."""
    found, place = {}, {name: at for at, name in enumerate(table.header)}
    for at, name in enumerate(table.header):
        first = next((cell for cell in table.columns[at][:1000] if cell not in ("", "[]")), "")
        for endings in _PARALLEL:
            question = name.removesuffix(endings[0])
            if question != name and question + endings[1] in place and first.startswith("["):
                found[question] = [place[question + end] for end in endings if question + end in place]
        entry = (list_in(first) or [None])[0] if "user_id" in first else None
        if isinstance(entry, dict) and {"value", "user_id"} <= entry.keys() <= {"value", "user_id", "status"}:
            found[name.removeprefix("responses.")] = [at]
    return found


def _responses(table: Table, index: int, columns: list[int]) -> Iterator[tuple[Any, Any, Any]]:
    lists: list[Any] = [list_in(table.columns[at][index] or "[]") for at in columns]
    try:
        if len(lists) == 1:
            yield from ((one["value"], one["user_id"], one.get("status")) for one in lists[0])
        else:
            yield from zip(lists[0], lists[1], lists[2] if lists[2:] else [None] * len(lists[0]), strict=True)
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{table.where(index)}: {table.header[columns[0]]} doesn't have a value and a user for each response. "
            "Export the records again as JSON."
        ) from error
