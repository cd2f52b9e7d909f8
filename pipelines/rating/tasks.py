"""Which items are to be rated, how often, and what raters see of them."""

from dataclasses import dataclass, replace

from empdata.annotate.tasks import Task, Work
from empdata.corpora.store import audits, gold, imported_items, items, judgments, meta, rounds, scales, sets, texts
from empdata.corpora.store.database import Db, Store
from empdata.corpora.store.rounds import Round
from empdata.corpora.store.shown import texts_of
from empdata.pipelines.cleaning.personal import shown_fields
from empdata.pipelines.cleaning.remasking import open_masked
from empdata.schemas.config import SPLITS, FieldSettings
from empdata.schemas.errors import InputError, counted, quoted
from empdata.schemas.hashing import digest
from empdata.schemas.outcome import Row
from empdata.schemas.protocol import CURATION, Protocol
from empdata.schemas.questions.base import AnswerError, Question
from empdata.schemas.records import GoldItem

_FIRST = {
    "text": "ingest FILE",
    "pair": "sample-pairs",
    "item": "import items FILE --protocol {}",
    "set": "sample-sets --protocol {}",
}


@dataclass(frozen=True)
class Job:
    """A protocol's items, as `find_work` needs to know them."""

    store: Store
    protocol: Protocol
    per_item: int
    seed: int
    fields: FieldSettings


def ratable(db: Db, protocol: Protocol, *, everything: bool | None = None) -> list[Row]:
    """The protocol's items, each with `item_id`, its texts' ids by role, `split`, `origin` and `kept`.

    An imported item or a set has its `members` in place of text ids.
    """
    if protocol.fields:
        return _imported(db, protocol)
    if protocol.item == "pair":
        return [dict(pair) for pair in items.pairs(db) if not pair["gold"]]
    checks, chosen = gold.every(db, protocol.name), texts.kept(db)
    if protocol.name == CURATION:
        decided = judgments.decisions(db, CURATION)
        everything = meta.recall(db, "curate:all") if everything is None else everything
        undecided = [text for text in texts.every(db) if text["text_id"] not in decided]
        chosen = [text for text in undecided if text["borderline"] or (everything and text["verdict"] == "kept")]
    rows = [
        {"item_id": items.text_item_id(text["text_id"]), "a": text["text_id"], "split": text["split"]}
        for text in chosen
    ]
    return [row | {"origin": "corpus", "kept": True} for row in rows if row["item_id"] not in checks]


def for_people(db: Db, protocol: Protocol) -> list[Row]:
    """The items that people are to rate: all of them, or those that an audit drew."""
    drawn = audits.drawn(db, protocol.name)
    return [item for item in ratable(db, protocol) if not drawn or item["item_id"] in drawn]


def _imported(db: Db, protocol: Protocol) -> list[Row]:
    served, checks = imported_items.states(db, protocol), gold.every(db, protocol.name)
    if protocol.letters:
        rows = sets.of_protocol(db, protocol.name, len(protocol.letters))
    else:
        rows = [
            {"item_id": key, "members": [key], "split": one["split"], "origin": "own"} for key, one in served.items()
        ]
    return [
        row
        | {"kept": not any(served[key]["reason"] for key in row["members"])}
        | {"revisions": tuple(served[key]["revision"] for key in row["members"])}
        for row in rows
        if row["item_id"] not in checks and served.keys() >= set(row["members"])
    ]


def quota_of(item: Row, per_item: int, raised: dict[str, Row]) -> int:
    """A set that a top-up brought has no first pass."""
    more: int = raised.get(item["item_id"], {}).get("quota", 0)
    return more if item["origin"] == sets.TOP_UP else max(per_item, more)


def as_counted_in(
    one: Round, quota: int, per_item: int, counting: dict[str, str], own: dict[str, str]
) -> tuple[int, dict[str, str]]:
    """An item's quota in a round, and who fills it. A round that sends items out again starts them from nothing."""
    return (per_item, own) if one.again else (quota, counting | own)


def in_hand(db: Db, protocol: Protocol, per_item: int) -> list[Row]:
    """The items for people, or only those of the open round, each with its `quota` and who it is `rated_by`."""
    raised, counting = items.top_ups(db, protocol.name), judgments.rated_by(db, protocol)
    rows: list[Row] = [
        item | {"quota": quota_of(item, per_item, raised), "rated_by": counting.get(item["item_id"], {})}
        for item in for_people(db, protocol)
    ]
    if (one := rounds.current(db, protocol.name)) is None:
        return rows
    held, own = rounds.items(db, protocol.name).get(one.name, set()), judgments.rated_by(db, protocol, one.name)
    rows = [row for row in rows if row["item_id"] in held]
    for row in rows:
        row["quota"], row["rated_by"] = as_counted_in(
            one, row["quota"], per_item, row["rated_by"], own.get(row["item_id"], {})
        )
    return rows


