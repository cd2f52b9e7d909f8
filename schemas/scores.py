"""One question's answers as numbers whose mean says something: the input of `compare`, `estimate` and their plans."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from empdata.schemas.comparisons import Comparisons
from empdata.schemas.design import STORY_COLUMNS, StudyDesign
from empdata.schemas.errors import quoted
from empdata.schemas.ratings import Codes, Mask, Names, Ratings

ALL = "all"
WINS = "share of wins"
_YES = ("yes", "y", "true", "1", "ja", "oui", "si", "sí", "applicable", "keep", "pass")


@dataclass(frozen=True, eq=False)
class Scores:
    """`rows` has `value`, the categories `group`, `item` and `rater`, and perhaps the codes `within`.

    Ratings of pairs add the codes `story_a` and `story_b`.

    A comparison has a row for each candidate against each one of another group, with 1 for a win and ½ for a tie.
    Its item is the set. It adds `against`, the other's group, and the codes `answer`, `candidate` and `opponent`.
    """

    question: str
    rows: pd.DataFrame
    # What the mean of the values is called.
    measure: str = "mean"
    # What a mean can't lie beyond.
    ends: tuple[float, float] = (-np.inf, np.inf)
    # Why these answers have no mean.
    why_not: str | None = None
    has_raters: bool = True
    fixed_raters: bool = False
    # For comparisons: the answers behind `rows`, with each candidate's group in its place, as `rank` takes them.
    comparisons: Comparisons | None = None

    @classmethod
    def of(cls, rated: Ratings, within: pd.Series[str] | None = None, stories: Names | None = None) -> Self:
        """From one question's ratings. `within`, and `stories` with two columns, replace the ratings' own columns."""
        group = rated.column("group") if "group" in rated.about else pd.Series(ALL, range(len(rated)), "category")
        rows = pd.DataFrame({"value": rated.value, "group": group.astype("category"), **_who(rated)})
        if within is not None or "within" in rated.about:
            rows["within"] = _shared(rated.column("within") if within is None else within, rated.item)
        if stories is None and STORY_COLUMNS[0] in rated.about:
            stories = np.column_stack([rated.column(name) for name in STORY_COLUMNS])
        if stories is not None:
            codes = _shared(pd.Series(stories.ravel()), np.column_stack([2 * rated.item, 2 * rated.item + 1]).ravel())
            rows[list(STORY_COLUMNS)] = codes.reshape(-1, 2)
        found, scale = cls(rated.name, rows, has_raters=rated.has_raters), rated.scale
        if scale.is_ordered:
            return replace(found, ends=(scale.low, scale.high)) if scale.points else found
        if scale.unit or scale.level != "nominal":
            kinds = {"token": "spans", "candidate": "comparisons", None: "sets of choices"}
            return replace(found, why_not=f"{kinds[scale.unit]} have no mean")
        answers = sorted({*range(len(scale.words)), *np.unique(rated.value).tolist(), scale.low, scale.high})
        if len(answers) > 2:
            return replace(found, why_not="categories with no order have no mean, unless there are only two")
        if not scale.words and answers != [0, 1]:
            return found
        yes = next((one for one in answers if scale.name(one).casefold() in _YES), answers[-1])
        shares = rows.assign(value=(rated.value == yes).astype(np.float64))
        return replace(found, rows=shares, measure=f"share of {quoted(scale.name(yes))}", ends=(0, 1))

    @classmethod
    def of_comparisons(cls, question: str, c: Comparisons, groups: Names, answers: pd.DataFrame) -> Self:
        """`groups` has the shape of `c.candidates`. `answers` has each row's item, rater and perhaps `within`."""
        flat, names = pd.factorize(groups.ravel(), sort=True)
        code = flat.reshape(groups.shape)
        is_duel = (code[:, :, None] != code[:, None, :]) & (code[:, :, None] >= 0) & (code[:, None, :] >= 0)
        row, own, other = np.nonzero(is_duel)
        rows = answers.take(row).reset_index(drop=True)
        rows = rows.assign(
            value=(np.sign(c.tiers[row, own] - c.tiers[row, other]) * (1 if c.margin is None else c.margin[row]) + 1)
            / 2,
            group=pd.Categorical.from_codes(code[row, own], pd.Index(names)),
            against=pd.Categorical.from_codes(code[row, other], pd.Index(names)),
            answer=row,
            candidate=c.candidates[row, own],
            opponent=c.candidates[row, other],
        )
        return cls(question, rows, WINS, (0, 1), None if len(rows) else "no set holds items of two groups")

    @property
    def is_compared(self) -> bool:
        return self.measure == WINS

    @cached_property
    def design(self) -> StudyDesign:
        """The design, with an observation for each of `rows`."""
        rows = self.rows
        return StudyDesign(
            item=pd.factorize(rows["item"], sort=True)[0],
            rater=pd.factorize(rows["rater"], sort=True)[0] if self.has_raters else None,
            context=rows["within"].to_numpy(np.intp) if "within" in rows else None,
            stories=rows[list(STORY_COLUMNS)].to_numpy(np.intp) if STORY_COLUMNS[0] in rows else None,
            fixed_raters=self.fixed_raters,
        )

    def where(self, keep: Mask | pd.Series[bool]) -> Self:
        return replace(self, rows=self.rows[keep])


def answers_of(rated: Ratings, within: pd.Series[str] | None) -> pd.DataFrame:
    """What `Scores.of_comparisons` takes, for a workspace's comparisons."""
    return pd.DataFrame(_who(rated) | ({} if within is None else {"within": _shared(within, rated.item)}))


def _who(rated: Ratings) -> dict[str, object]:
    both = {"item": (rated.item, rated.items), "rater": (rated.rater, rated.raters)}
    return {key: pd.Categorical.from_codes(codes, pd.Index(names)) for key, (codes, names) in both.items()}


def _shared(names: pd.Series[str], item: Codes) -> Codes:
    """An item with no name there shares nothing."""
    code = pd.factorize(names.mask(names == ""), sort=True)[0]
    return np.where(code < 0, code.max() + 1 + item, code)
