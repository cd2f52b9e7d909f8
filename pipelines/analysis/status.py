"""Where a study stands, and read-only queries on it."""

import time
from collections import defaultdict
from collections.abc import Collection

import pandas as pd

from empdata.annotate.door import openings
from empdata.annotate.door.rules import is_full, rules_of
from empdata.annotate.platforms import PLATFORMS, platform_named
from empdata.corpora.inbox import answers, people, pool
from empdata.corpora.inbox.database import Inbox
from empdata.corpora.ratings.stored import from_store
from empdata.corpora.store import (
    audits,
    comments,
    effort,
    imported_items,
    items,
    judgments,
    labels,
    meta,
    raters,
    remotes,
    texts,
)
from empdata.corpora.store.database import Db, Store
from empdata.pipelines.analysis.agreement import OVERALL, agreement
from empdata.pipelines.analysis.completion import CHECK, DONE, completion
from empdata.pipelines.analysis.rater_check import gold_results
from empdata.schemas.config import RatingsConfig
from empdata.schemas.errors import counted, listing
from empdata.schemas.outcome import Outcome, Row
from empdata.schemas.protocol import Protocol


def status(store: Store, protocol: Protocol, settings: RatingsConfig) -> Outcome:
    door = _door(Inbox.of(store.folder), protocol)
    with store.read() as db:
        counts, funnel, sent = (
            meta.counts(db),
            texts.stages(db),
            len(remotes.assigned_items(db, protocol.name if protocol.fields else None)),
        )
        ratings, work = from_store(db, protocol, settings.kinds), completion(db, protocol, settings)
        progress, unfinished, now = work.splits, work.lacking.keys(), meta.now()
        used = [platform_named(name) for name in PLATFORMS if remotes.of_target(db, name)]
        reasons = {item: reason for platform in used for item, reason in platform.stuck(db).items()}
        stuck = door["stuck"] + [{"item": item, "reason": reasons[item]} for item in reasons if item in unfinished]
        head = {
            "done": work.total("done"),
            "wanted": work.total("wanted"),
            "per_day": work.per_day(now),
            "expected_finish": work.expected_finish(now, {row["item"] for row in stuck}),
            "not_counted": work.not_counted,
            "protocol": protocol.name,
            "open_round": work.open_round,
            "flagged_items": len({row["item"] for row in comments.every(db, protocol.name) if row["flagged"]}),
        }
        details = {
            "progress": progress,
            "by_rater": _by_rater(db, protocol, work.rated, door["states"]),
            "median_seconds": _seconds(work.rated["seconds"][work.rated["kind"] == "human"].median()),
            "set_aside": remotes.set_aside(db),
            "waiting": door["waiting"],
            "held": door["held"],
            "stuck": stuck,
            "agreement": agreement(ratings, OVERALL).table,
        }
        target, served = remotes.last_target(db), effort.served_items(db, protocol)
        within = _within(db, protocol) if protocol.letters and not progress else ""
        is_top_up_unsent = bool(protocol.fields) and _is_top_up_unsent(db, protocol, unfinished)
        is_audited = bool(audits.drawn(db, protocol.name))
        has_labels = bool(labels.current(db, protocol.name)) if protocol.fields else counts["labels"]
        labelled = has_labels and meta.recall(db, f"labels:{protocol.name}") in (None, ratings.fingerprint)
        on_items = [name for name, one in judgments.latest_protocols(db).items() if one.fields]
    others = sorted({*door["open"], *on_items} - {protocol.name})
    of_items = {
        "import items FILE": not served["items"] and not ratings,
        "split": not sent and served["unsplit"] and not (protocol.letters and progress),
        f"sample-sets{within}": protocol.letters and not progress,
    }
    of_texts = {
        # The study's own protocol may rate stories, while all its items came under another.
        **{f"status --protocol {name}": not counts["texts"] and not ratings for name in on_items[:1]},
        "ingest FILE": not counts["texts"] and not counts["ratings"],
        "filter": funnel["unfiltered"] and not counts["pairs"],
        "split": funnel["unsplit"],
        "sample-pairs": counts["texts"] and not counts["pairs"] and protocol.item == "pair",
    }
    is_rated = len(ratings) if protocol.fields else counts["ratings"]
    steps = (of_items if protocol.fields else of_texts) | {
        f"pull {target}": door["waiting"] or (sent and unfinished and not is_top_up_unsent),
        "agreement --by round": work.open_round,
        "estimate": is_audited and progress and not unfinished,
        "export release": labelled and not is_top_up_unsent,
        "rank" if protocol.letters else "aggregate": is_rated and not is_top_up_unsent,
        f"push {target or 'web'}": True,
    }
    notes = [f"{counted(door['waiting'], 'answer')} at the door not yet in these figures."] if door["waiting"] else []
    if others:
        notes.append(
            f"Progress and agreement are those of {protocol.name}. --protocol gives those of {listing(others)}."
        )
    if unasked := [name for name in ratings.scales if name not in protocol.by_name]:
        notes.append(f"Imported ratings of {listing(unasked)} are in agreement only: {protocol.name} doesn't ask that.")
    counts |= {"kept": funnel["kept"], "sent": sent, **details, "next": next(name for name in steps if steps[name])}
    return Outcome(head | counts, ratings.notes + notes)