def find_work(
    job: Job, *, split: str | None = None, imported: bool = False, for_model: bool = False, dry_run: bool = False
) -> Work:
    """A model gets every item, also the imported pairs and those outside an audit."""
    if split not in (None, *SPLITS):
        raise InputError(f"--split is {quoted(split)}, but the splits are {', '.join(SPLITS)}.")
    protocol, notes = job.protocol, list[str]()
    with open_masked(job.store, job.fields, protocol, dry_run=dry_run) as db:
        text_of = {} if protocol.fields else {text["text_id"]: text for text in texts.every(db)}
        fields_of = texts_of(db, protocol) if protocol.fields else {}
        every, rated_by = (ratable if for_model else for_people)(db, protocol), judgments.rated_by(db, protocol)
        if is_audit := not for_model and bool(audits.drawn(db, protocol.name)):
            notes.append(
                f"People get only the audit's {counted(len(every), protocol.unit)}. "
                "`empdata sample-audit` with a larger --budget adds others."
            )
        raised = items.top_ups(db, protocol.name)
        summary_of = shown_fields(db, job.fields).get(protocol.show or "", {})
        known = scales.list_active_gold(db, protocol)
    sendable = _sendable(every, protocol, imported or for_model or is_audit, notes)
    chosen = [item for item in sendable if split in (None, item["split"])]
    if not chosen:
        step = _FIRST[protocol.unit].format(protocol.name)
        with job.store.read() as db:
            others = [
                name for name, one in judgments.latest_protocols(db).items() if one.fields and not protocol.fields
            ]
        raise InputError(
            f"There is no {protocol.unit} to rate{f' in {split}' if split else ''}. Run `empdata {step}` first."
            + (f"\nFor the imported items, add --protocol {' or '.join(others)}." if others else "")
        )
    tasks = []
    # Shuffled, so that a rater's fatigue or drift falls evenly on all splits and bins.
    for item in sorted(chosen, key=lambda item: digest(job.seed, item["item_id"])):
        key, round = item["item_id"], "top-up" if item["item_id"] in raised else "first"
        task = Task(key, (), (), (), round, quota_of(item, job.per_item, raised), rated_by.get(key, {}))
        if protocol.fields:
            members = tuple(item["members"]) if protocol.letters else ()
            tasks.append(replace(task, texts=fields_of[key], revisions=item["revisions"], members=members))
            continue
        ids = tuple(item[role] for role in protocol.roles)
        summaries = tuple(summary_of[one]["value"].strip() for one in ids) if set(ids) <= summary_of.keys() else ()
        words, revisions = tuple(text_of[one]["text"] for one in ids), tuple(text_of[one]["revision"] for one in ids)
        tasks.append(replace(task, text_ids=ids, texts=words, summaries=summaries, revisions=revisions))
    if protocol.show and (bare := sum(not task.summaries for task in tasks)):
        notes.append(
            f"{bare:,} of {counted(len(tasks), 'item')} lack a {protocol.show}, so raters see the full stories there. "
            "`empdata summarize` writes summaries; an item that a rater has seen stays as it was shown."
        )
    if protocol.item == "text" and not dry_run:
        with job.store.write() as db:
            items.add_text_items(db, [task.text_ids[0] for task in tasks])
    checks = _checks(known, protocol, any(task.summaries for task in tasks), notes)
    with_texts = {task.texts: task.item_id for task in tasks} if checks else {}
    checks = [replace(check, copy_of=with_texts.get(check.texts)) for check in checks]
    wanted = {item["item_id"] for item in every if item["kept"]} | {check.item_id for check in checks}
    return Work(protocol, tasks, checks, wanted, notes, split)


def _sendable(every: list[Row], protocol: Protocol, imported: bool, notes: list[str]) -> list[Row]:
    own = [item for item in every if item["origin"] != "imported"]
    if own and not imported and len(own) < len(every):
        notes.append(f"{counted(len(every) - len(own), 'imported pair')} not sent. --imported sends them too.")
        every = own
    if dropped := sum(not item["kept"] for item in every):
        notes.append(f"{counted(dropped, protocol.unit)} not sent, for holding a text that the filter dropped.")
    return [item for item in every if item["kept"]]


def _checks(known: list[GoldItem], protocol: Protocol, summaries: bool, notes: list[str]) -> list[Task]:
    """Gold items, made to look like the others."""
    for row in known:
        for name, accepted in row["answers"].items():
            if len(row["texts"]) != len(protocol.roles) or not _allows(protocol.by_name.get(name), accepted):
                raise InputError(
                    f"A gold item expects answers to {name} that the protocol no longer has. "
                    "Run `empdata import gold FILE` again."
                )
    if summaries and (bare := sum(not row["summaries"] for row in known)):
        notes.append(f"{counted(bare, 'gold item')} without a {protocol.show} show the full text; raters may notice.")
    checks = []
    for row in known:
        leads = tuple(row["summaries"] or row["texts"]) if summaries else ()
        check = Task(row["item_id"], (), tuple(row["texts"]), leads, row["round"], gold=row["answers"])
        checks.append(replace(check, reason=row.get("reason")))
    return checks


def _allows(question: Question | None, answers: list[str]) -> bool:
    try:
        return question is not None and all(question.check(answer) == answer for answer in answers)
    except AnswerError:
        return False
