"""Texts from a source that may not be shared, which come in an ordinary table. All are invented."""

import json

import pandas as pd
import pytest
from fake_archive import post
from kit import configure, dump, load, refused, run, write

MIXED = "id,text,site\na,A post.,r/Stories\nb,A diary.,our survey\nc,A letter.,\n"


def warnings(result):
    return [note for note in result["notes"] if "release.withhold" in note and "leaves out" in note]


def released(folder):
    return {row["id"]: (row["source"], row["text"]) for row in load(folder, "stories")["train"]}


@pytest.mark.parametrize(
    ("column", "cell"),
    [
        ("permalink", "/r/Stories/comments/a/"),
        ("URL", "https://old.reddit.com/r/Stories/comments/a/"),
        ("link", "redd.it/a"),
        ("Subreddit", "Stories"),
        ("Data Source", " Reddit "),
        ("terms", "All Rights Reserved"),
        ("link", "https://old.forum.example/t/1"),
    ],
)
def test_a_withheld_source_in_a_link_or_column_withholds_the_text(study, column, cell):
    configure(study, release__withhold=["reddit", "r/*", "all rights reserved", "forum.example"])
    write("mine.csv", f"id,text,{column}\na,A post.,{cell}\nb,A diary.,\n")
    assert warnings(run("ingest", "mine.csv", "--split", "train"))[0].startswith("1 text ")
    assert f'a (column "{column}"' in warnings(run("export", "release"))[0]
    assert released("release") == {"a": ("mine", None), "b": ("mine", "A diary.")}
    assert warnings(run("export", "private", "--private")) == []
    configure(study, release__withhold=["other"])
    run("export", "release")
    assert released("release")["a"] == ("mine", "A post.")


def test_a_link_that_is_the_id_or_a_field_is_seen_too(study):
    link = "https://www.reddit.com/comments/a/"
    study.ingest(pd.DataFrame({"id": [link], "text": ["One."]}), split="train")
    study.ingest(pd.DataFrame({"url": [link], "text": ["Two."]}), fields={"address": "url"}, split="train")
    assert warnings(run("export", "release"))[0].startswith("2 texts ")
    assert [text for _, text in released("release").values()] == [None, None]


def test_a_mention_of_reddit_or_a_site_with_a_like_name_is_no_warning(study):
    write("mine.csv", "text,title,url\nI read reddit.com a lot.,On Reddit,https://notreddit.com/r/x/?to=reddit.com\n")
    assert warnings(run("ingest", "mine.csv", "--split", "train")) == warnings(run("export", "release")) == []


@pytest.mark.parametrize("was_stored", [False, True])
def test_a_source_column_withholds_just_its_reddit_rows_even_of_a_file_that_is_already_stored(study, was_stored):
    write("mine.csv", MIXED)
    if was_stored:
        run("ingest", "mine.csv")
    result = run("ingest", "mine.csv", "--source-column", "site", "--split", "train")
    assert warnings(result) == warnings(run("export", "release")) == []
    assert any('row 4: no source, so it is "mine"' in note for note in result["notes"])
    assert any("2 texts stored earlier" in note for note in result["notes"]) == was_stored
    assert released("release") == {
        "a": ("r/stories", None),
        "b": ("our survey", "A diary."),
        "c": ("mine", "A letter."),
    }
    before = dump(study)
    run("ingest", "mine.csv", "--source-column", "site")
    assert dump(study) == before


def test_a_column_of_subreddits_or_links_gives_sources_that_are_withheld_and_no_user_name(study):
    cells = {
        "subreddit": ["Stories", "u_a_user_name"],
        "url": ["https://reddit.com/r/Stories/x", "/user/a_user_name/x"],
    }
    for column, values in cells.items():
        rows = pd.DataFrame({"id": [f"{column}1", f"{column}2"], "text": [f"{column} {n}" for n in (1, 2)]})
        study.ingest(rows.assign(**{column: values}), source_column=column, split="train")
    run("export", "release")
    assert list(released("release").values()) == [("r/stories", None), ("reddit", None)] * 2


def test_a_source_column_never_lifts_a_withheld_source_unnoticed(study):
    run("ingest", write("a.csv", "id,text\nb,A diary.\n"), "--source", "r/diaries", "--split", "train")
    write("reddit.csv", "id,text,site\nb,A diary.,diaries\nn,New.,diaries\n")
    (warning,) = warnings(run("ingest", "reddit.csv", "--source-column", "site", "--split", "train"))
    assert warning.startswith("1 text ")
    assert "n (reddit)" in warning
    run("export", "release")
    assert released("release") == {"b": ("r/diaries", None), "n": ("diaries", None)}


@pytest.mark.parametrize("arguments", [("mine.csv", "--source", "reddit"), ("reddit.csv",), ("links.csv",)])
def test_a_stored_text_that_comes_again_from_a_withheld_source_is_withheld(study, arguments):
    run("ingest", write("mine.csv", "id,text\na,A post.\n"), "--split", "train")
    write("reddit.csv", "text\nA post.\n")
    write("links.csv", "text,url\nA post.,redd.it/a\n")
    run("ingest", *arguments)
    run("export", "release")
    assert released("release")["a"][1] is None


def test_a_dump_under_another_name_is_withheld(study):
    write("posts.jsonl", json.dumps(post(0)))
    assert warnings(run("ingest", "posts.jsonl", "--source", "mine", "--split", "train"))
    run("export", "release")
    assert list(released("release").values()) == [("mine", None)]
    assert warnings(run("ingest", write("more.jsonl", json.dumps(post(1))))) == []


def test_a_wrong_source_column_stores_nothing(study):
    before = dump(study)
    assert 'Did you mean "site"' in refused("ingest", write("mine.csv", MIXED), "--source-column", "sites")
    assert "holds the texts" in refused("ingest", "mine.csv", "--source-column", "text")
    assert "column flags" in refused("ingest", write("p.jsonl", json.dumps(post(0))), "--source-column", "subreddit")
    assert dump(study) == before
