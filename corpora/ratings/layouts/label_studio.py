"""Label Studio's exports: the full JSON, and the flat JSON-MIN and CSV."""

import json
from collections import defaultdict
from contextlib import suppress
from typing import Any

import pandas as pd

from empdata.corpora.formats.table import Table, plain_name
from empdata.corpora.ratings.flags import ColumnFlags
from empdata.corpora.ratings.layouts.base import Layout, LongRows
from empdata.corpora.ratings.layouts.export import Export, item_column
from empdata.schemas.errors import InputError, counted, listing

_STUDIO_COLUMNS = {"id", "annotator", "annotationid", "createdat", "updatedat", "leadtime", "agreement", "state"}
_FOR_EACH_SERVER = "--layout rater-files, and with --item a column of the tasks' data that is the same in all"


class _LabelStudio(Layout):
    def across_files(self, frame: pd.DataFrame, flags: ColumnFlags) -> tuple[pd.DataFrame, list[str]]:
        files = frame["table"].nunique()
        if files > 1 and flags.layout == "rater-files" and not flags.item:
            raise InputError(f"Label Studio numbers its tasks on each server anew. Give {_FOR_EACH_SERVER}.")
        if files < 2 or not flags.has_rater_column or not frame["rater"].str.fullmatch(r"\d+").any():
            return frame, []
        return frame, [
            "Label Studio numbers its users and tasks on each server anew, and these files were taken to be from one "
            f"server. If each rater had their own, give {_FOR_EACH_SERVER}."
        ]


class LabelStudioJson(_LabelStudio):
    def fits(self, table: Table, flags: ColumnFlags) -> bool:
        at = table.find("annotations")
        if at is None or table.find("id") is None or not flags.fits_export():
            return False
        return any('"completed_by"' in cell or '"from_name"' in cell for cell in table.columns[at])

    def read(self, table: Table, flags: ColumnFlags) -> LongRows:
        items = item_column(table, flags.item, "data.", "id")
        export = Export(table, f"a Label Studio export of {counted(len(table.rows), 'task')}", list(table.notes))
        export.marking = flags.spans
        for index, cell in enumerate(table.columns[table.need("annotations")]):
            try:
                for annotation in json.loads(cell or "[]"):
                    export.left_out["skip"] += bool(annotation.get("was_cancelled"))
                    author, answers = annotation["completed_by"], defaultdict[str, list[Any]](list)
                    for result in [] if annotation.get("was_cancelled") else annotation["result"] or []:
                        # A relation joins two regions, and answers no question.
                        answers[result.get("from_name", "relations")] += _values(result.get("value", {}))
                        export.written |= {result["from_name"]} if result.get("type") == "textarea" else set()
                    name = author.get("email") or author["id"] if isinstance(author, dict) else author
                    export.add(index, items[index], str(name), answers, seconds=annotation.get("lead_time"))
            except (ValueError, KeyError, TypeError, AttributeError) as error:
                raise InputError(
                    f"{table.where(index)}: these are not Label Studio's annotations ({error!r}). "
                    "Export the project again as JSON."
                ) from error
        return export.long_rows(flags.value)


class LabelStudioFlat(_LabelStudio):
    """It mixes a task's data with its answers, and nothing marks which is which."""

    header_names = ("annotator", "annotation_id")

    def fits(self, table: Table, flags: ColumnFlags) -> bool:
        return all(table.find(name) is not None for name in self.header_names) and flags.fits_export("annotator")

    def read(self, table: Table, flags: ColumnFlags) -> LongRows:
        tasks, raters = table.columns[table.need("id")], table.columns[table.need("annotator")]
        items = item_column(table, flags.item, "", "id")
        unrated, has_repeats = [at for at, name in enumerate(raters) if not name], len(set(tasks)) < len(tasks)

        def is_data(at: int) -> bool:
            column = table.columns[at]
            if table.unit != "row":
                return at < table.need("id")
            if unrated:
                return any(column[index] for index in unrated)
            return has_repeats and len(set(zip(tasks, column, strict=True))) == len(set(tasks))

        taken = {*_STUDIO_COLUMNS, *map(plain_name, flags.item)}
        others = [at for at, name in enumerate(table.header) if plain_name(name) not in taken]
        asked = {plain_name(name) for name in flags.value}
        data = [at for at in others if is_data(at) and plain_name(table.header[at]) not in asked]
        export = Export(table, f"a flat Label Studio export of {counted(len(set(tasks)), 'task')}", list(table.notes))
        export.marking = flags.spans
        if data and not flags.value:
            export.notes.append(
                f"{table.name}: taken as the tasks' data: {listing([table.header[at] for at in data])}. "
                "--value names a question."
            )
        for index, (name, seconds) in enumerate(zip(raters, table.or_blank("lead_time"), strict=True)):
            answers = defaultdict[str, list[Any]](list)
            for at in (at for at in others if at not in data and name):
                answers[table.header[at].removesuffix(".choices")] += _cell_values(table.columns[at][index])
            export.add(index, items[index], name, answers, seconds=seconds or None)
        return export.long_rows(flags.value)


def _cell_values(cell: str) -> list[Any]:
    if cell.startswith(("[", "{")):
        with suppress(ValueError):
            return _values(json.loads(cell))
    return [cell] if cell else []


def _values(value: Any) -> list[Any]:
    """A span or a region stays an object."""
    if isinstance(value, list):
        return [found for one in value for found in _values(one)]
    if isinstance(value, dict) and "start" not in value and "x" not in value:
        if "taxonomy" in value:
            return [" / ".join(path) for path in value["taxonomy"]]
        for key in ("choices", "rating", "number", "text", "selected", "datetime"):
            if key in value:
                return _values(value[key])
    return [value]
