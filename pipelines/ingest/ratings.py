"""`import ratings`: store ratings that were collected elsewhere."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import get_args

import numpy as np
import pandas as pd

from empdata.corpora.formats.any_file import Source
from empdata.corpora.ratings.files import from_cells
from empdata.corpora.ratings.long_table import RatingCells, read_ratings
from empdata.corpora.ratings.reading import Reading, natural
from empdata.corpora.ratings.stored import from_store
from empdata.corpora.store import imported_items, items, judgments, meta, raters, supplied, withdrawal
from empdata.corpora.store.database import Db, Store
from empdata.corpora.store.redaction import apply_file_aliases
from empdata.corpora.store.texts import count as text_count
from empdata.pipelines.ingest import beside_items
from empdata.pipelines.ingest.matching import BatchNames, Matches, match_items, match_raters
from empdata.schemas.config import RaterKind, RatingsConfig, overridden
from empdata.schemas.errors import InputError, counted, listing, quoted
from empdata.schemas.outcome import Outcome
from empdata.schemas.protocol import Protocol
from empdata.schemas.ratings import Ratings
from empdata.schemas.records import Judgment
from empdata.schemas.scale import parse_number


def import_ratings(
    store: Store,
    protocol: Protocol,
    sources: Sequence[Source],
    reading: Reading,
    kind: str,
    model_raters: Sequence[str] = (),
) -> Outcome:
    if kind not in ("human", "model", "simulated"):
        raise InputError(f"--kind is {quoted(kind)}, but the kinds are human, model and simulated.")
    (checked,) = overridden(RatingsConfig(), kinds=[kind]).kinds
    batch = ", ".join("DataFrame" if isinstance(one, pd.DataFrame) else Path(one).name for one in sources)
    with store.read() as db:
        batch = apply_file_aliases(db, batch)
        batches, named = BatchNames.of(db), reading.protocol
        # Any other protocol that is named only lends its scales, and the ratings count beside the study's own.
        if named and reading.protocol_is_named and (named.fields or named.name in judgments.protocol_names(db)):
            protocol = named
    own = protocol if named and named.name == protocol.name else None
    columns = replace(reading.columns, asked=[one.name for one in (named.rated if named else ())])
    cells = read_ratings(sources, replace(columns, spans=[one.name for one in (own.marking if own else ())]), batches)
    with store.write() as db:
        matches = match_items(db, cells, protocol)
        # A question about pairs doesn't apply to single texts, even under the same name.
        asked = None if matches.texts and not matches.own and protocol.item != "text" else protocol
        if not asked and not reading.protocol_is_named:
            reading = replace(reading, protocol=None)
        ordinary, beside = beside_items.parted(cells, own)
        found = from_cells(ordinary, reading) if len(ordinary.frame) else replace(Ratings.of({}), notes=cells.notes)
        has_items = bool(text_count(db) or imported_items.count(db))
        notes = [*found.notes, *batches.notes, *_matched(matches, has_items=has_items)]
        kind_of = _kinds(cells, [*found.raters, *beside["rater"]], checked, notes)
        if unknown := [name for name in model_raters if name not in kind_of]:
            found.check_raters("--model-rater", unknown)
        pseudonym = _raters(db, found, kind_of | dict.fromkeys(model_raters, "model"), notes)
        item_of = _items(db, found, matches, beside["item"])
        before, edits = meta.counts(db), judgments.edits(db)
        if len(beside):
            found.need_raters("Importing spans or comparisons")
            rows = beside_items.judgments_of(db, protocol, cells, beside, item_of, pseudonym, notes)
            judgments.add(db, protocol, rows, judgments.IMPORTED, batch)
        for rated in found.by_question:
            rows = _rows(rated, item_of, pseudonym, notes)
            question = reading.question_for(rated.name)
            if asked and question and asked.by_name.get(question.name) == question:
                judgments.add(db, asked, [row | {"question": question.name} for row in rows], judgments.IMPORTED, batch)
            else:
                judgments.add_unasked(db, rows, batch)
                _remember(db, rated, reading, is_of_texts=bool(matches.texts))
        changed = judgments.edits(db) - edits
        added = meta.counts(db)["judgments"] - before["judgments"] - changed
        _check_rows_are_the_same(batches, changed, len(found) + len(beside) - added)
        judgments.add_unasked(db, _prose(found, item_of, pseudonym), batch, written=True)
        supplied.record_rows(db, "raters", [{"rater_id": pseudonym[name]} for name in found.excluded])
        for name in found.excluded:
            raters.set_excluded(db, pseudonym[name], "excluded at import")
        # Raises, and so undoes the import, if these ratings can't be read together with earlier ones.
        from_store(db, protocol, [checked])
        batches.save(db)
        meta.add_run(db, "import ratings", files=batch, kind=kind)
        counts = meta.counts(db)
        gone = withdrawal.keys(db, "item").keys() & item_of.values()
        gone |= withdrawal.keys(db, "rater").keys() & {pseudonym[name] for name in found.raters}
    counts |= {"added": counts["ratings"] - before["ratings"], "changed": changed}
    counts |= {"matched": len(item_of.keys() - matches.new), "unmatched": len(item_of.keys() & matches.new)}
    if changed:
        notes.append(
            f"{counted(changed, 'stored rating')} changed: the same rater had given the same item another answer. "
            "The new answers count, and the earlier ones stay in the store's table judgments."
        )
    if added > counts["added"] >= 0:
        notes.append(f"{counted(added - counts['added'], 'rating')} stored, but not counted: see `empdata status`.")
    if gone:
        notes.append(f"Ratings of {listing(sorted(gone))} were not stored: they were withdrawn.")
    return Outcome(counts, notes)


def _matched(matches: Matches, *, has_items: bool) -> list[str]:
    found = {"texts": len(matches.texts), "items": len(matches.own), "earlier imports": len(matches.earlier)}
    total = counted(sum(found.values()) + len(matches.new), "id")
    notes = [f"{count:,} of {total} match the study's {what}." for what, count in found.items() if count]
    if examples := listing(sorted(matches.new, key=natural), 3):
        notes.append(
            f"{len(matches.new):,} of {total} match nothing in the study: {examples}. "
            "They become items without a text, which count in agreement and labels, but are in no release."
            + (" If they are the study's own, name the column of its ids with --item." if has_items else "")
        )
    return notes


def _kinds(cells: RatingCells, names: Sequence[str], kind: RaterKind, notes: list[str]) -> dict[str, RaterKind]:
    """A column called kind keeps a file's models apart from its people, unless --kind calls them all simulated."""
    found = dict.fromkeys(names, kind)
    if kind == "simulated" or "kind" not in cells.frame:
        return found
    said = cells.frame.assign(kind=cells.frame["kind"].astype(object).fillna("").str.lower()).drop_duplicates(
        ["rater", "kind"]
    )
    said = said[said["kind"].isin(get_args(RaterKind))]
    if len(twice := said[said.duplicated("rater", keep=False)]):
        who = twice[twice["rater"] == twice["rater"].iloc[0]]
        raise InputError(
            f"{cells.where(who)}: one rater is both {' and '.join(who['kind'])}. Give each a name of their own."
        )
    found |= {name: own for name, own in zip(said["rater"], said["kind"], strict=True) if name in found}
    if others := sorted(f"{name} ({own})" for name, own in found.items() if own != "human"):
        notes.append(f"By the column kind, these raters are not people: {listing(others)}.")
    return found


