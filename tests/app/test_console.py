"""The console over HTTP, and both servers in a notebook. The replies are invented, and their raters simulated."""

import asyncio
import html
import re
import signal
import ssl
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest
from door_kit import Rater, free_port, invite, is_listening, serving
from item_kit import WARMTH, answer, protocol, replies
from kit import AWKWARD, configure, dump, edit, files, refused, run

from empdata.console.actions import ACTIONS
from empdata.console.pages import TITLES

FORM = {"names": "mallory", "rater": "rater-001", "reason": "x", "round": "evil", "rate": "1", "record": "on"}
FORM |= {"item": "kind0", "question": "warmth", "decision": "1"}


@pytest.fixture
def warm(study):
    """Nine replies, on the first of which two raters differ."""
    configure(study, protocol=protocol("warm", WARMTH, "{name: why, type: text, prompt: Why, required: false}"))
    study.import_items(replies().assign(post=lambda rows: rows["post"].mask(rows["id"] == "kind0", AWKWARD)))
    given = [(item, rater, "warmth", 1 + at % 3) for at, item in enumerate(replies()["id"]) for rater in ("ann", "bo")]
    answer(study, "warm", [("kind0", "ann", "warmth", 3), *given[1:6]])
    return study


class Lead:
    def __init__(self, url):
        self.url, self.origin = url, url.rsplit("/", 2)[0]
        self.http = httpx.Client(verify=ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), trust_env=False, timeout=60)

    def sees(self, name, words):
        """The page, once it has these words."""
        deadline = time.monotonic() + 60
        while words not in text_of(page := self.http.get(self.url + name).raise_for_status().text):
            assert time.monotonic() < deadline, text_of(page)
            time.sleep(0.1)
        return page

    def does(self, name, **form):
        reply = self.http.post(self.url + name, data=form, headers={"origin": self.origin}, follow_redirects=True)
        assert reply.status_code == 200
        return reply.text


def text_of(page):
    return " ".join(html.unescape(re.sub(r"<(style|script)>.*?</\1>|<[^>]+>", " ", page, flags=re.DOTALL)).split())


@contextmanager
def console(workspace):
    started = workspace.console(background=True)
    try:
        yield Lead(started.attrs["url"])
    finally:
        started.attrs["stop"]()


def test_without_the_secret_or_from_another_site_nothing_is_shown_or_done(warm):
    warm.push("web")
    with serving(warm) as door, console(warm) as lead:
        link, secret = invite(warm, "cy")[0], lead.url.split("/")[-2]
        lead.sees("raters", "cy")
        before, token = dump(warm), link.split("/")[-1]
        assert lead.origin.startswith("http://127.0.0.1:")
        for start in ("", "wrong/", f"{secret[:-1]}/", f"{token}/", f"r/{token}/", "%C3%A9/"):
            for name in {*TITLES, *ACTIONS, "screen"}:
                for method in ("GET", "POST"):
                    reply = lead.http.request(method, f"{lead.origin}/{start}{name}", data=FORM)
                    assert (reply.status_code, "warm" in reply.text) == (403, False)
        others = [{"origin": one} for one in ("https://example.org", door.url, "null")]
        others += [{"sec-fetch-site": "cross-site"}, {"sec-fetch-site": "same-site"}]
        for name in ACTIONS:
            for headers in (*others, {"host": "example.org", "origin": "http://example.org"}):
                assert lead.http.post(lead.url + name, data=FORM, headers=headers).status_code == 403
            assert lead.http.get(lead.url + name, params=FORM).status_code == 404
        for path in (f"/{secret}/", f"/r/{token}/../../{secret}/raters"):
            assert "Disputes" not in lead.http.get(door.url + path, headers={"x-door-link": token}).text
        assert dump(warm) == before
        assert not any(secret.encode() in data for data in files(warm.path).values())
        assert "mallory" in lead.does("invite", **FORM)


