"""Differences from a baseline as columns: Holm's correction over all of them, and a plain sentence for each."""

from collections.abc import Sequence
from dataclasses import dataclass

from empdata.reports.estimate import Estimate
from empdata.reports.inference.significance import LEVEL, holm
from empdata.reports.render.tables import digits_for, figure
from empdata.schemas.design import StudyDesign
from empdata.schemas.errors import quoted
from empdata.schemas.outcome import Row
from empdata.schemas.scores import WINS


@dataclass(frozen=True)
class Difference:
    group: str
    baseline: str
    measure: str
    # None for the baseline itself.
    estimate: Estimate | None
    # If its intervals don't cover new raters, the verdict says so.
    design: StudyDesign | None = None


def with_differences(rows: Sequence[Row], differences: Sequence[Difference]) -> list[Row]:
    """Each row with its difference. Its `note` comes last, and else says why there is no difference."""
    estimates = [one.estimate or Estimate(None) for one in differences]
    tested = [one.p for one in estimates if one.p is not None]
    corrected, table = iter(holm(tested)), []
    for row, one, found in zip(rows, differences, estimates, strict=True):
        p_holm = None if found.p is None else next(corrected)
        verdict = _verdict(one, p_holm, len(tested))
        if p_holm is not None and one.design and not one.design.covers_new_raters:
            verdict += f" {one.design.describe_rater_scope()}"
        table.append(
            {key: cell for key, cell in row.items() if key != "note"}
            | {"baseline": one.baseline, "difference": found.value, "difference_se": found.standard_error}
            | found.columns("difference")
            | {"p": found.p, "p_holm": p_holm, "verdict": verdict}
            | {"note": row["note"] or found.note}
        )
    return table


def _verdict(one: Difference, p_holm: float | None, tests: int) -> str:
    found, group, baseline = one.estimate, quoted(one.group), quoted(one.baseline)
    if found is None:
        return f"{group} is the baseline."
    if found.value is None or found.interval is None or p_holm is None:
        return f"No comparison: {found.note}."
    digits = digits_for(found.interval)
    near, far = (figure(end, digits) for end in sorted(map(abs, found.interval)))
    size, interval = figure(abs(found.value), digits), f"(95% CI {near} to {far})"
    is_holm_only = found.p is not None and found.p < LEVEL <= p_holm
    after = f" after Holm's correction for {tests} tests" if is_holm_only else ""
    if one.measure == WINS and (p_holm < LEVEL or is_holm_only):
        ahead, behind = (group, baseline) if found.value > 0 else (baseline, group)
        share = f"its adjusted share of wins is {size} higher {interval}"
        # `rank`, whose intervals are not corrected, may show these two far apart.
        if is_holm_only:
            return f"{ahead} ranks above {behind}: {share}, though that is not significant{after}."
        return f"{ahead} is preferred to {behind}: {share}."
    if p_holm >= LEVEL:
        return f"No difference was found between {group} and {baseline}{after}, but one of up to {far} is possible."
    way = "higher" if found.value > 0 else "lower"
    return f"The {one.measure} is {size} {way} for {group} than for {baseline} {interval}."
