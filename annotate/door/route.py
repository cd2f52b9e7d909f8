"""A participant's way through a survey. It is worked out anew each time, from the tasks and their answers."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from empdata.annotate.door.rules import protocol_of
from empdata.corpora.inbox import pool, surveys
from empdata.corpora.inbox.database import InboxConnection
from empdata.corpora.store.withdrawal import account_key
from empdata.schemas.attention import AttentionChecks
from empdata.schemas.hashing import digest
from empdata.schemas.outcome import Row
from empdata.schemas.protocol import Page
from empdata.schemas.records import Participant
from empdata.schemas.survey import CONDITION, CONSENT, Sheet, Survey


@dataclass(frozen=True)
class Stop:
    page: Page
    # None for a page that waits for its retrieved stories.
    task: Row | None
    follows_break: bool = False

    @property
    def is_done(self) -> bool:
        return bool(self.task and self.task["state"] in ("answered", "skipped"))

    @property
    def answers(self) -> Row:
        found: Row = json.loads((self.task or {}).get("answers") or "{}")
        return found


@dataclass(frozen=True)
class Route:
    survey: Survey
    # The first is the consent.
    stops: list[Stop]
    code: str
    # Whether the consent text is no longer the one to which they agreed.
    has_new_terms: bool
    is_finished: bool

    @property
    def next(self) -> Stop | None:
        due = next((stop for stop in self.stops if not stop.is_done), None)
        return self.stops[0] if due and self.has_new_terms else due


def pushed(box: InboxConnection, name: str) -> Survey | None:
    """The survey as it was last pushed."""
    entry = box.recall(f"survey:{name}")
    return _parsed(entry["body"]) if entry else None


def count_failed_checks(box: InboxConnection, survey: Survey, rater: Participant) -> int:
    """Each answer is judged by the attention checks of the page version on which it was given."""
    checks = AttentionChecks(survey, box.recall(f"attention checks:{survey.name}") or {})
    return sum(
        checks.is_failed(row["version"], question, answer, row["ended_at"])
        for row in surveys.list_answered_pages(box, rater)
        if protocol_of(box, row["version"]).name == survey.name
        for question, answer in json.loads(row["answers"]).items()
    )


def routes(box: InboxConnection, rater: Participant, names: Sequence[str] | None = None) -> list[Route]:
    """Of the open surveys that have something for them, in the order pushed. A crowd study leads to one only.

    It records each that they have finished.
    """
    own = rater["study"] and box.recall(f"survey of:{rater['study']}")
    key = account_key(rater["platform"], rater["account"])
    found = [
        _route(box, survey, rater)
        for name in (box.recall("surveys") or () if names is None else names)
        if own in (None, name) and (survey := pushed(box, name)) and key not in box.recall(f"survey:{name}")["imported"]
    ]
    return [route for route in found if route]


def _route(box: InboxConnection, survey: Survey, rater: Participant) -> Route | None:
    # The inbox's secret keeps order and code from being foreseen.
    secret = digest(box.recall("secret"), survey.name, pool.account_of(rater))
    consent = next(iter(surveys.tasks_of(box, survey.first_page.shape, rater)), None)
    if consent is None:
        return None
    is_finished = survey.name in surveys.finished(box, rater)
    stops = [Stop(survey.first_page, consent)]
    condition = stops[0].answers.get(CONDITION)
    for block in survey.blocks:
        pages = [page for page in block if not page.conditions or condition in page.conditions]
        found = _block(box, survey, pages, rater, secret)
        if is_finished:
            # Only analogies that were written for them later are still to do.
            found = [stop for stop in found if stop.is_done or block[0].items == "analogies"]
        elif pages and not found:
            if block[0].items != "retrieved":
                return None
            found = [Stop(form, None) for page in pages for form in survey.compiled[page.name]]
        stops += found
    first = protocol_of(box, consent["version"]).by_name[CONSENT].prompt if stops[0].is_done else None
    route = Route(survey, stops, secret[:8].upper(), survey.consent not in (first, rater["consent"]), is_finished)
    if route.next or is_finished:
        return route
    surveys.finish(box, rater, survey.name, survey.title, route.code)
    return replace(route, is_finished=True)


def _block(box: InboxConnection, survey: Survey, pages: list[Sheet], rater: Participant, secret: str) -> list[Stop]:
    units: dict[str, list[tuple[Page, Row]]] = defaultdict(list)
    for form in (form for page in pages for form in survey.compiled[page.name]):
        for task in surveys.tasks_of(box, form.shape, rater):
            units[task["unit"]].append((form, task))
    # Items that were begun keep their place, whatever is added later.
    order = sorted(units, key=lambda unit: (units[unit][0][1]["handout"] or float("inf"), digest(secret, unit)))
    stops = []
    for at, unit in enumerate(order[: survey.per_participant]):
        rests = bool(at and survey.break_every and at % survey.break_every == 0)
        for place, (form, task) in enumerate(units[unit]):
            stops.append(Stop(form, task, rests and not place))
            if task["state"] == "skipped":
                break
    return stops


@lru_cache(maxsize=32)
def _parsed(body: str) -> Survey:
    return Survey.model_validate_json(body)
