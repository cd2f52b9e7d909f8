"""Time and peak memory of each step at two sizes, the second ten times the first. The times leave out the imports."""

import sys
import tempfile
from pathlib import Path

import numpy as np
from _timing import STORY_PROTOCOL, command, limit, print_table, ratings, stories

import empdata
from empdata.corpora.store import caches, texts
from empdata.pipelines.embedding.encoder_files import find_encoder
from empdata.schemas.hashing import content_hash
from empdata.study import Study

SMALL = int(sys.argv[1]) if sys.argv[1:] else 100_000
SIZES = (SMALL, 10 * SMALL)
STREAMING, MOST_TIMES, MOST_MEGABYTES = ("ingest", "filter", "split", "export"), 12, 1500

WITHOUT_START_UP = """
import time, scipy.special, empdata.api, empdata.cli
import empdata.pipelines.analysis.aggregate, empdata.pipelines.release.export, empdata.pipelines.cleaning.filter
import empdata.pipelines.ingest.texts, empdata.pipelines.sampling.sample_pairs
start = time.perf_counter()
try:
    empdata.cli.main()
finally:
    print(time.perf_counter() - start)
"""


def step(workspace, *arguments):
    _, megabytes, out = command(sys.executable, "-c", WITHOUT_START_UP, *arguments, "-w", workspace.path)
    seconds = float(out.split()[-1])
    print(f"{arguments[0]}: {seconds:.1f} s, {megabytes:.0f} MB", file=sys.stderr)
    return {arguments[0]: (seconds, megabytes)}


def add_random_vectors(workspace):
    study, rng = Study.at(workspace.path), np.random.default_rng(0)
    with study.store.write() as db:
        keys = [content_hash(text["text"]) for text in texts.kept(db)]
        key = find_encoder(study.config.embedding, study.root).key
        caches.add_embeddings(db, key, keys, rng.standard_normal((len(keys), 384), np.float32) / 384**0.5)


def measure(folder, count):
    (folder / "p.yaml").write_text(STORY_PROTOCOL)
    workspace = empdata.init(folder / "study", protocol=folder / "p.yaml")
    stories(count).to_csv(folder / "stories.csv", index=False)
    found = step(workspace, "ingest", folder / "stories.csv") | step(workspace, "filter") | step(workspace, "split")
    add_random_vectors(workspace)
    found |= step(workspace, "sample-pairs", "--pairs", count // 10)
    workspace.import_ratings(ratings(5 * count))
    for arguments in (["agreement"], ["aggregate"], ["export", folder / "release"]):
        found |= step(workspace, *arguments)
    return found


def ingest_memory(folder):
    table = stories(SMALL)
    table.to_csv(folder / "stories.csv", index=False)
    table.to_parquet(folder / "stories.parquet")
    table.to_json(folder / "stories.jsonl", orient="records", lines=True)
    for path in sorted(folder.glob("stories.*")):
        megabytes = step(empdata.init(folder / f"from{path.suffix}"), "ingest", path)["ingest"][1]
        yield limit(f"`ingest {path.name}`, {SMALL:,} stories", megabytes, 500)


def growth(name, small, large):
    is_met = large[0] <= MOST_TIMES * small[0] and large[1] <= MOST_MEGABYTES
    cells = [f"{seconds:.1f} s, {megabytes:.0f} MB" for seconds, megabytes in (small, large)]
    return [name, *cells, f"{large[0] / small[0]:.1f}", ("met" if is_met else "MISSED") if name in STREAMING else ""]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as place:
        print_table(list(ingest_memory(Path(place))))
    results = []
    for size in SIZES:
        with tempfile.TemporaryDirectory() as place:
            results.append(measure(Path(place), size))
    sizes, target = (f"{size:,} stories" for size in SIZES), f"{MOST_TIMES} times, in {MOST_MEGABYTES} MB"
    rows = [growth(name, *(one[name] for one in results)) for name in results[0]]
    print_table(rows, ("step", *sizes, "times the time", target))
