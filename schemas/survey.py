"""A survey: a protocol with pages, which each participant goes through once."""

from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, ValidationError, model_validator

from empdata.schemas.errors import InputError, listing, quoted, suggestion
from empdata.schemas.keys import KEYS
from empdata.schemas.protocol import Page, is_survey, protocol_path
from empdata.schemas.questions import AnyQuestion
from empdata.schemas.questions.base import AnswerError, Name, Question, RatedQuestion
from empdata.schemas.questions.choice import Choice
from empdata.schemas.questions.likert import Likert
from empdata.schemas.yaml_file import Section, load_yaml, mistake

# The first page, and the questions by which it records consent and the condition drawn.
CONSENT, CONDITION = "consent", "condition"
Items = Literal["texts", "vignettes", "analogies", "retrieved"]
Word = Annotated[str, Field(pattern=r"^[A-Za-z0-9][\w-]{0,59}$")]
# Each item, and whether it is reversed.
Scoring = list[tuple[RatedQuestion, bool]]


class Grid(Section):
    """Likert questions that share a prompt and a scale."""

    name: Name
    prompt: str = Field(min_length=1)
    rows: dict[Name, str] = {}
    key: str | None = None
    # With a key: the numbers of the items that are asked, and each one's words.
    only: list[int] = []
    wording: list[str] = []
    options: dict[int, str] = {}
    ends: tuple[str, str] | None = None
    required: bool = True

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.key is None:
            if not self.rows or not self.options or self.only or self.wording:
                raise mistake("give rows and options; or a key, perhaps with `only` and `wording`.", "rows")
        elif self.key not in KEYS or self.rows:
            raise mistake(f"give one of {', '.join(KEYS)}, and no rows.", "key")
        else:
            key = KEYS[self.key]
            if len(set(self.only) & set(range(1, len(key.rows) + 1))) < len(self.only):
                raise mistake(f"the items run from 1 to {len(key.rows)}, each once.", "only")
            if len(self.wording) not in (0, count := len(self.only or key.rows)):
                raise mistake(f"there are {len(self.wording)} lines, and {count} items.", "wording")
            if self.options and set(self.options) != set(range(key.low, key.high + 1)):
                raise mistake(f"this scale runs from {key.low} to {key.high}.", "options")
        try:
            self.questions  # noqa: B018
        except ValidationError as error:
            raise mistake(error.errors()[0]["msg"]) from error
        return self

    @property
    def lacks_wording(self) -> bool:
        return self.key is not None and not self.wording and not KEYS[self.key].is_worded

    @cached_property
    def questions(self) -> list[Question]:
        rows, options = self.rows, dict(self.options)
        if self.key:
            key = KEYS[self.key]
            names = [key.rows[number - 1] for number in self.only] or list(key.rows)
            rows = dict(zip(names, self.wording or map(str.capitalize, names), strict=True))
            options = options or {point: str(point) for point in range(key.low, key.high + 1)}
        for point, end in zip((min(options), max(options)), self.ends or (), strict=False):
            options[point] = f"{options[point]} {end}"
        labels = {str(point): label for point, label in options.items()}
        return [
            Likert(name=name, type="likert", prompt=words, options=labels, required=self.required)
            for name, words in rows.items()
        ]


class Sheet(Section):
    """A page as it is written. Pages in a row with the same `items` are repeated together for each item."""

    name: Word
    title: str = Field(min_length=1)
    text: str = ""
    # Questions and grids, by name.
    ask: list[str] = Field(min_length=1)
    items: Items | None = None
    # For analogies. The answers are about the first.
    show: list[Literal["vignette", "analogy"]] = Field(default=[], max_length=2)
    occasion: Word | None = None
    conditions: list[str] = []


class Hypothesis(Section):
    test: Literal["paired-t", "wilcoxon", "mann-whitney", "spearman"]
    score: str
    # Two occasions; for Mann-Whitney, two conditions; for Spearman, one more score.
    compare: list[str] = Field(min_length=1, max_length=2)
    alternative: Literal["two-sided", "greater", "less"] = "two-sided"

    @model_validator(mode="after")
    def _two_sides(self) -> Self:
        if len(set(self.compare)) != (1 if self.test == "spearman" else 2):
            raise mistake("name two occasions or conditions, or for spearman one more score.", "compare")
        return self


