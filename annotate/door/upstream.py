"""The door's own session with Label Studio. Its cookies never leave this process."""

import asyncio
import hashlib
import hmac
from collections.abc import Callable
from typing import NamedTuple

import httpx
from starlette.concurrency import run_in_threadpool

from empdata.annotate.door.view import RefusedError
from empdata.schemas.config import is_loopback
from empdata.schemas.errors import EmpdataError

_DOWN = "The rating screen is not available just now. Your answers so far are saved. Please try again in a few minutes."


class Access(NamedTuple):
    url: str
    token: str
    invite_link: str


class Upstream:
    def __init__(self, connect: Callable[[], Access]) -> None:
        self._connect = connect
        self._http: httpx.AsyncClient | None = None
        self._opening = asyncio.Lock()

    async def get(self, path: str, query: dict[str, str] | None = None) -> httpx.Response:
        """After a restart the server may have another port and no session of ours, so a failure connects anew once."""
        for last in (False, True):
            try:
                async with self._opening:
                    http = self._http = self._http or await self._log_in()
                reply = await http.get(path, params=query)
                if reply.status_code not in (302, 401):
                    return reply
            except (httpx.HTTPError, EmpdataError) as error:
                if last:
                    raise RefusedError(503, _DOWN) from error
            self._http = None
        raise RefusedError(503, _DOWN)

    async def _log_in(self) -> httpx.AsyncClient:
        """Its pages take only a login. The account's password is derived from the token, and so not stored."""
        studio = await run_in_threadpool(self._connect)
        key = hmac.new(studio.token.encode(), b"empdata door", hashlib.sha256).hexdigest()
        account = {"email": f"door-{key[:8]}@empdata.invalid", "password": key[8:]}
        http = httpx.AsyncClient(
            base_url=studio.url, headers={"x-empdata-door": "1"}, timeout=60, trust_env=not is_loopback(studio.url)
        )
        for path in ("/user/login/", studio.invite_link):
            await http.get(path)
            form = account | {"csrfmiddlewaretoken": http.cookies.get("csrftoken") or ""}
            if (await http.post(path, data=form, headers={"referer": f"{studio.url}/"})).status_code == 302:
                return http
        await http.aclose()
        raise EmpdataError(f"Label Studio at {studio.url} refused both a login and a sign-up for the door.")
