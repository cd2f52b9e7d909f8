"""Marking words in a real browser, on both screens. The texts are invented and the raters simulated."""

import pytest
from door_kit import add_items, invite, judged, serving
from kit import run
from playwright.sync_api import expect
from screen_kit import ItemScreen

MARKING = """
name: marking
title: Marking
item:
  fields:
    - {name: plain}
    - {name: rich, type: markdown}
    - {name: talk, type: conversation}
questions:
  - {name: in_plain, type: span, field: plain, prompt: Mark the plain one., required: false}
  - {name: in_rich, type: span, field: rich, prompt: Mark the rich one., required: false}
  - {name: in_talk, type: span, field: talk, prompt: Mark the talk., labels: [Warm, Costs $5], required: false}
"""
ITEM = {
    "id": "one",
    "plain": "So 😀😀 sad,  so sad <b>&amp;\r\nand then 👩‍👧 we 🙂 wept\r\n\r\nfor days. It was so sad 😢",
    "rich": "# Oh 😀 no\r\n\r\nI am **so 🙂 sorry** to hear\r\nof it.\r\n\r\n"
    "1. Rest 😴 well\r\n2. Call `a friend`\r\n\r\n"
    "> You matter.\r\n\r\n| a | b |\r\n|---|---|\r\n| left | right |\r\n\r\n---\r\n\r\nTake care, and take care again.",
    "talk": "Seeker: I lost 😭 my job.\r\nAnd my flat.\r\nSupporter: Oh 💔 dear, that hurts.\r\n\r\n"
    "Seeker: It does, a lot.",
}
# By question: the field, the first and last words as they are selected, the label, and what the text holds there.
MARKS = [
    ("in_plain", 0, "so sad <b>", None, None, "so sad <b>"),
    ("in_plain", 0, "we 🙂", "for days", None, "we 🙂 wept\r\n\r\nfor days"),
    ("in_plain", 0, "so sad 😢", None, None, "so sad 😢"),
    ("in_rich", 1, "am so", "of it", None, "am **so 🙂 sorry** to hear\r\nof it"),
    ("in_rich", 1, "😴 well", "a friend", None, "😴 well\r\n2. Call `a friend"),
    ("in_rich", 1, "right", None, None, "right"),
    ("in_rich", 1, "care again", None, None, "care again"),
    ("in_talk", 2, "my job", "my flat", "Costs", "my job.\r\nAnd my flat"),
    ("in_talk", 2, "Oh 💔 dear", None, "Warm", "Oh 💔 dear"),
    ("in_talk", 2, "hurts", "It does", "Warm", "hurts.\r\n\r\nSeeker: It does"),
]
OFFSETS = {
    "web": "[...document.querySelectorAll('.marks input')].map((box) => JSON.parse(box.value))",
    "label-studio": "Htx.annotationStore.selected.serializeAnnotation().map((one) => one.value.globalOffsets)",
}


def span(field, quote, label=None):
    start = ITEM[field].index(quote)
    return {"start": start, "end": start + len(quote), "quote": quote} | ({"label": label} if label else {})


def marks(workspace, question):
    return [value for _, _, value, _ in judged(workspace, question)]


@pytest.fixture
def marking(study):
    add_items(study, MARKING, [ITEM])
    return study


def test_selected_words_are_stored_by_code_point_and_outlast_a_reload(marking, browser, target):
    run("push", target, "--protocol", "marking")
    with serving(marking):
        screen = ItemScreen(browser, *invite(marking, "ann"))
        assert screen.has_item()
        for at, (name, field, first, last, label, _) in enumerate(MARKS):
            if at == 5:
                screen.page.wait_for_function("() => JSON.stringify(localStorage).includes('a friend')")
                screen.page.reload()
                expect(screen.fields).to_have_count(3)
            screen.mark(name, field, first, last, label=label)
        screen.page.screenshot(path="marked.png", full_page=True)
        given = screen.page.evaluate(OFFSETS[target])
        screen.submit()
        screen.shows("That is all")
    # A wrong offset could hide behind its quote, which the door would then look for.
    wanted = [span(name.removeprefix("in_"), quote) for name, *_, quote in MARKS]
    assert sorted((one["start"], one["end"]) for one in given) == sorted((one["start"], one["end"]) for one in wanted)
    labels = {"Costs": "Costs $5", "Warm": "Warm", None: None}
    for field in ("plain", "rich", "talk"):
        expected = [span(field, quote, labels[label]) for name, *_, label, quote in MARKS if name == f"in_{field}"]
        assert marks(marking, f"in_{field}") == [expected]


def test_a_mark_can_be_taken_away_before_and_after_it_is_submitted(marking, browser, target):
    run("push", target, "--protocol", "marking")
    with serving(marking):
        screen = ItemScreen(browser, *invite(marking, "ann"))
        page = screen.page
        assert screen.has_item()
        for words in ("wept", "for days", "and then"):
            screen.mark("in_plain", 0, words)
        if target == "web":
            page.get_by_label("“wept”").uncheck()
            page.reload()
            painted = "[...CSS.highlights.get('marked')].map(String)"
            assert page.evaluate(painted) == ["for days", "and then"]
        else:
            page.locator(".htx-highlight", has_text="wept").click()
            page.keyboard.press("Backspace")
            expect(page.locator(".htx-highlight")).to_have_count(2)
        screen.submit()
        screen.shows("That is all")
        assert marks(marking, "in_plain") == [[span("plain", "and then"), span("plain", "for days")]]
        page.get_by_role("link", name="Change my last answer").click()
        page.get_by_label("“and then”").uncheck()
        screen.submit()
        screen.shows("Your new answer is saved")
    assert marks(marking, "in_plain") == [[span("plain", "for days")]]


