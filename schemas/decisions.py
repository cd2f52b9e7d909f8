"""A decision on a question about an item, which takes the place of the label that its ratings would give."""

from dataclasses import dataclass

# The method of such a label.
ADJUDICATED = "adjudicated"
# In place of an answer, this takes a decision back.
TAKE_BACK = "take back"
GOLD, EXAMPLE = USES = ("gold", "example")
# Ends a decision's use, which an empty cell would leave as it is.
NO_USE = "none"


@dataclass(frozen=True)
class Decision:
    item_id: str
    question: str
    signature: str
    # A stored answer. None takes the earlier decision back.
    value: str | None
    reason: str
    author: str
    # One of USES, or empty.
    use: str

    @property
    def key(self) -> tuple[str, str]:
        return self.item_id, self.question
