"""Turn decisions into gold items and worked examples, and keep those in step when a decision changes."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from empdata.corpora.formats.writing import write_text
from empdata.corpora.store import decisions, gold, items
from empdata.corpora.store.database import Db
from empdata.corpora.store.scales import load_gold
from empdata.pipelines.analysis.decision_rows import Filled, at_row, refuse
from empdata.pipelines.cleaning.masking import Masker
from empdata.pipelines.cleaning.personal import create_masker, shown_fields
from empdata.schemas.config import FieldSettings
from empdata.schemas.decisions import EXAMPLE, GOLD, Decision
from empdata.schemas.errors import counted, quoted
from empdata.schemas.example_edits import with_examples
from empdata.schemas.hashing import digest
from empdata.schemas.outcome import Row
from empdata.schemas.protocol import BUILT_IN, Example, Protocol, find_protocol, load_protocol
from empdata.schemas.records import GoldItem
from empdata.schemas.scale import parse_number

# By item, a text for each of the protocol's roles.
Texts = Mapping[str, list[str]]
_TITLE = "A hard case"


def usable_texts(db: Db, protocol: Protocol, rows: Sequence[Filled], *, has_file: bool) -> Texts:
    """Of the items that have or had a use. Refuses the rows that can't have theirs."""
    used = [row for row in rows if row.decision.use or (row.earlier and row.earlier.use)]
    texts, problems = _load_texts(db, protocol, used), []
    for decision, where in ((row.decision, row.where) for row in used if row.decision.use):
        question = protocol.by_name.get(decision.question)
        if decision.item_id not in texts:
            why = f"the study has no texts of {quoted(decision.item_id)} to show under {protocol.name}"
        elif question is None:
            why = f"{protocol.name} doesn't ask {decision.question}"
        elif decision.use == GOLD and not question.is_single_choice:
            why = f"a gold item needs a likert or choice question, and {question.name} is a {question.type}"
        elif decision.use == EXAMPLE and not has_file:
            why = f"the workspace has no file protocols/{protocol.name}.yaml to hold an example"
        elif decision.use == EXAMPLE and not decision.reason:
            why = "an example needs a reason, which raters read. Give one"
        else:
            continue
        problems.append(at_row(where, f"use is {decision.use}, but {why}. To decide without that, set use to none."))
    refuse(problems)
    return texts


def _load_texts(db: Db, protocol: Protocol, rows: Sequence[Filled]) -> Texts:
    found = decisions.texts_of(db, [row.decision.item_id for row in rows])
    return {key: [own[role] for role in protocol.roles] for key, own in found.items() if protocol.fits(own)}


def update_gold(db: Db, protocol: Protocol, texts: Texts, fields: FieldSettings) -> list[str]:
    """A gold item is a copy, since the ratings of an item that is itself gold leave agreement and releases."""
    answers: dict[str, dict[str, list[str]]] = {item: {} for item in texts}
    for one in decisions.in_force(db, protocol)[0]:
        if one.use == GOLD and one.item_id in texts:
            answers[one.item_id][one.question] = [str(one.value)]
    live = {key: row["answers"] for key, row in load_gold(db, protocol)[0].items() if not row["retired"]}
    changed = {item: own for item, own in answers.items() if own != live.get(_copy_id(item), {})}
    summaries = _summaries(db, protocol, fields) if changed else {}
    added = [
        GoldItem(item_id=_copy_id(item), round=GOLD, texts=texts[item], summaries=summaries.get(item, []), answers=own)
        for item, own in changed.items()
        if own
    ]
    retired = [_copy_id(item) for item, own in changed.items() if not own]
    notes = []
    if added:
        gold.add(db, protocol.name, [row | {"options": protocol.options_json} for row in added])
        notes.append(
            f"{counted(len(added), 'item')} copied to gold, from the next `push` on; the originals keep their ratings. "
            "`push web` gives no copy to a rater who has had its original, but may give the original after the copy. "
            "Raters can now fail on a disputed item, so check that the instructions lead to your answer."
        )
    if retired:
        gold.retire(db, protocol.name, retired)
        notes.append(f"{counted(len(retired), 'gold item')} will no longer be given out, from the next `push` on.")
    return notes


def _copy_id(item: str) -> str:
    return f"gold-{digest('decided', item)[:16]}"


