"""The settings of a training run. They are saved beside the model, which is how `evaluate` knows it."""

from typing import Literal

from pydantic import Field

from empdata.schemas.yaml_file import Section

RECORD = "training.json"
RecipeName = Literal["bi-encoder", "classifier", "reasoner"]
Reading = Literal["stories", "summaries", "both"]
BI_ENCODER_ONLY = ("read", "also", "weighted", "loss", "model_label_epochs", "layers", "folds")


class Training(Section):
    recipe: RecipeName = "bi-encoder"
    model: str = ""
    config: str = ""
    question: str = ""
    train_split: Literal["train", "dev"] = "train"
    epochs: int = Field(default=3, ge=1)
    steps: int | None = Field(default=None, ge=1)
    batch_size: int = Field(default=8, ge=1)
    learning_rate: float = Field(default=2e-5, gt=0)
    max_tokens: int = Field(default=256, ge=8)
    seed: int = Field(default=0, ge=0)
    read: Reading = "stories"
    also: list[str] = []
    weighted: bool = False
    loss: Literal["squared-error", "ranking"] = "squared-error"
    model_label_epochs: int = Field(default=0, ge=0)
    layers: int | None = Field(default=None, ge=1)
    folds: int | None = Field(default=None, ge=2)
