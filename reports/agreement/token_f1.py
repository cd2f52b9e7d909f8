"""How far two raters mark the same tokens. It is not corrected for chance."""

import numpy as np

from empdata.reports.agreement.jackknife import from_sums
from empdata.reports.agreement.left_out import LeftOut, left_out, per_rating
from empdata.reports.estimate import Estimate
from empdata.schemas.ratings import NO_PAIRS, Floats, Ratings, sums


def token_f1(ratings: Ratings, *, interval: bool = True) -> Estimate:
    """Twice the tokens that both marked alike, over all that each marked, summed over every two raters of an item."""
    pairable = ratings.pairable()
    if not pairable:
        return Estimate.undefined(NO_PAIRS)
    tokens, whole = pairable.in_pieces()
    if not tokens.value.any():
        return Estimate.undefined("nothing is marked")
    per_item = np.column_stack([sums(whole[tokens.item], column) for column in _matches(tokens)[:2]])
    return from_sums(per_item, lambda total: total[:, 0] / total[:, 1], interval=interval)


def f1_left_out(pairable: Ratings) -> LeftOut:
    both, own, others = (per_rating(pairable, column) for column in _matches(pairable.in_pieces()[0]))
    return left_out(pairable, lambda _, both, marked: [both, marked], np.divide, paired=(2 * both, own + others))


def by_rater(ratings: Ratings) -> dict[str, tuple[float, int]]:
    """Each rater's F1 against the others, and the items that it rests on."""
    pairable = ratings.pairable()
    if not pairable:
        return {}
    tokens, _ = pairable.in_pieces()
    both, own, others = (sums(tokens.rater, column) for column in _matches(tokens))
    return {
        name: (float(2 * both[at] / (own[at] + others[at])), int(items))
        for at, (name, items) in enumerate(zip(tokens.raters, np.bincount(pairable.rater), strict=True))
        if own[at] + others[at]
    }


def _matches(tokens: Ratings) -> tuple[Floats, Floats, Floats]:
    """For each rating of a token: the others who marked it alike, those compared with its mark, and their marks."""
    is_marked, (distinct, code) = (tokens.value > 0).astype(np.float64), tokens.categories()
    _, cell, alike = np.unique(tokens.item * len(distinct) + code, return_inverse=True, return_counts=True)
    others = sums(tokens.item, is_marked)[tokens.item] - is_marked
    return is_marked * (alike[cell] - 1), is_marked * (tokens.sizes[tokens.item] - 1), others
