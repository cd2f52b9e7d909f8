"""Divide rows into those to learn from, those that choose the checkpoint, and folds of stories."""

import heapq
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from empdata.schemas.errors import InputError, counted
from empdata.schemas.hashing import digest
from empdata.schemas.outcome import Row

HELD_OUT = 5


@dataclass(frozen=True)
class Division:
    rows: list[Row]
    # These choose the checkpoint.
    held_out: list[Row]
    # For the first stage.
    model_labelled: list[Row]


def stories_of(row: Row) -> tuple[str, str]:
    return (row["id_a"], row["id_b"]) if "id_a" in row else (row["text_a"], row["text_b"])


def sides(rows: Sequence[Row]) -> list[list[str]]:
    return [list(side) for side in zip(*map(stories_of, rows), strict=True)]


def apart_from(others: Sequence[Row], rows: Sequence[Row]) -> list[Row]:
    """The rows that share no story with the others."""
    taken = {story for row in others for story in stories_of(row)}
    return [row for row in rows if taken.isdisjoint(stories_of(row))]


def folds(rows: Sequence[Row], count: int, seed: int) -> list[list[Row]]:
    """The pairs within each fold of stories. A pair that straddles two folds is in neither.

    Random folds would keep one pair in `count`. So each fold grows from one story, by the partner that leaves the
    fewest pairs straddling, until it has its share of the pairs. No label is looked at.
    """
    partners = defaultdict[str, list[str]](list)
    for a, b in map(stories_of, rows):
        partners[a].append(b)
        partners[b].append(a)
    order = {story: digest(seed, story) for story in partners}
    starts, fold_of, placed = iter(sorted(order, key=order.__getitem__)), dict[str, int](), 0
    for fold in range(count):
        # For each story next to the fold: how many more pairs would straddle if it joined.
        cost, frontier = dict[str, int](), list[tuple[int, str, str]]()
        while placed < 2 * len(rows) * (fold + 1) / count or (frontier and frontier[0][0] < 0):
            if (story := heapq.heappop(frontier)[2] if frontier else next(starts)) in fold_of:
                continue
            fold_of[story], placed = fold, placed + len(partners[story])
            for other in (one for one in partners[story] if one not in fold_of):
                if other not in cost:
                    cost[other] = sum(fold_of.get(one, fold) == fold for one in partners[other])
                cost[other] -= 2
                heapq.heappush(frontier, (cost[other], order[other], other))
    return [[row for row in rows if all(fold_of[one] == fold for one in stories_of(row))] for fold in range(count)]


def divided(rows: list[Row], dev: list[Row], model_labelled: list[Row], seed: int) -> Division:
    """Without dev rows, a fifth is held out. It only chooses the checkpoint, so it may share stories with the rest."""
    if dev:
        return Division(rows, dev, model_labelled)
    ids = sorted({row["id"] for row in rows}, key=lambda key: digest(seed, key))
    if len(ids) < HELD_OUT:
        raise InputError(f"Only {counted(len(ids), 'labelled row')}: too few to train on. Label {HELD_OUT} or more.")
    aside = set(ids[::HELD_OUT])
    kept, first = ([row for row in part if row["id"] not in aside] for part in (rows, model_labelled))
    return Division(kept, [row for row in rows if row["id"] in aside], first)
