"""The door's rules, under random orders of arrival. The raters are simulated."""

import random
import tempfile
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from empdata.annotate.door import desk as desk_module
from empdata.annotate.door.desk import Desk
from empdata.corpora.inbox import answers, people, pool
from empdata.corpora.inbox.database import Inbox
from empdata.schemas.protocol import Protocol

PROTOCOL = Protocol(
    name="p", title="P", item="text", questions=[{"name": "q", "type": "choice", "prompt": "?", "options": ["a", "b"]}]
)


def open_desk(inbox, quotas, raters, gold=0, **rules):
    blank = {"summaries": [], "rated_by": [], "early": False}
    tasks = [
        blank | {"item_id": f"i{n}", "texts": [f"i{n}"], "round": "first", "gold": None, "quota": quota}
        for n, quota in enumerate(quotas)
    ]
    tasks += [
        blank | {"item_id": f"g{n}", "texts": [f"g{n}"], "round": "gold", "gold": {"q": ["a"]}, "quota": 1}
        for n in range(gold)
    ]
    with inbox.transaction() as box:
        pool.put(box, PROTOCOL.shape, tasks, [task["item_id"] for task in tasks])
        pool.recount(box)
        for key, value in {
            "version": "v",
            "protocol:v": PROTOCOL.body,
            f"protocol:{PROTOCOL.version}": PROTOCOL.body,
            "rules": rules,
        }.items():
            box.remember(key, value)
        links = [people.new_link(box, people.add(box, "web", str(n))) for n in range(raters)]
    desk = Desk(inbox)
    for link in links:
        desk.consent(link, agreed=True)
        desk.begin(link)
    return desk, links


def finish(desk, link):
    shown = []
    while (view := desk.view(link)).task:
        shown.append(view.task.texts[0])
        desk.submit(link, view.handout, {"q": "a"})
    return shown


@settings(max_examples=25)
@given(st.lists(st.integers(1, 3), min_size=1, max_size=6), st.integers(0, 99))
def test_whatever_raters_do_each_item_ends_with_exactly_its_quota(quotas, seed):
    rng, clock = random.Random(seed), [0.0]
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setattr(desk_module, "time", type("Clock", (), {"time": staticmethod(lambda: clock[0])}))
        inbox = Inbox(Path(folder) / "door" / "inbox.sqlite")
        with inbox.kept_open():
            desk, links = open_desk(inbox, quotas, 7)
            pages = []
            for _ in range(40):
                link, action = rng.choice(links[:4]), rng.choice(["open", "open", "answer", "answer", "skip", "wait"])
                if action == "open" and (view := desk.view(link)).task:
                    pages.append((link, view.handout))
                elif action == "wait":
                    clock[0] += 20 * 60
                elif action != "open" and pages:
                    # Any page that was ever opened may be sent, again or late.
                    desk.submit(*rng.choice(pages), {"q": "a"} if action == "answer" else None)
            clock[0] += 31 * 60
            for link in links[4:]:
                finish(desk, link)
            with inbox.transaction() as box:
                counted = [
                    (row["item_id"], row["account"])
                    for row in answers.to_pull(box, pulled_too=True)
                    if row["state"] == "answered"
                ]
    assert len(set(counted)) == len(counted)
    assert Counter(item for item, _ in counted) == {f"i{n}": quota for n, quota in enumerate(quotas)}


def test_under_a_tight_cap_raters_who_come_one_after_another_still_finish_every_item(tmp_path):
    desk, links = open_desk(Inbox(tmp_path / "door/inbox.sqlite"), [2] * 9, 3, max_share=2 / 3)
    shown = [finish(desk, link) for link in links]
    assert [len(items) for items in shown] == [6, 6, 6]
    assert set(Counter(item for items in shown for item in items).values()) == {2}


def test_each_run_of_items_holds_one_check_at_a_changing_place(tmp_path):
    inbox = Inbox(tmp_path / "door/inbox.sqlite")
    with inbox.kept_open():
        desk, (link,) = open_desk(inbox, [1] * 80, 1, gold=25, gold_rate=0.2)
        shown = finish(desk, link)
    places = [at for at, item in enumerate(shown) if item.startswith("g")]
    assert len(set(shown)) == len(shown)
    assert [at // 5 for at in places[:19]] == list(range(19))
    assert len({at % 5 for at in places}) > 1
