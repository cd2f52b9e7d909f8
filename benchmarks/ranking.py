"""`rank`: its time on Ruddit's real answers; and on simulated ones, its intervals and what top-ups save."""

import sys
from collections import Counter
from dataclasses import replace
from functools import partial

import numpy as np
from _data import shared
from _timing import EMPDATA, command, print_table
from scipy.special import expit
from scipy.stats import spearmanr

from empdata.pipelines.conclusions.vote_design import add_shared_units
from empdata.pipelines.sampling.designs import balanced_sets
from empdata.reports.ranking.bradley_terry import bradley_terry
from empdata.reports.ranking.counting import counting
from empdata.reports.ranking.next_sets import next_sets
from empdata.schemas.comparisons import Comparisons
from empdata.schemas.design import StudyDesign

ITEMS, SPREAD, PAIRS = 200, 2, 4000
NAMES = np.array([f"{number:03}" for number in range(ITEMS)], object)
FIRST_SEED, RUNS = 1000, 100


def random_sets(rng, count, size, items=ITEMS):
    sets = rng.integers(items, size=(4 * count + 100, size))
    return sets[(np.diff(np.sort(sets), axis=1) > 0).all(axis=1)][:count]


def answered(rng, sets, scores, kind="ranking", cluster=None):
    """`scores` has the true score at each place. With Gumbel noise, the highest is a choice by Luce's rule."""
    ranks = (scores + rng.gumbel(size=sets.shape)).argsort(axis=1).argsort(axis=1)
    is_best = ranks == sets.shape[1] - 1
    if kind == "best-worst":
        worst = np.where(is_best, -np.inf, rng.gumbel(size=sets.shape) - scores).argmax(axis=1)
        ranks = is_best * 1 - np.eye(sets.shape[1])[worst]
    tiers = is_best if kind == "best only" else ranks
    return Comparisons(NAMES[: sets.max() + 1], sets, tiers.astype(np.int8), StudyDesign(context=cluster))


def held(scores, truth):
    return np.mean((scores.low <= truth) & (truth <= scores.high))


def items_covered(rng, count, size, kind, spread=SPREAD):
    truth = rng.normal(0, spread, ITEMS)
    c, many = (answered(rng, sets := random_sets(rng, n, size), truth[sets], kind) for n in (count, 300_000))
    return held(counting(c), counting(many, intervals=False).score), held(bradley_terry(c), truth - truth.mean())


def systems_covered(rng, posts, is_clustered=True):
    """Four systems reply to each post, and three raters judge each pair. A reply is off its system's mean by sd 1."""
    systems, pairs = rng.normal(size=4), np.repeat(np.transpose(np.triu_indices(4, 1)), 3, axis=0)
    sets, post = np.tile(pairs, (posts, 1)), np.repeat(np.arange(posts), len(pairs))
    replies = systems + rng.normal(size=(posts, 4))
    c = answered(rng, sets, replies[post[:, None], sets], cluster=post if is_clustered else None)
    return compute_coverage(c, systems, np.sqrt(2))


def compute_coverage(c, systems, noise):
    """The truth is what endless data would give, where `noise` is the SD of a pair's difference around its mean."""
    points, weights = np.polynomial.hermite_e.hermegauss(40)
    wins = (expit((systems[:, None] - systems)[..., None] + noise * points) @ weights / weights.sum()).sum(axis=1)
    limit = np.zeros(len(systems))
    for _ in range(60):
        limit += (wins - expit(limit[:, None] - limit).sum(axis=1)) * 4 / len(systems)
    return held(counting(c), 2 * (wins - 0.5) / (len(systems) - 1) - 1), held(bradley_terry(c), limit - limit.mean())


def simulate_raters(rng, system_count=4, workloads=(10,) * 6, taste=0.7, prompt_count=0):
    """Each rater judges every pair `workloads` times, and is off each system's mean by a normal taste."""
    systems, pairs = rng.normal(0, 0.7, system_count), np.transpose(np.triu_indices(system_count, 1))
    rater = np.repeat(np.arange(len(workloads)), np.array(workloads) * len(pairs))
    sets = np.tile(pairs, (sum(workloads), 1))
    scores = (systems + rng.normal(0, taste, (len(workloads), system_count)))[rater[:, None], sets]
    prompt = np.arange(len(sets)) // len(pairs) % prompt_count if prompt_count else None
    if prompt_count:
        scores += rng.normal(size=(prompt_count, system_count))[prompt[:, None], sets]
    c = replace(answered(rng, sets, scores), design=StudyDesign(rater=rater, context=prompt))
    return compute_coverage(c, systems, np.sqrt(2 * (taste**2 + bool(prompt_count))))


