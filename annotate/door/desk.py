"""The study's rules, the same behind both screens: who gets which item, and which answers are accepted."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace

from empdata.annotate.door import answering, openings, schedule
from empdata.annotate.door.feedback import feedback
from empdata.annotate.door.rules import is_full, protocol_of, rules_of
from empdata.annotate.door.view import Notice, RefusedError, Step, View
from empdata.annotate.tasks import Task
from empdata.corpora.inbox import comments, people, pool, practice, surveys
from empdata.corpora.inbox.database import Inbox, InboxConnection
from empdata.corpora.inbox.withdrawal import is_withdrawn
from empdata.schemas.items import reordered
from empdata.schemas.outcome import Row
from empdata.schemas.protocol import Protocol
from empdata.schemas.records import Comment, Participant

CONSENT = """This is a research study. You will read short texts and give your own view of them. Some describe \
painful events, such as illness or loss.

Taking part is your choice. You may skip any item, and stop at any time by closing the page.

We record your answers and how long each takes. They may be published in a dataset, under a made-up name and never \
under yours. To ask a question or to have your answers removed, write to the person who invited you."""
PROLIFIC = "prolific"
# By how the stored reason starts. The team's own words for an exclusion were not written for the rater.
_WHY_STOPPED = {
    "not qualified": "Too many of your answers in the first round differed from the ones that the team expects.",
    "paused": "Some items are checks with a clear answer, and too many of your answers to them differed from it.",
    "returned on Prolific": "You returned this study on Prolific.",
    "rejected on Prolific": "Your submission was rejected on Prolific.",
    "": "The study's team has ended your part in it, and will not use your answers.",
}


@dataclass(frozen=True)
class Desk:
    inbox: Inbox

    def admit(self, link: str) -> tuple[Participant, str | None]:
        """The rater behind a link, and the Label Studio project once they may see its screen."""
        with self._visit(link) as (box, rater):
            if not any(one.project for one in openings.openings(box)) or not (own := openings.current(box, rater)):
                return rater, None
            is_ready = self._step_before_rating(box, rater, own.protocol) in (None, "stopped")
            return rater, own.project if is_ready else None

    def view(self, link: str, *, hand_out: bool = True) -> View:
        """Where the rater stands. If they are to rate and hold no item, they get one."""
        with self._visit(link) as (box, rater):
            rules = rules_of(box)
            if hand_out:
                pool.release(box, given_before=time.time() - rules.hold_minutes * 60)
            if (own := openings.current(box, rater)) is None:
                return _without_protocol(box, rater)
            protocol, project = own
            # A new invitation or crowd study may have taken them to another protocol.
            if hand_out and (left := pool.handout(box, rater["rater"])) and left["shape"] != protocol.shape:
                pool.release(box, rater=rater["rater"])
            step, held, tally = self._step_before_rating(box, rater, protocol), None, pool.tally(box, rater)
            # Before consent and the qualification round, which would take their time for nothing.
            if hand_out and is_yet_to_work(box, rater) and not schedule.has_item_for(box, rater, tally):
                step = "no_work"
            if step is None and hand_out and (practised := practice.to_review(box, rater)):
                step, held = "feedback", pool.handout(box, rater["rater"], practised)
            if step is None and hand_out:
                held = pool.handout(box, rater["rater"])
                if held is None and (task_id := schedule.choose(box, rater, tally, rules)):
                    pool.hand_out(box, task_id, rater["rater"], protocol.version, time.time(), len(protocol.letters))
                    held = pool.handout(box, rater["rater"])
            if step is None:
                step = "rate" if held or not hand_out else self._without_item(box, rater, tally)
            answered, total = schedule.place(box, rater, tally, held, rules) if held else (tally["in_all"], 0)
            view = view_for(box, rater, step, held)
            view = replace(view, protocol=view.protocol or protocol, consent=rules.consent or CONSENT)
            is_reworded = step == "instructions" and rater["instructed"] == protocol.shape
            view = replace(view, edition=_edition(box, protocol), is_reworded=is_reworded)
            # Label Studio's screen can't show an expected answer, so practice is on the light page.
            return replace(view, project=None if view.practising else project, answered=answered, total=total)

    def view_of(self, link: str, number: int, *, to_change: bool = False) -> View:
        """One of their own items, whether or not it is the current one."""
        current = self.view(link, hand_out=not to_change)
        if current.handout == number:
            return current
        with self._visit(link) as (box, rater):
            held = self._own(box, rater, number)
            if answering.is_closed_page(held):
                raise RefusedError(409, "The study's team has taken that page out of the survey.")
            if to_change and number not in answering.changeable(box, rater):
                raise RefusedError(409, "That answer can no longer be changed.")
            view = view_for(box, rater, "page" if held["round"] == "survey" else "rate", held)
            return replace(view, earlier=held["answers"] or {}, comment=comments.of_handout(box, number))

    def consent(self, link: str, *, agreed: bool, seen: str | None = None) -> Notice:
        """`seen` is that of the page on which they decided."""
        with self._visit(link) as (box, rater):
            text = rules_of(box).consent or CONSENT
            if agreed and seen not in (None, View("consent", consent=text).seen):
                return "changed"
            people.update(box, rater, declined=not agreed)
            if agreed:
                people.update(box, rater, consent=text, consented_at=time.time())
            else:
                pool.release(box, rater=rater["rater"])
        return ""

    def begin(self, link: str, seen: str | None = None) -> Notice:
        with self._visit(link) as (box, rater):
            own = openings.current(box, rater)
            if own and self._step_before_rating(box, rater, own.protocol) == "instructions":
                shape = own.protocol.shape
                if seen not in (None, _edition(box, own.protocol) or shape):
                    return "changed"
                people.update(box, rater, instructed=shape, has_read=own.protocol.version)
        return ""

    def go_on(self, link: str, number: int) -> Notice:
        """They have read a practice item's expected answer."""
        with self._visit(link) as (box, rater):
            practice.set_reviewed(box, self._own(box, rater, number)["handout"])
        return ""

    def submit(
        self, link: str, number: int, answers: Mapping[str, object] | None, comment: Comment | None = None
    ) -> Notice:
        """Take an answer, or a skip if there is none. The comment is saved with it, or neither is."""
        with self._visit(link) as (box, rater):
            held = self._own(box, rater, number)
            if box.recall("also open"):
                rater["shape"] = held["shape"]
            now = time.time()
            if comment is not None:
                answering.take_comment(box, held, comment, now)
            return answering.take(box, rater, held, answers, now)

    def protocol(self, version: str) -> Protocol | None:
        with self.inbox.transaction() as box:
            return protocol_of(box, version) if box.recall(f"protocol:{version}") else None

    def save_draft(self, link: str, number: int, draft: object) -> None:
        with self._visit(link) as (box, rater):
            pool.save_draft(box, rater["rater"], self._own(box, rater, number)["handout"], draft)

    def enter(self, study_link: str, participant: str, session: str) -> str:
        """A personal link for a crowd worker, while the study has places."""
        with self.inbox.transaction() as box:
            entrance = people.entrance(box, secret=study_link)
            if entrance is None:
                raise RefusedError(403, "This study link is not valid.")
            rater = people.find(box, PROLIFIC, participant)
            if (rater and not people.has_link(box, rater)) or is_withdrawn(box, PROLIFIC, participant):
                raise RefusedError(403, "Your access to this study has ended.")
            if rater and rater["study"] == entrance["study"]:
                # An id alone is no secret: other researchers know it too.
                if rater["session"] != session:
                    raise RefusedError(403, "Please open the study from Prolific again, or use the tab that you had.")
                return people.new_link(box, rater)
            idle_before = time.time() - rules_of(box).hold_minutes * 60
            if people.places_taken(box, entrance["study"], idle_before) >= entrance["places"]:
                raise RefusedError(403, "This study is full. Try again in a minute, or return it on Prolific.")
            rater = people.add(box, PROLIFIC, participant)
            allowance = pool.tally(box, rater)["in_all"] + entrance["items"]
            people.update(box, rater, study=entrance["study"], session=session, entered_at=time.time())
            people.update(box, rater, allowance=allowance, has_place=True)
            return people.new_link(box, rater)

    @contextmanager
    def _visit(self, link: str) -> Iterator[tuple[InboxConnection, Participant]]:
        with self.inbox.transaction() as box:
            rater = people.by_link(box, link)
            if rater is None:
                raise RefusedError(403, "This link is not valid. Ask the person who invited you for a new one.")
            yield box, rater

    def _own(self, box: InboxConnection, rater: Participant, number: int) -> Row:
        held = pool.handout(box, rater["rater"], number)
        if held is None or rater["declined"]:
            raise RefusedError(403, "This item was not given to you.")
        return held

    def _step_before_rating(self, box: InboxConnection, rater: Participant, protocol: Protocol) -> Step | None:
        if rater["declined"]:
            return "declined"
        if rater["consent"] != (rules_of(box).consent or CONSENT):
            return "consent"
        if rater["stopped"]:
            return "stopped"
        has_read = rater["instructed"] == protocol.shape and _edition(box, protocol) in ("", rater["has_read"])
        return None if has_read else "instructions"

    def _without_item(self, box: InboxConnection, rater: Participant, tally: Row) -> Step:
        if rater["stopped"]:
            return "stopped"
        may_wait = not rater["study"] and not is_full(box, rater, tally) and pool.may_come_free(box, rater)
        return "wait" if may_wait else "done"


