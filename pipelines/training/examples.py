"""A release's rows as examples to train or test on. Nothing here needs torch."""

from dataclasses import dataclass
from pathlib import Path

from empdata.corpora.releases import release_folder
from empdata.schemas.errors import InputError, counted, listing, quoted
from empdata.schemas.outcome import Row
from empdata.schemas.records import Json
from empdata.schemas.training import RecipeName

REASONS = ("event", "emotion", "moral", "empathy_reasons")


@dataclass(frozen=True)
class Examples:
    # Each has `id`, its texts, `label`, and the whole row as `released`.
    by_split: dict[str, list[Row]]
    config: str
    question: str
    # The manifest's entry for the question.
    about: Row
    notes: list[str]

    def of(self, split: str, mend: str = "") -> list[Row]:
        if not self.by_split.get(split):
            raise InputError(f"The config {self.config} has no labelled row with its text in {split}. {mend}".strip())
        return self.by_split[split]


def examples(folder: Path, recipe: RecipeName, config: str = "", question: str = "") -> Examples:
    manifest = release_folder.verified(folder)
    config = config or ("pairs" if recipe == "bi-encoder" else "stories")
    if config not in manifest["configs"]:
        raise InputError(f"{folder} has no config {quoted(config)}. It has {listing(list(manifest['configs']))}.")
    splits = release_folder.load(folder, config)
    columns, texts = next(iter(splits.values()))[0], ("text_a", "text_b") if recipe == "bi-encoder" else ("text",)
    if texts[0] not in columns:
        raise InputError(f"The {recipe} needs the column {texts[0]}, which {config} lacks. Give another --config.")
    targets = _targets(manifest, recipe, columns, question)
    by_split, withheld, assisted = dict[str, list[Row]](), 0, 0
    for split, rows in splits.items():
        labelled = [(row, name) for row in rows for name in targets if row[name] is not None]
        usable = [(row, name) for row, name in labelled if all(row[key] is not None for key in texts)]
        withheld += len(labelled) - len(usable)
        assisted += sum(bool(row.get(f"{name}_assisted")) for row, name in usable)
        by_split[split] = [example(row, texts) | {"label": row[name], "field": name} for row, name in usable]
    notes = []
    if withheld:
        notes.append(f"{counted(withheld, 'row')} left out: their texts are withheld. `export --private` keeps them.")
    if assisted:
        notes.append(f"{counted(assisted, 'train label')} in part model-labelled.")
    if recipe != "reasoner":
        notes += _describe_model_labels(by_split)
    if recipe != "reasoner" and "simulated" in manifest["rater_kinds"]:
        notes.append("The labels are simulated, so the figures support no finding.")
    name = question if recipe == "reasoner" else targets[0]
    return Examples(by_split, config, name, manifest["questions"].get(name, {}), notes)


def _describe_model_labels(by_split: dict[str, list[Row]]) -> list[str]:
    """Assisted labels have their own note."""
    notes = []
    for split, rows in by_split.items():
        sources = [
            row["released"].get("label_source") for row in rows if not row["released"].get(f"{row['field']}_assisted")
        ]
        if count := sources.count("model") + sources.count("combined"):
            notes.append(
                f"{counted(count, f'{split} label')} model-labelled, in whole or in part. "
                "Figures on them measure agreement with that model, and not with people."
            )
    return notes


def example(row: Row, texts: tuple[str, ...]) -> Row:
    return {key: row[key] for key in ("id", "id_a", "id_b", *texts) if key in row} | {"released": row}


def _targets(manifest: Json, recipe: RecipeName, columns: Row, question: str) -> list[str]:
    types = ("choice",) if recipe == "classifier" else ("likert", "number")
    fitting = [name for name, about in manifest["questions"].items() if about["type"] in types and name in columns]
    if recipe == "reasoner":
        fitting = [name for name in columns if f"{name}_by" in columns]
    if question and question not in fitting:
        raise InputError(f"--question is {quoted(question)}, but the {recipe} can learn {listing(fitting) or 'none'}.")
    usual = [one for one in REASONS if one in fitting] if recipe == "reasoner" else fitting[:1]
    if not question and not usual:
        needs = f"fields {', '.join(REASONS)}" if recipe == "reasoner" else f"labels of a {' or '.join(types)} question"
        raise InputError(f"The {recipe} learns {needs}, and this release has none.")
    return [question] if question else usual
