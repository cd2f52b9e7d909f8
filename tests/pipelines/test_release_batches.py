"""What is read, masked and written in batches comes out as it would row by row."""

import random

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from kit import configure

from empdata.corpora.releases import cells
from empdata.corpora.store import corpus, texts
from empdata.pipelines.cleaning.masking import Masker
from empdata.study import Study

ACCOUNTS = ["worker7", "7-élève", "straße٣", "Invented Testerson", "quixbar", "山田太郎"]
MASKED = [
    *ACCOUNTS, "a@b.org", "a [at] b [dot] org", "sk-" + "a" * 19 + "1", "hf_" + "a" * 20, "ghp_" + "a" * 20,
    "AKIA" + "B" * 16, "eyJ" + ".".join(["a" * 10] * 3), "/r/" + "a" * 32, "A" + "B" * 10 + "1", "5" + "a" * 23,
    "INVENTED_TESTERSON", "555-010-4477", "+44 20 7946 0958", "@handle", "u/name", "www.a.org", "a secret of no shape",
]  # fmt: skip


@settings(max_examples=200)
@given(st.lists(st.lists(st.sampled_from([*MASKED, " ", "-", "é", "word", "2019"]), max_size=4).map("".join)))
@example(MASKED)
def test_a_batch_is_masked_and_counted_as_its_texts_are_one_by_one(batch):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_TOKEN", MASKED[-1])
        together, singly = Masker(ACCOUNTS), Masker(ACCOUNTS)
    assert together.mask_batch(pa.array(batch, pa.string())) == [singly.mask_text(text) for text in batch]
    assert together.counts == singly.counts


def test_a_spool_gives_texts_back_in_any_order_and_in_pieces_that_arrow_can_hold(tmp_path, monkeypatch):
    monkeypatch.setattr(cells, "_MOST_BYTES", 8)
    with cells.spooled(tmp_path) as spool:
        long, empty, wide = map(spool.add, ["a" * 20, "", "🙂é"])
        found = spool.read(np.array([wide, cells.NULL, long, empty, wide]))
    assert (found.to_pylist(), found.num_chunks) == (["🙂é", None, "a" * 20, "", "🙂é"], 3)


def test_each_row_keeps_its_own_text_across_batches_shards_and_formats(study, monkeypatch):
    """The store has the texts in another order than their ids. Some are withheld, and some were revised twice."""
    monkeypatch.setattr(corpus, "AT_A_TIME", 64)
    ids = [f"s{at:04}" for at in range(1100)]
    told = pd.DataFrame({"id": random.Random(0).sample(ids, len(ids))})
    told = told.assign(text="One of many, " + told["id"], summary="About " + told["id"])
    told.loc[told["id"].isin(ids[::7]), "text"] += ", at 555-010-4477"
    study.ingest(told[:1000], fields={"summary": "summary"})
    study.ingest(told[1000:], fields={"summary": "summary"}, source="reddit")
    study.split()
    with Study.at(study.path).store.write() as db:
        for words in ("First revised, ", "Then revised, "):
            texts.revise(db, [{"text_id": key, "text": words + key, "names": ["Ann"]} for key in ids[::7]])
    configure(study, release__shard_rows=100)
    study.export("release", format=["csv", "jsonl"])

    wanted = told.set_index("id")
    wanted.loc[ids[::7], "text"] = [f"One of many, {key}, at [PHONE]" for key in ids[::7]]
    wanted.iloc[1000:] = None
    for found in (
        pd.read_parquet("release/stories").sort_values("id"),
        pd.read_csv("release/csv/stories.csv"),
        pd.read_json("release/jsonl/stories.jsonl", lines=True),
    ):
        pd.testing.assert_frame_equal(found.set_index("id")[["text", "summary"]], wanted.loc[ids])
