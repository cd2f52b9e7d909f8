"""A label for each item and question."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from math import isnan, nan
from pathlib import Path
from typing import cast

import pyarrow as pa

from empdata.corpora.formats.writing import write_csv
from empdata.corpora.ratings.stored import why_no_ratings
from empdata.corpora.store import judgments, labels, meta
from empdata.corpora.store.database import Store
from empdata.pipelines.analysis.assist import Hints
from empdata.pipelines.analysis.label_sources import add_label_sources
from empdata.reports.aggregation.labels import Labels
from empdata.reports.aggregation.methods import FOR_NUMBERS, METHODS, MODELS, assisted
from empdata.reports.aggregation.token_shares import token_shares
from empdata.schemas.config import AggregateConfig, overridden
from empdata.schemas.decisions import ADJUDICATED, Decision
from empdata.schemas.design import StudyDesign
from empdata.schemas.errors import InputError, counted, listing
from empdata.schemas.outcome import Outcome, Row
from empdata.schemas.protocol import Protocol
from empdata.schemas.ratings import Ratings
from empdata.schemas.records import Label
from empdata.schemas.scale import number_text

COLUMNS = ("item", "question", "label", "uncertainty", "ratings", "tie", "assisted", "distribution", "label_source")
HELD_OUT = ("dev", "test", "validation", "val", "eval")
_MOST_CATEGORIES = 50
TOKEN_SHARES = "token-shares"


def aggregate(
    ratings: Ratings,
    method: str | None = None,
    out: Path | None = None,
    hints: Hints | None = None,
    ranking: str | None = None,
    decisions: Sequence[Decision] = (),
) -> Outcome:
    """Spans and comparisons have methods of their own, and `ranking` is that for comparisons."""
    questions, notes = [rated for rated in ratings.counted.by_question if not rated.scale.unit], list(ratings.notes)
    if hints or method in MODELS:
        ratings.need_raters("--assist" if hints else f"--method {method}")
    methods = _methods(questions, overridden(AggregateConfig(), method=method or (hints and "auto")).method, notes)
    if hints and not set(methods.values()) <= set(MODELS):
        raise InputError("--assist needs a model of the raters. Use --method auto.")
    rows = [row for rated in questions for row in _question_rows(rated, methods[rated.name], hints)]
    for rated in ratings.counted.by_question:
        if rated.scale.unit == "token":
            methods[rated.name] = TOKEN_SHARES
            rows += _share_rows(rated)
        elif rated.scale.unit:
            methods[rated.name], score_rows = _compute_scores(rated, ranking)
            rows += score_rows
    _set_label_sources(rows, methods, ratings)
    rows, columns = (_decided(rows, decisions, ratings), (*COLUMNS, ADJUDICATED)) if decisions else (rows, COLUMNS)
    ties = [row["item"] for row in rows if row["tie"]]
    if ties and method == "consensus":
        notes.append(f"{counted(len(ties), 'label')} left empty, for lack of consensus.")
    elif ties:
        notes.append(
            f"{counted(len(ties), 'tie')} left without a label ({listing(sorted(set(ties)), 5)}). "
            "One more rating may settle each."
        )
    if hints:
        notes.append(
            f"{counted(sum(row['assisted'] for row in rows), 'label')} assisted by a model, and marked so. "
            "Never evaluate on them: they favour that model. Items in dev and test were left unassisted."
        )
    if out and rows:
        write_csv(out, columns, map(_as_text, rows))
    counts = {
        "items": len({row["item"] for row in rows}),
        "labels": len(rows) - len(ties),
        "ties": len(ties),
        "methods": methods,
    }
    if decisions:
        counts[ADJUDICATED] = len(decisions)
    labelled = Counter(row["question"] for row in rows if not row["tie"])
    return Outcome(counts | {"per_question": {name: labelled[name] for name in methods}}, notes, rows, columns)


def store_labels(store: Store, protocol: Protocol, ratings: Ratings, outcome: Outcome, **how: object) -> Outcome:
    """Keep what `aggregate` made of a workspace's ratings."""
    with store.write() as db:
        if not ratings.counted:
            if not labels.imported_sources(db):
                raise InputError("\n".join([f"Nothing to aggregate: {why_no_ratings(db)}.", *ratings.notes]))
            outcome.notes.append("There are no ratings to aggregate. The imported labels stay as they are.")
        labels.replace(db, protocol.name, label_rows(outcome))
        meta.remember(db, f"labels:{protocol.name}", ratings.fingerprint)
        if protocol.fields:
            judgments.add_protocol(db, protocol)
        meta.add_run(db, "aggregate", methods=outcome.counts["methods"], **how)
    return outcome


def label_rows(outcome: Outcome) -> list[Label]:
    """As the ratings give them, so that a label is there when its decision is taken back."""
    methods, rows = outcome.counts["methods"], [row.get("aggregate", row) for row in outcome.table or []]
    columns = ("question", "label", "uncertainty", "ratings", "distribution", "assisted")
    return [
        cast("Label", {"item_id": row["item"], "method": methods[row["question"]]} | {key: row[key] for key in columns})
        for row in map(_as_text, filter(None, rows))
    ]


def model_for(rated: Ratings) -> str:
    scale = rated.scale
    if scale.is_ordered and not scale.words:
        return "rater-model" if rated.has_raters else "mean"
    return "dawid-skene" if rated.has_raters and len(rated.categories()[0]) <= _MOST_CATEGORIES else "majority"


