"""Every command runs under a recording, from which come `history`, `undo` and the dry runs of undoable commands."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import wraps
from inspect import signature
from pathlib import Path
from typing import Any

from empdata.corpora.store import recording
from empdata.corpora.store.recording import Recording, recorded
from empdata.schemas.errors import counted, listing
from empdata.schemas.outcome import Outcome

# What people call a table's rows, where that isn't its name.
_NOUNS = {
    "aliases": ("id of a duplicate", "ids of duplicates"),
    "revisions": ("masked text", "masked texts"),
    "judgments": ("answer", "answers"),
    "gold": ("gold item", "gold items"),
    "audits": ("chance of an audit", "chances of an audit"),
    "top_ups": ("raised quota", "raised quotas"),
    "assignments": ("task", "tasks"),
    "withdrawn": ("ban", "bans"),
    "door": ("rater at the door", "raters at the door"),
}
# Their rows come with other tables' rows, and tell people nothing more.
_BOOKKEEPING = (
    *("meta", "item_texts", "imported_items", "protocols", "questions", "rater_accounts", "samplings", "bins"),
    *("remotes", "round_items", "withdrawn", "withdrawn_work", "door"),
)


def under_recording(
    name: str, step: Callable[..., Outcome], files: str | None, *, undoable: bool, is_table: bool
) -> Callable[..., Outcome]:
    """`files` is the parameter that takes the input files."""

    @wraps(step)
    def wrapped(*arguments: Any, **keywords: Any) -> Outcome:
        if (outer := recording.current()) and outer.undoable:
            # A step of `run`. What it pays a model for is never undone.
            with recorded(outer if undoable else None):
                return step(*arguments, **keywords)
        named = _file_names(signature(step).bind(*arguments, **keywords).arguments.get(files or ""))
        own = Recording(name, undoable, undoable and bool(keywords.get("dry_run")), named)
        unwritten = keywords.pop("out", None) if own.dry_run else None
        with recorded(own):
            outcome = step(*arguments, **keywords)
        if unwritten:
            outcome.notes.append(f"{unwritten} was not written.")
        return _as_dry_run(outcome, own, is_table) if own.dry_run and "dry_run" not in outcome.counts else outcome

    return wrapped


def in_words(changes: Mapping[str, Mapping[str, int]]) -> str:
    """Such as "added 80 texts, 320 answers; changed 2 raters"."""
    shown = {table: rows for table, rows in changes.items() if table not in _BOOKKEEPING}
    parts: dict[str, list[str]] = {}
    for table, rows in shown.items():
        nouns = _NOUNS.get(table) or (table.replace("_", " ").removesuffix("s"), table.replace("_", " "))
        for verb, count in rows.items():
            parts.setdefault("wrote" if verb == "written" else verb, []).append(counted(count, *nouns))
    if not parts:
        return "changed only the study's records" if changes else "changed nothing"
    return "; ".join(f"{verb} {', '.join(things)}" for verb, things in parts.items())


def _as_dry_run(outcome: Outcome, own: Recording, is_table: bool) -> Outcome:
    notes = [
        *outcome.notes,
        "This was a dry run: nothing was stored.",
        f"It would have {in_words(own.progress.changes)}.",
    ]
    outcome = replace(outcome, counts=outcome.counts | {"dry_run": True}, notes=notes)
    if not is_table:
        return outcome
    columns = outcome.columns and (*outcome.columns, "dry_run")
    return replace(outcome, table=[row | {"dry_run": True} for row in outcome.table or ()], columns=columns)


def _file_names(given: object) -> str | None:
    sources = given if isinstance(given, Sequence) and not isinstance(given, str) else [given]
    names = [Path(one).name or str(one) for one in sources if isinstance(one, str | Path)]
    # A name need not be valid Unicode.
    return listing(names, 3).encode(errors="replace").decode() or None
