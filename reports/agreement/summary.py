"""One row of the agreement table, with a note wherever a figure is missing or could mislead."""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from empdata.reports.agreement import icc, kappa
from empdata.reports.agreement.alpha import alpha, reference_alpha
from empdata.reports.agreement.new_raters import few_raters, for_new_raters
from empdata.reports.agreement.percent import exact, ppa, within_one
from empdata.reports.agreement.token_f1 import token_f1
from empdata.reports.estimate import Estimate
from empdata.schemas.errors import counted
from empdata.schemas.outcome import Row
from empdata.schemas.ratings import Ratings
from empdata.schemas.scale import Scale

# No verdict rests on fewer items with two ratings.
MIN_VERDICT_ITEMS = 20
_UNITS = {
    "token": "alpha and F1 count each token, and PPA and exact agreement whole answers",
    "candidate": "alpha counts the place of each item in its set, and PPA and exact agreement whole answers",
}


@dataclass(frozen=True)
class AgreementOptions:
    interval: bool = True
    everything: bool = False
    reference: bool = False
    new_raters: bool = False


def agreement_row(ratings: Ratings, options: AgreementOptions) -> Row:
    interval, unit = options.interval, ratings.scale.unit
    wholes = ratings.as_wholes() if unit else ratings
    found = {"alpha": alpha(ratings, interval=interval)} | {
        name: figure(wholes, interval=interval)
        for name, figure in {"ppa": ppa, "exact": exact, "within_1": within_one}.items()
    }
    found["reliability"] = icc.averaged(icc.single_reliability(ratings, interval=interval), icc.typical_count(ratings))
    if options.reference and found["alpha"].value is not None:
        found["alpha"] = replace(found["alpha"], value=reference_alpha(ratings))
    if options.everything:
        found |= _others(ratings, interval)
    if unit == "token":
        found["token_f1"] = token_f1(ratings, interval=interval)
    pairable, raters = int((ratings.sizes >= 2).sum()), len(ratings.raters) if ratings.has_raters else None
    conclusion, warning = (
        verdict(
            _bound_perfect(found["alpha"], ratings) if interval else found["alpha"], found["reliability"], pairable
        ),
        None,
    )
    if options.new_raters:
        found = for_new_raters(ratings, found)
        if found["alpha"].interval:
            conclusion = verdict(found["alpha"], found["reliability"], pairable, len(ratings.pairable().raters))
        elif found["alpha"].value is not None:
            conclusion += " This is about these raters only."
        if any(estimate.interval for estimate in found.values()):
            warning = few_raters(ratings.pairable())
    row: Row = {"items": len(ratings.items), "ratings": len(ratings), "raters": raters, "level": ratings.scale.level}
    for name, estimate in found.items():
        row |= estimate.columns(name)
        if name.startswith("gwet"):
            row[f"{name}_se"] = estimate.standard_error
    caution = _UNITS[unit] if unit else _caution(ratings, found["alpha"], found["exact"])
    notes = [*_why_missing(found), warning, caution]
    if 0 < pairable < len(ratings.items):
        once = len(ratings.items) - pairable
        notes.append(
            f"agreement rests on the {counted(pairable, 'item')} with two or more ratings, and {once:,} "
            f"{'was' if once == 1 else 'were'} rated only once"
        )
    return row | {
        "verdict": conclusion,
        "note": "; ".join(note for note in notes if note) or None,
        "pairable": pairable,
    }


