"""Which of the study's items and raters a file's names stand for."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from empdata.annotate.tasks import by_public_id
from empdata.corpora.formats.any_file import Source
from empdata.corpora.formats.table import Table
from empdata.corpora.ratings.columns import distinct_names
from empdata.corpora.ratings.ids import loose_key
from empdata.corpora.ratings.long_table import RatingCells
from empdata.corpora.store import items, judgments, meta, raters, texts, withdrawal
from empdata.corpora.store.database import Db
from empdata.schemas.config import RaterKind
from empdata.schemas.errors import InputError, counted, listing, quoted
from empdata.schemas.hashing import digest
from empdata.schemas.protocol import Protocol

_BATCHES = "batches without ids"


@dataclass(frozen=True)
class Matches:
    # Each of the file's ids that names a text, with the text's id in the store.
    texts: dict[str, str]
    # Those that name a pair or another item of the study, or one that an earlier import brought.
    own: set[str]
    earlier: set[str]
    new: set[str]

    # Imported items by the ids that our own pages gave them.
    hidden: dict[str, str] = field(default_factory=dict)

    def item_of(self, name: str) -> str:
        return items.text_item_id(self.texts[name]) if name in self.texts else self.hidden.get(name, name)


def match_items(db: Db, cells: RatingCells, protocol: Protocol) -> Matches:
    names, kind_of = set(cells.frame["item"].unique()), items.kinds(db)
    called = texts.by_source_id(db) | {
        key: [key] for key in (*texts.ids_by_hash(db).values(), *withdrawal.keys(db, "text"))
    }
    called |= {items.text_item_id(key): [key] for key in texts.ids_by_hash(db).values()}
    imported = [key for key, kind in kind_of.items() if kind in ("fields", "set")]
    hidden = {
        key: item for key, item in by_public_id(protocol, imported).items() if key in names and key not in kind_of
    }
    if protocol.fields:
        called = {name: called[name] for name in called.keys() - set(imported)}
    own = hidden.keys() | {name for name in names - called.keys() if kind_of.get(name, "outside") != "outside"}
    own |= names & withdrawal.keys(db, "item").keys() - called.keys()
    for name in sorted(name for name in names & called.keys() if len(called[name]) > 1):
        raise InputError(
            f"{_where(cells, name)}: the item {quoted(name)} could be the text {' or '.join(sorted(called[name]))}. "
            "Write the one that is meant."
        )
    new = names - called.keys() - own - kind_of.keys()
    similar = {loose_key(key): key for key in (*kind_of, *called) if key not in names} if new else {}
    if near := sorted(name for name in new if loose_key(name) in similar):
        more = f" The same goes for {counted(len(near) - 1, 'more id')}." if near[1:] else ""
        raise InputError(
            f"{_where(cells, near[0])}: the study has no item {quoted(near[0])}, but it has "
            f"{quoted(similar[loose_key(near[0])])}.{more} {len(names) - len(new):,} of {counted(len(names), 'id')} "
            "match as they are.\nWrite the ids as the study has them. If these are other items, give them other ids."
        )
    found = {name: called[name][0] for name in names & called.keys()}
    return Matches(found, own, names - found.keys() - own - new, new, hidden)


def _where(cells: RatingCells, item: str) -> str:
    return cells.where(cells.frame[cells.frame["item"] == item])


def match_raters(db: Db, names: Sequence[str], kind: RaterKind, notes: list[str]) -> dict[str, str]:
    """Someone who is in the study under this name, on whichever platform, is the same person."""
    platform, known = f"imported-{kind}", defaultdict[str, set[str]](set)
    everyone = [row for row in raters.every(db) if row["kind"] == kind and row["account"]]
    imported = {row["account"] for row in everyone if row["platform"] == platform}
    for row in everyone:
        known[str(row["account"]).casefold()].add(row["rater_id"])
    gone, same = withdrawal.keys(db, "account"), {}
    for name in (name for name in names if name not in imported):
        keys = [withdrawal.account_key(one, name) for one in ("web", "label-studio")] if kind == "human" else []
        found = known.get(name.casefold()) or {gone[key] for key in keys if key in gone}
        if len(found) > 1:
            raise InputError(f"The rater {quoted(name)} could be {listing(sorted(found))}. Give them another name.")
        if found:
            (same[name],) = found
    pseudonyms = {row["rater_id"] for row in everyone}
    same |= {name: name for name in names if name in pseudonyms and name not in (*imported, *same)}
    if same:
        shown = [name if name == one else f"{name} ({one})" for name, one in same.items()]
        notes.append(f"Taken to be raters whom the study already has: {listing(shown)}.")
    return raters.pseudonyms(db, platform, [name for name in names if name not in same], kind) | same


@dataclass
class BatchNames:
    """Names the files that have no ids: the same file keeps its name, and no other file gets it."""

    # Each name, with digests of its file's path and content.
    known: dict[str, list[str | None]]
    # The files whose rows an earlier release stored under their bare numbers.
    bare: Collection[str]
    changed: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    _used: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, db: Db) -> BatchNames:
        return cls(meta.recall(db, _BATCHES) or {}, judgments.batches_of(db, "1"))

    def __call__(self, source: Source, table: Table) -> str:
        path = Path(source).resolve() if isinstance(source, str | Path) else None
        title = ", ".join(filter(None, (path.name if path else "DataFrame", table.part)))
        if title in self.bare:
            return ""
        place = digest(str(path), table.part) if path else None
        content = digest([list(column) for column in table.columns])
        free = {name: known for name, known in self.known.items() if self._used.get(name, table.name) == table.name}
        name = next((name for name, known in free.items() if place and known[0] == place), None)
        if name and free[name][1] != content:
            self.changed.append(name)
        if not name and (name := next((name for name, known in free.items() if known[1] == content), None)):
            self.notes.append(f"{table.name} has the same rows as {name}, which was imported before.")
        name = name or next(one for one in distinct_names([title] * (len(self.known) + 1)) if one not in self.known)
        self.known[name], self._used[name] = [self.known.get(name, [place])[0], content], table.name
        return f"{name}:"

    def save(self, db: Db) -> None:
        if self._used:
            meta.remember(db, _BATCHES, self.known)
