"""The card, the citation and the Croissant metadata of a release, from the data."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from importlib.metadata import version as package_version
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import yaml

from empdata.annotate.platforms import PLATFORMS, platform_named
from empdata.corpora.releases import contents as release
from empdata.corpora.releases import licenses
from empdata.corpora.releases.cells import Cells
from empdata.corpora.releases.contents import Subset
from empdata.corpora.store import imported_items, items, judgments, meta, model_raters, texts
from empdata.corpora.store.database import Db
from empdata.corpora.store.labels import SCHEMA as LABELS
from empdata.pipelines.analysis.agreement import agreement as measure_agreement
from empdata.pipelines.cleaning.masking import Masker
from empdata.pipelines.ingest import eaf, empathic_stories
from empdata.pipelines.release.checks import Scrubber
from empdata.pipelines.release.content import Results
from empdata.pipelines.release.item_content import ItemContent
from empdata.pipelines.release.study_account import account
from empdata.reports.render.croissant import croissant
from empdata.reports.render.documents import document
from empdata.reports.render.tables import latex_text
from empdata.schemas.config import Config
from empdata.schemas.decisions import ADJUDICATED
from empdata.schemas.outcome import Row
from empdata.schemas.protocol import Protocol
from empdata.schemas.ratings import Ratings

_ORIGIN = ("source", "license", "written_by")
# What only the author knows.
AUTHORS_KEYS = ("license", "authors", "year", "url", "description", "recruitment", "pay", "ethics", "limitations")


def facts(
    db: Db,
    config: Config,
    subsets: Sequence[Subset],
    every: Sequence[Results],
    agreement: Sequence[list[Row]],
    on_items: Sequence[ItemContent],
    scrub: Scrubber,
) -> Row:
    """`agreement` has a table for each of the results."""
    cells_of = {subset.name: subset.cells for subset in subsets}
    stories, ratings = cells_of.get("stories", {}), cells_of.get("ratings", {})
    labels = pa.concat_tables([one.labels for one in every] or [LABELS.empty_table()])
    imported = set(labels["imported_from"].drop_null().unique().to_pylist())
    methods = labels["method"].filter(labels["imported_from"].is_null()).unique().to_pylist()
    protocols = [one.content.protocol for one in every]
    sources = _sources(_origins(stories) if stories else [])
    rows = {key: row for content in on_items for key, row in content.rows.items()}
    brought = [(*(row[name] for name in _ORIGIN), row["fields"] is None) for row in rows.values()]
    counted = ratings["rater"].distinct() if ratings else set()
    seconds = judgments.median_seconds(db, protocols, counted)
    by_models = {key for key, cells in stories.items() if key.endswith("_by") and cells.holds("model").any()}
    used = {empathic_stories: empathic_stories.SOURCE in imported, eaf: any(key[0] == eaf.SOURCE for key in sources)}
    worked = judgments.who_answered(db, protocols)
    return account(db, every, config.ratings.kinds, worked, scrub) | {
        "empdata": package_version("empdata"),
        "protocols": [
            {"protocol": protocol, "agreement": table, "human_agreement": _measure_human_agreement(one.ratings)}
            | _wordings(db, protocol, one.ratings)
            for protocol, one, table in zip(protocols, every, agreement, strict=True)
        ],
        "subsets": subsets,
        "sources": sorted(sources.items()),
        "item_sources": sorted(_sources(brought).items()),
        "dropped_items": sum(bool(item["reason"]) for item in imported_items.every(db).values()),
        "model_fields": sorted({key.removesuffix("_by") for key in by_models} - {"written"}),
        "kinds": sorted(ratings["rater_kind"].distinct()) if ratings else [],
        "raters": len(counted),
        "models": _list_models(db, subsets),
        "label_counts": _count_labels(labels),
        "excluded": len(worked & meta.excluded_raters(db)),
        "median_seconds": round(seconds) if seconds else None,
        "platforms": meta.platforms(db, [protocol.name for protocol in protocols]),
        "rewards": {name: platform_named(name).reward(config) for name in PLATFORMS},
        "funnel": meta.funnel(db),
        "stages": texts.stages(db),
        "samplings": items.samplings(db),
        "methods": sorted(set(methods) - {ADJUDICATED}),
        "assisted": True in labels["assisted"].unique().to_pylist(),
        "credits": [dataset.CREDIT for dataset, is_used in used.items() if is_used],
    }


def _measure_human_agreement(ratings: Ratings) -> list[Row]:
    """Empty unless people's ratings are pooled with those of other kinds of rater."""
    is_human = ratings.counted.has("kind", "human")
    return (
        (measure_agreement(ratings.counted.where(is_human)).table or []) if 0 < is_human.sum() < len(is_human) else []
    )


