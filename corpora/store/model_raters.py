"""Which raters' names are public: those of models. Every other account identifies a person."""

import re

from empdata.corpora.store import decisions, raters
from empdata.corpora.store.database import Db

# An e-mail address, a handle, a Prolific or MTurk id, or a number.
_PERSONAL_ACCOUNT = re.compile(r".*@.*\.[A-Za-z]{2,}|@[^/]*|[0-9a-f]{24}|A(?=.*\d)[0-9A-Z]{9,}|[\d\W]+")


def get_model_names(db: Db) -> dict[str, str]:
    """Each model's name by rater id. A name that a person also has, or that has an account's form, is omitted."""
    rows = raters.every(db)
    people = [*(row["account"] for row in rows if row["kind"] != "model"), *decisions.authors(db)]
    private_names = {name.casefold() for name in people if name}
    names = {row["rater_id"]: row["model"] or row["account"] for row in rows if row["kind"] == "model"}
    return {
        rater_id: name
        for rater_id, name in names.items()
        if name and name.casefold() not in private_names and not _PERSONAL_ACCOUNT.fullmatch(name)
    }


def list_private_accounts(db: Db) -> list[str]:
    """The accounts that a release must mask."""
    model_names = get_model_names(db)
    return [row["account"] for row in raters.every(db) if row["account"] and row["rater_id"] not in model_names]
