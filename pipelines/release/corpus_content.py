"""The texts and pairs of a release. Only the columns that are listed here leave the store."""

from array import array
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from empdata.corpora.releases.cells import NULL, Cells, Spool
from empdata.corpora.releases.contents import Column, Subset
from empdata.corpora.store import corpus, items
from empdata.corpora.store.database import Db
from empdata.pipelines.ingest.withheld import format_sign_notes
from empdata.pipelines.release import checks as release_checks
from empdata.pipelines.release.checks import Scrubber
from empdata.pipelines.release.content import ITEMS, Content
from empdata.pipelines.release.label_columns import add_imported_labels, add_labels, with_distinct_columns
from empdata.pipelines.release.withheld_signs import find_withheld_texts
from empdata.schemas.config import Config
from empdata.schemas.errors import InputError, counted, listing
from empdata.schemas.protocol import Protocol
from empdata.schemas.scale import Scale

_OF_STORIES = [
    Column("id", "string", "the text's id"),
    Column("text", "string", "the text, with a placeholder for each masked detail; null where it may not be shared"),
    Column("source", "string", "where it came from"),
    Column("license", "string", "its licence, where one was stated"),
    Column("permalink", "string", "its address, where it has one"),
    Column("written_by", "string", "human or model"),
]


@dataclass(frozen=True)
class CorpusContent(Content):
    text_ids: pa.ChunkedArray
    # Both have the columns of `ITEMS`. A pair also has its `bin` and `similarity`, and its texts' places `a` and `b`.
    texts: pa.Table
    paired: pa.Table
    # The texts' split, and their cells of `_OF_STORIES`.
    cells: Mapping[str, Cells]
    # Each field's values, and who wrote them.
    fields: Mapping[str, tuple[Cells, Cells]]
    masked_count: int
    # The questions about single texts that came with imported ratings.
    imported: dict[str, Scale] = field(default_factory=dict)

    @property
    def items(self) -> pa.Table:
        return self.texts if self.protocol.item == "text" else self.paired

    @property
    def questions(self) -> list[str]:
        return [*self.protocol.by_name, *self.imported]

    @property
    def withheld(self) -> set[str]:
        return {key for own in (self.texts, self.paired) for key in own["key"].filter(own["withheld"]).to_pylist()}

    def items_of(self, question: str) -> pa.Table:
        return self.texts if question in self.imported else self.items

    def labelled(self, labels: pa.Table) -> Subset:
        subset = self.pairs(labels) if self.protocol.item == "pair" else self.stories(labels)
        return Subset(self.protocol.name, subset.columns, subset.cells)

    def stories(self, labels: pa.Table) -> Subset:
        subset = Subset("stories", list(_OF_STORIES), dict(self.cells))
        for name, (values, writers) in self.fields.items():
            subset.add(Column(name, "string", f"the text's {name}"), values)
            subset.add(Column(f"{name}_by", "string", "who wrote it: human or model"), writers)
        if self.protocol.item == "text":
            add_labels(subset, self.texts["key"], self.protocol, labels)
        for name, scale in self.imported.items():
            add_imported_labels(subset, self.texts["key"], name, scale, labels)
        return with_distinct_columns(subset)

    def pairs(self, labels: pa.Table) -> Subset:
        subset = Subset("pairs", [], {"split": Cells.coded(self.paired["split"])})
        subset.add(Column("id", "string", "the pair's id"), Cells.coded(self.paired["id"]))
        summary = self.protocol.show if self.protocol.show in self.fields else None
        for role, place in (("a", "first"), ("b", "second")):
            at = self.paired[role].to_numpy()
            about = f"the id in `stories` of the text shown {place}"
            subset.add(Column(f"id_{role}", "string", about), self.cells["id"][at])
            subset.add(Column(f"text_{role}", "string", "that text"), self.cells["text"][at])
            if summary:
                subset.add(Column(f"{summary}_{role}", "string", f"its {summary}"), self.fields[summary][0][at])
        for column in (
            Column("similarity", "float64", "the composite embedding similarity by which it was sampled; not a label"),
            Column("bin", "int32", "its quantile bin within the split, from 1 upward"),
        ):
            subset.add(column, Cells.coded(self.paired[column.name]))
        if self.protocol.item == "pair":
            add_labels(subset, self.paired["key"], self.protocol, labels)
        return with_distinct_columns(subset)


