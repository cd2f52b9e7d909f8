"""What a study on Prolific says: its pay, places, completion codes and content warning."""

import math
import secrets
from collections.abc import Mapping
from html import escape

from empdata.annotate.tasks import Work
from empdata.corpora.inbox import people
from empdata.schemas.config import Config, ProlificConfig
from empdata.schemas.errors import counted, quoted
from empdata.schemas.outcome import Row
from empdata.schemas.protocol import Page, Protocol
from empdata.schemas.records import Json

_PARAMETERS = "PROLIFIC_PID={{%PROLIFIC_PID%}}&STUDY_ID={{%STUDY_ID%}}&SESSION_ID={{%SESSION_ID%}}"
# For each way in which a participant can end at the door: Prolific's type of code, and what it does with it.
_ENDINGS: dict[str, tuple[str, Row]] = {
    "done": ("COMPLETED", {"action": "MANUALLY_REVIEW"}),
    "stopped": ("FAILED_ATTENTION_CHECK", {"action": "MANUALLY_REVIEW"}),
    "declined": ("NO_CONSENT", {"action": "REQUEST_RETURN", "return_reason": "You chose not to take part."}),
}
# It earns nothing, so it need not be secret. We know it by its text, since a researcher may add codes of its type.
NO_WORK = "NOITEMLEFT"
_NO_WORK_CODE: Json = {
    "code": NO_WORK,
    "code_type": "OTHER",
    "actions": [{"action": "REQUEST_RETURN", "return_reason": "No item was left for you. We are sorry."}],
}
_GENERAL_WARNING = "Some texts may describe painful events, such as illness, loss or abuse."


def new_study(config: Config, protocol: Protocol, internal_name: str, warning: Json) -> Json:
    settings = config.prolific
    about = protocol.instructions.strip().split("\n\n")[0]
    size = "A survey." if isinstance(protocol, Page) else f"About {settings.items} items."
    # Prolific asks for the warning in the description as well.
    paragraphs = dict.fromkeys([about, size, warning["content_warning_details"]])
    codes = [
        {"code": f"C{secrets.token_hex(4).upper()}", "code_type": kind, "actions": [action]}
        for kind, action in _ENDINGS.values()
    ]
    study = {
        "name": protocol.title,
        "internal_name": internal_name,
        "description": "".join(f"<p>{escape(text)}</p>" for text in paragraphs if text),
        "external_study_url": f"{config.door.url}/prolific/{people.new_secret()}?{_PARAMETERS}",
        "prolific_id_option": "url_parameters",
        "completion_codes": [*codes, _NO_WORK_CODE],
        "device_compatibility": ["desktop", "tablet", "mobile"],
    }
    return study | warning | ({"project": settings.project} if settings.project else {})


def door_codes(study: Json) -> dict[str, str]:
    """By the step at which the door shows each."""
    by_type = {code["code_type"]: code["code"] for code in study["completion_codes"]}
    codes = {step: by_type[kind] for step, (kind, _) in _ENDINGS.items() if kind in by_type}
    if any(code["code"] == NO_WORK for code in study["completion_codes"]):
        codes["no_work"] = NO_WORK
    return codes


def with_no_work_code(draft: Json) -> list[Json]:
    codes: list[Json] = draft["completion_codes"]
    return codes if "no_work" in door_codes(draft) else [*codes, _NO_WORK_CODE]


def places_needed(config: Config, work: Work, not_pulled: Mapping[str, int]) -> int:
    """How many participants would find an item. `not_pulled` counts each item's ratings that wait at the door."""
    items = config.prolific.items
    hidden = sum(check.round not in ("qualification", "practice") for check in work.checks)
    real = max(items - min(hidden, math.ceil(round(items * config.door.gold_rate, 6))), 1)
    lacking = [max(task.quota - len(task.rated_by) - not_pulled.get(task.item_id, 0), 0) for task in work.tasks]
    # Nobody rates an item twice, so a few items need as many people as ratings each.
    return max([math.ceil(sum(lacking) / real), *lacking])


def spare_places_notes(places: int, needed: int | None) -> list[str]:
    if needed is None or places <= needed:
        return []
    return [
        f"The study has {counted(places, 'place')}, but there is work for only {counted(needed, 'participant')}. "
        "Lower prolific.places, or add items: whoever finds nothing to do is asked to return the study."
    ]


def pay(terms: Json) -> Row:
    reward, places = terms["reward"] / 100, terms["total_available_places"]
    hourly = round(reward * 60 / terms["estimated_completion_time"], 2)
    return {"places": places, "reward": reward, "hourly_pay": hourly, "rewards": round(reward * places, 2)}


def content_warning(settings: ProlificConfig, protocol: Protocol, study: Json) -> Json:
    """From the settings, else as `study` has it on Prolific, else from the protocol."""
    # The instructions of a survey's first page are its `warning`.
    own = protocol.instructions if isinstance(protocol, Page) else _GENERAL_WARNING
    words = (settings.warning or study.get("content_warning_details") or own).strip()
    kind = settings.content or next(iter(study.get("content_warnings") or ()), "sensitive" if words else "none")
    if kind == "none":
        return {"content_warnings": [], "content_warning_details": ""}
    return {"content_warnings": [kind], "content_warning_details": words or _GENERAL_WARNING}


def warning_note(study: Json) -> str:
    if not study.get("content_warnings"):
        return "The study has no content warning. If it may upset anyone, set prolific.content and prolific.warning."
    return (
        f"Participants are warned of {study['content_warnings'][0]} content: "
        f"{quoted(study['content_warning_details'], 400)} To change that, set prolific.content or prolific.warning."
    )
