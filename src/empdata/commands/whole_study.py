"""Commands about a study as a whole. They run other commands."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from empdata.commands import agreeing, analysis, cleaning, comparisons, corpus, items, models, pairs, release, reporting
from empdata.commands.agreement_display import print_agreement
from empdata.commands.declaration import Argument, Flag, command
from empdata.commands.display import Run, counts, print_figures, rows
from empdata.commands.flags import DryRun, Folder, Location, ProtocolName, path_of
from empdata.commands.surveys import show_results
from empdata.schemas.errors import InputError, listing, quoted
from empdata.schemas.outcome import Outcome

if TYPE_CHECKING:
    from empdata.study import Study


_DEMOS = {"empathic-similarity": "empdata-demo", "emosync": "emosync-demo", "replies": "replies-demo"}
log = logging.getLogger("empdata")


def _show_workspace(run: Run) -> None:
    path = run.counts["workspace"]
    print(f"The workspace is {path}. Its settings are in empdata.yaml, and its questions in protocols/.")


def _after_init(run: Run) -> str:
    from empdata.study import Study

    study = Study.at(root := Path(run.counts["workspace"]))
    step = "import items FILE" if not study.is_survey and study.protocol().fields else "ingest FILE"
    return step if root == Path.cwd() else f"{step} -w {run.arguments['path']}"


@command("init", show=_show_workspace, next_step=_after_init)
def init(path: Folder = ".", *, protocol: ProtocolName = None) -> Outcome:
    """Make a workspace. Example: empdata init study"""
    from empdata.study import create

    return Outcome({"workspace": str(create(path, protocol).root)})


def _after_run(run: Run) -> str:
    if run.arguments["dry_run"]:
        return "run"
    return "status" if "items" in run.counts["split"] else "push web"


@command("run", undoable=True, next_step=_after_run)
def run(study: "Study", *, dry_run: DryRun = False) -> Outcome:
    """Filter, split, summarize and sample, as empdata.yaml says. Example: empdata run --dry-run"""
    steps: dict[str, Callable[[Study], Outcome]] = {"filter": cleaning.filter, "split": pairs.split}
    has_texts, _ = study.holds()
    notes = ["summarize is left out, because llm.model is not set."] if has_texts and not study.config.llm.model else []
    if has_texts and study.config.llm.model:
        steps["summarize"] = models.summarize
    if has_texts and study.protocol().item == "pair":
        steps["sample-pairs"] = pairs.sample_pairs
    if dry_run:
        calls = {"summarize": models.summarize(study, dry_run=True).counts} if "summarize" in steps else {}
        return Outcome({"steps": list(steps), "dry_run": True} | calls, notes)
    done = {name: step(study) for name, step in steps.items()}
    notes += [note for outcome in done.values() for note in outcome.notes]
    return Outcome({"steps": list(steps)} | {name: outcome.counts for name, outcome in done.items()}, notes)


def _show_demo(run: Run) -> None:
    if "systems" in run.counts:
        counts(hide=["systems", "position_bias"])(run)
    else:
        show_results(run)
    if "labels" in run.counts:
        print("\nAgreement of the simulated raters")
        print_agreement(rows(run))
    if "systems" in run.counts:
        scores = [
            {"rank": row["rank"], "system": row["candidate"], "score": row["score"]}
            | {"95% CI": " to ".join(f"{end:.2f}" for end in row["score_ci"] or ()), "comparisons": row["comparisons"]}
            for row in run.counts["systems"]
        ]
        print_figures(scores, title="Scores of the invented chatbots, by the simulated raters")
        print_figures(run.counts["position_bias"], title="Position bias of the simulated raters")


@command(
    "demo",
    show=_show_demo,
    json=lambda run: run.counts | ({"agreement": rows(run)} if "labels" in run.counts else {}),
    next_step=lambda run: "init study" + (" --protocol reply-preference" if "systems" in run.counts else ""),
)
def demo(
    path: Annotated[Location | None, Argument("", "DIR")] = None,
    *,
    study: Annotated[str, Flag(f"One of {', '.join(_DEMOS)}.", "NAME")] = "empathic-similarity",
) -> Outcome:
    """Run a study on invented texts and simulated raters. Example: empdata demo"""
    from empdata.schemas.config import CONFIG_NAME
    from empdata.study import Study, create

    if study not in _DEMOS:
        raise InputError(f"--study is {quoted(study)}, but the demos are {listing(list(_DEMOS))}.")
    folder = path_of(path or _DEMOS[study])
    is_this_demo = (folder / CONFIG_NAME).exists() and Study.at(folder).config.name == _DEMOS[study]
    if folder.is_dir() and any(folder.iterdir()) and not is_this_demo:
        raise InputError(f"{folder} is not empty, and the demo would mix invented data into it. Give a new folder.")
    settings = {"pairs": "100", "kinds": "[simulated]", "license": "apache-2.0", "toxicity": "null"}
    if study == "replies":
        return _replies_demo(
            create(folder, "reply-empathy", {"name": _DEMOS[study], "per_item": "3"} | settings), folder
        )
    made = create(folder, settings={"name": _DEMOS[study]} | settings)
    return _emosync_demo(made) if study == "emosync" else _pairs_demo(made, folder)


def _emosync_demo(study: "Study") -> Outcome:
    from empdata.pipelines.emosync.demo import demo, stock_texts

    texts = stock_texts()[["text", "theme"]]
    corpus.ingest(study, texts, field={"theme": "theme"}, source="demo", model_written=["text", "theme"])
    return demo(study.panel(), study.config.seed)


def _pairs_demo(study: "Study", folder: Path) -> Outcome:
    from empdata.corpora.sources.texts import STORY_FIELDS
    from empdata.pipelines.demo.stories import STORIES, simulate_ratings

    log.info("The stories are invented and model-written, and the raters are simulated.")
    field = {name: name for name in STORY_FIELDS}
    read = corpus.ingest(
        study, STORIES, field=field, source="demo", license="Apache-2.0", model_written=["text", *field]
    )
    steps = run(study).counts
    simulate_ratings(study.store, study.protocol(), study.config.ratings.per_item, study.config.seed)
    agreed, labelled = agreeing.agreement(workspace=study.root), analysis.aggregate(workspace=study.root)
    release.export(study, study.root / "release")
    reporting.report(out=study.root / "report.html", workspace=study.root)
    found = {"texts": read.counts["read"], "kept": steps["filter"]["kept"], "pairs": steps["sample-pairs"]["pairs"]}
    found |= {"labels": labelled.counts["labels"], "workspace": str(folder)}
    found |= {"release": str(folder / "release"), "report": str(folder / "report.html")}
    return Outcome(found, agreed.notes, agreed.table, agreed.columns)


def _replies_demo(study: "Study", folder: Path) -> Outcome:
    from empdata.pipelines.analysis.agreement import with_all_keys
    from empdata.pipelines.demo.replies import REPLIES, simulate_ratings

    root, compared = study.root, "reply-preference"
    (table := root / "replies.csv").write_bytes(REPLIES.read_bytes())
    read = items.import_items(study, table, source="demo", license="Apache-2.0", model_written=True)
    pairs.split(study)
    drawn = items.sample_sets(study, protocol=compared, within="post", times=2)
    per_item, seed = study.config.ratings.per_item, study.config.seed
    simulate_ratings(study.store, study.protocol(), study.protocol(compared), per_item, seed)
    agreed = [agreeing.agreement(split="all", workspace=root, protocol=name) for name in (None, compared)]
    labelled = [analysis.aggregate(workspace=root, protocol=name) for name in (None, compared)]
    ranked = comparisons.rank(by="system", protocol=compared, workspace=root)
    release.export(study, root / "release")
    reporting.report(out=root / "report.html", workspace=root)
    reporting.report(out=root / "report-preference.html", workspace=root, protocol=compared)
    found = {"items": read.counts["read"], "sets": drawn.counts["sets"]}
    found |= {"labels": sum(one.counts["labels"] for one in labelled), "workspace": str(folder)}
    found |= {"release": str(folder / "release"), "report": str(folder / "report.html")}
    found |= {"preference_report": str(folder / "report-preference.html")}
    found |= {"systems": ranked.table, "position_bias": ranked.counts["position_bias"]}
    notes = ["The posts, replies and chatbots are invented and model-written, and the raters are simulated."]
    notes += dict.fromkeys(note for one in (*agreed, ranked) for note in one.notes)
    return Outcome(found, notes, with_all_keys([row for one in agreed for row in one.table or []]))
