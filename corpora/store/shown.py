"""The texts of a protocol's items, as raters get them."""

from empdata.corpora.store import gold, imported_items, items, sets, texts
from empdata.corpora.store.database import Db
from empdata.schemas.protocol import Protocol


def texts_of(db: Db, protocol: Protocol) -> dict[str, tuple[str, ...]]:
    """By item, with a text for each of the protocol's roles. Gold items are among them."""
    if protocol.fields:
        served = imported_items.serving(db, protocol)
        found = {key: tuple(item["fields"][name] for name in protocol.fields) for key, item in served.items()}
    else:
        text_of = {text["text_id"]: text["text"] for text in texts.every(db)}
        ids = {items.text_item_id(key): [key] for key in text_of} | items.text_ids(db)
        found = {key: tuple(text_of[one] for one in own) for key, own in ids.items() if text_of.keys() >= set(own)}
    if protocol.letters:
        whole = {key: members for key, members in sets.members(db).items() if found.keys() >= set(members)}
        found = {key: tuple(text for one in members for text in found[one]) for key, members in whole.items()}
    found |= {key: tuple(row["texts"]) for key, row in gold.every(db, protocol.name).items()}
    return {key: own for key, own in found.items() if len(own) == len(protocol.roles)}
