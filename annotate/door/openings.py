"""The protocols that are open at the door, and which of them a rater works on."""

import json
from typing import NamedTuple

from empdata.annotate.door import schedule
from empdata.annotate.door.rules import protocol_of, rules_of
from empdata.corpora.inbox import pool
from empdata.corpora.inbox.database import InboxConnection
from empdata.schemas.protocol import CURATION, Protocol
from empdata.schemas.records import Participant


class Opening(NamedTuple):
    protocol: Protocol
    # The Label Studio project whose screen is used, if not the light page.
    project: str | None


def openings(box: InboxConnection) -> list[Opening]:
    """The last one pushed comes first."""
    if (version := box.recall("version")) is None:
        return []
    pushed = [(version, box.recall("project")), *(box.recall("also open") or ())]
    return [Opening(protocol_of(box, version), project) for version, project in pushed]


def add(box: InboxConnection, new: Opening) -> list[str]:
    """Gives the others that stay open. Curators work alone, since they see texts that raters must not."""
    name = new.protocol.name
    others = [one for one in openings(box) if one.protocol.name not in (name, CURATION) and name != CURATION]
    box.remember(f"protocol:{new.protocol.version}", new.protocol.body)
    _keep(box, [new, *others])
    return [one.protocol.name for one in others]


def close(box: InboxConnection, name: str) -> None:
    _keep(box, [one for one in openings(box) if one.protocol.name != name])


def _keep(box: InboxConnection, kept: list[Opening]) -> None:
    pushed = [(one.protocol.version, one.project) for one in kept]
    version, project = pushed[0] if pushed else (None, None)
    for key, value in {"version": version, "project": project, "also open": pushed[1:]}.items():
        box.remember(key, value)
    pool.close_all_but(box, [one.protocol.shape for one in kept])


def is_for(box: InboxConnection, rater: Participant, name: str) -> bool:
    """A crowd study leads to one protocol, and an invitation may name some."""
    if of_study := rater["study"] and box.recall(f"protocol of:{rater['study']}"):
        return bool(of_study == name)
    return not rater["protocols"] or name in json.loads(rater["protocols"])


def current(box: InboxConnection, rater: Participant) -> Opening | None:
    """They finish the one whose instructions they have read before they go on to another."""
    every = openings(box)
    theirs = [one for one in every if is_for(box, rater, one.protocol.name)]
    if len(every) < 2 or not theirs:
        return next(iter(theirs), None)
    theirs.sort(key=lambda one: one.protocol.shape != rater["instructed"])
    for one in (*theirs, theirs[0]):
        rater["shape"] = one.protocol.shape
        if len(theirs) == 1 or schedule.has_more(box, rater, rules_of(box)):
            break
    return one
