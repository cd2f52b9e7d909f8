"""A simulated rater in a real browser, on either screen."""

import re

import pytest
from playwright.sync_api import expect

DESKTOP, PHONE = {"width": 1440, "height": 900}, {"width": 390, "height": 844}
expect.set_options(timeout=60_000)


class Screen:
    """One person's browser, on either screen."""

    def __init__(self, browser, link, size=DESKTOP, *, context=None):
        self.page = (context or browser.new_context(viewport=size)).new_page()
        self.refused = []
        self.page.on("response", lambda reply: reply.status == 403 and self.refused.append(reply.url))
        self.page.on("dialog", lambda dialog: pytest.fail("a text ran as a script"))
        self.page.goto(link)
        self.page.get_by_role("button", name="I agree").click()
        self.page.get_by_role("button", name="Start").click()
        self.saved = 0

    def has_item(self):
        ended = self.page.get_by_role("heading", name=re.compile("That is all|Nothing is free"))
        expect(self.page.get_by_text(re.compile(rf"Item {self.saved + 1} of \d")).or_(ended)).to_be_visible()
        if ended.count():
            return False
        expect(self.rows.or_(self.boxes).first).to_be_visible()
        for box in self.boxes.all():
            expect(box).to_have_value("")
        expect(self.page.locator("input:checked")).to_have_count(0)
        return True

    @property
    def texts(self):
        return [text.strip() for text in self.page.locator(".words:visible").all_inner_texts()]

    @property
    def rows(self):
        return self.page.locator(".question, .rated")

    @property
    def boxes(self):
        return self.page.locator("textarea:visible")

    def shows(self, words):
        expect(self.page.get_by_text(words).first).to_be_visible()

    def holds(self, text, ticks):
        expect(self.boxes.first).to_have_value(text)
        expect(self.page.locator("input:checked")).to_have_count(ticks)

    def fill(self, values, explanation="Simulated."):
        # A tab in the background draws once a second, and each click waits for it.
        self.page.bring_to_front()
        self.page.locator("textarea:not([name=_comment])").fill(explanation)
        for at, value in enumerate(values):
            self.rows.nth(at).locator("label").nth(value - 1).click()

    def submit(self, *, is_saved=True):
        self.page.get_by_role("button", name=re.compile("^(submit|update)", re.IGNORECASE)).first.click()
        self.saved += is_saved


# Where the first and the last character of some words are on the screen. Hidden markup is passed over.
_ENDS = """(field, words) => {
  const walker = document.createTreeWalker(field, NodeFilter.SHOW_TEXT), units = [];
  for (let node; (node = walker.nextNode()); ) {
    if (!node.parentElement.checkVisibility()) continue;
    units.push(...node.data.split("").map((unit, at) => ({ unit, node, at })));
  }
  const text = units.map((one) => one.unit).join(""), [first, last] = words;
  const start = text.indexOf(first), end = text.indexOf(last, start) + last.length;
  const box = (from, size) => {
    const range = new Range();
    range.setStart(units[from].node, units[from].at);
    range.setEnd(units[from].node, units[from].at + size);
    return range.getBoundingClientRect();
  };
  units[start].node.parentElement.scrollIntoView({ block: "center", behavior: "instant" });
  const size = [...last].pop().length, from = box(start, [...first][0].length), to = box(end - size, size);
  return [from.left + 1, from.top + from.height / 2, to.right - 1, to.top + to.height / 2];
}"""


class ItemScreen(Screen):
    """For items with named fields."""

    def has_item(self):
        found = super().has_item()
        if found:
            expect(self.fields.first).to_be_visible()
        return found

    @property
    def rows(self):
        return self.page.locator(".question, .marking, .rated")

    @property
    def fields(self):
        return self.page.locator(".field")

    @property
    def texts(self):
        return [text.strip() for text in self.fields.all_inner_texts()]

    def row(self, name):
        return self.page.locator(f".q-{name}, [aria-labelledby=q-{name}]")

    def choose(self, name, label):
        self.page.bring_to_front()
        self.row(name).locator("label").filter(has_text=re.compile(rf"^\s*{label}\s*(\[\w\])?\s*$")).click()

    def select(self, field, first, last=None, *, overshoot=0):
        """Drags the mouse from the start of `first` to `overshoot` pixels below the end of `last`."""
        self.page.bring_to_front()
        left, top, right, bottom = self.fields.nth(field).evaluate(_ENDS, [first, last or first])
        self.page.mouse.move(left, top)
        self.page.mouse.down()
        self.page.mouse.move(right, bottom + overshoot, steps=3)
        self.page.mouse.up()

    def mark(self, name, field, first, last=None, *, label=None):
        if "/projects/" in self.page.url:
            self.row(name).locator(".lsf-label").filter(has_text=label or "Mark").click()
            self.select(field, first, last)
        else:
            self.select(field, first, last)
            prompt = self.row(name).get_attribute("data-prompt")
            buttons = self.page.locator("#marker button").filter(has_text=label or prompt)
            buttons.first.wait_for()
            (buttons.filter(has_text=prompt) if buttons.count() > 1 else buttons).click()
