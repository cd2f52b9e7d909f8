"""A protocol: what a rater sees and is asked. Every screen, prompt and release is made from it."""

import json
import re
from collections.abc import Collection, Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PrivateAttr, model_validator

from empdata.schemas.errors import InputError, listing, quoted, suggestion
from empdata.schemas.hashing import digest
from empdata.schemas.items import ItemShape, Part
from empdata.schemas.questions import AnyQuestion
from empdata.schemas.questions.base import AnswerError, Name, Question, RatedQuestion
from empdata.schemas.questions.comparing import Comparing
from empdata.schemas.questions.span import Spans
from empdata.schemas.questions.text import Written
from empdata.schemas.records import Answers
from empdata.schemas.yaml_file import Section, load_yaml, mistake

BUILT_IN = Path(__file__).parent / "protocols"
ROLES = {"text": ("a",), "pair": ("a", "b")}
# The built-in protocol that asks whether to keep a story.
CURATION = "story-curation"
# Of a release. A protocol on imported items gets one under its own name.
CONFIGS = ("stories", "pairs", "ratings", "human", "model_labelled", "model_ratings")


class FormError(AnswerError):
    """All that is wrong with one rater's answers to an item."""

    def __init__(self, message: str, for_rater: dict[str, str]) -> None:
        super().__init__(message)
        # By question: the same in the words of the screen, which shows prompts and no names.
        self.for_rater = for_rater


class Example(Section):
    title: str
    texts: list[str]
    answers: dict[str, Any]
    why: str


def _item_of(keys: object) -> object:
    """Chosen here, so that a mistake is reported for the one form that was meant."""
    if isinstance(keys, dict):
        return ItemShape.model_validate(keys)
    if keys not in ("text", "pair") and not isinstance(keys, ItemShape):
        raise mistake(f"{quoted(keys)} is not an item. Give text, pair, or `fields:` with a list of fields.")
    return keys


