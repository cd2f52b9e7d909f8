"""Coverage, false findings and power of `estimate`. All ratings are simulated.

Two systems have 400 items each, and 50 of each are audited. Every run draws new items, raters, prompts and stories.
"Unadjusted" is the t interval that takes items as independent, in the same runs.
Usage: estimate_coverage.py [RUNS SEED]
"""

import sys
from typing import NamedTuple

import numpy as np
from _timing import print_table
from scipy.stats import norm

from empdata.reports.inference.prediction_powered import Memberships, SingleRatings, powered_mean

RUNS, SEED = map(int, sys.argv[1:] or (2000, 20270108))
ITEMS = 400


class Design(NamedTuple):
    """Standard deviations are on a scale where an item's is 1, and a rating's noise is 0.6."""

    raters: int = 50
    ratings_per_item: int = 1
    rater_bias: float = 0
    rater_lean: float = 0
    uneven_workloads: bool = False
    separate_raters: bool = False
    prompts: int = 0
    stories: int = 0
    audited: tuple[int, int] = (50, 50)
    spread: tuple[float, float] = (1, 1)
    # The share of each answer, from the lowest. Without them, answers are numbers.
    shares: tuple[float, ...] = ()
    model_noise: float = 0.5


RARE, EVEN, SKEWED = (0.95, 0.05), (0.5, 0.5), (0.85, 0.06, 0.04, 0.03, 0.02)
LIKERT = (0.04, 0.08, 0.18, 0.35, 0.35)
DESIGNS = {
    "four raters who each lean to a system": Design(4, 2, 0.3, 0.7),
    "the same, one rating an item": Design(4, 1, 0.3, 0.7),
    "the same, leaning slightly": Design(4, 1, 0.1, 0.2),
    "three raters who lean, all rate all, five points": Design(3, 3, 0.3, 0.4, shares=LIKERT),
    "ten raters who lean, uneven workloads": Design(10, 2, 0.3, 0.4, uneven_workloads=True),
    "three biased raters for each system": Design(3, 2, 0.5, separate_raters=True),
    "ten shared prompts": Design(prompts=10),
    "pairs that share stories, twenty uses each": Design(stories=40, audited=(150, 150)),
    "30 items with SD 1.5, 300 with SD 0.5": Design(audited=(30, 300), spread=(1.5, 0.5)),
    "5% yes, 50 audited items": Design(shares=RARE),
    "5% yes, a nearly perfect model": Design(shares=RARE, model_noise=0),
    "10% yes, 30 against 300 audited": Design(shares=(0.9, 0.1), audited=(30, 300)),
    "85% at the lowest of five points": Design(shares=SKEWED),
    "50 alike raters, numbers": Design(),
    "50 alike raters, five points": Design(shares=LIKERT),
    "50 alike raters, 50% yes": Design(shares=EVEN),
    "ten alike raters, three ratings an item": Design(10, 3),
    "four alike raters, all rate all": Design(4, 4),
    "four alike raters, one rating an item": Design(4, 1),
}


def convert_to_answers(latent, spread, shares):
    """Cut `latent`, whose SD in the population is `spread`, into answers from 0 with the given `shares`."""
    return np.searchsorted(spread * norm.ppf(np.cumsum(shares)[:-1]), latent) * 1.0 if shares else latent


def simulate_group(design, group, shift, shared_effects, rng):
    """Return the arguments of `powered_mean` for one system, whose latent mean is `shift`."""
    bias, prompt_effect, audit_order = shared_effects
    quality, cluster, stories = design.spread[group] * rng.normal(size=ITEMS), np.arange(ITEMS) + group * ITEMS, None
    missed = np.zeros(ITEMS)
    if design.prompts:
        cluster = np.arange(ITEMS) % design.prompts
        missed = prompt_effect[cluster] + rng.normal(0, 0.3, design.prompts)[cluster]
    if design.stories:
        first = np.arange(ITEMS) % design.stories
        pairs = np.c_[first, (first + rng.integers(1, design.stories, ITEMS)) % design.stories]
        missed = rng.normal(0, 0.5, design.stories)[pairs].sum(axis=1)
        stories = Memberships(np.repeat(np.arange(ITEMS), 2), pairs.ravel() + group * design.stories)
    audited = audit_order[group][: design.audited[group]]
    workload = np.arange(1, design.raters + 1) if design.uneven_workloads else 1
    waits = rng.exponential(size=(len(audited), design.raters)) * workload
    rater = np.argsort(waits)[:, : design.ratings_per_item].ravel() + design.separate_raters * group * design.raters
    item = np.repeat(audited, design.ratings_per_item)
    rater_effect = bias + rng.normal(0, design.rater_lean, len(bias))
    noise = 0.6 if design.model_noise else 0.1
    latent = shift + (quality + missed)[item] + rater_effect[rater] + rng.normal(0, noise, len(item))
    spread = np.sqrt(1 + noise**2 + design.rater_bias**2 + design.rater_lean**2)
    value = convert_to_answers(latent, spread, design.shares)
    model = convert_to_answers(shift + quality + design.model_noise * rng.normal(0.3, 1, ITEMS), spread, design.shares)
    people = np.full(ITEMS, np.nan)
    people[audited] = value.reshape(len(audited), -1).mean(axis=1)
    bounds = (0, len(design.shares) - 1) if design.shares else (-np.inf, np.inf)
    return people, model, np.ones(ITEMS), cluster, SingleRatings(item, rater, value), stories, bounds


def estimate_means(arguments, group):
    """Return the default mean and the unadjusted one."""
    return powered_mean(*arguments), powered_mean(*arguments[:3], np.arange(ITEMS) + group * ITEMS)


def run_study(design, shift, rng):
    truth = np.arange(len(design.shares)) @ design.shares if design.shares else 0
    shared_effects = (
        rng.normal(0, design.rater_bias, 2 * design.raters),
        rng.normal(0, 0.5, design.prompts),
        [rng.permutation(ITEMS) for _ in range(2)],
    )
    first, second, shifted = (
        estimate_means(simulate_group(design, group, mean, shared_effects, rng), group)
        for group, mean in ((0, 0), (1, 0), (1, shift))
    )
    intervals = [mean.estimate.interval or (np.nan, np.nan) for mean in first]
    p_values = [b.minus(a).estimate.p for other in (second, shifted) for a, b in zip(first, other, strict=True)]
    return [low <= truth <= high for low, high in intervals] + [p is not None and p < 0.05 for p in p_values]


if __name__ == "__main__":
    rows = []
    for index, (name, design) in enumerate(DESIGNS.items()):
        rng = np.random.default_rng([SEED, index])
        shift = 0.4 if design.ratings_per_item > 1 else 0.7 if len(design.shares) == 2 else 0.5
        rates = np.mean([run_study(design, shift, rng) for _ in range(RUNS)], axis=0)
        rows.append([name, *(f"{rate:.1%}" for rate in rates)])
    print_table(rows, ["design", "covers", "unadjusted", "false findings", "unadjusted", "power", "unadjusted"])
