"""The imported items of a release: a config for each protocol, with fields, attributes and labels."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import pyarrow as pa

from empdata.corpora.formats.table import plain_name
from empdata.corpora.releases.cells import Cells
from empdata.corpora.releases.contents import Column, Subset
from empdata.corpora.sources import origins
from empdata.corpora.sources.bookkeeping import find_bookkeeping_columns, is_nested_record
from empdata.corpora.store import gold, imported_items, sets
from empdata.corpora.store.database import Db
from empdata.pipelines.cleaning.detail_patterns import PERSONAL_URL
from empdata.pipelines.ingest.withheld import format_sign_notes
from empdata.pipelines.items.splitting import check_split_whole, linked_groups
from empdata.pipelines.release.checks import Scrubber
from empdata.pipelines.release.content import ITEMS, Content
from empdata.pipelines.release.label_columns import add_labels, column_name, with_distinct_columns
from empdata.schemas.attributes import parse_numbers
from empdata.schemas.errors import counted, listing
from empdata.schemas.outcome import Row
from empdata.schemas.protocol import Protocol
from empdata.schemas.records import Item

# A longer attribute of a withheld item may be a title, or a text of its own.
_MOST_WORDS_OF_A_NAME = 5
_ORIGIN = {
    "source": "where it came from",
    "license": "its licence, where one was stated",
    "written_by": "model, if it was marked as model-written in whole or in part",
}


@dataclass(frozen=True)
class ItemContent(Content):
    # By an item's id in the store: its `id`, `split`, `fields`, `attributes` and origin. Withheld fields are None.
    rows: Mapping[str, Row]
    sets: Mapping[str, Sequence[str]]

    @cached_property
    def items(self) -> pa.Table:
        rows = [
            {"key": key, "id": row["id"], "split": row["split"], "withheld": row["fields"] is None}
            for key, row in self.rows.items()
        ]
        for key, ids in self.sets.items():
            # A set's own id is a hash of its items' ids, by which a guess at a renamed one could be checked.
            public = sets.set_id([self.rows[one]["id"] for one in ids])
            rows.append({"key": key, "id": public, "split": self.rows[ids[0]]["split"], "withheld": False})
        return pa.Table.from_pylist(rows, ITEMS)

    def members(self, item: str) -> Sequence[str]:
        return self.sets[item]

    def labelled(self, labels: pa.Table) -> Subset:
        given, subset = list(self.rows.values()), Subset(self.protocol.name, [], {})
        subset.add(Column("id", "string", "the item's id"), Cells.of(row["id"] for row in given))
        for name in self.protocol.fields:
            column = Column(name, "string", "a field, as raters saw it; null where it may not be shared")
            subset.add(column, Cells.of(row["fields"] and row["fields"][name] for row in given))
        add_labels(subset, pa.array(list(self.rows), pa.string()), self.protocol, labels)
        for name in sorted({name for row in given for name in row["attributes"]}):
            values = [row["attributes"].get(name) for row in given]
            subset.add_inferred(column_name(name, subset, "_attribute"), "an attribute; raters never saw it", values)
        for name in [name for name in _ORIGIN if name not in subset.cells]:
            subset.add(Column(name, "string", _ORIGIN[name]), Cells.of(row[name] for row in given))
        subset.cells["split"] = Cells.of(row["split"] for row in given)
        return with_distinct_columns(subset)


def item_contents(
    db: Db, protocols: Sequence[Protocol], patterns: Sequence[str], scrub: Scrubber, notes: list[str]
) -> list[ItemContent]:
    """For each protocol that has items. `patterns` name the sources that are withheld."""
    every = imported_items.every(db)
    wanted = [set(protocol.fields) for protocol in protocols]
    kept = {
        key: one for key, one in every.items() if not one["reason"] and any(own <= {*one["fields"]} for own in wanted)
    }
    check_split_whole(kept.values())
    if any(not item["split"] for item in kept.values()):
        notes.append("The items have no split, so the release has them all in train. `empdata split` assigns one.")
    if torn := [
        ids[0] for ids in linked_groups(list(kept.values()), ()) if len({kept[key]["split"] for key in ids}) > 1
    ]:
        notes.append(
            f"Items that share a context are in different splits, such as {listing(torn, 3)}. "
            "A model that is trained on this release will be tested on contexts that it has seen."
        )
    withheld = {key for key, item in kept.items() if origins.is_withheld([item["source"], item["license"]], patterns)}
    signs = {key: sign for key, item in kept.items() if key not in withheld and (sign := _find_sign(item, patterns))}
    withheld |= signs.keys()
    notes += format_sign_notes(signs, "item")
    scrub.causes += [f"{counted(len(signs), 'item')} withheld for signs of a withheld source"] if signs else []
    if withheld:
        notes.append(
            f"{counted(len(withheld), 'item')} released without their fields, by release.withhold. "
            "--private keeps them, for your own training."
        )
    private_names = _find_private_attributes(kept.values())
    if private_names:
        names = listing([scrub.mask_metadata(name) for name in sorted(private_names)], 8)
        notes.append(f"Not released, as a rating tool's own columns or nested records: {names}.")
        scrub.causes.append(f"these attributes are left out: {names}")
    id_of, rows = (
        dict(zip(kept, scrub.get_public_ids(pa.array(list(kept), pa.string())), strict=True)),
        dict[str, Row](),
    )
    mask_metadata = cache(scrub.mask_metadata)
    for key, item in kept.items():
        attributes = {
            # As a text's permalink does, a withheld item's link lets readers fetch it from its source.
            mask_metadata(name): mask_metadata(value, keep_links=_is_permalink(name, value, patterns))
            for name, value in item["attributes"].items()
            if name not in private_names and (key not in withheld or len(value.split()) <= _MOST_WORDS_OF_A_NAME)
        }
        fields = None if key in withheld else {name: scrub.mask_text(text) for name, text in item["originals"].items()}
        rows[key] = {"id": id_of[key], "split": item["split"] or "train", "fields": fields, "attributes": attributes}
        rows[key] |= {"source": scrub.get_public_source(item["source"])}
        rows[key] |= {"license": item["license"] and scrub(item["license"])}
        # Replies often come from chatbots, so an item without the mark is not called a person's.
        rows[key]["written_by"] = "model" if item["written_by"] == "model" else None
    _convert_numbers([row["attributes"] for row in rows.values()], scrub)
    in_use = {name for item in every.values() for name in item["attributes"]}
    if merged := [mask_metadata(name) for name in imported_items.list_attribute_names(db) if name not in in_use]:
        scrub.causes.append(f"these attributes are merged with another spelling of their name: {listing(merged)}")
    found = []
    for protocol, fields_wanted in zip(protocols, wanted, strict=True):
        checks = gold.every(db, protocol.name)
        own = {key: row for key, row in rows.items() if fields_wanted <= {*kept[key]["fields"]} and key not in checks}
        drawn = {row["item_id"]: row["members"] for row in sets.of_protocol(db, protocol.name, len(protocol.letters))}
        found.append(ItemContent(protocol, own, {key: ids for key, ids in drawn.items() if own.keys() >= set(ids)}))
    return [content for content in found if content.rows]


def _convert_numbers(records: Sequence[Row], scrub: Scrubber) -> None:
    """Convert in place each attribute whose values are all numbers."""
    for name in sorted({name for record in records for name in record}):
        having = [record for record in records if name in record]
        if numbers := parse_numbers({record[name] for record in having}):
            scrub.causes.append(f"the attribute {name} is released as a number")
            for record in having:
                record[name] = numbers[record[name]]


def _find_sign(item: Item, patterns: Sequence[str]) -> str | None:
    """Return what shows that `item` is from a withheld source, apart from its own source and licence."""
    cells = [*item["attributes"].items(), ("id", item["item_id"])]
    sources = filter(None, [item["source"], item["linked_source"]])
    sign = origins.find_sign_in_cells(cells, patterns) or origins.find_sign_in_sources(sources, patterns)
    return sign and sign.description


def _find_private_attributes(items: Collection[Item]) -> set[str]:
    """Return the attributes that `import items` leaves out, which a workspace from an earlier release may have."""
    cells = {cell for item in items for cell in item["attributes"].items()}
    nested = {name for name, value in cells if is_nested_record(value)}
    headers = {frozenset(item["attributes"]) for item in items}
    return nested.union(*map(find_bookkeeping_columns, headers))


def _is_permalink(name: str, value: str, patterns: Sequence[str]) -> bool:
    if "/" not in value or PERSONAL_URL.search(value):
        return False
    return plain_name(name) == "permalink" or bool(origins.find_sign_in_cells([(name, value)], patterns))
