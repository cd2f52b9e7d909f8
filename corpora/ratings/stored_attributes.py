"""Raters' attributes in a workspace: those that were imported, and answers to surveys."""

from collections import defaultdict
from dataclasses import dataclass

from empdata.corpora.formats.spelling import spelling_key
from empdata.corpora.formats.table import plain_name
from empdata.corpora.ratings.rater_table import in_one_spelling
from empdata.corpora.store import rater_attributes
from empdata.corpora.store.database import Db
from empdata.corpora.store.surveys import list_questions_with_changed_options
from empdata.schemas.errors import counted, listing


@dataclass(frozen=True)
class RaterAttribute:
    name: str
    # By pseudonym.
    values: dict[str, str]
    # For whoever uses it.
    notes: list[str]


def attributes_of_raters(db: Db) -> dict[str, RaterAttribute]:
    """By plain name. A question that is asked on several occasions gives one for each, as in mood_before."""
    answers, occasions = rater_attributes.answered(db), defaultdict[str, set[str]](set)
    for row in answers:
        occasions[row["question"]].add(row["occasion"])
    names, given = dict[str, str](), defaultdict[str, list[tuple[str, str]]](list)
    question_of: dict[str, str] = {}
    for row in answers:
        is_repeated = row["occasion"] and len(occasions[row["question"]]) > 1
        name = f"{row['question']}_{row['occasion']}" if is_repeated else row["question"]
        names[plain_name(name)], question_of[plain_name(name)] = name, row["question"]
        given[plain_name(name)].append((row["rater_id"], row["value"]))
    for name, values in rater_attributes.imported(db).items():
        names[plain_name(name)] = name
        given[plain_name(name)] += values.items()
    attributes = {key: _settled(names[key], given[key]) for key in sorted(names)}
    changed = set(list_questions_with_changed_options(db)) if answers else set()
    for key in sorted(key for key, question in question_of.items() if question in changed):
        attributes[key].notes.append(
            f"Not all raters were offered the same options for {question_of[key]}. `empdata survey status` lists them."
        )
    return attributes


def _settled(name: str, given: list[tuple[str, str]]) -> RaterAttribute:
    """Of a rater's several values, the last counts."""
    values, notes = dict(given), []
    if differing := sorted({rater for rater, value in given if spelling_key(value) != spelling_key(values[rater])}):
        notes.append(
            f"{name} has more than one value for {counted(len(differing), 'rater')} ({listing(differing, 3)}). "
            "The one from `raters import` counts, or else their latest answer to a survey."
        )
    return RaterAttribute(name, in_one_spelling(name, values, notes), notes)
