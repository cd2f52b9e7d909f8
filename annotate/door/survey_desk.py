"""The desk while surveys are open: a participant gets their pages in turn, and then a completion code."""

import random
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from empdata.annotate.door.desk import Desk, is_yet_to_work, view_for
from empdata.annotate.door.route import Route, Stop, routes
from empdata.annotate.door.view import Notice, RefusedError, View
from empdata.corpora.inbox import people, pool, surveys
from empdata.corpora.inbox.database import InboxConnection
from empdata.corpora.store.items import text_item_id
from empdata.schemas.outcome import Row
from empdata.schemas.records import Participant
from empdata.schemas.survey import CONDITION, CONSENT

# A text's vector, by a model with these settings.
Embed = Callable[[Row, str], np.ndarray]
_random = random.SystemRandom()


@dataclass(frozen=True)
class SurveyDesk(Desk):
    embed: Embed

    def view(self, link: str, *, hand_out: bool = True) -> View:
        if not self._has_surveys():
            return super().view(link, hand_out=hand_out)
        with self._visit(link) as (box, rater):
            route, stop = _place(box, rater)
            if rater["declined"] or rater["stopped"] or not route or not stop or stop.task:
                return _view(box, rater, route, stop)
            story = next(one.answers["story"] for one in route.stops if one.answers.get("story"))
            models = box.recall(f"survey:{route.survey.name}")["retrievers"]
        # Outside the transaction, which would hold up every other participant.
        vectors = {name: self.embed(settings, story) for name, settings in models.items()}
        with self._visit(link) as (box, rater):
            route, stop = _place(box, rater)
            if route and stop and not stop.task:
                _retrieve(box, rater, route, vectors)
            return _view(box, rater, *_place(box, rater))

    def consent(self, link: str, *, agreed: bool, seen: str | None = None) -> Notice:
        if not self._has_surveys():
            return super().consent(link, agreed=agreed, seen=seen)
        with self._visit(link) as (box, rater):
            route, stop = _place(box, rater)
            is_asked = agreed and stop and stop.page.page == CONSENT
            if is_asked and seen not in (None, _view(box, rater, route, stop).seen):
                return "changed"
            people.update(box, rater, declined=not agreed)
            if is_asked and route and stop:
                people.update(box, rater, consent=route.survey.consent, consented_at=time.time())
                if stop.is_done:
                    return ""
                answers = {CONSENT: "yes"}
                if conditions := route.survey.conditions:
                    given = surveys.conditions_given(box, stop.page.shape)
                    answers[CONDITION] = min(conditions, key=lambda name: (given.count(name), _random.random()))
                pool.end(box, _hand_out(box, rater, stop), "answered", answers, None, time.time())
        return ""

    def begin(self, link: str, seen: str | None = None) -> Notice:
        """Ends a break."""
        if not self._has_surveys():
            return super().begin(link, seen)
        with self._visit(link) as (box, rater):
            stop = _place(box, rater)[1]
            if stop and stop.follows_break:
                _hand_out(box, rater, stop)
        return ""

    def _has_surveys(self) -> bool:
        with self.inbox.transaction() as box:
            return bool(box.recall("surveys"))


def _place(box: InboxConnection, rater: Participant) -> tuple[Route | None, Stop | None]:
    """The survey that they are in, and its next page."""
    every = routes(box, rater)
    route = next((one for one in every if one.next), every[-1] if every else None)
    return route, route.next if route else None


def _view(box: InboxConnection, rater: Participant, route: Route | None, stop: Stop | None) -> View:
    if stop is None and is_yet_to_work(box, rater):
        return view_for(box, rater, "no_work")
    if route is None:
        return view_for(box, rater, "closed")
    if rater["declined"] or rater["stopped"] or stop is None:
        view = view_for(box, rater, "declined" if rater["declined"] else "stopped" if rater["stopped"] else "done")
    elif stop.page.page == CONSENT:
        view = view_for(box, rater, "consent")
    elif stop.follows_break and stop.task and not stop.task["handout"]:
        view = view_for(box, rater, "break")
    else:
        view = view_for(box, rater, "page", _hand_out(box, rater, stop))
    survey, done = route.survey, sum(one.is_done for one in route.stops[1:])
    view = replace(view, protocol=view.protocol or survey.first_page, is_survey=True)
    return replace(view, consent=survey.consent, warning=survey.warning, answered=done, total=len(route.stops) - 1)


def _hand_out(box: InboxConnection, rater: Participant, stop: Stop) -> Row:
    assert stop.task
    if stop.task["state"] != "open":
        # One page at a time: an earlier one may have been taken out of the survey meanwhile.
        pool.release(box, rater=rater["rater"])
        pool.hand_out(box, stop.task["task_id"], rater["rater"], stop.page.version, time.time())
    held = pool.handout(box, rater["rater"], stop.task["handout"])
    assert held
    return held


def _retrieve(box: InboxConnection, rater: Participant, route: Route, vectors: dict[str, np.ndarray]) -> None:
    """Each model's best story. Where two agree, chance decides which of them gets its second best."""
    found: dict[str, Row] = {}
    for name in _random.sample(list(vectors), len(vectors)):
        taken = [row["text_id"] for row in found.values()]
        stories = [row for row in surveys.library(box, route.survey.name, name) if row["text_id"] not in taken]
        if not stories:
            raise RefusedError(503, "There is no story for you just now. Yours is saved; please try again later.")
        matrix = np.frombuffer(b"".join(row["vector"] for row in stories), np.float32).reshape(len(stories), -1)
        found[name] = stories[int(np.argmax(matrix @ vectors[name]))]
    tasks = [
        {"item_id": text_item_id(story["text_id"]), "shape": stop.page.shape, "unit": stop.page.occasion}
        | {"owner": pool.account_of(rater), "text_ids": [story["text_id"]], "texts": [story["text"]]}
        for stop in route.stops
        if not stop.task and (story := found[stop.page.occasion])
    ]
    surveys.put(box, tasks)
