"""The items on which raters differ, the most disputed first, with all that it takes to decide them."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from empdata.corpora.store import decisions
from empdata.corpora.store.database import Db, Store
from empdata.reports.aggregation.plain import majority, mean
from empdata.schemas.decisions import Decision
from empdata.schemas.errors import counted, listing
from empdata.schemas.items import Part
from empdata.schemas.protocol import Protocol
from empdata.schemas.questions.base import Question
from empdata.schemas.ratings import Floats, Ratings
from empdata.schemas.scale import SET_LEVELS, Scale

# An item's id and a question's name.
Key = tuple[str, str]


@dataclass(frozen=True)
class Answer:
    rater: str
    words: str
    # All that the rater wrote about the item.
    explanation: str


@dataclass(frozen=True)
class DisputedQuestion:
    name: str
    prompt: str
    # The values that a decision may take, each with its wording. Empty for a free number.
    options: Mapping[str, str]
    # Whether a decision is several options, with a bar between them.
    is_multiple: bool
    answers: Sequence[Answer]
    decision: Decision | None
    # The decision in words.
    decided: str
    # Identifies the latest decision. A row that is handed back with another revision is stale.
    revision: str = ""

    @property
    def tally(self) -> str:
        counts = Counter(answer.words for answer in self.answers)
        return "; ".join(f"{count} said {words}" for words, count in counts.most_common())


@dataclass(frozen=True)
class DisputedItem:
    id: str
    # None for an item that came with imported ratings alone.
    parts: Sequence[Part]
    questions: Sequence[DisputedQuestion]

    @property
    def is_settled(self) -> bool:
        return all(question.decision for question in self.questions)


@dataclass(frozen=True)
class Disputes:
    # How many items have a question on which raters differ, and how many of them have a decision on each such.
    disputed: int
    settled: int
    items: list[DisputedItem]
    notes: list[str]


def disputes(store: Store, protocol: Protocol, ratings: Ratings, most: int | None) -> Disputes:
    """Unsettled items come before settled ones. Last come decided items on which the raters agree."""
    with store.read() as db:
        return disputes_in(db, protocol, ratings, most)


def disputes_in(db: Db, protocol: Protocol, ratings: Ratings, most: int | None) -> Disputes:
    questions = [rated for rated in ratings.counted.by_question if not rated.scale.unit]
    fitting, outdated = decisions.in_force(db, protocol)
    decided, scatter = {one.key: one for one in fitting}, _scatter(questions)
    totals, unsettled = _totals(scatter), {key[0] for key in scatter if key not in decided}
    listed = totals.keys() | {one.item_id for one in fitting}
    chosen = sorted(listed, key=lambda item: (item not in unsettled, -totals.get(item, 0), item))[:most]
    texts = decisions.texts_of(db, chosen)
    parts = {item: _parts(protocol, own) for item, own in texts.items()}
    notes = outdated_notes(outdated)
    if others := [rated.name for rated in ratings.counted.by_question if rated.scale.unit]:
        notes.append(f"Spans and comparisons can't be adjudicated, so {listing(others)} is left out here.")
    items = _items(
        ratings, chosen, scatter, parts, protocol.by_name, decided, decisions.load_histories(db, protocol.name)
    )
    return Disputes(len(totals), len(totals) - len(unsettled), items, notes)


def most_disputed(
    ratings: Ratings, texts_of: Mapping[str, Sequence[str]], most: int, protocol: Protocol | None = None
) -> list[DisputedItem]:
    """For reading only: it needs no store, knows no decisions, and takes spans and comparisons too."""
    totals = _totals(scatter := _scatter(ratings.counted.by_question))
    chosen = sorted(totals, key=lambda item: (-totals[item], item))[:most]
    parts = {item: [Part("", "", "text", text) for text in texts_of.get(item, ())] for item in chosen}
    return _items(ratings, chosen, scatter, parts, protocol.by_name if protocol else {}, {}, {})


def standing_decisions(store: Store, protocol: Protocol, notes: list[str]) -> list[Decision]:
    """Those that are labels. Any others are told in `notes`."""
    with store.read() as db:
        fitting, outdated = decisions.in_force(db, protocol)
    notes += outdated_notes(outdated)
    return fitting


def outdated_notes(outdated: Sequence[Decision]) -> list[str]:
    return [
        f"{question}: {counted(count, 'decision')} not used, since the protocol no longer has the question with "
        "the answers that it had then. Restore them, or decide again with `empdata adjudicate`."
        for question, count in Counter(one.question for one in outdated).items()
    ]


def options_of(scale: Scale, question: Question | None) -> Mapping[str, str]:
    if question:
        return question.options
    words = sorted({one for word in scale.words for one in json.loads(word)}) if is_set(scale) else scale.words
    return {word: word for word in words}


def is_set(scale: Scale) -> bool:
    return scale.level in SET_LEVELS


def in_words(value: str, options: Mapping[str, str], *, is_multiple: bool) -> str:
    """As in "3 (Agree)". A decision may be given in the same words."""
    if is_multiple:
        return " | ".join(in_words(one, options, is_multiple=False) for one in json.loads(value))
    wording = options.get(value, value)
    return value if wording == value else f"{value} ({wording})"


def _scatter(questions: Sequence[Ratings]) -> dict[Key, float]:
    """Where raters differ, by how much: from 0 to 1 on any scale."""
    found: dict[Key, float] = {}
    for rated in questions:
        spread: Floats = majority(rated.as_wholes() if rated.scale.unit else rated).uncertainty
        differ = np.flatnonzero(spread > 0)
        if (scale := rated.scale).is_ordered:
            spread = mean(rated).uncertainty * np.sqrt(rated.sizes) / (scale.high - scale.low or 1)
        keys = [(item, rated.name) for item in rated.items[differ]]
        found |= zip(keys, spread[differ].tolist(), strict=True)
    return found


def _totals(scatter: Mapping[Key, float]) -> dict[str, float]:
    """Rounded, so that equal disputes go by their ids."""
    totals: dict[str, float] = {}
    for (item, _), spread in scatter.items():
        totals[item] = totals.get(item, 0) + spread
    return {item: round(total, 9) for item, total in totals.items()}


def _parts(protocol: Protocol, texts: Mapping[str, str]) -> list[Part]:
    """Imported ratings may be of a single text where the protocol's are of pairs, or of items with other fields."""
    if protocol.fits(texts):
        return protocol.parts([texts[role] for role in protocol.roles])
    return [Part(role, "Text" if len(texts) == 1 else role.capitalize(), "text", text) for role, text in texts.items()]


