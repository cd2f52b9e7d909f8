"""How each rater's answers stand beside those of the others on the same items.

A fixed cut-off on correlation fails on subjective tasks, where honest raters correlate weakly. So each rater is weighed
against what is usual in this very study: is their record likelier for one of its honest raters, for someone who
guesses, or for someone who reversed the scale?
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln, softmax

from empdata.schemas.ratings import Codes, Floats, Mask, Ratings, sums

FEWEST_SHARED = 8
# Before any evidence: honest, guessing evenly, guessing with a usual spread of answers, reversed.
_PRIOR = np.log([0.9, 0.04, 0.03, 0.03])
_LEAST_SPREAD = 0.1
_MOST_CATEGORIES = 11


@dataclass(frozen=True)
class Evidence:
    """A value for each rater; NaN where there is too little to go by."""

    shared: Codes
    bias: Floats
    noise: Floats
    correlation: Floats
    usual_correlation: float
    guessing: Floats
    reversed: Floats
    top_share: Floats
    top_answer: Floats
    # The chance that the others, on the same items, would all have given that answer too.
    chance_of_run: Floats
    is_thin: Mask


def evidence(ratings: Ratings) -> Evidence:
    """Twice: the second time, raters who look careless no longer blur the consensus."""
    first = _weigh(ratings, np.ones(ratings.rater.max() + 1, dtype=bool))
    return _weigh(ratings, (first.guessing + first.reversed < 0.5) & ~is_straight_lining(first))


def is_straight_lining(found: Evidence) -> Mask:
    return (found.top_share >= 0.99) & (found.chance_of_run < 1e-3) & (found.shared >= FEWEST_SHARED)


def _weigh(ratings: Ratings, trusted: Mask) -> Evidence:
    rater, raters, ordered = ratings.rater, len(trusted), ratings.scale.is_ordered
    category, categories = _categories(ratings)
    one_hot = np.eye(categories)[category]
    scores = ratings.value[:, None] if ordered else one_hot
    others, known = _of_others(ratings, scores, trusted)
    shared = np.bincount(rater[known], minlength=raters)

    def mean(values: Floats) -> Floats:
        found: Floats = np.bincount(rater[known], values[known], raters) / np.where(shared, shared, np.nan)
        return found

    def centred(table: Floats) -> Floats:
        return table - np.column_stack([mean(column) for column in table.T])[rater]

    mine, theirs = centred(scores), centred(others)
    spread = np.sqrt(mean((mine**2).sum(axis=1)) * mean((theirs**2).sum(axis=1)))
    correlation = mean((mine * theirs).sum(axis=1)) / np.where((spread > 1e-12) & (shared >= 4), spread, np.nan)
    gap = (scores - others)[:, 0] if ordered else np.full(len(rater), np.nan)

    counts = np.column_stack([np.bincount(rater, column, raters) for column in one_hot.T]).astype(np.float64)
    chances, usual, is_thin = _hypotheses(correlation, shared, counts, trusted, can_reverse=ordered or categories == 2)
    distinct, code = np.unique(ratings.value, return_inverse=True)
    cells, votes = np.unique(rater * len(distinct) + code, return_counts=True)
    order = np.argsort(votes, kind="stable")
    top_votes, top_code = np.zeros(raters), np.zeros(raters, dtype=np.intp)
    top_votes[cells[order] // len(distinct)], top_code[cells[order] // len(distinct)] = (
        votes[order],
        cells[order] % len(distinct),
    )
    their_shares, _ = _of_others(ratings, one_hot, trusted, prior=1)
    return Evidence(
        shared=shared,
        bias=mean(gap),
        noise=np.sqrt(mean((gap - mean(gap)[rater]) ** 2)),
        correlation=correlation,
        usual_correlation=usual,
        guessing=chances[:, 1] + chances[:, 2],
        reversed=chances[:, 3],
        top_share=top_votes / np.maximum(counts.sum(axis=1), 1),
        top_answer=distinct[top_code],
        chance_of_run=np.exp(shared * np.log(np.nan_to_num(mean((their_shares * one_hot).sum(axis=1)), nan=1) + 1e-12)),
        is_thin=is_thin,
    )


def _categories(ratings: Ratings) -> tuple[Codes, int]:
    """Many distinct numbers go into five equal ranges, and rare words into one rest."""
    distinct, code, count = np.unique(ratings.value, return_inverse=True, return_counts=True)
    if len(distinct) <= _MOST_CATEGORIES:
        return code, len(distinct)
    if ratings.scale.is_ordered:
        return np.minimum((ratings.value - distinct[0]) / np.ptp(distinct) * 5, 4).astype(np.intp), 5
    rank = np.minimum(np.argsort(np.argsort(-count, kind="stable")), 29)
    return rank[code], int(rank.max()) + 1


def _of_others(ratings: Ratings, scores: Floats, trusted: Mask, prior: float = 0) -> tuple[Floats, Mask]:
    """For each rating, the mean score that the other trusted raters gave its item, and whether there are any."""
    item, weight = ratings.item, trusted[ratings.rater].astype(np.float64)
    count = sums(item, weight)[item] - weight
    total = np.column_stack([sums(item, weight * column) for column in scores.T])[item] - weight[:, None] * scores
    return (total + prior * scores.mean(axis=0)) / np.maximum(count + prior, 1)[:, None], count > 0


def _hypotheses(
    correlation: Floats, shared: Codes, counts: Floats, trusted: Mask, *, can_reverse: bool
) -> tuple[Floats, float, Mask]:
    """Each rater's chance of being each kind, the usual correlation, and for whom a guesser would not stand out."""
    judged = np.isfinite(correlation) & (shared >= FEWEST_SHARED)
    chances = np.zeros((len(shared), 4))
    if not (judged & trusted).any():
        return chances, np.nan, np.ones(len(shared), dtype=bool)
    z, sampling = np.arctanh(np.clip(correlation, -0.95, 0.95)), 1 / np.maximum(shared - 3, 1)
    usual = max(float(np.median(z[judged & trusted])), 0.0)
    scatter = 1.4826 * np.median(np.abs(z[judged & trusted] - usual))
    honest = sampling + max(scatter**2 - float(np.median(sampling[judged])), _LEAST_SPREAD**2)

    def normal(centre: float, variance: Floats) -> Floats:
        return -((z - centre) ** 2) / (2 * variance) - np.log(variance) / 2

    habits = _habits(counts[trusted])
    as_usual, evenly = _likelihood(counts, habits), -counts.sum(axis=1) * np.log(counts.shape[1])
    mirrored = normal(-usual, honest) + np.logaddexp(_likelihood(counts[:, ::-1], habits), as_usual) - np.log(2)
    table = np.c_[
        normal(usual, honest) + as_usual,
        normal(0, sampling) + evenly,
        normal(0, sampling) + as_usual,
        mirrored + (0 if can_reverse else -np.inf),
    ]
    chances[judged] = softmax(table[judged] + _PRIOR, axis=1)
    # Someone who follows the others beyond chance is not guessing, however unusual their spread of answers.
    chances[z / np.sqrt(sampling) > 2.5, 1:] = 0
    return chances, float(np.tanh(usual)), (shared < FEWEST_SHARED) | (usual < 2 * np.sqrt(sampling))


def _habits(counts: Floats) -> Floats:
    """A Dirichlet distribution for how this study's raters spread their answers."""
    shares = (counts.sum(axis=0) + 1) / (counts.sum() + counts.shape[1])
    options = [shares * strength for strength in (1, 2, 4, 8, 16, 32)[: 6 if len(counts) >= 10 else 3]]
    best: Floats = max(options, key=lambda habits: float(_likelihood(counts, habits).sum()))
    return best


def _likelihood(counts: Floats, habits: Floats) -> Floats:
    found: Floats = (
        gammaln(habits.sum())
        - gammaln(habits.sum() + counts.sum(axis=1))
        + (gammaln(habits + counts) - gammaln(habits)).sum(axis=1)
    )
    return found
