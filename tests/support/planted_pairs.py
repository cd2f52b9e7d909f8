"""A release of simulated pairs, made from files in the shape of the published EmpathicStories."""

import numpy as np
import pandas as pd
from kit import STORIES

import empdata

MEANS = [f"similarity_{name}_human_AGG" for name in ("empathy", "event", "emotion", "moral")]
# Two stories are similar if their summaries start with words from the same row. An encoder has to learn that.
WORDS = (("Dog", "Piano"), ("Cat", "Violin"))


def planted_release(root, *, without_summary=0):
    """Dev and test each have 4 groups of 8 stories, and 12 pairs in each. The model's ratings are reversed."""
    texts, rng = iter(pd.read_json(STORIES, lines=True)["story"]), np.random.default_rng(0)
    for split in ("dev", "test"):
        summaries = [f"{WORDS[at % 2][at // 2 % 2]}, {split} {at}" for at in range(32)]
        stories = pd.DataFrame({"story": [next(texts) for _ in summaries], "story_summary": summaries})
        stories[["Main Event", "Emotion Description", "Moral"]] = "None given."
        stories.iloc[:without_summary, 1] = ""
        stories.to_csv(root / f"STORIES ({split}).csv", index=False)
        within = np.transpose(np.triu_indices(8, 1))
        a, b = np.concatenate([start + rng.permutation(within)[:12] for start in range(0, 32, 8)]).T
        label = np.where(a % 2 == b % 2, 4, 1)
        pairs = pd.DataFrame({"pairs": [f"({i}, {j})" for i, j in zip(a, b, strict=True)]})
        pairs[MEANS] = np.transpose([label, label, 5 - label, np.full(len(a), 2.5)])
        pairs.assign(**{"Empathic Similarity (gpt3.5)": 5 - label}).to_csv(root / f"PAIRS ({split}).csv", index=False)
    workspace = empdata.init(root / "study")
    workspace.import_empathic_stories(root)
    workspace.export(root / "release")
    return root / "release"
