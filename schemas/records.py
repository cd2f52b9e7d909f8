"""The store's rows as they cross layers. TypedDicts, so that DuckDB's and Arrow's rows need no copy."""

from datetime import datetime
from typing import Any, NamedTuple, NotRequired, TypedDict

# An object whose keys belong to someone else: a service's reply, a JSON schema.
Json = dict[str, Any]
# One rater's checked answers to one item, by question.
Answers = dict[str, str | None]


class Judgment(TypedDict):
    item_id: str
    question: str
    rater_id: str
    value: str | None
    seconds: NotRequired[float | None]
    rated_at: NotRequired[datetime | None]
    occasion: NotRequired[str]
    # Why it doesn't count.
    excluded: NotRequired[str | None]
    # For a set: its items as this rater saw them.
    shown: NotRequired[list[str] | None]


class Text(TypedDict):
    text_id: str
    source: str
    source_id: str | None
    content_hash: str
    # As raters and releases get it, with personal details masked.
    text: str
    original: str
    revision: int
    written_by: str
    license: str | None
    split: str | None
    frozen: bool
    verdict: str | None
    rule: str | None
    reason: str | None
    borderline: str | None
    metadata: NotRequired[str]


class FieldValue(TypedDict):
    """A text's summary, event or other field, and who wrote it."""

    question: str
    text_id: str
    value: str
    kind: str
    model: str | None
    imported: bool


# By the field's name, then by text id.
Fields = dict[str, dict[str, FieldValue]]


class Pair(TypedDict):
    item_id: str
    a: str
    b: str
    split: str | None
    bin: int | None
    similarity: float | None
    # sampled or imported
    origin: str
    # False if the filter dropped one of its texts.
    kept: bool
    gold: bool


class Item(TypedDict):
    """One that `import items` brought."""

    item_id: str
    split: str | None
    frozen: bool
    source: str
    license: str | None
    written_by: str
    # A withheld source that a link or a column of its row showed.
    linked_source: str | None
    # Why `filter --items` dropped it.
    reason: str | None
    # As raters and releases get them, in the order of their import; and as they came.
    fields: dict[str, str]
    originals: dict[str, str]
    revision: int
    attributes: dict[str, str]


class GoldItem(TypedDict):
    item_id: str
    # gold, attention, qualification or practice
    round: str
    texts: list[str]
    summaries: list[str]
    # Each question's accepted answers.
    answers: dict[str, list[str]]
    retired: NotRequired[bool]
    # Each question's options when `answers` was written, as JSON.
    options: NotRequired[str | None]
    # For practice: why these are the expected answers.
    reason: NotRequired[str | None]


class Rater(TypedDict):
    rater_id: str
    kind: str
    model: str | None
    excluded: str | None
    # Private: nothing that is released may hold these two. A model has neither.
    platform: str
    account: str


class Label(TypedDict):
    item_id: str
    question: str
    method: str
    # None for a tie.
    label: str | None
    ratings: int | None
    uncertainty: NotRequired[float | None]
    # A soft label, as JSON.
    distribution: NotRequired[str | None]
    assisted: NotRequired[bool]
    imported_from: NotRequired[str | None]
    # Derived when labels are read: human, model, simulated, combined or adjudicated.
    label_source: NotRequired[str]
    has_model_input: NotRequired[bool]
    # In a release, the words to which a span's shares belong.
    tokens: NotRequired[list[str] | None]
    # Of an adjudicated one.
    reason: NotRequired[str | None]
    author: NotRequired[str]


class SentItem(TypedDict):
    """An item that was sent to a platform."""

    item_id: str
    round: str
    quota: int
    # As JSON: the texts, their revisions and the summaries that raters got.
    shown: str
    task: str | None
    state: str


class StoredSubmission(TypedDict):
    submission: str
    revision: int
    item_id: str
    rater_id: str
    # As JSON, just as they came.
    answers: str
    seconds: float | None
    submitted_at: datetime
    state: str | None
    reason: str | None
    deleted: bool


class Comment(NamedTuple):
    """What a rater tells the study's team about an item."""

    flagged: bool = False
    text: str = ""


class Participant(TypedDict):
    """A rater as the door knows them. The inbox's schema explains each key."""

    rater: int
    platform: str
    account: str
    consent: str | None
    consented_at: float
    declined: bool
    instructed: str | None
    has_read: str | None
    qualified: bool
    stopped: str | None
    forgiven: int
    study: str | None
    session: str | None
    allowance: int | None
    has_place: bool
    protocols: str | None
    has_link: NotRequired[bool]
    # While several protocols are open: the shape of the one that they are working on.
    shape: NotRequired[str]


class Chance(TypedDict):
    """An item that an audit could have drawn. One that people had rated before has the chance 1, and is not drawn."""

    item: str
    chance: float
    drawn: bool
