"""A real model behind llama.cpp's server. Its answers are useless; the wire format is what is tested."""

import re
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import httpx
import pandas as pd
import pytest
from door_kit import free_port
from huggingface_hub import hf_hub_download
from kit import ROOT, configure, edit, refused, run, shared, unavailable, write
from survey_kit import data_row, feeling, with_vignettes

from empdata.schemas.protocol import BUILT_IN

CONVERTER = ROOT.parent / "shared" / "examples" / "smollm_to_gguf.py"


@pytest.fixture(scope="module")
def local_server(tmp_path_factory):
    tmp_path = tmp_path_factory.mktemp("model")
    tools = Path(sys.prefix) / "llama" / "bin"
    server, quantize = (
        shutil.which(name, path=tools) or shutil.which(name) for name in ("llama-server", "llama-quantize")
    )
    if not server or not CONVERTER.exists():
        unavailable("this needs llama.cpp, which .ci/run installs, and ../shared/examples/smollm_to_gguf.py")
    names = ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors")
    (folder,) = {Path(hf_hub_download("HuggingFaceTB/SmolLM2-135M-Instruct", name)).parent for name in names}
    subprocess.run([sys.executable, CONVERTER, folder, tmp_path / "f16.gguf"], check=True)
    subprocess.run([quantize, tmp_path / "f16.gguf", tmp_path / "q8.gguf", "Q8_0"], check=True, capture_output=True)
    port = free_port()
    # On busy cores, a second thread spins while it waits for the first.
    options = ["--host", "127.0.0.1", "--port", str(port), "-c", "4096", "--offline", "--threads", "1"]
    # Builds without AVX, such as conda-forge's, are slow at attention in half precision.
    options += ["--flash-attn", "off", "--cache-type-k", "f32", "--cache-type-v", "f32", "--ubatch-size", "128"]
    with subprocess.Popen([server, "-m", tmp_path / "q8.gguf", *options]) as process:
        try:
            for _ in range(600):
                with suppress(httpx.TransportError):
                    if httpx.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success:
                        break
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            process.kill()


def test_a_local_model_summarizes_and_rates_real_stories(study, local_server):
    stories = pd.read_csv(shared("empathic-stories/STORIES (dev).csv"))
    study.ingest(stories.loc[stories["story"].str.len().nsmallest(2).index, ["story"]], split="dev")
    # Its strings run on to their limit, at a few tokens a second.
    write(
        "protocols/story-summary.yaml",
        (BUILT_IN / "story-summary.yaml").read_text().replace("800", "40").replace("400", "20"),
    )
    configure(
        study, llm__model="smollm", llm__base_url=local_server, llm__temperature=0, llm__concurrency=1, llm__timeout=300
    )
    assert run("summarize")["summarized"] == 2
    assert run("sample-pairs", "--pairs", 1)["fields"] == ["text", "event", "emotion", "moral"]
    # The protocol as it comes has a length that some builds make no grammar for. Five tokens show that this one did.
    configure(study, llm__max_tokens=5, llm__attempts=1)
    assert "cut off" in refused("annotate", code=1)
    configure(study, llm__max_tokens=2000, llm__attempts=3)
    edit("protocols/empathic-similarity.yaml", "max_length: 2000", "max_length: 60")
    assert run("annotate")["answered"] == 1
    ratings = study.sql("SELECT value FROM current_judgments WHERE type = 'likert' AND kind = 'model'")["value"]
    assert (len(ratings), set(ratings) <= set("1234")) == (4, True)
    assert study.sql("SELECT input_tokens FROM llm_calls")["input_tokens"].min() > 100


def test_a_local_model_predicts_ratings_and_writes_an_analogy(study, local_server):
    ids = with_vignettes(study, 2)
    rows = [data_row(name, dict.fromkeys(ids, level)) for name, level in (("calm", 2), ("hurt", 7))]
    study.survey_import("emosync-data", pd.DataFrame(rows))
    for path in BUILT_IN.glob("analogy-*.yaml"):
        write(f"protocols/{path.name}", re.sub(r"max_length: \d+", "max_length: 30", path.read_text()))
    configure(
        study, llm__model="smollm", llm__base_url=local_server, llm__temperature=0, llm__concurrency=1, llm__timeout=300
    )
    its, own, others = run("analogy", "predict")["errors"]
    assert (its["n"], own["item_error"], others["item_error"]) == (2, 0, 5)
    said = study.sql("SELECT owner, question, value FROM judgments JOIN items USING (item_id) WHERE kind = 'case'")
    truth = {"rater-001": feeling(2), "rater-002": feeling(7)}
    assert its["item_error"] == pytest.approx(sum(abs(int(v) - truth[who][q]) for who, q, v in said.to_numpy()) / 24)
    assert run("analogy", "generate", "--count", 1)["added"] == 1
    (waiting,) = run("analogy", "review")["texts"]
    assert (waiting["for"], bool(waiting["text"].strip())) == ("rater-001", True)
