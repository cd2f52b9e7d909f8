"""The order in which protocols' versions came into use."""

from empdata.corpora.store.database import Db


def oldest_first(db: Db) -> list[str]:
    return db.column("SELECT version FROM protocols ORDER BY rowid")
