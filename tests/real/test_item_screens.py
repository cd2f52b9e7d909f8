"""Items with fields, and comparisons, in a real browser on both screens. The raters are simulated."""

import re

import pandas as pd
import pytest
from door_kit import add_sets, add_systems_outputs, comparing, ids_in, invite, judged, serving
from kit import load, run, shared, write
from screen_kit import DESKTOP, PHONE, ItemScreen
from studio_accounts import results

TALKS = """
name: talks
title: How supportive is this conversation?
item: {fields: [{name: conversation, type: conversation}]}
instructions: Read the conversation, and judge the supporter.
questions:
  - {name: support, type: likert, prompt: The supporter helps., options: {0: "No", 1: A little, 2: A lot}}
  - {name: evidence, type: span, prompt: Mark what the supporter does., labels: [Validates, Advises]}
"""


def two_raters(browser, workspace):
    """One at a desk, and then one on a phone in dark mode. They share a browser, which keeps the screen's files."""
    context = browser.new_context(viewport=DESKTOP)
    for at, link in enumerate(invite(workspace, "ann", "bo")):
        screen = ItemScreen(browser, link, context=context)
        if at:
            screen.page.set_viewport_size(PHONE)
            screen.page.emulate_media(color_scheme="dark")
        yield screen
        if not at:
            screen.page.close()


def fits(screen, name):
    """Also leaves a picture to look at."""
    width = screen.page.viewport_size["width"]
    screen.page.screenshot(path=f"{name}-{width}.png", full_page=True)
    boxes = [one.bounding_box() for one in screen.fields.or_(screen.rows).all()]
    return all(0 <= box["x"] <= width - box["width"] for box in boxes)


def released(protocol):
    run("aggregate", "--protocol", protocol, "--method", "mean")
    run("export", "release", "--protocol", protocol)
    return {row["id"]: row for row in load("release", protocol)["train"]}


def test_real_replies_go_from_import_to_a_release(study, browser, target):
    table = pd.read_csv(shared("support/replies.csv"))
    run("import", "items", shared("support/replies.csv"), "--protocol", "reply-empathy")
    run("push", target, "--protocol", "reply-empathy")
    id_of, given = {" ".join(row.reply.split()): row.id for row in table.itertuples()}, {}
    with serving(study):
        for at, screen in enumerate(two_raters(browser, study)):
            for _ in range(2):
                assert screen.has_item()
                words = screen.texts[1].split()
                screen.choose("emotional_reactions", ["Only hints at it", "Says so outright"][at])
                screen.choose("interpretations", "No")
                screen.choose("explorations", "With a general question")
                screen.mark("emotional_reactions_evidence", 1, words[0], words[at])
                screen.mark("interpretations_evidence", 1, words[0])
                assert fits(screen, "replies")
                given[id_of[" ".join(words)]] = words
                screen.submit()
            assert screen.has_item()
    assert run("pull", target)["accepted"] == 4
    rows = released("reply-empathy")
    assert (len(rows), len(given)) == (50, 2)
    for key, words in given.items():
        row = rows[key]
        assert [row[name] for name in ("emotional_reactions", "interpretations", "explorations")] == [1.5, 0, 1]
        assert row["emotional_reactions_evidence_tokens"] == words
        assert row["emotional_reactions_evidence"] == [1, 0.5, *[0] * (len(words) - 2)]
        assert row["interpretations_evidence"] == [1, *[0] * (len(words) - 1)]
        assert row["explorations_evidence"] == [0] * len(words)


def test_real_conversations_go_from_import_to_a_release(study, browser, target):
    table = pd.read_csv(shared("support/conversations.csv"))
    write("protocols/talks.yaml", TALKS)
    run("import", "items", shared("support/conversations.csv"), "--protocol", "talks")
    run("push", target, "--protocol", "talks")
    id_of = {" ".join(row.conversation.split()): row.id for row in table.itertuples()}
    with serving(study):
        for at, screen in enumerate(two_raters(browser, study)):
            assert screen.has_item()
            assert fits(screen, "talks")
            words = screen.texts[0].split()
            assert screen.page.locator(".turn").count() == words.count("Seeker:") + words.count("Supporter:")
            screen.choose("support", ["No", "A little"][at])
            screen.mark("evidence", 0, " ".join(words[1 : 3 + at]), label=["Validates", "Advises"][at])
            screen.submit()
            assert screen.has_item()
    assert run("pull", target)["accepted"] == 2
    row = released("talks")[id_of[" ".join(words)]]
    assert (row["support"], row["evidence_tokens"]) == (0.5, words)
    assert row["evidence"] == [0, 1, 1, 0.5, *[0] * (len(words) - 4)]
    assert [value[0]["label"] for _, _, value, _ in judged(study, "evidence")] == ["Validates", "Advises"]