def _raters(db: Db, found: Ratings, kind_of: dict[str, RaterKind], notes: list[str]) -> dict[str, str]:
    if found.has_raters:
        groups = {
            kind: sorted((one for one in kind_of if kind_of[one] == kind), key=natural) for kind in get_args(RaterKind)
        }
        matched = {kind: match_raters(db, names, kind, notes) for kind, names in groups.items() if names}
        return {name: matched[kind][name] for name, kind in kind_of.items()}
    ids = {place: f"{raters.ANONYMOUS}{found.fingerprint[:8]}-{place}" for place in found.raters}
    for place, rater_id in ids.items():
        raters.add(db, rater_id, kind_of[place])
    notes.append(
        "Without rater ids, a file that was changed can't be matched to its earlier import: all of it is added."
    )
    return ids


def _items(db: Db, found: Ratings, matches: Matches, others: Iterable[str]) -> dict[str, str]:
    """Adds the items, and gives each one's id in the store."""
    named = found.column("split").astype(object).fillna("")
    splits = {item: split or None for item, split in zip(found.items[found.item], named, strict=True)}
    gone = withdrawal.keys(db, "text")
    texts = {name: key for name, key in matches.texts.items() if key not in gone}
    items.add_text_items(db, texts.values())
    outside = {item for item, kind in items.kinds(db).items() if kind == "outside"}
    judgments.attach(db, {name: matches.item_of(name) for name in texts if name in outside})
    items.add_outside(db, {item: split for item, split in splits.items() if item in matches.new})
    return {item: matches.item_of(item) for item in (*splits, *others)}


