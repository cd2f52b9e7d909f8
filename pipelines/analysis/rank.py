"""`rank`: scores from comparisons, wherever they were read."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from empdata.corpora.formats.writing import write_csv
from empdata.reports.ranking.balance import is_balanced
from empdata.reports.ranking.bradley_terry import bradley_terry
from empdata.reports.ranking.counting import counting
from empdata.reports.ranking.groups import connected_groups
from empdata.reports.ranking.position import position_bias
from empdata.reports.ranking.reliability import split_half
from empdata.reports.ranking.scores import Scores
from empdata.schemas.comparisons import Comparisons
from empdata.schemas.design import StudyDesign
from empdata.schemas.errors import InputError, counted, listing, quoted, suggestion
from empdata.schemas.outcome import Outcome, Row

METHODS = {"counting": counting, "bradley-terry": bradley_terry}
COLUMNS = ("candidate", "score", "score_ci", "score_se", "rank", "comparisons", "connected_group")
_CSV_COLUMNS = ("candidate", "score", "score_ci_low", "score_ci_high", *COLUMNS[3:])
# Bradley-Terry's search is no more exact, so a smaller difference between two scores is a tie.
_TIE = 1e-5


@dataclass(frozen=True)
class RankOptions:
    # Default: counting for a balanced design without top-ups, else bradley-terry.
    method: str | None = None
    # For the random halves of the reliability.
    seed: int = 0
    out: Path | None = None
    fixed_raters: bool = False

    def __post_init__(self) -> None:
        if self.method is not None and self.method not in METHODS:
            raise InputError(
                f"--method is {quoted(self.method)}, but the methods are {' and '.join(METHODS)}."
                f"{suggestion(self.method, METHODS)}"
            )
        if self.seed < 0:
            raise InputError(f"--seed is {self.seed}, but takes a whole number from 0 up.")


def rank(c: Comparisons, options: RankOptions, first_pass: Comparisons | None = None) -> Outcome:
    """The table has a row for each candidate, the best first. `first_pass` is `c` without its top-ups."""
    if not len(c):
        raise InputError("There are no comparisons to rank yet.")
    first_pass = c if first_pass is None else first_pass
    is_topped_up = len(first_pass) < len(c)
    c = replace(c, design=replace(c.design, fixed_raters=options.fixed_raters))
    default_method = choose_method(c, is_topped_up=is_topped_up)
    method = options.method or default_method
    table = _score_rows(c, METHODS[method](c))
    # In these many small fits, threads only wait for each other, and on a busy machine for seconds.
    with threadpool_limits(1):
        reliability = split_half(
            replace(first_pass, design=StudyDesign()), partial(METHODS[method], intervals=False), options.seed
        )
    biases = position_rows(c)

    notes = [*_unconnected(table), *_without_interval(table), *favoured_places(biases)]
    if default_method != "counting" and options.method != default_method:
        reason = "Top-ups match candidates of like strength" if is_topped_up else "The design is unbalanced"
        advice = "Use --method bradley-terry." if options.method else "These are Bradley-Terry scores, in logits."
        notes.append(f"{reason}, which biases counting. {advice}")
    notes.append(f"Each score has a 95% interval. {c.design.describe_rater_scope()}")
    if reliability.value is None:
        notes.append(f"Reliability is undefined: {reliability.note}.")
    elif is_topped_up:
        notes.append(f"Reliability is that of the {counted(len(first_pass), 'comparison')} from before the top-ups.")
    if options.out:
        write_csv(options.out, _CSV_COLUMNS, map(_with_ends, table))
    counts = {
        "method": method,
        "comparisons": len(c),
        "candidates": len(table),
        "connected_groups": table[-1]["connected_group"],
        "reliability": reliability.value,
        "position_bias": biases,
    }
    return Outcome(counts, notes, table, COLUMNS)


def choose_method(c: Comparisons, *, is_topped_up: bool) -> str:
    """Return the default method. Counting ignores how strong the opponents were, so it needs a balanced design."""
    return "counting" if not is_topped_up and is_balanced(c) else "bradley-terry"


def _score_rows(c: Comparisons, scores: Scores) -> list[Row]:
    """Ranks count within a connected group, and equal scores share one. Group 1 is the largest."""
    seen = np.flatnonzero(scores.comparisons)
    linked = pd.factorize(connected_groups(c)[seen])[0]
    group = np.argsort(np.argsort(-np.bincount(linked), kind="stable"))[linked] + 1
    rows: list[Row] = []
    for place in np.lexsort((-scores.score[seen], group)):
        at, number = seen[place], int(group[place])
        if not rows or rows[-1]["connected_group"] != number:
            start = len(rows)
        is_tied = len(rows) > start and rows[-1]["score"] - scores.score[at] < _TIE
        has_interval = np.isfinite(scores.low[at])
        rows.append(
            {
                "candidate": c.names[at],
                "score": float(scores.score[at]),
                "score_ci": [float(scores.low[at]), float(scores.high[at])] if has_interval else None,
                "score_se": float(scores.standard_error[at]) if has_interval else None,
                "rank": rows[-1]["rank"] if is_tied else len(rows) - start + 1,
                "comparisons": int(scores.comparisons[at]),
                "connected_group": number,
            }
        )
    return sorted(rows, key=lambda row: (row["connected_group"], row["rank"], row["candidate"]))


def _with_ends(row: Row) -> Row:
    low, high = row["score_ci"] or (None, None)
    return row | {"score_ci_low": low, "score_ci_high": high}


def position_rows(c: Comparisons) -> list[Row]:
    if c.rater is None:
        return []
    from empdata.reports.inference.significance import holm

    answers: dict[str, list[list[int]]] = defaultdict(list)
    for rater, tiers, candidates in zip(c.rater, c.tiers.tolist(), c.candidates.tolist(), strict=True):
        if rater is not None:
            answers[rater].append([tier for tier, candidate in zip(tiers, candidates, strict=True) if candidate >= 0])
    biases = {rater: position_bias(answers[rater]) for rater in sorted(answers)}
    # Among many raters, some would pass an uncorrected test by chance.
    adjusted = holm([bias.p for bias in biases.values()])
    return [
        {
            "rater": rater,
            "answers": bias.answers,
            "first": bias.first,
            "expected": bias.expected,
            "favoured_place": None if bias.favoured is None else bias.favoured + 1,
            "p": bias.p,
            "p_holm": p_holm,
            "flagged": p_holm is not None and p_holm < 0.05,
        }
        for (rater, bias), p_holm in zip(biases.items(), adjusted, strict=True)
    ]


def _unconnected(table: list[Row]) -> list[str]:
    if (groups := table[-1]["connected_group"]) == 1:
        return []
    return [
        f"The candidates fall into {groups:,} unconnected groups: no chain of comparisons links "
        f"{quoted(table[0]['candidate'])} with {quoted(table[-1]['candidate'])}, for example. Scores can be compared "
        "only within a group, and ranks start at 1 in each. For one ranking, add comparisons across the groups."
    ]


def _without_interval(table: list[Row]) -> list[str]:
    if not (names := [quoted(row["candidate"]) for row in table if row["score_ci"] is None]):
        return []
    return [
        f"There is no interval for {listing(names, 3)}. It takes comparisons with another candidate, and where "
        "comparisons share a prompt or the same items, at least two different ones."
    ]


def favoured_places(biases: list[Row], *, is_shuffled: bool = False) -> list[str]:
    if not (flagged := [f"{row['rater']} (place {row['favoured_place']})" for row in biases if row["flagged"]]):
        return []
    found = f"{counted(len(flagged), 'rater')} chose one place more often than chance explains: {listing(flagged)}."
    if is_shuffled:
        return [f"{found} The order was shuffled, so that is position bias."]
    return [
        f"{found} If the order was shuffled, that is position bias; if not, the better candidates may have stood there."
    ]
