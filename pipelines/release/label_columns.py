"""The label columns of a release."""

import re
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from empdata.corpora.releases.cells import Cells
from empdata.corpora.releases.contents import Column, Subset
from empdata.pipelines.analysis.label_sources import COMBINED, MODEL
from empdata.schemas.decisions import ADJUDICATED
from empdata.schemas.errors import InputError, quoted
from empdata.schemas.protocol import Protocol
from empdata.schemas.questions.base import RatedQuestion
from empdata.schemas.scale import Scale, parse_number

_ABOUT_SOURCE = (
    "`ratings` (no model took part), `model` (only models), `combined` (both), "
    "or the dataset from which the labels were imported"
)
_ABOUT: dict[str | None, str] = {
    "token": "for each token, the share of raters who marked it; null where there is no rating",
    "candidate": "the item's score from the comparisons; null where it was in none",
}


def column_name(name: str, subset: Subset, mark: str) -> str:
    """A user's name for a column, as one that every reader of Parquet takes. `mark` sets it apart from another."""
    title, taken = re.sub(r"\W+", "_", name).strip("_"), {"split", *(column.name for column in subset.columns)}
    while not title or title in taken:
        title += mark
    return title


def add_labels(subset: Subset, item_ids: pa.Array, protocol: Protocol, labels: pa.Table) -> None:
    for question in protocol.rated:
        name, own = question.name, _of_question(labels, question.name, item_ids)
        about = _ABOUT.get(question.scale.unit, "the label; null where there is no rating, or a tie")
        typed = Cells.coded(own["label"]).mapped(partial(_typed, question))
        subset.add(Column(name, question.release_type, about, tuple(question.options)), typed)
        spread = "its standard error" if question.scale.unit == "candidate" else "how far its ratings scatter"
        _add_certainty(subset, name, own, spread)
        extras = {
            "distribution": Column(
                f"{name}_distribution", "string", "a soft label: each answer's probability, as JSON"
            ),
            "tokens": Column(f"{name}_tokens", "list", "the words to which the shares belong, in order"),
            "assisted": Column(f"{name}_assisted", "bool", "whether a model's guess went into the label"),
        }
        for key, column in extras.items():
            if any(own[key].drop_null().to_pylist()):
                subset.add(column, Cells.coded(own[key]))
        _add_decisions(subset, name, own)
    # An item's other labels name its source, and a decided one has columns of its own.
    sources = labels.select(["item_id", "imported_from"])
    sources = sources.take(np.argsort(pc.not_equal(labels["method"], ADJUDICATED).to_numpy(), kind="stable")[::-1])
    names = pc.coalesce(sources["imported_from"], _name_item_sources(sources["item_id"], labels, protocol))
    subset.add(
        Column("label_source", "string", _ABOUT_SOURCE),
        Cells.coded(names.take(pc.index_in(item_ids, sources["item_id"]))),
    )


def _name_item_sources(item_ids: pa.ChunkedArray, labels: pa.Table, protocol: Protocol) -> pa.ChunkedArray:
    """Summarizes each item's labels of the protocol's questions. An adjudicated label counts as a person's."""
    labels = labels.select(["item_id", "question", "label_source", "has_model_input"])
    labels = labels.filter(pc.is_in(labels["question"], pa.array(list(protocol.by_name), pa.string())))
    has_model_input = pc.is_in(item_ids, labels["item_id"].filter(labels["has_model_input"]))
    has_other_input = pc.is_in(item_ids, labels["item_id"].filter(pc.not_equal(labels["label_source"], MODEL)))
    return pc.if_else(has_model_input, pc.if_else(has_other_input, COMBINED, MODEL), "ratings")


def add_imported_labels(subset: Subset, item_ids: pa.Array, name: str, scale: Scale, labels: pa.Table) -> None:
    own, title = _of_question(labels, name, item_ids), column_name(name, subset, "_imported")
    about = (
        f"the label from imported ratings{'' if scale.words else f', {scale.span}'}; null where there is none, or a tie"
    )
    found = Cells.coded(own["label"])
    subset.add(
        Column(title, "string" if scale.words else "float64", about),
        found if scale.words else found.mapped(parse_number),
    )
    _add_certainty(subset, title, own, "how far its ratings scatter")
    _add_decisions(subset, title, own)
    if pc.any(own["has_model_input"]).as_py():
        about = "who made the label: human, model, simulated, combined or adjudicated"
        subset.add(Column(f"{title}_label_source", "string", about), Cells.coded(own["label_source"]))


def _of_question(labels: pa.Table, name: str, item_ids: pa.Array) -> pa.Table:
    """A row for each of the items, all null where it has no label."""
    rows = pc.indices_nonzero(pc.equal(labels["question"], name).combine_chunks())
    return labels.drop_columns(["item_id", "question"]).take(
        rows.take(pc.index_in(item_ids, labels["item_id"].take(rows)))
    )


def _add_certainty(subset: Subset, name: str, labels: pa.Table, spread: str) -> None:
    subset.add(Column(f"{name}_uncertainty", "float64", spread), Cells.coded(labels["uncertainty"]))
    # An imported label may not say how many it rests on, which is not the same as none.
    ratings = pc.if_else(labels["method"].is_null(), 0, labels["ratings"])
    subset.add(Column(f"{name}_ratings", "int32", "how many ratings it rests on"), Cells.coded(ratings))


def _add_decisions(subset: Subset, name: str, labels: pa.Table) -> None:
    """`labels` has one for each row."""
    is_decided = pc.equal(labels["method"], ADJUDICATED).fill_null(False)
    if not pc.any(is_decided).as_py():
        return
    mark, reason, author = f"{name}_adjudicated", f"{name}_adjudication_reason", f"{name}_adjudicator"
    subset.add(Column(mark, "bool", "whether the label is a decision by the study's team"), Cells.coded(is_decided))
    subset.add(
        Column(reason, "string", "why; null where none was given, or the text may not be shared"),
        Cells.coded(labels["reason"]).mapped(lambda why: why or None),
    )
    subset.add(Column(author, "string", "who decided, under a pseudonym"), Cells.coded(labels["author"]))


def _typed(question: RatedQuestion, label: str) -> object:
    if (value := question.released(label)) is None:
        raise InputError(
            f"An imported label of {question.name} is {quoted(label)}, which the protocol no longer allows. "
            "Restore its scale."
        )
    return value


def with_distinct_columns(subset: Subset) -> Subset:
    names = [column.name for column in subset.columns]
    for name in names:
        if names.count(name) > 1:
            raise InputError(f"Two columns of the release would be called {quoted(name)}. Rename the question.")
    return subset
