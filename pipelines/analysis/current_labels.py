"""The labels that the ratings give as they stand, whatever has changed since `aggregate` or `rank` stored them."""

from collections.abc import Callable, Sequence
from typing import cast

import pyarrow as pa

from empdata.corpora.ratings.stored import from_store
from empdata.corpora.store import labels, meta
from empdata.corpora.store.database import Store
from empdata.pipelines.analysis.aggregate import aggregate, label_rows
from empdata.pipelines.analysis.assist import Hints
from empdata.pipelines.analysis.label_sources import add_label_sources
from empdata.pipelines.analysis.rank_stored import ranking_method
from empdata.reports.aggregation.methods import FOR_NUMBERS, METHODS, MODELS
from empdata.schemas.protocol import Protocol
from empdata.schemas.ratings import Ratings
from empdata.schemas.records import Label

# Builds the features of `aggregate --assist` for a protocol's ratings.
type HintsFactory = Callable[[Protocol, Ratings], Hints]


def load_current_labels(
    store: Store, protocol: Protocol, kinds: Sequence[str], build_hints: HintsFactory, notes: list[str]
) -> list[Label]:
    """Stale labels are recomputed in memory, by the methods that made them. The store keeps its own."""
    with store.read() as db:
        table, ratings = labels.current_table(db, protocol.name), from_store(db, protocol, kinds)
        fingerprint, imported = meta.recall(db, f"labels:{protocol.name}"), labels.list_imported(db, protocol.name)
    aggregated = table.filter(table["imported_from"].is_null())
    if fingerprint != ratings.fingerprint and (fingerprint or len(aggregated)):
        # Without a fingerprint only `rank` has run, and the other questions have no labels yet.
        selected = ratings if fingerprint else ratings.of_questions(aggregated["question"].unique().to_pylist())
        is_assisted = selected.counted and True in aggregated["assisted"].unique().to_pylist()
        hints = build_hints(protocol, selected) if is_assisted else None
        rows = _recompute_labels(selected, aggregated, hints, ranking_method(store, protocol))
        rated_ids = {row["item_id"] for row in rows}
        rows += [row for row in imported if row["item_id"] not in rated_ids]
        table = pa.Table.from_pylist(sorted(rows, key=lambda row: (row["item_id"], row["question"])), labels.SCHEMA)
        if fingerprint:
            notes.append(
                f"The ratings of {protocol.name} have changed since its labels were stored, so these are recomputed. "
                f"`empdata aggregate --protocol {protocol.name}` stores them for a release."
            )
    return cast("list[Label]", add_label_sources(table, ratings).to_pylist())


def _recompute_labels(
    ratings: Ratings, stored_labels: pa.Table, hints: Hints | None, ranking: str | None
) -> list[Label]:
    used = stored_labels.group_by(["question", "method"]).aggregate([]).to_pylist()
    methods, rows = {row["question"]: row["method"] for row in used}, list[Label]()
    for rated in ratings.counted.by_question:
        method = methods.get(rated.name)
        if rated.scale.unit:
            rows += label_rows(aggregate(rated, ranking=method if method == "bradley-terry" else ranking))
            continue
        # The question's type may have changed, so that its stored method does not apply.
        if method not in METHODS or (rated.scale.words and method in FOR_NUMBERS):
            method = None
        rows += label_rows(aggregate(rated, method, hints=hints if method in MODELS else None))
    return rows