def corpus_content(
    db: Db,
    spool: Spool,
    protocol: Protocol,
    config: Config,
    patterns: Sequence[str],
    scrub: Scrubber,
    notes: list[str],
    *,
    drop_leaks: bool,
) -> CorpusContent | None:
    """`patterns` name the sources that are withheld. Whatever may be long goes to the spool."""
    if not len(kept := corpus.listed(db)):
        return None
    if unsplit := kept["split"].null_count:
        raise InputError(f"No split is assigned to {counted(unsplit, 'text')}. Run `empdata split` first.")
    if len(leaks := release_checks.leaks(db, kept, config.filter.near_duplicate, drop=drop_leaks)):
        named = listing(sorted(kept["text_id"].take(leaks).to_pylist()))
        notes.append(f"{counted(len(leaks), 'near-duplicate')} of texts in other splits left out: {named}.")
        kept = kept.take(np.delete(np.arange(len(kept)), leaks))
    is_withheld, signs = find_withheld_texts(db, kept, patterns)
    shared = kept.append_column("place", pa.array(np.arange(len(kept)))).filter(~is_withheld)
    notes += format_sign_notes(signs, "text")
    scrub.causes += [f"{counted(len(signs), 'text')} withheld for signs of a withheld source"] if signs else []
    if withheld := int(is_withheld.sum()):
        notes.append(
            f"{counted(withheld, 'text')} released without their words and fields, by release.withhold. "
            "--private keeps them, for your own training."
        )
    ids, words, links = scrub.get_public_ids(kept["text_id"]), _nulls(kept), _nulls(kept)
    masked_count = _spool_texts(db, spool, shared, scrub, words)
    for batch in corpus.permalinks(db, kept):
        links[batch["place"]] = [*map(spool.add, scrub.mask_batch(batch["value"], scrub))]
    cells = {"id": Cells.of_ids(ids), "text": Cells(spool, words), "permalink": Cells(spool, links)}
    cells["source"] = Cells.coded(kept["source"]).mapped(scrub.get_public_source)
    cells["license"] = Cells.coded(kept["license"]).mapped(scrub)
    cells |= {name: Cells.coded(kept[name]) for name in ("written_by", "split")}
    fields = {
        name: _field(db, spool, kept, is_withheld, name, config.llm.model, scrub) for name in corpus.field_names(db)
    }
    keys = pc.binary_join_element_wise(items.text_item_id(""), kept["text_id"], "")
    texts = pa.table([keys, ids, kept["split"], is_withheld], schema=ITEMS)
    paired = _paired(db, kept["text_id"], ids, is_withheld, notes)
    if not len(paired) and protocol.item == "pair":
        notes.append("There are no pairs, so the release has only stories.")
    return CorpusContent(protocol, kept["text_id"], texts, paired, cells, fields, masked_count)


def _spool_texts(db: Db, spool: Spool, texts: pa.Table, scrub: Scrubber, spool_indexes: np.ndarray) -> int:
    """Spool the masked originals, fill in `spool_indexes` at each text's `place`, and return how many changed."""
    texts = texts.set_column(texts.column_names.index("revision"), "revision", pa.nulls(len(texts), pa.int64()))
    added, masked_count = array("i"), 0
    for batch in corpus.words(db, texts):
        masked = scrub.mask_batch(batch)
        added.extend(map(spool.add, masked))
        masked_count += pc.sum(pc.not_equal(batch, pa.array(masked, batch.type))).as_py()
    spool_indexes[texts["place"].to_numpy()[corpus.reading_order(texts)]] = added
    return masked_count


def _nulls(texts: pa.Table) -> np.ndarray:
    return np.full(len(texts), NULL, np.int32)


def _field(
    db: Db, spool: Spool, texts: pa.Table, is_withheld: np.ndarray, name: str, summarizer: str | None, scrub: Scrubber
) -> tuple[Cells, Cells]:
    values, writers, kinds = _nulls(texts), _nulls(texts), dict[str, int]()
    for batch in corpus.field(db, texts, name, summarizer):
        for row in batch.to_pylist():
            if not is_withheld[row["place"]]:
                # A summary can repeat what was masked in its text.
                names = scrub.names_by_hash.get(row["content_hash"], ())
                values[row["place"]] = spool.add(scrub.mask_text(row["value"], names))
                writers[row["place"]] = kinds.setdefault(row["kind"], len(kinds))
    return Cells(spool, values), Cells.of(kinds, writers)


def _paired(db: Db, text_ids: pa.Array, ids: Sequence[str], is_withheld: np.ndarray, notes: list[str]) -> pa.Table:
    every = items.pairs_table(db)
    every = every.filter(pc.invert(every["gold"]))
    places = {role: pc.index_in(every[role], text_ids) for role in "ab"}
    pairs = pa.table({"key": every["item_id"], **places} | {key: every[key] for key in ("split", "bin", "similarity")})
    pairs = pairs.filter(pc.and_(pairs["a"].is_valid(), pairs["b"].is_valid()))
    if dropped := len(every) - len(pairs):
        notes.append(f"{counted(dropped, 'pair')} left out, for holding a text that was dropped.")
    a, b = pairs["a"].to_numpy(), pairs["b"].to_numpy()
    # A pair's own id is a hash of its texts' ids, by which a guess at a renamed one could be checked.
    public = pa.array([items.pair_id(ids[one], ids[other]) for one, other in zip(a, b, strict=True)], pa.string())
    return pairs.append_column("id", public).append_column("withheld", pa.array(is_withheld[a] | is_withheld[b]))
