"""Which item a rater gets next, and how many they can expect in all."""

import math
import random

from empdata.annotate.door.rules import allowance_left, is_below_accuracy, is_full, share_left
from empdata.corpora.inbox import people, pool, practice
from empdata.corpora.inbox.database import InboxConnection
from empdata.schemas.config import DoorConfig
from empdata.schemas.outcome import Row
from empdata.schemas.records import Participant

_random = random.SystemRandom()


def choose(box: InboxConnection, rater: Participant, tally: Row, rules: DoorConfig) -> int | None:
    """A task, or None. A rater who has just failed the qualification round is stopped."""
    has_share = not is_full(box, rater, tally)
    if has_share and (exercise := practice.next_task(box, rater)):
        return exercise
    if has_share and (waiting := pool.unseen_checks(box, rater, qualification=True)):
        people.update(box, rater, qualified=False)
        return _random.choice(waiting)
    if not rater["qualified"]:
        if is_below_accuracy(tally["qualifying_passed"], tally["qualifying"], rules):
            people.stop(box, rater, f"not qualified: passed {tally['qualifying_passed']} of {tally['qualifying']}")
            return None
        people.update(box, rater, qualified=True)
    return _check_if_due(box, rater, tally, rules) or (pool.free_task(box, rater) if has_share else None)


def has_item_for(box: InboxConnection, rater: Participant, tally: Row) -> bool:
    """Whether they hold an item, or one that is no check is free for them."""
    if pool.handout(box, rater["rater"]):
        return True
    return not is_full(box, rater, tally) and pool.free_task(box, rater) is not None


def has_more(box: InboxConnection, rater: Participant, rules: DoorConfig) -> bool:
    """Whether their protocol has an item for them, or a last check."""
    tally = pool.tally(box, rater)
    return has_item_for(box, rater, tally) or bool(tally["real"] and _check_if_due(box, rater, tally, rules))


def place(box: InboxConnection, rater: Participant, tally: Row, held: Row, rules: DoorConfig) -> tuple[int, int]:
    """How many items are done, and how many there will be unless others take some.

    Neither number may depend on which items were checks: a rater could tell them by it, and go back to them.
    """
    if held["round"] == "practice":
        return practice.place(box, rater)
    if held["round"] == "qualification":
        waiting = len(pool.unseen_checks(box, rater, qualification=True))
        return tally["qualifying"], tally["qualifying"] + 1 + waiting
    skipped = pool.skips(box, rater, only_checks=True)
    real = min(pool.free_count(box, rater) + (not held["gold"]) - skipped, share_left(box, tally))
    checks = len(pool.unseen_checks(box, rater, qualification=False)) + bool(held["gold"]) + skipped
    left = min(real + _checks_owed(tally, real, checks, rules), allowance_left(rater, tally))
    return tally["answered"], tally["answered"] + max(int(left), 1)


def _check_if_due(box: InboxConnection, rater: Participant, tally: Row, rules: DoorConfig) -> int | None:
    """One check in each run of items, also in a shorter last one, at a place that can't be foreseen."""
    if not rules.gold_rate or tally["answered"] < round(tally["checks"] / rules.gold_rate, 6):
        return None
    unseen, allowed = pool.unseen_checks(box, rater, qualification=False), allowance_left(rater, tally)
    if not unseen or allowed <= 0:
        return None
    real = min(pool.free_count(box, rater), share_left(box, tally))
    owed = _checks_owed(tally, real, len(unseen), rules)
    # Gold that was added after they had finished is not made up for.
    if not owed or (not real and owed > 1):
        return None
    run_ends = math.ceil(round((tally["checks"] + 1) / rules.gold_rate, 6))
    places = min(run_ends - tally["answered"], real + owed, allowed)
    return _random.choice(unseen) if _random.random() * places < 1 else None


def _checks_owed(tally: Row, real_left: int, available: int, rules: DoorConfig) -> int:
    real = tally["answered"] - tally["checks"] + real_left
    due = math.ceil(round(real * rules.gold_rate / (1 - rules.gold_rate), 6))
    return min(max(due - int(tally["checks"]), 0), available)
