"""Tell the door of an exclusion or a resume that was undone."""

from empdata.corpora.inbox import people, undoing
from empdata.corpora.inbox.database import Inbox
from empdata.corpora.store import raters, reverting
from empdata.corpora.store.database import Db, Store
from empdata.corpora.store.recording import recorded


def tell_the_door(store: Store, inbox: Inbox) -> int | None:
    """Gives the undone run, if the door did not know yet. After a kill, whoever next copies raters does it first."""
    with store.read() as db:
        if not reverting.owed_to_door(db):
            return None
    with recorded(None), store.write() as db:
        return tell_within(db, inbox)


def tell_within(db: Db, inbox: Inbox) -> int | None:
    if not (owed := reverting.owed_to_door(db)):
        return None
    with inbox.transaction() as box:
        for rater in (rater for rater in raters.every(db) if rater["rater_id"] in owed["states"]):
            if at_door := people.find(box, rater["platform"], rater["account"]):
                undoing.put_back(box, at_door, owed["states"][rater["rater_id"]])
    reverting.door_was_told(db)
    return int(owed["run"])