def test_a_preference_names_the_reply_that_its_rater_saw_there(study, browser, target):
    questions = [f"name: {name}, type: preference, {name}: true" for name in ("tie", "graded")]
    name = add_sets(study, comparing("twos", 2, "name: plain, type: preference", *questions))
    run("push", target, "--protocol", name)
    seen = []
    with serving(study):
        for screen in two_raters(browser, study):
            assert screen.has_item()
            assert fits(screen, "pairs")
            assert screen.texts.count("I failed my exam.") == 1
            seen.append(ids_in(screen.texts))
            for question, label in {"plain": "A", "tie": "About the same", "graded": "B, by far"}.items():
                screen.choose(question, label)
            screen.submit()
            assert screen.has_item()
    assert seen[0] == seen[1][::-1]
    assert [row[2:] for row in judged(study, "plain")] == [(ids[0], ids) for ids in seen]
    assert [row[2:] for row in judged(study, "tie")] == [("tie", ids) for ids in seen]
    assert [row[2:] for row in judged(study, "graded")] == [({"best": ids[1], "by": 2}, ids) for ids in seen]


def test_best_worst_and_a_ranking_name_what_was_seen_also_after_a_refusal_and_a_change(study, browser, target):
    name = add_sets(study, comparing("fours", 4, "name: ends, type: best_worst", "name: order, type: ranking"))
    run("push", target, "--protocol", name)
    seen = []
    with serving(study):
        for screen in two_raters(browser, study):
            assert screen.has_item()
            assert fits(screen, "fours")
            seen.append(ids_in(screen.texts))
            for row, letter in zip(
                ("ends-best", "ends-worst", *(f"order-{at}" for at in "1234")), "BBCADB", strict=True
            ):
                screen.choose(row, letter)
            screen.submit(is_saved=False)
            screen.shows(re.compile("Not saved yet.* has B as both .Most. and .Least."))
            assert len(judged(study, "order")) == len(seen) - 1
            screen.choose("ends-worst", "D")
            screen.submit()
            screen.has_item()
        assert seen[0] != seen[1]
        assert [row[2:] for row in judged(study, "ends")] == [({"best": ids[1], "worst": ids[3]}, ids) for ids in seen]
        screen.page.get_by_role("link", name="Change my last answer").click()
        screen.shows("An earlier item")
        assert ids_in(screen.texts) == seen[1]
        assert screen.page.locator("input:checked").evaluate_all("all => all.map(one => one.value)") == list("BDCADB")
        screen.choose("ends-best", "A")
        screen.submit()
        screen.shows("Your new answer is saved")
    assert judged(study, "ends")[1][2:] == ({"best": seen[1][0], "worst": seen[1][3]}, seen[1])
    assert [row[2] for row in judged(study, "order")] == [[ids[at] for at in (2, 0, 3, 1)] for ids in seen]


def test_accounts_all_see_a_set_in_its_own_order_and_that_is_stored(study, server, accounts):
    name = add_sets(study, comparing("fours", 4, "name: ends, type: best_worst"))
    project = run("push", "label-studio", "--protocol", name)["project"]
    task = accounts[0].call("GET", f"/api/tasks/?project={project}")["tasks"][0]
    assert "reply-" not in str(task)
    ids = [f"reply-{at}" for at in re.findall(r"Reply number (\d)", task["data"]["shown_set"])]
    for account, (best, worst) in zip(accounts, ("AD", "CC", "BA"), strict=True):
        account.rate(task["id"], {}, result=results({"ends-best": best, "ends-worst": worst}))
    pulled = run("pull", "label-studio")
    assert (pulled["accepted"], pulled["set_aside"]) == (2, 1)
    assert [row[2:] for row in judged(study, "ends")] == [
        ({"best": ids[0], "worst": ids[3]}, ids),
        ({"best": ids[1], "worst": ids[0]}, ids),
    ]


@pytest.mark.parametrize("size", [1, 3])
def test_no_response_to_a_rater_names_a_system(study, browser, target, size):
    table = add_systems_outputs(study, size)
    assert run("push", target, "--protocol", "nlg")["tasks"] == 300 // size
    context, bodies = browser.new_context(), []

    def keep(route):
        reply = route.fetch(max_redirects=0)
        bodies.append(f"{reply.url} {reply.headers} {reply.text()}")
        route.fulfill(response=reply)

    with serving(study) as door:
        # Label Studio's own files are the same for any study, and "baseline" is a word of CSS.
        context.route(re.compile(rf"{door.url}/(?!static/|react-app/)"), keep)
        screen = ItemScreen(browser, *invite(study, "ann"), context=context)
        for _ in range(2):
            assert screen.has_item()
            shown = screen.texts
            screen.choose("good", "A")
            screen.submit()
        assert screen.has_item()
        screen.page.get_by_role("link", name="Change my last answer").click()
        screen.shows("An earlier item")
        context.unroute_all(behavior="ignoreErrors")
    everything = "\n".join(bodies).replace("align-items: baseline", "")
    assert shown[0] in everything
    assert [name for name in set(table["system"]) if name in everything] == []
