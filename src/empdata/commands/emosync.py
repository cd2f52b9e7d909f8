"""Commands for EmoSync's vignettes and analogies."""

import textwrap
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Annotated

from empdata.commands.declaration import Flag, Repeated, command
from empdata.commands.display import Run, counts, printable, rows
from empdata.commands.flags import DryRun, MaxCost, Model, Names, RetryFailed, assignments, several
from empdata.commands.surveys import show_results
from empdata.schemas.outcome import Outcome

if TYPE_CHECKING:
    from empdata.study import Study


def _unless_dry_run(same: str, then: str) -> Callable[[Run], str]:
    return lambda run: same if run.arguments["dry_run"] else then


@command("analogy vignettes", next_step=_unless_dry_run("analogy vignettes", "analogy review"))
def analogy_vignettes(
    study: "Study",
    *,
    count: Annotated[int, Flag("How many vignettes there should be in all.")] = 40,
    source: Annotated[str | None, Flag("Draw only from this source.")] = None,
    no_rewrite: Annotated[bool, Flag("Take the texts as they are, with no model.")] = False,
    rewrite: bool = True,
    model: Model = None,
    max_cost: MaxCost = None,
    retry_failed: RetryFailed = False,
    dry_run: DryRun = False,
) -> Outcome:
    """Draw texts evenly over themes, and retell them as vignettes. Example: empdata analogy vignettes --count 40

    `rewrite=False` is the same as `no_rewrite=True`.
    """
    from empdata.pipelines.emosync.vignettes import draw
    from empdata.pipelines.rating.annotate import ModelRun

    run = ModelRun(model, max_cost=max_cost, retry_failed=retry_failed, dry_run=dry_run)
    return draw(
        study.store,
        study.config.llm,
        study.config.fields,
        study.config.seed,
        count,
        source,
        run,
        rewrite=rewrite and not no_rewrite,
    )


def _ids(flag: str, given: list[str]) -> list[str]:
    return [key.strip() for one in given for key in one.split(",")]


def _show_drafts(run: Run) -> None:
    for row in rows(run):
        print(printable(f"{row['id']} ({row['verdict'] or 'waiting'})"))
        for key in (key for key in ("original", "text", "concerns") if row[key]):
            print(textwrap.fill(printable(row[key]), 100, initial_indent=f"  {key:<10}", subsequent_indent=" " * 12))
        print()
    counts()(run)


@command(
    "analogy review",
    show=_show_drafts,
    json=lambda run: run.counts | {"texts": rows(run)},
    next_step=lambda run: "analogy review --approve ID" if run.counts["waiting"] else "push web --protocol SURVEY",
)
def analogy_review(
    study: "Study",
    *,
    approve: Annotated[Names, Repeated("Repeat it, or put commas between ids.", "ID", _ids)] = (),
    reject: Annotated[Names, Repeated("Participants stop seeing it at once.", "ID", _ids)] = (),
    edit: Annotated[
        Mapping[str, str] | None, assignments("Reword one that is not approved.", "ID=TEXT", 'vignette-12="X waits."')
    ] = None,
    all: Annotated[bool, Flag("Also list those that are approved or rejected.")] = False,
) -> Outcome:
    """Read, approve and reject vignettes and analogies. Example: empdata analogy review --approve vignette-12"""
    from empdata.pipelines.emosync.vignettes import review

    return review(study.store, several(approve), several(reject), edit or {}, everything=all)


@command("analogy predict", show=show_results, next_step=_unless_dry_run("analogy predict", "analogy generate"))
def analogy_predict(
    study: "Study",
    *,
    parts: Annotated[
        Names, Repeated("What the model is told: scores, reasons, demographics, big5, values. Default: all.", "A,B")
    ] = (),
    examples: Annotated[
        int | Sequence[int], Repeated("How many of a participant's reactions a prompt shows. Default: 20.")
    ] = (),
    held_out: Annotated[int | None, Flag("How many vignettes to predict for each participant. Default: half.")] = None,
    ablation: Annotated[bool, Flag("Add the paper's other variants: 11 in all.")] = False,
    model: Model = None,
    max_cost: MaxCost = None,
    retry_failed: RetryFailed = False,
    dry_run: DryRun = False,
) -> Outcome:
    """Test how well a model predicts each participant's ratings. Example: empdata analogy predict --dry-run"""
    from empdata.pipelines.emosync.predict import predict
    from empdata.pipelines.rating.annotate import ModelRun

    run = ModelRun(model, max_cost=max_cost, retry_failed=retry_failed, dry_run=dry_run)
    sizes = [examples] if isinstance(examples, int) else examples
    return predict(
        study.panel(),
        study.config.llm,
        study.config.fields,
        study.config.seed,
        run,
        several(parts),
        sizes,
        held_out,
        ablation=ablation,
    )


@command("analogy generate", next_step=_unless_dry_run("analogy generate", "analogy review"))
def analogy_generate(
    study: "Study",
    *,
    count: Annotated[int, Flag("How many analogies for each participant.")] = 12,
    temperature: Annotated[float | None, Flag("For the writing step. Default: llm.temperature.")] = None,
    model: Model = None,
    max_cost: MaxCost = None,
    retry_failed: RetryFailed = False,
    dry_run: DryRun = False,
) -> Outcome:
    """Write and check personalised analogies. Example: empdata analogy generate --dry-run

    They reach nobody before `analogy_review`.
    """
    from empdata.pipelines.emosync.generate import generate
    from empdata.pipelines.rating.annotate import ModelRun

    run = ModelRun(model, max_cost=max_cost, retry_failed=retry_failed, dry_run=dry_run)
    return generate(study.panel(), study.config.llm, study.config.fields, run, count, temperature)
