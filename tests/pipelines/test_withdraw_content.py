"""Withdrawn content stays out of imports, protocols and prompts. All texts are invented."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from door_kit import seated
from item_kit import POSTS, REPLIES, WARMTH, protocol, replies
from kit import configure, dump, refused, run

from empdata.annotate.model import prompt
from empdata.study import Study

REPLY = "Мне очень жаль, расскажи, что случилось."
PATH = Path("protocols/warm.yaml")


@pytest.fixture
def workspace(study):
    configure(study, protocol=protocol("warm", WARMTH))
    study.import_items(pd.concat([replies(), pd.DataFrame([{"id": "own", "post": POSTS[0], "reply": REPLY}])]))
    return study


def count_added(workspace, *pairs):
    return workspace.import_items(pd.DataFrame(pairs, columns=["post", "reply"])).attrs["added"]


def add_examples(*pairs):
    lines = [f"  - {{title: T, texts: {list(pair)}, answers: {{warmth: 1}}, why: W}}\n" for pair in pairs]
    PATH.write_text(f"{PATH.read_text()}# Kept comment\nexamples:\n{''.join(lines)}")


def test_shared_post_is_withdrawn_with_its_items(workspace):
    assert run("withdraw", "--item", "kind0", "--field", "post")["items"] == 4
    assert POSTS[0] not in str(dump(workspace))
    assert count_added(workspace, (POSTS[0], "Another reply"), (POSTS[0].upper(), "Another reply")) == 0
    assert workspace.ingest(pd.DataFrame({"text": [POSTS[0]]})).attrs["added"] == 0
    gold = pd.DataFrame({"post": POSTS[:2], "reply": "Any", "warmth": 1})
    assert workspace.import_gold(gold).attrs["gold"] == 1
    assert count_added(workspace, ("A new post", REPLY)) == 1
    assert "withdrawn before" in run("withdraw", "--item", "kind0", "--field", "post")["notes"][0]


@pytest.mark.parametrize("flags", [(), ("--field", "reply")])
def test_withdrawn_reply_spares_post_and_stock_reply(workspace, flags):
    assert run("withdraw", "--item", "own", "--item", "curt0", *flags)["items"] == 2
    assert count_added(workspace, ("A new post", REPLY), (POSTS[0], REPLIES["curt"])) == 0
    assert count_added(workspace, (POSTS[0], "A new reply"), ("A new post", REPLIES["curt"])) == 2


def test_post_is_banned_with_its_last_item(workspace):
    run("withdraw", *(f"--item={system}1" for system in REPLIES))
    assert count_added(workspace, (POSTS[1], "A new reply")) == 0


def test_field_errors(workspace):
    assert "--item" in refused("withdraw", "--field", "post")
    assert 'mean "post"' in refused("withdraw", "--item", "own", "--field", "posts")
    run("withdraw", "--item", "own")
    assert "kind0" in refused("withdraw", "--item", "own", "--field", "post")


def test_examples_and_gold_of_other_replies_stay(workspace):
    pairs = [(POSTS[0], REPLY), (POSTS[0], "Another reply"), ("A post", REPLY[:-12])]
    add_examples(*pairs)
    workspace.import_gold(pd.DataFrame(pairs, columns=["post", "reply"]).assign(warmth=1))
    before = PATH.read_text()
    assert run("withdraw", "--item", "own", "--dry-run")["edited_protocols"] == [str(PATH.resolve())]
    assert PATH.read_text() == before
    assert run("withdraw", "--item", "own")["files"] == []
    assert [example.texts[1] for example in Study.at(workspace.path).protocol().examples] == ["Another reply"]
    assert "# Kept comment" in PATH.read_text()
    assert ["Another reply" in row["texts"] for row in run("sql", "FROM gold")] == [True]


def test_restored_example_is_not_served_or_stored(workspace):
    add_examples((POSTS[0], REPLY))
    shutil.copy(PATH, "../outside.yaml")
    run("withdraw", "--item", "own")
    shutil.copy("../outside.yaml", PATH)
    count_added(workspace, ("A new post", "A new reply"))
    run("push", "web", "--protocol", "../outside.yaml")
    (rater,) = seated(workspace, "ann")
    assert REPLY not in "".join(rater.seen)
    assert REPLY not in prompt.instructions(Study.at(workspace.path).job().protocol, ())
    assert all(not row["body"] for row in run("sql", "SELECT body ->> '$.examples[0]' AS body FROM protocols"))
