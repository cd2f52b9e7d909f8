"""Models that have only safetensors weights, tried on a small mpnet with random ones."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from kit import STORIES, configure, edit, refused, run, write

from empdata.pipelines.embedding.encoder import Encoder
from empdata.pipelines.embedding.encoder_files import find_encoder
from empdata.schemas.config import EmbeddingConfig

TEXTS = pd.read_json(STORIES, lines=True)[["id", "story"]].rename(columns={"story": "text"})[:12]


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr("empdata.pipelines.embedding.model_cache.user_cache_path", lambda _: tmp_path / "cache")
    return tmp_path / "cache/models"


@pytest.fixture
def mpnet(study):
    """In the folder `model`, which the workspace is set to."""
    import torch
    from transformers import MPNetConfig, MPNetModel, PreTrainedTokenizerFast

    tokenizer = PreTrainedTokenizerFast(
        tokenizer_file=str(find_encoder(EmbeddingConfig(), Path()).tokenizer), pad_token="[PAD]", model_max_length=384
    )
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
    # With the usual small weights, attention would hardly change the vectors.
    network = MPNetModel(MPNetConfig(vocab_size=len(tokenizer), initializer_range=0.5, **sizes))
    network.save_pretrained("model")
    tokenizer.save_pretrained("model")
    write("model/1_Pooling/config.json", '{"pooling_mode": "mean"}')
    configure(study, embedding__model="model")
    study.ingest(TEXTS, split="train")
    return network


def theirs(texts):
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer("model", device="cpu").encode(texts, normalize_embeddings=True)


def test_sample_pairs_converts_the_model_and_gives_the_similarities_of_sentence_transformers(mpnet, study):
    pairs, text_of = study.sample_pairs(20), TEXTS.set_index("id")["text"]
    a, b = (theirs(text_of[pairs[side]].tolist()) for side in "ab")
    assert pairs["similarity"].to_numpy() == pytest.approx((a * b).sum(axis=1), abs=1e-4)


def test_a_workspace_keeps_its_pairs_and_vectors_through_a_change_of_model(mpnet, study):
    configure(study, embedding__model="all-MiniLM-L6-v2")
    before = study.sample_pairs(10)
    configure(study, embedding__model="model")
    assert "The earlier pairs were drawn with other model" in " ".join(run("sample-pairs", "--pairs", 20)["notes"])
    after = study.sample_pairs(20).set_index("item_id")
    assert after["similarity"][before["item_id"]].tolist() == before["similarity"].tolist()
    configure(study, embedding__model="all-MiniLM-L6-v2")
    assert run("embed")["embedded"] == 0


def test_only_the_first_use_needs_the_extra_and_stored_vectors_need_no_conversion(mpnet, cache, monkeypatch):
    assert run("embed")["embedded"] == 12
    monkeypatch.setattr("empdata.schemas.extras.find_spec", lambda _: None)
    assert len(run("retrieve", "I moved away.", "--top", 3)) == 3
    shutil.rmtree(cache)
    assert run("sample-pairs", "--pairs", 5)["added"] == 5
    assert '-m uv pip install "onnx>=' in refused("retrieve", "I moved away.", code=1)


def test_weights_in_shards_are_converted(mpnet):
    Path("model/model.safetensors").unlink()
    mpnet.save_pretrained("model", max_shard_size="1MB")
    assert Path("model/model.safetensors.index.json").is_file()
    texts = ["Lonely", "My dog died last spring. " * 60]
    ours = Encoder(find_encoder(EmbeddingConfig(model="model"), Path())).encode(texts)
    assert np.abs(ours - theirs(texts)).max() < 1e-4


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda: write("model/model.safetensors", "cut off"), "Check its files"),
        (lambda: edit(Path("model/config.json"), '"num_hidden_layers": 2', '"num_hidden_layers": 3'), "weights lack"),
        (lambda: Path("model/config.json").unlink(), "config.json is missing"),
    ],
)
def test_a_damaged_model_is_refused_and_leaves_no_conversion(mpnet, cache, damage, message):
    damage()
    assert message in refused("embed")
    assert [path for path in cache.glob("*") if path.is_dir()] == []
