"""A whole study from the console and the rating page, in Chromium. Its replies are invented, its raters simulated."""

import re
from pathlib import Path

import krippendorff
import pandas as pd
import pytest
from accessibility import serious_faults
from door_kit import Rater, serving
from item_kit import WARMTH, protocol
from kit import AWKWARD, configure, edit, load, run
from playwright.sync_api import expect
from screen_kit import DESKTOP, PHONE, ItemScreen

from empdata.console.pages import TITLES

LABELS = {1: "Cold", 2: "Mild", 3: "Warm"}
ITEMS, PILOT = 12, 6


def number_in(text):
    return int(re.search(r"Reply (\d+)", text)[1])


def view_of(rater, at, *, is_reworded):
    """With the first wording, bo takes the scale one point round. With the second, only on replies 0 and 1."""
    if rater == "cy":
        return 3
    is_off = rater == "bo" and (at < 2 or not is_reworded)
    return 1 + (at + is_off) % 3


def test_a_study_runs_from_pilots_to_a_release_whose_card_tells_all_of_it(study, browser):
    def go(title):
        lead.get_by_role("navigation").get_by_role("link", name=title).click()

    def press(name, says, within=None):
        (within or lead).get_by_role("button", name=name).first.click()
        expect(lead.locator(".done")).to_contain_text(says)

    def shows(title, words):
        go(title)
        expect(lead.locator("main")).to_contain_text(words)

    def rate(*, is_reworded):
        """ann rates in the browser, and the others send the same forms without one."""
        seen = []
        while not ann.page.get_by_role("heading", name=re.compile("That is all|Nothing is free")).count():
            seen.append(at := number_in(ann.page.inner_text("main")))
            ann.choose("warmth", LABELS[view_of("ann", at, is_reworded=is_reworded)])
            if not is_reworded and len(seen) == 1:
                ann.page.get_by_text("Flag this item").click()
                ann.page.get_by_label("Something is wrong").check()
                ann.page.get_by_label("Comment", exact=True).fill(AWKWARD)
            with ann.page.expect_navigation():
                ann.submit()
        for name, rater in others.items():
            rater.reload().press("begin")
            while rater.handout:
                rater.send(warmth=view_of(name, number_in(rater.page.text), is_reworded=is_reworded))
        return seen

    def alpha(items, *, is_reworded):
        table = [[view_of(name, at, is_reworded=is_reworded) for at in items] for name in ("ann", "bo")]
        return krippendorff.alpha(table, level_of_measurement="ordinal")

    configure(study, protocol=protocol("warm", WARMTH), ratings__per_item=3)
    rows = [{"id": f"r{at}", "post": f"Post {at}", "reply": f"Reply {at}.", "split": "train"} for at in range(ITEMS)]
    study.import_items(pd.DataFrame(rows))
    console = study.console(background=True)
    lead = browser.new_context(viewport=DESKTOP).new_page()
    lead.on("dialog", lambda dialog: pytest.fail("a text ran as a script"))
    try:
        with serving(study):
            lead.goto(console.attrs["url"])
            go("Preview")
            expect(lead.frame_locator("iframe").get_by_text("Mild")).to_be_visible()
            go("Rounds")
            lead.get_by_label("Items", exact=True).fill(str(PILOT))
            press("Send the round", 'Sent "pilot-1"')
            go("Raters")
            lead.get_by_label("A name on each line").fill("ann\nbo\ncy")
            press("Make links", "Made 3 links")
            links = lead.locator(".done code").all_inner_texts()
            ann, others = (
                ItemScreen(browser, links[0], PHONE),
                {"bo": Rater(links[1]).start(), "cy": Rater(links[2]).start()},
            )
            first = rate(is_reworded=False)
            shows("Overview", "18 of 18 ratings")
            shows("Flagged items", "<script>alert(1)</script>")

            edit("protocols/warm.yaml", "prompt: Warm", "prompt: How much care does the reply show")
            go("Preview")
            expect(lead.frame_locator("iframe").get_by_text("How much care does the reply show")).to_be_visible()
            go("Rounds")
            lead.get_by_label("Taken from").select_option("pilot-1")
            lead.get_by_label("Items", exact=True).fill(str(PILOT))
            press("Send the round", 'Sent "pilot-2"')
            press("Set aside pilot-1", "is set aside")
            ann.page.reload()
            ann.page.get_by_role("button", name="Start").click()
            ann.shows("How much care")
            assert sorted(rate(is_reworded=True)) == sorted(first)
            go("Rounds")
            press("Send all items", "Sent the main study")
            ann.page.reload()
            assert sorted(first + rate(is_reworded=True)) == list(range(ITEMS))
            shows("Overview", "36 of 36 ratings")

        go("Raters")
        lead.get_by_label("Exclude cy").click()
        cy = lead.locator(".entry", has_text="cy")
        cy.get_by_label("Why").fill("Gave every reply a 3")
        press("Exclude this rater", "is excluded", cy)
        alphas = [alpha(first, is_reworded=False), alpha(first, is_reworded=True)]
        go("Overview")
        for name, value in zip(("pilot-1", "pilot-2"), alphas, strict=True):
            expect(lead.locator(".round", has_text=name)).to_contain_text(f"{value:.2f}")
        go("Disputes")
        for settled in (1, 2):
            card = lead.locator(".item").first
            card.get_by_label("3 (Warm)").check()
            card.get_by_label("Reason").fill("It offers help.")
            press("Save the decision", f"{settled} of 2 disputed items settled", card)
        go("Pay and release")
        lead.get_by_label("Rate", exact=True).fill("0.25")
        lead.locator("[name=basis]").select_option("item")
        lead.get_by_label("Give this rate in the card").check()
        # Three people did twelve items and six of them again, and the excluded one is paid too.
        press("Work out the pay", "You owe 13.50 in all")
        press("Write the release", "The release is in")
        for colours, size in (("light", DESKTOP), ("dark", PHONE)):
            lead.emulate_media(color_scheme=colours)
            lead.set_viewport_size(size)
            for name in TITLES:
                lead.goto(console.attrs["url"] + name)
                assert lead.evaluate("document.documentElement.scrollWidth") <= size["width"], name
                assert serious_faults(lead, {"iframes": False}) == [], name
    finally:
        console.attrs["stop"]()

    labels = load("release", "warm")["train"].to_pandas().set_index("id")["warmth"]
    assert labels.to_dict() == {f"r{at}": 3 if at < 2 else 1 + at % 3 for at in range(ITEMS)}
    card = " ".join(Path("release/README.md").read_text().split())
    assert re.search(
        r"\| pilot-1 \| no \| 6 .*\| pilot-2 \| yes \| 6, repeating pilot-1 .* the wording of warmth", card
    )
    for name, value in zip(("pilot-1", "pilot-2"), alphas, strict=True):
        assert f"| {name} | warmth | {value:.3f} |" in card
    for told in ("| 1 | Gave every reply a 3 |", "2 of 12 labels were adjudicated", "0.25 for each item"):
        assert told in card
    assert "alert(1)" not in card
    by_round = {row["group"]: row for row in run("agreement", "--by", "round")}
    assert list(by_round) == ["all", "pilot-1", "pilot-2", "main study"]
    assert by_round["pilot-2"]["change"] == pytest.approx(alphas[1] - alphas[0])
