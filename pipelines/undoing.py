"""`history` and `undo`."""

from collections.abc import Sequence
from datetime import UTC

from empdata.annotate.door.collect import TARGET
from empdata.annotate.door.undone import tell_the_door
from empdata.corpora.inbox import surveys, undoing
from empdata.corpora.inbox.database import Inbox
from empdata.corpora.store import decisions, handover, meta, reverting
from empdata.corpora.store import history as entries
from empdata.corpora.store.database import Db, Store
from empdata.corpora.store.dependents import Dependent
from empdata.corpora.store.history import Entry
from empdata.corpora.store.recording import Changes, recorded
from empdata.pipelines.analysis import decision_uses
from empdata.schemas.errors import InputError, counted
from empdata.schemas.outcome import Outcome, Row

COLUMNS = ("run", "command", "about", "when", "changes", "undone", "undoable")
# Each try of an earlier run reads the store.
_MOST_TRIED = 5
_KEPT_NOUNS = {
    "texts": "text",
    "imported_items": "item",
    "judgments": "answer",
    "gold": "gold item",
    "labels": "label",
    "rater_attributes": "rater attribute",
}
_INSTEAD = {
    "withdraw": "What was withdrawn is erased for good.",
    "pull": "It brought raters' own answers. `empdata raters exclude NAME` stops a rater's answers from counting.",
    "push": "What it sent has left the workspace.",
    "export": "Its release may have been passed on.",
    "annotate": "A model's answers are paid for, and stay.",
}


class _RefusedError(InputError):
    pass


def history(store: Store) -> Outcome:
    with store.read() as db:
        rows = [_row(entry, entry.changes) for entry in entries.every(db)]
    return Outcome({}, [], rows, COLUMNS)


def undo(store: Store, run: int | None, *, dry_run: bool = False) -> Outcome:
    inbox = Inbox.of(store.folder)
    with recorded(None), store.lock(TARGET):
        cut_short = None if dry_run else tell_the_door(store, inbox)
        with store.read() as db:
            known = entries.every(db)
        if cut_short and run in (None, cut_short):
            note = "An earlier undo of this run was cut short, and is now finished. Nothing else was undone."
            return Outcome(_about(_numbered(known, cut_short), {}), [note])
        entry = _latest(known) if run is None else _numbered(known, run)
        if entry.undone:
            return Outcome(_about(entry, {}), [f"{_begun(entry)} was undone before. Nothing was changed."])
        try:
            changes, notes = _take_back(store, inbox, entry.run, dry_run=dry_run)
        except _RefusedError as error:
            raise InputError(f"{error}{_other_choice(store, inbox, known) if run is None else ''}") from None
        if dry_run:
            return Outcome(
                _about(entry, changes) | {"dry_run": True}, [*notes, "This was a dry run: nothing was undone."]
            )
        tell_the_door(store, inbox)
    return Outcome(_about(entry, changes), notes)


def _take_back(store: Store, inbox: Inbox, run: int, *, dry_run: bool) -> tuple[Changes, list[str]]:
    with store.write(dry_run=dry_run) as db:
        known, at_door, has_surveys = entries.every(db), list[str](), False
        entry = _numbered(known, run)
        if not entry.undoable:
            raise _RefusedError(f"{_begun(entry)} can't be undone. {_why_final(entry)}")
        if inbox.exists():
            with inbox.transaction() as box:
                at_door, has_surveys = undoing.item_ids(box), bool(surveys.names(box))
        handed_over = handover.hand_over_rows(db, entry, known, at_door)
        if handed_over.dependents:
            raise _refusal(entry, handed_over.dependents)
        notes = _describe_kept_rows(db, entry, handed_over)
        parameters = entries.parameters(db, entry) if entry.command == "adjudicate" and entry.wrote("decisions") else {}
        undone_decisions = decisions.current(db, parameters["protocol"]) if parameters else []
        try:
            changes = reverting.revert(db, entry, at_door)
        except reverting.ChangedSinceError as error:
            later = [one for one in known if one.run > run and not one.undoable and one.wrote(error.table)]
            raise _refusal(entry, [Dependent(later[-1] if later else None, "changed the same rows")]) from None
        meta.add_run(db, "undo", run=run)
        if parameters:
            notes += decision_uses.revert_examples(db, store.folder, parameters, undone_decisions, dry_run=dry_run)
        return changes, notes + _what_stays(entry, is_sent=bool(at_door), has_surveys=has_surveys)


