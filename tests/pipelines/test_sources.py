"""Reddit, Hugging Face datasets and Hippocorpus. The archive is a loopback server, and its posts are invented."""

import gzip
import json
import subprocess
from compression import zstd
from pathlib import Path

import datasets
import pandas as pd
import pytest
from fake_archive import SCRAPE, START, Archive, post
from kit import EMPDATA, configure, dump, refused, run, shared, write
from loopback import serve

from empdata.corpora.formats.markdown import plain_text


def lines(posts):
    return "".join(json.dumps(one) + "\n" for one in posts).encode()


def stored(study):
    return sorted(study.sql("SELECT text_id FROM texts")["text_id"])


@pytest.fixture
def archive(study):
    fake = Archive()
    with serve(fake) as url:
        configure(study, reddit__api=url, reddit__requests_per_minute=60_000)
        fake.ids = sorted(one["id"] for one in fake.posts)
        yield fake


def test_paging_loses_no_post_of_a_shared_second_and_a_second_run_adds_nothing(study, archive):
    assert [run(*SCRAPE)["read"], stored(study)] == [350, archive.ids]
    before = dump(study)
    assert (run(*SCRAPE)["read"], dump(study)) == (0, before)
    assert "a_user_name" not in str(before)


def test_the_limit_counts_stored_posts_and_can_be_raised(study, archive):
    archive.posts[3]["selftext"] = "[removed]"
    result = run(*SCRAPE, "--limit", 120)
    assert (result["added"], result["skipped"]) == (120, {"removed": 1})
    assert run(*SCRAPE, "--limit", 120)["read"] == 0
    assert run(*SCRAPE, "--limit", 1000)["added"] == 349 - 120


@pytest.mark.parametrize(
    "reply",
    [None, (500, b"oops"), (200, b'{"data": [{"id": '), (200, {"data": None}), (200, {"data": [{"id": "x"}]})],
    ids=str,
)
def test_a_broken_reply_is_asked_for_again(study, archive, reply):
    archive.odd[2] = reply
    run(*SCRAPE)
    assert stored(study) == archive.ids


def test_a_rate_limit_is_waited_out(study, archive):
    archive.odd[2] = 429, {"error": "Too many requests"}, {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "0.6"}
    run(*SCRAPE)
    assert archive.times[2] - archive.times[1] >= 0.6
    assert stored(study) == archive.ids


def test_a_timed_out_range_is_narrowed_and_its_empty_pages_end_nothing(study, archive):
    archive.widest = 700
    archive.posts.append(post(63_000))
    assert run(*SCRAPE)["added"] == 351


def test_an_empty_subreddit_and_a_second_with_more_than_a_page(study, archive):
    archive.posts = []
    assert run(*SCRAPE)["read"] == 0
    archive.posts = [post(number, created_utc=START + 5) for number in range(150)] + [post(700)]
    assert run(*SCRAPE)["added"] == 151


def test_a_kill_or_a_lasting_failure_is_resumed_with_no_post_lost_or_doubled(study, archive):
    archive.odd[2] = lambda: process.kill()
    with subprocess.Popen([*EMPDATA, *map(str, SCRAPE)]) as process:
        assert process.wait(60) == -9
    assert len(stored(study)) == 100
    archive.odd |= dict.fromkeys(range(4, 10), (503, b""))
    assert "continues where it stopped" in refused(*SCRAPE, code=1)
    assert run(*SCRAPE)["duplicates"] == 0
    assert stored(study) == archive.ids


@pytest.mark.parametrize(
    "pack", [bytes, gzip.compress, lambda data: zstd.compress(data[:99]) + zstd.compress(data[99:])]
)
def test_a_dump_skips_with_counts_and_keeps_permalink_and_time_but_no_name(study, pack):
    odd = [
        {"selftext": "[deleted]"},
        {"_meta": {"was_deleted_later": True}},
        {"removed_by_category": "moderator"},
        {"is_self": False},
    ]
    odd += [
        {"distinguished": "moderator"},
        {"selftext": "&amp;#x200B;"},
        {"selftext": "half \ud83d"},
        {"selftext": "Story 0"},
        {"id": "p0"},
    ]
    profile = post(1, subreddit="u_a_user_name", permalink="/user/a_user_name/comments/p1/")
    path = write("RS.dump", pack(lines([post(0), profile, *(post(10 + at, **one) for at, one in enumerate(odd))])))
    result = run("ingest", path)
    assert [result[key] for key in ("read", "added", "duplicates", "rejected")] == [11, 2, 2, 7]
    assert result["skipped"] == {"deleted": 2, "empty": 1, "link": 1, "moderator": 1, "removed": 1, "unreadable": 1}
    assert "RS.dump, line 9" in Path(result["rejected_file"]).read_text()
    assert json.loads(run("sql", "SELECT metadata FROM texts WHERE text_id = 'p0'")[0]["metadata"]) == {
        "created": "2023-11-14T22:13:20Z",
        "permalink": "https://www.reddit.com/r/Stories/comments/p0/",
        "title": "A title",
    }
    assert "a_user_name" not in str(dump(study))
    assert run("ingest", path)["added"] == 0


