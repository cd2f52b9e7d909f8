"""`plan` and `top-up`: how many ratings a study needs, and where the next ones should go."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from empdata.corpora.formats.writing import write_csv
from empdata.corpora.store import items, meta, remotes, sets
from empdata.corpora.store.database import Db, Store
from empdata.pipelines.analysis.aggregate import model_for
from empdata.pipelines.rating.tasks import for_people
from empdata.reports.aggregation.labels import Labels
from empdata.reports.aggregation.methods import METHODS, allocate
from empdata.reports.agreement import icc
from empdata.schemas.errors import InputError, counted, listing
from empdata.schemas.outcome import Outcome, Row
from empdata.schemas.protocol import Protocol
from empdata.schemas.ratings import Floats, Ratings

COLUMNS = ("item", "ratings")
MAX_RATINGS = 10
# A weak rater has this many ratings or more, and each tells less than this share of what the usual one does.
_ENOUGH, _WEAK = 10, 0.5


def plan(ratings: Ratings, target: float, size: int | None, price: float | None) -> Outcome:
    if not 0 < target < 1 or (size is not None and size < 1) or (price is not None and not price >= 0):
        raise InputError("--target must be between 0 and 1, --items at least 1, and --price not negative.")
    rows = [_planned(rated.first_pass, target, size, price) for rated in ratings.counted.by_question]
    notes = [f"{row['question']}: {row['note']}." for row in rows if row["note"]]
    # A rater answers all questions of an item at once, so the hardest one sets the cost.
    hardest = max((row for row in rows if row["ratings_per_item"]), key=lambda row: row["ratings_per_item"], default={})
    counts = {"target": target} | {
        key: hardest.get(key) for key in ("question", "ratings_per_item", "items", "ratings", "cost", "hours")
    }
    return Outcome(counts | {"questions": rows}, ratings.notes + notes, rows)


def top_up(
    ratings: Ratings, budget: int, most: int | None, out: Path | None, eligible: set[str] | None = None
) -> Outcome:
    most = _checked_limit(budget, most)
    questions = [rated for rated in ratings.counted.by_question if not rated.scale.unit]
    if not questions:
        raise InputError("`top-up` goes by how unsure a label is, which spans don't show. Raise ratings.per_item.")
    given = ratings.counted.raters_by_item()
    place = {item: at for at, item in enumerate(sorted(given))}
    risk, remaining = np.zeros((len(place), len(questions))), np.ones((len(place), len(questions)))
    fitted = [(rated, METHODS[model_for(rated)](rated)) for rated in questions]
    for column, (rated, found) in enumerate(fitted):
        rows = [place[item] for item in rated.items]
        risk[rows, column], remaining[rows, column] = _expected_error(rated, found)
    room = np.array(
        [most - len(given[item]) if eligible is None or item in eligible else 0 for item in place], dtype=np.intp
    )
    shares = allocate(risk, remaining, room, budget).tolist()
    table = [{"item": item, "ratings": more} for item, more in zip(place, shares, strict=True) if more]
    if out:
        write_csv(out, COLUMNS, table)
    outcome = replace(_spent(table, budget, most, ratings.notes), columns=COLUMNS)
    outcome.counts["weak_raters"] = weak = _weak_raters(fitted)
    if weak:
        outcome.notes.append(
            f"The ratings of {counted(len(weak), 'rater')} ({listing(weak, 5)}) tell under half as much as is usual "
            "here. Read their work: a minority view can look like this. If it is careless, give the further ratings to "
            "others. At the door `empdata raters revoke NAME` does that, and their earlier ratings still count."
        )
    return outcome


def raise_quotas(
    store: Store, protocol: Protocol, ratings: Ratings, per_item: int, budget: int, most: int | None, out: Path | None
) -> Outcome:
    """A top-up for the next push. What an earlier top-up asked for and didn't get is asked anew."""
    given = ratings.counted.raters_by_item()
    with store.write() as db:
        wanted = {item["item_id"] for item in for_people(db, protocol) if item["kept"]}
        kind_of = items.kinds(db)
        outside = {item for item in given if kind_of[item] == "outside"}
        eligible = {item for item in wanted if len(given.get(item, ())) >= per_item}
        outcome = top_up(ratings, budget, most, out, eligible | outside)
        more = _store_quotas(db, protocol, outcome, given, items.top_ups(db, protocol.name), most)
    if waiting := len(wanted - eligible):
        outcome.notes.append(f"{counted(waiting, 'item')} still in the first pass got no top-up.")
    if unsendable := len(outside & set(more)):
        outcome.notes.append(
            f"{counted(unsendable, 'item')} came with imported ratings and no texts, so `push` can't send them. "
            "--out lists them."
        )
    return outcome


