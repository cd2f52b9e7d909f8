"""Attributes as groups, as the context of sets, and in releases. All data is invented."""

import json
from pathlib import Path

import pandas as pd
import pytest
from item_kit import WARMTH, answer, protocol, replies, sets_of
from kit import run, write

import empdata
from empdata.corpora.ratings.groups import assign_groups
from empdata.schemas.attributes import parse_numbers

PREFERENCE = "{name: better, type: preference, prompt: Which}"


def count_posts(name):
    return {len({key[-1] for key in members}) for members in sets_of(name).values()}


def test_sets_share_their_post(study):
    name = protocol("pick", PREFERENCE, compare=2)
    study.import_items(replies(), protocol=name)
    study.sample_sets(protocol=name, times=2)
    assert count_posts(name) == {1}
    assert run("sample-sets", "--protocol", name, "--times", "2")["added"] == 0
    study.sample_sets(protocol=name, within="")
    assert 2 in count_posts(name)


def test_conversations_share_their_prompt(study):
    item = "item:\n  fields: [{name: chat, type: conversation}]\n"
    name, items = protocol("pick", PREFERENCE, item=item, compare=2), replies()
    chats = "User: " + items["post"] + "\nAssistant: " + items["reply"]
    study.import_items(pd.DataFrame({"id": items["id"], "chat": chats}), protocol=name)
    study.sample_sets(protocol=name)
    assert count_posts(name) == {1}


def test_spellings_are_one_attribute(study):
    name = protocol("warm", WARMTH)
    study.import_items(replies()[:3], protocol=name)
    study.import_items(replies()[3:].rename(columns={"system": "System"}), protocol=name)
    assert run("sql", "SELECT attribute, count(*) n FROM item_attributes GROUP BY 1") == [
        {"attribute": "system", "n": 9}
    ]


def test_equal_replies_keep_their_systems(study):
    name, items = protocol("warm", WARMTH), replies().drop(columns="id").assign(reply="Oh.")
    write("replies.csv", items.to_csv(index=False))
    assert [run("import", "items", "replies.csv", "--protocol", name)["added"] for _ in range(2)] == [9, 0]


def test_conflicting_spellings_are_refused(study):
    with pytest.raises(empdata.InputError, match="one attribute"):
        study.import_items(replies().assign(System="Be kind."), protocol=protocol("warm", WARMTH))


def test_missing_value_is_no_group(study):
    name, items = protocol("warm", WARMTH), replies().replace({"system": {"curt": ""}})
    study.import_items(items, protocol=name)
    rows = [(key, f"r{at}", "warmth", 1 + (index + at) % 3) for index, key in enumerate(items["id"]) for at in (0, 1)]
    answer(study, name, rows)
    assert set(study.compare(protocol=name, by="system")["group"]) == {"kind", "long"}


def test_rank_skips_items_without_a_group(study):
    name = protocol("pick", PREFERENCE, compare=2)
    study.import_items(replies().replace({"system": {"curt": ""}}), protocol=name)
    study.sample_sets(protocol=name)
    answer(study, name, [(key, "ann", "better", members[0]) for key, members in sets_of(name).items()])
    assert len(study.rank(protocol=name, by="system")) == 2


def test_number_is_cut_into_quartiles():
    rows = "".join(f"i{at},r{rater},{(at + rater) % 4},{at or 'NA'}\n" for at in range(17) for rater in (0, 1))
    actual = run("agreement", write("ratings.csv", "item,rater,value,length\n" + rows), "--by", "length")
    expected = [("all", 17), ("Q1: up to 4", 4), ("Q2: 5 to 8", 4), ("Q3: 9 to 12", 4), ("Q4: from 13", 4)]
    assert [(row["group"], row["items"]) for row in actual] == expected


@pytest.mark.parametrize(("name", "count"), [("length", 12), ("prompt_id", 30)])
def test_few_values_and_ids_stay_groups(name, count):
    values = {f"i{index}": str(index) for index in range(count)}
    assert assign_groups(name, values, []) == values


@pytest.mark.parametrize("values", [["007", "8"], ["1.10", "1.1"], ["3.10", "3.9"], ["1e5"], ["9" * 19], ["1", "x"]])
def test_lossy_numbers_stay_strings(values):
    assert parse_numbers(values) == {}


def test_numbers_are_released_as_numbers(study):
    study.import_items(replies().assign(turns=3, temperature=0.7, code="007"), protocol=protocol("warm", WARMTH))
    run("export", "release", "--format", "jsonl")
    row = json.loads(Path("release/jsonl/warm.jsonl").read_text().splitlines()[0])
    assert [row[name] for name in ("turns", "temperature", "code")] == [3, 0.7, "007"]
    (records,) = [
        one for one in json.loads(Path("release/croissant.json").read_text())["recordSet"] if one["@id"] == "warm"
    ]
    assert {field["@id"]: field["dataType"] for field in records["field"]}["warm/turns"] == "sc:Integer"


def test_spellings_of_a_stored_value_are_one_group():
    spellings = ["alpha", "alpha", "ALPHA", "alpha.", "\uff41lpha", "beta"]
    actual = assign_groups("system", {f"r{index}": value for index, value in enumerate(spellings)}, [])
    assert list(actual.values()) == ["alpha"] * 5 + ["beta"]
    assert assign_groups("system", {}, []) == {}
