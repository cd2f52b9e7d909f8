"""Raters and the lead act in any order. The raters are simulated, and use the door's pages as a browser would."""

import random
import re
from collections import Counter
from datetime import datetime, timedelta

import pandas as pd
import pytest
from kit import configure, write
from starlette.testclient import TestClient

import empdata
from empdata.annotate.door import desk
from empdata.annotate.door.server import Door
from empdata.corpora.inbox.database import Inbox
from empdata.corpora.store import meta

PROTOCOL = """
name: {name}
title: {name}
item: text
questions:
  - {{name: mark, type: text, prompt: "Wording {wording}."}}
  - {{name: score, type: likert, prompt: Score, options: {{1: Low, 2: High}}}}
"""
NAMES, LATECOMERS, ITEMS, QUOTA = ("ann", "bo", "cy", "di"), ("ed", "flo", "gil"), 6, 2
# How often each happens.
OF_RATERS = {"answer": 6, "open_a_tab": 8, "answer_in_any_tab": 8, "revise": 3, "skip": 1, "leave": 8}
OF_THE_LEAD = {"reword": 1, "switch_protocol": 1.5, "exclude": 0.5, "top_up": 1, "restart": 1}


class Study:
    """The real door and store, and beside them what they must end up holding."""

    def __init__(self, workspace, seed):
        self.workspace, self.rng, self.clock = workspace, random.Random(seed), 0
        self.wording, self.protocol, self.excluded = 0, "first", set()
        self.tabs, self.acknowledged, self.counting, self.happened = [], {}, {}, Counter()
        self.push()
        invited = workspace.raters_invite(*NAMES, *LATECOMERS)
        self.links = {name: url[url.index("/r/") :] for name, url in zip(invited["name"], invited["url"], strict=True)}
        self.restart()

    def time(self):
        self.clock += 1
        return self.clock

    def page(self, name, **query):
        """Passes consent and instructions, and keeps the page as an open tab if it has an item."""
        path = self.links[name]
        html = self.browser.get(path, params=query).text
        while step := re.search(r'name="_seen" value="(\w+)">\s*<button name="_do" value="(\w+)"', html):
            html = self.browser.post(path, data={"_seen": step[1], "_do": step[2]}).text
        if found := re.search(r'(?s)<h1>(\w+)</h1>.*>(Text \d)<.*"_handout" value="(\d+)".*(Wording \d+\.)', html):
            self.tabs.append((name, *found.groups()))
        return html, bool(found)

    def open_a_tab(self):
        """A reload is the same to the door, and so is a second tab."""
        return self.page(self.rng.choice(NAMES))[1]

    def answer_in_any_tab(self):
        self.send(self.rng.choice(self.tabs[-25:]))

    def answer(self):
        if self.open_a_tab():
            self.send(self.tabs[-1])

    def revise(self):
        name = self.rng.choice(NAMES)
        if (back := re.search(r"\?item=(\d+)", self.page(name)[0])) and self.page(name, item=back[1])[1]:
            self.send(self.tabs[-1])

    def skip(self):
        name, _, _, handout, _ = self.tabs[-1]
        assert self.browser.post(self.links[name], data={"_do": "skip", "_handout": handout}).status_code == 200

    def send(self, tab):
        name, protocol, text, handout, wording = tab
        mark = f"answer {len(self.acknowledged)}"
        form = {"_do": "answer", "_handout": handout, "mark": mark, "score": self.rng.randint(1, 2)}
        reply = self.browser.post(self.links[name], data=form, follow_redirects=False)
        if reply.status_code != 303:
            assert (reply.status_code, "can no longer be changed" in reply.text) == (409, True)
            return
        notice = reply.headers["location"].partition("=")[2]
        self.happened[notice or "saved"] += 1
        self.acknowledged[mark] = name, wording, notice == "late"
        if notice != "late":
            self.counting[name, protocol, text] = mark

    def leave(self):
        self.clock += 31 * 60

    def reword(self):
        self.wording += 1
        self.push()

    def switch_protocol(self):
        if self.rng.random() < 0.5:
            self.workspace.push("web", protocol=self.protocol, close=True)
        self.protocol = {"first": "second", "second": "first"}[self.protocol]
        self.push()

    def exclude(self):
        self.workspace.raters_exclude(name := self.rng.choice(NAMES[:2]))
        self.excluded.add(name)

    def top_up(self):
        self.workspace.pull("web")
        try:
            self.happened["topped up"] += len(self.workspace.top_up(budget=1, max_ratings=3))
        except empdata.InputError:
            # No item has had its first pass yet.
            return
        self.push()

    def restart(self):
        self.browser = TestClient(Door(Inbox.of(self.workspace.path), 10**6, None, None))

    def push(self):
        write(
            self.workspace.path / f"protocols/{self.protocol}.yaml",
            PROTOCOL.format(name=self.protocol, wording=self.wording),
        )
        self.workspace.push("web", protocol=self.protocol)

    def finish(self):
        self.leave()
        for self.protocol in ("first", "second"):
            self.push()
            for name in LATECOMERS:
                while self.page(name)[1]:
                    self.send(self.tabs[-1])
        self.workspace.pull("web")

    def check(self):
        sql = self.workspace.sql
        sent = (
            sql("""SELECT answers ->> 'mark', account, state = 'late' FROM submissions
                      JOIN rater_accounts USING (rater_id) WHERE state != 'skipped'""")
            .to_numpy()
            .tolist()
        )
        assert sorted(sent) == sorted([mark, name, is_late] for mark, (name, _, is_late) in self.acknowledged.items())
        judged = (
            sql("""SELECT value, account, body ->> '$.questions[0].prompt' FROM judgments JOIN protocols USING (version)
                        JOIN rater_accounts USING (rater_id) WHERE question = 'mark'""")
            .to_numpy()
            .tolist()
        )
        assert sorted(judged) == sorted([mark, *told[:2]] for mark, told in self.acknowledged.items() if not told[2])
        now = (
            sql("""SELECT account, protocol, text, value FROM current_judgments JOIN rater_accounts USING (rater_id)
                     JOIN item_texts USING (item_id) JOIN texts USING (text_id) WHERE question = 'mark'""")
            .to_numpy()
            .tolist()
        )
        assert sorted(now) == sorted([*key, mark] for key, mark in self.counting.items() if key[0] not in self.excluded)
        raised = sql(
            "SELECT protocol, text, quota FROM top_ups JOIN item_texts USING (item_id) JOIN texts USING (text_id)"
        )
        wanted = {(protocol, f"Text {at}"): QUOTA for protocol in ("first", "second") for at in range(ITEMS)}
        wanted |= {(protocol, text): max(quota, QUOTA) for protocol, text, quota in raised.to_numpy()}
        have = Counter((protocol, text) for _, protocol, text, _ in now)
        # A later top-up may move its place to another item, so one can have more than it now wants.
        assert all(quota <= have[key] <= (3 if len(raised) else QUOTA) for key, quota in wanted.items()), have


