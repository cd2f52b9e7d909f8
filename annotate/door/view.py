"""What the door tells a rater: the page that they are on, a notice, or a refusal."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from empdata.annotate.tasks import Task
from empdata.schemas.hashing import digest
from empdata.schemas.protocol import Protocol
from empdata.schemas.records import Answers, Comment

Step = Literal[
    "closed",
    "consent",
    "declined",
    "instructions",
    "rate",
    "feedback",
    "page",
    "break",
    "wait",
    "done",
    "no_work",
    "stopped",
]
Notice = Literal["", "late", "replaced", "unskipped", "kept", "taken-out", "changed"]
NOTICES: dict[str, str] = {
    "late": "That item had gone to someone else, or you had already done your share. "
    "Your answer is kept, but does not count toward your total.",
    "replaced": "You had answered that before. Your new answer is saved, and takes the earlier one's place.",
    "unskipped": "You had skipped that before. Your answer is now saved.",
    "kept": "You had already answered that, so it was not skipped. Your answer stands.",
    "taken-out": "The study's team took that text out while you had it open, so your answer to it may not be used.",
    "changed": "This text was changed while you had it open. Please read it again.",
}
COMMENT_LENGTH = 1000


class RefusedError(Exception):
    """A request that the door turns down, with words for the rater."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class Verdict(NamedTuple):
    """On one question of a practice item, in the words of the screen."""

    prompt: str
    answer: str
    expected: list[str]
    is_right: bool


class Feedback(NamedTuple):
    verdicts: list[Verdict]
    reason: str


@dataclass(frozen=True)
class View:
    """All that a screen may know. Nothing in it tells a gold item from the others."""

    step: Step
    protocol: Protocol | None = None
    name: str = ""
    contact: str = ""
    consent: str = ""
    # The Label Studio project whose screen is used, if not the light page.
    project: str | None = None
    # Keeps a browser's drafts for this door apart from those for another at the same address.
    door: str = ""
    handout: int = 0
    task: Task | None = None
    draft: object = None
    # What they answered, if they have gone back to this item.
    earlier: Answers | None = None
    # The handout before this one, if its answer may still be changed.
    previous: int | None = None
    # What they said of the item, if they have gone back to it.
    comment: Comment = field(default_factory=Comment)
    qualifying: bool = False
    practising: bool = False
    # Only once they have answered the practice item.
    feedback: Feedback | None = None
    # In a study with rounds, the wording whose instructions they must have read; and whether they read an earlier one.
    edition: str = ""
    is_reworded: bool = False
    answered: int = 0
    total: int = 0
    why_stopped: str = ""
    code: str | None = None
    is_survey: bool = False
    warning: str = ""
    # Of finished surveys, by title.
    codes: dict[str, str] = field(default_factory=dict)

    @property
    def comment_length(self) -> int:
        return COMMENT_LENGTH

    @property
    def progress(self) -> str:
        if self.earlier is not None:
            return "An earlier page" if self.is_survey else "An earlier item"
        place = f"{self.answered + 1} of {self.total}"
        if self.practising:
            return f"Practice {place}"
        if self.qualifying:
            return f"First round, to see that the task is clear: {place}"
        return f"{'Page' if self.is_survey else 'Item'} {place}"

    @property
    def seen(self) -> str:
        """Stands for what the rater reads before they agree or start. The form sends it back."""
        if self.step == "instructions" and self.protocol:
            return self.edition or self.protocol.shape
        survey = self.protocol.name if self.protocol and self.is_survey else ""
        return digest(survey, self.consent, self.warning)[:12]
