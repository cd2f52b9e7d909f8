"""`import items`: store items with named fields. An item is its id and all of its fields."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from empdata.corpora.formats.any_file import Source, read_table
from empdata.corpora.sources import origins
from empdata.corpora.sources.items import MOST_CHARACTERS, ItemRow, item_rows
from empdata.corpora.store import imported_items, items, judgments, meta, supplied, withdrawal
from empdata.corpora.store.bans import Bans
from empdata.corpora.store.database import Db, Store
from empdata.corpora.store.imported_items import content_key
from empdata.pipelines.cleaning.masking import Masker
from empdata.pipelines.cleaning.personal import create_masker
from empdata.pipelines.ingest.withheld import StatedOrigin, format_sign_notes
from empdata.schemas.attributes import find_name_aliases, normalize_name
from empdata.schemas.config import Config
from empdata.schemas.errors import InputError, counted, listing, quoted, suggestion
from empdata.schemas.hashing import content_hash
from empdata.schemas.items import ItemShape
from empdata.schemas.outcome import Outcome, Row
from empdata.schemas.protocol import Protocol
from empdata.schemas.questions.comparing import TIE
from empdata.schemas.records import Item

_NUMBERED = "items numbered"
_SYSTEM_NAMES = ("system", "systemid", "model", "modelid", "modelname", "generator")


@dataclass(frozen=True)
class ItemFlags:
    id_columns: Sequence[str] = ()
    column_of: Mapping[str, str] = field(default_factory=dict)
    source: str | None = None
    license: str | None = None
    model_written: bool = False
    sheets: Sequence[str] = ()


def import_items(
    store: Store, protocol: Protocol, config: Config, sources: Sequence[Source], flags: ItemFlags
) -> Outcome:
    withhold = config.release.withhold
    rows, source_of, notes = _read(_shape(protocol, flags), sources, flags)
    with store.write() as db:
        known, gone, bans = imported_items.every(db), withdrawal.keys(db, "item"), Bans.from_database(db)
        kept = [row for row in rows if row.own_id not in gone and not bans.covers_item(row.fields)]
        identified = _with_ids(db, _unify_attribute_names(kept, known, notes), known)
        merged = _merged(identified, notes, has_ids=any(row.own_id for row in rows))
        new = [row for row in merged if row.own_id not in known]
        _check_against_store(merged, known, items.kinds(db))
        supplied.record_items(db, {row.own_id: [*row.fields, *row.attributes] for row in merged if row.own_id in known})
        about = {"license": flags.license, "written_by": "model" if flags.model_written else "human"}
        imported_items.add(
            db, [{"item_id": row.own_id, "split": row.split, "source": source_of[row.where]} | about for row in new]
        )
        origin = StatedOrigin(flags.source, flags.license, flags.model_written, withhold)
        stored = [Row(known[row.own_id]) for row in merged if row.own_id in known]
        imported_items.set_origins(db, origin.correct_rows(stored, "item", notes, is_repeat=not new))
        notes += _store_fields(db, merged, known, create_masker(db) if config.fields.mask else None)
        notes += _store_attributes(db, merged, known)
        if not origins.is_withheld([flags.source, flags.license], withhold):
            notes += _store_signs(db, identified, withhold)
        judgments.add_protocol(db, protocol)
        meta.add_run(db, "import items", protocol=protocol.name, sources=sorted(set(source_of.values())))
    if withdrawn := len(rows) - len(kept):
        notes.append(f"{counted(withdrawn, 'row')} not stored, because the item was withdrawn.")
    counts = {"read": len(rows), "added": len(new), "duplicates": len(kept) - len(new), "rejected": withdrawn}
    found = {"attributes": sorted({name for row in merged for name in row.attributes})}
    return Outcome(counts | found, notes)


def _shape(protocol: Protocol, flags: ItemFlags) -> ItemShape:
    if not isinstance(protocol.item, ItemShape):
        raise InputError(
            f"The protocol {protocol.name} has no fields: it rates the texts that `empdata ingest` brings.\n"
            "Give one that lists `fields` under `item`, as in --protocol reply-empathy. Your own pairs are items "
            "with two fields."
        )
    for name in (name for name in flags.column_of if name not in protocol.fields):
        raise InputError(
            f"--field: {protocol.name} has no field {quoted(name)}.{suggestion(name, protocol.fields)} "
            f"Its fields are {listing(protocol.fields)}."
        )
    return protocol.item


def _read(
    shape: ItemShape, sources: Sequence[Source], flags: ItemFlags
) -> tuple[list[ItemRow], dict[str, str], list[str]]:
    """The rows, each one's source by its place, and notes."""
    if not sources:
        raise InputError("Name the files of items to import.")
    expected = ["id", *shape.names, *flags.column_of.values(), *flags.id_columns]
    rows, source_of, notes = list[ItemRow](), dict[str, str](), list[str]()
    for source in sources:
        table = read_table(source, expected, flags.sheets)
        notes += table.notes
        rows += (own := item_rows(table, shape, flags.id_columns, flags.column_of, notes))
        name = flags.source or (Path(source).name.partition(".")[0] if isinstance(source, str | Path) else table.name)
        source_of |= dict.fromkeys((row.where for row in own), name)
    return rows, source_of, notes


