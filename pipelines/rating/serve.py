"""`serve`: run the door."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path

from empdata.annotate import serving
from empdata.annotate.door import server
from empdata.annotate.door.survey_desk import Embed
from empdata.annotate.door.upstream import Access
from empdata.corpora.inbox.database import Inbox
from empdata.corpora.store.database import Store
from empdata.pipelines.cleaning.remasking import update_server_masks
from empdata.pipelines.embedding.embed import load_encoder
from empdata.schemas.config import DoorConfig, EmbeddingConfig, FieldSettings, is_loopback
from empdata.schemas.errors import EmpdataError
from empdata.schemas.outcome import Outcome

# The server doesn't need the store, so a long command must not keep it from starting.
_STORE_TIMEOUT_SECONDS = 2


def mask_pushed_tasks(store: Store, settings: FieldSettings) -> None:
    """Mask the names of raters who were invited after the last push, and whatever an earlier release sent unmasked."""
    try:
        update_server_masks(replace(store, lock_wait=_STORE_TIMEOUT_SECONDS), settings)
    except EmpdataError as error:
        logging.getLogger("empdata").warning(f"Raters see the texts as they were masked at the last push. {error}")


@contextmanager
def door(root: Path, rules: DoorConfig, host: str, access: Callable[[], Access]) -> Iterator[serving.Site]:
    """It never opens the store."""
    inbox = Inbox.of(root)
    with serving.listen(host, rules.port) as listener, inbox.kept_open():
        with inbox.transaction() as box:
            box.remember("rules", rules.model_dump())
            box.remember("port", rules.port)
            version, project, surveys = (box.recall(key) for key in ("version", "project", "surveys"))
        local = f"http://{f'[{host}]' if ':' in host else host}:{rules.port}"
        notes = []
        if not version and not surveys:
            notes.append("Nothing is pushed yet. Raters can start once you run `empdata push web`.")
        if not is_loopback(local):
            notes.append("The door uses plain HTTP, so others on the network can read links. Put it behind HTTPS.")
        if not rules.consent and not surveys:
            notes.append("Raters see a general consent notice. Put your own text in door.consent.")
        if not rules.contact:
            notes.append("Raters are told to write to whoever invited them. To give an address, set door.contact.")
        screen = "label-studio" if project else "web"
        application = server.Door(inbox, rules.requests_per_minute, access, _embedder(root))
        yield serving.Site(
            application, listener, Outcome({"url": rules.url or local, "listening": local, "screen": screen}, notes)
        )


def _embedder(root: Path) -> Embed:
    """A model is loaded when the first story needs it."""

    load = cache(lambda settings, key: load_encoder(EmbeddingConfig.model_validate_json(settings), root, key))
    return lambda model, text: load(model["settings"], model["key"]).encode([text])[0]
