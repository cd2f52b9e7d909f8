"""Raters' pseudonyms, and the private table that ties them to accounts."""

from collections.abc import Iterable, Sequence

from empdata.corpora.formats.spelling import spelling_key
from empdata.corpora.store import withdrawal
from empdata.corpora.store.database import Db
from empdata.schemas.config import RaterKind
from empdata.schemas.outcome import Row
from empdata.schemas.records import Rater

# Starts the id under which ratings without a rater are stored. It stands for no one person.
ANONYMOUS = "anonymous-"
# The platform of a person who is known only from `raters import`, until they turn up on a real one.
AWAITED = "imported-attributes"


def add(db: Db, rater_id: str, kind: RaterKind, model: str | None = None) -> None:
    if rater_id not in withdrawal.keys(db, "rater"):
        db.run("INSERT OR IGNORE INTO raters (rater_id, kind, model) VALUES (?, ?, ?)", rater_id, kind, model)


def pseudonyms(db: Db, platform: str, accounts: Iterable[str], kind: RaterKind = "human") -> dict[str, str]:
    """Each account's pseudonym. New people are numbered in the order given; one who withdrew keeps the old number."""
    known = db.mapping("SELECT account, rater_id FROM rater_accounts WHERE platform = ?", platform)
    last = db.value("""
        SELECT coalesce(max(try_cast(id[7:] AS INTEGER)), 0)
        FROM (SELECT rater_id AS id FROM raters UNION ALL SELECT key FROM withdrawn WHERE kind = 'rater')
        WHERE id ^@ 'rater-'
    """)
    unknown = [account for account in dict.fromkeys(accounts) if account not in known]
    if unknown:
        known |= withdrawn_among(db, unknown, [platform, AWAITED] if kind == "human" else [platform])
        if kind == "human":
            known |= _arrived(db, platform, [account for account in unknown if account not in known])
        unknown = [account for account in unknown if account not in known]
    new = {account: f"rater-{number:03}" for number, account in enumerate(unknown, last + 1)}
    db.insert("raters", [{"rater_id": rater_id, "kind": kind} for rater_id in new.values()])
    db.insert("rater_accounts", [{"platform": platform, "account": name, "rater_id": new[name]} for name in new])
    return known | new


def withdrawn_among(db: Db, accounts: Iterable[str], platforms: Sequence[str]) -> dict[str, str]:
    """The former pseudonyms of those who had one of these accounts on one of these platforms."""
    gone = withdrawal.keys(db, "account")
    return {
        account: gone[key]
        for account in (accounts if gone else ())
        for spelling in (spelling_key(account), account)
        for platform in reversed(platforms)
        if (key := withdrawal.account_key(platform, spelling)) in gone
    }


def _arrived(db: Db, platform: str, accounts: Sequence[str]) -> dict[str, str]:
    """People whom a file named before they came keep their pseudonym, and with it their attributes.

    `survey import` files its participants under the door, also those who then rate through a crowd platform.
    """
    sql = """SELECT platform, account, rater_id FROM rater_accounts JOIN raters USING (rater_id)
             WHERE platform != ? AND (platform = ? OR (? AND platform = 'web' AND consent IS NULL))"""
    awaited = {
        spelling_key(row["account"]): row["rater_id"]
        for row in db.rows(sql, platform, AWAITED, platform in ("prolific", "mturk"))
        if row["platform"] == AWAITED or withdrawal.is_platform_id(row["account"])
    }
    found = {one: awaited.pop(spelling_key(one)) for one in accounts if awaited and spelling_key(one) in awaited}
    rows = [{"account": account, "rater_id": rater_id} for account, rater_id in found.items()]
    sql = "UPDATE rater_accounts a SET platform = ?, account = g.account FROM given g WHERE a.rater_id = g.rater_id"
    db.run_with(rows, sql, platform)
    return found


def move_account(db: Db, rater_id: str, platform: str, account: str) -> None:
    db.run("UPDATE rater_accounts SET platform = ?, account = ? WHERE rater_id = ?", platform, account, rater_id)


def every(db: Db) -> list[Rater]:
    """Raters with their accounts. For the study's own team: nothing that is released may come from here."""
    return db.records(Rater, "FROM raters LEFT JOIN rater_accounts USING (rater_id) ORDER BY rater_id")


def set_excluded(db: Db, rater_id: str, reason: str | None) -> None:
    db.run("UPDATE raters SET excluded = ? WHERE rater_id = ?", reason, rater_id)


def set_consents(db: Db, rows: Sequence[Row]) -> None:
    sql = "UPDATE raters r SET consent = g.consent, consented_at = g.consented_at FROM given g"
    is_new = "(r.consent, r.consented_at) IS DISTINCT FROM (g.consent, g.consented_at)"
    db.run_with(rows, f"{sql} WHERE r.rater_id = g.rater_id AND {is_new}")
