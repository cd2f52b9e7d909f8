"""The methods by name, and where further ratings do the most good."""

import heapq
from collections.abc import Callable

import numpy as np

from empdata.reports.aggregation import plain
from empdata.reports.aggregation.assist import cross_fitted
from empdata.reports.aggregation.dawid_skene import dawid_skene
from empdata.reports.aggregation.labels import Labels
from empdata.reports.aggregation.rater_model import rater_model
from empdata.schemas.ratings import Codes, Floats, Ratings

METHODS: dict[str, Callable[[Ratings], Labels]] = {
    "mean": plain.mean,
    "median": plain.median,
    "majority": plain.majority,
    "consensus": plain.consensus,
    "soft": plain.soft,
    "dawid-skene": dawid_skene,
    "rater-model": rater_model,
}
FOR_NUMBERS = ("mean", "median", "rater-model")
MODELS = ("dawid-skene", "rater-model")


def assisted(method: str, ratings: Ratings, features: Floats) -> Labels:
    """One of the two models, with a prior from a row of features for each item."""
    if method == "rater-model":
        return rater_model(ratings, lambda target, weight: cross_fitted(features, target[:, None], weight)[:, 0])
    first = dawid_skene(ratings).distribution
    assert first is not None
    prior = np.maximum(cross_fitted(features, first, np.ones(len(features))), 0.1 * first.mean(axis=0) + 1e-6)
    return dawid_skene(ratings, prior / prior.sum(axis=1, keepdims=True))


def allocate(risk: Floats, remaining: Floats, room: Codes, budget: int) -> Codes:
    """How many more ratings each item gets: one at a time, each where it takes away the most expected error.

    `risk` and `remaining` have a column for each question. Each further rating of an item does less than the last.
    """
    step = 1 / np.clip(remaining, 1e-6, 1 - 1e-3) - 1

    def gain(item: int, more: int) -> float:
        return float((risk[item] * (1 / (1 + more * step[item]) - 1 / (1 + (more + 1) * step[item]))).sum())

    given = np.zeros(len(room), dtype=np.intp)
    first = (risk * step / (1 + step)).sum(axis=1)
    queue = [(-first[item], item) for item in np.flatnonzero(room > 0).tolist()]
    heapq.heapify(queue)
    for _ in range(min(budget, int(np.maximum(room, 0).sum()))):
        item = heapq.heappop(queue)[1]
        given[item] += 1
        if given[item] < room[item]:
            heapq.heappush(queue, (-gain(item, int(given[item])), item))
    return given
