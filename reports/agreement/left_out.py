"""A figure with each item, each rater and each single rating left out, in one pass over the ratings."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from empdata.schemas.ratings import Floats, Ratings, sums


class LeftOut(NamedTuple):
    value: float
    item: Floats
    rater: Floats
    rating: Floats


def left_out(
    ratings: Ratings,
    terms: Callable[..., list[Floats]],
    figure: Callable[..., Floats],
    *,
    own: tuple[Floats, ...] = (),
    paired: tuple[Floats, ...] = (),
) -> LeftOut:
    """`terms` gets each item's size and its sums of `own` and `paired`. `figure` gets the terms' totals over items.

    `own` holds numbers about each rating alone, and `paired` its sums over the item's other ratings. A rating that
    leaves takes the latter away twice, since its partners count the same pairs. A rater has at most one rating of
    an item, so what the totals lose with a rater is the sum of what they lose with each of those ratings.
    """
    item, taken = ratings.item, [np.ones(len(ratings)), *own, *(2 * column for column in paired)]
    of_items = [ratings.sizes.astype(np.float64), *(sums(item, column) for column in (*own, *paired))]
    with np.errstate(divide="ignore", invalid="ignore"):
        by_item = terms(*of_items)
        rest = terms(*(whole[item] - part for whole, part in zip(of_items, taken, strict=True)))
        by_rating = [term[item] - left for term, left in zip(by_item, rest, strict=True)]
        by_rater = [sums(ratings.rater, lost) for lost in by_rating]
        totals = [term.sum(keepdims=True) for term in by_item]
        without = (figure(*map(np.subtract, totals, lost, strict=True)) for lost in (by_item, by_rater, by_rating))
        return LeftOut(float(figure(*totals)[0]), *without)


def if_pairable(size: Floats, *terms: Floats | float) -> list[Floats]:
    """An item that is left with one rating no longer counts."""
    return [np.where(size > 1, term, 0.0) for term in terms]


def per_rating(ratings: Ratings, per_piece: Floats) -> Floats:
    """A rater gives all tokens of a text, or all places in a set, at once, so they leave together."""
    if not ratings.scale.unit:
        return per_piece
    lengths = np.array([len(one.values) for one in ratings.scale.pieces])[ratings.value.astype(np.intp)]
    return np.bincount(np.repeat(np.arange(len(ratings)), lengths), per_piece, len(ratings)).astype(np.float64)
