"""Vectors that the real model made once, for the tests that need the same ones."""

import duckdb
import numpy as np


def _read(folder, sql):
    with duckdb.connect(folder / "corpus.duckdb", read_only=True) as db:
        return db.sql(sql).to_arrow_table()


def lend_vectors(source, target):
    """From one workspace's cache to another's."""
    with duckdb.connect(target / "corpus.duckdb") as db:
        db.from_arrow(_read(source, "FROM embeddings")).insert_into("embeddings")


def stored_vectors(folder):
    """By text."""
    rows = _read(folder, "SELECT text, vector FROM texts JOIN embeddings USING (content_hash) ORDER BY text")
    return {row["text"]: np.frombuffer(row["vector"], np.float32) for row in rows.to_pylist()}
