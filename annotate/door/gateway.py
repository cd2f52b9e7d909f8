"""Label Studio's screen behind an allow-list.

The server supplies the screen's files and settings, and is only ever read. Tasks come from the desk and answers go to
it, so the server holds no answer that a gap in this list could show.
"""

import json
import re
from dataclasses import dataclass

import httpx
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response

from empdata.annotate.door.desk import Desk
from empdata.annotate.door.light_page import not_saved, with_cookie
from empdata.annotate.door.limits import body_of
from empdata.annotate.door.upstream import Upstream
from empdata.annotate.door.view import NOTICES, RefusedError, View
from empdata.annotate.screens import label_studio as screen
from empdata.annotate.screens.pages import render
from empdata.schemas.protocol import FormError
from empdata.schemas.records import Comment, Json

STATIC = re.compile(r"/(static|react-app)(/[\w@~-][\w.@~-]*)+", re.ASCII)
_VERSION = "x-door-version"
_NUMBER = r"([0-9]{1,15})"
_EMPTY: dict[str, object] = {
    "/api/users": [],
    "/api/ml": [],
    "/api/dm/views": [],
    "/api/dm/actions": [],
    "/api/label_links": {"count": 0, "results": []},
    "/api/tasks": {"total": 0, "total_annotations": 0, "total_predictions": 0, "tasks": []},
}
_USER = {"id": 1, "email": "rater", "username": "rater", "permissions": []}
_USER |= dict.fromkeys(("first_name", "last_name", "initials"), "")
_PROJECT_KEYS = (
    *("id", "title", "label_config", "config_has_control_tags", "enable_empty_annotation", "show_skip_button"),
    *("maximum_annotations", "skip_queue", "task_number", "task_count", "can_delete_tasks", "can_manage_annotations"),
)
# Keeps the page from calling on any other host.
_POLICY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'none'"
LEAVE = {"x-door-leave": "1"}
_NO_ACCESS = "Raters have no access to this."
_NO_SCREEN = "The rating screen's project can't be read. Please tell the study's team."


