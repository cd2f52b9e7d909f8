"""A workspace on disk: its settings, its protocol and its store. Commands hand each step the parts that it uses."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Self

from empdata.annotate.platforms import platform_named
from empdata.corpora.formats.writing import write_text
from empdata.corpora.store.database import STORE_NAME, Store
from empdata.corpora.store.location import locate
from empdata.schemas.config import CONFIG_NAME, CONFIG_TEMPLATE, Config, overridden
from empdata.schemas.errors import InputError, listing
from empdata.schemas.protocol import CURATION, Page, Protocol, find_protocol, is_survey, load_protocol, protocol_path
from empdata.schemas.yaml_file import load_yaml

if TYPE_CHECKING:
    from empdata.annotate.platforms.base import Platform
    from empdata.pipelines.analysis.assist import Hints
    from empdata.pipelines.embedding.embed import Embedder
    from empdata.pipelines.engines import Engine
    from empdata.pipelines.rating.tasks import Job
    from empdata.pipelines.surveys.responses import Panel
    from empdata.schemas.ratings import Ratings
    from empdata.schemas.survey import Survey


@dataclass(frozen=True)
class Study:
    root: Path
    config: Config
    # A protocol that --protocol named, and of which only the store has a copy.
    stored: Protocol | None = None
    _resolved_protocols: dict[str, Protocol] = field(default_factory=dict, init=False, repr=False, compare=False)

    @classmethod
    def at(cls, root: Path) -> Self:
        return cls(root, load_yaml(root / CONFIG_NAME, Config))

    @property
    def store(self) -> Store:
        return Store(self.root / STORE_NAME)

    def with_protocol(self, name: str | Path | None) -> "Study":
        """The study under another protocol. One person's answer is enough for a verdict or a description."""
        if name is not None and not find_protocol(name, self.root):
            if Path(name).expanduser().is_file():
                name = Path(name).expanduser().resolve()
            elif used := self._used_protocols().get(str(name)):
                return Study(self.root, self.config, used)
        if name is not None and is_survey(protocol_path(name, self.root)):
            return self.having(protocol=str(name))
        protocol = self.read_protocol(name)
        if name is None or protocol == self.read_protocol():
            return self
        is_rated = protocol.rated and protocol.name != CURATION
        ratings = self.config.ratings if is_rated else self.config.ratings.model_copy(update={"per_item": 1})
        return self.having(protocol=str(name), ratings=ratings)

    def _used_protocols(self) -> dict[str, Protocol]:
        """Those with rated questions, each as it was last used."""
        from empdata.corpora.store.judgments import latest_protocols

        with self.store.read() as db:
            return {name: one for name, one in latest_protocols(db).items() if one.rated and not isinstance(one, Page)}

    def having(self, **settings: object) -> "Study":
        return Study(self.root, self.config.model_copy(update=settings))

    def overridden(self, **flags: object) -> Config:
        return overridden(self.config, **flags)

    def engine(self, name: str | None = None) -> "Engine":
        from empdata.pipelines.engines import Engine

        return Engine(self.store, overridden(self.config.compute, engine=name))

    def embedder(self, engine: str | None = None) -> "Embedder":
        from empdata.pipelines.embedding.embed import Embedder

        return Embedder(self.engine(engine), self.config.embedding)

    def job(self) -> "Job":
        """The protocol's file may be outside the workspace or restored, and so still have a withdrawn example."""
        from empdata.corpora.store.bans import remove_withdrawn_examples
        from empdata.pipelines.rating.tasks import Job

        protocol = self.protocol()
        with self.store.read() as db:
            protocol = remove_withdrawn_examples(db, protocol)
        return Job(self.store, protocol, self.config.ratings.per_item, self.config.seed, self.config.fields)

    def panel(self) -> "Panel":
        from empdata.pipelines.surveys.responses import Panel

        return Panel(self.store, self.config.ratings.kinds)

    def platform(self, name: str) -> "Platform":
        return platform_named(name)(self.store, self.config)

    def ratings(
        self,
        *kinds: str,
        level: str | None = None,
        by: Sequence[str] = (),
        needed: bool = False,
        tied_samples: bool = False,
    ) -> "Ratings":
        """Of these kinds of rater, or else of those that count. `tied_samples` replaces a model's tied votes."""
        from empdata.corpora.ratings.stored import from_store, why_no_ratings
        from empdata.corpora.store.judgments import rated_protocols

        protocol = self.protocol()
        with self.store.read() as db:
            kinds = kinds or tuple(self.config.ratings.kinds)
            found = from_store(db, protocol, kinds, level, by, self.config.llm.model, tied_samples=tied_samples)
            if not found and (others := [name for name in rated_protocols(db) if name != protocol.name]):
                found.notes.append(f"{protocol.name} has no ratings. --protocol gives those of {listing(others)}.")
            if needed and not found.counted:
                raise InputError("\n".join([f"Nothing to analyse: {why_no_ratings(db)}.", *found.notes]))
        return found

    def build_hints(self, protocol: Protocol, ratings: "Ratings") -> "Hints":
        """The features for `aggregate --assist`. Models whose ratings count are raters, and so no features."""
        from empdata.corpora.ratings.stored import from_store
        from empdata.pipelines.analysis.assist import of_store

        with self.store.read() as db:
            model_ratings = None if "model" in self.config.ratings.kinds else from_store(db, protocol, ["model"])
        return of_store(self.embedder(), ratings, model_ratings)

    def ratings_by_round(self, *kinds: str, level: str | None = None) -> "dict[str, Ratings]":
        """Each named round's own ratings in order, set aside or not. Empty if the study has no named rounds."""
        from empdata.corpora.ratings.stored import by_round

        with self.store.read() as db:
            return by_round(db, self.protocol(), kinds or self.config.ratings.kinds, level)

    def holds(self) -> tuple[bool, bool]:
        """Whether the steps for texts apply, and whether those for imported items do."""
        from empdata.corpora.store import imported_items, texts

        with self.store.read() as db:
            has_texts, has_items = bool(texts.count(db)), bool(imported_items.count(db))
        if not has_texts and not has_items and not self.is_survey and self.protocol().fields:
            raise InputError("There are no items yet. Run `empdata import items FILE` first.")
        return has_texts or not has_items, has_items

    @property
    def is_survey(self) -> bool:
        return not self.stored and is_survey(protocol_path(self.config.protocol, self.root))

    def survey(self, name: str | Path | None = None) -> "Survey":
        from empdata.pipelines.surveys.editions import survey_path
        from empdata.schemas.survey import load_survey

        return load_survey(survey_path(name or self.config.protocol, self.store))

    def protocol(self, name: str | Path | None = None) -> Protocol:
        """With the scale ids that the store gives its questions. The first call for a version opens the store."""
        from empdata.corpora.store.scales import resolve_scales_in_store

        protocol = self.read_protocol(name)
        if protocol.version not in self._resolved_protocols:
            self._resolved_protocols[protocol.version] = resolve_scales_in_store(self.store, protocol)
        return self._resolved_protocols[protocol.version]

    def read_protocol(self, name: str | Path | None = None) -> Protocol:
        """As its file has it, without opening the store. Its signatures don't account for labels that moved."""
        if name is not None:
            return load_protocol(name, self.root)
        if self.stored:
            return self.stored
        try:
            path = protocol_path(self.config.protocol, self.root)
        except InputError as error:
            lines = (self.root / CONFIG_NAME).read_text(errors="replace").splitlines()
            line = next((number for number, text in enumerate(lines, 1) if text.startswith("protocol")), 1)
            raise InputError(f"{self.root / CONFIG_NAME}, line {line}: protocol: {error}") from error
        return load_protocol(path)


