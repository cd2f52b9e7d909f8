"""Raters slip, reload and lose the network, and the lead changes the study meanwhile. The clicks are simulated."""

import re
import time

import pandas as pd
import pytest
from door_kit import REPLIES, Rater, add_items, invite, serving, stored
from kit import STORIES, configure, edit, run, shared, write
from playwright.sync_api import expect
from screen_kit import DESKTOP, PHONE, Screen

from empdata.schemas.protocol import BUILT_IN, is_survey, load_protocol

PROTOCOL = "protocols/empathic-similarity.yaml"


@pytest.fixture
def door(prepared, target):
    prepared.sample_pairs(8)
    run("push", target)
    with serving(prepared) as process:
        yield process


def opened(browser, workspace, name="ann", **options):
    screen = Screen(browser, *invite(workspace, name), **options)
    assert screen.has_item()
    return screen


def test_typed_work_outlasts_a_reload_back_an_outage_and_a_refusal_and_can_be_mended(prepared, door, browser, target):
    screen = opened(browser, prepared)
    page = screen.page
    screen.shows("Item 1 of 8")
    screen.fill([1, 2], "Half done")
    page.reload()
    screen.holds("Half done", 2)
    page.goto("about:blank")
    page.go_back()
    screen.holds("Half done", 2)

    screen.fill([1, 2, 3, 4], "Sent offline")
    page.context.set_offline(True)
    screen.submit(is_saved=False)
    screen.shows("Not saved yet")
    page.context.set_offline(False)
    screen.holds("Sent offline", 4)
    screen.submit()
    assert screen.has_item()

    screen.fill([1, 2, 3, 4], "")
    screen.boxes.focus()
    page.keyboard.insert_text("x" * 2001)
    screen.submit(is_saved=False)
    screen.shows("You have 2001" if target == "web" else "get in the way?” has 2001 characters")
    screen.holds("x" * 2001, 4)
    page.screenshot(path="refused.png")
    screen.boxes.fill("Rewritten")
    screen.submit()
    assert screen.has_item()
    assert stored(prepared) == [("ann", "Rewritten"), ("ann", "Sent offline")]

    screen.boxes.fill("The third, begun")
    page.get_by_role("link", name="Change my last answer").click()
    screen.shows("An earlier item")
    screen.holds("Rewritten", 4)
    screen.fill([4], "Mended")
    page.screenshot(path="mending.png")
    screen.submit()
    screen.shows("takes the earlier one's place")
    screen.holds("The third, begun", 0)
    page.screenshot(path="mended.png")
    assert stored(prepared) == [("ann", "Mended"), ("ann", "Sent offline")]
    assert stored(prepared, "empathy") == [("ann", "1"), ("ann", "4")]
    assert screen.refused == []


def test_an_answer_is_stored_with_the_wording_on_its_screen_whatever_is_pushed(prepared, door, browser, target):
    screen = opened(browser, prepared)
    edit(PROTOCOL, "Each narrator would", "Both would")
    run("push", target)
    screen.page.reload()
    for wording in ("Each narrator would", "Both would", "Both would"):
        assert screen.has_item()
        expect(screen.rows.first).to_contain_text(wording)
        screen.fill([1, 2, 3, 4], wording)
        if screen.saved == 2:
            run("push", target, "--protocol", "story-features")
            run("push", "web", "--protocol", "empathic-similarity", "--close")
        screen.submit()
    screen.shows("Describe this story")
    assert len(stored(prepared)) == 3
    query = """SELECT contains(body, value) AS same FROM judgments JOIN protocols USING (version)
               WHERE question = 'explanation'"""
    assert prepared.sql(query)["same"].tolist() == [True] * 3


def test_two_raters_in_two_tabs_stay_apart_and_a_late_one_is_told(prepared, door, browser, target):
    ann = opened(browser, prepared, "ann")
    bo = opened(browser, prepared, "bo", context=ann.page.context)
    ann.page.reload()
    for screen, name in ((ann, "ann"), (bo, "bo"), (ann, "ann")):
        screen.shows(f"Rating as {name}")
        screen.fill([1, 2, 3, 4], f"By {name}")
        screen.submit()
        assert screen.has_item()
    assert stored(prepared) == [("ann", "By ann"), ("ann", "By ann"), ("bo", "By bo")]

    configure(prepared, door__hold_minutes=0.0001, ratings__per_item=1)
    run("push", "web")
    time.sleep(0.01)
    Rater(*invite(prepared, "cy")).start().finish()
    ann.fill([1, 2, 3, 4], "Too late")
    ann.submit()
    ann.shows("That is all")
    ann.shows("does not count toward your total")


def test_the_keyboard_alone_will_do_on_label_studios_screen(awkward, server, browser):
    run("push", "label-studio")
    with serving(awkward):
        screen = opened(browser, awkward)
        while screen.page.evaluate("document.activeElement.tagName") != "TEXTAREA":
            screen.page.keyboard.press("Tab")
        screen.page.keyboard.type("Typed.")
        for key in ("Tab", "1", "w", "d", "v"):
            screen.page.keyboard.press(key)
        screen.holds("Typed.", 4)
        screen.page.screenshot(path="keys.png")
        screen.page.keyboard.press("Control+Enter")
        screen.shows("That is all")
    answers = [stored(awkward, name)[0][1] for name in ("explanation", "empathy", "event", "emotion", "moral")]
    assert answers == ["Typed.", "1", "2", "3", "4"]


