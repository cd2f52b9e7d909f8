"""`estimate` on the real ratings of Calderon, Reichart and Dror (2025), with people's ratings kept for 100 items.

Each replay draws its items from the set with replacement, so that the set's mean is the truth for new items.
The raters stay the same, so the intervals are those of --fixed-raters.
"""

import numpy as np
import pandas as pd
from _data import shared
from _timing import print_table

from empdata.reports.inference.prediction_powered import chances, draw, powered_mean

REPLAYS, AUDITED = 4000, 100


def replay(people, model, doubt, bounds, rng):
    at = rng.integers(len(people), size=len(people))
    chance = chances(doubt[at], AUDITED, np.ones(len(at), bool))
    rated, item = np.where(draw(chance, rng.integers(2**32)), people[at], np.nan), np.arange(len(at))
    ours, alone = (powered_mean(rated, guess, chance, item, bounds=bounds) for guess in (model[at], 0 * model))
    (low, high), (low_alone, high_alone) = ours.estimate.interval, alone.estimate.interval
    truth, reach = people.mean(), 1.96 * model[at].std() / len(at) ** 0.5
    return {
        "covers": low <= truth <= high,
        "the model's own interval covers": abs(model[at].mean() - truth) <= reach,
        "gain": alone.variance / ours.variance,
        "width against people's": (high - low) / (high_alone - low_alone),
        "error": ours.value - truth,
    }


def rows_of(name):
    ratings, rng = pd.read_csv(shared(f"alt-test/{name}.csv")), np.random.default_rng(0)
    if name == "mtbench":
        ratings["value"] = (ratings["value"] == "model_a") * 1.0
    bounds = (0, 1) if name == "mtbench" else (1, 5)
    people = ratings[ratings["kind"] == "human"].groupby("item")["value"].mean()
    models = ratings[ratings["kind"] != "human"].pivot(index="item", columns="rater", values="value").loc[people.index]
    even, gpt = np.zeros(len(people)), models["gpt-4o"].to_numpy(float)
    tried = {model: (models[model].to_numpy(float), even) for model in models}
    tried["gpt-4o, more where the two differ"] = gpt, models.var(axis=1, ddof=0).to_numpy()
    tried["gpt-4o's answers, shuffled"] = rng.permutation(gpt), even
    # What the mean of a simple random sample of people's ratings would miss by.
    audited = min(AUDITED, len(people))
    plain = people.var(ddof=0) / audited
    for model, (answers, doubt) in tried.items():
        runs = pd.DataFrame(replay(people.to_numpy(), answers, doubt, bounds, rng) for _ in range(REPLAYS))
        worth = plain / (runs.pop("error") ** 2).mean()
        yield (
            {"set": name, "model": model} | runs.mean().round(3).to_dict() | {"gain by its real error": round(worth, 2)}
        )


if __name__ == "__main__":
    table = [row for name in ("cebab_stars", "10k_prompts", "mtbench") for row in rows_of(name)]
    print_table([list(row.values()) for row in table], list(table[0]))
