"""The bi-encoder on the published EmpathicStories pairs: cross-validation on dev, then the chosen settings on test.

With `--dev-only`, test is left alone, as it must be while settings are tried. Runs are kept in
build/similarity-model, so a second start goes on where the first stopped. Delete that folder after changing the code.
"""

import sys
from pathlib import Path

from _data import shared
from _timing import print_table

import empdata

ENCODER, PAPER = "sentence-transformers/all-mpnet-base-v2", 0.36
COMMON = {"model": ENCODER, "train_split": "dev", "layers": 1, "learning_rate": 1e-4}
FOUR, RANKING = {"also": ["event", "emotion", "moral"]}, {"loss": "ranking"}
# Ways of training are compared on summaries, which are a third as long. The best two then read the stories.
TRIED = {
    "summaries": {"read": "summaries"},
    "summaries, model labels first": {"read": "summaries", "model_label_epochs": 1},
    "summaries, ranking": {"read": "summaries"} | RANKING,
    "summaries, four questions": {"read": "summaries"} | FOUR,
    "summaries, four questions, ranking": {"read": "summaries"} | FOUR | RANKING,
    "both": {"read": "both"},
    "stories": {"read": "stories"},
    "stories, four questions": {"read": "stories"} | FOUR,
    "stories, four questions, ranking": {"read": "stories"} | FOUR | RANKING,
}
# The highest Pearson correlation on dev. It is fixed here, so that no rerun can try a second model on test.
CHOSEN = "stories, four questions"
FOLDER = Path(__file__).parents[1] / "build" / "similarity-model"


def published():
    if not (release := FOLDER / "release").exists():
        source, study = shared("empathic-stories"), FOLDER / "study"
        workspace = empdata.open(study) if study.exists() else empdata.init(study)
        workspace.import_empathic_stories(source)
        workspace.export(release)
    return release


def shown(found, name):
    low, high = found[f"{name}_ci"]
    return f"{found[name]:.2f} ({low:.2f} to {high:.2f})"


def row(name, found):
    gain = found["comparison"][0]
    figures = [shown(found, "pearson"), shown(found, "spearman"), f"{gain['against']:.2f}", shown(gain, "difference")]
    return [name, found["n"], *figures]


if __name__ == "__main__":
    release, header = published(), ("pairs", "Pearson", "Spearman", "untrained", "gain in Pearson")
    rows = [
        row(name, empdata.train(release, out=FOLDER / name, folds=3, **COMMON, **settings).attrs)
        for name, settings in TRIED.items()
    ]
    print_table(rows, ("dev, in 3 folds", *header))
    if "--dev-only" not in sys.argv:
        empdata.train(release, out=FOLDER / "model", **COMMON, **TRIED[CHOSEN])
        found = empdata.evaluate(release, model=FOLDER / "model", against=ENCODER).attrs
        met = "met" if found["pearson"] >= PAPER else "MISSED"
        print()
        print_table(
            [[*row(CHOSEN, found), PAPER, f"{found['pearson'] / PAPER:.2f}", met]],
            ("test", *header, "the paper", "ratio", ""),
        )
