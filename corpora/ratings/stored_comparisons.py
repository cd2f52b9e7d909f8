"""A workspace's answers to a comparison, as the table that rankings take."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from empdata.corpora.store import judgments
from empdata.corpora.store.database import Db
from empdata.schemas.comparisons import Comparisons
from empdata.schemas.design import StudyDesign
from empdata.schemas.protocol import Protocol
from empdata.schemas.ratings import Ratings


def comparisons_of(rated: Ratings) -> Comparisons:
    c = Comparisons.of([list(zip(*rated.scale.pieces[int(word)], strict=True)) for word in rated.value])
    return replace(c, design=StudyDesign(rater=rated.rater.astype(np.intp)))


def of_groups(c: Comparisons, group_of: Mapping[str, str]) -> Comparisons:
    """With each candidate's group in its place."""
    groups = np.array([*(group_of[name] for name in c.names), None], object)
    return Comparisons.from_cells(groups[c.candidates], c.tiers, c.design)


def as_shown(db: Db, protocol: Protocol, name: str) -> Comparisons:
    """Every rater's and model's answers to one question, each in the order that they saw."""
    question = next(one for one in protocol.comparing if one.name == name)
    given = [row for row in judgments.in_order_shown(db, protocol) if row["question"] == name]
    rows = [list(zip(row["shown"], question.tiers(row["value"], row["shown"]), strict=True)) for row in given]
    return Comparisons.of(rows, rater=[row["rater_id"] for row in given])
