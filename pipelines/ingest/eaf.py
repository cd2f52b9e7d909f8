"""Import the published files of the Empathy Applicability Framework."""

import re
from collections import Counter
from dataclasses import replace
from difflib import SequenceMatcher
from functools import cache
from pathlib import Path

from empdata.corpora.formats.any_file import read_table
from empdata.corpora.formats.table import Table, plain_name
from empdata.corpora.formats.writing import write_text
from empdata.corpora.sources.texts import NewText, find_texts
from empdata.corpora.store import items, judgments, meta, raters, texts
from empdata.corpora.store.database import Store
from empdata.corpora.store.recording import is_dry_run
from empdata.pipelines.ingest.texts import add_texts
from empdata.schemas.config import CONFIG_NAME
from empdata.schemas.errors import InputError, counted, listing, quoted
from empdata.schemas.outcome import Outcome
from empdata.schemas.protocol import Protocol, load_protocol
from empdata.schemas.questions.base import AnswerError
from empdata.schemas.records import Judgment

PROTOCOL, SOURCE, MODEL = "empathy-applicability", "eaf", "gpt-4o"
CREDIT = (
    "The human ratings of source `eaf` are two annotators' work, "
    "published by the authors of the Empathy Applicability Framework."
)
_QUERY, _DIMENSIONS = "pat_query", ("EA", "IA")
_MODEL_RATER = f"{MODEL}#published"
# For each file: its texts' source, and for each rater the columns of an answer and of its subcategories.
_FILES: dict[str, tuple[str, dict[str, tuple[str, ...]]]] = {
    "Humans_annotations_benchmark.csv": (
        SOURCE,
        {f"eaf-{n}": (f"{{}}_Human_{n}", f"{{}}_subcategory_Human_{n}") for n in "12"},
    ),
    "GPT_annotations_benchmark.csv": (SOURCE, {_MODEL_RATER: ("{}_GPT", "{}_subcategories")}),
    "unseen_EA_IA_train_autonomous.csv": ("eaf-autonomous", {_MODEL_RATER: ("{}",)}),
}


def import_eaf(store: Store, current: Protocol, folder: Path) -> Outcome:
    protocol, notes, mended = load_protocol(PROTOCOL), list[str](), Counter[str]()
    tables = {
        name: read_table(folder / name, [_QUERY])
        for at, name in enumerate(_FILES)
        if not at or (folder / name).is_file()
    }
    notes += [
        f"{folder / name} is missing, so its model answers were not read." for name in _FILES if name not in tables
    ]
    split_of = _splits(folder)
    queries = dict[str, NewText]()
    answers = dict[tuple[str, str, str], tuple[str | None, str]]()
    for name, table in tables.items():
        source, columns = _FILES[name]
        for index, text in enumerate(_queries(table, source)):
            # A query that is in no published split was never one to test on.
            known = replace(text, split=split_of.get(text.content_hash, "train"), metadata=None)
            queries.setdefault(text.content_hash, known)
            for rater_id, patterns in columns.items():
                for question, value in _answers(protocol, table, index, patterns, mended).items():
                    first, where = answers.setdefault((text.content_hash, rater_id, question), (value, text.where))
                    if first != value:
                        raise InputError(
                            f"{where} and {text.where}: one query has two answers to {question}. Keep one."
                        )
    # Numbered in the order of their content, so that an id reveals no hash and the rows' order doesn't matter.
    numbered = [
        replace(text, source_id=f"q{at:05}")
        for at, text in enumerate(sorted(queries.values(), key=lambda text: (text.source, text.content_hash)), 1)
    ]
    with store.write() as db:
        was_empty = not texts.count(db)
        notes += add_texts(db, numbered, "Apache-2.0", ()).notes
        id_of = texts.ids_by_hash(db)
        items.add_text_items(db, [id_of[key] for key in queries if key in id_of])
        for rater_id in sorted({rater_id for _, rater_id, _ in answers}):
            raters.add(db, rater_id, *(("model", MODEL) if rater_id == _MODEL_RATER else ("human", None)))
        rows = [
            Judgment(item_id=items.text_item_id(id_of[key]), question=question, rater_id=rater_id, value=value)
            for (key, rater_id, question), (value, _) in answers.items()
            if key in id_of
        ]
        judgments.add(db, protocol, rows, judgments.IMPORTED, SOURCE)
        meta.add_run(db, "import eaf")
        counts = meta.counts(db)
    if mended:
        notes.append(
            f"{counted(mended.total(), 'subcategory', 'subcategories')} read as the nearest published name: "
            f"{listing([quoted(one) for one in mended], 3)}."
        )
    return Outcome(counts, notes if current.name == PROTOCOL else notes + _switch_protocol(store.folder, may=was_empty))


