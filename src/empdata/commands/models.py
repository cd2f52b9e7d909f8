"""Commands in which a language model is the rater."""

from typing import TYPE_CHECKING, Annotated

from empdata.commands.declaration import Flag, command
from empdata.commands.display import Run, counts, print_figures
from empdata.commands.flags import DryRun, MaxCost, Model, Out, ProtocolName, RetryFailed, output_path
from empdata.schemas.outcome import Outcome

if TYPE_CHECKING:
    from empdata.study import Study


Batch = Annotated[bool, Flag("Use the Batch API: half the price, within a day. Run again to collect the answers.")]


def _is_unfinished(run: Run) -> bool:
    return bool(run.counts.get("dry_run") or run.counts["pending"] or run.counts["left"])


def _every_call_failed(run: Run) -> bool:
    usable = sum(run.counts.get(key, 0) for key in ("cached", "answered", "summarized"))
    return not _is_unfinished(run) and run.counts["failed"] > 0 and not usable


@command(
    "summarize",
    next_step=lambda run: "summarize" if _is_unfinished(run) else "fidelity, or sample-pairs",
    has_failed=_every_call_failed,
)
def summarize(
    study: "Study",
    *,
    model: Model = None,
    all: Annotated[bool, Flag("Also summarize the texts that came with a summary and every feature.")] = False,
    batch: Batch = False,
    max_cost: MaxCost = None,
    retry_failed: RetryFailed = False,
    dry_run: DryRun = False,
) -> Outcome:
    """Have a model write summaries and features. Example: empdata summarize --model NAME --dry-run"""
    from empdata.pipelines.rating.annotate import SUMMARY, ModelRun, summarize

    run = ModelRun(model, batch=batch, max_cost=max_cost, retry_failed=retry_failed, dry_run=dry_run)
    return summarize(study.with_protocol(SUMMARY).job(), study.config.llm, study.embedder(), run, everything=all)


@command(
    "annotate",
    show=counts("position_bias"),
    next_step=lambda run: "annotate" if _is_unfinished(run) else "agreement --with-models",
    has_failed=_every_call_failed,
)
def annotate(
    study: "Study",
    *,
    protocol: ProtocolName = None,
    model: Model = None,
    split: Annotated[str | None, Flag("Only this split.")] = None,
    limit: Annotated[int | None, Flag("Only this many items, drawn at random.")] = None,
    samples: Annotated[int, Flag("Ask this many times, and take the majority.")] = 1,
    examples: Annotated[int, Flag("Show the model this many of people's answers from the train split.")] = 0,
    contrastive: Annotated[bool, Flag("Pair each example with a similar item that got another answer.")] = False,
    batch: Batch = False,
    max_cost: MaxCost = None,
    retry_failed: RetryFailed = False,
    dry_run: DryRun = False,
) -> Outcome:
    """Have a model answer a protocol. Example: empdata annotate --protocol empathic-similarity --dry-run"""
    from empdata.pipelines.rating.annotate import ModelRun, annotate

    run = ModelRun(model, split, limit, samples, examples, contrastive, batch, max_cost, retry_failed, dry_run)
    job = study.with_protocol(protocol).job()
    done = annotate(job, study.config.llm, study.embedder(), run)
    if job.protocol.comparing and not dry_run:
        from empdata.pipelines.analysis.rank_stored import position_table

        biases = position_table(job.store, job.protocol)
        done.counts["position_bias"] = [row for row in biases if row["rater"] == done.counts["rater"]]
        if any(row["flagged"] for row in done.counts["position_bias"]):
            done.notes.append(
                "The model chooses one place more often than chance explains: it has position bias. "
                "Where its two orders contradict each other, the answer says nothing about the items."
            )
    return done


def _show_fidelity(run: Run) -> None:
    counts(hide=["fields", "worst"])(run)
    print_figures(run.counts["fields"], title="Mean cosine similarity")
    print_figures(run.counts["worst"], title="The least similar, to review")


@command("fidelity", show=_show_fidelity, next_step="sample-pairs")
def fidelity(study: "Study", *, out: Out = None) -> Outcome:
    """Score how closely a model's summaries and fields fit. Example: empdata fidelity"""
    from empdata.pipelines.rating.fidelity import fidelity

    return fidelity(study.embedder(), study.config.llm.model, output_path(out))
