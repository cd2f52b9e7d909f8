"""Take an answer, or a change of one. Both screens and all surveys come through here."""

from collections.abc import Mapping
from contextlib import suppress

from empdata.annotate.door.rules import allowance_left, is_below_accuracy, is_full, protocol_of, rules_of
from empdata.annotate.door.view import COMMENT_LENGTH, Notice, RefusedError
from empdata.corpora.inbox import comments, people, pool
from empdata.corpora.inbox.database import InboxConnection
from empdata.schemas.items import reordered
from empdata.schemas.outcome import Row
from empdata.schemas.protocol import FormError, Page
from empdata.schemas.records import Comment, Participant
from empdata.schemas.survey import CONSENT

# How many of their latest answers a rater may change.
RECENT = 10
_AFTER: dict[str, Notice] = {"answered": "replaced", "late": "replaced", "skipped": "unskipped"}
_PRACTISED = ("practice", "reviewed")


def changeable(box: InboxConnection, rater: Participant) -> list[int]:
    """The handouts that they may go back to, the last one first. Gold items are among them like any other.

    Whatever a verdict rests on is closed once the rater has heard it, so that answers can't be tried out.
    """
    if rater["stopped"] or rater["declined"]:
        return []
    latest = pool.latest_ended(box, rater["rater"], RECENT)
    if latest and isinstance(page := protocol_of(box, latest[0]["version"]), Page):
        # A survey's order is part of its design, so only the last page. Its task is closed if its text was rejected.
        return [] if page.page == CONSENT or not latest[0]["open"] else [latest[0]["handout"]]
    # Each protocol has a first round of its own.
    unjudged = None if rater["qualified"] else rater["instructed"]
    latest = [row for row in latest if row["round"] != "qualification" or row["shape"] == unjudged]
    # A pilot's answers are what its wording led to, so they close with it.
    latest = [row for row in latest if row["given_in"] == pool.open_round(box, row["shape"])]
    latest = [row for row in latest if row["round"] not in ("survey", "practice")]
    return [row["handout"] for row in latest if row["handout"] > rater["forgiven"]]


def take(
    box: InboxConnection, rater: Participant, held: Row, answers: Mapping[str, object] | None, now: float
) -> Notice:
    """`answers` is None for a skip. The same again changes nothing."""
    before = held["state"]
    if answers is None:
        return _skip(box, held, now)
    if is_closed_page(held):
        return _submit_closed_page(box, held, answers, now)
    protocol = protocol_of(box, held["version"])
    checked = protocol.check(answers, held["texts"], can_mend=True)
    if before in ("answered", "late", *_PRACTISED) and checked == held["answers"]:
        return "late" if before == "late" else ""
    if before in _PRACTISED:
        raise RefusedError(409, "You have answered this practice item already. Reload the page to go on.")
    if before in _AFTER and held["handout"] not in changeable(box, rater):
        raise RefusedError(409, "Not saved: you had finished this before, and it can no longer be changed.")
    if held["round"] == "survey":
        pool.end(box, held, "answered", checked, None, now)
        return _AFTER.get(before, "")
    if held["round"] == "practice":
        pool.end(box, held, "practice", checked, None, now)
        return ""
    # After its time an item is still theirs, unless it was filled meanwhile or they have had their share.
    is_theirs = before in ("open", "answered") or _has_room(box, rater, held)
    in_own_order = protocol.renamed(checked, reordered(protocol.letters, held["places"]))
    passed = protocol.passes(held["gold"], in_own_order) if held["gold"] else None
    pool.end(box, held, "answered" if is_theirs else "late", checked, passed, now)
    _apply_limits(box, rater, frees_held=held["open"] and before not in ("open", "answered"))
    return _AFTER.get(before, "") if is_theirs else "late"


def is_closed_page(assignment: Row) -> bool:
    """Whether this is a survey's page whose text was rejected, dropped or removed. No response may show it."""
    return assignment["round"] == "survey" and not assignment["open"]


def _submit_closed_page(box: InboxConnection, assignment: Row, answers: Mapping[str, object], now: float) -> Notice:
    """Keep a valid first answer, which counts if the text is approved again. An invalid one can't be corrected."""
    if assignment["state"] not in _AFTER:
        with suppress(FormError):
            checked = protocol_of(box, assignment["version"]).check(answers, assignment["texts"], can_mend=True)
            pool.end(box, assignment, "answered", checked, None, now)
    return "taken-out"


def take_comment(box: InboxConnection, held: Row, comment: Comment, now: float) -> None:
    text = comment.text.strip()
    if len(text) > COMMENT_LENGTH:
        raise RefusedError(
            422, f"Not saved yet. Please shorten your comment to {COMMENT_LENGTH:,} characters. It has {len(text):,}."
        )
    comments.save(box, held["handout"], Comment(comment.flagged, text), now)


def _has_room(box: InboxConnection, rater: Participant, held: Row) -> bool:
    if not held["gold"] and held["taken"] >= held["quota"]:
        return False
    tally = pool.tally(box, rater)
    # A share is one of the open items, and says nothing about an item whose protocol was closed meanwhile.
    return not is_full(box, rater, tally) if held["open"] else allowance_left(rater, tally) > 0


def _skip(box: InboxConnection, held: Row, now: float) -> Notice:
    if held["state"] in (*_AFTER, *_PRACTISED):
        return "" if held["state"] == "skipped" else "kept"
    if held["round"] == "qualification":
        raise RefusedError(400, "The items of the first round can't be skipped.")
    if not held["texts"]:
        raise RefusedError(400, "This page can't be skipped.")
    pool.end(box, held, "skipped", {}, None, now)
    return ""


def _apply_limits(box: InboxConnection, rater: Participant, *, frees_held: bool) -> None:
    tally, rules = pool.tally(box, rater), rules_of(box)
    if frees_held and is_full(box, rater, tally):
        pool.release(box, rater=rater["rater"])
    failed, judged = tally["failed"], tally["judged"]
    if failed >= rules.pause_after and is_below_accuracy(judged - failed, judged, rules) and not rater["stopped"]:
        people.stop(box, rater, f"paused: failed {failed} of {judged} checks")
