"""The lead's console: who may reach it, and which page or action a request is for."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from urllib.parse import parse_qs, urlencode

from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import Receive, Scope, Send

from empdata.annotate import serving
from empdata.annotate.door.limits import body_of
from empdata.annotate.door.view import RefusedError
from empdata.console import pages
from empdata.console.actions import ACTIONS, Done, act
from empdata.console.follower import Follower
from empdata.schemas.config import is_loopback
from empdata.schemas.errors import InputError
from empdata.schemas.outcome import Outcome
from empdata.study import Study

HOST = "127.0.0.1"
# How long a page, and the page after an action, wait for fresh figures before they show the last ones.
_PAGE_WAIT, _ACTION_WAIT = 0.4, 15.0
_FRAMED = "frame-ancestors 'self'; sandbox allow-scripts"


@contextmanager
def opened(study: Study, protocol: str | Path | None, port: int) -> Iterator[serving.Site]:
    if not 0 <= port < 2**16:
        raise InputError(f"--port is {port}, but ports run from 1 to 65535.")
    if study.with_protocol(protocol).is_survey:
        raise InputError("The console is for ratings. Follow a survey with `empdata survey status`.")
    with serving.listen(HOST, port) as listener, Follower(study.root, protocol) as follower:
        console = Console(follower)
        url = f"http://{HOST}:{listener.getsockname()[1]}/{console.secret}/"
        note = "Whoever has this link on this machine can steer the study. It ends with this command."
        yield serving.Site(console, listener, Outcome({"url": url}, [note]))


class Console:
    def __init__(self, follower: Follower) -> None:
        # In the address and not in a cookie, which a browser would also send to the door's port.
        self.secret = secrets.token_urlsafe(24)
        self._follower = follower
        # What an action had to say, until the page after it is shown. It may hold raters' links.
        self._done: dict[str, Done] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            response = await self._answer(Request(scope, receive))
        except ClientDisconnect:
            return
        except RefusedError as refusal:
            response = PlainTextResponse(str(refusal), refusal.status)
        response.headers.update(serving.HEADERS)
        await response(scope, receive, send)

    async def _answer(self, request: Request) -> Response:
        secret, slash, name = request.scope["path"].removeprefix("/").partition("/")
        own = f"http://{request.headers.get('host', '')}"
        if not secrets.compare_digest(secret.encode(errors="replace"), self.secret.encode()) or not _is_local(own):
            raise RefusedError(403, "Open the link that `empdata console` printed. It is new with each start.")
        if request.method == "POST" and name in ACTIONS:
            is_own = request.headers.get("origin", own) == own
            if not is_own or request.headers.get("sec-fetch-site", "same-origin") != "same-origin":
                raise RefusedError(403, "Nothing was done: that form is not one of the console's own.")
            return await self._act(name, await body_of(request), request.query_params.get("from"))
        if request.method != "GET" or name not in (*pages.TITLES, "screen"):
            raise RefusedError(404, "The console has no such page.")
        if not slash:
            return RedirectResponse(f"/{self.secret}/", 303)
        return await run_in_threadpool(self._show, name, dict(request.query_params))

    def _show(self, name: str, query: dict[str, str]) -> Response:
        state, is_fresh = self._follower.latest(_PAGE_WAIT)
        if name != "screen":
            html = pages.render(name, state, query, self._done.pop(query.get("done", ""), None), is_fresh=is_fresh)
            return HTMLResponse(html, headers={"content-security-policy": pages.POLICY})
        if state is None or query.get("page") not in state.preview:
            raise RefusedError(404, "The preview has no such page.")
        body, policy = state.preview[query["page"]]
        # The sandbox lets a rater's page be tried, and keeps its form from being sent.
        return HTMLResponse(
            body, headers={"content-security-policy": policy.replace("frame-ancestors 'none'", _FRAMED)}
        )

    async def _act(self, name: str, body: bytes, page_offset: str | None) -> Response:
        try:
            # A browser sends every line break as CRLF.
            fields = parse_qs(body.decode().replace("%0D%0A", "%0A"), errors="strict", max_num_fields=500)
        except ValueError as error:
            raise RefusedError(400, "The form could not be read. Reload the page.") from error
        key, form = secrets.token_hex(4), {field: " | ".join(values) for field, values in fields.items()}
        self._done[key] = await run_in_threadpool(act, name, self._follower.study, form)
        await run_in_threadpool(partial(self._follower.latest, _ACTION_WAIT))
        query = urlencode({"done": key} | ({"from": page_offset} if page_offset else {}))
        return RedirectResponse(f"/{self.secret}/{ACTIONS[name].page}?{query}", 303)


def _is_local(address: str) -> bool:
    """A site that has pointed its own name at this machine still sends that name."""
    try:
        return is_loopback(address)
    except ValueError:
        return False
