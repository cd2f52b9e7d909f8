"""A model's settings, tried on the default model's real weights. tests/real compares with sentence-transformers."""

import json
from pathlib import Path

import numpy as np
import pytest
from kit import configure, refused, run, write

from empdata.pipelines.embedding.encoder import Encoder
from empdata.pipelines.embedding.encoder_files import find_encoder
from empdata.schemas.config import EmbeddingConfig
from empdata.schemas.errors import InputError
from empdata.schemas.training import RECORD

POOLING, PROMPTS = "1_Pooling/config.json", "config_sentence_transformers.json"
QUERY = {PROMPTS: {"prompts": {"query": "query: "}, "default_prompt_name": "query"}}


def found(model, **settings):
    return find_encoder(EmbeddingConfig(model=str(model), **settings), Path.cwd())


def model(name="model", settings=None):
    """A folder with the default model's weights and tokenizer, and these files of settings."""
    default, folder = found("all-MiniLM-L6-v2"), Path(name)
    (folder / "onnx").mkdir(parents=True)
    (folder / "onnx/model.onnx").symlink_to(default.weights)
    (folder / "tokenizer.json").symlink_to(default.tokenizer)
    for file, content in (settings or {}).items():
        write(folder / file, json.dumps(content))
    return folder


def test_the_default_model_keeps_the_key_that_release_007c9c4_gave_it():
    assert found("all-MiniLM-L6-v2").key == "all-MiniLM-L6-v2@588acc4584c7"
    assert found("all-MiniLM-L6-v2", int8=True).key == "all-MiniLM-L6-v2@588acc4584c7-int8"
    assert found(model("all-MiniLM-L6-v2-copy"), max_tokens=256).key == "all-MiniLM-L6-v2-copy@588acc4584c7"


def test_a_model_that_names_no_pooling_is_refused_until_the_user_names_it(prepared):
    weights = model() / "onnx/model.onnx"
    # With a doc string added, they are weights that empdata doesn't know.
    other = weights.read_bytes() + b"\x32\x01x"
    weights.unlink()
    weights.write_bytes(other)
    configure(prepared, embedding__model="model")
    assert "Set embedding.pooling to mean or cls" in refused("embed")
    assert Encoder(found("model", pooling="mean")).encode(["A story."]).shape == (1, 384)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({POOLING: {"pooling_mode": "attention"}}, 'pooling "attention"'),
        ({"modules.json": [{"path": "2", "type": "sentence_transformers.models.Dense"}]}, "can't run: Dense"),
        ({"modules.json": [{"path": "2", "type": "sentence_transformers.models.LayerNorm"}]}, "can't run: LayerNorm"),
        (QUERY | {POOLING: {"pooling_mode": "mean", "include_prompt": False}}, "leaves its prompt out"),
        ({PROMPTS: {"default_prompt_name": "query"}}, "not among its prompts"),
        ({PROMPTS: {"prompts": {"long": "word " * 600}, "default_prompt_name": "long"}}, "leaves no room"),
    ],
)
def test_what_can_not_be_matched_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        Encoder(found(model(settings=settings)))


def test_a_damaged_file_of_settings_is_named():
    write(model() / POOLING, "{")
    with pytest.raises(InputError, match=r"config\.json is not valid JSON"):
        found("model")


@pytest.mark.parametrize("path", [r"C:\models\mine", "C:/models/mine", "./mine", "models/of/mine"])
def test_a_missing_folder_is_not_looked_for_on_the_hub(path):
    with pytest.raises(InputError, match="There is no model folder"):
        found(path)


@pytest.mark.parametrize("path", ["trained", "./trained"])
def test_a_model_beside_the_workspace_and_not_in_it_is_pointed_to(path, study, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.chdir(study.path.parent)
    folder = model("trained").resolve()
    with pytest.raises(InputError) as raised:
        find_encoder(EmbeddingConfig(model=path), study.path)
    assert f"Set embedding.model to {folder}" in str(raised.value)


def test_an_unknown_kind_of_int8_gets_one_message_with_the_choices(study):
    configure(study, embedding__int8="fast")
    (line,) = refused("embed").splitlines()
    assert line.endswith('embedding.int8: "fast" is not allowed: should be false, true or per-token.')


@pytest.mark.parametrize(
    "settings",
    [QUERY, {POOLING: {"pooling_mode_max_tokens": True}}, {"sentence_bert_config.json": {"do_lower_case": True}}],
)
def test_vectors_that_were_made_without_a_setting_are_not_reused(study, settings):
    study.ingest(write("one.csv", "text\nA story.\n"))
    configure(study, embedding__model=str(model()))
    assert [run("embed")["embedded"] for _ in range(2)] == [1, 0]
    for file, content in settings.items():
        write(f"model/{file}", json.dumps(content))
    assert run("embed")["embedded"] == 1


def test_e5_is_known_by_its_name_unless_it_was_trained_here():
    names = ("e5-small-v2", "multilingual-e5-large", "multilingual-e5-large-instruct", "e5-base/mine", "case5-small")
    assert [found(model(name)).prompt for name in names] == ["query: ", "query: ", "", "", ""]
    assert found(model("e5-small-tuned", {RECORD: {}})).prompt == ""


def test_prompts_of_which_none_is_the_default_are_mentioned(caplog):
    Encoder(found(model(settings={PROMPTS: {"prompts": {"query": "Find: ", "document": ""}}})))
    assert "has prompts (query) but no default" in caplog.text


def test_each_chunk_of_a_long_text_gets_the_prompt():
    halves = ["my cat ran far away", "we won the big game"]
    expected = Encoder(found("all-MiniLM-L6-v2")).encode([f"query: {half}" for half in halves]).sum(axis=0)
    # Two special tokens, two of the prompt, and five of the text.
    (vector,) = Encoder(found(model(settings=QUERY), max_tokens=9)).encode([" ".join(halves)])
    assert vector == pytest.approx(expected / np.linalg.norm(expected), abs=1e-6)
