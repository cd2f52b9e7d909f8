"""Bring texts and their fields into the store."""

from collections.abc import Collection, Mapping, Sequence
from functools import partial
from itertools import count
from pathlib import Path

import pyarrow as pa

from empdata.corpora.formats.any_file import Source, read_table
from empdata.corpora.formats.staging import Staging, staging_in
from empdata.corpora.formats.table import Table
from empdata.corpora.formats.writing import write_csv
from empdata.corpora.sources import reddit
from empdata.corpora.sources.texts import ID_COLUMNS, TEXT_COLUMNS, FoundTexts, NewText, each_text
from empdata.corpora.store import meta, raters, text_sources
from empdata.corpora.store.database import Db, Store
from empdata.corpora.store.incoming import SCHEMA, Incoming, in_bounded_memory
from empdata.corpora.store.recording import is_dry_run
from empdata.pipelines.ingest import withheld
from empdata.pipelines.ingest.dumps import ingest_dumps
from empdata.pipelines.progress import progress
from empdata.schemas.config import SPLITS, RaterKind
from empdata.schemas.errors import InputError, counted, listing, quoted
from empdata.schemas.hashing import digest
from empdata.schemas.outcome import Outcome, Row
from empdata.schemas.protocol import field_protocol
from empdata.schemas.questions.base import check_name


@progress("Ingesting")
def ingest(
    store: Store,
    sources: Sequence[Source],
    *,
    text_columns: Sequence[str] = (),
    id_columns: Sequence[str] = (),
    fields: Mapping[str, str] | None = None,
    source: str | None = None,
    source_column: str | None = None,
    split: str | None = None,
    license: str | None = None,
    model_written: Collection[str] = (),
    sheets: Sequence[str] = (),
    subreddits: Collection[str] = (),
    withhold: Sequence[str] = (),
) -> Outcome:
    fields = dict(fields or {})
    _check_arguments(sources, fields, split, model_written)
    expected = [*(text_columns or TEXT_COLUMNS), *(id_columns or ID_COLUMNS)]
    expected += [*fields.values(), *([source_column] if source_column else [])]
    origin = withheld.StatedOrigin(source, license, "text" in model_written, withhold)
    with staging_in(store.folder) as staging:
        read = [
            reddit.posts(Path(one))
            if not text_columns and isinstance(one, str | Path) and reddit.is_dump(Path(one))
            else read_table(one, expected, sheets, staging)
            for one in sources
        ]
        tables = [one for one in read if isinstance(one, Table)]
        posts = [
            (None if text_columns else reddit.posts_of_table(one)) if isinstance(one, Table) else one for one in read
        ]
        if dumps := [one for one in posts if one is not None]:
            if len(dumps) < len(sources) or fields or any(id_columns) or source_column or model_written:
                raise InputError(
                    "Reddit posts take no other files or column flags. To read them as a table, give --text-column."
                )
            return _with_rejected(store, ingest_dumps(store, staging, dumps, subreddits, origin, split))
        if subreddits:
            raise InputError("--subreddit is for Reddit dumps, and these files are not. Leave it out.")
        find = partial(each_text, text_columns=text_columns, id_columns=id_columns, fields=fields, split=split)
        names, found = [source or _source_name(one) for one in sources], FoundTexts()
        rows = (
            _staged_row(text, name, withhold)
            for name, table in zip(names, tables, strict=True)
            for text in find(table, name, found, source_column=source_column)
        )
        staged = staging.add(rows, SCHEMA)
        with store.write() as db, in_bounded_memory(db, staged, len(fields)):
            incoming, notes = Incoming.of(db, staged), found.notes
            # So that a second ingest, with --source-column, mends the first.
            if moved := incoming.move_sources():
                notes.append(f"{counted(moved, 'text')} stored earlier took the source in --source-column.")
            notes += withheld.correct_stored_texts(db, incoming.keys, origin)
            stored = _add(incoming, license, model_written)
            notes += stored.notes + withheld.record_signs(incoming, withhold)
            meta.add_run(db, "ingest", sources=incoming.sources(), fields=fields, split=split)
    added, withdrawn = stored.counts["added"], stored.counts["withdrawn"]
    counts = {"read": len(staged) + len(found.rejected), "added": added, "duplicates": len(staged) - added - withdrawn}
    counts |= {"rejected": len(found.rejected) + withdrawn, "fields": stored.counts["fields"]}
    return _with_rejected(store, Outcome(counts, notes, found.rejected))


def _staged_row(text: NewText, file_source: str, withhold: Sequence[str]) -> Row:
    sign = withheld.find_withheld_source(text, file_source, withhold)
    size = len("".join([text.text, text.metadata or "", *text.fields.values()]).encode())
    return vars(text) | {"file_source": file_source, "sign": sign, "fields": sorted(text.fields.items()), "bytes": size}


