"""A running door, and simulated raters who use its light page as a browser would."""

import html
import json
import re
import signal
import socket
import ssl
import time
from contextlib import contextmanager, suppress

import httpx
import pandas as pd
from forked import Command
from kit import QUESTIONS, configure, run, shared, write
from starlette.testclient import TestClient

from empdata.annotate.door.server import Door
from empdata.corpora.inbox.database import Inbox

SCORED = "protocols/scored.yaml"

# Invented. Each says which it is, so that a test can tell what a rater saw.
REPLIES = [
    {"id": f"reply-{at}", "post": "I failed my exam.", "reply": f"Reply number {at}. So **hard**.", "split": "train"}
    for at in range(4)
]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def serving(workspace, port=None):
    """Gives the door, with its address as `url`. It ends by a kill."""
    port = port or free_port()
    configure(workspace, door__port=port)
    door = Command(workspace.path, ["serve"])
    try:
        door.url = f"http://127.0.0.1:{port}"
        while not is_listening(port):
            assert door.is_running, door.end()
            time.sleep(0.01)
        yield door
    finally:
        door.send(signal.SIGKILL)
        door.end()


def is_listening(port):
    """Once it answers, since it takes the port before it has stored its settings."""
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)) as probe:
        probe.sendall(b"GET / HTTP/1.0\r\n\r\n")
        return bool(probe.recv(1))
    return False


def invite(workspace, *names):
    return workspace.raters_invite(*names)["url"].tolist()


def add_systems_outputs(study, size):
    """The published outputs of three systems, under the protocol nlg, alone or in sets. Gives their table."""
    table = pd.read_csv(shared("systems/nlg-ratings.csv"))
    item = f"{{fields: [{{name: input}}, {{name: output}}]{', compare: 3' * (size > 1)}}}"
    question = "type: preference" if size > 1 else "type: choice, options: [A, B]"
    protocol = f"name: nlg\ntitle: Outputs\nitem: {item}\nquestions: [{{name: good, prompt: Good, {question}}}]"
    add_items(study, protocol, table, id_column=["input_id", "system"])
    if size > 1:
        run("split")
        run("sample-sets", "--protocol", "nlg", "--within", "input_id", "--times", "1")
    return table


def add_gold(workspace, gold=0, qualification=0):
    """Items whose right answer to empathy is 3 or 4."""
    kinds = ["gold"] * gold + ["qualification"] * qualification
    rows = [
        {"kind": kind, "text_a": f"Check {at}", "text_b": "Other", "empathy": "3|4"} for at, kind in enumerate(kinds)
    ]
    return workspace.import_gold(pd.DataFrame(rows))


class Rater:
    def __init__(self, link, http=None):
        # The door speaks plain HTTP, and loading certificates is slow.
        self.http = http or httpx.Client(
            verify=ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), trust_env=False, follow_redirects=True, timeout=60
        )
        self.seen = []
        self.page = self._keep(self.http.get(link))
        self.link = str(self.page.url)

    def _keep(self, reply):
        self.seen.append(reply.text)
        return reply

    def reload(self):
        self.page = self._keep(self.http.get(self.link))
        return self

    def go_back(self):
        """Follow the page's link to an earlier answer."""
        self.page = self._keep(self.http.get(self.link, params={"item": self.previous}))
        return self

    @property
    def previous(self):
        found = re.search(r"\?item=(\d+)", self.page.text)
        return found and found[1]

    @property
    def place(self):
        return tuple(map(int, re.search(r" (\d+) of (\d+) ·", self.page.text).groups()))

    def press(self, action, **fields):
        fields = dict(re.findall(r'name="(_seen)" value="(\w+)"', self.page.text)) | fields
        self.page = self._keep(self.http.post(self.link, data={"_do": action} | fields))
        return self

    def start(self):
        return self.press("agree").press("begin")

    @property
    def handout(self):
        found = re.search(r'name="_handout" value="(\d+)"', self.page.text)
        return found and found[1]

    @property
    def texts(self):
        return tuple(
            html.unescape(text)
            for text in re.findall(r'</h2>\s*<div class="words" dir="auto">(.*?)</div>', self.page.text, re.DOTALL)
        )

    @property
    def fields(self):
        """As they read, without their hidden markup."""
        found = re.findall(r'data-field="\w+">(.*?)</div>\s*(?:</section>|<h2>)', self.page.text, re.DOTALL)
        return [html.unescape(re.sub(r'<span class="markup">·+|<[^>]+>', "", one)) for one in found]

    def send(self, **answers):
        """A double underscore in a name stands for a hyphen."""
        return self.press("answer", _handout=self.handout, **{k.replace("__", "-"): v for k, v in answers.items()})

    def answer(self, value=3, **changes):
        return self.press(
            "answer",
            **{"_handout": self.handout, "explanation": "Simulated."} | dict.fromkeys(QUESTIONS, value) | changes,
        )

    def skip(self):
        return self.press("skip", _handout=self.handout)

    def finish(self, value=3):
        """Rate until there is nothing more, and give what was shown."""
        shown = []
        while self.handout:
            shown.append(self.texts)
            self.answer(value)
        return shown


