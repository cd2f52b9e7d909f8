"""How often the intervals of `agreement --new-raters` hold the population's value. All ratings are simulated."""

import sys
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
from _timing import print_table, timed
from scipy.stats import norm

from empdata.reports.agreement.summary import AgreementOptions, agreement_row
from empdata.schemas.ratings import Ratings
from empdata.schemas.scale import Scale


class People(NamedTuple):
    """Standard deviations among raters, where that of the items is 1."""

    bias: float
    log_noise: float
    favour: float


PEOPLE = {"bias and noise": People(0.4, 0.3, 0), "favouring a group": People(0.5, 0.4, 0.7)}
ANSWERS = {
    "five points": (Scale("ordinal", 1, 5, points=5), [0.04, 0.08, 0.18, 0.35, 0.35]),
    "yes or no": (Scale("nominal", 1, 2, ("no", "yes"), points=2), [0.7, 0.3]),
}
DESIGNS = ("crossed", "partly crossed", "uneven", "nested")
RATERS, ITEMS = (5, 10, 30, 100), (30, 200, 1000)
NOISE = 0.7
RUNS, SEED = 600, 2026
# The figures of --all are simulated only here, where the raters' part is large, to save time.
EVERYTHING_AT = (10, 200)


def answers(item, rater, people, shares, rng):
    """An item's worth, plus the rater's bias, liking for the item's group, and noise, cut into answers."""
    worth, group = rng.normal(size=item.max() + 1), rng.random(item.max() + 1) < 0.5
    bias, log_noise, favour = (rng.normal(0, spread, rater.max() + 1)[rater] for spread in people)
    hidden = worth[item] + bias + favour * group[item] + NOISE * np.exp(log_noise) * rng.normal(size=len(item))
    spread = np.sqrt(1 + people.bias**2 + people.favour**2 / 2 + NOISE**2 * np.exp(2 * people.log_noise**2))
    return np.searchsorted(spread * norm.ppf(np.cumsum(shares)[:-1]), hidden) + 1.0


def who_rates_what(design, raters, items, rng):
    if design == "crossed":
        return np.nonzero(np.ones((items, raters)))
    if design == "nested":
        teams = raters // 3
        return np.nonzero(np.arange(items)[:, None] % teams == np.arange(raters) % teams)
    # Three raters an item. In the uneven design, the k-th busiest is drawn 1/k as readily as the busiest.
    waits = rng.exponential(size=(items, raters)) * (np.arange(1, raters + 1) if design == "uneven" else 1)
    return np.repeat(np.arange(items), 3), np.argpartition(waits, 3)[:, :3].ravel()


