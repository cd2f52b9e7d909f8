from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from kit import FIELDS, STORIES, cli, configure, dump, refused, run
from scipy import stats

import empdata
from empdata.corpora.store.database import Store
from empdata.corpora.store.texts import revise
from empdata.pipelines.embedding.encoder import Encoder
from empdata.pipelines.embedding.encoder_files import find_encoder
from empdata.pipelines.sampling import sampler
from empdata.pipelines.sampling.sampler import Graph, bin_weights, draw, groups_for
from empdata.schemas.config import EmbeddingConfig


def vectors(count, seed=0):
    found = np.random.default_rng(seed).normal(size=(count, 8))
    return (found / np.linalg.norm(found, axis=1, keepdims=True)).astype(np.float32)


def drawn(texts, count, weights="paper", max_uses=10, old=(), seed=0, known=None):
    graph, rng = Graph(texts, max_uses, old), np.random.default_rng(seed)
    read = (vectors(texts) if known is None else known).__getitem__
    return draw(read, groups_for(graph, count, rng), graph, count, bin_weights(weights, 20), rng)


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    return Encoder(find_encoder(EmbeddingConfig(), tmp_path_factory.mktemp("none")))


@given(
    st.integers(2, 40),
    st.integers(1, 12),
    st.floats(0, 1) | st.just(1),
    st.sampled_from(["paper", "uniform"]),
    st.integers(0, 99),
)
def test_any_number_up_to_the_most_is_drawn_within_the_rules(texts, max_uses, share, weights, seed):
    most = texts * min(max_uses, texts - 1) // 2
    assert Graph(texts, max_uses).room() == most
    count = max(round(share * most), 1)
    found = drawn(texts, count, weights, max_uses, seed=seed)
    assert len({frozenset(pair) for pair in found.pairs if pair[0] != pair[1]}) == len(found.pairs) == count
    assert max(Counter(text for pair in found.pairs for text in pair).values()) <= max_uses
    for (a, b), similarity, at in zip(found.pairs, found.similarities, found.bins, strict=True):
        assert similarity == pytest.approx(vectors(texts)[a] @ vectors(texts)[b], abs=1e-5)
        assert found.edges[at] <= similarity <= found.edges[at + 1]


@given(st.integers(10, 40), st.integers(1, 15), st.integers(1, 15), st.integers(0, 99))
def test_a_top_up_repeats_no_pair_and_counts_earlier_uses(texts, first, more, seed):
    old = drawn(texts, first, max_uses=7, seed=seed).pairs
    both = old + drawn(texts, more, max_uses=7, old=old, seed=seed).pairs
    assert len(set(map(frozenset, both))) == first + more
    assert max(Counter(text for pair in both for text in pair).values()) <= 7


def test_paper_weights_come_close_to_the_published_test_set():
    per_bin = Counter(drawn(314, 400).bins)
    assert [per_bin[at] for at in (19, 18, 17, 16)] == pytest.approx([314, 53, 15, 6], abs=6)


@pytest.mark.parametrize("limit", [sampler.ALL_PAIRS, 0], ids=["all pairs", "a sample of pairs"])
def test_uniform_weights_fill_bins_that_are_quantiles(monkeypatch, limit):
    monkeypatch.setattr(sampler, "ALL_PAIRS", limit)
    found = drawn(300, 400, "uniform")
    every = (vectors(300) @ vectors(300).T)[np.triu_indices(300, 1)]
    assert set(Counter(found.bins).values()) == {20}
    assert found.edges[1:-1] == pytest.approx(np.quantile(every, np.arange(1, 20) / 20), abs=0.01)
    assert found.sizes == pytest.approx([len(every) / 20] * 20, rel=0.01)


@pytest.mark.parametrize("weights", ["paper", "uniform"])
def test_on_2000_texts_a_draw_from_random_pairs_has_the_exact_methods_distribution(monkeypatch, weights):
    # Around a few topics of unequal size, so that similarities are skewed and some texts are near many.
    rng = np.random.default_rng(0)
    known = vectors(2000) + 1.5 * vectors(12, seed=1)[rng.geometric(0.3, 2000) % 12]
    known /= np.linalg.norm(known, axis=1, keepdims=True)
    exact = [drawn(2000, 500, weights, seed=seed, known=known) for seed in range(4)]
    monkeypatch.setattr(sampler, "ALL_PAIRS", 0)
    quick = [drawn(2000, 500, weights, seed=seed, known=known) for seed in range(4)]
    assert (
        stats.ks_2samp(*(np.concatenate([one.similarities for one in runs]) for runs in (exact, quick))).pvalue > 0.05
    )
    assert quick[0].edges[1:-1] == pytest.approx(exact[0].edges[1:-1], abs=0.01)
    # The test can tell: pairs from another mix of bins fail it.
    other = drawn(2000, 500, "paper" if weights == "uniform" else "uniform", known=known)
    assert stats.ks_2samp(exact[0].similarities, other.similarities).pvalue < 1e-6


def test_a_large_corpus_has_only_the_texts_embedded_that_a_draw_needs(study, monkeypatch):
    asked = []
    monkeypatch.setattr(Encoder, "encode", lambda _, texts: vectors(len(texts), asked.append(len(texts)) or len(asked)))
    study.ingest(pd.DataFrame({"text": [f"Text {at}" for at in range(9000)]}), split="train")
    assert (len(study.sample_pairs(100)), 1900 < sum(asked) <= 2000) == (100, True)
    pairs = study.sample_pairs(300)
    assert (len(set(map(frozenset, zip(pairs["a"], pairs["b"], strict=True)))), sum(asked) < 4200) == (300, True)


