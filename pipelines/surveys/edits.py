"""Edits of a survey that has answers: which are refused, and how participants keep their place through the others."""

from collections.abc import Iterator, Sequence

from empdata.annotate.door.route import pushed, routes
from empdata.annotate.door.rules import protocol_of
from empdata.corpora.inbox import people, surveys
from empdata.corpora.inbox.database import Inbox, InboxConnection
from empdata.corpora.store import judgments
from empdata.corpora.store.database import Store
from empdata.pipelines.surveys.options import find_missing_options, has_added_options
from empdata.schemas.errors import InputError, listing, quoted
from empdata.schemas.protocol import Page
from empdata.schemas.questions.base import Question
from empdata.schemas.survey import CONDITION, CONSENT, Survey

_MEND = (
    "Nothing was changed. Undo the edit, or start a new version: give the question a new `name`, or the whole survey.\n"
    "To reword an option, keep its stored value, as in `options: {Pear: A ripe pear}`. "
    "If those were trial runs, `empdata raters exclude` them."
)


def check_edits(store: Store, survey: Survey, *, is_push: bool = False) -> list[str]:
    """Refuse a file by which answers that were given would mean something else. Gives notes on the other edits."""
    with store.read() as db:
        rows = [row for row in judgments.of_survey(db, survey.name).to_pylist() if not row["is_excluded"]]
        given = [judgments.stored_protocol(db, version) for version in sorted({row["version"] for row in rows})]
    conditions, before = {row["value"] for row in rows if row["question"] == CONDITION}, None
    if (inbox := Inbox.of(store.folder)).exists():
        with inbox.transaction() as box:
            versions = {row["version"] for row in surveys.pages_given(box) if not row["stopped"]}
            given += [protocol_of(box, version) for version in sorted(versions)]
            if before := pushed(box, survey.name):
                conditions |= set(surveys.conditions_given(box, before.first_page.shape)) - {None}
    pages = [page for page in given if isinstance(page, Page) and page.name == survey.name]
    problems = [
        f"participants were given the condition {quoted(one)}, which is gone"
        for one in sorted(conditions - set(survey.conditions))
    ]
    problems += _of_questions(survey, [page for page in pages if page.page != CONSENT])
    if is_push and before and pages:
        problems += _of_layout(before, survey, pages, conditions)
    if problems:
        listed = "".join(f"\n  - {problem}" for problem in dict.fromkeys(problems))
        raise InputError(f"{survey.name} was edited in a way that changes what its answers mean:{listed}\n{_MEND}")
    if not (is_push and before and pages) or before.model_dump() == survey.model_dump():
        return []
    notes = [
        "The survey was edited. Participants keep their place, condition, answers and code, and no page is asked again."
    ]
    extended = {name: options for form in before.forms for name, options in find_missing_options(survey, form).items()}
    notes += [
        f"{name}: {listing([quoted(option) for option in options])} will be offered to those who have not opened its "
        "page yet. Earlier answers count, and `empdata survey status` lists the options that each was offered."
        for name, options in extended.items()
    ]
    if added := [name for name in survey.conditions if name not in before.conditions]:
        notes.append(
            f"New participants get {listing(added)} until the groups are even, "
            "so the groups will differ in when they took part."
        )
    return notes


def carry_over(box: InboxConnection, survey: Survey) -> None:
    """Before an edit goes live: record who has finished, and hand each page's tasks on to its new form."""
    if (before := pushed(box, survey.name)) is None:
        return
    for rater in people.every(box):
        routes(box, rater, [survey.name])
    earlier = {form.shape: form for form in before.forms}
    earlier |= {
        row["shape"]: page
        for row in surveys.pages_given(box)
        if row["shape"] not in earlier
        and isinstance(page := protocol_of(box, row["version"]), Page)
        and page.name == survey.name
    }
    shapes, names = {form.shape for form in survey.forms}, {form.page for form in survey.forms}
    for shape, old in earlier.items():
        for new in survey.forms if shape not in shapes else ():
            is_renamed = old.page not in names and new.shape not in earlier and old.by_name.keys() & new.by_name.keys()
            if _place(old) == _place(new) and (old.page == new.page or is_renamed):
                surveys.reshape(box, shape, new.shape)


def _of_questions(survey: Survey, pages: Sequence[Page]) -> Iterator[str]:
    for name, now in survey.by_name.items():
        changes = [_change(page.by_name[name], now) for page in pages if name in page.by_name]
        # Answers from before edits were checked may be on several scales. One of them is enough.
        if changes and all(changes):
            yield f"{name}: {changes[0]}"
            continue
        for old in (page.by_name[name] for page in pages if name in page.by_name):
            if has_added_options(now, old):
                yield f"{name}: {_change(old, now)}"
    for page in pages:
        forms = [form for form in survey.compiled.get(page.page, ()) if form.by_name.keys() & page.by_name.keys()]
        was_pushed = any(other.shape == form.shape for other in pages for form in forms if len(forms) == 1)
        if forms and not was_pushed and _place(page) not in map(_place, forms):
            yield f"the page {page.page} has another occasion, retriever or kind of item"


def _change(old: Question, new: Question) -> str | None:
    if old.type != new.type:
        return f"it was a {old.type} question, and is now a {new.type} question"
    if old.is_numeric and old.options and old.options.keys() < new.options.keys():
        return f"its options were {listing(list(old.options), 12)}, and a further point makes a new scale"
    if old.signature != new.signature and not has_added_options(old, new):
        return f"its options were {listing(list(old.options), 12)}" if old.options else "its min or max has changed"
    value_of = {label.casefold(): value for value, label in old.options.items()}
    for value, label in new.options.items():
        if value_of.get(label.casefold(), value) != value:
            return f"{quoted(label)} was stored as {value_of[label.casefold()]}, and would now be {value}"
    return None


def _of_layout(before: Survey, survey: Survey, pages: Sequence[Page], conditions: set[str]) -> Iterator[str]:
    was = {page.name: page.conditions for page in before.pages}
    for sheet in (sheet for sheet in survey.pages if sheet.name in was):
        for name in sorted(conditions):
            if (name in (was[sheet.name] or [name])) != (name in (sheet.conditions or [name])):
                yield f"the condition {name} would gain or lose the page {sheet.name}"
    asked = {(form.page, name) for form in before.forms for name in form.by_name}
    for page in (page for page in pages if page.page in survey.compiled):
        for form in survey.forms:
            for name in sorted(page.by_name.keys() & form.by_name.keys()):
                if _place(page) == _place(form) and page.page != form.page and (form.page, name) not in asked:
                    yield f"{name}: it was answered on the page {page.page}, and {form.page} would ask it again"


def _place(page: Page) -> tuple[str, list[str]]:
    return page.occasion, page.headings
