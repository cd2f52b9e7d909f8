"""What a platform must do: send items out, and bring the answers back."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Literal

from empdata.annotate.platforms import PLATFORMS, platform_named
from empdata.annotate.tasks import Work
from empdata.corpora.formats.any_file import Source
from empdata.corpora.store import meta, remotes
from empdata.corpora.store.database import Db, Store
from empdata.schemas.config import Config
from empdata.schemas.errors import InputError
from empdata.schemas.outcome import Outcome
from empdata.schemas.protocol import Protocol

Feature = Literal["out", "publish", "files", "surveys", "curators", "rounds", "practice"]
# What is said when a platform lacks a feature, and the command that needs it.
_LACKING: dict[Feature, tuple[str, str]] = {
    "out": ("--out is for", "push"),
    "publish": ("--publish is for", "push"),
    "files": ("`import ratings` reads other exports. A FILE is for", "pull"),
    "surveys": ("The protocol is a survey, which is only for", "push"),
    "curators": ("Curators work through", "curate --target"),
    "rounds": ("--round is for", "push"),
    "practice": ("Practice items are shown only after", "push"),
}
# Puts a survey's pages at the door, or with True only checks them.
OpenSurvey = Callable[[bool], Outcome]


@dataclass(frozen=True)
class PushOptions:
    out: Path | None = None
    publish: bool = False
    dry_run: bool = False


@dataclass(frozen=True)
class Platform(ABC):
    name: ClassVar[str]
    features: ClassVar[tuple[Feature, ...]] = ()
    store: Store
    config: Config

    def __init_subclass__(cls) -> None:
        parts = ["push", "pull", "push_survey"] if "surveys" in cls.features else ["push", "pull"]
        if lacking := [part for part in parts if getattr(cls, part) is getattr(Platform, part)]:
            raise TypeError(f"{cls.__name__} lacks {', '.join(lacking)}.")

    @abstractmethod
    def push(self, work: Work, options: PushOptions) -> Outcome:
        """Send what is not there yet, and record it in `remotes`. A second call must send nothing twice."""

    @abstractmethod
    def pull(self, files: Sequence[Source] = ()) -> Outcome:
        """Give every submission to `intake.take`, which decides what counts."""

    def push_survey(self, first_page: Protocol, open_survey: OpenSurvey, options: PushOptions) -> Outcome:
        """Only called on a platform that has the feature."""
        raise NotImplementedError

    def check(self, options: PushOptions) -> None:
        """Refuse flags or settings that won't do, before any work is looked for."""
        if options.out:
            self.require("out")
        if options.publish:
            self.require("publish")

    def require(self, feature: Feature) -> None:
        if lack := self.lack_of(feature):
            raise InputError(lack)

    def lack_of(self, feature: Feature) -> str | None:
        """Where to get a feature that this platform doesn't have."""
        if feature in self.features:
            return None
        reason, command = _LACKING[feature]
        able = [f"`{command} {name}`" for name in PLATFORMS if feature in platform_named(name).features]
        return f"{reason} {' or '.join(able)}, not {self.name}."

    def record(self, db: Db, command: str, **settings: object) -> None:
        meta.add_run(db, command, target=self.name, **settings)

    def mark_in_use(self) -> None:
        """So that hints name this platform, and not one that would change what raters see."""
        with self.store.write() as db:
            remotes.set_last_target(db, self.name)

    @classmethod
    def next_step(cls, options: PushOptions) -> str:
        """The command to suggest after a push."""
        return f"pull {cls.name}"

    @classmethod
    def stuck(cls, db: Db) -> dict[str, str]:
        """Items that the platform will offer to nobody, each with the reason."""
        return {}

    @classmethod
    def reward(cls, config: Config) -> str | None:
        """What raters are paid, for the dataset card."""
        return None
