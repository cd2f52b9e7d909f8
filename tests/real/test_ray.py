"""The first test starts a cluster in namespaces of its own, and runs the others inside them."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import psutil
import pytest
from kit import EMPDATA, ROOT, STORIES, configure, dump, refused, run
from ray_cluster import ISOLATED
from tiny_detoxify import CALM, FOLDER, INSULT, importable, trained_checkpoint

import empdata
from empdata.pipelines.embedding.encoder_files import find_encoder
from empdata.schemas.config import EmbeddingConfig

# Ten batches, so that work is left after each of two kills.
TEXTS = 1280
SKIP = ["near_duplicate", "profanity"]


@pytest.fixture
def scored(study, tmp_path):
    """A study before and after a local `filter`. It runs out here, where other tests have paid for importing torch."""
    configure(study, filter__toxicity=0.5, toxicity__checkpoint=str(trained_checkpoint(tmp_path) / "good.ckpt"))
    dropped = ["Too short.", f"{CALM * 6}Please upvote.", "Ich bin heute nach Hause gegangen. " * 6]
    study.ingest(pd.DataFrame({"text": [*dropped, *(f"{CALM * 6}{INSULT * (at % 3 == 0)}{at}" for at in range(120))]}))
    with importable():
        empdata.open(shutil.copytree(study.path, "../local")).filter(skip=SKIP).to_pickle("../verdicts")
    return tmp_path


def test_on_a_cluster_of_two_nodes(scored):
    if not shutil.which("unshare") or subprocess.run([*ISOLATED, "true"], capture_output=True, check=False).returncode:
        pytest.skip("Ray may only start in a network namespace, and none can be made here")
    # It could not be downloaded from inside.
    find_encoder(EmbeddingConfig(), Path())
    tests = [
        sys.executable,
        "-m",
        "pytest",
        __file__,
        "-q",
        "--basetemp",
        scored / "inside",
        "-o",
        "python_functions=inside_",
    ]
    paths = {"PYTHONPATH": str(FOLDER), "SCORED": str(scored)}
    result = subprocess.run(
        [*ISOLATED, sys.executable, ROOT / "tests/support/ray_cluster.py", *tests],
        env=os.environ | paths,
        cwd=ROOT,
        capture_output=True,
        text=True,
        timeout=900,
        check=False,
    )
    assert "3 passed" in result.stdout, result.stdout[-6000:] + result.stderr[-2000:]


def test_without_an_address_no_cluster_is_started(study, monkeypatch):
    monkeypatch.delenv("RAY_ADDRESS", raising=False)
    study.ingest(STORIES)
    assert "needs a running cluster" in refused("embed", "--engine", "ray")


def stored(workspace):
    return int(workspace.sql("SELECT count(*) AS n FROM embeddings")["n"][0])


def workers():
    """Only this cluster's processes can be seen from here."""
    return [one for one in psutil.process_iter(["cmdline"]) if "ray::MapWorker" in " ".join(one.info["cmdline"] or ())]


def inside_killed_workers_and_drivers_lose_nothing_and_the_vectors_are_the_local_ones(study):
    stories = pd.read_json(STORIES, lines=True)["story"]
    study.ingest(pd.DataFrame({"text": [f"{at} {stories[at % 80][:100]}" for at in range(TEXTS)]}))
    local = empdata.open(shutil.copytree(study.path, "../local"))
    local.embed()
    command = [*EMPDATA, "embed", "--engine", "ray", "--json"]

    def until_more_than(count, process):
        while stored(study) <= count:
            assert process.poll() is None
            time.sleep(0.3)

    with subprocess.Popen(command) as first:
        until_more_than(0, first)
        assert len({one.parent().pid for one in workers()}) == 2, "workers should run on both nodes"
        first.kill()
    done = stored(study)
    while workers():
        time.sleep(0.2)
    with subprocess.Popen(command, stdout=subprocess.PIPE) as second:
        until_more_than(done, second)
        workers()[0].kill()
        assert stored(study) < TEXTS
        assert json.load(second.stdout)["embedded"] == TEXTS - done
    assert dump(study) == dump(local)
    assert run("embed", "--engine", "ray")["embedded"] == 0
    assert not list(study.path.glob("*shards*"))


def inside_every_rule_gives_the_local_scores_and_verdicts():
    scored = Path(os.environ["SCORED"])
    study, local = empdata.open(scored / "study"), empdata.open(scored / "local")
    assert study.filter(skip=SKIP, engine="ray").equals(verdicts := pd.read_pickle(scored / "verdicts"))
    assert verdicts.attrs["dropped"] == {"min_sentences": 1, "language": 1, "platform": 1, "toxicity": 40}
    assert dump(study)["scores"] == dump(local)["scores"]


def inside_a_failure_on_a_worker_is_a_plain_error(study, tmp_path):
    (tmp_path / "broken.ckpt").write_text("no checkpoint")
    configure(study, filter__toxicity=0.5, toxicity__checkpoint=str(tmp_path / "broken.ckpt"))
    study.ingest(STORIES)
    assert "Detoxify could not be loaded" in refused("filter", "--engine", "ray", code=1)
