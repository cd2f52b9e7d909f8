"""What a release holds of one protocol: its items, their ratings and their labels."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from empdata.corpora.ratings.stored import from_store
from empdata.corpora.releases.contents import Subset
from empdata.corpora.store import judgments, labels, meta, rounds
from empdata.corpora.store.database import Db
from empdata.corpora.store.shown import texts_of
from empdata.corpora.store.streams import shed
from empdata.pipelines.analysis.aggregate import aggregate, label_rows
from empdata.pipelines.release.checks import Scrubber
from empdata.schemas import spans
from empdata.schemas.errors import InputError
from empdata.schemas.protocol import Protocol
from empdata.schemas.ratings import Ratings
from empdata.schemas.revised_text import get_original, revise_text

# Items by their `key` in the store, with their `id` and `split` in the release, and whether their words are `withheld`.
ITEMS = pa.schema({"key": pa.string(), "id": pa.string(), "split": pa.string(), "withheld": pa.bool_()})


@dataclass(frozen=True)
class Content(ABC):
    """What a release may show, already scrubbed."""

    protocol: Protocol

    @property
    @abstractmethod
    def items(self) -> pa.Table:
        """With the columns of `ITEMS`."""

    @abstractmethod
    def labelled(self, labels: pa.Table) -> Subset:
        """A row for each item, under the protocol's name."""

    @property
    def withheld(self) -> set[str]:
        return set(self.items["key"].filter(self.items["withheld"]).to_pylist())

    @property
    def questions(self) -> list[str]:
        return list(self.protocol.by_name)

    def items_of(self, question: str) -> pa.Table:
        return self.items

    def members(self, item: str) -> Sequence[str]:
        """Of a set."""
        return ()

    def holding(self, ratings: Ratings) -> Ratings:
        """The ratings of the items that the release has."""
        rated = pa.array(ratings.items, pa.string())
        has = [pc.is_in(rated, self.items_of(name)["key"]).to_numpy(zero_copy_only=False) for name in ratings.scales]
        return ratings.where(np.array(has, dtype=bool, ndmin=2)[ratings.question, ratings.item])

    def has(self, rows: pa.Table) -> np.ndarray:
        """For each row: whether the release has its `item_id`, among those that its `question` is about."""
        found = np.zeros(len(rows), bool)
        for name in rows["question"].unique().to_pylist():
            is_own = pc.equal(rows["question"], name).to_numpy()
            found[is_own] = pc.is_in(rows["item_id"].filter(is_own), self.items_of(name)["key"]).to_numpy()
        return found


@dataclass(frozen=True)
class Results:
    content: Content
    ratings: Ratings
    # With the columns of `labels.SCHEMA`.
    labels: pa.Table
    # The order of a set's items, by the set and the person who saw it.
    orders: Mapping[tuple[str, str], Sequence[str]]
    has_rounds: bool


def stored_ratings(db: Db, protocol: Protocol, kinds: Sequence[str], *, is_main: bool) -> Ratings:
    """Those from which the stored labels were made."""
    ratings = from_store(db, protocol, kinds)
    # No release shows these, and they are most of `about`.
    ratings = replace(ratings, about=ratings.about.drop(columns=["seconds", "bin"], errors="ignore"))
    shed(db)
    expected = meta.recall(db, f"labels:{protocol.name}")
    is_unrated = expected is None and (not ratings.counted if is_main else not ratings.scales.keys() & protocol.by_name)
    if not is_unrated and ratings.fingerprint != expected:
        command = "aggregate" if is_main else f"aggregate --protocol {protocol.name}"
        raise InputError(f"The labels don't reflect the ratings as they now stand. Run `empdata {command}` first.")
    return ratings


def results(db: Db, content: Content, ratings: Ratings, kinds: Sequence[str], scrub: Scrubber) -> Results:
    protocol = content.protocol
    found = labels.current_table(db, protocol.name)
    found = found.filter(content.has(found))
    if protocol.marking:
        # Masking may move words, so spans are placed anew. The copy's masks are counted where the text is released.
        again, held, withheld = deepcopy(scrub), set(content.items["key"].to_pylist()), content.withheld
        texts = {
            key: [revise_text(text, again.mask_text(get_original(text))) for text in own]
            for key, own in texts_of(db, protocol).items()
            if key in held
        }
        ratings, marking = from_store(db, protocol, kinds, texts=texts), {one.name: one.at for one in protocol.marking}
        marked = label_rows(aggregate(content.holding(ratings).of_questions(marking)))
        for label in marked:
            text = texts[label["item_id"]][marking[label["question"]]]
            if label["item_id"] not in withheld:
                label["tokens"] = [text[start:end] for start, end in spans.tokens(text)]
        others = found.filter(pc.invert(pc.is_in(found["question"], pa.array(list(marking)))))
        found = pa.concat_tables([others, pa.Table.from_pylist(marked, labels.SCHEMA)])
    shown = judgments.in_order_shown(db, protocol) if protocol.comparing else []
    orders = {(row["item_id"], row["rater_id"]): row["shown"] for row in shown if row["kind"] != "model"}
    return Results(content, content.holding(ratings), found, orders, bool(rounds.every(db, protocol.name)))
