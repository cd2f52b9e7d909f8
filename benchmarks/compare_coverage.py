"""How often `compare`'s intervals hold the truth, beside a t-test on the single ratings. All ratings are simulated.

Each study has two groups, and is drawn once with a true difference and once with none.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from itertools import product

import numpy as np
import pandas as pd
from _timing import print_table
from scipy import stats
from threadpoolctl import threadpool_limits

from empdata.reports.inference.groups import compare_groups
from empdata.schemas.scores import Scores

REPEATS, SEED = (int(one) for one in (sys.argv[1:] or (400, 17)))
SIZES = ((5, 30), (5, 1000), (10, 100), (30, 300), (100, 30), (100, 1000))
# Standard deviations: of items, of raters, of a rater's liking for a group, and of one rating.
ITEM, RATER, LIKING, NOISE = 0.7, 0.5, 0.3, 0.8
DESIGNS = ("crossed", "three an item", "own raters", "groups of raters")
ANSWERS = {"numbers": None, "skewed five-point": [-1.9, -1.4, -0.8, 0.0], "yes or no": [0.4]}
SHIFT = 0.4


def assigned(design, raters, items, rng):
    """Each rating's item, rater and group."""
    if design == "crossed":
        # Everyone rates everything, or in the largest studies every so many items, up to 10,000 ratings.
        each = min(raters, 10_000 // items)
        item, turn = np.divmod(np.arange(items * each), each)
        return item, (item // 2 + turn * (raters // each)) % raters, item % 2
    pool = raters // 2 if design == "own raters" else raters
    # Some raters do much more than others.
    keys = rng.exponential(size=(items, pool)) / rng.lognormal(0, 0.5, pool)
    rater = keys.argsort(axis=1)[:, :3]
    item, rater = np.repeat(np.arange(items), rater.shape[1]), rater.ravel()
    if design == "groups of raters":
        return item, rater, rater % 2
    return item, rater + (item % 2 * pool if design == "own raters" else 0), item % 2


def true_mean(shift, liking, cuts):
    spread = np.sqrt(ITEM**2 + RATER**2 + liking**2 + NOISE**2)
    return shift if cuts is None else stats.norm.sf(cuts, shift, spread).sum()


def study(design, raters, items, liking, cuts, shift, rng):
    item, rater, group = assigned(design, raters, items, rng)
    # Between groups of raters, it is the items that one group likes more.
    liker = item if design == "groups of raters" else rater
    latent = shift * group + rng.normal(0, ITEM, items)[item] + rng.normal(0, RATER, raters)[rater]
    latent += rng.normal(0, liking, (liker.max() + 1, 2))[liker, group] + rng.normal(0, NOISE, len(item))
    value = latent if cuts is None else np.searchsorted(cuts, latent).astype(float)
    return pd.DataFrame({"value": value, "group": np.array(["a", "b"])[group], "item": item, "rater": rater})


def cell(numbered):
    number, (design, (raters, items), liking, answers) = numbered
    rng, cuts, found = np.random.default_rng([SEED, number]), ANSWERS[answers], []
    with threadpool_limits(1):
        for shift in (0, SHIFT) * (REPEATS // 2):
            rows = study(design, raters, items, liking, cuts, shift, rng)
            b = compare_groups(Scores("", rows), "a")["b"]
            # As when a group got only one rater.
            if b.difference.interval is None:
                continue
            mean = true_mean(shift, liking, cuts)
            truth = mean - true_mean(0, liking, cuts)
            plain = stats.ttest_ind(*(rows["value"][rows["group"] == name] for name in "ba")).confidence_interval()
            ends = ((b.difference.interval, truth), (plain, truth), (b.mean.interval, mean))
            found.append([shift, *(low <= true <= high for (low, high), true in ends)])
    table = pd.DataFrame(found, columns=["shift", "ours", "t", "mean"])
    null = table[table["shift"] == 0]
    return {"design": design, "raters": raters, "items": items, "liking": liking, "answers": answers} | {
        "covers": table["ours"].mean(),
        "t-test covers": table["t"].mean(),
        "false finding": 1 - null["ours"].mean(),
        "t-test's false finding": 1 - null["t"].mean(),
        "mean covers": table["mean"].mean(),
    }


if __name__ == "__main__":
    with ProcessPoolExecutor() as pool:
        cells = pd.DataFrame(pool.map(cell, enumerate(product(DESIGNS, SIZES, (0, LIKING), ANSWERS))))
    figures = list(cells.columns[5:])
    print_table(cells.round(3).to_numpy().tolist(), list(cells.columns))
    for key in ("design", "raters", "liking", "answers"):
        print(cells.groupby(key)[figures].mean().round(3).to_string(), "\n")
    print(cells[figures].agg(["mean", "min", "max"]).round(3).to_string())
