"""The defaults that docs/differences.md states are those of the code."""

import re
from functools import reduce

import yaml
from kit import ROOT

from empdata.pipelines.emosync.predict import _ABLATED
from empdata.pipelines.training.train import _MODELS
from empdata.schemas.config import Config
from empdata.schemas.survey import load_survey
from empdata.schemas.training import Training

PAGE = (ROOT / "docs/differences.md").read_text()


def test_the_settings_are_the_defaults():
    stated = {key: yaml.safe_load(value) for key, value in re.findall(r"`(\w+\.\w+): ([^`]+)`", PAGE)}
    assert "embedding.model" in stated
    assert stated == {key: reduce(getattr, key.split("."), Config()) for key in stated}


def test_training_and_the_retrieval_study_start_as_stated():
    assert f"`--epochs {Training().epochs}`, `--learning-rate {Training().learning_rate}`" in PAGE
    retrieval, encoder = load_survey("empathic-retrieval"), Config().embedding.model
    assert retrieval.retrievers["baseline"] == encoder
    assert f"`train` starts from {_MODELS['bi-encoder'].split('/')[1]}" in PAGE
    assert f"all {len(retrieval.scores['state_empathy'])}, averaged" in PAGE
    assert {test.alternative for test in retrieval.tests} == {"two-sided"}


def test_emosync_asks_and_tests_as_stated():
    for name in ("emosync-data", "emosync-analogy"):
        assert load_survey(name).by_name["reason"].limits.rstrip(".") in PAGE
    assert f"the {len(_ABLATED)} of its Table 4" in PAGE
    assert {test.test for test in load_survey("emosync-evaluation").tests if "before" in test.compare} == {"wilcoxon"}
