"""`train --folds`: how well a bi-encoder's settings do on stories that it has not seen."""

import json
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from empdata.corpora.formats.writing import write_csv, write_text
from empdata.pipelines.training.folds import HELD_OUT, Division, apart_from, divided, folds, sides
from empdata.reports.estimate import columns_of
from empdata.reports.inference import prediction
from empdata.schemas.errors import InputError, counted
from empdata.schemas.outcome import Row

if TYPE_CHECKING:
    from empdata.pipelines.training.bi_encoder import BiEncoder

PREDICTIONS = "folds.csv"
_FEWEST = 3
# The pairs to score, and what is left to train on.
Fold = tuple[list[Row], Division]


def planned(rows: list[Row], dev: list[Row], model_labelled: list[Row], count: int, seed: int) -> list[Fold]:
    """What a fold leaves is divided as `train` would divide it, so its own pairs choose no checkpoint."""
    parts = folds(rows, count, seed) if count <= len(rows) else [[]]
    if min(map(len, parts)) < _FEWEST:
        raise InputError(
            f"With --folds {count}, a fold has under {_FEWEST} of the {len(rows):,} pairs, once those that straddle "
            "folds are left out. Give fewer folds, or label pairs of more stories."
        )
    plan = []
    for part in parts:
        left, dev_left, first = (apart_from(part, own) for own in (rows, dev, model_labelled))
        if not dev_left and len(left) < HELD_OUT:
            raise InputError(
                f"With --folds {count}, a fold leaves {counted(len(left), 'pair')} to train on. Give more."
            )
        plan.append((part, divided(left, dev_left, first, seed)))
    return plan


def cross_validate(recipe: BiEncoder, plan: Sequence[Fold], out: Path) -> Row:
    from empdata.pipelines.training.loop import CHECKPOINTS, learn

    table = list[Row]()
    # One network serves all folds, and so the states of its frozen layers do too.
    untrained = {name: weights.clone() for name, weights in recipe.network.state_dict().items()}
    for number, (part, division) in enumerate(plan, 1):
        folder = out / CHECKPOINTS / f"fold-{number}"
        if not (done := folder.with_suffix(".json")).is_file():
            recipe.network.load_state_dict(untrained)
            before = recipe.cosines(part)
            learn(recipe, division, folder, f"Fold {number} of {len(plan)}")
            write_text(done, json.dumps([before, recipe.cosines(part)]))
            shutil.rmtree(folder, ignore_errors=True)
        before, after = np.array(json.loads(done.read_bytes()))
        # Each fold's model has its own level of cosines, which would pass for noise once the folds are pooled.
        after += before.mean() - after.mean()
        table += [
            {key: row[key] for key in ("id", "id_a", "id_b") if key in row}
            | {"fold": number, "gold": row["label"], "predicted": float(ours), "untrained": float(theirs)}
            for row, ours, theirs in zip(part, after, before, strict=True)
        ]
    write_csv(out / PREDICTIONS, list(table[0]), table)
    gold, *systems = (np.array([row[key] for row in table]) for key in ("gold", "predicted", "untrained"))
    ours, theirs = (prediction.of_correlations(gold, said) for said in systems)
    resampling = len(table), recipe.settings.seed, sides([row for part, _ in plan for row in part])
    figures = columns_of(prediction.estimates(ours, *resampling))
    return figures | {"comparison": prediction.paired(ours, theirs, *resampling)}
