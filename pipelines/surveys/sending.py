"""Copy a survey into a workspace, and open it at the door."""

import secrets
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from empdata.corpora.formats.writing import write_text
from empdata.corpora.inbox import pool, surveys
from empdata.corpora.inbox.database import Inbox
from empdata.corpora.store import drafts, items, judgments, meta, raters, texts
from empdata.corpora.store.database import STORE_NAME, Db, Store
from empdata.corpora.store.withdrawal import account_key
from empdata.pipelines.cleaning.remasking import open_masked
from empdata.pipelines.embedding.embed import Embedder
from empdata.pipelines.engines import Engine
from empdata.pipelines.surveys.attention import load_attention_checks
from empdata.pipelines.surveys.editions import FIRST_EDITION, survey_path
from empdata.pipelines.surveys.edits import carry_over, check_edits
from empdata.schemas.config import DoorConfig, EmbeddingConfig, FieldSettings
from empdata.schemas.errors import InputError, counted, listing
from empdata.schemas.outcome import Outcome, Row
from empdata.schemas.protocol import protocol_path
from empdata.schemas.records import Rater, Text
from empdata.schemas.survey import Sheet, Survey, load_survey

_MENDS = {
    "texts": "There are no texts to show. Run `empdata ingest FILE` first.",
    "retrieved": "There are too few stories to retrieve from. Run `empdata ingest FILE` first.",
    "vignettes": "No vignette is approved. Run `empdata analogy vignettes`, then `empdata analogy review`.",
    "analogies": "No analogy is approved. Run `empdata analogy generate`, then `empdata analogy review`.",
}


def copy(store: Store, names: Sequence[str]) -> Outcome:
    paths = {
        store.folder / "protocols" / f"{load_survey(name).name}.yaml": survey_path(
            protocol_path(name).absolute(), store
        )
        for name in names
    }
    kept = [path for path in paths if path.exists()]
    for path in paths.keys() - set(kept):
        write_text(path, paths[path].read_text(encoding="utf-8"))
    notes = [f"{path} was there, and stays as it is." for path in kept]
    if any(source.parent == FIRST_EDITION for path, source in paths.items() if path not in kept):
        notes.append(
            "This study began with the first edition of the EmoSync surveys, so that is what was copied. A new "
            "workspace also gets the awareness questions, reasons of 250 characters and the exit questionnaire."
        )
    return Outcome({"files": list(map(str, paths))}, notes)


def open_survey(
    engine: Engine, survey: Survey, rules: DoorConfig, fields: FieldSettings, split: str | None, dry_run: bool
) -> Outcome:
    store = engine.store
    notes = check_edits(store, survey, is_push=True)
    with open_masked(store, fields, dry_run=dry_run) as db:
        stories = [text for text in texts.kept(db) if split in (None, text["split"])]
        everyone = {row["rater_id"]: row for row in raters.every(db) if row["account"]}
        tasks = [task for page in survey.pages for task in _tasks(db, survey, page, stories, everyone)]
        given = judgments.of_survey(db, survey.name).select(["rater", "origin"]).to_pylist()
        waiting = sum(row["verdict"] is None for row in drafts.every(db).values())
        dropped = [text["text_id"] for text in texts.listed(db) if text["verdict"] == "dropped"]
    if waiting:
        notes.append(f"{counted(waiting, 'text')} not sent: run `empdata analogy review` first.")
    counts = {"survey": survey.name, "items": len({task["unit"] for task in tasks} - {""})}
    if dry_run:
        return Outcome(counts | {"pushed": 0, "would_push": len(tasks), "dry_run": True}, notes)
    models, library = _library(engine, survey, stories)
    imported = {row["rater"] for row in given if row["origin"] == judgments.IMPORTED} & everyone.keys()
    entry: Row = {"body": survey.model_dump_json(exclude_defaults=True), "retrievers": models}
    entry |= {"imported": sorted(account_key(everyone[one]["platform"], everyone[one]["account"]) for one in imported)}
    with store.write() as db, Inbox.of(store.folder).transaction() as box:
        items.add_survey(db, survey.item_id)
        items.add_text_items(
            db, {key for task in tasks for key in task["text_ids"]} | {row["text_id"] for row in library}
        )
        meta.add_run(db, "push", target="web", survey=entry["body"])
        carry_over(box, survey)
        for form in survey.forms:
            box.remember(f"protocol:{form.version}", form.body)
            # What was retrieved for a participant stays theirs.
            surveys.set_open(box, form.shape, any(p.name == form.page and p.items == "retrieved" for p in survey.pages))
        surveys.put(box, [_task(survey.item_id, survey.first_page.shape), *tasks])
        surveys.replace_library(box, survey.name, library)
        surveys.take_out(box, dropped)
        box.remember("surveys", names := list(dict.fromkeys([*(box.recall("surveys") or ()), survey.name])))
        box.remember("secret", box.recall("secret") or secrets.token_hex(16))
        box.remember(f"survey:{survey.name}", entry)
        box.remember(f"attention checks:{survey.name}", load_attention_checks(db, survey).history)
        box.remember("project", None)
        box.remember("also open", [])
        box.remember("rules", rules.model_dump())
    return Outcome(counts | {"pushed": len(tasks), "open": names}, notes)


