"""Time and peak memory of ingesting a dump of invented posts, at two sizes."""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from compression import zstd
from pathlib import Path

STORIES = Path(__file__).parents[1] / "pipelines" / "demo_stories.jsonl"


def write_dump(path, count):
    """Every post is a self-post of about 100 words, one in five with markdown."""
    rng, lines = random.Random(0), STORIES.read_text().splitlines()
    sentences = [sentence for line in lines for sentence in json.loads(line)["story"].split(". ")]
    with zstd.open(path, "wt") as file:
        for number in range(count):
            text = ". ".join(rng.choices(sentences, k=8)) + (
                f" *So* that was {number}." if number % 5 == 0 else f" {number}"
            )
            post = {"id": f"p{number:x}", "subreddit": "invented", "created_utc": 1.6e9 + number, "is_self": True}
            file.write(
                json.dumps(post | {"selftext": text, "title": "A post", "permalink": f"/comments/p{number:x}/"}) + "\n"
            )


def measure(count):
    command = [sys.executable, "-m", "empdata"]
    with tempfile.TemporaryDirectory() as folder:
        write_dump(dump := Path(folder) / "posts.zst", count)
        subprocess.run([*command, "init", folder], check=True, capture_output=True)
        start = time.perf_counter()
        process = subprocess.Popen([*command, "ingest", dump, "-w", folder, "--json"], stdout=subprocess.PIPE)
        result, usage = json.load(process.stdout), os.wait4(process.pid, 0)[2]
        if result.get("added") != count:
            raise SystemExit(f"Not every post was stored: {result}")
        return {"posts": count, "seconds": round(time.perf_counter() - start, 1), "peak_mb": usage.ru_maxrss // 1024}


if __name__ == "__main__":
    for count in (100_000, 1_000_000):
        print(json.dumps(measure(count)), flush=True)
