"""Who may take a study on Prolific, given the studies before it.

People are listed by id, since Prolific's filter on earlier studies needs those to be reviewed and paid.
"""

from collections.abc import Collection

from empdata.annotate.door.desk import PROLIFIC
from empdata.annotate.door.route import pushed, routes
from empdata.annotate.platforms.prolific_api import ProlificApi
from empdata.corpora.inbox import people, surveys
from empdata.corpora.inbox.database import Inbox, InboxConnection
from empdata.schemas.errors import InputError, counted, listing, quoted, suggestion
from empdata.schemas.records import Json, Participant

ALLOWED, BLOCKED = "custom_allowlist", "custom_blocklist"


def follow_up(api: ProlificApi, earlier: list[Json]) -> Json:
    """The last study's screeners and devices, and nobody who took any of the earlier studies."""
    if not earlier:
        return {}
    last = earlier[-1]
    filters = api.filters(last)
    if blocked := api.participants([study["id"] for study in earlier]) | set(_listed(filters, BLOCKED)):
        filters = with_list(filters, BLOCKED, blocked)
    devices = {key: last[key] for key in ("device_compatibility", "peripheral_requirements") if key in last}
    return devices | {"filters": filters}


def with_list(filters: list[Json], kind: str, accounts: Collection[str]) -> list[Json]:
    others = [one for one in filters if one["filter_id"] != kind]
    return [*others, {"filter_id": kind, "selected_values": sorted(accounts)}]


def invited(api: ProlificApi, inbox: Inbox, studies: list[str], name: str, follows: str | None) -> set[str] | None:
    """Those who have this later part of a survey still to do, or None if the survey is for newcomers."""
    with inbox.transaction() as box:
        survey = pushed(box, name)
        assert survey
        # Analogies are written from a participant's answers to an earlier part.
        if follows is None and not any(page.items == "analogies" for page in survey.pages):
            return None
        if follows is not None and follows not in (known := surveys.names(box)):
            raise InputError(
                f"prolific.follows says that {name} follows {quoted(follows)}, but no such survey was pushed."
                f"{suggestion(follows, known)}"
            )
        due = {row["account"] for row in people.every(box) if _is_due(box, row, name, follows)}
    # Prolific refuses a list with an id that it doesn't know, such as that of a trial run.
    return due & api.participants(studies)


def audience_note(filters: list[Json]) -> str:
    parts = []
    if allowed := _listed(filters, ALLOWED):
        parts.append(f"Only {counted(len(allowed), 'listed participant')} can take the study.")
    if screeners := [one["filter_id"] for one in filters if one["filter_id"] not in (ALLOWED, BLOCKED)]:
        parts.append(f"The study's screeners are {listing(screeners)}.")
    elif not allowed:
        parts.append("The study has no screeners. You can add them to the draft on Prolific.")
    if blocked := _listed(filters, BLOCKED):
        parts.append(f"It blocks {counted(len(blocked), 'participant')}.")
    return " ".join(parts)


def _listed(filters: list[Json], kind: str) -> list[str]:
    return [account for one in filters if one["filter_id"] == kind for account in one["selected_values"]]


def _is_due(box: InboxConnection, rater: Participant, name: str, follows: str | None) -> bool:
    if rater["platform"] != PROLIFIC or rater["stopped"] or rater["declined"]:
        return False
    # The study by which they last came would lead to its own survey only.
    rater = rater | {"study": None}
    if follows is not None and not any(route.is_finished for route in routes(box, rater, [follows])):
        return False
    return any(route.next for route in routes(box, rater, [name]))
