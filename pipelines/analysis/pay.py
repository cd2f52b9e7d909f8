"""`pay`: what each person is owed. All their work counts, whether or not its ratings do."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import ROUND_HALF_UP, Decimal
from pathlib import Path
from statistics import median
from typing import Literal

import pandas as pd

from empdata.corpora.formats.writing import write_csv
from empdata.corpora.inbox import answers
from empdata.corpora.inbox.database import Inbox
from empdata.corpora.store import effort, meta, raters
from empdata.corpora.store.database import Db, Store
from empdata.pipelines.analysis.completion import kinds_of_people
from empdata.schemas.errors import counted, listing
from empdata.schemas.outcome import Outcome, Row
from empdata.schemas.records import Rater

COLUMNS = ("rater", "name", "items", "skipped", "untimed", "minutes", "owed", "hourly", "excluded", "paid_by")
_CROWDS = {"prolific": "Prolific", "mturk": "MTurk"}
# The default cap is this multiple of the protocol's median time, and at least _MIN_CAP_MINUTES.
_MEDIAN_MULTIPLE, _MIN_CAP_MINUTES = 3, 10
# The median of fewer times may itself be a tab that was left open, so it raises the cap only to an hour.
_MIN_TIMED_COUNT, _MAX_UNCERTAIN_CAP_MINUTES = 5, 60


@dataclass(frozen=True)
class Terms:
    basis: Literal["hourly", "per_item"]
    rate: float
    # The most minutes that one item counts for. None derives it from each protocol's median time.
    cap: float | None = None
    since: datetime | None = None
    before: datetime | None = None


def pay(
    store: Store, kinds: Collection[str], terms: Terms, out: Path | None, *, record: bool = False, dry_run: bool = False
) -> Outcome:
    with store.read() as db:
        work, people = _load_work(db, kinds, terms.cap)
    work, notes = _payable(work, terms)
    rows = [_row(str(key), people.get(str(key)), own, terms) for key, own in work.groupby("rater_id")]
    own = [row for row in rows if not row["paid_by"]]
    rates = [row["hourly"] for row in own if row["hourly"] is not None]
    paid = {"basis": terms.basis, "rate": terms.rate, "hourly": _cents(median(map(_exact, rates))) if rates else None}
    notes += [*_on_times(work, rows, terms), *_on_people(work, rows), *_waiting(Inbox.of(store.folder))]
    if withdrawn := [row["rater"] for row in rows if row["rater"] not in people]:
        notes.append(f"{listing(withdrawn, 5)} withdrew. Their work is still owed, and their names are erased.")
    if out and not dry_run:
        write_csv(out, COLUMNS, [row | {"owed": "" if row["owed"] is None else f"{row['owed']:.2f}"} for row in rows])
        notes.append(f"{out} holds raters' names. Keep it out of what you publish.")
    if own and record and not dry_run:
        with store.write() as db:
            meta.remember(db, "pay", paid)
        notes.append("The next release's card gives this rate.")
    total = _cents(sum((_exact(row["owed"]) for row in own if row["owed"]), Decimal()))
    return Outcome(paid | {"total": total}, notes, rows, COLUMNS)


def summarize_work(db: Db, kinds: Collection[str], rater_ids: Collection[str]) -> list[Row]:
    """Return the counts and minutes of each of `rater_ids` who did any work, as `pay` gives them by default."""
    work, people = _load_work(db, kinds, None)
    selected = work[work["rater_id"].isin(rater_ids)].groupby("rater_id")
    rows = [_row(str(key), people.get(str(key)), own, Terms("hourly", 0)) for key, own in selected]
    return [{key: row[key] for key in ("rater", "name", "items", "skipped", "untimed", "minutes")} for row in rows]


def _load_work(db: Db, kinds: Collection[str], cap: float | None) -> tuple[pd.DataFrame, dict[str, Rater]]:
    """Return all work, with each row's `cap` in minutes, and the raters who have not withdrawn."""
    work: pd.DataFrame = effort.all_work(db, kinds_of_people(kinds)).to_pandas()
    minutes = (work["seconds"].where(~work["is_skipped"]) / 60).groupby(work["form"])
    default = (_MEDIAN_MULTIPLE * minutes.transform("median")).fillna(0).clip(lower=_MIN_CAP_MINUTES)
    is_certain = minutes.transform("count") >= _MIN_TIMED_COUNT
    work["cap"] = cap or default.where(is_certain, default.clip(upper=_MAX_UNCERTAIN_CAP_MINUTES))
    return work, {rater["rater_id"]: rater for rater in raters.every(db)}


