"""What each idea for better labels is worth at a third of today's ratings, on simulated studies and on real ones.

The product's way is a first pass of 2 (of 10) or 1 (of 4), rounds of top-ups without the weak raters, and `auto`,
assisted where items have features. Each later row changes that in one way. Name studies to run only those.
"""

import sys
from contextlib import nullcontext
from dataclasses import replace
from functools import cache
from unittest.mock import patch

import numpy as np
import pandas as pd
from _data import shared
from _replaying import adaptive, even, labels, read, score
from _studies import REAL, SIMULATED
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer

from empdata.pipelines.analysis import budget
from empdata.pipelines.analysis.assist import Hints
from empdata.reports.aggregation import dawid_skene, methods, rater_model

# The simulated scales are slower to fit.
SEEDS = dict.fromkeys(SIMULATED, 10) | dict.fromkeys(["yes-no", "yes-no, 3 questions", *REAL], 20)


def third(study, *, first=None, changed=None, finish=labels, **options):
    first = first or (2 if study.full == 10 else 1)
    with changed or nullcontext():
        ((_, held),) = adaptive(study, first, [study.full / 3], **options)
        return score(study, finish(study, held, hints=study.hints))


def heavy_tails(gap, variance, ends, side, normal=rater_model._surprise):
    """Student's t with 8 degrees of freedom: a rating that is far from the expected one counts for less."""
    pull, firmness = normal(gap, variance, ends, side)
    weight = np.minimum(9 / (8 + pull**2 * variance), 1)
    return pull * weight, firmness * weight


def as_one_question(study, held, hints):
    """So that a rater has one skill, or one bias, slope and noise, for all questions."""
    stacked = held.assign(item=held["item"] + " " + held["question"], question="all")
    if hints:
        place = dict(zip(study.truth, np.eye(study.truth.shape[1]), strict=True))
        hints = Hints(
            {f"{item} {name}": np.kron(place[name], row) for item, row in hints.vectors.items() for name in place}
        )
    found = labels(study, stacked, hints=hints)["all"]
    return found.set_axis(found.index.str.split(" ", expand=True)).unstack()


def assisted_top_ups(study):
    def fit(rated):
        return methods.assisted("rater-model", rated, study.hints.features(rated))

    return patch.object(budget, "METHODS", {"rater-model": fit})


def with_features(study, more):
    """Further features, with as much variance in all as the embeddings have."""
    own = np.stack(list(study.hints.vectors.values()))
    both = np.hstack([own, more * np.sqrt(own.var(axis=0).sum() / more.var(axis=0).sum())])
    return replace(study, hints=Hints(dict(zip(study.hints.vectors, both, strict=True))))


def curves(study):
    """Random Fourier features, with which the ridge regression can bend as one with a Gaussian kernel does."""
    own, rng = np.stack(list(study.hints.vectors.values())), np.random.default_rng(0)
    angles = own @ rng.normal(size=(own.shape[1], 100)) / np.sqrt(own.var(axis=0).sum())
    return np.hstack([np.cos(angles), np.sin(angles)])


def with_model_rater(study, answers):
    rows = pd.DataFrame({"question": "value", "item": answers.index, "rater": "model", "value": answers.to_numpy()})
    return replace(study, hints=replace(study.hints, models={"value": read(study, rows)}))


def comments():
    return pd.read_csv(shared("crowd/popquorn-texts.csv"), dtype=str, index_col="item")["text"]


@cache
def character_grams():
    counts = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 5), min_df=2, sublinear_tf=True).fit_transform(
        comments()
    )
    return pd.DataFrame(TruncatedSVD(300, random_state=0).fit_transform(counts), comments().index)


@cache
def toxicity():
    """The chance of "toxic" by Detoxify's original model, spread over the scale from 1 to 5."""
    from transformers import pipeline

    model = pipeline("text-classification", "unitary/toxic-bert", top_k=None, truncation=True)
    return comments().map(
        lambda text: 1 + 4 * next(one["score"] for one in model([text])[0] if one["label"] == "toxic")
    )


def ideas(name, study):
    """Each gives its score when called."""

    def rater_model_with(**changes):
        return lambda: third(study, changed=patch.multiple(rater_model, **changes))

    plain = "majority" if study.is_nominal else "mean"
    yield "plain, all ratings", lambda: score(study, labels(study, even(study, study.full), plain))
    yield "the product's way", lambda: third(study)
    yield "no top-ups", lambda: score(study, labels(study, even(study, study.full / 3), hints=study.hints))
    yield "rounds of 0.1", lambda: third(study, step=0.1)
    yield "weak raters go on", lambda: third(study, revoke=False)
    if study.full == 10:
        yield "a first pass of 1", lambda: third(study, first=1)
        yield "a first pass of 1, rounds of 0.1", lambda: third(study, first=1, step=0.1)
    if study.truth.shape[1] > 1:
        yield "raters shared across questions", lambda: third(study, finish=as_one_question)
    if study.is_nominal:
        doubled = patch.multiple(dawid_skene, SKILL_SHRINKAGE=8.0, TABLE_SHRINKAGE=32.0)
        yield "twice the prior on raters", lambda: third(study, changed=doubled)
        return
    yield "twice the prior on raters", rater_model_with(SHRINKAGE=20.0, SLOPE_SPREAD=0.3 / np.sqrt(2))
    yield "no scale factor", rater_model_with(SLOPE_SPREAD=1e-4)
    yield "no treatment of the ends", rater_model_with(_margin=lambda value: 0.0)
    yield "heavy tails", rater_model_with(_surprise=heavy_tails)
    yield "the prior in top-ups too", lambda: third(study, changed=assisted_top_ups(study))
    yield "no prior", lambda: third(replace(study, hints=None))
    yield "a prior that bends", lambda: third(with_features(study, curves(study)))
    if name == "popquorn":
        yield (
            "character n-grams",
            lambda: third(with_features(study, character_grams().loc[list(study.hints.vectors)].to_numpy())),
        )
        yield "a toxicity model as a model rater", lambda: third(with_model_rater(study, toxicity()))


if __name__ == "__main__":
    for name in sys.argv[1:] or SIMULATED | REAL:
        studies = ((SIMULATED | REAL)[name](seed) for seed in range(SEEDS[name]))
        scores = pd.DataFrame([{idea: run() for idea, run in ideas(name, study)} for study in studies])
        change = scores.sub(scores["the product's way"], axis=0)
        table = pd.DataFrame({"score": scores.mean(), "change": change.mean(), "its standard error": change.sem()})
        print(f"{name} ({'real' if name in REAL else 'simulated'})\n{table.round(4)}\n", flush=True)
