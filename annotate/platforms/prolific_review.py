"""What to do about each submission on Prolific."""

from empdata.annotate.door.desk import PROLIFIC
from empdata.annotate.door.route import count_failed_checks, routes
from empdata.annotate.door.rules import is_full
from empdata.annotate.platforms.prolific_api import status_of
from empdata.annotate.platforms.prolific_study import NO_WORK
from empdata.corpora.inbox import people, pool, surveys
from empdata.corpora.inbox.database import InboxConnection
from empdata.schemas.errors import counted
from empdata.schemas.outcome import Row
from empdata.schemas.records import Json, Participant

COLUMNS = ("submission", "participant", "rater", "status", "answered", "advice", "reason")
ADVICE = ("approve", "review", "return")
_NOTHING_LEFT = ("return", "no item was left for them")


def review(box: InboxConnection, study_id: str, submission: Json) -> Row:
    """Someone who left gives up their place."""
    status = status_of(submission)
    rater = people.find(box, PROLIFIC, submission["participant_id"])
    answered = pool.tally(box, rater)["answered"] if rater else 0
    if rater and rater["study"] == study_id and rater["has_place"] and status in ("RETURNED", "TIMED OUT", "REJECTED"):
        _free_place(box, rater, status, answered)
    advice, reason = ("none", None) if status != "AWAITING REVIEW" else _advice(box, study_id, submission, rater)
    cells = (submission["id"], submission["participant_id"], None, status, answered, advice, reason)
    return dict(zip(COLUMNS, cells, strict=True))


def _free_place(box: InboxConnection, rater: Participant, status: str, answered: int) -> None:
    people.update(box, rater, has_place=False)
    pool.release(box, rater=rater["rater"])
    if status == "TIMED OUT" or rater["stopped"]:
        return
    if answered and not pool.has_worked_since_entry(box, rater):
        # All their answers are from an earlier study, and go on counting.
        people.update(box, rater, allowance=answered)
    else:
        people.stop(box, rater, f"{status.lower()} on Prolific")


def _advice(box: InboxConnection, study_id: str, submission: Json, rater: Participant | None) -> tuple[str, str | None]:
    if rater is None:
        return "review", "never came to the door"
    if rater["stopped"] or rater["declined"]:
        return "review", rater["stopped"] or "did not consent"
    tally, code = pool.tally(box, rater), submission["study_code"]
    is_idle = rater["study"] == study_id and not pool.has_worked_since_entry(box, rater)
    if code == NO_WORK:
        return _NOTHING_LEFT if is_idle else ("review", "found no item at first, but has answered since")
    if is_idle and tally["answered"]:
        return "review", "has answers only from an earlier study"
    if box.recall(f"survey of:{study_id}"):
        doubt = _doubt_of_survey(box, rater | {"study": study_id})
        return "review" if doubt else "approve", doubt
    if tally["answered"] and is_full(box, rater, tally):
        return "approve", None
    if code != (people.entrance(box, study=study_id) or {}).get("codes", {}).get("done"):
        return "review", "stopped early, and has no completion code"
    if is_idle:
        return _NOTHING_LEFT
    if pool.skips(box, rater) > tally["answered"]:
        return "review", "skipped more items than they answered"
    if not tally["answered"]:
        return "review", "began, but the items ran out before an answer counted; pay for their time"
    return "approve", "the items ran out"


def _doubt_of_survey(box: InboxConnection, rater: Participant) -> str | None:
    route = next(iter(routes(box, rater, surveys.names(box))), None)
    if route is None or not route.is_finished:
        return "did not finish the survey" if route else "the survey is no longer open"
    failures = count_failed_checks(box, route.survey, rater)
    return f"failed {counted(failures, 'attention check')}" if failures > route.survey.failures_allowed else None