def simulate_shared_replies(rng, reply_count=30):
    """Each of four systems has `reply_count` replies, and each reply is in about ten pairs. The posts are unknown."""
    systems, sets = rng.normal(0, 0.7, 4), np.tile(np.transpose(np.triu_indices(4, 1)), (100, 1))
    replies = sets * reply_count + rng.integers(reply_count, size=sets.shape)
    c = answered(rng, sets, systems[sets] + rng.normal(size=4 * reply_count)[replies])
    return compute_coverage(add_shared_units(c, replies), systems, np.sqrt(2))


def designs(first_seed=240_000, runs=2000, cells=slice(None)):
    studies = {
        "4 systems, 6 raters with tastes": simulate_raters,
        "the same, without tastes": partial(simulate_raters, taste=0),
        "2 systems, 6 raters with tastes": partial(simulate_raters, system_count=2, workloads=(40,) * 6),
        "6 raters, of whom one gives half": partial(simulate_raters, workloads=(30, 10, 8, 6, 4, 2)),
        "4 systems, 20 prompts": partial(systems_covered, posts=20),
        "6 raters with tastes, on 20 prompts": partial(simulate_raters, workloads=(20,) * 6, prompt_count=20),
        "replies that are in ten pairs each": simulate_shared_replies,
    }
    for name, study in list(studies.items())[cells]:
        shares = np.mean([study(np.random.default_rng(first_seed + run)) for run in range(runs)], axis=0)
        print(f"{name}: counting {shares[0]:.1%}, Bradley-Terry {shares[1]:.1%}", flush=True)


def coverage():
    studies = {
        "4,000 pairs": (partial(items_covered, count=PAIRS, size=2, kind="ranking"), RUNS),
        "4,000 pairs, sd 1": (partial(items_covered, count=PAIRS, size=2, kind="ranking", spread=1), RUNS),
        "1,000 pairs": (partial(items_covered, count=1000, size=2, kind="ranking"), RUNS),
        "2,000 best-worst answers on 4": (partial(items_covered, count=2000, size=4, kind="best-worst"), RUNS),
        "2,000 rankings of 4": (partial(items_covered, count=2000, size=4, kind="ranking"), RUNS),
        "2,000 picks of the best of 4": (partial(items_covered, count=2000, size=4, kind="best only"), RUNS),
        "4 systems, 10 posts": (partial(systems_covered, posts=10), 10 * RUNS),
        "4 systems, 50 posts": (partial(systems_covered, posts=50), 10 * RUNS),
        "the same, ignoring posts": (partial(systems_covered, posts=50, is_clustered=False), 10 * RUNS),
    }
    rows = []
    for name, (study, runs) in studies.items():
        shares = np.mean([study(np.random.default_rng(FIRST_SEED + run)) for run in range(runs)], axis=0)
        rows.append([name, *(f"{share:.1%}" for share in shares)])
    print_table(rows, ("simulated study", "counting", "Bradley-Terry"))


def correlations(seed, first_times=10, step=400):
    """Pairs, and the correlation with the true scores: at random, then after the first pass and each top-up."""
    rng = np.random.default_rng(seed)
    truth = rng.normal(0, SPREAD, ITEMS)

    def correlation(c):
        return spearmanr(bradley_terry(c, intervals=False).score, truth).statistic

    found = [(PAIRS, correlation(answered(rng, sets := random_sets(rng, PAIRS, 2), truth[sets])))]
    new, asked, parts = balanced_sets(NAMES, 2, first_times, seed), Counter(), []
    while True:
        asked.update(map(frozenset, new))
        parts.append(answered(rng, sets := np.array(new).astype(int), truth[sets]))
        c = Comparisons(NAMES, np.vstack([one.candidates for one in parts]), np.vstack([one.tiers for one in parts]))
        found.append((len(c), correlation(c)))
        if len(c) >= PAIRS:
            return found
        new = next_sets(c, [NAMES], 2, step, seed + len(c), asked, 10)


def top_ups():
    rows = []
    for step in (400, 1000):
        pairs, means = np.mean([correlations(FIRST_SEED + run, step=step) for run in range(RUNS)], axis=0).T
        target = means[0]
        needed = np.interp(target, means[1:], pairs[1:], right=np.inf)
        rows.append([step, f"{target:.4f}", f"{needed:.0f}", f"{needed / PAIRS:.0%}", "70%"])
    print_table(rows, ("pairs in a top-up", "Spearman of 4,000 random pairs", "pairs to match it", "share", "target"))


def speed():
    rows = []
    for method in ("counting", "bradley-terry"):
        arguments = "rank", shared("best-worst/ruddit.csv"), "--method", method, "--json"
        seconds, megabytes, _ = command(*EMPDATA, *arguments, times=3)
        rows.append([method, f"{seconds:.1f} s", f"{megabytes:.0f} MB", "5 s", "met" if seconds <= 5 else "MISSED"])
    print_table(rows, ("rank on Ruddit (real)", "time", "memory", "target", ""))


if __name__ == "__main__":
    for part in (coverage, designs, top_ups, speed):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
