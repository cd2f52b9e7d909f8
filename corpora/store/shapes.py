"""What tells a table's rows apart, and the SQL that ties them to their lines in the journal."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from empdata.corpora.store.connections import literal

if TYPE_CHECKING:
    from empdata.corpora.store.database import Db

SUBJECTS = ("item_id", "text_id", "rater_id")
# Of the tables that have no primary key.
KEYS = {
    "judgments": ("version", "question", "occasion", "study_round", "edit"),
    "labels": ("protocol", "question", "imported_from"),
    "releases": ("content_hash", "version", "private"),
}


@dataclass(frozen=True)
class Shape:
    name: str
    types: dict[str, str]
    # Together, these two tell its rows apart.
    subjects: list[str]
    key: list[str]

    @classmethod
    def of(cls, db: Db, name: str) -> Self:
        columns = db.rows(f"SELECT name, type, pk FROM pragma_table_info({literal(name)})")
        types = {row["name"]: row["type"] for row in columns}
        key = [row["name"] for row in columns if row["pk"]] or KEYS[name]
        return cls(name, types, [one for one in SUBJECTS if one in types], [one for one in key if one not in SUBJECTS])

    @property
    def identity(self) -> list[str]:
        return [*self.subjects, *self.key]

    @property
    def others(self) -> list[str]:
        return [name for name in self.types if name not in self.identity]

    @property
    def as_line(self) -> str:
        """The journal's columns that name a row."""
        subjects = [name if name in self.subjects else f"NULL::VARCHAR AS {name}" for name in SUBJECTS]
        return f"{', '.join(subjects)}, json_array({names(self.key)})::VARCHAR AS key"

    @property
    def of_line(self) -> list[str]:
        """The `identity` of the row that the line `j` names."""
        key = [f"(j.key ->> {at})::{self.types[name]}" for at, name in enumerate(self.key)]
        return [*(f"j.{name}" for name in self.subjects), *key]

    @property
    def is_line(self) -> str:
        """Whether the line `j` names the row `t`."""
        pairs = zip(self.identity, self.of_line, strict=True)
        return " AND ".join(f'(t."{name}" IS NOT DISTINCT FROM {value})' for name, value in pairs)

    def decoded(self, column: str, held: Sequence[str]) -> str:
        """A line's `before` or `after`, as a struct."""
        return f"from_json(j.{column}, {literal(json.dumps({name: self.types[name] for name in held}))})"


def names(columns: Sequence[str]) -> str:
    return ", ".join(f'"{name}"' for name in columns)
