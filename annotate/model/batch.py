"""OpenAI's Batch API. A batch is noted in the store before it is made, so a lost reply doesn't lose it."""

import json
import math
import re
import time
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from openai.types import Batch

from empdata.annotate.model.calls import Call, judged
from empdata.annotate.model.rater import ModelRater
from empdata.annotate.model.server import RefusalError, Server
from empdata.corpora.store import caches, judgments, meta
from empdata.corpora.store.database import Db
from empdata.schemas.errors import counted
from empdata.schemas.hashing import digest
from empdata.schemas.records import Json

MOST_REQUESTS, MOST_BYTES = 50_000, 190_000_000
# The seconds that a new batch may take to appear in the account's list.
LISTING_DELAY = 600
# The lowest limit on enqueued tokens among OpenAI's paid tiers.
_LOWEST_TOKEN_LIMIT = 90_000
_ENDED = ("completed", "failed", "expired", "cancelled")


def collect(rater: ModelRater, *, give_up: bool = False) -> list[str]:
    """Store the replies of the batches that have ended. What they left unanswered is simply due again."""
    open_batches, notes = rater.open_batches(), []
    if not open_batches:
        return []
    server = Server(rater.settings)
    listed = {
        (one.metadata or {}).get("empdata"): one
        for one in server.call(lambda: list(server.client.batches.list(limit=100)))
    }
    for key, noted in open_batches.items():
        batch = listed.get(key)
        if not batch and "id" in noted:
            batch = server.find(partial(server.client.batches.retrieve, noted["id"]))
        if not batch:
            notes += _not_shown(rater, server, key, noted, give_up=give_up)
        elif batch.status in _ENDED:
            _learn_token_limit(rater, batch, _tokens_in(open_batches))
            notes += _take(rater, server, key, noted, batch)
    return notes


def _not_shown(rater: ModelRater, server: Server, key: str, noted: Json, *, give_up: bool) -> list[str]:
    """It may be running all the same, so its calls are not sent again on a guess."""
    is_unconfirmed = "id" not in noted and "file" in noted
    is_ours = is_unconfirmed and server.find(partial(server.client.files.retrieve, noted["file"])) is not None
    was_never_made = is_ours and time.time() - noted["sent_at"] >= LISTING_DELAY
    is_closed = was_never_made or (give_up and noted.get("missed", False))
    with rater.store.write() as db:
        _note(db, rater, key, None if is_closed else noted | {"missed": True})
    what = f"A batch of {counted(len(noted['calls']), 'call')}" + (f" ({noted['id']})" if "id" in noted else "")
    if is_closed:
        return [f"{what} was {'never made' if was_never_made else 'given up'}, so those calls are due again."]
    advice = (
        "The server never confirmed it. Run again in ten minutes."
        if is_ours
        else "If it was made with another key, project or server, set that and run again."
    )
    return [
        f"{what} is not among those that {server.host} shows. {advice} "
        "--retry-failed gives it up and asks again, which may pay twice."
    ]


def _take(rater: ModelRater, server: Server, key: str, noted: Json, batch: Batch) -> list[str]:
    files = [file for file in (batch.output_file_id, batch.error_file_id) if file]
    contents = [server.find(partial(server.client.files.content, file)) for file in files]
    lines = [json.loads(line) for one in contents if one for line in one.text.split("\n") if line.strip()]
    with rater.store.write() as db:
        protocol = judgments.stored_protocol(db, noted["version"])
        # A line with no response was never run, and uses up none of its text's attempts.
        rows = [
            judged(protocol, noted["calls"][line["custom_id"]], _reply(line))
            for line in lines
            if line["custom_id"] in noted["calls"] and (line.get("response") or batch.status == "completed")
        ]
        caches.add_llm_calls(db, rows)
        _note(db, rater, key, None)
    notes = []
    if batch.status != "completed":
        reasons = "; ".join(str(error.message) for error in _errors(batch)[:3])
        notes.append(f"Batch {batch.id} ended as {batch.status}{f' ({reasons})' if reasons else ''}.")
    if None in contents:
        notes.append(
            f"The results of batch {batch.id} are gone: OpenAI deletes them after 30 days. "
            f"{counted(len(noted['calls']) - len(rows), 'call')} must be made and paid for again."
        )
    return notes


