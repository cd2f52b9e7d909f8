"""`span`: words that a rater marks in one text. An answer is stored as a JSON list of spans."""

import json
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any

from pydantic import Field, PrivateAttr

from empdata.schemas import spans
from empdata.schemas.characters import SURROGATE
from empdata.schemas.conversations import turns
from empdata.schemas.errors import listing, quoted, suggestion
from empdata.schemas.hashing import digest
from empdata.schemas.questions.base import AnswerError, RatedQuestion
from empdata.schemas.records import Json
from empdata.schemas.revised_text import get_earlier_forms, get_original
from empdata.schemas.scale import Scale
from empdata.schemas.spans import Span
from empdata.schemas.yaml_file import mistake

MOST_SPANS = 200
# A gold item passes if this share of all that either side marked is marked by both.
_OVERLAP = 1 / 3
_LABEL_KEYS = ("label", "labels", "hypertextlabels", "paragraphlabels")


class Spans(RatedQuestion):
    control = "span"
    needs_item = True
    levels = ("nominal",)
    release_type = "float_list"

    # May be left out where the item has only one.
    field: str | None = None
    labels: list[str] = Field(default=[], max_length=20)
    _at: int = PrivateAttr(0)

    def check_keys(self) -> None:
        if len({label.strip().casefold() for label in self.labels} - {""}) < len(self.labels):
            raise mistake("each label needs a name of its own.", "labels")

    def fit_to_item(self, roles: Sequence[str], letters: str, index: int) -> None:
        if letters:
            raise mistake("spans can't be marked where items are compared. Use a second protocol.", "questions", index)
        if self.field not in roles and (self.field or len(roles) != 1):
            mend = suggestion(self.field or "", roles) or f" The fields are {listing(roles)}."
            raise mistake(f"name the field in which words are marked.{mend}", "questions", index, "field")
        self._at = roles.index(self.field) if self.field else 0

    @property
    def at(self) -> int:
        """The position of its text among the item's."""
        return self._at

    def check_for(self, answer: object, texts: Sequence[str] | None, *, can_mend: bool = False) -> str | None:
        """Marking nothing is an answer too, and counts in agreement."""
        given = self.parse_spans(answer)
        if not given and self.required:
            raise AnswerError(f"{self.name} needs some marked words")
        if texts is not None:
            given = self._placed(given, texts[self._at], can_mend=can_mend)
        return json.dumps(spans.in_order(given), ensure_ascii=False)

    def stored(self, answer: object) -> str:
        return str(self.check_for(answer, None))

    def _placed(self, given: list[Span], text: str, *, can_mend: bool) -> list[Span]:
        for span in given:
            if span.get("end", 0) > max(map(len, (text, *get_earlier_forms(text)))):
                raise AnswerError(
                    f"{self.name} has a span from {span['start']} to {span['end']}, "
                    f"but its text has only {len(text):,} characters"
                )
        found = spans.placed(given, text)
        if can_mend and (lost := [span["quote"] for span in found if "start" not in span]):
            raise AnswerError(f"{self.name} has {quoted(lost[0])}, which is not in the text. Copy the words exactly")
        return found

    def parse_spans(self, answer: object, text: str = "") -> list[Span]:
        """Parse spans, quotes or a list of either, which may come as JSON. Offsets within turns need `text`."""
        answer = _parsed(answer)
        given = [one for one in map(_parsed, answer if isinstance(answer, list) else [answer]) if one is not None]
        if len(given) > MOST_SPANS:
            raise AnswerError(f"{self.name} has {len(given):,} spans, but may have at most {MOST_SPANS}")
        found = [self._span(_resolve_turns(one, text) if isinstance(one, dict) else {"quote": one}) for one in given]
        return [span for span in found if "start" in span or span["quote"].strip()]

    def _span(self, given: dict[str, Any]) -> Span:
        # Label Studio has the offsets into a page, and the label, under keys of its own.
        offsets, quote = given.get("globalOffsets") or given, given.get("quote", given.get("text"))
        start, end = (offsets.get(key) if isinstance(offsets, dict) else "" for key in ("start", "end"))
        if quote is None and start is not None:
            quote = ""
        if not isinstance(quote, str) or SURROGATE.search(quote):
            raise AnswerError(f"{self.name} takes quotes, or spans with a start and an end")
        span: Span = {"quote": quote}
        if start is not None or end is not None:
            if type(start) is not int or type(end) is not int or not 0 <= start < end:
                raise AnswerError(f"{self.name} has a span from {quoted(start)} to {quoted(end)}, which no text has")
            # Label Studio writes a line break in its `text` as a backslash and an n.
            span = {"start": start, "end": end, "quote": quote if "quote" in given else quote.replace("\\n", "\n")}
        if self.labels and (quote.strip() or "start" in span):
            span["label"] = self._label(next(filter(None, map(given.get, _LABEL_KEYS)), None))
        return span

    def _label(self, given: object) -> str:
        given = given[0] if isinstance(given, list) and len(given) == 1 else given
        for label in self.labels:
            if len(self.labels) == 1 or str(given).strip().casefold() == label.casefold():
                return label
        what = f"the label {quoted(given)}" if given else "a span without a label"
        raise AnswerError(f"{self.name} has {what}, but the labels are {listing(self.labels, 20)}")

    @property
    def boxes(self) -> list[str]:
        """Beside the marks, the light page has a box for each label, with a pasted quote on each line."""
        return [f"{self.name}-{at}" for at in range(len(self.labels) or 1)]

    def worded(self, answer: object) -> str:
        """For people to read."""
        with suppress(AnswerError):
            return "; ".join(f"{span.get('label', '')} “{span['quote']}”".strip() for span in self.parse_spans(answer))
        return str(answer)

    def gathered(self, form: Mapping[str, object]) -> object:
        boxes = zip(self.labels or [""], map(form.get, self.boxes), strict=True)
        pasted = [{"quote": line, "label": label} for label, box in boxes for line in str(box or "").splitlines()]
        marked = form.get(self.name)
        return [*(marked if isinstance(marked, list) else [marked]), *pasted] if pasted else marked

    def as_form(self, answer: str) -> dict[str, list[str]]:
        return {self.name: [json.dumps(span, ensure_ascii=False) for span in json.loads(answer)]}

    def is_right(self, answer: str | None, accepted: Collection[str]) -> bool:
        def covered(stored: str) -> set[tuple[int, str]]:
            found = [span for span in json.loads(stored) if "start" in span]
            return {(at, span.get("label", "")) for span in found for at in range(span["start"], span["end"])}

        own = covered(answer or "[]")
        return any(len(own & right) >= _OVERLAP * len(own | right) for right in map(covered, accepted))

    @property
    def json_schema(self) -> Json:
        if not self.labels:
            return {"type": "array", "items": {"type": "string"}}
        keys = {"quote": {"type": "string"}, "label": {"type": "string", "enum": self.labels}}
        span = {"type": "object", "properties": keys, "required": list(keys), "additionalProperties": False}
        return {"type": "array", "items": span}

    @property
    def hint(self) -> str:
        labelled = f", each with one of the labels {'; '.join(self.labels)}" if self.labels else ""
        return f"A list of quotes, copied word for word from the {self.field or 'text'}{labelled}."

    @property
    def signature(self) -> str:
        return digest(self.type, self.field, sorted(self.labels))[:12]

    @property
    def typical_tokens(self) -> int:
        return 40

    @property
    def scale(self) -> Scale:
        return Scale("nominal", 0, 1, unit="token", labels=tuple(self.labels))

    def released(self, label: str) -> object:
        return json.loads(label)


def _resolve_turns(span: dict[str, Any], text: str) -> dict[str, Any]:
    """Label Studio's Paragraphs give the index of a turn and an offset in it. Return offsets into all of `text`."""
    if "startOffset" in span and "globalOffsets" not in span:
        found = turns(get_original(text))
        with suppress(ValueError, LookupError, TypeError):
            return span | {key: found[int(span[key])].words + span[f"{key}Offset"] for key in ("start", "end")}
    return span


def _parsed(answer: object) -> object:
    if isinstance(answer, str) and answer.lstrip().startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            return json.loads(answer)
    return answer
