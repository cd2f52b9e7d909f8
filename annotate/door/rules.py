"""The study's settings and protocols as the last push left them in the inbox."""

import math
from functools import lru_cache

from empdata.corpora.inbox.database import InboxConnection
from empdata.schemas.config import DoorConfig
from empdata.schemas.outcome import Row
from empdata.schemas.protocol import Protocol, stored
from empdata.schemas.records import Participant


def rules_of(box: InboxConnection) -> DoorConfig:
    return DoorConfig.model_validate(box.recall("rules") or {})


def protocol_of(box: InboxConnection, version: str) -> Protocol:
    return _parsed(box.recall(f"protocol:{version}"))


@lru_cache(maxsize=256)
def _parsed(body: str) -> Protocol:
    return stored(body)


def share_left(box: InboxConnection, tally: Row) -> int:
    return max(math.ceil(round(rules_of(box).max_share * tally["items"], 6)) - int(tally["real"]), 0)


def allowance_left(rater: Participant, tally: Row) -> float:
    return float((rater["allowance"] or math.inf) - tally["in_all"])


def is_full(box: InboxConnection, rater: Participant, tally: Row) -> bool:
    """Whether a rater has had their share."""
    return share_left(box, tally) == 0 or allowance_left(rater, tally) <= 0


def is_below_accuracy(passed: int, of: int, rules: DoorConfig) -> bool:
    return passed < round(rules.min_accuracy * of, 6)