def ready(name: str, root: Path) -> Survey:
    """The survey, if nothing in it is left to fill in."""
    path = survey_path(name, Store(root / STORE_NAME))
    survey = load_survey(path)
    copied = "" if root in path.parents else f" Run `empdata survey copy {survey.name}`, and edit the copy."
    asked = {name for page in survey.pages for name in page.ask}
    if bare := [
        f"{grid.name} ({len(grid.questions)})" for grid in survey.grids if grid.lacks_wording and grid.name in asked
    ]:
        raise InputError(f"{path}: list the published items under `wording` for {listing(bare)}.{copied}")
    if unnamed := [name for name, model in survey.retrievers.items() if not model]:
        raise InputError(f"{path}: name a model under `retrievers` for {listing(unnamed)}.{copied}")
    return survey


def _tasks(db: Db, survey: Survey, page: Sheet, stories: list[Text], everyone: dict[str, Rater]) -> list[Row]:
    shape = survey.compiled[page.name][0].shape
    if page.items is None:
        return [_task(survey.item_id, shape)]
    if page.items == "retrieved" and len(stories) >= len(survey.retrievers):
        return []
    vignettes = drafts.approved(db, "vignette")
    if page.items == "analogies":
        tasks = []
        for key, one in drafts.approved(db, "analogy").items():
            if one["original"] in vignettes and one["owner"] in everyone:
                shown = [one if role == "analogy" else vignettes[one["original"]] for role in page.show]
                owner = pool.account_of(everyone[one["owner"]])
                # Under both ids, so that turning down either text closes every page about the two.
                tasks.append(
                    _task(items.text_item_id(shown[0]["text_id"]), shape, key, shown, owner)
                    | {"text_ids": [key, one["original"]]}
                )
    else:
        found: Sequence[Mapping[str, Any]] = (
            stories if page.items == "texts" else list(vignettes.values()) if page.items == "vignettes" else []
        )
        tasks = [_task(items.text_item_id(text["text_id"]), shape, text["text_id"], [text]) for text in found]
    if not tasks:
        raise InputError(_MENDS[page.items])
    return tasks


def _task(item_id: str, shape: str, unit: str = "", shown: Sequence[Mapping[str, Any]] = (), owner: str = "") -> Row:
    task = {"item_id": item_id, "shape": shape, "unit": unit, "owner": owner}
    return task | {"text_ids": [text["text_id"] for text in shown], "texts": [text["text"] for text in shown]}


def _library(engine: Engine, survey: Survey, stories: list[Text]) -> tuple[Row, list[Row]]:
    models, rows = Row(), list[Row]()
    for name, model in survey.retrievers.items():
        settings = EmbeddingConfig(model=str(model))
        embedder = Embedder(engine, settings)
        vector_of = embedder.vectors(story["text"] for story in stories)
        models[name] = {"settings": settings.model_dump_json(), "key": embedder.files.key}
        rows += [
            {"survey": survey.name, "retriever": name, "text_id": story["text_id"], "text": story["text"]}
            | {"vector": vector_of[story["text"]].tobytes()}
            for story in stories
        ]
    return models, rows
