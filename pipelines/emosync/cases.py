"""Put a series of tasks about participants to a model, under one limit of cost."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from empdata.annotate.model.rater import ModelRater
from empdata.annotate.tasks import Task
from empdata.corpora.store import items
from empdata.corpora.store.bans import remove_withdrawn_examples
from empdata.corpora.store.database import Store
from empdata.pipelines.cleaning.personal import create_masker
from empdata.pipelines.rating.annotate import ModelRun, ask, model_settings
from empdata.schemas.config import FieldSettings, LlmConfig, overridden
from empdata.schemas.outcome import Row
from empdata.schemas.protocol import load_protocol
from empdata.schemas.records import Answers
from empdata.schemas.revised_text import revise_text

_COUNTED = ("cached", "answered", "failed", "left", "calls", "input_tokens", "output_tokens")


@dataclass(frozen=True)
class Case:
    item_id: str
    text: str
    # Whose it is and which text it is about, so that it goes when either is withdrawn.
    owner: str | None = None
    text_id: str | None = None


@dataclass
class Inquiry:
    store: Store
    llm: LlmConfig
    run: ModelRun
    notes: list[str]
    fields: FieldSettings
    _tally: Counter[str] = field(default_factory=Counter)
    _cost: float | None = None

    def __post_init__(self) -> None:
        self._settings = model_settings(self.llm, self.run)

    def ask(
        self, protocol: str, cases: Sequence[Case], occasion: str = "", temperature: float | None = None
    ) -> dict[str, Answers]:
        if not self.run.dry_run:
            with self.store.write() as db:
                items.add_cases(db, [vars(case) for case in cases])
        settings, most = overridden(self._settings, temperature=temperature), self.run.max_cost
        with self.store.read() as db:
            form = remove_withdrawn_examples(db, load_protocol(protocol, self.store.folder))
        rater = ModelRater(self.store, form, str(settings.model), settings, occasion=occasion)
        run = replace(self.run, max_cost=None if most is None else max(most - (self._cost or 0), 0))
        found, answers = ask(rater, self._build_tasks(cases), run)
        self._tally.update({key: found.counts[key] for key in _COUNTED if key in found.counts})
        if found.counts["cost"] is not None:
            self._cost = round((self._cost or 0) + found.counts["cost"], 4)
        self.notes += [f"{protocol}: {note}" for note in found.notes]
        return answers

    def _build_tasks(self, cases: Sequence[Case]) -> list[Task]:
        """Participants' own words are in the cases, so those are masked too."""
        with self.store.read() as db:
            mask = create_masker(db).mask_text if self.fields.mask else str
        return [Task(case.item_id, (), (revise_text(case.text, mask(case.text)),)) for case in cases]

    @property
    def counts(self) -> Row:
        return dict(self._tally) | {"cost": self._cost} | ({"dry_run": True} if self.run.dry_run else {})