def verdict(estimate: Estimate, reliability: Estimate, items: int, raters: int | None = None) -> str:
    """What the figures allow, by Krippendorff's bounds of 0.667 and 0.8. Give `raters` if the interval covers them."""
    if estimate.value is None:
        return "These ratings don't show how far raters agree."
    if estimate.interval is None:
        return (
            f"Alpha is {estimate.value:.2f} on {counted(items, 'item')}, but there is no verdict without an interval."
        )
    low, high = estimate.interval
    if items < MIN_VERDICT_ITEMS:
        return (
            f"Alpha is {estimate.value:.2f}, but with {items:,} items it could be anywhere from {low:.2f} to "
            f"{high:.2f}, or beyond. A verdict takes {MIN_VERDICT_ITEMS} items with two ratings."
        )
    if low >= 0.8:
        single = "Single ratings are reliable"
    elif low >= 0.667:
        single = "Single ratings allow at least tentative conclusions"
    elif low <= 0:
        single = "Agreement can't be told from chance" if high >= 0 else "Agreement is below chance"
    elif high >= 0.667:
        people, advice = (f" and {raters:,} raters", "Add raters or items") if raters else ("", "Rate more items")
        return (
            f"Alpha is {estimate.value:.2f}, but with {items:,} items{people} it could be anywhere "
            f"from {low:.2f} to {high:.2f}. {advice} before you rely on it."
        )
    else:
        single = "Raters agree beyond chance, but too little to rely on a single rating"
    if low <= 0 or reliability.value is None:
        return f"{single}, so these labels support no conclusion yet." if low <= 0 else f"{single}."
    ceiling = np.sqrt(max(reliability.value, 0))
    return f"{single}; a perfect model would correlate about {ceiling:.2f} with the averaged labels."


def _bound_perfect(estimate: Estimate, ratings: Ratings) -> Estimate:
    if estimate.interval or estimate.value is None or estimate.value < 1 - 1e-12:
        return estimate
    return replace(estimate, interval=(compute_perfect_bound(ratings), 1))


def compute_perfect_bound(ratings: Ratings) -> float:
    """Bound an alpha of 1 by the rule of three: raters who agreed on n items may differ on 3 / n of all."""
    pairable = ratings.pairable()
    shares = np.unique_counts(pairable.value).counts / len(pairable)
    expected_disagreements = len(pairable.items) * (1 - float(shares @ shares))
    return max(1 - 3 / max(expected_disagreements, 1), -1)


def _others(ratings: Ratings, interval: bool) -> dict[str, Estimate]:
    if ratings.scale.unit:
        names = _others(Ratings.from_codes([], [], [], Scale("nominal", 0, 1)), interval=False)
        return dict.fromkeys(names, Estimate.undefined("spans and comparisons have no categories"))
    found = {
        "cohen_kappa": kappa.cohen(ratings, interval=interval),
        "cohen_kappa_linear": kappa.cohen(ratings, "linear", interval=interval),
        "cohen_kappa_quadratic": kappa.cohen(ratings, "quadratic", interval=interval),
        "fleiss_kappa": kappa.fleiss(ratings, interval=interval),
        "gwet_ac1": kappa.gwet(ratings, interval=interval),
        "gwet_ac2": kappa.gwet(ratings, "quadratic", interval=interval),
    }
    count = icc.typical_count(ratings.pairable())
    for model in (1, 2, 3):
        single = icc.icc(ratings, model, interval=interval)
        found |= {f"icc_{model}_1": single, f"icc_{model}_k": icc.averaged(single, count)}
    return found


def _why_missing(found: dict[str, Estimate]) -> list[str]:
    undefined, without_interval = defaultdict(list), dict[str, None]()
    for name, estimate in found.items():
        if estimate.value is None:
            undefined[estimate.note].append(name)
        elif estimate.note:
            without_interval[estimate.note] = None
    return [
        *(f"{', '.join(names)} {'are' if names[1:] else 'is'} undefined: {why}" for why, names in undefined.items()),
        *without_interval,
    ]


def _caution(ratings: Ratings, estimate: Estimate, same: Estimate) -> str | None:
    if estimate.value is None or same.value is None:
        return None
    if estimate.value <= -0.3:
        return "the raters disagree more than by chance: ask whether one of them reversed the scale"
    values, counts = np.unique_counts(ratings.pairable().value)
    share = counts.max() / counts.sum()
    if share >= 0.8 and same.value - estimate.value >= 0.4:
        return (
            f"the ratings are skewed: {share:.0%} are {ratings.scale.name(values[counts.argmax()])}, "
            "so chance alone gives high exact agreement, and alpha rests on the few others"
        )
    return None
