"""How many of the wanted ratings are done, and when the rest will be. A rating is one rater's answers to one item."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd

from empdata.corpora.store import effort, items, remotes, rounds
from empdata.corpora.store.database import Db
from empdata.pipelines.rating.tasks import for_people, in_hand, quota_of
from empdata.schemas.config import SPLITS, RatingsConfig
from empdata.schemas.outcome import Row
from empdata.schemas.protocol import Protocol

DONE, CHECK = "done", "check"
_RECENT = timedelta(days=7)
# A few quick answers at the start say little about a day.
_SHORTEST = timedelta(hours=1)


@dataclass(frozen=True)
class Completion:
    # For each split: `items`, `complete`, `ratings`, `wanted`, `done` and `sent`.
    splits: list[Row]
    # How many ratings each unfinished item lacks.
    lacking: dict[str, int]
    # Every item that a rater answered. Its `use` is DONE, CHECK, or why it fills no place.
    rated: pd.DataFrame
    # While a round is open, only its items are wanted.
    open_round: str | None

    def total(self, key: str) -> int:
        return sum(row[key] for row in self.splits)

    @property
    def not_counted(self) -> dict[str, int]:
        uses = self.rated["use"].value_counts().sort_index()
        return {str(use): int(count) for use, count in uses.items() if use not in (DONE, CHECK)}

    def per_day(self, now: datetime) -> float | None:
        """Over the last week, or since the first rating if that is later. Imports are no pace."""
        times = self.rated["rated_at"][self.rated["use"] == DONE].dropna()
        recent = int((times > now - _RECENT).sum())
        if recent < 2:
            return None
        span = max(min(now - times.min(), _RECENT), _SHORTEST)
        return round(float(recent / (span / timedelta(days=1))), 2)

    def expected_finish(self, now: datetime, stuck: Collection[str]) -> str | None:
        """When all that is not stuck will be done at that pace."""
        left, pace = sum(count for item, count in self.lacking.items() if item not in stuck), self.per_day(now)
        if not left or not pace or left / pace > (datetime.max - now).days:
            return None
        return (now + timedelta(days=left / pace)).replace(tzinfo=UTC).isoformat(timespec="seconds")


def completion(db: Db, protocol: Protocol, settings: RatingsConfig) -> Completion:
    sent, open_round = remotes.assigned_items(db, protocol.name), rounds.current(db, protocol.name)
    if open_round:
        every = in_hand(db, protocol, settings.per_item)
    else:
        raised = items.top_ups(db, protocol.name)
        every = [item | {"quota": quota_of(item, settings.per_item, raised)} for item in for_people(db, protocol)]
    wanted = [item for item in every if item["kept"] and (item["origin"] != "imported" or item["item_id"] in sent)]
    quotas = {item["item_id"]: item["quota"] for item in wanted}
    kinds = kinds_of_people(settings.kinds)
    rated: pd.DataFrame = effort.rated_items(db, protocol, kinds).to_pandas()
    name = open_round.name if open_round else None
    if name:
        rated["is_whole"] = _filling(rated, wanted, name)
        is_elsewhere = rated["study_round"] != name
    else:
        aside = [one.name for one in rounds.every(db, protocol.name) if not one.counts]
        is_elsewhere = rated["study_round"].isin(aside) | rated.duplicated(["item_id", "rater_id"], keep=False)
    quota, place = rated["item_id"].map(quotas).astype(float), rated["is_whole"].groupby(rated["item_id"]).cumsum()
    uses = {
        CHECK: rated["is_check"],
        "excluded": rated["is_excluded"],
        "not_people": ~rated["kind"].isin(kinds),
        "other_rounds": is_elsewhere & ~rated["is_whole"],
        "other_items": quota.isna(),
        "incomplete": ~rated["is_whole"],
        "beyond_quota": place > quota,
    }
    rated["use"] = np.select([one.to_numpy(bool) for one in uses.values()], list(uses), DONE)
    have = rated["item_id"][rated["is_whole"]].value_counts().to_dict()
    keys = ("items", "complete", "ratings", "wanted", "done", "sent")
    rows = {split: dict.fromkeys(keys, 0) for split in (*SPLITS, None)}
    lacking = {}
    for item in wanted:
        key, row = item["item_id"], rows[item["split"]]
        has, needs = have.get(key, 0), quotas[key]
        for column, more in zip(keys, (1, has >= needs, has, needs, min(has, needs), key in sent), strict=True):
            row[column] += more
        if has < needs:
            lacking[key] = needs - has
    return Completion([{"split": key, **row} for key, row in rows.items() if row["items"]], lacking, rated, name)


def _filling(rated: pd.DataFrame, wanted: list[Row], open_round: str) -> pd.Series[bool]:
    """Which ratings fill the open round's places. Of a rater's two on one item, it is the round's own."""
    filling = {(item["item_id"], rater) for item in wanted for rater in item["rated_by"]}
    own_first = rated.sort_values("study_round", key=lambda names: names != open_round, kind="stable")
    is_first = ~own_first.duplicated(["item_id", "rater_id"]).sort_index()
    return is_first & np.array([key in filling for key in zip(rated["item_id"], rated["rater_id"], strict=True)], bool)


def kinds_of_people(kinds: Collection[str]) -> set[str]:
    """Simulated raters stand in for people where a study counts them. Models fill nobody's place."""
    return {"human"} | ({"simulated"} & set(kinds))
