"""`status` as people read it. It counts in one unit, a rater's answers to one item, so that its sums agree."""

from collections import defaultdict
from datetime import datetime

from empdata.commands.display import Run, print_figures, printable
from empdata.schemas.errors import counted, listing
from empdata.schemas.outcome import Row

_MOST_RATERS = 20
_NOT_COUNTED = {
    "excluded": "by excluded raters",
    "not_people": "by models or simulated raters",
    "other_rounds": "of earlier or set-aside rounds",
    "other_items": "of items that are not to be rated, such as imported or dropped ones",
    "incomplete": "that lack an answer to the questions as they now stand",
    "beyond_quota": "beyond their item's quota",
}


def show_status(run: Run) -> None:
    found = run.counts
    print(*map(printable, filter(None, [_done(found), _pace(found), *_asides(found)])), sep="\n")
    if len(found["progress"]) > 1:
        splits = [row | {"split": row["split"] or "none"} for row in found["progress"]]
        print_figures(splits, ["split", "done", "wanted", "complete", "items"])
    if found["by_rater"]:
        print_figures(_raters(found["by_rater"]), title="Raters")
    if found["agreement"]:
        print_figures(_agreement(found["agreement"]), title="Agreement so far (`empdata agreement` explains it)")
    if held := _holdings(found):
        print(f"\nIn the whole workspace: {held}.")


def _done(found: Row) -> str:
    done, wanted = found["done"], found["wanted"]
    if not wanted:
        return f"0 of 0 ratings done: {found['protocol']} has no items to rate yet."
    items, sent, complete = (sum(row[key] for row in found["progress"]) for key in ("items", "sent", "complete"))
    scope = f"round {found['open_round']} of {found['protocol']}" if found["open_round"] else found["protocol"]
    # Rounded down, so that 100% means finished.
    return (
        f"{done:,} of {counted(wanted, 'rating')} done ({100 * done // wanted}%) for {scope}. "
        f"{complete:,} of {counted(items, 'item')} complete" + (f", {sent:,} sent to raters." if done < wanted else ".")
    )


def _pace(found: Row) -> str:
    if not found["per_day"] or found["done"] == found["wanted"]:
        return ""
    pace = f"Lately {found['per_day']:,.{int(found['per_day'] < 10)}f} a day."
    if not found["expected_finish"]:
        return pace
    when = datetime.fromisoformat(found["expected_finish"]).astimezone()
    which = "all but the stuck items" if found["stuck"] else "the rest"
    return f"{pace} At that pace, {which} will be done by {when:%Y-%m-%d %H:%M %Z}."


def _asides(found: Row) -> list[str]:
    lines = []
    if others := found["not_counted"]:
        reasons = "; ".join(f"{count:,} {_NOT_COUNTED[reason]}" for reason, count in others.items())
        lines.append(f"Ratings not counted as done: {reasons}.")
    door = [f"{counted(found['waiting'], 'answer')} waiting for `empdata pull`"] if found["waiting"] else []
    if found["held"]:
        door.append(f"{counted(found['held'], 'item')} open on a rater's screen")
    if door:
        lines.append(f"At the door: {', and '.join(door)}.")
    if flagged := found["flagged_items"]:
        lines.append(f"Raters flagged {counted(flagged, 'item')}: `empdata comments` says why.")
    stuck = defaultdict(list)
    for row in found["stuck"]:
        stuck[row["reason"]].append(row["item"])
    for reason, items in list(stuck.items())[:10]:
        lines.append(f"Stuck: {counted(len(items), 'item')} ({listing(items, 2)}): {reason}.")
    if len(stuck) > 10:
        lines.append(f"{len(found['stuck']):,} items are stuck in all. --json lists them.")
    return lines


def _raters(rows: list[Row]) -> list[Row]:
    """The columns that hold something. A crowd's least busy raters share a row, so that the sums still hold."""
    if len(rows) > _MOST_RATERS:
        rows = sorted(rows, key=lambda row: -row["items"])
        rest = rows[_MOST_RATERS - 1 :]
        sums = {key: sum(row[key] for row in rest) for key in ("items", "done", "checks", "passed")}
        rows[_MOST_RATERS - 1 :] = [dict.fromkeys(rows[0]) | sums | {"rater": f"{len(rest):,} others"}]
    cells = [
        {key: row[key] for key in ("rater", "name", "done")}
        | {"not counted": row["items"] - row["done"] or None}
        | {"checks passed": f"{row['passed']} of {row['checks']}" if row["checks"] else None}
        | {"median seconds": row["median_seconds"], "state": row["state"]}
        for row in rows
    ]
    filled = [name for name in cells[0] if any(row[name] is not None for row in cells)]
    return [{name: row[name] for name in filled} for row in cells]


def _agreement(rows: list[Row]) -> list[Row]:
    from empdata.reports.render.tables import ends, figure

    return [
        {"question": row["question"], "alpha": figure(row["alpha"]), "95% CI": ends(row["alpha_ci"])} for row in rows
    ]


def _holdings(found: Row) -> str:
    parts = [f"{counted(found['texts'], 'text')} ({found['kept']:,} kept)"] if found["texts"] else []
    parts += [counted(found[f"{noun}s"], noun) for noun in ("pair", "label") if found[f"{noun}s"]]
    if aside := found["set_aside"]:
        states = ", ".join(f"{count:,} {state.replace('_', ' ')}" for state, count in aside.items())
        parts.append(f"{counted(sum(aside.values()), 'submission')} set aside ({states})")
    return ", ".join(parts)
