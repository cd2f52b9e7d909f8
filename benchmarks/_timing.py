"""Timing, and the table of results. All data here is simulated, unless it is said to be real."""

import json
import logging
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

EMPDATA = [sys.executable, "-m", "empdata"]
STORY_PROTOCOL = """{name: p, title: P, item: text, questions: [
  {name: value, type: likert, prompt: Q, options: {1: a, 2: b, 3: c, 4: d, 5: e}}]}"""
logging.getLogger("empdata").setLevel(logging.ERROR)
# A child starts with its parent's peak memory, so a small process in between starts it.
_MEASURE = """
import os, subprocess, sys, time
start = time.perf_counter()
process = subprocess.Popen(sys.argv[1:], stdout=sys.stderr, stderr=subprocess.DEVNULL)
_, status, usage = os.wait4(process.pid, 0)
print(time.perf_counter() - start, usage.ru_maxrss / 1024)
sys.exit(bool(status))
"""


def timed(work, times=1):
    """The best time, and the result."""
    best = float("inf")
    for _ in range(times):
        start = time.perf_counter()
        result = work()
        best = min(best, time.perf_counter() - start)
    return best, result


def command(*arguments, times=1):
    """A whole process: its best time, its peak megabytes and its output."""
    runs = [
        subprocess.run(
            [sys.executable, "-c", _MEASURE, *map(str, arguments)], capture_output=True, text=True, check=True
        )
        for _ in range(times)
    ]
    seconds, megabytes = zip(*(map(float, run.stdout.split()) for run in runs), strict=True)
    return min(seconds), max(megabytes), runs[0].stderr


def ratio(work, ours, peer, target):
    met = peer / ours >= target
    return [work, f"{ours:.2f} s", f"{peer:.2f} s", f"{peer / ours:.2f}", f"{target:.2g}", "met" if met else "MISSED"]


def limit(work, ours, most, unit="MB"):
    return [work, f"{ours:.0f} {unit}", "", "", f"under {most} {unit}", "met" if ours < most else "MISSED"]


def print_table(rows, header=("work", "ours", "peer", "times faster", "target", "")):
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(map(str, row)), "|", flush=True)


def ratings(count, *, continuous=False):
    """Five for each item, from 2,000 raters, on a scale from 1 to 5, in random order."""
    rng, items = np.random.default_rng(0), count // 5
    item, rater = (
        np.repeat(np.arange(items), 5),
        (rng.integers(2000, size=(items, 1)) + 7 * np.arange(5)).ravel() % 2000,
    )
    value = rng.normal(3, 1, items)[item] + rng.normal(0, 0.8, count)
    value = value.round(6) if continuous else value.round().clip(1, 5).astype(int)
    frame = pd.DataFrame({"item": [f"i{n}" for n in item], "rater": [f"r{n}" for n in rater], "value": value})
    return frame.sample(frac=1, random_state=0)


def stories(count):
    """Each is ten sentences drawn from the demo's model-written stories."""
    lines = (Path(__file__).parents[1] / "pipelines" / "demo_stories.jsonl").read_text().splitlines()
    sentences = np.array([part for line in lines for part in json.loads(line)["story"].split(". ")], dtype=object)
    drawn = np.random.default_rng(0).choice(sentences, (count, 10))
    return pd.DataFrame({"id": [f"i{n}" for n in range(count)], "text": [". ".join(row) for row in drawn]})