def test_a_dry_bin_passes_its_shortfall_down():
    # 21 texts have 210 pairs, so 10 or 11 to a bin, and 30 pairs would want 24 of the top one.
    found = drawn(21, 30, max_uses=20)
    per_bin = Counter(found.bins)
    assert (per_bin[19], per_bin[18]) == (found.sizes[19], found.sizes[18])
    assert per_bin[17] == sum(found.wanted[17:]) - per_bin[19] - per_bin[18]


def test_which_text_comes_first_is_random():
    # Four standard deviations of 1,000 coin tosses are 63.
    assert sum(a < b for a, b in drawn(400, 1000).pairs) == pytest.approx(500, abs=63)


def test_pairs_are_shared_by_the_split_ratios_and_a_second_call_tops_up(prepared):
    first = run("sample-pairs", "--pairs", 60, "--out", "first.csv")
    assert first["splits"] == {"train": 45, "dev": 3, "test": 12}
    assert (len(first["bins"]), sum(first["bins"])) == (20, 60)
    before = dump(prepared)
    assert run("sample-pairs", "--pairs", 60)["added"] == 0
    assert run("sample-pairs", "--pairs", 10)["pairs"] == 60
    assert dump(prepared) == before
    assert "█" in cli("sample-pairs", "--pairs", 100, "--out", "second.csv").out
    old, new = pd.read_csv("first.csv"), pd.read_csv("second.csv")
    assert list(new) == ["a", "b", "split", "bin", "similarity"]
    assert (len(new.merge(old)), len(new)) == (60, 100)
    assert run("sql", "SELECT sum(drawn) AS n FROM bins") == [{"n": 100}]


def test_asking_for_too_many_says_how_many_there_are_and_that_many_can_be_drawn(prepared):
    most = 60 * 10 // 2 + 4 * 3 // 2 + 16 * 10 // 2
    assert f"at most {most}," in refused("sample-pairs", "--pairs", most + 1)
    assert run("status")["pairs"] == 0
    result = run("sample-pairs", "--pairs", most)
    assert result["splits"] == {"train": 300, "dev": 6, "test": 80}
    assert any("ran out" in note for note in result["notes"])


def test_similarity_is_the_mean_of_the_four_cosines(prepared, encoder):
    stories = pd.read_json(STORIES, lines=True).set_index("id")[["story", "event", "emotion", "moral"]]
    for pair in prepared.sample_pairs(4).itertuples():
        a, b = encoder.encode(stories.loc[pair.a].tolist()), encoder.encode(stories.loc[pair.b].tolist())
        assert pair.similarity == pytest.approx((a * b).sum(axis=1).mean(), abs=1e-5)


def test_a_masked_text_is_compared_as_others_see_it_though_its_original_has_a_vector(prepared, encoder):
    stories = pd.read_json(STORIES, lines=True).set_index("id")[["story", "event", "emotion", "moral"]]
    masked = stories.index[::2]
    stories.loc[masked, "story"] = [f"[NAME] wrote story {key}." for key in masked]
    with Store(prepared.path / "corpus.duckdb").write() as db:
        revise(db, [{"text_id": key, "text": stories.loc[key, "story"], "names": []} for key in masked])
    pairs = prepared.sample_pairs(8, weights="uniform")
    assert 0 < pairs["a"].isin(masked).sum() < 8
    for pair in pairs.itertuples():
        a, b = encoder.encode(stories.loc[pair.a].tolist()), encoder.encode(stories.loc[pair.b].tolist())
        assert pair.similarity == pytest.approx((a * b).sum(axis=1).mean(), abs=1e-5)


def test_a_field_that_one_story_lacks_is_left_out_with_a_warning(prepared):
    prepared.ingest(
        pd.DataFrame({"id": ["new"], "text": ["Only a text."], "event": ["x"]}),
        fields={"event": "event"},
        split="train",
    )
    result = run("sample-pairs", "--pairs", 10)
    assert result["fields"] == ["text", "event"]
    assert "missing for 1 text of 81 (new)" in result["notes"][0]


def test_the_same_stories_and_seed_give_the_same_pairs_in_any_order(prepared, tmp_path):
    other = empdata.init(tmp_path / "other")
    other.ingest(pd.read_json(STORIES, lines=True).iloc[::-1], fields=FIELDS)
    configure(other, sampling__pairs=50)
    assert other.run().attrs["steps"] == ["filter", "split", "sample-pairs"]
    assert other.sample_pairs().equals(prepared.sample_pairs(50))


def test_embeddings_are_cached_by_model_settings(prepared):
    assert run("embed")["embedded"] == 0
    configure(
        prepared,
        embedding__model=str(find_encoder(EmbeddingConfig(), prepared.path).tokenizer.parent),
        embedding__pooling="cls",
    )
    assert run("embed")["embedded"] == 80 * 4


def test_the_end_of_a_long_text_counts_as_much_as_its_start(encoder):
    calm, grief = "We walked in the park and fed the ducks. " * 28, "My mother died and I wept at her grave. " * 28
    forward, backward, only_calm, topic = encoder.encode(
        [calm + grief, grief + calm, calm * 2, "A death in the family."]
    )
    assert forward @ backward > 0.95
    assert forward @ topic > only_calm @ topic + 0.1


def test_a_vector_does_not_depend_on_its_batch(encoder):
    assert (
        encoder.encode(["A short one."])[0] == encoder.encode(["A far longer text. " * 30, "A short one."])[1]
    ).all()


@pytest.mark.parametrize(("flag", "value"), [("--pairs", 0), ("--weights", "even"), ("--max-uses", 0), ("--seed", -1)])
def test_a_wrong_flag_is_named(prepared, flag, value):
    assert flag in refused("sample-pairs", flag, value)


def test_sampling_needs_splits(study):
    study.ingest(STORIES)
    assert "empdata split" in refused("sample-pairs")
