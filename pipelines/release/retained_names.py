"""Keep a withdrawn rater's name masked where the texts under study still contain it."""

from collections.abc import Collection

from empdata.corpora.store import masks
from empdata.corpora.store.database import Db
from empdata.pipelines.cleaning.account_names import AccountNames


def retain_mentioned_names(db: Db, accounts: Collection[str]) -> None:
    """Store those of `accounts`, and of the names kept earlier, that the remaining data mentions, and no other."""
    names = {*accounts, *masks.list_retained_names(db)}
    masks.set_retained_names(db, [name for name in sorted(names) if _is_mentioned(db, name)])


def _is_mentioned(db: Db, name: str) -> bool:
    for is_metadata in (True, False):
        finder = AccountNames([name], distinctive_only=not is_metadata)
        for pattern in finder.build_candidate_patterns():
            values = masks.search_released_values(db, pattern, is_metadata=is_metadata)
            if any(next(finder.find_spans(value), None) for value in values):
                return True
    return False