def _describe_kept_rows(db: Db, entry: Entry, handed_over: handover.Handover) -> list[str]:
    notes = []
    for recipient, changes in handed_over.recipients:
        row_counts = [counted(changes[table].total(), noun) for table, noun in _KEPT_NOUNS.items() if table in changes]
        notes.append(
            f"Kept {', '.join(row_counts) or 'the rows'} that {recipient} also supplied. "
            f"`empdata undo {recipient.run}` reverts them too."
        )
    if handover.has_unlisted_repeats(db, entry):
        notes.append(
            f"A later `{entry.command}` added nothing, and is not in the history. "
            "If its file repeated rows of this run, import it again to restore them."
        )
    return notes


def _latest(known: Sequence[Entry]) -> Entry:
    if not (left := [entry for entry in known if not entry.undone]):
        raise InputError("There is nothing to undo. `empdata history` lists what commands have changed.")
    return left[-1]


def _numbered(known: Sequence[Entry], run: int) -> Entry:
    if not (found := [entry for entry in known if entry.run == run]):
        raise InputError(f"There is no run {run}. `empdata history` lists the runs with their numbers.")
    return found[0]


def _why_final(entry: Entry) -> str:
    if entry.changes is None:
        return "It ran under an earlier empdata, which kept no record of what it changed."
    if entry.command == "import ratings":
        return "It moved ratings to a text that has since been withdrawn."
    other = "`empdata history` shows which runs can be."
    return _INSTEAD.get("annotate" if entry.command == "summarize" else entry.command, other)


def _refusal(entry: Entry, found: Sequence[Dependent]) -> _RefusedError:
    """What is final comes first, so that nobody undoes other runs in vain."""
    if final := [one for one in found if not one.entry or not one.entry.undoable]:
        first = next((one for one in final if one.entry), final[0])
        return _RefusedError(
            f"{_begun(entry)} can't be undone: {first.entry or 'a later command'} {first.did}, and that is final."
        )
    runs = sorted({one.entry.run for one in found if one.entry}, reverse=True)
    last = next(one for one in found if one.entry and one.entry.run == runs[0])
    more = f" Then also {', '.join(map(str, runs[1:]))}." if runs[1:] else ""
    return _RefusedError(
        f"{_begun(entry)} can't be undone yet: {last.entry} {last.did}.\n"
        f"Undo that first, with `empdata undo {runs[0]}`.{more}"
    )


def _other_choice(store: Store, inbox: Inbox, known: Sequence[Entry]) -> str:
    earlier = [entry for entry in known if not entry.undone][-2::-1]
    tried = [entry for entry in earlier if entry.undoable]
    for entry in tried[:_MOST_TRIED]:
        try:
            _take_back(store, inbox, entry.run, dry_run=True)
        except _RefusedError:
            continue
        return f"\nThe latest that can be undone is {entry}: `empdata undo {entry.run}`."
    if tried[_MOST_TRIED:]:
        return "\nLater work also rests on the runs just before it. `empdata undo RUN --dry-run` tries another."
    return "\nNo earlier run can be undone either."


def _what_stays(entry: Entry, *, is_sent: bool, has_surveys: bool) -> list[str]:
    notes = []
    if entry.command == "import eaf":
        notes.append("`protocol` in empdata.yaml stays as it is now.")
    if has_surveys and entry.command in ("filter", "run"):
        notes.append("If it took texts out of a survey, push the survey again to show them.")
    if is_sent and entry.wrote("judgments", "rounds") and entry.command != "ingest":
        notes.append("Items may need other numbers of ratings now. The next `empdata push` tells the raters' side.")
    return notes


def _begun(entry: Entry) -> str:
    return f"R{str(entry)[1:]}"


def _row(entry: Entry, changes: Changes | None) -> Row:
    return _about(entry, changes) | {"undone": entry.undone, "undoable": entry.undoable and not entry.undone}


def _about(entry: Entry, changes: Changes | None) -> Row:
    return {
        "run": entry.run,
        "command": entry.command,
        "about": entry.about,
        "when": entry.began.replace(tzinfo=UTC).isoformat(timespec="seconds"),
        "changes": None if changes is None else {table: dict(rows) for table, rows in changes.items()},
    }
