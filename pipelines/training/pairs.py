"""What a bi-encoder reads of a release's pairs, and what it learns of them. Nothing here needs torch."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from empdata.corpora.releases import release_folder
from empdata.pipelines.training.examples import Examples, example
from empdata.schemas.errors import InputError, counted, listing, quoted
from empdata.schemas.outcome import Row
from empdata.schemas.training import Reading, Training

_COLUMNS = {"stories": ["text"], "summaries": ["summary"], "both": ["text", "summary"]}
MODEL_LABELLED = "model-labelled"


def texts_of(row: Row, read: Reading) -> list[tuple[str, str]]:
    """The pair's similarity is the mean of the cosines of these."""
    return [(row[f"{column}_a"], row[f"{column}_b"]) for column in _COLUMNS[read]]


def with_summaries(folder: Path, found: Examples) -> Examples:
    manifest = release_folder.manifest_of(folder)
    summary_of = {row["id"]: row.get("summary") for row in release_folder.rows(folder, manifest, "stories")}

    def summarized(rows: list[Row]) -> list[Row]:
        rows = [row | {f"summary_{side}": summary_of.get(row.get(f"id_{side}")) for side in "ab"} for row in rows]
        return [row for row in rows if row["summary_a"] and row["summary_b"]]

    by_split = {split: summarized(rows) for split, rows in found.by_split.items()}
    if not any(by_split.values()):
        raise InputError(
            f"{folder} has no summaries of its pairs' stories. "
            "Give --read stories, or run `empdata summarize` and export again."
        )
    lost = {split: len(rows) - len(by_split[split]) for split, rows in found.by_split.items()}
    notes = [f"{counted(n, f'{split} pair')} left out: a story has no summary." for split, n in lost.items() if n]
    return replace(found, by_split=by_split, notes=found.notes + notes)


def for_training(folder: Path, found: Examples, settings: Training) -> Examples:
    """Each row gets `targets` from 0 to 1 and `weights`, one for each question. The test split is put aside."""
    questions = _questions(folder, found, settings)
    by_split = {split: rows for split, rows in found.by_split.items() if split in (settings.train_split, "dev")}
    rows = [row["released"] for split in by_split.values() for row in split]
    weights = np.transpose([_weights(rows, name) if settings.weighted else np.ones(len(rows)) for name in questions])
    weights_of = dict(zip((row["id"] for row in rows), weights.tolist(), strict=True))
    by_split = {
        split: [row | {"targets": _scaled(row["released"], questions), "weights": weights_of[row["id"]]} for row in own]
        for split, own in by_split.items()
    }
    if settings.model_label_epochs:
        by_split[MODEL_LABELLED] = _model_labelled(folder, settings, questions)
    found = replace(found, by_split=by_split)
    return found if settings.read == "stories" else with_summaries(folder, found)


def _questions(folder: Path, found: Examples, settings: Training) -> dict[str, Row]:
    every = release_folder.manifest_of(folder)["questions"]
    rows = [row["released"] for row in found.of(settings.train_split)]
    numeric = [name for name in every if every[name]["type"] in ("likert", "number")]
    others = [name for name in numeric if any(row.get(name) is not None for row in rows)]
    if unknown := [name for name in settings.also if name not in others]:
        raise InputError(f"--also is {quoted(unknown[0])}, but the pairs have labels of {listing(others)}.")
    return {name: every[name] for name in (found.question, *settings.also)}


def _scaled(labels: Row, questions: dict[str, Row]) -> list[float]:
    """NaN where there is no label."""
    return [
        np.nan if labels.get(name) is None else (labels[name] - about["low"]) / (about["high"] - about["low"])
        for name, about in questions.items()
    ]


def _weights(rows: Sequence[Row], name: str) -> list[float]:
    """1 / (the labels' variance + this label's squared uncertainty), scaled to a mean of 1.

    The first term keeps two raters who happen to agree from outweighing all others.
    """
    labels, uncertainty, ratings = (
        np.array([row.get(name + suffix) for row in rows], dtype=float) for suffix in ("", "_uncertainty", "_ratings")
    )
    if np.isnan(uncertainty).all():
        raise InputError(
            f"--weighted needs the labels' uncertainty, and those of {name} have none: "
            "they are imported means, a model's labels, or rest on one rating each. Leave --weighted out."
        )
    # A label without one gets what is usual for its number of ratings.
    # Several models' answers are no independent ratings, so a model's label counts as one rating.
    ratings = np.where([row.get("label_source") == "model" for row in rows], 1, np.fmax(ratings, 1))
    noise = np.where(np.isnan(uncertainty), np.nanmean(uncertainty**2 * ratings) / ratings, uncertainty**2)
    weights = 1 / ((np.nanvar(labels) or 1) + noise)
    return list(weights / weights.mean())


def _model_labelled(folder: Path, settings: Training, questions: dict[str, Row]) -> list[Row]:
    """The pairs of train and of the training split that models rated, whether or not people did."""
    manifest, splits = release_folder.manifest_of(folder), {"train", settings.train_split}
    given = defaultdict[str, dict[str, list[float]]](dict)
    # A further protocol has a config of its name, and may ask a question of the same name on another scale.
    others = set(manifest["configs"]) - {settings.config}
    for rating in release_folder.rows(folder, manifest, "model_ratings"):
        if rating["split"] in splits and rating["question"] in questions and rating.get("protocol") not in others:
            given[rating["item"]].setdefault(rating["question"], []).append(rating["number"])
    rows = [
        example(row, ("text_a", "text_b"))
        | {"targets": _scaled({name: np.mean(numbers) for name, numbers in given[row["id"]].items()}, questions)}
        | {"weights": [1.0] * len(questions)}
        for row in release_folder.rows(folder, manifest, settings.config)
        if row["id"] in given and None not in (row["text_a"], row["text_b"])
    ]
    if not rows:
        raise InputError(
            f"--model-label-epochs needs a model's ratings of {listing(list(questions))} in {settings.train_split}, "
            f"and {folder} has none in `model_ratings`. Run `empdata annotate` and export again."
        )
    return rows
