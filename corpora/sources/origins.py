"""Where a text is from, as far as its link and its other columns show."""

import re
from collections.abc import Iterable, Sequence
from fnmatch import translate
from functools import cache, lru_cache
from typing import NamedTuple

from empdata.corpora.formats.table import plain_name
from empdata.corpora.sources import reddit
from empdata.schemas.errors import quoted

_LINK = re.compile(r"(?:https?://|(?=www\.|[\w.-]+/))(?:www\.)?(?P<host>(?:[\w-]+\.)+[a-z]{2,})(?P<path>[/?#:]\S*)?")
_REDDIT_HOST = re.compile(r"(?:.+\.)?(?:reddit\.com|redd\.it)")
_REDDIT_PATH = re.compile(r"/?r/(?P<subreddit>\w+)(?:/\S*)?|/(?:u|user)/[\w-]+/\S*")
_SUBREDDIT_COLUMNS = ("subreddit", "subredditname", "subredditnameprefixed")


def source_in(column: str, cell: str) -> str:
    """r/NAME for a subreddit or a link into one, the site of any other link, else the cell as it is."""
    folded = cell.strip().lower()
    link = _LINK.fullmatch(folded)
    host, path = (link["host"], link["path"] or "") if link else (None, folded)
    if host and not _REDDIT_HOST.fullmatch(host):
        return host
    if place := _REDDIT_PATH.fullmatch(path):
        return reddit.source_of(place["subreddit"])
    if host or _REDDIT_HOST.fullmatch(folded) or folded.startswith("u/"):
        return reddit.source_of(None)
    if folded and "subreddit" in column.lower() and plain_name(column) in _SUBREDDIT_COLUMNS:
        return reddit.source_of(folded)
    return cell.strip()


def is_withheld(names: Iterable[str | None], patterns: Sequence[str]) -> bool:
    """Whether `release.withhold` has one of these sources or licences."""
    withheld = _any_of(*patterns)
    return bool(patterns) and any(withheld.match((name or "").casefold()) for name in names)


@cache
def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(translate(pattern.casefold()) for pattern in patterns))


class Sign(NamedTuple):
    """A withheld `source`, and a `description` of what shows it."""

    source: str
    description: str


def _find_withheld_name(column: str, cell: str, patterns: Sequence[str]) -> str | None:
    source = source_in(column, cell)
    names = [source]
    if source.startswith("r/"):
        names.append("reddit")
    elif source != cell.strip():
        # A link to old.forum.example is also one to forum.example, and to "forum".
        parts = source.split(".")
        names += [".".join(parts[-2:]), *parts[:-1]]
    return next((name for name in names if is_withheld([name], patterns)), None)


def find_sign_in_cells(cells: Iterable[tuple[str, object]], patterns: Sequence[str]) -> Sign | None:
    """Return the first withheld source that `cells`, pairs of a column's name and a value, show."""
    for column, cell in cells:
        if isinstance(cell, str) and (source := _find_withheld_name(column, cell, patterns)):
            return Sign(source, f"column {quoted(column)}")
    return None


def find_sign_in_sources(sources: Iterable[str], patterns: Sequence[str]) -> Sign | None:
    """Return the first of `sources` that is withheld, or that links to a withheld site."""
    return next(filter(None, (_find_sign_in_source(source, *patterns) for source in sources)), None)


@lru_cache(maxsize=4096)
def _find_sign_in_source(source: str, *patterns: str) -> Sign | None:
    name = _find_withheld_name("", source, patterns)
    return Sign(name, f"source {quoted(source)}") if name else None
