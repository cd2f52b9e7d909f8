"""`push mturk` and `pull mturk`, by files or through the API.

Each batch is a remote of its own, stored before anything is written or paid for, so a rerun finishes it.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from html import unescape
from pathlib import Path

from empdata.annotate import intake
from empdata.annotate.door.desk import CONSENT
from empdata.annotate.intake import Submission
from empdata.annotate.platforms import mturk_api
from empdata.annotate.platforms.base import Platform, PushOptions
from empdata.annotate.screens import mturk_page
from empdata.annotate.tasks import Task, Work, by_public_id
from empdata.corpora.formats.any_file import Source, read_table
from empdata.corpora.formats.writing import write_csv, write_text
from empdata.corpora.sources import mturk as results
from empdata.corpora.sources.mturk import Assignment
from empdata.corpora.store import meta, remotes, withdrawal
from empdata.corpora.store.database import Db
from empdata.corpora.store.remotes import Remote
from empdata.corpora.store.shown import texts_of
from empdata.schemas.config import Config
from empdata.schemas.errors import InputError, counted, listing, quoted
from empdata.schemas.outcome import Outcome, Row
from empdata.schemas.records import SentItem

TARGET = "mturk"
_FILES = "files"


@dataclass(frozen=True)
class Batch:
    remote: Remote
    ratings: int
    template: str
    rows: list[dict[str, str]]


class Mturk(Platform):
    name = TARGET
    features = ("out", "files")

    def check(self, options: PushOptions) -> None:
        super().check(options)
        if options.out is None and not (self.config.mturk.endpoint and self.config.mturk.reward):
            raise InputError("Give --out DIR for files to upload, or set mturk.endpoint and mturk.reward.")

    def push(self, work: Work, options: PushOptions) -> Outcome:
        if marking := [question.name for question in work.protocol.marking]:
            raise InputError(
                f"An MTurk page can't mark spans, which {listing(marking)} asks for. "
                "Use `push web`, `push prolific` or `push label-studio`, or a protocol without span questions."
            )
        settings, out, dry_run = self.config.mturk, options.out, options.dry_run
        address = _FILES if out else str(settings.endpoint)
        api = None if out or dry_run else mturk_api.MturkApi(address)
        with self.store.lock(TARGET):
            with self.store.write() as db:
                new = _unsent(db, work)
                counts: Row = {"pushed": sum(map(len, new.values())), "ratings": sum(n * len(new[n]) for n in new)}
                counts |= {"rewards": round(counts["ratings"] * settings.reward, 2)} if settings.reward else {}
                if dry_run:
                    return Outcome(counts | {"pushed": 0, "would_push": counts["pushed"], "dry_run": True}, work.notes)
                fresh = [_add_batch(db, work, address, ratings, tasks) for ratings, tasks in sorted(new.items())]
                here = [remote for remote in remotes.of_target(db, TARGET) if remote.address == address]
                batches = [_batch(db, remote, self.config.door.consent or CONSENT) for remote in here]
                self.record(db, "push", protocol=work.protocol.version)
                if out:
                    return Outcome(
                        counts | {"batches": [_write(batch, out, number) for number, batch in enumerate(batches, 1)]},
                        work.notes + _upload_notes(batches, fresh),
                    )
                pending = [(batch, _questions(batch)) for batch in batches if batch.remote.cursor is None]
            assert api
            assert settings.reward
            there = api.hits() if pending else {}
            for batch, questions in pending:
                for annotation, xml in questions.items():
                    if annotation not in there:
                        api.create(annotation, batch.remote.protocol.title, xml, batch.ratings, settings.reward)
                # A finished batch is never looked at again: MTurk forgets old HITs, and they would be paid for anew.
                with self.store.write() as db:
                    remotes.save(db, replace(batch.remote, cursor="created"))
        return Outcome(counts, work.notes)

    def pull(self, files: Sequence[Source] = ()) -> Outcome:
        with self.store.read() as db:
            batches = {remote.marker: remote for remote in remotes.of_target(db, TARGET)}
            assigned = {marker: remotes.assignments(db, remote) for marker, remote in batches.items()}
            withdrawn = withdrawal.keys(db, "item")
        if not batches:
            raise InputError(
                "Nothing was sent to MTurk yet. Run `empdata push mturk --out DIR`, "
                "or use `empdata import ratings` for another study's results."
            )
        found, notes = _from_files(files) if files else (_from_api(batches), [])
        per_batch: dict[str, dict[str, Assignment]] = defaultdict(dict)
        item_of = {key: by_public_id(one.protocol, [*assigned[key], *withdrawn]) for key, one in batches.items()}
        for where, assignment in found:
            marker, item = (unescape(assignment.inputs.get(key, "")) for key in ("batch", "item"))
            if item not in item_of.get(marker.removeprefix("batch-"), ()):
                raise InputError(
                    f"{where}: Input.batch {quoted(marker)} and Input.item {quoted(item)} "
                    "were not sent by this workspace.\n"
                    "Check the file and the workspace. `empdata import ratings` reads results from elsewhere."
                )
            known = per_batch[marker.removeprefix("batch-")]
            first = known.setdefault(assignment.key, assignment)
            if first.answers != assignment.answers:
                raise InputError(
                    f"{where}: assignment {assignment.key} appears twice, with different answers. Keep one."
                )
            if assignment.status in ("approved", "rejected") and first.status != "approved":
                known[assignment.key] = assignment
        if repeats := len(found) - sum(map(len, per_batch.values())):
            notes.append(f"{counted(repeats, 'repeated row')} counted once.")
        with self.store.write() as db:
            outcomes = [
                _take(
                    db,
                    self.config.ratings.per_item,
                    batches[marker],
                    assigned[marker],
                    item_of[marker],
                    list(of.values()),
                )
                for marker, of in per_batch.items()
            ]
            self.record(db, "pull")
        return intake.summed([Outcome({}, notes), *outcomes])

    @classmethod
    def next_step(cls, options: PushOptions) -> str:
        return "pull mturk FILE" if options.out else "pull mturk"

    @classmethod
    def reward(cls, config: Config) -> str | None:
        return f"{config.mturk.reward} for each rating" if config.mturk.reward else None


def _unsent(db: Db, work: Work) -> dict[int, list[Task]]:
    """Tasks by how many ratings they still need, beyond those that earlier batches asked for."""
    asked: Counter[str] = Counter()
    for remote in remotes.of_target(db, TARGET):
        if remote.protocol.shape == work.protocol.shape:
            asked.update({item: row["quota"] for item, row in remotes.assignments(db, remote).items()})
    groups = defaultdict(list)
    for task in work.unfinished:
        elsewhere = sum(origin != TARGET for origin in task.rated_by.values())
        if (more := task.quota - elsewhere - asked[task.item_id]) > 0:
            groups[more].append(task)
    return groups


def _add_batch(db: Db, work: Work, address: str, ratings: int, tasks: list[Task]) -> int:
    remote = remotes.add(db, TARGET, address, work.protocol)
    remotes.save_assignments(db, remote, [replace(task, quota=ratings).sent_as() for task in tasks])
    return remote.remote_id


def _batch(db: Db, remote: Remote, consent: str) -> Batch:
    shown, assigned = texts_of(db, remote.protocol), remotes.assignments(db, remote)
    tasks = [
        Task(item, (), shown[item], tuple(json.loads(row["shown"])["summaries"])) for item, row in assigned.items()
    ]
    summaries = any(task.summaries for task in tasks)
    return Batch(
        remote,
        next(iter(assigned.values()))["quota"],
        mturk_page.template(remote.protocol, consent, summaries=summaries),
        # With a word in front, no spreadsheet takes the marker for a number.
        [mturk_page.cells(remote.protocol, task, f"batch-{remote.marker}", summaries=summaries) for task in tasks],
    )


def _write(batch: Batch, out: Path, number: int) -> Row:
    template, table = (out / f"batch-{number}.{suffix}" for suffix in ("html", "csv"))
    write_text(template, batch.template)
    write_csv(table, list(batch.rows[0]), batch.rows)
    return {"template": str(template), "csv": str(table), "items": len(batch.rows), "assignments": batch.ratings}


def _upload_notes(batches: list[Batch], fresh: list[int]) -> list[str]:
    return [
        f"Upload batch-{number} with {counted(batch.ratings, 'assignment')} for each task."
        if batch.remote.remote_id in fresh
        else f"batch-{number} is from an earlier push. If you uploaded it, don't do so again."
        for number, batch in enumerate(batches, 1)
    ]


def _questions(batch: Batch) -> dict[str, str]:
    questions = {}
    for row in batch.rows:
        xml = mturk_api.question(mturk_page.filled(batch.template, row))
        questions[f"{row['batch']}:{unescape(row['item'])}"] = xml
        if len(xml) > mturk_api.MAX_QUESTION_BYTES:
            raise InputError(
                f"The page for {row['item']} has {len(xml):,} bytes, and MTurk takes 65,535. "
                "Lower filter.max_words and filter again."
            )
    return questions


def _from_files(files: Sequence[Source]) -> tuple[list[tuple[str, Assignment]], list[str]]:
    tables = [read_table(file, results.COLUMNS) for file in files]
    found = [(table.where(one.index), one) for table in tables for one in results.assignments(table)]
    notes = [note for table in tables for note in results.notes(table)]
    if untimed := [where for where, one in found if results.submitted_at(one.time) is None]:
        notes.append(f"SubmitTime can't be read, so the time of this pull is stored: {listing(untimed, 3)}.")
    return found, notes


def _from_api(batches: dict[str, Remote]) -> list[tuple[str, Assignment]]:
    endpoints = {remote.address for remote in batches.values()} - {_FILES}
    if not endpoints:
        raise InputError("Name the results file: empdata pull mturk FILE")
    found = []
    for api in map(mturk_api.MturkApi, sorted(endpoints)):
        for annotation, hit in api.hits().items():
            batch, _, item = annotation.partition(":")
            if batch.removeprefix("batch-") in batches:
                found += [(f"HIT {hit}", one) for one in api.assignments(hit, {"batch": batch, "item": item})]
    return found


def _take(
    db: Db,
    per_item: int,
    remote: Remote,
    assigned: dict[str, SentItem],
    item_of: dict[str, str],
    found: list[Assignment],
) -> Outcome:
    states = {row["submission"]: row["state"] for row in remotes.submissions(db, remote)}
    submissions = []
    for one in found:
        # An older download, from before the review, must not undo a rejection.
        rejected = one.status == "rejected" or (one.status != "approved" and states.get(one.key) == "rejected")
        answers, given = Row(), {name.lower(): cell for name, cell in one.answers.items()}
        for question in remote.protocol.controls:
            cell = given.get(question.name.lower(), "").replace("\r\n", "\n")
            answers[question.name] = results.values_of(cell) if question.is_multiple and cell else cell
        at = results.submitted_at(one.time) or meta.now()
        item, state = item_of[unescape(one.inputs["item"])], "rejected" if rejected else None
        submissions.append(Submission(one.key, item, one.worker, answers, one.seconds, at, state))
    return intake.take(db, remote, submissions, lambda item: max(assigned[item]["quota"], per_item))
