"""`plan --detect`: from a pilot, the items and raters that it takes to find a difference between two groups."""

from dataclasses import dataclass, replace

import pandas as pd

from empdata.pipelines.conclusions.scoring import Scored
from empdata.reports.inference.groups import fit_groups, head_to_head
from empdata.reports.inference.mixed import RESIDUAL
from empdata.reports.inference.power import Noise
from empdata.schemas.design import STORY_COLUMNS
from empdata.schemas.errors import InputError, counted
from empdata.schemas.outcome import Outcome, Row
from empdata.schemas.ratings import NO_RATERS
from empdata.schemas.scores import Scores

_PLANNED = ("items", "items_per_group", "raters", "ratings_per_item", "ratings", "cost", "helps_most")
_MOST_PAIRS = 10


@dataclass(frozen=True)
class _Pilot:
    noise: Noise
    # The standard error of the raters' part in it.
    doubt: float
    # Those of one group.
    items: int
    raters: int
    # What a study has of each for one that a group has: 2 where each group needs its own.
    times: dict[str, int]


def plan_to_detect(scored: Scored, difference: float, power: float, price: float | None) -> Outcome:
    if not difference > 0 or not 0.5 <= power < 1 or (price is not None and not price >= 0):
        raise InputError(
            "--detect is a difference above 0, in the scale's points, --power is at least 0.5 and below 1, "
            "and --price is not negative."
        )
    questions = scored.drop_hidden_groups().questions
    if scored.hidden_groups:
        # With one group left, the plan would be for groups of items that share their raters.
        reason = "fewer than two groups have enough raters to be shown"
        questions = [one if one.rows["group"].nunique() > 1 else replace(one, why_not=reason) for one in questions]
    rows = [{"question": one.question} | _planned(one, difference, power, price) for one in questions]
    notes = list(scored.notes)
    if any(row["ratings"] for row in rows):
        notes.append("The plan is for one comparison of two groups, and is as uncertain as the pilot is small.")
    if len(scored.groups) == 1 and not scored.hidden_groups:
        notes.append(
            "This plan is for two groups of items with the same raters, and assumes that no rater favours a group. If "
            "some do, it takes more raters: a pilot with both groups, and --by, measures that."
        )
    # A rater answers all questions of an item at once, so the hardest one sets the cost.
    hardest = max((row for row in rows if row["ratings"]), key=lambda row: row["ratings"], default={})
    counts = {"detect": difference, "power": power} | {key: hardest.get(key) for key in ("question", *_PLANNED)}
    return Outcome(counts | {"questions": rows}, notes, rows)


def _planned(scores: Scores, difference: float, power: float, price: float | None) -> Row:
    blank = dict.fromkeys((*_PLANNED, "power_now", "options"))
    if isinstance(pilot := _hardest_pair(scores) if scores.is_compared else _pilot(scores), str):
        return blank | {"verdict": f"No plan: {pilot}."}
    if difference >= (span := scores.ends[1] - scores.ends[0]):
        return blank | {"verdict": f"No plan: the {scores.measure} can differ by {span:g} at most."}
    # A pilot's few raters often seem more alike than raters are, and more items can't make up for that.
    noise = replace(pilot.noise, rater=pilot.noise.rater + pilot.doubt)
    if (raters := noise.cheapest_raters(difference, power)) is None:
        return blank | {"verdict": "No plan: it would take over ten million items."}
    options = {
        count: _sizes(pilot, items, count, price)
        for count in sorted({pilot.raters, raters, 2 * raters})
        if (items := noise.items_needed(difference, power, count))
    }
    chosen, error = options[raters], pilot.noise.error
    doubled = {"items": error(2 * pilot.items, pilot.raters), "raters": error(pilot.items, 2 * pilot.raters)}
    gains = {key: 1 - one / error(pilot.items, pilot.raters) for key, one in doubled.items()}
    best, other = sorted(gains, key=lambda key: -gains[key])
    sizes = f"{counted(chosen['items'], 'item')}, {chosen['raters']:,} raters and {chosen['ratings']:,} ratings"
    verdict = (
        f"To find a difference of {difference:g} in {power:.0%} of studies, it takes {sizes}. More {best} help most: "
        f"twice the pilot's narrow the interval by {gains[best]:.0%}, and twice its {other} by {gains[other]:.0%}."
    )
    if pilot.raters not in options:
        verdict += " With only the pilot's raters, no number of items is sure to be enough."
    useful = [one for one in options.values() if one["raters"] <= chosen["raters"] or one["items"] < chosen["items"]]
    now = pilot.noise.power(difference, pilot.items, pilot.raters)
    return blank | chosen | {"helps_most": best, "power_now": now, "options": useful, "verdict": verdict}


