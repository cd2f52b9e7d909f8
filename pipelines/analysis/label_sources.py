"""Who made each label. It is derived from the ratings, so it also holds for labels that were stored without it."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from empdata.schemas.ratings import Codes, Mask, Ratings

HUMAN, MODEL, SIMULATED, COMBINED = "human", "model", "simulated", "combined"
# Indexed by a bit mask of the kinds of rater: 1 is human, 2 is model and 4 is simulated.
_SOURCES = np.array([HUMAN, HUMAN, MODEL, COMBINED, SIMULATED, COMBINED, COMBINED, COMBINED], dtype=object)
_HUMAN_BIT, _MODEL_BIT, _SIMULATED_BIT = 1, 2, 4


def add_label_sources(labels: pa.Table, ratings: Ratings) -> pa.Table:
    """Sets `label_source` and `has_model_input`, and nulls the uncertainty of labels that only models gave.

    The spread of models' answers says nothing about their distance from people's. `labels` needs the columns item_id,
    question, method, assisted and uncertainty. A label without ratings was imported, as the mean of people's ratings.
    """
    masks = np.full(len(labels), _HUMAN_BIT, np.uint8)
    for rated in ratings.counted.by_question:
        if not {kind.lower() for kind in rated.distinct("kind")} & {MODEL, SIMULATED}:
            continue
        rows = np.flatnonzero(pc.equal(labels["question"], rated.name).to_numpy())
        is_joint = "bradley-terry" in labels["method"].take(rows).unique().to_pylist()
        item_ids, item_masks = _compute_item_masks(rated, is_joint=is_joint)
        indices = pc.index_in(labels["item_id"].take(rows), pa.array(item_ids, pa.string())).fill_null(-1).to_numpy()
        masks[rows[indices >= 0]] = item_masks[indices[indices >= 0]]
    masks[labels["assisted"].fill_null(False).to_numpy()] |= _MODEL_BIT
    columns = {
        "label_source": pa.array(_SOURCES[masks], pa.string()),
        "has_model_input": pa.array(masks & _MODEL_BIT > 0),
        "uncertainty": pc.if_else(pa.array(masks == _MODEL_BIT), None, labels["uncertainty"]),
    }
    return pa.table({name: labels[name] for name in labels.column_names} | columns)


def _compute_item_masks(rated: Ratings, *, is_joint: bool) -> tuple[list[str], NDArray[np.uint8]]:
    """With `is_joint`, a score depends on every comparison that is connected to its item, a model's included."""
    is_model, is_simulated = _has_kind(rated, MODEL), _has_kind(rated, SIMULATED)
    rating_masks = np.select([is_model, is_simulated], [_MODEL_BIT, _SIMULATED_BIT], _HUMAN_BIT).astype(np.uint8)
    if rated.scale.unit != "candidate":
        return list(rated.items), _merge_masks(rated.item, rating_masks, len(rated.items))
    from empdata.corpora.ratings.stored_comparisons import comparisons_of
    from empdata.reports.ranking.groups import connected_groups

    comparisons = comparisons_of(rated)
    rows, positions = np.nonzero(comparisons.is_shown)
    masks = _merge_masks(comparisons.candidates[rows, positions], rating_masks[rows], len(comparisons.names))
    if is_joint:
        groups = connected_groups(comparisons)
        masks |= _merge_masks(groups, masks, len(masks))[groups] & _MODEL_BIT
    return list(comparisons.names), masks


def _has_kind(rated: Ratings, kind: str) -> Mask:
    """A file's column may have it in any letter case."""
    return rated.has("kind", *(spelling for spelling in rated.distinct("kind") if spelling.lower() == kind))


def _merge_masks(groups: Codes, masks: NDArray[np.uint8], group_count: int) -> NDArray[np.uint8]:
    merged = np.zeros(group_count, np.uint8)
    np.bitwise_or.at(merged, groups, masks)
    return merged
