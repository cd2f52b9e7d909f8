"""Options that were added to a live survey: which earlier answers still count, and who was offered what."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from empdata.corpora.store import judgments
from empdata.corpora.store.database import Db, Store
from empdata.schemas.errors import counted, listing, quoted
from empdata.schemas.outcome import Row
from empdata.schemas.protocol import Protocol
from empdata.schemas.questions.base import Question
from empdata.schemas.questions.choice import Choice
from empdata.schemas.survey import Survey


def has_added_options(old: Question, new: Question) -> bool:
    """Whether `new` is the choice or multi_choice `old` with more options. A likert point makes a new scale."""
    return isinstance(new, Choice) and old.type == new.type and old.options.keys() < new.options.keys()


def load_pages(db: Db, answers: Iterable[Row]) -> dict[str, Protocol]:
    """The pages on which `answers` were given, by version."""
    return {version: judgments.stored_protocol(db, version) for version in sorted({row["version"] for row in answers})}


def find_missing_options(survey: Survey, page: Protocol) -> dict[str, list[str]]:
    """By question, the options of `survey` that this version of a page did not have yet."""
    return {
        name: [option for option in current.options if option not in question.options]
        for name, question in page.by_name.items()
        if (current := survey.by_name.get(name)) and has_added_options(question, current)
    }


def describe_added_options(answers: Sequence[Row], missing: Mapping[str, Mapping[str, list[str]]]) -> list[str]:
    """A note for each added option. `missing` has the result of `find_missing_options` by page version."""
    respondents, not_offered = defaultdict[str, set[str]](set), defaultdict[tuple[str, str], set[str]](set)
    for row in answers:
        respondents[row["question"]].add(row["rater"])
        for option in missing[row["version"]].get(row["question"], ()):
            not_offered[row["question"], option].add(row["rater"])
    return [
        f"{question}: {quoted(option)} was added later, and was not offered to {len(raters):,} of the "
        f"{counted(len(respondents[question]), 'participant')} who answered ({listing(sorted(raters), 3)}). Their "
        "answers count. `empdata survey status` lists the options that each was offered."
        for (question, option), raters in sorted(not_offered.items())
    ]


def find_offered_options(survey: Survey, pages: Iterable[Protocol]) -> dict[tuple[str, str], list[str]]:
    """By question name and signature, the options on `pages`. Only for questions that have gained an option."""
    questions = [question for page in pages for question in page.questions if question.name in survey.by_name]
    extended = {question.name for question in questions if has_added_options(question, survey.by_name[question.name])}
    return {
        (question.name, question.signature): list(question.options)
        for question in questions
        if question.name in extended
    }


def load_offered_options(store: Store, survey: Survey) -> dict[tuple[str, str], list[str]]:
    """`find_offered_options` for the pages that have stored answers."""
    with store.read() as db:
        return find_offered_options(survey, load_pages(db, judgments.of_survey(db, survey.name).to_pylist()).values())