def find(path: str | Path | None) -> Path:
    if (root := locate(path)) is None:
        raise InputError("There is no empdata.yaml here or above. Run `empdata init DIR`, or name a workspace with -w.")
    return root


def create(folder: str | Path, protocol: str | Path | None = None, settings: dict[str, str] | None = None) -> Study:
    """Make a workspace, or complete one that is there. Nothing that exists is overwritten."""
    root = Path(folder).expanduser().resolve()
    if root.is_file():
        raise InputError(f"{folder} is a file. Give a folder for the workspace.")
    source = protocol_path(protocol or Config().protocol)
    if is_survey(source):
        raise InputError(f"{protocol} is a survey. Run `empdata init`, then `empdata survey copy {protocol}`.")
    name = load_protocol(source).name
    if not (root / CONFIG_NAME).exists():
        if not (copy := root / "protocols" / f"{name}.yaml").exists():
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(source.read_bytes())
        if not (root / ".gitignore").exists():
            write_text(
                root / ".gitignore",
                "# These hold raters' accounts and every "
                f"text.\n{STORE_NAME}*\n.studio/\n.door/\n.staging/\nshards-*/\nrejected/\n*.lock\n",
            )
        settings = ({"toxicity": "0.005"} if find_spec("detoxify") else {}) | (settings or {})
        text = CONFIG_TEMPLATE.read_text(encoding="utf-8")
        for key, value in (
            {"name": json.dumps(root.name or "study", ensure_ascii=False), "protocol": name} | settings
        ).items():
            line = re.search(rf"^ *{key}: (\S+)", text, re.MULTILINE)
            assert line, key
            text = text[: line.start(1)] + value + text[line.end(1) :]
        write_text(root / CONFIG_NAME, text)
    study = Study.at(root)
    if protocol and study.read_protocol().name != name:
        raise InputError(f"{folder} is already a workspace, for {study.read_protocol().name}. Edit its {CONFIG_NAME}.")
    study.store.create()
    return study
