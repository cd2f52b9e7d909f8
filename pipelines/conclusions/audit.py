"""`sample-audit`: which of a model's items people should rate, more of them where the model is unsure."""

from collections.abc import Collection, Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from empdata.corpora.formats.any_file import Source
from empdata.corpora.formats.writing import write_csv
from empdata.corpora.sources.audit_file import COLUMNS, RANDOM_SAMPLE, read_audit
from empdata.corpora.store import audits, judgments, meta, remotes
from empdata.corpora.store.database import Store
from empdata.pipelines.conclusions.model_raters import Models, of_people, select_unanswered
from empdata.pipelines.rating.tasks import ratable
from empdata.reports.inference.prediction_powered import chances, draw
from empdata.schemas.errors import InputError, counted, listing
from empdata.schemas.outcome import Outcome
from empdata.schemas.protocol import Protocol
from empdata.schemas.ratings import Floats, Mask, Ratings
from empdata.schemas.records import Chance

# How many seeds and budgets are tried to recognise a sample, and the most items for which all of them are.
_REPLAY_COUNT, _MAX_REPLAYED_ITEMS = 128, 50_000
# A likelihood ratio of 100 counts as proof of how a sample was drawn.
_DECISIVE_LOG_RATIO = np.log(100)


def audit_files(ratings: Ratings, models: Models, budget: int, seed: int, out: Path | None) -> Outcome:
    if out is None:
        raise InputError("Give --out CSV, so that `empdata estimate --audit CSV` can read each item's chance.")
    ratings, notes = ratings.counted, of_people(ratings, models).notes
    answers = _answers(ratings, models.chosen)
    rated = set(of_people(ratings, models).items)
    sample = _sample(_list_items(ratings, models), rated, {}, answers, _ordered(ratings), budget, seed, notes)
    return _outcome(sample, out, notes)


def select_file_audit(ratings: Ratings, models: Models, source: Source | None) -> Mapping[str, Chance]:
    """Return the audit in --audit, or else in the rating files' own columns. A simple random sample has none."""
    if source is None and not ratings.audit:
        _check_equal_probabilities(ratings, models)
    if source is None:
        if ratings.audit and not any(row["drawn"] for row in ratings.audit.values()):
            raise InputError(
                "No row has `drawn` true. Give the whole file that `sample-audit --out` wrote, with --audit."
            )
        return ratings.audit
    if not isinstance(source, str | Path) or str(source) != RANDOM_SAMPLE:
        return read_audit(source)
    if len({row["chance"] for row in ratings.audit.values()}) > 1:
        raise InputError(f"--audit is {RANDOM_SAMPLE}, but the files have unequal values of `chance`. Leave it out.")
    return {}


def _check_equal_probabilities(ratings: Ratings, models: Models) -> None:
    """Raise InputError if the items that people rated in files may be an audit with unequal probabilities.

    With the chosen models, that is assumed if `sample-audit` would draw so, unless the sample proves otherwise. With
    all models in the files, of which the user chose some, it takes proof.
    """
    ratings = ratings.counted
    if len(models.every) < 2:
        return
    items = _list_items(ratings, models)
    is_rated = pd.Index(items, dtype=object).isin(of_people(ratings, models).items)
    if is_rated.all() or not is_rated.any():
        return
    thresholds = {frozenset(models.every): _DECISIVE_LOG_RATIO, frozenset(models.chosen): -_DECISIVE_LOG_RATIO}
    for raters, threshold in thresholds.items():
        if len(raters) < 2:
            continue
        doubt = _doubt(items, _answers(ratings, raters), _ordered(ratings), [])
        probability = chances(doubt, int(is_rated.sum()), np.ones(len(items), bool))
        if np.ptp(probability) < 1e-9:
            continue
        if _compute_log_likelihood_ratio(probability, is_rated) > threshold or _matches_a_draw(doubt, is_rated):
            raise InputError(
                f"`empdata sample-audit` prefers the items on which {listing(sorted(raters))} differ, and the items "
                "that people rated may be such a sample. Without each item's chance, the estimate would be biased.\n"
                "Give the file that `sample-audit --out` wrote, with --audit CSV. If the items are a simple random "
                f"sample, give --audit {RANDOM_SAMPLE}."
            )


def _compute_log_likelihood_ratio(probability: Floats, is_rated: Mask) -> float:
    """Return the evidence that `is_rated` was drawn with `probability`, against equal probabilities."""
    share, clipped = is_rated.mean(), probability.clip(max=0.99)
    return float(np.log(np.where(is_rated, clipped / share, (1 - clipped) / (1 - share))).sum())


def _matches_a_draw(doubt: Floats, is_rated: Mask) -> bool:
    """Return whether `is_rated` is the whole draw of a common seed, or most of a draw with the default seed."""
    rated_count, is_free = int(is_rated.sum()), np.ones(len(doubt), bool)
    draws = [(rated_count, seed) for seed in range(_REPLAY_COUNT)]
    larger_budgets = range(rated_count + 1, rated_count + min(rated_count, _REPLAY_COUNT) + 1)
    # A draw of most items would hold a small random sample by accident.
    draws += [(budget, 0) for budget in larger_budgets if rated_count * np.log10(budget / len(doubt)) < -6]
    return any(
        draw(chances(doubt, budget, is_free), seed)[is_rated].all()
        for budget, seed in (draws if len(doubt) <= _MAX_REPLAYED_ITEMS else draws[:1])
    )


def _list_items(ratings: Ratings, models: Models) -> list[str]:
    """Return the files' items, with those whose only rows are a model's without an answer."""
    unanswered = (select_unanswered(ratings, models, question, ratings.items) for question in ratings.unanswered)
    return sorted({*ratings.items, *(item for rows in unanswered for item in rows["item"])})