def _set_label_sources(rows: list[Row], methods: dict[str, str], ratings: Ratings) -> None:
    columns = {name: [row[name] for row in rows] for name in ("question", "assisted", "uncertainty")}
    columns |= {"item_id": [row["item"] for row in rows], "method": [methods[row["question"]] for row in rows]}
    table = add_label_sources(pa.table(columns, pa.schema(map(labels.SCHEMA.field, columns))), ratings)
    for name in ("label_source", "uncertainty"):
        for row, value in zip(rows, table[name].to_pylist(), strict=True):
            row[name] = value


def _decided(rows: list[Row], decisions: Sequence[Decision], ratings: Ratings) -> list[Row]:
    """A decided row keeps what it replaces under `aggregate`, which is no column."""
    found = {(row["item"], row["question"]): row | {ADJUDICATED: False} for row in rows}
    for one in decisions:
        replaced, scale, answer = found.get(one.key, {}), ratings.scales.get(one.question), str(one.value)
        label = float(answer) if scale and not scale.words else answer
        row = _own_row(one.item_id, one.question, label, nan, replaced.get("ratings", 0))
        soft = None if replaced.get("assisted") else replaced.get("distribution")
        found[one.key] = row | {
            "distribution": soft,
            ADJUDICATED: True,
            "label_source": ADJUDICATED,
            "aggregate": replaced,
        }
    return list(found.values())


def _methods(questions: list[Ratings], method: str | None, notes: list[str]) -> dict[str, str]:
    worded = [rated.name for rated in questions if rated.scale.words]
    if method in FOR_NUMBERS and worded:
        if len(worded) == len(questions):
            raise InputError(
                f"The answers to {listing(worded)} are words, which have no {method}. Use --method majority, "
                "or give their --order."
            )
        notes.append(f"The answers to {listing(worded)} are words, which have no {method}; they got a majority vote.")
    methods = {}
    for rated in questions:
        plain = "mean" if rated.scale.is_ordered and rated.name not in worded else "majority"
        unfit = method is None or (method in FOR_NUMBERS and rated.name in worded)
        methods[rated.name] = model_for(rated) if method == "auto" else plain if unfit else str(method)
        if method in ("soft", "dawid-skene") and len(rated.categories()[0]) > _MOST_CATEGORIES:
            raise InputError(
                f"{rated.name} has over {_MOST_CATEGORIES} distinct answers, too many for {method}. Use --method auto."
            )
    return methods


def _question_rows(rated: Ratings, method: str, hints: Hints | None) -> list[Row]:
    rows = _rows(rated, METHODS[method](rated), is_assisted=False)
    if hints is None:
        return rows
    # Fitted without dev and test, so that nothing flows from them into training labels, or back.
    part = rated.where(~rated.has("split", *HELD_OUT))
    if len(part.items) < 3:
        return rows
    better = {row["item"]: row for row in _rows(part, assisted(method, part, hints.features(part)), is_assisted=True)}
    return [better.get(row["item"], row) for row in rows]


def _rows(rated: Ratings, found: Labels, *, is_assisted: bool) -> list[Row]:
    scale, soft = rated.scale, found.distribution
    names = [] if soft is None else [scale.name(value) for value in rated.categories()[0]]
    columns = (found.label.tolist(), found.uncertainty.tolist(), rated.sizes.tolist())
    return [
        {
            "item": item,
            "question": rated.name,
            "label": None if isnan(label) else scale.name(label) if scale.words else label,
            "uncertainty": None if isnan(uncertainty) else uncertainty,
            "ratings": count,
            "tie": isnan(label),
            "assisted": is_assisted,
            "distribution": None if soft is None else dict(zip(names, soft[at].round(6).tolist(), strict=True)),
        }
        for at, (item, label, uncertainty, count) in enumerate(zip(rated.items, *columns, strict=True))
    ]


def _share_rows(rated: Ratings) -> list[Row]:
    return [
        _own_row(item, rated.name, json.dumps(one.shares), one.uncertainty, size)
        | {"distribution": one.by_label or None}
        for item, one, size in zip(rated.items, token_shares(rated), rated.sizes.tolist(), strict=True)
    ]


def _compute_scores(rated: Ratings, method: str | None) -> tuple[str, list[Row]]:
    """Return the method used, and a row for each item that was compared. Its uncertainty is for these raters."""
    from empdata.corpora.ratings.stored_comparisons import comparisons_of
    from empdata.pipelines.analysis import rank

    compared, is_topped_up = replace(comparisons_of(rated), design=StudyDesign()), rated.has("round", "top-up").any()
    if method is None or is_topped_up:
        method = rank.choose_method(compared, is_topped_up=bool(is_topped_up))
    scores = rank.METHODS[method](compared)
    columns = scores.score.tolist(), scores.standard_error.tolist(), scores.comparisons.tolist()
    return method, [
        _own_row(item, rated.name, *figures) for item, *figures in zip(compared.names, *columns, strict=True)
    ]


def _own_row(item: str, question: str, label: str | float, uncertainty: float, size: int) -> Row:
    known = {"item": item, "question": question, "label": label, "ratings": size, "tie": False, "assisted": False}
    return known | {"uncertainty": None if isnan(uncertainty) else uncertainty, "distribution": None}


def _as_text(row: Row) -> Row:
    label, soft = row["label"], row["distribution"]
    return row | {
        "label": number_text(label) if isinstance(label, float) else label,
        "distribution": soft and json.dumps(soft, ensure_ascii=False),
    }
