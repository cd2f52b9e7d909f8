"""Which items are shown side by side: `sample-sets`, and the sets of a top-up."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path

from empdata.corpora.formats.writing import write_csv
from empdata.corpora.ratings.stored_comparisons import comparisons_of
from empdata.corpora.store import imported_items, judgments, meta, sets
from empdata.corpora.store.database import Db, Store
from empdata.pipelines.items.splitting import check_split_whole
from empdata.pipelines.sampling.designs import balanced_sets
from empdata.reports.ranking.next_sets import next_sets
from empdata.schemas.attributes import normalize_name
from empdata.schemas.conversations import extract_prompts
from empdata.schemas.errors import InputError, counted, listing, quoted
from empdata.schemas.items import ItemShape
from empdata.schemas.outcome import Outcome, Row
from empdata.schemas.protocol import Protocol
from empdata.schemas.ratings import Ratings
from empdata.schemas.records import Item

MOST_TIMES = 100
# The `within` that stands for all fields but the last, or for the prompts in a lone conversation.
_CONTEXT = "preceding context"
_CONTEXT_NAME = re.compile(r"(post|prompt|question|instruction|query|context|input|article|document|doc)(id)?")


def sample_sets(
    store: Store, protocol: Protocol, within: str | None, times: int, seed: int, out: Path | None
) -> Outcome:
    """Earlier sets stay, and count toward `times`."""
    size = _size(protocol)
    if not 1 <= times <= MOST_TIMES:
        raise InputError(f"--times is {times}, but takes 1 to {MOST_TIMES}.")
    with store.write() as db:
        groups, within, notes = _groups(db, protocol, within)
        group_of = {name: at for at, group in enumerate(groups) for name in group}
        if within != meta.recall(db, _within_key(protocol)) and (
            unused := sets.remove_unsent(db, protocol.name, "sampled")
        ):
            notes.append(
                f"{counted(unused, 'set')} that were drawn with another --within, and never sent, are replaced."
            )
        earlier, mixed_count = defaultdict(list), 0
        for members in (row["members"] for row in sets.of_protocol(db, protocol.name, size)):
            if len({group_of.get(name) for name in members}) == 1:
                earlier[group_of.get(members[0])].append(members)
            else:
                mixed_count += 1
        if mixed_count and within:
            notes.append(
                f"{counted(mixed_count, 'earlier set')} across these groups stay, and don't count toward --times."
            )
        drawn = [one for at, group in enumerate(groups) for one in balanced_sets(group, size, times, seed, earlier[at])]
        added = sets.add(db, protocol.name, drawn, "sampled")
        judgments.add_protocol(db, protocol)
        meta.remember(db, _within_key(protocol), within)
        meta.add_run(db, "sample-sets", protocol=protocol.name, within=within, times=times, seed=seed)
        every = sets.of_protocol(db, protocol.name, size)
        table = [set_row(protocol, row["item_id"], row["members"]) | {"split": row["split"]} for row in every]
        if out:
            write_csv(out, list(table[0]), table)
    shown = Counter(name for row in every for name in row["members"])
    if short := sum(shown[name] < times for name in group_of):
        notes.append(
            f"{counted(short, 'item')} are in fewer than {times} sets: their groups have no other set to give."
        )
    if not any(row["split"] for row in every):
        notes.append(
            "The items have no split. If you want one, run `empdata split` now: sets tie their items together."
        )
    return Outcome({"sets": len(every), "added": added, "items": len(shown), "groups": len(groups)}, notes, table)


def add_top_up(
    db: Db, protocol: Protocol, rated: Ratings, given: dict[str, set[str]], budget: int, most: int, seed: int
) -> tuple[Counter[str], list[str]]:
    """Stores the sets that teach the most, in place of earlier unsent ones. Returns ratings by set, and notes."""
    groups, _, notes = _groups(db, protocol, None)
    members = sets.members(db)
    answered = {frozenset(members[key]): len(raters) for key, raters in given.items()}
    chosen = next_sets(comparisons_of(rated), groups, _size(protocol), budget, seed, answered, most)
    sets.remove_unsent(db, protocol.name, sets.TOP_UP)
    sets.add(db, protocol.name, chosen, sets.TOP_UP)
    return Counter(map(sets.set_id, chosen)), notes


def _size(protocol: Protocol) -> int:
    if not protocol.letters:
        raise InputError(
            f"The protocol {protocol.name} compares nothing, so it needs no sets.\n"
            "Give one that has `compare` under `item`, as in --protocol reply-preference."
        )
    return len(protocol.letters)


def _within_key(protocol: Protocol) -> str:
    return f"sets within:{protocol.name}"


def set_row(protocol: Protocol, key: str, members: list[str]) -> Row:
    return {"item": key} | {
        f"id_{letter.lower()}": name for letter, name in zip(protocol.letters, members, strict=True)
    }


def _groups(db: Db, protocol: Protocol, within: str | None) -> tuple[list[list[str]], str | None, list[str]]:
    """Return the groups of items that may meet, the `within` that they share besides a split, and notes.

    By default `within` is as in the last run, or else the items' shared context.
    """
    size = _size(protocol)
    served = [item for item in imported_items.serving(db, protocol).values() if not item["reason"]]
    if not served:
        raise InputError(f"No item has the fields {listing(protocol.fields)}. Run `empdata import items FILE` first.")
    check_split_whole(served)
    notes, within = [], meta.recall(db, _within_key(protocol)) if within is None else within
    if within is None and (within := _find_shared_context(protocol, served)):
        notes.append(f'Only items with the same {within} are compared. --within "" compares any.')
    elif within is None and len({*_get_context_values(protocol, served, _CONTEXT).values()}) > 1:
        notes.append("No two items share a context, so the sets mix contexts. --within NAME groups the items.")
    value_of = _get_context_values(protocol, served, within) if within else {}
    found = defaultdict(list)
    for item in (item for item in served if not within or item["item_id"] in value_of):
        found[item["split"], value_of.get(item["item_id"])].append(item["item_id"])
    groups = [group for group in found.values() if len(group) >= size]
    shared = "a split" + (f" and a value of {quoted(within)}" if within else "")
    if not groups:
        hint = ', or give --within "" to compare any' if within else ""
        raise InputError(
            f"A set takes {size} items that share {shared}, and there are not so many. Import more items{hint}."
        )
    if left := sorted({item["item_id"] for item in served} - {name for group in groups for name in group}):
        notes.append(
            f"{counted(len(left), 'item')} in no set ({listing(left, 3)}): it takes {size} that share {shared}."
        )
    return groups, within, notes


def _find_shared_context(protocol: Protocol, served: Sequence[Item]) -> str | None:
    """Return the name of what several items respond to: their leading fields or turns, or else an attribute."""
    names = sorted({name for item in served for name in (*item["attributes"], *item["originals"])} - {*protocol.fields})
    leading = protocol.fields[0] if len(protocol.fields) == 2 else _CONTEXT
    for name in [leading, *(name for name in names if _CONTEXT_NAME.fullmatch(normalize_name(name)))]:
        values = _get_context_values(protocol, served, name)
        if 1 < len(set(values.values())) < len(values):
            return name
    return None


def _get_context_values(protocol: Protocol, served: Sequence[Item], within: str) -> Mapping[str, Hashable]:
    if within != _CONTEXT:
        return imported_items.group_of(served, within, "--within")
    *leading, last = protocol.fields
    is_conversation = isinstance(protocol.item, ItemShape) and protocol.item.fields[-1].type == "conversation"
    return {
        item["item_id"]: tuple(item["originals"][name] for name in leading)
        or (extract_prompts(item["originals"][last]) if is_conversation else ())
        for item in served
    }
