"""Decide which submissions become judgments. Every one is kept, whatever is decided."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Self

from empdata.annotate.tasks import PRACTICE
from empdata.corpora.store import effort, judgments, meta, raters, remotes, sets, withdrawal
from empdata.corpora.store.database import Db
from empdata.corpora.store.remotes import Remote
from empdata.corpora.store.shown import texts_of
from empdata.schemas.errors import counted, listing
from empdata.schemas.items import reordered
from empdata.schemas.outcome import Outcome
from empdata.schemas.protocol import Protocol
from empdata.schemas.questions.base import AnswerError
from empdata.schemas.records import Json, Judgment, StoredSubmission

SET_ASIDE = {
    "invalid": "not allowed by the protocol",
    "duplicate": "a second answer by the same rater; the first counts",
    "surplus": "beyond the item's quota; to count them, raise ratings.per_item and pull again",
    "edited_by_other": "changed by an account other than the rater's",
    "late": "sent after the item had gone to others, who filled its quota",
    "rejected": "rejected on the platform",
}
TALLIES = ("accepted", "edited", "skipped", "set_aside", "deleted", "judgments", "comments")
# These depend on the other submissions and on the quota, so each pull looks at them again.
_REVISITED = ("duplicate", "surplus")
# Among a submission's answers: the order in which its rater saw a set's items, if not the set's own.
PLACES = "(places)"


@dataclass(frozen=True)
class Submission:
    """One rater's answers to one item, as a platform has them now."""

    key: str
    item_id: str
    account: str
    answers: Json
    seconds: float | None
    at: datetime
    # What only the platform can tell: skipped, edited_by_other, late, rejected or practice.
    state: str | None = None
    # Where the account is, if not on the remote itself.
    platform: str | None = None
    # Which of the rater's answers this is, where the platform keeps the earlier ones too.
    edit: int | None = None


def take(
    db: Db,
    remote: Remote,
    submissions: Sequence[Submission],
    quota: Callable[[str], int],
    *,
    complete_for: Collection[str] = (),
) -> Outcome:
    """Store what is new. For the items in `complete_for`, a submission that is not given was deleted."""
    submissions, withdrawn = _not_withdrawn(db, remote, submissions)
    history = remotes.submissions(db, remote)
    latest = {row["submission"]: row for row in history}
    counting = {row["submission"]: row for row in history if row["state"] == "accepted"}
    present = {submission.key for submission in submissions}
    gone = [
        row
        for key, row in latest.items()
        if row["item_id"] in complete_for and key not in present and not row["deleted"]
    ]
    for row in gone:
        row["deleted"] = True
    fresh = _new_revisions(db, remote, submissions, latest)
    again = [row for row in latest.values() if row["state"] in _REVISITED and not row["deleted"]]

    holders: dict[str, dict[str, str]] = defaultdict(dict)
    for key, row in counting.items():
        if not latest[key]["deleted"] and latest[key]["state"] != "rejected":
            holders[row["item_id"]][row["rater_id"]] = key
    tally: Counter[str] = Counter()
    excluded, reader = meta.excluded_raters(db), _Reader.of(db, remote.protocol)
    accepted, set_aside = [], defaultdict(list)
    for row in sorted([*again, *fresh], key=lambda row: (row["submitted_at"], row["submission"])):
        before, held = row["state"], holders[row["item_id"]]
        if before is None or before in _REVISITED:
            # An excluded rater's answer is kept, and neither takes a place nor needs one.
            has_room = row["rater_id"] in excluded or len(held.keys() - excluded) < quota(row["item_id"])
            row["state"], row["reason"], given = _judge(reader, row, held, has_room=has_room)
            accepted += given
            if before == row["state"]:
                continue
        elif before == "rejected" and (earlier := counting.get(row["submission"])):
            accepted += reader.judgments(row | {"answers": earlier["answers"]}, SET_ASIDE["rejected"])
        if row["state"] == "accepted":
            held[row["rater_id"]] = row["submission"]
            tally["edited" if row["submission"] in counting else "accepted"] += 1
        elif row["state"] == "skipped":
            tally["skipped"] += 1
        elif row["state"] != PRACTICE:
            set_aside[str(row["state"])].append(row)
    remotes.save_submissions(db, remote, [*gone, *again, *fresh])
    batch = f"{remote.target}-{remote.remote_id}"
    added = judgments.add(db, remote.protocol, accepted, remote.target, batch, remote.study_round)

    notes = [_set_aside_note(state, rows) for state, rows in set_aside.items()]
    if withdrawn:
        notes.append(f"{counted(withdrawn, 'submission')} not stored, because the text or the rater was withdrawn.")
    if gone:
        keys = listing([row["submission"] for row in gone])
        notes.append(f"{counted(len(gone), 'submission')} deleted on the platform ({keys}). Our copies stay and count.")
    counts = {key: tally[key] for key in ("accepted", "edited", "skipped")}
    return Outcome(
        counts | {"set_aside": sum(map(len, set_aside.values())), "deleted": len(gone), "judgments": added}, notes
    )


