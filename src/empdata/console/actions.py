"""What the console's forms do. Each calls the command of that name, and says what came of it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

import pandas as pd

from empdata.commands import adjudication, analysis, payment, raters, rating, release
from empdata.corpora.releases import release_folder
from empdata.corpora.store import remotes
from empdata.pipelines.analysis.stale_decisions import StaleDecisionError
from empdata.schemas.errors import EmpdataError, InputError, counted, quoted
from empdata.schemas.outcome import Row
from empdata.schemas.scale import parse_number
from empdata.study import Study

Form = Mapping[str, str]
RELEASE = "release"


@dataclass(frozen=True)
class Done:
    message: str
    notes: list[str] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)
    has_failed: bool = False
    # What was typed, so that a refusal loses none of it.
    form: Form = field(default_factory=dict)


@dataclass(frozen=True)
class Action:
    step: Callable[[Study, Form], Done]
    # The page to show afterwards.
    page: str


def act(name: str, study: Callable[[], Study], form: Form) -> Done:
    try:
        return ACTIONS[name].step(study(), form)
    except (EmpdataError, OSError) as error:
        return Done(str(error), has_failed=True, form=form)


def _invite(study: Study, form: Form) -> Done:
    found = raters.raters_invite(study, *filter(str.strip, form.get("names", "").splitlines()))
    return Done(f"Made {counted(len(found.table or []), 'link')}.", found.notes, found.table or [])


def _exclude(study: Study, form: Form) -> Done:
    found = raters.raters_exclude(study, form.get("rater", ""), reason=form.get("reason", ""))
    return Done(f"{form['rater']} is excluded.", found.notes)


def _resume(study: Study, form: Form) -> Done:
    found = raters.raters_resume(study, form.get("rater", ""))
    return Done(f"{form['rater']} counts again.", found.notes)


def _decide(study: Study, form: Form) -> Done:
    row = {key: form.get(key, "") for key in ("item", "question", "revision", "decision", "reason", "use")}
    if not row["decision"].strip():
        raise InputError("Choose the answer that should be the label.")
    try:
        found = adjudication.adjudicate(study, pd.DataFrame([row]))
    except StaleDecisionError as error:
        fix = "To replace that, save again. Settled items are listed last."
        raise InputError(f"Your page was out of date. {error.conflicts[0]}\n{fix}") from error
    return Done(
        f"Saved. {found.counts['settled']:,} of {counted(found.counts['disputed'], 'disputed item')} settled.",
        found.notes,
    )


def _push(study: Study, form: Form) -> Done:
    with study.store.read() as db:
        last = remotes.last_target(db)
    if last not in (None, "web", "label-studio"):
        raise InputError(f"A push to {last} can spend money, so it takes the command: `empdata push {last}`.")
    limit = _number(form, "limit", "The number of items")
    if limit is not None and not limit.is_integer():
        raise InputError(f"The number of items is {limit:g}. Give a whole number.")
    name, again = (form.get(key, "").strip() or None for key in ("round", "again"))
    found = rating.push(study, last or "web", round=name, limit=None if limit is None else int(limit), again=again)
    return Done(f"Sent {quoted(name) if name else 'the main study'} to raters.", found.notes)


def _count(study: Study, form: Form) -> Done:
    return Done(
        f"{quoted(form.get('round'))} counts toward labels.", rating.rounds(study, count=[form.get("round", "")]).notes
    )


def _set_aside(study: Study, form: Form) -> Done:
    return Done(
        f"{quoted(form.get('round'))} is set aside.", rating.rounds(study, set_aside=[form.get("round", "")]).notes
    )


def _pay(study: Study, form: Form) -> Done:
    if (rate := _number(form, "rate", "The rate")) is None:
        raise InputError("Give the rate, such as 15 an hour.")
    is_hourly = form.get("basis") != "item"
    found = payment.pay(
        study,
        hourly=rate if is_hourly else None,
        per_item=None if is_hourly else rate,
        since=form.get("since"),
        record="record" in form,
    )
    return replace(Done(f"You owe {found.counts['total']:,.2f} in all.", found.notes, found.table or []), form=form)


def _export(study: Study, form: Form) -> Done:
    protocol = study.stored.name if study.stored else study.config.protocol
    labelled = analysis.aggregate(workspace=study.root, protocol=protocol)
    version, directory = form.get("version", "").strip() or None, study.root / RELEASE
    if (kept_version := release_folder.read_version(directory)) not in (None, version):
        labelled.notes.append(f"Version {kept_version} stays in {directory}.")
        directory = study.root / f"{RELEASE}-{version or 'unversioned'}"
    found = release.export(study, directory, version=version)
    return Done(f"The release is in {directory}.", list(dict.fromkeys(labelled.notes + found.notes)))


def _number(form: Form, name: str, what: str) -> float | None:
    text = form.get(name, "").strip()
    if text and parse_number(text) is None:
        raise InputError(f"{what} is {quoted(text)}, which is no number.")
    return parse_number(text)


ACTIONS = {
    "invite": Action(_invite, "raters"),
    "exclude": Action(_exclude, "raters"),
    "resume": Action(_resume, "raters"),
    "decide": Action(_decide, "disputes"),
    "push": Action(_push, "rounds"),
    "count": Action(_count, "rounds"),
    "set-aside": Action(_set_aside, "rounds"),
    "pay": Action(_pay, "finish"),
    "export": Action(_export, "finish"),
}
