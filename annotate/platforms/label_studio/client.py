"""The calls that we make through label-studio-sdk. Nothing is retried, since a repeated POST would double tasks."""

import json
import logging
import time
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import httpx

from empdata.schemas.config import is_loopback
from empdata.schemas.errors import EmpdataError, quoted
from empdata.schemas.records import Json

if TYPE_CHECKING:
    from label_studio_sdk import LabelStudio

PAGE = 500
IMPORT_SECONDS = 1800
# The SDK's own models. It gives each call's reply another class, with the same fields.
Project = Any
StudioTask = Any
log = logging.getLogger("empdata")


class Client:
    def __init__(self, url: str, token: str) -> None:
        self.url, self.token = url.rstrip("/"), token
        # The server's time at its last reply. Ours may differ, so it is only a stand-in until then.
        self.clock = datetime.now(UTC)
        # A proxy from the environment can't reach this machine's loopback.
        self._http = httpx.Client(trust_env=not is_loopback(url), event_hooks={"response": [self._heard]})
        self._last_request = ""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        """Whatever the SDK raised within the block leaves it as a message."""
        from label_studio_sdk.core.api_error import ApiError

        self._http.close()
        if isinstance(error, httpx.HTTPError):
            raise EmpdataError(
                f"Label Studio at {self.url} did not answer ({type(error).__name__}).\n"
                "Check that it runs (`empdata studio status`), then run the command again: nothing will be doubled."
            ) from None
        if isinstance(error, json.JSONDecodeError):
            raise EmpdataError(
                f"{self.url} answered {self._last_request} with a page, and not with data.\n"
                "Check that this is Label Studio's own address, with no login page or proxy notice in front of it."
            ) from None
        if isinstance(error, ApiError) and error.status_code == 401:
            raise EmpdataError(
                f"Label Studio at {self.url} refused the token.\n"
                "Set LABEL_STUDIO_API_KEY to a token from its Account & Settings page."
            ) from None
        if isinstance(error, ApiError):
            body = error.body if isinstance(error.body, dict) else {"detail": "is it Label Studio?"}
            detail = quoted(body.get("validation_errors") or body.get("detail"), 400)
            raise EmpdataError(f"{self.url} answered {error.status_code} to {self._last_request}: {detail}") from None

    @cached_property
    def sdk(self) -> LabelStudio:
        # Not at the top: it takes about a second to load.
        from label_studio_sdk import LabelStudio

        connect: Callable[..., LabelStudio] = LabelStudio
        return connect(base_url=self.url, api_key=self.token, httpx_client=self._http, timeout=300, max_retries=0)

    def projects(self) -> list[Project]:
        return list(self.sdk.projects.list(include="id,description", page_size=PAGE))

    def project(self, number: int) -> Project | None:
        from label_studio_sdk.core.api_error import ApiError

        try:
            return self.sdk.projects.get(number)
        except ApiError as error:
            if error.status_code == 404 and isinstance(error.body, dict):
                return None
            raise

    def tasks(self, project: int) -> list[StudioTask]:
        """Each task's id and data, without its annotations."""
        return self._tasks(project, [], include="id,data")

    def annotated_tasks(self, project: int, since: str | None = None) -> list[StudioTask]:
        """A task's time changes when one of its annotations is made, edited or deleted."""
        changed = {"filter": "filter:tasks:updated_at", "operator": "greater_or_equal", "type": "Datetime"}
        return self._tasks(project, [changed | {"value": since}] if since else [], fields="all")

    def import_tasks(self, project: int, data: Sequence[Json]) -> None:
        for start in range(0, len(data), PAGE):
            tasks: list[StudioTask] = [{"data": one} for one in data[start : start + PAGE]]
            # The Community edition answers when the tasks are in. The paid ones answer at once, with an import's id.
            if (number := self.sdk.projects.import_tasks(project, request=tasks).import_) is not None:
                self._await_import(project, number)

    def emails(self) -> dict[int | None, str]:
        return {user.id: str(user.email).lower() for user in self.sdk.users.list()}

    def invite_link(self) -> str:
        return f"{self.url}/user/signup/?token={self.sdk.organizations.invites.get_invite_link().token}"

    def _await_import(self, project: int, number: int) -> None:
        log.info(f"Waiting for Label Studio to import the tasks (import {number}).")
        deadline, pause = time.monotonic() + IMPORT_SECONDS, 0.1
        while (job := self.sdk.projects.imports.get(project, number)).status != "completed":
            if job.status == "failed":
                raise EmpdataError(
                    f"Label Studio at {self.url} could not import the tasks: {quoted(job.error, 400)}\n"
                    "Mend that, then push again: only the tasks that the project lacks are sent."
                )
            if time.monotonic() > deadline:
                raise EmpdataError(
                    f"Label Studio at {self.url} has not finished import {number} in {IMPORT_SECONDS // 60} minutes.\n"
                    f"Push again when project {project} shows the tasks."
                )
            time.sleep(pause)
            pause = min(2 * pause, 5)

    def _tasks(self, project: int, filters: Sequence[Json], **fields: Any) -> list[StudioTask]:
        query = json.dumps({"filters": {"conjunction": "and", "items": filters}, "ordering": ["tasks:id"]})
        # Without resolve_uri=False, the server rewrites text that looks like a storage address.
        return list(self.sdk.tasks.list(project=project, query=query, resolve_uri=False, page_size=PAGE, **fields))

    def _heard(self, reply: httpx.Response) -> None:
        self._last_request = f"{reply.request.method} {reply.url.path}"
        if "date" in reply.headers:
            self.clock = parsedate_to_datetime(reply.headers["date"]).astimezone(UTC)
