"""The config that has the raters' attributes which `export` was asked for."""

import re
from collections.abc import Mapping, Sequence

from empdata.corpora.formats.table import plain_name
from empdata.corpora.ratings.stored_attributes import RaterAttribute, attributes_of_raters
from empdata.corpora.releases.cells import Cells
from empdata.corpora.releases.contents import Column, Subset
from empdata.corpora.store import meta, raters
from empdata.corpora.store.database import Db
from empdata.pipelines.release.checks import Scrubber
from empdata.reports.inference.anonymity import SMALLEST_GROUP, Profile, without_small_groups
from empdata.schemas.attributes import parse_numbers
from empdata.schemas.errors import InputError, counted, listing, quoted, suggestion
from empdata.schemas.hashing import digest

NAME = "raters"
_FLAG = "--rater-attribute"
_RELEASED = "released attributes of raters"
# The config's own columns, and those by which `diff` tells rows apart.
_TAKEN = ("rater", "split", "id", "protocol", "item", "question")


def requested(
    db: Db, names: Sequence[str], subsets: Sequence[Subset], scrub: Scrubber, notes: list[str]
) -> Subset | None:
    """A row for each rater in `ratings`. None if no attribute was asked for, or none can be shown."""
    if not names:
        return None
    if any(subset.name.lower() == NAME for subset in subsets):
        raise InputError(f"{_FLAG} adds a config called {NAME}, but a protocol has that name. Rename the protocol.")
    known = attributes_of_raters(db)
    asked = [known[key] for key in dict.fromkeys(_key(name, known) for name in names)]
    notes += [note for attribute in asked for note in attribute.notes]
    rated = {rater for one in subsets if one.name == "ratings" for rater in one.cells["rater"].distinct()}
    kind_of = {row["rater_id"]: row["kind"] for row in raters.every(db) if row["rater_id"] in rated}
    given: dict[str, Profile] = {
        rater: tuple(scrub(one.values[rater]) if rater in one.values else None for one in asked)
        for rater in _in_private_order(db, known)
        if rater in kind_of and not rater.startswith(raters.ANONYMOUS)
    }
    shown = dict[str, Profile]()
    # `ratings` tells people from models, so neither can hide among the others.
    for kind in set(kind_of.values()):
        shown |= without_small_groups({rater: one for rater, one in given.items() if kind_of[rater] == kind})
    notes += _blanked(asked, given, shown)
    if not (kinds := {kind_of[rater] for rater, profile in shown.items() if any(profile)}):
        notes.append(f"The release has no config {NAME}: no {SMALLEST_GROUP} of its raters share a value to show.")
        return None
    about = "what is known of the rater; null if unknown, or blanked to hide a small group"
    columns = [_column_name(scrub(one.name)) for one in asked]
    if earlier := [name for name in meta.recall(db, _RELEASED) or [] if name not in columns]:
        notes.append(
            f"An earlier release has {listing(earlier)} under the same pseudonyms. Whoever has both can combine them, "
            f"and may then see groups of fewer than {SMALLEST_GROUP}. Share only one of the two."
        )
    listed = [rater for rater in sorted(shown) if kind_of[rater] in kinds]
    subset = Subset(NAME, [], {"split": Cells.repeated("train", len(listed))})
    subset.add(Column("rater", "string", "a pseudonym, as in `ratings`"), Cells.of(listed))
    for at, column in enumerate(columns):
        values = [shown[rater][at] for rater in listed]
        if numbers := parse_numbers(set(filter(None, values))):
            scrub.causes.append(f"the attribute {column} is released as a number")
        subset.add_inferred(column, about, [numbers.get(value or "", value) for value in values])
    return subset


def remember(db: Db, config: Subset) -> None:
    """The names of the released attributes, for the warning at a later release with others."""
    meta.remember(db, _RELEASED, sorted({*(meta.recall(db, _RELEASED) or []), *(c.name for c in config.columns[1:])}))


def _key(name: str, known: Mapping[str, RaterAttribute]) -> str:
    if plain_name(name) in known:
        return plain_name(name)
    names = [one.name for one in known.values()]
    have = f"They have {listing(names, 20)}." if names else "`empdata raters import FILE` gives them attributes."
    raise InputError(f"{_FLAG}: the raters have no {quoted(name)}.{suggestion(name, names)} {have}")


def _in_private_order(db: Db, known: Mapping[str, RaterAttribute]) -> list[str]:
    """By a hash of what is not released. In the pseudonyms' order, a reader could tell who was blanked as cover."""
    hashes = {
        row["rater_id"]: digest(
            row["rater_id"], row["account"], [one.values.get(row["rater_id"]) for one in known.values()]
        )
        for row in raters.every(db)
    }
    return sorted(hashes, key=hashes.__getitem__)


def _column_name(attribute: str) -> str:
    name = re.sub(r"\W+", "_", attribute).strip("_")
    return f"{name}_" if not name or name.lower() in _TAKEN else name


def _blanked(asked: Sequence[RaterAttribute], given: Mapping[str, Profile], shown: Mapping[str, Profile]) -> list[str]:
    counts = [
        f"{attribute.name} for {count:,} of {counted(len(given), 'rater')}"
        for at, attribute in enumerate(asked)
        if (count := sum(given[rater][at] != shown[rater][at] for rater in given))
    ]
    if not counts:
        return []
    order = " The attribute that you name last is blanked first." if asked[1:] else ""
    return [f"Blanked, so that no group has fewer than {SMALLEST_GROUP} raters: {listing(counts, 20)}.{order}"]
