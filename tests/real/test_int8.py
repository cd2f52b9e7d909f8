"""Approximate vectors, against the exact ones."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from kit import shared
from tokenizers import Tokenizer

from empdata.pipelines.embedding.encoder import Encoder
from empdata.pipelines.embedding.encoder_files import find_encoder
from empdata.schemas.config import EmbeddingConfig


def found(**settings):
    return find_encoder(EmbeddingConfig(**settings), Path.cwd())


@pytest.fixture(autouse=True)
def _cache(tmp_path, monkeypatch):
    monkeypatch.setattr("empdata.pipelines.embedding.model_cache.user_cache_path", lambda _: tmp_path / "cache")


def test_int8_is_close_has_its_own_cache_key_and_no_vector_depends_on_its_batch(caplog):
    texts = pd.read_csv(shared("empathic-stories/STORIES (dev).csv"))["story"].tolist()[:20]
    exact, cosines = Encoder(found()).encode(texts), []
    for int8 in (True, "per-token"):
        encoder = Encoder(found(int8=int8))
        vectors = encoder.encode(texts)
        cosines.append((vectors * exact).sum(axis=1).mean())
        assert (encoder.encode(texts[3:4])[0] == vectors[3]).all()
    assert 0.99 < cosines[0] < cosines[1] < 0.9999
    assert len({found(int8=int8).key for int8 in (False, True, "per-token")}) == 3
    assert "cosine" not in caplog.text


def test_the_default_model_gives_the_same_int8_vectors_without_its_attention_mask():
    """Workspaces hold vectors that were made with it, under the same key."""
    files, texts = found(int8=True), ["Lonely", "My dog died last spring. " * 40]
    assert files.broadcasts_mask
    with_mask = Encoder(replace(files, broadcasts_mask=False, key="other"))
    assert np.array_equal(Encoder(files).encode(texts), with_mask.encode(texts))


def lopsided_model(opset):
    """One matrix product, in which a full stop is 100 times as large as other tokens and "zero" is all zeros.

    Gives the exact states of the tokens of a text.
    """
    import onnx

    Path("model/onnx").mkdir(parents=True)
    tokenizer = Tokenizer.from_file(str(shutil.copy(found().tokenizer, "model/tokenizer.json")))
    tokenizer.no_padding()
    rng = np.random.default_rng(0)
    table, weight = (rng.normal(size=(rows, 32)).astype(np.float32) for rows in (tokenizer.get_vocab_size(), 32))
    table[tokenizer.token_to_id(".")] *= 100
    table[tokenizer.token_to_id("zero")] = 0
    network = onnx.parser.parse_model(
        f"""<ir_version: 8, opset_import: ["": {opset}]>
        encoder (int64[1, tokens] input_ids) => (float[1, tokens, 32] states) {{
            embedded = Gather(table, input_ids)
            states = MatMul(embedded, weight)
        }}"""
    )
    network.graph.initializer.extend(
        map(onnx.numpy_helper.from_array, (table, weight), ("table", "weight"), strict=True)
    )
    onnx.save(network, "model/onnx/model.onnx")
    return lambda text: table[tokenizer.encode(text).ids] @ weight


@pytest.mark.parametrize("opset", [14, 18])
def test_a_model_that_int8_spoils_is_named_each_time_and_a_scale_for_each_token_mends_it(opset, caplog):
    states = lopsided_model(opset)("A zero.")
    for _ in range(2):
        caplog.clear()
        Encoder(found(model="model", pooling="cls", int8=True))
        assert "Set embedding.int8 to per-token or false." in caplog.text
    caplog.clear()
    for pooling, exact in (("cls", states[0]), ("mean", states.mean(axis=0))):
        (vector,) = Encoder(found(model="model", pooling=pooling, int8="per-token")).encode(["A zero."])
        assert vector @ exact / np.linalg.norm(exact) > 0.999
    assert caplog.text == ""
