"""Read predictions and gold labels from tables, and line their rows up."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from empdata.corpora.formats.any_file import Source, read_table
from empdata.corpora.formats.table import Table, plain_name
from empdata.corpora.ratings.design_columns import find_story_columns
from empdata.corpora.ratings.summary_rows import without_summary_rows
from empdata.pipelines.evaluation.scoring import Kind, Predictions
from empdata.reports.inference.bootstrap import Array
from empdata.schemas.errors import InputError, counted, listing, quoted
from empdata.schemas.scale import number_text, parse_number

_GAPS = ("", "na", "n/a", "#n/a", "nan", "null")
_NEGATION = re.compile(r"(not?|non|false)\b", re.IGNORECASE)
_KINDS: tuple[Kind, ...] = ("number", "category", "text")


@dataclass(frozen=True)
class Columns:
    gold: str
    predicted: str
    against: str | None = None
    gold_file: Source | None = None
    against_file: Source | None = None
    items: Sequence[str] = ()
    queries: Sequence[str] = ()
    kind: str | None = None
    names: Mapping[str, str] = field(default_factory=dict)
    sheets: Sequence[str] = ()


@dataclass(frozen=True)
class _Cells:
    """A column, in the order of the gold rows."""

    table: Table
    at: int
    rows: Sequence[int]

    @property
    def texts(self) -> list[str]:
        return [self.table.columns[self.at][row].strip() for row in self.rows]

    def refusal(self, index: int, problem: str) -> InputError:
        place, name = self.table.where(self.rows[index]), self.table.header[self.at]
        return InputError(f"{place}: {name} is {quoted(self.texts[index])}, {problem}")


def read(source: Source, columns: Columns, dev: Source | None = None) -> Predictions:
    if columns.kind not in (None, *_KINDS):
        raise InputError(f"--kind is {quoted(columns.kind)}, but the kinds are {', '.join(_KINDS)}.")
    expected = [name for name in (columns.gold, columns.predicted, columns.against, *columns.items) if name]
    own = read_table(source, expected, columns.sheets)
    truth, other = (
        own if file is None else read_table(file, expected) for file in (columns.gold_file, columns.against_file)
    )
    gold_at = truth.need(columns.gold, "--gold")
    whole, truth = truth, without_summary_rows(truth, [gold_at])
    own, other = (truth if table is whole else table for table in (own, other))
    notes = list(dict.fromkeys([*own.notes, *truth.notes, *other.notes]))
    # In a column of words, NA could be a class.
    gaps = _GAPS if any(_number(cell) is not None for cell in truth.columns[gold_at]) else ("",)
    kept = [row for row, cell in enumerate(truth.columns[gold_at]) if cell.strip().casefold() not in gaps]
    if not kept:
        raise InputError(f"{truth.name} has no gold label in column {quoted(columns.gold)}. Check --gold.")
    if unlabelled := sorted(set(range(len(truth.rows))) - set(kept)):
        notes.append(f"{truth.where(*unlabelled)}: no gold label, so {counted(len(unlabelled), 'row')} left out.")
    named = [(own, own.need(columns.predicted, "--predicted"))]
    if columns.against or columns.against_file is not None:
        named.append((other, other.need(columns.against or columns.predicted, "--against")))
    gold = _Cells(truth, gold_at, kept)
    systems = [_Cells(table, at, _lined_up(gold, table, at, columns.items, notes)) for table, at in named]
    kind = next((one for one in _KINDS if one == columns.kind), None) or _kind(gold.texts, systems[0].texts)
    notes += [] if columns.kind else [f"The labels were read as {kind}; --kind says otherwise."]
    if kind == "number":
        values = [_numbers(cells) for cells in (gold, *systems)]
    elif kind == "category":
        values = _categories(gold, systems, columns.names, notes)
    else:
        values = [np.array(cells.texts, dtype=object) for cells in (gold, *systems)]
    sides = columns.queries or [name for name in ("id_a", "id_b") if truth.find(name) is not None]
    queries = [_Cells(truth, truth.need(name, "--query"), kept).texts for name in sides]
    on_dev = None if dev is None else read(dev, replace(columns, gold_file=None, against_file=None, kind=kind))
    return Predictions(kind, values[0], values[1:], queries, on_dev, notes, _stories(gold, columns.queries, notes))


def _stories(gold: _Cells, queries: Sequence[str], notes: list[str]) -> list[list[str]]:
    """Each row's two stories, if two columns name them."""
    names = find_story_columns(gold.table) or (queries if len(queries) == 2 else [])
    sides = [_Cells(gold.table, gold.table.need(name), gold.rows).texts for name in names]
    if unnamed := [row for row, *pair in zip(gold.rows, *sides, strict=True) if "" in pair]:
        notes.append(f"{gold.table.where(*unnamed)}: {' or '.join(names)} is empty, so all rows count as independent.")
        return []
    return sides


