"""Have a model answer a protocol. `summarize` is the same, with the protocol story-summary."""

import json
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate

from empdata.annotate.model.calls import answers_in, cost
from empdata.annotate.model.rater import ModelRater, Plan
from empdata.annotate.tasks import Task
from empdata.corpora.store import judgments, meta
from empdata.pipelines.embedding.embed import Embedder
from empdata.pipelines.progress import progress
from empdata.pipelines.rating import few_shot
from empdata.pipelines.rating.tasks import Job, find_work
from empdata.schemas.config import LlmConfig, overridden
from empdata.schemas.errors import InputError, counted, listing
from empdata.schemas.outcome import Outcome, Row
from empdata.schemas.protocol import Protocol
from empdata.schemas.records import Answers
from empdata.schemas.revised_text import combine_forms

SUMMARY = "story-summary"
_BATCH_PRICE = 0.5


@dataclass(frozen=True)
class ModelRun:
    model: str | None = None
    split: str | None = None
    limit: int | None = None
    samples: int = 1
    examples: int = 0
    contrastive: bool = False
    batch: bool = False
    max_cost: float | None = None
    retry_failed: bool = False
    dry_run: bool = False


def summarize(job: Job, llm: LlmConfig, embedder: Embedder, run: ModelRun, *, everything: bool = False) -> Outcome:
    with job.store.read() as db:
        fields, names = judgments.fields(db, llm.model), list(job.protocol.by_name)

    def is_wanted(task: Task) -> bool:
        return everything or not all(
            (one := fields.get(name, {}).get(task.text_ids[0])) and one["imported"] for name in names
        )

    found = annotate(job, llm, embedder, run, is_wanted)
    renamed = {"items": "texts", "answered": "summarized"}
    if skipped := found.counts["skipped"]:
        found.notes.insert(0, f"{counted(skipped, 'text')} came with every field. --all summarizes them too.")
    return Outcome({renamed.get(key, key): value for key, value in found.counts.items()}, found.notes)


def annotate(
    job: Job, llm: LlmConfig, embedder: Embedder, run: ModelRun, is_wanted: Callable[[Task], bool] = lambda _: True
) -> Outcome:
    settings = model_settings(llm, run)
    work = find_work(job, split=run.split, for_model=True, dry_run=run.dry_run)
    train = find_work(job, split="train", for_model=True, dry_run=True).tasks if run.examples else []
    shots = few_shot.examples(job, embedder, train, run.examples, contrastive=run.contrastive) if run.examples else {}
    # The prompt has the answer to each of the protocol's own examples too.
    example_texts = {tuple(example.texts) for example in work.protocol.examples}
    shown = {task.item_id for task in work.tasks if not example_texts.isdisjoint(combine_forms(task.texts))}
    shown |= shots.keys()
    tasks = [task for task in work.tasks if task.item_id not in shown and is_wanted(task)][: run.limit]
    rater = ModelRater(job.store, work.protocol, str(settings.model), settings, tuple(shots.values()), run.samples)
    notes = list(work.notes)
    if shown:
        notes.append(f"{counted(len(shown), 'item')} served as examples, and so went unrated.")
    counts: Row = {"rater": rater.rater_id, "items": len(work.tasks), "skipped": len(work.tasks) - len(tasks)}
    found, _ = ask(rater, tasks, run, list(shots))
    return Outcome(counts | found.counts, notes + found.notes)


def model_settings(llm: LlmConfig, run: ModelRun) -> LlmConfig:
    settings = overridden(llm, model=run.model)
    if not settings.model:
        raise InputError("No model is named. Set llm.model in empdata.yaml, or pass --model.")
    _check(run, has_prices=settings.input_price is not None and settings.output_price is not None)
    return settings


