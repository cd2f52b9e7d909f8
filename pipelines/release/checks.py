"""What must not be published: leaks between splits, accounts, addresses, secrets and texts not ours to share."""

from collections.abc import Collection
from functools import partial
from itertools import count

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from empdata.corpora.releases.cells import Spool
from empdata.corpora.releases.contents import Subset
from empdata.corpora.store import corpus
from empdata.corpora.store.database import Db
from empdata.pipelines.cleaning import near_duplicates
from empdata.pipelines.cleaning.detail_patterns import CUT_EMAIL
from empdata.pipelines.cleaning.masking import Masker
from empdata.pipelines.cleaning.personal import NamesByHash
from empdata.schemas.config import SPLITS
from empdata.schemas.errors import InputError, counted, listing
from empdata.schemas.scale import parse_number


class Scrubber(Masker):
    """A release's masker. `causes` names the rules that changed its rows, for the error on a version that is taken."""

    def __init__(self, accounts: Collection[str], names_by_hash: NamesByHash, *, masks_details: bool) -> None:
        super().__init__(accounts, names_by_hash, masks_details=masks_details)
        self.causes: list[str] = []
        self._public_sources: dict[str, str] = {}

    def __call__(self, text: str) -> str:
        """Mask the team's own words in the card, whose links are meant to be there."""
        return self.mask_text(text, (), keep_links=True)

    def get_public_ids(self, own_ids: pa.Array | pa.ChunkedArray) -> list[str]:
        """Return `own_ids`, with a number that no other has in place of each that contains a personal detail."""
        masked = self.mask_batch(own_ids, partial(self.mask_metadata, keep_links=True, is_id=True))
        keys = own_ids.to_pylist()
        taken = {key for key in keys if key.startswith("renamed-")}
        free_ids = (key for number in count(1) if (key := f"renamed-{number:06}") not in taken)
        return [key if key == public else next(free_ids) for key, public in zip(keys, masked, strict=True)]

    def get_public_source(self, source: str) -> str:
        """A file's name that has one personal detail may have others, such as a name, so all of it is replaced."""
        if source not in self._public_sources:
            masked = self.mask_metadata(source, keep_links=True)
            is_personal = masked != source or (self.masks_details and CUT_EMAIL.search(source))
            number = 1 + sum(own != public for own, public in self._public_sources.items())
            self._public_sources[source] = f"source-{number}" if is_personal else source
        return self._public_sources[source]

    def mask_subset(self, subset: Subset) -> None:
        """Mask the short text columns, in place: rounds' names, and imported answers and questions among them."""
        for column in (column for column in subset.columns if column.type == "string"):
            cells, is_id = subset.cells[column.name], column.name in ("id", "id_a", "id_b", "item")
            if not is_id and not isinstance(cells.values, Spool):
                mask = self.mask_metadata if column.name == "study_round" else self._mask_cell
                subset.cells[column.name] = cells.mapped(mask)

    def _mask_cell(self, cell: str) -> str:
        """A span's quote is cut from a masked text, and a comparison's answer has public ids."""
        is_exempt = cell.startswith('[{"') or parse_number(cell) is not None
        return cell if is_exempt else self.mask_text(cell, (), keep_links=True, is_id=True)

    def list_causes(self) -> list[str]:
        """Return `causes`, and what masking did."""
        causes = [f"personal details are masked ({self.format_counts()})"] if self.counts else []
        if self.preserved_count:
            causes.append("code and Markdown links are left unmasked")
        return list(dict.fromkeys([*causes, *self.causes]))

    def format_counts(self) -> str:
        """Return the masked details by kind, as in "2 email, 1 phone"."""
        return listing([f"{number} {kind}" for kind, number in sorted(self.counts.items())], len(self.counts))


def leaks(db: Db, texts: pa.Table, share: float | None, *, drop: bool) -> np.ndarray:
    """The places of the texts to leave out, so that near-duplicates stay in one split: test if it has one, else dev."""
    share, places = share or near_duplicates.DEFAULT_SHARE, corpus.reading_order(texts)
    words = (text for batch in corpus.words(db, texts) for text in batch.to_pylist())
    first = np.array(near_duplicates.groups(words, share, places.tolist()))
    split = pc.index_in(texts["split"], pa.array(SPLITS)).to_numpy()
    # Of each group, the first text in its latest split.
    ranked = np.lexsort([-split, first])
    stays = ranked[np.searchsorted(first[ranked], first)]
    found = np.flatnonzero(split != split[stays])
    found = found[np.argsort(first[found], kind="stable")]
    if len(found) and not drop:
        named = [
            [f"{text['text_id']} ({text['split']})" for text in texts.select(["text_id", "split"]).take(at).to_pylist()]
            for at in (found, stays[found])
        ]
        shown = [f"{copy} and {other}" for copy, other in zip(*named, strict=True)]
        raise InputError(
            f"{counted(len(found), 'text')} with a near-duplicate in another split: {listing(shown, 3)}.\n"
            "A model would be tested on what it has learned. --drop-leaks leaves out the copies in the earlier split."
        )
    return found