def _items(
    ratings: Ratings,
    chosen: Sequence[str],
    scatter: Mapping[Key, float],
    parts: Mapping[str, Sequence[Part]],
    asked: Mapping[str, Question],
    decided: Mapping[Key, Decision],
    histories: Mapping[Key, Sequence[decisions.StoredDecision]],
) -> list[DisputedItem]:
    shown, explained = ratings.counted.of_items(set(chosen)), _explanations(ratings, chosen)
    answers: dict[Key, list[Answer]] = {}
    blanks = {name: _blank(name, scale, asked.get(name)) for name, scale in ratings.scales.items()}
    for rated in shown.by_question:
        values = rated.value.tolist()
        said = {value: _said(rated.scale, value, blanks[rated.name]) for value in set(values)}
        for item, rater, value in zip(rated.items[rated.item], rated.raters[rated.rater], values, strict=True):
            answer = Answer(rater, said[value], explained.get((item, rater), ""))
            answers.setdefault((item, rated.name), []).append(answer)

    def filled(blank: DisputedQuestion, key: Key) -> DisputedQuestion:
        decision = decided.get(key)
        words = in_words(str(decision.value), blank.options, is_multiple=blank.is_multiple) if decision else ""
        revision = decisions.compute_revision(histories.get(key, ()))
        return replace(blank, answers=answers.get(key, []), decision=decision, decided=words, revision=revision)

    def questions(item: str) -> list[DisputedQuestion]:
        keys = [(item, name) for name in blanks]
        return [filled(blanks[key[1]], key) for key in keys if key in scatter or key in decided]

    return [DisputedItem(item, parts.get(item, []), questions(item)) for item in chosen]


def _blank(name: str, scale: Scale, question: Question | None) -> DisputedQuestion:
    options = {} if scale.unit else options_of(scale, question)
    is_multiple = question.is_multiple if question else is_set(scale)
    return DisputedQuestion(name, question.prompt if question else name, options, is_multiple, [], None, "")


def _explanations(ratings: Ratings, items: Sequence[str]) -> dict[tuple[str, str], str]:
    """By item and rater."""
    written, found = ratings.written[ratings.written["item"].isin(items)], dict[tuple[str, str], str]()
    for item, rater, words in written[["item", "rater", "value"]].to_numpy().tolist():
        found[item, rater] = f"{found.get((item, rater), '')} {words}".strip()
    return found


def _said(scale: Scale, value: float, question: DisputedQuestion) -> str:
    if scale.unit == "token":
        return "; ".join(f"“{span['quote']}”" for span in json.loads(scale.name(value))) or "nothing marked"
    if scale.unit:
        names, tiers = scale.pieces[int(value)]
        levels = [
            [name for name, tier in zip(names, tiers, strict=True) if tier == at] for at in sorted({*tiers})[::-1]
        ]
        return " > ".join(map(", ".join, levels)) if levels[1:] else "tie"
    return in_words(scale.name(value), question.options, is_multiple=question.is_multiple)
