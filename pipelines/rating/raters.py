"""Invite raters, end their access, and set their ratings aside or count them again."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path

from empdata.annotate.door.collect import TARGET, copy_raters
from empdata.annotate.door.undone import tell_the_door
from empdata.annotate.platforms import PLATFORMS
from empdata.annotate.platforms.web import Web
from empdata.corpora.inbox import people, undoing
from empdata.corpora.inbox.database import Inbox, InboxConnection
from empdata.corpora.store import meta, raters, withdrawal
from empdata.corpora.store.database import Db
from empdata.corpora.store.recording import is_dry_run, recorded
from empdata.schemas.errors import InputError, listing, quoted, suggestion
from empdata.schemas.outcome import Outcome, Row
from empdata.schemas.records import Participant, Rater

# Wherever a person's account may have been.
ACCOUNT_PLATFORMS = (*PLATFORMS, "imported-human", raters.AWAITED)


def invite(door: Web, names: Sequence[str], protocols: Sequence[str] = ()) -> Outcome:
    """With `protocols`, they rate only those, by their earlier links too."""
    names = list(dict.fromkeys(" ".join(name.split()) for name in names))
    if not names or not all(names):
        raise InputError("Give each rater a name. It stays private: releases use pseudonyms.")
    base = door.address()
    with door.store.write() as db, door.inbox.transaction() as box:
        # Ann and ann are one person, who must not rate an item twice.
        spelling = {row["account"].casefold(): row["account"] for row in raters.every(db) if row["platform"] == TARGET}
        again = [name for name in names if name.casefold() in spelling]
        names = list(dict.fromkeys(spelling.setdefault(name.casefold(), name) for name in names))
        imported = _of_imported_ratings(db, [name for name in names if name not in again])
        pseudonym, withdrawn = raters.pseudonyms(db, TARGET, names), withdrawal.keys(db, "rater")
        if gone := [name for name in names if pseudonym[name] in withdrawn]:
            raise InputError(f"{listing(gone)} withdrew from the study. To take part anew, they need another name.")
        links = {name: f"{base}/r/{people.new_link(box, people.add(box, TARGET, name))}" for name in names}
        for name in names if protocols else ():
            people.update(box, people.add(box, TARGET, name), protocols=json.dumps(protocols))
        rows = [{"rater": pseudonym[name], "name": name, "url": link} for name, link in links.items()]
        meta.add_run(db, "raters invite", raters=[row["rater"] for row in rows])
    notes = ["Links are not stored, so copy them now, and send each rater only their own."]
    if imported:
        notes.append(f"{listing(imported)}: taken to be the rater of the ratings that were imported under that name.")
    if again:
        notes.append(f"{listing(again)}: invited before. An earlier link keeps working, unless it was revoked.")
    if not door.config.door.url:
        notes.append("These links work on this machine only. For others, set door.url to the door's HTTPS address.")
    return Outcome({}, notes, rows)


def _of_imported_ratings(db: Db, names: Sequence[str]) -> list[str]:
    """Those who have imported ratings. They keep their pseudonym, so that they aren't asked the same items again."""
    known = {str(row["account"]).casefold(): row for row in raters.every(db) if row["platform"] == "imported-human"}
    found = [name for name in names if name.casefold() in known]
    for name in found:
        raters.move_account(db, known[name.casefold()]["rater_id"], TARGET, name)
    return found


def revoke(door: Web, names: Sequence[str]) -> Outcome:
    def change(db: Db, box: InboxConnection, rater: Rater, at_door: Participant | None) -> Row:
        if at_door is None:
            raise InputError(f"{rater['rater_id']} has no link. To leave out their ratings, use `raters exclude`.")
        people.revoke(box, at_door)
        return {"revoked": True}

    return _each(
        door, "revoke", names, change, "Their ratings so far still count. `empdata raters exclude` sets them aside."
    )


def exclude(door: Web, names: Sequence[str], reason: str) -> Outcome:
    if not reason.strip():
        raise InputError("--reason is empty. Give one: a paper must say why raters were excluded.")

    def change(db: Db, box: InboxConnection, rater: Rater, at_door: Participant | None) -> Row:
        raters.set_excluded(db, rater["rater_id"], reason)
        if at_door and _changes_at_door(db, rater, at_door, reason):
            people.stop(box, at_door, reason)
        return {"excluded": True, "reason": reason}

    note = (
        "Their ratings are kept, and `empdata raters resume` counts them again. "
        "The door offers their items to others at once; anywhere else, that takes the next `empdata push`."
    )
    return _each(door, "exclude", names, change, note)


def resume(door: Web, names: Sequence[str]) -> Outcome:
    def change(db: Db, box: InboxConnection, rater: Rater, at_door: Participant | None) -> Row:
        raters.set_excluded(db, rater["rater_id"], None)
        if at_door and _changes_at_door(db, rater, at_door, None):
            people.resume(box, at_door)
        return {"excluded": False}

    return _each(door, "resume", names, change, "Their ratings count again, beside any that were given in their place.")


def _changes_at_door(db: Db, rater: Rater, at_door: Participant, stopped: str | None) -> bool:
    """Whether the door must be told. If so, `undo` is told how they stood there."""
    if at_door["stopped"] == stopped:
        return False
    db.door_states.setdefault(rater["rater_id"], undoing.standing(at_door))
    return not is_dry_run()


def _each(
    door: Web,
    verb: str,
    names: Sequence[str],
    change: Callable[[Db, InboxConnection, Rater, Participant | None], Row],
    note: str,
) -> Outcome:
    # A dry run must not make the inbox's file.
    inbox = door.inbox if door.inbox.exists() or not is_dry_run() else Inbox(Path(":memory:"))
    with door.store.lock(TARGET):
        if door.inbox.exists() and not is_dry_run():
            tell_the_door(door.store, door.inbox)
            # Apart, since an undo of this command must not take back other raters' consent or pauses.
            with recorded(None), door.store.write() as db, door.inbox.transaction() as box:
                copy_raters(db, people.every(box))
        with door.store.write() as db, inbox.transaction() as box:
            if is_dry_run():
                copy_raters(db, people.every(box))
            everyone, rows = raters.every(db), []
            for name in names:
                rater = named(everyone, name)
                changed = change(db, box, rater, people.find(box, rater["platform"], rater["account"]))
                rows.append({"rater": rater["rater_id"], "name": rater["account"]} | changed)
            meta.add_run(db, f"raters {verb}", raters=[row["rater"] for row in rows])
    return Outcome({}, [note], rows)


def named(everyone: Sequence[Rater], name: str) -> Rater:
    found = [row for row in everyone if row["rater_id"] == name]
    found = found or [row for row in everyone if (row["account"] or "").casefold() == name.casefold()]
    if len(found) > 1:
        raise InputError(f"{quoted(name)} could be {listing([row['rater_id'] for row in found])}. Give the pseudonym.")
    if not found:
        known = [one for row in everyone for one in (row["rater_id"], row["account"]) if one]
        raise InputError(f"There is no rater {quoted(name)}.{suggestion(name, known)} `empdata status` lists them.")
    return found[0]