def _edition(box: InboxConnection, protocol: Protocol) -> str:
    """Rounds are there to try wordings, so with them any rewording sends raters to the instructions again."""
    return protocol.version if box.recall(f"has rounds:{protocol.name}") else ""


def _without_protocol(box: InboxConnection, rater: Participant) -> View:
    """Whoever has worked on one that is now closed is done, and a crowd worker needs their code."""
    answered = pool.tally(box, rater)["in_all"]
    if is_yet_to_work(box, rater):
        return view_for(box, rater, "no_work")
    if not answered and not pool.has_worked_since_entry(box, rater):
        return view_for(box, rater, "closed")
    return replace(view_for(box, rater, "stopped" if rater["stopped"] else "done"), answered=answered)


def is_yet_to_work(box: InboxConnection, rater: Participant) -> bool:
    """Whether this is a crowd worker who may take part, and has done nothing in their study so far."""
    may_take_part = rater["study"] and not rater["declined"] and not rater["stopped"]
    return bool(may_take_part) and not pool.has_worked_since_entry(box, rater)


def view_for(box: InboxConnection, rater: Participant, step: Step, held: Row | None = None) -> View:
    """What every page has, in a survey too."""
    entrance = people.entrance(box, study=rater["study"]) if rater["study"] else None
    recent = answering.changeable(box, rater)
    if held and held["handout"] in recent:
        recent = recent[recent.index(held["handout"]) + 1 :]
    view = View(
        step,
        name=rater["account"],
        contact=rules_of(box).contact
        or ("the researcher, through Prolific" if entrance else "the person who invited you"),
        door=box.recall("id"),
        previous=next(iter(recent), None),
        why_stopped=next(why for start, why in _WHY_STOPPED.items() if (rater["stopped"] or "").startswith(start)),
        code=entrance["codes"].get(step) if entrance else None,
    )
    if held is None:
        finished = () if entrance else surveys.finished(box, rater).values()
        return replace(view, codes={row["title"]: row["code"] for row in finished})
    protocol = protocol_of(box, held["version"])
    return replace(
        view,
        protocol=protocol,
        practising=held["round"] == "practice",
        feedback=feedback(protocol, held) if step == "feedback" else None,
        handout=held["handout"],
        task=Task("", (), reordered(held["texts"], held["places"]), tuple(held["summaries"])),
        draft=held["draft"],
        qualifying=held["round"] == "qualification",
        is_survey=held["round"] == "survey",
    )
