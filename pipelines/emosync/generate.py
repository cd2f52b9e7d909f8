"""`analogy generate`: for a vignette that left a participant cold, one that should move them as it moved another."""

from dataclasses import dataclass

from empdata.corpora.store import drafts, meta
from empdata.corpora.store.database import Store
from empdata.pipelines.cleaning import wording
from empdata.pipelines.emosync.cases import Case, Inquiry
from empdata.pipelines.emosync.profiles import PARTS, Profile, Reaction, for_model, in_words, profiles, subscale
from empdata.pipelines.rating.annotate import ModelRun
from empdata.pipelines.surveys.responses import Panel
from empdata.schemas.config import FieldSettings, FilterConfig, LlmConfig
from empdata.schemas.errors import InputError, counted
from empdata.schemas.hashing import digest
from empdata.schemas.outcome import Outcome, Row
from empdata.schemas.records import Answers

# The middle of the scale.
_STRONG = 4


@dataclass(frozen=True)
class Pairing:
    reader: Profile
    own: Reaction
    target: str
    wanted: Reaction

    @property
    def item_id(self) -> str:
        return f"analogy:{self.reader.rater}:{self.own.vignette}"

    @property
    def situation(self) -> str:
        return f"THE SITUATION\n{self.own.text}\n\nHOW THE PERSON WHO WAS HURT REACTED\n{in_words(self.wanted.affect)}"

    def draft(self, text: str, concerns: str = "") -> Row:
        text_id = f"analogy-{self.reader.rater}-{self.own.vignette.removeprefix('vignette-')}"
        about = {"original": self.own.vignette, "owner": self.reader.rater, "target": self.target}
        return about | {
            "text_id": text_id,
            "text": text,
            "written_by": "model",
            "answer_to": self.item_id,
            "concerns": concerns,
        }


def pairings(store: Store, everyone: dict[str, Profile], count: int, notes: list[str]) -> list[Pairing]:
    """Each participant's `count` mildest reactions, each with the strongest of those who consent to be a target."""
    with store.read() as db:
        made = [(one["owner"], one["original"]) for one in drafts.every(db, "analogy").values()]
        approved = drafts.approved(db, "vignette")
    found, lonely, unfinished = [], 0, 0
    for rater, reader in everyone.items():
        unfinished += len(reader.reactions) < len(approved)
        mildest = sorted(reader.reactions.values(), key=lambda one: (subscale(one.affect), digest(rater, one.vignette)))
        room = count - sum(owner == rater for owner, _ in made)
        for own in [one for one in mildest[:count] if (rater, one.vignette) not in made][: max(room, 0)]:
            others = {
                name: other.reactions[own.vignette]
                for name, other in everyone.items()
                if other.allows_target and own.vignette in other.reactions
            }
            target = max(others, key=lambda name: (subscale(others[name].affect), digest(rater, name)), default=None)
            if target and subscale(others[target].affect) > max(_STRONG, subscale(own.affect)):
                found.append(Pairing(reader, own, target, others[target]))
            else:
                lonely += 1
    if lonely:
        notes.append(
            f"{counted(lonely, 'reaction')} got no analogy: no consenting participant reacted strongly enough."
        )
    if unfinished:
        notes.append(f"{counted(unfinished, 'participant')} did not rate every vignette; only those rated are used.")
    return found


def generate(
    panel: Panel, llm: LlmConfig, fields: FieldSettings, run: ModelRun, count: int, temperature: float | None
) -> Outcome:
    if count < 1:
        raise InputError("--count is at least 1.")
    notes = list[str]()
    inquiry = Inquiry(panel.store, llm, run, notes, fields)
    pairs = pairings(panel.store, for_model(llm, profiles(panel, notes), notes), count, notes)
    readers = {one.reader.rater: one.reader.described(PARTS, list(one.reader.reactions.values())) for one in pairs}
    targets = {
        one.item_id: Case(f"reaction:{one.target}:{one.own.vignette}", one.situation, one.target, one.own.vignette)
        for one in pairs
    }
    reactions = inquiry.ask("analogy-reaction", list(dict.fromkeys(targets.values())))
    analyses = inquiry.ask(
        "analogy-profile", [Case(f"profile:{rater}", text, rater) for rater, text in readers.items()]
    )
    if run.dry_run:
        notes.append(f"This prices steps 1 and 2. {counted(4 * len(pairs), 'further call')} need their answers first.")
        return Outcome({"would_write": len(pairs)} | inquiry.counts, notes)
    briefs = {
        one.item_id: f"{one.situation}\n{reaction['analysis']}\n\nTHE READER\n{analysis['analysis']}\n"
        f"Their reaction to the situation: {in_words(one.own.affect)}\nTheir reason: {one.own.reason}"
        for one in pairs
        if (reaction := reactions.get(targets[one.item_id].item_id))
        and (analysis := analyses.get(f"profile:{one.reader.rater}"))
    }

    def step(protocol: str, ready: dict[str, str], heat: float | None = None) -> dict[str, Answers]:
        cases = [
            Case(one.item_id, ready[one.item_id], one.reader.rater, one.own.vignette)
            for one in pairs
            if one.item_id in ready
        ]
        return inquiry.ask(protocol, cases, temperature=heat)

    planned = {key: f"{briefs[key]}\n\nTHE PLAN\n{one['plan']}" for key, one in step("analogy-plan", briefs).items()}
    written = {key: str(one["analogy"]) for key, one in step("analogy-write", planned, temperature).items()}
    facts = {one.item_id: readers[one.reader.rater] for one in pairs}
    prompt = "THE FACTS ABOUT THE READER\n{}\n\n{}\n\nTHE ANALOGY\n{}"
    checked = step("analogy-check", {key: prompt.format(facts[key], planned[key], written[key]) for key in written})
    moderated = step("analogy-moderation", written)
    # One that could not be checked is not offered for review.
    rows = [
        one.draft(written[key], _concerns(written[key], checked[key], moderated[key]))
        for one in pairs
        if (key := one.item_id) in checked and key in moderated
    ]
    with panel.store.write() as db:
        added = drafts.add(db, "analogy", rows)
        meta.add_run(db, "analogy generate", count=count, temperature=temperature)
    counts = {
        "added": added,
        "flagged": sum(bool(row["concerns"]) for row in rows),
        "unfinished": len(pairs) - len(rows),
    }
    return Outcome(counts | inquiry.counts, notes)


def _concerns(text: str, checked: Answers, moderated: Answers) -> str:
    found = [name for name, answer in (checked | moderated).items() if answer == "yes"]
    strict = FilterConfig(profanity=0, sexual=0)
    found += [f"{rule.__name__} by word list" for rule in (wording.profanity, wording.sexual) if rule(text, strict)]
    why = f" ({checked['why']})" if "yes" in checked.values() and checked.get("why") else ""
    return ", ".join(found) + why
