"""EmoSync with no model, server or people. The texts are invented and model-written, and the participants simulated."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

from empdata.corpora.store import drafts, items, judgments, raters
from empdata.corpora.store.database import Db, Store
from empdata.pipelines.emosync import generate, predict, profiles, vignettes
from empdata.pipelines.emosync.gaps import SCORERS
from empdata.pipelines.rating.annotate import ModelRun
from empdata.pipelines.surveys import analyze, sending
from empdata.pipelines.surveys.responses import Panel
from empdata.schemas.config import FieldSettings, LlmConfig
from empdata.schemas.outcome import Outcome, Row
from empdata.schemas.protocol import Page
from empdata.schemas.questions.likert import Likert
from empdata.schemas.records import Judgment
from empdata.schemas.survey import Survey, load_survey

TEXTS = Path(__file__).parent / "demo_vignettes.jsonl"
SURVEYS = ("emosync-data", "emosync-analogy", "emosync-evaluation")
_PARTICIPANTS, _ANALOGIES = 30, 4
_NOTES = [
    "The vignettes and analogies are invented and model-written, and the participants simulated. "
    "The analogies' effect is planted, so the figures support no finding.",
    "No model ran. With one, `analogy predict` adds its errors to the two baselines, and `analogy generate` "
    "writes and checks an analogy for each participant, where the demo has one stock analogy for each vignette.",
]


def stock_texts() -> pd.DataFrame:
    return pd.DataFrame(map(json.loads, TEXTS.read_text(encoding="utf-8").splitlines())).set_index("id")


def demo(panel: Panel, seed: int) -> Outcome:
    """On a workspace that holds the stock texts."""
    store, root = panel.store, panel.store.folder
    stock, fields = stock_texts(), FieldSettings(summarizer=None, mask=True)
    sending.copy(store, SURVEYS)
    vignettes.draw(store, LlmConfig(), fields, seed, len(stock), None, ModelRun(), rewrite=False)
    shown = _approved(store, "vignette")
    data, analogy, evaluation = (load_survey(name, root) for name in SURVEYS)
    rng = np.random.default_rng(seed)
    with store.write() as db:
        answers = _Simulation(rng)
        for rater in (f"simulated-{number + 1:02}" for number in range(_PARTICIPANTS)):
            raters.add(db, rater, "simulated")
            trait, own = rng.normal(), {"model_consent": "yes", "target_consent": "yes"} | data.attention
            for page in data.pages:
                for key in shown if page.items else [None]:
                    answers.add(data, page.name, rater, key, 0.6 * trait + 0.8 * rng.normal(), own)
        answers.store(db)
    pairs = generate.pairings(store, profiles.profiles(panel, []), _ANALOGIES, [])
    with store.write() as db:
        drafts.add(
            db, "analogy", [one.draft(str(stock["analogy"][shown[one.own.vignette]["original"]])) for one in pairs]
        )
    written, rng = _approved(store, "analogy"), np.random.default_rng([seed, 1])
    with store.write() as db:
        answers = _Simulation(rng)
        for key, one in written.items():
            answers.add(analogy, "reaction", one["owner"], key, rng.normal(0.4, 0.8))
            empathy = rng.normal()
            answers.add(evaluation, "before", one["owner"], one["original"], empathy)
            answers.add(evaluation, "after", one["owner"], one["original"], empathy + rng.normal(0.2, 0.4))
        for rater in sorted({one["owner"] for one in written.values()}):
            for page in (page for page in evaluation.pages if not page.items):
                answers.add(evaluation, page.name, rater, None, rng.normal())
        answers.store(db)
    tests = [
        row for name in SURVEYS for row in analyze.analyze(panel, name, root / f"{name}.html", SCORERS).table or []
    ]
    errors = predict.predict(panel, LlmConfig(), fields, seed, None, (), (), None, ablation=False).counts["errors"]
    counts: Row = {"vignettes": len(shown), "participants": _PARTICIPANTS, "analogies": len(written)}
    counts |= {"reports": [str(root / f"{name}.html") for name in SURVEYS], "errors": errors, "tests": tests}
    return Outcome(counts, _NOTES, tests)


def _approved(store: Store, kind: str) -> dict[str, Row]:
    """The demo stands in for the researcher."""
    with store.write() as db:
        drafts.decide(db, dict.fromkeys(drafts.every(db, kind), "approved"))
        return drafts.every(db, kind)


class _Simulation:
    def __init__(self, rng: np.random.Generator) -> None:
        self._rng, self._rows = rng, dict[str, tuple[Page, list[Judgment]]]()

    def add(
        self, survey: Survey, name: str, rater: str, text_id: str | None, level: float, fixed: Row | None = None
    ) -> None:
        """A page's Likert answers all follow one hidden level, in each item's direction."""
        (page,) = survey.compiled[name]
        is_reversed = {question.name: turned for members in survey.scores.values() for question, turned in members}
        item_id = items.text_item_id(text_id) if text_id else survey.item_id
        for question in page.questions:
            value = str(self._rng.choice(list(question.options))) if question.options else "Simulated."
            if isinstance(question, Likert):
                low, high = question.scale.low, question.scale.high
                lean = (-level if is_reversed.get(question.name) else level) + self._rng.normal(0, 0.6)
                value = str(round(np.clip((low + high) / 2 + lean * (high - low) / 5, low, high)))
            value = (fixed or {}).get(question.name, value)
            row = Judgment(item_id=item_id, question=question.name, rater_id=rater, value=value)
            self._rows.setdefault(page.version, (page, []))[1].append(row)

    def store(self, db: Db) -> None:
        for page, rows in self._rows.values():
            judgments.add(db, page, rows, "simulation")