def _with_rejected(store: Store, outcome: Outcome) -> Outcome:
    """Writes the rejected rows, which are the outcome's table, to a file that is named after them."""
    if not outcome.table:
        return Outcome(outcome.counts, outcome.notes)
    if is_dry_run():
        shown = [": ".join(str(row[key]) for key in ("where", "reason")) for row in outcome.table]
        return Outcome(outcome.counts, [*outcome.notes, f"Rejected: {listing(shown, 3)}."])
    path = store.folder / "rejected" / f"{digest(outcome.table)[:8]}.csv"
    write_csv(path, list(outcome.table[0]), outcome.table)
    return Outcome(outcome.counts | {"rejected_file": str(path)}, outcome.notes)


def add_texts(db: Db, texts: Sequence[NewText], license: str | None, model_written: Collection[str]) -> Outcome:
    """For texts that are in memory already."""
    staged = Staging().add((_staged_row(text, text.source, ()) for text in texts), SCHEMA)
    return _add(Incoming.of(db, staged), license, model_written)


def _add(incoming: Incoming, license: str | None, model_written: Collection[str]) -> Outcome:
    incoming, refused = incoming.without_withdrawn()
    _check_conflicts(incoming)
    fresh = incoming.fresh()
    text_ids, renamed = _new_ids(incoming, fresh)
    incoming.add(fresh, text_ids, "model" if "text" in model_written else "human", license)

    notes = []
    if renamed:
        notes.append(f"{counted(renamed, 'id')} already in use by another source; those texts are called SOURCE:ID.")
    if repeated := incoming.repeated():
        notes.append(f"{counted(len(repeated), 'text')} came more than once and stored once: {listing(repeated, 3)}.")
    if refused:
        notes.append(f"{counted(len(refused), 'text')} withdrawn earlier, and not stored again: {listing(refused, 3)}.")
    fields = _add_fields(incoming, model_written)
    return Outcome({"added": len(fresh), "withdrawn": len(refused), "fields": fields}, notes)


def _new_ids(incoming: Incoming, fresh: pa.Table) -> tuple[pa.Array, int]:
    """Also gives how many of the texts' own ids were in use."""
    taken = incoming.ids_in_use()
    wanted = incoming.source_ids() if fresh["source_id"].null_count else set()
    made_up = (name for number in count(1) if (name := f"t{number:06}") not in taken and name not in wanted)
    text_ids, renamed = [], 0
    for text in (row for batch in fresh.to_batches(10_000) for row in batch.to_pylist()):
        text_id = text["source_id"] or next(made_up)
        renamed += text_id in taken
        while text_id in taken:
            text_id = f"{text['source']}:{text_id}"
        taken.add(text_id)
        text_ids.append(text_id)
    return pa.array(text_ids, pa.string()), renamed


def _check_arguments(
    sources: Sequence[Source], fields: dict[str, str], split: str | None, model_written: Collection[str]
) -> None:
    if not sources:
        raise InputError("Name at least one file or folder to ingest.")
    if split not in (None, *SPLITS):
        raise InputError(f"--split is {quoted(split)}, but the splits are {', '.join(SPLITS)}.")
    for name in fields:
        try:
            check_name(name)
        except ValueError as error:
            raise InputError(f"--field: {error}") from error
    for name in model_written:
        if name not in ("text", *fields):
            raise InputError(f"--model-written is {quoted(name)}. Give `text`, or the name of a --field.")


def _source_name(source: Source) -> str:
    if not isinstance(source, str | Path):
        return "dataframe"
    return Path(Path(source).resolve().name.removesuffix(".gz").removesuffix(".zst").removeprefix("hf:")).stem


def _check_conflicts(incoming: Incoming) -> None:
    # Ratings refer to a text by its id, so an id never changes its meaning.
    if (row := incoming.id_conflict()) and row["earlier"]:
        raise InputError(
            f"{row['earlier']} and {row['where']}: two different texts have id {quoted(row['source_id'])}.\n"
            'Correct one, name another column with --id-column, or pass --id-column "" to have ids made up.'
        )
    if row:
        raise InputError(
            f"{row['where']}: source {quoted(row['source'])} already has another text "
            f"with id {quoted(row['source_id'])}.\n"
            "Give this text a new id, or the file a name of its own with --source."
        )
    if row := incoming.split_conflict():
        raise InputError(
            f"{row['where']}: this text is already fixed in {row['fixed']}, so it can't also be in {row['split']}.\n"
            "Remove the row: a text in two splits would leak from one to the other."
        )


def _add_fields(incoming: Incoming, model_written: Collection[str]) -> int:
    added = 0
    for name in incoming.field_names():
        kind: RaterKind = "model" if name in model_written else "human"
        raters.add(incoming.db, f"imported-{kind}", kind)
        added += incoming.add_field(field_protocol("imported-fields", "Imported fields", name), f"imported-{kind}")
        if kind == "model":
            text_sources.retract_human_field(incoming.db, name)
    return added
