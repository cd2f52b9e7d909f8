"""Write a transformers network as ONNX weights that `Encoder` runs."""

import warnings
from pathlib import Path
from typing import Any

import torch

from empdata.schemas.outcome import Row


class _States(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, network: Any) -> None:
        super().__init__()
        self.network = network

    def forward(self, input_ids: Any, attention_mask: Any) -> Any:
        return self.network(input_ids=input_ids, attention_mask=attention_mask).last_hidden_state


def export(network: Any, sample: Row, path: Path) -> None:
    """`sample` has the `input_ids` and `attention_mask` of texts of unequal length, to trace the network with."""
    axes = {name: {0: "batch", 1: "tokens"} for name in (*sample, "last_hidden_state")}
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            _States(network).eval(),
            tuple(sample.values()),
            path,
            input_names=list(sample),
            output_names=["last_hidden_state"],
            dynamic_axes=axes,
            dynamo=False,
        )