def _sizes(pilot: _Pilot, items: int, raters: int, price: float | None) -> Row:
    every, ratings = items * pilot.times["item"], items * pilot.noise.each * pilot.times["rating"]
    return {
        "items": every,
        "items_per_group": items,
        "raters": raters * pilot.times["rater"],
        "ratings_per_item": ratings // every,
        "ratings": ratings,
        "cost": None if price is None else round(ratings * price, 2),
    }


def _hardest_pair(scores: Scores) -> _Pilot | str:
    """Of the groups that were most often side by side, the two whose comparisons scatter most."""
    met = scores.rows[["group", "against"]].value_counts()
    pairs = [pair for pair in met.index[met >= met.max() / 2] if pair[0] < pair[1]][:_MOST_PAIRS]
    found = [_pilot(head_to_head(scores, *pair), is_paired=True) for pair in pairs]
    pilots = [one for one in found if isinstance(one, _Pilot)]
    return max(pilots, key=lambda one: one.noise.error(pilots[0].items, pilots[0].raters), default=found[0])


def _pilot(scores: Scores, *, is_paired: bool = False) -> _Pilot | str:
    """Or why there is none. The study to come is laid out like it. A paired rating is a difference already."""
    if not scores.why_not and scores.design.rater_count < 2:
        return "there is only one rater, which can't show how much raters differ" if scores.has_raters else NO_RATERS
    model, reasons = fit_groups(scores)
    if model is None:
        return next(iter(reasons.values()))
    rows, groups = scores.rows[scores.rows["group"].isin(model.names)], 1 if is_paired else 2
    units = [key for key in ("item", "rater", "within", "candidate", "opponent") if key in rows]
    levels = rows.groupby("group", observed=True)[units].nunique().mean()
    # What both groups share cancels in their difference.
    shared = {key for key in units if _is_shared(rows, key)}
    if len(model.names) == 1 and not is_paired:
        shared = {"rater", "within"}
    own = {name: variance for name, variance in model.fit.variances.items() if name not in shared}
    of_raters = {name for name in own if name.startswith("rater")}
    # A post with three replies counts once for all three.
    per_item = {key: levels["item"] / levels[key] for key in units if key != "rater"}
    if STORY_COLUMNS[0] in rows:
        per_item |= _compute_story_factors(rows)
    noise = Noise(
        item=groups
        * sum(variance * per_item.get(name, per_item.get(name.partition(":")[0], 0)) for name, variance in own.items()),
        rater=groups * sum(own[name] for name in of_raters),
        rating=groups * (own[RESIDUAL] + own.get("answer", 0)),
        each=max(round(len(rows) / len(model.names) / levels["item"]), 1),
    )
    times = {key: 1 if key in shared else groups for key in ("item", "rater", "rating")}
    return _Pilot(noise, groups * model.fit.error_of(of_raters), round(levels["item"]), round(levels["rater"]), times)


def _compute_story_factors(rows: pd.DataFrame) -> dict[str, float]:
    """Return how often a story's variance counts for each pair, if stories are reused as in the pilot `rows`.

    A story with u uses in a group adds u² to the variance of the group's sum. Its main effect cancels between groups
    as far as they use it alike.
    """
    pairs = rows.drop_duplicates(["group", "item"]).melt("group", list(STORY_COLUMNS), value_name="story")
    uses = pairs.groupby(["story", "group"], observed=True).size().unstack(fill_value=0)
    shares, pair_count = 2 * uses / uses.sum(), uses.sum().mean() / 2
    own = (shares**2).sum().mean() * pair_count
    return {"story": shares.var(axis=1).sum() * pair_count if uses.shape[1] > 1 else own, "story:group": own}


def _is_shared(rows: pd.DataFrame, key: str) -> bool:
    """Whether most ratings are of an item, or by a rater, that is in several groups."""
    return bool((rows.groupby(key, observed=True)["group"].transform("nunique") > 1).mean() > 0.5)
