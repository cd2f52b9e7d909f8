"""Practice, a comment and a second round on both screens, in a real browser. The texts are invented."""

import pandas as pd
from accessibility import serious_faults
from door_kit import add_scored_texts, invite, serving
from kit import AWKWARD, run
from playwright.sync_api import expect
from screen_kit import Screen

REASON = "It names what the other person feels, which is more than a polite phrase."


def test_a_rater_practises_comments_and_goes_on_to_the_next_round(study, browser, target):
    def answer(value):
        screen.rows.first.locator("label").nth(value - 1).click()
        screen.submit()

    def look_at(name):
        for colours in ("dark", "light"):
            page.emulate_media(color_scheme=colours)
            if "/projects/" not in page.url:
                assert serious_faults(page) == []
            page.screenshot(path=f"{name}-{colours}.png", full_page=True)

    add_scored_texts(study, 4)
    study.import_gold(pd.DataFrame([{"kind": "practice", "text": "That must hurt.", "score": "2|3", "reason": REASON}]))
    run("push", target, "--round", "pilot-1", "--limit", 2)
    with serving(study):
        screen = Screen(browser, *invite(study, "ann"))
        page = screen.page
        screen.shows("This is practice")
        assert REASON not in page.content()
        look_at("practice")
        answer(1)
        screen.shows(REASON)
        look_at("feedback")
        page.get_by_role("button", name="Continue").click()
        screen.saved = 0

        assert screen.has_item()
        assert ("/projects/" in page.url) == (target == "label-studio")
        first, box = screen.texts, page.get_by_label("Comment", exact=True)
        page.get_by_text("Flag this item").click()
        box.press_sequentially("1 2 3")
        expect(page.locator("input:checked")).to_have_count(0)
        page.get_by_label("Something is wrong").check()
        page.reload()
        expect(box).to_have_value("1 2 3")
        look_at("comment")
        box.fill(AWKWARD)
        answer(3)

        assert screen.has_item()
        second = screen.texts
        run("push", target, "--round", "pilot-2", "--again", "pilot-1")
        page.get_by_text("Flag this item").click()
        box.fill("Skipped")
        page.get_by_role("button", name="Skip").click()
        screen.saved = 0
        assert screen.has_item()
        answer(2)
        assert screen.has_item()
    assert screen.refused == []
    assert run("pull", target)["comments"] == 2
    said = [([row["text"]], row["study_round"], row["flagged"], row["comment"]) for row in run("comments")]
    assert said == [(second, "pilot-1", False, "Skipped"), (first, "pilot-1", True, AWKWARD.strip())]
    assert [row["ratings"] for row in run("rounds")] == [1, 1]