def _summaries(db: Db, protocol: Protocol, fields: FieldSettings) -> dict[str, list[str]]:
    if not protocol.show:
        return {}
    found = shown_fields(db, fields).get(protocol.show, {})
    whole = {item: ids for item, ids in items.text_ids(db).items() if found.keys() >= set(ids)}
    return {item: [found[key]["value"].strip() for key in ids] for item, ids in whole.items()}


def edited_protocol(
    path: Path, protocol: Protocol, rows: Sequence[Filled], texts: Texts, masker: Masker, notes: list[str]
) -> str | None:
    """The file's text with the examples of these new decisions, or None if it stays as it is."""
    removed, added = set[int](), list[Example]()
    for decision, earlier, where in ((row.decision, row.earlier, row.where) for row in rows):
        shown = texts.get(decision.item_id, [])
        if earlier and earlier.use == EXAMPLE:
            own = [at for at, one in enumerate(protocol.examples) if _shows(protocol, one, shown, earlier)]
            if own and protocol.examples[own[0]].why in (earlier.reason, masker.mask_remark(earlier.reason)):
                removed.add(own[0])
            else:
                notes.append(at_row(where, f"the earlier decision's example was edited or removed. Check {path}."))
        others = [one for at, one in enumerate(protocol.examples) if at not in removed]
        if decision.use == EXAMPLE and not any(_shows(protocol, one, shown, decision) for one in others):
            reason = masker.mask_remark(decision.reason)
            added.append(Example(title=_TITLE, texts=shown, answers=_answers(protocol, decision), why=reason))
    if not added and not removed:
        return None
    done = [
        f"{counted(len(some), 'example')} {how}" for some, how in ((added, "added"), (removed, "taken out")) if some
    ]
    notes.append(f"{path.name}: {' and '.join(done)}. Raters get this version of the protocol from the next `push` on.")
    return with_examples(path, added, removed)


def revert_examples(db: Db, root: Path, parameters: Row, undone: Sequence[Decision], *, dry_run: bool) -> list[str]:
    """Make the protocol's examples follow an undo of the `adjudicate` run with these `parameters`, and return notes.

    `undone` holds the protocol's decisions before the undo, and `db` those after it.
    """
    before = {one.key: one for one in undone}
    after = {one.key: one for one in decisions.current(db, parameters["protocol"])}
    rows = [
        Filled(after.get(key) or replace(before[key], value=None, use=""), before.get(key), key[0])
        for key in sorted(before.keys() | after.keys())
        if before.get(key) != after.get(key) and any(one[key].use == EXAMPLE for one in (before, after) if key in one)
    ]
    if not rows:
        return []
    path = find_protocol(parameters.get("protocol_file") or parameters["protocol"], root)
    if path is None or path.parent == BUILT_IN:
        return [f"The file of the protocol {parameters['protocol']} was not found, so its examples were not changed."]
    protocol, notes = load_protocol(path), list[str]()
    texts = _load_texts(db, protocol, rows)
    # A decision on a question that has since changed cannot become an example again.
    usable = {one.key for one in decisions.in_force(db, protocol)[0] if one.item_id in texts}
    rows = [row if row.decision.key in usable else replace(row, decision=replace(row.decision, use="")) for row in rows]
    if (edited := edited_protocol(path, protocol, rows, texts, create_masker(db), notes)) and not dry_run:
        write_text(path.resolve(), edited)
    return notes


def _shows(protocol: Protocol, example: Example, texts: list[str], decision: Decision) -> bool:
    if example.texts != texts or list(example.answers) != [decision.question]:
        return False
    return protocol.by_name[decision.question].check(example.answers[decision.question]) == decision.value


def _answers(protocol: Protocol, decision: Decision) -> dict[str, object]:
    """As a person would type them: numbers and lists without quotes."""
    question, value = protocol.by_name[decision.question], str(decision.value)
    is_plain = question.is_multiple or (question.is_numeric and parse_number(value) is not None and "e" not in value)
    return {question.name: json.loads(value) if is_plain else value}


def describe_example_effects(rows: Sequence[Filled]) -> list[str]:
    note = (
        "An example shows its answer, so ratings that its item gets from now on are no longer independent, "
        "and `annotate` leaves that item out."
    )
    return [note] if any(row.decision.use == EXAMPLE for row in rows) else []
