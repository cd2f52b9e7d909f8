"""What a rater is told after a practice item: their answer beside the expected one."""

import json

from empdata.annotate.door.view import Feedback, Verdict
from empdata.schemas.outcome import Row
from empdata.schemas.protocol import Protocol
from empdata.schemas.questions.base import Question
from empdata.schemas.questions.span import Spans


def feedback(protocol: Protocol, held: Row) -> Feedback:
    """For each question that has an expected answer."""
    verdicts = []
    for question in protocol.questions:
        if accepted := held["gold"].get(question.name):
            own, expected = held["answers"].get(question.name), [_in_words(question, one) for one in accepted]
            verdicts.append(
                Verdict(question.prompt, _in_words(question, own), expected, question.is_right(own, accepted))
            )
    return Feedback(verdicts, held["reason"] or "")


def _in_words(question: Question, answer: str | None) -> str:
    if answer is None:
        return "no answer"
    if isinstance(question, Spans):
        marked = [
            f"“{one['quote']}”" + (f" ({one['label']})" if one.get("label") else "") for one in json.loads(answer)
        ]
        return ", ".join(marked) or "nothing marked"
    form, controls = question.as_form(answer), question.controls
    chosen = [", ".join(one.options.get(value, value) for value in form.get(one.name, [])) for one in controls]
    if len(controls) == 1:
        return chosen[0]
    names = [one.prompt.removeprefix(question.prompt).strip(" :") for one in controls]
    return "; ".join(f"{name}: {words}" for name, words in zip(names, chosen, strict=True))
