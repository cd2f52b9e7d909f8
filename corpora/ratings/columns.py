"""Find columns by a pattern, or by what they are called and hold."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

from empdata.corpora.formats.table import Table, plain_name
from empdata.corpora.ratings.flags import ColumnFlags
from empdata.corpora.ratings.respelling import labelled_point
from empdata.corpora.ratings.values import is_gap, is_gap_among_numbers, number_of_cell
from empdata.schemas.errors import InputError, listing, quoted

# What a table may say of a rating besides its value, and the columns that say it.
DETAILS = {
    "split": ["split", "data.split", "Input.split"],
    "round": ["round"],
    "seconds": ["seconds"],
    "kind": ["kind"],
    "confidence": ["confidence"],
}
# These match a column's plain name.
SUMMARY = re.compile(
    r"(column|col|row|grand|overall|rater|item)?(total|sum|mean|average|avg|median|sd|std|stdev|stddev|variance"
    r"|standard(deviation|error))s?(ratings?|scores?)?"
)
RESULT = re.compile(r".*(majority|consensus|gold|final|adjudicat|agree(ment)?$|truth).*|mode|diff(erence)?")
TIME = re.compile(r".*(timestamp|date|time|createdat|updatedat|duration|seconds)")
_ID = re.compile(r"(item|text|story|doc|sentence|pair|sample|task)?(id|no|nr|number)|index|idx|unnamed0|item")
_OF_RATERS = re.compile(
    r"(rater|annotator|coder|worker|judge|participant|subject|respondent|user)(id|no|nr|number)?|age|gender|sex"
)
# Matches a column's name as it is written: soft labels, a model's confidence, or the number of an item's ratings.
_STATISTIC = re.compile(r"(?i)soft.?label|confidence|^(n|num|number)[ _](of[ _])?(rat|annot|vot|judg|work|cod)")
_SAMPLE = 2000


def is_pattern(table: Table, name: str) -> bool:
    return "*" in name and name not in table.header


def matching(table: Table, pattern: str, flag: str, without: Collection[int] = ()) -> dict[int, str]:
    """The columns that fit a pattern, each with what the star matches."""
    parts = pattern.split("*")
    exact = [re.escape(part) for part in parts]
    loose = [r"[\W_]+".join(map(re.escape, re.split(r"[\W_]+", part))) for part in parts]
    for literals, options in ((exact, re.DOTALL), (loose, re.DOTALL | re.IGNORECASE)):
        fits = re.compile("(.+)".join(literals), options).fullmatch
        found = {at: fits(name) for at, name in enumerate(table.header) if at not in without}
        if keys := {at: " ".join(match.groups()).strip() for at, match in found.items() if match}:
            return keys
    raise InputError(f"{table.name}: no column matches {flag} {quoted(pattern)}. Its columns are {table.listed}.")


def named(table: Table, names: Sequence[str], flag: str, without: Collection[int] = ()) -> list[int]:
    """The columns of a repeated flag, whose values are names or patterns."""
    found: list[int] = []
    for name in names:
        found += matching(table, name, flag, without) if is_pattern(table, name) else [table.need(name, flag)]
    return found


def grouping(table: Table, flags: ColumnFlags) -> list[int]:
    """The columns that put ratings into groups, and so hold none."""
    return [*named(table, flags.by, "--by"), *named(table, flags.within, "--within")]


def question_of(name: str) -> str:
    """What is left of a pattern as the question's name: score for score_*."""
    if "*" not in name:
        return name
    return re.sub(r"[\W_]*\*[\W_]*", " " if " " in name else "_", name).strip("_ ") or "value"


def is_derived(name: str) -> bool:
    """Whether a column of this name is worked out from the ratings, as a mean or a majority is."""
    return bool(SUMMARY.fullmatch(plain_name(name)) or RESULT.fullmatch(plain_name(name)))


def filled(table: Table, at: int) -> list[str]:
    """The first of a column's cells that are no gaps."""
    return [cell.strip() for cell in table.columns[at][:_SAMPLE] if cell.strip() and not is_gap(cell.strip())]


def is_numeric(cells: Sequence[str]) -> bool:
    return sum(number_of_cell(cell) is not None or bool(labelled_point(cell)) for cell in cells) > len(cells) / 2


def is_id(name: str, cells: Sequence[str]) -> bool:
    """By its name, or since it counts the rows further than ratings would by chance."""
    numbers = list(map(number_of_cell, cells))
    counts_rows = len(numbers) > 5 and numbers in (list(range(len(numbers))), list(range(1, len(numbers) + 1)))
    return counts_rows or bool(_ID.fullmatch(plain_name(name)) or re.search(r"(?i:[._ ]id)$|[a-z](Id|ID)$", name))


def other_ratings(table: Table, taken: Collection[int]) -> tuple[list[int], list[str]]:
    """The remaining columns, without ids, times, texts and means, and a note that names those."""
    details = {plain_name(name) for names in DETAILS.values() for name in names}
    rest = [at for at, name in enumerate(table.header) if at not in taken and plain_name(name) not in details]
    cells = {at: filled(table, at) for at in rest}
    plausible = [at for at in rest if not _is_about_rows(table.header[at], cells[at])]
    numeric = {at for at in plausible if is_numeric(cells[at])}
    if len(numeric) * 2 >= sum(bool(cells[at]) for at in plausible):
        kept = [at for at in plausible if at in numeric or not cells[at]]
    else:
        words = {at: {cell.casefold() for cell in cells[at]} for at in plausible}
        columns_with = Counter(word for at in plausible for word in words[at])
        kept = [at for at in plausible if not words[at] or any(columns_with[word] > 1 for word in words[at])]
    left = listing([quoted(table.header[at], 40) for at in sorted({*rest} - {*kept})], 20)
    return kept, [f"{table.name}: not read, since they don't look like ratings: {left}."] if left else []


def _is_about_rows(name: str, cells: Sequence[str]) -> bool:
    is_time = len(name) < 25 and TIME.fullmatch(plain_name(name))
    is_other = is_time or _OF_RATERS.fullmatch(plain_name(name)) or _STATISTIC.search(name)
    return is_id(name, cells) or is_derived(name) or bool(is_other)


def distinct_names(names: Sequence[str]) -> list[str]:
    """Forms give several columns one title. The second is then called `title (2)`."""
    seen, found = Counter[str](), []
    for name in names:
        seen[name] += 1
        found.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return found


def check_distinct(table: Table, columns: Sequence[int]) -> None:
    for at, count in Counter(columns).items():
        if count > 1:
            raise InputError(f"{table.name}: column {quoted(table.header[at])} is named twice. Give each column once.")


def header_is_data(table: Table) -> bool:
    """Whether most columns are called what the table holds, as when the file has no header."""
    held = {cell for at in range(len(table.header)) for cell in filled(table, at)}
    for index, name in enumerate(table.header):
        is_word = name not in held and number_of_cell(name) is None and not is_gap_among_numbers(name)
        is_titled = is_word and not name.startswith("column ") and not labelled_point(name)
        if is_titled and (is_id(name, []) or is_numeric(filled(table, index))):
            return False
    counted_off = table.header in ([str(at + first) for at in range(len(table.header))] for first in (0, 1))
    is_in_order = table.header[1:] == [str(at) for at in range(1, len(table.header))]
    return not (counted_off or is_in_order) and sum(name in held for name in table.header) > len(table.header) / 2
