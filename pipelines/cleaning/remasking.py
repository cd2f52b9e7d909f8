"""Bring the stored masks up to date before a text goes to a rater or a model, whether or not `filter` has run."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

import pyarrow as pa

from empdata.corpora.inbox import masks as server_masks
from empdata.corpora.inbox.database import Inbox
from empdata.corpora.store import gold, imported_items, judgments, masks, texts
from empdata.corpora.store.database import Db, Store
from empdata.pipelines.cleaning.masking import Masker
from empdata.pipelines.cleaning.personal import create_masker, find_all_names
from empdata.schemas.config import FieldSettings
from empdata.schemas.outcome import Row
from empdata.schemas.protocol import Protocol
from empdata.schemas.records import GoldItem
from empdata.schemas.revised_text import get_earlier_forms, revise_text


@dataclass(frozen=True)
class MaskChanges:
    """New revisions of texts, newly masked fields of imported items, and gold items by protocol name."""

    revisions: Sequence[Row] = ()
    fields: Sequence[Row] = ()
    gold_items: Mapping[str, Sequence[GoldItem]] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.revisions or self.fields or self.gold_items)

    def apply(self, db: Db) -> None:
        """Store the changes, and move the stored spans with their words."""
        if self:
            with masks.move_stored_spans(db):
                texts.revise(db, self.revisions)
                imported_items.set_masked(db, self.fields)
                for name, rows in self.gold_items.items():
                    gold.add(db, name, rows)


@contextmanager
def open_masked(
    store: Store,
    settings: FieldSettings,
    protocol: Protocol | None = None,
    *,
    write: bool = False,
    dry_run: bool = False,
) -> Iterator[Db]:
    """Yield a connection in which every text that others may see is masked as `settings` say.

    `protocol` replaces its stored version when gold items are masked. With `write`, the connection is always writable.
    With `dry_run`, the changes are rolled back.
    """
    names = find_all_names(store, settings)
    if not write:
        with store.read() as db:
            if not _find_changes(db, create_masker(db, names) if settings.mask else None, protocol):
                yield db
                return
    with store.write(dry_run=dry_run) as db:
        # Found again, since another command may have written between the two connections.
        _find_changes(db, create_masker(db, names) if settings.mask else None, protocol).apply(db)
        yield db


def update_server_masks(store: Store, settings: FieldSettings) -> None:
    """Mask the tasks that were pushed earlier, in the server database."""
    if not settings.mask or not (inbox := Inbox.of(store.folder)).exists():
        return
    with open_masked(store, settings) as db:
        masker, shown = create_masker(db), [text["text"] for text in texts.every(db)]
        shown += [text for item in imported_items.every(db).values() for text in item["fields"].values()]
    current_forms = _map_to_current_forms(shown)
    with inbox.transaction() as connection:
        server_masks.replace_texts(
            connection, lambda text: current_forms.get(text) or masker.mask_text(text), masker.mask_text
        )


def _find_changes(db: Db, masker: Masker | None, protocol: Protocol | None) -> MaskChanges:
    """Without a `masker`, masking is off, and the originals are restored."""

    def mask_all(originals: list[str]) -> list[str]:
        return masker.mask_batch(pa.array(originals, pa.large_string())) if masker else originals

    visible = [text for text in texts.every(db) if text["verdict"] != "dropped" or text["borderline"]]
    revisions, fields, replacements = [], [], {}
    for text, masked in zip(visible, mask_all([text["original"] for text in visible]), strict=True):
        if masked != text["text"]:
            names = list(masker.get_names(text["original"])) if masker else []
            revisions.append({"text_id": text["text_id"], "text": masked, "names": names})
            replacements[text["text"]] = masked
    stored = imported_items.list_fields(db)
    for row, masked in zip(stored, mask_all([row["text"] for row in stored]), strict=True):
        if masked != (shown := row["masked"] or row["text"]):
            fields.append({"item_id": row["item_id"], "field": row["field"], "masked": masked})
            replacements[shown] = masked
    protocols = judgments.latest_protocols(db) | ({protocol.name: protocol} if protocol else {})
    gold_items = {
        name: changed
        for name, version in protocols.items()
        if masker and (changed := list(_mask_gold_items(gold.every(db, name).values(), version, masker, replacements)))
    }
    return MaskChanges(revisions, fields, gold_items)


def _mask_gold_items(
    items: Iterable[GoldItem], protocol: Protocol, masker: Masker, replacements: Mapping[str, str]
) -> Iterator[GoldItem]:
    """Yield the items that change. A copy of a study's text takes that text's new form from `replacements`."""
    for item in (item for item in items if not item["retired"] and len(item["texts"]) == len(protocol.roles)):
        shown = [revise_text(text, replacements.get(text) or masker.mask_text(text)) for text in item["texts"]]
        masked = item | {"texts": shown, "summaries": [masker.mask_text(summary) for summary in item["summaries"]]}
        if reason := item.get("reason"):
            masked["reason"] = masker.mask_text(reason)
        if masked != item:
            masked["answers"] = item["answers"] | {
                question.name: [str(question.check_for(answer, shown)) for answer in item["answers"][question.name]]
                for question in protocol.marking
                if question.name in item["answers"]
            }
            yield masked


def _map_to_current_forms(shown: Sequence[str]) -> dict[str, str]:
    """Map each current and earlier form to its text. A form that several texts had is left out."""
    candidates: dict[str, set[str]] = {}
    for text in shown:
        for form in (text, *get_earlier_forms(text)):
            candidates.setdefault(form, set()).add(text)
    return {form: next(iter(current)) for form, current in candidates.items() if len(current) == 1}
