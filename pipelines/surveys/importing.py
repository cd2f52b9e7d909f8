"""`survey import`: store responses that were collected with another tool."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from empdata.annotate.door.collect import TARGET
from empdata.corpora.formats.any_file import Source, read_table
from empdata.corpora.formats.spelling import spelling_key
from empdata.corpora.formats.table import Table, plain_name
from empdata.corpora.sources.survey_export import RATER_COLUMNS, SurveyExport, read_responses, wordings
from empdata.corpora.store import drafts, items, judgments, meta, raters, texts, withdrawal
from empdata.corpora.store.database import Db, Store
from empdata.corpora.store.redaction import apply_file_aliases
from empdata.pipelines.rating.raters import ACCOUNT_PLATFORMS
from empdata.pipelines.surveys.edits import check_edits
from empdata.pipelines.surveys.options import find_missing_options, load_pages
from empdata.schemas.errors import InputError, counted, listing, quoted
from empdata.schemas.outcome import Outcome
from empdata.schemas.protocol import Page
from empdata.schemas.questions.base import AnswerError, Question
from empdata.schemas.records import Judgment
from empdata.schemas.survey import CONSENT, Survey


@dataclass(frozen=True)
class _Slot:
    """One question of one page, about one text or none."""

    page: Page
    question: Question
    text_id: str | None


def import_survey(
    store: Store, survey: Survey, source: Source, rater: Sequence[str], names: Mapping[str, str], sheets: Sequence[str]
) -> Outcome:
    check_edits(store, survey)
    table = read_table(source, [*(rater or RATER_COLUMNS), *survey.by_name, *names], sheets)
    export = read_responses(table, rater)
    with store.write() as db:
        shown = {
            "texts": [text["text_id"] for text in texts.listed(db, only_kept=True)],
            "vignettes": list(drafts.approved(db, "vignette")),
        }
        slots, notes = _columns(survey, table, export, names, shown)
        answers = {account: _answers(table, index, slots) for account, index in export.rows.items()}
        refused = [
            key
            for key, given in answers.items()
            if any(slots[at].question.name == CONSENT and given[at] != "yes" for at in given)
        ]
        answers = {key: given for key, given in answers.items() if key not in refused and any(given.values())}
        known = _participants(db, list(answers), notes)
        by_page: dict[str, list[Judgment]] = defaultdict(list)
        for account, given in answers.items():
            who = known[account.casefold()]
            for at, slot in slots.items():
                item_id = items.text_item_id(slot.text_id) if slot.text_id else survey.item_id
                answer = Judgment(item_id=item_id, question=slot.question.name, rater_id=who, value=given[at])
                by_page[slot.page.page].append(answer)
        items.add_survey(db, survey.item_id)
        items.add_text_items(db, {slot.text_id for slot in slots.values() if slot.text_id})
        pages = {slot.page.page: slot.page for slot in slots.values()}
        file_name = apply_file_aliases(db, Path(table.name).name)
        _reconcile_earlier_answers(db, survey, pages, by_page, file_name)
        added = sum(judgments.add(db, pages[key], rows, judgments.IMPORTED, file_name) for key, rows in by_page.items())
        definition = survey.model_dump_json(exclude_defaults=True)
        meta.add_run(db, "survey import", survey=survey.name, definition=definition, file=file_name)
        withdrawn = withdrawal.keys(db, "rater")
    gone = sum(known[key.casefold()] in withdrawn for key in answers)
    silent = len(export.rows) - len(answers) - len(refused)
    left_out = {"did not consent": len(refused), "answered nothing": silent, "withdrew": gone}
    notes += [f"{counted(count, 'participant')} not stored, who {why}." for why, count in left_out.items() if count]
    return Outcome({"participants": len(answers) - gone, "columns": len(slots), "added": added}, export.notes + notes)


def _reconcile_earlier_answers(
    db: Db, survey: Survey, pages: Mapping[str, Page], by_page: dict[str, list[Judgment]], batch: str
) -> None:
    """Keep an answer that was stored before its question gained an option from being stored a second time.

    If it is unchanged, it is removed from `by_page`. Otherwise the stored one is cleared.
    """
    stored = judgments.of_survey(db, survey.name).to_pylist()
    stored_pages = load_pages(db, stored)
    missing = {version: find_missing_options(survey, page) for version, page in stored_pages.items()}
    earlier = {
        (row["rater"], row["item"], row["occasion"], row["question"]): row
        for row in stored
        if row["question"] in missing[row["version"]]
    }
    cleared = defaultdict[str, list[Judgment]](list)
    for name, answers in by_page.items():
        by_page[name] = []
        for answer in answers:
            previous = earlier.get((answer["rater_id"], answer["item_id"], pages[name].occasion, answer["question"]))
            if previous and previous["value"] == answer["value"]:
                continue
            if previous:
                cleared[previous["version"]].append({**answer, "value": None})
            by_page[name].append(answer)
    for version, answers in cleared.items():
        judgments.add(db, stored_pages[version], answers, judgments.IMPORTED, batch)


def _participants(db: Db, accounts: Sequence[str], notes: list[str]) -> dict[str, str]:
    """Pseudonyms by account, in lower case. Whoever is in the study under that name is the same person.

    New ones are filed under the door, so that they can go on there with a later survey.
    """
    at_door, elsewhere = dict[str, str](), defaultdict[str, list[str]](list)
    for row in raters.every(db):
        if row["platform"] in (TARGET, "prolific"):
            at_door[row["account"].casefold()] = row["rater_id"]
        elif row["account"] and row["kind"] == "human" and row["platform"] != raters.AWAITED:
            elsewhere[spelling_key(row["account"])].append(row["rater_id"])
    others = {key.casefold(): key for key in accounts if key.casefold() not in at_door}
    found = raters.withdrawn_among(db, others.values(), ACCOUNT_PLATFORMS)
    same = {name: elsewhere[spelling_key(name)] for name in others.values() if spelling_key(name) in elsewhere}
    for name, meant in same.items():
        if meant[1:]:
            raise InputError(f"The participant {quoted(name)} could be {listing(meant)}. Give them another name.")
        found[name] = meant[0]
    if same:
        shown = [f"{name} ({found[name]})" for name in same]
        notes.append(f"Taken to be raters whom the study already has: {listing(shown)}.")
    found |= raters.pseudonyms(db, TARGET, [name for name in others.values() if name not in found])
    return at_door | {folded: found[name] for folded, name in others.items()}


def _columns(
    survey: Survey, table: Table, export: SurveyExport, names: Mapping[str, str], shown: dict[str, list[str]]
) -> tuple[dict[int, _Slot], list[str]]:
    by_title, slots, unknown = _titles(survey, shown), dict[int, _Slot](), []
    for at, (header, *wording) in export.titles.items():
        loop, _, rest = header.partition("_")
        is_looped = loop in names or (loop.isdigit() and bool(rest))
        renamed = names.get(header) or (f"{names[loop]}_{names.get(rest, rest)}" if loop in names else header)
        titles = [one for title in (header, *wording) for one in wordings(title)]
        if header in names or is_looped:
            titles = [renamed]
        found = next((by_title[key] for title in titles if len(by_title.get(key := _plain(title), ())) == 1), None)
        if found is None:
            if header in names or loop in names:
                raise InputError(
                    f"{table.name}: --map makes {quoted(header)} {quoted(renamed)}, which is not one question of "
                    f"{survey.name}."
                )
            unknown.append(quoted(header, 30))
        elif twin := [other for other, slot in slots.items() if slot is found[0]]:
            raise InputError(
                f"{table.name}: columns {twin[0] + 1} and {at + 1} are both {found[0].question.name}. "
                "Remove one, or say which is which with --map COLUMN=QUESTION."
            )
        else:
            slots[at] = found[0]
    if odd := [key for key in names if not any(key in (name, *name.split("_", 1)) for name in table.header)]:
        raise InputError(f"{table.name} has no column {quoted(odd[0])} for --map. Its columns are {table.listed}.")
    if not slots:
        raise InputError(f"{table.name}: no column is a question of {survey.name}. Use --map COLUMN=QUESTION.")
    notes = [f"{table.name}: not read: {listing(unknown)}. --map COLUMN=QUESTION reads one."] if unknown else []
    if absent := [name for name in survey.by_name if name not in {slot.question.name for slot in slots.values()}]:
        notes.append(f"{table.name} has no column for {listing(absent)}.")
    return slots, notes


def _titles(survey: Survey, shown: dict[str, list[str]]) -> dict[str, list[_Slot]]:
    """By every title that a column may have: [TEXT_]QUESTION[_OCCASION], where QUESTION is a name or the wording."""
    numbered = {row.name: f"{grid.name}_{at}" for grid in survey.grids for at, row in enumerate(grid.questions, 1)}
    pages = [(None, survey.first_page), *((page.items, survey.compiled[page.name][0]) for page in survey.pages)]
    found: dict[str, list[_Slot]] = defaultdict(list)
    for kind, page in pages:
        for text_id in [None] if kind is None else shown.get(kind, []):
            for question in page.questions:
                slot = _Slot(page, question, text_id)
                own = (question.name, question.prompt, numbered.get(question.name))
                endings = {"", page.occasion}
                for title in {_plain(f"{text_id or ''} {one} {ending}") for one in own if one for ending in endings}:
                    found[title].append(slot)
    return found


def _plain(title: str) -> str:
    """Keeps apart the numbers in t1_11 and t11_1."""
    return plain_name(re.sub(r"(?<=\d)[\W_]+(?=\d)", "x", title))


def _answers(table: Table, index: int, slots: dict[int, _Slot]) -> dict[int, str | None]:
    found: dict[int, str | None] = {}
    for at, slot in slots.items():
        cell, question = table.columns[at][index], slot.question
        try:
            answer = _choices(question, cell) if question.is_multiple else cell
            # The other tool had its own limits on a text's length.
            found[at] = (question.check(answer) if question.is_rated else cell) if cell.strip() else None
        except AnswerError as error:
            raise InputError(
                f"{table.where(index)}, column {quoted(table.header[at])}: {error}.\n"
                "Correct the cell, or make the survey's options match the export's values or labels."
            ) from error
    return found


def _choices(question: Question, cell: str) -> list[str]:
    """Both tools put commas between choices, which may hold commas of their own."""
    labels = "|".join(map(re.escape, sorted(question.options.values(), key=len, reverse=True)))
    return [part for part in re.findall(rf"\s*((?:{labels})(?=\s*(?:[,;]|$))|[^,;]+)", cell) if part.strip()]
