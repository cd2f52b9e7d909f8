"""Unsaved input on the console's pages, in Chromium. The replies are invented, and their raters simulated."""

import pandas as pd
import pytest
from item_kit import WARMTH, protocol
from kit import configure, rate, run
from playwright.sync_api import expect


@pytest.fixture
def page(study, browser):
    """The console's page of twelve disputed items, ten at a time."""
    configure(study, protocol=protocol("warm", WARMTH))
    item_ids = [f"r{number:02}" for number in range(12)]
    study.import_items(pd.DataFrame({"id": item_ids, "post": "A post.", "reply": item_ids}))
    rate(study, [(item_id, f"rater-{value}", "warmth", value) for item_id in item_ids for value in (1, 3)])
    console = study.console(background=True)
    page = browser.new_page()
    page.goto(console.attrs["url"] + "disputes")
    yield page
    console.attrs["stop"]()


def fill_decision(page, item_id, label, reason):
    card = page.locator(".item", has_text=item_id)
    card.get_by_label(label).check()
    card.get_by_label("Reason").fill(reason)
    return card


def save_decision(page, card, expected_message):
    with page.expect_navigation():
        card.get_by_role("button", name="Save the decision").click()
    expect(page.locator(".done")).to_contain_text(expected_message)


def test_saving_keeps_other_input(page):
    fill_decision(page, "r00", "3 (Warm)", "On the first page.")
    page.get_by_role("link", name="The next 2").click()
    other_card = fill_decision(page, "r11", "2 (Mild)", "Not saved yet.")
    other_card.get_by_label("Also use as").select_option("gold")
    save_decision(page, fill_decision(page, "r10", "1 (Cold)", "Saved."), "1 of 12")
    assert page.url.endswith("disputes?from=10")
    page.get_by_role("link", name="Back").click()
    expect(page.locator(".item", has_text="r00").get_by_label("Reason")).to_have_value("On the first page.")
    page.get_by_role("link", name="The next 2").click()
    save_decision(page, other_card, "2 of 12")
    assert run("sql", "SELECT value, reason, used_as FROM decisions WHERE item_id = 'r11'") == [
        {"value": "2", "reason": "Not saved yet.", "used_as": "gold"}
    ]
    assert page.locator("details[open]").count() == 0


def test_stale_page_is_refused_once(study, page):
    page.get_by_role("link", name="The next 2").click()
    card = fill_decision(page, "r11", "1 (Cold)", "Mine.")
    study.adjudicate(pd.DataFrame([{"item": "r11", "question": "warmth", "decision": "3"}]))
    page.reload()
    save_decision(page, card, 'decided "3"')
    assert run("sql", "SELECT value FROM current_decisions") == [{"value": "3"}]
    save_decision(page, card, "1 of 12")
    assert run("sql", "SELECT value, reason FROM current_decisions") == [{"value": "1", "reason": "Mine."}]
