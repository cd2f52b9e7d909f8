"""Labels: aggregated here, imported as someone else aggregated them, or decided."""

from collections.abc import Sequence

import pyarrow as pa

from empdata.corpora.store.database import Db
from empdata.schemas.decisions import ADJUDICATED, Decision
from empdata.schemas.records import Label

_CURRENT = """FROM labels WHERE protocol = ?
              QUALIFY rank() OVER (PARTITION BY item_id ORDER BY imported_from NULLS FIRST) = 1
              ORDER BY item_id, question"""
# A `Label`, as a row of a table.
SCHEMA = pa.schema(
    dict.fromkeys(("item_id", "question", "method", "label", "distribution", "imported_from"), pa.string())
    | {"ratings": pa.int32(), "uncertainty": pa.float64(), "assisted": pa.bool_()}
    | {"tokens": pa.list_(pa.string()), "reason": pa.string(), "author": pa.string()}
    | {"label_source": pa.string(), "has_model_input": pa.bool_()}
)


def replace(db: Db, protocol: str, labels: Sequence[Label], imported_from: str | None = None) -> None:
    db.run("DELETE FROM labels WHERE protocol = ? AND imported_from IS NOT DISTINCT FROM ?", protocol, imported_from)
    db.insert("labels", [{"protocol": protocol, "imported_from": imported_from, **label} for label in labels])


def replace_questions(db: Db, protocol: str, questions: Sequence[str], labels: Sequence[Label]) -> None:
    db.run("DELETE FROM labels WHERE protocol = ? AND list_contains(?, question)", protocol, questions)
    db.insert("labels", [{"protocol": protocol, **label} for label in labels])


def current(db: Db, protocol: str) -> list[Label]:
    """An item's own labels where it has any, else its imported ones."""
    return db.records(Label, _CURRENT, protocol)


def current_table(db: Db, protocol: str) -> pa.Table:
    found = db.arrow(_CURRENT, protocol).drop_columns("protocol")
    return pa.concat_tables([SCHEMA.empty_table(), found], promote_options="default")


def with_decisions(labels: Sequence[Label], decisions: Sequence[Decision]) -> list[Label]:
    """Decisions are laid over the stored labels when those are read, so that `aggregate` can't undo one."""
    if not decisions:
        return list(labels)
    found = {(label["item_id"], label["question"]): label for label in labels}
    for one in decisions:
        replaced = found.get(one.key)
        found[one.key] = Label(
            item_id=one.item_id,
            question=one.question,
            method=ADJUDICATED,
            label=one.value,
            ratings=replaced["ratings"] if replaced else None,
            uncertainty=None,
            # A soft label still describes the ratings, unless a model's guess is in it.
            distribution=replaced.get("distribution") if replaced and not replaced.get("assisted") else None,
            assisted=False,
            imported_from=None,
            label_source=ADJUDICATED,
            has_model_input=False,
            reason=one.reason,
            author=one.author,
        )
    return [found[key] for key in sorted(found)]


def protocol_names(db: Db) -> list[str]:
    return db.column("SELECT protocol FROM labels UNION SELECT protocol FROM current_decisions ORDER BY 1")


def imported_sources(db: Db) -> dict[str, int]:
    return db.mapping(
        "SELECT imported_from, count(*) FROM labels WHERE imported_from IS NOT NULL GROUP BY 1 ORDER BY 1"
    )


def list_imported(db: Db, protocol: str) -> list[Label]:
    """Includes those of items that have aggregated labels too."""
    return db.records(Label, "FROM labels WHERE protocol = ? AND imported_from IS NOT NULL", protocol)


def imported(db: Db, source: str) -> list[Label]:
    return db.records(
        Label, "SELECT item_id, question, method, label, ratings FROM labels WHERE imported_from = ?", source
    )