def _queries(table: Table, source: str) -> list[NewText]:
    found = find_texts(table, source, text_columns=[_QUERY], id_columns=[""], fields={}, split=None)
    if found.rejected:
        raise InputError(f"{found.rejected[0]['where']}: the query is empty. Remove the row.")
    return found.texts


def _splits(folder: Path) -> dict[str, str]:
    split_of: dict[str, str] = {}
    for name, split in (("train", "train"), ("eval", "dev"), ("test", "test")):
        for path in (folder / f"{dimension}_{name}.csv" for dimension in _DIMENSIONS):
            for text in _queries(read_table(path, [_QUERY]), SOURCE) if path.is_file() else ():
                if split_of.setdefault(text.content_hash, split) != split:
                    raise InputError(f"{text.where}: this query is also in {split_of[text.content_hash]}. Keep one.")
    return split_of


def _answers(
    protocol: Protocol, table: Table, index: int, patterns: tuple[str, ...], mended: Counter[str]
) -> dict[str, str | None]:
    """Each is checked alone: the published subcategories don't always go with the published answer."""
    found = {}
    for dimension in _DIMENSIONS:
        for name, pattern in zip((dimension, f"{dimension}_subcategories"), patterns, strict=False):
            question, cell = protocol.by_name[name], table.columns[table.need(pattern.format(dimension))][index].strip()
            answer: object = cell
            if question.parent:
                # A list as Python prints it, whose names hold commas of their own.
                parts = [
                    part.strip(" '\"")
                    for part in (re.split(r"""['"]\s*,\s*['"]""", cell.strip("[]")) if cell.startswith("[") else [cell])
                ]
                answer = [_nearest(part, tuple(question.options)) for part in parts if part]
                mended.update(
                    part for part in parts if part and plain_name(part) not in map(plain_name, question.options)
                )
            try:
                found[name] = question.check(answer) if answer or not question.parent else None
            except AnswerError as error:
                raise InputError(f"{table.where(index)}: {error}. Correct it.") from error
    return found


@cache
def _nearest(spelling: str, names: tuple[str, ...]) -> str:
    """The name that holds most of this spelling, if one holds enough of it."""

    def likeness(name: str) -> tuple[float, float]:
        matcher = SequenceMatcher(None, spelling.lower(), name.lower(), autojunk=False)
        return sum(block.size for block in matcher.get_matching_blocks() if block.size > 2) / len(
            spelling
        ), matcher.ratio()

    best = max(names, key=lambda name: sum(likeness(name)))
    return best if likeness(best)[0] >= 0.7 else spelling


def _switch_protocol(root: Path, *, may: bool) -> list[str]:
    path = root / CONFIG_NAME
    text, changed = re.subn(
        r"^protocol: *\S+", f"protocol: {PROTOCOL}", path.read_text(encoding="utf-8"), flags=re.MULTILINE
    )
    if not may or not changed:
        return [f"To analyse these ratings, set `protocol: {PROTOCOL}` in {CONFIG_NAME}."]
    if is_dry_run():
        return [f"The workspace is empty, so its protocol would become {PROTOCOL}."]
    write_text(path, text)
    return [f"The workspace was empty, so its protocol is now {PROTOCOL}."]
