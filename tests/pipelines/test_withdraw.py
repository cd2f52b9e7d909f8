import json
import shutil
from pathlib import Path

import duckdb
import pandas as pd
import pytest
from door_kit import Rater, invite, serving
from fake_openai import summary_of
from kit import FIELDS, STORIES, configure, decoded, dump, refused, run, shared, write
from loopback import serve

from empdata.schemas.hashing import content_hash

# Too long for DuckDB to compress, so that a search of the file's bytes can find it.
NEEDLE = "Quokkas juggled at my wedding"
LONG = f"{NEEDLE}. " + " ".join(f"w{number * 7919 % 10007}" for number in range(4000))


def holding(workspace, text):
    paths = [*workspace.path.glob("*corpus.duckdb*"), *workspace.path.glob(".door/*")]
    return sorted(path.name for path in paths if text.encode() in path.read_bytes())


def test_a_withdrawn_text_is_gone_from_the_bytes_of_the_store_where_a_delete_leaves_it(study, monkeypatch):
    frame = pd.DataFrame({"id": ["gone", "stays"], "text": [LONG, "Another story."]})
    study.ingest(frame, split="train")
    with serve(summary_of) as url:
        monkeypatch.setenv("OPENAI_BASE_URL", url)
        study.summarize(model="m")
    study.embed()
    study.push("web", protocol="story-features")
    assert holding(study, NEEDLE) == ["corpus.duckdb", "inbox.sqlite"]
    with duckdb.connect(shutil.copy("corpus.duckdb", "../deleted.duckdb")) as db:
        db.execute("DELETE FROM texts WHERE text_id = 'gone'; CHECKPOINT")
    assert NEEDLE.encode() in Path("../deleted.duckdb").read_bytes()

    assert run("withdraw", "--text", "gone", "--dry-run")["texts"] == 1
    assert holding(study, NEEDLE)
    assert run("withdraw", "--text", "gone")["models"] == ["m"]
    assert holding(study, NEEDLE) == []
    rows = dump(study)
    assert NEEDLE[:20] not in str(rows)
    assert [name for name in rows if content_hash(LONG) in str(rows[name])] == ["withdrawn"]
    assert [len(rows[name]) for name in ("texts", "llm_calls", "embeddings", "judgments")] == [1, 1, 4, 4]


def test_it_can_not_come_back_by_its_words_or_its_id_and_its_id_goes_to_no_other(study):
    study.ingest(pd.DataFrame({"id": ["a"], "text": ["My story."]}), source="mine")
    run("withdraw", "--text", "a")
    again = study.ingest(pd.DataFrame({"id": ["a", "b"], "text": ["Edited.", " My story. "]}), source="mine").attrs
    assert [again[key] for key in ("read", "added", "duplicates", "rejected")] == [2, 0, 0, 2]
    assert "withdrawn earlier" in again["notes"][0]
    study.ingest(pd.DataFrame({"id": ["a"], "text": ["Someone else's."]}), source="other")
    assert study.sql("SELECT text_id FROM texts")["text_id"].tolist() == ["other:a"]
    assert "withdrawn before" in run("withdraw", "--text", "a")["notes"][0]
    assert "no text" in refused("withdraw", "--text", "b")


def test_a_withdrawn_post_stays_out_of_the_next_dump(study):
    post = {"id": "abc", "subreddit": "x", "selftext": "My story.", "title": "t", "created_utc": 1, "is_self": True}
    path = write("dump.ndjson", json.dumps(post) + "\n")
    assert run("ingest", path)["added"] == 1
    run("withdraw", "--text", "abc")
    assert (run("ingest", path)["added"], run("status")["texts"]) == (0, 0)


@pytest.mark.parametrize(("name", "text_id"), [("eaf", "q00001"), ("empathic-stories", "dev-3")])
def test_a_published_dataset_can_be_imported_again_without_the_withdrawn_text(study, name, text_id):
    run("import", name, shared(name))
    run("withdraw", "--text", text_id)
    before = run("status")
    after = run("import", name, shared(name))
    assert [after[key] for key in ("texts", "items", "judgments")] == [
        before[k] for k in ("texts", "items", "judgments")
    ]


def test_it_lists_the_releases_backups_and_files_that_still_hold_it(prepared, rated):
    prepared.aggregate()
    run("export", "old", "--version", "1")
    shutil.copy("corpus.duckdb", "corpus.duckdb.mine")
    shutil.copy(STORIES, "stories.jsonl")
    text_id = rated[0]["a"][0]
    pairs = ((rated[0]["a"] == text_id) | (rated[0]["b"] == text_id)).sum()
    found = run("withdraw", "--text", text_id)
    assert found["judgments"] == len(FIELDS) + pairs * 4 * 2
    assert [(row["version"], row["folders"]) for row in found["releases"]] == [("1", [str(Path("old").resolve())])]
    assert found["backups"] == [str(prepared.path / "corpus.duckdb.mine")]
    assert set(found["files"]) == {str(prepared.path / "stories.jsonl"), str(STORIES.resolve())}
    assert run("withdraw", "--text", text_id)["releases"] == found["releases"]
    prepared.aggregate()
    assert sum(run("export", "new")["configs"]["pairs"].values()) == 40 - pairs
    assert (f"'{text_id}'" in decoded("old"), f"'{text_id}'" in decoded("new")) == (True, False)


def test_a_withdrawn_rater_leaves_the_store_and_the_running_door_and_their_items_go_out_again(prepared):
    prepared.sample_pairs(3)
    configure(prepared, ratings__per_item=1)
    prepared.push("web")
    with serving(prepared):
        leaving, other = invite(prepared, "leaving-rater", "other")
        rater = Rater(leaving).start().answer(explanation=NEEDLE)
        prepared.pull("web")
        rater.answer(explanation=NEEDLE)
        assert holding(prepared, NEEDLE)
        assert run("withdraw", "--rater", "leaving-rater")["judgments"] == 5
        assert holding(prepared, NEEDLE) + holding(prepared, "leaving-rater") == []
        assert rater.reload().page.status_code == 403
        assert len(Rater(other).start().finish()) == 3
    assert prepared.pull("web").attrs["accepted"] == 3
    assert "withdrew" in refused("raters", "invite", "Leaving-Rater")
    assert prepared.raters_invite("new")["rater"].tolist() == ["rater-003"]


def test_a_withdrawn_raters_ratings_are_not_imported_again(study):
    path = write("r.csv", "item,rater,value\n1,x,1\n1,y,2\n2,x,3\n2,y,3\n")
    run("import", "ratings", path)
    run("withdraw", "--rater", "x")
    again = run("import", "ratings", path)
    assert (again["ratings"], again["raters"]) == (2, 1)
    assert "were withdrawn" in again["notes"][-1]
