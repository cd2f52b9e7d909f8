import csv
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from fake_hub import LICENSES, card_header, serving_hub
from kit import STORIES, configure, decoded, dump, files, load, rate, refused, run, write
from loopback import serve

from empdata.schemas.hashing import content_hash

WORKER, PARTICIPANT, ADDRESS = "A2XQ7PLM93KD1Z", "5f3a9c1e7b2d4a6c8e0f1a2b", "planted@example.org"
STORY = json.loads(STORIES.read_text().splitlines()[0])["story"]


@pytest.fixture
def released(prepared, rated):
    prepared.aggregate()
    return run("export", "release", "--version", "1.0")


def test_every_single_rating_is_released_under_a_pseudonym(rated, released):
    pairs, values = rated
    rows = [row | {"split": name} for name, split in load("release", "ratings").items() for row in split]
    found = {(row["item"], row["rater"], row["split"]): row["number"] for row in rows if row["question"] == "empathy"}
    assert len(rows) == 40 * 4 * 2
    assert found == {(p.item_id, f"r{r}", p.split): values[p.Index, 0, r] for p in pairs.itertuples() for r in (0, 1)}


def test_with_datasets_alone_a_sharded_release_loads_whole_streamed_and_on_two_ranks(prepared, rated):
    configure(prepared, release__shard_rows=8)
    prepared.aggregate()
    assert sum(name.startswith("pairs/train") for name in run("export", "release")["files"]) == 4
    script = """
import json, sys
sys.modules["empdata"] = sys.modules["duckdb"] = None
from datasets import load_dataset
from datasets.distributed import split_dataset_by_node
found = []
for streaming in (False, True):
    rows = load_dataset("release", "pairs", split="train", streaming=streaming, cache_dir="c")
    found += [[row["id"] for row in rows]]
    found += [[row["id"] for rank in (0, 1) for row in split_dataset_by_node(rows, rank, 2)]]
print(json.dumps([sorted(ids) for ids in found]))
"""
    wanted = sorted(rated[0].query("split == 'train'")["item_id"])
    assert json.loads(subprocess.check_output([sys.executable, "-c", script])) == [wanted] * 4


