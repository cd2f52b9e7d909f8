"""`analogy predict`: how well a model foresees a participant's ratings of vignettes that it was not shown."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from empdata.pipelines.emosync.cases import Case, Inquiry
from empdata.pipelines.emosync.profiles import (
    PARTS,
    SUBSCALES,
    Profile,
    Reaction,
    affect_of,
    for_model,
    profiles,
    subscale,
)
from empdata.pipelines.rating.annotate import ModelRun
from empdata.pipelines.surveys.responses import Panel
from empdata.schemas.config import FieldSettings, LlmConfig
from empdata.schemas.errors import InputError, counted, quoted
from empdata.schemas.hashing import digest
from empdata.schemas.outcome import Outcome, Row
from empdata.schemas.ratings import Floats

Variant = tuple[tuple[str, ...], int]
EXAMPLES = 20
# The rows of the paper's Table 4, by what each leaves out.
_ABLATED = (
    (),
    ("scores", "reasons"),
    ("reasons",),
    ("values",),
    ("demographics",),
    ("big5",),
    ("demographics", "big5"),
    ("demographics", "big5", "values"),
)


@dataclass(frozen=True)
class _Trial:
    profile: Profile
    # The reactions that a prompt may draw on, and one that it may not.
    known: list[Reaction]
    held_out: Reaction

    @property
    def item_id(self) -> str:
        return f"prediction:{self.profile.rater}:{self.held_out.vignette}"

    def case(self, parts: Sequence[str], examples: int) -> Case:
        text = (
            f"THE READER\n{self.profile.described(parts, self.known[:examples])}\n\nTHE NEW "
            f"SITUATION\n{self.held_out.text}"
        )
        return Case(self.item_id, text, self.profile.rater, self.held_out.vignette)


def predict(
    panel: Panel,
    llm: LlmConfig,
    fields: FieldSettings,
    seed: int,
    run: ModelRun | None,
    parts: Sequence[str],
    examples: Sequence[int],
    held_out: int | None,
    *,
    ablation: bool,
) -> Outcome:
    """With no `asking`, only the baselines."""
    notes = list[str]()
    everyone = profiles(panel, notes)
    inquiry = run and Inquiry(panel.store, llm, run, notes, fields)
    trials = _trials(seed, for_model(llm, everyone, notes) if inquiry else everyone, held_out)
    variants = _variants(parts, examples, max(len(one.known) for one in trials), ablation=ablation)
    said: dict[Variant, dict[str, Floats | None]] = {}
    for names, count in variants if inquiry else ():
        assert inquiry
        answers = inquiry.ask(
            "analogy-predict", [one.case(names, count) for one in trials], f"{'+'.join(names)}/{count}"
        )
        said[names, count] = {item: affect_of(answer) for item, answer in answers.items()}
    spent = inquiry.counts if inquiry else {}
    if run and run.dry_run:
        return Outcome({"cases": len(trials), "errors": []} | spent, notes)
    # Every row rests on the same cases, or they could not be compared.
    scored = [one for one in trials if all(one.item_id in answers for answers in said.values())]
    if len(scored) < len(trials):
        notes.append(f"{counted(len(trials) - len(scored), 'case')} left out of every row, for lack of a prediction.")
    rows = [
        {"predictor": "model", "parts": list(names), "examples": count}
        | _errors(scored, [answers[one.item_id] for one in scored])
        for (names, count), answers in said.items()
    ]
    baselines: dict[str, list[Floats | None]] = {
        "the participant's mean": [np.mean([known.affect for known in one.known], axis=0) for one in scored],
        "the vignette's mean": [_of_others(one, everyone) for one in scored],
    }
    rows += [
        {"predictor": name, "parts": None, "examples": None} | _errors(scored, of) for name, of in baselines.items()
    ]
    counts = {"participants": len({one.profile.rater for one in scored}), "cases": len(scored), "errors": rows}
    return Outcome(counts | spent, notes, rows)


def _variants(parts: Sequence[str], examples: Sequence[int], most: int, *, ablation: bool) -> list[Variant]:
    chosen = [{name.strip() for name in one.split(",")} for one in parts] or [set(PARTS)]
    if odd := sorted(set().union(*chosen) - set(PARTS)):
        raise InputError(f"--parts has {quoted(odd[0])}, but the parts are {', '.join(PARTS)}.")
    if min(examples, default=0) < 0:
        raise InputError("--examples can't be negative.")
    found = [(names, count) for names in chosen for count in examples or [EXAMPLES]]
    if ablation:
        found += [(set(PARTS) - set(without), max(examples, default=EXAMPLES)) for without in _ABLATED]
        found += [(set(PARTS), count) for count in (1, 5, 10)]
    counts = [min(count, most) if names & {"scores", "reasons"} else 0 for names, count in found]
    ordered = [tuple(name for name in PARTS if name in names) for names, _ in found]
    return list(dict.fromkeys(zip(ordered, counts, strict=True)))


def _trials(seed: int, allowed: dict[str, Profile], held_out: int | None) -> list[_Trial]:
    trials = []
    for rater, profile in allowed.items():
        order = sorted(profile.reactions.values(), key=lambda one: digest(seed, rater, one.vignette))
        cut = max(min(len(order) // 2 if held_out is None else held_out, len(order) - 1), 0)
        trials += [_Trial(profile, order[cut:], one) for one in order[:cut]]
    if not trials:
        raise InputError(
            "There is nothing to predict. --held-out must be at least 1, and someone must have rated two vignettes "
            "(and said yes to model_consent, for a remote model)."
        )
    return trials


def _of_others(trial: _Trial, everyone: dict[str, Profile]) -> Floats | None:
    key = trial.held_out.vignette
    others = [
        one.reactions[key].affect for one in everyone.values() if one is not trial.profile and key in one.reactions
    ]
    return np.mean(others, axis=0) if others else None


def _errors(trials: list[_Trial], guesses: list[Floats | None]) -> Row:
    """The paper's Table 3: the mean absolute error of an item, and each score's signed error."""
    pairs = [(guess, one.held_out.affect) for one, guess in zip(trials, guesses, strict=True) if guess is not None]
    errors = {"item_error": [float(np.abs(guess - truth).mean()) for guess, truth in pairs]}
    errors |= {f"{name}_shift": [subscale(a, name) - subscale(b, name) for a, b in pairs] for name in SUBSCALES}
    errors["negativity_error"] = list(map(abs, errors["negativity_shift"]))
    return {"n": len(pairs)} | {name: float(np.mean(found)) if found else None for name, found in errors.items()}
