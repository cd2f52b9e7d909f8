"""The few Prolific endpoints that we use. Nothing is retried: a repeated POST would make a second study."""

import os
import re
from typing import Any

import httpx

from empdata.schemas.config import is_loopback
from empdata.schemas.errors import EmpdataError, InputError, quoted
from empdata.schemas.records import Json

_PAGE = 100


def status_of(found: Json) -> str:
    """Of a study or a submission. Prolific parts the words of a status in three ways."""
    return re.sub("[_-]", " ", found["status"])


class ProlificApi:
    def __init__(self, url: str) -> None:
        self._url = url
        self._token = os.environ.get("PROLIFIC_API_TOKEN", "").strip()
        if not self._token or not self._token.isascii():
            raise InputError("Set PROLIFIC_API_TOKEN to an API token from your Prolific account's settings.")

    def study(self, study_id: str | None, internal_name: str) -> Json | None:
        """By its id, or by our name for it if the reply that held the id was lost."""
        if study_id is None:
            study_id = next(
                (one["id"] for one in self._pages("studies/") if one.get("internal_name") == internal_name), None
            )
        found: Json | None = self.call("GET", f"studies/{study_id}/", missing_ok=True) if study_id else None
        return found

    def cost(self, reward: int, places: int) -> float:
        """In the account's currency, with fees and tax. Prolific counts in cents."""
        terms = {"reward": reward, "total_available_places": places}
        return float(self.call("POST", "study-cost-calculator/", json=terms)["total_cost"]) / 100

    def submissions(self, study_id: str) -> list[Json]:
        """Only these keys: a submission also holds an IP address and demographics."""
        keys = ("id", "participant_id", "status", "study_code")
        return [{key: one.get(key) for key in keys} for one in self._pages("submissions/", study=study_id)]

    def participants(self, study_ids: list[str]) -> set[str]:
        return {one["participant_id"] for study_id in study_ids for one in self.submissions(study_id)}

    def filters(self, study: Json) -> list[Json]:
        """Written out if they are a saved filter set, which can't be combined with other filters."""
        if study.get("filter_set_id"):
            version = {"version_number": study["filter_set_version"]} if study.get("filter_set_version") else {}
            study = self.call("GET", f"filter-sets/{study['filter_set_id']}/", params=version)
        return study.get("filters") or []

    def call(self, method: str, path: str, *, missing_ok: bool = False, **arguments: Any) -> Any:
        headers = {"Authorization": f"Token {self._token}"}
        try:
            url, may_use_proxy = f"{self._url}/api/v1/{path}", not is_loopback(self._url)
            reply = httpx.request(method, url, headers=headers, timeout=60, trust_env=may_use_proxy, **arguments)
        except httpx.HTTPError as error:
            raise EmpdataError(
                f"{self._url} did not answer ({type(error).__name__}). Run this again: nothing will be doubled."
            ) from None
        if reply.status_code == 404 and missing_ok:
            return None
        if reply.status_code == 401:
            raise EmpdataError("Prolific refused the token. Check PROLIFIC_API_TOKEN.")
        if not reply.is_success:
            raise EmpdataError(
                f"Prolific answered {reply.status_code} to {method} {path}: "
                f"{quoted(reply.text.replace(self._token, '[token]'), 400)}"
            )
        try:
            return reply.json()
        except ValueError:
            raise EmpdataError(
                f"{self._url} answered {method} {path} with a page, and not with data.\n"
                "Check prolific.api and your network's proxy, then run this again: nothing will be doubled."
            ) from None

    def _pages(self, path: str, **query: str) -> list[Json]:
        found: dict[str, Json] = {}
        page = 1
        while body := self.call("GET", path, missing_ok=page > 1, params=query | {"page": page, "page_size": _PAGE}):
            before = len(found)
            found |= {row["id"]: row for row in body["results"]}
            if len(found) in (before, body.get("meta", {}).get("count")):
                break
            page += 1
        return list(found.values())