def population(people, scale, shares, rng, pairs=8_000_000):
    """From the definitions, on items that each have two raters of their own."""
    a, b = answers(np.arange(2 * pairs) // 2, np.arange(2 * pairs), people, shares, rng).reshape(-1, 2).T
    share = np.bincount(np.r_[a, b].astype(int)) / (2 * pairs)
    rank, apart, points = np.cumsum(share) - share / 2, np.abs(a - b), np.arange(scale.points)
    # Ordinal alpha is the correlation of mid-ranks. On two answers, nominal alpha is the same.
    found = {"alpha": np.corrcoef(rank[a.astype(int)], rank[b.astype(int)])[0, 1]}
    found |= {"ppa": 1 - apart.mean() / points[-1], "exact": np.mean(apart == 0), "within_1": np.mean(apart <= 1)}
    found |= dict.fromkeys(("icc_1_1", "icc_2_1"), np.corrcoef(a, b)[0, 1])
    spread = (1 - share @ share) / (scale.points * points[-1])
    credit = 1 - ((points[:, None] - points) / points[-1]) ** 2
    for name, observed, chance in (
        ("fleiss_kappa", found["exact"], share @ share),
        ("gwet_ac1", found["exact"], scale.points * spread),
        ("gwet_ac2", 1 - np.mean((apart / points[-1]) ** 2), credit.sum() * spread),
    ):
        found[name] = (observed - chance) / (1 - chance)
    return found


def coverage(design, raters, items, people, scale, shares, truth, rng):
    """For each figure, the share of runs that hold the truth. A value without an interval counts as a miss."""
    held, everything = [], (raters, items) == EVERYTHING_AT
    for _ in range(RUNS):
        item, rater = who_rates_what(design, raters, items, rng)
        ratings = Ratings.from_codes(item, rater, answers(item, rater, people, shares, rng), scale)
        count, single = 1 / np.mean(1 / np.bincount(item)), truth["icc_1_1"]
        wanted = truth | {"reliability": count * single / (1 + (count - 1) * single)}
        for method in ("new raters", "items only"):
            row = agreement_row(ratings, AgreementOptions(everything=everything, new_raters=method == "new raters"))
            for name, value in wanted.items():
                if row.get(name) is not None:
                    low, high = row[f"{name}_ci"] or (np.nan, np.nan)
                    held.append((name, method, low <= value <= high, high - low))
    runs = pd.DataFrame(held, columns=["figure", "method", "held", "width"])
    return runs.groupby(["figure", "method"], sort=False).mean().reset_index()


def simulate():
    rng, cells = np.random.default_rng(SEED), []
    for (kind, people), (answer, (scale, shares)) in product(PEOPLE.items(), ANSWERS.items()):
        truth = population(people, scale, shares, rng)
        print(f"{kind}, {answer}: alpha is {truth['alpha']:.3f} in the population", file=sys.stderr, flush=True)
        for design, raters, items in product(DESIGNS, RATERS, ITEMS):
            found = coverage(design, raters, items, people, scale, shares, truth, rng)
            cells.append(found.assign(design=design, raters=raters, items=items, people=kind, answers=answer))
    return pd.concat(cells, ignore_index=True)


def print_coverage(title, cells, by):
    rows = []
    for key, group in cells.groupby(by, sort=False):
        new, old = (group[group["method"] == method] for method in ("new raters", "items only"))
        shares = (new["held"].mean(), new["held"].min(), new["held"].max(), old["held"].mean(), old["held"].min())
        wider = np.median(new["width"].to_numpy() / old["width"].to_numpy())
        rows.append([*key, len(new), *(f"{share:.1%}" for share in shares), f"{wider:.2f}"])
    print(f"\n{title}\n")
    print_table(rows, [*by, "cells", "new raters", "lowest", "highest", "items only", "lowest", "times as wide"])


def seconds_for_a_million(everything):
    rng, (scale, shares) = np.random.default_rng(SEED), ANSWERS["five points"]
    item = np.arange(1_000_000) // 5
    rater = (rng.integers(2000, size=200_000)[item] + 7 * (np.arange(len(item)) % 5)) % 2000
    ratings = Ratings.from_codes(item, rater, answers(item, rater, PEOPLE["bias and noise"], shares, rng), scale)
    return timed(lambda: agreement_row(ratings, AgreementOptions(everything=everything, new_raters=True)))[0]


if __name__ == "__main__":
    cells = simulate()
    enough, alphas = cells[cells["raters"] >= 10], cells[cells["figure"] == "alpha"]
    print_coverage(f"Simulated ratings, {RUNS} runs a cell. From ten raters up:", enough, ["figure"])
    print_coverage("With five raters:", cells[cells["raters"] < 10], ["figure"])
    print_coverage("Alpha:", alphas, ["design", "raters", "items"])
    lowest = enough[enough["method"] == "new raters"].nsmallest(8, "held").drop(columns=["method", "width"])
    print(f"\nThe lowest cells from ten raters up:\n\n{lowest.round(3).to_string(index=False)}")
    held = alphas["held"][(alphas["raters"] >= 10) & (alphas["method"] == "new raters")]
    met = 0.93 <= held.mean() <= 0.97 and held.min() >= 0.9
    print(f"\nAlpha covers 93% to 97% overall, and 90% or more in each cell: {'met' if met else 'MISSED'}")
    print(f"A million ratings by 2,000 raters: {seconds_for_a_million(False):.1f} s")
    print(f"The same with --all: {seconds_for_a_million(True):.1f} s")