class Protocol(Section):
    name: str = Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,59}$")
    title: str = Field(min_length=1)
    item: Annotated[Literal["text", "pair"] | ItemShape, BeforeValidator(_item_of)]
    # What raters call a text.
    noun: str = "Text"
    # A field that is shown in the text's place, with the text one click away.
    show: Name | None = None
    instructions: str = ""
    examples: list[Example] = []
    questions: list[AnyQuestion] = Field(min_length=1)
    # Of a stored one from which `withdraw` took an example. Tasks and answers still know it by this version.
    _version: str | None = PrivateAttr(None)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        names = [question.name.lower() for question in self.questions]
        for index, question in enumerate(self.questions):
            if names.index(question.name.lower()) != index:
                raise mistake(f"two questions are called {quoted(question.name)}.", "questions", index, "name")
            if question.is_feature and self.item != "text":
                raise mistake("a feature describes one text, so it needs `item: text`.", "questions", index, "feature")
            if question.name.lower() in map(str.lower, self.fields):
                raise mistake(f"a field is also called {quoted(question.name)}.", "questions", index, "name")
            if self.show and (question.needs_item or self.fields):
                raise mistake("only a text or a pair without spans can be shown by its summary. Remove it.", "show")
            question.fit_to_item(self.roles, self.letters, index)
            question.check_against_questions(self.questions[:index], index)
        if self.letters and not self.comparing:
            raise mistake("add a preference, best_worst or ranking question, or remove this.", "item", "compare")
        if self.fields and self.name.lower() in CONFIGS:
            raise mistake(f"{quoted(self.name)} is taken by a config of the release. Choose another name.", "name")
        for index, example in enumerate(self.examples):
            self._check_example(example, index)
        return self

    def _check_example(self, example: Example, index: int) -> None:
        if len(example.texts) != len(self.roles):
            raise mistake(
                f"an example needs {len(self.roles)} text(s): {listing(self.roles)}.", "examples", index, "texts"
            )
        for name, answer in example.answers.items():
            key = ("examples", index, "answers", name)
            if name not in self.by_name:
                raise mistake(f"there is no such question.{suggestion(name, self.by_name)}", *key)
            try:
                self.by_name[name].check_for(answer, example.texts, can_mend=True)
            except AnswerError as error:
                raise mistake(f"{error}.", *key) from error

    @property
    def roles(self) -> tuple[str, ...]:
        return self.item.roles if isinstance(self.item, ItemShape) else ROLES[self.item]

    @property
    def fields(self) -> list[str]:
        """None where the items are texts of the corpus, or pairs of them."""
        return self.item.names if isinstance(self.item, ItemShape) else []

    @property
    def letters(self) -> str:
        """One for each item that a rater sees side by side; none where nothing is compared."""
        return self.item.letters if isinstance(self.item, ItemShape) else ""

    @property
    def unit(self) -> str:
        """What a rater answers at a time, as messages call it."""
        return self.item if isinstance(self.item, str) else "set" if self.letters else "item"

    @property
    def comparing(self) -> list[Comparing]:
        return [question for question in self.questions if isinstance(question, Comparing)]

    @property
    def marking(self) -> list[Spans]:
        return [question for question in self.questions if isinstance(question, Spans)]

    @property
    def controls(self) -> list[Question]:
        return [control for question in self.questions for control in question.controls]

    @property
    def by_name(self) -> dict[str, Question]:
        return {question.name: question for question in self.questions}

    @property
    def rated(self) -> list[RatedQuestion]:
        return [question for question in self.questions if isinstance(question, RatedQuestion)]

    @property
    def body(self) -> str:
        """Without defaults, so that a key added in a later release leaves old versions as they are."""
        body = self.model_dump_json(exclude_defaults=True)
        extras = {key: value for key, value in (("version", self._version), ("scale_ids", self.scale_ids)) if value}
        return json.dumps(json.loads(body) | extras) if extras else body

    @property
    def version(self) -> str:
        return self._version or digest(self.model_dump_json(exclude_defaults=True))[:12]

    @property
    def scale_ids(self) -> dict[str, str]:
        """Of the questions whose labels moved to other values. They are no part of the version hash."""
        return {question.name: question.scale_id for question in self.questions if question.scale_id}

    def with_scale_ids(self, scale_ids: Mapping[str, str]) -> Self:
        questions = [question.with_scale_id(scale_ids.get(question.name, "")) for question in self.questions]
        return self.model_copy(update={"questions": questions})

    @property
    def options_json(self) -> str:
        """The options of each question that has any, as a gold item records them."""
        return json.dumps({question.name: question.options for question in self.questions if question.has_options})

    @property
    def shape(self) -> str:
        """Stays the same through edits of wording alone."""
        item = self.item if isinstance(self.item, str) else [self.fields, self.letters]
        return digest(self.name, item, sorted((q.name, q.signature) for q in self.questions))[:12]

    def heading(self, role: str) -> str:
        return f"{self.noun} {role.upper()}" if len(self.roles) > 1 else self.noun

    def fits(self, roles: Collection[str]) -> bool:
        """Whether an item with texts in these roles or fields is of the protocol's kind."""
        return set(roles) >= set(self.roles) if self.fields else set(roles) == set(self.roles)

    def parts(self, texts: Sequence[str]) -> list[Part]:
        """A task's texts as they are shown."""
        if isinstance(self.item, ItemShape):
            return self.item.parts(texts)
        return [Part(role, self.heading(role), "text", text) for role, text in zip(self.roles, texts, strict=True)]

    def check(
        self, answers: Mapping[str, object], texts: Sequence[str] | None = None, *, can_mend: bool = False
    ) -> Answers:
        """All of one rater's answers to an item, as they are stored. A comparison still names letters."""
        checked, several = Answers(), {question.name for question in self.questions if question.needs_item}
        unknown = [name for name in answers if name not in self.by_name and name.partition("-")[0] not in several]
        problems = {name: f"{quoted(name)} is not a question" for name in unknown}
        for question in self.questions:
            try:
                checked[question.name] = question.check_for(question.gathered(answers), texts, can_mend=can_mend)
                question.check_against_answers(checked)
            except AnswerError as error:
                problems[question.name] = str(error)
        if problems:
            for_rater = {name: self._with_prompts(name, problem) for name, problem in problems.items()}
            raise FormError("; ".join(problems.values()), for_rater)
        return checked

    def renamed(self, answers: Answers, shown: Sequence[str]) -> Answers:
        """With what stood at each letter in the letter's place."""
        given = [(question, answer) for question in self.comparing if (answer := answers.get(question.name))]
        return answers | {question.name: question.renamed(answer, self.letters, shown) for question, answer in given}

    def passes(self, gold: Mapping[str, Collection[str]], answers: Mapping[str, str | None]) -> bool:
        """Whether these answers to a gold item are right. None is right for a question that is no longer asked."""
        asked = self.by_name
        return all(name in asked and asked[name].is_right(answers.get(name), right) for name, right in gold.items())

    def _with_prompts(self, name: str, problem: str) -> str:
        question = self.by_name.get(name)
        if question and problem.startswith(name):
            problem = f"“{question.prompt}”{problem.removeprefix(name)}"
        if question and question.parent and problem.endswith(f" {question.parent}"):
            problem = f"{problem.removesuffix(question.parent)}“{self.by_name[question.parent].prompt}”"
        return f"{problem}."

    def shown_answers(self, example: Example) -> list[tuple[str, str]]:
        """An example's answers as a rater would read them: each prompt, and the label chosen."""
        asked = [(self.by_name[name], answer) for name, answer in example.answers.items()]
        return [(q.prompt, q.controls[0].options.get(q.check(answer) or "", _plain(answer))) for q, answer in asked]


