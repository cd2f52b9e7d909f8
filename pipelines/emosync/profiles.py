"""All that a model may be told about a participant. It gets words and computed summaries, and never the EES."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from empdata.corpora.store import drafts
from empdata.corpora.store.items import text_item_id
from empdata.pipelines.surveys.responses import Panel, Responses, responses
from empdata.schemas.config import LlmConfig, is_loopback
from empdata.schemas.errors import InputError, counted
from empdata.schemas.keys import AFFECTS, KEYS
from empdata.schemas.ratings import Floats

DATA_SURVEY = "emosync-data"
PARTS = ("scores", "reasons", "demographics", "big5", "values")
SUBSCALES = ("negativity", "hostility", "anxiety", "depression")


@dataclass(frozen=True)
class Reaction:
    vignette: str
    text: str
    # The 12 ratings, in the key's order.
    affect: Floats
    reason: str


@dataclass(frozen=True)
class Profile:
    rater: str
    # In words, by part.
    facts: dict[str, str]
    reactions: dict[str, Reaction]
    allows_remote: bool
    allows_target: bool

    def described(self, parts: Collection[str], examples: Sequence[Reaction]) -> str:
        lines = [words for part, words in self.facts.items() if part in parts and words]
        if "scores" in parts and examples:
            mean = np.mean([example.affect for example in examples], axis=0)
            lines.append(f"Their average reaction to {counted(len(examples), 'situation')}: {in_words(mean)}")
        for example in examples if {"scores", "reasons"} & set(parts) else ():
            lines.append(f"They read: {example.text}")
            if "scores" in parts:
                lines.append(f"Their reaction: {in_words(example.affect)}")
            if "reasons" in parts and example.reason:
                lines.append(f"Their reason: {example.reason}")
        return "\n".join(lines) or "Nothing is known of them."


def subscale(affect: Floats, name: str = "negativity") -> float:
    key = KEYS["affect"]
    return float(np.mean([affect[n - 1] if n > 0 else key.low + key.high - affect[-n - 1] for n in key.scores[name]]))


def in_words(affect: Floats) -> str:
    scores = ", ".join(f"{name} {_level(subscale(affect, name), 1, 7)}" for name in SUBSCALES)
    each = ", ".join(f"{name} {round(value, 1):g}" for name, value in zip(AFFECTS, affect, strict=True))
    return f"{scores} (from 1 to 7: {each})."


def affect_of(answers: Mapping[str, str | None]) -> Floats | None:
    found = np.array([float(answers.get(name) or "nan") for name in AFFECTS])
    return found if np.isfinite(found).all() else None


def profiles(panel: Panel, notes: list[str]) -> dict[str, Profile]:
    found = responses(panel, DATA_SURVEY)
    with panel.store.read() as db:
        vignettes = drafts.approved(db, "vignette")
    notes += found.notes
    traits = {
        name: found.scored(name).groupby("rater")["value"].mean().to_dict()
        for name in KEYS["bfi-44"].scores
        if name in found.survey.scores
    }
    everyone = {}
    for rater in found.raters:
        own, reactions = found.own(rater), {}
        for key, vignette in vignettes.items():
            answers = found.given.get((rater, text_item_id(key), ""), {})
            if (affect := affect_of(answers)) is not None:
                reactions[key] = Reaction(key, vignette["text"], affect, answers.get("reason", ""))
        facts = {
            "demographics": _listed("Background", _demographics(found, own)),
            "big5": _listed(
                "Personality", {name: _level(of[rater], 1, 5) for name, of in traits.items() if rater in of}
            ),
            "values": _listed(
                "How much things matter to them",
                {name[4:]: _level(float(own[name]), 1, 10) for name in KEYS["vlq"].rows if name in own},
            ),
        }
        consents = (own.get(name) == "yes" for name in ("model_consent", "target_consent"))
        everyone[rater] = Profile(rater, facts, reactions, *consents)
    if not any(profile.reactions for profile in everyone.values()):
        raise InputError(f"Nobody has given all 12 ratings of an approved vignette in {DATA_SURVEY} yet.")
    return everyone


def for_model(llm: LlmConfig, everyone: dict[str, Profile], notes: list[str]) -> dict[str, Profile]:
    """A server is remote unless it is on this machine's loopback."""
    if is_loopback(llm.base_url or os.environ.get("OPENAI_BASE_URL") or ""):
        return everyone
    allowed = {rater: profile for rater, profile in everyone.items() if profile.allows_remote}
    if refused := len(everyone) - len(allowed):
        notes.append(
            f"{counted(refused, 'participant')} left out: the model is remote, and they did not say yes to "
            "model_consent. A model on this machine may read their answers."
        )
    return allowed


def _demographics(found: Responses, own: dict[str, str]) -> dict[str, str]:
    """Single questions only: a grid on that page could be the EES."""
    asked = {name for page in found.survey.pages if page.name == "demographics" for name in page.ask}
    questions = [one for one in found.survey.questions if one.name in asked and one.name in own]
    return {one.name: one.options.get(own[one.name], own[one.name]) for one in questions}


def _listed(title: str, facts: dict[str, str]) -> str:
    return f"{title}: {'; '.join(f'{name}: {words}' for name, words in facts.items())}." if facts else ""


def _level(value: float, low: float, high: float) -> str:
    return ("very low", "low", "medium", "high", "very high")[min(int(5 * (value - low) / (high - low)), 4)]
