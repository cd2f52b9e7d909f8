"""Replay real crowd ratings under a budget. A method sees only the ratings that it asks for, in a random order."""

import json
import sys
import warnings

import pandas as pd
from _replaying import adaptive, even, labels, score
from _studies import REAL

SEEDS = 20


def crowd_kit(held):
    from crowdkit.aggregation import DawidSkene

    with warnings.catch_warnings(action="ignore"):
        found = DawidSkene(n_iter=100).fit_predict(
            held.rename(columns={"item": "task", "rater": "worker", "value": "label"})
        )
    return found.to_frame("value")


def of_categories(study):
    for each in (3, 10 / 3, 4, 5, 10):
        held = even(study, each)
        yield "majority", each, labels(study, held, "majority")
        yield "crowd-kit", each, crowd_kit(held)
        yield "auto", each, labels(study, held)
    for method, first, budgets, options in (
        ("auto + top-up from 2", 2, (3, 10 / 3, 4, 5), {"revoke": False}),
        ("auto + top-up from 2 + revoke", 2, (3, 10 / 3, 4, 5), {}),
        ("auto + top-up from 1 in rounds of 0.1 + revoke", 1, (3, 10 / 3), {"step": 0.1}),
    ):
        for budget, held in adaptive(study, first, budgets, **options):
            yield method, budget, labels(study, held)


def of_a_scale(study):
    for each in (1, 4 / 3, 1.5, 2, 3, 4):
        held = even(study, each)
        yield "mean", each, labels(study, held, "mean")
        yield "auto", each, labels(study, held)
        yield "auto + assist", each, labels(study, held, hints=study.hints)
    for budget, held in adaptive(study, 1, (4 / 3, 1.5, 2, 3)):
        yield "auto + assist + top-up from 1 + revoke", budget, labels(study, held, hints=study.hints)


if __name__ == "__main__":
    for name in sys.argv[1:] or REAL:
        rows = [
            (method, f"{each:.3g}", score(study, found))
            for study in map(REAL[name], range(SEEDS))
            for method, each, found in (of_categories if study.is_nominal else of_a_scale)(study)
        ]
        for method, scores in pd.DataFrame(rows, columns=["method", "ratings", "score"]).groupby("method", sort=False):
            means = scores.groupby("ratings", sort=False)["score"].mean().round(4)
            print(json.dumps({"set": name, "method": method} | means.to_dict()), flush=True)
