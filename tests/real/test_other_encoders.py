"""Other models, poolings and layouts than the default's, against sentence-transformers."""

import hashlib
import json
import shutil
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import pytest
from kit import AWKWARD, write

from empdata.pipelines.embedding.download import fetch, hub_folder
from empdata.pipelines.embedding.encoder import Encoder
from empdata.pipelines.embedding.encoder_files import find_encoder
from empdata.schemas.config import EmbeddingConfig
from empdata.schemas.errors import InputError
from empdata.schemas.training import Training

E5, MULTILINGUAL = "intfloat/e5-small-v2", "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
TEXTS = ["Lonely", "My Dog died last spring.", "Meine Großmutter fehlt mir.", "我搬家后失去了朋友。", AWKWARD]


def peer(model, **options):
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(str(model), device="cpu", **options)


def found(model, **settings):
    return find_encoder(EmbeddingConfig(model=str(model), **settings), Path.cwd())


def cosines(files, reference, **options):
    return (Encoder(files).encode(TEXTS) * reference.encode(TEXTS, normalize_embeddings=True, **options)).sum(axis=1)


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr("empdata.pipelines.embedding.model_cache.user_cache_path", lambda _: tmp_path / "cache")
    yield tmp_path / "cache/models"
    shutil.rmtree(tmp_path / "cache", ignore_errors=True)


@pytest.mark.parametrize(("repository", "prompt"), [(E5, "query: "), (MULTILINGUAL, "")])
def test_a_published_model_matches_sentence_transformers(repository, prompt):
    """E5's card gives its prompt."""
    files, reference = found(repository), peer(repository)
    assert files.max_tokens == reference.max_seq_length
    assert cosines(files, reference, prompt=prompt).min() >= 0.999


@pytest.fixture
def minilm():
    """A folder that both sentence-transformers and empdata read."""
    peer("sentence-transformers/all-MiniLM-L6-v2").save("model", create_model_card=False)
    Path("model/onnx").mkdir()
    shutil.copy(found("all-MiniLM-L6-v2").weights, "model/onnx/model.onnx")
    return Path("model")


def test_each_pooling_and_a_default_prompt_match_sentence_transformers(minilm):
    modes = ("max", "mean_sqrt_len_tokens", "weightedmean", "lasttoken", ["mean_sqrt_len_tokens", "cls", "mean"])
    switches = {"pooling_mode_mean_tokens": True, "pooling_mode_max_tokens": True, "pooling_mode_cls_token": True}
    prompts = {"prompts": {"story": "A story about: "}, "default_prompt_name": "story"}
    write(minilm / "config_sentence_transformers.json", json.dumps(prompts))
    for config in (*({"pooling_mode": mode} for mode in modes), switches):
        write(minilm / "1_Pooling/config.json", json.dumps(config | {"embedding_dimension": 384}))
        assert cosines(found(minilm), peer(minilm)).min() >= 0.9999, config


@pytest.fixture
def hub(minilm, tmp_path, monkeypatch):
    """The requests to a loopback Hub, whose every repository is that folder with its weights in a second file."""
    import onnx
    from huggingface_hub import constants

    weights, requests = minilm / "onnx/model.onnx", []
    onnx.save(onnx.load(weights), weights, save_as_external_data=True, location="tensors.bin")

    class Handler(SimpleHTTPRequestHandler):
        def translate_path(self, path):
            return str(tmp_path / minilm / path.split("/", 5)[5])

        def end_headers(self):
            self.send_header("x-repo-commit", "a" * 40)
            self.send_header("etag", hashlib.sha256(self.translate_path(self.path).encode()).hexdigest())
            super().end_headers()

        def log_message(self, *arguments):
            requests.append(self.path)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        template = f"http://127.0.0.1:{server.server_port}/{{repo_id}}/resolve/{{revision}}/{{filename}}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        yield requests
        server.shutdown()


def test_external_weights_are_downloaded_once_also_into_a_cache_that_has_the_rest(minilm, hub):
    fetch("lab/large", hub_folder("lab/large", "tokenizer.json"), ["onnx/model.onnx"])
    reference = peer(minilm)
    assert cosines(found("lab/large"), reference).min() >= 0.999
    hub.clear()
    assert cosines(found("lab/large", int8=True), reference).mean() >= 0.98
    assert hub == []
    with pytest.raises(InputError, match=r"lab/large has no ONNX weights at other\.onnx"):
        found("lab/large", file="other.onnx")

    before, tensors = found(minilm).key, minilm / "onnx/tensors.bin"
    with tensors.open("r+b") as file:
        file.write(b"other")
    assert found(minilm).key != before
    tensors.unlink()
    with pytest.raises(InputError, match=r"tensors\.bin is missing"):
        found(minilm)


def test_a_bi_encoder_that_starts_from_e5_is_trained_and_saved_with_its_prompt(monkeypatch, caplog):
    from empdata.pipelines.training.bi_encoder import BiEncoder

    recipe = BiEncoder(Training(model=E5), {"low": 1, "high": 4})
    tokens = recipe.batch([{"text_a": "one", "text_b": "two", "targets": [0.5], "weights": [1]}])["input_ids"]
    assert recipe.tokenizer.convert_ids_to_tokens(tokens[1]) == ["[CLS]", "query", ":", "two", "[SEP]"]
    (folder := Path("trained")).mkdir()
    recipe.save(folder)
    assert peer(folder).default_prompt_name == "text"
    assert cosines(found(folder), peer(E5), prompt="query: ").min() >= 0.999
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert BiEncoder(Training(model=E5), {}).prompt == "query: "
    assert "The Hub can't be reached" in caplog.text
