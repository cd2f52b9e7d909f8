"""Record the stored rows that an import's input also contains, so that undoing an earlier import keeps them.

A step calls these functions before it writes. The journal gets a marker line for each row, and `handover` reads them.
"""

from collections.abc import Collection, Mapping, Sequence

import pyarrow as pa

from empdata.corpora.store import recording
from empdata.corpora.store.database import Db
from empdata.corpora.store.shapes import Shape, names


def record_rows(db: Db, table: str, keys: Sequence[Mapping[str, object]] | pa.Table) -> None:
    """Record the rows of `table` that equal a row of `keys` in all columns of `keys`."""
    keys = pa.Table.from_pylist(keys) if isinstance(keys, Sequence) else keys
    _record_matches(db, table, keys, f"FROM {table} SEMI JOIN given USING ({names(keys.column_names)})")


def record_judgments(db: Db, version: str, keys: pa.Table) -> None:
    """Record every edit of the answers with the `item_id`, `question`, `rater_id` and `occasion` in `keys`."""
    sql = """FROM judgments SEMI JOIN given USING (item_id, question, rater_id, occasion)
             SEMI JOIN (
                 FROM questions SEMI JOIN (FROM questions WHERE version = ?) USING (protocol, question, signature)
             ) USING (version, question)
             WHERE study_round IS NULL"""
    _record_matches(db, "judgments", keys, sql, version)


def record_items(db: Db, columns_by_item: Mapping[str, Collection[str]]) -> None:
    """Record imported items, and those of their fields and attributes that `columns_by_item` names."""
    record_rows(db, "imported_items", [{"item_id": item_id} for item_id in columns_by_item])
    keys = pa.table(
        {
            "item_id": [item_id for item_id, columns in columns_by_item.items() for _ in columns],
            "name": [name for columns in columns_by_item.values() for name in columns],
        }
    )
    record_rows(db, "item_fields", keys.rename_columns(["item_id", "field"]))
    record_rows(db, "item_attributes", keys.rename_columns(["item_id", "attribute"]))


def _record_matches(db: Db, table: str, keys: pa.Table, sql: str, *values: object) -> None:
    command = recording.current()
    if not command or not command.undoable or command.dry_run or not len(keys):
        return
    if len(lines := db.arrow_with(keys, f"SELECT {Shape.of(db, table).as_line} {sql}", *values)):
        db.supplied_rows.append((table, lines))