def raise_quotas_of_sets(
    store: Store, protocol: Protocol, ratings: Ratings, budget: int, most: int | None, seed: int, out: Path | None
) -> Outcome:
    """A top-up for comparisons, which may also bring new sets."""
    from empdata.pipelines.items.sample_sets import add_top_up, set_row

    most = _checked_limit(budget, most)
    rated = next((one for one in ratings.counted.by_question if one.scale.unit == "candidate"), None)
    if rated is None:
        raise InputError("There are no comparisons yet. Collect the first pass before a top-up.")
    given = rated.raters_by_item()
    with store.write() as db:
        more, notes = add_top_up(db, protocol, rated, given, budget, most, seed)
        members = sets.members(db)
        table = [set_row(protocol, key, members[key]) | {"ratings": more[key]} for key in sorted(more)]
        outcome = _spent(table, budget, most, ratings.notes + notes)
        earlier = {key: row for key, row in items.top_ups(db, protocol.name).items() if key in members}
        _store_quotas(db, protocol, outcome, given, earlier, most)
        if out and table:
            write_csv(out, list(table[0]), table)
    outcome.notes.append("Once these are rated, scores come from Bradley-Terry, and reliability from the first pass.")
    return outcome


def _expected_error(rated: Ratings, found: Labels) -> tuple[Floats, Floats]:
    """Each item's, and the share of it that one more rating would leave."""
    method, sizes = model_for(rated), rated.sizes
    risk = (found.uncertainty + 1 / sizes) if found.risk is None else found.risk
    if method == "mean":
        risk = (np.nan_to_num(found.uncertainty) ** 2 * sizes + rated.value.var()) / (sizes + 1) / sizes
    # On one footing, so that a question on 0 to 100 doesn't outweigh one on four points.
    if method in ("mean", "rater-model"):
        risk = risk / (rated.value.var() or 1)
    return risk, sizes / (sizes + 1) if found.remaining is None else found.remaining


def _weak_raters(fitted: list[tuple[Ratings, Labels]]) -> list[str]:
    """Those whose ratings tell little, over the questions that they have answered often enough."""
    worths: dict[str, list[float]] = {}
    for rated, found in fitted:
        if found.worth is not None:
            relative, is_known = found.worth / found.worth[rated.rater].mean(), np.bincount(rated.rater) >= _ENOUGH
            for rater, worth in zip(rated.raters[is_known], relative[is_known].tolist(), strict=True):
                worths.setdefault(rater, []).append(worth)
    return sorted(rater for rater, own in worths.items() if sum(own) / len(own) < _WEAK)


def _checked_limit(budget: int, most: int | None) -> int:
    most = MAX_RATINGS if most is None else most
    if budget < 0 or most < 1:
        raise InputError("--budget can't be negative, and --max-ratings must be at least 1.")
    return most


def _spent(table: list[Row], budget: int, most: int, notes: list[str]) -> Outcome:
    spent = sum(row["ratings"] for row in table)
    short = [f"Only {spent:,} of {counted(budget, 'rating')} fit under --max-ratings {most}."] if spent < budget else []
    return Outcome({"budget": budget, "ratings": spent, "items": len(table)}, notes + short, table)


def _store_quotas(
    db: Db, protocol: Protocol, outcome: Outcome, given: dict[str, set[str]], earlier: dict[str, Row], most: int | None
) -> dict[str, int]:
    """Gives each item's further ratings, and adds the platform in use to the outcome."""
    more = {row["item"]: row["ratings"] for row in outcome.table or []}
    rows = [
        {"item_id": item, "quota": len(given.get(item, ())) + more.get(item, 0)}
        | {"first_pass": earlier[item]["first_pass"] if item in earlier else sorted(given.get(item, ()))}
        for item in sorted({*more, *earlier})
    ]
    items.replace_top_ups(db, protocol.name, rows)
    meta.add_run(db, "top-up", budget=outcome.counts["budget"], max_ratings=most)
    outcome.counts["target"] = remotes.last_target(db) or "web"
    return more


def _planned(rated: Ratings, target: float, size: int | None, price: float | None) -> Row:
    single, size = icc.single_reliability(rated), size or len(rated.items)
    needed = None if single.value is None else icc.ratings_needed(single.value, target)
    most, fewest = (icc.ratings_needed(end, target) for end in single.interval) if single.interval else (None, None)
    seconds = pd.to_numeric(rated.column("seconds"), errors="coerce").median()
    note: str | None
    if rated.scale.unit == "candidate":
        note = "no plan: for comparisons, add sets or raters until the reliability that `empdata rank` gives is enough"
    elif single.value is None:
        note = f"no plan: {single.note}"
    elif needed is None:
        note = "no plan: the raters agree no more than by chance; mend the instructions first"
    else:
        note = "the pilot is too small to give an upper limit; rate more items" if most is None else None
    return {
        "question": rated.name,
        "single_reliability": single.value,
        "reliability_now": icc.averaged(single, icc.typical_count(rated)).value,
        "ratings_per_item": needed,
        "fewest": fewest,
        "most": most,
        "items": size,
        "ratings": needed and needed * size,
        "cost": None if price is None or needed is None else round(needed * size * price, 2),
        "hours": None if pd.isna(seconds) or needed is None else round(needed * size * seconds / 3600, 1),
        "note": note,
    }
