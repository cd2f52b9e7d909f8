"""Find the texts, their ids and their fields in a table."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice, repeat

from empdata.corpora.formats.table import Table
from empdata.corpora.sources.origins import source_in
from empdata.schemas.errors import InputError, counted, quoted
from empdata.schemas.hashing import content_hash
from empdata.schemas.outcome import Row

TEXT_COLUMNS = ("text", "story", "selftext", "body", "content", "narrative", "story_text", "data.text", "data.story")
ID_COLUMNS = ("id", "text_id", "story_id")
_HIPPOCORPUS = {"summary": "summary", "event": "mainEvent", "mem_type": "memType"}
STORY_FIELDS = ("summary", "event", "emotion", "moral")
# Two words in a row, or letters without any digit or link.
_PHRASE = re.compile(r"[^\W\d_]{2} +[^\W\d_]{2}|^[^\d_/]*[^\W\d_]{2}[^\d_/]*$")
_NOT_PHRASES = frozenset({"true", "false", "yes", "no", "na", "nan", "none", "null"})


@dataclass(frozen=True)
class NewText:
    source: str
    source_id: str | None
    text: str
    content_hash: str
    fields: dict[str, str]
    metadata: str | None
    where: str
    split: str | None


@dataclass(frozen=True)
class FoundTexts:
    texts: list[NewText] = field(default_factory=list)
    # Each with where it is, the reason, and its cells.
    rejected: list[Row] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def find_texts(
    table: Table,
    source: str,
    *,
    text_columns: Sequence[str],
    id_columns: Sequence[str],
    fields: Mapping[str, str],
    split: str | None,
) -> FoundTexts:
    """All at once, for a table that is small."""
    found = FoundTexts()
    found.texts.extend(
        each_text(table, source, found, text_columns=text_columns, id_columns=id_columns, fields=fields, split=split)
    )
    return found


def each_text(
    table: Table,
    source: str,
    found: FoundTexts,
    *,
    text_columns: Sequence[str],
    id_columns: Sequence[str],
    source_column: str | None = None,
    fields: Mapping[str, str],
    split: str | None,
) -> Iterator[NewText]:
    """One by one. The rejected rows and the notes go to `found`."""
    known = []
    if all(table.find(name) is not None for name in _HIPPOCORPUS.values()):
        if not id_columns and table.find("AssignmentId") is not None:
            id_columns = ["AssignmentId"]
        fields = _HIPPOCORPUS | dict(fields)
        imagined = table.columns[table.need("memType")].count("imagined")
        known = [
            f"{table.name} was read as Hippocorpus, with its summary and main event. "
            f"{imagined:,} of its stories are imagined, as the field mem_type says."
        ]
    text_at = [table.need(name, "--text-column") for name in dict.fromkeys(text_columns)] or [_guess_text_column(table)]
    id_at = [table.need(name, "--id-column") for name in dict.fromkeys(id_columns) if name]
    if not id_columns and (at := table.find(*ID_COLUMNS)) is not None:
        id_at = [at]
    ids = table.together(id_at) if id_at else repeat("")
    sources = _sources(table, source_column, text_at) if source_column else repeat(source)
    fields_at = {name: table.need(column, f"--field {name}=COLUMN") for name, column in fields.items()}
    others = [at for at in range(len(table.header)) if at not in (*text_at, *id_at, *fields_at.values())]
    keys = [f"{name} ({at + 1})" if name in table.header[:at] else name for at, name in enumerate(table.header)]

    empty, without_id, unnamed = [], [], []
    for index, (cells, key, own) in enumerate(zip(zip(*table.columns, strict=True), ids, sources, strict=False)):
        text = "\n\n".join(cells[at] for at in text_at if cells[at].strip())
        if not text:
            empty.append(index)
            row = json.dumps(dict(zip(keys, cells, strict=True)), ensure_ascii=False)
            found.rejected.append({"where": table.where(index), "reason": "no text", "row": row})
            continue
        source_id = key.strip() or None
        if id_at and source_id is None:
            without_id.append(index)
        if not own:
            unnamed.append(index)
        metadata = {keys[at]: cells[at] for at in others if cells[at]}
        yield NewText(
            source=own or source,
            source_id=source_id,
            text=text,
            content_hash=content_hash(text),
            fields={name: cells[at] for name, at in fields_at.items() if cells[at].strip()},
            metadata=json.dumps(metadata, ensure_ascii=False, sort_keys=True) if metadata else None,
            where=table.where(index),
            split=split,
        )
    if len(empty) == len(table.rows):
        raise InputError(f"{table.name} has no text in column {quoted(table.header[text_at[0]])}. Check --text-column.")

    notes = list(table.notes)
    if empty:
        notes.append(f"{table.where(*empty)}: no text, so {counted(len(empty), 'row')} rejected.")
    if without_id:
        notes.append(f"{table.where(*without_id)}: no id, so one is made up.")
    if unnamed:
        notes.append(f"{table.where(*unnamed)}: no source, so it is {quoted(source)}.")
    likely = {name: _likely_column(table, name, others) for name in STORY_FIELDS if name not in fields}
    if flags := [f"--field {name}={quoted(table.header[at])}" for name, at in likely.items() if at is not None]:
        notes.append(f"{table.name}: for sampling and raters to use its other columns, add {' '.join(flags)}.")
    found.notes.extend(notes + known)


def _likely_column(table: Table, name: str, others: Sequence[int]) -> int | None:
    """One that is named after the field and holds phrases, as `Main Event` does and `num_words_event` does not."""
    named = [at for at in others if re.search(rf"(?<![a-z]){name}s?(?![a-z])", _words(table.header[at]))]
    worded = [at for at in named if _holds_phrases(table.columns[at])]
    # Of "Moral" and "Moral (gpt3.5)", the plainer name.
    return min(worded, key=lambda at: len(table.header[at]), default=None)


def _words(header: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header).casefold()


def _holds_phrases(cells: Sequence[str]) -> bool:
    """Numbers, dates, ids, links and yes or no are none. One word may be: an emotion can be "joy"."""
    filled = list(islice(filter(None, map(str.strip, cells)), 200))
    phrases = [cell for cell in filled if _PHRASE.search(cell) and cell.casefold() not in _NOT_PHRASES]
    return len(phrases) > len(filled) / 2


def _sources(table: Table, column: str, text_at: Sequence[int]) -> Iterator[str]:
    at = table.need(column, "--source-column")
    if at in text_at:
        raise InputError(
            f"{table.name}: --source-column is {quoted(column)}, which holds the texts. "
            "Name the column that says where each is from."
        )
    return (source_in(table.header[at], cell) for cell in table.columns[at])


def _guess_text_column(table: Table) -> int:
    found = [at for name in TEXT_COLUMNS if (at := table.find(name)) is not None]
    if len(found) == 1:
        return found[0]
    raise InputError(
        f"{table.name}: {'several columns could hold the text' if found else 'no column is called text or story'}.\n"
        f"Its columns are {table.listed}. Name the right one with --text-column, or add a header row if it has none."
    )
