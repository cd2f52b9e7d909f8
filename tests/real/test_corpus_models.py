"""Detoxify, BERTopic and a name tagger. The published Detoxify weights are never fetched: the tests train their own."""

import sys
from pathlib import Path

import pandas as pd
import pytest
from kit import STORIES, configure, dump, refused, run, shared
from tiny_detoxify import CALM, INSULT, importable, trained_checkpoint
from vectors import lend_vectors

import empdata
from empdata.pipelines.cleaning import themes


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    return trained_checkpoint(tmp_path_factory.mktemp("checkpoint"))


@pytest.fixture
def _detoxify():
    with importable():
        yield


@pytest.fixture
def with_detoxify(checkpoint, _detoxify, monkeypatch, tmp_path):
    workspace = empdata.init(tmp_path / "toxic")
    monkeypatch.chdir(workspace.path)
    assert "toxicity: 0.005" in Path("empdata.yaml").read_text()
    configure(
        workspace,
        toxicity__checkpoint=str(checkpoint / "good.ckpt"),
        filter__toxicity=0.5,
        filter__max_words=5000,
        filter__near_duplicate=None,
    )
    return workspace


@pytest.fixture(scope="module")
def _umap():
    """UMAP and pynndescent compile dozens of functions on import. Without signatures, only those that are called."""
    with pytest.MonkeyPatch.context() as patch:
        # numba would raise the number of OpenMP threads, for torch too.
        patch.setenv("NUMBA_NUM_THREADS", "1")
        from numba.core import decorators

        jit = decorators._jit
        patch.setattr(decorators, "_jit", lambda _signatures, **options: jit(None, **options))
        import umap  # noqa: F401

        patch.setattr(decorators, "_jit", jit)
        yield


def test_an_insult_counts_wherever_it_stands_and_a_new_threshold_scores_nothing_again(with_detoxify, monkeypatch):
    texts = {
        "calm": CALM * 120,
        "first": INSULT + CALM * 120,
        "last": CALM * 120 + INSULT,
        "middle": CALM * 57 + INSULT + CALM * 63,
    }
    with_detoxify.ingest(pd.DataFrame({"id": list(texts), "text": list(texts.values())}))
    assert with_detoxify.filter()["rule"].fillna("").tolist() == ["", "toxicity", "toxicity", "toxicity"]
    # A batch of one comes back as a bare number.
    with_detoxify.ingest(pd.DataFrame({"text": [CALM * 6]}))
    assert run("filter")["kept"] == 2
    monkeypatch.setattr(sys.modules["detoxify"], "Detoxify", None)
    configure(with_detoxify, filter__toxicity=1)
    assert run("filter")["kept"] == 5


def test_a_checkpoint_whose_keys_do_not_match_is_refused(with_detoxify, checkpoint):
    with_detoxify.ingest(pd.DataFrame({"text": [CALM * 6]}))
    configure(with_detoxify, toxicity__checkpoint=str(checkpoint / "renamed.ckpt"))
    assert "scores would be random" in refused("filter")


def test_names_are_masked_far_into_a_text_and_in_its_summary(study):
    text = "I walked to the shop and back again. " * 80 + "Then I met Maria Lopez in Chicago."
    study.ingest(
        pd.DataFrame({"text": [text], "summary": ["They meet Maria."]}), fields={"summary": "summary"}, split="test"
    )
    configure(study, personal__names_model="dslim/bert-base-NER", filter__max_words=5000)
    assert run("filter")["personal"] == {"name": 1}
    run("export", "release")
    row = pd.read_parquet(next(Path("release/stories").iterdir())).iloc[0]
    assert (row["text"][-30:], row["summary"]) == (" Then I met [NAME] in Chicago.", "They meet [NAME].")


@pytest.mark.usefixtures("_umap")
def test_themes_of_the_real_stories_are_readable_and_repeat(study, embedded_stories):
    lend_vectors(embedded_stories, study.path)
    run("import", "empathic-stories", shared("empathic-stories"))
    first, stored = run("themes"), dump(study)
    assert (run("themes"), dump(study)) == (first, stored)
    assert sum(theme["texts"] for theme in first["themes"]) == 393
    assert max(theme["share"] for theme in first["themes"]) < 0.3
    names = " ".join(theme["theme"] for theme in first["themes"])
    # Subjects that the paper's Table 2 lists too.
    for words in (
        ("relationship", "boyfriend", "girlfriend", "dating"),
        ("job", "work"),
        ("school", "college", "graduat"),
    ):
        assert any(word in names for word in words), names
    assert Path(first["page"]).read_text().count('class="dot"') == 393


@pytest.mark.usefixtures("_umap")
@pytest.mark.parametrize("fitted", [themes.FITTED, 40], ids=["all fitted", "the rest join"])
def test_sixty_stories_each_get_a_theme_by_which_they_can_be_split(study, monkeypatch, fitted):
    monkeypatch.setattr(themes, "FITTED", fitted)
    study.ingest(pd.read_json(STORIES, lines=True)[:60], fields={"event": "event"}, model_written=["text", "event"])
    result = run("themes", "--field", "event")
    assert (len(result["themes"]), sum(theme["texts"] for theme in result["themes"])) == (4, 60)
    assert run("split", "--stratify", "event_theme")["splits"] == {"train": 45, "dev": 3, "test": 12}