def sql(store: Store, query: str) -> Outcome:
    with store.read() as db:
        table = meta.query(db, query)
    # A join can give two columns one name, and the second would hide the first.
    names = table.column_names
    table = table.rename_columns([f"{name}_{at + 1}" if name in names[:at] else name for at, name in enumerate(names)])
    return Outcome({}, [], table.to_pylist(), tuple(table.column_names))


def _within(db: Db, protocol: Protocol) -> str:
    """The flag that keeps replies to one post together, where the items share their context."""
    context = imported_items.shared_context(protocol, imported_items.serving(db, protocol).values())
    return f" --within {context}" if context else ""


def _is_top_up_unsent(db: Db, protocol: Protocol, unfinished: Collection[str]) -> bool:
    """Whether `top-up` asked for ratings that no push has passed on to raters."""
    asked: dict[str, int] = defaultdict(int)
    for remote in (one for name in PLATFORMS for one in remotes.of_target(db, name)):
        if remote.protocol.name == protocol.name:
            for key, row in remotes.assignments(db, remote).items():
                asked[key] = max(asked[key], row["quota"])
    raised = items.top_ups(db, protocol.name)
    return any(raised[key]["quota"] > asked[key] for key in raised if key in unfinished)


def _by_rater(db: Db, protocol: Protocol, rated: pd.DataFrame, states: dict[tuple[str, str], str]) -> list[Row]:
    results, seconds = gold_results(db, protocol), rated.groupby("rater_id")["seconds"].median().to_dict()
    answered, done = (
        rated["rater_id"][rows].value_counts().to_dict() for rows in (rated["use"] != CHECK, rated["use"] == DONE)
    )
    rows = []
    for rater in raters.every(db):
        key, state = rater["rater_id"], states.get((rater["platform"], rater["account"]))
        checks = results.get(key, [])
        if key in seconds or state:
            row = {"rater": key, "name": rater["account"], "items": answered.get(key, 0), "done": done.get(key, 0)}
            row |= {"median_seconds": _seconds(seconds.get(key)), "checks": len(checks), "passed": sum(checks)}
            rows.append(row | {"state": rater["excluded"] or state or rater["kind"]})
    return rows


def _door(inbox: Inbox, protocol: Protocol) -> Row:
    if not inbox.exists():
        return {"waiting": 0, "held": 0, "stuck": [], "states": {}, "open": []}
    with inbox.transaction() as box:
        long_ago = time.time() - rules_of(box).hold_minutes * 60
        pool.release(box, given_before=long_ago)
        states, able = {}, set()
        for rater in people.every(box):
            tally = pool.tally(box, rater)
            ends = {
                "revoked": not rater["has_link"],
                "declined": rater["declined"],
                "had their share": tally["answered"] and not box.recall("surveys") and is_full(box, rater, tally),
            }
            end = rater["stopped"] or next((name for name, holds in ends.items() if holds), None)
            states[rater["platform"], rater["account"]] = end or ("rating" if rater["consent"] else "invited")
            able |= {rater["rater"]} if not end and openings.is_for(box, rater, protocol.name) else set()
        # While a crowd study is open, new raters are still to come.
        expected = people.places_left(box, long_ago)
        reason = "too few raters are left who may take it; invite more, or raise door.max_share"
        opened = {one.protocol.name: one.protocol.shape for one in openings.openings(box)}
        unfilled = [
            task for task in pool.unfilled(box) if len(opened) < 2 or task["shape"] == opened.get(protocol.name)
        ]
        short = [task for task in unfilled if len(able - task["had"]) + expected < task["places"]]
        stuck = [{"item": task["item_id"], "reason": reason} for task in short if states]
        counts = {"waiting": answers.count(box, pulled=False), "held": pool.held(box)}
        return counts | {"stuck": stuck, "states": states, "open": list(opened)}


def _seconds(median: float | None) -> float | None:
    return None if median is None or pd.isna(median) else round(float(median), 1)