def test_it_pulls_by_itself_and_raters_words_stay_text(warm):
    warm.push("web")
    with serving(warm), console(warm) as lead:
        lead.sees("", "6 of 18 ratings")
        link = re.search(r"http://\S+/r/\w+", lead.does("invite", names=f"{AWKWARD.splitlines()[1]}\r\n\r\n"))[0]
        Rater(link).start().send(warmth=1, why=AWKWARD, _flag="1", _comment=AWKWARD)
        lead.sees("", "7 of 18 ratings")
        lead.does("decide", item="kind0", question="warmth", decision="2", reason=AWKWARD)
        for name in ("raters", "flagged", "disputes"):
            page = lead.sees(name, "<script>alert(1)</script> costs $5 or ${x} {{7*7}}")
            assert page.count("<script") == 1
        assert link not in lead.sees("raters", "Invite")


def test_its_forms_do_what_the_commands_do_and_can_be_undone(warm):
    with console(warm) as lead:
        assert "1 of 1 disputed item settled" in lead.does(
            "decide", item="kind0", question="warmth", decision="2", reason="Mild"
        )
        assert [(row["label"], row["method"]) for row in run("labels")] == [("2", "adjudicated")]
        assert "excluded: Too quick" in text_of(lead.does("exclude", rater="rater-002", reason="Too quick"))
        assert run("agreement")[0]["raters"] == 1
        assert run("undo")["run"] == run("history")[-1]["run"]
        lead.sees("", "6 of 18 ratings")
        lead.does("push", round="pilot-1", limit="4")
        lead.does("set-aside", round="pilot-1")
        assert [(row["name"], row["items"], row["counts"]) for row in run("rounds")] == [("pilot-1", 4, False)]
        assert "You owe 1.50 in all" in lead.does("pay", rate="0.25", basis="item")


def test_a_refusal_says_why_and_keeps_what_was_typed(warm):
    with console(warm) as lead:
        lead.sees("", "6 of 18")
        before = dump(warm)
        page = lead.does("decide", item="kind0", question="warmth", decision="7", reason="A long thought")
        assert 'role="alert"' in page
        assert 'value="A long thought"' in page
        assert "DataFrame" not in page
        assert "no number" in lead.does("push", round="pilot-1", limit="many")
        assert "no rater &#34;&lt;b&gt;&#34;. <code>empdata status</code>" in lead.does("resume", rater="<b>")
        assert "Give another name" in lead.does("push", round="all")
        assert dump(warm) == before


def test_the_preview_follows_the_file_and_sends_nothing(study):
    configure(study, protocol=protocol("warm", WARMTH))
    with console(study) as lead:
        before = dump(study)
        lead.sees("preview", "Preview of warm")
        for name in TITLES:
            lead.sees(name, "As of")
        lead.sees("screen?page=Item 1", "will stand here")
        edit("protocols/warm.yaml", "prompt: Warm", "prompt: How warm is it")
        lead.sees("screen?page=Item 1", "How warm is it")
        edit("protocols/warm.yaml", "type: likert", "type: likret")
        lead.sees("", "likret")
        edit("protocols/warm.yaml", "type: likret", "type: likert")
        lead.sees("", "Agreement so far")
        assert (
            "sandbox allow-scripts"
            in lead.http.get(f"{lead.url}screen?page=Consent").headers["content-security-policy"]
        )
        assert dump(study) == before
        assert not Path(".door").exists()


def test_a_port_in_use_is_named(warm):
    with console(warm) as lead:
        assert "Give another --port" in refused("console", "--port", lead.origin.rpartition(":")[2], code=1)


def test_the_door_runs_where_an_event_loop_does_as_in_a_notebook(warm):
    port = free_port()

    def interrupt_once_it_answers():
        while not is_listening(port):
            time.sleep(0.05)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    async def cells():
        door = warm.serve(port=port, background=True)
        assert is_listening(port)
        door.attrs["stop"]()
        assert not is_listening(port)
        threading.Thread(target=interrupt_once_it_answers, daemon=True).start()
        warm.serve(port=port, ready=lambda _: None)

    # As in a notebook, and unlike under asyncio.run, Ctrl-C is raised in the cell.
    loop = asyncio.new_event_loop()
    loop.run_until_complete(cells())
    loop.close()
    assert not is_listening(port)
