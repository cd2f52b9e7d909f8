"""Prodigy's `db-out`: a line for each task and annotator."""

from empdata.corpora.formats.table import Table, plain_name
from empdata.corpora.ratings.flags import ColumnFlags
from empdata.corpora.ratings.layouts.base import Layout, LongRows
from empdata.corpora.ratings.layouts.export import Export, item_column
from empdata.corpora.ratings.reshaping.nested import list_in
from empdata.schemas.errors import InputError, counted, listing


class Prodigy(Layout):
    def fits(self, table: Table, flags: ColumnFlags) -> bool:
        is_open = flags.layout in (None, "long", "rater-files", "anonymous") and not flags.question
        return is_open and table.find("answer") is not None and table.find("_input_hash", "_task_hash") is not None

    def read(self, table: Table, flags: ColumnFlags) -> LongRows:
        hashes = "_task_hash" if table.find("_input_hash") is None else "_input_hash"
        items, raters = item_column(table, flags.item, "meta.", hashes), _raters(table, flags)
        # With no options to choose from, to accept or reject the task's label is the rating.
        has_spans = any(cell not in ("", "[]") for cell in table.or_blank("spans")) and not any(table.or_blank("label"))
        default = "accept" if table.find("accept") is not None else "spans" if has_spans else "answer"
        columns = {name: table.need(name, "--value") for name in flags.value or [default]}
        export = Export(table, f"a Prodigy export of {counted(len(table.rows), 'answer')}", list(table.notes))
        verdicts, labels = table.columns[table.need("answer")], table.or_blank("label")
        for index, verdict in enumerate(one.strip().casefold() for one in verdicts):
            answers = {}
            for name, at in columns.items():
                cell = table.columns[at][index]
                if plain_name(name) == "answer" and verdict != "ignore":
                    answers[labels[index] or name] = [verdict]
                elif verdict == "accept":
                    answers[name] = [cell] if (chosen := list_in(cell)) is None else chosen
            if not answers:
                export.left_out[{"ignore": "ignored", "reject": "rejected"}.get(verdict, "unanswered") + " task"] += 1
            export.add(index, items[index], raters[index], answers)
        return export.long_rows((), blank_is_none=True)


def _raters(table: Table, flags: ColumnFlags) -> list[str]:
    if flags.rater:
        return list(table.together([table.need(name, "--rater") for name in flags.rater]))
    found = [a or b for a, b in zip(table.or_blank("_annotator_id"), table.or_blank("_session_id"), strict=True)]
    if flags.has_rater_column and not any(found):
        raise InputError(
            f"{table.name} is a Prodigy export with no _annotator_id. Name the raters' column with --rater, or give a "
            f"file for each rater with --layout rater-files. Its columns are {listing(table.header, 30)}."
        )
    return found
