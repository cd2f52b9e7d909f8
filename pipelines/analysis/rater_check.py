"""`raters check`: a row of figures for each rater, and flags that carry their evidence. Nobody is excluded here."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import bdtr

from empdata.corpora.formats.any_file import Source, read_table
from empdata.corpora.store import effort, gold, judgments, raters, scales
from empdata.corpora.store.database import Db, Store
from empdata.pipelines.analysis.rank_stored import position_table
from empdata.reports.agreement.alpha import alpha
from empdata.reports.agreement.rater_evidence import Evidence, evidence, is_straight_lining
from empdata.reports.agreement.token_f1 import by_rater
from empdata.schemas.errors import InputError, counted, quoted
from empdata.schemas.items import LETTERS
from empdata.schemas.outcome import Outcome, Row
from empdata.schemas.protocol import Protocol
from empdata.schemas.ratings import Ratings
from empdata.schemas.scale import number_text, parse_number

# A flag only asks for a look, so it is raised before carelessness is likelier than not, unless the evidence is thin.
FLAG_AT, FLAG_IF_THIN_AT = 0.25, 0.75
_FEWEST = 5
# Alpha without each rater takes a pass over all ratings for each; beyond this, only flagged raters get it.
_MOST_WORK = 50_000_000
Checks = Mapping[str, list[bool]]


def check(
    ratings: Ratings, checks: Checks | None = None, min_accuracy: float = 0.7, biases: Sequence[Row] = ()
) -> Outcome:
    """`biases` has each rater's position bias, where items were compared."""
    ratings.need_raters("`raters check`")
    # Most tokens are unmarked for everyone, which would look like straight-lining. Spans are judged by their F1.
    marked = [by_rater(rated) for rated in ratings.by_question if rated.scale.unit == "token"]
    asked = [
        one.in_pieces(free=True)[0] if one.scale.unit else one
        for one in ratings.by_question
        if one.scale.unit != "token"
    ]
    weighed, bias_of = [(rated, evidence(rated)) for rated in asked], {row["rater"]: row for row in biases}
    of_rater: dict[str, list[tuple[Ratings, Evidence, int]]] = {name: [] for name in ratings.raters}
    sizes = dict(zip(ratings.raters, np.bincount(ratings.rater).tolist(), strict=True))
    for rated, found in weighed:
        for at, name in enumerate(rated.raters):
            of_rater[name].append((rated, found, at))
    seconds, pasted, across = _seconds(ratings), _pasted(ratings.written), _same_across(ratings)
    is_small = sum(_pieces(rated) * len(rated.raters) for rated in ratings.by_question) <= _MOST_WORK
    # A comparison's pieces are in the set's own order, so a rater's lean toward one of them means nothing.
    compared = {rated.name for rated in ratings.by_question if rated.scale.unit}
    rows = []
    for name, parts in sorted(of_rater.items()):
        mine = (checks or {}).get(name, [])
        reasons = [*_from_answers(parts), *_from_habits(name, seconds, pasted, across)]
        reasons += [*_from_marks(name, marked), *_from_places(bias_of.get(name))]
        if mine and bdtr(sum(mine), len(mine), min_accuracy) < 0.05:
            reasons.append(f"gold: passed {sum(mine)} of {len(mine)} checks")
        without = _alphas_without(ratings, name) if is_small or reasons else []
        on_scales = [part for part in parts if part[0].name not in compared]
        rows.append(
            {"rater": name, "ratings": sizes[name]}
            | {"flagged": bool(reasons), "reasons": reasons}
            | {"evidence": "thin" if all(found.is_thin[at] for _, found, at in parts) else "enough"}
            | {
                key: _mean([getattr(found, key)[at] for _, found, at in (parts if key == "correlation" else on_scales)])
                for key in ("bias", "noise", "correlation", "top_share")
            }
            | {"alpha_without": _mean(without), "gold_accuracy": _mean(list(mine))}
            | {"median_seconds": seconds["median"].get(name), "pasted": pasted["mean"].get(name)}
            | ({"token_f1": _mean([one[name][0] for one in marked if name in one])} if marked else {})
            | ({"first_place": bias_of.get(name, {}).get("first")} if biases else {})
            | {"excluded": name in ratings.excluded}
        )
    overall = _mean([alpha(rated, interval=False).value for rated in ratings.by_question])
    notes = []
    if overall is not None:
        over = " (the mean over the questions)" if len(ratings.scales) > 1 else ""
        notes.append(f"With everyone, alpha is {overall:.3f}{over}.")
    if thin := sum(row["evidence"] == "thin" for row in rows):
        notes.append(
            f"{thin} of {counted(len(rows), 'rater')} share too few items with others, or agreement is too low, to "
            "judge them. An unflagged one may still be careless."
        )
    if any(row["flagged"] for row in rows):
        notes.append("Nobody was excluded. Read a flagged rater's work first: it may be an honest minority view.")
    return Outcome({"alpha": overall}, ratings.notes + notes, rows)


