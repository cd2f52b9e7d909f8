"""Turn a model's safetensors weights into ONNX."""

import logging
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from empdata.schemas.errors import InputError, listing, quoted
from empdata.schemas.extras import require_extra

log = logging.getLogger("empdata")


def convert(model: str, folder: Path, path: Path) -> None:
    require_extra("convert", f"{model} has no ONNX weights. Converting it", "torch", "transformers", "onnx")
    log.info(f"Converting {model} to ONNX (once).")
    try:
        _export_and_check(_network(folder), path)
    except Exception as error:  # transformers, safetensors, torch and ONNX Runtime each raise their own.
        raise InputError(
            f"{model} could not be converted to ONNX: {quoted(error, 300)}\n"
            "Check its files and the free disk space, or choose another model."
        ) from error


def _network(folder: Path) -> Any:
    import torch
    import transformers

    transformers.logging.disable_progress_bar()
    network, loading = transformers.AutoModel.from_pretrained(
        folder,
        dtype=torch.float32,
        attn_implementation="eager",
        use_safetensors=True,
        trust_remote_code=False,
        output_loading_info=True,
    )
    # transformers fills in random numbers for these. The pooler is a layer whose output is not read.
    if missing := sorted(name for name in loading["missing_keys"] if not name.startswith("pooler.")):
        raise ValueError(f"its weights lack {listing(missing)}")
    network.config.use_cache = False
    return network


def _export_and_check(network: Any, path: Path) -> None:
    """An export records one run, so a network that branches on a text's length could be wrong for other lengths."""
    import torch

    from empdata.pipelines.embedding.onnx_export import export

    ids = torch.arange(10, 42)[None]
    export(network, {"input_ids": ids[:, :8].view(2, 4), "attention_mask": torch.tensor([[1] * 4, [1, 1, 1, 0]])}, path)
    with torch.no_grad():
        expected = network.eval()(input_ids=ids, attention_mask=torch.ones_like(ids)).last_hidden_state.numpy()
    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    (states,) = session.run(None, {"input_ids": ids.numpy(), "attention_mask": np.ones_like(ids.numpy())})
    if not np.linalg.norm(states - expected) <= 0.001 * np.linalg.norm(expected):
        raise ValueError("the converted network gives other vectors than the original")
