"""The demo's invented, model-written stories, and its simulated raters."""

from pathlib import Path

import numpy as np

from empdata.corpora.store import items, judgments, meta, raters
from empdata.corpora.store.database import Store
from empdata.schemas.protocol import Protocol
from empdata.schemas.records import Judgment

STORIES = Path(__file__).parents[1] / "demo_stories.jsonl"
RATERS = 5


def simulate_ratings(store: Store, protocol: Protocol, per_item: int, seed: int) -> None:
    """Each pair has a hidden score that follows its similarity; each rater adds a bias of their own, and noise."""
    rng, names = np.random.default_rng(seed), [f"simulated-{number + 1}" for number in range(RATERS)]
    bias = rng.normal(0, 0.2, RATERS)
    with store.write() as db:
        pairs, rows = items.pairs(db), list[Judgment]()
        similarity = np.array([pair["similarity"] for pair in pairs])
        for pair, standard in zip(pairs, (similarity - similarity.mean()) / (similarity.std() or 1), strict=True):
            item, chosen = pair["item_id"], rng.choice(RATERS, min(per_item, RATERS), replace=False)
            for question in (one for one in protocol.rated if one.is_numeric and one.has_options):
                points, hidden = sorted(map(int, question.options)), 0.55 * standard + rng.normal(0, 0.5)
                for rater in chosen:
                    place = round((len(points) - 1) / 2 + hidden + bias[rater] + rng.normal(0, 0.55))
                    value = str(points[np.clip(place, 0, len(points) - 1)])
                    rows.append(Judgment(item_id=item, question=question.name, rater_id=names[rater], value=value))
        for rater_id in names:
            raters.add(db, rater_id, "simulated")
        judgments.add(db, protocol, rows, "simulation")
        meta.add_run(db, "demo", seed=seed)
