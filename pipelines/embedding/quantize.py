"""Turn ONNX weights into 8-bit integers, for `embedding.int8`."""

import logging
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from empdata.pipelines.embedding.download import external_weights
from empdata.schemas.extras import require_extra


def quantize(weights: Path, path: Path, *, per_token: bool, drop_mask: bool) -> None:
    """A scale for each column keeps it close to the exact model, and seven bits can't overflow on AVX2."""
    require_extra("int8", "embedding.int8", "onnx")
    import onnx
    from onnxruntime.quantization import quantize_dynamic

    with TemporaryDirectory(dir=path.parent) as folder:
        # onnx follows no links to external weights, and the Hub's cache consists of links.
        for file in (weights, *external_weights(weights)):
            copy = Path(folder) / file.relative_to(weights.parent)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)
        exact = onnx.load(Path(folder) / weights.name)
    if per_token:
        _scale_each_token(exact)
    # It advises, on the root logger, a step that gains nothing here.
    logging.disable(logging.WARNING)
    try:
        quantize_dynamic(exact, path, ["MatMul"], per_channel=True, reduce_range=True)
    finally:
        logging.disable(logging.NOTSET)
    if drop_mask:
        onnx.save(_without_mask(onnx.load(path)), path)


def _without_mask(model: Any) -> Any:
    """No text is padded. With a constant 1 as the mask, ONNX Runtime skips a pass over each layer's attention."""
    from onnx import TensorProto
    from onnx.helper import make_tensor

    graph = model.graph
    graph.input.remove(next(one for one in graph.input if one.name == "attention_mask"))
    graph.initializer.append(make_tensor("attention_mask", TensorProto.INT64, [1, 1], [1]))
    graph.ClearField("value_info")
    return model


def _scale_each_token(model: Any) -> None:
    """Rewrite x @ W as (x / s) @ W * s, where s is each token's largest absolute value.

    ONNX Runtime rounds a whole text on one scale. In mpnet a few tokens are far larger, and leave the rest few bits.
    """
    from onnx import TensorProto
    from onnx.helper import make_node, make_tensor

    graph = model.graph
    weights = {tensor.name for tensor in graph.initializer if tensor.data_type == TensorProto.FLOAT}
    opset = max(one.version for one in model.opset_import if one.domain in ("", "ai.onnx"))
    graph.initializer.append(make_tensor("least_scale", TensorProto.FLOAT, [], [1e-12]))
    nodes = [make_node("Constant", [], ["last_axis"], value=make_tensor("", TensorProto.INT64, [1], [-1]))]
    scaled = set[str]()
    for node in graph.node:
        if node.op_type != "MatMul" or node.input[1] not in weights:
            nodes.append(node)
            continue
        (x, weight), (y,) = node.input, node.output
        if x not in scaled:
            scaled.add(x)
            nodes += [
                make_node("Abs", [x], [f"{x}/abs"]),
                make_node("ReduceMax", [f"{x}/abs", "last_axis"], [f"{x}/max"])
                if opset >= 18
                else make_node("ReduceMax", [f"{x}/abs"], [f"{x}/max"], axes=[-1]),
                make_node("Max", [f"{x}/max", "least_scale"], [f"{x}/scale"]),
                make_node("Div", [x, f"{x}/scale"], [f"{x}/scaled"]),
            ]
        nodes += [
            make_node("MatMul", [f"{x}/scaled", weight], [f"{y}/product"], name=node.name),
            make_node("Mul", [f"{y}/product", f"{x}/scale"], [y]),
        ]
    graph.ClearField("node")
    graph.node.extend(nodes)
