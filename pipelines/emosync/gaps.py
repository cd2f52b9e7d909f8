"""How far a participant's feeling is from the target emotion: for the original, and for its analogy."""

import numpy as np
import pandas as pd

from empdata.corpora.store import drafts
from empdata.corpora.store.items import text_item_id
from empdata.pipelines.emosync.profiles import affect_of, profiles, subscale
from empdata.pipelines.surveys.responses import COLUMNS, Panel, Responses
from empdata.schemas.errors import counted


def _scored(panel: Panel, found: Responses, name: str, notes: list[str]) -> pd.DataFrame:
    """`gap` is the mean absolute difference of the 12 ratings, and `negativity_gap` that of the negativity scores."""
    everyone, rows, lacking = profiles(panel, notes), [], 0
    with panel.store.read() as db:
        analogies = drafts.every(db, "analogy")
    for key, one in analogies.items():
        if (elicited := affect_of(found.given.get((one["owner"], text_item_id(key), ""), {}))) is None:
            continue
        own, target = (
            everyone[who].reactions.get(one["original"]) if who in everyone else None
            for who in (one["owner"], one["target"])
        )
        if own is None or target is None:
            lacking += 1
            continue
        for occasion, affect in (("original", own.affect), ("analogy", elicited)):
            gap = float(np.abs(affect - target.affect).mean())
            if name == "negativity_gap":
                gap = abs(subscale(affect) - subscale(target.affect))
            rows.append((one["owner"], found.conditions[one["owner"]], key, occasion, name, gap))
    if lacking:
        notes.append(f"{counted(lacking, 'analogy', 'analogies')} left out: the first reactions no longer count.")
    return pd.DataFrame(rows, columns=COLUMNS)


SCORERS = {"gap": _scored, "negativity_gap": _scored}