class Piloted(Study):
    """One protocol, in rounds that are opened, repeated, set aside and counted."""

    def __init__(self, workspace, seed):
        self.round, self.opened, self.aside, self.round_of, self.given = None, {}, set(), {}, {}
        super().__init__(workspace, seed)

    def page(self, name, **query):
        html, has_item = super().page(name, **query)
        if has_item:
            self.round_of.setdefault(self.tabs[-1][3], self.round)
        return html, has_item

    def send(self, tab):
        super().send(tab)
        name, protocol, text, handout, _ = tab
        if mark := self.counting.pop((name, protocol, text), None):
            own, rounds = self.round_of[handout], self.given.setdefault((name, text), {})
            rounds[own] = rounds[own][0] if own in rounds else self.opened.get(own, self.clock), mark

    def push(self, **flags):
        write("protocols/first.yaml", PROTOCOL.format(name="first", wording=self.wording))
        self.workspace.push("web", round=self.round, **flags)

    def open_round(self):
        again = self.rng.choice([None, *self.opened]) if self.opened else None
        before, self.round = self.round, f"pilot-{len(self.opened)}"
        try:
            self.push(limit=3, again=again)
            self.opened[self.round] = self.clock
        except empdata.InputError:
            # Every item has its ratings.
            self.round = before

    def main_study(self):
        self.round = None
        self.push()

    def decide(self):
        self.aside ^= {name := self.rng.choice(list(self.opened))}
        self.workspace.rounds(**{"set_aside" if name in self.aside else "count": name})

    def check(self):
        expected = []
        for (name, text), rounds in self.given.items():
            if counting := [answer for own, answer in rounds.items() if own not in self.aside]:
                expected.append([name, text, max(counting)[1]])
        query = """SELECT account, text, value, study_round FROM {} JOIN rater_accounts USING (rater_id)
                   JOIN item_texts USING (item_id) JOIN texts USING (text_id) WHERE question = 'mark'"""
        now = self.workspace.sql(query.format("current_judgments")).to_numpy()[:, :3].tolist()
        assert sorted(now) == sorted(expected)
        kept = self.workspace.sql(query.format("round_judgments")).fillna("").to_numpy()[:, 2:].tolist()
        assert dict(kept) == {mark: own or "" for rounds in self.given.values() for own, (_, mark) in rounds.items()}
        assert min(Counter(text for _, text, _ in now)[f"Text {at}"] for at in range(ITEMS)) >= QUOTA


def test_each_answer_stays_with_its_round_and_the_latest_round_that_counts_speaks_for_its_rater(study, monkeypatch):
    study.ingest(pd.DataFrame({"text": [f"Text {at}" for at in range(ITEMS)]}))
    configure(study, protocol="first")
    model = Piloted(study, seed=0)
    monkeypatch.setattr(desk, "time", model)
    monkeypatch.setattr(meta, "now", lambda: datetime(1970, 1, 1) + timedelta(seconds=model.time()))
    model.open_round()
    model.open_a_tab()
    actions = OF_RATERS | {"leave": 2, "open_round": 1.5, "main_study": 1, "decide": 1, "reword": 0.5}
    for action in model.rng.choices(list(actions), list(actions.values()), k=120):
        getattr(model, action)()
    model.leave()
    model.main_study()
    for name in LATECOMERS:
        while model.page(name)[1]:
            model.send(model.tabs[-1])
    study.pull("web")
    model.check()
    assert any(len(rounds) > 1 for rounds in model.given.values())


# Not every walk reaches a late answer, as the last line demands. These two do.
@pytest.mark.parametrize("seed", [0, 3])
def test_every_acknowledged_answer_is_stored_once_as_it_was_seen_and_every_item_can_be_finished(
    study, monkeypatch, seed
):
    study.ingest(pd.DataFrame({"text": [f"Text {at}" for at in range(ITEMS)]}))
    write("protocols/first.yaml", PROTOCOL.format(name="first", wording=0))
    configure(study, protocol="first")
    model = Study(study, seed)
    monkeypatch.setattr(desk, "time", model)
    model.open_a_tab()
    actions = OF_RATERS | OF_THE_LEAD
    for action in model.rng.choices(list(actions), list(actions.values()), k=150):
        getattr(model, action)()
    model.finish()
    model.check()
    assert all(model.happened[what] for what in ("saved", "replaced", "late", "topped up")), model.happened
