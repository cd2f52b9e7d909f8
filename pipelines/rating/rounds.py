"""Named rounds: which items one takes, and whether its ratings count."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from empdata.annotate.tasks import Task, Work
from empdata.corpora.store import judgments, meta, remotes, rounds
from empdata.corpora.store.database import Db, Store
from empdata.corpora.store.rounds import Round
from empdata.pipelines.rating.tasks import Job, as_counted_in
from empdata.schemas.errors import InputError, counted, listing, quoted, suggestion
from empdata.schemas.outcome import Outcome
from empdata.schemas.protocol import Protocol

COLUMNS = ("name", "items", "ratings", "raters", "wording", "version", "counts", "open", "again")


@dataclass(frozen=True)
class RoundOptions:
    """The flags of `push` that choose among the items."""

    name: str | None = None
    limit: int | None = None
    again: str | None = None

    def __post_init__(self) -> None:
        if self.name is not None and not re.fullmatch(r"\w[\w.-]{0,39}", self.name):
            raise InputError(
                f"--round is {quoted(self.name)}, but takes up to 40 letters, digits, dots and hyphens, as in pilot-1."
            )
        if self.name == "all":
            raise InputError('--round can\'t be "all", which in results means all rounds together. Give another name.')
        if self.limit is not None and self.limit < 1:
            raise InputError(f"--limit is {self.limit}, but takes a number of items from 1 up.")
        if self.again is not None and self.name in (None, self.again):
            raise InputError(
                "--again sends a round's items out in a new one. Give that a name of its own with --round."
            )


def chosen(job: Job, work: Work, options: RoundOptions, *, at_door: bool) -> Work:
    """The part of the work that these flags ask for. Its tasks are in the seed's order, so the first are a sample."""
    name = job.protocol.name
    with job.store.read() as db:
        known, members = rounds.every(db, name), rounds.items(db, name)
        own = judgments.rated_by(db, job.protocol, options.name) if options.name else {}
        sent = remotes.sent_outside_rounds(db, name) if options.limit or options.name else set()
    notes, running = list(work.notes), next((one.name for one in known if one.is_open), None)
    if running and not at_door:
        notes.append(f"Round {running} is still open at the door. `empdata push web --close` ends it.")
    elif running and running != options.name:
        after = "" if options.name else " What follows is the main study, outside any round."
        notes.append(f"This push ends round {running}: the door gives out no more of its items.{after}")
    elif options.name and not running and any(task.item_id in sent for task in work.unfinished):
        notes.append("The door gives out only this round's items, until you push without --round again.")
    work = replace(work, notes=notes, follows_rounds=bool(known))
    if options.name is None:
        return _limited(work, options.limit, sent) if options.limit else work
    one = _round(options, known, job.protocol, notes)
    held = members.get(one.name, set())
    spare = [task for task in work.tasks if task.item_id not in held]
    added = _repeated(one, spare, members) if one.again else _fresh(one, spare, members, notes)
    held = held | {task.item_id for task in added}
    tasks = [_in_round(task, one, job.per_item, own) for task in work.tasks if task.item_id in held]
    if not tasks:
        raise InputError(_why_empty(one, known))
    if len(held) < (asked := one.size or len(members.get(one.again or "", ()))):
        source = f"of {one.again} can be sent" if one.again else "need ratings"
        notes.append(f"{one.name} has {counted(len(held), 'item')}, not {asked:,}: no more {source}.")
    wanted = (held & work.wanted) | {check.item_id for check in work.checks}
    return replace(work, tasks=tasks, wanted=wanted, study_round=one)


def _limited(work: Work, limit: int, sent: set[str]) -> Work:
    """Items that were sent and finished keep their place in the sample, so that the same push adds nothing."""
    tasks = [task for task in work.tasks if task.is_unfinished or task.item_id in sent]
    if others := sum(task.item_id in sent and task.is_unfinished for task in tasks[limit:]):
        work.notes.append(f"--limit does not take back the {counted(others, 'other item')} that an earlier push sent.")
    return replace(work, tasks=tasks[:limit])


def _round(options: RoundOptions, known: Sequence[Round], protocol: Protocol, notes: list[str]) -> Round:
    """A new one, or the known one with what this push changes."""
    name = str(options.name)
    if options.again is not None:
        _named("--again", options.again, known, protocol)
    old = next((one for one in known if one.name.casefold() == name.casefold()), None)
    if old is None:
        return Round(name, protocol.version, True, True, options.again, options.limit, meta.now())
    if old.name != name:
        raise InputError(f"--round is {name}, but there is a round {old.name}. Spell it so, or choose another name.")
    if options.again not in (None, old.again):
        raise InputError(
            f"There is a round {name} already. To send out {options.again} again, give --round a new name."
        )
    if not old.is_open:
        notes.append(f"{name} had ended, and this push opens it again.")
    if old.version != protocol.version:
        notes.append(
            f"The protocol has changed since {name} was last pushed, so the round may mix two wordings. "
            f"To compare wordings, give each a round: `empdata push TARGET --round NEW --again {name}`."
        )
    if options.limit and options.limit < (old.size or options.limit + 1):
        notes.append(f"{name} keeps all the items that it has: --limit can only add to them.")
    size = max(old.size or 0, options.limit) if options.limit else old.size
    return replace(old, version=protocol.version, size=size)


