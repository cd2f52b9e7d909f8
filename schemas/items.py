"""The shape of an imported item: its named fields, and how many items are shown side by side."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

from pydantic import Field, model_validator

from empdata.schemas.errors import quoted
from empdata.schemas.yaml_file import Section, mistake

FieldType = Literal["text", "markdown", "conversation"]
# What raters call the items that they see side by side.
LETTERS = "ABCDEF"


class ItemField(Section):
    name: str
    label: str = ""
    type: FieldType = "text"

    @model_validator(mode="after")
    def _has_a_name(self) -> Self:
        if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,59}", self.name):
            raise mistake(
                f"{quoted(self.name)} can't be a name. Use letters, digits and _, with a letter first.", "name"
            )
        if self.name.lower() in ("id", "split", "label_source"):
            raise mistake(f"{quoted(self.name)} is taken by a column of the release. Choose another name.", "name")
        return self

    @property
    def heading(self) -> str:
        return self.label.strip() or self.name.replace("_", " ").capitalize()


@dataclass(frozen=True)
class Part:
    """One text on a rater's screen, or in a model's prompt."""

    role: str
    heading: str
    type: FieldType
    text: str
    # Of the item that it belongs to, where several are compared and it isn't shared.
    letter: str = ""


class ItemShape(Section):
    fields: list[ItemField] = Field(min_length=1, max_length=20)
    compare: int | None = Field(default=None, ge=2, le=len(LETTERS))

    @model_validator(mode="after")
    def _has_distinct_fields(self) -> Self:
        for key, names in (("name", self.names), ("label", [field.heading for field in self.fields])):
            folded = [name.casefold() for name in names]
            for index, name in enumerate(folded):
                if name in folded[:index]:
                    raise mistake(f"two fields are called {quoted(names[index])}.", "fields", index, key)
        return self

    @property
    def names(self) -> list[str]:
        return [field.name for field in self.fields]

    @property
    def letters(self) -> str:
        return LETTERS[: self.compare or 0]

    @property
    def roles(self) -> tuple[str, ...]:
        """One for each text of a task: all fields of the first item, then those of the next."""
        return tuple(f"{name}_{one.lower()}" for one in self.letters for name in self.names) or tuple(self.names)

    def parts(self, texts: Sequence[str]) -> list[Part]:
        """What all compared items share comes first, and once. The last field is what they are compared on."""
        width = len(self.fields)
        shared = [at for at in range(width) if not self.compare or (at < width - 1 and len(set(texts[at::width])) == 1)]
        parts = [Part(self.names[at], self.fields[at].heading, self.fields[at].type, texts[at]) for at in shared]
        for at, role in enumerate(self.roles):
            if at % width not in shared:
                field, letter = self.fields[at % width], LETTERS[at // width]
                parts.append(Part(role, f"{field.heading} {letter}", field.type, texts[at], letter))
        return parts


def reordered(texts: Sequence[str], places: Sequence[int] | None) -> tuple[str, ...]:
    """A set's texts as one rater sees them. `places` has the set's items by their positions in it."""
    if not places:
        return tuple(texts)
    width = len(texts) // len(places)
    return tuple(text for place in places for text in texts[place * width : (place + 1) * width])
