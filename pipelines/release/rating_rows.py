"""The single ratings of a release. Written explanations stay out: raters may say anything about themselves."""

import json
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from empdata.corpora.releases.cells import Cells
from empdata.corpora.releases.contents import Column, Subset
from empdata.pipelines.release.content import Results
from empdata.schemas.questions.comparing import Comparing
from empdata.schemas.ratings import Ratings

_OF_RATINGS = [
    Column("item", "string", "the id of what was rated"),
    Column("question", "string", "the question's name"),
    Column("rater", "string", "a pseudonym"),
    Column("rater_kind", "string", "human, model or simulated"),
    Column("value", "string", "the answer; several choices are a JSON list"),
    Column("number", "float64", "the answer as a number, where it is one"),
    Column("round", "string", "first, or top-up: asked later because the label was unsure"),
]
_STUDY_ROUND = Column("study_round", "string", "the named round of the study, such as a pilot; null outside any")
_WHERE_USED = [
    Column("protocol", "string", "the protocol that asked it"),
    Column("candidates", "list", "the ids of the items that were compared"),
    Column("shown", "list", "those ids in the order in which a person saw them"),
]


def ratings_subsets(name: str, every: Sequence[Results], *, is_named: bool) -> list[Subset]:
    """One with every rating that counts, or none if there are none."""
    parts = [
        _cells(one, rated)
        for one in every
        for rated in one.ratings.counted.by_question
        if rated.name in one.content.questions
    ]
    if not parts:
        return []
    columns = _OF_RATINGS + [one for one in _WHERE_USED if is_named and any(one.name in part for part in parts)]
    if any(one.has_rounds for one in every):
        columns.append(_STUDY_ROUND)
    blanks = [Cells.repeated(None, len(part["item"])) for part in parts]
    cells = {
        key: Cells.joined([part.pop(key, blank) for part, blank in zip(parts, blanks, strict=True)])
        for key in ("split", *(column.name for column in columns))
    }
    return [Subset(name, columns, cells)]


def _cells(found: Results, rated: Ratings) -> dict[str, Cells]:
    content, scale = found.content, rated.scale
    held = content.items_of(rated.name)
    items = held.take(pc.index_in(pa.array(rated.items, pa.string()), held["key"]))
    # By their bits, which tell 0 from -0.
    code, bits = pd.factorize(rated.value.view(np.int64))
    numbers = Cells.of(bits.view(np.float64).tolist(), code)
    cells = {
        "item": Cells.of_ids(items["id"].to_pylist(), rated.item),
        "split": Cells.coded(items["split"])[rated.item],
        "question": Cells.repeated(rated.name, len(rated)),
        "protocol": Cells.repeated(content.protocol.name, len(rated)),
        "rater": Cells.of(rated.raters, rated.rater),
        "value": numbers.mapped(scale.name),
        "number": Cells.repeated(None, len(rated)) if scale.words else numbers,
    }
    for name, known in (("rater_kind", "kind"), ("round", "round"), ("study_round", "study_round")):
        code, words = pd.factorize(rated.column(known))
        cells[name] = Cells.of(words, code)
    if isinstance(question := content.protocol.by_name.get(rated.name), Comparing):
        cells |= _compared(found, rated, question, cells["value"].to_list())
    elif scale.unit == "token":
        answers = zip(cells["value"].to_list(), items["withheld"].to_numpy()[rated.item], strict=True)
        cells["value"] = Cells.of(_without_quotes(value) if is_withheld else value for value, is_withheld in answers)
    return cells


def _compared(found: Results, rated: Ratings, question: Comparing, answers: Sequence[str]) -> dict[str, Cells]:
    """With the items under their ids in the release."""
    content = found.content
    id_of = dict(zip(content.items["key"].to_pylist(), content.items["id"].to_pylist(), strict=True))
    members = [content.members(item) for item in rated.items]
    candidates = [[id_of[key] for key in own] for own in members]
    orders = map(found.orders.get, zip(rated.items[rated.item], rated.raters[rated.rater], strict=True))
    return {
        "candidates": Cells.of(candidates, rated.item),
        "shown": Cells.of(order and [id_of[key] for key in order] for order in orders),
        "value": Cells.of(
            question.renamed(answer, members[at], candidates[at])
            for answer, at in zip(answers, rated.item, strict=True)
        ),
    }


def _without_quotes(answer: str) -> str:
    return json.dumps([span | {"quote": None} for span in json.loads(answer)])