def seated(workspace, *names):
    """Raters who have read the instructions, at a door in this process."""
    browser = TestClient(Door(Inbox.of(workspace.path), 10**6, None, None))
    return [Rater(link, browser).start() for link in invite(workspace, *names)]


def add_scored_texts(workspace, count):
    """Texts called "Text 0" and so on, each to get a score from 1 to 3."""
    workspace.ingest(pd.DataFrame({"id": range(count), "text": [f"Text {at}" for at in range(count)]}), split="train")
    question = "{name: score, type: likert, prompt: How kind, options: {1: Low, 2: Middle, 3: High}}"
    write(workspace.path / SCORED, f"name: scored\ntitle: Scores\nitem: text\nquestions: [{question}]\n")
    configure(workspace, protocol="scored")


def stored(workspace, question="explanation"):
    """The answers that count, as (rater's name, value), after a pull from the door."""
    workspace.pull("web")
    query = f"""SELECT account, value FROM current_judgments JOIN rater_accounts USING (rater_id)
                WHERE question = '{question}' AND origin = 'web' ORDER BY ALL"""
    return list(map(tuple, workspace.sql(query).to_numpy()))


def ratings_per_item(workspace):
    query = "SELECT count(DISTINCT rater_id) AS n FROM current_judgments WHERE question = 'empathy' GROUP BY item_id"
    return workspace.sql(query)["n"].value_counts().to_dict()


def add_items(workspace, protocol, rows, **flags):
    """`protocol` is the YAML of a new one, or a built-in one's name. Gives the name."""
    if named := re.match(r"\s*name: (\S+)", protocol):
        write(workspace.path / "protocols" / f"{named[1]}.yaml", protocol)
        protocol = named[1]
    workspace.import_items(pd.DataFrame(rows), protocol=protocol, **flags)
    return protocol


def comparing(name, size, *questions):
    """A protocol on `size` of the REPLIES side by side."""
    asked = "".join(f"\n  - {{prompt: 'Which is kinder?', {question}}}" for question in questions)
    fields = "[{name: post}, {name: reply, type: markdown}]"
    return f"name: {name}\ntitle: Comparing {name}\nitem: {{fields: {fields}, compare: {size}}}\nquestions:{asked}\n"


def add_sets(workspace, protocol, times=2):
    name = add_items(workspace, protocol, REPLIES)
    workspace.sample_sets(protocol=name, within="post", times=times)
    return name


def ids_in(texts):
    """Of the REPLIES among these texts, in order."""
    return [f"reply-{found[1]}" for text in texts if (found := re.match(r"Reply number (\d)", text))]


def judged(workspace, question):
    """After a pull from the door: (rater's name, item, value, order shown) of the answers that count."""
    workspace.pull("web")
    query = f"""SELECT account, item_id, value, to_json(shown) FROM current_judgments JOIN rater_accounts
                USING (rater_id) WHERE question = '{question}' ORDER BY rated_at"""
    return [
        (
            name,
            item,
            json.loads(value) if value[0] in "[{" else value,
            json.loads(shown) if type(shown) is str else None,
        )
        for name, item, value, shown in workspace.sql(query).to_numpy()
    ]
