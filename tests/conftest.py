import gc
import os
import shutil
import signal
import sys
from functools import cache

import httpx
import httpx2
import numpy as np
import pandas as pd
import pytest
import toy_question
from filelock import FileLock
from hypothesis import HealthCheck, settings
from kit import AWKWARD, FIELDS, QUESTIONS, STORIES, configure, rate, shared, write
from survey_kit import PATH, SURVEY

import empdata
from empdata.schemas.questions import TYPES

# Commands run in this process thousands of times. Each client would read the certificates anew.
for transports in (httpx._transports.default, httpx2._transports.default):
    transports.create_ssl_context = cache(transports.create_ssl_context)
# Otherwise each command that a test starts, and Label Studio, would compile all that it imports.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False
# Each full collection walks all that was imported. The command line sets the same for itself.
gc.set_threshold(100_000)

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=60, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
# A shell's background job ignores Ctrl-C, and so would the commands that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def _own_surroundings(tmp_path, monkeypatch):
    """No test may reach a developer's own workspace, server or account."""
    for name in list(os.environ):
        if name.startswith(("OPENAI_", "LABEL_STUDIO_", "EMPDATA_", "PROLIFIC_", "AWS_", "HF_TOKEN")):
            monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def study(tmp_path, monkeypatch):
    """An empty workspace, which is also the current folder."""
    workspace = empdata.init(tmp_path / "study")
    monkeypatch.chdir(workspace.path)
    return workspace


def _once(tmp_path_factory, fill):
    """A workspace that the first of a run's workers fills for all."""
    root = tmp_path_factory.getbasetemp()
    path = (root.parent if "PYTEST_XDIST_WORKER" in os.environ else root) / fill.__name__
    with FileLock(f"{path}.lock"):
        if not path.exists():
            fill(workspace := empdata.init(tmp_path_factory.mktemp("filling") / "study"))
            workspace.path.rename(path)
    return path


@pytest.fixture(scope="session")
def _prepared(tmp_path_factory):
    def demo_stories(workspace):
        workspace.ingest(STORIES, fields=FIELDS, model_written=["text", *FIELDS])
        workspace.filter()
        workspace.split()
        workspace.embed()

    return _once(tmp_path_factory, demo_stories)


@pytest.fixture(scope="session")
def embedded_stories(tmp_path_factory):
    """The folder of a workspace with the 393 published stories, embedded with the real model. Only to be read."""

    def published_stories(workspace):
        for split in ("dev", "test"):
            workspace.ingest(shared(f"empathic-stories/STORIES ({split}).csv"))
        assert workspace.embed().attrs["embedded"] == 393

    return _once(tmp_path_factory, published_stories)


@pytest.fixture
def prepared(_prepared, tmp_path, monkeypatch):
    """The demo's 80 model-written stories, split 60/4/16 and embedded with the real model."""
    monkeypatch.chdir(shutil.copytree(_prepared, tmp_path / "prepared"))
    return empdata.open()


@pytest.fixture
def rated(prepared):
    """40 pairs with two simulated answers each, stored as people's. Gives them by pair, question and rater."""
    pairs = prepared.sample_pairs(40)
    values = np.random.default_rng(0).integers(1, 5, (40, 4, 2))
    rate(prepared, [(pairs["item_id"][p], f"r{r}", QUESTIONS[q], value) for (p, q, r), value in np.ndenumerate(values)])
    return pairs, values


@pytest.fixture
def starred(prepared, monkeypatch):
    """Four pairs, and a protocol whose one question has the toy type. Forked commands get the type too."""
    monkeypatch.setenv("TEST_EXTENSION", "toy_question")
    toy_question.install()
    question = "{name: likeness, type: stars, stars: 7, prompt: How alike are they}"
    write("protocols/starred.yaml", f"name: starred\ntitle: Stars\nitem: pair\nquestions:\n  - {question}\n")
    configure(prepared, protocol="starred")
    prepared.sample_pairs(4)
    yield prepared
    del TYPES["stars"]


@pytest.fixture
def mine(study):
    """Five texts, and a survey about them with two conditions."""
    write(PATH, SURVEY)
    study.ingest(pd.DataFrame({"id": list("abcde"), "text": [AWKWARD, *(f"Text {key}" for key in "bcde")]}))
    return study
