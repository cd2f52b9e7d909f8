"""The raters' one door: every request is tied to a rater and counted, then goes to a screen."""

import logging
import re
from collections.abc import Callable

from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import Receive, Scope, Send

from empdata.annotate.door import light_page
from empdata.annotate.door.gateway import LEAVE, STATIC, Gateway
from empdata.annotate.door.limits import RateLimit
from empdata.annotate.door.survey_desk import Embed, SurveyDesk
from empdata.annotate.door.upstream import Access, Upstream
from empdata.annotate.door.view import RefusedError, View
from empdata.annotate.serving import HEADERS
from empdata.corpora.inbox.database import Inbox
from empdata.schemas.errors import EmpdataError

_NO_LINK = "Please open the personal link that you were sent."
log = logging.getLogger("empdata")


class Door:
    def __init__(self, inbox: Inbox, requests_per_minute: int, connect: Callable[[], Access], embed: Embed) -> None:
        self._desk = SurveyDesk(inbox, embed)
        self._gateway = Gateway(self._desk, Upstream(connect))
        self._limit = RateLimit(requests_per_minute)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        try:
            response = await self._answer(request)
        except ClientDisconnect:
            return
        except RefusedError as refusal:
            if refusal.status == 503:
                log.warning(refusal.__cause__ or refusal)
            response = _refusal(request, refusal)
        except EmpdataError as error:
            log.error(error)
            response = _refusal(request, RefusedError(503, "That could not be saved just now. Please try again."))
        for name, value in HEADERS.items():
            response.headers.setdefault(name, value)
        await response(scope, receive, send)

    async def _answer(self, request: Request) -> Response:
        path, visitor = request.url.path, request.client.host if request.client else ""
        if found := re.fullmatch(r"/prolific/(\w+)", path):
            self._limit.spend(visitor)
            return await self._enter(request, found[1])
        found = re.fullmatch(r"/r/(\w+)/?", path)
        link = found[1] if found else _link_of_tab(request)
        try:
            rater, project = await run_in_threadpool(self._desk.admit, link)
        except RefusedError as refusal:
            self._limit.spend(visitor)
            raise (refusal if link else RefusedError(403, _NO_LINK)) from None
        # One visit to Label Studio's screen fetches dozens of files.
        self._limit.spend(rater["rater"], 0.1 if STATIC.fullmatch(path) else 1)
        if request.method == "POST" and (found or path == "/door/instructions"):
            return await light_page.take(self._desk, request, link)
        if request.method == "GET" and found:
            return await light_page.show(self._desk, request, link)
        if request.method == "GET" and path == "/door/instructions":
            return await light_page.instructions(self._desk, link)
        if request.method == "GET" and path == "/door":
            return RedirectResponse(f"/r/{link}", 303)
        if request.method == "GET" and re.fullmatch(r"/projects/[0-9]+/data/?", path):
            return await self._gateway.screen(request, link)
        if request.method != "GET":
            # An answer is taken even if the door has moved on to another protocol or screen.
            return await self._gateway.write(request, link)
        if project is None:
            raise RefusedError(403, _NO_LINK)
        return await self._gateway.read(request, project)

    async def _enter(self, request: Request, study_link: str) -> Response:
        participant, session = (request.query_params.get(key, "") for key in ("PROLIFIC_PID", "SESSION_ID"))
        if request.method != "GET" or not re.fullmatch(r"[A-Za-z0-9]{1,64}", participant) or len(session) > 64:
            raise RefusedError(400, "Your Prolific id is missing from the address. Open the study from Prolific.")
        link = await run_in_threadpool(self._desk.enter, study_link, participant, session)
        return RedirectResponse(f"/r/{link}", 303)


def _link_of_tab(request: Request) -> str:
    """All tabs of a browser share the cookie, so it counts only where a tab doesn't say whose it is."""
    own = request.headers.get("x-door-link") or request.query_params.get("link")
    return own or request.cookies.get(light_page.COOKIE, "")


def _refusal(request: Request, refusal: RefusedError) -> Response:
    if light_page.wants_json(request):
        # With no rater or no screen left, the page should go back to the door, which explains.
        leave = LEAVE if refusal.status == 403 and request.query_params.get("id") == "next_task" else {}
        response: Response = JSONResponse({"detail": str(refusal)}, refusal.status, leave)
    else:
        response = light_page.page(View("closed"), problem=str(refusal), status=refusal.status)
    if refusal.status == 429:
        response.headers["retry-after"] = "60"
    return response
