"""axe-core on each kind of page that the door writes itself."""

import pytest
from accessibility import serious_faults
from door_kit import REPLIES, add_items, invite, serving
from kit import edit, run
from screen_kit import ItemScreen
from survey_kit import PATH


@pytest.mark.parametrize("colours", ["light", "dark"])
def test_no_page_has_a_serious_fault(mine, browser, colours):
    def press(name, role="button"):
        """Checks the page, and then leaves it."""
        assert serious_faults(page) == [], page.locator("h1").inner_text()
        if name:
            with page.expect_navigation():
                page.get_by_role(role, name=name).click()

    def choose():
        for row in page.locator(".question").all():
            row.locator("label:visible").first.click()

    edit(PATH, "ask: [mood], occasion: before", "ask: [mood, pets, note, age], occasion: before")
    edit(
        PATH,
        "questions:\n",
        "questions:\n  - {name: age, type: number, prompt: Age, min: 0, max: 99, required: false}\n",
    )
    run("push", "web", "--protocol", "empathy-applicability")
    with serving(mine) as door:
        page = browser.new_context(color_scheme=colours).new_page()
        page.goto(link := invite(mine, "ann")[0])
        press("No, thank you")
        page.get_by_text("I have changed my mind").click()
        for name in ("I agree", "Start", "Skip"):
            press(name)
        press("Change my last answer", "link")
        choose()
        press("Submit")
        page.locator(".question").first.locator("label").first.click()
        page.locator(".question").nth(2).locator("label").first.click()
        page.get_by_role("button", name="Submit").click()
        page.get_by_text("Not saved yet").wait_for()
        press(None)
        run("push", "web", "--protocol", "mine")
        page.reload()
        press("I agree")
        press(None)
        run("raters", "exclude", "ann")
        for address in (link, f"{door.url}/r/unknown"):
            page.goto(address)
            press(None)


@pytest.mark.parametrize("colours", ["light", "dark"])
def test_no_page_with_fields_has_a_serious_fault(study, browser, colours):
    """The texts are invented."""
    markdown = "\n\n# Title\n\n- one\n- `two`\n\n> Quote\n\n| a | b |\n|---|---|\n| c | d |\n\n---\n"
    talks = """name: talks\ntitle: Talks\nitem: {fields: [{name: talk, type: conversation}]}
questions: [{name: evidence, type: span, prompt: Mark it., labels: [Warm, Cold]}]"""
    add_items(study, "reply-empathy", [row | {"reply": row["reply"] + markdown} for row in REPLIES])
    add_items(study, "story-best-worst", [{"story": f"Story {at}.", "split": "test"} for at in range(4)])
    add_items(study, talks, [{"talk": "Seeker: I failed.\nSupporter: That is hard.", "split": "test"}])
    for name in ("reply-preference", "story-best-worst"):
        study.sample_sets(protocol=name, times=1)
    context = browser.new_context(color_scheme=colours)
    with serving(study):
        for name in ("reply-preference", "story-best-worst", "talks", "reply-empathy"):
            run("push", "web", "--protocol", name)
            screen = ItemScreen(browser, *invite(study, name), context=context)
            assert screen.has_item()
            if name == "reply-empathy":
                screen.mark("explorations_evidence", 1, "number")
                screen.select(1, "hard")
                screen.page.locator("#marker button").first.wait_for()
            for folded in screen.page.locator("summary").all():
                folded.evaluate("one => one.parentElement.open = true")
            assert serious_faults(screen.page) == [], name