def _not_withdrawn(db: Db, remote: Remote, submissions: Sequence[Submission]) -> tuple[Sequence[Submission], int]:
    """The others are not stored, but their work is owed."""
    items, accounts = withdrawal.keys(db, "item"), withdrawal.keys(db, "account")
    kept, work = [], []
    for one in submissions:
        platform = one.platform or remote.target
        rater_id = accounts.get(withdrawal.account_key(platform, one.account)) if accounts else None
        if rater_id or one.item_id in items:
            rater_id = rater_id or raters.pseudonyms(db, platform, [one.account])[one.account]
            work.append(
                {"target": remote.target, "remote_id": remote.remote_id, "version": remote.protocol.version}
                | {"submission": one.key, "rater_id": rater_id, "platform": platform}
                | {"is_skipped": one.state == "skipped", "seconds": one.seconds, "ended_at": one.at}
            )
        else:
            kept.append(one)
    effort.retain_unstored_work(db, work)
    return kept, len(work)


@dataclass(frozen=True)
class _Reader:
    protocol: Protocol
    # Only for the protocols whose answers need them.
    texts: Mapping[str, Sequence[str]]
    members: Mapping[str, Sequence[str]]

    @classmethod
    def of(cls, db: Db, protocol: Protocol) -> Self:
        return cls(
            protocol, texts_of(db, protocol) if protocol.marking else {}, sets.members(db) if protocol.letters else {}
        )

    def judgments(self, row: StoredSubmission, excluded: str | None = None) -> list[Judgment]:
        """Raises AnswerError. A gold set has no stored items, so its answers name the letters of its own order."""
        given, item = json.loads(row["answers"]), row["item_id"]
        shown = list(reordered(self.members.get(item, self.protocol.letters), given.pop(PLACES, None)))
        answers = self.protocol.renamed(self.protocol.check(given, self.texts.get(item)), shown)
        blank = Judgment(item_id=item, question="", rater_id=row["rater_id"], value=None, excluded=excluded)
        blank |= {"seconds": row["seconds"], "rated_at": row["submitted_at"], "shown": shown or None}
        return [blank | {"question": name, "value": value} for name, value in answers.items()]


def _new_revisions(
    db: Db, remote: Remote, submissions: Sequence[Submission], latest: dict[str, StoredSubmission]
) -> list[StoredSubmission]:
    """Rows for what is new or changed. They take their forerunners' places in `latest`."""
    ordered = sorted(submissions, key=lambda submission: (submission.at, submission.key))
    pseudonyms = {
        platform: raters.pseudonyms(
            db, platform or remote.target, [s.account for s in ordered if s.platform == platform]
        )
        for platform in dict.fromkeys(submission.platform for submission in ordered)
    }
    rows = []
    for submission in ordered:
        answers, old = json.dumps(submission.answers, sort_keys=True), latest.get(submission.key)
        if old and submission.edit is not None and submission.edit <= old["revision"]:
            continue
        if (
            old
            and old["answers"] == answers
            and all((old["state"] == s) == (submission.state == s) for s in ("skipped", "rejected"))
        ):
            continue
        row: StoredSubmission = {
            "submission": submission.key,
            "revision": old["revision"] + 1 if old else 0,
            "item_id": submission.item_id,
            "rater_id": pseudonyms[submission.platform][submission.account],
            "answers": answers,
            "seconds": submission.seconds,
            "submitted_at": submission.at,
            "state": submission.state,
            "reason": SET_ASIDE.get(submission.state or ""),
            "deleted": False,
        }
        rows.append(row)
        latest[submission.key] = row
    return rows


def _judge(
    reader: _Reader, row: StoredSubmission, held: dict[str, str], *, has_room: bool
) -> tuple[str, str | None, list[Judgment]]:
    """A submission's state, the reason for it, and the answers that count."""
    try:
        answers = reader.judgments(row)
    except AnswerError as error:
        return "invalid", str(error).encode(errors="backslashreplace").decode(), []
    if held.get(row["rater_id"], row["submission"]) != row["submission"]:
        return "duplicate", SET_ASIDE["duplicate"], []
    if row["rater_id"] not in held and not has_room:
        return "surplus", SET_ASIDE["surplus"], []
    return "accepted", None, answers


def _set_aside_note(state: str, rows: list[StoredSubmission]) -> str:
    example = f" The first: {rows[0]['reason']}." if state == "invalid" else ""
    return (
        f"{counted(len(rows), 'submission')} set aside ({listing([row['submission'] for row in rows])}): "
        f"{SET_ASIDE[state]}.{example} The submissions table keeps them."
    )


def summed(outcomes: Sequence[Outcome]) -> Outcome:
    counts = {key: sum(outcome.counts.get(key, 0) for outcome in outcomes) for key in TALLIES}
    return Outcome(counts, [note for outcome in outcomes for note in outcome.notes])
