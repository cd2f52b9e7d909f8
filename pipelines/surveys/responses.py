"""A survey's stored answers, and the scores that they give."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import cast

import numpy as np
import pandas as pd

from empdata.annotate.door.rules import protocol_of
from empdata.corpora.formats.writing import write_csv
from empdata.corpora.inbox import surveys
from empdata.corpora.inbox.database import Inbox
from empdata.corpora.store import judgments
from empdata.corpora.store.database import Store
from empdata.pipelines.surveys.attention import load_attention_checks
from empdata.pipelines.surveys.editions import survey_path
from empdata.pipelines.surveys.edits import check_edits
from empdata.pipelines.surveys.options import describe_added_options, find_missing_options, load_pages
from empdata.reports.inference.scales import Matrix, cronbach, scale_means
from empdata.schemas.errors import InputError, counted, listing
from empdata.schemas.keys import KEYS
from empdata.schemas.outcome import Outcome, Row
from empdata.schemas.protocol import find_protocol, is_survey
from empdata.schemas.questions.base import RatedQuestion
from empdata.schemas.survey import CONDITION, CONSENT, Scoring, Survey, load_survey

COLUMNS = ("rater", "condition", "item", "occasion", "score", "value")
_SUMS = {name for key in KEYS.values() if key.is_sum for name in key.scores}


@dataclass(frozen=True)
class Responses:
    survey: Survey
    # By participant, item and occasion: each question's answer.
    given: dict[tuple[str, str, str], dict[str, str]]
    notes: list[str]

    @property
    def raters(self) -> list[str]:
        return sorted({rater for rater, _, _ in self.given})

    def own(self, rater: str) -> dict[str, str]:
        """The answers to the pages that have no item."""
        return self.given.get((rater, self.survey.item_id, ""), {})

    def matrix(self, members: Scoring) -> Matrix:
        """A row for each response, with reversed items turned round."""
        columns = []
        for question, is_reversed in members:
            values = np.array([float(one.get(question.name, "nan")) for one in self.given.values()])
            columns.append(question.scale.low + question.scale.high - values if is_reversed else values)
        return np.column_stack(columns)

    def scored(self, name: str) -> pd.DataFrame:
        """Of a scale, or of a single numeric question."""
        members = self.survey.scores.get(name) or [(cast("RatedQuestion", self.survey.by_name[name]), False)]
        frame = pd.DataFrame(list(self.given), columns=["rater", "item", "occasion"])
        is_sum = name in _SUMS and name not in self.survey.scales
        values = scale_means(self.matrix(members)) * (len(members) if is_sum else 1)
        return frame.assign(condition=frame["rater"].map(self.conditions), score=name, value=values).dropna(
            subset="value"
        )

    @cached_property
    def conditions(self) -> dict[str, str | None]:
        return {rater: self.own(rater).get(CONDITION) for rater in self.raters}

    def scales(self) -> list[Row]:
        rows, occasions = [], np.array([occasion for _, _, occasion in self.given])
        for name, members in self.survey.scores.items():
            matrix, scored = self.matrix(members), self.scored(name)
            begun = np.isfinite(matrix).any(axis=1)
            for occasion in dict.fromkeys(occasions[begun].tolist()):
                own, values = matrix[begun & (occasions == occasion)], scored["value"][scored["occasion"] == occasion]
                rows.append(
                    {"score": name, "occasion": occasion or None, "items": len(members), "responses": len(values)}
                    | {"unscored": len(own) - len(values), "mean": float(values.mean()) if len(values) else None}
                    | {"sd": float(values.std()) if len(values) > 1 else None, "cronbach_alpha": cronbach(own).value}
                )
        return rows


@dataclass(frozen=True)
class Panel:
    """The participants in a store, of the kinds that count."""

    store: Store
    kinds: Sequence[str]


def responses(panel: Panel, name: str | Path) -> Responses:
    survey = load_survey(survey_path(name, panel.store))
    check_edits(panel.store, survey)
    rows = stored_answers(panel.store, survey)
    reasons, signatures = left_out(panel, survey, rows), {name: one.signature for name, one in survey.by_name.items()}
    rows = [row for row in rows if row["rater"] not in reasons]
    notes = [
        f"{counted(len(who), 'participant')} left out ({why}): {listing(who)}."
        for why in dict.fromkeys(reasons.values())
        if (who := sorted(rater for rater in reasons if reasons[rater] == why))
    ]
    given = defaultdict[tuple[str, str, str], dict[str, str]](dict)
    stale, rejected = Counter[str](), 0
    with panel.store.read() as db:
        missing = {version: find_missing_options(survey, page) for version, page in load_pages(db, rows).items()}
    for row in rows:
        is_compatible = (
            signatures.get(row["question"]) == row["signature"] or row["question"] in missing[row["version"]]
        )
        if row["is_rejected"]:
            rejected += 1
        elif row["question"] in (CONSENT, CONDITION) or is_compatible:
            given[row["rater"], row["item"], row["occasion"]][row["question"]] = row["value"]
        else:
            stale[row["question"]] += 1
    notes += describe_added_options([row for row in rows if not row["is_rejected"]], missing)
    if rejected:
        notes.append(f"{counted(rejected, 'answer')} left out: their vignette or analogy was rejected later.")
    if stale:
        notes.append(
            f"{counted(stale.total(), 'answer')} left out: {survey.name} no longer has their question or scale "
            f"({listing(list(stale))}). The store keeps them."
        )
    if waiting := _waiting(panel.store, survey):
        notes.append(
            f"{counted(waiting, 'answered page')} at the door, not yet in these figures. Run `empdata pull web`."
        )
    if not given:
        mend = "Run `empdata pull web`, or `empdata survey import`."
        raise InputError("\n".join([f"No answers to {survey.name} count yet. {mend}", *notes]))
    if any(row["kind"] == "simulated" for row in rows):
        notes.append("These figures come from simulated participants, and support no finding.")
    return Responses(survey, dict(given), notes)


def survey_named(name: str, store: Store) -> Survey | None:
    """None if it is no survey, or its file is neither built in nor in protocols/."""
    path = find_protocol(name, store.folder)
    return load_survey(survey_path(name, store)) if path and is_survey(path) else None


def stored_answers(store: Store, survey: Survey) -> list[Row]:
    with store.read() as db:
        rows: list[Row] = judgments.of_survey(db, survey.name).to_pylist()
    return rows


def failures(store: Store, survey: Survey, answers: Sequence[Row]) -> Counter[str]:
    """Each participant's failed attention checks, including those that the survey no longer has."""
    with store.read() as db:
        checks = load_attention_checks(db, survey)
    return Counter(
        row["rater"]
        for row in answers
        if checks.is_failed(row["version"], row["question"], row["value"], row["answered_at"])
    )


