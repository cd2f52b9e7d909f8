"""`split` for imported items. Those that share a context stay together, or a model would be tested on what it saw."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

from scipy.cluster.hierarchy import DisjointSet

from empdata.corpora.store import imported_items, meta, sets
from empdata.corpora.store.database import Store
from empdata.pipelines.sampling.shares import top_up
from empdata.pipelines.sampling.split import around_frozen, dealt
from empdata.schemas.config import SPLITS, SplitConfig
from empdata.schemas.errors import InputError, counted, listing
from empdata.schemas.hashing import digest
from empdata.schemas.outcome import Outcome
from empdata.schemas.records import Item

# A shorter text, such as "So sorry", may come twice by chance.
_TELLING = 100


def split_items(store: Store, settings: SplitConfig, seed: int) -> Outcome:
    with store.write() as db:
        items = imported_items.every(db)
        units = linked_groups(list(items.values()), list(sets.members(db).values()))
        stratum = imported_items.group_of(items.values(), settings.stratify, "--stratify") if settings.stratify else {}
        frozen = {key: str(item["split"]) for key, item in items.items() if item["frozen"]}
        assigned, free, torn = around_frozen(units, frozen)
        have = Counter(assigned.values())
        sizes = top_up(len(items), settings.ratios, [have[name] for name in SPLITS])
        free.sort(key=lambda unit: (stratum.get(unit[0], ""), -len(unit), digest(seed, unit[0])))
        assigned |= dealt(free, sizes)
        imported_items.set_splits(db, assigned)
        meta.add_run(db, "split", items=len(items), seed=seed, **dict(settings))
    notes, largest = [], max(map(len, units))
    if largest > 1:
        notes.append(
            f"Items that share a context or a set stay together: there are {counted(len(units), 'group')}, "
            f"and the largest has {largest:,} items."
        )
    if frozen:
        notes.append(f"{counted(len(frozen), 'item')} kept a split that was fixed by an import, a set or a release.")
    if torn:
        firsts = [unit[0] for unit in torn]
        notes.append(f"Items that share a context are already fixed in different splits, such as {listing(firsts, 3)}.")
    counts = Counter(assigned.values())
    table = [{"item": key, "split": name} for key, name in sorted(assigned.items())]
    return Outcome({"items": len(items), "splits": {name: counts[name] for name in SPLITS}}, notes, table)


def check_split_whole(items: Collection[Item]) -> None:
    """Items may go without splits, but not only some of them."""
    if 0 < (unsplit := sum(not item["split"] for item in items)) < len(items):
        raise InputError(f"No split is assigned to {counted(unsplit, 'item')}. Run `empdata split` first.")


def linked_groups(items: Sequence[Item], drawn: Collection[Sequence[str]]) -> list[list[str]]:
    """A context is all fields but the last. One that every item has, such as a system prompt, links nothing."""
    sharing: dict[tuple[str, ...], set[str]] = defaultdict(set)
    with_field = Counter(name for item in items for name in item["originals"])
    uses = Counter(field for item in items for field in item["originals"].items())
    for item in items:
        own = {name: text for name, text in item["originals"].items() if uses[name, text] < with_field[name]}
        plain, last = {name: " ".join(text.casefold().split()) for name, text in own.items()}, [*item["originals"]][-1]
        context = tuple(text for name, text in plain.items() if name != last) or tuple(plain.values())
        for key in (context, *((text,) for text in plain.values() if len(text) >= _TELLING)):
            sharing[key].add(item["item_id"])
    sharing.pop((), None)
    linked = DisjointSet(item["item_id"] for item in items)
    for first, *others in (*sharing.values(), *drawn):
        for other in others:
            linked.merge(first, other)
    return sorted(map(sorted, linked.subsets()))
