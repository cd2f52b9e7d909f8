"""Predictions beside their gold labels, and the figures of `evaluate`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from empdata.reports.estimate import Estimate, columns_of
from empdata.reports.inference import prediction
from empdata.reports.inference.bootstrap import Array
from empdata.reports.inference.prediction import Scorer, Sides
from empdata.schemas.errors import InputError, counted, listing
from empdata.schemas.outcome import Outcome, Row

Kind = Literal["number", "category", "text"]
# Each system's scorer, how many rows or queries it scores, and their stories.
_Part = tuple[list[Scorer], int, Sides]


@dataclass(frozen=True)
class Predictions:
    kind: Kind
    gold: Array
    # One system's predictions, and perhaps another's.
    systems: list[Array]
    # For ranking: each row's query, or each of its two texts.
    queries: Sequence[Sequence[str]] = ()
    dev: Predictions | None = None
    notes: list[str] = field(default_factory=list)
    stories: Sides = ()


@dataclass(frozen=True)
class Scoring:
    threshold: float | None = None
    similar_above: float | None = None
    reliability: float | None = None
    bertscore_model: str | None = None
    seed: int = 0


def score(found: Predictions, asked: Scoring) -> Outcome:
    if asked.reliability is not None and not 0 <= asked.reliability <= 1:
        raise InputError("--reliability runs from 0 to 1. `empdata agreement` gives it.")
    size, notes = len(found.gold), list(found.notes)
    more: Row = {}
    if found.kind == "number":
        parts, rights, more = _numbers(found, asked, notes)
    elif found.kind == "category":
        parts = [([prediction.of_categories(found.gold, said) for said in found.systems], size, found.stories)]
        rights = [said == found.gold for said in found.systems]
    else:
        from empdata.pipelines.evaluation.text_scores import scorers

        parts, rights = [(scorers(found.gold, found.systems, asked.bertscore_model, notes), size, found.stories)], []
    figures: dict[str, Estimate] = {}
    for (first, *_), rows, sides in parts:
        figures |= prediction.estimates(first, rows, asked.seed, sides)
    if found.stories:
        stories = counted(len({story for side in found.stories for story in side}), "story", "stories")
        notes.append(
            f"The intervals come from resampling the {stories}, since pairs that share one are not independent."
        )
    if undefined := [name for name, figure in figures.items() if figure.value is None]:
        more["note"] = f"{listing(undefined)} undefined for these rows"
    if len(found.systems) == 2:
        more["comparison"] = [
            row for (a, b), rows, sides in parts for row in prediction.paired(a, b, rows, asked.seed, sides)
        ]
        more |= {"mcnemar_p": prediction.mcnemar(*rights)} if rights else {}
        if rights and found.stories:
            notes.append("McNemar's test takes pairs as independent. The comparison's p for accuracy does not.")
    return Outcome({"n": size} | columns_of(figures) | more, notes)


def _numbers(found: Predictions, asked: Scoring, notes: list[str]) -> tuple[list[_Part], list[Array], Row]:
    above = 2.5 if asked.similar_above is None else asked.similar_above
    cuts = [_threshold(found, at, asked.threshold, above) for at in range(len(found.systems))]
    systems = [(said, cut) for said, (cut, _) in zip(found.systems, cuts, strict=True)]
    notes.append(
        f"Similar means a gold label above {above:g}, and a prediction above {cuts[0][0]:.4g} ({cuts[0][1]}). "
        "A score on the line is not similar."
    )
    if not 0 < np.mean(found.gold > above) < 1:
        notes.append("All gold labels are on one side of that line. --similar-above moves it.")
    scorers = [prediction.of_numbers(found.gold, said, above, cut) for said, cut in systems]
    parts = [(scorers, len(found.gold), found.stories)]
    more: Row = {"threshold": cuts[0][0], "ceiling": asked.reliability and math.sqrt(asked.reliability)}
    if found.queries:
        ranked = [prediction.rankings(found.queries, found.gold, said) for said in found.systems]
        more["queries"] = len(ranked[0]["precision_at_1"])
        if more["queries"]:
            parts.append((list(map(prediction.of_means, ranked)), more["queries"], ()))
        notes.append("Only queries whose candidates' labels differ are ranked. A tie counts as a random pick.")
    return parts, [(said > cut) == (found.gold > above) for said, cut in systems], more


def _threshold(found: Predictions, at: int, given: float | None, above: float) -> tuple[float, str]:
    """Never fitted to the rows that are scored."""
    if given is not None:
        return given, "as given"
    if found.dev:
        return prediction.best_threshold(found.dev.gold, found.dev.systems[at], above), "the best on dev"
    if np.abs(found.systems[at]).max() <= 1 + 1e-6 < np.abs(found.gold).max():
        return 0.5, "the middle of 0 to 1; --threshold or --dev sets another"
    return above, "the same line; --threshold or --dev sets another"
