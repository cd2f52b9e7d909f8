"""Write a release that `datasets` loads without empdata."""

import errno
import json
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from tempfile import gettempdir

import pyarrow as pa

from empdata.corpora.releases import contents as release
from empdata.corpora.releases import licenses, release_folder
from empdata.corpora.releases.cells import Spool, spooled
from empdata.corpora.releases.contents import MANIFEST, Subset
from empdata.corpora.store import imported_items, masks, meta, texts
from empdata.corpora.store.database import Db, Store
from empdata.corpora.store.streams import shed
from empdata.corpora.store.withdrawal import released_item
from empdata.pipelines.analysis.agreement import agreement
from empdata.pipelines.cleaning.personal import NamesByHash, find_all_names
from empdata.pipelines.progress import progress
from empdata.pipelines.release import card as release_card
from empdata.pipelines.release import rater_config
from empdata.pipelines.release.checks import Scrubber
from empdata.pipelines.release.configs import configs, on_imported_items
from empdata.pipelines.release.content import Content, Results
from empdata.pipelines.release.corpus_content import corpus_content
from empdata.pipelines.release.item_content import item_contents
from empdata.schemas.config import Config
from empdata.schemas.errors import EmpdataError, InputError, listing, quoted
from empdata.schemas.outcome import Outcome, Row
from empdata.schemas.protocol import CONFIGS, Protocol
from empdata.schemas.records import Json

_FROZEN_AT_A_TIME = 100_000


@dataclass(frozen=True)
class Exporting:
    version: str | None = None
    formats: Sequence[str] = ()
    private: bool = False
    drop_leaks: bool = False
    push: str | None = None
    public: bool = False
    dry_run: bool = False
    # Those that get a config by request.
    protocols: Sequence[Protocol] = ()
    rater_attributes: Sequence[str] = ()


@dataclass(frozen=True)
class _Draft:
    """A release before its files are made."""

    subsets: Sequence[Subset]
    # For the card, and for the manifest.
    facts: Row
    about: Row
    scrub: Scrubber
    # What it holds, by the ids in the store.
    texts: pa.ChunkedArray
    items: Collection[str]


@progress("Exporting")
def export(store: Store, protocol: Protocol, config: Config, folder: Path, options: Exporting) -> Outcome:
    folder, notes = folder.expanduser().resolve(), list[str]()
    _check(options)
    names = find_all_names(store, config.fields)
    if options.push and not options.dry_run:
        _ask_the_hub(store, protocol, config, options, names, options.push)
    with store.write() as db, _with_room(store.folder, folder), spooled(store.folder) as spool:
        draft = _draft(db, spool, store.folder, protocol, config, options, names, notes)
        release_folder.check_replaceable(draft.about["content_hash"], options.version, folder)
        with nullcontext() if options.dry_run else release_folder.staged(folder) as staged:
            manifest, _ = _write(draft, config, options.formats, staged)
            notes += _last_notes(draft, config)
            if options.dry_run:
                return Outcome(manifest | {"dry_run": True, "would_push": options.push}, notes)
            _record(db, draft, manifest)
            meta.add_run(db, "export", content_hash=manifest["content_hash"], folder=folder, pushed=options.push)
    if not options.push:
        return Outcome(manifest, notes)
    from empdata.corpora.releases import hub

    return Outcome(manifest | {"url": hub.push(folder, manifest, options.push, public=options.public)}, notes)


def _ask_the_hub(
    store: Store, protocol: Protocol, config: Config, options: Exporting, names: NamesByHash, repository: str
) -> None:
    """On a draft of the release, since the store is never held while the network is waited for."""
    from empdata.corpora.releases import hub

    with store.read() as db, spooled(store.folder) as spool:
        _, card = _write(_draft(db, spool, store.folder, protocol, config, options, names, []), config, (), None)
    hub.check(card, repository, options.version)


@contextmanager
def _with_room(root: Path, folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EFBIG, errno.EDQUOT):
            raise
        raise EmpdataError(
            f"{folder} was not written: {error.strerror}.\n"
            f"It needs room there, and for working copies of the texts in {root} and {gettempdir()}. "
            "Free some, and run this again."
        ) from error


def _content_hash(
    db: Db, subsets: Sequence[Subset], license: str | None, options: Exporting, causes: Sequence[str]
) -> str:
    """A released version keeps its hash, which is of the licence as it was spelled then."""
    released = options.version and meta.released_as(db, options.version, options.private)
    if not released:
        return release.content_hash(subsets, license)
    if not any(release.content_hash(subsets, spelling) == released for spelling in licenses.spellings(license)):
        raise InputError(
            f"Version {quoted(options.version)} was already released with other rows or another licence."
            + (f" If the study is unchanged, the cause is among these: {'; '.join(causes)}." if causes else "")
            + " Use a new --version."
        )
    return released


def _check(options: Exporting) -> None:
    if odd := [name for name in options.formats if name not in ("parquet", *release.EXTRA_FORMATS)]:
        raise InputError(f"--format is {quoted(odd[0])}, but the formats are parquet, csv and jsonl.")
    if options.version is not None and not re.fullmatch(r"\w[\w.+-]{0,59}", options.version):
        raise InputError(f"--version is {quoted(options.version)}. Use letters, digits, dots and dashes, as in 1.0.")
    if options.private and options.push:
        raise InputError("A --private release holds texts that may not be shared, so it can't be pushed.")
    if options.push is not None and not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", options.push):
        raise InputError(f"--push is {quoted(options.push)}. Give the repository as OWNER/NAME.")
    if options.public and not options.push:
        raise InputError("--public is for --push. Add it, or leave --public out.")


