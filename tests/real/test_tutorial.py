import html
import os
import random
import re
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pandas as pd
from door_kit import Rater, free_port, is_listening
from kit import ROOT, configure, load

import empdata

# The simulated raters' liking, in logits. It is not the order in which the demo's raters put the chatbots.
LIKING = {"bot-c": 2, "bot-a": 0, "bot-b": -2}


def blocks(page):
    return re.findall(r"```(sh|python)\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


class Shell:
    def __init__(self, folder):
        self.folder = folder
        self.environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
        self.environment["HF_DATASETS_CACHE"] = str(folder / "cache")

    def run(self, language, block):
        command = ["bash", "-ec", block + "pwd"] if language == "sh" else [sys.executable, "-c", block]
        output = subprocess.check_output(command, cwd=self.folder, env=self.environment, text=True)
        self.folder = Path(output.splitlines()[-1]) if language == "sh" else self.folder
        return output

    @contextmanager
    def serving(self, block, port):
        door = subprocess.Popen(["bash", "-ec", f"exec {block}"], cwd=self.folder, env=self.environment)
        try:
            while not is_listening(port):
                assert door.poll() is None
                time.sleep(0.05)
            yield
        finally:
            door.send_signal(signal.SIGINT)
            door.wait(30)


def test_the_tutorial_runs_as_written(tmp_path):
    shell, port, links = Shell(tmp_path), free_port(), []
    for language, block in blocks("tutorial.md"):
        if block == "empdata serve\n":
            with shell.serving(block, port):
                rate_all_pairs(links)
            continue
        output = shell.run(language, block)
        if "empdata init" in block:
            configure(empdata.open(shell.folder), door__port=port)
        elif "raters invite" in block:
            links = re.findall(r"http://\S+", output)
    status = empdata.open(shell.folder).status().attrs
    assert (status["pairs"], status["ratings"], status["labels"]) == (30, 20 * 2 * 4, 20 * 4)


def rate_all_pairs(links):
    for index, link in enumerate(links):
        rater = Rater(link).start()
        while rater.handout:
            assert rater.answer(len(rater.texts[0]) % (3 + index) + 1).page.is_success


def test_the_chatbot_tutorial_runs_as_written_and_finds_the_favoured_system(tmp_path):
    shell, port, rng = Shell(tmp_path), free_port(), random.Random(0)
    links, raters = [], []
    with ExitStack() as door:
        for language, block in blocks("tutorial-chatbots.md"):
            if block == "empdata serve\n":
                door.enter_context(shell.serving(block, port))
                raters = [Rater(link).start() for link in links]
                compare_in_turns(raters, rng)
                continue
            if "empdata export" in block:
                door.close()
            output = shell.run(language, block)
            if "empdata init" in block:
                configure(empdata.open(shell.folder), door__port=port)
            elif "raters invite" in block:
                links = re.findall(r"http://\S+", output)
            elif "empdata top-up" in block:
                compare_in_turns([rater.reload() for rater in raters], rng)

    systems = pd.read_csv(shell.folder / "systems.csv")
    assert systems["candidate"].tolist() == list(LIKING)
    # 20 posts have 3 pairs each, with 2 answers on a pair; the top-up adds 30. An answer counts for two systems.
    assert systems["comparisons"].sum() == 2 * (20 * 3 * 2 + 30)
    study = empdata.open(shell.folder)
    first, second, _ = study.rank(by="system", fixed_raters=True)["score_ci"]
    assert first[0] > second[1]
    # One of the four raters ignores the replies, so other raters could give another lead.
    assert systems["score_ci_low"][0] < first[0]
    assert set(study.labels()["method"]) == {"bradley-terry"}
    assert [row["flagged"] for row in study.rank(by="system").attrs["position_bias"]] == [True, False, False, False]
    assert sum(load(shell.folder / "release", "reply-preference").num_rows.values()) == 20 * 3
    assert not re.search(r"bot-[abc]|post-\d", "".join(page for rater in raters for page in rater.seen))


def compare_in_turns(raters, rng):
    """Simulated raters, who know the chatbots by their replies. The first of them always takes the first place."""
    system_of = pd.read_csv("replies-demo/replies.csv").set_index("reply")["system"]
    while busy := [rater for rater in raters if rater.handout]:
        for rater in busy:
            page = html.unescape(rater.page.text)
            first, second = sorted((reply for reply in system_of.index if reply in page), key=page.index)
            lead = LIKING[system_of[first]] - LIKING[system_of[second]] + rng.gauss(0, 1)
            choice = "A" if lead > 0 or rater is raters[0] else "B"
            assert rater.press("answer", _handout=rater.handout, supportive=choice).page.is_success
