from unittest.mock import patch

import numpy as np
import pandas as pd
from _timing import ratings, ratio, timed
from crowdkit.aggregation import DawidSkene

from empdata.reports.aggregation import dawid_skene
from empdata.schemas.ratings import Ratings
from empdata.schemas.scale import Scale

ROUNDS = 20


def compare():
    frame = ratings(1_000_000)
    votes = Ratings.from_codes(
        pd.factorize(frame["item"])[0], pd.factorize(frame["rater"])[0], frame["value"], Scale("nominal", 0, 0)
    )
    table = pd.DataFrame({"task": votes.item, "worker": votes.rater, "label": votes.value.astype(int)})
    with patch.multiple(dawid_skene, ROUNDS=ROUNDS, SETTLED=0):
        ours, _ = timed(lambda: dawid_skene.dawid_skene(votes), 2)
    peer, fitted = timed(lambda: DawidSkene(n_iter=ROUNDS, tol=-np.inf).fit(table), 2)
    assert len(fitted.loss_history_) == ROUNDS
    return [ratio(f"Dawid-Skene, 1,000,000 ratings, {ROUNDS} iterations; crowd-kit", ours, peer, 5)]