def check_stored(store: Store, protocol: Protocol, ratings: Ratings, min_accuracy: float) -> Outcome:
    """With the workspace's gold items, and each rater's account beside the pseudonym."""
    with store.read() as db:
        checks, names = gold_results(db, protocol), {row["rater_id"]: row["account"] for row in raters.every(db)}
    outcome = check(ratings, checks, min_accuracy, position_table(store, protocol))
    return replace(
        outcome, table=[{"rater": row["rater"], "name": names[row["rater"]]} | row for row in outcome.table or []]
    )


def gold_results(db: Db, protocol: Protocol) -> Checks:
    """Each answer is graded on the scale of the version that the rater saw."""
    known, found, rows = gold.every(db, protocol.name), defaultdict(list), effort.answers_to_checks(db, protocol)
    gold_by_version = {
        version: scales.load_gold(db, judgments.stored_protocol(db, version))[0]
        for version in {version for row in rows for version in row["versions"]}
    }
    for row in rows:
        item_id, versions = row["item_id"], dict(zip(row["questions"], row["versions"], strict=True))
        if known[item_id]["round"] != "practice" and all(item_id in gold_by_version[one] for one in row["versions"]):
            expected = {
                name: gold_by_version[versions[name]][item_id]["answers"][name] if name in versions else accepted
                for name, accepted in known[item_id]["answers"].items()
            }
            given = dict(zip(row["questions"], row["answers"], strict=True))
            found[row["rater_id"]].append(protocol.passes(expected, given))
    return found


def gold_of_file(ratings: Ratings, source: Source) -> Checks:
    """From a table of items and their right answers, in a column called gold or after each question."""

    def spelled(answer: str) -> str:
        number = parse_number(answer.replace(",", "."))
        return answer.strip().casefold() if number is None else number_text(number)

    table, found = read_table(source, ["item", "gold"]), defaultdict(list)
    for rated in ratings.by_question:
        if (at := table.find(rated.name, "gold")) is None:
            continue
        right: dict[str, set[str]] = {}
        for index, (item, cell) in enumerate(zip(table.columns[table.need("item")], table.columns[at], strict=True)):
            accepted = set(map(spelled, cell.split("|")))
            if cell.strip() and right.setdefault(item.strip(), accepted) != accepted:
                raise InputError(f"{table.where(index)}: item {quoted(item)} has two gold answers. Keep one.")
        for item, rater, value in zip(rated.item, rated.rater, rated.value, strict=True):
            if rated.items[item] in right:
                found[rated.raters[rater]].append(spelled(rated.scale.name(value)) in right[rated.items[item]])
    if not any(map(any, found.values())):
        raise InputError(f"{table.name}: no rating matches a gold answer. Check its columns item and gold.")
    return found


def _pieces(rated: Ratings) -> int:
    """How many values alpha goes through: one for each rating, or for each of its tokens or candidates."""
    if not rated.scale.unit:
        return len(rated)
    return sum(len(rated.scale.pieces[int(word)].values) for word in rated.value)


def _alphas_without(ratings: Ratings, name: str) -> list[float | None]:
    """For each question that the rater answered."""
    others = [(rated, (rated.raters != name)[rated.rater]) for rated in ratings.by_question]
    return [alpha(rated.where(keep), interval=False).value for rated, keep in others if not keep.all()]


