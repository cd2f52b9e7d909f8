"""Refuse a row of decisions that was filled in before the stored decision that it would replace."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

from empdata.corpora.formats.any_file import Source
from empdata.corpora.store.decisions import StoredDecision, compute_revision
from empdata.pipelines.analysis.decision_rows import Deciding, Filled, at_row, refuse, shows_decision
from empdata.pipelines.analysis.dispute_sheet import REVISION
from empdata.pipelines.analysis.disputes import Key
from empdata.schemas.errors import InputError, quoted
from empdata.schemas.hashing import digest


class StaleDecisionError(InputError):
    def __init__(self, message: str, conflicts: Sequence[str]) -> None:
        super().__init__(message)
        # For each stale row, the stored decision in words.
        self.conflicts = conflicts


@dataclass(frozen=True)
class SheetFile:
    """The file of a sheet. Both fields are None for a DataFrame."""

    path_digest: str | None = None
    modified_at: datetime | None = None

    @classmethod
    def from_source(cls, source: Source) -> Self:
        if not isinstance(source, str | Path) or not (path := Path(source).expanduser().resolve()).is_file():
            return cls()
        modified_at = datetime.fromtimestamp(path.stat().st_mtime, UTC).replace(tzinfo=None)
        return cls(digest(path.as_uri())[:16], modified_at)


def check_not_stale(
    rows: Sequence[Filled], files: Sequence[SheetFile], histories: Mapping[Key, list[StoredDecision]], known: Deciding
) -> None:
    """Raise `StaleDecisionError` if a new row would replace a decision that its author may not have seen."""
    problems, conflicts = [], []
    for row in rows:
        history = histories.get(row.decision.key)
        if history and _is_stale(row, files[row.table_index], history, known):
            conflicts.append(_describe_decision(history[-1]))
            fix = (
                f"Empty the row to keep that, or put {compute_revision(history)} in a column {REVISION} to replace it."
            )
            problems.append(at_row(row.where, f"this row is not based on the latest decision. {conflicts[-1]} {fix}"))
    try:
        refuse(problems)
    except InputError as error:
        raise StaleDecisionError(str(error), conflicts) from None


def _is_stale(row: Filled, file: SheetFile, history: Sequence[StoredDecision], known: Deciding) -> bool:
    latest, decision = history[-1], row.decision
    revision = row.context.get(REVISION, "")
    has_revision = bool(re.fullmatch(r"r\d+(-[0-9a-f]+)?", revision))
    if revision == compute_revision(history) or (not has_revision and shows_decision(row, latest.decision, known)):
        return False
    if file.modified_at and file.modified_at < latest.decided_at:
        return True
    # The row repeats a superseded decision, as a sheet that is handed back again does.
    superseded = {(one.decision.signature, one.decision.value, one.decision.reason) for one in history[:-1]}
    content = (decision.signature, decision.value, decision.reason)
    is_changed = (decision.value, decision.reason) != (latest.decision.value, latest.decision.reason)
    if is_changed and decision.value is not None and content in superseded:
        return True
    is_same_author = latest.decision.author == known.author
    # Colleagues may share a login, so a sheet can correct only what came from the same file.
    if is_same_author and file.path_digest in latest.sheet_digests:
        return False
    if has_revision:
        return True
    if latest.decision.value is None or latest.decision.signature != decision.signature:
        return False
    # A row without any of a sheet's own columns has no age, and may replace its author's own decision.
    return bool(row.context.keys() - {REVISION}) or not is_same_author


def _describe_decision(stored: StoredDecision) -> str:
    decision = stored.decision
    action = "took back the decision" if decision.value is None else f"decided {quoted(decision.value)}"
    reason = f" ({quoted(decision.reason)})" if decision.reason else ""
    return (
        f"On {stored.decided_at:%Y-%m-%d %H:%M} UTC, {decision.author} {action}{reason} "
        f"on {decision.question} of {quoted(decision.item_id)}."
    )