class Survey(Section):
    name: Word
    title: str = Field(min_length=1)
    consent: str = Field(min_length=1)
    warning: str = ""
    conditions: list[Word] = []
    break_every: int | None = Field(default=None, ge=1)
    per_participant: int | None = Field(default=None, ge=1)
    # Attention checks: a question, and its right answer.
    attention: dict[str, str] = {}
    failures_allowed: int = Field(default=0, ge=0)
    # For retrieved items: each model under the name that its answers get as their occasion.
    retrievers: dict[Word, str | None] = {}
    grids: list[Grid] = []
    questions: list[AnyQuestion] = []
    # A score's questions. A minus before one reverses it.
    scales: dict[Name, list[str]] = {}
    pages: list[Sheet] = Field(min_length=1)
    tests: list[Hypothesis] = []

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for index, question in enumerate(self.questions):
            if question.needs_item:
                raise mistake(f"a survey can't ask a {question.type} question. Use a protocol.", "questions", index)
        names = [CONSENT, CONDITION, *(one.name for one in self.questions)]
        names += [one.name for grid in self.grids for one in grid.questions]
        scores = [*self.scales, *(name for grid in self.grids if grid.key for name in KEYS[grid.key].scores)]
        pages = [CONSENT, *(page.name for page in self.pages)]
        for taken in (names + scores, names + [grid.name for grid in self.grids], pages, self.conditions):
            if twice := [name for name in taken if taken.count(name) > 1]:
                raise mistake(f"the name {quoted(twice[0])} is used twice, or is reserved. Choose another.")
        if len(self.conditions) == 1:
            raise mistake("give two or more, or none.", "conditions")
        for name, members in self.scales.items():
            asked = [self.by_name.get(member.removeprefix("-")) for member in members]
            if not asked or not all(one and one.is_numeric for one in asked):
                raise mistake("list likert or number questions, with a minus before a reversed one.", "scales", name)
        for name, answer in self.attention.items():
            try:
                self.by_name[name].check(answer)
            except (KeyError, AnswerError) as error:
                raise mistake("give a question's name, and one of its answers.", "attention", name) from error
        seen: dict[tuple[object, ...], Sheet] = {}
        for at, page in enumerate(self.pages):
            self._check_page(page, at)
            for question in self._asked(page):
                first = seen.setdefault((question.name, page.items, *page.show[:1], page.occasion), page)
                is_apart = first.conditions and page.conditions and not set(first.conditions) & set(page.conditions)
                if first is not page and not is_apart:
                    raise mistake(f"{first.name} asks {question.name} too. Give each an occasion.", "pages", at, "ask")
        try:
            self.compiled  # noqa: B018
        except ValidationError as error:
            raise mistake(error.errors()[0]["msg"], "pages") from error
        return self

    def _check_page(self, page: Sheet, at: int) -> None:
        known = [*self.by_name, *(grid.name for grid in self.grids)]
        for name in (name for name in page.ask if name not in known):
            raise mistake(f"there is no question or grid {quoted(name)}.{suggestion(name, known)}", "pages", at, "ask")
        if not set(page.conditions) <= set(self.conditions):
            raise mistake(f"the conditions are {listing(self.conditions) or 'none'}.", "pages", at, "conditions")
        if bool(page.show) != (page.items == "analogies"):
            raise mistake("a page of analogies needs it, and no other page has it.", "pages", at, "show")
        has_story = any("story" in one.ask and not one.items and not one.conditions for one in self.pages[:at])
        if page.items == "retrieved" and (not self.retrievers or page.occasion or not has_story):
            raise mistake("this needs retrievers, an earlier question called story, and no occasion.", "pages", at)

    @cached_property
    def by_name(self) -> dict[str, Question]:
        return {one.name: one for one in (*self.questions, *(row for grid in self.grids for row in grid.questions))}

    @cached_property
    def scores(self) -> dict[str, Scoring]:
        rated = {name: one for name, one in self.by_name.items() if isinstance(one, RatedQuestion)}
        found = {
            name: [(rated[member.removeprefix("-")], member.startswith("-")) for member in members]
            for name, members in self.scales.items()
        }
        for key in (KEYS[grid.key] for grid in self.grids if grid.key):
            for name, numbers in key.scores.items():
                rows = [(rated.get(key.rows[abs(number) - 1]), number < 0) for number in numbers]
                found[name] = [(question, is_reversed) for question, is_reversed in rows if question]
        return {name: members for name, members in found.items() if members}

    @property
    def blocks(self) -> list[list[Sheet]]:
        return [list(pages) for _, pages in groupby(self.pages, lambda page: page.items)]

    @cached_property
    def first_page(self) -> Page:
        """Stored like any answer, so that the store has the very words to which each participant agreed."""
        asked: list[Question] = [
            Choice(name=CONSENT, type="choice", prompt=self.consent, options={"yes": "yes", "no": "no"})
        ]
        if self.conditions:
            options = {name: name for name in self.conditions}
            asked.append(Choice(name=CONDITION, type="choice", prompt=CONDITION, options=options, required=False))
        return Page(
            name=self.name, title=self.title, item="text", page=CONSENT, instructions=self.warning, questions=asked
        )

    @cached_property
    def compiled(self) -> dict[str, list[Page]]:
        """Each page's forms: one, or one for each retriever."""
        prompts = {row.name: grid.prompt for grid in self.grids for row in grid.questions}
        headings = {"vignette": "The situation", "analogy": "An analogy, written by a language model"}
        return {
            page.name: [
                Page(
                    name=self.name,
                    title=page.title,
                    item="text",
                    page=page.name,
                    occasion=occasion,
                    instructions=page.text,
                    headings=[headings[role] for role in page.show] or (["Please read"] if page.items else []),
                    questions=self._asked(page),
                    grids={one.name: prompts[one.name] for one in self._asked(page) if one.name in prompts},
                )
                for occasion in (self.retrievers if page.items == "retrieved" else [page.occasion or ""])
            ]
            for page in self.pages
        }

    @property
    def forms(self) -> list[Page]:
        return [self.first_page, *(form for page in self.compiled.values() for form in page)]

    @property
    def item_id(self) -> str:
        """What the pages without items are about."""
        return f"survey:{self.name}"

    def failed(self, question: str, answer: str | None) -> bool:
        return question in self.attention and answer != self.by_name[question].check(self.attention[question])

    def _asked(self, page: Sheet) -> list[Question]:
        grids = {grid.name: grid.questions for grid in self.grids}
        return [question for name in page.ask for question in grids.get(name) or [self.by_name[name]]]


def load_survey(name: str | Path, folder: Path | None = None) -> Survey:
    path = protocol_path(name, folder)
    if not is_survey(path):
        raise InputError(f"{name} is not a survey: it has no `pages`.")
    return load_yaml(path, Survey)
