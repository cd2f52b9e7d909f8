"""The sampling design of a study: the one description that `compare`, `estimate` and `rank` share."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from empdata.schemas.ratings import Codes, Mask

# Fewer raters give no usable estimate of the variance between raters.
MIN_SAMPLED_RATERS = 3
STORY_COLUMNS = ("story_a", "story_b")


@dataclass(frozen=True, eq=False)
class StudyDesign:
    """The sampled units behind each observation, as integer codes from 0, perhaps with gaps. None is unknown."""

    item: Codes | None = None
    rater: Codes | None = None
    # What several items share, such as a prompt. An item that shares nothing has a code of its own.
    context: Codes | None = None
    # Two columns with one numbering: a pair is a member of both of its stories.
    stories: Codes | None = None
    fixed_raters: bool = False

    @cached_property
    def rater_count(self) -> int:
        return 0 if self.rater is None else int(np.count_nonzero(np.bincount(self.rater)))

    @property
    def covers_new_raters(self) -> bool:
        return not self.fixed_raters and self.rater_count >= MIN_SAMPLED_RATERS

    def describe_rater_scope(self) -> str:
        """Return the sentence that says for which raters a result holds."""
        if self.covers_new_raters:
            return "This holds for new raters too."
        subject = {0: "these raters", 1: "this one rater"}.get(self.rater_count, f"these {self.rater_count:,} raters")
        return f"This holds for {subject} alone."

    def select_rows(self, rows: Mask | Codes) -> Self:
        """Return the design of the observations in `rows`, with their codes unchanged."""
        item, rater, context, stories = (
            None if codes is None else codes[rows] for codes in (self.item, self.rater, self.context, self.stories)
        )
        return replace(self, item=item, rater=rater, context=context, stories=stories)


def is_nested(inner: Codes, outer: Codes) -> bool:
    """Return whether each level of `inner` lies in one level of `outer`."""
    outer_by_inner = np.zeros(inner.max() + 1, outer.dtype)
    outer_by_inner[inner] = outer
    return bool((outer_by_inner[inner] == outer).all())