def _payable(work: pd.DataFrame, terms: Terms) -> tuple[pd.DataFrame, list[str]]:
    """What a known person did in the period."""
    notes, is_anonymous = [], work["rater_id"].astype("string").str.startswith(raters.ANONYMOUS)
    if count := int(is_anonymous.sum()):
        notes.append(f"{counted(count, 'imported rating')} left out, since the file named no rater.")
    work = work[~is_anonymous]
    if (terms.since or terms.before) and (undated := int(work["ended_at"].isna().sum())):
        notes.append(f"{counted(undated, 'imported rating')} without a date left out of this period.")
    if terms.since:
        work = work[work["ended_at"] >= terms.since]
    if terms.before:
        work = work[work["ended_at"] < terms.before]
    return work, notes


def _row(rater_id: str, person: Rater | None, work: pd.DataFrame, terms: Terms) -> Row:
    is_item, is_timed = ~work["is_skipped"], work["seconds"].notna()
    items, timed_items = int(is_item.sum()), int((is_item & is_timed).sum())
    seconds, rate = _exact(round(float(work["seconds"].clip(upper=work["cap"] * 60).sum()), 3)), _exact(terms.rate)
    if terms.basis == "hourly":
        owed, hourly = (rate * seconds / 3600, rate) if is_timed.any() else (None, None)
    else:
        owed, hourly = rate * items, rate * timed_items * 3600 / seconds if seconds else None
    return {
        "rater": rater_id,
        "name": person and person["account"],
        "items": items,
        "skipped": len(work) - items,
        "untimed": items - timed_items,
        "minutes": _cents(seconds / 60) if is_timed.any() else None,
        "owed": None if owed is None else _cents(owed),
        "hourly": None if hourly is None else _cents(hourly),
        "excluded": bool(person and person["excluded"]),
        "paid_by": next((name for key, name in _CROWDS.items() if (work["platform"] == key).any()), None),
    }


def _on_times(work: pd.DataFrame, rows: Sequence[Row], terms: Terms) -> list[str]:
    notes = []
    for _, over in work[work["seconds"] > work["cap"] * 60].groupby("cap"):
        cap = over["cap"].iloc[0]
        notes.append(
            f"{counted(len(over), 'item')} took over {cap:.4g} minutes and counted for {cap:.4g}, which leaves "
            f"out {(over['seconds'] / 60 - cap).sum():,.1f} minutes as idle. --cap changes that limit."
        )
    if untimed := [row for row in rows if row["untimed"]]:
        result = (
            "That work is not in the minutes or the sum owed: pay it another way, such as --per-item."
            if terms.basis == "hourly"
            else "They are paid, but not in the minutes or the hourly rate."
        )
        notes.append(
            f"No time is known for {counted(sum(row['untimed'] for row in untimed), 'item')}, "
            f"by {listing([row['rater'] for row in untimed], 5)}. {result}"
        )
    if skipped := sum(row["skipped"] for row in rows):
        notes.append(f"{counted(skipped, 'skip')}: the time counts, but a skip is not an item.")
    return notes


def _on_people(work: pd.DataFrame, rows: Sequence[Row]) -> list[str]:
    notes = [
        f"{crowd} pays {listing(names, 5)} itself, at the reward set there. Their rows are not in the total."
        for crowd in _CROWDS.values()
        if (names := [row["rater"] for row in rows if row["paid_by"] == crowd])
    ]
    if (work["kind"] == "simulated").any():
        notes.append("Simulated raters are listed as if they were people.")
    elif imported := int(work["is_imported"].sum()):
        notes.append(f"{counted(imported, 'item')} came from files. Check that this work was not paid elsewhere.")
    return notes


def _waiting(inbox: Inbox) -> list[str]:
    if not inbox.exists():
        return []
    with inbox.transaction() as box:
        waiting = answers.count(box, pulled=False)
    note = f"{counted(waiting, 'answer')} at the door not yet in these sums. Run `empdata pull web`, then this again."
    return [note] if waiting else []


def _exact(number: float) -> Decimal:
    """As it was written: in binary, 1.005 lies below itself and would be rounded down."""
    return Decimal(str(number))


def _cents(amount: Decimal) -> float:
    return float(amount.quantize(Decimal("0.01"), ROUND_HALF_UP))
