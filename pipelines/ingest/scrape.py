"""Fetch a subreddit's posts from Arctic Shift, oldest first. Each page is stored together with how far it got."""

import logging
import re
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime

import httpx

from empdata.corpora.sources import reddit
from empdata.corpora.store import meta, posts
from empdata.corpora.store.database import Store
from empdata.schemas.config import RedditConfig, is_loopback
from empdata.schemas.errors import EmpdataError, InputError, quoted
from empdata.schemas.outcome import Outcome
from empdata.schemas.records import Json
from empdata.schemas.retry import TransientError, retried
from empdata.schemas.scale import parse_number

PAGE, ATTEMPTS = 100, 6
_REDDIT_BEGAN = 1_118_000_000
log = logging.getLogger("empdata")


class _TooWideError(Exception):
    """The service gave up on a range of time."""


def scrape(
    store: Store,
    settings: RedditConfig,
    names: Sequence[str],
    after: str | None,
    before: str | None,
    limit: int | None,
) -> Outcome:
    names = [name.strip("/").removeprefix("r/").lower() for name in names]
    if not names or not all(re.fullmatch(r"\w{2,21}", name, re.ASCII) for name in names):
        raise InputError("--subreddit takes a subreddit's name, such as CasualConversation.")
    start, end = _moment("--after", after) or _REDDIT_BEGAN, _moment("--before", before)
    if (end is not None and end <= start) or (limit is not None and limit < 1):
        raise InputError("--after must come earlier than --before, and --limit must be at least 1.")
    total, notes = Counter[str](), list[str]()
    headers = {"user-agent": "empdata (research datasets)"}
    http = httpx.Client(base_url=settings.api, headers=headers, timeout=90, trust_env=not is_loopback(settings.api))
    with store.lock("scrape"), http:
        archive = _Archive(http, 60 / settings.requests_per_minute)
        for name in dict.fromkeys(names):
            total += _subreddit(store, archive, name, (start, end), limit, notes)
    with store.write() as db:
        meta.add_run(db, "scrape reddit", subreddits=names, after=start, before=end, limit=limit)
    counts = {key: total.pop(key, 0) for key in ("read", "added", "duplicates")}
    return Outcome(counts | {"rejected": total.total(), "skipped": dict(sorted(total.items()))}, notes)


def _subreddit(
    store: Store, archive: _Archive, name: str, span: tuple[int, int | None], limit: int | None, notes: list[str]
) -> Counter[str]:
    key, counts, end = f"scrape:{name}:{span[0]}:{span[1]}", Counter[str](), span[1] or int(time.time())
    with store.read() as db:
        # There is no cursor but the time, which posts can share: `seen` has those of the last second reached.
        state = meta.recall(db, key) or {"time": span[0], "seen": [], "added": 0}
    width = end
    while state["time"] < end and (limit is None or state["added"] < limit):
        until = min(state["time"] + width, end)
        try:
            page = archive.page(name, state["time"], until)
        except _TooWideError:
            if until - state["time"] <= 60:
                raise EmpdataError(
                    f"The archive times out even on one minute of r/{name}. Run this again later: it continues."
                ) from None
            width = (until - state["time"]) // 2
            continue
        fresh, is_last = _fresh(page, state, until), len(page) < PAGE
        if not fresh and not is_last:
            # A whole page from one second: its other end is all that can still be reached.
            fresh = _fresh(archive.page(name, state["time"], state["time"] + 1, "desc"), state, until)
            if not fresh:
                notes.append(
                    f"r/{name} has a page or more of posts in the second {state['time']}; beyond {2 * PAGE}, "
                    "some are missed."
                )
                state |= {"time": state["time"] + 1, "seen": []}
        with store.write() as db:
            while fresh and (room := len(fresh) if limit is None else limit - state["added"]):
                taken, fresh = fresh[:room], fresh[room:]
                found = [reddit.as_text(post) for post in taken]
                usable = [row for row in found if not isinstance(row, str)]
                added, last = posts.add(db, usable), reddit.created(taken[-1])
                counts.update([row for row in found if isinstance(row, str)])
                counts.update(read=len(taken), added=added, duplicates=len(usable) - added)
                seen = list(state["seen"]) if last == state["time"] else []
                seen += [post["id"] for post in taken if reddit.created(post) == last]
                state = {"time": last, "seen": seen, "added": state["added"] + added}
            if is_last and not fresh and until < end:
                state |= {"time": until, "seen": []}
            meta.remember(db, key, state)
        log.info(f"r/{name}: {state['added']:,} posts, up to {datetime.fromtimestamp(state['time'], UTC):%Y-%m-%d}")
        if is_last and until == end:
            break
        width *= 2 if is_last else 1
    return counts


def _fresh(page: list[Json], state: Json, until: int) -> list[Json]:
    inside = {post["id"]: post for post in page if state["time"] <= reddit.created(post) < until}
    return sorted(
        (inside[key] for key in inside.keys() - state["seen"]), key=lambda post: (reddit.created(post), post["id"])
    )


class _Archive:
    def __init__(self, http: httpx.Client, pause: float) -> None:
        self._http, self._pause, self._next = http, pause, 0.0

    def page(self, subreddit: str, since: int, until: int, sort: str = "asc") -> list[Json]:
        query = {"subreddit": subreddit, "after": str(since - 1), "before": str(until), "sort": sort}
        return retried(lambda: self._get(query), tries=ATTEMPTS, first_wait=2 * self._pause, sleep=self._wait)

    def _get(self, query: dict[str, str]) -> list[Json]:
        time.sleep(max(self._next - time.monotonic(), 0))
        told = 0.0
        with suppress(httpx.HTTPError, ValueError, KeyError, TypeError):
            reply = self._http.get("/api/posts/search", params=query | {"limit": str(PAGE)})
            told = self._told_to_wait(reply)
            self._next = time.monotonic() + max(self._pause, told)
            has_timed_out = re.search("timed out|timeout", reply.text[:200].lower()) and '"id"' not in reply.text
            if reply.status_code != 429 and has_timed_out:
                raise _TooWideError
            if reply.status_code != 429 and reply.is_client_error:
                raise EmpdataError(f"The archive answered {reply.status_code}: {quoted(reply.text, 200)}")
            found: list[Json] = reply.raise_for_status().json()["data"]
            if all(post["id"] and reddit.created(post) for post in found):
                return found
        mend = "Run this again: it continues where it stopped."
        raise TransientError(f"{self._http.base_url} gave no usable page in {ATTEMPTS} tries. {mend}", told)

    def _wait(self, seconds: float) -> None:
        log.info(f"The archive gave no usable page. Trying again in {seconds:.0f} s.")
        time.sleep(seconds)

    def _told_to_wait(self, reply: httpx.Response) -> float:
        is_spent = reply.status_code == 429 or parse_number(reply.headers.get("x-ratelimit-remaining", "")) == 0
        seconds = parse_number(reply.headers.get("retry-after") or reply.headers.get("x-ratelimit-reset", ""))
        return min(seconds or 0, 900) if is_spent else 0


def _moment(flag: str, text: str | None) -> int | None:
    if text is None or re.fullmatch(r"[0-9]{9,10}", text):
        return None if text is None else int(text)
    try:
        moment = datetime.fromisoformat(text)
    except ValueError as error:
        raise InputError(f"{flag} is {quoted(text)}. Give a date such as 2023-01-31, in UTC.") from error
    return int((moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp())
