"""`agreement --with-models`: each model against the people, beside the people against each other."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from empdata.pipelines.analysis.agreement import OVERALL, agreement
from empdata.reports.aggregation.plain import majority, mean
from empdata.reports.agreement import kappa
from empdata.reports.agreement.alpha import alpha
from empdata.reports.agreement.alt_test import FEWEST_ITEMS, AltTest, alt_test
from empdata.reports.agreement.summary import AgreementOptions
from empdata.schemas.errors import InputError
from empdata.schemas.outcome import Outcome, Row
from empdata.schemas.ratings import Floats, Ratings

_MOST_CONSTANTS = 12
_TESTED = ("winning_rate", "advantage_probability", "passes")


def compare(
    ratings: Ratings, named: Collection[str], split: str | None, options: AgreementOptions, epsilon: float
) -> Outcome:
    if not 0 <= epsilon < 1:
        raise InputError("--epsilon says how much better than the model a person may be. Give 0 to 1, such as 0.1.")
    ratings = ratings.counted
    ratings.need_raters("A comparison with a model")
    ratings.check_raters("--model-rater", named)
    models = {*named, *ratings.where(ratings.has("kind", "model")).raters}
    if not models or models == set(ratings.raters):
        raise InputError(
            "This needs ratings by people and by a model. Run `empdata annotate`, or for a file give --model-rater."
        )
    notes = [note for note in ratings.notes if "mix human and model ratings" not in note]
    people = replace(ratings.where(~ratings.by_raters(models)), excluded=frozenset(), notes=notes)
    among_people, rows = agreement(people, split or OVERALL, options), []
    wholes = {rated.name: rated for rated in ratings.by_question}
    for rated, row in zip(people.by_question, among_people.table or [], strict=True):
        whole, unit = wholes[rated.name], rated.scale.unit
        whole = whole.in_pieces()[0] if unit == "token" else whole.as_wholes() if unit else whole
        own = whole.where(~whole.by_raters(models)).first_pass
        if split not in (None, OVERALL):
            own = own.where(own.has("split", str(split)))
        for name in sorted(models & set(whole.raters)) if own else ():
            model = whole.where(whole.by_raters([name]))
            answers = np.asarray(pd.Series(model.value, model.items).reindex(own.items), dtype=np.float64)
            # A text's tokens are no independent draws, as the interval and the test would assume.
            if unit == "token":
                figures = _against_majority(own, answers, False) | _untested(epsilon, "the test is not made for spans")
            else:
                figures = _against_majority(own, answers, options.interval) | _tested(own, answers, epsilon)
            rows.append(row | {"model": name} | figures)
    if not rows:
        raise InputError("The models and the people have answered no question in common.")
    return Outcome({}, among_people.notes, rows)


def _against_majority(people: Ratings, model: Floats, interval: bool) -> Row:
    """On items where more than half of two or more people agree. With two people, that is their consensus."""
    scale, voted = people.scale, majority(people)
    clear = (voted.uncertainty < 0.5) & (people.sizes >= 2) & ~np.isnan(model)
    theirs, its = voted.label[clear], model[clear]
    pair = Ratings.from_codes(np.tile(np.arange(len(its)), 2), np.repeat([0, 1], len(its)), np.r_[theirs, its], scale)
    found = kappa.cohen(pair, interval=interval)
    both = pd.DataFrame({"people": mean(people).label, "model": model}).dropna()
    can_rank = scale.is_ordered and len(both) > 2 and both.nunique().min() > 1
    cells = sorted(Counter(zip(theirs.tolist(), its.tolist(), strict=True)).items())
    return {
        "human_kappa": kappa.cohen(people, interval=False).value,
        "consensus_items": len(its),
        "model_alpha": alpha(pair, interval=False).value,
        "model_kappa": found.value,
        "model_kappa_ci": list(found.interval) if found.interval else None,
        "model_accuracy": float(np.mean(theirs == its)) if len(its) else None,
        "model_spearman": float(both["people"].rank().corr(both["model"].rank())) if can_rank else None,
        "confusion": [{"people": scale.name(a), "model": scale.name(b), "items": count} for (a, b), count in cells],
    }


def _untested(epsilon: float, why: str) -> Row:
    blank = dict.fromkeys([*_TESTED, "constant", *(f"constant_{key}" for key in _TESTED)])
    return blank | {"epsilon": epsilon, "model_verdict": f"No verdict: {why}."}


def _tested(people: Ratings, model: Floats, epsilon: float) -> Row:
    found = alt_test(people, model, epsilon)
    if found is None:
        return _untested(epsilon, f"nobody shares {FEWEST_ITEMS} items with the model and another person")
    values, counts = np.unique(people.value, return_counts=True)
    tried = {
        value: alt_test(people, np.where(np.isnan(model), np.nan, value), epsilon)
        for value in values[np.argsort(-counts, kind="stable")[:_MOST_CONSTANTS]]
    }
    value, constant = max(
        ((value, one) for value, one in tried.items() if one),
        key=lambda pair: (pair[1].winning_rate, pair[1].advantage_probability),
    )
    name = people.scale.name(value)
    row = {key: getattr(found, key) for key in _TESTED} | {"constant": name}
    row |= {f"constant_{key}": getattr(constant, key) for key in _TESTED}
    return row | {"epsilon": epsilon, "model_verdict": _verdict(found, constant, name)}


def _verdict(model: AltTest, constant: AltTest, answer: str) -> str:
    beats = f"it beats {round(model.winning_rate * model.people)} of {model.people} people"
    verdict = (
        f"The model passes the test: {beats}." if model.passes else f"The model may not stand in for people: {beats}."
    )
    if constant.passes:
        is_ahead = (constant.winning_rate, constant.advantage_probability) > (
            model.winning_rate,
            model.advantage_probability,
        )
        too, ahead = " too" if model.passes else "", ", ahead of the model" if is_ahead else ""
        verdict += f" Warning: always answering {answer} passes{too}{ahead}, so here a pass shows little."
    else:
        verdict += f" The best constant answer, {answer}, does not pass."
    return f"{verdict} With fewer than three people, the test is weak." if model.people < 3 else verdict
