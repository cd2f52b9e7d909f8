"""How well predictions match gold labels, with intervals and paired tests."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np
from scipy import stats

from empdata.reports.estimate import Estimate
from empdata.reports.inference.bootstrap import Array, interval, resampled, resampled_by_story
from empdata.schemas.outcome import Row

# Figures of the rows at the given positions. NaN is undefined.
Scorer = Callable[[Array], dict[str, float]]
# Where rows are pairs: the first story of each, and the second. Otherwise empty.
Sides = Sequence[Sequence[str]]
RESAMPLES = 1000


def of_correlations(gold: Array, predicted: Array) -> Scorer:
    def score(at: Array) -> dict[str, float]:
        return {
            "pearson": _pearson(gold[at], predicted[at]),
            "spearman": _pearson(stats.rankdata(gold[at]), stats.rankdata(predicted[at])),
        }

    return score


def of_numbers(gold: Array, predicted: Array, similar_above: float, threshold: float) -> Scorer:
    def score(at: Array) -> dict[str, float]:
        is_similar, is_called = gold[at] > similar_above, predicted[at] > threshold
        hits = (is_similar & is_called).sum()
        return of_correlations(gold, predicted)(at) | {
            "accuracy": float((is_similar == is_called).mean()),
            "precision": _share(hits, is_called.sum()),
            "recall": _share(hits, is_similar.sum()),
            "f1": _share(2 * hits, is_called.sum() + is_similar.sum()),
        }

    return score


def of_categories(gold: Array, predicted: Array) -> Scorer:
    """Macro-F1 is the mean over the classes that occur in the gold labels or the predictions."""
    classes, codes = np.unique(np.r_[gold, predicted], return_inverse=True)
    truth, said = np.split(codes, 2)

    def score(at: Array) -> dict[str, float]:
        is_right = truth[at] == said[at]
        hits = np.bincount(truth[at][is_right], minlength=len(classes))
        sizes = np.bincount(np.r_[truth[at], said[at]], minlength=len(classes))
        return {"accuracy": float(is_right.mean()), "macro_f1": float(np.mean(2 * hits[sizes > 0] / sizes[sizes > 0]))}

    return score


def of_means(columns: dict[str, Array]) -> Scorer:
    def score(at: Array) -> dict[str, float]:
        return {name: _share(np.nansum(one[at]), np.isfinite(one[at]).sum()) for name, one in columns.items()}

    return score


def rankings(sides: Sides, gold: Array, predicted: Array) -> dict[str, Array]:
    """A figure for each query whose candidates' gold labels differ. A tie at the top counts as a random pick would."""
    rows_of = defaultdict(list)
    for side in sides:
        for row, query in enumerate(side):
            rows_of[query].append(row)
    found = []
    for rows in (rows_of[query] for query in sorted(rows_of) if np.ptp(gold[rows_of[query]])):
        truth, said = gold[rows], predicted[rows]
        hit = np.mean(truth[said == said.max()] == truth.max())
        tests = (stats.kendalltau, stats.spearmanr)
        found.append((hit, *(test(truth, said).statistic if np.ptp(said) else 0 for test in tests)))
    return dict(zip(("precision_at_1", "rank_kendall", "rank_spearman"), np.reshape(found, (-1, 3)).T, strict=True))


def best_threshold(gold: Array, predicted: Array, similar_above: float) -> float:
    """The cut with the highest accuracy, halfway between two scores; of several, the middle one."""
    scores, place = np.unique(predicted, return_inverse=True)
    gain = np.r_[0, np.cumsum(np.bincount(place, np.where(gold > similar_above, -1, 1)))]
    cuts = np.r_[np.nextafter(scores[0], -np.inf), (scores[1:] + scores[:-1]) / 2, scores[-1]]
    best = np.flatnonzero(gain == gain.max())
    return float(cuts[best[len(best) // 2]])


def estimates(score: Scorer, size: int, seed: int, sides: Sides = ()) -> dict[str, Estimate]:
    """Each figure with its bootstrap interval."""
    drawn, found = _resampled(score, size, seed, sides), {}
    for name, value in score(np.arange(size)).items():
        figure = (
            Estimate.undefined("undefined for these rows")
            if np.isnan(value)
            else Estimate(value, interval(drawn[name]))
        )
        # Widened draws can pass what a figure can be.
        found[name] = figure.between(-1 if name in ("pearson", "spearman") else 0, 1) if sides else figure
    return found


def paired(first: Scorer, second: Scorer, size: int, seed: int, sides: Sides = ()) -> list[Row]:
    """The first's lead in each figure, by a two-sided bootstrap in which both get the same rows."""

    def lead(at: Array) -> dict[str, float]:
        theirs = second(at)
        return {name: value - theirs[name] for name, value in first(at).items()}

    drawn, theirs, rows = _resampled(lead, size, seed, sides), second(np.arange(size)), []
    for name, value in lead(np.arange(size)).items():
        leads = drawn[name][np.isfinite(drawn[name])]
        p = min(1.0, 2 * (min((leads <= 0).sum(), (leads >= 0).sum()) + 1) / (len(leads) + 1))
        if np.isfinite(value):
            difference = Estimate(value, interval(drawn[name]))
            rows.append({"metric": name, "against": theirs[name], **difference.columns("difference"), "p": float(p)})
    return rows


def mcnemar(first_right: Array, second_right: Array) -> float:
    """The exact two-sided test, on the rows that only one of two systems gets right."""
    first, second = int((first_right & ~second_right).sum()), int((second_right & ~first_right).sum())
    return float(stats.binomtest(first, first + second).pvalue) if first + second else 1.0


def _resampled(score: Scorer, size: int, seed: int, sides: Sides) -> dict[str, Array]:
    def figures(at: Array) -> list[float]:
        return list(score(at).values())

    rows = np.arange(size)
    if size < 2:
        return {name: np.full(1, np.nan) for name in score(rows)}
    drawn = (
        resampled_by_story(figures, sides, RESAMPLES, seed) if sides else resampled(figures, [rows], RESAMPLES, seed)
    )
    return dict(zip(score(rows), drawn, strict=True))


def _pearson(a: Array, b: Array) -> float:
    return float(np.corrcoef(a, b)[0, 1]) if np.ptp(a) and np.ptp(b) else np.nan


def _share(part: float | np.intp, whole: float | np.intp) -> float:
    return float(part / whole) if whole else np.nan