def _lined_up(gold: _Cells, table: Table, value_at: int, items: Sequence[str], notes: list[str]) -> Sequence[int]:
    """By --item, else by a column that names the rows in both files, else by position."""
    truth = gold.table
    if table is truth:
        return gold.rows
    keys = [(truth.need(item, "--item"), table.need(item, "--item")) for item in items if item]
    if not (keys := keys or _shared_key(gold, table, value_at)):
        if len(table.rows) != len(truth.rows):
            raise InputError(
                f"{table.name} has {counted(len(table.rows), 'row')} and {truth.name} has {len(truth.rows):,}.\n"
                "Name a column that both have with --item."
            )
        notes.append(f"{table.name} shares no id with {truth.name}, so their rows were matched in order.")
        return gold.rows
    wanted, have = _keys(truth, *(at for at, _ in keys)), _keys(table, *(at for _, at in keys))
    if wanted == have:
        return gold.rows
    for where, names in ((truth, wanted), (table, have)):
        if twice := [name for name, count in Counter(names).items() if count > 1]:
            rows = [row for row, name in enumerate(names) if name == twice[0]]
            raise InputError(f"{where.where(*rows)}: {quoted(twice[0])} is there twice. Keep one, or change --item.")
    row_of = {name: row for row, name in enumerate(have)}
    if missing := [row for row in gold.rows if wanted[row] not in row_of]:
        raise InputError(f"{truth.where(*missing)}: no prediction in {table.name}. Add one, or remove the gold row.")
    if extra := len(set(have) - set(wanted)):
        notes.append(f"{table.name}: {counted(extra, 'prediction')} without a gold row left out.")
    return [row_of[wanted[row]] for row in gold.rows]


def _shared_key(gold: _Cells, table: Table, value_at: int) -> list[tuple[int, int]]:
    """The two columns with the most names in common. Words go before numbers, which may be mere row counts."""
    ours = {at: set(_keys(gold.table, at)) for at in range(len(gold.table.header)) if at != gold.at}
    theirs = {at: set(_keys(table, at)) for at in range(len(table.header)) if at != value_at}
    found = [
        (any(_number(name) is None for name in ours[a]), len(ours[a] & theirs[b]), a, b)
        for a in ours
        for b in theirs
        if len(ours[a] & theirs[b]) > min(len(gold.table.rows), len(table.rows)) / 2
    ]
    return [max(found)[2:]] if found else []


def _keys(table: Table, *columns: int) -> list[str]:
    return [" ".join(cell.split()) for cell in table.together(columns)]


def _kind(gold: list[str], predicted: list[str]) -> Kind:
    numbers = [number for number in map(_number, gold) if number is not None]
    if len(numbers) > len(gold) / 2:
        return "number" if len(set(numbers)) > 2 or len(set(map(_number, predicted)) - {None}) > 2 else "category"
    is_prose = np.mean([len(text.split()) for text in gold]) > 3 and len(set(gold)) > len(gold) / 2
    return "text" if is_prose else "category"


def _number(cell: str) -> float | None:
    return parse_number(cell.replace(",", "."))


def _numbers(cells: _Cells) -> Array:
    texts = cells.texts
    numbers = [_number(text) for text in texts]
    if None in numbers:
        raise cells.refusal(numbers.index(None), "which is not a number. Correct it, or remove the row.")
    commas = [at for at, text in enumerate(texts) if "," in text]
    if commas and any("." in text for text in texts):
        raise cells.refusal(commas[0], "but other rows have a decimal point. Write all numbers one way.")
    return np.array(numbers)


def _categories(gold: _Cells, systems: list[_Cells], names: Mapping[str, str], notes: list[str]) -> list[Array]:
    def plain(text: str) -> str:
        return plain_name(text) if (number := _number(text)) is None else number_text(number)

    shown = {plain(text): text for text in gold.texts}
    found = [np.array([plain(text) for text in gold.texts])]
    negated = [name for name, text in shown.items() if _NEGATION.match(text)]
    for cells in systems:
        said, meaning = [plain(text) for text in cells.texts], {plain(key): plain(name) for key, name in names.items()}
        if "" in said:
            raise cells.refusal(said.index(""), "but every row with a gold label needs a prediction. Fill it in.")
        if not meaning and set(said) <= {"0", "1"} and len(shown) == 2 and len(negated) == 1:
            meaning = {"0": negated[0], "1": next(name for name in shown if name not in negated)}
            notes.append(f"0 was read as {quoted(shown[meaning['0']])} and 1 as {quoted(shown[meaning['1']])}.")
        said = [meaning.get(name, name) for name in said]
        if not set(said) & set(shown):
            raise cells.refusal(
                0, f"but the gold labels are {listing(sorted(shown.values()))}. Translate it with --map."
            )
        if odd := sorted(set(said) - set(shown)):
            notes.append(f"Predicted, but never a gold label: {listing(odd)}. Each is a class with an F1 of 0.")
        found.append(np.array(said))
    return found
