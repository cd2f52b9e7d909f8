"""`survey status`: how far each participant is, and whether `survey score` counts them."""

import json
from collections import Counter, defaultdict

from empdata.annotate.door.route import Route, count_failed_checks, pushed, routes
from empdata.annotate.door.rules import protocol_of
from empdata.corpora.inbox import people, surveys
from empdata.corpora.inbox.database import Inbox
from empdata.corpora.store import judgments, raters
from empdata.pipelines.surveys.options import find_offered_options, load_pages
from empdata.pipelines.surveys.responses import Panel, failures, left_out, stored_answers, survey_named
from empdata.schemas.errors import counted
from empdata.schemas.outcome import Outcome, Row
from empdata.schemas.survey import CONDITION, CONSENT, Survey

COLUMNS = ("rater", "name", "survey", "condition", "answered", "pages", "failed_checks", "code", "counted", "reason")


def progress(panel: Panel) -> Outcome:
    with panel.store.read() as db:
        everyone, names = raters.every(db), judgments.protocol_names(db)
    pseudonym = {(row["platform"], row["account"]): row["rater_id"] for row in everyone}
    account = {row["rater_id"]: row["account"] for row in everyone}
    at_door, known = defaultdict[str, list[Row]](list), dict[str, Survey | None]()
    with Inbox.of(panel.store.folder).transaction() as box:
        known = {name: pushed(box, name) for name in surveys.names(box)}
        for rater in people.every(box):
            who = {"rater": pseudonym.get((rater["platform"], rater["account"])), "name": rater["account"]}
            for route in routes(box, rater, list(known)):
                failed = {"failed_checks": count_failed_checks(box, route.survey, rater)}
                pages = [protocol_of(box, row["version"]) for row in surveys.list_answered_pages(box, rater)]
                seen = {"seen_pages": [page for page in pages if page.name == route.survey.name]}
                at_door[route.survey.name].append(who | _of_route(route) | failed | seen)
    rows, notes = list[Row](), list[str]()
    for name in dict.fromkeys([*known, *names]):
        if survey := survey_named(name, panel.store) or known.get(name):
            own = _with_verdicts(panel, survey, at_door[name], account)
            reasons = Counter(row["reason"] for row in own if not row["counted"])
            others = "".join(f" Not counted ({reason}): {count}." for reason, count in reasons.items())
            notes.append(f"{name}: scores rest on {counted(len(own) - reasons.total(), 'participant')}.{others}")
            rows += own
    columns = (*COLUMNS, "offered") if any(row["offered"] for row in rows) else COLUMNS
    return Outcome({}, notes, [{key: row.get(key) for key in columns} for row in rows], columns)


def _of_route(route: Route) -> Row:
    return {
        "condition": route.stops[0].answers.get(CONDITION),
        "answered": sum(stop.is_done for stop in route.stops[1:]),
        "pages": len(route.stops) - 1,
        "code": route.code if route.is_finished else None,
    }


def _with_verdicts(panel: Panel, survey: Survey, at_door: list[Row], account: dict[str, str]) -> list[Row]:
    """Those at the door, and then those whom only the store knows, such as imported ones."""
    answers = stored_answers(panel.store, survey)
    reasons, failed, given = left_out(panel, survey, answers), failures(panel.store, survey, answers), defaultdict(list)
    with panel.store.read() as db:
        stored_pages = load_pages(db, answers)
    for row in answers:
        given[row["rater"]].append(row)
    rows = list(at_door)
    for rater in sorted(given.keys() - {row["rater"] for row in at_door}):
        pages = {(row["version"], row["item"]) for row in given[rater] if row["question"] not in (CONSENT, CONDITION)}
        condition = next((row["value"] for row in given[rater] if row["question"] == CONDITION), None)
        row = {"rater": rater, "name": account[rater], "condition": condition, "answered": len(pages)}
        seen = [stored_pages[version] for version in sorted({answer["version"] for answer in given[rater]})]
        rows.append(row | {"failed_checks": failed[rater], "seen_pages": seen})
    offered = find_offered_options(survey, {page.version: page for row in rows for page in row["seen_pages"]}.values())
    for row in rows:
        seen_keys = {(question.name, question.signature) for page in row["seen_pages"] for question in page.questions}
        lists = [f"{key[0]}: {json.dumps(offered[key], ensure_ascii=False)}" for key in offered if key in seen_keys]
        row["offered"] = "; ".join(lists) or None
        reason = reasons.get(row["rater"]) if row["rater"] in given else "no answers"
        if reason == "no answers" and row["answered"]:
            reason = "no answers pulled"
        row |= {"survey": survey.name, "counted": reason is None, "reason": reason}
    return rows
