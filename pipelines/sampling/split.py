"""Assign texts to train, dev and test, before any pair is drawn."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

import pyarrow as pa

from empdata.corpora.store import candidates, judgments, meta, texts
from empdata.corpora.store.database import Store
from empdata.pipelines.cleaning import near_duplicates
from empdata.pipelines.sampling.shares import top_up
from empdata.schemas.config import SPLITS, SplitConfig
from empdata.schemas.errors import EmpdataError, InputError, counted, listing
from empdata.schemas.hashing import digest
from empdata.schemas.outcome import Outcome


def split(
    store: Store, settings: SplitConfig, seed: int, near_duplicate: float | None, summarizer: str | None
) -> Outcome:
    with store.read() as db:
        db.limit_memory()
        kept, state = texts.by_content(db), candidates.state(db)
        if not len(kept):
            raise InputError("There are no texts to split. Run `empdata ingest FILE`, or loosen the filter.")
        stratum = judgments.group_of(db, settings.stratify, summarizer) if settings.stratify else {}
    ids, share = kept["text_id"].to_pylist(), min(near_duplicate or 1, near_duplicates.DEFAULT_SHARE)
    frozen = {key: name for key, name in zip(ids, kept["frozen"].to_pylist(), strict=True) if name}
    assigned, free, notes = _settled(ids, frozen, near_duplicates.stored_groups(store, ids, share))
    fixed = Counter(assigned.values())
    sizes = top_up(len(kept), settings.ratios, [fixed[name] for name in SPLITS])
    assigned |= dealt(_shuffled(free, kept, stratum, seed), sizes)
    with store.write() as db:
        db.limit_memory(len(kept))
        if candidates.state(db) != state:
            raise EmpdataError("Another command changed the texts meanwhile. Nothing was stored: run this again.")
        texts.set_splits(db, assigned)
        meta.remember(db, "split", dict(settings) | {"seed": seed})
        meta.add_run(db, "split", seed=seed, **dict(settings))
    counts = Counter(assigned.values())
    table = [{"text_id": text_id, "split": name} for text_id, name in sorted(assigned.items())]
    return Outcome({"texts": len(kept), "splits": {name: counts[name] for name in SPLITS}}, notes, table)


def _shuffled(units: list[list[str]], kept: pa.Table, stratum: Mapping[str, str], seed: int) -> list[list[str]]:
    """Within each stratum. The order follows from the texts' words, and not from their ids or rows."""
    hash_of = dict(zip(kept["text_id"].to_pylist(), kept["content_hash"].to_pylist(), strict=True))
    return sorted(units, key=lambda unit: (stratum.get(unit[0], ""), len(unit) == 1, digest(seed, hash_of[unit[0]])))


def _settled(
    ids: list[str], frozen: Mapping[str, str], firsts: list[int]
) -> tuple[dict[str, str], list[list[str]], list[str]]:
    """The splits that are already settled, and the other texts in units of near-duplicates, which stay together."""
    units = defaultdict(list)
    for key, first in zip(ids, firsts, strict=True):
        units[first].append(key)
    assigned, free, torn = around_frozen(units.values(), frozen)
    notes = []
    if frozen:
        notes.append(f"{counted(len(frozen), 'text')} kept a split that was fixed by an import, a pair or a release.")
    if copies := sum(len(unit) for unit in units.values() if unit[1:]):
        notes.append(f"{copies:,} texts are near-duplicates of one another, and stay together.")
    if torn:
        shown = [" = ".join(unit) for unit in torn]
        notes.append(f"Near-duplicates are already fixed in different splits: {listing(shown, 3)}. `filter` keeps one.")
    return assigned, free, notes


def around_frozen(
    units: Iterable[list[str]], frozen: Mapping[str, str]
) -> tuple[dict[str, str], list[list[str]], list[list[str]]]:
    """The splits of the units with a frozen member; the other units; and those frozen in several splits."""
    assigned, free, torn = dict[str, str](), [], []
    for unit in units:
        fixed = [frozen[key] for key in unit if key in frozen]
        if not fixed:
            free.append(unit)
            continue
        assigned |= {key: frozen.get(key, fixed[0]) for key in unit}
        if len(set(fixed)) > 1:
            torn.append(unit)
    return assigned, free, torn


def dealt(units: list[list[str]], sizes: list[int]) -> dict[str, str]:
    """Each unit goes to the split that is furthest behind, so every stretch of the list is shared in proportion."""
    assigned, given, total = dict[str, str](), [0] * len(sizes), sum(sizes)
    for unit in units:
        done = len(assigned) + len(unit)
        at = max(
            range(len(sizes)), key=lambda at: (given[at] + len(unit) <= sizes[at], sizes[at] * done - given[at] * total)
        )
        given[at] += len(unit)
        assigned |= dict.fromkeys(unit, SPLITS[at])
    return assigned
