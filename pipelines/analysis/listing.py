"""`ratings` and `labels`: what the store holds, as long tables."""

import json
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from empdata.corpora.formats.writing import write_csv
from empdata.corpora.inbox import answers
from empdata.corpora.inbox.database import Inbox
from empdata.corpora.store import audits, decisions, judgments, labels
from empdata.corpora.store.database import Store
from empdata.corpora.store.scales import resolve_scales
from empdata.pipelines.analysis.current_labels import HintsFactory, load_current_labels
from empdata.pipelines.analysis.disputes import outdated_notes
from empdata.pipelines.surveys.options import load_offered_options
from empdata.pipelines.surveys.responses import Panel, left_out, stored_answers, survey_named
from empdata.schemas.errors import InputError, counted, quoted, suggestion
from empdata.schemas.outcome import Outcome, Row
from empdata.schemas.protocol import Protocol, find_protocol, is_survey, load_protocol, protocol_path
from empdata.schemas.survey import load_survey

RATINGS = ("item", "question", "rater", "value", "protocol", "occasion")
_LIST_COLUMNS = ("candidates", "shown", "offered")
LABELS = ("item", "question", "label", "method", "ratings", "uncertainty", "protocol", "label_source")


def list_ratings(panel: Panel, own: str, protocol: str | Path | None, out: Path | None) -> Outcome:
    """`own` is the study's protocol, as its settings name it."""
    with panel.store.read() as db:
        rows = judgments.counting(db, _name(panel.store, protocol, judgments.protocol_names(db)))
        audit_by_protocol = {name: audits.of_protocol(db, name) for name in {row["protocol"] for row in rows}}
    folder = panel.store.folder
    failed, scales = set[tuple[str, str]](), dict[tuple[str, str], str]()
    offered: dict[str, dict[tuple[str, str], list[str]]] = {}
    for name in {row["protocol"] for row in rows}:
        if survey := survey_named(name, panel.store):
            offered[name] = load_offered_options(panel.store, survey)
            reasons = left_out(panel, survey, stored_answers(panel.store, survey))
            failed |= {(name, rater) for rater, why in reasons.items() if why == "failed attention checks"}
    for current in _in_files(panel.store, {row["protocol"] for row in rows}, own):
        scales |= {(current.name, question.name): question.signature for question in current.questions}
    kept, dropped = [], Counter[str]()
    for row in rows:
        if row["kind"] not in panel.kinds:
            dropped[f"by {row['kind']} raters, who are not in ratings.kinds"] += 1
        elif (row["protocol"], row["rater"]) in failed:
            dropped["by participants who failed attention checks"] += 1
        elif scales.get((row["protocol"], row["question"]), row["signature"]) != row["signature"]:
            dropped["given on a scale that the question no longer has"] += 1
        else:
            row["offered"] = offered.get(row["protocol"], {}).get((row["question"], row["signature"]))
            lists = {key: row[key] and json.dumps(row[key], ensure_ascii=False) for key in _LIST_COLUMNS}
            audited = audit_by_protocol[row["protocol"]].get(row["item"])
            audit = {"chance": audited and audited["chance"], "drawn": audited and audited["drawn"]}
            kept.append(row | lists | audit | {"occasion": row["occasion"] or None})
    notes = [f"{counted(count, 'answer')} left out: {why}." for why, count in dropped.items()]
    if others := sorted({str(row["kind"]) for row in kept} - {"human"}):
        notes.append(f"The table holds {' and '.join(others)} ratings.")
    if (inbox := Inbox.of(folder)).exists():
        with inbox.transaction() as box:
            if waiting := answers.count(box, pulled=False):
                notes.append(
                    f"{counted(waiting, 'answer')} at the door, not yet in this table. Run `empdata pull web`."
                )
    is_compared = any(row["candidates"] for row in kept)
    columns: tuple[str, ...] = (*RATINGS, "candidates", "shown") if is_compared else RATINGS
    # `estimate FILE` weights an audit's items by these.
    columns = (*columns, "chance", "drawn") if any(row["chance"] for row in kept) else columns
    return _listed(kept, (*columns, "offered") if any(row["offered"] for row in kept) else columns, notes, out)


def list_labels(
    panel: Panel, own: str, protocol: str | Path | None, out: Path | None, build_hints: HintsFactory
) -> Outcome:
    rows, notes = list[Row](), list[str]()
    with panel.store.read() as db:
        chosen = _name(panel.store, protocol, judgments.protocol_names(db))
        labelled_names, protocols = labels.protocol_names(db), judgments.latest_protocols(db)
    names = [chosen] if chosen else labelled_names
    protocols |= {one.name: one for one in _in_files(panel.store, names, own)}
    for name in names:
        if name not in protocols and not find_protocol(name):
            if name in labelled_names:
                notes.append(f"The labels of {name} can't be checked against its ratings. Add protocols/{name}.yaml.")
            continue
        # Imported labels may belong to a built-in protocol that was never stored.
        current = protocols.get(name) or load_protocol(name)
        found = load_current_labels(panel.store, current, panel.kinds, build_hints, notes)
        with panel.store.read() as db:
            fitting, outdated = decisions.in_force(db, current)
        if (fitting or outdated) and not found:
            notes.append(f"{name} has only its decisions as labels. `empdata aggregate` makes the others.")
        notes += outdated_notes(outdated)
        found = labels.with_decisions(found, fitting)
        rows += [{**label, "item": label["item_id"], "protocol": name} for label in found]
    if not rows:
        notes.append("There are no labels yet. Run `empdata aggregate`.")
    if rows and (others := sorted(set(panel.kinds) - {"human"})):
        notes.append(f"By ratings.kinds, {' and '.join(others)} ratings count toward these labels.")
    return _listed(rows, LABELS, notes, out)


def _in_files(store: Store, names: Iterable[str], own: str) -> list[Protocol]:
    """Only files of the study say which scales are current. A built-in one may just share a name."""
    copies = [path for name in names if (path := store.folder / "protocols" / f"{name}.yaml").is_file()]
    paths = [path for path in (*copies, protocol_path(own, store.folder)) if not is_survey(path)]
    with store.read() as db:
        return [resolve_scales(db, load_protocol(path)) for path in paths]


def _name(store: Store, protocol: str | Path | None, known: list[str]) -> str | None:
    if protocol is None or protocol in known:
        return None if protocol is None else str(protocol)
    if path := find_protocol(protocol, store.folder):
        return (load_survey if is_survey(path) else load_protocol)(path).name
    raise InputError(f"There is no protocol or survey {quoted(protocol)}.{suggestion(str(protocol), known)}")


def _listed(rows: list[Row], columns: tuple[str, ...], notes: list[str], out: Path | None) -> Outcome:
    table = [{key: row[key] for key in columns} for row in rows]
    if out:
        write_csv(out, columns, table)
    return Outcome({"rows": len(table)}, notes, table, columns)