def test_a_dump_of_many_batches_keeps_each_text_with_its_id(study):
    run("ingest", write("mine.csv", "id,text\np7,Mine"))
    posts = [post(number, subreddit="Other" if number % 5 == 0 else "Stories") for number in range(27_000)]
    assert run("ingest", write("RS.zst", zstd.compress(lines(posts))), "--subreddit", "stories")["added"] == 21_600
    assert run("sql", "SELECT text_id FROM texts WHERE text != 'Story ' || text_id[2:] ORDER BY 1") == [
        {"text_id": "p7"},
        {"text_id": "r/stories:p7"},
    ]


@pytest.mark.parametrize("pack", [bytes, zstd.compress])
def test_a_truncated_dump_is_an_error_and_stores_nothing(study, pack):
    assert "etch it again" in refused("ingest", write("RS.zst", pack(lines(map(post, range(5000))))[:-20]))
    assert stored(study) == []


def test_a_dump_with_the_largest_window_is_read(study):
    packer = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 31})
    assert run("ingest", write("RS.zst", packer.compress(lines([post(0)])) + packer.flush()))["added"] == 1


def test_the_real_dump_gives_its_self_posts(study):
    result = run("ingest", shared("exports/reddit-dump.ndjson"))
    assert (result["read"], result["skipped"]["link"], result["added"] + result["rejected"]) == (24, 14, 24)
    assert result["skipped"]["removed"] == 1
    assert (
        not study.sql("SELECT text || metadata AS all FROM texts")["all"].str.contains(r"user\d\d|\]\(http|&amp;").any()
    )


@pytest.mark.parametrize(
    ("markdown", "plain"),
    [
        ("**Bold**, *soft* and ~~gone~~ &amp; [a link](https://example.org)", "Bold, soft and gone & a link"),
        ("#Title\n\n&gt; quoted\n\n&amp;#x200B;\n\n&gt;!hidden!&lt; I &lt;3 you", "Title\n\nquoted\n\nhidden I <3 you"),
        (
            "1. one\n2. two\n\nsnake_case_name, 2 * 3 * 4 and \\*stars\\*",
            "1. one\n2. two\n\nsnake_case_name, 2 * 3 * 4 and *stars*",
        ),
        ("    An indented start.\n\n&lt;b&gt; stays", "An indented start.\n\n<b> stays"),
    ],
)
def test_markdown_and_entities_become_plain_text(markdown, plain):
    assert plain_text(markdown) == plain


def test_a_hugging_face_dataset_in_each_form(study, monkeypatch, tmp_path):
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    part = datasets.Dataset.from_dict({"id": ["007"], "text": ["NA"]})
    assert study.ingest(part).attrs["added"] == 1
    datasets.DatasetDict(train=part, test=datasets.Dataset.from_dict({"id": ["b"], "text": ["two"]})).save_to_disk(
        "saved"
    )
    assert run("ingest", "saved")["added"] == 1
    study.split(ratios=[1, 0, 1])
    study.export("release")
    assert run("ingest", "hf:release:stories")["duplicates"] == 2
    assert stored(study) == ["007", "b"]


def test_hippocorpus_is_known_by_its_columns(study):
    row = {
        "AssignmentId": "A1",
        "WorkerId": "W1",
        "story": "Invented.",
        "summary": "In short.",
        "mainEvent": "a trip",
        "memType": "imagined",
    }
    pd.DataFrame([row]).to_csv("hcV3-stories.csv", index=False)
    assert "1 of its stories are imagined" in run("ingest", "hcV3-stories.csv")["notes"][0]
    fields = study.sql("SELECT question, value FROM judgments WHERE item_id = 'text:A1'").to_numpy().tolist()
    assert dict(fields) == {"summary": "In short.", "event": "a trip", "mem_type": "imagined"}


def test_rejected_rows_go_to_a_file_with_their_reasons(study):
    rejected = pd.read_csv(run("ingest", write("a.csv", "id,text\n1,fine\n2,\n"))["rejected_file"])
    assert rejected.to_numpy().tolist() == [["a.csv, row 3", "no text", '{"id": "2", "text": ""}']]


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("a.csv", "text\n" + "x" * 10_000_001, "more than 10,000,000"),
        ("a.json", json.dumps([{"text": "x" * 10_000_001}]), "more than 10,000,000"),
        ("a.json", '[{"text": "x", "deep": ' + "[" * 60 + "]" * 60 + "}]", "over 50 levels"),
    ],
    ids=["csv cell", "json cell", "nesting"],
)
def test_input_past_the_limits_is_refused(study, name, content, said):
    assert said in refused("ingest", write(name, content))


@pytest.mark.parametrize("name", ["posts.csv", "posts.json"])
def test_posts_that_were_saved_as_a_table_are_still_posts(study, name):
    frame = pd.DataFrame([post(0, created_utc=START * 1000), post(1, selftext="[removed]"), post(2, is_self=False)])
    frame.to_csv(name) if name.endswith("csv") else frame.to_json(name, orient="records")
    assert run("ingest", name)["skipped"] == {"link": 1, "removed": 1}
    assert "2023-11-14" in str(dump(study))
    assert "a_user_name" not in str(dump(study))
