"""`adjudicate`: write the disputes to a sheet, and store the decisions that come back."""

import getpass
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from empdata.corpora.formats.any_file import Source, read_table
from empdata.corpora.formats.writing import write_csv, write_text
from empdata.corpora.store import decisions, judgments, meta, recording
from empdata.corpora.store.database import Db, Store
from empdata.pipelines.analysis import decision_uses
from empdata.pipelines.analysis.decision_rows import Deciding, Filled, filled_rows
from empdata.pipelines.analysis.dispute_sheet import TO_FILL, for_spreadsheets, sheet
from empdata.pipelines.analysis.disputes import disputes, disputes_in
from empdata.pipelines.analysis.stale_decisions import SheetFile, check_not_stale
from empdata.pipelines.cleaning.personal import create_masker
from empdata.pipelines.cleaning.remasking import open_masked
from empdata.schemas.config import FieldSettings
from empdata.schemas.decisions import EXAMPLE
from empdata.schemas.errors import InputError, counted
from empdata.schemas.outcome import Outcome
from empdata.schemas.protocol import BUILT_IN, Protocol
from empdata.schemas.ratings import Ratings

_EXPECTED = ("item", "question", *TO_FILL)
_STORED = ("item", "question", "decision", "reason", "use", "author")


@dataclass(frozen=True)
class Adjudication:
    store: Store
    protocol: Protocol
    ratings: Ratings
    # The protocol's file, if it has one.
    path: Path | None
    fields: FieldSettings


def list_disputes(case: Adjudication, out: Path | None) -> Outcome:
    found = disputes(case.store, case.protocol, case.ratings, None)
    columns, rows = sheet(found.items)
    if out:
        _check_replaceable(case, out)
        write_csv(out, columns, for_spreadsheets(rows, list(case.ratings.items)))
    notes = [*case.ratings.notes, *found.notes]
    if not found.disputed:
        is_paired = any(rated.pairable() for rated in case.ratings.counted.by_question)
        notes.append(f"There is nothing to decide{'' if is_paired else ': no item has two ratings yet'}.")
    return Outcome({"disputed": found.disputed, "settled": found.settled}, notes, rows, columns)


def decide(case: Adjudication, sources: Sequence[Source], sheets: Sequence[str], author: str | None) -> Outcome:
    """All rows or none."""
    tables = [read_table(source, _EXPECTED, sheets) for source in sources]
    protocol, name, notes = case.protocol, _author(author), [note for table in tables for note in table.notes]
    files = [SheetFile.from_source(source) for source in sources]
    # A built-in protocol is edited as a copy in the workspace.
    is_built_in = case.path and case.path.parent == BUILT_IN
    output_path = case.path and (case.store.folder / "protocols" / case.path.name if is_built_in else case.path)
    # An example or a gold copy takes its texts out of the store as they are masked now.
    has_uses = any(any(table.or_blank("use")) for table in tables)
    with open_masked(case.store, case.fields, protocol, write=True) if has_uses else case.store.write() as db:
        rows = filled_rows(tables, known := _known(db, case, name))
        new = [row for row in rows if row.is_new]
        check_not_stale(new, files, decisions.load_histories(db, protocol.name), known)
        texts = decision_uses.usable_texts(db, protocol, rows, has_file=case.path is not None)
        edited = case.path and decision_uses.edited_protocol(case.path, protocol, new, texts, create_masker(db), notes)
        decisions.add(db, protocol.name, [row.decision for row in new])
        notes += decision_uses.update_gold(db, protocol, texts, case.fields)
        if new:
            judgments.add_protocol(db, protocol)
            examples = sum(row.decision.use == EXAMPLE for row in new)
            meta.add_run(
                db,
                "adjudicate",
                protocol=protocol.name,
                decisions=len(new),
                examples=examples,
                sheets=[file.path_digest for file in files if file.path_digest],
                protocol_file=os.path.relpath(output_path, case.store.folder) if output_path and edited else None,
            )
        found = disputes_in(db, protocol, case.ratings, 0)
        # Before the store commits: after a kill in between, the same sheet finishes the step.
        if output_path and edited and not recording.is_dry_run():
            write_text(output_path.resolve(), edited)
    taken_back = sum(row.decision.value is None for row in new)
    counts = {"disputed": found.disputed, "settled": found.settled, "decided": len(new) - taken_back}
    counts |= {"taken_back": taken_back, "unchanged": len(rows) - len(new)}
    stored = [row.decision for row in new]
    cells = [(one.item_id, one.question, one.value, one.reason, one.use, one.author) for one in stored]
    notes = [*_notes(rows, new), *notes, *decision_uses.describe_example_effects(new), *found.notes]
    return Outcome(counts, notes, [dict(zip(_STORED, row, strict=True)) for row in cells], _STORED)


def _known(db: Db, case: Adjudication, author: str) -> Deciding:
    earlier = {one.key: one for one in decisions.current(db, case.protocol.name)}
    return Deciding(case.protocol, case.ratings.counted, earlier, author)


def _author(given: str | None) -> str:
    try:
        name = (getpass.getuser() if given is None else given).strip()
    except KeyError, OSError:
        name = ""
    if not name:
        raise InputError("A decision needs an author. Give a name with --author.")
    return name


def _notes(rows: Sequence[Filled], new: Sequence[Filled]) -> list[str]:
    notes = [] if rows else ["No row has a decision. Fill in that column, save the file, and hand it back."]
    decided = [row for row in new if row.decision.value is not None]
    if changed := sum(bool(row.earlier and row.earlier.value != row.decision.value) for row in decided):
        notes.append(f"{counted(changed, 'earlier decision')} replaced. The store keeps them in its table `decisions`.")
    if bare := sum(not row.decision.reason for row in decided):
        notes.append(
            f"{counted(bare, 'decision')} without a reason: used as labels, but a release can't say why. "
            "To add a reason, fill it in and hand the row back."
        )
    return notes


def _check_replaceable(case: Adjudication, out: Path) -> None:
    """A sheet that is being filled in may hold hours of work."""
    table = None
    with suppress(InputError):
        table = read_table(out, _EXPECTED) if out.is_file() else None
    if table is None or table.find("decision") is None:
        return
    with suppress(InputError), case.store.read() as db:
        if not any(row.is_new for row in filled_rows([table], _known(db, case, ""))):
            return
    raise InputError(
        f"--out {out} has decisions that differ from the stored ones, and would lose them.\n"
        f"Hand it back with `empdata adjudicate {out}`, or give another path."
    )
