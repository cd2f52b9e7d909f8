"""Two checks on simulated ratings: whether a study that `plan --detect` sized finds its difference, and whether
`compare`'s intervals for preferences hold the truth."""

import logging

import numpy as np
import pandas as pd
from _timing import print_table
from scipy import stats
from threadpoolctl import threadpool_limits

import empdata
from empdata.reports.inference.groups import compare_groups
from empdata.schemas.scores import Scores

STUDIES = 400
logging.getLogger("empdata").setLevel(logging.ERROR)


def three_each(items, raters, rng):
    return np.repeat(np.arange(items), 3), rng.random((items, raters)).argsort(axis=1)[:, :3].ravel()


def rated(items, raters, liking, difference, rng):
    item, rater = three_each(items, raters, rng)
    value = difference * (item % 2) + rng.normal(0, 0.7, items)[item] + rng.normal(0, 0.5, raters)[rater]
    value += rng.normal(0, liking, (raters, 2))[rater, item % 2] + rng.normal(0, 0.8, len(item))
    return pd.DataFrame({"item": item, "rater": rater, "group": np.array(["a", "b"])[item % 2], "value": value})


def power(liking, difference, rng):
    """Each study is planned from a pilot of its own, with 100 items and 10 raters."""
    found = []
    for _ in range(STUDIES):
        plan = empdata.plan(rated(100, 10, liking, 0, rng), by="group", detect=difference).iloc[0]
        study = rated(plan["items"], plan["raters"], liking, difference, rng)
        found.append([plan["items"], plan["raters"], compare_groups(Scores("", study), "a")["b"].difference.p < 0.05])
    items, raters, _ = np.median(found, axis=0)
    return [liking, difference, items, raters, np.mean(found, axis=0)[2]]


def preferences(items, raters, rng):
    found, lead = [], 0.3
    truth = 2 * stats.norm.cdf(lead / np.sqrt(0.7**2 + 0.4**2 + 1)) - 1
    for _ in range(STUDIES):
        item, rater = three_each(items, raters, rng)
        wins = (
            lead + rng.normal(0, 0.7, items)[item] + rng.normal(0, 0.4, raters)[rater] + rng.normal(size=len(item)) > 0
        )
        votes = pd.DataFrame({"prompt": item, "rater": rater, "model_a": "x", "model_b": "y"})
        votes["winner"] = np.where(wins, "y", "x")
        low, high = empdata.compare(votes, best="winner", within="prompt", baseline="x")["difference_ci"][1]
        plain = stats.ttest_1samp(2 * wins - 1, 0).confidence_interval()
        found.append([low <= truth <= high, plain.low <= truth <= plain.high])
    return [raters, items, *np.mean(found, axis=0)]


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    with threadpool_limits(1):
        rows = [power(liking, difference, rng) for liking in (0, 0.3) for difference in (0.25, 0.5)]
        print_table(rows, ("raters' liking", "difference", "median items", "median raters", "found; 0.8 was asked"))
        rows = [preferences(items, raters, rng) for raters, items in ((5, 30), (5, 300), (10, 100), (30, 300))]
        print_table(rows, ("raters", "prompts", "covers", "t-test covers"))
