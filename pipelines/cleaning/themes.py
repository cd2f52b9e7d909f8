"""Themes of the stories or of a feature: BERTopic on the cached embeddings, named by KeyBERT."""

import warnings
from collections import Counter
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from empdata.corpora.formats.writing import write_text
from empdata.corpora.store import judgments, meta, raters, texts
from empdata.corpora.store.caches import Vectors
from empdata.corpora.store.database import Store
from empdata.corpora.store.recording import is_dry_run
from empdata.pipelines.cleaning.personal import shown_fields
from empdata.pipelines.embedding.embed import Embedder
from empdata.pipelines.embedding.encoder_files import EncoderFiles
from empdata.pipelines.progress import progress
from empdata.reports.render import charts
from empdata.reports.render.documents import document
from empdata.schemas.config import FieldSettings
from empdata.schemas.errors import InputError, counted, quoted
from empdata.schemas.extras import require_extra
from empdata.schemas.hashing import digest
from empdata.schemas.outcome import Outcome, Row
from empdata.schemas.protocol import field_protocol

FEWEST = 10
# Themes are fitted on at most this many texts; the rest join the nearest.
FITTED = 5000
_DRAWN = 2000
_FILLER = """just like really didn don ve ll got get going went day time things thing know think thought felt feel
feeling feels said told did does years year ago months weeks today lot little came make made want wanted
narrator author story"""


def themes(
    embedder: Embedder, shown: FieldSettings, field: str, count: int | None, seed: int, title: str, out: Path | None
) -> Outcome:
    store = embedder.store
    with store.read() as db:
        kept, fields = {text["text_id"]: text for text in texts.kept(db)}, shown_fields(db, shown)
    if field != "text" and field not in fields:
        raise InputError(f"--field is {quoted(field)}, but the texts have only: {', '.join(['text', *fields])}.")
    values = {
        key: text["text"] if field == "text" else fields[field][key]["value"]
        for key, text in kept.items()
        if field == "text" or key in fields[field]
    }
    count = count or min(max(round((len(values) / 3) ** 0.5), 2), 30)
    if len(set(values.values())) < max(FEWEST, 2 * count) or count < 2:
        raise InputError(
            f"Themes need at least {FEWEST} different texts, and two for each of two or more themes. "
            f"There are {len(set(values.values()))} different texts."
        )
    require_extra("themes", "`themes`", "bertopic", "keybert")
    ids = sorted(values, key=lambda key: digest(seed, kept[key]["content_hash"]))
    vector_of = embedder.vectors(values.values())
    with warnings.catch_warnings(action="ignore"):
        theme, names, places = _fit(
            embedder.files, [values[key] for key in ids], np.stack([vector_of[values[key]] for key in ids]), count, seed
        )
    name = "theme" if field == "text" else f"{field}_theme"
    theme_of = {key: names[number] for key, number in zip(ids, theme, strict=True)}
    _store(store, name, theme_of, {"field": field, "themes": count, "seed": seed})
    sizes = Counter(theme).most_common()
    table: list[Row] = [{"theme": names[number], "texts": size, "share": size / len(ids)} for number, size in sizes]
    rank, path = {number: at for at, (number, _) in enumerate(sizes)}, out or store.folder / f"{name}s.html"
    drawn = [rank[number] for number in theme[: len(places)]]
    tooltips = [f"{names[number]}: {values[key][:160]}" for number, key in zip(theme, ids, strict=True)]
    facts: Row = {"title": title, "field": field, "themes": table, "map": charts.text_map(places, drawn, tooltips)}
    facts["colours"] = [charts.colour(at) for at in range(len(table))]
    facts["model_written"] = any(kept[key]["written_by"] == "model" for key in ids)
    if not is_dry_run():
        write_text(path, document("themes.html", facts))
    notes = [f"{counted(len(kept) - len(ids), 'text')} without a {field} got no theme."] if len(ids) < len(kept) else []
    return Outcome({"texts": len(ids), "field": name, "page": str(path), "themes": table}, notes, table)


@progress("Finding themes")
def _fit(
    files: EncoderFiles, documents: list[str], vectors: Vectors, count: int, seed: int
) -> tuple[list[int], dict[int, str], Any]:
    """Each text's theme, each theme's name, and the first texts' places on a map."""
    from bertopic import BERTopic
    from bertopic.vectorizers import ClassTfidfTransformer
    from sklearn.cluster import KMeans
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer
    from umap import UMAP

    sample = vectors[:FITTED]
    shared = {"n_neighbors": min(15, len(sample) // 3), "metric": "cosine", "random_state": seed, "init": "pca"}
    model = BERTopic(
        language="multilingual",  # With "english" it strips every other letter.
        umap_model=UMAP(n_components=5, min_dist=0, **shared),
        # In place of HDBSCAN, which calls most of a small corpus outliers.
        hdbscan_model=KMeans(count, n_init=10, random_state=seed),
        vectorizer_model=CountVectorizer(
            stop_words=[*ENGLISH_STOP_WORDS, *_FILLER.split()], token_pattern=r"\b[^\W\d_]{3,}\b"
        ),
        ctfidf_model=ClassTfidfTransformer(reduce_frequent_words=True),
        top_n_words=15,
        embedding_model=(embedder := _embedder(files)),
    )
    fitted = np.array(model.fit_transform(documents[:FITTED], sample)[0])
    numbers = np.unique(fitted)
    centres = np.stack([sample[fitted == number].mean(axis=0) for number in numbers])
    nearest = numbers[(vectors[FITTED:] @ (centres / np.linalg.norm(centres, axis=1, keepdims=True)).T).argmax(axis=1)]
    names: dict[int, str] = {}
    for number, centre in zip(numbers.tolist(), centres, strict=True):
        name = (
            _named([word for word, _ in model.get_topic(number) if word], centre - sample.mean(axis=0) / 2, embedder)
            or "other"
        )
        names[number] = f"{name} ({number})" if name in names.values() else name
    places = UMAP(n_components=2, min_dist=0.4, **shared).fit_transform(sample[:_DRAWN])
    return [*fitted.tolist(), *nearest.tolist()], names, places


def _named(words: list[str], centre: Vectors, embedder: Any) -> str:
    """Of the words that set a theme apart, three that are near its meaning and unlike each other."""
    from keybert import KeyBERT
    from keybert.backend import BaseEmbedder

    backend = BaseEmbedder()
    backend.embed = embedder.embed
    extract = partial(KeyBERT(backend).extract_keywords, top_n=3, use_mmr=True, diversity=0.3)
    found = extract(" ".join(words), words, doc_embeddings=centre[None]) if words else []
    return ", ".join(word for word, _ in found)


def _embedder(files: EncoderFiles) -> Any:
    """Our own encoder, so that neither library downloads another."""
    from bertopic.backend import BaseEmbedder

    from empdata.pipelines.embedding.encoder import Encoder

    encoder, embedder = Encoder(files), BaseEmbedder()
    embedder.embed = lambda documents, verbose=False: encoder.encode(list(documents))
    return embedder


def _store(store: Store, name: str, theme_of: dict[str, str], settings: Row) -> None:
    with store.write() as db:
        raters.add(db, "bertopic", "model", "bertopic")
        # A text that has left the study loses its theme, which this run's names no longer fit.
        cleared: dict[str, str | None] = dict.fromkeys(judgments.fields(db, None).get(name, {}))
        judgments.add_of_texts(db, field_protocol("themes", "Themes", name), "bertopic", cleared | theme_of, "themes")
        meta.add_run(db, "themes", **settings)
