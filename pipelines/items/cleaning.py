"""`filter` for imported items. They are masked like any text, but meet the rules for stories only on request."""

import json
from collections import Counter
from collections.abc import Collection, Sequence
from typing import cast

import pyarrow as pa

from empdata.corpora.store import imported_items, meta
from empdata.pipelines.cleaning import personal
from empdata.pipelines.cleaning.filter import rules_to_run
from empdata.pipelines.cleaning.judging import Case, judge
from empdata.pipelines.cleaning.remasking import MaskChanges
from empdata.pipelines.engines import Engine
from empdata.schemas.config import Config
from empdata.schemas.errors import InputError, counted, listing, quoted, suggestion
from empdata.schemas.hashing import content_hash
from empdata.schemas.outcome import Outcome
from empdata.schemas.records import Item, Text

# Two replies may well read alike.
_NEVER = ("duplicate", "near_duplicate")


def filter_items(engine: Engine, config: Config, judged: Sequence[str], skip: Collection[str]) -> Outcome:
    """`judged` are the fields that the rules apply to. Each run sets all verdicts anew."""
    with engine.store.read() as db:
        items, masker = list(imported_items.every(db).values()), personal.create_masker(db)
    names = sorted({name for item in items for name in item["originals"]})
    for name in (name for name in judged if name not in names):
        raise InputError(
            f"--items: no item has a field {quoted(name)}.{suggestion(name, names)} They have {listing(names)}."
        )
    ran, notes = rules_to_run(config.filter, [*skip, *_NEVER])
    dropped = dict[str, Case]()
    for name in reversed(judged):
        dropped |= _dropped(engine, config, list(ran), _texts(items, name))
    revised = []
    for name in () if "personal" in skip else names:
        texts, action = [text for _, text in _texts(items, name)], config.personal.action
        people = {} if action == "off" else personal.find_names(engine, config.personal.names_model, texts)
        for item, text in _texts(items, name):
            original = text["original"]
            masked = original if action == "off" else masker.mask_text(original, people.get(text["content_hash"], ()))
            if (shown := masked if action == "mask" else original) != item["fields"][name]:
                revised.append({"item_id": text["text_id"], "field": name, "masked": shown})
    with engine.store.write() as db:
        MaskChanges(fields=revised).apply(db)
        imported_items.set_reasons(db, {key: f"{case.rule}: {case.reason}" for key, case in dropped.items()})
        meta.add_run(db, "filter", items=list(judged), **(ran if judged else {}))
    if not judged:
        notes = [
            f"The rules for stories left {counted(len(items), 'imported item')} alone. --items FIELD applies them."
        ]
        if back := sum(bool(item["reason"]) for item in items):
            notes.append(f"{counted(back, 'item')} that an earlier run had dropped are kept again.")
    counts = {"kept": len(items) - len(dropped), "dropped": dict(Counter(str(case.rule) for case in dropped.values()))}
    return Outcome(counts | {"personal": dict(sorted(masker.counts.items()))}, notes)


def _dropped(engine: Engine, config: Config, rules: list[str], given: list[tuple[Item, Text]]) -> dict[str, Case]:
    cases = [Case(item["item_id"], item["frozen"], None) for item, _ in given]
    text_of = {item["item_id"]: text for item, text in given}

    def read(some: Sequence[Case], _: bool) -> list[pa.Table]:
        rows = [{**text_of[case.text_id], "place": at} for at, case in enumerate(some)]
        return [pa.Table.from_pylist(rows)] if rows else []

    judge(engine, config.filter, config.toxicity, rules, cases, read)
    return {case.text_id: case for case in cases if case.rule}


def _texts(items: list[Item], name: str) -> list[tuple[Item, Text]]:
    """One field of each item, in the form that the rules take."""
    given = [(item, item["originals"][name]) for item in items if name in item["originals"]]
    return [
        (
            item,
            cast(
                Text,
                {
                    "text_id": item["item_id"],
                    "content_hash": content_hash(text),
                    "original": text,
                    "metadata": json.dumps(item["attributes"]),
                },
            ),
        )
        for item, text in given
    ]
