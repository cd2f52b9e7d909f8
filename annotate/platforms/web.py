"""The door's own light page."""

from collections.abc import Sequence
from functools import cached_property

from empdata.annotate.door import collect, openings
from empdata.annotate.platforms.base import OpenSurvey, Platform, PushOptions
from empdata.annotate.tasks import Work
from empdata.corpora.formats.any_file import Source
from empdata.corpora.inbox import people, pool
from empdata.corpora.inbox.database import Inbox
from empdata.corpora.store import rounds
from empdata.schemas.errors import InputError, listing
from empdata.schemas.outcome import Outcome
from empdata.schemas.protocol import Protocol


class Web(Platform):
    name = collect.TARGET
    features = ("surveys", "curators", "rounds", "practice")

    @cached_property
    def inbox(self) -> Inbox:
        return Inbox.of(self.store.folder)

    def push(self, work: Work, options: PushOptions) -> Outcome:
        if not options.dry_run:
            return self.put(work)
        there: set[str] = set()
        if self.inbox.exists():
            with self.inbox.transaction() as box:
                there = pool.item_ids(box, work.protocol.shape, work.round_name or "")
        new = work.count_new(there)
        return Outcome({"pushed": 0, "would_push": new, "ratings": work.ratings_needed, "dry_run": True}, work.notes)

    def push_survey(self, first_page: Protocol, open_survey: OpenSurvey, options: PushOptions) -> Outcome:
        return open_survey(options.dry_run)

    def put(self, work: Work, project: str | None = None) -> Outcome:
        """With a `project`, the door shows Label Studio's screen in place of its own."""
        pushed, others = collect.put(self.store, self.inbox, work, self.config.door, project)
        with self.store.write() as db:
            named = {"round": work.round_name} if work.study_round else {}
            self.record(db, "push", protocol=work.protocol.version, **self.config.door.model_dump(), **named)
        counts = {"pushed": pushed, "tasks": len(work.tasks), "gold": len(work.checks) - len(work.practice)}
        counts |= {"practice": len(work.practice)} if work.practice else {}
        return Outcome(counts, [*work.notes, *also_open_note(others)])

    def close(self, name: str, *, dry_run: bool) -> Outcome:
        """Give out no more of this protocol's items, on either screen. An answer that is on its way is still taken."""
        with self.inbox.transaction() as box:
            names = [one.protocol.name for one in openings.openings(box)]
            if name not in names:
                raise InputError(f"{name} is not open at the door. What is open: {listing(names) or 'nothing'}.")
            if not dry_run:
                openings.close(box, name)
        with self.store.write(dry_run=dry_run) as db:
            rounds.close(db, name)
        counts = {"closed": name, "open": [one for one in names if one != name]}
        return Outcome(
            counts | ({"dry_run": True} if dry_run else {}), ["Its ratings stay, and a push opens it again."]
        )

    def pull(self, files: Sequence[Source] = ()) -> Outcome:
        if not self.inbox.exists():
            raise InputError("Nothing was sent to the door yet. Run `empdata push web` first.")
        with self.store.lock(self.name):
            return collect.collect(self.store, self.inbox)

    @classmethod
    def next_step(cls, options: PushOptions) -> str:
        return "raters invite NAME..., then serve"

    def address(self) -> str:
        """Where links point: the public address, else where the door last listened."""
        with self.inbox.transaction() as box:
            port = box.recall("port") or self.config.door.port
        return self.config.door.url or f"http://127.0.0.1:{port}"

    def has_raters(self) -> bool:
        with self.inbox.transaction() as box:
            return bool(people.every(box))


def also_open_note(others: Sequence[str]) -> list[str]:
    note = (
        f"Also open at the door: {listing(others)}. Raters finish one protocol, and then go on to the next. "
        "`raters invite --protocol` gives a rater only one, and `push web --protocol NAME --close` ends one."
    )
    return [note] if others else []
