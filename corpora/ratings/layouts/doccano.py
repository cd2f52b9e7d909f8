"""doccano's export: a zip with a file for each member of the project, in which every text has a row."""

from dataclasses import replace

from empdata.corpora.formats.table import Table
from empdata.corpora.ratings.flags import ColumnFlags
from empdata.corpora.ratings.layouts.base import Layout, LongRows
from empdata.corpora.ratings.layouts.export import Export, item_column
from empdata.corpora.ratings.reshaping.nested import holds_lists, list_in
from empdata.schemas.errors import counted


class Doccano(Layout):
    def fits(self, table: Table, flags: ColumnFlags) -> bool:
        if not flags.fits_export() or not {"id", "label"} <= set(table.header) or set(flags.value) - {"label"}:
            return False
        if table.find("text", "data") is None or table.find("rater") is not None:
            return False
        ids = table.or_blank("id")
        return len(set(ids)) == len(ids) and ("Comments" in table.header or holds_lists(table, table.need("label")))

    def read(self, table: Table, flags: ColumnFlags) -> LongRows:
        items = item_column(table, flags.item, "", "id")
        export = Export(table, f"a doccano export of {counted(len(table.rows), 'text')}", list(table.notes))
        for index, cell in enumerate(table.columns[table.need("label")]):
            labels = cell.split(flags.separator or "#") if (listed := list_in(cell)) is None else listed
            # A text that the member never opened has no label either, so this can't count as "none of them".
            export.left_out["unlabelled text"] += not any(labels)
            export.add(index, items[index], "", {"label": labels})
        return replace(export.long_rows(()), is_one_raters=True)