def ask(
    rater: ModelRater, tasks: list[Task], run: ModelRun, shots: Sequence[str] = ()
) -> tuple[Outcome, dict[str, Answers]]:
    """Make the calls that are due and store the judgments. Also gives each item's first answer."""
    settings, notes = rater.settings, list[str]()
    with rater.store.lock("models"):
        before = rater.plan(tasks, retry_failed=run.retry_failed)
        if run.dry_run:
            return Outcome(_estimate(rater, before, run) | {"dry_run": True}), {}
        with rater.store.write() as db:
            how = {"examples": list(shots), "samples": run.samples, "temperature": settings.temperature}
            meta.add_run(db, "annotate", rater=rater.rater_id, protocol=rater.protocol.version, **how)
        try:
            spent, queued = _call(rater, tasks, run, notes)
        finally:
            after = rater.plan(tasks)
            voted = rater.record(tasks, after.answered)
    counts: Row = {
        "cached": len(before.answered),
        "answered": len(after.answered) - len(before.answered),
        "failed": len(after.failed),
    }
    counts |= {
        "pending": after.in_batches,
        "left": len(after.calls),
        "cost": None if settings.input_price is None or run.batch else round(spent, 4),
    }
    required = [question.name for question in rater.protocol.rated if question.required]
    ties = sum(any(one[name] is None for name in required) for one in voted.values())
    notes += _quotes_not_found(rater.protocol, voted.values())
    answers = {item: answers_in(rater.protocol, replies[0]) for item, replies in after.answered.items()}
    return Outcome(counts, notes + _what_is_left(after, ties, queued)), answers


def _quotes_not_found(protocol: Protocol, answers: Iterable[Answers]) -> list[str]:
    spans = [span for one in answers for asked in protocol.marking for span in json.loads(one[asked.name] or "[]")]
    lost = sum("start" not in span for span in spans)
    note = f"{lost:,} of the model's {counted(len(spans), 'quote')} are not in their texts, and mark nothing."
    return [note] if lost else []


def _check(run: ModelRun, *, has_prices: bool) -> None:
    if run.samples < 1 or run.examples < 0 or (run.limit is not None and run.limit < 1):
        raise InputError("--samples and --limit are at least 1, and --examples is not negative.")
    if run.contrastive and (not run.examples or run.examples % 2):
        raise InputError("--contrastive shows examples in twos, so it needs an even number of --examples.")
    if run.max_cost is not None and (not has_prices or not run.max_cost >= 0):
        raise InputError("--max-cost is an amount, and needs llm.input_price and llm.output_price in empdata.yaml.")


def _call(rater: ModelRater, tasks: list[Task], run: ModelRun, notes: list[str]) -> tuple[float, int]:
    """Gives what was spent, and how many calls wait for room in the queue of batches."""
    from empdata.annotate.model import batch
    from empdata.annotate.model.live import LiveRun

    notes += batch.collect(rater, give_up=run.retry_failed)
    plan = rater.plan(tasks, retry_failed=run.retry_failed)
    most = math.inf if run.max_cost is None else run.max_cost
    if not plan.calls:
        return 0, 0
    if not run.batch:
        with progress(rater.protocol.name, len(plan.calls)) as advance:
            return LiveRun(rater, plan, most, advance).run(), 0
    # A batch can't be stopped halfway, so the worst case has to fit.
    worst = accumulate(_BATCH_PRICE * call.most_cost(rater.settings) for call in plan.calls)
    queued, said = batch.submit(rater, [call for call, total in zip(plan.calls, worst, strict=True) if total <= most])
    notes += said
    return 0, queued


def _estimate(rater: ModelRater, plan: Plan, run: ModelRun) -> Row:
    """Four bytes to a token, and written answers at half of their limit. Retries and hidden reasoning come on top."""
    each = sum(8 + question.typical_tokens for question in rater.protocol.questions)
    tokens = {"input_tokens": sum(call.size for call in plan.calls) // 4, "output_tokens": each * len(plan.calls)}
    price = cost(rater.settings, *tokens.values()) * (_BATCH_PRICE if run.batch else 1)
    counts = {"cached": len(plan.answered), "failed": len(plan.failed), "calls": len(plan.calls)}
    return counts | tokens | {"cost": None if rater.settings.input_price is None else round(price, 4)}


def _what_is_left(plan: Plan, ties: int, queued: int) -> list[str]:
    reasons = listing([f"{item.removeprefix('text:')} ({problem})" for item, problem in sorted(plan.failed.items())], 5)
    notes = [
        (len(plan.failed), "item", f"got no usable reply: {reasons}. --retry-failed asks again."),
        (plan.in_batches, "call", "in a batch, for up to a day. Run the same command again to collect them."),
        (
            len(plan.calls) - queued,
            "call",
            "not made: the next could have gone over --max-cost. Running again continues.",
        ),
        (ties, "item", "had a tied vote, and no answer to that question. An odd --samples helps."),
    ]
    return [f"{counted(count, noun)} {what}" for count, noun, what in notes if count]
