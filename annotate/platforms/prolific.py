"""Prolific recruits and pays; the rating happens at the door."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

from empdata.annotate import intake
from empdata.annotate.door.desk import PROLIFIC
from empdata.annotate.platforms import prolific_audience as audience
from empdata.annotate.platforms import prolific_study
from empdata.annotate.platforms.base import OpenSurvey, Platform, PushOptions
from empdata.annotate.platforms.prolific_api import ProlificApi, status_of
from empdata.annotate.platforms.prolific_review import ADVICE, COLUMNS, review
from empdata.annotate.platforms.web import Web
from empdata.annotate.tasks import Work
from empdata.corpora.formats.any_file import Source
from empdata.corpora.inbox import answers, people
from empdata.corpora.store import raters, remotes
from empdata.corpora.store.remotes import Remote
from empdata.schemas.config import Config
from empdata.schemas.errors import InputError, counted, listing
from empdata.schemas.outcome import Outcome
from empdata.schemas.protocol import Page, Protocol
from empdata.schemas.records import Json

TARGET = PROLIFIC


class Prolific(Platform):
    name = TARGET
    features = ("publish", "surveys", "rounds", "practice")

    @cached_property
    def door(self) -> Web:
        return Web(self.store, self.config)

    def push(self, work: Work, options: PushOptions) -> Outcome:
        return self._recruit(work, options, lambda: self.door.put(work))

    def push_survey(self, first_page: Protocol, open_survey: OpenSurvey, options: PushOptions) -> Outcome:
        self._need({"prolific.places": self.config.prolific.places})
        return self._recruit(
            Work(first_page, [], [], set(), open_survey(True).notes), options, lambda: open_survey(False)
        )

    def check(self, options: PushOptions) -> None:
        super().check(options)
        settings = self.config.prolific
        self._need(
            {"door.url": self.config.door.url, "prolific.reward": settings.reward, "prolific.minutes": settings.minutes}
        )

    @classmethod
    def next_step(cls, options: PushOptions) -> str:
        return "pull prolific --watch" if options.publish else "serve"

    @classmethod
    def reward(cls, config: Config) -> str | None:
        return f"{config.prolific.reward} for {config.prolific.items} items" if config.prolific.reward else None

    def _need(self, settings: dict[str, object]) -> None:
        if missing := [key for key, value in settings.items() if not value]:
            raise InputError(
                f"A Prolific study needs {listing(missing)} in empdata.yaml. "
                "door.url is the door's public HTTPS address."
            )

    def _recruit(self, work: Work, options: PushOptions, open_door: Callable[[], Outcome]) -> Outcome:
        settings, needed = self.config.prolific, self._places_needed(work)
        terms: Json = {
            "reward": round((settings.reward or 0) * 100),
            "estimated_completion_time": settings.minutes,
            "total_available_places": settings.places or needed,
        }
        if options.dry_run:
            notes = prolific_study.spare_places_notes(terms["total_available_places"], needed)
            notes.append(prolific_study.warning_note(prolific_study.content_warning(settings, work.protocol, {})))
            return Outcome(
                prolific_study.pay(terms) | {"would_push": len(work.unfinished), "dry_run": True},
                [*work.notes, *notes, "Prolific's fees and tax come on top."],
            )
        api = ProlificApi(settings.api)
        with self.store.lock(TARGET):
            pushed = open_door()
            invited = self._invited(api, work.protocol)
            if invited is not None:
                needed = len(invited)
            remote, found = self._study(api, work, terms, needed, invited)
            pay, notes = prolific_study.pay(found), [prolific_study.warning_note(found)]
            spare = prolific_study.spare_places_notes(pay["places"], needed)
            shown = str([pay, spare, found.get("content_warnings")])
            with self.store.write() as db:
                remotes.save(db, replace(remote, project=found["id"], cursor=shown))
            self._open_entrance(found, work.protocol)
            pay["cost"] = api.cost(found["reward"], pay["places"])
            offer = (
                f"It costs {pay['cost']:.2f} with fees, for {counted(pay['places'], 'place')} "
                f"at {pay['hourly_pay']:.2f} an hour."
            )
            if found["status"] != "UNPUBLISHED":
                notes.append("The study is already published, so its pay and places stay as they are on Prolific.")
            else:
                notes += [audience.audience_note(api.filters(found)), *spare]
                if not options.publish:
                    notes.append(
                        f"The study is a draft. {offer} "
                        "Check it on Prolific, start the door, then run this with --publish."
                    )
                elif remote.cursor == shown:
                    found |= api.call("POST", f"studies/{found['id']}/transition/", json={"action": "PUBLISH"})
                    notes.append(
                        f"Published. {offer} Keep `empdata pull prolific --watch` running: "
                        "it frees the places of those who leave."
                    )
                else:
                    refusal = f"Not published: the draft is new, or its terms changed. {offer}"
                    raise InputError("\n".join([refusal, *notes, "To confirm, run this again."]))
        return Outcome(pushed.counts | {"study": found["id"], "status": found["status"]} | pay, pushed.notes + notes)

    def pull(self, files: Sequence[Source] = ()) -> Outcome:
        with self.store.read() as db:
            studies = [remote for remote in remotes.of_target(db, TARGET) if remote.project]
        if not studies:
            raise InputError("There is no Prolific study yet. Run `empdata push prolific` first.")
        # First, so that the answers are in the store even if Prolific can't be reached.
        outcomes = [self.door.pull()]
        api = ProlificApi(self.config.prolific.api)
        found = [(str(remote.project), one) for remote in studies for one in api.submissions(str(remote.project))]
        with self.door.inbox.transaction() as box:
            rows = [review(box, study_id, submission) for study_id, submission in found]
            listed = {row["participant"] for row in rows}
            arrived = [row["account"] for row in people.every(box) if row["platform"] == TARGET]
            strangers = [account for account in arrived if account not in listed]
        outcomes.append(self.door.pull())
        with self.store.write() as db:
            pseudonym = raters.pseudonyms(db, TARGET, [])
            self.record(db, "pull")
        rows = [row | {"rater": pseudonym.get(row["participant"])} for row in rows]
        pulled = intake.summed(outcomes)
        if strangers:
            names = listing([pseudonym[one] for one in strangers])
            pulled.notes.append(f"Prolific lists no submission for {names}, who came by the study's link. Check them.")
        advice = {kind: [row["participant"] for row in rows if row["advice"] == kind] for kind in ADVICE}
        if advice["return"]:
            pulled.notes.append(
                f"{counted(len(advice['return']), 'participant')} found no item left, and should return the study. "
                "If it is still running, stop it on Prolific, or their places will go to others."
            )
        return Outcome(pulled.counts | advice | {"submissions": rows}, pulled.notes, rows, COLUMNS)

    def _places_needed(self, work: Work) -> int | None:
        """None for a survey, which has pages for any number of people."""
        if isinstance(work.protocol, Page):
            return None
        not_pulled: dict[str, int] = {}
        if self.door.inbox.exists():
            with self.door.inbox.transaction() as box:
                not_pulled = answers.ratings_not_pulled(
                    box, work.protocol.shape, work.round_name or "", afresh=work.is_afresh
                )
        return prolific_study.places_needed(self.config, work, not_pulled)

    def _invited(self, api: ProlificApi, protocol: Protocol) -> set[str] | None:
        """The only ones who may take the study, if it is a survey's later part."""
        if not isinstance(protocol, Page):
            return None
        with self.store.read() as db:
            studies = [remote.project for remote in remotes.of_target(db, TARGET) if remote.project]
        follows = self.config.prolific.follows.get(protocol.name)
        return audience.invited(api, self.door.inbox, studies, protocol.name, follows)

    def _study(
        self, api: ProlificApi, work: Work, terms: Json, needed: int | None, invited: set[str] | None
    ) -> tuple[Remote, Json]:
        """The study on Prolific, made or brought up to date."""
        with self.store.read() as db:
            series = [one for one in remotes.of_target(db, TARGET) if _is_for(one, work)]
        remote = series[-1] if series else None
        found = api.study(remote.project, _name(remote)) if remote else None
        is_running = found is not None and status_of(found) not in ("UNPUBLISHED", "COMPLETED", "AWAITING REVIEW")
        if needed == 0 and not is_running:
            raise InputError(
                "Every item has its ratings, so there is nothing to recruit for."
                if invited is None
                else f"{work.protocol.name} is a later part, and no participant from Prolific has it still to do.\n"
                "They must first finish the earlier part, and have an approved analogy if this part shows any."
            )
        if remote and found and (is_running or found["status"] == "UNPUBLISHED"):
            return remote, self._updated(api, found, work.protocol, terms, invited)
        earlier = [study for one in series[:-1] if one.project and (study := api.study(one.project, _name(one)))]
        earlier += [found] if found else []
        with self.store.write() as db:
            if remote and remote.project and found is None:
                remotes.close(db, remote)
            if remote is None or remote.project or found:
                remote = remotes.add(db, TARGET, self.config.prolific.api, work.protocol)
        warning = prolific_study.content_warning(self.config.prolific, work.protocol, earlier[-1] if earlier else {})
        study = prolific_study.new_study(self.config, work.protocol, _name(remote), warning) | terms
        if invited is None:
            study |= audience.follow_up(api, earlier)
        else:
            # They passed the screeners in the earlier part, whose own blocklist may name them.
            study["filters"] = audience.with_list([], audience.ALLOWED, invited)
        return remote, api.call("POST", "studies/", json=study)

    def _updated(
        self, api: ProlificApi, study: Json, protocol: Protocol, terms: Json, invited: set[str] | None
    ) -> Json:
        """Of a running study, only the content warning is changed."""
        wanted = prolific_study.content_warning(self.config.prolific, protocol, study)
        if study["status"] == "UNPUBLISHED":
            address = re.sub(r"^.*(?=/prolific/)", lambda _: str(self.config.door.url), study["external_study_url"])
            wanted |= terms | {"external_study_url": address}
            wanted["completion_codes"] = prolific_study.with_no_work_code(study)
            if invited is not None:
                wanted["filters"] = audience.with_list(api.filters(study), audience.ALLOWED, invited)
                wanted["filter_set_id"] = None
        # Prolific may leave out a field that is empty.
        if changed := {key: value for key, value in wanted.items() if (study.get(key) or None) != (value or None)}:
            study |= api.call("PATCH", f"studies/{study['id']}/", json=changed)
        return study

    def _open_entrance(self, study: Json, protocol: Protocol) -> None:
        secret = re.search(r"/prolific/(\w+)", study["external_study_url"])
        if secret is None:
            raise InputError(
                f"Study {study['id']} no longer points at the door. Restore its address on Prolific, "
                "or delete the draft."
            )
        places, codes = study["total_available_places"], prolific_study.door_codes(study)
        with self.door.inbox.transaction() as box:
            people.put_entrance(box, study["id"], secret[1], places, self.config.prolific.items, codes)
            box.remember(f"{'survey' if isinstance(protocol, Page) else 'protocol'} of:{study['id']}", protocol.name)


def _is_for(remote: Remote, work: Work) -> bool:
    """Each protocol and survey has a study of its own."""
    return remote.protocol.name == work.protocol.name


def _name(remote: Remote) -> str:
    return f"empdata-{remote.marker}"
