"""Double clicks, held keys and abandoned edits in a real browser. The texts are invented and the raters simulated."""

import csv
import time
from pathlib import Path
from urllib.parse import parse_qsl

import pandas as pd
import pytest
from door_kit import invite, judged, serving
from fake_mturk import results as mturk_results
from kit import run, write
from loopback import serve
from playwright.sync_api import expect
from screen_kit import DESKTOP, Screen

from empdata.annotate.screens.mturk_page import filled

OPTIONAL_PROTOCOL = """
name: optional
title: Optional
item: text
questions: [{name: tone, type: choice, prompt: Tone, options: [Warm, Cold], required: false}]
"""
# Longer than the interval within which a second click is part of a double click.
READING_SECONDS = 0.8


@pytest.fixture
def optional_study(study):
    study.ingest(pd.DataFrame({"text": [f"Text {index}, by [NAME]" for index in range(12)]}), split="train")
    write("protocols/optional.yaml", OPTIONAL_PROTOCOL)
    return study


def wait_for_item(screen, progress):
    screen.shows(progress)
    expect(screen.rows.first).to_be_visible()
    if "/projects/" in screen.page.url:
        screen.page.wait_for_function("() => !Htx.isSubmitting && !Htx.isLoading")


def click_center(page, locator):
    """Click `locator`, and return the point."""
    time.sleep(READING_SECONDS)
    box = locator.bounding_box()
    point = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.mouse.click(*point)
    return point


def choose_option(screen, label):
    screen.rows.get_by_text(label).click()


def test_repeated_input_spares_next_item(optional_study, browser, target):
    run("push", target, "--protocol", "optional")
    with serving(optional_study):
        screen = Screen(browser, *invite(optional_study, "ann"))
        page = screen.page
        wait_for_item(screen, "Item 1 of 12")
        expect(page.get_by_text("replaced personal details")).to_be_visible()
        skip, submit = (page.get_by_role("button", name=name).first for name in ("skip", "submit"))

        # The operating system counts the clicks, however slow its double click is set to be.
        for button, progress in ((skip, "Item 1 of 11"), (submit, "Item 2 of 11")):
            click_center(page, button)
            wait_for_item(screen, progress)
            time.sleep(READING_SECONDS)
            page.mouse.down(click_count=2)
            page.mouse.up(click_count=2)

        # A double tap has no click count. The clock is frozen, since a busy machine would stretch the interval.
        page.clock.set_fixed_time(time.time())
        point = click_center(page, skip)
        wait_for_item(screen, "Item 2 of 10")
        page.mouse.click(*point)

        # No time passes, and a rater who chooses an option still loses no click.
        for progress in ("Item 3 of 10", "Item 4 of 10"):
            choose_option(screen, "Warm")
            submit.click()
            wait_for_item(screen, progress)

        choose_option(screen, "Cold")
        choose_option(screen, "No answer" if target == "web" else "Cold")
        page.screenshot(path="cleared.png")
        page.keyboard.down("Enter" if target == "web" else "Control")
        page.keyboard.down("Enter")
        wait_for_item(screen, "Item 5 of 10")
        page.clock.set_fixed_time(time.time() + 60)
        submit.focus()
        page.keyboard.down("Enter")
        time.sleep(READING_SECONDS)
    counts = run("pull", target)
    assert (counts["skipped"], counts["accepted"]) == (2, 4)
    assert optional_study.sql("SELECT value FROM judgments WHERE value IS NOT NULL")["value"].tolist() == ["Warm"] * 2


def test_double_click_without_javascript(optional_study, browser):
    run("push", "web", "--protocol", "optional")
    with serving(optional_study):
        context = browser.new_context(viewport=DESKTOP, java_script_enabled=False)
        screen = Screen(browser, *invite(optional_study, "ann"), context=context)
        page = screen.page
        wait_for_item(screen, "Item 1 of 12")
        # Stops the clock of CSS animations, as if the second click followed at once on a machine of any speed.
        time.sleep(READING_SECONDS)
        developer_tools = context.new_cdp_session(page)
        developer_tools.send("Animation.enable")
        developer_tools.send("Animation.setPlaybackRate", {"playbackRate": 0})
        point = click_center(page, page.get_by_role("button", name="Skip"))
        wait_for_item(screen, "Item 1 of 11")
        page.mouse.click(*point)
        developer_tools.send("Animation.setPlaybackRate", {"playbackRate": 1})
        time.sleep(READING_SECONDS)
        choose_option(screen, "Cold")
        choose_option(screen, "No answer")
        screen.submit()
        screen.shows("Item 2 of")
    counts = run("pull", "web")
    assert (counts["skipped"], counts["accepted"]) == (1, 1)
    assert optional_study.sql("SELECT value FROM judgments WHERE value IS NOT NULL").empty


def test_double_click_spares_next_mturk_task(optional_study, browser):
    run("push", "mturk", "--protocol", "optional", "--out", "out")
    rows, forms = list(csv.DictReader(Path("out/batch-1.csv").read_text().splitlines())), []

    def serve_next_task(request):
        if request.method == "POST":
            forms.append(dict(parse_qsl(request.body.decode(), keep_blank_values=True)))
            return 303, b"", {"location": f"/hit?assignmentId=A{len(forms)}&turkSubmitTo={url}"}
        return (
            200,
            filled(Path("out/batch-1.html").read_text(), rows[len(forms)]).encode(),
            {"content-type": "text/html"},
        )

    with serve(serve_next_task) as url:
        page = browser.new_page()
        page.clock.set_fixed_time(time.time())
        page.goto(f"{url}/hit?assignmentId=A0&turkSubmitTo={url}")
        expect(page.get_by_text("replaced personal details")).to_be_visible()
        for label in ("Warm", "No answer"):
            page.get_by_label(label).check()
        point = click_center(page, page.get_by_role("button", name="Submit"))
        page.wait_for_url(lambda address: "assignmentId=A1" in address)
        page.mouse.click(*point)
        page.get_by_label("Cold").check()
        page.get_by_role("button", name="Submit").click()
        page.wait_for_url(lambda address: "assignmentId=A2" in address)
    assert [form.pop("assignmentId") for form in forms] == ["A0", "A1"]
    results = mturk_results([(row, "W1", form, "Submitted") for row, form in zip(rows, forms, strict=False)])
    pd.DataFrame(results).to_csv("results.csv", index=False)
    assert run("pull", "mturk", "results.csv")["accepted"] == 2
    assert optional_study.sql("SELECT value FROM judgments WHERE value IS NOT NULL")["value"].tolist() == ["Cold"]


def test_abandoned_edit_is_not_shown_as_saved(optional_study, browser):
    run("push", "web", "--protocol", "optional")
    with serving(optional_study):
        screen = Screen(browser, *invite(optional_study, "ann"))
        page = screen.page
        choose_option(screen, "Warm")
        screen.submit()
        page.get_by_role("link", name="Change my last answer").click()
        choose_option(screen, "Cold")
        page.reload()
        expect(page.get_by_label("Cold")).to_be_checked()
        expect(page.get_by_text("These changes are not saved")).to_be_visible()
        page.screenshot(path="unsaved.png")
        page.get_by_role("link", name="Leave it as it is").click()
        page.get_by_role("link", name="Change my last answer").click()
        expect(page.get_by_label("Warm")).to_be_checked()
        expect(page.get_by_text("These changes are not saved")).to_be_hidden()
    assert [value for _, _, value, _ in judged(optional_study, "tone")] == ["Warm"]