def _plain(answer: object) -> str:
    if isinstance(answer, dict):
        return ", ".join(f"{key}: {value}" for key, value in answer.items())
    return "; ".join(map(_plain, answer)) if isinstance(answer, list) else str(answer)


class Page(Protocol):
    """One page of a survey, as the door asks it and the store keeps it. Its `name` is the survey's."""

    page: str
    occasion: str = ""
    # One for each text that is shown.
    headings: list[str] = []
    # For each question that is a row of a grid, the grid's prompt.
    grids: dict[str, str] = {}

    @property
    def roles(self) -> tuple[str, ...]:
        return tuple("ab"[: len(self.headings)])

    @property
    def shape(self) -> str:
        return digest(super().shape, self.page, self.occasion)[:12]

    def heading(self, role: str) -> str:
        return self.headings[self.roles.index(role)]

    @property
    def groups(self) -> list[tuple[str | None, list[Question]]]:
        return [(grid, list(rows)) for grid, rows in groupby(self.questions, lambda one: self.grids.get(one.name))]


def stored(body: str) -> Protocol:
    keys = json.loads(body)
    version, scale_ids = keys.pop("version", None), keys.pop("scale_ids", None)
    found = (Page if "page" in keys else Protocol).model_validate_json(json.dumps(keys))
    found._version = version
    return found.with_scale_ids(scale_ids) if scale_ids else found


def is_survey(path: Path) -> bool:
    return re.search(rb"^pages *:", path.read_bytes().replace(b"\0", b""), re.MULTILINE) is not None


def find_protocol(name: str | Path, folder: Path | None = None) -> Path | None:
    """A protocol's file: a path, a copy in the workspace `folder`, or one that is built in."""
    places = [Path(name)] if folder is None else [folder / name, folder / "protocols" / f"{name}.yaml"]
    return next((path for path in (*places, BUILT_IN / f"{name}.yaml") if path.is_file()), None)


def protocol_path(name: str | Path, folder: Path | None = None) -> Path:
    if path := find_protocol(name, folder):
        return path
    known = sorted(path.stem for path in BUILT_IN.glob("*.yaml"))
    raise InputError(
        f"There is no protocol {quoted(name, 200)}.{suggestion(str(name), known)}\n"
        f"Give the path of a YAML file, or one of: {', '.join(known)}."
    )


def load_protocol(name: str | Path, folder: Path | None = None) -> Protocol:
    path = protocol_path(name, folder)
    if is_survey(path):
        raise InputError(f"{name} is a survey. It goes with `push web`, `push prolific` and the `survey` commands.")
    return load_yaml(path, Protocol)


def field_protocol(name: str, title: str, field: str) -> Protocol:
    """For a field of texts that nobody was asked for, such as an imported summary."""
    question = Written(name=field, type="text", prompt=field, feature=True)
    return Protocol(name=name, title=title, item="text", questions=[question])
