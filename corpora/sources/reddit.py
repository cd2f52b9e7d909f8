"""Reddit posts, from a Pushshift-style dump or Arctic Shift's API. A post's author is never kept."""

import json
import re
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from empdata.corpora.formats.compressed import chunks
from empdata.corpora.formats.markdown import plain_text
from empdata.corpora.formats.table import Table
from empdata.schemas.errors import InputError
from empdata.schemas.hashing import content_hash
from empdata.schemas.outcome import Row
from empdata.schemas.records import Json

MAX_LINE = 10_000_000
_TEXT_KEYS = ("id", "subreddit", "selftext", "title", "permalink", "author", "created_utc")
_KEYS = (*_TEXT_KEYS, "is_self", "stickied", "distinguished", "removed_by_category", "_meta.was_deleted_later")
_FLAGS = {"true": True, "1": True, "false": False, "0": False, "": None, "none": None, "nan": None, "null": None}


def is_dump(path: Path) -> bool:
    if not path.is_file():
        return False
    with closing(_lines(path)) as lines:
        try:
            first = json.loads(next((line for line in lines if line.strip()), b""))
        except ValueError, RecursionError, InputError:
            return False
    keys = first.keys() if isinstance(first, dict) else set()
    return {"id", "subreddit", "created_utc"} <= keys and ("selftext" in keys or "is_self" in keys)


def posts(path: Path) -> Iterator[tuple[str, Any]]:
    for number, line in enumerate(_lines(path), 1):
        try:
            if line.strip():
                yield f"{path}, line {number}", json.loads(line)
        except (ValueError, RecursionError) as error:
            raise InputError(
                f"{path}, line {number}: this is not a whole JSON post. The dump is damaged or cut short: "
                "fetch it again."
            ) from error


def created(post: Json) -> int:
    moment = int(float(post["created_utc"]))
    # pandas writes milliseconds.
    return moment // 1000 if moment > 10**11 else moment


def posts_of_table(table: Table) -> Iterator[tuple[str, Any]] | None:
    """Posts that were saved as an ordinary table, if this is one."""
    if any(table.find(name) is None for name in ("id", "subreddit", "created_utc", "selftext")):
        return None
    columns = {name: table.columns[at] for name in _KEYS if (at := table.find(name)) is not None}
    rows = enumerate(zip(*columns.values(), strict=True))
    return ((table.where(index), _post_of_row(columns, cells)) for index, cells in rows)


def _post_of_row(names: Iterable[str], cells: Iterable[str]) -> Json:
    post: Json = {
        name: cell if name in _TEXT_KEYS else _FLAGS.get(cell.lower(), cell)
        for name, cell in zip(names, cells, strict=True)
    }
    return post | {"_meta": {"was_deleted_later": post.get("_meta.was_deleted_later")}}


def source_of(subreddit: str | None) -> str:
    """Takes a name in lower case. A post on someone's profile has their name as its subreddit, which is not kept."""
    return f"r/{subreddit}" if subreddit and not subreddit.startswith("u_") else "reddit"


def as_text(post: Any) -> Row | str:
    """A row for the texts table, or why the post is skipped."""
    try:
        if reason := _why_skipped(post):
            return reason
        if not (text := plain_text(post["selftext"])):
            return "empty"
        source = source_of(post["subreddit"].lower())
        # The permalink of a post on someone's profile has their name.
        path = (source != "reddit" and post.get("permalink")) or f"/comments/{post['id']}/"
        metadata = {
            "created": f"{datetime.fromtimestamp(created(post), UTC):%Y-%m-%dT%H:%M:%SZ}",
            "permalink": f"https://www.reddit.com{path}" if path.startswith("/") else path,
            "title": plain_text(post.get("title") or ""),
        }
        row = {"source": source, "source_id": str(post["id"]), "text": text}
        return row | {
            "content_hash": content_hash(text),
            "metadata": json.dumps(metadata, ensure_ascii=False).encode().decode(),
        }
    except KeyError, TypeError, ValueError, AttributeError, OverflowError, OSError:
        return "unreadable"


def _why_skipped(post: Json) -> str | None:
    body, removal = (post.get("selftext") or "").strip(), post.get("removed_by_category")
    if post.get("is_self") is False:
        return "link"
    if body == "[deleted]" or removal in ("deleted", "author") or (post.get("_meta") or {}).get("was_deleted_later"):
        return "deleted"
    if removal or re.match(r"\[ ?removed", body, re.IGNORECASE):
        return "removed"
    if post.get("distinguished") or post.get("stickied") or post.get("author") == "AutoModerator":
        return "moderator"
    return None if body else "empty"


def _lines(path: Path) -> Generator[bytes]:
    rest = b""
    for chunk in chunks(path):
        *whole, rest = (rest + chunk).split(b"\n")
        yield from whole
        if len(rest) > MAX_LINE:
            raise InputError(f"{path} has a line of over {MAX_LINE:,} bytes, too long for a post.")
    yield rest
