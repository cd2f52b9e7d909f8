"""The attention checks that applied to each version of a survey's pages, so that no edit clears a failure."""

from dataclasses import dataclass
from typing import TypedDict

from empdata.schemas.survey import Survey


class AttentionCheck(TypedDict):
    expected: str
    # The Unix time from which the question was asked without being a check.
    removed_at: float | None


# By page version, then by question name. None for a question that was never a check. The server stores it as JSON.
CheckHistory = dict[str, dict[str, AttentionCheck | None]]


def record_checks(history: CheckHistory, survey: Survey, timestamp: float | None) -> None:
    """Add `survey`, which came into use at `timestamp`. With None, it is not in use yet and removes no check."""
    current = {
        name: AttentionCheck(expected=survey.by_name[name].check(answer) or "", removed_at=None)
        for name, answer in survey.attention.items()
    }
    for form in survey.forms:
        checks = history.setdefault(form.version, dict.fromkeys(form.by_name))
        for name, check in checks.items():
            if name in current:
                # The page is unchanged, so another expected answer is a correction.
                checks[name] = current[name]
            elif check and check["removed_at"] is None:
                checks[name] = AttentionCheck(expected=check["expected"], removed_at=timestamp)
    # A question that has just become a check is one on its earlier pages too.
    for checks in history.values():
        checks.update({name: check for name, check in current.items() if name in checks and not checks[name]})


@dataclass(frozen=True)
class AttentionChecks:
    survey: Survey
    history: CheckHistory

    def is_failed(self, version: str, question: str, answer: str | None, answered_at: float | None) -> bool:
        """`answered_at` is a Unix time, or None for an imported answer."""
        if version not in self.history:
            return self.survey.failed(question, answer)
        check = self.history[version].get(question)
        if check is None or answer == check["expected"]:
            return False
        return check["removed_at"] is None or answered_at is None or answered_at < check["removed_at"]