def left_out(panel: Panel, survey: Survey, answers: Sequence[Row]) -> dict[str, str]:
    """The participants who don't count, each with the reason. Every command that counts them asks here."""
    failed, found = failures(panel.store, survey, answers), {}
    answering = {row["rater"] for row in answers if row["question"] in survey.by_name and not row["is_rejected"]}
    for rater, row in {row["rater"]: row for row in answers}.items():
        reasons = {
            f"{row['kind']}, which is not in ratings.kinds": row["kind"] not in panel.kinds,
            "excluded": row["is_excluded"],
            "failed attention checks": failed[rater] > survey.failures_allowed,
            "no answers": rater not in answering,
        }
        if reason := next((reason for reason, holds in reasons.items() if holds), None):
            found[rater] = reason
    return found


def _waiting(store: Store, survey: Survey) -> int:
    if not (inbox := Inbox.of(store.folder)).exists():
        return 0
    with inbox.transaction() as box:
        pages = [(protocol_of(box, row["version"]), row["waiting"]) for row in surveys.pages_given(box)]
    return sum(waiting for page, waiting in pages if page.name == survey.name and CONSENT not in page.by_name)


def score(panel: Panel, name: str | Path, out: Path | None) -> Outcome:
    found = responses(panel, name)
    scored = [found.scored(name) for name in found.survey.scores]
    rows = [
        {key: None if pd.isna(row[key]) else row[key] for key in COLUMNS}
        for frame in scored
        for row in frame.to_dict("records")
    ]
    if out:
        write_csv(out, COLUMNS, rows)
    return Outcome({"participants": len(found.raters), "scales": found.scales()}, found.notes, rows, COLUMNS)
