"""Ratings from the store."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce

import pandas as pd

from empdata.corpora.formats.table import JOINT, plain_name
from empdata.corpora.ratings import pieces
from empdata.corpora.ratings.groups import assign_groups, format_missing_notes
from empdata.corpora.ratings.rater_groups import assign_strata
from empdata.corpora.ratings.reading import Reading, natural
from empdata.corpora.ratings.stored_attributes import attributes_of_raters
from empdata.corpora.store import imported_items, items, judgments, labels, meta, raters, remotes, rounds, sets
from empdata.corpora.store.answers import answers
from empdata.corpora.store.database import Db
from empdata.corpora.store.shown import texts_of
from empdata.schemas.attributes import normalize_name
from empdata.schemas.errors import InputError, counted, listing, quoted, suggestion
from empdata.schemas.protocol import Protocol
from empdata.schemas.questions.comparing import Comparing
from empdata.schemas.questions.span import Spans
from empdata.schemas.ratings import Ratings
from empdata.schemas.scale import Scale

_IMPORTED = " (imported)"


def from_store(
    db: Db,
    protocol: Protocol,
    kinds: Sequence[str],
    level: str | None = None,
    by: Sequence[str] = (),
    summarizer: str | None = None,
    texts: Mapping[str, Sequence[str]] | None = None,
    *,
    tied_samples: bool = False,
) -> Ratings:
    """Of these kinds of rater. `by` fills the group column; for a field, `summarizer` is the model that wrote it.

    Spans point into `texts`, by default those that raters get.
    """
    found = _of_answers(
        db, protocol, answers(db, protocol, tied_samples=tied_samples), kinds, level, by, summarizer, texts
    )
    if aside := [one.name for one in rounds.every(db, protocol.name) if not one.counts]:
        found.notes.append(
            f"The ratings of {listing(aside)} are set aside, and left out here. "
            f"`empdata rounds --count {aside[0]}` counts them again."
        )
    return found


def by_round(db: Db, protocol: Protocol, kinds: Sequence[str], level: str | None = None) -> dict[str, Ratings]:
    """Each named round's own answers, whether it counts or not, and those outside any, in the order of time.

    A round that asked other questions, or used another scale, is read with its own. Without named rounds it is empty.
    """
    if not (named := rounds.every(db, protocol.name)):
        return {}
    frame = answers(db, protocol, of_every_round=True)
    texts = texts_of(db, protocol) if protocol.marking else None
    outside = _of_answers(db, protocol, frame[frame["study_round"].isna()], kinds, level, texts=texts)
    found = {rounds.NO_ROUND: outside} if outside else {}
    for one in named:
        own = judgments.stored_protocol(db, one.version)
        asked = protocol if own.shape == protocol.shape else own
        found[one.name] = _of_answers(db, asked, frame[frame["study_round"] == one.name], kinds, level, texts=texts)
    when = {one.name: one.opened_at for one in named} | {rounds.NO_ROUND: rounds.time_outside(db, protocol.name)}
    return dict(sorted(found.items(), key=lambda pair: when[pair[0]]))


def _of_answers(
    db: Db,
    protocol: Protocol,
    frame: pd.DataFrame,
    kinds: Sequence[str],
    level: str | None,
    by: Sequence[str] = (),
    summarizer: str | None = None,
    texts: Mapping[str, Sequence[str]] | None = None,
) -> Ratings:
    written = _as_text(frame[frame["is_written"] & frame["kind"].isin(kinds)])
    frame, notes = _of_kinds(db, frame[~frame["is_written"]], kinds, protocol)
    if by:
        rated = _as_text(frame[["item", "rater", "batch", "bin", "is_excluded"]])
        groups = [_groups(db, protocol, rated, name, summarizer, notes) for name in by]
        frame = frame.assign(group=reduce(lambda left, right: left + JOINT + right, groups).fillna(""))
        item_names = set(map(normalize_name, _item_attributes(db, protocol, summarizer)))
        frame = assign_strata(frame, groups, [normalize_name(name) not in item_names for name in by])
    is_unasked = frame["version"] == judgments.UNASKED
    if gone := sorted(set(frame["question"][~is_unasked].unique()) - {question.name for question in protocol.rated}):
        notes.append(f"The protocol no longer asks {listing(gone)}; those ratings are kept, but left out here.")
    questions = {}
    if texts is None:
        is_marked = frame["question"].isin([question.name for question in protocol.marking]).any()
        texts = texts_of(db, protocol) if is_marked else {}
    for question in protocol.rated:
        answered = frame[(frame["question"] == question.name) & ~is_unasked]
        rows = answered[answered["signature"] == question.signature]
        if other := len(answered) - len(rows):
            notes.append(f"{question.name}: {counted(other, 'rating')} given with another type or scale left out.")
        if (versions := rows["version"].nunique()) > 1:
            notes.append(f"{question.name}: pooled over {versions} versions of the protocol, all with this scale.")
        if len(rows) and isinstance(question, Spans):
            questions[question.name] = pieces.of_spans(question, rows, texts, notes)
        elif len(rows) and isinstance(question, Comparing):
            questions[question.name] = pieces.of_comparisons(question, rows, sets.members(db))
        elif len(rows):
            questions[question.name] = _coded(question.name, rows, Reading(level=level, protocol=protocol))
    for name in sorted(set(frame["question"][is_unasked].unique()), key=natural):
        flags = meta.recall(db, f"imported:{name}")
        shown = name + _IMPORTED if name in protocol.by_name else name
        rows = frame[(frame["question"] == name) & is_unasked]
        questions[shown] = _coded(name, rows, Reading(level=level or flags["level"], scale=flags["scale"]))
    excluded = frozenset(frame["rater"][frame["is_excluded"]].unique())
    ratings = Ratings.of(questions)
    has_raters = not any(name.startswith(raters.ANONYMOUS) for name in ratings.raters)
    return replace(ratings, notes=notes, excluded=excluded, written=written, has_raters=has_raters)


def released_questions(db: Db, ratings: Ratings, protocol: Protocol) -> list[str]:
    """The imported questions about single texts. Only those that the import marked, so old releases stay the same."""
    imported = [name for name in ratings.scales if name not in protocol.by_name]
    return [
        name
        for name in imported
        if (meta.recall(db, f"imported:{name.removesuffix(_IMPORTED)}") or {}).get("is_released")
    ]


def _as_text(frame: pd.DataFrame) -> pd.DataFrame:
    """A part of a categorical column would keep the categories of the whole, and count them as if they were there."""
    coded = frame.select_dtypes("category")
    return frame.astype({name: coded[name].cat.categories.dtype for name in coded})


def _of_kinds(db: Db, frame: pd.DataFrame, kinds: Sequence[str], protocol: Protocol) -> tuple[pd.DataFrame, list[str]]:
    notes = [
        f"{counted(count, f'{kind} rating')} left out. "
        + (
            _recommend_estimate(db, frame, kinds, protocol)
            if kind == "model"
            else f"To count them, add {kind} to ratings.kinds in empdata.yaml."
        )
        for kind, count in frame["kind"][~frame["kind"].isin(kinds)].value_counts().sort_index().items()
        if count
    ]
    frame = frame[frame["kind"].isin(kinds)]
    if (present := sorted(set(frame["kind"].unique()))) not in ([], ["human"]):
        notes.append(f"These figures {'mix' if len(present) > 1 else 'come from'} {' and '.join(present)} ratings.")
    return frame, notes


def _recommend_estimate(db: Db, frame: pd.DataFrame, kinds: Sequence[str], protocol: Protocol) -> str:
    """Pooling would put a model's bias into the labels, whereas `estimate` corrects it with people's ratings."""
    flags = f"--protocol {protocol.name}"
    advice = f"`empdata estimate {flags}` combines them with people's, and corrects for the model's bias."
    if protocol.comparing and (attribute := _select_group_attribute(db, protocol)):
        advice = advice.replace(flags, f"{flags} --by {shlex.quote(attribute)}")
    elif protocol.comparing:
        advice = (
            f"`empdata agreement {flags} --with-models` tests the model against people. "
            "`empdata estimate --by NAME` needs an attribute that groups the items, such as their system."
        )
    if (frame["kind"].isin(kinds) & ~frame["is_excluded"]).any():
        return advice
    return f"No person has rated yet: `empdata sample-audit {flags} --budget 100` draws their items. Then {advice}"


def _select_group_attribute(db: Db, protocol: Protocol) -> str | None:
    """`system`, or else the attribute with the fewest values, among those that distinguish the items of a set."""
    served, values = imported_items.serving(db, protocol), dict[str, set[str]]()
    for members in sets.members(db).values():
        attributes = [served[key]["attributes"] for key in members if key in served]
        for name in attributes[0] if attributes else ():
            if len(distinct := {own[name] for own in attributes if name in own}) > 1:
                values.setdefault(name, set()).update(distinct)
    return min(values, key=lambda name: (name != "system", len(values[name]), name), default=None)


def _coded(name: str, rows: pd.DataFrame, reading: Reading) -> tuple[pd.DataFrame, Scale]:
    def refuse(_: Sequence[str], what: str, mend: str) -> InputError:
        return InputError(f"Among the stored ratings of {name}, {what}.\n{mend}")

    code, distinct = pd.factorize(rows["value"])
    numbers, coding = reading.coded(name, code, distinct.astype(str), refuse)
    return rows.assign(number=numbers).dropna(subset="number"), coding.scale


def _groups(
    db: Db, protocol: Protocol, frame: pd.DataFrame, by: str, summarizer: str | None, notes: list[str]
) -> pd.Series[str]:
    """By an attribute of the items, or else of the raters."""
    of_items, of_raters = _item_attributes(db, protocol, summarizer), attributes_of_raters(db)
    own = (
        by if by in of_items else next((name for name in of_items if normalize_name(name) == normalize_name(by)), None)
    )
    attribute, things = of_raters.get(plain_name(by)), "items" if protocol.fields else "texts"
    if own:
        if attribute:
            notes.append(
                f"Both the {things} and the raters have {own}, and these groups are by that of the {things}. "
                "To group by the raters', import it under another name."
            )
        return _item_groups(db, protocol, frame, own, summarizer, notes)
    if not attribute:
        names = [one.name for one in of_raters.values()]
        have = listing(names, 20) if names else "no attributes; `empdata raters import FILE` adds them"
        fields = "" if protocol.fields else f"; `empdata themes` and `ingest --field {by}=COLUMN` add fields"
        raise InputError(
            f"--by: the {things} have no {quoted(by)}, and neither do the raters."
            f"{suggestion(by, [*of_items, *names])}\n"
            f"The {things} have {listing(of_items, 20)}{fields}. The raters have {have}."
        )
    counting = set(frame["rater"][~frame["is_excluded"]].unique())
    notes += attribute.notes
    group_by_rater = assign_groups(attribute.name, attribute.values, notes)
    notes += format_missing_notes(attribute.name, counting - group_by_rater.keys(), "rater")
    return frame["rater"].map(group_by_rater).astype("string")


def _item_attributes(db: Db, protocol: Protocol, summarizer: str | None) -> list[str]:
    if protocol.fields:
        served = imported_items.serving(db, protocol).values()
        names = {name for item in served for name in (*item["attributes"], *item["originals"])}
    else:
        names = set(judgments.fields(db, summarizer))
    return sorted(names | {"source", "batch", "bin"})


def _item_groups(
    db: Db, protocol: Protocol, frame: pd.DataFrame, by: str, summarizer: str | None, notes: list[str]
) -> pd.Series[str]:
    if by in ("batch", "bin"):
        return frame[by].astype("Int64" if by == "bin" else "string").astype("string")
    values, members = _load_item_values(db, protocol, by, summarizer, "--by")
    group_by_item = _join_members(assign_groups(by, values, notes), members)
    notes += format_missing_notes(by, {*frame["item"].unique()} - group_by_item.keys(), "item")
    return frame["item"].map(group_by_item).astype("string")


def group_of_items(db: Db, protocol: Protocol, name: str, summarizer: str | None, flag: str) -> dict[str, str]:
    """Return the value of `name` for each item that has one."""
    return _join_members(*_load_item_values(db, protocol, name, summarizer, flag))


def _load_item_values(
    db: Db, protocol: Protocol, name: str, summarizer: str | None, flag: str
) -> tuple[dict[str, str], dict[str, list[str]]]:
    """Return the value of `name` for each text or imported item, and the members of everything that is rated."""
    if not protocol.fields:
        return judgments.group_of(db, name, summarizer, default=""), items.text_ids(db)
    served = imported_items.serving(db, protocol)
    return imported_items.group_of(served.values(), name, flag), sets.members(db) | {key: [key] for key in served}


def _join_members(values: Mapping[str, str], members: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """A pair or set whose members differ is in a group named after them all, and in none if one has no value."""
    return {
        item: " + ".join(sorted({values[key] for key in ids}))
        for item, ids in members.items()
        if all(map(values.get, ids))
    }


def why_no_ratings(db: Db) -> str:
    if imported := labels.imported_sources(db):
        return (
            f"{listing(list(imported))} published only the means of its ratings "
            f"({counted(sum(imported.values()), 'imported label')}); "
            "no single ratings were published, and agreement needs them"
        )
    target = remotes.last_target(db)
    return f"there are no ratings yet; run `empdata {f'pull {target}' if target else 'push web'}`"
