"""Ratings from files and DataFrames: the one check that every layout's long rows pass."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from empdata.corpora.formats.any_file import Source
from empdata.corpora.formats.table import plain_name
from empdata.corpora.ratings.answers import Answers
from empdata.corpora.ratings.cells import blanks
from empdata.corpora.ratings.design_columns import add_context_column, add_story_columns
from empdata.corpora.ratings.long_table import RatingCells, read_ratings
from empdata.corpora.ratings.rater_kinds import select_counted_rows
from empdata.corpora.ratings.reading import Reading, natural
from empdata.corpora.ratings.repeats import without_repeats
from empdata.corpora.ratings.unanswered import list_unanswered
from empdata.corpora.ratings.values import Coding
from empdata.schemas.errors import InputError, counted, listing, quoted
from empdata.schemas.ratings import Ratings
from empdata.schemas.scale import number_text


def from_files(
    sources: Sequence[Source], reading: Reading, *, detect_context: bool | None = None, with_models: bool = False
) -> Ratings:
    """`detect_context` finds a column that nests the items. Unless it is None, each pair's stories are read too.

    Models' ratings are kept beside people's only `with_models`, or if a flag names the model or groups by kind.
    """
    flags = reading.columns
    cells = read_ratings(sources, flags)
    if not flags.is_anonymous and "kind" not in map(plain_name, flags.by):
        named_raters = [*flags.model_raters, *reading.exclude]
        cells = replace(
            cells, frame=select_counted_rows(cells.frame, named_raters, cells.notes, with_models=with_models)
        )
    if detect_context is not None:
        cells = replace(cells, frame=add_story_columns(cells.tables, cells.frame, cells.notes))
    if detect_context:
        used_columns = [*flags.rater, *flags.value, *flags.question, *flags.by]
        cells = replace(
            cells, frame=add_context_column(cells.tables, cells.frame, used_columns, cells.notes, flags.within)
        )
    return from_cells(cells, reading)


def from_cells(cells: RatingCells, reading: Reading) -> Ratings:
    pa.default_memory_pool().release_unused()
    notes, has_raters = cells.notes, not reading.columns.is_anonymous
    questions = {}
    for name, given in _by_question(cells.frame):
        rows, coding = Answers(name, given, cells, reading, notes).coded()
        for column in ("question", "item", "rater") if has_raters else ("question", "item"):
            if len(blank := rows.iloc[blanks(rows[column])]):
                raise InputError(f"{cells.where(blank)}: a rating has no {column}. Fill it in, or remove the row.")
        questions[name] = rows if has_raters else _with_places(rows), coding
    tables = {
        name: (questions[name][0], questions[name][1].scale) for name in _ordered(list(questions), reading, notes)
    }
    ratings = Ratings.of(tables)
    is_repeat = [codes[1:] == codes[:-1] for codes in (ratings.question, ratings.item, ratings.rater)]
    if np.all(is_repeat, axis=0).any():
        ratings = Ratings.of(
            {
                name: (without_repeats(name, rows, cells, reading.columns), scale)
                for name, (rows, scale) in tables.items()
            }
        )
    written = cells.written.drop_duplicates(["question", "item", "rater"])
    ratings = replace(ratings, notes=notes, excluded=frozenset(reading.exclude), written=written, has_raters=has_raters)
    unanswered = list_unanswered(cells.tables, {name: rows for name, (rows, _) in tables.items()}, reading.columns)
    ratings = replace(ratings, audit=cells.audit, unanswered=unanswered)
    for rated in ratings.by_question:
        notes += [_described(rated, questions[rated.name][1], reading), *_strangers(rated)]
    if reading.exclude:
        ratings.need_raters("--exclude")
    ratings.check_raters("--exclude", reading.exclude)
    if not ratings.counted:
        raise InputError("--exclude leaves no rater.")
    return ratings


def _by_question(frame: pd.DataFrame) -> Iterable[tuple[str, pd.DataFrame]]:
    # Grouping would sort and copy the rows, even of one question.
    if len(names := frame["question"].unique()) == 1:
        return [(str(names[0]), frame)]
    return ((str(name), rows) for name, rows in frame.groupby("question", sort=False, observed=True))


def _with_places(rows: pd.DataFrame) -> pd.DataFrame:
    """In place of a rater, each rating's rank within its item, which doesn't depend on the order of the rows."""
    places = rows["number"].groupby(rows["item"], observed=True).rank(method="first")
    return rows.assign(rater=places.astype(int).astype(str))


def _ordered(names: list[str], reading: Reading, notes: list[str]) -> list[str]:
    """As the flags or the protocol have them."""
    flags = reading.columns
    named = flags.value if len(flags.value) > 1 and flags.layout != "rater-rows" and not flags.question else ()
    asked = [name.removeprefix("Answer.") for name in named if "*" not in name]
    if empty := [name for name in asked if plain_name(name) not in map(plain_name, names)]:
        notes.append(f"{listing(empty)}: no ratings under that name.")
    order = asked or [question.name for question in (reading.protocol.questions if reading.protocol else [])]
    return sorted(names, key=lambda name: (order.index(name) if name in order else len(order), natural(name)))


def _described(rated: Ratings, coding: Coding, reading: Reading) -> str:
    name, scale = rated.name, rated.scale
    words = listing([quoted(word, 30) for word in scale.words])
    points = f"categories {words}" if scale.words else f"scale {number_text(scale.low)} to {number_text(scale.high)}"
    origin = "from the protocol" if reading.question_for(name) else "a guess; --level sets it"
    if reading.level or reading.order:
        origin = "as given"
    sizes = f"{counted(len(rated), 'rating')} of {counted(len(rated.items), 'item')}"
    sizes += f" by {counted(len(rated.raters), 'rater')}" if rated.has_raters else ", with no rater ids"
    return f"{name}: {sizes}; {points} ({coding.how}), level {scale.level} ({origin})."


def _strangers(rated: Ratings) -> list[str]:
    """A rater whose items are spelled in a way of their own would be left out of every figure."""
    is_shared = rated.sizes >= 2
    if is_shared.all() or len(rated.raters) < 2 or not rated.has_raters:
        return []
    shared, given = np.bincount(rated.rater, is_shared[rated.item]), np.bincount(rated.rater)
    strangers = np.flatnonzero((shared == 0) & (given >= 5))
    if not len(strangers):
        return []
    own = rated.items[rated.item[rated.rater == strangers[0]][0]]
    other = rated.items[rated.item[rated.rater != strangers[0]][0]]
    return [
        f"{rated.name}: no other rater has any item of {listing([quoted(one) for one in rated.raters[strangers]])}. "
        f"Check that all write the items' ids alike: one is {quoted(own)}, and another's is {quoted(other)}."
    ]
