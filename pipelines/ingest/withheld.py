"""Where imported texts and items are from: signs of a withheld source, and origins that a later import corrects."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa

from empdata.corpora.sources import origins
from empdata.corpora.sources.texts import NewText
from empdata.corpora.store import text_sources
from empdata.corpora.store.database import Db
from empdata.corpora.store.incoming import Incoming
from empdata.schemas.errors import counted, listing
from empdata.schemas.outcome import Row

_ORIGIN_COLUMNS = ("source", "license", "written_by")


@dataclass(frozen=True)
class StatedOrigin:
    """What an import's flags say of its rows. `withhold` is `release.withhold`."""

    source: str | None
    license: str | None
    is_model_written: bool
    withhold: Sequence[str]

    def __bool__(self) -> bool:
        return bool(self.source or self.license or self.is_model_written)

    def correct_rows(self, stored: Sequence[Row], noun: str, notes: list[str], *, is_repeat: bool) -> list[Row]:
        """Return those of the `stored` rows that these flags change, with their new origin.

        `is_repeat` says that the import has no new row, and so is a correction. Otherwise it may be another corpus
        that overlaps: it never lifts a withheld origin, and renames only the rows that have the same id.
        """
        changed, kept_count = [], 0
        for row in stored:
            new = row | {"source": row.get("new_source", self.source) if self.source else row["source"]}
            new |= {"license": self.license or row["license"]}
            was_withheld, is_withheld = (
                origins.is_withheld([origin["source"], origin["license"]], self.withhold) for origin in (row, new)
            )
            is_same_row = row.get("has_same_id", True)
            if new != row and not (
                is_repeat or (is_withheld > was_withheld) or (is_withheld == was_withheld and is_same_row)
            ):
                new, kept_count = row, kept_count + 1
            new = new | ({"written_by": "model"} if self.is_model_written else {})
            if any(new[column] != row[column] for column in _ORIGIN_COLUMNS):
                changed.append(new)
        if changed:
            notes.append(f"{counted(len(changed), f'stored {noun}')} took this import's source, licence or writer.")
        if kept_count:
            notes.append(
                f"{counted(kept_count, f'stored {noun}')} kept their source and licence, since this import also has "
                "new rows. To change those too, run it again."
            )
        return changed


def correct_stored_texts(db: Db, keys: pa.Table, origin: StatedOrigin) -> list[str]:
    """Apply `origin` to the stored texts among the incoming `keys`, and return notes."""
    notes = list[str]()
    if origin and len(stored := text_sources.get_origins(db, keys)):
        is_repeat = len(stored) == len(keys["content_hash"].unique())
        text_sources.set_origins(db, origin.correct_rows(stored.to_pylist(), "text", notes, is_repeat=is_repeat))
    return notes


def find_withheld_source(text: NewText, file_source: str, patterns: Sequence[str]) -> str | None:
    """Return the withheld source that an incoming text's columns, id or file show."""
    cells = [
        *(json.loads(text.metadata).items() if text.metadata else ()),
        *text.fields.items(),
        ("id", text.source_id),
    ]
    sign = origins.find_sign_in_cells(cells, patterns) or origins.find_sign_in_sources([text.source], patterns)
    sign = sign or origins.find_sign_in_sources([file_source], patterns)
    return sign and sign.source


def record_signs(incoming: Incoming, patterns: Sequence[str]) -> list[str]:
    """Store the signs, which a duplicate's row or a file's name would take with it, and return a note on them."""
    rows = (row for batch in incoming.with_signs().to_batches(10_000) for row in batch.to_pylist())
    signed = [row for row in rows if not origins.is_withheld([row["source"], row["license"]], patterns)]
    signs = {row["text_id"]: row["sign"] for row in signed}
    text_sources.add_duplicate_sources(incoming.db, signs)
    return format_sign_notes(signs, "text")


def format_sign_notes(signs: dict[str, str], noun: str) -> list[str]:
    """Return a note on the texts or items that are withheld for `signs`, which are keyed by id."""
    if not signs:
        return []
    examples = listing([f"{key} ({sign})" for key, sign in sorted(signs.items())], 3)
    return [
        f"{counted(len(signs), noun)} with signs of a source in release.withhold: {examples}. "
        "A release leaves out their words. If you may share them, take that source out of release.withhold."
    ]