def _room(one: Round, members: dict[str, set[str]]) -> int | None:
    return None if one.size is None else max(one.size - len(members.get(one.name, ())), 0)


def _repeated(one: Round, spare: list[Task], members: dict[str, set[str]]) -> list[Task]:
    earlier = members.get(str(one.again), set())
    return [task for task in spare if task.item_id in earlier][: _room(one, members)]


def _fresh(one: Round, spare: list[Task], members: dict[str, set[str]], notes: list[str]) -> list[Task]:
    """Of the items that need ratings, those that no round has had come first."""
    had = set[str]().union(*members.values())
    tasks = sorted((task for task in spare if task.is_unfinished), key=lambda task: task.item_id in had)
    tasks = tasks[: _room(one, members)]
    if reused := sum(task.item_id in had for task in tasks):
        notes.append(f"{one.name} takes {counted(reused, 'item')} of other rounds, for ratings that are still missing.")
    return tasks


def _in_round(task: Task, one: Round, per_item: int, own: dict[str, dict[str, str]]) -> Task:
    quota, rated_by = as_counted_in(one, task.quota, per_item, task.rated_by, own.get(task.item_id, {}))
    return replace(task, quota=quota, rated_by=rated_by, round="first" if one.again else task.round)


def _why_empty(one: Round, known: Sequence[Round]) -> str:
    if one.again:
        return f"No item of {one.again} is among those to rate. If it was pushed with --imported, add that here."
    again = f" To send a round's items out again, add --again {known[-1].name}." if known else ""
    return f"{one.name} would have no items, since all have their ratings.{again}"


def _named(flag: str, name: str, known: Sequence[Round], protocol: Protocol) -> Round:
    names = [one.name for one in known]
    if name not in names:
        have = f"Its rounds are {listing(names, 20)}." if names else "`empdata push web --round NAME` opens the first."
        raise InputError(f"{flag}: {protocol.name} has no round {quoted(name)}.{suggestion(name, names)} {have}")
    return known[names.index(name)]


def decide(store: Store, protocol: Protocol, count: Sequence[str], set_aside: Sequence[str]) -> Outcome:
    """Say which rounds count toward labels, and list them as they then stand."""
    if both := sorted(set(count) & set(set_aside)):
        raise InputError(f"{listing(both)} is given to both --count and --set-aside. Choose one.")
    with store.write() as db:
        known = rounds.every(db, protocol.name)
        counting = [name for name in count if not _named("--count", name, known, protocol).counts]
        aside = [name for name in set_aside if _named("--set-aside", name, known, protocol).counts]
        if not counting and not aside:
            return _listed(db, protocol, ["That is how it was already, so nothing changed."])
        for name in (*counting, *aside):
            rounds.set_counting(db, protocol.name, name, counts=name in counting)
        meta.add_run(db, "rounds", protocol=protocol.name, count=counting, set_aside=aside)
        return _listed(db, protocol, _consequences(counting, aside))


def _consequences(counting: Sequence[str], aside: Sequence[str]) -> list[str]:
    notes = []
    if aside:
        notes.append(
            f"The ratings of {listing(aside)} are kept, and `agreement --by round` shows them, but they are out of "
            "labels, plain agreement and releases. Their items go out again with the next push of the main study."
        )
    if counting:
        notes.append(
            f"The ratings of {listing(counting)} count again. From the next push they fill their items' quotas."
        )
    return [*notes, "If you have labels already, run `empdata aggregate` again."]


def listed(store: Store, protocol: Protocol) -> Outcome:
    """A row for each round. Wordings are numbered in the order in which rounds first used them."""
    with store.read() as db:
        return _listed(db, protocol, [])


def _listed(db: Db, protocol: Protocol, notes: list[str]) -> Outcome:
    known, members = rounds.every(db, protocol.name), rounds.items(db, protocol.name)
    tallies, wordings = rounds.tallies(db, protocol.name), list(dict.fromkeys(one.version for one in known))
    rows = []
    for one in known:
        tally = tallies.get(one.name, {"ratings": 0, "raters": 0, "versions": []})
        cells = (one.name, len(members.get(one.name, ())), tally["ratings"], tally["raters"])
        state = (wordings.index(one.version) + 1, one.version, one.counts, one.is_open, one.again)
        rows.append(dict(zip(COLUMNS, (*cells, *state), strict=True)))
        if earlier := [version for version in tally["versions"] if version != one.version]:
            notes.append(f"{one.name} also has ratings that were given under another wording ({listing(earlier)}).")
    if not known:
        notes.append(f"{protocol.name} has no rounds. `empdata push web --round pilot-1 --limit 30` opens one.")
    elif None in tallies:
        notes.append(f"Outside these rounds: {counted(tallies[None]['ratings'], 'rating')}.")
    return Outcome({}, notes, rows, COLUMNS)
