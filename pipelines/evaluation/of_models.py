"""Run a model on a release's test split, and score it."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from empdata.corpora.formats.writing import write_csv
from empdata.pipelines.evaluation.scoring import Kind, Predictions, Scoring, score
from empdata.pipelines.progress import progress
from empdata.pipelines.training.examples import Examples, examples
from empdata.pipelines.training.folds import sides
from empdata.pipelines.training.pairs import texts_of, with_summaries
from empdata.reports.inference import prediction
from empdata.schemas.config import EmbeddingConfig, overridden
from empdata.schemas.errors import InputError
from empdata.schemas.extras import require_extra
from empdata.schemas.outcome import Outcome, Row
from empdata.schemas.training import RECORD, Training

_KINDS: dict[str, Kind] = {"bi-encoder": "number", "classifier": "category", "reasoner": "text"}


def evaluate(
    release: Path, models: Sequence[str], question: str | None, read: str | None, asked: Scoring, out: Path | None
) -> Outcome:
    own = [_settings(model) for model in models]
    # An encoder that was not trained here reads what its rival does, so that only the training differs.
    plain = Training(read=next((one.read for one in own if one), "stories"))
    trained = [overridden(one or plain, read=read) for one in own]
    if len({settings.recipe for settings in trained}) > 1:
        raise InputError("The two models were made by different recipes, so they can't be compared.")
    recipe = trained[0].recipe
    found = examples(release, recipe, question=question or trained[0].question)
    if read and recipe != "bi-encoder":
        raise InputError("--read is only for the bi-encoder. Leave it out.")
    if any(settings.read != "stories" for settings in trained):
        found = with_summaries(release, found)
    if len({settings.read for settings in trained}) > 1:
        found.notes.append(
            f"{models[0]} read {trained[0].read}, and {models[1]} read {trained[1].read}, as in training."
        )
    rows, dev = found.of("test"), found.by_split.get("dev") if recipe == "bi-encoder" else None
    predictors = [_predictor(model, settings, found.about) for model, settings in zip(models, trained, strict=True)]

    def predicted(part: list[Row]) -> Predictions:
        queries = [[row[key] for row in part] for key in ("id_a", "id_b") if key in part[0]]
        systems, stories = [np.array(one(part)) for one in predictors], sides(part) if "text_a" in part[0] else []
        return Predictions(_KINDS[recipe], _gold(part, found), systems, queries, stories=stories)

    test = replace(predicted(rows), dev=predicted(dev) if dev else None, notes=found.notes)
    if recipe == "bi-encoder":
        middle, reliability = (found.about["low"] + found.about["high"]) / 2, found.about["reliability"].get("test")
        asked = replace(
            asked,
            similar_above=middle if asked.similar_above is None else asked.similar_above,
            reliability=asked.reliability or (reliability and max(reliability, 0)),
        )
    if out:
        table = [
            row | {"gold": gold, "predicted": said}
            for row, gold, said in zip(rows, test.gold.tolist(), test.systems[0].tolist(), strict=True)
        ]
        write_csv(out, [key for key in table[0] if key in ("id", "id_a", "id_b", "field", "gold", "predicted")], table)
    outcome = score(test, asked)
    baselines = {"baselines": _baselines(found, asked.seed)} if recipe == "classifier" else {}
    counts = {"question": found.question or None} | ({"read": trained[0].read} if recipe == "bi-encoder" else {})
    return Outcome(counts | outcome.counts | baselines, outcome.notes)


def _settings(model: str) -> Training | None:
    """None for a model that was not trained here, which is taken for a sentence encoder."""
    path = Path(model).expanduser() / RECORD
    if not path.is_file():
        return None
    record = json.loads(path.read_text(encoding="utf-8"))
    if record["settings"].get("folds"):
        raise InputError(f"{model} holds a cross-validation, and no model. Run `empdata train` without --folds.")
    if record["result"] is None:
        raise InputError(f"The training of {model} did not finish. Run the same `empdata train` again to resume it.")
    return Training.model_validate(record["settings"] | {"model": str(path.parent)})


def _gold(rows: list[Row], found: Examples) -> Any:
    is_class = found.about.get("type") == "choice"
    return np.array([found.about["options"][row["label"]] if is_class else row["label"] for row in rows])


def _predictor(model: str, settings: Training, about: Row) -> Callable[[list[Row]], list[Any]]:
    if settings.recipe == "bi-encoder":
        return lambda rows: _cosines(model, [texts_of(row, settings.read) for row in rows])
    require_extra("train", "This model", "torch", "transformers", "accelerate")
    from empdata.pipelines.training.loop import loaded

    recipe = loaded(settings, about)

    def predict(rows: list[Row]) -> list[Any]:
        with progress("Predicting", len(rows)) as advance:
            return [(recipe.predict(row), advance(1))[0] for row in rows]

    return predict


def _cosines(model: str, rows: list[list[tuple[str, str]]]) -> list[float]:
    """By the encoder that `retrieve` uses, so that the figures are those of its results."""
    from empdata.pipelines.embedding.encoder import Encoder
    from empdata.pipelines.embedding.encoder_files import find_encoder

    encoder = Encoder(find_encoder(EmbeddingConfig(model=model), Path.cwd()))
    vector_of = encoder.by_text(text for row in rows for pair in row for text in pair)
    return [float(np.mean([vector_of[a] @ vector_of[b] for a, b in row])) for row in rows]


def _baselines(found: Examples, seed: int) -> list[Row]:
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    test, train, options = found.by_split["test"], found.by_split.get("train", []), found.about["options"]
    gold, rng = _gold(test, found), np.random.default_rng(seed)
    guesses = {"random": [rng.choice(options, len(test)) for _ in range(200)]}
    guesses |= {f"always {option}": [np.array([option] * len(test))] for option in options}
    if len({row["label"] for row in train}) > 1:
        linear = make_pipeline(
            TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True), LogisticRegression(alpha=0.1, max_iter=1000)
        )
        linear.fit([row["text"] for row in train], _gold(train, found))
        guesses["tf-idf and logistic regression"] = [linear.predict([row["text"] for row in test])]
    rows = []
    for name, draws in guesses.items():
        scores = [prediction.of_categories(gold, said)(np.arange(len(test))) for said in draws]
        rows.append({"baseline": name} | {key: float(np.mean([one[key] for one in scores])) for key in scores[0]})
    return rows