def _rows(rated: Ratings, item_of: dict[str, str], pseudonym: dict[str, str], notes: list[str]) -> list[Judgment]:
    item_ids, rater_ids = [item_of[one] for one in rated.items], [pseudonym[one] for one in rated.raters]
    rows = [
        Judgment(item_id=item_ids[item], question=rated.name, rater_id=rater_ids[rater], value=rated.scale.name(value))
        | {"seconds": parse_number(str(taken))}
        for item, rater, value, taken in zip(rated.item, rated.rater, rated.value, rated.column("seconds"), strict=True)
    ]
    if len(set(item_ids)) == len(item_ids) and len(set(rater_ids)) == len(rater_ids):
        return rows
    again = np.flatnonzero(pd.DataFrame(rows).duplicated(["item_id", "rater_id"]))
    for at in again:
        rows[at]["occasion"] = f"again, as {rated.items[rated.item[at]]}"
    if len(again):
        notes.append(
            f"{rated.name}: {counted(len(again), 'rating')} of a text that the same rater also rated under a "
            "duplicate's id. Both are stored, and the one under the first id counts."
        )
    return rows


def _prose(found: Ratings, item_of: dict[str, str], pseudonym: dict[str, str]) -> list[Judgment]:
    return [
        Judgment(item_id=item_of[item], question=f"{name} (written)", rater_id=pseudonym[rater], value=value)
        for name, item, rater, value in found.written[["question", "item", "rater", "value"]].to_numpy()
        if item in item_of and rater in pseudonym
    ]


def _check_rows_are_the_same(batches: BatchNames, changed: int, stored: int) -> None:
    """A file without ids is matched to its earlier import by row. A correction changes few of its ratings."""
    if batches.changed and changed > max(stored / 3, 2):
        name = batches.changed[0]
        raise InputError(
            f"{name} has no ids, and {changed:,} of {stored:,} ratings differ from those that it had at its last "
            "import, so its rows may now be other items.\nIf they are new items, rename the file. If they are "
            f'corrections, add a column called item with the stored ids: "{name}:1", "{name}:2" and so on.'
        )


def _remember(db: Db, rated: Ratings, reading: Reading, *, is_of_texts: bool) -> None:
    """What flags said of the scale holds from now on. What was only guessed is guessed again, from all ratings."""
    scale, key = rated.scale, f"imported:{rated.name}"
    known = meta.recall(db, key) or {"level": None, "scale": None}
    is_given = bool(reading.scale or reading.order or reading.question_for(rated.name)) and not scale.words
    if reading.level or is_given:
        known["level"] = scale.level
    if is_given:
        known["scale"] = [scale.low, scale.high]
    if is_of_texts:
        known["is_released"] = True
    meta.remember(db, key, known)
