"""How often `evaluate`'s 95% interval holds the true Pearson correlation, for simulated pairs that share stories."""

from itertools import product

import numpy as np
from _timing import print_table

from empdata.reports.inference import prediction

RUNS, TRUE = 200, 0.35
# Fewer than `evaluate` draws, to keep this short.
prediction.RESAMPLES = 200
# Stories and pairs: as many as in the published dev and test splits, and a small corpus that is paired densely.
DESIGNS = ((79, 100), (314, 400), (30, 200))


def study(stories, pairs, share, rng):
    """Some stories are used far more than others. `share` of the variance comes from a pair's two stories."""
    a, b = np.triu_indices(stories, 1)
    use = rng.gamma(2, size=stories)
    chosen = rng.choice(len(a), pairs, replace=False, p=use[a] * use[b] / (use[a] @ use[b]))
    a, b = a[chosen], b[chosen]
    of_story, of_pair = (rng.multivariate_normal([0, 0], [[1, TRUE], [TRUE, 1]], size) for size in (stories, pairs))
    return (a, b), np.sqrt(share / 2) * (of_story[a] + of_story[b]) + np.sqrt(1 - share) * of_pair


def intervals(sides, values):
    """From resampling pairs alone, and stories."""

    def pearson(at):
        centred = values[at]
        centred -= np.ones(len(at)) @ centred / len(at)
        (xx, xy), (_, yy) = (centred.T @ centred).tolist()
        return {"pearson": xy / (xx * yy) ** 0.5}

    return [prediction.estimates(pearson, len(values), 0, given)["pearson"].interval for given in ((), sides)]


if __name__ == "__main__":
    rng, rows = np.random.default_rng(0), []
    for (stories, pairs), share in product(DESIGNS, (0, 0.6)):
        low, high = np.transpose([intervals(*study(stories, pairs, share, rng)) for _ in range(RUNS)])
        held, widths = ((low <= TRUE) & (high >= TRUE)).mean(1), (high - low).mean(1)
        rows.append([stories, pairs, share, *(f"{one:.1%}" for one in held), f"{widths[1] / widths[0]:.2f}"])
    print_table(rows, ("stories", "pairs", "variance from stories", "by pairs", "by stories", "times as wide"))
