"""Put texts through the rules in their order, all but the search for reposts."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from empdata.pipelines.cleaning import inspection, toxicity, wording
from empdata.pipelines.cleaning.wording import Finding
from empdata.pipelines.engines import Engine
from empdata.pipelines.progress import progress
from empdata.schemas.config import FilterConfig, ToxicityConfig
from empdata.schemas.outcome import Row


@dataclass(slots=True)
class Case:
    """A text's verdict so far. Its words are read a batch at a time, so that memory doesn't grow with them."""

    text_id: str
    is_frozen: bool
    # What a curator decided; it outranks every rule but the one for copies.
    decided: str | None
    rule: str | None = None
    reason: str | None = None
    doubts: tuple[str, ...] = ()
    has_details: bool = False

    def note(self, rule: str, finding: Finding) -> None:
        if finding.drops:
            self.rule, self.reason = rule, finding.reason
            self.doubts = self.doubts if finding.is_borderline else ()
        if finding.is_borderline:
            self.doubts += (f"{rule}: {finding.reason}",)

    @property
    def verdict(self) -> Row:
        found = {"text_id": self.text_id, "verdict": "dropped" if self.rule else "kept", "rule": self.rule}
        return found | {"reason": self.reason, "borderline": "; ".join(self.doubts) or None}


# From cases to tables of their texts, as `texts.in_batches` gives them; the flag asks for whole ones.
Reader = Callable[[Sequence[Case], bool], Iterable[pa.Table]]


def judge(
    engine: Engine,
    settings: FilterConfig,
    scoring: ToxicityConfig,
    rules: Sequence[str],
    cases: Sequence[Case],
    read: Reader,
    unfinished: Path | None = None,
) -> None:
    """Of two copies, the earlier case stays."""
    by_words, copies = [rule for rule in rules if rule in wording.RULES], [""] * len(cases)
    with progress("Filtering", len(cases)) as advance:
        for reports in inspection.reports(engine, settings, by_words, read(cases, False), unfinished):
            for place, copy, has_details, findings in reports:
                case, copies[place] = cases[place], copy
                case.has_details = has_details
                for rule, reason, drops, is_borderline in () if case.decided else findings:
                    case.note(rule, Finding(reason, drops, is_borderline))
            advance(len(reports))
    if "toxicity" in rules:
        due = [case for case in cases if not case.rule and not case.decided]
        for batch in read(due, True):
            scores = toxicity.scores(engine, scoring, texts := batch.to_pylist())
            for text in texts:
                due[text["place"]].note("toxicity", _toxic(scores[text["text_id"]], settings.toxicity or 0))
    if "duplicate" in rules:
        first = dict[str, Case]()
        for case, copy in zip(cases, copies, strict=True):
            if not case.rule and (same := first.setdefault(copy, case)) is not case:
                case.note("duplicate", Finding(f"the same as {same.text_id}, apart from case and spacing", True))


def _toxic(score: float, limit: float) -> Finding:
    reason = f"severe toxicity {score:.2g}, where it must be below {limit:g}"
    return Finding(reason, score >= limit, limit / 2 <= score < limit * 2)
