"""Import the published EmpathicStories files (Shen et al., 2023)."""

import re
from dataclasses import replace
from pathlib import Path

from empdata.corpora.formats.any_file import read_table
from empdata.corpora.formats.table import Table
from empdata.corpora.sources.texts import NewText, find_texts
from empdata.corpora.store import items, judgments, labels, meta, raters, supplied, texts
from empdata.corpora.store.database import Store
from empdata.pipelines.ingest.texts import add_texts
from empdata.schemas.config import SPLITS
from empdata.schemas.errors import InputError, counted, quoted
from empdata.schemas.outcome import Outcome, Row
from empdata.schemas.protocol import load_protocol
from empdata.schemas.records import Judgment, Label
from empdata.schemas.scale import number_text, parse_number

SOURCE = "empathic-stories"
PROTOCOL = "empathic-similarity"
CREDIT = (
    "Imported labels are the mean of two crowd workers' ratings, collected and published by Shen et al. (2023), "
    '"Modeling Empathic Similarity in Personal Narratives".'
)
_FIELDS = {"summary": "story_summary", "event": "Main Event", "emotion": "Emotion Description", "moral": "Moral"}
_REASONS = "Empathy Reasons"
_MEANS = {name: f"similarity_{name}_human_AGG" for name in ("empathy", "event", "emotion", "moral")}
_MODEL, _MODEL_COLUMN = "gpt-3.5-turbo", "Empathic Similarity (gpt3.5)"
_MODEL_RATER = f"{_MODEL}#published"


def import_empathic_stories(store: Store, folder: Path) -> Outcome:
    splits = [split for split in SPLITS if (folder / f"STORIES ({split}).csv").is_file()]
    if not splits:
        raise InputError(f'{folder} has no file such as "STORIES (test).csv". Give the folder of the published files.')
    stories, pairs, notes = list[NewText](), list[Row](), list[str]()
    for split in splits:
        by_number = _stories(read_table(folder / f"STORIES ({split}).csv", ["story", *_FIELDS.values()]), split, notes)
        stories += by_number.values()
        if (path := folder / f"PAIRS ({split}).csv").is_file():
            pairs += _pairs(read_table(path, ["pairs", *_MEANS.values()]), by_number, notes)
        else:
            notes.append(f"{path} is missing, so {split} has stories and no pairs.")
    with store.write() as db:
        notes += add_texts(db, stories, None, ["summary"]).notes
        id_of = texts.ids_by_hash(db)
        by_item: dict[str, Row] = {}
        pairs = [pair for pair in pairs if all(pair[role].content_hash in id_of for role in "ab")]
        for pair in pairs:
            pair |= {role: id_of[pair[role].content_hash] for role in "ab"}
            first = by_item.setdefault(items.pair_id(pair["a"], pair["b"]), pair)
            if first["means"] != pair["means"]:
                raise InputError(f"{first['where']} and {pair['where']}: one pair has two sets of means. Keep one row.")
        if repeats := len(pairs) - len(by_item):
            notes.append(f"{counted(repeats, 'repeated pair')} counted once.")
        supplied.record_rows(db, "items", [{"item_id": item_id} for item_id in by_item])
        supplied.record_rows(db, "labels", [{"item_id": item_id, "imported_from": SOURCE} for item_id in by_item])
        items.add_pairs(db, list(by_item.values()), "imported")
        kept = [row for row in labels.imported(db, SOURCE) if row["item_id"] not in by_item]
        rows = [
            Label(item_id=item_id, question=name, method="mean", label=mean, ratings=2)
            for item_id, pair in by_item.items()
            for name, mean in pair["means"].items()
        ]
        labels.replace(db, PROTOCOL, kept + rows, SOURCE)
        if by_model := [
            Judgment(item_id=item_id, question="empathy", rater_id=_MODEL_RATER, value=pair["by_model"])
            for item_id, pair in by_item.items()
            if pair["by_model"]
        ]:
            raters.add(db, _MODEL_RATER, "model", _MODEL)
            judgments.add(db, load_protocol(PROTOCOL), by_model, judgments.IMPORTED, SOURCE)
            notes.append(f"{counted(len(by_model), 'rating')} of empathy by {_MODEL} stored as a model's.")
        meta.add_run(db, "import empathic-stories", splits=splits)
        counts = meta.counts(db)
    return Outcome(counts, [*notes, "The published means are stored as imported labels. They are not ratings."])


def _stories(table: Table, split: str, notes: list[str]) -> dict[int, NewText]:
    """Pairs name a story by its position in the file."""
    fields = _FIELDS | ({} if table.find(_REASONS) is None else {"empathy_reasons": _REASONS})
    found = find_texts(table, SOURCE, text_columns=["story"], id_columns=[""], fields=fields, split=split)
    notes += found.notes
    positions = [at for at, story in enumerate(table.columns[table.need("story")]) if story.strip()]
    return {at: replace(text, source_id=f"{split}-{at}") for at, text in zip(positions, found.texts, strict=True)}


def _pairs(table: Table, stories: dict[int, NewText], notes: list[str]) -> list[Row]:
    notes += table.notes if table.rows else [f"{table.name} has a header and no pairs."]
    means = {name: table.columns[table.need(column)] for name, column in _MEANS.items()}
    check, by_model = table.find("story_A_summary"), _by_model(table, notes)
    pairs = []
    for index, cell in enumerate(table.columns[table.need("pairs")]):
        where, numbers = table.where(index), re.fullmatch(r"\s*\(\s*(\d+)\s*,\s*(\d+)\s*\)\s*", cell)
        a, b = (stories.get(int(number)) for number in numbers.groups()) if numbers else (None, None)
        if a is None or b is None or a.content_hash == b.content_hash:
            raise InputError(f'{where}: pairs is {quoted(cell)}. Expected "(i, j)": two rows of STORIES, from 0.')
        if check is not None and table.columns[check][index].split() != a.fields.get("summary", "").split():
            raise InputError(
                f"{where}: story_A_summary is not the summary at {a.where}.\n"
                "Pairs name stories by position, so the STORIES file must keep its published rows and order."
            )
        pair: Row = {"a": a, "b": b, "split": a.split, "where": where, "means": {}, "by_model": by_model[index]}
        for name, column in means.items():
            mean = parse_number(column[index].replace(",", "."))
            if mean is None or not 1 <= mean <= 4:
                raise InputError(f"{where}: {_MEANS[name]} is {quoted(column[index])}, but means run from 1 to 4.")
            pair["means"][name] = number_text(mean)
        pairs.append(pair)
    return pairs


def _by_model(table: Table, notes: list[str]) -> list[str | None]:
    cells = table.or_blank(_MODEL_COLUMN)
    found = [number_text(number) if number in (1, 2, 3, 4) else None for number in map(parse_number, cells)]
    if odd := [at for at, cell in enumerate(cells) if cell.strip() and found[at] is None]:
        notes.append(f"{table.where(*odd)}: {_MODEL_COLUMN} is not 1, 2, 3 or 4, so that rating is left out.")
    return found
