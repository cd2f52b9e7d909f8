"""A researcher's steps on a study. They see only the ratings that they ask for."""

import numpy as np
import pandas as pd

from empdata.pipelines.analysis.aggregate import aggregate
from empdata.pipelines.analysis.budget import top_up
from empdata.schemas.ratings import Ratings

# Each round of top-ups buys this many ratings an item.
ROUND = 0.25


def read(study, held):
    questions = held.rename(columns={"value": "number"}).groupby("question")
    return Ratings.of({name: (rows, study.scale) for name, rows in questions})


def labels(study, held, method="auto", hints=None):
    """A row for each item, and a column for each question."""
    found = pd.DataFrame(aggregate(read(study, held), method, hints=hints).table)
    return found.pivot(index="item", columns="question", values="label").astype(float)


def score(study, found):
    """For categories the accuracy, with a tie as half right, and for scales the correlation with the truth."""
    found = found.loc[study.truth.index]
    if study.is_nominal:
        return ((found == study.truth) + 0.5 * found.isna()).to_numpy().mean()
    return found.corrwith(study.truth).mean()


def even(study, each):
    """The same number of ratings for all items, or for a fraction one more for that share of them."""
    items = study.truth.index
    asked = pd.Series(np.diff(np.floor(np.arange(len(items) + 1) * each)), items)
    return study.pool[study.pool["turn"] < study.pool["item"].map(asked)]


def adaptive(study, first, budgets, *, step=ROUND, revoke=True):
    """The ratings held at each budget: an even first pass, then rounds of `top-up`.

    With `revoke`, a rater whom `top-up` calls weak rates no more, and the item's next rater takes their place.
    """
    pool, items, revoked = study.pool, len(study.truth), set()
    is_held, questions = pool["turn"] < first, study.truth.shape[1]
    for budget in budgets:
        while (left := round(budget * items) - is_held.sum() // questions) > 0:
            waiting = pool[~is_held & ~pool["rater"].isin(revoked)]
            if waiting.empty:
                break
            spent = min(left, round(step * items))
            wanted = top_up(read(study, pool[is_held]), spent, None, None, set(waiting["item"]))
            if revoke:
                revoked |= set(wanted.counts["weak_raters"])
                waiting = waiting[~waiting["rater"].isin(revoked)]
            more = waiting["item"].map({row["item"]: row["ratings"] for row in wanted.table})
            is_held[waiting.index[waiting.groupby(["question", "item"]).cumcount() < more]] = True
        yield budget, pool[is_held]
