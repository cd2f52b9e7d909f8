"""Commands that train models on a release, and score them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

from empdata.commands.declaration import Argument, Flag, Repeated, command
from empdata.commands.display import Run, counts, print_figures
from empdata.commands.flags import Location, Names, Out, Sheet, Source, assignments, output_path, path_of, several
from empdata.schemas.errors import InputError
from empdata.schemas.outcome import Outcome

Question = Annotated[str | None, Flag("The question whose labels to use. Default: the first that fits the recipe.")]


def _is_a_helper_process() -> bool:
    """Under torchrun, only the first process prints."""
    from empdata.pipelines.training.train import is_first_process

    return not is_first_process()


def _show_scores(run: Run) -> None:
    found = run.counts
    metrics = [key.removesuffix("_ci") for key in found if key.endswith("_ci")]
    counts(hide=[*metrics, *(f"{name}_ci" for name in metrics), "comparison", "baselines", "losses"])(run)
    if metrics:
        print_figures([{"metric": name, "value": found[name], "95% interval": found[f"{name}_ci"]} for name in metrics])
    for key in ("comparison", "baselines"):
        if found.get(key):
            print_figures(found[key])


def _after_train(run: Run) -> str:
    if run.arguments["folds"]:
        return "evaluate {out}/folds.csv --gold gold --predicted predicted --against-file OTHER/folds.csv".format(
            **run.arguments
        )
    return "evaluate {release} --model {out}".format(**run.arguments)


@command("train", show=_show_scores, next_step=_after_train, is_silent=_is_a_helper_process)
def train(
    release: Annotated[Location, Argument("A folder from `export`.")],
    *,
    out: Annotated[Location, Flag("The folder for the model and its checkpoints.", "DIR")] = "model",
    recipe: Annotated[str, Flag("bi-encoder, classifier or reasoner.")] = "bi-encoder",
    model: Annotated[Location | None, Flag("The Hugging Face model or folder to start from.")] = None,
    question: Question = None,
    config: Annotated[
        str | None, Flag("The release's config, such as model_labelled. Default: pairs or stories.")
    ] = None,
    train_split: Annotated[str | None, Flag("The split to train on: train or dev.")] = None,
    epochs: Annotated[int | None, Flag("Default: 3.")] = None,
    steps: Annotated[int | None, Flag("Train for this many steps, in place of --epochs.")] = None,
    batch_size: Annotated[int | None, Flag("For each process. Default: 8.")] = None,
    learning_rate: Annotated[float | None, Flag("Default: 2e-5.")] = None,
    max_tokens: Annotated[int | None, Flag("Cut each text after this many tokens. Default: 256.")] = None,
    seed: Annotated[int | None, Flag("The random seed. Default: 0.")] = None,
    read: Annotated[str | None, Flag("What a bi-encoder reads: stories, summaries or both. Default: stories.")] = None,
    also: Annotated[Names, Repeated("A further question to learn. Repeat it for several.", "Q")] = None,
    weighted: Annotated[bool, Flag("Give less weight to pairs whose label is uncertain.")] = False,
    loss: Annotated[str | None, Flag("squared-error or ranking. Default: squared-error.")] = None,
    model_label_epochs: Annotated[int | None, Flag("First train for this many epochs on a model's ratings.")] = None,
    layers: Annotated[int | None, Flag("Train only this many top layers, which is much faster. Default: all.")] = None,
    folds: Annotated[int | None, Flag("Cross-validate in this many folds of stories, and save no model.")] = None,
) -> Outcome:
    """Train one of the papers' models on a release. Example: empdata train release/ --out model

    The same call resumes an interrupted run.
    """
    from empdata.pipelines.training.train import train

    data = {"question": question, "config": config, "train_split": train_split, "max_tokens": max_tokens}
    pace = {"epochs": epochs, "steps": steps, "batch_size": batch_size, "learning_rate": learning_rate, "seed": seed}
    targets = {"also": sorted(set(several(also))), "weighted": weighted, "loss": loss}
    stages = {"read": read, "model_label_epochs": model_label_epochs, "layers": layers, "folds": folds}
    given = {"recipe": recipe, "model": model and str(model), **data, **pace, **targets, **stages}
    return train(path_of(release), path_of(out), **given)


def _after_evaluate(run: Run) -> str:
    if "pearson" in run.counts:
        return f'retrieve "my story" --model {run.arguments["model"] or "DIR"}'
    return "evaluate FILE --against OTHER"


@command("evaluate", show=_show_scores, next_step=_after_evaluate)
def evaluate(
    source: Annotated[Source, Argument("Predictions; or a release, with --model.", "FILE")],
    *,
    gold: Annotated[str | None, Flag("The column of true labels.", "C")] = None,
    predicted: Annotated[str | None, Flag("The column of predictions.", "C")] = None,
    gold_file: Annotated[Source | None, Flag("The file of true labels, if it is another.", "FILE")] = None,
    model: Annotated[Location | None, Flag("A folder from `train`, or a sentence encoder.")] = None,
    against: Annotated[Location | None, Flag("A second column or model, for paired tests.")] = None,
    against_file: Annotated[Source | None, Flag("The file of that column, if it is another.", "FILE")] = None,
    item: Annotated[Names, Repeated("The column that matches rows across files. Repeat it for several.", "C")] = None,
    query: Annotated[Names, Repeated("Rank the rows that share this column's value.", "C")] = None,
    kind: Annotated[str | None, Flag("The labels are number, category or text. Default: guessed.")] = None,
    map: Annotated[
        Mapping[str, str] | None, assignments("Rename a predicted class.", "PREDICTED=GOLD", "1=Applicable")
    ] = None,
    sheet: Sheet = None,
    dev: Annotated[Source | None, Flag("Dev rows, on which to pick the threshold.", "FILE")] = None,
    threshold: Annotated[float | None, Flag("A prediction above this counts as similar.")] = None,
    similar_above: Annotated[float | None, Flag("A true label above this counts as similar. Default: 2.5.")] = None,
    reliability: Annotated[float | None, Flag("The labels' reliability, which caps any model's correlation.")] = None,
    bertscore_model: Annotated[str | None, Flag("Default: roberta-large.")] = None,
    question: Question = None,
    read: Annotated[str | None, Flag("stories, summaries or both. Default: what the model was trained on.")] = None,
    out: Out = None,
    seed: Annotated[int, Flag("The seed of the bootstrap.")] = 0,
) -> Outcome:
    """Score predictions, or a model on a release. Example: empdata evaluate ours.csv --gold human --predicted SBERT"""
    from empdata.pipelines.evaluation import of_files, of_models
    from empdata.pipelines.evaluation.scoring import Scoring, score

    scoring, rival = Scoring(threshold, similar_above, reliability, bertscore_model, seed), against and str(against)
    for_tables = (gold, predicted, gold_file, against_file, item, query or None, kind, map or None, sheet, dev)
    if model is not None and isinstance(source, str | Path) and all(one is None for one in for_tables):
        models = [str(model), *several(rival or None)]
        return of_models.evaluate(path_of(source), models, question, read, scoring, output_path(out))
    if gold is None or predicted is None or model or question or read or out:
        raise InputError(
            "Give a file with --gold COLUMN and --predicted COLUMN, or a release with --model. "
            "--question, --read and --out go only with --model; the flags for columns and files go only without it."
        )
    names = {str(key): value for key, value in (map or {}).items()}
    columns = of_files.Columns(
        gold,
        predicted,
        rival or None,
        gold_file,
        against_file,
        several(item),
        several(query),
        kind,
        names,
        several(sheet),
    )
    return score(of_files.read(source, columns, dev), scoring)
