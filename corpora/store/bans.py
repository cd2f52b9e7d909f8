"""The hashes of withdrawn content, by which imports, gold items and worked examples are checked."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import batched
from typing import Self

from empdata.corpora.store.database import Db
from empdata.corpora.store.imported_items import content_key
from empdata.schemas.hashing import content_hash, digest
from empdata.schemas.protocol import Example, Protocol
from empdata.schemas.text_matching import fold_text, is_distinctive


def hash_text(text: str) -> str:
    """Return a hash that ignores letter case and white space."""
    return content_hash(" ".join(fold_text(text).split()))


def hash_in_context(context: str, text: str) -> str:
    """Return the hash that bans `text` only beside `context`."""
    return digest(hash_text(context), hash_text(text))


@dataclass(frozen=True)
class Bans:
    hashes: frozenset[str]

    @classmethod
    def from_database(cls, db: Db) -> Self:
        return cls(frozenset(db.column("SELECT key FROM withdrawn WHERE kind = 'content'")))

    def covers_item(self, fields: Mapping[str, str]) -> bool:
        """Return whether an item with these `fields`, or any one of them, was withdrawn."""
        return bool(self.hashes) and (content_key(fields) in self.hashes or self.covers_texts(list(fields.values())))

    def covers_texts(self, texts: Sequence[str], field_names: Sequence[str] = ()) -> bool:
        """Return whether a task that shows `texts` shows withdrawn content. `field_names` are its protocol's."""
        if not self.hashes:
            return False
        hashes = [hash_text(text) for text in texts]
        candidates = [*hashes, *map(content_hash, texts), *(digest(one, other) for one in hashes for other in hashes)]
        items = batched(texts, len(field_names), strict=False) if field_names else ()
        candidates += [content_key(dict(zip(field_names, item, strict=False))) for item in items]
        return not self.hashes.isdisjoint(candidates)

    def filter_examples(self, protocol: Protocol) -> list[Example]:
        return [example for example in protocol.examples if not self.covers_texts(example.texts, protocol.fields)]


def remove_withdrawn_examples(db: Db, protocol: Protocol) -> Protocol:
    """Return `protocol` as its file would be without the examples that show withdrawn content."""
    examples = Bans.from_database(db).filter_examples(protocol) if protocol.examples else []
    return protocol if examples == protocol.examples else protocol.model_copy(update={"examples": examples})


def select_banned_fields(fields: Mapping[str, str], kept_hashes: Collection[str]) -> list[str]:
    """Return the texts of a withdrawn item that no remaining item has, except for a stock phrase in a later field."""
    return [
        text
        for index, text in enumerate(fields.values())
        if hash_text(text) not in kept_hashes and (index == 0 or is_distinctive(text))
    ]
