"""The training loop, which is transformers' Trainer: it brings the GPU, `torchrun` and checkpoints."""

import json
import logging
import math
import os
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import torch
import transformers

from empdata.pipelines.progress import Advance, progress
from empdata.pipelines.training.bi_encoder import BiEncoder
from empdata.pipelines.training.classifier import Classifier
from empdata.pipelines.training.folds import Division
from empdata.pipelines.training.reasoner import Reasoner
from empdata.pipelines.training.recipe import Recipe, device
from empdata.schemas.outcome import Row
from empdata.schemas.training import Training

RECIPES: dict[str, type[Recipe]] = {"bi-encoder": BiEncoder, "classifier": Classifier, "reasoner": Reasoner}
CHECKPOINTS = "checkpoints"
_MOST_UNSAVED = 500
log = logging.getLogger("empdata")


class _Trainer(transformers.Trainer):  # type: ignore[misc]
    recipe: Recipe
    steps: int

    def compute_loss(self, model: Any, inputs: Row, return_outputs: bool = False, **_: object) -> Any:
        loss = self.recipe.loss(model, inputs)
        return (loss, {}) if return_outputs else loss

    def log(self, logs: Row, *arguments: object) -> None:
        super().log(logs, *arguments)
        if "eval_loss" in logs and self.is_world_process_zero():
            log.info(f"Step {self.state.global_step} of {self.state.max_steps}: held-out loss {logs['eval_loss']:.4f}")


class _Stepping(transformers.TrainerCallback):  # type: ignore[misc]
    def __init__(self, advance: Advance) -> None:
        self.advance = advance

    def on_step_end(self, *_: object, **__: object) -> None:
        self.advance(1)


def made(settings: Training, about: Row) -> Any:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    transformers.set_seed(settings.seed)
    return RECIPES[settings.recipe](settings, about)


def loaded(settings: Training, about: Row) -> Any:
    """A trained classifier or reasoner, ready for `predict`."""
    recipe = made(settings, about)
    recipe.network.to(device()).eval()
    return recipe


def fit(recipe: Recipe, division: Division, out: Path) -> Row:
    result = learn(recipe, division, out / CHECKPOINTS, "Training")
    if _processes() == 1 or torch.distributed.get_rank() == 0:
        recipe.save(out)
    if _processes() > 1:
        torch.distributed.barrier()
        torch.distributed.destroy_process_group()
    return result


def learn(recipe: Recipe, division: Division, folder: Path, title: str) -> Row:
    """Leaves the network at the checkpoint with the lowest held-out loss."""
    settings = recipe.settings
    trainer = _trainer(recipe, settings, division.rows, division.held_out, folder)
    before = _held_out_loss(trainer)
    if division.model_labelled and not _last_whole(folder):
        first = settings.model_copy(update={"epochs": settings.model_label_epochs, "steps": None})
        _run(_trainer(recipe, first, division.model_labelled, [], folder / "first-stage"), f"{title}, on model labels")
        # Making a Trainer resets the state that the one before it relies on.
        trainer = _trainer(recipe, settings, division.rows, division.held_out, folder)
    resumed_at = _run(trainer, title)
    return {
        "device": device(),
        "processes": _processes(),
        "steps": trainer.state.global_step,
        "resumed_at": resumed_at,
        "best_step": trainer.state.best_global_step,
        "loss_before": before,
        "loss_after": _held_out_loss(trainer),
        "losses": [entry["loss"] for entry in trainer.state.log_history if "loss" in entry],
    }


def _trainer(recipe: Recipe, settings: Training, rows: list[Row], held_out: list[Row], folder: Path) -> _Trainer:
    """Without held-out rows, it keeps its last step."""
    processes = _processes()
    per_epoch = math.ceil(len(rows) / settings.batch_size / processes)
    every = min(per_epoch, _MOST_UNSAVED, math.ceil((settings.steps or 2 * per_epoch) / 2))
    is_gpu = device() == "cuda"
    arguments = transformers.TrainingArguments(
        output_dir=str(folder),
        num_train_epochs=settings.epochs,
        max_steps=settings.steps or -1,
        per_device_train_batch_size=settings.batch_size,
        per_device_eval_batch_size=settings.batch_size,
        learning_rate=settings.learning_rate,
        warmup_steps=(settings.steps or settings.epochs * per_epoch) // 10,
        weight_decay=0.01,
        seed=settings.seed,
        # Texts of like length go together, so that little time is spent on padding.
        train_sampling_strategy="group_by_length",
        eval_strategy="steps" if held_out else "no",
        eval_steps=every,
        save_steps=every,
        save_total_limit=2,
        load_best_model_at_end=bool(held_out),
        logging_steps=1,
        label_names=["labels"],
        prediction_loss_only=True,
        remove_unused_columns=False,
        use_cpu=not is_gpu,
        bf16=is_gpu and torch.cuda.is_bf16_supported(),
        ddp_backend="gloo" if processes > 1 and not is_gpu else None,
        ddp_find_unused_parameters=True,
        report_to="none",
        disable_tqdm=True,
    )
    both = rows + held_out

    def batch(places: list[Row]) -> Row:
        return recipe.batch([both[one["at"]] for one in places])

    trainer = _Trainer(recipe.network, arguments, batch, _places(rows, 0), _places(held_out, len(rows)))
    trainer.recipe, trainer.model_accepts_loss_kwargs = recipe, False
    trainer.steps = settings.steps or settings.epochs * per_epoch
    trainer.remove_callback(transformers.PrinterCallback)
    return trainer


def _run(trainer: _Trainer, title: str) -> int | None:
    """Gives the step at which it resumed."""
    resumed = _last_whole(Path(trainer.args.output_dir))
    resumed_at = int(resumed.name.split("-")[1]) if resumed else None
    left = trainer.steps - (resumed_at or 0)
    with progress(title, left) if trainer.is_world_process_zero() else nullcontext(None) as advance:
        if advance:
            trainer.add_callback(_Stepping(advance))
        trainer.train(resume_from_checkpoint=resumed and str(resumed))
    return resumed_at


def _processes() -> int:
    return int(os.environ.get("WORLD_SIZE", 1))


def _held_out_loss(trainer: _Trainer) -> float:
    return float(trainer.evaluate(metric_key_prefix="own")["own_loss"])


def _places(rows: list[Row], start: int) -> Any:
    """The Trainer needs only each row's length, and a number by which to ask for it."""
    from datasets import Dataset

    lengths = [len(row.get("text") or row["text_a"] + row["text_b"]) for row in rows]
    return Dataset.from_dict({"at": range(start, start + len(rows)), "length": lengths})


def _last_whole(folder: Path) -> Path | None:
    """A kill can leave a checkpoint half written. Its state file is written last."""
    for path in sorted(folder.glob("checkpoint-*"), key=lambda path: -int(path.name.split("-")[1])):
        try:
            json.loads((path / "trainer_state.json").read_bytes())
        except OSError, ValueError:
            continue
        return path
    return None
