import json
import shutil

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from kit import STORIES, configure, dump, load, refused, run, shared, write

import empdata
from empdata.pipelines.cleaning.lengths import count_sentences, count_words
from empdata.pipelines.sampling.shares import apportion, top_up

FIVE = "I woke. I ate. I left. I ran. I won."


def counts(result):
    return [result[key] for key in ("read", "added", "duplicates", "rejected")]


def test_ingest_accounts_for_every_row_and_a_second_one_adds_nothing(study):
    path = write("a.csv", "id,story,mood\n1,one,glad\n2, one ,\n3,,\n4,four,\n")
    first = run("ingest", path)
    assert counts(first) == [4, 2, 1, 1]
    assert any("a.csv, row 4: no text" in note for note in first["notes"])
    before = dump(study)
    assert counts(run("ingest", path)) == [4, 0, 3, 1]
    assert dump(study) == before
    assert run("sql", "SELECT metadata FROM texts WHERE text_id = '1'") == [{"metadata": '{"mood": "glad"}'}]
    assert run("sql", "SELECT source_id, text_id FROM aliases") == [{"source_id": "2", "text_id": "1"}]


def test_fields_can_be_added_later_and_a_change_supersedes(study):
    path = write("a.csv", "story,Main Event\none,a move\n")
    assert '--field event="Main Event"' in run("ingest", path)["notes"][0]
    assert run("ingest", path, "--field", "event=main_event")["fields"] == 1
    run("ingest", write("a.csv", "story,Main Event\none,a wedding\n"), "--field", "event=Main Event")
    assert run("sql", "SELECT question, value FROM current_judgments") == [{"question": "event", "value": "a wedding"}]


def test_two_sources_may_use_the_same_ids(study):
    run("ingest", write("a.csv", "id,text\n1,one\n"))
    run("ingest", write("b.csv", "id,text\n1,two\n"))
    assert study.sql("SELECT text_id FROM texts ORDER BY 1")["text_id"].tolist() == ["1", "b:1"]


@pytest.mark.parametrize(
    ("content", "more", "said"),
    [
        ("id,text\n1,changed\n", ["--source", "a"], 'b.csv, row 2: source "a" already has another text with id "1"'),
        ("id,text\n7,x\n7,y\n", [], "b.csv, row 2 and b.csv, row 3: two different texts"),
        ("post,reply\nx,y\n", [], "--text-column"),
        ("text,story\nx,y\n", [], "several columns"),
        ("text\nx\n", ["--field", "event=Event"], 'no column "Event"'),
        ("text\nx\n", ["--field", "event"], "needs one value"),
        ("text\nx\n", ["--field", "my event=text"], "can't be a name"),
        ("text\none\n", ["--split", "train"], "already fixed in test"),
        ("text\nx\n", ["--split", "validation"], "train, dev, test"),
        ("text\n", [], "has no text"),
    ],
)
def test_a_wrong_file_changes_nothing_even_beside_a_good_one(study, content, more, said):
    run("ingest", write("a.csv", "id,text\n1,one\n"), "--split", "test")
    before = dump(study)
    assert said in refused("ingest", write("b.csv", content), write("good.csv", "text,Event\nfine,x\n"), *more)
    assert dump(study) == before


def test_row_order_changes_neither_ids_nor_splits(tmp_path):
    stories = pd.read_json(STORIES, lines=True)[["story"]]
    dumps = []
    for seed in (1, 2):
        workspace = empdata.init(tmp_path / str(seed))
        workspace.ingest(stories.sample(frac=1, random_state=seed))
        workspace.split()
        dumps.append(dump(workspace))
    assert dumps[0] == dumps[1]


@pytest.mark.parametrize(
    ("text", "sentences"),
    [
        ("Dr. Lee paid $3.50, e.g. for tea. Then he left!", 2),
        ('"Why?!" I asked. No answer...', 3),
        ("no stop here\n\nnor here", 2),
        ("It ended.Then it began.", 2),
        ("我很高兴。他也是。", 2),
        (" ... ", 0),
    ],
)
def test_sentences_are_counted_as_a_reader_would(text, sentences):
    assert count_sentences(text) == sentences


def test_sentence_counts_are_near_the_published_ones():
    stories = pd.concat(pd.read_csv(shared(f"empathic-stories/STORIES ({split}).csv")) for split in ("dev", "test"))
    assert ((stories["story"].map(count_sentences) - stories["num_sentences"]).abs() <= 1).mean() >= 0.9


