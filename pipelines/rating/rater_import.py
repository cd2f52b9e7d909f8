"""`raters import`: store what is known of raters."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from empdata.corpora.formats.any_file import Source
from empdata.corpora.formats.spelling import spelling_key
from empdata.corpora.formats.table import plain_name
from empdata.corpora.ratings.columns import SUMMARY
from empdata.corpora.ratings.rater_table import RaterTable, read_raters
from empdata.corpora.ratings.reading import natural
from empdata.corpora.store import meta, rater_attributes, raters, withdrawal
from empdata.corpora.store.database import Db, Store
from empdata.corpora.store.redaction import apply_file_aliases
from empdata.pipelines.rating.raters import ACCOUNT_PLATFORMS
from empdata.schemas.errors import InputError, counted, listing, quoted
from empdata.schemas.outcome import Outcome
from empdata.schemas.records import Rater

_PSEUDONYM = re.compile(r"rater-[0-9]{3,}")


def import_raters(store: Store, source: Source, rater: Sequence[str], sheets: Sequence[str]) -> Outcome:
    """A file speaks only for its own rows and columns: other raters and attributes stay as they are."""
    known = read_raters(source, rater, sheets)
    notes, stored, empty = list(known.notes), list[str](), list[str]()
    with store.write() as db:
        owners, before = _owners(db, known, notes), rater_attributes.imported(db)
        listed, described = set(filter(None, owners)), set[str]()
        for title in known.attributes:
            name = next((one for one in before if plain_name(one) == plain_name(title)), title)
            values = known.values(title, owners, notes)
            notes += _changes(name, before.get(name, {}), values, listed)
            rater_attributes.replace(db, name, listed, values)
            (stored if values else empty).append(name)
            described |= values.keys()
        meta.add_run(db, "raters import", file=apply_file_aliases(db, Path(known.table.name).name))
    if empty and listed:
        notes.append(f"{known.table.name}: no rater has a value of {listing(empty)}.")
    return Outcome({"raters": len(described), "attributes": len(stored), "names": stored}, notes)


def _owners(db: Db, known: RaterTable, notes: list[str]) -> list[str | None]:
    """Each row's pseudonym, or None for someone who withdrew. Those who are new to the study get one."""
    everyone, gone = raters.every(db), withdrawal.keys(db, "rater")
    called = _called(everyone, known.names, notes)
    matched, found = known.matched(called), dict[str, str]()
    withdrawn = raters.withdrawn_among(db, [name for name in known.names if not matched[name]], ACCOUNT_PLATFORMS)
    # A study whose raters came from another's release has accounts that look like pseudonyms.
    is_reserved = everyone and not any(_PSEUDONYM.fullmatch(row["account"] or "") for row in everyone)
    for index, name in enumerate(known.names):
        meant = sorted({rater_id for one in matched[name] for rater_id in called[one]})
        if meant[1:]:
            raise InputError(
                f"{known.table.where(index)}: {quoted(name)} could be {listing(meant)}. Give the pseudonym."
            )
        if meant or name in withdrawn or name.casefold() in gone:
            found[name] = meant[0] if meant else withdrawn.get(name, name.casefold())
        elif is_reserved and _PSEUDONYM.fullmatch(name.casefold()):
            raise InputError(
                f"{known.table.where(index)}: there is no rater {quoted(name)}. `empdata status` lists them.\n"
                "Correct the pseudonym, or remove the row."
            )
    if (last := known.names[-1]) not in found and SUMMARY.fullmatch(plain_name(last)):
        raise InputError(
            f"{known.table.where(len(known.names) - 1)}: {quoted(last)} looks like a row of totals. "
            "Remove it, or move it up if it is a rater."
        )
    if new := sorted(set(known.names) - found.keys(), key=natural):
        notes.append(_newcomers(new, everyone, is_anyone_known=bool(found)))
        found |= raters.pseudonyms(db, raters.AWAITED, new)
    if left := sorted(gone.keys() & found.values()):
        notes.append(f"{counted(len(left), 'rater')} not stored, who withdrew: {listing(left)}.")
    return [None if found[name] in gone else found[name] for name in known.names]


def _called(everyone: Sequence[Rater], names: Sequence[str], notes: list[str]) -> dict[str, set[str]]:
    """The raters for whom each name stands. One's account may be another's pseudonym: then the whole file decides."""
    accounts, pseudonyms = defaultdict[str, set[str]](set), {row["rater_id"]: {row["rater_id"]} for row in everyone}
    for row in everyone:
        if row["account"]:
            accounts[row["account"]].add(row["rater_id"])
    are_accounts = all(name in accounts for name in names if name in pseudonyms)
    if both := [name for name in names if name in accounts and pseudonyms.get(name, accounts[name]) != accounts[name]]:
        taken = "the name under which ratings came" if are_accounts else "a pseudonym"
        notes.append(f"{quoted(both[0])} is one rater's name and another's pseudonym. It was taken as {taken}.")
    return pseudonyms | accounts if are_accounts else {**accounts, **pseudonyms}


def _newcomers(new: Sequence[str], everyone: Sequence[Rater], *, is_anyone_known: bool) -> str:
    note = (
        f"{counted(len(new), 'rater')} not in the study yet: {listing(new, 5)}. Their attributes are kept, and apply "
        "once ratings come under these names."
    )
    if is_anyone_known or not (accounts := [row["account"] for row in everyone if row["account"]]):
        return note
    return (
        f"{note} The file has none of the study's raters, who are called {listing(accounts, 3)}. "
        "If another column has those names, give it with --rater."
    )


def _changes(name: str, old: Mapping[str, str], new: Mapping[str, str], listed: set[str]) -> list[str]:
    had = sorted(listed & old.keys())
    found = {
        "changed": [key for key in had if key in new and spelling_key(new[key]) != spelling_key(old[key])],
        "removed, since the file now has none,": [key for key in had if key not in new],
        "not given": sorted(listed - old.keys() - new.keys()) if new else [],
    }
    return [
        f"{name}: value {what} for {counted(len(who), 'rater')} ({listing(who, 3)})."
        for what, who in found.items()
        if who
    ]
