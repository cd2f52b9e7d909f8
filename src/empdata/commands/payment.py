"""What raters are owed."""

from datetime import UTC, date, datetime
from typing import TYPE_CHECKING, Annotated

from empdata.commands.declaration import Flag, command
from empdata.commands.display import Run, print_table, rows
from empdata.commands.flags import DryRun, Out, output_path
from empdata.schemas.errors import InputError, quoted
from empdata.schemas.outcome import Outcome

if TYPE_CHECKING:
    from empdata.study import Study

_ALWAYS_SHOWN = ("rater", "items", "minutes", "owed")
_HIGHEST_RATE = 1e9


def _show(run: Run) -> None:
    found, paid = rows(run), run.counts
    if not found:
        return print(
            f"Nobody has done any work {'then' if run.arguments['since'] or run.arguments['before'] else 'yet'}."
        )
    shown = [name for name in found[0] if name in _ALWAYS_SHOWN or any(row[name] for row in found)]
    for row in found:
        row |= {key: "unknown" if row[key] is None else f"{row[key]:,.2f}" for key in ("minutes", "owed", "hourly")}
    print_table([{name: row[name] for name in shown} for row in found])
    is_piece_rate = paid["basis"] == "per_item" and paid["hourly"] is not None
    hourly = f" For the median rater, that comes to {paid['hourly']:,.2f} an hour." if is_piece_rate else ""
    return print(f"\nYou owe {paid['total']:,.2f} in all.{hourly}")


@command("pay", show=_show, json=rows)
def pay(
    study: "Study",
    *,
    hourly: Annotated[float | None, Flag("What an hour of work pays.")] = None,
    per_item: Annotated[float | None, Flag("What one item pays.")] = None,
    cap: Annotated[
        float | None,
        Flag("The most minutes that one item counts for. Default: 3 times the median, and at least 10.", "MINUTES"),
    ] = None,
    since: Annotated[str | date | None, Flag("Only work from this day on, such as 2025-03-10, in UTC.", "DATE")] = None,
    before: Annotated[str | date | None, Flag("Only work before this day.", "DATE")] = None,
    out: Out = None,
    record: Annotated[bool, Flag("Record this rate for the card of the next release.")] = False,
    dry_run: DryRun = False,
) -> Outcome:
    """Give each rater's items, active minutes and the sum owed. Example: empdata pay --hourly 15"""
    from empdata.pipelines.analysis.pay import Terms, pay

    rate = per_item if hourly is None else hourly
    if rate is None or (hourly is not None and per_item is not None):
        raise InputError("Give either --hourly or --per-item, as in `empdata pay --hourly 15`.")
    if not 0 <= rate <= _HIGHEST_RATE:
        flag = "--per-item" if hourly is None else "--hourly"
        raise InputError(f"{flag} is {rate:g}, but takes an amount from 0 to {_HIGHEST_RATE:,.0f}.")
    if cap is not None and not cap > 0:
        raise InputError(f"--cap is {cap:g}, but takes a number of minutes above 0.")
    start, end = _moment("--since", since), _moment("--before", before)
    if start and end and start >= end:
        raise InputError(f"--since {since} is not earlier than --before {before}, so no work lies between them.")
    terms = Terms("per_item" if hourly is None else "hourly", float(rate), cap, start, end)
    return pay(study.store, study.config.ratings.kinds, terms, output_path(out), record=record, dry_run=dry_run)


def _moment(flag: str, given: str | date | None) -> datetime | None:
    """In UTC and without a zone, as the store has its times."""
    if given is None:
        return None
    try:
        moment = datetime.fromisoformat(str(given).strip())
    except ValueError as error:
        raise InputError(
            f"{flag} is {quoted(given)}, but takes a date as year-month-day, such as 2025-03-10."
        ) from error
    return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
