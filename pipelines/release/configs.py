"""Which configs a release has, and their rows."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from empdata.corpora.ratings.stored import from_store, released_questions
from empdata.corpora.releases.contents import Subset
from empdata.corpora.store import items, judgments, labels
from empdata.corpora.store.database import Db
from empdata.corpora.store.scales import resolve_scales
from empdata.pipelines.analysis.aggregate import aggregate, label_rows
from empdata.pipelines.analysis.label_sources import add_label_sources
from empdata.pipelines.release.adjudicated import with_decisions
from empdata.pipelines.release.checks import Scrubber
from empdata.pipelines.release.content import Content, Results, results, stored_ratings
from empdata.pipelines.release.corpus_content import CorpusContent
from empdata.pipelines.release.rating_rows import ratings_subsets
from empdata.schemas.config import SPLITS
from empdata.schemas.errors import InputError, counted, listing, quoted
from empdata.schemas.protocol import CONFIGS, Protocol, load_protocol
from empdata.schemas.ratings import Ratings


def on_imported_items(db: Db, root: Path, given: Sequence[Protocol]) -> list[Protocol]:
    """Each that is in use: as given, else as the workspace's file has it, else as it was last used."""
    found = {name: one for name, one in judgments.latest_protocols(db).items() if one.fields}
    for name in found:
        if (path := root / "protocols" / f"{name}.yaml").is_file() and (own := load_protocol(path)).name == name:
            found[name] = resolve_scales(db, own)
    found |= {one.name: one for one in given}
    return sorted((one for one in found.values() if one.fields), key=lambda one: (one.name != given[0].name, one.name))


def configs(
    db: Db,
    main: Protocol,
    corpus: CorpusContent | None,
    on_items: Sequence[Content],
    named: Sequence[Protocol],
    kinds: Sequence[str],
    scrub: Scrubber,
    notes: list[str],
) -> tuple[list[Subset], list[Results]]:
    """Also gives the results of each protocol that the configs hold."""
    subsets, every, by_kind = list[Subset](), list[Results](), list[Subset]()
    if corpus and not main.fields:
        ratings = stored_ratings(db, main, kinds, is_main=True)
        imported = {name: ratings.scales[name] for name in released_questions(db, ratings, main)}
        every.append(_results(db, own := replace(corpus, imported=imported), ratings, kinds, scrub, notes))
        subsets += _of_corpus(own, every[0].labels)
        notes += _unrated(subsets, main)
    for content in (*on_items, *_on_the_corpus(corpus, named)):
        protocol, is_main = content.protocol, content.protocol.name == main.name
        if is_main and not main.fields:
            subsets.append(every[0].content.labelled(every[0].labels))
            continue
        every.append(_results(db, content, stored_ratings(db, protocol, kinds, is_main=is_main), kinds, scrub, notes))
        subsets.append(content.labelled(every[-1].labels))
        notes += _unrated(subsets[-1:], protocol)
    if corpus and main.fields:
        subsets += _of_corpus(corpus, labels.SCHEMA.empty_table())
    by_models = [found for one in every if (found := _by_models(db, one.content, kinds, scrub))]
    if corpus and by_models and by_models[0].content.protocol == main and not main.fields:
        by_kind = _by_kind(corpus, every[0].labels, by_models[0].ratings)
    is_named = any(one.content.protocol.fields or one.content.protocol.name != main.name for one in every)
    subsets += [*ratings_subsets("ratings", every, is_named=is_named), *by_kind]
    subsets += ratings_subsets("model_ratings", by_models, is_named=is_named)
    notes[:] = dict.fromkeys(notes)
    return [subset for subset in subsets if len(subset)], every


def _of_corpus(corpus: CorpusContent, found: pa.Table) -> list[Subset]:
    return [corpus.pairs(found), corpus.stories(found)] if len(corpus.paired) else [corpus.stories(found)]


def _on_the_corpus(corpus: CorpusContent | None, named: Sequence[Protocol]) -> list[Content]:
    found: list[Content] = []
    for protocol in {one.name: one for one in named if not one.fields}.values():
        if protocol.name.lower() in CONFIGS:
            raise InputError(f"--protocol: {quoted(protocol.name)} is the name of another config. Rename the protocol.")
        if not corpus or not len((own := replace(corpus, protocol=protocol)).items):
            raise InputError(
                f"--protocol: {protocol.name} rates each {protocol.unit}, and the study has none to release."
            )
        found.append(own)
    return found


def _results(
    db: Db, content: Content, ratings: Ratings, kinds: Sequence[str], scrub: Scrubber, notes: list[str]
) -> Results:
    unmatched, found = items.outside(db), results(db, content, ratings, kinds, scrub)
    found = with_decisions(db, replace(found, labels=add_label_sources(found.labels, ratings)), scrub, notes)
    if outside := [item for item in ratings.counted.items if item in unmatched]:
        notes.append(
            f"Ratings of {counted(len(outside), 'imported item')} are not released, since no text or pair had their "
            f"ids: {listing(outside, 3)}. If the study has the texts now, import the ratings again."
        )
    notes += found.ratings.notes
    if unasked := [one.name for one in found.ratings.counted.by_question if one.name not in content.questions]:
        notes.append(f"Ratings of {listing(unasked)} are not released: the protocol has no such question.")
    return found


def _unrated(subsets: Sequence[Subset], protocol: Protocol) -> list[str]:
    unrated = sum(int(one.cells["label_source"].holds(None).sum()) for one in subsets if "label_source" in one.cells)
    what = f"{protocol.name}: {counted(unrated, 'item')}" if protocol.fields else counted(unrated, protocol.unit)
    return [f"{what} without a rating released with null labels."] if unrated else []


def _by_models(db: Db, content: Content, kinds: Sequence[str], scrub: Scrubber) -> Results | None:
    """Where a model rated beside the people whose ratings count."""
    if kinds != ["human"] or "model" not in judgments.rater_kinds(db, content.protocol):
        return None
    found = results(db, content, from_store(db, content.protocol, ["model"]), ["model"], scrub)
    ratings = found.ratings.of_questions(content.protocol.by_name)
    return replace(found, ratings=ratings) if ratings.counted else None


def _by_kind(corpus: CorpusContent, by_people: pa.Table, by_models: Ratings) -> list[Subset]:
    """People's labels and the model's as configs of their own. The model's has only train."""

    def labelled(name: str, given: pa.Table, splits: tuple[str, ...]) -> Subset:
        subset = corpus.labelled(given)
        is_blank = np.all([subset.cells[one.name].holds(None) for one in corpus.protocol.rated], axis=0)
        return subset.where(name, ~is_blank & np.any([subset.cells["split"].holds(one) for one in splits], axis=0))

    rows = [row | {"imported_from": "model"} for row in label_rows(aggregate(by_models))]
    theirs = pa.Table.from_pylist(rows, labels.SCHEMA)
    return [labelled("human", by_people, SPLITS), labelled("model_labelled", theirs, ("train",))]
