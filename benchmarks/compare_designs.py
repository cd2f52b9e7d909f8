"""Coverage and power of `compare` in designs with unequal spreads, shared stories and shared prompts.

All ratings are simulated. Arguments: the runs in a cell, the seed, and parts of the names of the cells to run.
"""

import sys
from functools import partial

import numpy as np
import pandas as pd
from scipy import stats
from threadpoolctl import threadpool_limits

from empdata.corpora.formats.any_file import read_table
from empdata.corpora.ratings.design_columns import add_context_column
from empdata.reports.inference.groups import compare_groups
from empdata.schemas.scores import Scores

RUNS, SEED = 2000, 20270108
RATERS, RATINGS_PER_ITEM = 12, 3


def rate_items(group, item_effect, rng, *, preference=0.0, rater_sd=0.3, own_raters=False):
    """Return three ratings of each item, by raters with uneven workloads."""
    keys = rng.exponential(size=(len(group), RATERS)) / rng.lognormal(0, 0.5, RATERS)
    item = np.repeat(np.arange(len(group)), RATINGS_PER_ITEM)
    rater = keys.argsort(axis=1)[:, :RATINGS_PER_ITEM].ravel() + own_raters * RATERS * group[item]
    value = item_effect[item] + (rng.normal(size=2 * RATERS)[rater] * np.broadcast_to(rater_sd, 2)[group[item]])
    value += rng.normal(0, preference, (2 * RATERS, 2))[rater, group[item]] + rng.normal(0, 0.8, len(item))
    return pd.DataFrame({"value": value, "group": np.array(["a", "b"])[group[item]], "item": item, "rater": rater})


def simulate_items(rng, sizes, item_sd=(0.7, 0.7), cuts=None, **options):
    group = np.repeat([0, 1], sizes)
    rows = rate_items(group, rng.normal(0, np.take(item_sd, group)), rng, **options)
    return rows if cuts is None else rows.assign(value=np.searchsorted(cuts, rows["value"]).astype(float))


def simulate_pairs(rng, *, is_nested):
    """Return 200 pairs of 40 stories, each used ten times. If `is_nested`, each group has its own 20 stories."""
    size = 20 if is_nested else 40
    rings = [offset + rng.permutation(size) for offset in range(0, 40, size) for _ in range(5)]
    stories = np.vstack([np.c_[ring, np.roll(ring, 1)] for ring in rings])
    group = stories[:, 0] // size if is_nested else rng.permutation(200) % 2
    rows = rate_items(group, rng.normal(0, 0.5, 40)[stories].sum(axis=1) + rng.normal(0, 0.4, 200), rng)
    return rows.assign(story_a=stories[rows["item"], 0], story_b=stories[rows["item"], 1])


def simulate_prompts(rng, *, is_nested):
    """Return ten replies for each of 15 prompts and two systems. The prompt is detected, as it is in a file."""
    cell = np.arange(300) // 10
    prompt = cell if is_nested else cell // 2
    effect = rng.normal(0, 0.5, 30)[prompt] + rng.normal(0, 0.5, 30)[cell] + rng.normal(0, 0.4, 300)
    rows = rate_items(cell % 2, effect, rng)
    table = read_table(pd.DataFrame({"prompt": prompt}), ["prompt"])
    rows = add_context_column([table], rows.assign(table=0, index=rows["item"]), [], [])
    return rows.assign(within=pd.factorize(rows["within"])[0])


CELLS = {
    "30 items with SD 1.5, 300 with SD 0.5": partial(simulate_items, sizes=(300, 30), item_sd=(0.5, 1.5)),
    "pairs, each group its own stories": partial(simulate_pairs, is_nested=True),
    "prompts under both systems": partial(simulate_prompts, is_nested=False),
    "equal spreads, 30 items and 300": partial(simulate_items, sizes=(300, 30)),
    "equal spreads, 15 items each, raters who favour a group": partial(simulate_items, sizes=(15, 15), preference=0.3),
    "equal spreads, each group its own raters": partial(simulate_items, sizes=(50, 50), own_raters=True),
    "pairs, stories in both groups": partial(simulate_pairs, is_nested=False),
    "prompts under one system each": partial(simulate_prompts, is_nested=True),
    "30 items with SD 0.5, 300 with SD 1.5": partial(simulate_items, sizes=(300, 30), item_sd=(1.5, 0.5)),
    "own raters with SD 0.2 and 0.8": partial(simulate_items, sizes=(100, 30), own_raters=True, rater_sd=(0.2, 0.8)),
    "5% yes, 30 items and 300": partial(simulate_items, sizes=(300, 30), cuts=[1.8]),
    "skewed five-point, 30 items and 300": partial(simulate_items, sizes=(300, 30), cuts=[-1.9, -1.4, -0.8, 0]),
}


def measure_cell(name, runs, rng):
    """Return the coverage and the power. Where spreads are equal, the power of the model that assumes so follows.

    No study has a true difference, so each interval that misses 0 is a false finding. Adding a constant to a group
    shifts its interval by that constant, so power is that for a shift of 2.8 true standard errors.
    """
    intervals, models = [], (False, True) if name.startswith("equal spreads") else (False,)
    for _ in range(runs):
        scores = Scores("", CELLS[name](rng))
        intervals.append(
            [compare_groups(scores, "a", equal_variances=flag)["b"].difference.interval for flag in models]
        )
    low, high = np.moveaxis(np.array(intervals), 2, 0)
    shift = stats.norm.ppf([0.975, 0.8]).sum() * ((low + high) / 2)[:, 0].std()
    return [((low <= 0) & (high >= 0))[:, 0].mean(), *(low + shift > 0).mean(axis=0)]


if __name__ == "__main__":
    runs, seed = map(int, sys.argv[1:3] or (RUNS, SEED))
    print("cell: coverage, power, power with equal variances")
    with threadpool_limits(1):
        for index, name in enumerate(CELLS):
            if any(part in name for part in sys.argv[3:] or [""]):
                results = measure_cell(name, runs, np.random.default_rng([seed, index]))
                print(f"{name}: {', '.join(f'{share:.1%}' for share in results)}", flush=True)