def _list_models(db: Db, subsets: Sequence[Subset]) -> list[tuple[str, str]]:
    """The rater id and name of each model whose ratings are released."""
    rater_ids = {
        rater_id
        for one in subsets
        if one.name in ("ratings", "model_ratings")
        for rater_id in one.cells["rater"].distinct()
    }
    return [(rater_id, name) for rater_id, name in model_raters.get_model_names(db).items() if rater_id in rater_ids]


def _count_labels(labels: pa.Table) -> list[tuple[str, int]]:
    """By source, where an imported label's source is its dataset. A tie is no label."""
    sources = pc.coalesce(labels["imported_from"], labels["label_source"]).filter(labels["label"].is_valid())
    return sorted((row["values"], row["counts"]) for row in pc.value_counts(sources).to_pylist())


def _origins(stories: Mapping[str, Cells]) -> Iterable[tuple[Any, ...]]:
    return zip(*(stories[name].to_list() for name in _ORIGIN), stories["text"].holds(None).tolist(), strict=True)


def _sources(origins: Iterable[tuple[Any, ...]]) -> Counter[tuple[str, str, str, bool]]:
    """Takes each row's `_ORIGIN`, and whether its words are withheld."""
    return Counter(
        (source, license or "not stated", writer or "not stated", is_withheld)
        for source, license, writer, is_withheld in origins
    )


def _wordings(db: Db, protocol: Protocol, ratings: Ratings) -> Row:
    """Each question under every version that has ratings, the most rated first, and under the present one."""
    counts_of = {one.name: one.column("version").value_counts().to_dict() for one in ratings.counted.by_question}
    found = []
    for name in (question.name for question in protocol.rated):
        counts = {protocol.version: 0} | {str(key): count for key, count in counts_of.get(name, {}).items() if count}
        for version, count in sorted(counts.items(), key=lambda one: (-one[1], one[0])):
            asked = protocol if version == protocol.version else judgments.stored_protocol(db, version)
            found.append({"question": asked.by_name[name], "version": version, "ratings": count})
    return {"wordings": found, "rated_versions": {row["version"] for row in found if row["ratings"]}}


def described(config: Config, known: Row, checksums: dict[str, str], scrub: Scrubber) -> dict[str, bytes]:
    """`checksums` are those of the Parquet files."""
    settings, version = config.release, known["version"]
    own: Row = {key: getattr(settings, key) for key in AUTHORS_KEYS} | {"name": config.name}
    own = {key: scrub(value) if isinstance(value, str) else value for key, value in own.items()}
    # An author may also be one of the raters, and their name may be in the dataset's address.
    mask_credit = partial(Masker().mask_text, keep_links=True)
    own |= {"authors": [*map(mask_credit, settings.authors)], "url": settings.url and mask_credit(settings.url)}
    bibtex = _bibtex(own, version)
    header = {"pretty_name": own["name"]} | licenses.card_keys(own["license"])
    citation = {
        "cff-version": "1.2.0",
        "type": "dataset",
        "message": "Please cite this dataset as follows.",
        "title": own["name"],
        "authors": [{"name": name} for name in own["authors"] or ["TO FILL IN"]],
    } | {key: value for key, value in (("version", version), ("url", own["url"])) if value}
    metadata = croissant(own | {"version": version, "citation": bibtex}, known["subsets"], checksums)
    card = document("card.md", known | own | {"bibtex": bibtex}, scrub)
    return {
        "README.md": release.readme(known["subsets"], checksums, header, card),
        "CITATION.cff": yaml.safe_dump(citation, sort_keys=False, allow_unicode=True).encode(),
        "croissant.json": (json.dumps(metadata, indent=2) + "\n").encode(),
    }


def _bibtex(own: Row, version: str | None) -> str:
    entries = {
        "title": own["name"],
        "author": " and ".join(own["authors"]) or "TO FILL IN",
        "year": own["year"] or "TO FILL IN",
        "note": f"Dataset, version {version}" if version else "Dataset",
    }
    lines = [f"  {key} = {{{latex_text(value)}}}," for key, value in entries.items()]
    lines += [f"  url = {{{own['url']}}},"] if own["url"] else []
    return "\n".join([f"@misc{{{re.sub('[^A-Za-z0-9]+', '-', own['name']).strip('-') or 'dataset'},", *lines, "}"])
