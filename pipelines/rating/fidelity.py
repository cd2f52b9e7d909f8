"""How close a model's summaries are to their stories, and its features to those that people wrote."""

from pathlib import Path

import numpy as np

from empdata.corpora.formats.writing import write_csv
from empdata.corpora.store import judgments, texts
from empdata.pipelines.embedding.embed import Embedder
from empdata.schemas.errors import InputError
from empdata.schemas.outcome import Outcome, Row

COLUMNS = ("id", "field", "against", "cosine", "model_wrote", "compared_with")
_WORST = 10


def fidelity(embedder: Embedder, summarizer: str | None, out: Path | None) -> Outcome:
    with embedder.store.read() as db:
        text_of = {text["text_id"]: text["text"] for text in texts.kept(db)}
        by_model, by_people = (judgments.fields(db, summarizer, kind) for kind in ("model", "human"))
    rows: list[Row] = []
    for name, written in by_model.items():
        others = {
            "person": {key: field["value"] for key, field in by_people.get(name, {}).items()},
            "story": text_of if name == "summary" else {},
        }
        rows += [
            {"id": key, "field": name, "against": against, "model_wrote": field["value"], "compared_with": other[key]}
            for against, other in others.items()
            for key, field in written.items()
            if key in other and key in text_of
        ]
    if not rows:
        raise InputError("No model has written a summary or field to compare. Run `empdata summarize --all` first.")
    vector_of = embedder.vectors([row[key] for row in rows for key in ("model_wrote", "compared_with")])
    for row in rows:
        row["cosine"] = float(vector_of[row["model_wrote"]] @ vector_of[row["compared_with"]])
    rows.sort(key=lambda row: (row["cosine"], row["id"], row["field"]))
    means = []
    for name, against in sorted({(row["field"], row["against"]) for row in rows}):
        cosines = [row["cosine"] for row in rows if (row["field"], row["against"]) == (name, against)]
        figures = {"texts": len(cosines), "mean": float(np.mean(cosines)), "lowest": cosines[0]}
        means.append({"field": name, "against": against, **figures})
    if out:
        write_csv(out, COLUMNS, rows)
    worst = [{key: row[key] for key in COLUMNS[:4]} for row in rows[:_WORST]]
    return Outcome({"fields": means, "worst": worst}, [], rows, COLUMNS)