def _draft(
    db: Db,
    spool: Spool,
    root: Path,
    protocol: Protocol,
    config: Config,
    options: Exporting,
    names: NamesByHash,
    notes: list[str],
) -> _Draft:
    db.limit_memory()
    scrub = Scrubber(masks.list_accounts(db), names, masks_details=config.fields.mask)
    patterns = [] if options.private else config.release.withhold
    corpus = corpus_content(db, spool, protocol, config, patterns, scrub, notes, drop_leaks=options.drop_leaks)
    shed(db)
    on_items = item_contents(db, on_imported_items(db, root, [protocol, *options.protocols]), patterns, scrub, notes)
    if not corpus and not on_items:
        first = "import items" if protocol.fields else "ingest"
        raise InputError(
            f"There are no {'items' if protocol.fields else 'texts'} to release. Run `empdata {first} FILE` first."
        )
    subsets, every = configs(db, protocol, corpus, on_items, options.protocols, config.ratings.kinds, scrub, notes)
    scrub.causes += _list_label_causes(subsets, every)
    own_configs = [subset.name for subset in subsets if subset.name not in CONFIGS]
    if of_raters := rater_config.requested(db, options.rater_attributes, subsets, scrub, notes):
        subsets.append(of_raters)
    for subset in subsets:
        scrub.mask_subset(subset)
    shed(db)
    tables = [agreement(one.ratings).table or [] for one in every]
    shed(db)
    facts = release_card.facts(db, config, subsets, every, tables, on_items, scrub)
    facts |= {"version": options.version, "private": options.private, "rater_config": of_raters}
    facts["stages"]["masked"] = corpus.masked_count if corpus else 0
    shed(db)
    about: Row = {
        "name": scrub(config.name),
        "version": options.version,
        "private": options.private,
        "content_hash": _content_hash(db, subsets, config.release.license, options, scrub.list_causes()),
        "rater_kinds": facts["kinds"],
    }
    questions = {
        one.content.protocol.name: _questions(one.content, table) for one, table in zip(every, tables, strict=True)
    }
    about["questions"] = questions.get(protocol.name, {})
    if own := {name: questions[name] for name in own_configs}:
        about["protocols"] = own
    text_ids = corpus.text_ids if corpus else pa.chunked_array([], pa.string())
    return _Draft(subsets, facts, about, scrub, text_ids, {key for content in on_items for key in content.rows})


def _list_label_causes(subsets: Sequence[Subset], every: Sequence[Results]) -> list[str]:
    """Return the rules for labels that an earlier release of empdata lacked, and that apply to these rows."""
    sources = (cells for subset in subsets for name, cells in subset.cells.items() if name.endswith("label_source"))
    has_model_labels = any(cells.distinct() & {"model", "combined"} for cells in sources)
    causes = ["labels that a model gave have its label_source, and no uncertainty"] if has_model_labels else []
    moved = [name for results in every for name in results.content.protocol.scale_ids]
    return causes + ([f"the option labels of {listing(moved)} moved, which makes a new scale"] if moved else [])


def _write(draft: _Draft, config: Config, formats: Collection[str], folder: Path | None) -> tuple[Json, bytes]:
    """Gives the manifest and the card. Without a folder, the files are made for their checksums alone."""
    checksums = release_folder.write(release.parquet_files(draft.subsets, config.release.shard_rows), folder)
    described = release_card.described(config, draft.facts, checksums, draft.scrub)
    checksums |= release_folder.write(release.plain_files(draft.subsets, formats), folder)
    checksums |= release_folder.write([(name, [data]) for name, data in described.items()], folder)
    manifest = release.sealed(checksums, draft.subsets, draft.about)
    release_folder.write([(MANIFEST, [manifest])], folder)
    return json.loads(manifest), described["README.md"]


def _record(db: Db, draft: _Draft, manifest: Json) -> None:
    """Splits freeze, and `withdraw` can name the release."""
    for start in range(0, len(draft.texts), _FROZEN_AT_A_TIME):
        texts.freeze(db, draft.texts[start : start + _FROZEN_AT_A_TIME].to_pylist())
    imported_items.freeze(db, draft.items)
    rated = [one.cells["rater"].distinct() for one in draft.subsets if one.name in ("ratings", "model_ratings")]
    meta.add_release(db, manifest, [*draft.texts.to_pylist(), *map(released_item, draft.items)], set().union(*rated))
    if of_raters := draft.facts["rater_config"]:
        rater_config.remember(db, of_raters)


def _last_notes(draft: _Draft, config: Config) -> list[str]:
    notes, scrub = list[str](), draft.scrub
    if reasons := [quoted(reason) for reason, _ in draft.facts["exclusions"]]:
        notes.append(f"The card says why raters were excluded: {listing(reasons)}. Check that this names nobody.")
    if scrub.counts:
        notes.append(f"Masked in the release: {scrub.format_counts()}.")
    if (license := config.release.license) and not licenses.identifier(license):
        notes.append(
            f"release.license is {quoted(license)}, which is not on the Hub's list, so the card gives it as `other`. "
            "If you mean a listed licence, use its identifier, such as cc-by-4.0."
        )
    if blank := [key for key in release_card.AUTHORS_KEYS if not getattr(config.release, key)]:
        notes.append(f"The card marks what only you can fill in, under `release` in empdata.yaml: {listing(blank, 9)}.")
    return notes


def _questions(content: Content, table: list[Row]) -> Row:
    """What `train` and `evaluate` need to know of each label."""
    return {
        question.name: {"type": question.type, "options": list(question.options)}
        | ({"low": question.scale.low, "high": question.scale.high} if question.is_numeric else {})
        | {
            "reliability": {
                row["split"]: round(row["reliability"], 6)
                for row in table
                if row["question"] == question.name and row["reliability"] is not None
            }
        }
        for question in content.protocol.rated
    }
