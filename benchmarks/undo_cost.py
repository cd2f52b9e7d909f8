"""What the journal adds to commands' CPU time and to the store, on invented texts and simulated ratings.

Usage: python benchmarks/undo_cost.py [TEXTS] [RATINGS]
"""

import inspect
import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from empdata.commands import analysis, cleaning, corpus, pairs, undoing
from empdata.study import Study, create

WORDS = ["I", "we", "my", "the", "and", "was", "felt", "went", "told", "friend", "mother", "day", "home", "sad"]


def inputs(folder: Path, texts: int, ratings: int) -> None:
    rng = np.random.default_rng(0)
    stories = [". ".join(map(" ".join, one)) + "." for one in rng.choice(WORDS, (texts + 10, 6, 12)).tolist()]
    table = pd.DataFrame({"id": [f"story-{at}" for at in range(len(stories))], "text": stories})
    table[:texts].to_csv(folder / "texts.csv", index=False)
    table[texts:].to_csv(folder / "few-texts.csv", index=False)
    at = np.arange(ratings + 10)
    table = pd.DataFrame({"item": at // 5, "rater": at % 50, "value": rng.integers(1, 5, len(at))})
    table[:ratings].to_csv(folder / "ratings.csv", index=False)
    table[ratings:].to_csv(folder / "few-ratings.csv", index=False)


def main(texts: int = 20_000, ratings: int = 100_000) -> None:
    with tempfile.TemporaryDirectory() as name:
        inputs(folder := Path(name), texts, ratings)
        plain = create(folder / "plain", settings={"toxicity": "null"})
        journalled = Study.at(shutil.copytree(plain.root, folder / "journalled"))
        steps = {
            "warming up": (corpus.ingest, lambda step, study: step(study, pd.DataFrame({"text": ["Invented."]}))),
            f"ingest {texts:,} texts": (corpus.ingest, lambda step, study: step(study, folder / "texts.csv")),
            "filter": (cleaning.filter, lambda step, study: step(study)),
            "split": (pairs.split, lambda step, study: step(study)),
            f"import {ratings:,} ratings": (
                analysis.import_ratings,
                lambda step, study: step(folder / "ratings.csv", workspace=study.root),
            ),
            "ingest 10 more": (corpus.ingest, lambda step, study: step(study, folder / "few-texts.csv", split="dev")),
            "import 10 more": (
                analysis.import_ratings,
                lambda step, study: step(folder / "few-ratings.csv", workspace=study.root),
            ),
        }
        for title, (step, call) in steps.items():
            without, within = timed(call, inspect.unwrap(step), plain), timed(call, step, journalled)
            print(f"{title:24} {without:6.2f} s, with the journal {within:6.2f} s", flush=True)
        print(*(f"{study.root.name}: {study.store.path.stat().st_size / 1e6:.0f} MB" for study in (plain, journalled)))
        for title in reversed(list(steps)[1:]):
            print(f"undo {title:24} {timed(undoing.undo, journalled):6.2f} s", flush=True)


def timed(call, *arguments) -> float:
    start = time.process_time()
    call(*arguments)
    return time.process_time() - start


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
