"""Items on their way to raters. A task holds no split, bin or similarity, which could bias them."""

import json
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from empdata.corpora.store.rounds import Round
from empdata.schemas.hashing import digest
from empdata.schemas.protocol import Protocol
from empdata.schemas.records import SentItem

PRACTICE = "practice"


@dataclass(frozen=True)
class Task:
    item_id: str
    text_ids: tuple[str, ...]
    texts: tuple[str, ...]
    # Shown in the texts' place. Either every text of a task has one or none does, so that both read alike.
    summaries: tuple[str, ...] = ()
    # The rest is for whoever hands the task out, and never reaches a rater.
    round: str = "first"
    quota: int = 1
    # Who has rated it so far, each with where.
    rated_by: dict[str, str] = field(default_factory=dict)
    gold: dict[str, list[str]] | None = None
    revisions: tuple[int, ...] = ()
    # The items of a set, in the order of `texts`.
    members: tuple[str, ...] = ()
    # For practice: why the gold answers are expected.
    reason: str | None = None
    # For gold: the study's own item with the same texts.
    copy_of: str | None = None

    @property
    def is_unfinished(self) -> bool:
        return len(self.rated_by) < self.quota

    @property
    def leads(self) -> tuple[str, ...]:
        return self.summaries or self.texts

    def sent_as(self, key: str | None = None) -> SentItem:
        """`key` is the platform's own id for it."""
        return SentItem(
            item_id=self.item_id, round=self.round, quota=self.quota, shown=self.shown, task=key, state="sent"
        )

    @property
    def shown(self) -> str:
        return json.dumps(
            {"texts": self.text_ids, "revisions": self.revisions, "summaries": self.summaries}, ensure_ascii=False
        )


def public_id(protocol: Protocol, item_id: str) -> str:
    """What a platform's pages get for an item's id, since a user's own id may name the system that wrote it."""
    return f"item-{digest(item_id)[:16]}" if protocol.fields else item_id


def by_public_id(protocol: Protocol, item_ids: Iterable[str]) -> dict[str, str]:
    return {public_id(protocol, item_id): item_id for item_id in item_ids}


@dataclass(frozen=True)
class Work:
    protocol: Protocol
    tasks: list[Task]
    checks: list[Task]
    # Every item that may be rated, also outside the split that was asked for.
    wanted: set[str]
    notes: list[str]
    split: str | None = None
    study_round: Round | None = None
    # Whether the protocol had a named round before this push.
    follows_rounds: bool = False

    @property
    def round_name(self) -> str | None:
        return self.study_round.name if self.study_round else None

    @property
    def is_afresh(self) -> bool:
        """Whether it sends an earlier round's items out again."""
        return bool(self.study_round and self.study_round.again)

    @property
    def practice(self) -> list[Task]:
        return [check for check in self.checks if check.round == PRACTICE]

    def count_new(self, there: Collection[str]) -> int:
        """Of the tasks that are not `there`. An item that a pilot finished is no news to the main study."""
        tasks = self.unfinished if self.follows_rounds else self.tasks
        return sum(task.item_id not in there for task in tasks)

    @property
    def unfinished(self) -> list[Task]:
        return [task for task in self.tasks if task.is_unfinished]

    @property
    def ratings_needed(self) -> int:
        return sum(task.quota - len(task.rated_by) for task in self.unfinished)
