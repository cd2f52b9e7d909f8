import numpy as np
import pandas as pd
import pytest

from empdata import EmpdataError
from empdata.corpora.store import caches
from empdata.pipelines import engines
from empdata.pipelines.embedding.encoder import Encoder


class Model:
    """Takes no real time, and gives each text its own number as a vector."""

    def __init__(self):
        self.now, self.seconds_a_batch, self.seen, self.failure, self.commits = 0.0, 0.0, 0, None, []

    def encode(self, texts):
        if self.failure and self.seen == 3 * 128:
            raise self.failure
        self.now += self.seconds_a_batch
        self.seen += len(texts)
        return np.array([[float(text)] for text in texts])


@pytest.fixture
def model(study, monkeypatch):
    model, add = Model(), caches.add_embeddings

    def counted(db, key, hashes, vectors):
        model.commits.append(len(hashes))
        add(db, key, hashes, vectors)

    monkeypatch.setattr(engines, "monotonic", lambda: model.now)
    monkeypatch.setattr(Encoder, "encode", model.encode)
    monkeypatch.setattr(caches, "add_embeddings", counted)
    study.ingest(pd.DataFrame({"text": [str(at) for at in range(6 * 128)]}))
    return model


def vectors(study):
    rows = study.sql("SELECT text, vector FROM embeddings JOIN texts USING (content_hash)")
    return {int(text): np.frombuffer(vector, np.float32).item() for text, vector in rows.itertuples(index=False)}


@pytest.mark.parametrize(("seconds", "commits"), [(0.01, [768]), (0.5, [512, 256]), (5, [128] * 6)])
def test_quick_batches_share_a_commit_and_slow_ones_each_get_their_own(study, model, seconds, commits):
    model.seconds_a_batch = seconds
    study.embed()
    assert model.commits == commits
    assert vectors(study) == {at: at for at in range(768)}


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), EmpdataError("The model failed.")])
def test_what_was_finished_before_a_failure_is_stored_and_not_done_again(study, model, failure):
    model.failure = failure
    with pytest.raises(type(failure)):
        study.embed()
    assert len(vectors(study)) == 3 * 128
    model.failure = None
    study.embed()
    assert (model.seen, vectors(study)) == (768, {at: at for at in range(768)})
