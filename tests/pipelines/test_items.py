"""`import items`, and the steps that prepare items: filter, split, sample-sets and withdraw."""

import json
from collections import Counter

import pandas as pd
import pytest
from item_kit import POSTS, WARMTH, answer, protocol, replies, sets_of
from kit import cli, configure, dump, refused, run, shared, write

import empdata

TALK = "item:\n  fields: [{name: talk, type: conversation}]\n"


@pytest.fixture
def own(study):
    configure(study, protocol=protocol("own", WARMTH))
    return study


def splits():
    return {row["item_id"]: row["split"] for row in run("sql", "FROM items")}


def test_one_reply_to_three_posts_is_three_items_and_a_second_import_adds_none(own):
    replies().drop(columns="id").to_csv("replies.csv", index=False)
    counts = [run("import", "items", "replies.csv") for _ in range(2)]
    assert [(one["read"], one["added"], one["duplicates"]) for one in counts] == [(9, 9, 0), (9, 0, 9)]
    assert counts[0]["attributes"] == ["system"]


def test_new_ids_do_not_depend_on_the_order_of_the_rows(tmp_path):
    stores = [empdata.init(tmp_path / name, protocol="reply-empathy") for name in "ab"]
    for workspace, step in zip(stores, (1, -1), strict=True):
        workspace.import_items(replies().drop(columns="id")[::step])
    assert dump(stores[0]) == dump(stores[1])


def test_a_table_of_ratings_gives_its_items_and_keeps_only_their_own_columns(study):
    protocol("nlg", WARMTH, item="item:\n  fields: [{name: input}, {name: output}]\n")
    found = study.import_items(
        shared("systems/nlg-ratings.csv"), protocol="nlg", id_column=["input_id", "system"]
    ).attrs
    assert (found["read"], found["added"], found["attributes"]) == (914, 300, ["input_id", "system"])
    assert "nested records: rater." in found["notes"][0]
    assert "informativeness, naturalness, quality." in found["notes"][1]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("id,post,reply\na,P,R\nb,P, \n", "bad.csv, row 3: reply is empty"),
        ("id,post,reply\na,P,R\na,P,Other\n", 'row 3: the id "a" has two versions of reply'),
        ("id,post,reply\nnew,P,R\nkind0,P,R\n", 'row 3: the id "kind0" is already stored, with another post'),
        ("id,post,reply\na,P,R\n,P,S\n", "row 3: the id is empty"),
        ("id,post,answer\na,P,R\n", "--field reply=COLUMN"),
        ("id,post,reply,split\na,P,R,later\n", 'row 2: split is "later"'),
    ],
)
def test_a_bad_row_is_named_and_nothing_is_stored(own, rows, message):
    own.import_items(replies())
    before = dump(own)
    assert message in refused("import", "items", write("bad.csv", rows))
    assert dump(own) == before


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("Hello there", "not with a speaker"),
        ('[{"role": "user", "content": "Hi"}', "no complete list"),
        ('[{"content": "Hi"}]', "turn 1 has no role"),
        ("User:\nAssistant:", "every turn is empty"),
        ('[{"role": "user", "said": "Hi"}]', "turn 1 has no content"),
    ],
)
def test_a_broken_conversation_is_refused(study, cell, message):
    pd.DataFrame({"talk": ["User: Fine", cell]}).to_csv("talk.csv", index=False)
    error = refused("import", "items", "talk.csv", "--protocol", protocol("talk", WARMTH, item=TALK))
    assert "talk.csv, row 3" in error
    assert message in error
    assert run("status")["items"] == 0


def test_a_conversation_may_be_a_list_in_json_lines_or_a_data_frame(study):
    turns = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
    name = protocol("talk", WARMTH, item=TALK)
    study.import_items(write("talk.jsonl", json.dumps({"id": "a", "talk": turns}) + "\n"), protocol=name)
    study.import_items(pd.DataFrame({"id": ["b"], "talk": [turns]}), protocol=name)
    assert list(study.sql("SELECT text FROM item_fields")["text"]) == ["user:\tHi\nassistant:\tHello"] * 2


