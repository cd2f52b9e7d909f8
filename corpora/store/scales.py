"""Assigns each question to a scale, by comparing its option labels with those of the protocol's stored versions."""

import json
from collections.abc import Sequence

from empdata.corpora.store import gold
from empdata.corpora.store.connections import get_open_connection
from empdata.corpora.store.database import Db, Store
from empdata.schemas.errors import InputError, counted, listing
from empdata.schemas.option_labels import Options, map_values, select_scale_id
from empdata.schemas.protocol import Page, Protocol, stored
from empdata.schemas.questions.base import Question
from empdata.schemas.records import GoldItem


def list_versions(db: Db, protocol_name: str) -> list[Protocol]:
    """The oldest first."""
    return [*map(stored, db.column("SELECT body FROM protocols WHERE protocol = ? ORDER BY rowid", protocol_name))]


def resolve_scales_in_store(store: Store, protocol: Protocol) -> Protocol:
    """Works inside the calling thread's transaction too."""
    if connection := get_open_connection(store.path):
        return resolve_scales(Db(connection), protocol)
    with store.read() as db:
        return resolve_scales(db, protocol)


def resolve_scales(db: Db, protocol: Protocol) -> Protocol:
    """`protocol` with the scale ids that its version has in the store, or will have once it is stored."""
    if isinstance(protocol, Page) or not any(question.has_options for question in protocol.questions):
        return protocol
    if body := db.value("SELECT body FROM protocols WHERE version = ?", protocol.version):
        return protocol.with_scale_ids(stored(body).scale_ids)
    return assign_scales(protocol, list_versions(db, protocol.name))


def assign_scales(protocol: Protocol, earlier_versions: Sequence[Protocol]) -> Protocol:
    scale_ids = {
        question.name: select_scale_id(_build_history(question, earlier_versions), question.options)
        for question in protocol.questions
        if question.has_options
    }
    return protocol.with_scale_ids(scale_ids)


def load_gold(db: Db, protocol: Protocol) -> tuple[dict[str, GoldItem], list[str]]:
    """The gold items, with each accepted answer converted to the value that has its label in `protocol`.

    Also returns the ids of the items that are omitted, because the label of an accepted answer is not on the new scale.
    """
    items, outdated_ids = gold.every(db, protocol.name), list[str]()
    versions = [*list_versions(db, protocol.name), protocol] if items else []
    value_maps: dict[tuple[str, str], dict[str, str] | None] = {}
    for item_id, item in items.items():
        for name, options in json.loads(item.get("options") or "{}").items():
            if name not in item["answers"] or not (question := protocol.by_name.get(name)) or not question.has_options:
                continue
            if (key := (name, json.dumps(options))) not in value_maps:
                value_maps[key] = _build_value_map(options, question, versions)
            if (value_map := value_maps[key]) is not None:
                try:
                    item["answers"][name] = [_convert(question, answer, value_map) for answer in item["answers"][name]]
                except KeyError:
                    outdated_ids.append(item_id)
                    break
    omitted = set(outdated_ids)
    active_ids = [item_id for item_id in outdated_ids if not items[item_id]["retired"]]
    return {item_id: item for item_id, item in items.items() if item_id not in omitted}, active_ids


def list_active_gold(db: Db, protocol: Protocol) -> list[GoldItem]:
    """The gold items for raters to get. Raises if one would test them against an answer on a previous scale."""
    items, outdated_ids = load_gold(db, protocol)
    if outdated_ids:
        raise InputError(
            f"The option labels of {protocol.name} moved to other values, and the right answers are unknown for "
            f"{counted(len(outdated_ids), 'gold item')}: {listing(outdated_ids, 3)}.\n"
            "Run `empdata import gold FILE` with answers on the new scale."
        )
    return [item for item in items.values() if not item["retired"]]


def _convert(question: Question, answer: str, value_map: dict[str, str]) -> str:
    if question.is_multiple:
        return question.stored([value_map[value] for value in json.loads(answer)])
    return value_map[answer]


def _build_value_map(
    options: Options | None, question: Question, versions: Sequence[Protocol]
) -> dict[str, str] | None:
    """None if `options` is on the scale of `question`, so that no value changes. Unknown `options` map no value."""
    if options is None:
        return {}
    history = _build_history(question, versions)
    if (scale_id := select_scale_id(history, options)) == question.scale_id:
        return None
    return map_values([*history.get(scale_id, ()), options], history[question.scale_id])


def _build_history(question: Question, versions: Sequence[Protocol]) -> dict[str, list[Options]]:
    """Covers the versions of `question` that have its type and values. Any other has a different signature already."""
    history: dict[str, list[Options]] = {}
    for version in versions:
        other = version.by_name.get(question.name)
        if other and (other.type, other.options.keys()) == (question.type, question.options.keys()):
            history[other.scale_id] = [*history.pop(other.scale_id, []), other.options]
    return history