def test_each_dropped_text_keeps_its_reason_and_the_limits_are_inclusive(study):
    texts = {
        "a": FIVE,
        "b": FIVE.upper(),
        "c": "I slept. I cooked. I read. I sang.",
        "d": FIVE.replace("I", "We") + " me and my dog" * 122 + " and me",
        "e": FIVE.replace("I", "You") + " we fed our cat" * 122 + " and our dog",
    }
    assert count_words(texts["d"]) == 500
    study.ingest(pd.DataFrame({"id": list(texts), "text": list(texts.values())}))
    result = run("filter")
    assert (result["kept"], result["dropped"]) == (2, {"min_sentences": 1, "max_words": 1, "duplicate": 1})
    assert study.sql("SELECT reason FROM texts WHERE verdict = 'dropped' ORDER BY text_id")["reason"].tolist() == [
        "the same as a, apart from case and spacing",
        "4 sentences, fewer than 5",
        "501 words, more than 500",
    ]
    assert run("filter", "--skip", "max_words")["kept"] == 3
    configure(study, filter__min_sentences=4)
    assert run("filter")["dropped"] == {"max_words": 1, "duplicate": 1}
    assert "The rules are" in refused("filter", "--skip", "size")


def test_split_follows_the_ratios_and_the_seed(prepared):
    first = prepared.split()
    assert first.attrs["splits"] == {"train": 60, "dev": 4, "test": 16}
    assert first.equals(prepared.split())
    assert not first.equals(prepared.split(seed=1))
    assert run("split", "--ratios", "0.5,0,0.5")["splits"] == {"train": 40, "dev": 0, "test": 40}
    assert "three shares" in refused("split", "--ratios", "80,20")


def test_a_text_in_a_pair_never_changes_its_split(prepared):
    prepared.sample_pairs(20)
    assert run("split", "--seed", "9")["splits"] == {"train": 60, "dev": 4, "test": 16}
    crossing = (
        "SELECT count(*) AS n FROM items i JOIN item_texts USING (item_id) JOIN texts t "
        "USING (text_id) WHERE i.split != t.split"
    )
    assert run("sql", crossing) == [{"n": 0}]


@given(st.integers(0, 5000), st.lists(st.tuples(st.floats(0.01, 100), st.integers(0, 50)), min_size=1, max_size=6))
def test_shares_sum_to_the_total_and_are_within_one_of_exact(total, parts):
    weights, have = zip(*parts, strict=True)
    shares = apportion(total, weights)
    assert sum(shares) == total
    assert all(abs(share - total * weight / sum(weights)) < 1 for share, weight in zip(shares, weights, strict=True))
    assert sum(top_up(total, weights, have)) == max(total - sum(have), 0)


def test_published_means_become_labels_and_never_ratings(study):
    folder = shared("empathic-stories")
    result = run("import", "empathic-stories", folder)
    assert [result[key] for key in ("texts", "pairs", "labels")] == [393, 500, 2000]
    # The model's column has a 5 in each split, which is off the scale.
    assert " ".join(result["notes"]).count("is not 1, 2, 3 or 4, so that rating is left out") == 2
    by_kind = study.sql("SELECT kind, count(*) FROM current_judgments WHERE question = 'empathy' GROUP BY 1")
    assert by_kind.to_numpy().tolist() == [["model", 498]]
    before = dump(study)
    run("import", "empathic-stories", folder)
    assert dump(study) == before
    for row in run("agreement"):
        assert row["alpha"] is None
        assert "no single ratings were published" in row["note"]
    run("aggregate")
    run("export", "release")
    published = pd.read_csv(folder / "PAIRS (test).csv")
    stories = pd.read_csv(folder / "STORIES (test).csv")["story"]
    expected = {
        tuple(stories[at] for at in json.loads(f"[{pair[1:-1]}]")): mean
        for pair, mean in zip(published["pairs"], published["similarity_empathy_human_AGG"], strict=True)
    }
    released = load("release", "pairs")
    assert list(released) == ["dev", "test"]
    assert {(row["text_a"], row["text_b"]): row["empathy"] for row in released["test"]} == expected
    assert "Shen et al." in (study.path / "release/README.md").read_text()


def test_a_reordered_stories_file_is_refused_rather_than_mispaired(study):
    shutil.copytree(shared("empathic-stories"), "copy", copy_function=shutil.copyfile)
    path = "copy/STORIES (dev).csv"
    pd.read_csv(path).iloc[::-1].to_csv(path, index=False)
    assert "published rows and order" in refused("import", "empathic-stories", "copy")
    assert run("status")["texts"] == 0