def test_a_dry_run_stores_nothing(own):
    before = dump(own)
    assert own.import_items(replies(), dry_run=True).attrs["added"] == 9
    assert dump(own) == before


def test_the_rules_for_stories_apply_only_on_request_and_masking_always(own):
    own.import_items(pd.DataFrame({"id": ["a"], "post": ["Sad."], "reply": ["Write to me at ann@example.org"]}))
    assert (run("filter")["kept"], run("filter", "--items", "reply")["kept"], run("filter")["kept"]) == (1, 0, 1)
    assert list(own.sql("SELECT masked FROM item_fields WHERE field = 'reply'")["masked"]) == ["Write to me at [EMAIL]"]


@pytest.mark.parametrize("seed", range(3))
def test_items_that_share_a_post_stay_in_one_split(own, seed):
    own.import_items(replies())
    assert run("split", "--ratios", "1,1,1", "--seed", seed)["splits"] == {"train": 3, "dev": 3, "test": 3}
    assert len({(key[-1], split) for key, split in splits().items()}) == len(POSTS)


def test_texts_and_items_in_one_workspace_are_both_filtered_and_split(prepared):
    prepared.import_items(replies(), protocol="reply-empathy")
    assert run("filter")["imported_items"]["kept"] == 9
    found = run("split")
    assert (found["texts"], found["imported_items"]["items"]) == (80, 9)


def test_sets_stay_within_a_post_and_a_second_run_adds_none(study):
    study.import_items(replies(), protocol="reply-preference")
    flags = ["--protocol", "reply-preference", "--within", "post", "--times", 2]
    assert [(one["sets"], one["added"]) for one in (run("sample-sets", *flags) for _ in "12")] == [(9, 9), (9, 0)]
    drawn = sets_of("reply-preference").values()
    assert all(first[-1] == second[-1] for first, second in drawn)
    assert set(Counter(key for members in drawn for key in members).values()) == {2}


def test_sets_never_cross_a_split(study):
    stories = pd.DataFrame({"story": [f"Story {at}" for at in range(24)]})
    study.import_items(stories, protocol="story-best-worst")
    study.split(ratios=[1, 1, 1])
    assert study.sample_sets(protocol="story-best-worst", times=4).attrs["sets"] == 24 * 4 // 4
    split_of = splits()
    assert all({split_of[key] for key in ids} == {split_of[one]} for one, ids in sets_of("story-best-worst").items())


def test_a_withdrawn_item_goes_with_its_sets_and_ratings_and_stays_out(study):
    study.import_items(replies(), protocol="reply-preference")
    study.sample_sets(protocol="reply-preference", within="post")
    answer(
        study,
        "reply-preference",
        [(key, "r", "supportive", ids[0]) for key, ids in sets_of("reply-preference").items()],
    )
    found = run("withdraw", "--item", "kind0")
    assert (found["items"], found["judgments"]) == (1, 2)
    assert len(sets_of("reply-preference")) == len(run("ratings")) == 7
    again = study.import_items(replies(), protocol="reply-preference").attrs
    assert (again["added"], again["rejected"]) == (0, 1)


def test_hints_carry_the_protocol_and_one_from_elsewhere_is_known_by_its_name(study, tmp_path):
    outside = (study.path / f"protocols/{protocol('far', WARMTH)}.yaml").rename(tmp_path / "elsewhere.yaml")
    study.import_items(replies(), protocol=outside)
    answer(study, "far", [("kind0", rater, "warmth", 3) for rater in "ab"])
    assert (
        "Next: empdata raters check --protocol far, or aggregate --protocol far"
        in cli("agreement", "--protocol", "far").err
    )
    assert "For the imported items, add --protocol far." in refused("push", "web")
    assert "--protocol gives those of far" in cli("agreement").err
