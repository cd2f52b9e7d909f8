"""MTurk's batch results."""

import re
from html import unescape

import pandas as pd

from empdata.corpora.formats.table import Table
from empdata.corpora.ratings.flags import ColumnFlags
from empdata.corpora.ratings.layouts.base import Layout, LongRows
from empdata.corpora.ratings.layouts.export import Export, item_column
from empdata.corpora.ratings.respelling import yes_or_no
from empdata.corpora.ratings.values import is_gap, number_of_cell
from empdata.corpora.sources import mturk
from empdata.schemas.errors import counted, quoted


class MturkResults(Layout):
    header_names = mturk.COLUMNS

    def fits(self, table: Table, flags: ColumnFlags) -> bool:
        has_ids = table.find("HITId") is not None and table.find("WorkerId") is not None
        is_answers = all(table.find(name) is None or mturk.is_answer(name) for name in flags.value)
        return has_ids and any(map(mturk.is_answer, table.header)) and is_answers and flags.fits_export("WorkerId")

    def read(self, table: Table, flags: ColumnFlags) -> LongRows:
        # Published results often lack the assignments' ids.
        if table.find("AssignmentId") is None:
            table = table.with_columns({"AssignmentId": table.together([table.need("HITId"), table.need("WorkerId")])})
        found, items = mturk.assignments(table), item_column(table, flags.item, "Input.", "HITId")
        what = f"MTurk results, {counted(len({one.key for one in found}), 'assignment')}"
        export = Export(table, what, [*mturk.notes(table), *([] if flags.item else _several_items(table))])
        questions = dict.fromkeys(name for one in found for name in one.answers)
        for one in found:
            cells = {name: "" if (cell := one.answers.get(name, "")) == "{}" else cell for name in questions}
            answers = {name: _values(cell) for name, cell in cells.items()}
            about = {"seconds": one.seconds, "assignment": one.key, "is_rejected": one.status == "rejected"}
            # The last HIT of a batch may have fewer items than places.
            if items[one.index].strip() or any(cells.values()):
                export.add(one.index, unescape(items[one.index]), one.worker, answers, **about)
        return export.long_rows(flags.value, blank_is_none=True)

    def across_files(self, frame: pd.DataFrame, flags: ColumnFlags) -> tuple[pd.DataFrame, list[str]]:
        """An earlier download may still have rejected work as submitted, and a box that nobody in it ticked."""
        notes = []
        if len(frame) and (rejected := set(frame["assignment"][frame["is_rejected"].astype(bool)])):
            frame = frame[~frame["assignment"].isin(rejected)]
            notes.append(f"{counted(len(rejected), 'rejected assignment')} left out.")
        value = frame["value"].copy()
        for name, cells in frame.groupby("question", sort=False)["value"]:
            given = [cell for cell in cells if cell and not is_gap(cell)]
            blank = cells.index[cells == ""]
            if len(blank) and len(set(given)) == 1 and (unticked := _unticked(given[0], len(given))):
                value[blank] = unticked
                notes.append(
                    f"{name} is a tick box, whose only answer is {quoted(given[0])}. MTurk leaves an unticked box "
                    f"empty, so {counted(len(blank), 'empty cell')} count as {quoted(unticked)}."
                )
        return frame.assign(value=value), notes


def _values(cell: str) -> list[str]:
    """In a long answer, a | is part of the words."""
    return mturk.values_of(cell) if len(cell) < 200 else mturk.turkle_list(cell) or [cell]


def _unticked(tick: str, times: int) -> str | None:
    """The opposite of a box's value, or None if this is no box."""
    if yes_or_no(tick) or tick.casefold() in ("on", "checked", "selected", "x"):
        return {"1": "0", "1.0": "0", "true": "false"}.get(tick.casefold(), "no")
    is_label = number_of_cell(tick) is None and yes_or_no(tick) is None and len(tick) < 40 and times > 1
    return "no" if is_label else None


def _several_items(table: Table) -> list[str]:
    """A note, if inputs and answers are numbered alike."""
    numbers: dict[str, set[str]] = {}
    for name in table.header:
        if found := re.fullmatch(r"((?:Input|Answer)\.\D*)(\d+)(\D*)", name):
            numbers.setdefault(f"{found[1]}*{found[3]}", set()).add(found[2])
    return [
        f"{table.name}: each numbered answer was read as a question of its own. If a HIT holds several items, "
        f'give --item "{item}" --value "{value}".'
        for item in numbers
        for value in numbers
        if item.startswith("Input") and value.startswith("Answer") and numbers[item] == numbers[value] != {"1"}
    ][:1]
