"""Label Studio: a project for each protocol, rated with accounts or through the door."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from empdata.annotate.door.upstream import Access
from empdata.annotate.intake import summed
from empdata.annotate.platforms.base import Platform, PushOptions
from empdata.annotate.platforms.label_studio import places
from empdata.annotate.platforms.label_studio import pull as pulling
from empdata.annotate.platforms.label_studio import push as pushing
from empdata.annotate.platforms.label_studio.client import Client, Project
from empdata.annotate.platforms.label_studio.server import Server
from empdata.annotate.platforms.web import Web
from empdata.annotate.tasks import Work
from empdata.corpora.formats.any_file import Source
from empdata.corpora.store import items, remotes, withdrawal
from empdata.corpora.store.database import Db
from empdata.corpora.store.remotes import Remote
from empdata.schemas.config import overridden
from empdata.schemas.errors import EmpdataError, InputError
from empdata.schemas.outcome import Outcome

NOT_BLIND = (
    "Label Studio Community has no roles: anyone with an account can read, change and delete everyone's answers. "
    "Such a server is not blind. For blind ratings, use `empdata raters invite` and `empdata serve`."
)
_NEW_QUESTIONS = "The questions changed, so there is a new project. `pull` still reads the old one."
_NEW_ROUND = (
    "Each round has a project of its own, and `pull` reads them all. The door moves its raters to the new one. "
    "Tell raters with an account to change over, since the old one stays open to them."
)


# The address under which the store knows the workspace's own server, whose port may change.
OWN_SERVER = "studio"


class LabelStudio(Platform):
    name = places.TARGET
    features = ("curators", "rounds", "practice")

    @cached_property
    def door(self) -> Web:
        return Web(self.store, self.config)

    @property
    def server(self) -> Server:
        """The workspace's own."""
        return Server(self.store.folder / ".studio")

    def push(self, work: Work, options: PushOptions) -> Outcome:
        quota = self.config.ratings.per_item
        protocol, tasks, notes = work.protocol, work.unfinished, list(work.notes)
        with self.store.read() as db:
            known = remotes.of_target(db, self.name)
            here = (one for one in known if one.address == self.address())
            remote = next((one for one in here if _is_for(one, work)), None)
            sent = remotes.assignments(db, remote) if remote else {}
        if options.dry_run:
            new = sum(task.item_id not in sent or sent[task.item_id]["state"] != "sent" for task in tasks)
            return Outcome({"pushed": 0, "would_push": new, "ratings": new * quota, "dry_run": True}, notes)

        with self.store.lock(self.name), self.connect() as studio:
            found = self._projects(studio)
            remote, project = next(((one, at) for one, at in found if _is_for(one, work)), (None, None))
            if remote and remote.project and project is None:
                notes.append(f"Project {remote.project} is gone from the server. A new one gets the unfinished items.")
                with self.store.write() as db:
                    remotes.close(db, remote)
                remote = None
            elif remote and project and remote.protocol != protocol:
                # Answers given so far belong to the wording that their raters saw.
                notes += self._pull(studio, remote, project).notes
                notes.append(
                    "The protocol's wording changed, and the project now shows the new version. "
                    "Ask raters with an account to reload: Label Studio doesn't record which wording they saw."
                )
            elif remote is None and any(project for one, project in found if one.protocol.name == protocol.name):
                notes.append(_NEW_ROUND if work.follows_rounds or work.study_round else _NEW_QUESTIONS)
            if work.practice:
                notes.append("Only raters who come through the door get the practice items, not those with an account.")
            with self.store.write() as db:
                if not known:
                    notes.append(NOT_BLIND)
                remote = remote or remotes.add(db, self.name, self.address(), protocol, work.round_name)
                self.record(db, "push", protocol=protocol.version, split=work.split)
            title = ": ".join(filter(None, (work.round_name, self.config.name, protocol.name)))
            pushed = pushing.push(self.store, studio, replace(remote, protocol=protocol), tasks, title, quota)
            notes += self.door.put(replace(work, notes=[]), str(pushed.counts["project"])).notes
        return Outcome(pushed.counts, notes + pushed.notes)

    def pull(self, files: Sequence[Source] = ()) -> Outcome:
        """Answers given at the door are in its inbox, and those given with accounts are on the server."""
        with self.store.read() as db:
            if not remotes.of_target(db, self.name):
                raise InputError(
                    "Nothing was sent to Label Studio yet. For ratings from personal links, run `empdata pull web`. "
                    "To use Label Studio, run `empdata push label-studio` first."
                )
        outcomes = [self.door.pull()] if self.door.inbox.exists() else []
        try:
            outcomes += self._pull_server()
        except EmpdataError as error:
            if not self.door.has_raters():
                raise
            outcomes.append(Outcome({}, [f"The door's answers were pulled, but the server was not read: {error}"]))
        with self.store.write() as db:
            self.record(db, "pull")
        return summed(outcomes)

    def _pull_server(self) -> list[Outcome]:
        with self.store.lock(self.name), self.connect() as studio:
            found = self._projects(studio)
            if not any(project for _, project in found):
                raise EmpdataError(
                    f"{studio.url} has no project of this study. What was pulled before stays.\n"
                    "Check label_studio.url and LABEL_STUDIO_URL, or run `empdata push label-studio` to make a new one."
                )
            gone = "Project {} is not on the server. What was pulled from it before stays."
            return [
                self._pull(studio, remote, project) if project else Outcome({}, [gone.format(remote.project)])
                for remote, project in found
            ]

    def _projects(self, studio: Client) -> list[tuple[Remote, Project | None]]:
        """This server's remotes with their projects. One made under another address is known by its marker."""
        with self.store.read() as db:
            known = remotes.of_target(db, self.name)
        here = self.address()
        found = [(remote, pushing.find_project(studio, remote)) for remote in known]
        return [
            (replace(remote, address=here), project) for remote, project in found if project or remote.address == here
        ]

    def _pull(self, studio: Client, remote: Remote, project: Project) -> Outcome:
        with self.store.read() as db:
            ours = items.ids(db) | withdrawal.keys(db, "item").keys()
        return pulling.pull(self.store, studio, remote, project, ours, self.config.ratings.per_item)

    def address(self) -> str:
        if self.config.label_studio.url:
            return self.config.label_studio.url
        try:
            return (
                overridden(self.config.label_studio, url=os.environ.get("LABEL_STUDIO_URL") or None).url or OWN_SERVER
            )
        except InputError as error:
            raise InputError(str(error).replace("--url", "LABEL_STUDIO_URL")) from None

    def connect(self) -> Client:
        url = self.address()
        if url != OWN_SERVER:
            token = os.environ.get("LABEL_STUDIO_API_KEY", "").strip()
            if not token or not token.isascii():
                raise InputError(f"Set LABEL_STUDIO_API_KEY to your token for {url}, from its Account & Settings page.")
            return Client(url, token)
        running = self.server.running()
        if running is None:
            raise EmpdataError(
                "Label Studio is not running. Run `empdata studio up`, or set label_studio.url. "
                "Personal links also work without it, after `empdata push web`."
            )
        return Client(running.url, self.server.token())

    def access(self) -> Access:
        with self.connect() as studio:
            return Access(studio.url, studio.token, studio.invite_link())

    @classmethod
    def next_step(cls, options: PushOptions) -> str:
        return Web.next_step(options)

    @classmethod
    def stuck(cls, db: Db) -> dict[str, str]:
        return places.stuck(db)


def _is_for(remote: Remote, work: Work) -> bool:
    return (remote.protocol.shape, remote.study_round) == (work.protocol.shape, work.round_name)
