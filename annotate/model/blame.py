"""Whether a call failed for its own text or for a fault of the whole run. What other texts do decides that."""

from dataclasses import dataclass, field

from empdata.annotate.model.calls import Call
from empdata.annotate.model.server import GOES_ON, FailureError, RefusalError
from empdata.schemas.errors import EmpdataError, counted

Rejection = RefusalError | FailureError
# A failure has been tried five times, and a timeout may be billed, so it weighs more than a refusal.
_PATIENCE, _FAILURE_WEIGHT = 8, 4


def may_be_the_text(error: BaseException) -> bool:
    """The key, the account and the address are the same for every text."""
    return isinstance(error, FailureError) or (isinstance(error, RefusalError) and error.status not in (401, 402, 404))


@dataclass
class Blame:
    """Holds the calls that were rejected since the last reply. None is stored while the run may be at fault."""

    # A call that got a reply, in this run or an earlier one.
    answered: Call | None
    held: list[tuple[Call, Rejection]] = field(default_factory=list)
    patience: int = _PATIENCE

    @property
    def is_in_doubt(self) -> bool:
        return sum(_FAILURE_WEIGHT if isinstance(error, FailureError) else 1 for _, error in self.held) >= self.patience

    @property
    def needs_no_test(self) -> bool:
        """A few refusals are the texts' own if another text got a reply. An outage can begin at any time."""
        is_outage = any(isinstance(error, FailureError) for _, error in self.held)
        return bool(self.answered) and not self.is_in_doubt and not is_outage

    def on_the_texts(self) -> list[tuple[Call, str]]:
        """The calls that were held, each with the server's reason."""
        if self.is_in_doubt:
            # So that a corpus of rejected texts pays for few tests.
            self.patience *= 2
        held, self.held = self.held, []
        return [(call, error.reason) for call, error in held]

    def on_the_run(self) -> EmpdataError:
        error, texts = self.held[-1][1], len({call.item_id for call, _ in self.held})
        if isinstance(error, FailureError):
            return error
        return EmpdataError(
            f"The server refused {counted(texts, 'item')} in a row and answered no other, with {error.reason}\n"
            f"Check the model's name and the llm settings in empdata.yaml. {GOES_ON}"
        )
