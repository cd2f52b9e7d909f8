"""Put tasks into the door's inbox, and copy its answers into the store."""

import json
import sys
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from itertools import groupby

from empdata.annotate import intake
from empdata.annotate.door import openings
from empdata.annotate.door.rules import protocol_of
from empdata.annotate.door.undone import tell_the_door
from empdata.annotate.intake import Submission
from empdata.annotate.tasks import Work
from empdata.corpora.inbox import answers, comments, people, pool
from empdata.corpora.inbox.database import Inbox
from empdata.corpora.store import comments as stored_comments
from empdata.corpora.store import raters, remotes, reverting, rounds
from empdata.corpora.store.database import Db, Store
from empdata.corpora.store.remotes import Remote
from empdata.corpora.store.scales import resolve_scales
from empdata.schemas.config import DoorConfig
from empdata.schemas.errors import counted
from empdata.schemas.outcome import Outcome, Row
from empdata.schemas.protocol import Protocol
from empdata.schemas.records import Participant

TARGET = "web"
_EARLY_SHARE = 0.1


def put(store: Store, inbox: Inbox, work: Work, rules: DoorConfig, project: str | None) -> tuple[int, list[str]]:
    """Make these tasks available, on the light page or on a Label Studio project's screen.

    Gives how many are new, and the other protocols that are open.
    """
    protocol, tasks, name = work.protocol, [*work.tasks, *work.checks], work.round_name or ""
    with store.write() as db:
        if work.study_round:
            rounds.save(db, protocol.name, work.study_round, [task.item_id for task in work.tasks])
        else:
            rounds.close(db, protocol.name)
        known = rounds.every(db, protocol.name)
        remote = _remote(db, protocol, name)
        remotes.save(db, replace(remote, protocol=protocol))
        who = {
            row["rater_id"]: pool.account_of(row | {"account": row["account"] or row["rater_id"]})
            for row in raters.every(db)
        }
    rows = [
        {key: getattr(task, key) for key in ("item_id", "round", "texts", "summaries", "gold", "quota", "reason")}
        | {"afresh": work.is_afresh and not task.gold, "copy_of": task.copy_of}
        | {"rated_by": [who[rater] for rater in task.rated_by], "early": at < len(tasks) * _EARLY_SHARE}
        for at, task in enumerate(tasks)
    ]
    with inbox.transaction() as box:
        before = pool.item_ids(box, protocol.shape, name)
        pool.put(box, protocol.shape, rows, work.wanted, name)
        if known:
            pool.set_aside(box, protocol.shape, [one.name for one in known if not one.counts])
            box.remember(f"has rounds:{protocol.name}", True)
        others = openings.add(box, openings.Opening(protocol, project))
        box.remember("rules", rules.model_dump())
        box.remember("surveys", [])
        shown = pool.summaries(box, protocol.shape)
    assignments = [replace(task, summaries=tuple(shown[task.item_id])).sent_as() for task in tasks]
    with store.write() as db:
        remotes.save_assignments(db, remote, assignments)
    return work.count_new(before), others


def collect(store: Store, inbox: Inbox) -> Outcome:
    """Answers are acknowledged only once the store has committed, so a kill in between repeats them, harmlessly."""
    with store.read() as db:
        stored, is_owed = remotes.submission_count(db, TARGET), reverting.owed_to_door(db)
    if is_owed:
        tell_the_door(store, inbox)
    with inbox.transaction() as box:
        # A store that was restored from a backup has fewer than were acknowledged.
        ended = answers.to_pull(box, pulled_too=stored < answers.count(box, pulled=True))
        said = comments.every(box)
        protocols = {version: protocol_of(box, version) for version in {row["version"] for row in (*ended, *said)}}
        everyone, prefix = people.every(box), box.recall("id")
    with store.write() as db:
        outcomes = [
            # The door has already held each item to its quota.
            intake.take(
                db,
                replace(_remote(db, protocols[version], name), protocol=protocols[version]),
                [_submission(row, prefix) for row in rows],
                lambda _: sys.maxsize,
            )
            # An answer is stored before the change to it.
            for (_, version, name), rows in groupby(ended, lambda row: (row["edit"], row["version"], row["given_in"]))
        ]
        outcomes.append(Outcome({}, copy_raters(db, everyone)))
        outcomes.append(_copy_comments(db, said, protocols, prefix))
    with inbox.transaction() as box:
        answers.acknowledge(box, ended)
    return intake.summed(outcomes)


def copy_raters(db: Db, everyone: Sequence[Participant]) -> list[str]:
    """Their consent, and the reason why the door stopped them, if it did."""
    names = _pseudonyms(db, everyone)
    excluded, notes, consents = {row["rater_id"]: row["excluded"] for row in raters.every(db)}, [], []
    for row in everyone:
        rater_id = names[row["platform"]][row["account"]]
        if row["consent"]:
            consents.append(
                {"rater_id": rater_id, "consent": row["consent"], "consented_at": _time(row["consented_at"])}
            )
        if row["stopped"] and not excluded[rater_id]:
            raters.set_excluded(db, rater_id, row["stopped"])
            notes.append(
                f"{rater_id} was stopped ({row['stopped']}). Their ratings are kept but don't count, and their items "
                f"go out again. `empdata raters resume {rater_id}` undoes that."
            )
    raters.set_consents(db, consents)
    return notes


def _copy_comments(db: Db, said: Sequence[Row], protocols: dict[str, Protocol], prefix: str) -> Outcome:
    names = _pseudonyms(db, said)
    rows = [
        {"submission": f"{prefix}-{row['handout']}", "item_id": row["item_id"], "comment": row["comment"]}
        | {"protocol": protocols[row["version"]].name, "rater_id": names[row["platform"]][row["account"]]}
        | {"study_round": row["given_in"] or None, "flagged": bool(row["flagged"]), "sent_at": _time(row["sent_at"])}
        for row in said
    ]
    new = stored_comments.save(db, rows)
    note = f"{counted(new, 'answer')} came with a flag or a comment. `empdata comments` shows what raters said."
    return Outcome({"comments": new}, [note] if new else [])


def _pseudonyms(db: Db, rows: Sequence[Row] | Sequence[Participant]) -> dict[str, dict[str, str]]:
    """By platform, then by account."""
    return {
        platform: raters.pseudonyms(db, platform, [row["account"] for row in rows if row["platform"] == platform])
        for platform in sorted({row["platform"] for row in rows})
    }


def _remote(db: Db, protocol: Protocol, name: str) -> Remote:
    """Each named round has its own, so that a rater's answer in one is no duplicate of that in another."""
    # A protocol that was pushed before format 5 has no scale ids in the server database.
    key = resolve_scales(db, protocol).shape, name or None
    known = (remote for remote in remotes.of_target(db, TARGET) if (remote.protocol.shape, remote.study_round) == key)
    return next(known, None) or remotes.add(db, TARGET, "door", protocol, name or None)


def _submission(row: Row, prefix: str) -> Submission:
    return Submission(
        key=f"{prefix}-{row['handout']}",
        item_id=row["item_id"],
        account=row["account"],
        answers=json.loads(row["answers"]) | ({intake.PLACES: json.loads(row["places"])} if row["places"] else {}),
        seconds=row["seconds"],
        at=_time(row["sent_at"]),
        edit=row["edit"],
        state=None if row["state"] == "answered" else row["state"],
        platform=row["platform"],
    )


def _time(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC).replace(tzinfo=None)
