"""The demo's invented, model-written replies, and the simulated raters who judge and compare them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from empdata.corpora.store import judgments, meta, raters
from empdata.corpora.store.database import Db, Store
from empdata.corpora.store.sets import of_protocol
from empdata.corpora.store.shown import texts_of
from empdata.schemas.protocol import Protocol
from empdata.schemas.questions.comparing import TIE
from empdata.schemas.records import Judgment

REPLIES = Path(__file__).parents[1] / "demo_replies.csv"
RATERS = [f"simulated-{number}" for number in range(1, 6)]
# This rater takes the reply in the first place without reading, in this share of their comparisons.
HASTY, HASTE = RATERS[-1], 0.85
# For each question of reply-empathy, the words that make a sentence a weak sign (1) and a strong one (2).
_CUES = {
    "emotional_reactions": (r"I hope|Hang in|Take care", r"sorry|feel for you"),
    "interpretations": (r"I understand|\b(hard|tough|difficult|common)\b", r"It sounds|\bmust\b|No wonder"),
    "explorations": (r"\?", r"^(What|Which|Who|How)\b.*\?"),
}


def simulate_ratings(store: Store, empathy: Protocol, preference: Protocol, per_item: int, seed: int) -> None:
    """The raters go by cue words in the replies, with noise. They never see which system wrote one."""
    rng = np.random.default_rng(seed)
    with store.write() as db:
        for rater in RATERS:
            raters.add(db, rater, "simulated")
        texts = texts_of(db, empathy)
        judgments.add(db, empathy, list(_ratings(empathy, texts, per_item, rng)), "simulation")
        judgments.add(db, preference, list(_comparisons(db, preference, texts, per_item, rng)), "simulation")
        meta.add_run(db, "demo", seed=seed)


def _ratings(
    protocol: Protocol, texts: Mapping[str, Sequence[str]], per_item: int, rng: np.random.Generator
) -> Iterator[Judgment]:
    for item, (post, reply) in sorted(texts.items()):
        for rater in _some_raters(per_item, rng):
            given: dict[str, object] = {}
            for question in _CUES:
                signs = _signs(reply, question)
                given[question] = level = int(np.clip(round(max(signs.values()) + rng.normal(0, 0.4)), 0, 2))
                noticed = [sentence for sentence, sign in signs.items() if rng.random() < (0.9 if sign else 0.1)]
                given[f"{question}_evidence"] = noticed if level else []
            for question, value in protocol.check(given, (post, reply)).items():
                yield Judgment(item_id=item, question=question, rater_id=rater, value=value)


def _comparisons(
    db: Db, protocol: Protocol, texts: Mapping[str, Sequence[str]], per_item: int, rng: np.random.Generator
) -> Iterator[Judgment]:
    support = {item: sum(max(_signs(own[-1], name).values()) for name in _CUES) for item, own in texts.items()}
    question = protocol.comparing[0].name
    for pair in of_protocol(db, protocol.name, 2):
        for rater in _some_raters(per_item, rng):
            first, second = shown = rng.permutation(pair["members"]).tolist()
            lead = 0.6 * (support[first] - support[second]) + rng.logistic()
            choice = TIE if abs(lead) < 0.25 else first if lead > 0 else second
            if rater == HASTY and rng.random() < HASTE:
                choice = first
            yield Judgment(item_id=pair["item_id"], question=question, rater_id=rater, value=choice, shown=shown)


def _some_raters(count: int, rng: np.random.Generator) -> list[str]:
    return [RATERS[at] for at in rng.permutation(len(RATERS))[:count]]


def _signs(reply: str, question: str) -> dict[str, int]:
    """How strongly each sentence shows what the question asks about, from 0 to 2."""
    weak, strong = _CUES[question]
    sentences = re.split(r"(?<=[.!?]) ", reply)
    return {one: 2 if re.search(strong, one) else 1 if re.search(weak, one) else 0 for one in sentences}