@pytest.mark.parametrize("step", ["mkdir", "rename"])
def test_a_kill_during_export_leaves_no_half_release(prepared, released, step):
    script = f"""
import os, pathlib, empdata
real, calls = pathlib.Path.{step}, []
def dying(*arguments, **flags):
    calls.append(1)
    return os._exit(9) if len(calls) == {6 if step == "mkdir" else 1} else real(*arguments, **flags)
pathlib.Path.{step} = dying
empdata.open().export("again", version="1.0")
"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 9
    assert not Path("again").exists()
    assert list(Path(".again.partial").rglob("*.parquet"))
    run("export", "again", "--version", "1.0")
    assert files("again") == files("release")
    assert not list(Path().glob(".again*"))


def test_verify_catches_one_changed_byte_in_any_file_and_files_that_came_or_went(released):
    assert run("verify", "release")["verified"]
    for name, data in files("release").items():
        middle = len(data) // 2
        write("release" / name, data[:middle] + bytes([data[middle] ^ 1]) + data[middle + 1 :])
        assert name.name in refused("verify", "release", code=1)
        write("release" / name, data)
    Path("release/README.md").rename("release/OTHER.md")
    error = refused("verify", "release", code=1)
    assert "missing: README.md" in error
    assert "not in the manifest: OTHER.md" in error


def test_diff_names_what_changed(prepared, rated, released):
    item = rated[0]["item_id"][0]
    rate(prepared, [(item, "late", "empathy", 4)])
    prepared.aggregate()
    run("export", "next", "--version", "1.1")
    found = run("diff", "release", "next")
    assert [(row["config"], row["id"], row["change"]) for row in found["changes"]] == [
        ("pairs", item, "changed"),
        ("ratings", f"{item} empathy late", "added"),
    ]
    assert "empathy_ratings" in found["changes"][0]["columns"]
    assert (found["same"], run("diff", "release", "release")["same"]) == (False, True)


def test_the_card_tells_the_data_and_marks_what_only_the_author_knows(prepared, released):
    card = Path("release/README.md").read_text()
    for fact in ("| min_sentences | 5 |", "| 40 pairs |", "2 raters (human)", "95% CI", "are model-written", "@misc{"):
        assert fact in card
    assert "Pay: **TO FILL IN**" in card
    author = dict.fromkeys(("license", "description", "recruitment", "pay", "ethics", "limitations"), "said")
    author |= {"authors": ["The Lab"], "year": 2026, "url": "https://example.org/data"}
    configure(prepared, **{f"release__{key}": value for key, value in author.items()})
    run("export", "filled")
    assert "TO FILL IN" not in decoded("filled")


def test_csv_keeps_a_formula_as_text_and_jsonl_keeps_it_exactly(study):
    study.ingest(pd.DataFrame({"text": ["=SUM(A1:A9)"]}), split="train")
    run("export", "release", "--format", "csv", "--format", "jsonl")
    (row,) = csv.DictReader(Path("release/csv/stories.csv").read_text("utf-8-sig").splitlines())
    assert row["text"] == "'=SUM(A1:A9)"
    assert json.loads(Path("release/jsonl/stories.jsonl").read_text())["text"] == "=SUM(A1:A9)"


def test_planted_ids_addresses_tokens_and_a_withdrawn_story_are_in_no_row_and_no_card(prepared, rated, monkeypatch):
    monkeypatch.setenv("PROLIFIC_API_TOKEN", "a-secret-of-no-known-shape")
    secrets = [WORKER, PARTICIPANT, ADDRESS, "a-secret-of-no-known-shape", "sk-proj-0123456789abcdefghijklmn"]
    everything = " and ".join(secrets)
    planted = pd.DataFrame({"id": [ADDRESS, "gone"], "text": [everything, "Zebras waltzed."], "note": everything})
    prepared.ingest(planted, fields={"note": "note"}, source=WORKER, split="train")
    prepared.import_ratings(pd.DataFrame({"item": rated[0]["item_id"], "rater": WORKER, "empathy": 2}), value="empathy")
    configure(prepared, release__description=everything, release__authors=[ADDRESS])
    prepared.withdraw(text="gone")
    prepared.aggregate()
    notes = run("export", "release", "--format", "csv", "--format", "jsonl")["notes"]
    seen = decoded("release")
    assert "[ID] and [ID] and [EMAIL] and [TOKEN] and [TOKEN]" in seen
    assert [one for one in (*secrets, "Zebras", content_hash("Zebras waltzed.")) if one in seen] == []
    assert any(note.startswith("Masked in the release") for note in notes)


def test_simulated_ratings_are_released_only_when_asked_for_and_then_marked(prepared, rated):
    rate(prepared, [(rated[0]["item_id"][0], "bot", "empathy", 1)], "simulated")
    prepared.aggregate()
    assert (run("export", "plain")["rater_kinds"], "'bot'" in decoded("plain")) == (["human"], False)
    configure(prepared, ratings__kinds=["human", "simulated"])
    prepared.aggregate()
    assert run("export", "mixed")["rater_kinds"] == ["human", "simulated"]
    assert "simulated raters, in part" in Path("mixed/README.md").read_text()


def test_a_near_duplicate_in_two_splits_is_refused_or_left_out_of_the_earlier(study):
    study.ingest(pd.DataFrame({"id": ["a", "c"], "text": [STORY, "Another."]}), split="train")
    study.ingest(pd.DataFrame({"id": ["b"], "text": [f"{STORY} Thanks for reading."]}), split="test")
    assert "a (train) and b (test)" in refused("export", "release")
    run("export", "release", "--drop-leaks")
    assert {name: list(split["id"]) for name, split in load("release", "stories").items()} == {
        "train": ["c"],
        "test": ["b"],
    }


def test_a_source_that_forbids_sharing_gives_ids_and_permalinks_and_only_a_private_release_has_its_words(study):
    link = "https://www.reddit.com/r/x/comments/abc/"
    post = pd.DataFrame({"id": ["abc"], "text": [STORY], "summary": ["Its gist."], "permalink": [link]})
    study.ingest(post, text_column="text", fields={"summary": "summary"}, source="r/x", split="train")
    run("export", "public", "--version", "1", "--format", "jsonl")
    (row,) = load("public", "stories")["train"]
    assert [row[key] for key in ("id", "permalink", "text", "summary")] == ["abc", link, None, None]
    assert [one for one in (STORY[:30], "Its gist", content_hash(STORY)[:12]) if one in decoded("public")] == []
    run("export", "private", "--version", "1", "--private")
    assert load("private", "stories")["train"][0]["text"] == STORY
    assert "can't be pushed" in refused("export", "private", "--private", "--push", "lab/data")


@pytest.fixture
def hub(monkeypatch):
    with serving_hub(monkeypatch) as state:
        yield state


def test_a_push_is_private_by_default_and_leaves_exactly_the_release(study, hub, monkeypatch):
    study.ingest(pd.DataFrame({"text": ["One."]}), split="train")
    assert run("export", "release", "--push", "lab/data", "--dry-run")["would_push"] == "lab/data"
    assert (hub["private"], Path("release").exists()) == (None, False)
    run("export", "release", "--push", "lab/data", "--version", "1")
    shutil.rmtree("release")
    study.ingest(pd.DataFrame({"text": ["Two."]}), split="train")
    run("export", "release", "--push", "lab/data", "--version", "2")
    assert (hub["private"], hub["tags"]) == (True, ["1", "2"])
    assert hub["files"] == {str(name): data for name, data in files("release").items()}
    hub["private"] = False
    assert "is public. Pass --public" in refused("export", "unversioned", "--push", "lab/data")
    monkeypatch.setenv("HF_TOKEN", "hf_wrong")
    error = refused("export", "unversioned", "--push", "lab/data", code=1)
    assert "push to lab/data failed" in error
    assert "hf_wrong" not in error


@pytest.fixture
def one_text(study):
    study.ingest(pd.DataFrame({"text": ["One."]}), split="train")
    return study


@pytest.mark.parametrize(
    ("written", "wanted"),
    [
        ("CC-BY-4.0", {"license": "cc-by-4.0"}),
        ("CC BY-NC 4.0 International", {"license": "cc-by-nc-4.0"}),
        ("https://creativecommons.org/licenses/by-nc-sa/4.0/", {"license": "cc-by-nc-sa-4.0"}),
        ("Apache License, Version 2", {"license": "apache-2.0"}),
        ("CC0", {"license": "cc0-1.0"}),
        ("ODbL-1.0", {"license": "odbl"}),
        ("CC BY", {"license": "other", "license_name": "cc-by"}),
        ("Lab's Terms (2026)", {"license": "other", "license_name": "lab-s-terms-2026"}),
        ("研究限定", {"license": "other", "license_name": "custom"}),
        (
            "https://example.org/t",
            {"license": "other", "license_name": "custom", "license_link": "https://example.org/t"},
        ),
    ],
)
def test_a_licence_reaches_the_hub_as_the_hub_spells_it(one_text, hub, written, wanted):
    configure(one_text, release__license=written)
    notes = run("export", "release", "--version", "1", "--push", "lab/data")["notes"]
    card = hub["files"]["README.md"].decode()
    assert {key: value for key, value in card_header(card).items() if key.startswith("license")} == wanted
    assert f"Licence: {written}." in card
    assert any("not on the Hub's list" in note for note in notes) == (wanted["license"] == "other")


def test_a_name_or_class_that_yaml_1_2_reads_as_a_number_is_quoted(study):
    question = '{name: month, type: choice, prompt: M, options: ["08", "1e3"]}'
    write("protocols/p.yaml", f"{{name: p, title: P, item: text, questions: [{question}]}}")
    configure(study, name="2e5", protocol="p")
    study.ingest(pd.DataFrame({"text": ["One."]}), split="train")
    run("export", "release")
    card = Path("release/README.md").read_text()
    assert [line for line in ("pretty_name: '2e5'", "'0': '08'", "'1': '1e3'") if line not in card] == []


def test_what_the_hub_would_refuse_uses_up_no_version(one_text, hub, monkeypatch):
    configure(one_text, release__license="mit")
    hub["licenses"] = [name for name in LICENSES if name != "mit"]
    before, push = dump(one_text), ("export", "release", "--version", "1", "--push")
    assert '"license" must be one of' in refused(*push, "lab/data")
    assert "lab/my--data" in refused(*push, "lab/my--data")
    assert "can't be a tag" in refused("export", "release", "--version", "1.", "--push", "lab/data")
    with monkeypatch.context() as patch, serve(lambda request: (503, b"Busy")) as busy:
        patch.setenv("HF_ENDPOINT", busy)
        assert "Nothing was written" in refused(*push, "lab/data", code=1)
    assert (dump(one_text), Path("release").exists(), hub["private"]) == (before, False, None)
    configure(one_text, release__license="apache-2.0")
    run(*push, "lab/data")
    assert hub["tags"] == ["1"]


@pytest.mark.parametrize("respelled", ["CC-BY-4.0", "cc-by-4.0", "CC BY 4.0"])
def test_a_version_keeps_its_hash_under_another_spelling_of_its_licence(one_text, hub, respelled):
    configure(one_text, release__license="CC-BY-4.0")
    # As commit 007c9c4 gives it for this study.
    wanted = "38f3ccb10c78c03df2d5601df53594861c00e1c3f2de133f2268c586f2c4241c"
    assert run("export", "release", "--version", "1")["content_hash"] == wanted
    configure(one_text, release__license=respelled)
    assert run("export", "release", "--version", "1", "--push", "lab/data")["content_hash"] == wanted
    configure(one_text, release__license="CC-BY-NC-4.0")
    assert "other rows or another licence" in refused("export", "again", "--version", "1")
