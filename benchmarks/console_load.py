"""How quickly the console's pages answer with 100,000 simulated ratings, while `pull` runs again and again."""

import re
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import httpx
import numpy as np
import pandas as pd
from _timing import EMPDATA, print_table, ratings

import empdata
from empdata.console.pages import TITLES

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "support"))
from door_kit import Rater, invite, serving
from kit import configure

SECONDS = 60
PROTOCOL = """name: warm\ntitle: Warmth\nitem: {fields: [{name: reply}]}
questions: [{name: value, type: likert, prompt: Warm, options: {1: a, 2: b, 3: c, 4: d, 5: e}}]"""


def filled(folder):
    Path(folder, "warm.yaml").write_text(PROTOCOL)
    study, given = empdata.init(Path(folder, "study"), protocol=Path(folder, "warm.yaml")), ratings(100_000)
    ids = given["item"].unique()
    study.import_items(pd.DataFrame({"id": ids, "reply": [f"Invented reply {key}" for key in ids], "split": "train"}))
    study.import_ratings(given)
    configure(study, ratings__per_item=6)
    study.push("web")
    return study


def rate_and_pull(study, until, pulls):
    rater = Rater(invite(study, "simulated")[0]).start()
    while time.monotonic() < until:
        for _ in range(5):
            rater.send(value=3)
        start = time.monotonic()
        subprocess.run([*EMPDATA, "pull", "web", "-w", study.path], check=True, capture_output=True)
        pulls.append(time.monotonic() - start)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, serving(study := filled(folder)):
        started = time.monotonic()
        console = subprocess.Popen([*EMPDATA, "console", "-w", study.path], stdout=subprocess.PIPE, text=True)
        try:
            url, http = re.search(r"http\S+", console.stdout.readline())[0], httpx.Client(trust_env=False, timeout=60)
            while "of 120,000" not in http.get(url).text:
                time.sleep(0.1)
            first, until, pulls = time.monotonic() - started, time.monotonic() + SECONDS, []
            beside = threading.Thread(target=rate_and_pull, args=(study, until, pulls))
            beside.start()
            times = {name: [] for name in TITLES}
            while time.monotonic() < until:
                for name, own in times.items():
                    own.append(http.get(url + name).raise_for_status().elapsed.total_seconds())
                    time.sleep(0.2)
            beside.join()
            assert study.status().attrs["done"] == 100_000 + 5 * len(pulls)
        finally:
            console.terminate()
            console.wait()
    rows = [[TITLES[name], len(own), f"{np.median(own):.2f} s", f"{max(own):.2f} s"] for name, own in times.items()]
    rows.append(["`pull web` beside it", len(pulls), f"{np.median(pulls):.2f} s", f"{max(pulls):.2f} s"])
    print_table(rows, ("page", "times", "median", "slowest"))
    print(f"The first figures came {first:.1f} s after the start.")
