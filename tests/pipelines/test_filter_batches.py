"""The rules over batches find what reading each text alone finds, and a run that was cut short is taken up."""

import random
import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from kit import STORIES, configure, refused, run, shared
from py3langid.langid import MODEL_FILE, LanguageIdentifier

from empdata.corpora.store import sketches
from empdata.pipelines.cleaning import inspection, language, lengths, near_duplicates, wording
from empdata.pipelines.cleaning.masking import Masker
from empdata.pipelines.cleaning.word_runs import word_runs
from empdata.schemas.config import FilterConfig
from empdata.schemas.errors import EmpdataError

DEMO = pd.read_json(STORIES, lines=True)[:80]
WORDS = """I i me My we our Mr Dr. e.g. a.m. approx. St u.s. word a 7 123 4567 ٣٣٣ é İ ı ſ \u212a 日本 ひら 😀
    fuck f*ck ſhit BİTCH sh#t horny orgasms tits edit EDIT ٣: tl;dr upvoted r/abc /r/日本語 reddit aita
    a@b.org [at] http://a.b www.a.org a.io/b u/name @name +44 555-123-4567"""
MARKS = ".!?…。\"“”'’:-,()_/ \n\t\r\x0b\x1c\x85\xa0\u2003\u0301"
PIECES = [*WORDS.split(), *MARKS, "oral sex", "this sub", "jerked off", ". ", "! ", ".\n", " I ", " we "]
TEXT = st.lists(st.tuples(st.sampled_from(PIECES), st.sampled_from(["", " "])), max_size=12).map(
    lambda pieces: "".join(map("".join, pieces))
)
TEXTS = st.lists(TEXT, min_size=10, max_size=30)


@given(TEXTS, st.integers(1, 3), st.integers(1, 10), st.sampled_from([1, 10, 25]))
def test_a_rule_over_a_batch_finds_what_it_finds_in_each_text(texts, sentences, words, rate):
    limits = FilterConfig(min_sentences=sentences, max_words=sentences + words, first_person=rate)
    for rule in wording.RULES.keys() - {"language"}:
        alone = {at: found for at, text in enumerate(texts) if (found := getattr(wording, rule)(text, limits))}
        assert wording.RULES[rule](pa.array(texts), limits) == alone, rule


@given(TEXTS)
def test_the_quick_counts_bound_the_exact_ones_and_no_personal_detail_is_passed_over(texts):
    batch = pa.array(texts)
    assert (lengths.most_words(batch) >= [*map(lengths.count_words, texts)]).all()
    assert (lengths.fewest_sentences(batch) <= [*map(lengths.count_sentences, texts)]).all()
    assert Masker().mask_batch(batch) == [Masker().mask_text(text) for text in texts]


@given(TEXTS)
def test_a_text_has_a_hash_for_each_distinct_run_of_four_words_whatever_its_batch(texts):
    for text, hashes in zip(texts, word_runs(texts), strict=True):
        words = re.findall(r"[\u3040-\u30ff\u4e00-\u9fff]|\w+", re.sub("['’]", "", text.casefold()))
        assert len(hashes) == max(len({tuple(words[at : at + 4]) for at in range(len(words) - 3)}), 1)
        assert hashes.tolist() == word_runs([text])[0].tolist()


def test_language_scores_are_py3langids_on_real_stories_and_on_mixed_scripts():
    rng = random.Random(0)
    texts = pd.read_csv(shared("empathic-stories/STORIES (dev).csv"))["story"].tolist()
    texts += [" ".join(["the house", *rng.choices(PIECES, k=rng.randrange(80))]) for _ in range(100)]
    texts = [text.lower() for text in [*texts, "Ich bin im Mai umgezogen.", "میں نے گھر بدلا", "Я переехал в мае"]]
    peer, (codes, scores) = LanguageIdentifier.from_model_file(MODEL_FILE), language.scores(texts)
    for text, row in zip(texts, scores, strict=True):
        ours = pd.Series(row).groupby(np.array(codes)).max().to_dict()
        assert ours == pytest.approx(dict(peer.rank(text)), rel=1e-4), text


@settings(max_examples=10)
@given(st.randoms())
def test_groups_of_reposts_do_not_depend_on_the_order_in_which_texts_are_read(rng):
    texts = [*DEMO["story"][:5], *(f"{story} Thanks for reading." for story in DEMO["story"][:3])]
    places = rng.sample(range(8), 8)
    assert near_duplicates.groups([texts[at] for at in places], places=places) == [0, 1, 2, 3, 4, 0, 1, 2]


def test_a_sort_that_outgrows_its_memory_goes_through_the_disk(tmp_path):
    hashes = np.random.default_rng(0).integers(2**63, size=6_000_000, dtype=np.uint64)
    with sketches.opened(tmp_path) as db:
        sketches.add_hashes(db, hashes, np.zeros(len(hashes), np.int32))
        batches = sketches.sorted_hashes(db)
        first = next(batches)[0]
        assert list(tmp_path.iterdir())
        assert (np.concatenate([first, *(batch[0] for batch in batches)]) == np.sort(hashes)).all()


@pytest.fixture
def cut_short(study, monkeypatch):
    """A study whose `filter` failed after its rules had read every text; and the texts that they read from then on."""
    monkeypatch.setattr(inspection, "BATCH_BYTES", 5000)
    study.ingest(pd.DataFrame({"id": [*DEMO["id"], "short"], "text": [*DEMO["story"], "Too short."]}))

    def fail(*_):
        raise EmpdataError("cut short")

    with monkeypatch.context() as patch:
        patch.setattr(near_duplicates, "stored_groups", fail)
        refused("filter", code=1)
    read, usual = [], inspection._find_details
    monkeypatch.setattr(inspection, "_find_details", lambda texts: read.extend(texts) or usual(texts))
    return read


def test_the_next_run_reads_only_the_batches_that_are_missing_or_torn(study, cut_short):
    lost, torn, *whole = sorted((study.path / inspection.UNFINISHED).iterdir())
    due = len(pd.read_json(lost)) + len(pd.read_json(torn))
    lost.unlink()
    torn.write_text("[[0,")
    resumed = study.filter()
    assert len(whole) > 3
    assert len(cut_short) == due
    assert not (study.path / inspection.UNFINISHED).exists()
    assert resumed.attrs["dropped"] == {"min_sentences": 1}
    assert resumed.equals(study.filter())


def test_batches_judged_under_other_settings_are_not_used(study, cut_short):
    configure(study, filter__min_sentences=1)
    assert "min_sentences" not in run("filter")["dropped"]
    assert len(cut_short) == 81


def test_withdraw_erases_what_an_unfinished_filter_knew_of_the_texts(study, cut_short):
    study.withdraw(text="short")
    assert not (study.path / inspection.UNFINISHED).exists()
