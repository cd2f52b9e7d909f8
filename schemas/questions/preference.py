"""`preference`: the better of the items. It is stored as that item's id, or "tie"; a graded one as {"best", "by"}."""

import json
from collections.abc import Mapping, Sequence

from empdata.schemas.errors import listing, quoted
from empdata.schemas.hashing import digest
from empdata.schemas.questions.base import AnswerError, Question
from empdata.schemas.questions.comparing import TIE, Comparing, best_first, parsed
from empdata.schemas.records import Json
from empdata.schemas.yaml_file import mistake


class Preference(Comparing):
    tie: bool = False
    # Asks whether the better one is slightly better, or much.
    graded: bool = False

    def fit_to_item(self, roles: Sequence[str], letters: str, index: int) -> None:
        super().fit_to_item(roles, letters, index)
        if self.graded and len(letters) > 2:
            raise mistake("a graded preference needs `compare: 2`.", "questions", index, "graded")

    @property
    def choices(self) -> dict[str, str]:
        found = [(letter, letter) for letter in self.letters]
        if self.graded:
            found = [("A2", "A, by far"), ("A1", "A, slightly"), ("B1", "B, slightly"), ("B2", "B, by far")]
        if self.tie:
            found.insert(len(found) // 2 if len(self.letters) == 2 else len(found), (TIE, "About the same"))
        return dict(found)

    @property
    def controls(self) -> Sequence[Question]:
        return [self.row(self.name, self.prompt, self.choices)]

    def stored(self, answer: object) -> str:
        given = parsed(answer)
        text = f"{given.get('best')}{given.get('by')}" if isinstance(given, dict) else str(answer).strip()
        for value, label in self.choices.items():
            if text.casefold() in (value.casefold(), label.casefold()):
                return json.dumps({"best": value[0], "by": int(value[1])}) if self.graded and value != TIE else value
        raise AnswerError(f"{self.name} is {quoted(answer)}, but the options are {listing(list(self.choices))}")

    def as_form(self, answer: str) -> dict[str, list[str]]:
        return {self.name: ["".join(map(str, self._chosen(answer))) if self.graded and answer != TIE else answer]}

    def _chosen(self, answer: str) -> tuple[str, int]:
        return (json.loads(answer)["best"], json.loads(answer)["by"]) if self.graded else (answer, 1)

    def tiers(self, answer: str, names: Sequence[str]) -> list[int]:
        best, by = (None, 0) if answer == TIE else self._chosen(answer)
        return [by if name == best else -by if len(names) == 2 else 0 for name in names]

    def from_tiers(self, tiers: Mapping[str, float]) -> str:
        best, second, *_ = best_first(tiers)
        if tiers[best] == tiers[second]:
            return TIE
        return json.dumps({"best": best, "by": 1 + (tiers[best] > 1.5)}, ensure_ascii=False) if self.graded else best

    @property
    def signature(self) -> str:
        return digest(super().signature, self.tie, self.graded)[:12]

    @property
    def json_schema(self) -> Json:
        return {"type": "string", "enum": list(self.choices)}

    @property
    def hint(self) -> str:
        return self.controls[0].hint
