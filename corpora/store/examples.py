"""The examples in stored protocols, which may show a study's own texts."""

import json
from collections.abc import Callable

from empdata.corpora.store.database import Db
from empdata.schemas.protocol import Example, Protocol, stored

# Returns the examples that a protocol may keep.
ExampleFilter = Callable[[Protocol], list[Example]]


def filter_body(body: str, version: str, example_filter: ExampleFilter) -> str:
    """Return the stored protocol `body` with filtered examples. Tasks and answers still know it by `version`."""
    protocol = stored(body)
    if (examples := example_filter(protocol)) == protocol.examples:
        return body
    return json.dumps(json.loads(body) | {"examples": [one.model_dump() for one in examples], "version": version})


def erase(db: Db, example_filter: ExampleFilter) -> None:
    for version, body in _list_bodies(db).items():
        if (filtered := filter_body(body, version, example_filter)) != body:
            db.run("UPDATE protocols SET body = ? WHERE version = ?", filtered, version)


def list_affected_versions(db: Db, example_filter: ExampleFilter) -> list[str]:
    return [version for version, body in _list_bodies(db).items() if filter_body(body, version, example_filter) != body]


def list_texts(db: Db) -> set[str]:
    """Return the texts of all examples and gold items."""
    sql = """SELECT unnest(body ->> '$.examples[*].texts[*]') FROM protocols
             UNION SELECT unnest(texts ->> '$[*]') FROM gold"""
    return set(db.column(sql))


def _list_bodies(db: Db) -> dict[str, str]:
    return db.mapping("SELECT version, body FROM protocols WHERE json_exists(body, '$.examples[0]')")