def test_the_built_in_protocols_are_submitted_by_clicks_and_typing(study, browser, target):
    study.ingest(pd.read_json(STORIES, lines=True)[:4], model_written=["text"], split="test")
    study.filter()
    study.sample_pairs(2)
    protocols = [load_protocol(path) for path in sorted(BUILT_IN.glob("*.yaml")) if not is_survey(path)]
    assert len(protocols) == 16
    add_items(study, "reply-empathy", REPLIES)
    add_items(study, "story-best-worst", [{"story": f"Invented story {at}.", "split": "test"} for at in range(6)])
    for name in ("reply-preference", "story-best-worst"):
        study.sample_sets(protocol=name, times=2)
    study.curate(all=True)
    # Label Studio's screen is slow to load. It is sent every protocol, and shows one of each shape.
    shapes = {(str(one.item), frozenset(question.type for question in one.questions)): one for one in protocols}
    shown = protocols if target == "web" else list(shapes.values())
    # One browser for all, which keeps the screen's files.
    context = browser.new_context(viewport=DESKTOP)
    with serving(study):
        for protocol in protocols:
            run("push", target, "--protocol", protocol.name)
            if protocol not in shown:
                continue
            screen = opened(browser, study, protocol.name, context=context)
            typed = ["Simulated. " * 20] * screen.boxes.count()
            for box, question in zip(
                screen.boxes.all(), (q for q in protocol.questions if not q.is_rated), strict=True
            ):
                box.fill(typed.pop()[: question.max_length])
            for at, row in enumerate(screen.rows.filter(has=screen.page.locator("label")).all()):
                row.locator("label:visible").nth(at if protocol.comparing else -1).click()
            screen.submit()
            screen.shows("Item 2 of")
            screen.page.close()
    run("pull", "web")
    query = "SELECT protocol, count(*) FROM current_judgments WHERE origin = 'web' GROUP BY 1"
    assert dict(study.sql(query).to_numpy().tolist()) == {one.name: len(one.questions) for one in shown}


LAYOUT = """
name: layout
title: Layout
item: text
questions:
  - {name: hebrew, type: choice, prompt: "האם זה עצוב?", options: [כן, לא]}
  - {name: seven, type: likert, prompt: Seven, options: {1: Strongly disagree, 2: Disagree, 3: Somewhat disagree,
     4: Neither agree nor disagree, 5: Somewhat agree, 6: Agree, 7: Strongly agree}}
  - {name: eleven, type: likert, prompt: Eleven, options: {0: "0", 1: "1", 2: "2", 3: "3", 4: "4", 5: "5", 6: "6",
     7: "7", 8: "8", 9: "9", 10: "10"}}
  - {name: dataset, type: number, prompt: Cost, min: 0, max: 2500000}
"""


def test_the_longest_real_story_is_whole_and_scales_and_scripts_keep_their_order(study, browser, target):
    story = max(pd.read_csv(shared("empathic-stories/STORIES (dev).csv"))["story"], key=len)
    study.ingest(pd.DataFrame({"text": [story]}))
    run("push", target, "--protocol", write("layout.yaml", LAYOUT))
    with serving(study):
        screen = opened(browser, study)
        screen.shows("from 0 to 2500000")
        for size in (DESKTOP, {"width": 900, "height": 900}, PHONE):
            screen.page.set_viewport_size(size)
            screen.rows.last.scroll_into_view_if_needed()
            screen.page.screenshot(path=f"{size['width']}.png")
            assert screen.page.locator(".words:visible").evaluate("box => box.scrollHeight <= box.clientHeight + 1")
            for at in (1, 2):
                boxes = [one.bounding_box() for one in screen.rows.nth(at).locator("label").all()]
                assert len({round(box["x"]) for box in boxes}) in (1, len(boxes))
                assert all(box["x"] + box["width"] <= size["width"] for box in boxes)
        screen.page.locator("input[type=number]").fill("12")
        screen.page.reload()
        expect(screen.page.locator("input[type=number]")).to_have_value("12")
        prompt = screen.page.get_by_text(re.compile("^האם"))
        assert prompt.evaluate("one => getComputedStyle(one).direction") == "rtl"


def test_the_light_page_works_without_its_script(prepared, browser):
    prepared.sample_pairs(2)
    run("push", "web")
    with serving(prepared):
        plain = browser.new_context(java_script_enabled=False)
        screen = Screen(browser, *invite(prepared, "ann"), context=plain)
        screen.fill([1, 2, 3, 4], "x" * 2001)
        screen.submit(is_saved=False)
        screen.shows("has 2001 characters")
        screen.holds("x" * 2001, 4)
        screen.boxes.fill("Shorter")
        screen.submit()
        assert screen.has_item()
    assert stored(prepared) == [("ann", "Shorter")]
