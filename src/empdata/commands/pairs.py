"""Commands that lead from a clean corpus to sampled pairs."""

import sys
import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

from empdata.commands.declaration import Argument, Flag, command
from empdata.commands.display import Run, counts, printable, rows
from empdata.commands.flags import DryRun, Engine, Location, Out, Seed, numbers, output_path
from empdata.commands.items import beside
from empdata.schemas.outcome import Outcome

if TYPE_CHECKING:
    from empdata.study import Study


Stratify = Annotated[str | None, Flag("Balance over source, theme or another field.", "GROUP")]


def _after_split(run: Run) -> str:
    return "push web, or sample-sets for comparisons" if "items" in run.counts else "summarize, or sample-pairs"


@command("split", undoable=True, next_step=_after_split)
def split(
    study: "Study",
    *,
    ratios: Annotated[
        Sequence[float] | None, Flag("Default: split.ratios in empdata.yaml.", "TRAIN,DEV,TEST", parse=numbers)
    ] = None,
    stratify: Stratify = None,
    seed: Seed = None,
    dry_run: DryRun = False,
) -> Outcome:
    """Assign texts and items to train, dev and test. Example: empdata split --ratios 75,5,20"""
    from empdata.pipelines.items.splitting import split_items
    from empdata.pipelines.sampling.split import split
    from empdata.schemas.config import overridden

    config, settings = study.overridden(seed=seed), overridden(study.config.split, ratios=ratios, stratify=stratify)
    has_texts, has_items = study.holds()
    return beside(
        split(study.store, settings, config.seed, config.filter.near_duplicate, config.llm.model)
        if has_texts
        else None,
        split_items(study.store, settings, config.seed) if has_items else None,
    )


@command("embed", next_step="sample-pairs")
def embed(study: "Study", *, engine: Engine = None) -> Outcome:
    """Embed the texts and their fields ahead of sampling. Example: empdata embed"""
    from empdata.pipelines.embedding.embed import embed

    return embed(study.embedder(engine), study.config.llm.model)


def _show_bins(run: Run) -> None:
    from empdata.reports.render.tables import histogram

    counts(hide=["bins"])(run)
    print("\n bin  pairs (the top bin is the most similar)", *histogram(run.counts["bins"]), sep="\n")


@command("sample-pairs", undoable=True, show=_show_bins, next_step="push web")
def sample_pairs(
    study: "Study",
    pairs: Annotated[int | None, Flag("How many pairs in all, earlier ones included. Default: sampling.pairs.")] = None,
    *,
    bins: Annotated[int | None, Flag("How many bins of similarity. Default: sampling.bins.")] = None,
    weights: Annotated[str | None, Flag("paper (favours similar pairs) or uniform. Default: sampling.weights.")] = None,
    max_uses: Annotated[int | None, Flag("The most pairs that one text may be in. Default: sampling.max_uses.")] = None,
    stratify: Stratify = None,
    seed: Seed = None,
    out: Out = None,
    dry_run: DryRun = False,
) -> Outcome:
    """Draw pairs by similarity, within each split. Example: empdata sample-pairs --pairs 2000"""
    from empdata.pipelines.sampling.sample_pairs import sample_pairs
    from empdata.schemas.config import overridden

    settings = {"pairs": pairs, "bins": bins, "weights": weights, "max_uses": max_uses, "stratify": stratify}
    config, sampling = study.overridden(seed=seed), overridden(study.config.sampling, **settings)
    return sample_pairs(study.embedder(), sampling, config.split, config.seed, config.llm.model, output_path(out))


def _show_stories(run: Run) -> None:
    for row in rows(run):
        print(printable(f"{row['rank']}. {row['id']} ({row['similarity']:.3f})"))
        print(textwrap.fill(printable(row["text"]), 100, initial_indent="   ", subsequent_indent="   "), end="\n\n")


@command("retrieve", show=_show_stories, json=rows)
def retrieve(
    study: "Study",
    story: Annotated[
        str, Argument("The story, or - to read it from stdin.", parse=lambda _, s: sys.stdin.read() if s == "-" else s)
    ],
    *,
    top: Annotated[int, Flag("How many stories to show.")] = 5,
    model: Annotated[Location | None, Flag("A folder from `train`. Default: embedding.model.")] = None,
) -> Outcome:
    """Find the most similar stories. Example: empdata retrieve "I moved away and lost my friends" --top 5"""
    from empdata.pipelines.embedding.retrieve import retrieve

    return retrieve(study.embedder(), story, top, None if model is None else str(model))
