"""What `--assist` knows of an item beside its ratings: its texts' embeddings, and a model rater's answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from empdata.corpora.formats.any_file import Source, read_table
from empdata.corpora.store import imported_items, items, sets, texts
from empdata.corpora.store.database import Store
from empdata.pipelines.embedding.embed import Embedder
from empdata.pipelines.embedding.encoder_files import find_encoder
from empdata.schemas.config import EmbeddingConfig
from empdata.schemas.errors import InputError, counted, listing, quoted
from empdata.schemas.ratings import Floats, Ratings, sums

# Beside a unit vector, so that the ridge penalty barely touches these few strong features.
_WEIGHT = 3.0


@dataclass(frozen=True)
class Hints:
    vectors: dict[str, Floats] = field(default_factory=dict)
    # For each question, the model raters' ratings.
    models: dict[str, Ratings] = field(default_factory=dict)

    def features(self, rated: Ratings) -> Floats:
        parts = []
        if self.vectors:
            if lacking := [item for item in rated.items if item not in self.vectors]:
                raise InputError(f"--assist has no text for {counted(len(lacking), 'item')}: {listing(lacking)}.")
            parts.append(np.stack([self.vectors[item] for item in rated.items]))
        if model := self.models.get(rated.name):
            if model.scale.is_ordered:
                scores = sums(model.item, model.value)[:, None] / (np.ptp(model.value) or 1) / model.sizes[:, None]
            else:
                scores = model.counts() / model.sizes[:, None]
            of_item = dict(zip(model.items, _WEIGHT * (scores - scores.mean(axis=0)), strict=True))
            parts.append(np.stack([of_item.get(item, np.zeros(scores.shape[1])) for item in rated.items]))
        if not parts:
            raise InputError(f"--assist has nothing to go by for {rated.name}: no texts, and no model rater's answers.")
        return np.hstack(parts)


def of_files(ratings: Ratings, text_file: Source | None, model_raters: Sequence[str]) -> tuple[Ratings, Hints]:
    """The ratings without the model raters', which become hints."""
    if text_file is None and not model_raters:
        raise InputError("--assist on a file needs --texts FILE (columns item and text), or --model-rater NAME.")
    ratings.check_raters("--model-rater", model_raters)
    models = {rated.name: rated for rated in ratings.where(ratings.by_raters(model_raters)).by_question}
    people = replace(ratings, excluded=ratings.excluded | set(model_raters))
    if text_file is None:
        return people, Hints({}, models)
    from empdata.pipelines.embedding.encoder import Encoder

    rated_items = set(people.counted.items)
    texts_of = {item: found for item, found in read_texts(text_file).items() if item in rated_items}
    if not texts_of:
        raise InputError("No item of --texts is among the rated ones. Check its item column.")
    encoder = Encoder(find_encoder(EmbeddingConfig(), Path.cwd()))
    vector_of = encoder.by_text(text for found in texts_of.values() for text in found)
    return people, Hints(_per_item(texts_of, vector_of), models)


def of_store(embedder: Embedder, ratings: Ratings, by_models: Ratings | None) -> Hints:
    texts_of = stored_texts(embedder.store, ratings)
    vector_of = embedder.vectors(text for found in texts_of.values() for text in found) if texts_of else {}
    models = by_models.counted.by_question if by_models else []
    return Hints(_per_item(texts_of, vector_of), {rated.name: rated for rated in models})


def stored_texts(store: Store, ratings: Ratings) -> dict[str, list[str]]:
    with store.read() as db:
        text_of, ids = {text["text_id"]: text["text"] for text in texts.every(db)}, items.text_ids(db)
        found = {key: list(item["fields"].values()) for key, item in imported_items.every(db).items()}
        for key, members in sets.members(db).items():
            shared = [text for text in found[members[0]][:-1] if all(text in found[one] for one in members)]
            found[key] = shared + [f"{one}: {text}" for one in members for text in found[one] if text not in shared]
    found |= {item: [text_of[key] for key in ids[item]] for item in ratings.counted.items if item in ids}
    return {item: found[item] for item in ratings.counted.items if item in found}


def read_texts(source: Source) -> dict[str, list[str]]:
    table = read_table(source, ["item", "text", "text_a", "text_b"])
    columns = ["text"] if table.find("text_a") is None else ["text_a", "text_b"]
    item_at = table.find("item", "id")
    found: dict[str, list[str]] = {}
    for index, item in enumerate(table.columns[table.need("item") if item_at is None else item_at]):
        shown = [table.columns[table.need(name)][index] for name in columns]
        if not all(text.strip() for text in shown) or found.setdefault(item.strip(), shown) != shown:
            raise InputError(f"{table.where(index)}: item {quoted(item)} has no text, or two. Give it exactly one.")
    return found


def _per_item(texts_of: Mapping[str, list[str]], vector_of: Mapping[str, np.ndarray]) -> dict[str, Floats]:
    """A pair is described the same whichever text comes first."""
    found = {}
    for item, shown in texts_of.items():
        first, *rest = (vector_of[text].astype(np.float64) for text in shown)
        found[item] = (
            np.r_[(first + rest[0]) / 2, np.abs(first - rest[0]) / 2, _WEIGHT * first @ rest[0]] if rest else first
        )
    return found
