"""Are these ratings good enough, where is the trouble, and what to do next. It reads figures, and computes none."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count

from empdata.pipelines.analysis.grading import BOUNDS, RELIABLE, Grade, Graded, graded, of_both_halves
from empdata.pipelines.analysis.rater_flags import list_careless, sort_by_evidence
from empdata.schemas.errors import counted, listing
from empdata.schemas.outcome import Row

_MOST_NAMED = 5
_SKEWED = "the ratings are skewed"
# Beyond this many ratings an item, rewording is the cheaper mend.
_MOST_RATINGS = 12


@dataclass(frozen=True)
class Findings:
    """What is known beside the agreement table. Any of it may be left out."""

    # The rows of `raters check`.
    raters: Sequence[Row] = ()
    # By question: the ratings that an item needs, from `plan`, and for comparisons the reliability from `rank`.
    needed: Mapping[str, int | None] = field(default_factory=dict)
    split_half: Mapping[str, float | None] = field(default_factory=dict)
    # That reliability for the scores of groups, by what made them, such as "system".
    split_half_by: Mapping[str, float | None] = field(default_factory=dict)
    # By question: the lower bound of alpha if its raters never disagree.
    perfect_bounds: Mapping[str, float] = field(default_factory=dict)
    # Whether groups are compared beside this.
    has_groups: bool = False
    # The most disputed items without a decision, and how many `adjudicate` would list as unsettled.
    disputed: Sequence[str] = ()
    unsettled: int = 0
    flagged_items: Sequence[str] = ()
    rounds: Sequence[str] = ()
    # Those that count toward labels, though the wording changed after them.
    outdated_rounds: Sequence[str] = ()
    open_round: str | None = None
    # Ratings that are wanted and not yet done.
    left: int = 0
    # The rating files, for a study without a workspace; else any --protocol that commands need.
    files: Sequence[str] = ()
    protocol: str | None = None
    target: str = "web"


@dataclass(frozen=True)
class Trouble:
    # questions, rounds, raters, comments or items: where the report shows more.
    section: str
    text: str
    names: tuple[str, ...]
    more: int = 0


@dataclass(frozen=True)
class Step:
    text: str
    command: str = ""


@dataclass(frozen=True)
class Assessment:
    grade: Grade
    headline: str
    reason: str
    questions: tuple[Graded, ...]
    troubles: tuple[Trouble, ...]
    steps: tuple[Step, ...]
    # On the steps' commands.
    advice: str = ""
    bounds: str = BOUNDS


def assess(overall: Sequence[Row], findings: Findings | None = None) -> Assessment:
    """`overall` has a row of `agreement` for each question, over all splits."""
    found = findings or Findings()
    questions = tuple(graded(row, found.split_half, found.perfect_bounds) for row in overall)
    names = {grade: [one.question for one in questions if one.grade == grade] for grade in Grade}
    flagged = [row["rater"] for row in sort_by_evidence(found.raters) if row["flagged"] and not row["excluded"]]
    troubles = [
        ("questions", "Too unreliable to use", names[Grade.POOR]),
        ("questions", "Reliable enough for tentative conclusions only", names[Grade.TENTATIVE]),
        ("questions", "Too little data to judge", names[Grade.UNKNOWN]),
        ("rounds", "Rounds that count, but had an earlier wording", found.outdated_rounds),
        ("raters", "Raters whose work needs a look", flagged),
        ("comments", "Items that raters flagged", found.flagged_items),
        ("items", "The most disputed items", found.disputed[:3]),
    ]
    shown = [
        Trouble(section, text, tuple(own[:_MOST_NAMED]), len(own[_MOST_NAMED:]))
        for section, text, own in troubles
        if own
    ]
    steps = [*_checks(found, flagged), *_mends(overall, names, found), *_last_steps(names, found)]
    grade, headline, reason = _verdict(questions, names)
    reliable = [by for by, half in found.split_half_by.items() if half and of_both_halves(half) >= RELIABLE]
    if grade == Grade.POOR and reliable and len(questions) == 1:
        headline = f"For scores by {_named(reliable)}, but not for single items."
    if grade == Grade.POOR and found.has_groups:
        reason += " That is about single items. A difference between groups pools many, and has its own interval."
    needs_flags = found.files and any(step.command for step in steps)
    advice = "Add any flags with which the files were read." if needs_flags else ""
    return Assessment(grade, headline, reason, questions, tuple(shown), tuple(steps), advice)


def _verdict(questions: Sequence[Graded], names: Mapping[Grade, list[str]]) -> tuple[Grade, str, str]:
    """The weakest question sets the grade."""
    if not questions:
        return Grade.UNKNOWN, "Too early to tell.", "There are no ratings yet."
    grade = next(one for one in (Grade.POOR, Grade.UNKNOWN, Grade.TENTATIVE, Grade.GOOD) if names[one])
    headline = {
        Grade.GOOD: "Yes.",
        Grade.TENTATIVE: "Yes, for tentative conclusions.",
        Grade.POOR: "Not yet.",
        Grade.UNKNOWN: "Too early to tell.",
    }[grade]
    if grade in (Grade.POOR, Grade.UNKNOWN) and (usable := len(names[Grade.GOOD] + names[Grade.TENTATIVE])):
        headline = f"For {usable} of {len(questions)} questions."
    if len(questions) == 1:
        return grade, headline, questions[0].reason
    findings = {
        Grade.GOOD: "are reliable",
        Grade.TENTATIVE: "allow tentative conclusions",
        Grade.POOR: "are too unreliable to use",
        Grade.UNKNOWN: "rest on too little data to judge",
    }
    every = "both questions" if len(questions) == 2 else f"all {len(questions)} questions"
    parts = [
        f"The labels of {every if len(own) == len(questions) else _named(own)} {finding}."
        for one, finding in findings.items()
        if (own := names[one])
    ]
    return grade, headline, " ".join(parts)


def _checks(found: Findings, flagged: Sequence[str]) -> list[Step]:
    """What may change the verdict at no cost comes first."""
    steps = []
    if found.outdated_rounds:
        flags = [word for name in found.outdated_rounds for word in ("--set-aside", name)]
        text = "If the rewording changed what you ask, keep the earlier rounds out of the labels."
        steps.append(Step(text, _command(found, "rounds", *flags)))
    if flagged:
        careless = {row["rater"] for row in list_careless(found.raters)}
        if names := [name for name in flagged if name in careless][:_MOST_NAMED]:
            flags = [word for name in names for word in ("--exclude", name)]
            advice = f"The answers of {_named(names)} look careless. Exclude them, unless they are an honest minority."
            in_workspace = shlex.join(["empdata", "raters", "exclude", *names])
            command = _command(found, "report", *flags) if found.files else in_workspace
        else:
            advice, command = "Their answers give no reason to exclude them.", _command(found, "raters check")
        steps.append(Step(f"Look at {counted(len(flagged), 'flagged rater')}. {advice}", command))
    if found.flagged_items:
        text = f"Read why raters flagged {counted(len(found.flagged_items), 'item')}."
        steps.append(Step(text, _command(found, "comments")))
    return steps


def _mends(overall: Sequence[Row], names: Mapping[Grade, list[str]], found: Findings) -> list[Step]:
    weak = [row for row in overall if row["question"] in names[Grade.POOR] + names[Grade.TENTATIVE]]
    more = {row["question"]: size for row in weak if (size := _affordable(row, found.needed.get(row["question"])))}
    compared = [name for name in names[Grade.POOR] + names[Grade.TENTATIVE] if name in found.split_half]
    steps = []
    beyond_more = [name for name in names[Grade.POOR] if name not in (*more, *compared)]
    if skewed := [row["question"] for row in weak if row["question"] in beyond_more and _SKEWED in (row["note"] or "")]:
        text = f"Nearly all items get the same answer to {_named(skewed)}, so raters can't tell them apart."
        steps.append(Step(f"{text} Add items that differ more, ask something harder, or leave that out."))
    if reword := [name for name in beyond_more if name not in skewed]:
        text = f"Read the disputed items, mend the wording of {_named(reword)}, and try it in a small round."
        pilot = (
            ""
            if found.files
            else _command(found, f"push {found.target}", "--round", _next_round(found), "--limit", "30")
        )
        steps.append(Step(f"{text} More ratings would not mend it at a fair cost.", pilot))
    if more:
        most = max(more.values())
        text = f"For reliable labels of {_named(list(more))}, collect about {most} ratings an item."
        if found.files:
            steps.append(Step(text, _command(found, "plan")))
        else:
            steps.append(
                Step(f"{text} Set ratings.per_item to {most} in empdata.yaml.", _command(found, f"push {found.target}"))
            )
    if compared:
        text = f"To score single items on {_named(compared)}, collect more comparisons."
        text += " Groups of items, such as systems, need fewer."
        budget = max(row["ratings"] for row in weak if row["question"] in compared)
        steps.append(Step(text, "" if found.files else _command(found, "top-up", "--budget", str(budget))))
    is_wide = any((row["reliability"] or 0) >= RELIABLE for row in weak)
    if found.left:
        steps.append(Step(f"Wait for the {counted(found.left, 'rating')} still wanted.", _command(found, "status")))
    elif names[Grade.UNKNOWN] or is_wide:
        text = "Have more items rated, each by two or more raters, and look again."
        # A plain push would end the pilot, and send everything.
        flags = ("--round", _next_round(found), "--limit", "50") if found.open_round else ()
        steps.append(Step(text, "" if found.files else _command(found, f"push {found.target}", *flags)))
    return steps


def _last_steps(names: Mapping[Grade, list[str]], found: Findings) -> list[Step]:
    if not names[Grade.GOOD] + names[Grade.TENTATIVE] or found.left:
        return []
    if found.open_round:
        is_ready = not names[Grade.POOR] + names[Grade.UNKNOWN]
        text = f"End the round {found.open_round}, and send any items that still need ratings."
        return [Step(text, _command(found, f"push {found.target}"))] if is_ready else []
    steps = []
    if found.unsettled:
        text = f"If you wish, decide the worst of the {counted(found.unsettled, 'item')} on which raters differ."
        steps.append(Step(text, _command(found, "adjudicate", "--out", "disputes.csv")))
    labelling = "rank" if found.split_half else "aggregate"
    if found.files:
        return [*steps, Step("Make the labels.", _command(found, labelling, "--out", "labels.csv"))]
    return [*steps, Step("Make the labels, and release them.", f"{_command(found, labelling)}\nempdata export release")]


def _affordable(row: Row, needed: int | None) -> int | None:
    """The ratings that an item needs, where a study could well collect them."""
    has = row["ratings"] / (row["items"] or 1)
    return needed if needed and has < needed <= max(_MOST_RATINGS, 2 * has) else None


def _next_round(found: Findings) -> str:
    return next(name for number in count(len(found.rounds) + 1) if (name := f"pilot-{number}") not in found.rounds)


def _named(names: Sequence[str]) -> str:
    return f"{', '.join(names[:-1])} and {names[-1]}" if 1 < len(names) <= 4 else listing(names, 3)


def _command(found: Findings, name: str, *flags: str) -> str:
    protocol = ["--protocol", found.protocol] if found.protocol else []
    return shlex.join(["empdata", *name.split(), *found.files, *flags, *protocol])
