"""Ingest Reddit dumps, of any size."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

from empdata.corpora.formats.staging import Staging
from empdata.corpora.sources import origins, reddit
from empdata.corpora.store import meta, posts
from empdata.corpora.store.database import Store
from empdata.pipelines.ingest import withheld
from empdata.schemas.outcome import Outcome, Row


def ingest_dumps(
    store: Store,
    staging: Staging,
    dumps: Sequence[Iterable[tuple[str, Any]]],
    subreddits: Collection[str],
    origin: withheld.StatedOrigin,
    split: str | None,
) -> Outcome:
    """A dump gives each post with its place. The outcome's table has the posts that could not be read."""
    wanted, skipped, unreadable = {name.lower().removeprefix("r/") for name in subreddits}, Counter[str](), list[Row]()
    own_sources, source = set[str](), origin.source

    def rows() -> Iterator[Row]:
        for dump in dumps:
            for where, post in dump:
                elsewhere = wanted and isinstance(post, dict) and str(post.get("subreddit")).lower() not in wanted
                found = "other subreddit" if elsewhere else reddit.as_text(post)
                if not isinstance(found, str):
                    own_sources.add(found["source"])
                    yield found | ({"source": source} if source else {})
                    continue
                skipped[found] += 1
                if found == "unreadable":
                    unreadable.append(
                        {"where": where, "reason": "a field is missing, or its text is not valid Unicode"}
                    )

    usable = len(staged := staging.add(rows(), posts.SCHEMA))
    with store.write() as db:
        db.limit_memory(usable)
        keys = staged.stream(["source", "source_id", "content_hash"]).read_all() if origin else None
        notes = withheld.correct_stored_texts(db, keys, origin) if keys else []
        added = posts.add_staged(db, staged, license=origin.license, split=split)
        meta.add_run(db, "ingest", dumps=len(dumps), subreddits=sorted(wanted))
    counts = {
        "read": usable + skipped.total(),
        "added": added,
        "duplicates": usable - added,
        "rejected": skipped.total(),
    }
    is_renamed = source and not origins.is_withheld([source, origin.license], origin.withhold)
    if is_renamed and origins.find_sign_in_sources(own_sources, origin.withhold):
        notes.append("These posts link to a source in release.withhold, so a release leaves out their words.")
    return Outcome(counts | {"fields": 0, "skipped": dict(sorted(skipped.items()))}, notes, unreadable)
