"""The alternative annotator test (Calderon, Reichart and Dror 2025): may a model stand in for one of these people?"""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr
from scipy.stats import false_discovery_control

from empdata.reports.agreement.distances import distance_sums
from empdata.schemas.ratings import Floats, Ratings, sums

FEWEST_ITEMS = 30


@dataclass(frozen=True)
class AltTest:
    people: int
    winning_rate: float
    advantage_probability: float

    @property
    def passes(self) -> bool:
        return self.winning_rate >= 0.5


def alt_test(people: Ratings, model: Floats, epsilon: float) -> AltTest | None:
    """`model` has its answer to each item, or NaN. None if nobody shares enough items with it and another person.

    Each person is left out in turn. On each item, they and the model are scored against the other people, and a tie
    counts for both. The model beats them if their advantage is significantly below `epsilon`.
    """
    keep = (~np.isnan(model) & (people.sizes >= 2))[people.item]
    kept = people.where(keep)
    if not kept:
        return None
    item, theirs = kept.item, model[people.item[keep]]
    scale = kept.at_level("interval" if kept.scale.is_ordered else "nominal").scale
    missed = (kept.value - theirs) ** 2 if scale.is_ordered else (kept.value != theirs).astype(np.float64)
    model_error, own_error = sums(item, missed)[item] - missed, distance_sums(kept.value, item, scale)
    model_wins, person_wins = model_error <= own_error + 1e-9, own_error <= model_error + 1e-9
    chances, advantages = [], []
    for rater in np.flatnonzero(np.bincount(kept.rater) >= FEWEST_ITEMS):
        mine = kept.rater == rater
        lead = person_wins[mine] - model_wins[mine].astype(np.float64)
        error = lead.std(ddof=1) / np.sqrt(len(lead))
        chances.append(
            stdtr(len(lead) - 1, (lead.mean() - epsilon) / error) if error else float(lead.mean() >= epsilon)
        )
        advantages.append(model_wins[mine].mean())
    if not chances:
        return None
    beaten = false_discovery_control(chances, method="by") <= 0.05
    return AltTest(len(chances), float(beaten.mean()), float(np.mean(advantages)))