@dataclass(frozen=True)
class Gateway:
    desk: Desk
    upstream: Upstream

    async def screen(self, request: Request, link: str) -> Response:
        """The page is made for one rater and one version of the protocol, and names both in every request."""
        view = await run_in_threadpool(self.desk.view, link)
        path = f"/projects/{view.project}/data"
        if view.step != "rate" or request.url.path.rstrip("/") != path:
            return RedirectResponse(f"/r/{link}", 303)
        ours = render("studio", view=view, link=link, notice=NOTICES.get(request.query_params.get("notice", ""), ""))
        html = (await self._from_server(f"{path}/")).text.replace("</head>", f"{ours}</head>", 1)
        return with_cookie(HTMLResponse(html, headers={"content-security-policy": _POLICY}), request, link)

    async def read(self, request: Request, project: str) -> Response:
        path = request.url.path.rstrip("/")
        if STATIC.fullmatch(path):
            reply = await self.upstream.get(path)
            headers = {"cache-control": "private, max-age=3600"}
            return Response(reply.content, reply.status_code, headers, reply.headers.get("content-type"))
        if path in (f"/api/projects/{project}", "/api/dm/project"):
            return JSONResponse(await self._project(project, request.headers.get(_VERSION, "")))
        if path == "/api/version":
            return JSONResponse(await self._json_from_server(f"{path}/"))
        if path == "/api/dm/columns":
            columns = (await self._json_from_server(path, project))["columns"]
            # A column's schema lists the server's users.
            return JSONResponse({"columns": [{key: one[key] for key in one if key != "schema"} for one in columns]})
        own = _EMPTY | {"/api/current-user/whoami": _USER, f"/api/projects/{project}/label-stream-history": []}
        if path not in own:
            raise RefusedError(403, _NO_ACCESS)
        return JSONResponse(own[path])

    async def write(self, request: Request, link: str) -> Response:
        asked = f"{request.method} {request.url.path.rstrip('/')}"
        if asked == "POST /api/dm/actions" and request.query_params.get("id") == "next_task":
            return _task(
                await run_in_threadpool(self.desk.view, link),
                request.headers.get(_VERSION),
                request.headers.get("x-door-project"),
            )
        if asked == "POST /api/dm/views":
            return JSONResponse({"id": 1, "data": (await _json(request)).get("data", {})}, 201)
        if found := re.fullmatch(rf"POST /api/tasks/{_NUMBER}/drafts|PATCH /api/drafts/{_NUMBER}", asked):
            number = int(found[1] or found[2])
            await run_in_threadpool(self.desk.save_draft, link, number, (await _json(request)).get("result"))
            return JSONResponse({"id": number})
        if found := re.fullmatch(rf"POST /api/tasks/{_NUMBER}/annotations", asked):
            return await self._submit(request, link, int(found[1]))
        raise RefusedError(403, _NO_ACCESS)

    async def _project(self, project: str, version: str) -> Json:
        """The server has only the latest wording, and an item keeps the one with which it was handed out."""
        found = await self._json_from_server("/api/dm/project", project)
        if protocol := await run_in_threadpool(self.desk.protocol, version):
            summaries = screen.shows_summaries(found["label_config"])
            found |= screen.project_settings(protocol, found["maximum_annotations"], summaries=summaries)
        return {key: found[key] for key in _PROJECT_KEYS if key in found}

    async def _json_from_server(self, path: str, project: str | None = None) -> Json:
        try:
            found: Json = (await self._from_server(path, project)).json()
        except ValueError as error:
            raise RefusedError(503, _NO_SCREEN) from error
        return found

    async def _from_server(self, path: str, project: str | None = None) -> httpx.Response:
        reply = await self.upstream.get(path, {"project": project} if project else None)
        if not reply.is_success:
            raise RefusedError(503, _NO_SCREEN)
        return reply

    async def _submit(self, request: Request, link: str, number: int) -> Response:
        body = await _json(request)
        skipped = body.get("was_cancelled") is True or request.query_params.get("was_cancelled") in ("1", "true")
        try:
            answers = None if skipped else screen.answers(body.get("result"))
            notice = await run_in_threadpool(self.desk.submit, link, number, answers, _comment(body.get("door")))
        except FormError as error:
            raise RefusedError(400, not_saved(error)) from error
        told = {"notice": notice, "words": NOTICES.get(notice, "")}
        return JSONResponse({"id": number, "result": [], "was_cancelled": skipped, "door": told}, 201)


def _comment(sent: object) -> Comment | None:
    """Our script adds it to what the screen sends."""
    if sent is None:
        return None
    if not isinstance(sent, dict) or not isinstance(sent.get("comment"), str):
        raise RefusedError(400, "The comment could not be read.")
    return Comment(sent.get("flagged") is True, sent["comment"])


def _task(view: View, version: str | None, project: str | None) -> Response:
    """A page with another wording or project than the item's is sent back to the door, which gives it the right one."""
    is_stale = (view.protocol and version not in (None, view.protocol.version)) or project not in (None, view.project)
    if not (view.task and view.protocol and view.project) or is_stale:
        return JSONResponse({"detail": "There are no more tasks."}, 404, LEAVE)
    drafts = [{"id": view.handout, "result": view.draft, "annotation": None, "user": "rater"}] if view.draft else []
    task = {"id": view.handout, "data": screen.shown_data(view.protocol, view.task), "project": int(view.project)}
    task |= {"annotations": [], "predictions": [], "drafts": drafts}
    task |= {"allow_skip": not view.qualifying, "allow_postpone": False}
    return JSONResponse(task, headers={"x-door-progress": view.progress, "x-door-previous": str(view.previous or "")})


async def _json(request: Request) -> Json:
    try:
        body = json.loads(await body_of(request))
        json.dumps(body, ensure_ascii=False, allow_nan=False).encode()
    except ValueError, RecursionError:
        body = None
    if not isinstance(body, dict) or not isinstance(body.get("result", []), list):
        raise RefusedError(400, "The request could not be read.")
    return body