def audit_stored(
    store: Store, protocol: Protocol, ratings: Ratings, models: Models, budget: int, seed: int, out: Path | None
) -> Outcome:
    """Until people have begun on the sample, it is drawn anew, and a budget of 0 ends it. Then it only grows."""
    notes = list[str]()
    rated = set(of_people(ratings.counted, models).items)
    with store.write() as db:
        earlier = audits.of_protocol(db, protocol.name)
        if not any(row["drawn"] and item in rated for item, row in earlier.items()):
            earlier = {}
        if not budget and not earlier:
            audits.replace(db, protocol.name, [])
            return Outcome({"items": 0}, ["There is no audit now, so `push` sends every item."], [], ("item", "chance"))
        sendable = {item["item_id"] for item in ratable(db, protocol) if item["kept"]}
        items = sorted(sendable or ratings.items)
        answers = pd.DataFrame(judgments.of_models(db, protocol, models.chosen), columns=["question", "item", "value"])
        sample = _sample(items, rated, earlier, answers, _ordered(ratings), budget, seed, notes)
        audits.replace(db, protocol.name, sample)
        meta.add_run(db, "sample-audit", protocol=protocol.name, budget=budget, seed=seed, models=sorted(models.chosen))
        if not sendable:
            notes.append("These items came with imported ratings and no texts, so `push` can't send them.")
        outcome = _outcome(sample, out, notes)
        outcome.counts["target"] = (remotes.last_target(db) or "web") if sendable else None
    return outcome


def _sample(
    items: list[str],
    rated: Collection[str],
    earlier: Mapping[str, Chance],
    answers: pd.DataFrame,
    ordered: Collection[str],
    budget: int,
    seed: int,
    notes: list[str],
) -> list[Chance]:
    """An item that an earlier draw passed over has two chances, and its `chance` is that of either."""
    before = {item: earlier.get(item) or Chance(item=item, chance=float(item in rated), drawn=False) for item in items}
    have = sum(row["drawn"] for row in before.values())
    free = [item for item, row in before.items() if not row["drawn"] and row["chance"] < 1]
    if budget < max(have, 1):
        raise InputError(
            f"--budget is {budget}, but people have begun on a sample of {counted(have, 'item')}. It can only grow."
            if have
            else "--budget is the number of items that people should rate. Give 1 or more, such as 100."
        )
    if not have and not free:
        raise InputError(
            "People have rated every item, so there is nothing to audit. `empdata compare` gives the means."
        )
    if budget - have > len(free):
        notes.append(f"There are only {counted(have + len(free), 'item')} that people hadn't rated, so all are drawn.")
    if known := len(before) - have - len(free):
        notes.append(f"People had rated {counted(known, 'item')} before the audit. They count, and cost no budget.")
    if more := min(budget - have, len(free)):
        open_items = [item for item, row in before.items() if row["chance"] < 1]
        doubt = _doubt(open_items, answers, ordered, notes)
        is_free = np.array([not before[item]["drawn"] for item in open_items])
        chance = chances(doubt, more, is_free)
        is_drawn = draw(chance * is_free, seed + have)
        for item, own, drawn in zip(open_items, chance.tolist(), is_drawn.tolist(), strict=True):
            row = before[item]
            before[item] = Chance(
                item=item, chance=min(row["chance"] + (1 - row["chance"]) * own, 1), drawn=row["drawn"] or drawn
            )
    if late := sum(not row["chance"] for row in before.values()):
        notes.append(f"{counted(late, 'item')} came after the audit. A larger --budget takes them in.")
    return [row for row in before.values() if row["chance"]]


def _doubt(items: list[str], answers: pd.DataFrame, ordered: Collection[str], notes: list[str]) -> Floats:
    """How far the model's answers to an item scatter, each question on one footing. No answer is the most doubt."""
    found = np.zeros(len(items))
    for question, own in answers.groupby("question"):
        numbers = pd.to_numeric(own["value"], errors="coerce")
        if question in ordered and numbers.notna().all():
            spread = numbers.groupby(own["item"]).var(ddof=0)
        else:
            shares = own.groupby("item")["value"].value_counts(normalize=True)
            spread = 1 - (shares**2).groupby(level="item").sum()
        if (most := spread.max()) > 1e-12:
            doubt = spread.reindex(items).fillna(most).to_numpy()
            found += doubt / (doubt.mean() or 1)
    if unrated := len(set(items) - set(answers["item"].unique().tolist())):
        notes.append(
            f"The model has no answer for {unrated:,} of {counted(len(items), 'item')}. It is no help on those, so let "
            "it rate them too."
        )
    if not found.any():
        notes.append(
            "Nothing shows where the model is unsure, so every item has the same chance. That takes answers that "
            "differ: from `empdata annotate --samples 5`, or from several models."
        )
    return found


def _answers(ratings: Ratings, raters: Collection[str]) -> pd.DataFrame:
    own = ratings.where(ratings.by_raters(raters))
    return pd.DataFrame(
        {"question": np.array(list(own.scales))[own.question], "item": own.items[own.item], "value": own.value}
    )


def _ordered(ratings: Ratings) -> set[str]:
    return {name for name, scale in ratings.scales.items() if scale.is_ordered}


def _outcome(sample: list[Chance], out: Path | None, notes: list[str]) -> Outcome:
    if out:
        write_csv(out, COLUMNS, [dict(row) for row in sorted(sample, key=lambda row: not row["drawn"])])
    drawn = {row["item"]: row["chance"] for row in sample if row["drawn"]}
    ends = {"lowest_chance": min(drawn.values()), "highest_chance": max(drawn.values())}
    table = [{"item": item, "chance": chance} for item, chance in drawn.items()]
    return Outcome({"items": len(drawn), "out_of": len(sample)} | ends, notes, table)
