import os
import shutil
import tempfile
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
from _timing import EMPDATA, command, limit, ratio, timed

import empdata
from empdata.corpora.store import caches
from empdata.pipelines.embedding.encoder_files import find_encoder
from empdata.pipelines.sampling.sampler import Graph, bin_weights, draw, groups_for
from empdata.pipelines.sampling.shares import apportion
from empdata.schemas.hashing import content_hash
from empdata.study import Study

FIELDS = ("event", "emotion", "moral")


def workspace(folder, count):
    """Texts of 1 KB with three fields each, and a random vector for every one."""
    made = empdata.init(folder)
    made.ingest(
        pa.table({name: ["first"] for name in ("text", *FIELDS)}).to_pandas(), fields={name: name for name in FIELDS}
    )
    with duckdb.connect(made.path / "corpus.duckdb") as db:
        db.execute(f"""
            INSERT INTO texts BY NAME SELECT 's' || i AS text_id, 'simulated' AS source, 'model' AS written_by,
                repeat(md5(i::VARCHAR), 32) AS text, sha256(text) AS content_hash,
                CASE WHEN i % 20 < 15 THEN 'train' WHEN i % 20 < 16 THEN 'dev' ELSE 'test' END AS split
            FROM range({count}) r(i);
            INSERT INTO judgments BY NAME SELECT j.* REPLACE ('text:s' || i AS item_id, question || i AS value)
            FROM judgments j, range({count}) r(i)""")
    study, rng = Study.at(made.path), np.random.default_rng(0)
    key = find_encoder(study.config.embedding, study.root).key
    with study.store.read() as db:
        hashes = db.column("SELECT content_hash FROM texts")
    hashes += [content_hash(f"{name}{number}") for name in FIELDS for number in range(count)]
    for start in range(0, len(hashes), 200_000):
        vectors = rng.standard_normal((len(part := hashes[start : start + 200_000]), 384), np.float32)
        with study.store.write() as db:
            caches.add_embeddings(db, key, part, vectors / np.linalg.norm(vectors, axis=1, keepdims=True))
    return made


def all_pairs(vectors, count, rng):
    """The paper's way, in NumPy, from vectors that are already in memory."""
    scores = vectors @ vectors.T
    scores = scores[np.triu(np.ones(scores.shape, bool), 1)]
    bins = np.searchsorted(np.quantile(scores, np.arange(1, 20) / 20), scores)
    shares = apportion(count, bin_weights("paper", 20))
    return [rng.choice(np.flatnonzero(bins == at), share, replace=False) for at, share in enumerate(shares) if share]


def draw_alone(vectors, count, rng):
    graph = Graph(len(vectors), 10)
    return draw(vectors.__getitem__, groups_for(graph, count, rng), graph, count, bin_weights("paper", 20), rng)


def compare():
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        workspace(small := Path(folder) / "small", 20_000)
        copies = [empdata.open(shutil.copytree(small, f"{small}{number}")) for number in range(3)]
        # Or else our first commit would wait for the whole copy to reach the disk.
        os.sync()
        ours, pairs = timed(lambda: copies.pop().sample_pairs(2000), 3)
        assert len(pairs) == 2000
        splits = [rng.standard_normal((size, 4 * 384), np.float32) for size in (15_000, 1_000, 4_000)]
        peer, _ = timed(lambda: [all_pairs(vectors, len(vectors) // 10, rng) for vectors in splits])
        alone, _ = timed(lambda: [draw_alone(vectors, len(vectors) // 10, rng) for vectors in splits], 3)
        large = workspace(Path(folder) / "large", 1_000_000)
        seconds, memory, _ = command(*EMPDATA, "sample-pairs", "--pairs", 2000, "-w", large.path)
    return [
        ratio("`sample-pairs`, 2,000 of 20,000 stories, with the store; all pairs, in memory", ours, peer, 25),
        ratio("the draw alone, in memory like the peer", alone, peer, 40),
        limit(f"its memory at 1,000,000 stories, which take {seconds:.0f} s", memory, 2000),
    ]
