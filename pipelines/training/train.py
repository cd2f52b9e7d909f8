"""`train`: fit one of the papers' models to a release."""

import json
import os
import shutil
from pathlib import Path

from empdata.corpora.formats.writing import write_text
from empdata.corpora.releases import release_folder
from empdata.pipelines.training.cross_validation import PREDICTIONS, Fold, cross_validate, planned
from empdata.pipelines.training.examples import examples
from empdata.pipelines.training.folds import Division, divided
from empdata.pipelines.training.pairs import MODEL_LABELLED, for_training
from empdata.schemas.config import overridden
from empdata.schemas.errors import InputError
from empdata.schemas.extras import require_extra
from empdata.schemas.outcome import Outcome, Row
from empdata.schemas.training import BI_ENCODER_ONLY, RECORD, Training

_MODELS = {
    "bi-encoder": "sentence-transformers/all-mpnet-base-v2",
    "classifier": "FacebookAI/roberta-base",
    "reasoner": "facebook/bart-base",
}


def train(release: Path, out: Path, /, **given: object) -> Outcome:
    settings, earlier = _checked(overridden(Training(), **given)), _earlier(out)
    found = examples(release, settings.recipe, settings.config, settings.question)
    model = settings.model or _default_model(settings, earlier)
    settings = overridden(settings, model=model, config=found.config, question=found.question)
    record: Row = {"settings": settings.model_dump(), "release": release_folder.manifest_of(release)["content_hash"]}
    record = _same(out, earlier, record) if earlier else record | {"about": found.about, "result": None}

    found.of(settings.train_split, "--train-split dev trains on a part of dev.")
    if settings.recipe == "bi-encoder":
        found = for_training(release, found, settings)
    rows, first = found.of(settings.train_split), found.by_split.get(MODEL_LABELLED, [])
    dev = found.by_split.get("dev", []) if settings.train_split == "train" else []
    plan = planned(rows, dev, first, settings.folds, settings.seed) if settings.folds else []
    divisions = [one for _, one in plan] or [divided(rows, dev, first, settings.seed)]
    if settings.model_label_epochs and not all(one.model_labelled for one in divisions):
        raise InputError("No model-labelled pair is left beside those held out. Leave --model-label-epochs out.")
    counts, notes = (
        _of_folds(plan, rows, out) if plan else _of_division(divisions[0], settings.train_split, has_dev=bool(dev))
    )
    counts = {
        "recipe": settings.recipe,
        "model": None if plan else str(out),
        "question": found.question or None,
    } | counts
    if record["result"]:
        return Outcome(counts | record["result"], [f"{out} already holds this run's {'figures' if plan else 'model'}."])

    require_extra("train", "`train`", "torch", "sentence_transformers", "accelerate", "onnx")
    from empdata.pipelines.training.loop import CHECKPOINTS, fit, made

    # Before the record is written, so that a model that is refused leaves the folder free for another try.
    recipe = made(settings, found.about)
    write_text(out / RECORD, json.dumps(record, indent=2))
    record["result"] = cross_validate(recipe, plan, out) if plan else fit(recipe, divisions[0], out)
    if is_first_process():
        # Written last: until it has a result, the folder is no model.
        write_text(out / RECORD, json.dumps(record, indent=2))
        shutil.rmtree(out / CHECKPOINTS, ignore_errors=True)
    return Outcome(counts | record["result"], found.notes + notes if is_first_process() else [])


def is_first_process() -> bool:
    return os.environ.get("RANK", "0") == "0"


def _default_model(settings: Training, earlier: Row | None) -> str:
    """A run that began when MiniLM was the default goes on with it. Its record has no `read`."""
    if settings.recipe == "bi-encoder" and earlier and "read" not in earlier["settings"]:
        return "sentence-transformers/all-MiniLM-L6-v2"
    return _MODELS[settings.recipe]


def _checked(settings: Training) -> Training:
    for name in BI_ENCODER_ONLY:
        if settings.recipe != "bi-encoder" and getattr(settings, name) != getattr(Training(), name):
            raise InputError(f"--{name.replace('_', '-')} is only for the bi-encoder. Leave it out.")
    if settings.loss == "ranking" and settings.batch_size < 2:
        raise InputError("--loss ranking compares the pairs in a batch. Give a --batch-size of at least 2.")
    if settings.folds and int(os.environ.get("WORLD_SIZE", 1)) > 1:
        raise InputError("--folds runs in one process. Start it without torchrun.")
    return settings


def _of_division(division: Division, split: str, *, has_dev: bool) -> tuple[Row, list[str]]:
    counts = {"examples": len(division.rows), "held_out": len(division.held_out)}
    if division.model_labelled:
        counts["model_labelled"] = len(division.model_labelled)
    return counts, [] if has_dev else [f"A fifth of {split} was held out to choose the checkpoint."]


def _of_folds(plan: list[Fold], rows: list[Row], out: Path) -> tuple[Row, list[str]]:
    scored = sum(len(part) for part, _ in plan)
    return {"folds": len(plan), "n": scored, "straddling": len(rows) - scored}, [
        "The figures pool all folds, and leave out the pairs that straddle two. The comparison is with the untrained "
        f"encoder. No model is saved; {out / PREDICTIONS} has the predictions."
    ]


def _earlier(out: Path) -> Row | None:
    if not (out / RECORD).is_file():
        # Under torchrun, another process may be writing the record just now.
        if out.is_file() or any(RECORD not in path.name for path in out.glob("*")):
            raise InputError(f"{out} holds other files. Give a new folder with --out.")
        return None
    earlier: Row = json.loads((out / RECORD).read_text(encoding="utf-8"))
    return earlier


def _same(out: Path, earlier: Row, record: Row) -> Row:
    """The earlier record, if it is of this run. A setting that it lacks had its default."""
    then = Training().model_dump() | earlier["settings"]
    changed = [key for key, value in record["settings"].items() if then[key] != value]
    if changed or earlier["release"] != record["release"]:
        raise InputError(f"{out} holds a run with another {', '.join(changed) or 'release'}. Give a new --out.")
    return earlier