TWO_QUESTIONS = """
name: two-spans
title: Two spans
item: {fields: [{name: plain}, {name: other}]}
questions:
  - {name: cause, type: span, field: plain, prompt: Mark the cause., required: false}
  - {name: feeling, type: span, field: plain, prompt: Mark the feeling., required: false}
"""


def test_label_studio_drag_marks_one_question(study, server, browser):
    text = "Mail [EMAIL] said no. I lost my job, and felt empty for weeks"
    add_items(study, TWO_QUESTIONS, [{"plain": text, "other": "Another field."}])
    run("push", "label-studio", "--protocol", "two-spans")
    with serving(study):
        screen = ItemScreen(browser, *invite(study, "ann"))
        page = screen.page
        assert screen.has_item()
        highlights, problem = page.locator(".htx-highlight"), page.get_by_text("Nothing was marked")
        screen.row("cause").locator(".lsf-label").click()
        screen.mark("feeling", 0, "empty")
        highlights.first.click()
        screen.mark("cause", 0, "my job")
        # Label hotkeys follow the order of the labels.
        for key in ("2", "1"):
            page.keyboard.press(key)
        screen.select(0, "said no")
        screen.row("feeling").locator(".lsf-label").click()
        screen.select(0, "for weeks", overshoot=25)
        expect(highlights).to_have_count(4)
        expect(problem).to_be_hidden()
        screen.mark("cause", 1, "Another")
        expect(problem).to_be_visible()
        page.screenshot(path="unmarked.png")
        screen.submit()
        screen.shows("That is all")
    for question, quotes in {"cause": ["said no", "my job"], "feeling": ["empty", "for weeks"]}.items():
        expected = [
            {"start": text.index(quote), "end": text.index(quote) + len(quote), "quote": quote} for quote in quotes
        ]
        assert marks(study, question) == [expected]


def test_without_scripts_quotes_are_pasted_and_one_that_is_not_in_the_text_is_refused(marking, browser):
    run("push", "web", "--protocol", "marking")
    with serving(marking):
        screen = ItemScreen(browser, *invite(marking, "ann"), context=browser.new_context(java_script_enabled=False))
        for name in ("in_rich", "in_talk"):
            screen.row(name).get_by_text("Type or paste").click()
        screen.boxes.nth(0).fill("I am so 🙂 sorry\nYou matter.")
        screen.boxes.nth(2).fill("my house")
        screen.submit()
        screen.shows('“Mark the talk.” has "my house", which is not in the text')
        expect(screen.boxes.nth(0)).to_have_value("I am so 🙂 sorry\nYou matter.")
        assert marks(marking, "in_rich") == []
        screen.boxes.nth(2).fill("my flat")
        screen.submit()
        screen.shows("That is all")
    assert marks(marking, "in_rich") == [[span("rich", "I am **so 🙂 sorry"), span("rich", "You matter.")]]
    assert marks(marking, "in_talk") == [[span("talk", "my flat", "Costs $5")]]
    assert marks(marking, "in_plain") == [[]]


def test_words_are_marked_by_keyboard_alone(marking, browser):
    run("push", "web", "--protocol", "marking")
    with serving(marking):
        screen = ItemScreen(browser, *invite(marking, "ann"))
        assert screen.has_item()
        keyboard = screen.page.keyboard
        for key in ("Tab", "Tab", "Enter", "Tab"):
            keyboard.press(key)
        keyboard.type("for days")
        for key in ("Tab", "Tab", "Tab", "Enter"):
            keyboard.press(key)
        screen.shows("That is all")
    assert marks(marking, "in_plain") == [[span("plain", "for days")]]


def test_markdown_runs_no_script_and_asks_for_no_image(study, browser, target):
    lines = [
        "<script>alert(1)</script>",
        '<img src="/pixel-1.png" onerror="alert(2)">',
        "![picture](/pixel-2.png)",
        "[link](javascript:alert(3))",
    ]
    text = "\n\n".join(["**Bold**", *lines])
    add_items(study, MARKING, [{"plain": text, "rich": text, "talk": f"Seeker: {text}\nSupporter: Fine."}])
    run("push", target, "--protocol", "marking")
    context, asked = browser.new_context(), []
    context.on("request", lambda request: asked.append(request.url))
    with serving(study):
        screen = ItemScreen(browser, *invite(study, "ann"), context=context)
        assert screen.has_item()
        assert all(line in shown for line in lines for shown in screen.texts)
        expect(screen.fields.locator("strong")).to_have_text(["Bold"], use_inner_text=True)
        expect(screen.fields.locator("script, img, a")).to_have_count(0)
        screen.submit()
        screen.shows("That is all")
    assert [url for url in asked if "pixel" in url] == []
