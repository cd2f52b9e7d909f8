"""The examples in the door's protocols, which may show a study's own texts."""

from empdata.corpora.inbox.database import InboxConnection
from empdata.corpora.store.examples import ExampleFilter, filter_body


def erase(box: InboxConnection, example_filter: ExampleFilter) -> None:
    for key in [row["key"] for row in box.rows("SELECT key FROM settings WHERE key LIKE 'protocol:%'")]:
        body = box.recall(key)
        if (filtered := filter_body(body, key.removeprefix("protocol:"), example_filter)) != body:
            box.remember(key, filtered)