def _unify_attribute_names(rows: list[ItemRow], known: dict[str, Item], notes: list[str]) -> list[ItemRow]:
    """Give each attribute one spelling: the stored one, or else the most frequent."""
    stored = sorted({name for item in known.values() for name in item["attributes"]})
    stored_by_key, aliases = (
        {normalize_name(name): name for name in stored},
        find_name_aliases([row.attributes for row in rows]),
    )
    spelling = {
        name: name if name in stored else stored_by_key.get(normalize_name(name), aliases.get(name, name))
        for name in sorted({name for row in rows for name in row.attributes})
    }
    unified = []
    for row in rows:
        first_names: dict[str, str] = {}
        for name, value in row.attributes.items():
            first = first_names.setdefault(normalize_name(name), name)
            if row.attributes[first] != value and not {first, name} <= {*stored}:
                raise InputError(
                    f"{row.where}: the columns {quoted(first)} and {quoted(name)} name one attribute, but hold "
                    f"{quoted(row.attributes[first])} and {quoted(value)}. Rename one of them."
                )
        unified.append(replace(row, attributes={spelling[name]: value for name, value in row.attributes.items()}))
    if renamed := [f"{quoted(name)} as {quoted(new)}" for name, new in spelling.items() if name != new]:
        notes.append(f"Attributes that differ only in spelling count as one: {listing(renamed)}.")
    return unified


def _with_ids(db: Db, rows: list[ItemRow], known: dict[str, Item]) -> list[ItemRow]:
    """New ids are given in the order of the fields' hashes, so the order of the rows doesn't matter.

    Equal texts from different systems are separate items, or a comparison of systems would lose them.
    """
    keys = {
        index: (content_key(row.fields), _get_system(row.attributes))
        for index, row in enumerate(rows)
        if not row.own_id
    }
    if not keys:
        return rows
    names, stored_ids = rows[0].fields.keys(), defaultdict[str, dict[str, str]](dict)
    for item_id, item in known.items():
        if names <= item["originals"].keys():
            content = content_key({name: item["originals"][name] for name in names})
            stored_ids[content].setdefault(_get_system(item["attributes"]), item_id)
    taken, number, id_of = items.ids(db) | {row.own_id for row in rows}, meta.recall(db, _NUMBERED) or 0, {}
    for content, system in sorted(set(keys.values())):
        stored = stored_ids[content]
        # Where either side names no system, the content alone decides.
        if not (
            item_id := stored.get(system) or stored.get("") or ("" if system else min(stored.values(), default=""))
        ):
            while (item_id := f"i{(number := number + 1):06}") in taken:
                continue
        id_of[content, system] = item_id
    meta.remember(db, _NUMBERED, number)
    return [row if row.own_id else replace(row, own_id=id_of[keys[index]]) for index, row in enumerate(rows)]


def _get_system(attributes: Mapping[str, str]) -> str:
    """Return the values that name what wrote an item, or "" if there are none."""
    return "\n".join(
        sorted(value.casefold() for name, value in attributes.items() if normalize_name(name) in _SYSTEM_NAMES)
    )