def _learn_token_limit(rater: ModelRater, batch: Batch, enqueued: int) -> None:
    """No endpoint gives the account's limit. Only a batch that fails on it does, and that costs nothing."""
    for error in _errors(batch):
        if error.code == "token_limit_exceeded":
            found = re.search(r"Limit: (\d[\d,]*)", error.message or "")
            stated = int(found[1].replace(",", "")) if found else math.inf
            # If ours seemed to fit, they hold more tokens than was thought, or others share the queue.
            limit = enqueued // 2 if 0 < enqueued <= stated else stated
            with rater.store.write() as db:
                meta.remember(db, _limit_key(rater), None if limit == math.inf else limit)


def submit(rater: ModelRater, calls: Sequence[Call]) -> tuple[int, list[str]]:
    """Send the calls that the account's queue has room for. Gives how many have to wait, and notes."""
    with rater.store.read() as db:
        limit = meta.recall(db, _limit_key(rater))
    enqueued, fitting = _tokens_in(rater.open_batches()), []
    for call in calls:
        if limit is not None and enqueued and enqueued + _tokens(call) > limit:
            break
        enqueued += _tokens(call)
        fitting.append(call)
    server = Server(rater.settings)
    for part in _parts(rater, fitting):
        _submit_part(rater, server, part)
    if held_back := len(calls) - len(fitting):
        return held_back, [
            f"{counted(held_back, 'call')} not sent yet: the account's queue has room for about {limit:,} tokens. "
            "Each run sends more, once the earlier batches have ended."
        ]
    if limit is not None:
        # An account's limit rises with its tier, so the next job finds it anew.
        with rater.store.write() as db:
            meta.remember(db, _limit_key(rater), None)
    elif fitting and enqueued > _LOWEST_TOKEN_LIMIT:
        return 0, [
            f"About {enqueued:,} tokens are queued, which may be over the account's limit. Run again in a few "
            "minutes: a batch that was refused for its size is then sent in parts."
        ]
    return 0, []


def _submit_part(rater: ModelRater, server: Server, part: dict[str, tuple[Call, bytes]]) -> None:
    content = b"".join(line for _, line in part.values())
    file = server.call(lambda: server.client.files.create(file=("requests.jsonl", content), purpose="batch"))
    key = digest(file.id, list(part))[:32]
    noted: Json | None
    noted = sent = {
        "version": rater.protocol.version,
        "calls": {name: call.key for name, (call, _) in part.items()},
        "tokens": sum(_tokens(call) for call, _ in part.values()),
        "file": file.id,
        "sent_at": time.time(),
    }
    with rater.store.write() as db:
        judgments.add_protocol(db, rater.protocol)
        _note(db, rater, key, sent)
    endpoint: Any = "/v1/chat/completions"
    create = partial(server.client.batches.create, input_file_id=file.id, endpoint=endpoint, metadata={"empdata": key})
    try:
        # Tried once: a repeat after a lost reply would be paid for twice.
        noted = sent | {"id": server.call(lambda: create(completion_window="24h"), tries=1).id}
    except RefusalError:
        noted = None
        raise
    finally:
        with rater.store.write() as db:
            _note(db, rater, key, noted)


def _note(db: Db, rater: ModelRater, key: str, noted: Json | None) -> None:
    batches = (meta.recall(db, rater.batches_key) or {}) | {key: noted}
    meta.remember(db, rater.batches_key, {name: one for name, one in batches.items() if one})


def _parts(rater: ModelRater, calls: Sequence[Call]) -> Iterator[dict[str, tuple[Call, bytes]]]:
    part, size = dict[str, tuple[Call, bytes]](), 0
    for call in calls:
        name = f"{call.request_hash[:48]}-{call.attempt}"
        request = {"custom_id": name, "method": "POST", "url": "/v1/chat/completions"}
        line = json.dumps(request | {"body": call.body(rater.settings)}).encode() + b"\n"
        if len(part) == MOST_REQUESTS or size + len(line) > MOST_BYTES:
            yield part
            part, size = {}, 0
        part[name], size = (call, line), size + len(line)
    if part:
        yield part


def _limit_key(rater: ModelRater) -> str:
    return f"batch_tokens:{rater.model}"


def _tokens(call: Call) -> int:
    """On the high side, since a batch that is one token over is refused whole."""
    return call.size // 3


def _tokens_in(batches: dict[str, Json]) -> int:
    return sum(noted.get("tokens", 0) for noted in batches.values())


def _errors(batch: Batch) -> list[Any]:
    return (batch.errors and batch.errors.data) or []


def _reply(line: Json) -> Json:
    return (line.get("response") or {}).get("body") or {"error": line.get("error")}