def _from_answers(parts: list[tuple[Ratings, Evidence, int]]) -> list[str]:
    if not parts:
        return []
    reasons = [
        f"straight-lining: {found.top_share[at]:.0%} of their answers to {rated.name} are "
        f"{rated.scale.name(found.top_answer[at])}, on {found.shared[at]} items where others vary"
        for rated, found, at in parts
        if is_straight_lining(found)[at]
    ]
    # The mean over questions, since one rater's answers to an item's questions are no independent evidence.
    guessing, backward = (
        np.mean([getattr(found, key)[at] for _, found, at in parts]) for key in ("guessing", "reversed")
    )
    rated, found, at = max(parts, key=lambda part: part[1].guessing[part[2]] + part[1].reversed[part[2]])
    if guessing + backward > (FLAG_IF_THIN_AT if found.is_thin[at] else FLAG_AT) or found.reversed[at] > 0.95:
        kind = "reversed scale" if found.reversed[at] > found.guessing[at] else "like guessing"
        reasons.append(
            f"{kind}: on {rated.name} they correlate {found.correlation[at]:.2f} with the others over "
            f"{found.shared[at]} items, where {found.usual_correlation:.2f} is usual"
        )
    return reasons


def _from_marks(name: str, marked: list[dict[str, tuple[float, int]]]) -> list[str]:
    shared = [one for one in marked if name in one and one[name][1] >= 2 * _FEWEST and len(one) > 2]
    own = _mean([one[name][0] for one in shared])
    usual = _mean([float(np.median([f1 for other, (f1, _) in one.items() if other != name])) for one in shared])
    if own is None or usual is None or own >= usual / 3:
        return []
    return [f"spans: their marks have an F1 of {own:.2f} against the others', where {usual:.2f} is usual"]


def _from_places(bias: Row | None) -> list[str]:
    if not bias or not bias["flagged"]:
        return []
    return [
        f"position: they favour {LETTERS[bias['favoured_place'] - 1]}, whatever stands there. "
        f"A won {bias['first']:.0%} of their {bias['answers']} choices, where {bias['expected']:.0%} is expected"
    ]


def _from_habits(name: str, seconds: pd.DataFrame, pasted: pd.DataFrame, across: pd.DataFrame) -> list[str]:
    reasons = []
    if (
        seconds["size"].get(name, 0) >= _FEWEST
        and seconds["median"][name] < (usual := seconds["median"].drop(name).median()) / 4
    ):
        reasons.append(f"speed: {seconds['median'][name]:.1f} s an item, where {usual:.1f} s is usual")
    if pasted["size"].get(name, 0) >= _FEWEST and pasted["mean"][name] >= 0.5:
        reasons.append(
            f"pasted: {pasted['mean'][name]:.0%} of their {pasted['size'][name]} explanations repeat another one"
        )
    if (
        across["size"].get(name, 0) >= 4 * _FEWEST
        and across["mean"][name] >= 0.95
        and (usual := across["mean"].drop(name).median()) < 0.5
    ):
        reasons.append(
            f"straight-lining: one answer for all questions on {across['mean'][name]:.0%} of items, "
            f"where {usual:.0%} is usual"
        )
    return reasons


def _seconds(ratings: Ratings) -> pd.DataFrame:
    seconds = pd.to_numeric(ratings.column("seconds"), errors="coerce").astype(float)
    timed = pd.DataFrame({"item": ratings.item, "rater": ratings.raters[ratings.rater], "seconds": seconds})
    return timed.drop_duplicates(["item", "rater"]).dropna().groupby("rater")["seconds"].agg(["median", "size"])


def _same_across(ratings: Ratings) -> pd.DataFrame:
    ratings = ratings.where(np.array([not scale.unit for scale in ratings.scales.values()])[ratings.question])
    long = pd.DataFrame({"item": ratings.item, "rater": ratings.raters[ratings.rater], "value": ratings.value})
    per_item = long.groupby(["rater", "item"])["value"].agg(["nunique", "size"])
    return (per_item["nunique"][per_item["size"] >= 3] == 1).groupby("rater").agg(["mean", "size"])


def _pasted(written: pd.DataFrame) -> pd.DataFrame:
    """A rater's own repeats, and others' words where they are too long to be the same by chance."""
    asked = written[~written["question"].astype(str).str.contains("comment|feedback", case=False)]
    plain = asked.assign(value=[" ".join(str(text).casefold().split()).strip(".!") for text in asked["value"]])
    is_long = np.array([len(text) > 40 for text in plain["value"]], dtype=bool)
    repeats = plain.duplicated(["rater", "value"], keep=False) | (plain.duplicated("value", keep=False) & is_long)
    return repeats.groupby(plain["rater"]).agg(["mean", "size"])


def _mean(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None and np.isfinite(value)]
    return float(np.mean(known)) if known else None