def _merged(rows: list[ItemRow], notes: list[str], *, has_ids: bool) -> list[ItemRow]:
    """One row for each id. With ids, a column that differs within an item is about its ratings, and goes whole."""
    groups = defaultdict(list)
    for row in rows:
        groups[row.own_id].append(row)
    differing: dict[str, set[str]] = defaultdict(set)
    for key, (first, *others) in groups.items():
        for row in others:
            if name := _differing(first.fields, row.fields) or ("split" if row.split != first.split else None):
                raise InputError(
                    f"{first.where} and {row.where}: the id {quoted(key)} has two versions of {name}.\n"
                    "Give each item an id of its own. If several columns name an item together, repeat --id-column."
                )
            for name, _ in first.attributes.items() ^ row.attributes.items():
                differing[name].add(key)
    if differing:
        notes.append(
            f"Left out as attributes, since they differ between the rows of one item: {listing(sorted(differing), 20)}."
            + ("" if has_ids else " Only those items lack them. To keep such rows apart, give --id-column.")
        )

    def is_kept(name: str, key: str) -> bool:
        return name not in differing or not (has_ids or key in differing[name])

    return [
        replace(first, attributes={name: value for name, value in first.attributes.items() if is_kept(name, key)})
        for key, (first, *_) in sorted(groups.items())
    ]


def _differing(first: Mapping[str, str], second: Mapping[str, str]) -> str | None:
    return next((key for key in first if key in second and content_hash(first[key]) != content_hash(second[key])), None)


def _check_against_store(rows: list[ItemRow], known: dict[str, Item], kind_of: dict[str, str]) -> None:
    for row in rows:
        key, mend = row.own_id, "Give this item another id. To correct a stored one, withdraw it first."
        if key in known:
            stored = known[key]["originals"]
            if (name := _differing(row.fields, stored)) or stored.keys().isdisjoint(row.fields):
                what = f"another {name}" if name else f"other fields ({listing(list(stored))})"
                raise InputError(f"{row.where}: the id {quoted(key)} is already stored, with {what}.\n{mend}")
        elif key == TIE or key.startswith("text:") or kind_of.get(key, "outside") != "outside":
            raise InputError(f"{row.where}: the id {quoted(key)} has another meaning in the study. Choose another.")


def _store_fields(db: Db, rows: list[ItemRow], known: dict[str, Item], masker: Masker | None) -> list[str]:
    """Fields that an item gains later are taken as more of its context."""
    fields: list[Row] = []
    for row in rows:
        stored = known[row.own_id]["originals"] if row.own_id in known else {}
        for place, (name, text) in enumerate(row.fields.items(), -len(stored) - len(row.fields) if stored else 0):
            if name not in stored:
                masked, raw = masker.mask_text(text) if masker else text, row.raw_fields[name]
                fields.append(
                    {"item_id": row.own_id, "field": name, "place": place, "text": text}
                    | {"masked": None if masked == text else masked}
                    | {"raw_text": None if raw == text or len(raw) > MOST_CHARACTERS else raw}
                )
    imported_items.add_fields(db, fields)
    notes = []
    if grown := {one["item_id"] for one in fields} & known.keys():
        notes.append(f"{counted(len(grown), 'stored item')} gained fields.")
    if masked_items := sorted({one["item_id"] for one in fields if one["masked"]}):
        notes.append(
            f"Addresses, links, handles or phone numbers are masked in {counted(len(masked_items), 'item')} "
            f"({listing(masked_items, 3)}). To show them, set personal.action to off."
        )
    return notes


def _store_attributes(db: Db, rows: list[ItemRow], known: dict[str, Item]) -> list[str]:
    new, changed = [], set()
    for row in rows:
        stored = known[row.own_id]["attributes"] | known[row.own_id]["originals"] if row.own_id in known else {}
        changed |= {name for name, value in row.attributes.items() if stored.get(name, value) != value}
        given = [(name, value) for name, value in row.attributes.items() if name not in stored]
        new += [{"item_id": row.own_id, "attribute": name, "value": value} for name, value in given]
        if row.split and row.own_id in known and row.split != known[row.own_id]["split"]:
            changed.add("split")
    imported_items.add_attributes(db, new)
    note = f"Stored items keep their values of {listing(sorted(changed))}, though these rows have others."
    return [note] if changed else []


def _store_signs(db: Db, rows: list[ItemRow], withhold: Sequence[str]) -> list[str]:
    """Record each withheld source that a row shows, since its cell may not become an attribute."""
    signs = {
        row.own_id: sign
        for row in rows
        if (sign := origins.find_sign_in_cells([*row.attributes.items(), *row.other_cells.items()], withhold))
    }
    imported_items.set_linked_sources(db, {key: sign.source for key, sign in signs.items()})
    return format_sign_notes({key: sign.description for key, sign in signs.items()}, "item")
