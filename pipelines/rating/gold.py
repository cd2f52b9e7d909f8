"""Read gold, attention, qualification and practice items from a table."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import cycle

from empdata.annotate.tasks import PRACTICE
from empdata.corpora.formats.any_file import Source, read_table
from empdata.corpora.formats.table import Table
from empdata.corpora.store import gold, items, meta, remotes, rounds, texts, withdrawal
from empdata.corpora.store.bans import Bans
from empdata.corpora.store.shown import texts_of
from empdata.pipelines.cleaning.personal import shown_fields
from empdata.pipelines.rating.tasks import Job, ratable
from empdata.schemas.conversations import conversation_text
from empdata.schemas.errors import InputError, counted, listing, quoted
from empdata.schemas.hashing import digest
from empdata.schemas.items import ItemShape
from empdata.schemas.outcome import Outcome
from empdata.schemas.protocol import Protocol
from empdata.schemas.questions.base import AnswerError, Question
from empdata.schemas.records import GoldItem

ROUNDS = ("gold", "attention", "qualification", PRACTICE)
# A row's cell in the first of these columns that the table has.
Cell = Callable[..., str]
# The id of the study's own item, if it is one; the texts; and their summaries.
Shown = tuple[str | None, list[str], list[str]]


def import_gold(job: Job, sources: Sequence[Source], sheets: Sequence[str] = ()) -> Outcome:
    protocol = job.protocol
    expected = ["kind", *protocol.by_name, *protocol.roles, *(f"text_{role}" for role in protocol.roles)]
    tables = [read_table(source, expected, sheets) for source in sources]
    with job.store.write() as db:
        if protocol.fields:
            item_in = partial(_of_fields, protocol, {} if protocol.letters else texts_of(db, protocol))
        else:
            corpus = {text["text_id"]: text["text"] for text in texts.every(db)}
            summaries = shown_fields(db, job.fields).get(protocol.show or "", {})
            item_in = partial(_of_texts, protocol, corpus, {key: one["value"] for key, one in summaries.items()})
        found, first_seen = dict[str, GoldItem](), dict[str, str]()
        bans, withdrawn_ids, rejected = Bans.from_database(db), withdrawal.keys(db, "item"), list[str]()
        for where, row in [one for table in tables for one in _rows(table, protocol, item_in)]:
            if row["item_id"] in withdrawn_ids or bans.covers_texts(row["texts"], protocol.fields):
                rejected.append(where)
                continue
            first, earlier = found.setdefault(row["item_id"], row), first_seen.setdefault(row["item_id"], where)
            if (first["answers"], first["round"]) != (row["answers"], row["round"]):
                raise InputError(f"{earlier} and {where}: one item has two sets of answers, or two kinds. Keep one.")
            if first["reason"] != row["reason"]:
                raise InputError(f"{earlier} and {where}: one practice item has two reasons. Keep one.")
        was_gold = gold.every(db, protocol.name)
        taken = [] if protocol.item == "text" else [row for row in ratable(db, protocol) if row["item_id"] in found]
        gold.replace(db, protocol.name, [row | {"options": protocol.options_json} for row in found.values()])
        meta.add_run(db, "import gold", items=len(found))
        target, running = remotes.last_target(db) or "web", rounds.current(db, protocol.name)
    notes = [note for table in tables for note in table.notes]
    if rejected:
        notes.append(
            f"{counted(len(rejected), 'row')} not stored, because a text was withdrawn: {listing(rejected, 3)}."
        )
    if taken:
        notes.append(
            f"{counted(len(taken), protocol.unit)} of the study became gold: agreement and releases leave them out."
        )
    if retired := sum(not row["retired"] and key not in found for key, row in was_gold.items()):
        notes.append(f"{counted(retired, 'earlier item')} not in these files will no longer be given out.")
    if running:
        notes.append(f"Round {running.name} is open. To go on with it, push with --round {running.name}.")
    per_round = Counter(row["round"] for row in found.values())
    counts = {name: per_round[name] for name in ROUNDS} | {"target": target}
    return Outcome(counts | ({"round": running.name} if running else {}), notes)


def _rows(table: Table, protocol: Protocol, item_in: Callable[[Cell, str], Shown]) -> Iterator[tuple[str, GoldItem]]:
    def cell_in(index: int, *names: str) -> str:
        at = table.find(*names)
        return "" if at is None else table.columns[at][index].strip()

    if not table.rows:
        raise InputError(f"{table.name} has a header and no items.")
    asked = [question for question in protocol.questions if question.is_single_choice or question.needs_item]
    why = "why" if "reason" in (*(question.name for question in asked), *protocol.roles) else "reason"
    for index in range(len(table.rows)):
        cell, where = partial(cell_in, index), table.where(index)
        if (kind := cell("kind").lower() or "gold") not in ROUNDS:
            raise InputError(f"{where}: kind is {quoted(kind)}, but the kinds are {', '.join(ROUNDS)}.")
        item_id, shown, summaries = item_in(cell, where)
        answers = {q.name: _accepted(q, cell(q.name), shown, where) for q in asked if cell(q.name)}
        if not answers:
            raise InputError(f"{where}: no right answer is given. Fill in one of {listing([q.name for q in asked])}.")
        if kind == PRACTICE and not cell(why):
            raise InputError(
                f"{where}: a practice item needs a reason for its answer. Give it in a column called {why}."
            )
        summaries = [one.strip() for one in summaries] if all(one.strip() for one in summaries) else []
        item_id = item_id or f"gold-{digest(shown)[:16]}"
        row = GoldItem(item_id=item_id, round=kind, texts=shown, summaries=summaries, answers=answers)
        yield where, row | {"reason": cell(why) if kind == PRACTICE else None}


def _of_texts(protocol: Protocol, corpus: dict[str, str], summary_of: dict[str, str], cell: Cell, where: str) -> Shown:
    single, ids = len(protocol.roles) == 1, [cell(role) for role in protocol.roles]
    if all(ids):
        if unknown := [key for key in ids if key not in corpus]:
            raise InputError(f"{where}: the workspace has no text with id {quoted(unknown[0])}. Correct it.")
        item_id = items.text_item_id(ids[0]) if single else items.pair_id(*ids)
        return item_id, [corpus[key] for key in ids], [summary_of.get(key, "") for key in ids]
    shown = [cell(f"text_{role}", *(["text"] if single else [])) for role in protocol.roles]
    if not all(shown):
        columns = listing([f"text_{role}" for role in protocol.roles])
        raise InputError(f"{where}: give the texts in {columns}, or their ids in {listing(protocol.roles)}.")
    names = [[f"{protocol.show}_{role}", *([str(protocol.show)] if single else [])] for role in protocol.roles]
    return None, shown, [cell(*own) for own in names]


def _of_fields(protocol: Protocol, served: Mapping[str, Sequence[str]], cell: Cell, where: str) -> Shown:
    """In a comparison, a field that all items share may stand in one column."""
    assert isinstance(protocol.item, ItemShape)
    shown = []
    for role, field in zip(protocol.roles, cycle(protocol.item.fields)):
        text = cell(role) or cell(field.name)
        try:
            shown.append(conversation_text(text) if text and field.type == "conversation" else text)
        except ValueError as error:
            raise InputError(f"{where}: {role} is no conversation: {error}. Correct it.") from error
    if (key := cell("id", "item")) in served and (not any(shown) or shown == list(served[key])):
        return key, list(served[key]), []
    if not all(shown):
        by_id = "" if protocol.letters else ", or the id of an imported item in id"
        raise InputError(f"{where}: give the texts in {listing(protocol.roles, 20)}{by_id}.")
    return None, shown, []


def _accepted(question: Question, cell: str, shown: list[str], where: str) -> list[str]:
    parts = [part for part in cell.split("|") if part.strip()] or [cell]
    try:
        return sorted({question.check_for(part, shown, can_mend=True) or "" for part in parts})
    except AnswerError as error:
        raise InputError(f"{where}: {error}.\nPut a bar between accepted answers, as in 3|4.") from error
