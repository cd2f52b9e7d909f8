"""Agreement in each round of a study, and how it changed from one to the next."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING

from empdata.corpora.ratings.reading import natural
from empdata.pipelines.analysis.agreement import OVERALL, agreement, with_all_keys
from empdata.reports.agreement.alpha import alpha
from empdata.reports.agreement.change import change
from empdata.reports.agreement.summary import AgreementOptions
from empdata.reports.estimate import Estimate
from empdata.reports.render.tables import figure
from empdata.schemas.outcome import Outcome, Row
from empdata.schemas.ratings import Ratings

if TYPE_CHECKING:
    from empdata.corpora.store.database import Store

NAMES = ("round", "study_round")


def by_round(rounds: Mapping[str, Ratings], options: AgreementOptions | None = None, split: str = OVERALL) -> list[Row]:
    """The rows of `agreement` with each round as a `group`, and alpha's `change` from the question's round before."""
    rows, last = [], dict[str, tuple[Row, Ratings]]()
    for name, given in rounds.items():
        ratings = (given if split == OVERALL else given.where(given.has("split", split))).first_pass
        if not ratings:
            continue
        for rated, found in zip(ratings.by_question, agreement(ratings, OVERALL, options).table or [], strict=True):
            row = {"question": rated.name, "split": split, "group": name} | found | {"split": split}
            moved = Estimate(None)
            if rated.name in last:
                before, earlier = last[rated.name]
                moved = change(_alpha(before), _alpha(row), earlier.counted, rated.counted)
            last[rated.name] = row, rated
            rows.append(row | moved.columns("change"))
    return rows


def with_rounds(whole: Outcome, rounds: Mapping[str, Ratings], options: AgreementOptions, split: str | None) -> Outcome:
    """`whole` is agreement over all rounds that count."""
    overall = [row for row in whole.table or [] if row["split"] == (split or OVERALL)]
    rows = [
        {"question": row["question"], "split": row["split"], "group": OVERALL} | row | Estimate(None).columns("change")
        for row in overall
    ]
    return replace(whole, table=with_all_keys(rows + by_round(rounds, options, split or OVERALL)))


def of_groups(ratings: Ratings) -> dict[str, Ratings]:
    """The rounds that a file's column names."""
    return {name: ratings.where(ratings.has("group", name)) for name in sorted(ratings.distinct("group"), key=natural)}


def of_wordings(store: Store, ratings: Ratings) -> dict[str, Ratings]:
    """Where no round has a name, each version of the protocol stands for one, if there are several."""
    if len(used := ratings.distinct("version")) < 2:
        return {}
    # Here, so that agreement on files doesn't wait for DuckDB to load.
    from empdata.corpora.store.versions import oldest_first

    with store.read() as db:
        versions = [version for version in oldest_first(db) if version in used]
    found = {f"wording {at}": ratings.where(ratings.has("version", one)) for at, one in enumerate(versions, 1)}
    return found if len(found) > 1 else {}


def rewording_notes(rounds: Mapping[str, Ratings]) -> list[str]:
    """A pooled alpha would hide what a rewording did."""
    questions: dict[str, dict[str, Ratings]] = {}
    for name, ratings in rounds.items():
        for rated in ratings.counted.first_pass.by_question:
            questions.setdefault(rated.name, {})[name] = rated
    return [
        f"{question}: the protocol's wording differs between rounds. Alpha is "
        + ", ".join(f"{figure(alpha(rated, interval=False).value, 2)} in {name}" for name, rated in own.items())
        + ". `empdata agreement --by round` gives the change."
        for question, own in questions.items()
        if any(first.distinct("version") != second.distinct("version") for first, second in pairwise(own.values()))
    ]


def _alpha(row: Row) -> Estimate:
    return Estimate(row["alpha"], row["alpha_ci"] and (row["alpha_ci"][0], row["alpha_ci"][1]))
