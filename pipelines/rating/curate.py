"""The manual pass: people keep or drop the stories that the rules were unsure of."""

from collections.abc import Callable, Sequence
from pathlib import Path

from empdata.annotate.platforms.base import Platform, PushOptions
from empdata.annotate.platforms.web import Web
from empdata.corpora.formats.any_file import Source, read_table
from empdata.corpora.formats.writing import write_csv
from empdata.corpora.store import judgments, meta, raters, texts
from empdata.pipelines.rating.tasks import Job, find_work, ratable
from empdata.schemas.errors import InputError, quoted
from empdata.schemas.outcome import Outcome
from empdata.schemas.protocol import CURATION
from empdata.schemas.questions.base import AnswerError

COLUMNS = ("id", "verdict", "doubt", "text")


def curate(
    job: Job,
    platform: Platform,
    refilter: Callable[[list[str]], object],
    sheets: Sequence[Source],
    *,
    out: Path | None,
    everything: bool,
    dry_run: bool,
) -> Outcome:
    """Take in the answers so far, and send out what is still undecided."""
    platform.require("curators")
    door, notes = Web(job.store, platform.config), list[str]()
    with job.store.read() as db:
        if (skipped := meta.recall(db, "filter:skipped")) is None:
            raise InputError("Nothing is borderline until the rules have run. Run `empdata filter` first.")
    if not dry_run:
        notes += _read_sheets(job, sheets) + (door.pull().notes if door.inbox.exists() else [])
        with job.store.write() as db:
            meta.remember(db, "curate:all", everything)
        refilter(skipped)
    with job.store.read() as db:
        decided, by_id = judgments.decisions(db, CURATION), {text["text_id"]: text for text in texts.every(db)}
        waiting = [by_id[item["a"]] for item in ratable(db, job.protocol, everything=everything)]
    rows = [
        {"id": text["text_id"], "verdict": None, "doubt": text["borderline"], "text": text["text"]} for text in waiting
    ]
    counts = {
        "waiting": len(rows),
        "kept": sum(one == "keep" for one in decided.values()),
        "dropped": sum(one == "drop" for one in decided.values()),
    }
    if out and not dry_run:
        if out.exists() and any(
            row["verdict"] for row in _sheet_rows(out)[0] if decided.get(row["id"]) != row["verdict"].strip().lower()
        ):
            raise InputError(f"{out} holds verdicts that were not read in. Run `empdata curate {out}` first.")
        write_csv(out, COLUMNS, rows)
    elif rows and not sheets and not dry_run:
        platform.push(find_work(job), PushOptions())
        notes.append(
            "The door now shows these stories, and no other items until your next `push`. "
            "Run `curate` again to apply the answers."
        )
    return Outcome(counts | ({"dry_run": True} if dry_run else {}), notes, rows, COLUMNS)


def _sheet_rows(source: Source) -> tuple[list[dict[str, str]], list[str]]:
    table = read_table(source, COLUMNS)
    ids, verdicts = table.columns[table.need("id")], table.columns[table.need("verdict")]
    return [
        {"id": key.strip(), "verdict": verdict.strip(), "where": table.where(at)}
        for at, (key, verdict) in enumerate(zip(ids, verdicts, strict=True))
    ], table.notes


def _read_sheets(job: Job, sheets: Sequence[Source]) -> list[str]:
    protocol, read = job.protocol, [_sheet_rows(sheet) for sheet in sheets]
    with job.store.write() as db:
        known, verdicts = set(texts.sources(db)), dict[str, str | None]()
        for row in (row for rows, _ in read for row in rows if row["verdict"]):
            # An id that looks like a formula was written with an apostrophe.
            text_id = row["id"] if row["id"] in known else row["id"].removeprefix("'")
            try:
                verdict = protocol.by_name["verdict"].check(row["verdict"])
            except AnswerError as error:
                raise InputError(f"{row['where']}: {error}. Correct it, or leave it empty.") from error
            if text_id not in known or verdicts.setdefault(text_id, verdict) != verdict:
                raise InputError(f"{row['where']}: id {quoted(row['id'])} is unknown, or has two verdicts. Correct it.")
        if verdicts:
            raters.add(db, "curator", "human")
            judgments.add_of_texts(db, protocol, "curator", verdicts, "sheet")
    return [note for _, notes in read for note in notes]
