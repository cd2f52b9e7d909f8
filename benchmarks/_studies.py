"""Simulated and real studies. Each has more ratings than a method may ask for, in a random order."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
from _data import crowd, shared
from scipy.special import ndtr

from empdata.corpora.ratings.files import from_files
from empdata.corpora.ratings.reading import Reading
from empdata.pipelines.analysis import assist
from empdata.schemas.scale import Scale


@dataclass
class Study:
    # Columns question, item, rater, value, and turn: the order in which an item's raters come.
    pool: pd.DataFrame
    # A row for each item, and a column for each question.
    truth: pd.DataFrame
    # The ratings an item of today's practice.
    full: int
    is_nominal: bool = False
    hints: assist.Hints | None = None

    @property
    def scale(self):
        return Scale("nominal" if self.is_nominal else "interval", self.pool["value"].min(), self.pool["value"].max())


def _assigned(rng, items, workload, each):
    rater = np.argsort(np.log(workload) + rng.gumbel(size=(items, len(workload))))[:, -each:]
    return np.repeat(np.arange(items), each), rng.permuted(rater, axis=1).ravel()


def _study(item, rater, values, truths, full, **more):
    rows = pd.DataFrame({"item": item, "rater": rater}).astype(str)
    rows["turn"] = rows.groupby("item").cumcount()
    pool = pd.concat([rows.assign(question=str(at), value=value) for at, value in enumerate(values)], ignore_index=True)
    return Study(pool, pd.DataFrame(truths).T.rename(index=str, columns=str), full, **more)


def votes(seed, questions=1, items=500, raters=100):
    """Yes or no. A quarter of the raters guess, a few do most of the work, and some items are hard."""
    rng = np.random.default_rng(seed)
    item, rater = _assigned(rng, items, 1 / np.arange(1, raters + 1) ** 1.2, 10)
    skill = np.where(rng.random(raters) < 0.25, 0, rng.beta(6, 2, raters))
    values, truths = [], []
    for _ in range(questions):
        truth, ease = rng.random(items) < rng.uniform(0.3, 0.5), rng.beta(2, 0.5, items)
        knows = rng.random(len(item)) < (skill * rng.uniform(0.8, 1, raters))[rater] * ease[item] * 1.1
        values.append(np.where(knows, truth[item], rng.random(len(item)) < rng.beta(2, 2, raters)[rater]) * 1.0)
        truths.append(truth * 1.0)
    return _study(item, rater, values, truths, 10, is_nominal=True)


def _scales(rng, items, raters, each, full, questions, answer, *, noise, bias, stretch, slips):
    """A rater sees the item with their own noise, stretches and shifts that, and `answer` puts it on the scale.

    One rater in twenty only slips. A rater's traits are mostly the same for all questions.
    """
    item, rater = _assigned(rng, items, rng.lognormal(0, 0.5, raters), each)
    common, features = rng.normal(size=(3, raters)), rng.normal(size=(items, 60)) / np.arange(1, 61) ** 0.5
    slip = np.where(rng.random(raters) < 0.05, 1, slips * rng.exponential(size=raters))
    values, truths = [], []
    for _ in range(questions):
        traits = 0.8 * common + 0.6 * rng.normal(size=(3, raters))
        told = features @ rng.normal(size=60)
        told = told + 0.25 * told.std() * (features[:, 0] ** 2 - 1)
        hidden = 0.6 * told / told.std() + 0.8 * rng.normal(size=items)

        def rate(seen, traits):
            seen = seen + noise * np.exp(0.3 * traits[0]) * rng.normal(size=np.broadcast(seen, traits[0]).shape)
            return answer(np.exp(stretch * traits[1]) * seen + bias * traits[2])

        anything = rng.choice(np.unique(answer(np.linspace(-9, 9, 2000))), len(item))
        values.append(np.where(rng.random(len(item)) < slip[rater], anything, rate(hidden[item], traits[:, rater])))
        # The truth is the mean of very many careful raters.
        truths.append(rate(hidden[:, None], rng.normal(size=(3, 1, 1000))).mean(axis=1))
    return _study(
        item, rater, values, truths, full, hints=assist.Hints({str(at): row for at, row in enumerate(features)})
    )


def skewed(seed):
    """Five points, half of the answers at the lowest, and many raters who do a few items each."""
    return _scales(
        np.random.default_rng(seed),
        1000,
        150,
        6,
        4,
        1,
        lambda seen: 1.0 + np.digitize(seen, [0, 0.9, 1.8, 2.7]),
        noise=1.0,
        bias=0.7,
        stretch=0.2,
        slips=0.02,
    )


def four_points(seed):
    """Three questions and a dozen raters, with answers about the middle."""
    return _scales(
        np.random.default_rng(seed),
        300,
        12,
        6,
        4,
        3,
        lambda seen: 1.0 + np.digitize(seen, [-1.5, 0, 1.5]),
        noise=1.1,
        bias=0.4,
        stretch=0.2,
        slips=0.0,
    )


def slider(seed):
    """From 0 to 100, by a dozen raters who each use the scale in their own way. It gives way softly at the ends."""
    return _scales(
        np.random.default_rng(seed),
        150,
        12,
        10,
        10,
        1,
        lambda seen: np.clip(np.rint(120 * ndtr(seen / 2) - 10), 0, 100),
        noise=0.8,
        bias=0.6,
        stretch=0.4,
        slips=0.04,
    )


def piled_sliders(seed):
    """Six questions from 0 to 100, where over half of the answers are 0 and the rest are round numbers."""
    return _scales(
        np.random.default_rng(seed),
        100,
        30,
        10,
        10,
        6,
        lambda seen: np.clip(5 * np.rint(6 * seen - 1), 0, 100),
        noise=1.0,
        bias=0.6,
        stretch=0.4,
        slips=0.02,
    )


def _shuffled(ratings, seed):
    mixed = ratings.sample(frac=1, random_state=seed)
    return mixed.assign(turn=mixed.groupby("item").cumcount(), question="value")


def snow(name, seed):
    gold = crowd(f"{name}-gold").set_index("item")["gold"]
    return Study(_shuffled(crowd(name), seed), gold.to_frame("value"), 10, is_nominal=True)


@cache
def _embedded():
    ratings = from_files([crowd("popquorn")], Reading())
    return assist.of_files(ratings, shared("crowd/popquorn-texts.csv"), ())[1]


def popquorn(seed):
    """The truth is the mean of four ratings, reserved first from each item that has eight or more."""
    ratings = crowd("popquorn")
    mixed = _shuffled(ratings[ratings.groupby("item")["value"].transform("size") >= 8], seed)
    reserved = mixed[mixed["turn"] < 4].groupby("item")["value"].mean()
    pool = mixed[mixed["turn"] >= 4].assign(turn=lambda rows: rows["turn"] - 4)
    return Study(pool, reserved.to_frame("value"), 4, hints=_embedded())


REAL = {
    "snow-rte": lambda seed: snow("snow-rte", seed),
    "snow-temp": lambda seed: snow("snow-temp", seed),
    "popquorn": popquorn,
}
SIMULATED = {
    "yes-no": votes,
    "yes-no, 3 questions": lambda seed: votes(seed, 3, 300),
    "five points": skewed,
    "four points, 3 questions": four_points,
    "slider": slider,
    "6 sliders": piled_sliders,
}
